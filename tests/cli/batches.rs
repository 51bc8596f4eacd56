//! One command on many resources, and many commands on one file.

use std::thread;

use serde_json::Value;

use crate::project::{CHECK, Project, group, statuses};
use crate::support::STATE;
use crate::tenant::live_group;

const PARALLEL: u32 = 12;

fn many() -> Project {
    let stored: Vec<Value> = (1..=PARALLEL).map(|at| group(&format!("g{at}"), at, &format!("G{at}"), "")).collect();
    Project::new(&stored, (1..=PARALLEL).map(|at| live_group(at, &format!("G{at}"), "")))
}

/// Runs the command once for each group of [`many`], all at the same time.
fn in_parallel(project: &Project, verb: &str, rest: &[&str]) {
    let start = |at| project.unconnected(&[&[verb, &format!("okta_group.g{at}")], rest].concat());
    let commands: Vec<_> = (1..=PARALLEL).map(start).collect();
    thread::scope(|scope| {
        for mut command in commands {
            scope.spawn(move || drop(crate::support::Run::of(&mut command).exits(0)));
        }
    });
}

#[test]
fn globs_repair_what_needs_it_with_one_write_each() {
    let project = Project::troubled();
    project
        .run(&["accept", "okta_group.*", "--write"])
        .exits(0)
        .says("Left out: the object of okta_group.lost is gone");
    project.run(&["rebind", "okta_*", "--write"]).exits(0).says("rebind okta_group.lost");
    project.run(&["untaint", "*", "--write"]).exits(0).says("untaint okta_group.tainted");
    assert_eq!(statuses(&project.run(CHECK).exits(0)), ["in_sync"; 4]);
    assert!(project.read("main.tf").contains("Tea room") && project.read(STATE).contains("\"serial\": 10"));
    project.run(&["accept", "okta_group.*", "--write"]).exits(0).says("Nothing to do");
}

#[test]
fn a_batch_is_one_write_whose_history_names_each_resource() {
    let project = many();
    let before = project.content();
    project.run(&["set", "okta_group.g1*", "description", "x", "--write"]).exits(0).says("4 resources");
    assert_eq!(project.read(STATE).matches("\"description\": \"x\"").count(), 4);
    project.run(&["history"]).exits(0).says("set description in okta_group.g1\n").says("okta_group.g12");
    project.run(&["rollback", "--write"]).exits(0);
    assert_eq!(project.content(), before);
}

#[test]
fn resources_left_out_for_one_reason_share_a_note() {
    let other = |name: &str| crate::project::resource(&format!("other_thing.{name}"), serde_json::json!({"id": name}));
    let project = Project::new(&[group("a", 1, "A", ""), other("b"), other("c")], []);
    let said = "Left out: other_thing.b and other_thing.c: nothing is stored at `description`";
    project.run(&["set", "*", "description", "x"]).exits(0).says(said);
}

#[test]
fn a_pattern_that_matches_nothing_or_an_id_for_several_is_refused() {
    let project = many();
    let before = project.files();
    for verb in ["accept", "forget", "untaint", "rebind", "protect"] {
        project.run(&[verb, "okta_gruop.*", "--write"]).exits(1).says("okta_gruop.*");
    }
    project.run(&["rebind", "okta_group.*", "00g1", "--write"]).exits(1).says("names several resources");
    assert_eq!(project.files(), before);
}

#[test]
fn parallel_runs_keep_every_repair_in_one_file() {
    let project = many();
    in_parallel(&project, "forget", &["--out", "r.json"]);
    project.run(&["apply", "r.json", "--write"]).exits(0);
    assert_eq!(project.run(&["list"]).exits(0).stdout, "");
}

#[test]
fn parallel_runs_keep_every_ignore_rule() {
    let project = many();
    in_parallel(&project, "ignore", &["description", "--write"]);
    assert_eq!(project.read("statemend.toml").matches("[[ignore]]").count(), PARALLEL as usize);
}
