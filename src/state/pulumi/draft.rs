//! Applies edits to the text of a stack.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde_json::json;

use super::{Stack, StackEdit, StackEntry, Wrapper, properties};
use crate::state::{Edit, EditError, Resource, Role, State};
use crate::value::Value;
use crate::value::splice::{self, Node, ShapeError, Style};

const PENDING: &str = "pending_operations";

/// A stack in the middle of a batch of edits. Positions hold until the end, because forgotten entries leave last.
pub(super) struct Draft<'d, 't> {
    pub stack: &'d Stack,
    pub deployment: &'d mut Node<'t>,
    pub entries: Vec<StackEntry>,
    /// The positions of the entries under each URN.
    pub by_urn: HashMap<String, Vec<usize>>,
    pub forgotten: HashSet<usize>,
}

pub fn patch(state: &State, stack: &Stack, edits: &[Edit]) -> Result<String, EditError> {
    stack.require_known_features()?;
    splice::edit(state.text(), &Style::of(state.text(), false), |root| {
        if edits.is_empty() {
            return Ok(());
        }
        let deployment = deployment(root, stack)?;
        let mut draft = Draft {
            stack,
            deployment,
            entries: stack.entries.clone(),
            by_urn: HashMap::new(),
            forgotten: HashSet::new(),
        };
        draft.index();
        edits.iter().try_for_each(|edit| draft.apply(edit))?;
        draft.drop_forgotten()
    })
}

pub fn entry(state: &State, resource: &Resource) -> Result<Value, EditError> {
    Ok(Node::Raw(&state.text()[resource.stored.attributes.clone()]).value()?)
}

/// The deployment, which is begun if the stack never had one.
fn deployment<'d, 't>(root: &'d mut Node<'t>, stack: &Stack) -> Result<&'d mut Node<'t>, ShapeError> {
    // Pulumi reads a file of version 0 in its oldest form, and would not see the deployment.
    if root.open()?.get("version").and_then(|version| version.value().ok()?.as_u64()) < Some(3) {
        root.open()?.set("version", &3.into())?;
    }
    let fresh = json!({ "manifest": { "time": "0001-01-01T00:00:00Z", "magic": "", "version": "" } });
    match stack.wrapper {
        Wrapper::Export => member_or(root, "deployment", &fresh),
        Wrapper::Checkpoint => member_or(member_or(root, "checkpoint", &json!({}))?, "latest", &fresh),
    }
}

/// A member, which is given this value if it is absent or null.
pub(super) fn member_or<'n, 't>(
    of: &'n mut Node<'t>,
    name: &str,
    value: &Value,
) -> Result<&'n mut Node<'t>, ShapeError> {
    let members = of.open()?;
    match members.get(name) {
        None => members.insert(members.len(), Some(name), value.into()),
        Some(node @ Node::Raw("null")) => *node = value.into(),
        Some(_) => {}
    }
    of.member(name)
}

impl<'t> Draft<'_, 't> {
    fn apply(&mut self, edit: &Edit) -> Result<(), EditError> {
        match edit {
            Edit::Set { address, attribute, value } => self.set(address, attribute, value),
            Edit::SetOutput { name, value } => {
                let root = self.root().ok_or_else(|| EditError::Refused("the stack has no outputs".to_owned()))?;
                let urn = self.entries[root].urn.clone();
                self.rewrite(root, |entry| properties::set(entry, &urn, name, value))
            }
            Edit::Untaint { address } => self.clear_flag(address, "taint"),
            Edit::Forget { address } => self.forget(address),
            Edit::Move { from, to } => self.relocate(from, to),
            Edit::Insert(new) => self.insert(new),
            Edit::Stack(StackEdit::Unprotect { address }) => self.clear_flag(address, "protect"),
            Edit::Stack(StackEdit::Mend) => self.mend(),
            Edit::Stack(StackEdit::Settle { address }) => self.settle(address).map(drop),
            Edit::Stack(StackEdit::Adopt(new)) => self.adopt(new),
        }
    }

    pub fn index(&mut self) {
        self.by_urn.clear();
        for (at, entry) in self.entries.iter().enumerate().filter(|(at, _)| !self.forgotten.contains(at)) {
            self.by_urn.entry(entry.urn.clone()).or_default().push(at);
        }
    }

    pub fn kept(&self) -> impl Iterator<Item = (usize, &StackEntry)> {
        self.entries.iter().enumerate().filter(|(at, _)| !self.forgotten.contains(at))
    }

    pub fn root(&self) -> Option<usize> {
        self.kept().find(|(_, entry)| entry.is_root()).map(|(at, _)| at)
    }

    pub fn current(&self, urn: &str) -> Result<usize, EditError> {
        let found = self.by_urn.get(urn).into_iter().flatten().rfind(|at| !self.entries[**at].delete);
        found.copied().ok_or_else(|| EditError::NoSuchAddress { address: urn.to_owned(), nearest: None })
    }

    pub fn resources(&mut self) -> Result<&mut Node<'t>, ShapeError> {
        member_or(self.deployment, "resources", &json!([]))
    }

    /// Changes an entry as JSON. What stays equal keeps its text.
    pub fn rewrite(
        &mut self,
        at: usize,
        change: impl FnOnce(&mut Value) -> Result<(), EditError>,
    ) -> Result<(), EditError> {
        let node = self.resources()?.element(at)?;
        let mut json = node.value()?;
        change(&mut json)?;
        node.assign(&json)?;
        let holds_references = self.entries[at].holds_references;
        self.entries[at] = StackEntry { holds_references, ..StackEntry::deserialize(&json).map_err(ShapeError::from)? };
        Ok(())
    }

    pub fn append(&mut self, json: &Value) -> Result<(), EditError> {
        let entry = StackEntry { holds_references: true, ..StackEntry::deserialize(json).map_err(ShapeError::from)? };
        if self.current(&entry.urn).is_ok() {
            return Err(EditError::Occupied(entry.urn));
        }
        self.resources()?.open()?.insert(usize::MAX, None, json.into());
        self.by_urn.entry(entry.urn.clone()).or_default().push(self.entries.len());
        self.entries.push(entry);
        Ok(())
    }

    /// Changes the list of pending operations as JSON, if there is one.
    pub fn rewrite_pending(&mut self, change: impl FnOnce(&mut Vec<Value>)) -> Result<(), ShapeError> {
        let Some(node) = self.deployment.open()?.get(PENDING) else { return Ok(()) };
        let Value::Array(mut operations) = node.value()? else { return Ok(()) };
        let had_some = !operations.is_empty();
        change(&mut operations);
        if had_some && operations.is_empty() {
            self.deployment.open()?.remove(PENDING);
            return Ok(());
        }
        node.assign(&operations.into())
    }

    /// Drops the pending operations on a URN, and returns them.
    pub fn settle(&mut self, urn: &str) -> Result<Vec<Value>, EditError> {
        let mut settled = Vec::new();
        self.rewrite_pending(|all| {
            settled.extend(all.extract_if(.., |operation| operation["resource"]["urn"] == urn))
        })?;
        if settled.is_empty() {
            return Err(EditError::NothingPending(urn.to_owned()));
        }
        Ok(settled)
    }

    fn set(&mut self, urn: &str, name: &str, value: &Value) -> Result<(), EditError> {
        let at = self.current(urn)?;
        if name == "id" && self.entries[at].role() == Role::Structure {
            return Err(EditError::Refused(format!("{urn} is part of the stack's own structure, so its ID stays")));
        }
        self.rewrite(at, |entry| properties::set(entry, urn, name, value))?;
        if name != "id" {
            return Ok(());
        }
        let holders: Vec<usize> = self.kept().filter(|(_, entry)| entry.holds_references).map(|(at, _)| at).collect();
        let mut follow = |reference: &mut Value| {
            if reference["urn"] == urn && reference.get("id").is_some() {
                reference["id"] = value.clone();
            }
        };
        holders.into_iter().try_for_each(|at| {
            self.rewrite(at, |entry| {
                properties::for_references(entry, &mut follow);
                Ok(())
            })
        })
    }

    fn clear_flag(&mut self, urn: &str, flag: &str) -> Result<(), EditError> {
        self.rewrite(self.current(urn)?, |entry| {
            entry.as_object_mut().and_then(|members| members.shift_remove(flag));
            Ok(())
        })
    }

    fn forget(&mut self, urn: &str) -> Result<(), EditError> {
        self.current(urn)?;
        let positions = self.by_urn.remove(urn).unwrap_or_default();
        if positions.iter().any(|at| self.entries[*at].protect && !self.entries[*at].delete) {
            return Err(EditError::Protected(urn.to_owned()));
        }
        self.forgotten.extend(positions);
        Ok(())
    }

    /// Dependents are looked for only now, so that one batch can forget a resource together with them.
    pub fn drop_forgotten(&mut self) -> Result<(), EditError> {
        if self.forgotten.is_empty() {
            return Ok(());
        }
        let gone = self.forgotten.iter().map(|at| self.entries[*at].urn.as_str());
        let gone: HashSet<&str> = gone.filter(|urn| !self.by_urn.contains_key(*urn)).collect();
        if let Some(needed) = self.kept().find_map(|(_, entry)| entry.links().find(|urn| gone.contains(urn))) {
            let dependents = self.kept().filter(|(_, entry)| entry.links().any(|urn| urn == needed));
            let dependents: Vec<&str> = dependents.map(|(_, entry)| entry.urn.as_str()).collect();
            let more = if dependents.len() > 3 { format!(" and {} more", dependents.len() - 3) } else { String::new() };
            return Err(EditError::Refused(format!(
                "{needed} cannot be forgotten while others depend on it: {}{more}. Forget those first, or rebind it",
                dependents[..dependents.len().min(3)].join(", ")
            )));
        }
        let forgotten = std::mem::take(&mut self.forgotten);
        for at in (0..self.entries.len()).rev().filter(|at| forgotten.contains(at)) {
            self.resources()?.open()?.take(at);
            self.entries.remove(at);
        }
        self.index();
        Ok(())
    }
}
