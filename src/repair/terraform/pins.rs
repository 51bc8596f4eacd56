//! Makes the code ask for values exactly as they are live, and for a lookup's earlier answer.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::Draft;
use crate::catalog::{self, Attribute, Kind};
use crate::code::hcl::{CodeError, InstanceKey, Place, TableSite};
use crate::code::source::Goal;
use crate::hint::{Hint, Hinted};
use crate::inspect::mask_for;
use crate::repair::{Note, Refusal};
use crate::state::terraform::Key;
use crate::state::{Address, Resource};
use crate::value::{Path, Value, scalar_text};

/// Some top-level attributes of one instance, masked.
pub struct Pin<'p> {
    pub address: &'p Address,
    pub planned: &'p Value,
    pub live: &'p Value,
}

#[derive(Debug, thiserror::Error)]
enum PinRefusal {
    #[error("{place}: no change to a literal would make `{name}` plan as it is live; plan again, or ignore it")]
    NothingToPin { place: Place, name: String },
    #[error("the state holds no earlier `{attribute}` of {data_source} that could be written into the code")]
    NoAnswer { data_source: Address, attribute: String },
    #[error("{place}: pinning this lookup would also change {other}, which has another answer")]
    SharedLookup { place: Place, other: Address },
}

impl Hinted for PinRefusal {
    fn hint(&self) -> Option<Hint> {
        None
    }
}

pub fn pin(draft: &mut Draft, pins: &[Pin]) -> Result<(), Refusal> {
    let mut goals = Vec::new();
    for Pin { address, planned, live } in pins {
        let known = address.terraform().ok().and_then(|parts| catalog::find(&parts.type_name));
        let known = draft.context.after.get(address).map_or(known, |stored| catalog::type_of(stored).ok());
        for (name, value) in live.as_object().into_iter().flatten() {
            // The difference may be only in layout, so JSON is written exactly as it is live.
            let attribute = known.and_then(|known| known.attributes.get(name)).filter(|it| it.kind != Kind::Json);
            let (old, new) = (planned[name].clone(), value.clone());
            goals.push(Goal::Set { address: (*address).clone(), name: name.clone(), attribute, old, new });
        }
    }
    let refused = reach(draft, goals)?;
    let Some(first_obstacle) = refused.first().map(|(_, obstacle)| obstacle.clone()) else { return Ok(()) };
    let refused = add_bare_blocks(draft, refused)?;
    if refused.is_empty() {
        return Ok(());
    }
    // One line cannot give each instance a value of its own, but a table can.
    let mut tables = IndexSet::new();
    for (goal, obstacle) in &refused {
        let Goal::Set { address, name, attribute, old, new } = goal else { continue };
        let sites = table_sites(draft, address, name, *attribute, [old, new]).ok_or_else(|| obstacle.clone())?;
        for site in sites {
            let parts = address.terraform()?;
            if tables.insert((draft.configuration.block_key(parts)?, site.clone())) {
                draft.configuration.add_table(parts, &site).map_err(|_| obstacle.clone())?;
            }
        }
    }
    if !reach(draft, refused.into_iter().map(|(goal, _)| goal).collect())?.is_empty() {
        return Err(first_obstacle.into());
    }
    draft.note(Note::remark("The line is shared, so the values go into a table. What the table lacks stays as it was"));
    Ok(())
}

/// A `dynamic` block may be fed by a list of bare keys. So a block that the code lacks is first added by its key alone.
/// Returns the goals that are still to be met, each from where that has left it.
fn add_bare_blocks(draft: &mut Draft, refused: Vec<(Goal, CodeError)>) -> Result<Vec<(Goal, CodeError)>, Refusal> {
    let (mut first_steps, mut second_steps, mut others) = (Vec::new(), Vec::new(), Vec::new());
    for (goal, obstacle) in refused {
        match &goal {
            Goal::Set { address, name, attribute, old, new } if let Some(bare) = with_keys_of(*attribute, old, new) => {
                let step = |old: &Value, new: &Value| Goal::Set {
                    address: address.clone(),
                    name: name.clone(),
                    attribute: *attribute,
                    old: old.clone(),
                    new: new.clone(),
                };
                first_steps.push(step(old, &bare));
                second_steps.push(step(&bare, new));
            }
            _ => others.push((goal, obstacle)),
        }
    }
    if let Some((_, obstacle)) = reach(draft, first_steps)?.into_iter().next() {
        return Err(obstacle.into());
    }
    if !second_steps.is_empty() {
        let outcomes = draft.reach(&draft.evaluate(), &second_steps)?;
        others
            .extend(second_steps.into_iter().zip(outcomes).filter_map(|(goal, outcome)| Some((goal, outcome.err()?))));
    }
    Ok(others)
}

/// The blocks of `old` that `new` has too, and for each other block of `new` just its key. `None` if both have the same.
fn with_keys_of(attribute: Option<&Attribute>, old: &Value, new: &Value) -> Option<Value> {
    let (key, old, new) = (attribute?.key.first()?.attribute(), old.as_array()?, new.as_array()?);
    let present: HashMap<&Value, &Value> = old.iter().map(|block| (&block[key], block)).collect();
    let is_same = old.len() == new.len() && new.iter().all(|block| present.contains_key(&block[key]));
    let bare = |block: &Value| match present.get(&block[key]) {
        Some(old) => Value::clone(old),
        None => Value::from_iter([(key, block[key].clone())]),
    };
    (!is_same).then(|| new.iter().map(bare).collect())
}

/// Meets the goals that can be met, and returns the others.
fn reach(draft: &mut Draft, mut goals: Vec<Goal>) -> Result<Vec<(Goal, CodeError)>, Refusal> {
    let mut refused = Vec::new();
    while !goals.is_empty() {
        let outcomes = draft.reach(&draft.evaluate(), &goals)?;
        for (goal, outcome) in std::mem::take(&mut goals).into_iter().zip(outcomes) {
            match (outcome.map(|reached| reached.places.is_empty()), goal) {
                (Err(obstacle), goal) => refused.push((goal, obstacle)),
                // A set that seems to need no change may differ in order, and is tried again as a list.
                (Ok(true), Goal::Set { address, name, attribute: Some(_), old, new }) => {
                    goals.push(Goal::Set { address, name, attribute: None, old, new });
                }
                (Ok(true), Goal::Set { address, name, .. }) => {
                    let place = draft.configuration.place_of(address.terraform()?)?;
                    return Err(PinRefusal::NothingToPin { place, name }.into());
                }
                _ => {}
            }
        }
    }
    Ok(refused)
}

/// The scalar arguments in which `old` and `new` differ. `None` if they differ in any other way.
fn table_sites(
    draft: &Draft,
    address: &Address,
    name: &str,
    attribute: Option<&Attribute>,
    [old, new]: [&Value; 2],
) -> Option<Vec<TableSite>> {
    let instances = draft.instances_of(address.terraform().ok()?);
    let is_repeated = instances.len() > 1 || address.terraform().ok()?.key.is_some();
    let instance_key = if is_repeated { Some(instance_key(draft, instances, name)?) } else { None };
    let site = |argument: &str, nested| TableSite {
        argument: argument.to_owned(),
        instance_key: instance_key.clone(),
        nested,
    };
    if scalar_text(new).is_some() {
        return is_repeated.then(|| vec![site(name, None)]);
    }
    let (old, new) = (old.as_array()?, new.as_array()?);
    let declared = attribute.and_then(|attribute| attribute.key.first()).map(Path::attribute);
    let key = declared.or_else(|| ["id", "name"].into_iter().find(|key| old.iter().all(|it| it[key].is_string())))?;
    let wanted: HashMap<&Value, &Value> = new.iter().map(|block| (&block[key], block)).collect();
    let mut arguments = IndexSet::new();
    for block in old {
        let fields = wanted.get(&block[key]).filter(|_| old.len() == new.len())?.as_object()?;
        for (field, value) in fields.iter().filter(|(field, value)| block[field] != **value) {
            let described = attribute.and_then(|list| list.element()?.fields()?.get(field));
            if block[field].is_null() && described.is_some_and(|it| it.is_vacant(value) && !it.rank) {
                continue;
            }
            scalar_text(value)?;
            arguments.insert(field);
        }
    }
    Some(arguments.into_iter().map(|field| site(field, Some((name.to_owned(), key.to_owned())))).collect())
}

/// In a repeated module the keys may be the same, so an argument that differs in every instance is the key then.
fn instance_key(draft: &Draft, instances: &[&Resource], pinned: &str) -> Option<InstanceKey> {
    let first = instances.first()?;
    let keys: Option<HashSet<&Key>> = instances.iter().map(|it| it.address.terraform().ok()?.key.as_ref()).collect();
    let parts = first.address.terraform().ok()?;
    if keys.is_some_and(|keys| keys.len() == instances.len()) {
        return Some(if matches!(parts.key, Some(Key::Number(_))) {
            InstanceKey::CountIndex
        } else {
            InstanceKey::EachKey
        });
    }
    let mask = mask_for(draft.context.secrets, &first.type_name, Some(first), &[]);
    let tells_apart = |name: &&String| {
        let values: Option<HashSet<&str>> = instances.iter().map(|it| it.attributes()[name].as_str()).collect();
        *name != pinned
            && values.is_some_and(|values| values.len() == instances.len())
            && draft.configuration.states(parts, name)
            && !mask.holds_secret(&Path::name(*name), &first.attributes()[name])
    };
    first.attributes().as_object()?.keys().find(tells_apart).cloned().map(InstanceKey::Argument)
}

/// The evaluation takes a data source's answer from the state, so the edit is sound if that changes nothing.
pub fn pin_lookup(draft: &mut Draft, source: &Address, attribute: &str) -> Result<(), Refusal> {
    let (parts, path) = (source.terraform()?, Path::name(attribute));
    let stored = draft.context.after.get(source).filter(|stored| {
        let (mask, answer) =
            (mask_for(draft.context.secrets, &stored.type_name, Some(stored), &[]), &stored.attributes()[attribute]);
        !answer.is_null() && !mask.holds_secret(&path, answer)
    });
    let stored =
        stored.ok_or_else(|| PinRefusal::NoAnswer { data_source: source.clone(), attribute: attribute.to_owned() })?;
    let (before, place) = (draft.evaluate(), draft.configuration.place_of(parts)?);
    draft.configuration.replace_lookup(parts, attribute, &stored.attributes()[attribute])?;
    let after = draft.evaluate();
    let is_changed = |old: &&crate::code::eval::Instance| {
        after.instance(&old.address).is_none_or(|new| !new.arguments.is_same(&old.arguments))
    };
    match before.instances().iter().find(is_changed) {
        Some(other) => Err(PinRefusal::SharedLookup { place, other: other.address.clone() }.into()),
        None => Ok(()),
    }
}
