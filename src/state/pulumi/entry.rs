//! One entry of a stack without its properties: what it is, and which others it names.

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer};

use super::urn::{PROVIDER_TYPES, ROOT_TYPE};
use crate::state::Role;
use crate::value::Value;

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StackEntry {
    #[serde(deserialize_with = "or_default")]
    pub urn: String,
    #[serde(rename = "type", deserialize_with = "or_default")]
    pub type_token: String,
    #[serde(deserialize_with = "or_default")]
    pub id: String,
    pub custom: bool,
    /// The old half of a replacement.
    pub delete: bool,
    pub protect: bool,
    pub taint: bool,
    pub external: bool,
    /// Deleted already, and not yet created again.
    pub pending_replacement: bool,
    /// The program's `import` option when the entry was made.
    #[serde(rename = "importID", deserialize_with = "or_default")]
    pub import_id: String,
    #[serde(deserialize_with = "or_default")]
    pub parent: String,
    #[serde(deserialize_with = "or_default")]
    pub provider: String,
    #[serde(deserialize_with = "or_default")]
    pub(super) dependencies: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    pub(super) property_dependencies: IndexMap<String, Option<Vec<String>>>,
    #[serde(deserialize_with = "or_default")]
    pub(super) deleted_with: String,
    #[serde(deserialize_with = "or_default")]
    pub(super) replace_with: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    pub(super) view_of: String,
    /// The program's option, as of the last update.
    #[serde(deserialize_with = "or_default")]
    pub ignore_changes: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    pub additional_secret_outputs: Vec<String>,
    /// Whether its properties may hold a reference to a resource.
    #[serde(skip)]
    pub(super) holds_references: bool,
    /// An earlier entry says exactly the same.
    #[serde(skip)]
    pub(super) is_copy: bool,
}

/// Go reads null as the empty value.
pub(super) fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(from: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

impl StackEntry {
    pub fn is_root(&self) -> bool {
        self.type_token == ROOT_TYPE && self.parent.is_empty()
    }

    pub fn provided_package(&self) -> Option<&str> {
        self.type_token.strip_prefix(PROVIDER_TYPES)
    }

    /// How other entries name this one as their provider.
    pub(super) fn reference(&self) -> String {
        format!("{}::{}", self.urn, self.id)
    }

    pub fn role(&self) -> Role {
        if !self.custom || self.provided_package().is_some() {
            Role::Structure
        } else if self.external || !self.view_of.is_empty() {
            Role::Data
        } else {
            Role::Managed
        }
    }

    /// Each input, with each resource that it was computed from.
    pub fn property_sources(&self) -> impl Iterator<Item = (&str, &str)> {
        let lists = self.property_dependencies.iter();
        lists.flat_map(|(name, urns)| urns.iter().flatten().map(move |urn| (name.as_str(), urn.as_str())))
    }

    /// The URNs that it depends on, apart from its parent and its provider.
    pub(super) fn all_dependencies(&self) -> impl Iterator<Item = &str> {
        let by_property = self.property_dependencies.values().flatten().flatten();
        let deleted_with = Some(&self.deleted_with).filter(|urn| !urn.is_empty());
        self.dependencies.iter().chain(by_property).chain(deleted_with).chain(&self.replace_with).map(String::as_str)
    }
}

/// Calls `keep` on each URN that [`StackEntry::all_dependencies`] would give for an entry's JSON, and drops those that it rejects.
pub(super) fn retain_dependencies(entry: &mut Value, mut keep: impl FnMut(&mut Value) -> bool) {
    let Some(members) = entry.as_object_mut() else { return };
    members.retain(|name, member| match (name.as_str(), member) {
        ("deletedWith", urn) => keep(urn),
        ("dependencies" | "replaceWith", Value::Array(urns)) => {
            urns.retain_mut(&mut keep);
            true
        }
        ("propertyDependencies", Value::Object(lists)) => {
            lists.values_mut().filter_map(Value::as_array_mut).for_each(|urns| urns.retain_mut(&mut keep));
            true
        }
        _ => true,
    });
}
