//! Finds the entries of a plan that hold one object between them, for any provider.

use std::collections::HashMap;

use super::{Plan, ResourceChange};
use crate::state::State;
use crate::value::{is_empty, scalar_text};

/// An ID that more entries share is a constant, or a parent's, and identifies nothing.
const MAX_COMPARED: usize = 1_000;

/// What providers store where an object has no ID.
const PLACEHOLDERS: [&str; 3] = ["", "-", "none"];

/// Besides other IDs, the attributes that must agree before an equal ID means the same object.
const SCOPES: [&str; 9] =
    ["region", "project", "namespace", "zone", "location", "database", "name", "path", "filename"];

pub(super) struct Holders<'p> {
    plan: &'p Plan,
    state: Option<&'p State>,
    /// The entries whose objects the plan means to keep, by the IDs that identify those.
    kept: HashMap<Vec<String>, Vec<&'p ResourceChange>>,
}

impl<'p> Holders<'p> {
    pub fn new(plan: &'p Plan, state: Option<&'p State>) -> Self {
        let mut kept: HashMap<_, Vec<_>> = HashMap::new();
        if plan.changes.iter().any(|change| change.destroys) {
            let is_kept = |change: &&ResourceChange| !change.is_data && !change.destroys && change.deposed.is_none();
            for change in plan.changes.iter().filter(is_kept) {
                kept.entry(identity(change)).or_default().push(change);
            }
        }
        kept.remove(&Vec::new());
        Self { plan, state, kept }
    }

    /// An entry that survives the plan, or is imported by it, and that holds the object which `doomed` deletes.
    pub fn survivor(&self, doomed: &ResourceChange) -> Option<&'p ResourceChange> {
        let candidates = self.kept.get(&identity(doomed)).filter(|_| doomed.destroys)?;
        candidates.iter().copied().take(MAX_COMPARED).find(|other| self.hold_the_same(doomed, other))
    }

    /// The alias of the provider block, which may well stand for another tenant. `None` if that is not known.
    fn alias_of(&self, change: &ResourceChange) -> Option<Option<&'p str>> {
        match self.state.and_then(|state| state.get(change.previous_address.as_ref().unwrap_or(&change.address))) {
            Some(stored) => Some(stored.provider.alias.as_deref()),
            None => (!change.after.is_null()).then(|| self.plan.provider_alias(&change.address)),
        }
    }

    fn hold_the_same(&self, doomed: &ResourceChange, other: &ResourceChange) -> bool {
        if doomed.address == other.address {
            return true;
        }
        let are_apart = matches!([doomed, other].map(|it| self.alias_of(it)), [Some(one), Some(two)] if one != two);
        if doomed.provider != other.provider || are_apart {
            return false;
        }
        if let Some(known) = doomed.resource_type {
            return known.shared_unless.is_none();
        }
        // Types that configure parts of one object often borrow its ID, so another type counts only as a successor.
        let is_successor = other.is_import || unversioned(&doomed.type_name) == unversioned(&other.type_name);
        let mut scopes = doomed.before.as_object().into_iter().flatten().filter(|(name, _)| is_scope(name));
        is_successor
            && scopes.all(|(name, own)| is_empty(own) || is_empty(&other.before[name]) || other.before[name] == *own)
    }
}

/// Empty if the entry has no ID.
fn identity(change: &ResourceChange) -> Vec<String> {
    match change.resource_type.and_then(|known| Some((known, known.locate(&change.before).ok()?))) {
        Some((known, locator)) if !change.before.is_null() => {
            [known.object.clone()].into_iter().chain(locator.iter().map(|(_, id)| id.to_owned())).collect()
        }
        _ => scalar_text(&change.before["id"])
            .filter(|id| !PLACEHOLDERS.contains(id))
            .map(str::to_owned)
            .into_iter()
            .collect(),
    }
}

/// Whether an attribute says where an ID is unique.
fn is_scope(name: &str) -> bool {
    name.ends_with("_id") || SCOPES.contains(&name)
}

/// `kubernetes_secret` for `kubernetes_secret_v1`.
fn unversioned(type_name: &str) -> &str {
    match type_name.rsplit_once("_v") {
        Some((stem, version)) if version.starts_with(|first: char| first.is_ascii_digit()) => stem,
        _ => type_name,
    }
}
