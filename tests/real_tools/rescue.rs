//! Restores, judged by the plan that follows them.

use std::fs;

use crate::harness::{Project, Tool};

for_both_tools!(
    a_removed_module_returns_from_the_tools_own_backup,
    a_lost_state_file_returns_whole,
    the_output_of_show_compares_but_does_not_restore,
);

const STATE: &str = "terraform.tfstate";
const CONFIGURATION: &str = r#"
resource "random_password" "key" { length = 24 }
module "team" {
  source   = "../modules/team"
  for_each = toset(["a b", "c"])
  key      = random_password.key.result
}
output "key" {
  value     = random_password.key.result
  sensitive = true
}
"#;
const MODULE: &str = r#"
variable "key" {}
resource "random_password" "own" {
  length  = 24
  keepers = { key = var.key }
}
resource "terraform_data" "seat" {
  count = 2
  input = { note = "<a & b>", size = 9007199254740993, secret = random_password.own.result }
}
"#;

fn applied(tool: Tool, more: &str) -> Project {
    let project = Project::new(tool, &format!("{more}{CONFIGURATION}"));
    project.write("../modules/team/main.tf", MODULE);
    project.applied()
}

fn a_removed_module_returns_from_the_tools_own_backup(tool: Tool) {
    let project = applied(tool, "");
    let (whole, secret) = (project.pull(), project.attributes("own")["result"].as_str().unwrap().to_owned());
    project.tool(&["state", "rm", "module.team"]);
    assert!(!project.is_clean());
    let names = fs::read_dir(project.path("")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let backup = names.filter(|name| name.ends_with(".backup")).min().unwrap();
    project.statemend(&["check"], 0).says(&format!("{backup} holds 6 resources that the state lacks"));
    project.statemend(&["compare", &backup], 2).says("6 only other").never_says(&secret);
    project.statemend(&["restore", &backup, "--write"], 1).says("nothing was restored");
    project.statemend(&["restore", &backup, "module.team", "--verify", "--write"], 0).never_says(&secret);
    assert!(project.is_clean());
    assert_eq!(project.pull()["resources"], whole["resources"]);
}

fn a_lost_state_file_returns_whole(tool: Tool) {
    let project = applied(tool, "");
    let whole = project.read(STATE);
    project.write("../copy.tfstate", &whole);
    for remains in [None, Some(""), Some(&whole[..whole.len() / 2])] {
        fs::remove_file(project.path(STATE)).unwrap();
        remains.inspect(|remains| project.write(STATE, remains));
        project.statemend(&["restore", "../copy.tfstate", "*", "output.*", "--write"], 0);
        assert!(project.is_clean());
        assert_eq!(
            project.read(STATE).split_once("\"lineage\"").unwrap().1,
            whole.split_once("\"lineage\"").unwrap().1
        );
    }
}

fn the_output_of_show_compares_but_does_not_restore(tool: Tool) {
    let project = applied(tool, "");
    let secret = project.attributes("own")["result"].as_str().unwrap().to_owned();
    project.write("../shown.json", &project.tool(&["show", "-json"]));
    project.statemend(&["compare", "../shown.json"], 0).says("7 the same");
    project.tool(&["apply", "-auto-approve", "-replace=random_password.key"]);
    let shown = serde_json::to_string(&secret).unwrap();
    project.statemend(&["compare", "../shown.json"], 2).says("~ result").never_says(&secret).never_says(&shown);
    project.statemend(&["restore", "../shown.json", "*", "--write"], 1).says("show -json");
}

#[test]
#[ignore = "needs the tools in STATEMEND_TEST_TOOLS"]
fn an_emptied_encrypted_state_returns_encrypted_from_its_encrypted_backup() {
    let encryption = r#"
terraform {
  encryption {
    key_provider "pbkdf2" "own" {
      passphrase = "a passphrase made up for this test"
      iterations = 200000
    }
    method "aes_gcm" "own" { keys = key_provider.pbkdf2.own }
    state { method = method.aes_gcm.own }
  }
}"#;
    let project = applied(Tool::OpenTofu, encryption);
    project.write("terraform.tfstate.backup", &project.read(STATE));
    project.write(STATE, "");
    project.statemend(&["check"], 1).says("is empty").says("terraform.tfstate.backup");
    project.statemend(&["restore", "terraform.tfstate.backup", "*", "output.*", "--write", "--clear-backups"], 0);
    assert!(project.is_clean() && project.read(STATE).contains("encrypted_data"));
}
