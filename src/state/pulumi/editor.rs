//! A stack during a batch of edits, and the edits that concern a single entry.
//!
//! Nothing shifts until the batch ends: a new entry is appended, a forgotten one is only marked, and a reordered one
//! gets a new [`Rank`]. So positions and indexes stay valid, and no edit but a mend scans the stack.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Deserialize;
use serde_json::json;

use super::links::{Mentions, reference_at};
use super::{Stack, StackEdit, StackEntry, Urn, Wrapper, properties};
use crate::state::{ApplyError, Edit, EditError, EntryChange, Role, State};
use crate::value::splice::{self, Node, ShapeError, Style};
use crate::value::{Path, Step, Value};

const PENDING: &str = "pending_operations";

pub(super) struct StackEditor<'d, 't> {
    pub stack: &'d Stack,
    pub deployment: &'d mut Node<'t>,
    pub entries: Vec<StackEntry>,
    pub ranks: Vec<Rank>,
    pub ranks_issued: usize,
    /// The positions of the entries under each URN.
    pub by_urn: HashMap<String, Vec<usize>>,
    /// The positions of the entries that are not awaiting deletion, by the qualified type in their URN.
    by_types: HashMap<String, BTreeSet<usize>>,
    roots: BTreeSet<usize>,
    pub mentions: Mentions,
    /// The position of each forgotten entry, and the index of the edit that forgot it.
    pub forgotten: BTreeMap<usize, usize>,
}

/// Sorts the entries into their final order. There is always room for a new rank directly before any other.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank(Vec<usize>);

impl Rank {
    fn at(position: usize) -> Self {
        Self(vec![position, usize::MAX])
    }

    /// `serial` must be greater than any used before.
    pub fn directly_before(&self, serial: usize) -> Self {
        Self([&self.0[..self.0.len() - 1], &[serial, usize::MAX]].concat())
    }
}

pub fn patch(state: &State, stack: &Stack, edits: &[Edit]) -> Result<String, ApplyError> {
    stack.require_known_features()?;
    splice::edit(state.text(), &Style::of(state.text(), false), |root| {
        if edits.is_empty() {
            return Ok(());
        }
        let mut editor = StackEditor {
            stack,
            deployment: deployment(root, stack)?,
            entries: Vec::new(),
            ranks: Vec::new(),
            ranks_issued: 0,
            by_urn: HashMap::new(),
            by_types: HashMap::new(),
            roots: BTreeSet::new(),
            mentions: Mentions::default(),
            forgotten: BTreeMap::new(),
        };
        editor.reset(stack.entries.clone())?;
        for (index, edit) in edits.iter().enumerate() {
            editor.apply(index, edit).map_err(|cause| ApplyError { index: Some(index), cause })?;
        }
        editor.require_no_dependents()?;
        editor.rearrange(&editor.remaining())?;
        Ok(())
    })
}

/// The deployment, which is created if the stack never had one.
pub(super) fn deployment<'d, 't>(root: &'d mut Node<'t>, stack: &Stack) -> Result<&'d mut Node<'t>, ShapeError> {
    // Pulumi reads a file of version 0 in its oldest form, and would not see the deployment.
    if root.open()?.get("version").and_then(|version| version.value().ok()?.as_u64()) < Some(3) {
        root.open()?.set("version", &3.into())?;
    }
    let fresh = json!({ "manifest": { "time": "0001-01-01T00:00:00Z", "magic": "", "version": "" } });
    match stack.wrapper {
        Wrapper::Export => member_or(root, "deployment", &fresh),
        Wrapper::Checkpoint => {
            let checkpoint = member_or(root, "checkpoint", &json!({}))?;
            let name = if checkpoint.open()?.position("Latest").is_some() { "Latest" } else { "latest" };
            member_or(checkpoint, name, &fresh)
        }
    }
}

/// A member of an object, which is first set to `default` if it is absent or null.
pub(super) fn member_or<'n, 't>(
    object: &'n mut Node<'t>,
    name: &str,
    default: &Value,
) -> Result<&'n mut Node<'t>, ShapeError> {
    let members = object.open()?;
    match members.get(name) {
        None => members.insert(members.len(), Some(name), default.into()),
        Some(node @ Node::Raw("null")) => *node = default.into(),
        Some(_) => {}
    }
    object.member(name)
}

impl<'t> StackEditor<'_, 't> {
    fn apply(&mut self, index: usize, edit: &'t Edit) -> Result<(), EditError> {
        match edit {
            Edit::Set { address, attribute, value } => self.set(address, attribute, value),
            Edit::SetOutput { name, value } => {
                let root = self.root().ok_or_else(|| EditError::Refused("the stack has no outputs".to_owned()))?;
                self.set_property(root, name, value)
            }
            Edit::Untaint { address } => {
                let at = self.remove_field(address, "taint")?;
                self.entries[at].taint = false;
                Ok(())
            }
            Edit::Stack(StackEdit::Unprotect { address }) => {
                let at = self.remove_field(address, "protect")?;
                self.entries[at].protect = false;
                Ok(())
            }
            // A stack leaves null properties out, so an absent one can be set as it is.
            Edit::Entry { change: EntryChange::Add(_), .. } => Ok(()),
            Edit::Entry { address, change: EntryChange::Unset(attribute) } => self.unset(address, attribute),
            Edit::Entry { .. } => Err(EditError::Refused("only a Terraform state can take that repair".to_owned())),
            Edit::Forget { address } => self.forget(address, index),
            Edit::Move { from, to } => self.relocate(from, to),
            Edit::Insert(new) => self.insert(new),
            Edit::Restore(part) => self.restore(part),
            Edit::Stack(StackEdit::Mend) => self.mend(),
            Edit::Stack(StackEdit::DropPending { address }) => self.take_pending(address).map(drop),
            Edit::Stack(StackEdit::Adopt(new)) => self.adopt(new),
        }
    }

    /// Builds all indexes afresh. `entries` must be those of the JSON, in its order.
    pub fn reset(&mut self, entries: Vec<StackEntry>) -> Result<(), ShapeError> {
        (self.entries, self.ranks, self.roots, self.forgotten) = Default::default();
        (self.by_urn, self.by_types, self.mentions) = Default::default();
        entries.into_iter().try_for_each(|entry| self.register(entry))
    }

    pub fn register(&mut self, entry: StackEntry) -> Result<(), ShapeError> {
        let at = self.entries.len();
        if entry.holds_references {
            let json = self.node(at)?.value()?;
            self.mentions.add_references(at, &mut Path::default(), &json);
        }
        if entry.is_root() {
            self.roots.insert(at);
        }
        self.mentions.add_links(at, &entry);
        self.entries.push(entry);
        self.ranks.push(Rank::at(at));
        self.index_urn(at);
        Ok(())
    }

    pub fn index_urn(&mut self, at: usize) {
        let entry = &self.entries[at];
        self.by_urn.entry(entry.urn.clone()).or_default().push(at);
        if let Ok(urn) = Urn::parse(&entry.urn)
            && !entry.delete
        {
            self.by_types.entry(urn.types.to_owned()).or_default().insert(at);
        }
    }

    /// Takes the entries under a URN out of the indexes, and returns their positions.
    pub fn unindex_urn(&mut self, urn: &str) -> Vec<usize> {
        let positions = self.by_urn.remove(urn).unwrap_or_default();
        if let Some(of_types) = Urn::parse(urn).ok().and_then(|urn| self.by_types.get_mut(urn.types)) {
            for at in &positions {
                of_types.remove(at);
            }
        }
        positions
    }

    /// The positions of the current entries with this qualified type.
    pub fn of_types(&self, types: &str) -> impl Iterator<Item = usize> {
        self.by_types.get(types).into_iter().flatten().copied()
    }

    pub fn root(&self) -> Option<usize> {
        self.roots.iter().copied().min_by_key(|at| &self.ranks[*at])
    }

    pub fn current(&self, urn: &str) -> Result<usize, EditError> {
        let found = self.by_urn.get(urn).into_iter().flatten().rfind(|at| !self.entries[**at].delete);
        found.copied().ok_or_else(|| EditError::no_such_address(urn))
    }

    /// The JSON of an entry.
    pub fn node(&mut self, at: usize) -> Result<&mut Node<'t>, ShapeError> {
        self.deployment.member("resources")?.element(at)
    }

    pub fn append(&mut self, json: &Value) -> Result<(), EditError> {
        let entry = StackEntry::deserialize(json).map_err(ShapeError::from)?;
        if self.current(&entry.urn).is_ok() {
            return Err(EditError::Occupied(entry.urn));
        }
        member_or(self.deployment, "resources", &json!([]))?.open()?.insert(usize::MAX, None, json.into());
        Ok(self.register(StackEntry { holds_references: properties::holds_reference(json), ..entry })?)
    }

    /// Changes the list of pending operations, if there is one. It is never long, so it is handled as a whole.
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

    /// Removes the pending operations on a URN, and returns them.
    pub fn take_pending(&mut self, urn: &str) -> Result<Vec<Value>, EditError> {
        let mut taken = Vec::new();
        self.rewrite_pending(|all| taken.extend(all.extract_if(.., |operation| operation["resource"]["urn"] == urn)))?;
        if taken.is_empty() {
            return Err(EditError::NothingPending(urn.to_owned()));
        }
        Ok(taken)
    }

    fn set(&mut self, urn: &str, name: &str, value: &Value) -> Result<(), EditError> {
        let at = self.current(urn)?;
        if name != "id" {
            return self.set_property(at, name, value);
        }
        if self.entries[at].role() == Role::Structure {
            return Err(EditError::Refused(format!("{urn} is part of the stack's own structure, so its ID stays")));
        }
        self.set_property(at, name, value)?;
        value.as_str().unwrap_or_default().clone_into(&mut self.entries[at].id);
        for (holder, path) in self.mentions.references.get(urn).cloned().unwrap_or_default() {
            if let Some(id) = reference_at(self.node(holder)?, &path, urn).and_then(|it| it.member("id").ok()) {
                id.assign(value)?;
            }
        }
        Ok(())
    }

    fn unset(&mut self, urn: &str, name: &str) -> Result<(), EditError> {
        let at = self.current(urn)?;
        Ok(properties::unset(self.node(at)?, name)?)
    }

    fn set_property(&mut self, at: usize, name: &str, value: &Value) -> Result<(), EditError> {
        let node = self.deployment.member("resources")?.element(at)?;
        properties::set(node, &self.entries[at], name, value)?;
        self.entries[at].holds_references |= properties::holds_reference(value);
        if self.entries[at].holds_references {
            for side in ["inputs", "outputs"] {
                let mut path = [side, name].into_iter().map(|name| Step::Name(name.to_owned())).collect();
                self.mentions.add_references(at, &mut path, &properties::get(node, side, name)?.unwrap_or_default());
            }
        }
        Ok(())
    }

    /// Returns the entry's position.
    fn remove_field(&mut self, urn: &str, field: &str) -> Result<usize, EditError> {
        let at = self.current(urn)?;
        self.node(at)?.open()?.remove(field);
        Ok(at)
    }

    fn forget(&mut self, urn: &str, edit_index: usize) -> Result<(), EditError> {
        self.current(urn)?;
        for at in self.unindex_urn(urn) {
            if self.entries[at].protect && !self.entries[at].delete {
                return Err(EditError::Protected(urn.to_owned()));
            }
            self.roots.remove(&at);
            self.forgotten.insert(at, edit_index);
        }
        Ok(())
    }

    /// The positions of the entries that were not forgotten, in their final order.
    pub fn remaining(&self) -> Vec<usize> {
        let mut positions: Vec<usize> = (0..self.entries.len()).filter(|at| !self.forgotten.contains_key(at)).collect();
        positions.sort_by_key(|at| &self.ranks[*at]);
        positions
    }

    /// Fails if a remaining entry names a forgotten one. This runs at the end of the batch, so that one batch can
    /// forget a resource together with its dependents, in any order.
    pub fn require_no_dependents(&self) -> Result<(), ApplyError> {
        let forgotten = self.forgotten.iter().map(|(at, edit_index)| (self.entries[*at].urn.as_str(), *edit_index));
        let gone: HashMap<&str, usize> = forgotten.filter(|(urn, _)| !self.by_urn.contains_key(*urn)).collect();
        if gone.is_empty() {
            return Ok(());
        }
        let remaining: Vec<&StackEntry> = self.remaining().into_iter().map(|at| &self.entries[at]).collect();
        let mut links = remaining.iter().flat_map(|entry| entry.link_fields());
        let Some((needed, edit_index)) = links.find_map(|(_, urn)| gone.get_key_value(urn)) else { return Ok(()) };
        let dependents = remaining.iter().filter(|entry| entry.link_fields().any(|(_, urn)| urn == *needed));
        let dependents: Vec<&str> = dependents.map(|entry| entry.urn.as_str()).collect();
        let more = if dependents.len() > 3 { format!(" and {} more", dependents.len() - 3) } else { String::new() };
        let cause = EditError::Refused(format!(
            "{needed} cannot be forgotten while others depend on it: {}{more}. Forget those first, or rebind it",
            dependents[..dependents.len().min(3)].join(", ")
        ));
        Err(ApplyError { index: Some(*edit_index), cause })
    }

    /// Keeps only the entries at these positions, in this order, and returns them. Only [`Self::reset`] may follow.
    pub fn rearrange(&mut self, order: &[usize]) -> Result<Vec<StackEntry>, ShapeError> {
        if !self.entries.is_empty() {
            self.deployment.member("resources")?.open()?.rearrange(order);
        }
        let mut entries = std::mem::take(&mut self.entries);
        let kept = order.iter().map(|at| std::mem::take(&mut entries[*at])).collect();
        Ok(kept)
    }
}
