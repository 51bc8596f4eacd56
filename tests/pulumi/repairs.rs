//! Repairs on an exported stack: rebinding, ignoring, broken rules and pending operations.

use serde_json::{Value, json};

use crate::world::{GROUP, PROVIDER, ROOT, World, export, group, resource, sealed, urn};

const OLD: &str = "00g1old00000000000a1";
const NEW: &str = "00g1new00000000000a1";

fn tenant_with(name: &str) -> Value {
    json!({ format!("/groups/{NEW}"): { "id": NEW, "type": "OKTA_GROUP", "profile": { "name": name } } })
}

fn with_pending(entries: &[Value], operations: &[(&str, Value)]) -> Value {
    let mut stack = export(entries);
    stack["deployment"]["pending_operations"] =
        operations.iter().map(|(kind, entry)| json!({ "resource": entry, "type": kind })).collect();
    stack
}

fn uncreated(name: &str, inputs: Value) -> (&'static str, Value) {
    let mut entry = group(name, "");
    entry.as_object_mut().unwrap().retain(|field, _| field != "id" && field != "outputs");
    entry["inputs"] = inputs;
    ("creating", entry)
}

#[test]
fn a_rebind_follows_into_dependents_and_stack_outputs() {
    let token = "okta:index/groupMemberships:GroupMemberships";
    let mut ops = group("ops", OLD);
    (ops["importID"], ops["outputs"]["__pulumi_raw_state_delta"]) = (OLD.into(), json!({ "obj": {} }));
    let mut stack = export(&[ops, resource(token, "members", json!({ "id": OLD, "groupId": OLD, "users": ["u1"] }))]);
    stack["deployment"]["resources"][0]["outputs"] = json!({ "opsId": OLD, "hidden": sealed("v1:second") });
    let mut tenant = tenant_with("ops");
    tenant[format!("/groups/{NEW}/users")] = json!([{ "id": "u1" }]);
    let world = World::new(&stack, tenant);
    world.says(0, &["rebind", &urn(GROUP, "ops"), "--write"], &["`import` option"]);
    let (ops, members) = (world.entry(&urn(GROUP, "ops")), world.entry(&urn(token, "members")));
    assert_eq!((&ops["id"], &ops["outputs"]), (&json!(NEW), &json!({ "id": NEW, "name": "ops" })));
    assert_eq!([&members["id"], &members["inputs"]["groupId"], &members["outputs"]["groupId"]], [NEW; 3]);
    assert_eq!(world.entry(ROOT)["outputs"], json!({ "opsId": NEW, "hidden": sealed("v1:second") }));
    world.says(0, &["check"], &["2 in sync"]);
}

#[test]
fn accepting_and_ignoring_come_with_the_programs_code() {
    let (mut entry, ops) = (group("ops", NEW), urn(GROUP, "ops"));
    entry["ignoreChanges"] = json!(["customProfileAttributes"]);
    let world = World::new(&export(&[entry]), tenant_with("Operations"));
    world.put("Pulumi.yaml", "name: shop\nruntime: nodejs\n");
    world.says(0, &["accept", &ops], &["name: \"Operations\","]);
    world.says(0, &["ignore", &ops, "description"], &["ignoreChanges: [\"customProfileAttributes\", \"description\"]"]);
    world.says(0, &["ignore", "*::ops", "name", "--write"], &["from the program alone"]);
    world.says(0, &["check"], &["1 in sync"]);
}

#[test]
fn a_secret_is_not_shown_compared_or_overwritten() {
    let mut entry = group("ops", NEW);
    entry["outputs"]["description"] = json!({
        "4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", "plaintext": "\"open-sesame\"",
    });
    let (world, ops) = (World::new(&export(&[entry]), tenant_with("ops")), urn(GROUP, "ops"));
    assert!(!world.says(0, &["show", &ops], &["(secret)"]).contains("open-sesame"));
    world.says(0, &["check", "--all"], &["unchecked: description"]);
    world.says(1, &["set", &ops, "description", "plain", "--write"], &["plain text"]);
}

#[test]
fn a_broken_stack_opens_and_takes_no_write_until_it_is_mended() {
    let mut stack = export(&[group("ops", NEW)]);
    stack["deployment"]["resources"].as_array_mut().unwrap().reverse();
    stack["deployment"]["manifest"]["magic"] = "abc".into();
    let (world, ops) = (World::new(&stack, tenant_with("ops")), urn(GROUP, "ops"));
    let before = world.text("stack.json");
    world.says(2, &["check"], &["`magic`", "comes before its parent", "comes before its provider", "1 in sync"]);
    world.says(1, &["set", &ops, "name", "x", "--write"], &["stack mend"]);
    assert_eq!(world.text("stack.json"), before);
    world.says(0, &["stack", "mend", "--write"], &["mend 3 broken rules"]);
    world.says(0, &["stack", "status"], &["breaks no integrity rule"]);
    world.says(0, &["rollback", "--write"], &[]);
    assert_eq!(world.text("stack.json"), before);
}

#[test]
fn what_cannot_be_mended_is_refused_with_its_cause() {
    let world = World::new(&export(&[group("ops", OLD), group("ops", NEW)]), json!({}));
    world.says(1, &["stack", "mend", "--write"], &["no safe mend", "twice"]);
    world.put("stack.json", json!({ "version": 1, "checkpoint": { "latest": {} } }).to_string());
    world.says(1, &["list"], &["version 1"]);
    let mut newer = export(&[group("ops", NEW)]);
    (newer["version"], newer["features"]) = (4.into(), json!(["teleport"]));
    world.put("stack.json", newer.to_string());
    world.says(0, &["stack", "status"], &["teleport"]);
    world.says(1, &["forget", &urn(GROUP, "ops"), "--write"], &["teleport"]);
}

#[test]
fn pending_operations_are_settled_as_the_tenant_shows() {
    let operations = [
        uncreated("ops", json!({ "name": "ops", "description": sealed("v1:second") })),
        uncreated("never", json!({ "name": "never" })),
        ("deleting", group("gone", OLD)),
    ];
    let mut tenant = tenant_with("ops");
    tenant[format!("/groups/{NEW}")]["profile"]["description"] = "open-sesame".into();
    let world = World::new(&with_pending(&[group("gone", OLD)], &operations), tenant);
    world.says(2, &["stack", "status"], &["while creating", "while deleting"]);
    let outcomes = [NEW, "no such object", "the deletion finished"];
    let said = world.says(0, &["stack", "settle", "--out", "repair.json"], &outcomes);
    assert!(!(said + &world.text("repair.json")).contains("open-sesame"));
    world.says(0, &["apply", "repair.json", "--write"], &[]);
    let ops = world.entry(&urn(GROUP, "ops"));
    assert_eq!((&ops["id"], &ops["outputs"]["description"]), (&json!(NEW), &sealed("v1:second")));
    assert_eq!(world.stored()["resources"].as_array().unwrap().len(), 3);
    assert_eq!(world.stored().get("pending_operations"), None);
    world.says(0, &["check"], &["1 in sync"]);
}

#[test]
fn a_creation_that_cannot_be_looked_up_stays_until_the_operator_decides() {
    let stack = with_pending(&[group("other", OLD)], &[uncreated("ops", json!({ "name": sealed("v1:second") }))]);
    let (world, ops) = (World::new(&stack, tenant_with("ops")), urn(GROUP, "ops"));
    world.says(1, &["stack", "settle", "--write"], &["cannot tell"]);
    world.says(0, &["forget", &urn(GROUP, "other"), "--write"], &[]);
    assert_eq!(world.stored()["pending_operations"], stack["deployment"]["pending_operations"]);
    world.says(0, &["stack", "settle", &ops, "--drop"], &["was not asked"]);
    world.says(0, &["stack", "settle", &ops, NEW, "--write"], &[]);
    assert_eq!(world.entry(&ops)["id"], NEW);
}

#[test]
fn a_protected_resource_is_forgotten_only_once_unprotected() {
    let (world, ops) = (World::new(&export(&[]), tenant_with("ops")), urn(GROUP, "ops"));
    world.says(0, &["import", &ops, NEW, "--write"], &[]);
    world.says(1, &["forget", &ops, "--write"], &["is protected"]);
    world.says(0, &["stack", "unprotect", &ops, "--write"], &[]);
    world.says(0, &["forget", &ops, "--write"], &[]);
    assert_eq!(world.entry(&ops), Value::Null);
}

#[test]
fn a_stale_credential_is_found_offline_and_unset() {
    let mut stack = export(&[group("Ops", "00g1")]);
    stack["deployment"]["resources"][1]["inputs"]["apiToken"] = "token-of-last-year".into();
    let world = World::new(&stack, json!({}));
    let said = world.says(2, &["check", "--offline"], &["is not the one in OKTA_API_TOKEN", "statemend unset"]);
    assert!(!said.contains("last-year"), "{said}");
    world.says(0, &["unset", PROVIDER, "apiToken", "--write"], &["Written"]);
    assert_eq!(world.entry(PROVIDER)["inputs"], json!({ "version": "4.12.0" }));
    world.says(0, &["stack", "status"], &[]);
}
