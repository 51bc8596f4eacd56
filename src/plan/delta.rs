//! Compares planned values with current ones, using the semantic diff. Nothing here is masked.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::unknown::filled_from;
use super::{Difference, DifferenceKind, NoiseReason, ResourceChange};
use crate::catalog::Attributes;
use crate::diff::{self, Change, Effect, Sides};
use crate::value::{Path, Step, Value, is_empty};

/// A difference with the planned value on the left and the current one on the right.
struct Delta {
    change: Change,
    /// `None` for a real difference. This overrides the diff's own verdict in `change`.
    noise: Option<NoiseReason>,
}

/// How the known part of what is planned differs from `current`.
fn compare(planned: &ResourceChange, current: &Value) -> Vec<Delta> {
    let attributes = planned.catalog_attributes();
    let changes = diff::compare(Sides::PLAN_STATE, attributes, &filled_from(planned, current), current).changes;
    let unknown: HashSet<&[Step]> = planned.unknown.iter().map(Path::steps).collect();
    let known = changes.into_iter().filter(|change| !unknown.contains(change.path.steps()));
    known.map(|change| Delta { noise: noise_reason(planned, attributes, &change), change }).collect()
}

/// Whether any known planned value really differs from `current`.
pub(super) fn has_drift(planned: &ResourceChange, current: &Value) -> bool {
    compare(planned, current).iter().any(|delta| delta.noise.is_none())
}

/// Corrects the diff's verdict with what only holds for a plan.
fn noise_reason(planned: &ResourceChange, attributes: Option<&Attributes>, change: &Change) -> Option<NoiseReason> {
    let attribute = attributes.and_then(|attributes| attributes.at(&change.path));
    let is_in_catalog = attribute.is_some();
    if change.is_drift() {
        return match (&change.left, &change.right) {
            (Value::Array(one), Value::Array(other)) if !is_in_catalog && is_reordering(one, other) => {
                Some(NoiseReason::Order)
            }
            _ => is_phantom_block(planned, attributes, change).then_some(NoiseReason::PhantomBlock),
        };
    }
    match (&change.left, &change.right) {
        (Value::Object(_), _) if list_of_planned_element(change).is_some() => Some(NoiseReason::PhantomBlock),
        (Value::Null, _) if attribute.is_some_and(|it| it.assigned || it.rank) => Some(NoiseReason::Assigned),
        // With no default known, a `false` or 0 that somebody wrote, or took out of JSON, may well mean something.
        (Value::Bool(_) | Value::Number(_), Value::Null) if !is_in_catalog => None,
        (Value::Null, Value::Bool(_)) if !is_in_catalog && change.effect == Effect::Add => None,
        _ => change.reason.clone().map(NoiseReason::Diff),
    }
}

/// If the change is a list element that only the planned side has, the path of that list.
fn list_of_planned_element(change: &Change) -> Option<Path> {
    match (&change.effect, change.path.steps().split_last()) {
        (Effect::Remove, Some((Step::Index(_), list))) => Some(list.iter().cloned().collect()),
        _ => None,
    }
}

fn is_reordering(one: &[Value], other: &[Value]) -> bool {
    let mut counts: HashMap<&Value, isize> = HashMap::new();
    one.iter().for_each(|item| *counts.entry(item).or_default() += 1);
    other.iter().for_each(|item| *counts.entry(item).or_default() -= 1);
    counts.values().all(|count| *count == 0)
}

/// A planned block without the key that the service requires. It may still carry another block's leftover values.
fn is_phantom_block(planned: &ResourceChange, attributes: Option<&Attributes>, change: &Change) -> bool {
    let Some(list) = list_of_planned_element(change).and_then(|path| attributes?.at(&path)) else { return false };
    let Some(fields) = list.element().and_then(|element| element.fields()) else { return false };
    let is_missing = |key: &Path| {
        fields.at(key).is_some_and(|field| field.required) && key.get(&change.left).is_none_or(|value| is_empty(&value))
    };
    !list.key.is_empty() && list.key.iter().all(is_missing) && planned.unknown_around(&change.path).next().is_none()
}

/// The known differences of a change. `stored` is the state before the refresh, if the refresh changed it.
pub(super) fn differences(planned: &ResourceChange, stored: Option<&Value>) -> Vec<Difference> {
    let against_stored = stored.into_iter().flat_map(|stored| compare(planned, stored));
    let against_stored: BTreeMap<Path, Delta> = against_stored.map(|it| (it.change.path.clone(), it)).collect();
    // What differs from the stored state too was changed in the configuration. The rest was changed in the tenant.
    let is_newly_configured = |path: &Path| {
        let above = (1..path.steps().len())
            .filter_map(|depth| against_stored.get(&path.steps()[..depth].iter().cloned().collect()));
        let below = against_stored.range(path.clone()..).take_while(|(other, _)| other.starts_with(path));
        above.chain(below.map(|(_, delta)| delta)).any(|delta| delta.noise.is_none())
    };
    let difference = |Delta { change: Change { path, left: planned_value, right: live, .. }, noise }| {
        let kind = match stored {
            _ if noise.is_some() => DifferenceKind::Noise,
            Some(_) if !is_newly_configured(&path) => DifferenceKind::Revert,
            _ => DifferenceKind::Change,
        };
        let state = match (stored, against_stored.get(&path)) {
            (None, _) => live.clone(),
            (_, Some(same_path)) => same_path.change.right.clone(),
            (Some(stored), None) if is_newly_configured(&path) => path.get(stored).unwrap_or_default().into_owned(),
            (Some(_), None) => planned_value.clone(),
        };
        let forces_replacement = planned.forces(&path);
        Difference { path, kind, state, live, planned: planned_value, forces_replacement, reason: noise }
    };
    compare(planned, &planned.before).into_iter().map(difference).collect()
}

/// What the configuration asks for, as far as the plan shows it: no unknown values, and no phantom blocks.
pub fn pinnable(planned: &ResourceChange) -> Value {
    let values = filled_from(planned, &planned.before);
    let deltas = compare(planned, &planned.before);
    let phantoms = deltas.iter().filter(|delta| delta.noise == Some(NoiseReason::PhantomBlock));
    diff::take_right(&values, phantoms.map(|delta| &delta.change)).unwrap_or(values)
}
