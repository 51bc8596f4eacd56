//! Keeps `sensitive_attributes` over their secrets when an edit moves the elements of a list.

use indexmap::IndexSet;
use serde_json::json;

use super::read::mark;
use crate::value::{Path, Step, Value};

/// The new marks after an attribute changed from `old` to `new`, or `None` if they are still right.
///
/// A mark names a list position, and it is not known where a secret moved. So the mark is copied to every element,
/// until the next apply writes exact ones again.
pub fn spread(marks: &Value, attribute: &str, old: &Value, new: &Value) -> Option<Value> {
    let (old, new) = (json!({attribute: old}), json!({attribute: new}));
    let all = marks.as_array()?.iter().map(|steps| (steps, mark(steps)));
    let is_positional =
        |path: &Path| path.attribute() == attribute && path.steps().iter().any(|step| matches!(step, Step::Index(_)));
    let positional: Vec<(&Value, Path)> = all.filter(|(_, path)| is_positional(path)).collect();
    let mut with_old_secrets = new.clone();
    for (_, path) in &positional {
        path.get(&old).and_then(|secret| path.set(&mut with_old_secrets, secret.into_owned()).ok());
    }
    let (stayed, nothing_else_changed) = (with_old_secrets == new, with_old_secrets == old);
    if stayed || nothing_else_changed {
        return None;
    }
    let is_index = |step: &Value| step["value"]["value"].is_u64();
    let shape = |steps: &Value| -> Vec<Option<Value>> {
        steps
            .as_array()
            .into_iter()
            .flatten()
            .map(|step| if is_index(step) { None } else { Some(step.clone()) })
            .collect()
    };
    let mut spread: IndexSet<Value> = marks.as_array()?.iter().cloned().collect();
    for shape in positional.iter().map(|(steps, _)| shape(steps)).collect::<IndexSet<_>>() {
        spread.extend(places(&shape, &new).into_iter().map(Value::from));
    }
    Some(spread.into_iter().collect())
}

/// The steps to each place of this shape, in which `None` stands for any position.
fn places(shape: &[Option<Value>], value: &Value) -> Vec<Vec<Value>> {
    let Some((step, rest)) = shape.split_first() else { return vec![Vec::new()] };
    let children: Vec<(Value, &Value)> = match step {
        Some(step) => {
            let name = step["value"].get("value").unwrap_or(&step["value"]).as_str();
            name.and_then(|name| Some((step.clone(), value.get(name)?))).into_iter().collect()
        }
        None => {
            let step = |(at, item)| (json!({"type": "index", "value": {"value": at, "type": "number"}}), item);
            value.as_array().into_iter().flatten().enumerate().map(step).collect()
        }
    };
    let below = |(step, child): (Value, &Value)| {
        places(rest, child).into_iter().map(move |place| [vec![step.clone()], place].concat())
    };
    children.into_iter().flat_map(below).collect()
}
