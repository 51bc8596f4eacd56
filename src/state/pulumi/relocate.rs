//! Moves an entry to a new name, a new parent, or both.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::editor::StackEditor;
use super::entry::retain_dependencies;
use super::links::{LinkField, reference_at};
use super::{Urn, properties};
use crate::state::EditError;
use crate::value::Value;
use crate::value::splice::ShapeError;

impl StackEditor<'_, '_> {
    pub(super) fn relocate(&mut self, from: &str, to: &str) -> Result<(), EditError> {
        let (old, new, at) = (Urn::parse(from)?, Urn::parse(to)?, self.current(from)?);
        self.require_same_stack(new)?;
        if old.type_token() != new.type_token() || self.entries[at].is_root() {
            return Err(EditError::Refused(format!(
                "a move keeps a resource's type, and the root stays where it is; forget {from} and import it instead"
            )));
        }
        let mut renames = IndexMap::from([(from.to_owned(), to.to_owned())]);
        let mut new_parent = None;
        if old.types != new.types {
            new_parent = Some(self.parent_for(new)?);
            self.add_descendants(&mut renames)?;
        }
        if let Some(parent) = new_parent.as_ref().filter(|parent| renames.contains_key(*parent)) {
            return Err(EditError::Refused(format!("{from} cannot move under {parent}, which would move with it")));
        }
        if let Some(taken) = renames.values().find(|urn| self.by_urn.contains_key(*urn)) {
            return Err(EditError::Occupied(taken.clone()));
        }
        for (old, new) in &renames {
            self.rename(old, new)?;
        }
        self.rewrite_pending(|operations| {
            for entry in operations.iter_mut().filter_map(|operation| operation.get_mut("resource")) {
                rename_in_json(entry, &renames);
            }
        })?;
        self.rename_in_snippets(&renames)?;
        if let Some(parent) = new_parent {
            self.set_parent(to, &parent)?;
        }
        Ok(())
    }

    /// A URN holds its ancestors' types, so the descendants of an entry that changes its parent get new URNs too.
    fn add_descendants(&self, renames: &mut IndexMap<String, String>) -> Result<(), EditError> {
        let mut next = 0;
        while let Some((old_parent, new_parent)) = renames.get_index(next) {
            let parent_types = Urn::parse(new_parent)?.types;
            let mut children = HashMap::new();
            for (at, _) in self.mentions.links.get(old_parent).into_iter().flatten() {
                let entry = &self.entries[*at];
                if entry.parent == *old_parent && !self.forgotten.contains_key(at) && !renames.contains_key(&entry.urn)
                {
                    let child = Urn::parse(&entry.urn)?;
                    let types = format!("{parent_types}${}", child.type_token());
                    children.insert(entry.urn.clone(), Urn { types: &types, ..child }.to_string());
                }
            }
            renames.extend(children);
            next += 1;
        }
        Ok(())
    }

    /// Replaces a URN in its own entries, and in every link and resource reference to it.
    fn rename(&mut self, old: &str, new: &str) -> Result<(), ShapeError> {
        for at in self.unindex_urn(old) {
            self.node(at)?.member("urn")?.assign(&new.into())?;
            new.clone_into(&mut self.entries[at].urn);
            self.index_urn(at);
        }
        for (at, field) in self.mentions.links.remove(old).unwrap_or_default() {
            let Some(text) = field.text(&mut self.entries[at]).filter(|text| field.split(text).0 == old) else {
                continue;
            };
            *text = format!("{new}{}", field.split(text).1);
            let value = Value::from(text.as_str());
            field.node(self.node(at)?)?.assign(&value)?;
            self.mentions.links.entry(new.to_owned()).or_default().push((at, field));
        }
        for (at, path) in self.mentions.references.remove(old).unwrap_or_default() {
            if let Some(reference) = reference_at(self.node(at)?, &path, old) {
                reference.member("urn")?.assign(&new.into())?;
                self.mentions.references.entry(new.to_owned()).or_default().push((at, path));
            }
        }
        Ok(())
    }

    /// A snippet names the resources that its code refers to.
    fn rename_in_snippets(&mut self, renames: &IndexMap<String, String>) -> Result<(), ShapeError> {
        for at in 0..self.stack.snippets.len() {
            let Ok(references) = self.deployment.member("snippets")?.element(at)?.member("references") else {
                continue;
            };
            for (name, urn) in references.value()?.as_object().into_iter().flatten() {
                if let Some(new) = urn.as_str().and_then(|urn| renames.get(urn)) {
                    references.member(name)?.assign(&new.as_str().into())?;
                }
            }
        }
        Ok(())
    }

    fn set_parent(&mut self, urn: &str, parent: &str) -> Result<(), ShapeError> {
        for at in self.by_urn.get(urn).cloned().unwrap_or_default() {
            self.node(at)?.open()?.set("parent", &parent.into())?;
            parent.clone_into(&mut self.entries[at].parent);
            self.mentions.links.entry(parent.to_owned()).or_default().push((at, LinkField::Parent));
        }
        if let Some((child, parent)) = self.first_entry(urn).zip(self.first_entry(parent)) {
            self.move_before(parent, child);
        }
        Ok(())
    }

    fn first_entry(&self, urn: &str) -> Option<usize> {
        self.by_urn.get(urn)?.iter().copied().min_by_key(|at| &self.ranks[*at])
    }

    /// Pulumi wants an entry after everything that it names. So if the parent comes after the child, it moves in front
    /// of the child, together with whatever it needs from there.
    fn move_before(&mut self, parent: usize, child: usize) {
        let limit = self.ranks[child].clone();
        let mut visited = HashSet::new();
        // Depth first: an entry is pushed again as `is_ready` below its own needs, and so is moved after them.
        let mut to_visit = vec![(parent, false)];
        while let Some((at, is_ready)) = to_visit.pop() {
            if is_ready {
                self.ranks_issued += 1;
                self.ranks[at] = limit.directly_before(self.ranks_issued);
            } else if self.ranks[at] > limit && visited.insert(at) {
                to_visit.push((at, true));
                let needs = self.entries[at].link_fields().filter_map(|(_, urn)| self.first_entry(urn));
                to_visit.extend(needs.map(|needed| (needed, false)));
            }
        }
    }
}

/// Replaces URNs wherever an entry's JSON holds them as URNs, and never inside other text.
fn rename_in_json(entry: &mut Value, renames: &IndexMap<String, String>) {
    let replace = |urn: &mut Value| {
        if let Some(new) = urn.as_str().and_then(|old| renames.get(old)) {
            *urn = new.as_str().into();
        }
    };
    for field in ["urn", "parent", "viewOf"] {
        entry.get_mut(field).into_iter().for_each(replace);
    }
    retain_dependencies(entry, |urn| {
        replace(urn);
        true
    });
    let provider = entry["provider"].as_str().and_then(|reference| reference.rsplit_once("::"));
    if let Some(reference) = provider.and_then(|(urn, id)| Some(format!("{}::{id}", renames.get(urn)?))) {
        entry["provider"] = reference.into();
    }
    properties::for_references(entry, &mut |reference| reference.get_mut("urn").into_iter().for_each(replace));
}
