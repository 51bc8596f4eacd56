//! Attributes of no fixed type, which the state wraps as `{"value": …, "type": …}`.

use serde_json::json;

use crate::value::{Map, Value};

/// An ordinary object has its keys sorted, so only the wrapper has `value` before `type`.
fn as_wrapper(value: &Value) -> Option<(&Value, &Value)> {
    let members = value.as_object().filter(|members| members.keys().eq(["value", "type"]))?;
    let kind = members.get("type")?;
    let name = kind.as_str().or_else(|| kind.get(0)?.as_str())?;
    ["string", "number", "bool", "dynamic", "list", "set", "map", "object", "tuple"]
        .contains(&name)
        .then_some((members.get("value")?, kind))
}

/// Removes the wrappers, which neither plans nor sensitive paths have.
pub fn unwrap(value: &mut Value) {
    if as_wrapper(value).is_some() {
        *value = value["value"].take();
        return;
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(unwrap),
        Value::Object(members) => members.values_mut().for_each(unwrap),
        _ => {}
    }
}

/// Wraps the parts of `new` that are wrapped in `stored`, with their types kept in step.
pub fn rewrap(stored: &Value, new: &Value) -> Value {
    if let Some((_, kind)) = as_wrapper(stored) {
        return json!({"value": new, "type": retype(kind, new)});
    }
    match new {
        Value::Array(items) => items.iter().enumerate().map(|(at, item)| rewrap(&stored[at], item)).collect(),
        Value::Object(members) => members.iter().map(|(name, item)| (name, rewrap(&stored[name], item))).collect(),
        scalar => scalar.clone(),
    }
}

/// The type of `value`, as close to the `old` one as it allows.
pub fn retype(old: &Value, value: &Value) -> Value {
    let fits = |item: &Value| retype(&old[1], item) == old[1];
    match (value, old[0].as_str()) {
        (Value::Null, _) if old.is_null() => json!("dynamic"),
        (Value::Null, _) => old.clone(),
        (Value::Bool(_), _) => json!("bool"),
        (Value::Number(_), _) => json!("number"),
        (Value::String(_), _) => json!("string"),
        (Value::Array(items), Some("list" | "set")) if items.iter().all(fits) => old.clone(),
        (Value::Object(members), Some("map")) if members.values().all(fits) => old.clone(),
        (Value::Array(items), _) => {
            json!(["tuple", items.iter().enumerate().map(|(at, item)| retype(&old[1][at], item)).collect::<Value>()])
        }
        (Value::Object(members), _) => {
            let kinds = members.iter().map(|(name, item)| (name.clone(), retype(&old[1][name], item)));
            json!(["object", kinds.collect::<Map<_, _>>()])
        }
    }
}
