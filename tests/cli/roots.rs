//! Many roots on one tenant, and what a pipeline needs of their report.

use std::fs;

use serde_json::{Value, json};

use crate::project::{Project, group, state_of};
use crate::support::{Run, STATE};
use crate::tenant::{group_id, live_group};

const RECURSIVE: &[&str] = &["check", "--recursive"];

/// Three roots with the same address. The second's group has drifted, and the third's was made anew.
fn three_roots() -> Project {
    let live = [live_group(1, "Red", ""), live_group(2, "Green", "Changed"), live_group(33, "Blue", "")];
    let project = Project::new(&[], live);
    fs::remove_file(project.folder().join(STATE)).unwrap();
    for (number, name, folder) in [(1, "Red", "teams/red"), (2, "Green", "teams/green tea"), (3, "Blue", "blue")] {
        let state =
            state_of(&[group("this", number, name, "")]).replace("000000000001\",", &format!("00000000000{number}\","));
        project.write(&format!("{folder}/{STATE}"), state);
    }
    project.write("modules/group/main.tf", "resource \"okta_group\" \"this\" {}\n");
    project
}

fn follow_advice(project: &Project, run: &Run) -> usize {
    let commands: Vec<_> = run.stdout.lines().filter_map(|line| line.trim().strip_prefix("$ statemend ")).collect();
    for command in &commands {
        let words = shlex::split(&format!("{command} --write")).unwrap();
        project.run(&words.iter().map(String::as_str).collect::<Vec<_>>()).exits(0);
    }
    commands.len()
}

#[test]
fn each_finding_and_each_command_names_its_root() {
    let project = three_roots();
    let markdown = project.run(&[RECURSIVE, &["--format", "markdown"]].concat()).exits(2);
    markdown.says("### `okta_group.this` in `teams/green tea`: drifted");
    let report = project.run(&[RECURSIVE, &["--format", "json"]].concat()).json();
    let roots: Vec<&Value> = report["resources"].as_array().unwrap().iter().map(|it| &it["root"]).collect();
    assert_eq!(
        json!(roots),
        json!(["blue", "teams/green tea", "teams/red"].map(|it| it.replace('/', std::path::MAIN_SEPARATOR_STR)))
    );
    assert!(report["plans"][0]["command"].as_str().unwrap().ends_with(" -chdir=blue plan -target=okta_group.this"));

    let text = project.run(RECURSIVE).exits(2).says("okta_group.this in blue");
    assert_eq!(follow_advice(&project, &text), 2);
    project.run(RECURSIVE).exits(0).says("3 in sync");
}

#[test]
fn a_command_names_the_workspace_that_was_checked() {
    let project = Project::new(&[group("ops", 1, "Ops", "")], [live_group(1, "Ops", "Changed")]);
    project.write("terraform.tfstate.d/prod/terraform.tfstate", project.read(STATE));
    let (before, check) = (project.read(STATE), ["check", "--workspace", "prod"]);
    assert_eq!(follow_advice(&project, &project.run(&check).exits(2)), 1);
    project.run(&check).exits(0);
    assert_eq!(project.read(STATE), before);
}

#[test]
fn a_command_repeats_the_variables_but_no_secret() {
    let project = Project::new(&[group("ops", 1, "Ops", "")], [live_group(1, "Ops", "Changed")]);
    project.write("prod.tfvars", "");
    let run = project.run(&["check", "--var-file", "prod.tfvars", "--var", "team=a b", "--var", "api_token=hunter22"]);
    let run = run.says("$ statemend accept okta_group.ops --var-file prod.tfvars --var 'team=a b'\n");
    assert!(!run.stdout.contains("hunter22"));
}

#[test]
fn no_command_repeats_the_short_value_of_a_sensitive_variable() {
    let project = Project::new(&[group("ops", 1, "Ops", "")], [live_group(1, "Ops", "Changed")]);
    project.write("main.tf", "variable \"pin\" {\n  sensitive = true\n}\n\nresource \"okta_group\" \"ops\" {\n  name        = \"Ops\"\n  description = var.pin\n}\n");
    let run = project.run(&["check", "--var", "pin=q7z"]).says("$ statemend accept okta_group.ops");
    assert!(!run.stdout.contains("q7z"), "{}", run.stdout);
}

#[test]
fn a_root_that_cannot_be_opened_is_reported_beside_the_rest() {
    let project = three_roots();
    project.write("grey/main.tf", "terraform {\n  backend \"http\" {}\n}\n");
    project.write("torn/terraform.tfstate", "{\"version\": 4, ");
    project.write("fresh/main.tf", "");
    project.write("fresh/.terraform.lock.hcl", "");
    let run = project
        .run(RECURSIVE)
        .exits(1)
        .says("not opened  grey")
        .says("not opened  torn")
        .says("okta_group.this in blue");
    run.says("2 roots not opened; ").says("for lack of a state: fresh.").says("may hold objects that look free");

    let report = project.run(&["check", "-s", "grey", "-s", "blue", "--format", "json"]).exits(1).json();
    assert_eq!([&report["unopened"][0]["root"], &report["resources"][0]["root"]], ["grey", "blue"]);
    project.run(&[RECURSIVE, &["-s", "modules"]].concat()).exits(1).says("found no root");
    project.run(&[RECURSIVE, &["-s", "misspelt"]].concat()).exits(1).says("misspelt");
}

#[test]
fn the_reason_for_an_unopened_root_hides_a_secret_that_only_another_root_marks() {
    let project = three_roots();
    let outputs = json!({"key": {"value": "marker-output", "type": "string", "sensitive": true}});
    let state = project.read(&format!("blue/{STATE}")).replace("\"outputs\": {}", &format!("\"outputs\": {outputs}"));
    project.write(&format!("blue/{STATE}"), state);
    for (text, shown) in [("marker-plain", "marker-plain"), ("marker-output", "(secret)")] {
        project.write("teams/red/statemend.toml", format!("version = \"{text}\"\n"));
        for format in ["text", "json", "markdown"] {
            let run = project.run(&[RECURSIVE, &["--format", format]].concat()).exits(1).says(shown);
            assert!(!(run.stdout + &run.stderr).contains("marker-output"));
        }
    }
}

#[test]
fn a_root_of_another_tenant_is_never_compared_with_this_one() {
    let project = three_roots();
    project.write("blue/statemend.toml", "[aliases]\nokta = \"STAGING_\"\n");
    let run = project.run(RECURSIVE).exits(1).says("not opened  blue").says("different tenants");
    run.says("1 root not opened; 1 drifted, 1 in sync");
}

#[test]
fn markdown_fits_one_comment_and_counts_what_it_left_out() {
    let stored: Vec<Value> = (1..=600).map(|number| group(&format!("g{number}"), number, "Team", "")).collect();
    let project = Project::new(&stored, (1..=600).map(|number| live_group(number, "Team", "Changed")));
    let comment = project.run(&["check", "--format", "markdown"]).exits(2).stdout;
    let left_out = 600 - comment.matches(": drifted\n").count();
    assert!(comment.len() <= 60_000 && comment.contains(&format!("to fit one comment: {left_out} drifted.")));
    let whole = project.run(&["check", "--format", "markdown", "--all"]).stdout;
    assert_eq!(whole.matches(": drifted\n").count(), 600);
}

#[test]
fn what_is_unmanaged_on_purpose_is_listed_and_neither_fails_nor_is_adopted() {
    let role = (
        format!("/groups/{}/roles/gra00000000000000001", group_id(2)),
        json!({"id": "gra00000000000000001", "type": "SUPER_ADMIN", "status": "ACTIVE"}),
    );
    let groups = [live_group(1, "Ops", ""), live_group(2, "HR sync", "")];
    let check = ["check", "--fail-on", "unmanaged"];
    let entry =
        |more: &str| format!("[[unmanaged]]\ntype = \"okta_group*\"\nname = \"HR *\"\nreason = \"HR owns it\"\n{more}");

    let project = Project::new(&[group("ops", 1, "Ops", "")], groups.clone());
    project.run(&check).exits(2);
    project.write("statemend.toml", entry("until = 2999-01-01\n"));
    project.run(&check).exits(0).says("HR sync  (on purpose: HR owns it)");
    project.run(&["adopt"]).says("unmanaged on purpose: HR owns it");
    project.write("statemend.toml", entry("until = 2020-01-01\n"));
    project.run(&check).exits(2);
    project.write("statemend.toml", entry("").replace("HR owns it", " "));
    project.run(&check).exits(1).says("empty `reason`");

    let with_role = Project::new(&[group("ops", 1, "Ops", "")], groups.into_iter().chain([role]));
    with_role.write("statemend.toml", entry(""));
    with_role.run(&check).exits(2).says("(security: admin role)");
}

#[cfg(unix)]
#[test]
fn the_manual_s_drift_check_prints_and_fails_as_it_says_with_and_without_errexit() {
    let script = include_str!("../../docs/ci.md").split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
    let project = three_roots();
    let run = |flags: &str| {
        let (model, binary) = (project.command(&[]), std::path::Path::new(crate::support::BINARY));
        let mut shell = std::process::Command::new("/bin/sh");
        shell.args([flags, script]).current_dir(project.folder()).env_clear();
        shell.envs(model.get_envs().filter_map(|(name, value)| Some((name, value?))));
        Run::of(shell.env("PATH", format!("{}:/usr/bin:/bin", binary.parent().unwrap().display())))
    };
    let expect = |code, text| ["-c", "-ec"].map(|flags| run(flags).exits(code).says(text));
    expect(2, "1 ID changed, 1 drifted");
    follow_advice(&project, &project.run(RECURSIVE));
    expect(0, "3 in sync");
    project.write("torn/terraform.tfstate", "{");
    expect(1, "1 root not opened");
}
