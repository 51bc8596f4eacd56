//! Helps with a guided import: finds related objects, orders the imports, and suggests addresses.

use std::collections::HashSet;

use heck::ToSnakeCase;

use super::{Finding, FindingView, Inspector, Reference, Search, mentions};
use crate::catalog::{self, Attribute, ResourceType};
use crate::state::{Address, State};
use crate::tenant::{Halt, gather};
use crate::value::Value;

/// A name is cut here, so that an address still fits on a line.
const LONGEST_NAME: usize = 48;
/// How many blocks deep a reference counts when ordering imports.
const DEEPEST_REFERENCE: usize = 4;

/// Suggests addresses that are not in the state and were not suggested before.
pub struct Addresses<'s> {
    state: &'s State,
    taken: HashSet<String>,
}

impl<'s> Addresses<'s> {
    pub fn new(state: &'s State, also_taken: impl IntoIterator<Item = String>) -> Self {
        Self { state, taken: resources_of(state).into_iter().chain(also_taken).collect() }
    }

    pub fn suggest(&mut self, finding: &FindingView) -> String {
        let texts = [&finding.label, &finding.import_id, &finding.id].into_iter().flatten();
        let name =
            texts.map(|text| identifier(text)).find(|name| !name.is_empty()).unwrap_or_else(|| "this".to_owned());
        let (mut address, mut number) = (self.state.new_address(&finding.type_name, &name).to_string(), 1);
        while !self.taken.insert(address.clone()) {
            number += 1;
            address = self.state.new_address(&finding.type_name, &format!("{name}_{number}")).to_string();
        }
        address
    }

    /// The address as the tool spells it, or why an object of this type cannot have it.
    pub fn check(state: &State, typed: &str, type_name: &str) -> Result<String, String> {
        let address = state.spell(typed).map_err(|error| error.to_string())?;
        if state.type_at(&address).map_err(|error| error.to_string())? != type_name {
            Err(format!("the address must name the type {type_name}"))
        } else if state.get(&address).is_some() {
            Err("the state already has this address".to_owned())
        } else {
            Ok(address.to_string())
        }
    }
}

/// Each address of a state, without its key.
pub fn resources_of(state: &State) -> HashSet<String> {
    let whole =
        |address: &Address| address.terraform().map_or_else(|_| address.to_string(), |it| it.resource().to_string());
    state.objects().iter().map(|object| whole(&object.address)).collect()
}

fn identifier(text: &str) -> String {
    let words = text.replace(|character: char| !character.is_ascii_alphanumeric(), " ");
    // Text with digits is probably an ID, whose capital letters do not mark word boundaries.
    let mut name =
        if text.contains(|it: char| it.is_ascii_digit()) { words.to_ascii_lowercase() } else { words }.to_snake_case();
    name.truncate(LONGEST_NAME);
    let lead = if name.starts_with(|first: char| first.is_ascii_digit()) { "_" } else { "" };
    format!("{lead}{}", name.trim_end_matches('_'))
}

/// Sorts types so that each comes after those that it refers to. Its generated code can then use references.
pub fn import_order<'t>(type_names: impl IntoIterator<Item = &'t str>) -> Vec<&'static str> {
    fn refers_to(attribute: &Attribute, other: &ResourceType, depth: usize) -> bool {
        let is_within = |inner: &Attribute| depth > 0 && refers_to(inner, other, depth - 1);
        other.is_one_of(&attribute.refers_to)
            || match (attribute.element(), attribute.fields()) {
                (Some(element), _) => is_within(element),
                (None, Some(fields)) => fields.iter().any(|(_, field)| is_within(field)),
                (None, None) => false,
            }
    }
    let names: std::collections::BTreeSet<&str> = type_names.into_iter().collect();
    let mut waiting: Vec<&'static ResourceType> = names.into_iter().filter_map(catalog::find).collect();
    // Where types refer to each other, the outermost goes first.
    waiting.sort_by_key(|found| found.locating.len());
    let mut order = Vec::new();
    while !waiting.is_empty() {
        let needs = |one: &ResourceType, other: &ResourceType| {
            one.name != other.name && one.attributes.iter().any(|(_, it)| refers_to(it, other, DEEPEST_REFERENCE))
        };
        let free = waiting.iter().position(|one| !waiting.iter().any(|other| needs(one, other)));
        order.push(waiting.remove(free.unwrap_or(0)).name.as_str());
    }
    order
}

impl Inspector<'_> {
    /// The lists that hold the children of what a finding is about.
    pub fn searches_below(&self, parent: &Finding) -> Vec<Search> {
        let Some((reader, locator)) = self.locate(parent) else { return Vec::new() };
        Search::under(reader.tenant, parent.dialect, reader.resource_type, locator)
    }

    /// The unmanaged objects that an object refers to, its parents included.
    pub fn referred_by(&self, finding: &Finding) -> Result<Vec<Finding>, Halt> {
        let Some((reader, object)) = self.object_of(finding)? else { return Ok(Vec::new()) };
        let mut unmanaged = mentions(reader.resource_type, &reader.project_new(&object, &Value::Null)?);
        unmanaged.retain(|it| self.inventory.target(reader.tenant, it.targets, &it.id).is_none());
        let from = (reader.tenant, finding.dialect, &object.locator);
        let references = gather(unmanaged.iter().map(|it| self.look_up_unmanaged(from, it.targets, &it.id)))?;
        let importable = |reference| match reference {
            Reference::Unmanaged(found) if found.import_id.is_some() => Some(*found),
            _ => None,
        };
        Ok(references.into_iter().filter_map(importable).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inspect::Status;
    use crate::state::Dialect;

    #[test]
    fn suggestions_are_valid_and_unique() {
        let state = State::parse(
            r#"{"version": 4, "serial": 1, "lineage": "l", "outputs": {}, "resources": [{"mode": "managed",
            "type": "okta_group", "name": "ops", "provider": "provider[\"registry.terraform.io/okta/okta\"]",
            "instances": [{"index_key": "a", "schema_version": 0, "attributes": {"id": "1"}}]}]}"#
                .to_owned(),
        )
        .unwrap();
        let mut addresses = Addresses::new(&state, []);
        let suggested = ["Ops", "OPS!", "2024 Interns", "営業", "${x}\n", "AppOwners"].map(|label| {
            let finding = FindingView::new(Dialect::Terraform, "okta_group", Status::Unmanaged);
            let address =
                addresses.suggest(&FindingView { label: Some(label.into()), id: Some("00gAb1".into()), ..finding });
            Addresses::check(&state, &address, "okta_group").unwrap().replace("okta_group.", "")
        });
        assert_eq!(suggested, ["ops_2", "ops_3", "_2024_interns", "_00gab1", "x", "app_owners"]);
        assert!(Addresses::check(&state, "okta_user.ops", "okta_group").unwrap_err().contains("okta_group"));
        assert!(Addresses::check(&state, "okta_group.ops[\"a\"]", "okta_group").unwrap_err().contains("already"));
    }

    #[test]
    fn what_is_referred_to_is_imported_first() {
        let order = import_order(["okta_auth_server_scope", "okta_group_rule", "okta_group", "okta_auth_server"]);
        let at = |name| order.iter().position(|other| *other == name).unwrap();
        assert!(at("okta_group") < at("okta_group_rule") && at("okta_auth_server") < at("okta_auth_server_scope"));
    }
}
