//! What `demo` does to the disk.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use crate::support::{Demo, Run, STATE, statemend};

#[test]
fn serving_into_a_used_folder_writes_nothing() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join(STATE), "mine").unwrap();
    let run = Run::of(statemend().args(["demo", "--serve"]).arg(folder.path()));
    assert_eq!(run.exits(1).says("terraform.tfstate already exists").stdout, "");
    assert_eq!(fs::read_to_string(folder.path().join(STATE)).unwrap(), "mine");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_demo_with_no_terminal_leaves_nothing_behind() {
    let folder = TempDir::new().unwrap();
    let places = ["TMPDIR", "TMP", "STATEMEND_HOME"].map(|name| (name, folder.path()));
    Run::of(statemend().arg("demo").envs(places).current_dir(&folder)).exits(1).says("needs a terminal");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
#[ignore = "needs terraform"]
fn terraform_finds_the_project_formatted_and_lists_the_same_addresses() {
    let demo = Demo::start();
    let terraform = |arguments: &[&str]| {
        let mut command = Command::new("terraform");
        Run::of(command.args(arguments).env("CHECKPOINT_DISABLE", "1").current_dir(demo.folder())).exits(0)
    };
    terraform(&["fmt", "-check", "-recursive"]);
    assert_eq!(terraform(&["state", "list"]).stdout, demo.run(&["list"]).exits(0).stdout);
}
