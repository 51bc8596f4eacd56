//! Checks an edited state. Only what the edits broke counts, so that an old flaw does not block the repair of another.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::Refusal;
use crate::catalog::{self, Kind, ObjectKey, ResourceType};
use crate::hint::{Hint, Hinted};
use crate::inspect::collect_secrets;
use crate::state::pulumi::StackEdit;
use crate::state::{Address, Edit, Problem, Resource, Role, State};
use crate::value::{Value, changed_kind, is_empty, kind_name};

use crate::state::terraform::schema::{ProviderSchemas, SchemaFlaw};

#[derive(Debug, thiserror::Error)]
enum Invalid {
    #[error("the state would not be valid after this repair, so it was not staged:\n{}", .0.join("\n"))]
    State(Vec<String>),
    #[error("the provider's schema does not allow this repair, so it was not staged:{}", flaw_lines(.0))]
    Schema(Vec<(Address, SchemaFlaw)>),
    #[error("{0} and {1} differ in type; forget the one and import the other instead")]
    OtherType(Address, Address),
}

impl Hinted for Invalid {
    fn hint(&self) -> Option<Hint> {
        match self {
            Self::State(_) | Self::OtherType(..) => None,
            Self::Schema(flaws) => flaws.iter().find_map(|(_, flaw)| flaw.hint()),
        }
    }
}

fn flaw_lines(flaws: &[(Address, SchemaFlaw)]) -> String {
    flaws.iter().map(|(address, flaw)| format!("\n  {address}: {flaw}")).collect()
}

/// The state after the edits, and the secrets in what they stored. With `schemas`, each import is first given exactly
/// the installed provider's attributes, since one unknown name makes `terraform show` fail for the whole state.
pub fn apply_checked(
    before: &State,
    edits: &mut [Edit],
    schemas: Option<&ProviderSchemas>,
) -> Result<(State, Vec<String>), Refusal> {
    for edit in edits.iter_mut() {
        if let Edit::Move { from, to } = edit
            && let (Ok(old), Ok(new)) = (from.terraform(), to.terraform())
            && !catalog::is_same_type(&old.type_name, &new.type_name)
        {
            return Err(Invalid::OtherType(from.clone(), to.clone()).into());
        }
        if let (Edit::Insert(new), Some(schemas)) = (edit, schemas)
            && let Some(schema) = schemas.resource(&new.provider.reference, &before.type_at(&new.address)?)
        {
            schema.fit(new);
        }
    }
    let after = before.apply(edits)?;
    let addresses: IndexSet<&Address> =
        edits.iter().filter(|edit| sets_values(edit)).flat_map(Edit::addresses).collect();
    let changed: Vec<&Resource> = addresses.into_iter().filter_map(|address| after.get(address)).collect();
    let (mut flaws, mut secrets) = (Vec::new(), Vec::new());
    for resource in changed.iter().copied() {
        collect_secrets(resource, &mut secrets);
        let Some(schema) = schemas.and_then(|schemas| schemas.of(resource)) else { continue };
        let old = before.get(&resource.address);
        flaws.extend(schema.flaws(resource, old).into_iter().map(|flaw| (resource.address.clone(), flaw)));
        old.into_iter().chain([resource]).for_each(|side| schema.collect_secrets(side.attributes(), &mut secrets));
    }
    // The schema's reason is the more exact one, so it goes first.
    if !flaws.is_empty() {
        return Err(Invalid::Schema(flaws).into());
    }
    let restored = edits.iter().filter_map(|edit| if let Edit::Restore(part) = edit { part.address() } else { None });
    check_state(before, &after, &changed, restored.filter_map(|address| after.get(address)))?;
    Ok((after, secrets))
}

pub(super) fn sets_values(edit: &Edit) -> bool {
    matches!(edit, Edit::Set { .. } | Edit::Insert(_) | Edit::Stack(StackEdit::Adopt(_)))
}

/// A provider wrote the values of what is `restored`, so only its bindings are checked.
fn check_state<'a>(
    before: &State,
    after: &State,
    changed: &[&Resource],
    restored: impl Iterator<Item = &'a Resource>,
) -> Result<(), Invalid> {
    let mut problems = after.problems();
    if !problems.is_empty() {
        let old: HashSet<Problem> = before.problems().into_iter().collect();
        problems.retain(|problem| !old.contains(problem));
    }
    let mut holders = Holders::new();
    for resource in changed {
        let old = before.get(&resource.address).map_or(&Value::Null, Resource::attributes);
        let flaws = value_flaws(resource, old).into_iter().chain(bound_twice(after, resource, old, &mut holders));
        problems.extend(flaws.map(|message| Problem { address: Some(resource.address.to_string()), message }));
    }
    for resource in restored {
        let old = before.get(&resource.address).map_or(&Value::Null, Resource::attributes);
        let flaw = bound_twice(after, resource, old, &mut holders);
        problems.extend(flaw.map(|message| Problem { address: Some(resource.address.to_string()), message }));
    }
    if problems.is_empty() {
        return Ok(());
    }
    let lines: Vec<String> = problems
        .iter()
        .map(|it| format!("  {} {}", it.address.as_deref().unwrap_or("the state"), it.message))
        .collect();
    Err(Invalid::State(lines))
}

fn value_flaws(resource: &Resource, old: &Value) -> Vec<String> {
    let known = catalog::type_of(resource).ok();
    let flaw = |(name, value): (&String, &Value)| {
        let was = &old[name];
        // The provider that wrote the state decides each value's kind, whatever the catalog expects.
        if changed_kind(was, value).is_some() {
            return Some(format!("would hold another kind of value in `{name}` than its provider stored"));
        }
        if name == "id" && is_empty(value) && !is_empty(was) {
            return Some("would have nothing for `id`".to_owned());
        }
        let attribute = known?.attributes.get(name)?.suiting(value);
        let has_repeats =
            || value.as_array().is_some_and(|items| items.iter().collect::<HashSet<_>>().len() < items.len());
        if !attribute.fits(value) && (was.is_null() || attribute.fits(was)) {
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

/// For each kind of object, the resources that are bound to each one. A kind is indexed when it is first needed.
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
