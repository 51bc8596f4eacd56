//! Fills in a plan's unknown values, so that the known ones can be compared.

use std::collections::{BTreeMap, HashSet};

use super::ResourceChange;
use crate::value::{Path, Step, Value};

/// With more pairs than this to try, a list element that has unknown parts is paired by its position alone.
const MAX_TRIALS: usize = 100_000;

/// The planned values, assuming that each unknown one turns out as it is in `current`.
pub(super) fn filled_from(change: &ResourceChange, current: &Value) -> Value {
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

/// The tool sorts a set's partly unknown elements last, so positions say little. Each such element is filled from an
/// unpaired current element that agrees with its known parts.
fn fill_elements(items: &mut [Value], current: &Value, unknown: &BTreeMap<&Step, Vec<&[Step]>>) {
    let is_known = |at: usize| !unknown.contains_key(&Step::Index(at));
    let known: HashSet<&Value> =
        items.iter().enumerate().filter(|(at, _)| is_known(*at)).map(|(_, item)| item).collect();
    let current = current.as_array().into_iter().flatten().enumerate();
    let mut unpaired: BTreeMap<usize, &Value> = current.filter(|(_, item)| !known.contains(item)).collect();
    let may_search = unpaired.len().saturating_mul(unknown.len()) <= MAX_TRIALS;
    for (at, item) in items.iter_mut().enumerate() {
        let Some(unknown) = unknown.get(&Step::Index(at)) else { continue };
        let agrees = |other: &usize| unpaired.get(other).is_some_and(|other| fill(item, other, unknown) == **other);
        let partner = if may_search && !agrees(&at) { unpaired.keys().copied().find(agrees).unwrap_or(at) } else { at };
        *item = fill(item, unpaired.remove(&partner).unwrap_or(&Value::Null), unknown);
    }
}
