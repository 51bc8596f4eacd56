//! The value of a reference to one instance: its entry in the state, as far as its code agrees with that.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::evaluation::Instance;
use super::number;
use super::origin::{Form, Origin};
use super::traced::{Data, ListKind, MapKind, Member, Traced};
use super::unknown::{Reason, Unknown};
use crate::state::{Resource, Role, State};
use crate::value::{Path, Value, is_empty, is_secret_name, scalar_text};

/// Attribute names, shared between the instances of a resource.
pub type Names = FxHashSet<Arc<str>>;

pub fn instance_value(instance: &Instance, state: &State, names: &mut Names) -> Traced {
    let address = &instance.address;
    let origin = Origin::new(None, Form::Stored { address: address.clone() });
    let outdated = || Unknown::from(Reason::Outdated(address.clone()));
    let stored = instance.stored_at.as_ref().and_then(|at| state.get(at));
    let data = match stored {
        None => configured_only(instance, Reason::NotInState { address: address.clone(), attribute: None }.into()),
        Some(stored) if stored.tainted || stored.flat => configured_only(instance, outdated()),
        // A lookup with other arguments may find something else altogether.
        Some(stored) if stored.role == Role::Data && !agrees(&instance.arguments, stored.attributes()) => {
            configured_only(instance, instance.arguments.first_unknown().cloned().unwrap_or_else(outdated))
        }
        Some(stored) => attributes(instance, stored, &origin, names),
    };
    data.traced(origin)
}

/// Only scalars are kept: the provider's schema decides whether a list is a set, and fills in nested blocks.
fn configured_only(instance: &Instance, rest: Unknown) -> Data {
    let mut members = instance.arguments.members().unwrap_or_default();
    members.retain(|member| matches!(member.value.data, Data::Text(_) | Data::Number(_) | Data::Bool(_)));
    Data::map(MapKind::Partial(rest), members)
}

fn attributes(instance: &Instance, stored: &Resource, origin: &Origin, names: &mut Names) -> Data {
    let mut members = Vec::new();
    for (name, json) in stored.attributes().as_object().into_iter().flatten() {
        let mut value = from_state(json, origin, names);
        let configured = instance.arguments.member(name).filter(|configured| !configured.is_null());
        match configured {
            Some(_) if instance.ignored.covers(&Path::name(name)) => {}
            Some(configured) if agrees(&configured, json) => {
                value.is_sensitive = configured.has_sensitive();
                if scalar_text(json).is_some() {
                    value.origin = configured.origin;
                }
            }
            // The plan has the configured value, unless the provider deems the two equal.
            Some(configured) => {
                let unknown = configured.first_unknown().cloned();
                value =
                    Data::Unknown(unknown.unwrap_or_else(|| Reason::Outdated(instance.address.clone()).into())).bare();
            }
            None => {}
        }
        let is_marked = stored.marks().iter().any(|mark| mark.attribute() == name);
        let is_secret = is_marked || (value.text().is_some_and(|text| !text.is_empty()) && is_secret_name(name));
        members.push(Member::new(shared(name, names), value.sensitive_if(is_secret)));
    }
    Data::map(MapKind::Stored, members)
}

fn shared(name: &str, names: &mut Names) -> Arc<str> {
    names.get(name).cloned().unwrap_or_else(|| {
        let name: Arc<str> = name.into();
        names.insert(Arc::clone(&name));
        name
    })
}

fn from_state(json: &Value, origin: &Origin, names: &mut Names) -> Traced {
    let data = match json {
        Value::Null => Data::NULL,
        Value::Bool(flag) => Data::Bool(*flag),
        Value::String(text) => Data::text(text),
        Value::Number(digits) => {
            number::parse(digits.as_str()).map_or_else(|stop| Data::Unknown(stop.into_unknown()), Data::Number)
        }
        Value::Array(items) => {
            Data::list(ListKind::Stored, items.iter().map(|it| from_state(it, origin, names)).collect())
        }
        Value::Object(members) => {
            let member =
                |(name, item): (&String, &Value)| Member::new(shared(name, names), from_state(item, origin, names));
            Data::map(MapKind::Stored, members.iter().map(member).collect())
        }
    };
    data.traced(origin.clone())
}

/// Whether everything that is configured is known, and stored like that. The state may hold more.
fn agrees(configured: &Traced, stored: &Value) -> bool {
    match (&configured.data, stored) {
        (Data::Null(_), _) => true,
        (Data::Unknown(_), _) => false,
        (Data::List(_) | Data::Map(_), _) if configured.width() == 0 => {
            is_empty(stored) || configured.list_kind().is_none()
        }
        (Data::Map(map), _) => map.members.iter().all(|member| agrees(&member.value, &stored[&*member.name])),
        (Data::List(list), Value::Array(items)) if list.items.len() == items.len() => {
            if list.items.iter().zip(items).all(|(configured, stored)| agrees(configured, stored)) {
                return true;
            }
            // A set is stored in another order.
            let texts: FxHashSet<&str> = items.iter().filter_map(scalar_text).collect();
            list.items.iter().all(|item| match item.to_text() {
                Ok(text) => texts.contains(&*text),
                Err(_) => items.len() <= 64 && items.iter().any(|stored| agrees(item, stored)),
            })
        }
        (Data::List(_), _) => false,
        _ => configured.to_text().is_ok_and(|text| scalar_text(stored) == Some(&text)),
    }
}
