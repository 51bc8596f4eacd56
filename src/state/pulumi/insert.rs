//! Adds an entry to a stack: an imported object, or one whose creation was interrupted.

use serde_json::json;

use super::Urn;
use super::editor::StackEditor;
use super::properties::{self, MISSING_ID};
use super::urn::ROOT_TYPE;
use crate::state::{EditError, NewResource, Provider};
use crate::value::{Map, Value};

impl StackEditor<'_, '_> {
    pub(super) fn require_same_stack(&self, urn: Urn) -> Result<(), EditError> {
        // A stack that was empty takes its names from the first entry that the batch added.
        match self.entries.first().and_then(|entry| Urn::parse(&entry.urn).ok()) {
            Some(first) => urn.require_in((Some(first.stack), Some(first.project))),
            None => urn.require_in(self.stack.names()),
        }
    }

    /// The entry is protected, as `pulumi import` leaves it: an update whose program lacks it fails instead of deleting.
    pub(super) fn insert(&mut self, new: &NewResource) -> Result<(), EditError> {
        let urn = Urn::parse(&new.address)?;
        self.require_same_stack(urn)?;
        let parent = self.parent_for(urn)?;
        let provider = self.provider_entry(&new.provider)?;
        let outputs = properties::new_outputs(new)?;
        let mut entry = json!({
            "urn": new.address,
            "custom": true,
            "id": outputs["id"].as_str().unwrap_or(MISSING_ID),
            "type": urn.type_token(),
            "inputs": properties::new_inputs(new, &outputs),
            "outputs": outputs,
            "parent": parent,
            "protect": true,
        });
        let mut by_property: indexmap::IndexMap<&str, indexmap::IndexSet<&str>> = indexmap::IndexMap::new();
        for (name, target) in new.references.iter().filter(|(_, target)| self.by_urn.contains_key(target.as_str())) {
            by_property.entry(name).or_default().insert(target);
        }
        if !by_property.is_empty() {
            entry["dependencies"] = json!(by_property.values().flatten().collect::<indexmap::IndexSet<_>>());
        }
        entry["provider"] = provider.into();
        if !by_property.is_empty() {
            entry["propertyDependencies"] = json!(by_property);
        }
        self.append(&entry)
    }

    /// The pending entry has the program's own inputs, parent and options, and lacks only what the provider returns.
    pub(super) fn adopt(&mut self, new: &NewResource) -> Result<(), EditError> {
        let creation = self.take_pending(&new.address)?.into_iter().find(|operation| operation["type"] == "creating");
        let Some(Value::Object(mut entry)) = creation.map(|mut operation| operation["resource"].take()) else {
            return Err(EditError::Refused(format!("no creation of {} is pending", new.address)));
        };
        let mut outputs = properties::new_outputs(new)?;
        // A ciphertext is not tied to its path, so an encrypted input can be copied to the outputs.
        for (name, input) in entry.get("inputs").and_then(Value::as_object).into_iter().flatten() {
            if properties::holds_secret(input) {
                outputs[name] = input.clone();
            }
        }
        let mut fields = Map::new();
        fields.extend(entry.shift_remove_entry("urn").into_iter().chain(entry.shift_remove_entry("custom")));
        fields.insert("id".to_owned(), outputs["id"].as_str().unwrap_or(MISSING_ID).into());
        fields.extend(entry.into_iter().filter(|(name, _)| name != "id"));
        fields.insert("outputs".to_owned(), outputs);
        // The creation was the first half of a replacement.
        if let Ok(replaced) = self.current(&new.address) {
            return Err(EditError::Refused(format!(
                "{} was being replaced, and the stack still holds {}; rebind it to the new object, or delete that \
                 object, and then drop the operation",
                new.address, self.entries[replaced].id
            )));
        }
        self.append(&fields.into())
    }

    /// The URN of the parent that an entry at this URN needs. The root is created if there is none.
    pub(super) fn parent_for(&mut self, urn: Urn) -> Result<String, EditError> {
        let Some(types) = urn.parent_types() else {
            if let Some(root) = self.root() {
                return Ok(self.entries[root].urn.clone());
            }
            let root = Urn { types: ROOT_TYPE, name: &format!("{}-{}", urn.project, urn.stack), ..urn }.to_string();
            self.append(&json!({ "urn": root, "custom": false, "type": ROOT_TYPE }))?;
            return Ok(root);
        };
        match self.of_types(types).take(2).collect::<Vec<_>>()[..] {
            [parent] => Ok(self.entries[parent].urn.clone()),
            [] => Err(EditError::Refused(format!(
                "{urn} needs a parent of type {types}, and the stack has none; deploy the parent first"
            ))),
            _ => Err(EditError::Refused(format!(
                "several resources of type {types} could be the parent of {urn}; use Pulumi's own `import --parent`, \
                 or an alias in the program"
            ))),
        }
    }

    /// The provider reference to store. A default provider is created if the stack has none of that package.
    fn provider_entry(&mut self, wanted: &Provider) -> Result<String, EditError> {
        let missing = || EditError::Refused(format!("the stack has no provider {}; import again", wanted.reference));
        let urn = Urn::of_provider(&wanted.reference).ok_or_else(missing)?;
        if let Ok(found) = self.current(&urn.to_string()) {
            return Ok(self.entries[found].reference());
        }

        if !urn.is_default_provider() {
            return Err(missing());
        }
        let is_default = |at: &usize| Urn::parse(&self.entries[*at].urn).is_ok_and(Urn::is_default_provider);
        if let Some(found) = self.of_types(urn.types).filter(is_default).max_by_key(|at| &self.ranks[*at]) {
            return Ok(self.entries[found].reference());
        }
        let id = wanted.reference.rsplit("::").next();
        self.append(&json!({ "urn": urn.to_string(), "custom": true, "id": id, "type": urn.type_token() }))?;
        Ok(wanted.reference.clone())
    }
}
