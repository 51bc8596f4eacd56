//! `statemend adopt`, in an empty folder and in a project.

use std::fs;

use serde_json::{Value, json};

use crate::project::{Project, files_in};
use crate::support::{Demo, Run, STATE};
use crate::tenant::{TOKEN, error, group_id, live_group};

const APP: &str = "0oa00000000000000001";
const ANN: &str = "00u00000000000000001";
const POLICY: &str = "00p00000000000000001";

fn at(path: impl Into<String>, body: Value) -> (String, Value) {
    (path.into(), body)
}

/// A folder with nothing in it, and a small tenant built by hand.
fn by_hand() -> Project {
    let (ops, everyone, sales) = (group_id(1), group_id(2), group_id(3));
    let profile =
        json!({"login": "ann@example.com", "email": "ann@example.com", "firstName": "Ann", "lastName": "Doe"});
    let ann = json!({"id": ANN, "status": "ACTIVE", "profile": profile});
    let app = json!({"id": APP, "label": "Jira", "name": "bookmark", "signOnMode": "BOOKMARK", "status": "ACTIVE",
        "settings": {"app": {"url": "https://jira.example.com"}}});
    let policy = json!({"id": POLICY, "name": "Staff", "type": "OKTA_SIGN_ON", "status": "ACTIVE", "priority": 1,
        "conditions": {"people": {"groups": {"include": [everyone]}}}});
    let policy_rule = |number: u32, name: &str| {
        let id = format!("0pr{number:017}");
        let body = json!({"id": id, "name": name, "type": "SIGN_ON", "status": "ACTIVE", "priority": number});
        at(format!("/policies/{POLICY}/rules/{id}"), body)
    };
    let group_rule = json!({"id": "0pr00000000000000009", "name": "Ops sell", "status": "ACTIVE",
        "conditions": {"expression": {"value": format!("isMemberOfGroup(\"{ops}\")")}},
        "actions": {"assignUserToGroups": {"groupIds": [sales]}}});
    let live = [
        live_group(1, "Ops", ""),
        at(format!("/groups/{everyone}"), json!({"id": everyone, "type": "BUILT_IN", "profile": {"name": "Everyone"}})),
        live_group(3, "Sales", ""),
        at("/groups/rules/0pr00000000000000009", group_rule),
        at(format!("/users/{ANN}"), ann.clone()),
        at(format!("/groups/{ops}/users/{ANN}"), ann.clone()),
        at(format!("/groups/{sales}/users/{ANN}"), ann),
        at(format!("/apps/{APP}"), app),
        at(format!("/apps/{APP}/groups/{ops}"), json!({"id": ops, "priority": 0})),
        at(format!("/policies/{POLICY}"), policy),
        policy_rule(1, "Zone"),
        policy_rule(2, "Anywhere"),
    ];
    let project = Project::new(&[], live);
    fs::remove_file(project.folder().join(STATE)).unwrap();
    project
}

fn addresses(project: &Project) -> Vec<String> {
    project.run(&["list"]).exits(0).stdout.lines().map(str::to_owned).collect()
}

/// With its white space collapsed.
fn code(project: &Project, file: &str) -> String {
    project.read(file).split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn an_empty_folder_becomes_a_project_with_names_references_and_data_sources() {
    let project = by_hand();
    project.run(&["check"]).exits(1).says("statemend adopt");
    let preview = project.run(&["adopt"]).exits(0).says("2  okta_group\n").says("This includes 1 person");
    preview.says("1 okta_group_memberships: a group rule fills the group").says("okta_feature: ");
    assert!(project.files().is_empty());

    Run::of(project.command(&["adopt", "--write"]).env("OKTA_ORG_NAME", "acme")).exits(0);
    let expected = [
        "okta_app_bookmark.jira",
        "okta_app_group_assignment.jira_ops",
        "okta_group.ops",
        "okta_group.sales",
        "okta_group_memberships.ops",
        "okta_group_rule.ops_sell",
        "okta_policy_rule_signon.staff_anywhere",
        "okta_policy_rule_signon.staff_zone",
        "okta_policy_signon.staff",
        "okta_user.ann",
    ];
    assert_eq!(addresses(&project), expected);
    assert!(code(&project, "app_jira.tf").contains("app_id = okta_app_bookmark.jira.id group_id = okta_group.ops.id"));
    assert!(code(&project, "group_rules.tf").contains(r#""isMemberOfGroup(\"${okta_group.ops.id}\")""#));
    assert_eq!(code(&project, "data.tf"), r#"data "okta_group" "everyone" { name = "Everyone" type = "BUILT_IN" }"#);
    let policies = code(&project, "sign_on_policies.tf");
    assert!(
        ["\"staff\"", "data.okta_group.everyone.id", "staff_zone", "staff_anywhere"]
            .map(|it| policies.find(it).unwrap())
            .is_sorted()
    );
    assert!(code(&project, "versions.tf").contains("source = \"okta/okta\""));
    assert!(
        code(&project, "providers.tf").contains("org_name = \"acme\"") && !project.read("providers.tf").contains(TOKEN)
    );
    assert!(project.read(".gitignore").contains("*.tfstate\n"));
    project.run(&["check", "--fail-on", "code,unmanaged,drift"]).exits(0);

    let written = project.files();
    project.run(&["adopt", "--write"]).exits(0).says("Nothing to do");
    assert_eq!(project.files(), written);
}

#[test]
fn a_rollback_empties_the_folder_and_can_itself_be_undone() {
    let project = by_hand();
    project.run(&["adopt", "--write"]).exits(0);
    let (adopted, groups) = (project.content(), project.read("groups.tf"));
    project.run(&["rollback", "--write"]).exits(0).says("rollback 2");
    assert!(project.files().is_empty(), "{:?}", project.files().keys());
    project.run(&["rollback", "2", "--write"]).exits(0);
    assert_eq!((project.content(), project.read("groups.tf")), (adopted, groups));
}

#[test]
fn an_export_writes_import_blocks_once_and_no_state() {
    let project = by_hand();
    project.run(&["adopt", "--export"]).exits(0);
    assert!(code(&project, "imports.tf").contains(&format!("to = okta_group.ops id = \"{}\"", group_id(1))));
    assert!(!project.folder().join(STATE).exists());
    let written = project.files();
    project.run(&["adopt", "--export"]).exits(0).says("Nothing to do");
    assert_eq!(project.files(), written);
}

#[test]
fn a_filter_or_a_flag_narrows_it_and_a_later_run_joins_what_is_there() {
    let project = by_hand();
    project.run(&["adopt", "okta_app_bookmark", "--write"]).exits(0);
    assert_eq!(addresses(&project), ["okta_app_bookmark.jira"]);
    fs::rename(project.folder().join("app_jira.tf"), project.folder().join("tools.tf")).unwrap();
    project.run(&["adopt", "--no-people", "--write"]).exits(0).says("1 person, with their");
    assert!(code(&project, "tools.tf").contains("app_id = okta_app_bookmark.jira.id"));
    assert!(!addresses(&project).iter().any(|it| it.contains("okta_user") || it.contains("memberships")));
    assert_eq!(project.read("versions.tf").matches("okta/okta").count(), 1);
}

#[test]
fn what_the_code_declares_goes_to_its_address_in_any_form() {
    let project = by_hand();
    let declared = format!(
        "resource \"okta_group\" \"sales\" {{\n  name = \"Ops\"\n}}\n\nresource \"okta_app_group_assignments\" \"all\" {{\n  \
         app_id = \"{APP}\"\n  group {{\n    id = okta_group.sales.id\n  }}\n}}\n"
    );
    project.write("main.tf", &declared);
    project.run(&["adopt", "--declared"]).exits(0).says("adopt 2 objects");
    project.run(&["adopt", "--write"]).exits(0);
    let found = addresses(&project);
    assert!(found.contains(&"okta_group.sales_2".to_owned()) && !found.contains(&"okta_group.ops".to_owned()));
    assert!(!found.iter().any(|address| address.starts_with("okta_app_group_assignment.")), "{found:?}");
    assert_eq!(project.run(&["show", "okta_group.sales"]).json()["id"], group_id(1));
    assert!(project.read("main.tf").starts_with(&declared));
}

#[test]
fn the_lost_object_of_a_stored_resource_is_left_for_a_rebind() {
    let project = Project::troubled();
    project.run(&["adopt", "--write"]).exits(0).says("adopt 1 object").says("statemend rebind");
    assert!(addresses(&project).contains(&"okta_group.by_hand".to_owned()));
}

#[test]
fn what_could_not_be_read_is_named_and_fails_the_run() {
    let project = by_hand();
    project.tenant.fail(|seen| seen.uri.starts_with("/api/v1/apps?").then(|| error(400, "E0000001", "Out of order")));
    project.run(&["adopt"]).exits(1).says("okta_app_bookmark").says("Out of order");
    project.write("broken.tf", "resource {{");
    project.run(&["adopt", "--write"]).exits(1).says("broken.tf:1");
    assert!(!project.folder().join(STATE).exists());
}

#[test]
fn all_three_services_are_adopted_whole() {
    let (demo, folder) = (Demo::start(), tempfile::tempdir().unwrap());
    let run = |arguments: &[&str]| Run::of(demo.command().current_dir(&folder).args(arguments));
    run(&["adopt", "--write"])
        .exits(0)
        .says("  okta_group\n")
        .says("  pingone_")
        .says("  pingfederate_authentication_policies\n");
    let report = run(&["check", "--unmanaged", "--fail-on", "code,drift,missing", "--format", "json"]).exits(0).json();
    let is_left = |it: &&Value| it["status"] == "unmanaged" && it["builtin"] == false && !it["import_id"].is_null();
    assert_eq!(report["resources"].as_array().unwrap().iter().find(is_left), None);
    let written = files_in(folder.path());
    run(&["adopt", "--write"]).exits(0);
    assert_eq!(files_in(folder.path()), written);
}
