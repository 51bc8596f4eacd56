//! The edits that change how a stack's entries hang together: inserting, moving and mending.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::json;
use sha2::{Digest, Sha256};

use super::draft::{Draft, member_or};
use super::entry::retain_needs;
use super::properties::{self, MISSING_ID};
use super::read::Providers;
use super::urn::{PROVIDER_TYPES, ROOT_TYPE};
use super::{Stack, StackEntry, Urn, integrity};
use crate::state::{EditError, NewResource, Provider};
use crate::value::{Map, Value};

/// The provider that the stack already uses for a package, or else a default one that an insert will make.
pub fn provider_for(stack: &Stack, address: &str, package: &str) -> Result<Arc<Provider>, EditError> {
    let urn = Urn::parse(address)?;
    require_own(stack, urn)?;
    let is_default = |entry: &&StackEntry| Urn::parse(&entry.urn).is_ok_and(Urn::is_default_provider);
    let all = stack.entries.iter().filter(|entry| !entry.delete && entry.provided_package() == Some(package));
    let all: Vec<&StackEntry> = all.collect();
    let users = |provider: &&StackEntry| {
        let reference = provider.reference();
        stack.entries.iter().filter(|entry| entry.provider == reference).count()
    };
    let reference = match (all.iter().copied().filter(is_default).max_by_key(users), &all[..]) {
        (Some(default), _) => default.reference(),
        (None, [only]) => only.reference(),
        (None, []) => {
            let provider = Urn { types: &format!("{PROVIDER_TYPES}{package}"), name: "default", ..urn }.to_string();
            // The same every time, so that imports prepared one by one agree on it.
            let hash = Sha256::digest(&provider);
            format!("{provider}::{}", uuid::Builder::from_random_bytes(std::array::from_fn(|at| hash[at])).into_uuid())
        }
        (None, _) => {
            return Err(EditError::Refused(format!(
                "the stack has several {package} providers and no default one; import with `pulumi import --provider`"
            )));
        }
    };
    Ok(Providers::of(&stack.entries).get(&reference))
}

fn require_own(stack: &Stack, urn: Urn) -> Result<(), EditError> {
    let (name, project) = stack.names();
    let own = Urn { stack: name.unwrap_or(urn.stack), project: project.unwrap_or(urn.project), ..urn };
    if own == urn {
        return Ok(());
    }
    Err(EditError::Refused(format!("{urn} belongs to another stack or project; here it would be {own}")))
}

impl Draft<'_, '_> {
    /// The entry is protected, as `pulumi import` leaves it: an update whose program lacks it fails instead of deleting.
    pub(super) fn insert(&mut self, new: &NewResource) -> Result<(), EditError> {
        let urn = Urn::parse(&new.address)?;
        require_own(self.stack, urn)?;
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
        let creation = self.settle(&new.address)?.into_iter().find(|operation| operation["type"] == "creating");
        let Some(Value::Object(mut entry)) = creation.map(|mut operation| operation["resource"].take()) else {
            return Err(EditError::Refused(format!("no creation of {} is pending", new.address)));
        };
        let mut outputs = properties::new_outputs(new)?;
        // A ciphertext is bound to no place, so the input's own serves as the output.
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

    /// The URN of the entry that one at this URN belongs under. The root is made if there is none.
    fn parent_for(&mut self, urn: Urn) -> Result<String, EditError> {
        let Some(types) = urn.parent_types() else {
            if let Some(root) = self.root() {
                return Ok(self.entries[root].urn.clone());
            }
            let root = Urn { types: ROOT_TYPE, name: &format!("{}-{}", urn.project, urn.stack), ..urn }.to_string();
            self.append(&json!({ "urn": root, "custom": false, "type": ROOT_TYPE }))?;
            return Ok(root);
        };
        let fits =
            |entry: &&StackEntry| !entry.delete && Urn::parse(&entry.urn).is_ok_and(|other| other.types == types);
        match self.kept().map(|(_, entry)| entry).filter(fits).collect::<Vec<_>>()[..] {
            [parent] => Ok(parent.urn.clone()),
            [] => Err(EditError::Refused(format!(
                "{urn} needs a parent of type {types}, and the stack has none; deploy the parent first"
            ))),
            _ => Err(EditError::Refused(format!(
                "several resources of type {types} could be the parent of {urn}; use Pulumi's own `import --parent`, \
                 or an alias in the program"
            ))),
        }
    }

    /// The reference to use. A default provider is made if the stack has none of that package.
    fn provider_entry(&mut self, wanted: &Provider) -> Result<String, EditError> {
        let missing = || EditError::Refused(format!("the stack has no provider {}; import again", wanted.reference));
        let urn = Urn::of_provider(&wanted.reference).ok_or_else(missing)?;
        if let Ok(found) = self.current(&urn.to_string()) {
            return Ok(self.entries[found].reference());
        }
        let is_alike = |entry: &&StackEntry| {
            !entry.delete && Urn::parse(&entry.urn).is_ok_and(|it| it.types == urn.types && it.is_default_provider())
        };
        if !urn.is_default_provider() {
            return Err(missing());
        }
        if let Some(found) = self.kept().map(|(_, entry)| entry).filter(is_alike).last() {
            return Ok(found.reference());
        }
        let id = wanted.reference.rsplit("::").next();
        self.append(&json!({ "urn": urn.to_string(), "custom": true, "id": id, "type": urn.type_token() }))?;
        Ok(wanted.reference.clone())
    }

    /// A new name, a new parent, or both. Descendants' URNs hold their ancestors' types, so those may change too.
    pub(super) fn relocate(&mut self, from: &str, to: &str) -> Result<(), EditError> {
        let (old, new, at) = (Urn::parse(from)?, Urn::parse(to)?, self.current(from)?);
        require_own(self.stack, new)?;
        if old.type_token() != new.type_token() || self.entries[at].is_root() {
            return Err(EditError::Refused(format!(
                "a move keeps a resource's type, and the root stays where it is; forget {from} and import it instead"
            )));
        }
        let mut renames = HashMap::from([(from.to_owned(), to.to_owned())]);
        let parent = (old.types != new.types).then(|| self.parent_for(new)).transpose()?;
        for (_, entry) in self.kept().filter(|_| parent.is_some()) {
            let Some(parent) = renames.get(&entry.parent) else { continue };
            let child = Urn::parse(&entry.urn)?;
            let types = format!("{}${}", Urn::parse(parent)?.types, child.type_token());
            renames.insert(entry.urn.clone(), Urn { types: &types, ..child }.to_string());
        }
        if let Some(taken) = renames.values().find(|urn| self.by_urn.contains_key(*urn)) {
            return Err(EditError::Occupied(taken.clone()));
        }
        let is_touched = |entry: &StackEntry| {
            entry.holds_references || entry.links().chain([&*entry.urn]).any(|urn| renames.contains_key(urn))
        };
        for at in self.kept().filter(|(_, entry)| is_touched(entry)).map(|(at, _)| at).collect::<Vec<_>>() {
            self.rewrite(at, |entry| {
                rename(entry, &renames);
                if let Some(parent) = parent.as_deref().filter(|_| entry["urn"] == to) {
                    entry["parent"] = parent.into();
                }
                Ok(())
            })?;
        }
        self.rewrite_pending(|all| {
            all.iter_mut().filter_map(|it| it.get_mut("resource")).for_each(|entry| rename(entry, &renames));
        })?;
        self.index();
        if parent.is_some() { self.sort() } else { Ok(()) }
    }

    pub(super) fn mend(&mut self) -> Result<(), EditError> {
        let magic = integrity::magic(&self.stack.cli_version);
        if self.stack.magic != magic {
            member_or(self.deployment, "manifest", &json!({}))?.open()?.set("magic", &magic.into())?;
        }
        self.drop_forgotten()?;
        let present = self.by_urn.clone();
        for at in 0..self.entries.len() {
            let entry = &self.entries[at];
            let is_orphan = !entry.parent.is_empty() && !present.contains_key(&entry.parent);
            let loses_parent = is_orphan && integrity::can_lose_parent(entry);
            if loses_parent || entry.needs().any(|urn| !present.contains_key(urn)) {
                self.rewrite(at, |entry| {
                    retain_needs(entry, |urn| urn.as_str().is_some_and(|urn| present.contains_key(urn)));
                    entry.as_object_mut().filter(|_| loses_parent).and_then(|members| members.shift_remove("parent"));
                    Ok(())
                })?;
            }
        }
        self.sort()
    }

    fn sort(&mut self) -> Result<(), EditError> {
        self.drop_forgotten()?;
        let order = integrity::sound_order(&self.entries);
        if order.is_sorted() {
            return Ok(());
        }
        let list = self.resources()?.open()?;
        let mut nodes: Vec<_> = (0..order.len()).rev().map(|at| list.take(at)).collect();
        nodes.reverse();
        order.iter().filter_map(|at| nodes[*at].take()).for_each(|node| list.insert(usize::MAX, None, node));
        self.entries = order.iter().map(|at| std::mem::take(&mut self.entries[*at])).collect();
        self.index();
        Ok(())
    }
}

/// Replaces URNs wherever an entry's JSON holds them as URNs, and never inside other text.
fn rename(entry: &mut Value, renames: &HashMap<String, String>) {
    let replace = |urn: &mut Value| {
        if let Some(new) = urn.as_str().and_then(|old| renames.get(old)) {
            *urn = new.as_str().into();
        }
    };
    for field in ["urn", "parent", "viewOf"] {
        entry.get_mut(field).into_iter().for_each(replace);
    }
    retain_needs(entry, |urn| {
        replace(urn);
        true
    });
    let provider = entry["provider"].as_str().and_then(|reference| reference.rsplit_once("::"));
    if let Some(reference) = provider.and_then(|(urn, id)| Some(format!("{}::{id}", renames.get(urn)?))) {
        entry["provider"] = reference.into();
    }
    properties::for_references(entry, &mut |reference| reference.get_mut("urn").into_iter().for_each(replace));
}
