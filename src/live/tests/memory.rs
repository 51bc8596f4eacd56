//! Answers that would take too much memory are refused before they are parsed.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::server::{groups, reply, with};
use super::*;
use crate::live::Snapshot;
use crate::tenant::FailureKind::Unavailable;

fn mebibytes(count: &str) -> Result<MemoryLimit, String> {
    MemoryLimit::from_variables(&settings(&[("STATEMEND_MEMORY_MIB", count)]).variables)
}

fn within_8_mib(server: &Server) -> Live {
    let settings = settings(&[("STATEMEND_OKTA_URL", &server.url), ("OKTA_API_TOKEN", TOKEN)]);
    Live::with_limits(Settings { memory_limit: mebibytes("8").unwrap(), ..settings }, BRISK)
}

fn zeros(count: usize) -> String {
    format!("[{}0]", "0,".repeat(count - 1))
}

fn raw(status: u16, body: String) -> Response {
    (StatusCode::from_u16(status).unwrap(), body).into_response()
}

#[tokio::test]
async fn a_short_answer_of_very_many_values_is_refused_once_under_the_default_limit() {
    let server = Server::start(|_| raw(200, zeros(3_000_000))).await;
    assert_fails(get(&okta(&server), Service::Okta, "/groups/g1").await, Unavailable, "limit of 256 MiB");
    assert_eq!(server.count(), 1);
}

#[tokio::test]
async fn a_huge_error_is_not_parsed() {
    let summary = "Not found: Resource not found: g1 (UserGroup)";
    let body = format!(r#"{{"errorCode": "E0000007", "errorSummary": "{summary}", "more": {}}}"#, zeros(600_000));
    let server = Server::start(move |_| raw(404, body.clone())).await;
    assert_fails(get(&okta(&server), Service::Okta, "/groups/g1").await, Unavailable, "404 Not Found");
}

#[tokio::test]
async fn an_endless_list_is_refused_and_gives_its_memory_back() {
    let server = Server::start(|seen| groups(usize::MAX - 200, seen)).await;
    let live = within_8_mib(&server);
    for _ in 0..2 {
        let path = format!("/groups?try={}", server.count());
        assert_fails(list(&live, Service::Okta, &path, None).await, Unavailable, "the list would take more memory");
    }
    assert!(get(&live, Service::Okta, "/groups/g1").await.is_ok());
}

#[tokio::test]
async fn all_answers_share_one_limit_until_the_tenant_is_read_again() {
    let server = Server::start(|_| raw(200, zeros(9_000))).await;
    let live = within_8_mib(&server);
    for _ in 0..2 {
        let reads = read_each(&live, Service::Okta, (0..10).map(|number| format!("/zones/z{number}"))).await;
        assert_eq!(tally(&reads), [8, 0, 2]);
        assert_fails(reads.into_iter().find(Result::is_err).unwrap(), Unavailable, "raise STATEMEND_MEMORY_MIB");
        live.refresh();
    }
}

#[tokio::test]
async fn compression_is_neither_asked_for_nor_unpacked() {
    let server = Server::start(|_| with(reply(200, json!([])), "content-encoding", "gzip")).await;
    assert_fails(get(&okta(&server), Service::Okta, "/groups/g1").await, Unavailable, "compressed (gzip)");
    assert_eq!(server.seen()[0].header("accept-encoding"), "");
}

#[tokio::test]
async fn deeply_nested_xml_is_refused() {
    let server = Server::start(|_| raw(200, "<a>".repeat(100_000) + &"</a>".repeat(100_000))).await;
    assert_fails(get(&okta(&server), Service::Okta, "/apps/a1/sso/saml/metadata").await, Unavailable, "not whole XML");
}

#[test]
fn a_snapshot_and_json_inside_text_are_bounded_too() {
    let file = format!(r#"{{"statemend_snapshot": 1, "reads": {}}}"#, zeros(100_000));
    let error = Snapshot::read(file.as_bytes(), mebibytes("8").unwrap()).unwrap_err();
    assert!(error.to_string().contains("limit of 8 MiB"), "{error}");
    assert!(crate::value::embedded_json(&zeros(1_000_000)).is_none());
    assert!(mebibytes("0").is_err() && mebibytes("lots").is_err());
}
