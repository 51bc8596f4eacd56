//! Configured values that are not the live ones.

use std::collections::{HashMap, HashSet};

use super::configured::{known_arguments, reach};
use super::{CodeFinding, CodeFindingView, CodeInspector, CodeKind};
use crate::catalog::Attributes;
use crate::code::eval::{Form, Instance, Traced};
use crate::diff::{self, Change, ChangeKind, Effect, Sides};
use crate::state::Address;
use crate::tenant::Halt;
use crate::value::{MASK, Path, Step, Value, is_empty};

/// How many values are looked at to tell whether one comes from a data source.
const MAX_TRACED: usize = 20_000;

impl<'a> CodeInspector<'a> {
    pub(super) fn differences(&self, instance: &Instance, stored_at: &Address) -> Result<Vec<CodeFinding>, Halt> {
        let Some(managed) = self.inspector.inventory.get(self.project, stored_at) else { return Ok(Vec::new()) };
        let Some((resource_type, _)) = managed.known() else { return Ok(Vec::new()) };
        let (attributes, stored) = (&resource_type.attributes, managed.resource().attributes());
        let mut code = known_arguments(&instance.arguments, attributes);

        // Where the code agrees with the state, any difference from the tenant is the state's, and is reported there.
        let from_state = drift(Sides::CODE_STATE, attributes, &code, stored, instance);
        if from_state.is_empty() {
            return Ok(Vec::new());
        }
        let Some(examined) = self.inspector.examine(managed)? else { return Ok(Vec::new()) };
        let mut applied = stored.clone();
        if let (Value::Object(code), Value::Object(applied)) = (&mut code, &mut applied) {
            applied.extend(code.clone());
            let changed: HashSet<&str> = from_state.iter().map(|change| change.path.attribute()).collect();
            code.retain(|name, _| changed.contains(name.as_str()) && stored.get(name).is_some());
        }
        // The state's view of a shared list has only its own members, so the object is read again as the code sees it.
        let (reader, locator) = self.inspector.reader_of(managed)?;
        let Some((object, _)) = reader.tracked_object(locator, &applied)? else { return Ok(Vec::new()) };
        let live = reader.project_some(&object, &applied, |name, _| code.get(name).is_some())?;

        let mut changes = drift(Sides::CODE_LIVE, attributes, &code, &live, instance);
        let is_dropped_member = |change: &&Change| {
            let name = change.path.attribute();
            let is_shared = attributes.get(name).is_some_and(|attribute| attribute.is_subset_in(&code));
            change.effect == Effect::Add && is_shared && examined.live.get(name).is_some()
        };
        changes.extend(from_state.iter().filter(is_dropped_member).cloned());
        self.inspector.apply_rules(managed, &mut changes);
        drop_reported(&mut changes, &examined.comparison.changes);
        drop_stale_lookups(&mut changes, instance);

        let mask = self.inspector.mask(managed, &[&code, &live, &object.body]);
        let in_state: HashMap<_, _> = from_state.iter().map(|it| ((&it.path, &it.left), &it.right)).collect();
        let mut findings: Vec<CodeFinding> = Vec::new();
        let mut seen_sensitive = HashSet::new();
        for change in changes {
            let state = match in_state.get(&(&change.path, &change.left)) {
                Some(state) if change.effect == Effect::Replace => Value::clone(state),
                _ => change.right.clone(),
            };
            let reached = reach(instance, &change.path);
            let (mut path, mut values) = (change.path, [change.left, state, change.right]);
            if reached.value.has_sensitive() && reached.depth > 0 {
                path = path.steps()[..reached.depth].iter().cloned().collect();
                values = values.map(|value| if is_empty(&value) { value } else { MASK.into() });
                if !seen_sensitive.insert(path.clone()) {
                    continue;
                }
            }
            let [code, state, live] = values;
            let kind = CodeKind::Differs { path, code, state, live };
            let view =
                mask.apply(CodeFindingView { address: Some(stored_at.clone()), place: Some(reached.place), kind });
            findings.push(CodeFinding { project: self.project, object: None, view });
        }
        Ok(findings)
    }
}

/// The differences that matter, apart from those under `ignore_changes`.
pub(super) fn drift(
    sides: Sides,
    attributes: &Attributes,
    code: &Value,
    other: &Value,
    instance: &Instance,
) -> Vec<Change> {
    let mut changes = diff::compare(sides, Some(attributes), code, other).changes;
    changes.retain(|change| change.is_drift() && !instance.ignored.touches(&change.path));
    changes
}

/// Keeps only drift that the comparison of state and tenant does not show already, as drift or as ignored.
fn drop_reported(changes: &mut Vec<Change>, reported: &[Change]) {
    // The code and the state number their elements differently, so a change is known by its names and its value.
    let identity = |change: &Change| {
        let names: Path = change.path.steps().iter().filter(|step| matches!(step, Step::Name(_))).cloned().collect();
        let value = match change.effect {
            Effect::Remove => change.left.clone(),
            Effect::Reorder(_) => Value::Null,
            _ => change.right.clone(),
        };
        // A block has fewer members in the code than in the state.
        (names, if value.is_object() { Value::Null } else { value })
    };
    let shown: HashSet<_> = reported.iter().filter(|change| change.kind != ChangeKind::Noise).map(identity).collect();
    changes.retain(|change| change.is_drift() && !shown.contains(&identity(change)));
}

/// Every plan reads a data source again, so a value from its stored result proves nothing against the tenant.
fn drop_stale_lookups(changes: &mut Vec<Change>, instance: &Instance) {
    let mut doubtful: HashSet<String> = HashSet::new();
    let mut traced_lists = HashSet::new();
    for change in changes.iter() {
        let is_addition = change.effect == Effect::Add;
        let steps = change.path.steps();
        let path: Path = steps[..steps.len() - usize::from(is_addition)].iter().cloned().collect();
        if is_addition && !traced_lists.insert(path.clone()) {
            continue;
        }
        if comes_from_lookup(reach(instance, &path).value, !is_addition) {
            doubtful.insert(path.attribute().to_owned());
        }
    }
    changes.retain(|change| !doubtful.contains(change.path.attribute()));
}

/// Without `with_parts`, only what decides the collection's membership counts, and not its elements.
fn comes_from_lookup(value: Traced, with_parts: bool) -> bool {
    let (mut waiting, mut visited) = (vec![(value, with_parts)], 0);
    while let Some((value, with_parts)) = waiting.pop() {
        visited += 1;
        match value.origin.form() {
            Form::Stored { address } if address.terraform().is_ok_and(|address| address.is_data) => return true,
            Form::Stored { .. } => continue,
            _ if visited > MAX_TRACED => return true,
            form => waiting.extend(form.inputs().iter().map(|input| (input.clone(), with_parts))),
        }
        if with_parts {
            let members = value.members().unwrap_or_default().into_iter().map(|member| member.value);
            waiting.extend(members.chain(value.items().unwrap_or_default()).map(|part| (part, true)));
        }
    }
    false
}
