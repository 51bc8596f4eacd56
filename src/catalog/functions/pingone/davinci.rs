//! DaVinci's graphs, variables and connector properties, in the provider's shapes.

use serde_json::{Map, json};

use super::elements;
use crate::value::{MASK, Value, embedded_json};

/// A graph's nodes or edges by their IDs, or `None` if one is missing or repeated.
pub fn by_element_id(array: &Value) -> Option<Value> {
    let keyed = elements(array).map(|item| Some((item["data"]["id"].as_str()?.to_owned(), item.clone())));
    let map: Map<String, Value> = keyed.collect::<Option<_>>()?;
    (map.len() == elements(array).count()).then_some(Value::Object(map))
}

/// A variable's value, under the name of the attribute that holds its type.
pub fn variable_value(variable: &Value, stored: &Value) -> Value {
    match &variable["value"] {
        Value::Null => Value::Null,
        // The answer is only a placeholder.
        _ if variable["dataType"] == "secret" => stored.as_object().map_or(Value::Null, |_| json!({})),
        // DaVinci turns these two into text, and the provider turns them back.
        text if text == "false" && stored["bool"].is_boolean() => json!({ "bool": false }),
        text if text == "0" && stored["float32"].is_number() => json!({ "float32": 0 }),
        flag @ Value::Bool(_) => json!({ "bool": flag }),
        number @ Value::Number(_) => json!({ "float32": number }),
        text @ Value::String(_) => json!({ "string": text }),
        other => json!({ "json_object": other }),
    }
}

/// A connector's properties, in which the asterisks that stand for a secret can neither count as drift nor be accepted.
pub fn connector_properties(live: &Value, stored: &Value) -> Value {
    let stored = stored.as_str().and_then(embedded_json).unwrap_or_default();
    unveiled(live, &stored, false)
}

/// The diff leaves a mask unchecked. An array's element may be accepted whole, so there the stored secret stands in.
fn unveiled(live: &Value, stored: &Value, is_in_array: bool) -> Value {
    match live {
        Value::String(text) if stored.is_string() && !text.is_empty() && text.bytes().all(|byte| byte == b'*') => {
            if is_in_array || stored == live {
                stored.clone()
            } else {
                MASK.into()
            }
        }
        Value::Object(members) => {
            members.iter().map(|(name, member)| (name, unveiled(member, &stored[name], is_in_array))).collect()
        }
        Value::Array(items) => {
            let named = |item: &Value| elements(stored).find(|other| other["name"] == item["name"]);
            let partner = |at: usize, item: &Value| if item["name"].is_string() { named(item) } else { stored.get(at) };
            let each = |(at, item)| unveiled(item, partner(at, item).unwrap_or(&Value::Null), true);
            items.iter().enumerate().map(each).collect()
        }
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn elements_become_a_map_only_if_nothing_is_lost() {
        let node = json!({ "data": { "id": "a" } });
        assert_eq!(by_element_id(&json!([node])), Some(json!({ "a": node })));
        assert_eq!(by_element_id(&Value::Null), Some(json!({})));
        assert_eq!(by_element_id(&json!([node, node])), None);
        assert_eq!(by_element_id(&json!([{ "data": {} }])), None);
    }

    #[test]
    fn text_is_turned_back_only_where_the_state_has_the_other_type() {
        let value = |live, stored| variable_value(&json!({ "dataType": "number", "value": live }), &stored);
        assert_eq!(value("0", json!({ "float32": 5 })), json!({ "float32": 0 }));
        assert_eq!(value("0", json!({ "string": "5" })), json!({ "string": "0" }));
        assert_eq!(value("false", Value::Null), json!({ "string": "false" }));
    }

    #[test]
    fn a_secret_variable_never_takes_its_placeholder() {
        let variable = json!({ "dataType": "secret", "value": "******" });
        assert_eq!(variable_value(&variable, &json!({ "secret_string": "kept" })), json!({}));
        assert_eq!(variable_value(&variable, &Value::Null), Value::Null);
    }

    #[test]
    fn asterisks_never_replace_a_stored_secret() {
        let header = |name, value| json!({ "name": name, "value": value });
        let stored = json!({ "key": "one", "imported": "***", "headers": [header("a", "two"), header("b", "three")] });
        let live = json!({ "key": "***", "imported": "***", "new": "***", "headers": [header("b", "***")] });
        let expected = json!({ "key": MASK, "imported": "***", "new": "***", "headers": [header("b", "three")] });
        assert_eq!(connector_properties(&live, &stored.to_string().into()), expected);
        assert_eq!(connector_properties(&live, &Value::Null), live);
    }
}
