//! Planned values against current ones, by the semantic diff. Nothing here is masked.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Difference, DifferenceKind, ResourceChange};
use crate::catalog::{self, Attributes};
use crate::diff::{self, Change, ChangeKind, Effect};
use crate::value::{Path, Step, Value, is_empty};

pub(super) const PHANTOM: &str = "a block that names nothing, which the provider leaves behind when it reorders a set";
const ASSIGNED: &str = "the configuration does not set it, so the service chose it";
const ORDER: &str = "the same members in another order, which is harmless unless the service goes by their order";
/// Past this many trials, an element with unknown parts is paired by its position alone.
const MOST_TRIALS: usize = 100_000;

fn attributes_of(change: &ResourceChange) -> Option<&'static Attributes> {
    catalog::find(&change.type_name).map(|known| &known.attributes)
}

/// The planned values, supposing that each unknown one turns out as it is in `current`.
pub(super) fn supposing(change: &ResourceChange, current: &Value) -> Value {
    let unknown: Vec<&[Step]> = change.unknown.iter().map(Path::steps).collect();
    fill(&change.after, current, &unknown)
}

fn fill(planned: &Value, current: &Value, unknown: &[&[Step]]) -> Value {
    let mut below: BTreeMap<&Step, Vec<&[Step]>> = BTreeMap::new();
    for steps in unknown {
        let Some((first, rest)) = steps.split_first() else { return current.clone() };
        below.entry(first).or_default().push(rest);
    }
    let mut filled = planned.clone();
    match &mut filled {
        Value::Object(members) => {
            for (step, unknown) in &below {
                if let Step::Name(name) = step {
                    members.insert(name.clone(), fill(&planned[name], &current[name], unknown));
                }
            }
        }
        Value::Array(items) if !below.is_empty() => fill_elements(items, current, &below),
        _ => {}
    }
    filled
}

/// The tool sorts the unknown elements of a set last, so each takes the leftover element that agrees with it.
fn fill_elements(items: &mut [Value], current: &Value, unknown: &BTreeMap<&Step, Vec<&[Step]>>) {
    let is_known = |at: usize| !unknown.contains_key(&Step::Index(at));
    let known: HashSet<&Value> =
        items.iter().enumerate().filter(|(at, _)| is_known(*at)).map(|(_, item)| item).collect();
    let current = current.as_array().into_iter().flatten().enumerate();
    let mut left: BTreeMap<usize, &Value> = current.filter(|(_, item)| !known.contains(item)).collect();
    let may_search = left.len().saturating_mul(unknown.len()) <= MOST_TRIALS;
    for (at, item) in items.iter_mut().enumerate() {
        let Some(unknown) = unknown.get(&Step::Index(at)) else { continue };
        let agrees = |other: &usize| left.get(other).is_some_and(|other| fill(item, other, unknown) == **other);
        let searched = || left.keys().copied().filter(|_| may_search).find(agrees);
        let partner = Some(at).filter(agrees).or_else(searched).unwrap_or(at);
        *item = fill(item, left.remove(&partner).unwrap_or(&Value::Null), unknown);
    }
}

/// How the known part of what is planned differs from `current`. `stored` is the planned side of each change.
pub(super) fn compare(change: &ResourceChange, current: &Value) -> Vec<Change> {
    let (attributes, planned) = (attributes_of(change), supposing(change, current));
    let mut changes = diff::compare(diff::Sides::PLAN_STATE, attributes, &planned, current).changes;
    let unknown: HashSet<&[Step]> = change.unknown.iter().map(Path::steps).collect();
    changes.retain(|found| !unknown.contains(found.path.steps()));
    for found in &mut changes {
        let attribute = attributes.and_then(|attributes| attributes.at(&found.path));
        let is_described = attribute.is_some();
        let reason = match (&found.left, &found.right, found.is_drift()) {
            (Value::Array(one), Value::Array(other), true) if !is_described && is_reordering(one, other) => Some(ORDER),
            (_, _, true) if is_phantom(change, found) => Some(PHANTOM),
            (Value::Object(_), _, false) if is_added_element(found) => Some(PHANTOM),
            (Value::Null, _, false) if attribute.is_some_and(|it| it.assigned || it.rank) => Some(ASSIGNED),
            // With no default known, a `false` or 0 that somebody wrote, or took out of JSON, may well mean something.
            (Value::Bool(_) | Value::Number(_), Value::Null, false) if !is_described => None,
            (Value::Null, Value::Bool(_), false) if !is_described && found.effect == Effect::Add => None,
            _ => continue,
        };
        found.kind = if reason.is_some() { ChangeKind::Noise } else { ChangeKind::Drift };
        found.reason = reason.map(diff::Reason::from);
    }
    changes
}

fn is_added_element(found: &Change) -> bool {
    found.effect == Effect::Remove && matches!(found.path.steps().last(), Some(Step::Index(_)))
}

fn is_reordering(one: &[Value], other: &[Value]) -> bool {
    let mut counts: HashMap<&Value, isize> = HashMap::new();
    one.iter().for_each(|item| *counts.entry(item).or_default() += 1);
    other.iter().for_each(|item| *counts.entry(item).or_default() -= 1);
    counts.values().all(|count| *count == 0)
}

/// A planned block without the key that the service requires. It may still carry another block's leftover values.
fn is_phantom(change: &ResourceChange, found: &Change) -> bool {
    let Some((Step::Index(_), outer)) = found.path.steps().split_last() else { return false };
    let list = attributes_of(change).and_then(|attributes| attributes.at(&outer.iter().cloned().collect()));
    let Some((list, fields)) = list.and_then(|list| Some((list, list.element()?.fields()?))) else { return false };
    let is_missing = |key: &Path| {
        fields.at(key).is_some_and(|field| field.required) && key.get(&found.left).is_none_or(|value| is_empty(&value))
    };
    let is_whole_block = found.effect == Effect::Remove && change.unknown_around(&found.path).next().is_none();
    is_whole_block && !list.key.is_empty() && list.key.iter().all(is_missing)
}

/// The known differences of a change. `stored` is the state before the refresh, where the refresh changed it.
pub(super) fn differences(change: &ResourceChange, stored: Option<&Value>) -> Vec<Difference> {
    let against_stored: BTreeMap<Path, Change> =
        stored.into_iter().flat_map(|stored| compare(change, stored)).map(|it| (it.path.clone(), it)).collect();
    let is_asked_for = |path: &Path| {
        let above = (1..path.steps().len())
            .filter_map(|depth| against_stored.get(&path.steps()[..depth].iter().cloned().collect()));
        let below = against_stored.range(path.clone()..).take_while(|(other, _)| other.starts_with(path));
        above.chain(below.map(|(_, found)| found)).any(Change::is_drift)
    };
    let difference = |found: Change| {
        let kind = match stored {
            _ if !found.is_drift() => DifferenceKind::Noise,
            Some(_) if !is_asked_for(&found.path) => DifferenceKind::Revert,
            _ => DifferenceKind::Change,
        };
        let state = match (stored, against_stored.get(&found.path)) {
            (None, _) => found.right.clone(),
            (_, Some(same_place)) => same_place.right.clone(),
            (Some(stored), None) if is_asked_for(&found.path) => {
                found.path.get(stored).unwrap_or_default().into_owned()
            }
            (Some(_), None) => found.left.clone(),
        };
        Difference {
            forces_replacement: change.forces(&found.path),
            path: found.path,
            kind,
            state,
            live: found.right,
            planned: found.left,
            reason: found.reason.map(|reason| reason.to_string()),
        }
    };
    compare(change, &change.before).into_iter().map(difference).collect()
}

/// What the configuration asks for, as far as the plan shows it: no unknown values, and no phantom blocks.
pub fn pinnable(change: &ResourceChange) -> Value {
    let planned = supposing(change, &change.before);
    let changes = compare(change, &change.before);
    let phantoms = changes.iter().filter(|found| found.reason.as_deref() == Some(PHANTOM));
    diff::take_right(&planned, phantoms).unwrap_or(planned)
}

/// Whether any known planned value really differs from `current`.
pub(super) fn has_drift(change: &ResourceChange, current: &Value) -> bool {
    compare(change, current).iter().any(Change::is_drift)
}
