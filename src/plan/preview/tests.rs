//! The steps here have the shapes that Pulumi 3.125 prints, and those that later releases print by their source.

use serde_json::json;

use super::values::UNKNOWN;
use crate::plan::{Action, Cause, DifferenceKind, Explained, Explainer, Explanation, Plan, WarningKind};
use crate::state::pulumi::testing::{ROOT, export, resource, state_of, urn};
use crate::value::{MASK, Value};

const GROUP: &str = "okta:group/group:Group";
const APP: &str = "okta:app/oAuth:OAuth";
const ASSIGNMENT: &str = "okta:app/groupAssignment:GroupAssignment";

fn stored(token: &str, name: &str, outputs: Value) -> Value {
    let mut inputs = outputs.clone();
    inputs.as_object_mut().unwrap().shift_remove("id");
    resource(token, name, outputs, json!({ "inputs": inputs }))
}

fn declared(token: &str, name: &str, inputs: Value) -> Value {
    resource(token, name, json!({}), json!({ "id": "", "inputs": inputs }))
}

fn with(mut value: Value, more: Value) -> Value {
    value.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    value
}

fn step(op: &str, old: &Value, new: &Value, diff: Value) -> Value {
    let urn = if new.is_null() { &old["urn"] } else { &new["urn"] };
    let detailed =
        diff.as_object().map(|it| it.iter().map(|(path, kind)| (path, json!({ "kind": kind }))).collect::<Value>());
    json!({ "op": op, "urn": urn, "oldState": old, "newState": new, "detailedDiff": detailed })
}

fn root(op: &str) -> Value {
    let root = json!({ "urn": ROOT, "custom": false, "type": "pulumi:pulumi:Stack" });
    step(op, &root, &root, Value::Null)
}

fn preview(steps: &[Value]) -> Plan {
    Plan::read(json!({ "steps": steps, "changeSummary": {} }).to_string().as_bytes()).unwrap()
}

fn explanation_of(plan: &Plan) -> Explanation {
    Explainer::explain(plan, crate::plan::Knowledge::none(&plan.secrets()))
}

fn explained(steps: &[Value], address: &str) -> Explained {
    explanation_of(&preview(steps)).changes.into_iter().find(|change| change.address == address).unwrap()
}

fn actions(plan: &Plan) -> Vec<(Action, bool, Option<&str>)> {
    plan.pending().map(|change| (change.action, change.destroys, change.deposed.as_deref())).collect()
}

fn replaced_app() -> Value {
    let old = stored(APP, "app", json!({ "id": "0oa1", "label": "Portal", "type": "web" }));
    let new = declared(APP, "app", json!({ "label": "Portal", "type": "native" }));
    step("replace", &with(old, json!({ "delete": true })), &new, json!({ "type": "update-replace" }))
}

#[test]
fn only_what_the_provider_reports_changes() {
    let old = json!({ "id": "1", "status": "PROVISIONED", "made": "then", "note": "a", "rules": [{ "name": "r", "level": 1, "id": "x" }] });
    let new = json!({ "status": "ACTIVE", "rules": [{ "name": "r", "level": 2, "__defaults": [] }] });
    let diff = json!({ "rules[0].level": "update", "note": "delete" });
    let plan = preview(&[step("update", &stored("a:b:C", "c", old), &declared("a:b:C", "c", new), diff)]);
    let planned = json!({ "id": "1", "status": "PROVISIONED", "made": "then", "note": null, "rules": [{ "name": "r", "level": 2, "id": "x" }] });
    assert_eq!(plan.changes[0].after, planned);
    assert!(!plan.is_refreshed);
}

#[test]
fn a_sets_elements_keep_their_own_computed_values() {
    let old = json!({ "id": "1", "rules": [{ "name": "b", "id": "2" }, { "name": "a", "id": "1" }, { "name": "c", "id": "3" }] });
    let new = json!({ "rules": [{ "name": "a" }, { "name": "b" }, { "name": "d" }] });
    let plan = preview(&[step(
        "update",
        &stored("a:b:C", "c", old),
        &declared("a:b:C", "c", new),
        json!({ "rules[2]": "update" }),
    )]);
    assert_eq!(
        plan.changes[0].after["rules"],
        json!([{ "name": "a", "id": "1" }, { "name": "b", "id": "2" }, { "name": "d" }])
    );
}

#[test]
fn a_provider_that_names_no_path_is_judged_by_the_inputs() {
    let old = stored("a:b:C", "c", json!({ "id": "1", "size": 1, "name": "c" }));
    let plan =
        preview(&[step("update", &old, &declared("a:b:C", "c", json!({ "size": 2, "name": "c" })), Value::Null)]);
    assert_eq!(plan.changes[0].after, json!({ "id": "1", "size": 2, "name": "c" }));
}

#[test]
fn the_steps_of_a_replacement_are_one_change_and_an_older_half_is_another() {
    let replace = replaced_app();
    let named = |op: &str| with(replace.clone(), json!({ "op": op }));
    let older = with(stored(APP, "app", json!({ "id": "0oa0" })), json!({ "delete": true }));
    let removal = |old: &Value| step("delete-replaced", old, &Value::Null, Value::Null);
    let plan =
        preview(&[named("create-replacement"), named("replace"), removal(&replace["oldState"]), removal(&older)]);
    assert_eq!(actions(&plan), [(Action::Replace, true, None), (Action::Delete, true, Some("delete-1"))]);
}

#[test]
fn what_leaves_only_the_stack_destroys_nothing() {
    let group = |name: &str, more| with(stored(GROUP, name, json!({ "id": name, "name": name })), more);
    let removal = |op, old: Value| step(op, &old, &Value::Null, Value::Null);
    let plan = preview(&[
        removal("delete", group("kept", json!({ "retainOnDelete": true }))),
        removal("discard", group("read", json!({ "external": true }))),
        removal("delete", group("component", json!({ "custom": false }))),
        removal("delete", group("gone", json!({}))),
    ]);
    assert_eq!(actions(&plan), [(Action::Forget, false, None), (Action::Delete, true, None)]);
}

#[test]
fn an_unknown_input_is_traced_to_the_replacement_that_it_waits_for() {
    let old = stored(ASSIGNMENT, "ops", json!({ "id": "00g1", "appId": "0oa1", "groupId": "00g1" }));
    let new = declared(ASSIGNMENT, "ops", json!({ "appId": UNKNOWN, "groupId": "00g1" }));
    let new = with(new, json!({ "propertyDependencies": { "appId": [urn(APP, "app")], "groupId": null } }));
    let steps = [root("same"), replaced_app(), step("replace", &old, &new, json!({ "appId": "update-replace" }))];
    let assignment = explained(&steps, &urn(ASSIGNMENT, "ops"));
    assert_eq!((assignment.cause, assignment.root), (Cause::UnknownValue, Some(urn(APP, "app").into())));
    let app = explained(&steps, &urn(APP, "app"));
    assert_eq!(app.cause, Cause::ChangedValue);
    assert!(app.warnings.iter().any(|warning| warning.kind == WarningKind::TakesChildren), "{:?}", app.warnings);
}

#[test]
fn the_stack_supplies_the_children_that_a_preview_leaves_out() {
    let child = stored(ASSIGNMENT, "ops", json!({ "id": "00g1", "appId": "0oa1", "groupId": "00g1" }));
    let plan = preview(&[replaced_app()]).with_unchanged(&state_of(&export(&[child])));
    let warnings = &explanation_of(&plan).changes[0].warnings;
    assert!(warnings.iter().any(|warning| warning.message.contains(&urn(ASSIGNMENT, "ops"))), "{warnings:?}");
}

#[test]
fn a_delete_and_a_create_of_the_same_object_are_a_rename() {
    for token in [GROUP, "other:index:Thing"] {
        let old = resource(
            token,
            "old",
            json!({ "id": "1", "name": "Ops", "made": "then" }),
            json!({ "inputs": { "name": "Ops" } }),
        );
        let create = step("create", &Value::Null, &declared(token, "new", json!({ "name": "Ops" })), Value::Null);
        let change = explained(&[create, step("delete", &old, &Value::Null, Value::Null)], &urn(token, "new"));
        assert_eq!((change.cause, change.root), (Cause::Renamed, Some(urn(token, "old").into())));
    }
}

#[test]
fn a_refresh_shows_drift_in_the_old_form_and_the_new() {
    let group = |text| stored(GROUP, "ops", json!({ "id": "00g1", "name": "Ops", "description": text }));
    let (was, is) = (group("On call"), group("By hand"));
    let diff = json!({ "description": "update" });
    let revert = step("update", &is, &declared(GROUP, "ops", was["inputs"].clone()), diff.clone());
    for refresh in [step("refresh", &was, &was, Value::Null), step("update", &was, &is, diff.clone())] {
        let change = explained(&[root("refresh"), refresh, root("same"), revert.clone()], &urn(GROUP, "ops"));
        assert_eq!((change.cause, change.differences[0].kind), (Cause::Drift, DifferenceKind::Revert));
    }
    let create = step("create", &Value::Null, &declared(GROUP, "ops", was["inputs"].clone()), Value::Null);
    for refresh in [step("refresh", &was, &was, Value::Null), step("delete", &was, &Value::Null, Value::Null)] {
        let plan = preview(&[root("refresh"), refresh, root("same"), create.clone()]);
        assert_eq!(actions(&plan), [(Action::Create, false, None)]);
        assert!(plan.is_refreshed && plan.drift[0].after.is_null());
    }
    let only_refresh = preview(&[root("refresh"), step("update", &was, &is, diff)]);
    assert_eq!((only_refresh.pending().count(), only_refresh.drift.len()), (0, 1));
}

#[test]
fn a_changed_secret_is_a_difference_and_no_secret_is_shown() {
    let old = json!({ "id": "1", "code": "[secret]", "same": "[secret]", "pin": "was-plain-text", "password": "by-its-name" });
    let new = json!({ "code": "[secret]", "same": "[secret]", "pin": "[secret]", "password": "by-its-name-too", "url": "x/from-the-config" });
    let diff = json!({ "code": "update", "pin": "update", "password": "update", "url": "add" });
    let steps = [step("update", &stored("a:b:C", "c", old), &declared("a:b:C", "c", new), diff)];
    let document = json!({ "config": { "a:apiToken": "from-the-config" }, "steps": steps });
    let explanation = explanation_of(&Plan::read(document.to_string().as_bytes()).unwrap());
    let differences = &explanation.changes[0].differences;
    let paths: Vec<String> = differences.iter().map(|it| it.path.to_string()).collect();
    assert_eq!(paths, ["code", "pin", "password", "url"]);
    assert!(differences[..3].iter().all(|it| it.live == MASK && it.planned == MASK), "{differences:?}");
    assert_eq!(differences[3].planned, format!("x/{MASK}"));
}

#[test]
fn a_move_to_another_provider_is_the_reason_for_its_replacement() {
    let old = stored(GROUP, "ops", json!({ "id": "00g1", "name": "Ops" }));
    let new = with(declared(GROUP, "ops", json!({ "name": "Ops" })), json!({ "provider": "eu" }));
    let replace = with(step("replace", &old, &new, Value::Null), json!({ "replaceReasons": ["provider"] }));
    let change = explained(&[replace], &urn(GROUP, "ops"));
    let [difference] = &change.differences[..] else { panic!("{change:?}") };
    assert!(difference.forces_replacement && difference.planned == "eu");
}

#[test]
fn a_failed_preview_keeps_its_errors() {
    let diagnostics = json!([
        { "message": "warning: old\n", "severity": "warning" },
        { "urn": ROOT, "message": "error: 401\n\tUnauthorized\n", "severity": "error" },
        { "message": "error: preview failed\n", "severity": "error" },
    ]);
    let plan = Plan::read(json!({ "diagnostics": diagnostics, "duration": 1 }).to_string().as_bytes()).unwrap();
    assert!(plan.errored);
    assert_eq!(plan.errors, [format!("{ROOT}: 401 Unauthorized")]);
}
