//! Whether an edited state is sound. Only what the edits broke counts: an old flaw must not block the mend of another.

use std::collections::{HashMap, HashSet};

use super::Refusal;
use crate::catalog::{self, Kind, ObjectKey, ResourceType};
use crate::state::pulumi::StackEdit;
use crate::state::{Edit, Problem, Resource, Role, State};
use crate::value::{Value, is_empty, kind_name};

pub fn validate(before: &State, after: &State, edits: &[Edit]) -> Result<(), Refusal> {
    let mut problems = after.problems();
    if !problems.is_empty() {
        let old: HashSet<Problem> = before.problems().into_iter().collect();
        problems.retain(|problem| !old.contains(problem));
    }
    let valued = edits
        .iter()
        .filter(|edit| matches!(edit, Edit::Set { .. } | Edit::Insert(_) | Edit::Stack(StackEdit::Adopt(_))));
    let addresses: indexmap::IndexSet<&str> = valued.flat_map(Edit::addresses).map(|it| it.as_str()).collect();
    let mut holders = Holders::new();
    for resource in addresses.into_iter().filter_map(|address| after.get(address)) {
        let old = before.get(&resource.address).map_or(&Value::Null, Resource::attributes);
        let flaws = value_flaws(resource, old).into_iter().chain(bound_twice(after, resource, old, &mut holders));
        problems.extend(flaws.map(|message| Problem { address: Some(resource.address.to_string()), message }));
    }
    if problems.is_empty() {
        return Ok(());
    }
    let lines: Vec<String> = problems
        .iter()
        .map(|it| format!("  {} {}", it.address.as_deref().unwrap_or("the state"), it.message))
        .collect();
    Err(Refusal(format!("the state would not be valid after this repair, so it was not staged:\n{}", lines.join("\n"))))
}

fn value_flaws(resource: &Resource, old: &Value) -> Vec<String> {
    let known = catalog::type_of(resource).ok();
    let flaw = |(name, value): (&String, &Value)| {
        let was = &old[name];
        let Some(attribute) =
            known.and_then(|known| known.attributes.get(name)).map(|attribute| attribute.suiting(value))
        else {
            let is_retyped = !was.is_null() && !value.is_null() && kind_name(was) != kind_name(value);
            let is_lost_id = name == "id" && is_empty(value) && !is_empty(was);
            return (is_retyped || is_lost_id)
                .then(|| format!("would have {} for `{name}`, where it had {}", describe(value), kind_name(was)));
        };
        let has_repeats =
            || value.as_array().is_some_and(|items| items.iter().collect::<HashSet<_>>().len() < items.len());
        if !attribute.fits(value) && (was.is_null() || kind_name(was) != kind_name(value) || attribute.fits(was)) {
            Some(format!("would have {} for `{name}`, which takes {}", kind_name(value), attribute.kind.words()))
        } else if attribute.required
            && value.is_null()
            && !was.is_null()
            && !matches!(attribute.kind, Kind::List | Kind::Set)
        {
            Some(format!("would have no `{name}`, which is required"))
        } else {
            (attribute.kind == Kind::Set && has_repeats())
                .then(|| format!("would have one member twice in the set `{name}`"))
        }
    };
    resource
        .attributes()
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, value)| old[name] != **value)
        .filter_map(flaw)
        .collect()
}

fn describe(value: &Value) -> &'static str {
    if is_empty(value) { "nothing" } else { kind_name(value) }
}

/// For each kind of object that was asked about, the resources by the object that they are bound to.
type Holders<'s> = HashMap<&'static str, HashMap<ObjectKey, Vec<&'s Resource>>>;

fn bound_twice<'s>(state: &'s State, resource: &Resource, old: &Value, holders: &mut Holders<'s>) -> Option<String> {
    let known = catalog::type_of(resource).ok().filter(|known| known.shared_unless.is_none())?;
    let key = |known: &'static ResourceType, attributes: &Value| {
        Some(known.key_of(&known.service.into(), &known.locate(attributes).ok()?))
    };
    let own = key(known, resource.attributes()).filter(|own| old.is_null() || Some(own) != key(known, old).as_ref())?;
    let by_key = holders.entry(&known.object).or_insert_with(|| {
        let mut by_key: HashMap<ObjectKey, Vec<&Resource>> = HashMap::new();
        for other in state.objects().iter().filter(|other| other.role == Role::Managed) {
            let other_type = catalog::type_of(other).ok().filter(|other_type| other_type.object == known.object);
            if let Some(key) = other_type.and_then(|other_type| key(other_type, other.attributes())) {
                by_key.entry(key).or_default().push(other);
            }
        }
        by_key
    });
    let is_rival = |other: &&&Resource| other.provider == resource.provider && !std::ptr::eq(**other, resource);
    by_key
        .get(&own)?
        .iter()
        .find(is_rival)
        .map(|rival| format!("would be bound to the same object as {}", rival.address))
}
