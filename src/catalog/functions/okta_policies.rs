//! Named functions for Okta's policies and their rules.

use serde_json::json;

use super::{Equivalence, Input, Table, Via};
use crate::tenant::Halt;
use crate::value::{Value, is_empty, is_unset};

pub const VIA: Table<Via> = &[
    ("okta_condition_priority", condition_priority),
    ("okta_enrollment", enrollment),
    ("okta_enrollments", enrollments),
    ("okta_excludes_name", excludes_name),
    ("okta_has_signals", has_signals),
    ("okta_reset_requirement", reset_requirement),
    ("okta_risk_level", risk_level),
    ("okta_rule_zones", rule_zones),
    ("okta_system_policy", system_policy),
    ("okta_terminates", terminates),
    ("okta_workflow", workflow),
];
pub const SAME: Table<Equivalence> = &[("okta_any_risk", any_risk)];

const NOT_ALLOWED: &str = "NOT_ALLOWED";

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// Two booleans in the state stand for the members of one live list.
fn excludes_name(input: &Input) -> Result<Option<Value>, Halt> {
    let wanted = if input.name.ends_with("first_name") { "firstName" } else { "lastName" };
    Ok(Some(items(input.value).any(|name| name == wanted).into()))
}

/// Null rather than `false`, as a configuration that does not use the signals has it.
fn has_signals(input: &Input) -> Result<Option<Value>, Halt> {
    Ok(Some(input.value.is_object().then_some(true).into()))
}

/// The settings of the factor or authenticator that the attribute is named after.
fn enrollment(input: &Input) -> Result<Option<Value>, Halt> {
    let settings = input.value;
    if settings.is_null() {
        return Ok(None);
    }
    let live = items(&settings["authenticators"])
        .find(|authenticator| authenticator["key"] == input.name)
        .or_else(|| settings["factors"].get(input.name))
        .map_or(Value::Null, enrollment_map);
    // A policy lists only what the org has enabled, so a "not allowed" entry can appear or vanish without any effect.
    let stored = input.stored(input.name);
    let only_one_lists_it = live.is_null() != is_empty(stored);
    Ok(Some(if only_one_lists_it && is_off(&live) && is_off(stored) { stored.clone() } else { live }))
}

/// The authenticators that an org can have several of. Unused ones are left out unless the state lists them.
fn enrollments(input: &Input) -> Result<Option<Value>, Halt> {
    let key = input.name.trim_end_matches('s');
    let is_stored = |id: &Value| items(input.stored(input.name)).any(|stored| stored["id"] == *id);
    let listed = items(input.value).filter(|authenticator| authenticator["key"] == key).filter_map(|authenticator| {
        let mut live = enrollment_map(authenticator);
        live["id"] = authenticator["id"].clone();
        (!is_off(&live) || is_stored(&live["id"])).then_some(live)
    });
    Ok(if input.value.is_array() { Some(listed.collect()) } else { None })
}

fn enrollment_map(source: &Value) -> Value {
    let mut map = json!({ "enroll": source["enroll"]["self"] });
    if let Some(consent) = source["consent"].get("type") {
        map["consent_type"] = consent.clone();
    }
    if source["constraints"].is_object() {
        let mut groups: Vec<_> = items(&source["constraints"]["aaguidGroups"]).filter_map(Value::as_str).collect();
        groups.sort_unstable();
        map["constraints"] = groups.join(",").into();
    }
    map
}

fn is_off(enrollment: &Value) -> bool {
    is_empty(enrollment) || enrollment["enroll"] == NOT_ALLOWED
}

/// Unchecked where the state keeps the level under its old, misspelt name.
fn risk_level(input: &Input) -> Result<Option<Value>, Halt> {
    let uses_old_name = is_empty(input.stored("risk_level")) && !is_empty(input.stored("risc_level"));
    Ok(if uses_old_name { None } else { Some(input.value.clone()) })
}

fn any_risk(stored: &Value, live: &Value) -> Option<&'static str> {
    let is_any = |level: &Value| is_empty(level) || level == "ANY";
    (is_any(stored) && is_any(live)).then_some("a rule with no risk level matches any risk")
}

/// Okta can keep returning the old zones after a rule is opened to anywhere. They have no effect, so they count only
/// where the provider has stored such leftovers too.
fn rule_zones(input: &Input) -> Result<Option<Value>, Halt> {
    let network = input.value;
    let stores_leftovers = input.stored("network_connection") != "ZONE" && !is_empty(input.stored(input.name));
    let member = if input.name == "network_includes" { "include" } else { "exclude" };
    Ok(Some(if network["connection"] == "ZONE" || stores_leftovers { network[member].clone() } else { Value::Null }))
}

/// The provider stores no block for a requirement that asks for nothing.
fn reset_requirement(input: &Input) -> Result<Option<Value>, Halt> {
    let asks_nothing = is_unset(&input.value["primary"]) && is_unset(&input.value["stepUp"]);
    Ok(Some(if asks_nothing { Value::Null } else { input.value.clone() }))
}

/// The ID of the policy that Okta made, among those of one type.
fn system_policy(input: &Input) -> Result<Option<Value>, Halt> {
    Ok(items(input.value).find(|policy| policy["system"] == true).map(|policy| policy["id"].clone()))
}

fn terminates(input: &Input) -> Result<Option<Value>, Halt> {
    let ends =
        |action: &Value| matches!(action["action"].as_str(), Some("TERMINATE_SESSION" | "TERMINATE_ALL_SESSIONS"));
    Ok(Some(items(input.value).any(ends).into()))
}

/// Okta can report 0 for a request condition whatever its priority was set to, so 0 says nothing against another.
fn condition_priority(input: &Input) -> Result<Option<Value>, Halt> {
    let is_doubtful = is_unset(input.value) && !is_unset(input.stored(input.name));
    Ok((!is_doubtful).then(|| input.value.clone()))
}

fn workflow(input: &Input) -> Result<Option<Value>, Halt> {
    let run = items(input.value).find(|action| action["action"] == "RUN_WORKFLOW");
    Ok(Some(run.map_or(Value::Null, |action| action["workflow"]["id"].clone())))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(function: Via, name: &str, value: &Value, stored: &Value) -> Option<Value> {
        function(&Input { name, attributes: stored, ..Input::of(value) }).expect("no further read")
    }

    #[test]
    fn each_excluded_name_has_its_own_flag() {
        let excluded = json!(["lastName"]);
        assert_eq!(run(excludes_name, "password_exclude_first_name", &excluded, &Value::Null), Some(json!(false)));
        assert_eq!(run(excludes_name, "password_exclude_last_name", &excluded, &Value::Null), Some(json!(true)));
    }

    #[test]
    fn an_enrollment_is_read_from_either_kind_of_policy() {
        let classic =
            json!({ "factors": { "duo": { "enroll": { "self": "OPTIONAL" }, "consent": { "type": "NONE" } } } });
        let expected = json!({ "enroll": "OPTIONAL", "consent_type": "NONE" });
        assert_eq!(run(enrollment, "duo", &classic, &Value::Null), Some(expected));

        let key = json!({ "key": "webauthn", "enroll": { "self": "REQUIRED" }, "constraints": { "aaguidGroups": ["b", "a"] } });
        let expected = json!({ "enroll": "REQUIRED", "constraints": "a,b" });
        assert_eq!(run(enrollment, "webauthn", &json!({ "authenticators": [key] }), &Value::Null), Some(expected));
        assert_eq!(run(enrollment, "duo", &Value::Null, &Value::Null), None);
    }

    #[test]
    fn only_not_allowed_equals_unlisted() {
        let listing = |enroll: &str| json!({ "authenticators": [{ "key": "duo", "enroll": { "self": enroll } }] });
        let storing = |enroll: &str| json!({ "duo": { "enroll": enroll } });
        let (unlisted, off) = (json!({ "authenticators": [] }), json!({ "enroll": NOT_ALLOWED }));
        assert_eq!(run(enrollment, "duo", &listing(NOT_ALLOWED), &Value::Null), Some(Value::Null));
        assert_eq!(run(enrollment, "duo", &unlisted, &storing(NOT_ALLOWED)), Some(off.clone()));
        assert_eq!(run(enrollment, "duo", &unlisted, &storing("REQUIRED")), Some(Value::Null));
        assert_eq!(run(enrollment, "duo", &listing(NOT_ALLOWED), &storing("REQUIRED")), Some(off));
    }

    #[test]
    fn an_unused_authenticator_counts_only_if_stored() {
        let live = json!([
            { "key": "external_idp", "id": "stored", "enroll": { "self": NOT_ALLOWED } },
            { "key": "external_idp", "id": "unused", "enroll": { "self": NOT_ALLOWED } },
            { "key": "external_idp", "id": "used", "enroll": { "self": "OPTIONAL" } },
            { "key": "custom_app", "id": "other", "enroll": { "self": "OPTIONAL" } },
        ]);
        let expected = json!([{ "id": "stored", "enroll": NOT_ALLOWED }, { "id": "used", "enroll": "OPTIONAL" }]);
        let stored = json!({ "external_idps": [{ "id": "stored" }] });
        assert_eq!(run(enrollments, "external_idps", &live, &stored), Some(expected));
    }

    #[test]
    fn the_risk_level_yields_only_to_a_lone_old_name() {
        let level = |stored: Value| run(risk_level, "risk_level", &json!("LOW"), &stored);
        assert_eq!(level(json!({ "risk_level": "", "risc_level": "HIGH" })), None);
        assert_eq!(level(json!({ "risk_level": "ANY", "risc_level": "HIGH" })), Some(json!("LOW")));
        assert_eq!(level(json!({})), Some(json!("LOW")));
    }

    #[test]
    fn a_conditions_priority_of_zero_is_believed_only_against_zero() {
        let priority = |stored, live| run(condition_priority, "priority", &json!(live), &json!({ "priority": stored }));
        assert_eq!([priority(2, 0), priority(0, 0), priority(2, 1)], [None, Some(json!(0)), Some(json!(1))]);
    }

    #[test]
    fn no_risk_level_means_any() {
        assert!(any_risk(&Value::Null, &json!("ANY")).is_some());
        assert!(any_risk(&json!("ANY"), &json!("")).is_some());
        assert!(any_risk(&Value::Null, &json!("HIGH")).is_none());
    }

    #[test]
    fn an_empty_reset_requirement_is_no_block() {
        let empty = json!({ "accessControl": "LEGACY", "primary": { "methods": [] }, "stepUp": { "required": false } });
        let strict = json!({ "stepUp": { "required": true } });
        assert_eq!(run(reset_requirement, "", &empty, &Value::Null), Some(Value::Null));
        assert_eq!(run(reset_requirement, "", &strict, &Value::Null), Some(strict));
    }

    #[test]
    fn the_system_policy_is_picked_from_its_list() {
        let policies = json!([{ "id": "ours", "system": false }, { "id": "okta", "system": true }]);
        assert_eq!(run(system_policy, "", &policies, &Value::Null), Some(json!("okta")));
        assert_eq!(run(system_policy, "", &json!([]), &Value::Null), None);
    }

    #[test]
    fn failure_actions_become_a_flag_and_a_workflow() {
        let runs = json!([{ "action": "RUN_WORKFLOW", "workflow": { "id": 7 } }]);
        let ends = json!([{ "action": "TERMINATE_SESSION" }]);
        assert_eq!(run(terminates, "", &runs, &Value::Null), Some(json!(false)));
        assert_eq!(run(terminates, "", &ends, &Value::Null), Some(json!(true)));
        assert_eq!(run(workflow, "", &runs, &Value::Null), Some(json!(7)));
        assert_eq!(run(workflow, "", &ends, &Value::Null), Some(Value::Null));
    }
}
