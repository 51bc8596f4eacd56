//! Terragrunt units, whose code Terragrunt copies into a cache before it runs the tool there.

use std::process::Command;

use crate::backends::{SECRET, encrypted};
use crate::harness::{Project, Tool, finish, tools};
use crate::servers::S3;

for_both_tools!(a_repair_is_rehearsed_with_the_units_inputs_and_edits_the_real_source);

pub const MODULE: &str = r#"variable "note" {}
variable "extra" {}

resource "terraform_data" "a" {
  input = "${var.note} ${var.extra}"
}
"#;

pub const STATE_IN_UNIT: &str = r#"
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_terragrunt_dir()}/../unit.tfstate" }
}
"#;

fn state_on(s3: &S3) -> String {
    let [(_, endpoint), ..] = s3.variables();
    format!(
        r#"
remote_state {{
  backend  = "s3"
  generate = {{ path = "backend.tf", if_exists = "overwrite" }}
  config = {{
    bucket                      = "states"
    key                         = "unit.tfstate"
    region                      = "us-east-1"
    endpoints                   = {{ s3 = "{endpoint}", sts = "{endpoint}" }}
    use_path_style              = true
    skip_credentials_validation = true
    skip_metadata_api_check     = true
    skip_requesting_account_id  = true
  }}
}}
"#
    )
}

fn unit(tool: Tool, module: &str, settings: &str) -> Project {
    let project = Project::new(tool, "");
    std::fs::remove_file(project.path("main.tf")).unwrap();
    project.write("../modules/app/main.tf", module);
    project.write("terragrunt.hcl", &format!("terraform_binary = {:?}\n{settings}{STATE_IN_UNIT}", tool.program()));
    finish(&mut terragrunt(&project, &["apply", "-auto-approve"]), 0);
    finish(&mut terragrunt(&project, &["run", "--", "taint", "terraform_data.a"]), 0);
    project
}

fn terragrunt(project: &Project, arguments: &[&str]) -> Command {
    let mut command = project.command(&tools().join("bin/terragrunt"));
    command.args(arguments);
    command
}

fn require_clean_plan(project: &Project) {
    finish(&mut terragrunt(project, &["plan", "-detailed-exitcode"]), 0);
}

#[test]
#[ignore = "needs the real tools"]
fn units_are_found_below_a_folder_and_their_module_is_no_root() {
    let settings = "terraform {\n  source = \"../modules//app\"\n}\ninputs = { note = \"a\", extra = \"b\" }\n";
    let project = unit(Tool::Terraform, MODULE, settings);
    project
        .write("../second/terragrunt.hcl", &project.read("terragrunt.hcl").replace("unit.tfstate", "second.tfstate"));
    finish(terragrunt(&project, &["apply", "-auto-approve"]).current_dir(project.path("../second")), 0);
    project.write("../modules/app/backend.tf", "terraform {\n  backend \"local\" {}\n}\n");
    let mut check = project.statemend_command(&["check", "--recursive", "--format", "json"]);
    let report = finish(check.current_dir(project.path("..")), 2).json();
    assert_eq!((report["resources"].as_array().unwrap().len(), &report["unopened"]), (2, &serde_json::json!([])));
    assert_eq!(report["resources"][0]["root"], "second");
    assert!(report["plans"][0]["command"].as_str().unwrap().starts_with("terragrunt plan --working-dir="));
}

fn a_repair_is_rehearsed_with_the_units_inputs_and_edits_the_real_source(tool: Tool) {
    let settings = r#"
terraform {
  source = "../modules//app"
  before_hook "chatter" {
    commands = ["exec", "state"]
    execute  = ["echo", "{ not JSON"]
  }
  extra_arguments "variables" {
    commands  = ["plan", "apply"]
    arguments = ["-var", "extra=from arguments"]
  }
}
inputs = { note = "from inputs" }
"#;
    let project = unit(tool, MODULE, settings);
    project.statemend(&["untaint", "terraform_data.a", "--verify", "--write"], 0).says("replace -> no change");
    let rename = ["move", "terraform_data.a", "terraform_data.b", "--verify", "--write", "--program", "terragrunt"];
    project.statemend(&rename, 0).says("The plan is clean");
    assert!(project.read("../modules/app/main.tf").contains("\"terraform_data\" \"b\""));
    require_clean_plan(&project);
    project.statemend(&["rollback", "--write"], 0);
    assert_eq!(project.read("../modules/app/main.tf"), MODULE);
}

#[test]
#[ignore = "needs the tools in STATEMEND_TEST_TOOLS"]
fn code_that_exists_only_in_the_cache_is_not_edited() {
    let settings = "terraform {\n  source = \"../modules//app\"\n}\ninputs = { note = 1, extra = 2 }\n";
    let project = unit(Tool::Terraform, MODULE, settings);
    project.write("more.tf", "output \"id\" {\n  value = terraform_data.a.id\n}\n");
    let protect = ["protect", "terraform_data.a", "--write"];
    project.statemend(&protect, 1).says("Terragrunt's cache");

    let cached = Project::files_under(&project.path(".terragrunt-cache"));
    let main = cached.keys().find(|path| path.ends_with("app/main.tf")).unwrap();
    let in_cache = ["--state", main.parent().unwrap().to_str().unwrap()];
    project.statemend(&[&protect[..], &in_cache].concat(), 1).says("Terragrunt's cache");
    project.statemend(&[&["untaint", "terraform_data.a", "--write"], &in_cache[..]].concat(), 0);
    assert_eq!([std::fs::read_to_string(main).unwrap(), project.read("../modules/app/main.tf")], [MODULE; 2]);
}

#[test]
#[ignore = "needs the tools in STATEMEND_TEST_TOOLS"]
fn a_unit_with_its_own_code_and_a_state_on_s3_is_repaired_from_a_fresh_checkout() {
    let s3 = S3::start();
    let project = Project::new(Tool::Terraform, MODULE).with(s3.variables());
    let settings = format!("terraform_binary = \"terraform\"\ninputs = {{ note = 1, extra = 2 }}\n{}", state_on(&s3));
    project.write("terragrunt.hcl", &settings);
    finish(&mut terragrunt(&project, &["apply", "-auto-approve"]), 0);
    std::fs::remove_dir_all(project.path(".terragrunt-cache")).unwrap();

    project.statemend(&["list", "--workspace", "prdo"], 1).says("no workspace `prdo`");
    finish(project.statemend_command(&["list"]).env("TF_WORKSPACE", "prdo"), 1).says("no workspace `prdo`");
    assert!(!s3.has("env:"));
    project.statemend(&["move", "terraform_data.a", "terraform_data.b", "--verify", "--write"], 0);
    assert!(project.read("main.tf").contains("\"terraform_data\" \"b\""));
    require_clean_plan(&project);

    project.write("terragrunt.hcl", &settings.replace("\"states\"", "\"absent\""));
    std::fs::remove_dir_all(project.path(".terragrunt-cache")).unwrap();
    let eager = [("TG_BACKEND_BOOTSTRAP", "true".to_owned()), ("TG_NON_INTERACTIVE", "true".to_owned())];
    project.with(eager).statemend(&["list"], 1);
    assert!(!s3.has("../absent"), "a read created a bucket");
}

#[test]
#[ignore = "needs the tools in STATEMEND_TEST_TOOLS"]
fn an_encrypted_state_is_not_backed_up_without_consent() {
    let settings =
        "terraform {\n  source = \"../modules//app\"\n}\ninputs = { passphrase = \"a passphrase for tests\" }\n";
    let project = unit(Tool::OpenTofu, &encrypted(""), settings);
    let untaint = ["untaint", "terraform_data.a", "--write"];
    project.statemend(&untaint, 1).says("--clear-backups");
    let stored = Project::files_under(&project.outside("home"));
    assert!(stored.values().all(|content| !String::from_utf8_lossy(content).contains(SECRET)));
    project.statemend(&[&untaint[..], &["--verify", "--clear-backups"]].concat(), 0);
    assert!(project.read("../unit.tfstate").contains("encrypted_data"));
    require_clean_plan(&project);
}

#[test]
#[ignore = "needs the tools in STATEMEND_TEST_TOOLS"]
fn an_error_of_terragrunts_own_is_shown_as_such() {
    let project = Project::new(Tool::Terraform, MODULE);
    project.write("terragrunt.hcl", "inputs = { note = local.absent }\n");
    project.statemend(&["list"], 1).says("`terragrunt exec` failed").says("Unsupported attribute");
}
