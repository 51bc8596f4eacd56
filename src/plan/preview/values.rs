//! Works out a resource's planned values. A preview has only the program's inputs, which lack all that the provider
//! computes, and the paths at which the provider sees a difference.

use std::collections::{BTreeSet, HashMap};

use serde_json::json;

use crate::value::{Map, Path, SECRET_SIGNATURE, SIGNATURE_KEY, Step, Value, is_sealed};

pub(super) const UNKNOWN: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
/// What a preview prints for any secret.
const BLINDED: &str = "[secret]";
/// Stands for a secret that differs from the old one, so that a comparison sees the change.
const CHANGED_SECRET: &str = "[changed secret]";
/// With more pairs than this to try, an input is paired only with an output that is exactly equal to it.
const MAX_TRIALS: usize = 1_000_000;

/// The paths that the provider reports as changed.
#[derive(Default)]
pub(super) struct Reported(BTreeSet<Path>);

impl Reported {
    pub fn new(paths: Vec<Path>) -> Self {
        Self(paths.into_iter().collect())
    }

    /// Whether the path, or one above it, is reported.
    fn covers(&self, path: &Path) -> bool {
        (1..=path.steps().len()).any(|depth| self.0.contains(&path.steps()[..depth].iter().cloned().collect()))
    }

    fn touches(&self, path: &Path) -> bool {
        self.covers(path) || self.0.range(path.clone()..).next().is_some_and(|next| next.starts_with(path))
    }
}

/// The old outputs, with the new inputs wherever the provider reports a difference.
pub(super) fn planned(inputs: &Value, outputs: &Value, reported: &Reported) -> Value {
    merge(inputs, outputs, &mut Path::default(), reported)
}

fn merge(input: &Value, output: &Value, at: &mut Path, reported: &Reported) -> Value {
    if !reported.touches(at) {
        return output.clone();
    }
    let is_whole = reported.covers(at);
    let mut below = |step: Step, input: &Value, output: &Value| {
        at.push(step);
        let merged = reported.touches(at).then(|| merge(input, output, at, reported));
        at.pop();
        merged
    };
    match (input, output) {
        (Value::Object(inputs), Value::Object(outputs)) => {
            let mut merged = outputs.clone();
            for name in outputs.keys().chain(inputs.keys().filter(|name| !outputs.contains_key(*name))) {
                merged
                    .extend(below(Step::Name(name.clone()), &input[name], &output[name]).map(|it| (name.clone(), it)));
            }
            merged.into()
        }
        (Value::Array(inputs), Value::Array(outputs)) => {
            let pairs = inputs.iter().zip(outputs).enumerate();
            // A set's outputs are not in the order of its inputs, and then positions pair the wrong elements.
            let in_place = pairs.map(|(index, (input, output))| {
                below(Step::Index(index), input, output).or_else(|| is_part_of(input, output).then(|| output.clone()))
            });
            let is_aligned = !is_whole && inputs.len() == outputs.len();
            let in_place: Option<Vec<Value>> = if is_aligned { in_place.collect() } else { None };
            let in_place = in_place.filter(|merged| inputs.iter().zip(merged).all(|(input, it)| is_part_of(input, it)));
            in_place.unwrap_or_else(|| completed(inputs, outputs)).into()
        }
        _ => input.clone(),
    }
}

/// Each input element, or the old output that holds all of it.
fn completed(inputs: &[Value], outputs: &[Value]) -> Vec<Value> {
    let may_search = inputs.len().saturating_mul(outputs.len()) <= MAX_TRIALS;
    let mut unpaired: HashMap<usize, &Value> = outputs.iter().enumerate().filter(|(_, it)| it.is_object()).collect();
    let complete = |input: &Value| {
        let fitting = unpaired.iter().filter(|(_, output)| is_part_of(input, output)).map(|(at, _)| *at);
        let partner = if may_search && input.is_object() { fitting.min() } else { None };
        partner.and_then(|at| unpaired.remove(&at)).unwrap_or(input).clone()
    };
    inputs.iter().map(complete).collect()
}

fn is_part_of(input: &Value, output: &Value) -> bool {
    match (input, output) {
        (Value::Object(members), Value::Object(_)) => {
            members.iter().all(|(name, member)| member.is_null() || is_part_of(member, &output[name]))
        }
        (Value::Array(inputs), Value::Array(outputs)) => {
            inputs.len() == outputs.len() && inputs.iter().zip(outputs).all(|(one, other)| is_part_of(one, other))
        }
        _ => input == output,
    }
}

/// Takes the unknown values out as a Terraform plan does: a member goes, and an element becomes null.
pub(super) fn take_unknown(planned: &mut Value) -> Vec<Path> {
    let found = paths_of(planned, &|value| value == UNKNOWN);
    for path in &found {
        let taken = match path.steps().last() {
            Some(Step::Name(_)) => path.remove(planned),
            _ => path.set(planned, Value::Null),
        };
        debug_assert!(taken.is_ok(), "the path was just found");
    }
    found
}

/// Makes each reported secret differ from its old value, and seals the others, which nothing may be said about.
/// Returns the paths of the reported ones.
pub(super) fn tell_secrets_apart(before: &mut Value, after: &mut Value, reported: &Reported) -> Vec<Path> {
    let is_secret = |value: &Value| value == BLINDED || is_sealed(value);
    let paths: BTreeSet<Path> = [&*before, &*after].into_iter().flat_map(|side| paths_of(side, &is_secret)).collect();
    let changed: Vec<Path> = paths.into_iter().filter(|path| reported.touches(path)).collect();
    [&mut *before, &mut *after].into_iter().for_each(seal);
    for path in &changed {
        for (side, stand_in) in [(&mut *before, BLINDED), (&mut *after, CHANGED_SECRET)] {
            if path.get(side).is_some_and(|value| is_sealed(&value)) {
                path.set(side, stand_in.into()).ok();
            }
        }
    }
    changed
}

/// Puts each blinded secret into the wrapper that a stack has for it, which is never compared or copied.
pub(super) fn seal(values: &mut Value) {
    match values {
        Value::Array(items) => items.iter_mut().for_each(seal),
        Value::Object(members) => members.values_mut().for_each(seal),
        _ if values == BLINDED => *values = json!({ SIGNATURE_KEY: SECRET_SIGNATURE, "ciphertext": "" }),
        _ => {}
    }
}

/// A stack omits null outputs, and a comparison goes by the names that one side has.
pub(super) fn state_absent_as_null(one: &mut Value, other: &mut Value) {
    let fill = |members: &mut Map<String, Value>, like: &Map<String, Value>| {
        for name in like.keys() {
            members.entry(name).or_insert(Value::Null);
        }
    };
    if let (Some(one), Some(other)) = (one.as_object_mut(), other.as_object_mut()) {
        fill(one, other);
        fill(other, one);
    }
}

fn paths_of(value: &Value, is_wanted: &impl Fn(&Value) -> bool) -> Vec<Path> {
    fn walk(value: &Value, at: &mut Path, is_wanted: &impl Fn(&Value) -> bool, found: &mut Vec<Path>) {
        if is_wanted(value) {
            return found.push(at.clone());
        }
        let mut below = |step: Step, inner: &Value| {
            at.push(step);
            walk(inner, at, is_wanted, found);
            at.pop();
        };
        match value {
            Value::Array(items) => items.iter().enumerate().for_each(|(index, item)| below(Step::Index(index), item)),
            Value::Object(members) => members.iter().for_each(|(name, item)| below(Step::Name(name.clone()), item)),
            _ => {}
        }
    }
    let mut found = Vec::new();
    walk(value, &mut Path::default(), is_wanted, &mut found);
    found
}
