//! A faulty server makes a resource unreadable, never missing or in sync, and nothing is repaired from its answer.
//!
//! Stalls and drips need shorter limits than the binary has, so the client's own tests show those.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Redirect, Response};
use serde_json::json;

use crate::project::{CHECK, Project, group, statuses};
use crate::support::STATE;
use crate::tenant::{Seen, Tenant, error, group_id, live_group};

fn assert_unreadable(live: u32, fault: impl Fn(&Seen) -> Option<Response> + Send + 'static) {
    let project = Project::new(&[group("a", 1, "A", "")], [live_group(live, "A", "New")]);
    project.tenant.fail(fault);
    let before = project.read(STATE);
    assert_eq!(statuses(&project.run(CHECK).exits(1)), ["unreadable"]);
    project.run(&[if live == 1 { "accept" } else { "rebind" }, "okta_group.a", "--write"]).exits(1);
    assert_eq!(project.read(STATE), before);
}

#[test]
fn a_page_of_html() {
    assert_unreadable(1, |_| Some(Html("<h1>Sign in</h1>").into_response()));
}

#[test]
fn a_not_found_that_is_not_the_services() {
    assert_unreadable(1, |_| Some((StatusCode::NOT_FOUND, Html("<h1>No such route</h1>")).into_response()));
}

#[test]
fn json_that_is_not_the_object() {
    assert_unreadable(1, |_| Some(Json(json!({"message": "down for maintenance"})).into_response()));
    assert_unreadable(1, |_| Some(Json(json!([])).into_response()));
}

#[test]
fn a_redirect_which_is_not_followed() {
    let elsewhere = Tenant::start([live_group(1, "A", "")]);
    let url = elsewhere.url.clone();
    assert_unreadable(1, move |seen| Some(Redirect::temporary(&format!("{url}{}", seen.uri)).into_response()));
    assert!(elsewhere.seen().is_empty());
}

#[test]
fn a_list_of_candidates_that_loops() {
    assert_unreadable(2, |seen| {
        let next = [("link", "</api/v1/groups?after=1>; rel=\"next\"")];
        (!seen.uri.contains(&group_id(1))).then(|| (next, Json([live_group(2, "A", "").1])).into_response())
    });
}

#[test]
fn a_token_that_expires_before_the_candidates_are_read() {
    assert_unreadable(2, |seen| {
        (!seen.uri.contains(&group_id(1))).then(|| error(401, "E0000011", "Invalid token provided"))
    });
}
