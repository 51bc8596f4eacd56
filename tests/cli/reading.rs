//! The commands that change nothing: their results, streams and exit statuses.

use std::process::Stdio;

use serde_json::json;

use crate::project::{CHECK, Project, group, plan_of, resource, statuses};
use crate::support::{Run, STATE};
use crate::tenant::{group_id, live_group};

#[test]
fn list_and_show_need_no_tenant() {
    let project = Project::troubled();
    let listed = project.run(&["list"]).exits(0);
    assert_eq!(listed.stdout, "okta_group.calm\nokta_group.drifted\nokta_group.lost\nokta_group.tainted\n");
    assert_eq!(listed.stderr, "");
    assert_eq!(project.run(&["list", "*ted"]).stdout, "okta_group.drifted\nokta_group.tainted\n");
    let shown = project.run(&["show", "okta_group.calm"]).exits(0).json();
    assert_eq!(shown, json!({"description": "", "id": group_id(1), "name": "Calm"}));
    assert!(project.tenant.seen().is_empty());
}

#[test]
fn check_reports_in_each_format_and_only_reads() {
    let project = Project::troubled();
    let before = project.files();
    let run = project.run(CHECK).exits(2);
    assert_eq!(statuses(&run), ["in_sync", "drifted", "id_changed", "in_sync"]);
    let resources = &run.json()["resources"];
    let change = json!({"path": "description", "kind": "drift", "state": "Café", "live": "Tea room", "reason": null, "unrefreshed": false});
    assert_eq!(resources[1]["changes"], json!([change]));
    assert_eq!(resources[2]["candidates"], json!([{"id": group_id(33), "certain": true, "why": "same name"}]));
    assert_eq!(resources[3]["tainted"], true);
    for format in ["text", "markdown"] {
        let run = project.run(&["check", "--format", format]).exits(2).says("Tea room").says(&group_id(33));
        assert_eq!(run.stderr, "");
        assert!(!run.stdout.contains('\u{1b}'), "a pipe gets no colours");
    }
    let searched = project.run(&["check", "--unmanaged"]).exits(2).says("By hand").says("not searched");
    assert_eq!(searched.stdout.matches("It may be the lost object of okta_group.lost").count(), 1);
    assert!(project.tenant.seen().iter().all(|seen| seen.method == "GET"));
    assert_eq!(project.files(), before);
}

#[test]
fn the_exit_status_tells_findings_from_failures() {
    let project = Project::troubled();
    project.run(&["check", "calm"]).exits(0);
    for finding in ["drifted", "lost", "tainted"] {
        project.run(&["check", finding]).exits(2);
    }
    assert_eq!(statuses(&Run::of(&mut project.unconnected(CHECK)).exits(1).says("OKTA_")), ["unreadable"; 4]);
    let asked = project.tenant.seen().len();
    project.run(&["check", "--offline"]).exits(1).says("unreadable");
    assert_eq!(project.tenant.seen().len(), asked);
    let unknown = Project::new(&[resource("okta_novelty.a", json!({"id": "1"}))], []);
    assert_eq!(statuses(&unknown.run(CHECK).exits(0)), ["unsupported"]);
}

#[test]
fn a_one_off_action_is_named_as_such_and_is_no_finding() {
    let mut export = resource("pingfederate_connection_metadata_export.a", json!({"connection_id": "crm"}));
    export["provider"] = json!("provider[\"registry.terraform.io/pingidentity/pingfederate\"]");
    let project = Project::new(&[export, resource("okta_novelty.a", json!({"id": "1"}))], []);
    let run = project.run(CHECK).exits(0);
    assert_eq!(statuses(&run), ["unsupported"; 2]);
    let report = run.json();
    let actions: Vec<_> = report["resources"].as_array().unwrap().iter().filter(|it| it["one_off"] == true).collect();
    assert_eq!(actions[0]["address"], "pingfederate_connection_metadata_export.a");
    assert_eq!((actions.len(), &report["summary"]["one_off"]), (1, &json!(1)));
    let text = project.run(&["check"]).exits(0).says("1 unsupported, 1 one-off action");
    text.says("pingfederate_connection_metadata_export exports").says("unsupported  okta_novelty\n");
}

#[test]
fn explain_exits_by_what_is_pending() {
    let project = Project::troubled();
    let mut plan = plan_of("Tea room", "Café");
    project.write("plan.json", plan.to_string());
    let explained = project.run(&["explain", "plan.json", "--format", "json"]).exits(2).json();
    assert_eq!(explained["changes"][0]["address"], "okta_group.drifted");
    assert_eq!(explained["changes"][0]["action"], "update");
    project.run(&["explain", "plan.json", "--fail-on", "change"]).exits(2);
    project.run(&["explain", "plan.json", "--fail-on", "danger"]).exits(0);
    plan["resource_changes"][0]["change"]["actions"] = json!(["delete", "create"]);
    project.write("plan.json", plan.to_string());
    project.run(&["explain", "plan.json", "--fail-on", "danger"]).exits(2);
    plan["resource_changes"] = json!([]);
    project.write("plan.json", plan.to_string());
    project.run(&["explain", "plan.json"]).exits(0);
    assert_eq!(project.run(&["explain", STATE]).exits(1).stdout, "");
}

#[test]
fn an_error_goes_to_standard_error_and_names_the_next_step() {
    let project = Project::troubled();
    project.write("cut.tfstate", &project.read(STATE)[..200]);
    for (arguments, said) in [
        (&["show", "okta_group.clam"][..], "Did you mean okta_group.calm?"),
        (&["forget", "okta_group.lots"], "Did you mean okta_group.lost?"),
        (&["check", "okta_group.drfited"], "Did you mean okta_group.drifted?"),
        (&["chekc"], "'check'"),
        (&["check", "--api-share", "0"], "1..=100"),
        (&["accept", "okta_group.calm", "a["], "is not a path"),
        (&["list", "--state", "absent.tfstate"], "absent.tfstate"),
        (&["list", "--state", "cut.tfstate"], "cut"),
        (&["apply", "absent.json"], "--out"),
    ] {
        assert_eq!(project.run(arguments).exits(1).says(said).stdout, "", "{arguments:?}");
    }
}

#[test]
fn the_advice_to_initialise_names_the_chosen_program() {
    let project = Project::new(&[], []);
    project.write("main.tf", "terraform {\n  backend \"pg\" {}\n}\n");
    project.run(&["list", "--program", "tofu"]).exits(1).says("run `tofu init`");
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let project = Project::troubled();
    for arguments in [&["list"][..], &["show", "okta_group.calm"], &["types"], &["check"], CHECK, &["man"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = Run::of(project.command(arguments).stdout(Stdio::from(writer))).exits(1);
        assert_eq!(run.stderr, "", "{arguments:?}");
    }
}

#[test]
fn a_tenants_text_cannot_steer_the_terminal() {
    let project = Project::new(&[group("a", 1, "A", "")], [live_group(1, "A", "\u{1b}]0;x\u{7}\u{9b}2J\u{202e}")]);
    for arguments in [&["check"][..], CHECK, &["check", "--format", "markdown"], &["accept", "okta_group.a"]] {
        let run = project.run(arguments).says("\\u001b");
        assert!(!run.stdout.contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}']), "{arguments:?}");
    }
}
