//! States that only `state pull` and `state push` reach: the `pg` backend, and OpenTofu's encryption.

use std::fs;

use std::os::unix::process::ExitStatusExt;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::harness::{Project, Running, Tool, wait_until};
use crate::servers::Postgres;

for_both_tools!(
    an_untaint_a_repair_file_and_a_rollback_hold,
    a_held_lock_refuses_the_write_but_not_the_rehearsal,
    a_competing_write_is_never_overwritten,
    a_cancelled_rehearsal_leaves_nothing_behind,
    an_interrupted_read_ends_its_child,
);

const BACKEND: &str = "terraform {\n  backend \"pg\" {}\n}\n";
const TWO: &str = "resource \"terraform_data\" \"a\" {}\nresource \"terraform_data\" \"b\" {}\n";
pub const SECRET: &str = "marker-of-a-secret";

fn on_postgres(tool: Tool) -> (Postgres, Project) {
    let postgres = Postgres::start();
    let project = Project::new(tool, &format!("{BACKEND}{TWO}")).with(postgres.variables()).applied();
    project.tool(&["taint", "terraform_data.a"]);
    (postgres, project)
}

/// An apply that holds the lock until the file `release` appears.
pub fn stalled_apply(project: &Project) -> Running {
    let stall = "touch ../started; for i in $(seq 1200); do [ -e ../release ] && break; sleep 0.1; done";
    let resource =
        format!("resource \"terraform_data\" \"slow\" {{\n provisioner \"local-exec\" {{ command = {stall:?} }}\n}}");
    project.write("slow.tf", &resource);
    let apply = Running::start(&mut project.tool_command(&["apply", "-auto-approve", "-target=terraform_data.slow"]));
    wait_until("the apply holds the lock", || project.outside("started").exists());
    apply
}

pub fn release(project: &Project, mut apply: Running) {
    fs::write(project.outside("release"), "").unwrap();
    assert_eq!(apply.exit_code(), Some(0));
}

fn an_untaint_a_repair_file_and_a_rollback_hold(tool: Tool) {
    let (_postgres, project) = on_postgres(tool);
    project.write("terraform.tfstate", r#"{"version": 4, "serial": 99, "lineage": "leftover", "resources": []}"#);
    assert_eq!(project.statemend(&["list"], 0).out, "terraform_data.a\nterraform_data.b\n");
    assert!(!project.is_clean());
    project.statemend(&["untaint", "terraform_data.a", "--verify", "--write"], 0).says("a: replace -> no change");
    assert!(project.is_clean());

    let stored = project.pull();
    project.statemend(&["forget", "terraform_data.b", "--verify", "--write"], 1).says("terraform_data.b: create");
    assert_eq!(project.pull(), stored);

    project.write("main.tf", &format!("{BACKEND}{}", TWO.replace("\"b\"", "\"c\"")));
    project.statemend(&["move", "terraform_data.b", "terraform_data.c", "--out", "repair.json"], 0);
    assert!(!project.is_clean());
    project.statemend(&["apply", "repair.json", "--write"], 0);
    assert!(project.is_clean());
    let repaired = project.pull();
    project.statemend(&["apply", "repair.json", "--write"], 0).says("Nothing to do");
    assert_eq!(project.pull(), repaired);
    let history = project.statemend(&["history", "--format", "json"], 0).json();
    assert_eq!(history["writes"][1]["serial_after"], repaired["serial"]);

    project.statemend(&["rollback", "--write"], 0);
    project.write("main.tf", &format!("{BACKEND}{TWO}"));
    assert_eq!(project.pull()["resources"], stored["resources"]);
    assert!(project.is_clean());

    fs::remove_dir_all(project.path(".terraform")).unwrap();
    project.statemend(&["list"], 1).says("not initialised");
}

fn a_held_lock_refuses_the_write_but_not_the_rehearsal(tool: Tool) {
    let (_postgres, project) = on_postgres(tool);
    let apply = stalled_apply(&project);
    let project = project.with([("TF_CLI_ARGS_state_push", "-lock=false -force".to_owned())]);
    let said = project.statemend(&["untaint", "terraform_data.a", "--verify", "--write"], 1);
    said.says("The plan is clean").says("lock is held by another program");
    release(&project, apply);
    project.statemend(&["recover"], 0);
    project.statemend(&["untaint", "terraform_data.a", "--write"], 0);
    assert!(project.is_clean());
}

fn a_competing_write_is_never_overwritten(tool: Tool) {
    let (_postgres, project) = on_postgres(tool);
    let real = tool.program();
    let first_competing = |step: &str, write: &str| {
        let body = format!(
            "echo \"$2\" >> ../calls\n[ \"$(echo $(cat ../calls))\" = '{step}' ] && {real} {write} >/dev/null </dev/null\n\
             exec {real} \"$@\""
        );
        fs::write(project.outside("calls"), "").unwrap();
        project.script("competing", &body)
    };
    let untaint = ["untaint", "terraform_data.a", "--write"];
    for (step, write) in [("pull pull", "taint terraform_data.b"), ("pull pull push", "untaint terraform_data.b")] {
        let program = first_competing(step, write);
        project.statemend(&[&untaint[..], &["--program", &program]].concat(), 1).says("changed after it was loaded");
        let state = project.pull();
        let is_tainted = [0, 1].map(|at| state["resources"][at]["instances"][0]["status"] == "tainted");
        assert_eq!(is_tainted, [true, write.starts_with("taint")], "competing at {step}");
    }
    project.statemend(&untaint, 0);
    assert!(project.is_clean());
}

fn a_cancelled_rehearsal_leaves_nothing_behind(tool: Tool) {
    let project = Project::new(tool, TWO).applied();
    let body = format!("[ \"$1\" = plan ] && touch ../planning && exec sleep 600\nexec {} \"$@\"", tool.program());
    let (slow, stored) = (project.script("slow", &body), project.read("terraform.tfstate"));
    let forget = ["forget", "terraform_data.a", "--verify", "--write", "--program", &slow];
    let mut rehearsal = Running::start(&mut project.statemend_command(&forget));
    wait_until("the plan runs", || project.outside("planning").exists());
    assert!(!Project::files_under(&project.outside("home/scratch")).is_empty());
    kill(Pid::from_raw(rehearsal.0.id().cast_signed()), Signal::SIGINT).unwrap();
    assert_eq!(rehearsal.exit_code(), Some(1));
    assert!(Project::files_under(&project.outside("home/scratch")).is_empty());
    assert_eq!(project.read("terraform.tfstate"), stored);
}

fn an_interrupted_read_ends_its_child(tool: Tool) {
    let project = Project::new(tool, BACKEND);
    project.write(".terraform/terraform.tfstate", r#"{"backend": {"type": "pg", "config": {}}}"#);
    let slow = project.script("slow", "echo $$ > ../draft-pid; mv ../draft-pid ../pid; exec sleep 600");
    let mut list = Running::start(&mut project.statemend_command(&["list", "--program", &slow]));
    wait_until("the pull runs", || project.outside("pid").exists());
    kill(Pid::from_raw(list.0.id().cast_signed()), Signal::SIGINT).unwrap();
    assert_eq!(list.0.wait().unwrap().signal(), Some(Signal::SIGINT as i32));
    let child = Pid::from_raw(project.read("../pid").trim().parse().unwrap());
    assert!(kill(child, None).is_err(), "the pull is still running");
}

pub fn encrypted(backend: &str) -> String {
    format!(
        r#"
variable "passphrase" {{ sensitive = true }}
terraform {{
  {backend}
  encryption {{
    key_provider "pbkdf2" "main" {{
      passphrase = var.passphrase
      iterations = 200000
    }}
    method "aes_gcm" "main" {{ keys = key_provider.pbkdf2.main }}
    state {{
      method   = method.aes_gcm.main
      enforced = true
    }}
    plan {{ method = method.aes_gcm.main }}
  }}
}}
resource "terraform_data" "a" {{ input = "{SECRET}" }}
"#
    )
}

fn repair_encrypted(project: Project) -> Project {
    let project = project.with([("TF_VAR_passphrase", "a passphrase for tests".to_owned())]).applied();
    project.tool(&["taint", "terraform_data.a"]);
    let is_in_clear = |folder: std::path::PathBuf| {
        Project::files_under(&folder).values().any(|content| String::from_utf8_lossy(content).contains(SECRET))
    };
    let before = Project::files_under(&project.path(""));
    let untaint = ["untaint", "terraform_data.a", "--write"];
    project.statemend(&[&untaint[..], &["--verify"]].concat(), 1).says("The plan is clean").says("--clear-backups");
    assert_eq!(Project::files_under(&project.path("")), before);
    assert!(!is_in_clear(project.outside("home")));
    project.statemend(&[&untaint[..], &["--clear-backups"]].concat(), 0);
    assert!(project.is_clean());
    project
}

#[test]
#[ignore = "needs the tools in STATEMEND_TEST_TOOLS"]
fn an_encrypted_file_is_repaired_and_stays_encrypted() {
    let project = repair_encrypted(Project::new(Tool::OpenTofu, &encrypted("")));
    assert!(project.read("terraform.tfstate").contains("encrypted_data"));
    project.statemend(&["rollback", "--write", "--clear-backups"], 0);
    assert!(!project.is_clean());
}

#[test]
#[ignore = "needs the tools in STATEMEND_TEST_TOOLS"]
fn an_encrypted_backend_is_repaired() {
    let postgres = Postgres::start();
    repair_encrypted(Project::new(Tool::OpenTofu, &encrypted("backend \"pg\" {}")).with(postgres.variables()));
}
