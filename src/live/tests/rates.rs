//! Rate limits as servers report them. The arithmetic is tested beside the ledger.

use std::time::{Instant, UNIX_EPOCH};

use axum::response::Response;
use serde_json::json;

use super::server::{groups, okta_error, reply, with};
use super::*;

/// The server's clock is decades behind ours.
fn reporting(response: Response, limit: usize, remaining: usize, seconds_left: u64) -> Response {
    let response = with(response, "date", httpdate::fmt_http_date(UNIX_EPOCH + Duration::from_secs(1000)));
    let response = with(with(response, "x-rate-limit-limit", limit), "x-rate-limit-remaining", remaining);
    with(response, "x-rate-limit-reset", 1000 + seconds_left)
}

#[tokio::test]
async fn reading_stops_at_the_share_shows_the_wait_and_leaves_other_buckets_free() {
    for (share, expected) in [(50, 40), (20, 10), (100, 90)] {
        let server = Server::start(|seen| match seen.path.contains("/groups/") {
            // Another client has used ten.
            true => reporting(groups(200, seen), 100, 89 - seen.number, 100),
            false => reply(200, json!({})),
        })
        .await;
        let variables = settings(&[("STATEMEND_OKTA_URL", &server.url), ("OKTA_API_TOKEN", TOKEN)]);
        let live = Live::new(Settings { api_share: share, ..variables });
        let checks = async {
            let waiting = *live
                .progress()
                .wait_for(|now| now.waiting_until.is_some() && now.requests_done >= expected)
                .await
                .unwrap();
            assert!(waiting.waiting_until > Some(Instant::now()) && waiting.estimate.is_some());
            assert_eq!(waiting.api_used_percent, Some(share));
            assert!(get(&live, Service::Okta, "/zones/z1").await.is_ok());
            assert_eq!(server.count(), expected + 1);
        };
        tokio::select! {
            _ = read_each(&live, Service::Okta, (0..200).map(|n| format!("/groups/g{n}"))) => panic!("did not wait"),
            () = checks => {}
        }
    }
}

#[tokio::test]
async fn both_kinds_of_429_are_waited_out() {
    let throttled = || okta_error(429, "E0000047", "API call exceeded rate limit");
    let server = Server::start(move |seen| match seen.number {
        0 => reporting(throttled(), 600, 0, 0),
        1 => reporting(throttled(), 0, 0, 0),
        _ => groups(1, seen),
    })
    .await;
    assert!(get(&okta(&server), Service::Okta, "/groups/g0").await.unwrap().is_some());
    assert_eq!(server.count(), 3);
}

#[tokio::test]
async fn a_limit_that_never_lifts_or_a_wait_too_long_is_unreadable() {
    let server = Server::start(|seen| match seen.path.as_str() {
        "/api/v1/zones/z1" => with(reply(429, json!({})), "retry-after", u64::MAX),
        _ => reply(429, json!({})),
    })
    .await;
    let live = okta(&server);
    assert_fails(get(&live, Service::Okta, "/zones/z1").await, FailureKind::Unavailable, "asks for a wait");
    assert_fails(get(&live, Service::Okta, "/groups/g1").await, FailureKind::Unavailable, "stays used up");
    assert_eq!(server.count(), 1 + 8);
}

#[tokio::test]
async fn a_day_long_429_fails_every_read_of_its_bucket_after_one_request() {
    let server = Server::start(|_| reporting(reply(429, json!({})), 600, 0, 86_400)).await;
    for read in read_each(&okta(&server), Service::Okta, (0..500).map(|n| format!("/groups/g{n}"))).await {
        assert_fails(read, FailureKind::Unavailable, "a wait of 86401 s");
    }
    assert_eq!(server.count(), 1);
}

#[tokio::test]
async fn short_waits_without_end_give_up_the_bucket_and_no_other() {
    for status in [429, 503] {
        let server = Server::start(move |seen| match seen.path.contains("/groups/") {
            true => with(reply(status, json!({})), "retry-after", 1),
            false => reply(200, json!({})),
        })
        .await;
        let live = okta_within(&server, Limits { total_wait: Duration::from_millis(1500), ..BRISK });
        let reads = read_each(&live, Service::Okta, (0..500).map(|n| format!("/groups/g{n}"))).await;
        assert_eq!((tally(&reads), server.count()), ([0, 0, 500], 2));
        assert!(get(&live, Service::Okta, "/zones/z1").await.is_ok());
    }
}

#[tokio::test]
async fn retry_after_is_obeyed() {
    let server = Server::start(|_| with(reply(429, json!({"code": "REQUEST_LIMITED"})), "retry-after", 100)).await;
    let live = live(&[("STATEMEND_PINGONE_API_URL", &server.url), ("PINGONE_API_ACCESS_TOKEN", TOKEN)]);
    let (began, mut progress) = (Instant::now(), live.progress());
    tokio::select! {
        _ = get(&live, Service::PingOne, "/environments/e1") => panic!("did not wait"),
        waiting = progress.wait_for(|progress| progress.waiting_until.is_some()) => {
            assert!(waiting.unwrap().waiting_until >= Some(began + Duration::from_secs(100)));
        }
    }
    assert_eq!(server.count(), 1);
}
