//! Compares planned values with current ones, using the semantic diff. Nothing here is masked.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::questions::{member_id, parent};
use super::unknown::filled_from;
use super::{Difference, DifferenceKind, NoiseReason, Origin, ResourceChange, UNKNOWN};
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

/// Where the planned values really differ from a third side, such as the tenant.
pub(super) struct Disagreement {
    attributes: Option<&'static Attributes>,
    paths: BTreeSet<Path>,
    /// The elements that only the third side has, by list. Their indexes mean nothing to another comparison.
    extra: HashSet<(Path, Option<String>)>,
}

impl Disagreement {
    pub fn new(planned: &ResourceChange, other: &Value) -> Self {
        let mut found =
            Self { attributes: planned.catalog_attributes(), paths: BTreeSet::new(), extra: HashSet::new() };
        for Delta { change, .. } in compare(planned, other).into_iter().filter(|delta| delta.noise.is_none()) {
            if change.effect == Effect::Add && matches!(change.path.steps().last(), Some(Step::Index(_))) {
                found.extra.extend([found.element(&change.path, &change.right), (parent(&change.path), None)]);
            } else {
                found.paths.insert(change.path);
            }
        }
        found
    }

    /// Whether the third side differs from the plan there too.
    pub fn covers(&self, difference: &Difference) -> bool {
        let path = &difference.path;
        let mut above = (1..path.steps().len()).map(|depth| path.steps()[..depth].iter().cloned().collect::<Path>());
        if above.any(|above| self.paths.contains(&above)) {
            return true;
        }
        if difference.drops_element() {
            return self.extra.contains(&self.element(path, &difference.live));
        }
        self.paths.range(path.clone()..).next().is_some_and(|below| below.starts_with(path))
            || !matches!(path.steps().last(), Some(Step::Index(_)))
                && self.extra.iter().any(|(list, _)| list.starts_with(path))
    }

    fn element(&self, path: &Path, value: &Value) -> (Path, Option<String>) {
        let list = parent(path);
        let id = member_id(self.attributes.and_then(|all| all.at(&list)), value);
        (list, id)
    }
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
    let unknown: BTreeSet<&Path> = planned.unknown.iter().collect();
    let difference = |Delta { change: Change { path, left: mut planned_value, right: live, .. }, noise }| {
        let (kind, origin) = match stored {
            _ if noise.is_some() => (DifferenceKind::Noise, Origin::Noise),
            Some(_) if !is_newly_configured(&path) => (DifferenceKind::Revert, Origin::Drift),
            _ => (DifferenceKind::Change, Origin::Code),
        };
        let state = match (stored, against_stored.get(&path)) {
            (None, _) => live.clone(),
            (_, Some(same_path)) => same_path.change.right.clone(),
            (Some(stored), None) if is_newly_configured(&path) => path.get(stored).unwrap_or_default().into_owned(),
            (Some(_), None) => planned_value.clone(),
        };
        let forces_replacement = planned.forces(&path);
        // The unknown parts were filled in only for comparing.
        for below in unknown.range::<&Path, _>(&path..).take_while(|below| below.starts_with(&path)) {
            let inside: Path = below.steps()[path.steps().len()..].iter().cloned().collect();
            if !planned_value.is_null() {
                inside.set(&mut planned_value, UNKNOWN.into()).ok();
            }
        }
        Difference { path, kind, state, live, planned: planned_value, forces_replacement, reason: noise, origin }
    };
    compare(planned, &planned.before).into_iter().map(difference).collect()
}

/// What the configuration asks for, as far as the plan shows it: no unknown values, and no phantom blocks.
pub fn pinnable(planned: &ResourceChange) -> Value {
    undoing(planned, |_| false)
}

/// The planned values, with those at these paths as the provider read them.
pub fn with_live_at(planned: &ResourceChange, paths: &[Path]) -> Value {
    let paths: HashSet<&[Step]> = paths.iter().map(Path::steps).collect();
    undoing(planned, |change| is_within(&paths, &change.path))
}

/// What the provider read, with the planned values at these paths. Without `adds_members`, no list grows.
pub fn with_planned_at(planned: &ResourceChange, paths: &[Path], adds_members: bool) -> Value {
    let paths: HashSet<&[Step]> = paths.iter().map(Path::steps).collect();
    undoing(planned, |change| {
        !is_within(&paths, &change.path) || !adds_members && list_of_planned_element(change).is_some()
    })
}

fn is_within(paths: &HashSet<&[Step]>, path: &Path) -> bool {
    (1..=path.steps().len()).any(|depth| paths.contains(&path.steps()[..depth]))
}

/// The planned values without some of their differences, and without phantom blocks.
fn undoing(planned: &ResourceChange, is_undone: impl Fn(&Change) -> bool) -> Value {
    let values = filled_from(planned, &planned.before);
    let deltas = compare(planned, &planned.before);
    let (undone, kept): (Vec<&Delta>, Vec<&Delta>) =
        deltas.iter().partition(|delta| delta.noise == Some(NoiseReason::PhantomBlock) || is_undone(&delta.change));
    let mut result = diff::take_right(&values, undone.iter().map(|delta| &delta.change)).unwrap_or(values);
    // An attribute that keeps none of its differences is taken whole, with its order and its layout.
    let differing: HashSet<&str> = kept.iter().map(|delta| delta.change.path.attribute()).collect();
    let chosen = undone.iter().filter(|delta| is_undone(&delta.change)).map(|delta| delta.change.path.attribute());
    for name in chosen.filter(|name| !differing.contains(name)).collect::<BTreeSet<_>>() {
        Path::name(name).set(&mut result, planned.before[name].clone()).ok();
    }
    result
}
