//! Accidents to the state itself: `compare`, `restore`, and the hints that lead to them.

use std::fs;

use serde_json::{Value, json};

use crate::project::{Project, group, resource, state_of};
use crate::support::{Run, STATE};
use crate::tenant::live_group;

const BACKUP: &str = "terraform.tfstate.backup";

fn groups(numbers: impl IntoIterator<Item = u32>) -> Vec<Value> {
    numbers.into_iter().map(|at| group(&format!("g{at}"), at, &format!("G{at}"), "")).collect()
}

/// The state has the first three of five groups.
fn short_of_two() -> Project {
    Project::new(&groups(1..=3), (1..=5).map(|at| live_group(at, &format!("G{at}"), "")))
}

fn with_serial(state: &str, serial: u32) -> String {
    state.replace("\"serial\": 7", &format!("\"serial\": {serial}"))
}

#[test]
fn a_failed_applys_file_is_pointed_out_until_the_advice_has_been_followed() {
    let project = short_of_two();
    project.write("errored.tfstate", with_serial(&state_of(&groups(1..=5)), 20));
    project.run(&["check"]).exits(0).says("errored.tfstate is what a failed apply could not store. It holds 2");
    project.run(&["compare", "errored.tfstate"]).exits(2).says("$ statemend restore errored.tfstate\n");
    project.run(&["restore", "errored.tfstate"]).exits(0).says("Nothing was written");
    project.run(&["restore", "errored.tfstate", "--write"]).exits(0).says("restore 2 resources from errored.tfstate");
    assert_eq!(project.read(STATE), with_serial(&state_of(&groups(1..=5)), 8));
    assert_eq!(project.run(&["check"]).exits(0).stderr, "");
    project.run(&["compare", "errored.tfstate"]).exits(0).says("5 the same");
    project.run(&["restore", "errored.tfstate", "--write"]).exits(0).says("Nothing to do");
}

#[test]
fn a_backup_is_pointed_out_only_while_it_holds_what_the_code_still_declares() {
    let project = short_of_two();
    let name = "terraform.tfstate.1700000000.backup";
    project.write(name, state_of(&groups(1..=4)));
    project.run(&["check"]).says(&format!("{name} holds 1 resource that the state lacks"));
    project.write("main.tf", "resource \"okta_group\" \"g1\" {\n  name = \"G1\"\n}\n");
    assert!(!project.run(&["check"]).stderr.contains(name));
    project.run(&["restore", name]).exits(0).says("does not declare okta_group.g4, so the next plan DESTROYS it");
}

#[test]
fn two_versions_of_one_state_get_one_hint_and_no_warning_for_each_resource() {
    let project = short_of_two();
    project.write("old.tfstate", state_of(&groups(1..=5)));
    let run = project.run(&["check", "-s", STATE, "-s", "old.tfstate"]).exits(0).says("two versions of one state");
    assert!(!run.stdout.contains("bound to the same object"), "{}", run.stdout);
}

#[test]
fn a_lost_state_names_its_backup_is_restored_from_it_and_can_be_rolled_back() {
    let whole = state_of(&groups(1..=5))
        .replace("\"outputs\": {}", "\"outputs\": {\n    \"o\": {\"value\": 1, \"type\": \"number\"}\n  }");
    let cut_off = with_serial(&whole, 9)[..300].to_owned();
    for (remains, damage, serial) in [(None, "missing", 8), (Some(""), "empty", 8), (Some(&*cut_off), "cut off", 10)] {
        let project = short_of_two();
        project.write(BACKUP, &whole);
        fs::remove_file(project.folder().join(STATE)).unwrap();
        remains.inspect(|remains| project.write(STATE, remains));
        project.run(&["check"]).exits(1).says(damage).says(BACKUP);
        let before = project.files();
        project.run(&["compare", BACKUP]).exits(2).says("6 only other");
        project.run(&["restore", BACKUP]).exits(0).says(damage);
        project.run(&["restore", BACKUP, "--out", "repair.json"]).exits(1).says(damage);
        assert_eq!(project.files(), before);
        project.run(&["restore", BACKUP, "--write"]).exits(0);
        assert_eq!(project.read(STATE), with_serial(&whole, serial));
        let backup = project.run(&["history", "--format", "json"]).json()["writes"][0]["backup"].clone();
        assert_eq!(fs::read_to_string(backup.as_str().unwrap()).unwrap(), remains.unwrap_or_default());
        project.run(&["rollback", "--write"]).exits(0);
        // A file with nothing in it counts as none, and rolling back the write that made a state removes it.
        match remains.filter(|remains| !remains.is_empty()) {
            Some(_) => assert_eq!(project.run(&["list"]).exits(0).stdout, ""),
            None => assert!(!project.folder().join(STATE).exists()),
        }
    }
}

#[test]
fn a_lost_state_keeps_the_lineage_that_is_known_and_no_other_file_is_taken_for_one() {
    let project = short_of_two();
    project.write("foreign.tfstate", state_of(&groups(1..=5)).replace("0d5e7c1a", "ffffffff"));
    project.write(STATE, &state_of(&groups(1..=3))[..200]);
    project.run(&["restore", "foreign.tfstate", "--write"]).exits(1).says("--confirm-lineage");
    project.run(&["restore", "foreign.tfstate", "--write", "--confirm-lineage"]).exits(0);
    assert_eq!(project.read(STATE), with_serial(&state_of(&groups(1..=5)), 8));

    project.write("notes.txt", "mine");
    project.run(&["restore", "foreign.tfstate", "-s", "notes.txt", "--write"]).exits(1);
    assert_eq!(project.read("notes.txt"), "mine");
}

#[test]
fn a_number_from_the_history_serves_even_after_the_state_is_deleted() {
    let project = short_of_two();
    project.run(&["forget", "okta_group.g2", "--write"]).exits(0);
    let report = project.run(&["compare", "1", "--format", "json"]).exits(2).json();
    let facts = ["address", "side", "tenant_agrees_with"].map(|name| report["resources"][0][name].clone());
    assert_eq!(facts, ["okta_group.g2", "only_other", "other"]);
    project.run(&["compare", "2"]).exits(1).says("statemend history");
    project.run(&["compare", "1", "g1"]).exits(0);
    project.run(&["compare", "1", "mistyped"]).exits(1);

    fs::remove_file(project.folder().join(STATE)).unwrap();
    project.run(&["history"]).exits(0).says("forget okta_group.g2");
    project.run(&["restore", "1", "--write"]).exits(0);
    assert_eq!(project.read(STATE), with_serial(&state_of(&groups(1..=3)), 9));
}

#[test]
fn a_copy_as_people_save_it_restores_the_same_bytes() {
    let whole = state_of(&groups(1..=5));
    let utf16 = format!("\u{feff}{}", whole.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for copy in [utf16, serde_json::from_str::<Value>(&whole).unwrap().to_string().into_bytes()] {
        let project = short_of_two();
        project.write("copy", copy);
        project.run(&["restore", "copy", "--write"]).exits(0);
        assert_eq!(project.read(STATE), with_serial(&whole, 8));
    }
}

#[test]
fn the_copys_secrets_show_nowhere_and_return_in_the_state() {
    let project = short_of_two();
    let mut stored = groups(1..=3);
    stored[0]["instances"][0]["attributes"]["description"] = json!("it is planted-secret");
    stored.push(resource("okta_thing.a", json!({"id": "1", "password": "planted-secret"})));
    project.write("copy", state_of(&stored));
    let commands: [&[&str]; 6] = [
        &["compare", "copy"],
        &["compare", "copy", "--format", "json"],
        &["compare", "copy", "--format", "markdown"],
        &["restore", "copy", "*", "--out", "repair.json"],
        &["restore", "copy", "*", "--write"],
        &["history"],
    ];
    for Run { stdout, stderr, .. } in commands.map(|arguments| project.run(arguments)) {
        assert!(
            stdout.contains("okta_group.g1") && !format!("{stdout}{stderr}").contains("planted"),
            "{stdout}{stderr}"
        );
    }
    assert!(!project.folder().join("repair.json").exists());
    assert_eq!(project.read(STATE), with_serial(&state_of(&stored), 8));
}

/// Only a debug build has the points at which it can be killed.
#[cfg(debug_assertions)]
#[test]
fn a_restore_over_a_lost_state_can_be_killed_at_any_point_and_finished() {
    let whole = state_of(&groups(1..=5));
    let restore = ["restore", BACKUP, "*", "--write", "--offline"];
    for point in 1.. {
        let project = short_of_two();
        project.write(BACKUP, &whole);
        project.write(STATE, &whole[..300]);
        if Run::of(project.command(&restore).env("STATEMEND_FAULT", format!("kill:{point}"))).code != Some(137) {
            assert!(point > 5);
            return;
        }
        if project.run(&["recover", "--finish"]).exits(0).stderr.contains("No write was interrupted") {
            assert_eq!(project.read(STATE), whole[..300]);
        } else {
            assert_eq!(project.read(STATE), with_serial(&whole, 8));
        }
    }
}
