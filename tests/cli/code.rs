//! `check` with the code as a third side.

use serde_json::{Value, json};

use crate::project::{Project, group};
use crate::support::Run;
use crate::tenant::{group_id, live_group};

const CODE: &str = r#"variable "teams" {}
resource "okta_group" "ops" {
  name        = "Ops"
  description = var.teams.ops
}
"#;

/// The state and the tenant agree, and `prod.tfvars` does not.
fn project() -> Project {
    let project = Project::new(
        &[group("ops", 1, "Ops", "On call")],
        [live_group(1, "Ops", "On call"), live_group(2, "Lost", "")],
    );
    project.write("main.tf", CODE);
    project.write("env/prod.tfvars", "teams = {\n  ops = \"Ops | *all*\"\n}\n");
    project
}

fn code_of(run: Run) -> Value {
    run.json()["code"].take()
}

#[test]
fn a_different_value_is_shown_where_it_is_written_and_fails_only_on_request() {
    let project = project();
    let check = |more: &[&str]| project.run(&[&["check", "--var-file", "env/prod.tfvars"], more].concat());
    let expected = json!([{
        "address": "okta_group.ops", "kind": "differs", "root": ".", "path": "description", "code": "Ops | *all*",
        "state": "On call", "live": "On call", "file": "env/prod.tfvars", "line": 2, "match": null, "reason": null,
        "security": false,
    }]);
    assert_eq!(code_of(check(&["--format", "json"]).exits(0)), expected);
    check(&["--fail-on", "drift,code"]).exits(2).says("env/prod.tfvars:2").says("1 in sync; code: 1 different value");
    check(&["--fail-on", "drift,id,missing,taint"]).exits(0);
    check(&["--fail-on", "unmanaged"]).exits(2).says("Lost");
    check(&["--format", "markdown"]).says(r#"| `okta_group.ops` | `description` | `"Ops \| *all*"` | `"On call"` |"#);
}

#[test]
fn variables_come_from_the_environment_and_from_the_settings() {
    let project = project();
    project
        .run(&["check", "--fail-on", "code"])
        .exits(0)
        .says("without a value  teams")
        .says("not in use: env/prod.tfvars");
    for (name, text) in
        [("TF_CLI_ARGS_plan", "-lock=false -var-file env/prod.tfvars"), ("TF_CLI_ARGS", "-var-file=env/prod.tfvars")]
    {
        Run::of(project.command(&["check", "--fail-on", "code"]).env(name, text)).exits(2);
    }
    project.write("statemend.toml", "[var_files]\ndefault = [\"env/prod.tfvars\"]\nother = [\"none.tfvars\"]\n");
    project.run(&["check", "--fail-on", "code"]).exits(2);
    project.write("agrees.tfvars", "teams = { ops = \"On call\" }");
    project.run(&["check", "--fail-on", "code", "--var-file", "agrees.tfvars"]).exits(0);
}

#[test]
fn a_sensitive_variable_is_masked_in_every_format() {
    let project = project();
    project.write("main.tf", CODE.replace("{}", "{\n  type      = map(string)\n  sensitive = true\n}"));
    for format in ["text", "json", "markdown"] {
        let mut command = project.command(&["check", "--format", format, "--fail-on", "code"]);
        let output = command.env("TF_VAR_teams", "{ ops = \"correct horse\" }").output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.code() == Some(2) && said.contains("(secret)") && !said.contains("horse"), "{said}");
    }
}

#[test]
fn a_declared_object_that_the_state_lost_fails_the_check_until_the_printed_command_is_run() {
    let project = project();
    project.write("new.tf", "resource \"okta_group\" \"new\" {\n  name = \"New\"\n}\n");
    project.run(&["check"]).exits(0).says("1 not in state");
    project.write("lost.tf", "resource \"okta_group\" \"lost\" {\n  name = \"Lost\"\n}\n");
    let found = code_of(project.run(&["check", "okta_group.lost", "--format", "json"]).exits(2));
    assert_eq!((found.as_array().unwrap().len(), &found[0]["match"]), (1, &json!(group_id(2))));
    project.run(&["check"]).exits(2).says(&format!("$ statemend import okta_group.lost {}", group_id(2)));
    project.run(&["import", "okta_group.lost", &group_id(2), "--write"]).exits(0);
    project.run(&["check"]).exits(0);
}

#[test]
fn a_value_that_is_also_a_key_is_accepted_on_request_and_the_entry_moves() {
    let mut stored = group("team", 1, "Ops", "On call");
    stored["instances"][0]["index_key"] = "Ops".into();
    let project = Project::new(&[stored], [live_group(1, "Operations", "On call")]);
    let main = "resource \"okta_group\" \"team\" {\n  for_each    = yamldecode(file(\"teams.yaml\"))\n  \
                name        = each.key\n  description = each.value\n}\n";
    project.write("main.tf", main);
    project.write("teams.yaml", "Ops: On call\n");
    project.run(&["accept", "okta_group.team"]).exits(0).says("--rename-keys");
    project.run(&["accept", "okta_group.team", "--rename-keys", "--write"]).exits(0);
    assert_eq!(project.read("teams.yaml"), "Operations: On call\n");
    assert!(project.read("statemend.tf").contains("from = okta_group.team[\"Ops\"]"));
    project.run(&["list"]).says("okta_group.team[\"Operations\"]");
    project.run(&["check", "--fail-on", "code,drift"]).exits(0);
    project.run(&["rollback", "--write"]).exits(0);
    assert_eq!(project.read("teams.yaml"), "Ops: On call\n");
    project.run(&["accept", "okta_group.team", "--write"]).exits(0).says("statemend move");
    project.run(&["move", "okta_group.team[\"Ops\"]", "okta_group.team[\"Operations\"]", "--write"]).exits(0);
    project.run(&["check", "--fail-on", "code,drift"]).exits(0);
}
