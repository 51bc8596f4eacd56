//! The tenant's log decides what is read first, and with `--since` what is read at all.

use std::collections::HashMap;

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::project::{Project, group, resource};
use crate::support::Run;
use crate::tenant::{error, group_id, live_group};

const APPS: u32 = 60;
const SINCE: &[&str] = &["check", "--since", "24h"];

fn app_id(number: u32) -> String {
    format!("0oa{number:017}")
}

/// Each app has groups 1 and 2, but app 50 has lost the first. Group 2's description has drifted.
fn project() -> Project {
    let mut stored = vec![group("one", 1, "One", ""), group("two", 2, "Two", "")];
    let mut live = vec![live_group(1, "One", ""), live_group(2, "Two", "Changed")];
    for (app, group) in (1..=APPS).flat_map(|app| [(app, 1), (app, 2)]) {
        let (id, priority) = (group_id(group), group - 1);
        let attributes = json!({"id": id, "app_id": app_id(app), "group_id": id, "priority": priority});
        stored.push(resource(&format!("okta_app_group_assignment.a{app}_{group}"), attributes));
        if (app, group) != (50, 1) {
            live.push((format!("/apps/{}/groups/{id}", app_id(app)), json!({"id": id, "priority": priority})));
        }
    }
    Project::new(&stored, live)
}

fn log(project: &Project, event_type: &str, ids: &[String]) {
    let targets: Vec<Value> = ids.iter().map(|id| json!({"id": id})).collect();
    let events = json!([{"published": jiff::Timestamp::now(), "eventType": event_type, "target": targets}]);
    project.tenant.fail(move |seen| seen.uri.starts_with("/api/v1/logs").then(|| Json(&events).into_response()));
}

/// In the order of the requests.
fn apps_read(project: &Project) -> Vec<String> {
    let seen = project.tenant.seen();
    seen.iter()
        .filter_map(|it| Some(it.uri.strip_prefix("/api/v1/apps/")?.split_once("/groups")?.0.to_owned()))
        .collect()
}

#[test]
fn a_long_check_begins_with_what_the_log_names_and_reads_one_list_for_each_app() {
    let project = project();
    log(&project, "group.application_assignment.remove", &[app_id(50), group_id(1)]);
    project.run(&["check"]).exits(2).says("1 missing, 1 drifted, 120 in sync");
    let read = apps_read(&project);
    // The second request proves that the assignment is gone.
    assert_eq!(read[..2], [app_id(50), app_id(50)]);
    assert_eq!(read.len(), APPS as usize + 1);
}

#[test]
fn a_log_that_is_refused_only_costs_a_whole_check_its_order() {
    project().run(&["check"]).exits(2).says("1 missing, 1 drifted, 120 in sync");
}

#[test]
fn since_reads_what_is_named_and_what_lists_give_and_counts_the_rest() {
    let project = project();
    log(&project, "group.application_assignment.remove", &[app_id(50), group_id(1)]);
    project.run(SINCE).exits(2).says("1 missing, 1 drifted, 2 in sync, 118 not read");
    let report = project.run(&[SINCE, &["--format", "json", "--unmanaged"]].concat()).json();
    assert_eq!(report["summary"]["not_read"], 118);
    assert!(apps_read(&project).iter().all(|app| *app == app_id(50)));
}

#[test]
fn a_deleted_group_has_all_its_links_read() {
    let project = project();
    log(&project, "group.lifecycle.delete", &[group_id(1)]);
    project.run(SINCE).exits(2).says("1 missing");
    assert!((1..=APPS).all(|app| apps_read(&project).contains(&app_id(app))));
}

#[test]
fn since_fails_where_the_log_does_not_cover_the_period() {
    let project = project();
    project.tenant.fail(|seen| seen.uri.starts_with("/api/v1/logs").then(|| error(403, "E0000006", "No permission")));
    project.run(SINCE).exits(1).says("The log of okta could not be read").says("1 drifted, 1 in sync, 120 not read");
    log(&project, "group.profile.update", &[group_id(2)]);
    project.run(&["check", "--since", "91d"]).exits(1).says("reaches back only 90 days");
    project.run(&["check", "--since", "90d"]).exits(2);
    for unusable in ["0h", "yesterday", "1 month", "2h ago"] {
        project.run(&["check", "--since", unusable]).exits(1).says("such as 90m");
    }
}

const ENVIRONMENTS: [&str; 2] = ["e0000000-0000-4000-8000-000000000001", "e0000000-0000-4000-8000-000000000002"];

fn application_id(number: u32) -> String {
    format!("a0000000-0000-4000-8000-{number:012}")
}

/// PingOne applications with one mapping each, odd ones in the second environment. Mappings 50 and 51 have drifted, and
/// the first environment's log names application 50. `second_log` is the other environment's answer.
fn in_pingone(arguments: &[&str], second_log: fn() -> Response) -> (Run, Vec<String>) {
    let (mut stored, mut answers) = (Vec::new(), HashMap::new());
    for number in 1..=APPS {
        let (environment, application) = (ENVIRONMENTS[number as usize % 2], application_id(number));
        let id = format!("b0000000-0000-4000-8000-{number:012}");
        let attributes = json!({
            "id": id, "environment_id": environment, "application_id": application, "name": "mail", "value": "old",
        });
        let mut mapping = resource(&format!("pingone_application_attribute_mapping.m{number}"), attributes);
        mapping["provider"] = json!("provider[\"registry.terraform.io/pingidentity/pingone\"]");
        stored.push(mapping);
        let body = json!({"id": id, "name": "mail", "value": if matches!(number, 50 | 51) { "new" } else { "old" }});
        let list = format!("/v1/environments/{environment}/applications/{application}/attributes");
        answers.insert(format!("{list}/{id}"), body.clone());
        answers.insert(list, json!({"_embedded": {"attributes": [body]}}));
    }
    let event = |kind: &str, number| {
        let resources = json!([{"id": ENVIRONMENTS[0]}, {"id": application_id(number)}]);
        json!({"recordedAt": jiff::Timestamp::now(), "action": {"type": kind}, "resources": resources})
    };
    let events = [event("USER.ACCESS_ALLOWED", 2), event("APPLICATION.UPDATED", 50)];
    let [first, second] = ENVIRONMENTS.map(|id| format!("/v1/environments/{id}/activities"));
    answers.insert(first, json!({"_embedded": {"activities": events}}));

    let project = Project::new(&stored, []);
    project.tenant.fail(move |seen| {
        let path = seen.uri.split('?').next()?;
        if path == second { Some(second_log()) } else { answers.get(path).map(|body| Json(body).into_response()) }
    });
    let mut command = project.unconnected(arguments);
    command.env("STATEMEND_PINGONE_API_URL", &project.tenant.url).env("PINGONE_API_ACCESS_TOKEN", "marker-access");
    let run = Run::of(&mut command);
    let application_in = |uri: &str| Some(uri.split_once("/applications/")?.1.split_once('/')?.0.to_owned());
    (run, project.tenant.seen().iter().filter_map(|seen| application_in(&seen.uri)).collect())
}

fn quiet_log() -> Response {
    Json(json!({"_embedded": {"activities": []}})).into_response()
}

#[test]
fn in_pingone_a_long_check_begins_with_what_a_log_names() {
    let (run, read) = in_pingone(&["check"], quiet_log);
    run.exits(2).says("2 drifted, 58 in sync");
    assert_eq!(read[0], application_id(50));
}

#[test]
fn in_pingone_neither_a_sign_on_nor_the_environment_in_an_event_causes_a_read() {
    let (run, read) = in_pingone(SINCE, quiet_log);
    run.exits(2).says("1 drifted, 59 not read");
    assert_eq!(read, [application_id(50)]);
}

#[test]
fn in_pingone_since_needs_the_log_of_every_environment() {
    let (run, _) = in_pingone(SINCE, || error(403, "", ""));
    run.exits(1).says(&format!("environment {} could not be read", ENVIRONMENTS[1])).says("1 drifted, 59 not read");
    in_pingone(&["check", "--since", "15d"], quiet_log).0.exits(1).says("reaches back only 14 days");
}
