//! What the provider derives from the one list of rules in a risk policy set, and from a custom predictor's map.

use serde_json::{Map, json};

use super::elements;
use crate::value::Value;

pub fn scores(rules: &Value) -> Value {
    thresholds(rules, "AGGREGATED_SCORES", "aggregatedScores")
}

pub fn weights(rules: &Value) -> Value {
    thresholds(rules, "AGGREGATED_WEIGHTS", "aggregatedWeights")
}

/// Each level's condition under the level's name, and the `predictors` of the last one, as the provider takes them.
fn thresholds(rules: &Value, kind: &str, predictors: &str) -> Value {
    let mut view = Map::new();
    for rule in elements(rules).filter(|rule| !is_mitigating(rule) && rule["condition"]["type"] == kind) {
        if let Some(level) = rule["result"]["level"].as_str() {
            view.insert(level.to_owned(), rule["condition"].clone());
        }
        view.insert("predictors".to_owned(), rule["condition"][predictors].clone());
    }
    if view.is_empty() { Value::Null } else { Value::Object(view) }
}

pub fn overrides(rules: &Value) -> Value {
    those(rules, |rule| {
        !is_mitigating(rule) && matches!(rule["condition"]["type"].as_str(), Some("VALUE_COMPARISON" | "IP_RANGE"))
    })
}

pub fn mitigations(rules: &Value) -> Value {
    those(rules, |rule| rule["result"]["type"] == "MITIGATION")
}

pub fn fallback(rules: &Value) -> Value {
    let rule = elements(rules).find(|rule| rule["result"]["type"] == "MITIGATION_FALLBACK");
    rule.map_or(Value::Null, |rule| rule["result"]["mitigations"][0].clone())
}

fn is_mitigating(rule: &Value) -> bool {
    matches!(rule["result"]["type"].as_str(), Some("MITIGATION" | "MITIGATION_FALLBACK"))
}

fn those(rules: &Value, wanted: impl Fn(&Value) -> bool) -> Value {
    let found: Vec<Value> = elements(rules).filter(|rule| wanted(rule)).cloned().collect();
    if found.is_empty() { Value::Null } else { Value::Array(found) }
}

/// A custom predictor's levels, grouped by their kind of test, beside the members that all of them repeat.
pub fn custom_map(levels: &Value) -> Value {
    let mut view = json!({});
    for (level, test) in levels.as_object().into_iter().flatten() {
        for kind in ["between", "ipRange", "list"].into_iter().filter(|kind| !test[kind].is_null()) {
            view[kind][level] = test.clone();
            view["contains"] = test["contains"].clone();
            view["type"] = test["type"].clone();
        }
    }
    view
}

/// The compact name inside a reference to a predictor's weight or level.
pub fn predictor_name(reference: &Value) -> Value {
    let Some(text) = reference.as_str() else { return Value::Null };
    match text.strip_prefix("${details.aggregatedWeights.") {
        Some(rest) => json!(rest.trim_end_matches('}')),
        None => json!(text.trim_start_matches("${details.").trim_end_matches(".level}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_falls_into_one_view() {
        let rules = json!([
            { "condition": { "type": "IP_RANGE" }, "result": { "level": "LOW" } },
            { "condition": { "type": "VALUE_COMPARISON" }, "result": { "type": "MITIGATION" } },
            { "condition": { "type": "AGGREGATED_SCORES", "aggregatedScores": [7] }, "result": { "level": "HIGH" } },
            { "result": { "type": "MITIGATION_FALLBACK", "mitigations": [{ "action": "DENY" }] } },
        ]);
        assert_eq!(overrides(&rules), json!([rules[0]]));
        assert_eq!(mitigations(&rules), json!([rules[1]]));
        assert_eq!(scores(&rules), json!({ "HIGH": rules[2]["condition"], "predictors": [7] }));
        assert_eq!(fallback(&rules), json!({ "action": "DENY" }));
        assert_eq!(weights(&rules), Value::Null);
    }

    #[test]
    fn no_rules_give_null_views() {
        for view in [scores, weights, overrides, mitigations, fallback] {
            assert_eq!(view(&Value::Null), Value::Null);
        }
    }

    #[test]
    fn a_predictor_is_named_by_either_kind_of_reference() {
        assert_eq!(predictor_name(&json!("${details.ipRisk.level}")), "ipRisk");
        assert_eq!(predictor_name(&json!("${details.aggregatedWeights.ipRisk}")), "ipRisk");
        assert_eq!(predictor_name(&Value::Null), Value::Null);
    }
}
