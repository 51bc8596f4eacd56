//! Version 1 of each stored format. Later releases must keep opening them, so never edit a fixture.

use std::fs;
use std::path::{Path, PathBuf};

use crate::project::{Project, files_in, statuses};
use crate::support::{Run, STATE};
use crate::tenant::group_id;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/fixtures/v1").join(name)
}

/// A project with the fixtures' state and one more of them, and no way to a tenant.
fn with(name: &str) -> Project {
    let project = Project::troubled();
    for file in [STATE, name] {
        project.write(file, fs::read(fixture(file)).unwrap());
    }
    project
}

fn run(project: &Project, arguments: &[&str]) -> Run {
    Run::of(&mut project.unconnected(arguments))
}

#[test]
fn settings() {
    let project = with("statemend.toml");
    project.run(&["check", "drifted", "--all"]).exits(0).says("the help desk edits it (until 9999-12-31)");
    project.write("statemend.toml", project.read("statemend.toml").replace("version = 1", "version = 2"));
    project.run(&["check"]).exits(1).says("version 2").says("upgrade statemend");
}

#[test]
fn a_repair_file() {
    let project = with("repair.json");
    run(&project, &["apply", "repair.json", "--write"]).exits(0);
    assert_eq!(
        run(&project, &["list"]).stdout,
        "okta_group.lost\nokta_group.new\nokta_group.serene\nokta_group.tainted\n"
    );
    assert_eq!(project.read(STATE).matches(&group_id(33)).count(), 2, "the resource and its output");
    // The file changes only the state, so the code is now behind it.
    project.run(&["check", "--fail-on", "drift,id,missing,taint"]).exits(0);
    assert!(project.read("statemend.toml").contains("okta_group.serene"));
    project.write("repair.json", project.read("repair.json").replace("\"format_version\": 1", "\"format_version\": 2"));
    run(&project, &["apply", "repair.json"]).exits(1).says("version 2").says("upgrade statemend");
}

#[test]
fn a_snapshot() {
    let project = with("snapshot.json");
    let arguments = ["check", "--format", "json", "--snapshot", "snapshot.json"];
    let checked = run(&project, &arguments).exits(1).says("snapshot of 2026-01-02 03:04 UTC").says("may not read");
    assert_eq!(statuses(&checked), ["drifted", "drifted", "id_changed", "unreadable"]);
    let accept = |address| run(&project, &["accept", address, "--snapshot", "snapshot.json"]);
    accept("okta_group.drifted").exits(0).says("Tea room");
    accept("okta_group.calm").exits(1).says("masked in this snapshot");
    project.write("snapshot.json", project.read("snapshot.json").replace("snapshot\": 1", "snapshot\": 2"));
    run(&project, &arguments).exits(1).says("version 2").says("upgrade statemend");
}

#[test]
fn a_write_in_the_history() {
    let project = with(STATE);
    let before = project.content();
    // A history's folder is named after the state's path, so a write makes it, and the fixture takes that one's place.
    run(&project, &["untaint", "okta_group.tainted", "--write"]).exits(0);
    let record = files_in(&project.home()).into_keys().find(|path| path.ends_with("record.json")).unwrap();
    let folder = record.parent().unwrap();
    fs::remove_dir_all(folder).unwrap();
    fs::create_dir(folder).unwrap();
    for (path, bytes) in files_in(&fixture("history")) {
        fs::write(folder.join(path.file_name().unwrap()), bytes).unwrap();
    }
    run(&project, &["history"]).exits(0).says("operator@example.com").says("serial 7 -> 8");
    run(&project, &["rollback", "--write"]).exits(0);
    assert_eq!(project.content(), before);
    let newer = fs::read_to_string(&record).unwrap().replace("\"format_version\": 1", "\"format_version\": 2");
    fs::write(record, newer).unwrap();
    run(&project, &["history"]).exits(1).says("format 2").says("upgrade statemend");
}
