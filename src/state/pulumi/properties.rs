//! An entry's inputs and outputs: setting them, keeping secrets encrypted, and hiding the fields that Pulumi's Terraform
//! bridge keeps among them.

use std::collections::{HashMap, HashSet};

use serde_json::json;

use super::StackEntry;
use crate::state::{EditError, NewResource};
use crate::value::splice::{Node, ShapeError};
use crate::value::{Map, SIGNATURE_KEY, Value, collect_named_secrets, embedded_json, is_empty, is_sealed, scalar_text};

/// The bridge's record of how to turn outputs back into Terraform's state. If it is stale, an edit is ignored or crashes
/// the provider. If it is missing, the bridge uses the schema instead, so every edit removes it.
const DELTA: &str = "__pulumi_raw_state_delta";
const META: &str = "__meta";
const DEFAULTS: &str = "__defaults";
pub(super) const REFERENCE_SIGNATURE: &str = "5cf8f73096256a8f31e491e813e4eb8e";
/// The bridge's ID for a type that has none.
pub(super) const MISSING_ID: &str = "missing ID";

/// With more pairs than this to try, an input is paired only with an output that is exactly equal to it.
const MAX_TRIALS: usize = 1_000_000;

pub fn drop_bookkeeping(properties: &mut Value) {
    properties.as_object_mut().into_iter().for_each(|top| top.retain(|name, _| name != META && name != DELTA));
    prune(properties, &|name, _| name == DEFAULTS);
}

fn prune(value: &mut Value, is_unwanted: &impl Fn(&str, &Value) -> bool) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| prune(item, is_unwanted)),
        Value::Object(members) => {
            members.retain(|name, member| !is_unwanted(name, member));
            members.values_mut().for_each(|member| prune(member, is_unwanted));
        }
        _ => {}
    }
}

fn without_nulls(value: &Value) -> Value {
    let mut value = value.clone();
    prune(&mut value, &|_, member| member.is_null());
    value
}

pub(super) fn schema_version(meta: &Value) -> Option<u64> {
    scalar_text(&embedded_json(meta.as_str()?)?["schema_version"])?.parse().ok()
}

/// One property of an entry's `inputs` or `outputs`.
pub(super) fn get(entry: &mut Node, side: &str, name: &str) -> Result<Option<Value>, ShapeError> {
    entry.member(side).and_then(|properties| properties.member(name)).ok().map(|node| node.value()).transpose()
}

/// Sets one output in an entry's JSON, and the input of that name where it agreed with the old output.
pub(super) fn set(json: &mut Node, entry: &StackEntry, name: &str, new: &Value) -> Result<(), EditError> {
    let address = &entry.urn;
    if [META, DELTA, DEFAULTS].contains(&name) {
        return Err(EditError::NoSuchAttribute { address: address.to_owned(), attribute: name.to_owned() });
    }
    let input = get(json, "inputs", name)?;
    let mut old = get(json, "outputs", name)?.unwrap_or_default();
    prune(&mut old, &|name, _| name == DEFAULTS);
    let is_secret =
        entry.additional_secret_outputs.iter().any(|it| it == name) || input.as_ref().is_some_and(is_sealed);
    if old != *new && (is_secret && !is_empty(new) || would_expose(name, &old, new)) {
        return Err(EditError::Refused(format!(
            "`{name}` of {address} is or holds a secret, which statemend cannot encrypt and never stores as plain \
             text; change it in the program and run `pulumi up`, or take it in with `pulumi refresh`"
        )));
    }
    // The root's outputs are the program's, and one of those may be called `id` too.
    let is_own_id = name == "id" && entry.custom;
    if is_own_id {
        if new.as_str().is_none_or(str::is_empty) {
            return Err(EditError::Refused(format!("the ID of {address} must be text that is not empty")));
        }
        json.open()?.set("id", new)?;
    }
    if old == *new || is_own_id && !old.is_string() && get(json, "outputs", DELTA)?.is_none() {
        return Ok(());
    }
    if json.member("outputs").and_then(Node::open).is_err() {
        json.open()?.set("outputs", &Map::new().into())?;
    }
    let outputs = json.member("outputs")?.open()?;
    outputs.remove(DELTA);
    outputs.set(name, new)?;
    if let Some(input) = input {
        let mut followed = Map::from_iter([(name.to_owned(), input)]);
        follow_member(&mut followed, name, &old, new);
        let inputs = json.member("inputs")?.open()?;
        match followed.get(name) {
            Some(input) => inputs.set(name, input)?,
            None => inputs.remove(name),
        }
    }
    Ok(())
}

/// Removes a property from an entry's inputs and its outputs.
pub(super) fn unset(json: &mut Node, name: &str) -> Result<(), ShapeError> {
    for side in ["inputs", "outputs"] {
        if get(json, side, name)?.is_some() {
            let properties = json.member(side)?.open()?;
            properties.remove(name);
            properties.remove(DELTA);
        }
    }
    Ok(())
}

/// Whether the new value overwrites an encrypted part of the old one, or adds something that is named like a secret.
fn would_expose(name: &str, old: &Value, new: &Value) -> bool {
    let named_secrets = |value: &Value| {
        let mut found = Vec::new();
        collect_named_secrets(&json!({ name: value }), &mut found);
        found.into_iter().collect::<HashSet<_>>()
    };
    overwrites_secret(old, new) || !named_secrets(new).is_subset(&named_secrets(old))
}

/// Whether an encrypted value is overwritten. Removing or moving a list element that holds one does not count.
fn overwrites_secret(old: &Value, new: &Value) -> bool {
    match (old, new) {
        _ if is_sealed(old) => old != new,
        (Value::Object(old), Value::Object(new)) => {
            old.iter().any(|(name, old)| new.get(name).is_some_and(|new| overwrites_secret(old, new)))
        }
        (Value::Array(old), Value::Array(new)) => {
            let (all_old, all_new): (HashSet<_>, HashSet<_>) = (old.iter().collect(), new.iter().collect());
            let gone = old.iter().filter(|item| !all_new.contains(item));
            gone.zip(new.iter().filter(|item| !all_old.contains(item))).any(|(old, new)| overwrites_secret(old, new))
        }
        _ => false,
    }
}

/// Updates an input after its output changed. Only an input that exists and agreed with the old output is changed.
fn follow_member(inputs: &mut Map<String, Value>, name: &str, old: &Value, new: &Value) {
    match inputs.get_mut(name) {
        Some(input) if new.is_null() && !old.is_null() && is_part_of(input, old) => drop(inputs.shift_remove(name)),
        Some(input) => follow(input, old, new),
        None => {}
    }
}

fn follow(input: &mut Value, old: &Value, new: &Value) {
    if old == new || is_sealed(input) {
        return;
    }
    match (input, old, new) {
        (Value::Object(members), Value::Object(old), Value::Object(new)) => {
            for (name, old) in old {
                follow_member(members, name, old, new.get(name).unwrap_or(&Value::Null));
            }
        }
        (Value::Array(inputs), Value::Array(old), Value::Array(new)) => follow_elements(inputs, old, new),
        (whole, old, _) if is_part_of(whole, old) => *whole = without_nulls(new),
        _ => {}
    }
}

/// A set's outputs are not in the order of its inputs, so each input is first paired with the output that it became.
fn follow_elements(inputs: &mut Vec<Value>, old: &[Value], new: &[Value]) {
    let (all_old, all_new): (HashSet<_>, HashSet<_>) = (old.iter().collect(), new.iter().collect());
    let gone: Vec<&Value> = old.iter().filter(|item| !all_new.contains(item)).collect();
    let mut added = new.iter().filter(|item| !all_old.contains(item));
    if gone.is_empty() && inputs == old {
        return *inputs = new.iter().map(without_nulls).collect();
    }
    let (was_whole, is_rewrite) = (inputs.len() == old.len(), old.len() == new.len());
    let mut successors: HashMap<&Value, Option<&Value>> =
        gone.iter().map(|item| (*item, if is_rewrite { added.next() } else { None })).collect();
    let may_search = inputs.len().saturating_mul(gone.len()) <= MAX_TRIALS;
    inputs.retain_mut(|input| {
        let is_origin = |item: &&Value| successors.contains_key(item) && is_part_of(input, item);
        let origin = successors.get_key_value(&*input).map(|(item, _)| *item);
        let searchable = if may_search { gone.as_slice() } else { &[] };
        let Some(origin) = origin.or_else(|| searchable.iter().copied().find(is_origin)) else {
            return true;
        };
        successors.remove(origin).flatten().map(|successor| follow(input, origin, successor)).is_some()
    });
    if was_whole {
        inputs.extend(added.map(without_nulls));
    }
}

/// Whether an output holds all that an input says. It may hold more, which the provider computed.
fn is_part_of(input: &Value, output: &Value) -> bool {
    match (input, output) {
        _ if is_sealed(input) => false,
        (Value::Object(members), Value::Object(_)) => members
            .iter()
            .all(|(name, member)| name == DEFAULTS || member.is_null() || is_part_of(member, &output[name])),
        (Value::Array(inputs), Value::Array(outputs)) if inputs.len() == outputs.len() => {
            let equal: HashSet<&Value> = outputs.iter().collect();
            inputs.iter().all(|input| equal.contains(input) || outputs.iter().any(|output| is_part_of(input, output)))
        }
        _ => input == output,
    }
}

/// Whether this is Pulumi's special value for a reference to a resource.
pub(super) fn is_reference(value: &Value) -> bool {
    value[SIGNATURE_KEY] == REFERENCE_SIGNATURE
}

pub(super) fn holds_reference(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_reference),
        Value::Object(members) => is_reference(value) || members.values().any(holds_reference),
        _ => false,
    }
}

/// Calls `visit` on each reference to a resource among the properties.
pub(super) fn for_references(value: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    match value {
        _ if is_reference(value) => visit(value),
        Value::Array(items) => items.iter_mut().for_each(|item| for_references(item, visit)),
        Value::Object(members) => members.values_mut().for_each(|member| for_references(member, visit)),
        _ => {}
    }
}

/// The outputs of a new entry. Its secrets are left for `pulumi refresh`, which can encrypt them.
pub(super) fn new_outputs(new: &NewResource) -> Result<Value, EditError> {
    let mut outputs = new.attributes.clone();
    for path in new.secret_paths.iter().rev() {
        if path.get(&outputs).is_some_and(|secret| !is_empty(&secret)) {
            path.set(&mut outputs, Value::Null).map_err(|error| EditError::Refused(error.to_string()))?;
        }
    }
    let mut outputs = without_nulls(&outputs);
    // Without this the Plugin Framework assumes version 0, and upgrades what is already current.
    if new.schema_version > 0
        && let Some(members) = outputs.as_object_mut()
    {
        members.insert(META.to_owned(), json!({ "schema_version": new.schema_version.to_string() }).to_string().into());
    }
    outputs.sort_all_objects();
    Ok(outputs)
}

/// An empty `__defaults` says that the program chose every one of these.
pub(super) fn new_inputs(new: &NewResource, outputs: &Value) -> Value {
    let stated = new.configured.iter().filter(|name| *name != "id");
    let stated = stated.filter_map(|name| Some((name.as_str(), outputs.get(name)?.clone())));
    let mut inputs: Value = stated.chain([(DEFAULTS, json!([]))]).collect();
    for path in &new.read_only_paths {
        // A null value, or one within an attribute that is no input, is absent already.
        if path.get(&inputs).is_some() {
            path.remove(&mut inputs).ok();
        }
    }
    inputs.sort_all_objects();
    inputs
}

pub(super) fn holds_secret(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_secret),
        Value::Object(members) => is_sealed(value) || members.values().any(holds_secret),
        _ => false,
    }
}
