//! Each repair's preview, write, repair file and rollback.

use serde_json::json;

use crate::project::{CHECK, MAIN_TF, Project, statuses};
use crate::support::{Run, STATE};
use crate::tenant::group_id;

/// A repair of [`Project::troubled`], what its preview shows, and the file and text that only its write gives.
struct Case {
    arguments: &'static [&'static str],
    shows: &'static str,
    file: &'static str,
    is_done: fn(&str) -> bool,
}

const CASES: &[Case] = &[
    Case {
        arguments: &["rebind", "okta_group.lost"],
        shows: "00g00000000000000033",
        file: STATE,
        is_done: |state| state.contains(&group_id(33)) && !state.contains(&group_id(3)),
    },
    Case {
        arguments: &["import", "okta_group.new", "00g00000000000000005"],
        shows: "+ okta_group.new",
        file: STATE,
        is_done: |state| state.contains("By hand"),
    },
    Case {
        arguments: &["accept", "okta_group.drifted"],
        shows: "Tea room",
        file: STATE,
        is_done: |state| state.contains("Tea room"),
    },
    Case {
        arguments: &["set", "okta_group.calm", "description", "Quiet"],
        shows: "Quiet",
        file: STATE,
        is_done: |state| state.contains("Quiet"),
    },
    Case {
        arguments: &["forget", "okta_group.lost"],
        shows: "- okta_group.lost",
        file: STATE,
        is_done: |state| !state.contains("\"lost\""),
    },
    Case {
        arguments: &["move", "okta_group.calm", "okta_group.serene"],
        shows: "okta_group.calm -> okta_group.serene",
        file: STATE,
        is_done: |state| state.contains("\"serene\"") && !state.contains("\"calm\""),
    },
    Case {
        arguments: &["untaint", "okta_group.tainted"],
        shows: "no longer tainted",
        file: STATE,
        is_done: |state| !state.contains("\"status\""),
    },
    Case {
        arguments: &["ignore", "okta_group.*", "description"],
        shows: "It covers 4 resources",
        file: "statemend.toml",
        is_done: |settings| settings.contains("path = \"description\""),
    },
    Case {
        arguments: &["protect", "okta_group.calm"],
        shows: "prevent_destroy",
        file: "main.tf",
        is_done: |code| code.contains("prevent_destroy = true"),
    },
];

impl Case {
    fn run(&self, project: &Project, flags: &[&str]) -> Run {
        project.run(&[self.arguments, flags].concat())
    }

    fn is_written(&self, project: &Project) -> bool {
        project.folder().join(self.file).exists() && (self.is_done)(&project.read(self.file))
    }
}

#[test]
fn a_repair_only_previews() {
    let project = Project::troubled();
    let before = project.files();
    for case in CASES {
        let run = case.run(&project, &[]).exits(0);
        assert!(run.stdout.contains(case.shows), "{}", run.stdout);
        assert_eq!(run.stderr, "Nothing was written. Add --write to write it.\n");
    }
    assert_eq!(project.files(), before);
    assert_eq!(project.run(&["history"]).exits(0).stdout, "");
}

#[test]
fn a_write_is_recorded_and_its_rollback_restores_every_file() {
    for case in CASES {
        let project = Project::troubled();
        let (content, names) = (project.content(), project.files().into_keys().collect::<Vec<_>>());
        assert!(!case.is_written(&project));
        let run = case.run(&project, &["--write"]).exits(0);
        assert!(run.stdout.contains(case.shows) && run.stderr.starts_with("Written"), "{}{}", run.stdout, run.stderr);
        assert!(case.is_written(&project), "{:?}", case.arguments);
        assert_eq!(project.read(STATE).contains("\"serial\": 8"), case.file == STATE);
        project.run(&["history"]).exits(0).says(case.arguments[0]);

        project.run(&["rollback"]).exits(0).says("Nothing was written");
        assert!(case.is_written(&project));
        project.run(&["rollback", "--write"]).exits(0);
        assert_eq!((project.content(), project.read("main.tf")), (content, MAIN_TF.to_owned()));
        assert_eq!(project.files().into_keys().collect::<Vec<_>>(), names);
    }
}

#[test]
fn read_only_refuses_every_repair_and_every_write() {
    let project = Project::troubled();
    project.run(&["untaint", "okta_group.tainted", "--out", "repair.json"]).exits(0);
    project.run(&["set", "okta_group.calm", "name", "Still", "--write"]).exits(0);
    let before = project.files();
    for case in CASES {
        for ending in [&["--read-only", "--write"][..], &["--read-only", "--out", "other.json"]] {
            assert_eq!(case.run(&project, ending).exits(1).says("--read-only").stdout, "");
        }
    }
    project.run(&["--read-only", "apply", "repair.json", "--write"]).exits(1).says("--read-only");
    project.run(&["--read-only", "rollback", "--write"]).exits(1).says("--read-only");
    project.run(&["--read-only", "check"]).exits(2);
    assert_eq!(project.files(), before);
}

#[test]
fn a_repair_file_gathers_repairs_and_applies_once_without_a_tenant() {
    let (project, direct) = (Project::troubled(), Project::troubled());
    let before = project.read(STATE);
    for case in CASES.iter().filter(|case| case.file != "main.tf" && case.arguments[0] != "ignore") {
        case.run(&project, &["--out", "the repair.json"]).exits(0).says("statemend apply");
        case.run(&direct, &["--write", "--state-only"]).exits(0);
    }
    let apply = |flags: &[&str]| Run::of(project.unconnected(&["apply", "the repair.json"]).args(flags)).exits(0);
    apply(&[]).says("apply 7 repairs").says("Nothing was written");
    assert_eq!(project.read(STATE), before);
    apply(&["--write"]);
    assert_eq!(project.content(), direct.content());
    let applied = project.files();
    apply(&["--write"]).says("Nothing to do");
    assert_eq!(project.files(), applied);
}

#[test]
fn a_repair_file_that_no_longer_fits_applies_none_of_it() {
    let project = Project::troubled();
    project.run(&["ignore", "okta_group.calm", "name", "--out", "repair.json"]).exits(0);
    project.run(&["untaint", "okta_group.tainted", "--out", "repair.json"]).exits(0);
    project.run(&["accept", "okta_group.drifted", "--out", "repair.json"]).exits(0);
    project.run(&["set", "okta_group.drifted", "description", "Meanwhile", "--write"]).exits(0);
    let before = project.files();
    project.run(&["apply", "repair.json", "--write"]).exits(1).says("`description` of okta_group.drifted");
    assert_eq!(project.files(), before);
}

#[test]
fn out_replaces_no_other_file() {
    let project = Project::troubled();
    let before = project.files();
    for file in [STATE, "main.tf"] {
        project.run(&["untaint", "okta_group.tainted", "--out", file]).exits(1).says(file);
    }
    assert_eq!(project.files(), before);
}

#[test]
fn what_is_already_so_is_nothing_to_do() {
    let project = Project::troubled();
    let before = project.files();
    for command in ["rebind", "accept", "untaint"] {
        project.run(&[command, "okta_group.calm", "--write"]).exits(0).says("Nothing to do");
    }
    project.run(&["recover"]).exits(0).says("No write was interrupted");
    assert_eq!(project.files(), before);
}

#[test]
fn an_ignore_rule_quiets_check_until_it_is_removed() {
    let project = Project::troubled();
    let rule = ["ignore", "okta_group.drifted", "description", "--write"];
    project.run(&[&rule[..], &["--until", "2001-01-01"]].concat()).exits(1).says("has passed");
    project.run(&[&rule[..], &["--reason", "the help desk edits it"]].concat()).exits(0);
    let change = &project.run(&["check", "drifted", "--format", "json"]).exits(0).json()["resources"][0]["changes"][0];
    assert_eq!([&change["kind"], &change["reason"]], [&json!("ignored"), &json!("the help desk edits it")]);
    project.run(&[&rule[..], &["--remove"]].concat()).exits(0);
    assert_eq!(statuses(&project.run(CHECK))[1], "drifted");
}

#[test]
fn export_prints_a_block_and_writes_nothing() {
    let project = Project::troubled();
    let before = project.files();
    project.run(&["move", "okta_group.calm", "okta_group.serene", "--export"]).exits(0).says("moved {");
    project.run(&["import", "okta_group.new", &group_id(5), "--export"]).exits(0).says("import {");
    assert_eq!(project.files(), before);
}
