//! Types that the catalog lacks, read, rebound and imported through their own providers, on the `pg` backend.

use serde_json::{Value, json};

use crate::harness::{Project, Tool};
use crate::servers::{Postgres, Vault};

for_both_tools!(an_entity_made_again_by_hand_is_rebound_with_its_group, roles_are_read_imported_ignored_and_rebound);

const PASSWORD: &str = "marker-of-a-password";

const IDENTITY: &str = r#"
terraform {
  backend "pg" {}
}
provider "vault" { skip_child_token = true }
resource "vault_identity_entity" "oncall" { name = "oncall" }
resource "vault_identity_group" "responders" {
  name              = "responders"
  member_entity_ids = [vault_identity_entity.oncall.id]
}
output "oncall" { value = vault_identity_entity.oncall.id }
"#;

const ROLES: &str = r#"terraform {
  backend "pg" {}
}

resource "postgresql_role" "service" {
  name             = "service"
  login            = true
  password         = "marker-of-a-password"
  connection_limit = 5
  search_path      = ["public"]
}
"#;

fn check(project: &Project, exit: i32) -> Vec<Value> {
    let said = project.statemend(&["check", "--via-provider", "--format", "json"], exit);
    said.never_says(PASSWORD).json()["resources"].as_array().unwrap().clone()
}

fn statuses(findings: &[Value]) -> Vec<&str> {
    findings.iter().map(|finding| finding["status"].as_str().unwrap()).collect()
}

fn an_entity_made_again_by_hand_is_rebound_with_its_group(tool: Tool) {
    let (postgres, vault) = (Postgres::start(), Vault::start());
    let project = Project::new(tool, IDENTITY).with(postgres.variables()).with(vault.variables()).applied();
    vault.run(&["delete", "identity/entity/name/oncall"]);
    let id = vault.run(&["write", "-field=id", "identity/entity", "name=oncall"]);
    vault.run(&["write", "identity/group/name/responders", &format!("member_entity_ids={id}")]);
    assert_eq!(statuses(&check(&project, 2)), ["missing", "drifted"]);

    let before = Project::files_under(&project.path(""));
    let said = project.statemend(&["rebind", "vault_identity_entity.oncall", &id, "--verify", "--write"], 0);
    said.says("oncall: create -> no change").never_says("only after a refresh");
    assert_eq!(Project::files_under(&project.path("")), before);
    assert!(Project::files_under(&project.outside("home/scratch")).is_empty());
    assert_eq!(project.attributes("responders")["member_entity_ids"], json!([id]));
    assert_eq!(project.pull()["outputs"]["oncall"]["value"], id);
    assert!(project.is_clean());

    // The entity's read is refused, so its group is skipped without a word.
    let token = vault.run(&["token", "create", "-field=token", "-policy=default"]);
    assert_eq!(statuses(&check(&project.with([("VAULT_TOKEN", token)]), 1)), ["unreadable", "unreadable"]);
}

fn roles_are_read_imported_ignored_and_rebound(tool: Tool) {
    let postgres = Postgres::start();
    let project = Project::new(tool, ROLES).with(postgres.variables()).applied();
    assert_eq!(statuses(&check(&project, 0)), ["in_sync"]);
    let retype = ["set", "postgresql_role.service", "search_path", "[1]"];
    project.statemend(&retype, 1).says("`search_path[0]` takes text");

    postgres.sql("ALTER ROLE service CONNECTION LIMIT 9");
    let changes = check(&project, 2)[0]["changes"].clone();
    let drift = changes.as_array().unwrap().iter().filter(|change| change["kind"] == "drift");
    let drift: Vec<Value> = drift.map(|it| json!([it["path"], it["state"], it["live"]])).collect();
    assert_eq!(drift, [json!(["connection_limit", 5, 9])]);
    let accept = ["set", "postgresql_role.service", "connection_limit", "9", "--verify", "--write"];
    project.statemend(&accept, 1).says("postgresql_role.service: update (connection_limit)");
    let ignore = ["ignore", "postgresql_role.service", "connection_limit", "--in-config", "--verify", "--write"];
    project.statemend(&ignore, 0);
    assert!(project.is_clean());

    postgres.sql("ALTER ROLE service SET search_path = public, audit");
    project.statemend(&["accept", "postgresql_role.service"], 1).says("--via-provider");
    project.statemend(&["accept", "postgresql_role.service", "--via-provider", "--write"], 0).never_says(PASSWORD);
    assert_eq!(project.attributes("service")["search_path"], json!(["public", "audit"]));
    assert!(project.read("main.tf").contains("\"audit\"") && project.is_clean());

    postgres.sql("CREATE ROLE reporting");
    project.write("reporting.tf", r#"resource "postgresql_role" "reporting" { name = "reporting" }"#);
    project.statemend(&["import", "postgresql_role.reporting", "absent", "--write"], 1).says("non-existent");
    project.statemend(&["import", "postgresql_role.reporting", "service", "--write"], 1).says("already bound");
    project.statemend(&["import", "postgresql_role.reporting", "reporting", "--write"], 0);
    assert!(project.is_clean());

    postgres.sql("ALTER ROLE service RENAME TO renamed");
    project.write("main.tf", &project.read("main.tf").replace("= \"service\"", "= \"renamed\""));
    project.statemend(&["rebind", "postgresql_role.service", "renamed", "--write"], 0).never_says(PASSWORD);
    assert_eq!(project.attributes("service")["password"], PASSWORD);
    assert!(project.is_clean());
}
