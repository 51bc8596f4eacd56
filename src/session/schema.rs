//! Holds repairs against the schema of the provider that the project has installed.

use indexmap::IndexSet;

use super::{Session, SessionError};
use crate::repair::Repair;
use crate::state::{Dialect, Edit, NewResource, Resource, State};
use crate::tool::Cancel;
use crate::tool::terraform::{Block, Schemas};
use crate::value::{Path, Value};

impl Session {
    /// Gives each import exactly the attributes of the installed provider, which may be older or newer than the
    /// catalog. One unknown name would make `terraform show` fail for the whole state.
    pub(super) fn fit_to_schema(&self, project: usize, repair: &mut Repair) {
        let has_import = repair.edits.iter().any(|edit| matches!(edit, Edit::Insert(_)));
        let Some(Ok(schemas)) = has_import.then(|| self.schemas(project)).flatten() else { return };
        for edit in &mut repair.edits {
            let Edit::Insert(new) = edit else { continue };
            let type_name = self.states()[project].type_at(&new.address).unwrap_or_default();
            schemas.resource(&new.provider.reference, &type_name).iter().for_each(|schema| fit(new, schema));
        }
    }

    /// Where the project is initialised, checks what a repair touches against the provider's own schema.
    pub(super) fn validate_against_schema(
        &self,
        project: usize,
        after: &State,
        repair: &mut Repair,
    ) -> Result<(), SessionError> {
        let valued = repair.edits.iter().filter(|edit| matches!(edit, Edit::Set { .. } | Edit::Insert(_)));
        let addresses: IndexSet<&str> = valued.flat_map(Edit::addresses).map(|it| it.as_str()).collect();
        let schemas = match (!addresses.is_empty()).then(|| self.schemas(project)).flatten() {
            None => return Ok(()),
            Some(Ok(schemas)) => schemas,
            Some(Err(error)) => {
                let cause = error.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
                let note = format!("This was not checked against the provider's schema, since {cause}");
                repair.notes.push(self.secrets().scrub(&note).into_owned());
                return Ok(());
            }
        };
        let mut lines = Vec::new();
        for resource in addresses.into_iter().filter_map(|address| after.get(address)) {
            let Some(schema) = schemas.resource(&resource.provider.reference, &resource.type_name) else { continue };
            let old = self.states()[project].get(&resource.address);
            lines.extend(flaws(&schema, resource, old).iter().map(|flaw| format!("\n  {}: {flaw}", resource.address)));
            for side in old.into_iter().chain([resource]) {
                Block(&schema["block"]).collect_secrets(side.attributes(), &mut repair.secrets);
            }
        }
        if lines.is_empty() {
            return Ok(());
        }
        Err(SessionError::refused(format!(
            "the provider's schema does not allow this repair, so it was not staged:{}",
            lines.concat()
        )))
    }

    /// `None` where the state has no initialised project.
    fn schemas(&self, project: usize) -> Option<Result<Schemas, crate::tool::ToolError>> {
        let is_terraform = self.states()[project].dialect() == Dialect::Terraform;
        let tool = is_terraform.then(|| self.projects[project].store.terraform().ok()).flatten()?;
        tool.has_providers().then(|| tool.schemas(&Cancel::default()))
    }
}

/// Under another schema version the same name may have another shape, so that is left to validation.
fn fit(new: &mut NewResource, schema: &Value) {
    if schema["version"] == new.schema_version {
        new.attributes = Block(&schema["block"]).names().map(|name| (name, new.attributes[name].clone())).collect();
        new.configured.retain(|name| new.attributes.get(name).is_some());
        new.secret_paths.retain(|path| new.attributes.get(path.attribute()).is_some());
    }
}

/// Only what changed counts. An older schema version is legal, and has a shape that this schema does not describe.
fn flaws(schema: &Value, resource: &Resource, old: Option<&Resource>) -> Vec<String> {
    let installed = schema["version"].as_u64().unwrap_or(0);
    if old.is_none() && resource.schema_version > installed {
        return vec![
            "the installed provider is older than this import needs; import it with --via-provider".to_owned(),
        ];
    }
    let is_changed = |name: &str, value: &Value| match old {
        Some(old) => old.attributes()[name] != *value,
        // An import has no value for what the service never returns, required or not.
        None => !value.is_null(),
    };
    let attributes = resource.attributes().as_object().filter(|_| resource.schema_version == installed);
    let changed = attributes.into_iter().flatten().filter(|(name, value)| is_changed(name, value));
    let flaws = changed.filter_map(|(name, value)| Block(&schema["block"]).flaw(&Path::default(), name, value));
    flaws.filter(|flaw| old.is_some() || !flaw.ends_with("is required")).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_import_takes_exactly_the_installed_providers_names() {
        let mut new = NewResource {
            address: "thing.a".into(),
            provider: Default::default(),
            schema_version: 0,
            attributes: json!({"id": "1", "newer": "x"}),
            configured: vec!["newer".into()],
            secret_paths: vec![Path::name("newer")],
            references: Vec::new(),
        };
        let block = json!({"attributes": {"id": {"type": "string"}, "older": {"type": "string"}}});
        fit(&mut new, &json!({"version": 0, "block": block}));
        assert_eq!(new.attributes, json!({"id": "1", "older": null}));
        assert!(new.configured.is_empty() && new.secret_paths.is_empty());
    }
}
