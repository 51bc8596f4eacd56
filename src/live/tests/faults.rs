//! Servers that misbehave: the wait is bounded, and nothing is taken for gone or for whole.

use axum::body::Bytes;
use axum::response::Response;
use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::server::{Seen, bind, groups, held, okta_error, reply, streamed, text, with};
use super::*;
use crate::tenant::FailureKind::{Unauthorized, Unavailable};

fn cut_body() -> Response {
    streamed(stream::iter([Ok(Bytes::from("[{\"id\":")), Err(std::io::Error::other("cut"))]))
}

fn page(ids: &[String], next: &str) -> Response {
    with(reply(200, ids.iter().map(|id| json!({"id": id})).collect()), "link", format!("<{next}>; rel=\"next\""))
}

async fn list_from(limits: Limits, answer: fn(&Seen) -> Response) -> (Result<Vec<String>, Failure>, usize) {
    let server = Server::start(answer).await;
    (list(&okta_within(&server, limits), Service::Okta, "/groups", None).await, server.count())
}

#[tokio::test]
async fn passing_faults_are_outlasted() {
    let server = Server::start(|seen| match seen.number % 10 {
        0 => okta_error(500, "E0000009", "Internal Server Error"),
        2 => cut_body(),
        3 => text(200, "[{\"id\":"),
        5 => text(502, "<html>Bad gateway</html>"),
        7 => okta_error(429, "E0000047", "Too many requests"),
        _ => groups(3000, seen),
    });
    assert_eq!(tally(&read_groups(&okta(&server.await), 0..3000).await), [3000, 0, 0]);
}

#[tokio::test]
async fn answers_that_are_not_the_apis_are_unreadable() {
    type Answering = fn(&Seen) -> Response;
    let cases: [(Answering, &str); 7] = [
        (|_| text(200, "<html>Sign in</html>"), "text/html"),
        (|_| text(404, "<html>Not found</html>"), "does not prove a deletion"),
        (|_| text(204, ""), "not whole JSON"),
        (|_| reply(200, json!(null)), "not whole JSON"),
        (|_| text(200, "[".repeat(200_000).leak()), "not whole JSON"),
        (|_| cut_body(), "connection failed"),
        (|_| text(503, ""), "503"),
    ];
    for (answer, words) in cases {
        let server = Server::start(answer).await;
        assert_fails(get(&okta(&server), Service::Okta, "/groups/g1").await, Unavailable, words);
        assert!(server.count() <= 5);
    }
}

#[tokio::test]
async fn a_stall_and_a_drip_time_out() {
    let short = Duration::from_millis(150);
    let stall = |_: &Seen| held(reply(200, json!([])), std::future::pending::<()>());
    assert_fails(list_from(Limits { stall: short, ..BRISK }, stall).await.0, Unavailable, "in time");
    let drip = |_: &Seen| {
        streamed(stream::repeat(()).then(|()| tokio::time::sleep(Duration::from_millis(5))).map(|()| Ok(" ".into())))
    };
    let server = Server::start(drip).await;
    for read in read_groups(&okta_within(&server, Limits { response: short, ..BRISK }), 0..1000).await {
        assert_fails(read, Unavailable, "did not end in time");
    }
    assert!(server.count() <= 3, "{}", server.count());
}

#[tokio::test]
async fn an_endless_body_is_refused_once() {
    let endless = |_: &Seen| streamed(stream::repeat_with(|| Ok(Bytes::from(vec![b' '; 1 << 16]))));
    let (result, requests) = list_from(Limits { response_bytes: 1 << 20, ..BRISK }, endless).await;
    assert_fails(result, Unavailable, "limit of 1 MiB");
    assert_eq!(requests, 1);
}

#[tokio::test]
async fn lists_that_loop_or_never_end_are_refused() {
    let (result, requests) = list_from(BRISK, |seen| page(&[seen.number.to_string()], "?after=1")).await;
    assert_fails(result, Unavailable, "loop");
    assert_eq!(requests, 2);
    let same_page = |seen: &Seen| page(&["g1".to_owned()], &format!("?after={}", seen.number));
    assert_fails(list_from(BRISK, same_page).await.0, Unavailable, "loop");
    let empty = |seen: &Seen| page(&[], &format!("?after={}", seen.number));
    assert_fails(list_from(BRISK, empty).await.0, Unavailable, "100 empty pages");
    let endless = |seen: &Seen| page(&[seen.number.to_string()], &format!("?after={}", seen.number));
    assert_fails(list_from(Limits { pages: 7, ..BRISK }, endless).await.0, Unavailable, "7 pages");
    assert_fails(list_from(Limits { list_time: Duration::ZERO, ..BRISK }, endless).await.0, Unavailable, "minutes");
}

#[tokio::test]
async fn a_list_is_not_gone_or_whole_when_a_later_page_is_lost() {
    let answer = |seen: &Seen| match seen.number {
        0 => groups(400, seen),
        _ => okta_error(404, "E0000163", "Not found"),
    };
    assert_fails(list_from(BRISK, answer).await.0, Unavailable, "a later page");
    assert_fails(list_from(BRISK, |_| reply(200, json!({"id": "g1"}))).await.0, Unavailable, "not a list");
}

#[tokio::test]
async fn another_origin_is_never_asked() {
    let other = Server::start(|seen| groups(1, seen)).await;
    let elsewhere = format!("{}/api/v1/groups", other.url);
    let server = Server::start(move |seen| match seen.path.as_str() {
        "/api/v1/groups" => page(&[], &elsewhere),
        "/api/v1/apps" => page(&[], elsewhere.trim_start_matches("http:")),
        _ => with(text(302, ""), "location", &elsewhere),
    });
    let live = okta(&server.await);
    assert_fails(list(&live, Service::Okta, "/groups", None).await, Unavailable, "another origin");
    assert_fails(list(&live, Service::Okta, "/apps", None).await, Unavailable, "another origin");
    assert_fails(get(&live, Service::Okta, "/groups/g1").await, Unavailable, "redirects are not followed");
    assert_eq!(other.count(), 0);
}

#[tokio::test]
async fn an_id_cannot_lead_to_another_path() {
    let server = Server::start(|seen| groups(1, seen)).await;
    for path in ["/groups/", "/groups/..", "/groups/%2E%2e/users", "/groups//users?limit=1"] {
        assert_fails(get(&okta(&server), Service::Okta, path).await, Unavailable, "correct the ID");
    }
    assert_eq!(server.count(), 0);
}

#[tokio::test]
async fn a_rejected_token_is_sent_once_until_a_refresh() {
    let server = Server::start(|seen| match seen.number {
        0 => okta_error(401, "E0000011", &format!("Invalid\u{1b}[2J token {}", seen.header("authorization"))),
        _ => groups(5000, seen),
    })
    .await;
    let live = okta(&server);
    for read in read_groups(&live, 0..5000).await {
        assert_fails(read, Unauthorized, "Invalid\\u001b[2J token SSWS (secret)\"); check OKTA_API_TOKEN");
    }
    assert_eq!(server.count(), 1);
    live.refresh();
    assert_eq!(tally(&read_groups(&live, 0..10).await), [10, 0, 0]);
}

#[tokio::test]
async fn a_token_that_expires_midway_fails_the_rest_quickly() {
    let server = Server::start(|seen| match seen.number {
        0..3 => groups(5000, seen),
        _ => okta_error(401, "E0000011", "Invalid token provided"),
    })
    .await;
    assert_eq!(tally(&read_groups(&okta(&server), 0..5000).await), [600, 0, 4400]);
    assert!(server.count() < 25, "{}", server.count());
}

#[tokio::test]
async fn a_server_that_hangs_up_fails_the_rest_quickly() {
    let listener = bind().await;
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            let _ = (stream.read(&mut [0; 1024]).await, stream.shutdown().await);
        }
    });
    let live = live(&[("STATEMEND_OKTA_URL", &url), ("OKTA_API_TOKEN", TOKEN)]);
    for read in read_groups(&live, 0..5000).await {
        assert_fails(read, Unavailable, "connection failed");
    }
    assert!(live.progress().borrow().requests_done < 40);
}

#[tokio::test]
async fn one_broken_kind_of_read_is_given_up_and_the_others_go_on() {
    let server =
        Server::start(|seen| if seen.path.contains("/zones/") { text(500, "") } else { groups(9, seen) }).await;
    let live = okta(&server);
    let zones = read_each(&live, Service::Okta, (0..2000).map(|number| format!("/zones/z{number}"))).await;
    assert_eq!(tally(&zones), [0, 0, 2000]);
    assert!(server.count() < 150, "{}", server.count());
    assert_eq!(tally(&read_groups(&live, 0..9).await), [9, 0, 0]);
}
