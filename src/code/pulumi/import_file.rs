//! The document that `pulumi import --file` reads.

use indexmap::IndexSet;
use serde_json::json;

use crate::state::pulumi::Urn;
use crate::value::Value;
use crate::value::text::printable_json;

pub struct ImportEntry<'e> {
    pub urn: Urn<'e>,
    pub import_id: String,
    pub version: Option<&'e str>,
    /// The `__internal` input of its provider, which says what a generated package was made from.
    pub provider_origin: Value,
    /// The entry as statemend would store it.
    pub stored: Value,
    /// Whether to hand over the inputs and outputs, so that the provider is not read and assumed values survive.
    pub is_verbatim: bool,
}

pub fn import_file(entries: &[ImportEntry]) -> String {
    let mut named: IndexSet<String> = IndexSet::new();
    let mut alias = |urn: String| format!("resource{}", named.insert_full(urn).0 + 1);
    let mut resources = Vec::new();
    for ImportEntry { urn, import_id, version, provider_origin, stored, is_verbatim } in entries {
        let mut resource = json!({ "type": urn.type_token(), "name": urn.name, "id": import_id });
        if let Some(parent) = stored["parent"].as_str()
            && urn.parent_types().is_some()
        {
            resource["parent"] = alias(parent.to_owned()).into();
        }
        match stored["provider"].as_str().and_then(Urn::of_provider).filter(|it| !it.is_default_provider()) {
            Some(provider) => resource["provider"] = alias(provider.to_string()).into(),
            None => version.iter().for_each(|version| resource["version"] = (*version).into()),
        }
        if resource.get("provider").is_none() && provider_origin["parameterization"].is_string() {
            let [name, version, value] = ["name", "version", "parameterization"].map(|key| &provider_origin[key]);
            resource["parameterization"] = json!({ "pluginName": name, "pluginVersion": version, "value": value });
        }
        if *is_verbatim {
            for field in ["id", "inputs", "outputs"] {
                resource[field] = stored[field].clone();
            }
        }
        resources.push(resource);
    }
    let table: Value = named.into_iter().enumerate().map(|(at, urn)| (format!("resource{}", at + 1), urn)).collect();
    format!("{}\n", printable_json(&format!("{:#}", json!({ "nameTable": table, "resources": resources }))))
}
