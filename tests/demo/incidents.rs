//! The six incidents of `docs/runbook.md`, each from its symptom to the files that end it.

use serde_json::{Value, json};

use crate::support::{Demo, PLAN, STACK, STATE};

fn entry(list: &Value, member: &str, wanted: &str) -> Value {
    let found = list.as_array().unwrap().iter().find(|entry| entry[member] == wanted);
    found.unwrap_or_else(|| panic!("no {wanted} in {list}")).clone()
}

fn finding(demo: &Demo, address: &str, exit: i32) -> Value {
    entry(&demo.run(&["check", address, "--format", "json"]).exits(exit).json()["resources"], "address", address)
}

fn explained(demo: &Demo, address: &str) -> Value {
    entry(&demo.run(&["explain", PLAN, "--format", "json"]).exits(2).json()["changes"], "address", address)
}

/// The number of the remedy whose text holds these words.
fn remedy(change: &Value, words: &str) -> String {
    let holds = |remedy: &&Value| remedy["text"].as_str().unwrap().contains(words);
    change["remedies"].as_array().unwrap().iter().find(holds).unwrap()["number"].to_string()
}

fn column<'a>(list: &'a Value, member: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|entry| entry[member].as_str().unwrap()).collect()
}

/// The text with one more block at the end of the resource of this type and name.
fn with_lifecycle(code: &str, address: &str, arguments: &str) -> String {
    let start = code.find(&format!("resource \"{}\"", address.replace('.', "\" \""))).unwrap();
    let (before, after) = code.split_at(start + code[start..].find("\n}\n").unwrap());
    format!("{before}\n\n  lifecycle {{\n    {arguments}\n  }}{after}")
}

fn with_next_serial(state: &str) -> String {
    state.replace("\"serial\": 41,", "\"serial\": 42,")
}

const ASSIGNMENTS: &str = "okta_app_group_assignments.dashboard";

#[test]
fn looping_group_assignments_are_noise_that_a_rule_and_the_configuration_end() {
    let demo = Demo::start();
    let (state, code) = (demo.read(STATE), demo.read("apps.tf"));
    assert_eq!(column(&finding(&demo, ASSIGNMENTS, 0)["changes"], "kind"), ["noise"; 5]);
    let change = explained(&demo, ASSIGNMENTS);
    assert_eq!((&change["cause"], &change["warnings"]), (&json!("noise"), &json!([])));

    let ignore = ["ignore", ASSIGNMENTS, "group[*].priority", "--reason", "Okta renumbers them", "--in-config"];
    demo.run(&ignore).exits(0).says("additions and removals too");
    assert_eq!(demo.read("apps.tf"), code);
    demo.run(&[&ignore[..], &["--write"]].concat()).exits(0);

    let settings: Value = toml::from_str(&demo.read("statemend.toml")).unwrap();
    let rule = json!({ "address": ASSIGNMENTS, "path": "group[*].priority", "reason": "Okta renumbers them" });
    assert_eq!(settings["ignore"], json!([rule]));
    assert_eq!(demo.read("apps.tf"), with_lifecycle(&code, ASSIGNMENTS, "ignore_changes = [group]"));
    assert_eq!(demo.read(STATE), state);
}

#[test]
fn the_live_priorities_can_be_pinned_instead() {
    let demo = Demo::start();
    let (state, mut code) = (demo.read(STATE), demo.read("apps.tf"));
    for (priority, group) in ["engineering", "warehouse", "on_call", "finance"].iter().enumerate() {
        let id = format!("= okta_group.{group}.id\n");
        code = code.replace(&format!("    id {id}"), &format!("    id       {id}    priority = {priority}\n"));
    }

    demo.run(&["explain", PLAN, "--remedy", &remedy(&explained(&demo, ASSIGNMENTS), "Pin"), "--write"]).exits(0);

    assert_eq!(demo.read("apps.tf"), code);
    assert_eq!(demo.read(STATE), state);
}

#[test]
fn the_lost_admin_role_is_rebound_and_the_rebind_can_be_rolled_back() {
    let (demo, role) = (Demo::start(), "okta_group_role.read_only");
    let (state, lost) = (demo.read(STATE), finding(&demo, role, 2));
    let [candidate] = &lost["candidates"].as_array().unwrap()[..] else { panic!("{lost}") };
    assert_eq!((&lost["status"], &candidate["certain"]), (&json!("id_changed"), &json!(true)));

    demo.run(&["rebind", role, "--write"]).exits(0).says("support_role_id");

    let [old, new] = [&lost, candidate].map(|object| object["id"].as_str().unwrap());
    assert_eq!(demo.read(STATE), with_next_serial(&state).replace(old, new));
    assert_eq!(finding(&demo, role, 0)["status"], "in_sync");
    demo.run(&["rollback", "--write"]).exits(0);
    assert_eq!(demo.instance(role)["attributes"]["id"], old);
}

#[test]
fn needless_pingone_replacements_are_traced_ignored_and_guarded() {
    let demo = Demo::start();
    let (state, mut code) = (demo.read(STATE), demo.read("shop.tf"));
    demo.run(&["check", "pingone_"]).exits(0);
    let mut remedies = Vec::new();
    for (address, argument, danger) in [
        ("pingone_resource_attribute.nickname", "resource_id", "refused"),
        ("pingone_schema_attribute.loyalty_number", "schema_id", "loses_data"),
    ] {
        let change = explained(&demo, address);
        assert_eq!(change["root"], "pingone_environment.shop");
        assert_eq!(column(&change["warnings"], "kind"), [danger]);
        let evidence = &change["evidence"];
        assert_eq!((&evidence["verdict"], &evidence["from_tenant"]), (&json!("needless"), &json!(true)));
        remedies.extend(["ignore_changes", "prevent_destroy"].map(|words| remedy(&change, words)));
        code = with_lifecycle(&code, address, &format!("ignore_changes  = [{argument}]\n    prevent_destroy = true"));
    }

    demo.run(&["explain", PLAN, "--remedy", &remedies.join(","), "--write"]).exits(0);

    assert_eq!(demo.read("shop.tf"), code);
    assert_eq!(demo.read(STATE), state);
}

#[test]
fn a_tainted_policy_tree_that_equals_the_server_is_untainted() {
    let (demo, tree) = (Demo::start(), "pingfederate_authentication_policies.sso");
    let (state, tainted) = (demo.read(STATE), finding(&demo, tree, 2));
    assert_eq!((&tainted["status"], &tainted["tainted"]), (&json!("in_sync"), &json!(true)));
    assert!(column(&tainted["changes"], "path").iter().any(|path| path.matches("children[").count() >= 4));
    demo.run(&["explain", PLAN]).exits(2).says("removes every authentication policy tree");

    demo.run(&["untaint", tree, "--write"]).exits(0);

    assert_eq!(demo.read(STATE), with_next_serial(&state).replace("          \"status\": \"tainted\",\n", ""));
    assert_eq!(finding(&demo, tree, 0)["tainted"], false);
}

#[test]
fn one_deep_leaf_of_a_fragment_is_accepted_into_state_and_configuration() {
    let (demo, fragment) = (Demo::start(), "pingfederate_authentication_policies_fragment.step_up");
    let (state, code) = (demo.read(STATE), demo.read("federation.tf"));
    let leaf = entry(&finding(&demo, fragment, 2)["changes"], "kind", "drift");
    assert_eq!((&leaf["state"], &leaf["live"]), (&json!("low"), &json!("high")));

    demo.run(&["accept", fragment, "--write"]).exits(0);

    // The policy tree has a "low" too: before the fragment's in the state, and after it in the configuration.
    let (before, after) = state.rsplit_once("\"low\"").unwrap();
    assert_eq!(demo.read(STATE), with_next_serial(&format!("{before}\"high\"{after}")));
    assert_eq!(demo.read("federation.tf"), code.replacen("\"low\"", "\"high\"", 1));
    assert_eq!(finding(&demo, fragment, 0)["status"], "in_sync");
}

const PROPERTY: &str = "urn:pulumi:prod::timesheets::okta:index/appUserSchemaProperty:AppUserSchemaProperty::approver";

fn property_id(demo: &Demo) -> String {
    let found = demo.run(&["check", "-s", STACK, "--unmanaged", "--format", "json"]).json();
    entry(&found["resources"], "name", "approver")["import_id"].as_str().unwrap().to_owned()
}

fn assumed(outputs: &Value) -> Value {
    json!([outputs["permissions"], outputs["union"], outputs["userType"]])
}

#[test]
fn a_pulumi_import_fills_what_okta_never_returns_and_travels_as_a_file() {
    let demo = Demo::start();
    let (stack, id) = (demo.read(STACK), property_id(&demo));
    let import = demo.run(&["-s", STACK, "import", PROPERTY, &id, "--out", "repair.json"]).exits(0);
    import.says("Assumed").says("union = false").says("new okta.AppUserSchemaProperty(\"approver\"");
    assert_eq!(demo.read(STACK), stack);

    demo.run(&["-s", STACK, "--offline", "apply", "repair.json", "--write"]).exits(0);

    let mut written = demo.read_json(STACK);
    let imported = written["deployment"]["resources"].as_array_mut().unwrap().pop().unwrap();
    assert_eq!((&imported["urn"], &imported["id"]), (&json!(PROPERTY), &json!(id)));
    assert_eq!(assumed(&imported["outputs"]), json!(["READ_ONLY", false, "default"]));
    let before: Value = serde_json::from_str(&stack).unwrap();
    assert_eq!(written["deployment"]["resources"], before["deployment"]["resources"]);
    demo.run(&["check", "-s", STACK]).exits(0).says("5 in sync");
}

#[test]
fn an_assumed_value_can_be_changed_and_exported_for_pulumi_itself() {
    let demo = Demo::start();
    let import = ["-s", STACK, "import", PROPERTY, &property_id(&demo), "--set", "permissions=READ_WRITE", "--export"];
    let file = demo.run(&import).exits(0).json();
    assert_eq!(assumed(&file["resources"][0]["outputs"]), json!(["READ_WRITE", false, "default"]));
    assert_eq!(file["resources"][0]["inputs"]["permissions"], "READ_WRITE");
}

#[test]
fn what_a_failed_apply_could_not_store_is_restored_as_it_was() {
    let demo = Demo::start();
    let run = |arguments: &[&str]| {
        crate::support::Run::of(demo.command().current_dir(demo.folder().join("failed-apply")).args(arguments))
    };
    run(&["check"]).exits(2).says("errored.tfstate is what a failed apply could not store");
    let report = run(&["compare", "errored.tfstate", "--format", "json"]).exits(2).json();
    assert_eq!(column(&report["resources"], "side"), ["differs", "only_other", "only_other"]);
    assert_eq!(column(&report["resources"], "tenant_agrees_with"), ["other"; 3]);
    run(&["restore", "errored.tfstate", "--write"]).exits(0);
    assert_eq!(demo.read("failed-apply/terraform.tfstate"), demo.read("failed-apply/errored.tfstate"));
    assert_eq!(run(&["check"]).exits(0).stderr, "");
}

#[test]
fn a_snapshot_of_all_three_services_has_no_secret_and_equals_the_tenant() {
    let demo = Demo::start();
    demo.run(&["snapshot", "now.json"]).exits(0).says("Saved");
    assert!(!demo.read("now.json").contains("not-real"));
    assert_eq!(demo.run(&["compare", "now.json", "--format", "json"]).exits(0).json()["resources"], json!([]));
    let statuses = |more: &[&str]| demo.run(&[&["check", "--format", "json"], more].concat()).json()["summary"].take();
    assert_eq!(statuses(&["--snapshot", "now.json"]), statuses(&[]));
}
