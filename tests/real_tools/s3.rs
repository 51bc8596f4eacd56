//! The `s3` backend, against MinIO.

use crate::backends::{release, stalled_apply};
use crate::harness::{Project, Tool};
use crate::servers::S3;

for_both_tools!(a_read_creates_no_workspace_and_a_write_respects_the_lock);

const CONFIGURATION: &str = r#"
terraform {
  backend "s3" {
    bucket                      = "states"
    key                         = "identity.tfstate"
    region                      = "us-east-1"
    use_lockfile                = true
    use_path_style              = true
    skip_credentials_validation = true
    skip_metadata_api_check     = true
    skip_requesting_account_id  = true
  }
}
resource "terraform_data" "a" {}
"#;

fn a_read_creates_no_workspace_and_a_write_respects_the_lock(tool: Tool) {
    let s3 = S3::start();
    let project = Project::new(tool, CONFIGURATION).with(s3.variables());
    project.tool(&["init"]);
    project.tool(&["workspace", "new", "prod"]);
    project.tool(&["apply", "-auto-approve"]);
    project.tool(&["taint", "terraform_data.a"]);

    let mistyped = ["check", "--read-only", "--offline", "--workspace", "prdo"];
    project.statemend(&mistyped, 1).says("no workspace `prdo`; the backend has default, prod");
    assert_eq!(project.statemend(&["list", "--workspace", "default"], 0).out, "");
    assert!(s3.has("env:/prod/identity.tfstate") && !s3.has("env:/prdo") && !s3.has("identity.tfstate"));

    let apply = stalled_apply(&project);
    project.statemend(&["untaint", "terraform_data.a", "--write"], 1).says("lock is held").says("for apply");
    release(&project, apply);
    project.statemend(&["untaint", "terraform_data.a", "--verify", "--write"], 0).says("replace -> no change");
    assert!(project.is_clean());
    project.statemend(&["rollback", "--write"], 0);
    assert!(!project.is_clean());
    assert!(!s3.has("env:/prod/identity.tfstate.tflock"));
}
