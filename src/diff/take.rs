//! Takes the right side of changes into a left value, in one pass over it.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::{Change, Comparison, Effect, Reason};
use crate::value::{Map, Path, PathError, Step, Value, embedded_json, encode_embedded};

impl Comparison {
    /// The wanted changes. Where one adds or removes a block, the renumbered priorities of its siblings come too, since
    /// their old numbers could otherwise describe a different order.
    pub fn to_take(&self, is_wanted: impl Fn(&Change) -> bool) -> Vec<&Change> {
        fn ancestor(change: &Change, levels: usize) -> &[Step] {
            let steps = change.path.steps();
            &steps[..steps.len().saturating_sub(levels)]
        }
        let resizes = |change: &&Change| matches!(change.effect, Effect::Add | Effect::Remove) && is_wanted(change);
        let resized: HashSet<&[Step]> = self.changes.iter().filter(resizes).map(|change| ancestor(change, 1)).collect();
        let is_shifted = |change: &Change| {
            matches!(change.reason, Some(Reason::Renumbered | Reason::PriorityNotGiven))
                && !change.left.is_null()
                && resized.contains(ancestor(change, 2))
        };
        self.changes.iter().filter(|change| is_wanted(change) || is_shifted(change)).collect()
    }
}

/// The left value with the right side of these changes, which must be in the order that the diff gave.
pub fn take_right<'c>(left: &Value, changes: impl Iterator<Item = &'c Change>) -> Result<Value, PathError> {
    take(left, changes.filter(|change| change.effect != Effect::Keep).collect(), 0)
}

/// The changes at one step below a value.
#[derive(Default)]
struct ChildChanges<'c> {
    added: Vec<&'c Value>,
    is_removed: bool,
    within: Vec<&'c Change>,
}

/// The first `depth` steps of each change's path lead to `left`.
fn take(left: &Value, changes: Vec<&Change>, depth: usize) -> Result<Value, PathError> {
    let Some(first) = changes.first().copied() else { return Ok(left.clone()) };
    let is_here = |change: &Change| change.path.steps().len() == depth;
    if let Some(whole) = changes.iter().find(|change| is_here(change) && change.effect == Effect::Replace) {
        return Ok(whole.right.clone());
    }
    if let Some(inner) = left.as_str().and_then(embedded_json) {
        return take(&inner, changes, depth).map(encode_embedded);
    }
    let (mut below, mut places) = (IndexMap::<Step, ChildChanges>::new(), None);
    for change in changes {
        let is_last_step = change.path.steps().len() == depth + 1;
        match (change.path.steps().get(depth), &change.effect) {
            (None, Effect::Reorder(right_places)) => places = Some(right_places.as_slice()),
            (None, _) => {}
            (Some(step), Effect::Add) if is_last_step => {
                below.entry(step.clone()).or_default().added.push(&change.right)
            }
            (Some(step), Effect::Remove) if is_last_step => below.entry(step.clone()).or_default().is_removed = true,
            (Some(step), _) => below.entry(step.clone()).or_default().within.push(change),
        }
    }
    match (left, below.keys().next()) {
        (Value::Array(items), _) => take_items(items, below, places, depth),
        (Value::Object(members), _) => take_members(members, below, depth),
        (Value::Null, Some(Step::Index(_))) => take_items(&[], below, places, depth),
        (Value::Null, Some(Step::Name(_))) => take_members(&Map::new(), below, depth),
        _ => Err(PathError::Absent(first.path.clone())),
    }
}

fn take_items(
    items: &[Value],
    mut below: IndexMap<Step, ChildChanges>,
    places: Option<&[Option<usize>]>,
    depth: usize,
) -> Result<Value, PathError> {
    let index = |step: &Step| if let Step::Index(index) = step { Some(index + 1) } else { None };
    let end = below.keys().filter_map(index).max().unwrap_or(0).max(items.len());
    let mut taken: Vec<(usize, Value)> = Vec::with_capacity(end);
    for at in 0..end {
        let ChildChanges { added, is_removed, within } = below.swap_remove(&Step::Index(at)).unwrap_or_default();
        taken.extend(added.into_iter().map(|new| (at, new.clone())));
        match items.get(at) {
            Some(item) if !is_removed => taken.push((at, take(item, within, depth + 1)?)),
            Some(_) => {}
            None => require_none(&within)?,
        }
    }
    if let Some(places) = places {
        taken.sort_by_key(|(at, _)| places.get(*at).copied().flatten());
    }
    below.values().try_for_each(|stray| require_none(&stray.within))?;
    Ok(taken.into_iter().map(|(_, item)| item).collect())
}

fn take_members(
    members: &Map<String, Value>,
    mut below: IndexMap<Step, ChildChanges>,
    depth: usize,
) -> Result<Value, PathError> {
    let mut taken = Map::new();
    for (name, member) in members {
        let changes = below.get_mut(&Step::Name(name.clone())).map(std::mem::take).unwrap_or_default();
        if !changes.is_removed {
            let member = changes.added.last().copied().unwrap_or(member);
            taken.insert(name.clone(), take(member, changes.within, depth + 1)?);
        }
    }
    // Pulumi omits null properties, so a member that is replaced may not exist yet.
    for (step, ChildChanges { added, within, .. }) in
        below.into_iter().filter(|(_, it)| !it.added.is_empty() || !it.within.is_empty())
    {
        match step {
            Step::Name(name) => {
                taken.insert(name, take(added.last().copied().unwrap_or(&Value::Null), within, depth + 1)?);
            }
            Step::Index(_) => require_none(&within)?,
        }
    }
    Ok(taken.into())
}

/// A change inside something that the left value lacks must come from a diff of another value.
fn require_none(changes: &[&Change]) -> Result<(), PathError> {
    changes.first().map_or(Ok(()), |change| Err(PathError::Absent(Path::clone(&change.path))))
}
