//! Which reads are made, in what order, and how they are shared and cancelled.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use tokio::sync::{Semaphore, mpsc};

use super::server::{Seen, groups, held, okta_error, reply, with};
use super::*;
use crate::tenant::gather;

async fn org(count: usize) -> Server {
    Server::start(move |seen| groups(count, seen)).await
}

/// An org that keeps some answers back until the gate is closed for good.
async fn gated_org(count: usize, is_held: fn(&Seen) -> bool) -> (Server, Arc<Semaphore>) {
    let gate = Arc::new(Semaphore::new(0));
    let inner = Arc::clone(&gate);
    let server = Server::start(move |seen| match is_held(seen) {
        true => held(groups(count, seen), Arc::clone(&inner).acquire_owned()),
        false => groups(count, seen),
    });
    (server.await, gate)
}

async fn until_seen(server: &Server, count: usize) {
    while server.count() < count {
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}

fn whole_list(live: &Live) -> Option<crate::tenant::Answer> {
    live.answers().get(&Request::list(&Service::Okta.into(), "/groups", None))
}

#[tokio::test]
async fn a_few_objects_are_read_singly() {
    let server = org(10_000).await;
    assert_eq!(tally(&read_groups(&okta(&server), [1, 5000, 9999]).await), [3, 0, 0]);
    assert_eq!(server.count(), 3);
    assert!(
        server
            .seen()
            .iter()
            .all(|seen| seen.method == "GET" && seen.header("authorization") == format!("SSWS {TOKEN}"))
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn many_objects_cost_their_pages_and_each_question_runs_twice() {
    let (server, runs, mut found) = (org(20_000).await, AtomicUsize::new(0), 0);
    let ask = |number: &usize, answers: &Answers| {
        runs.fetch_add(1, Ordering::Relaxed);
        group(number, answers)
    };
    let live = okta(&server);
    live.resolve((0..20_000).collect(), Urgency::Normal, ask, |_, read| found += read.unwrap().iter().count()).await;
    assert_eq!((found, server.count(), runs.into_inner()), (20_000, 100, 40_000));
    assert!(whole_list(&live).is_some());
}

#[tokio::test]
async fn a_question_with_many_needs_runs_again_only_when_all_have_come() {
    let (server, runs) = (org(1000).await, AtomicUsize::new(0));
    let ask = |answers: &Answers| {
        runs.fetch_add(1, Ordering::Relaxed);
        gather((0..1000).chain([7, 7]).map(|number| group(&number, answers)))
    };
    assert_eq!(okta(&server).ask(ask).await.unwrap().len(), 1002);
    assert_eq!((server.count(), runs.into_inner()), (5, 2));
}

#[tokio::test]
async fn a_listing_stops_once_all_are_found_and_is_resumed_later() {
    let server = org(2000).await;
    let live = okta(&server);
    assert_eq!(tally(&read_groups(&live, 100..300).await), [200, 0, 0]);
    assert_eq!(tally(&read_groups(&live, [0, 399]).await), [2, 0, 0]);
    assert_eq!(server.count(), 2);
    assert!(whole_list(&live).is_none());
    assert_eq!(list(&live, Service::Okta, "/groups", None).await.unwrap().len(), 2000);
    assert_eq!(server.count(), 10);
}

#[tokio::test]
async fn a_listing_stops_early_for_ids_in_a_nested_field_too() {
    let server = Server::start(|seen| {
        let items = (0..10).map(|number| json!({"view": {"id": format!("c{}", seen.number * 10 + number)}}));
        with(reply(200, items.collect()), "link", format!("<?after={}>; rel=\"next\"", seen.number))
    })
    .await;
    let (tenant, mut results) = (Service::Okta.into(), Vec::new());
    let ask = |number: &usize, answers: &Answers| {
        let list = Request::list(&tenant, "/keys", None);
        let listed = Membership { list, id_field: "view.id".to_owned(), id: format!("c{number}") };
        answers.document(Request::document(&tenant, format!("/keys/c{number}")), Some(listed))
    };
    okta(&server).resolve((0..10).collect(), Urgency::Normal, ask, |_, result| results.push(result)).await;
    assert_eq!((tally(&results), server.count()), ([10, 0, 0], 1));
}

#[tokio::test]
async fn a_listing_that_finds_nothing_gives_way_to_single_reads() {
    let server = org(100_000).await;
    assert_eq!(tally(&read_groups(&okta(&server), 99_990..99_995).await), [5, 0, 0]);
    assert_eq!(server.count(), 5 + 5);
}

#[tokio::test]
async fn one_deleted_object_does_not_cost_the_whole_list() {
    let server = org(100_000).await;
    assert_eq!(tally(&read_groups(&okta(&server), (0..400).chain([500_000])).await), [400, 1, 0]);
    assert_eq!(server.count(), 2 + 1 + 1);
}

#[tokio::test]
async fn needs_that_trickle_in_add_up_to_a_listing() {
    let server = org(400).await;
    let live = okta(&server);
    for number in 0..400 {
        assert_eq!(tally(&read_groups(&live, [number]).await), [1, 0, 0]);
    }
    assert_eq!(server.count(), 3 + 2);
}

#[tokio::test]
async fn absence_from_a_list_is_confirmed_by_a_read() {
    let server = Server::start(|seen| groups(if seen.path.ends_with("/groups") { 8 } else { 9 }, seen)).await;
    assert_eq!(tally(&read_groups(&okta(&server), 0..10).await), [9, 1, 0]);
    assert_eq!(server.count(), 3);
}

#[tokio::test]
async fn a_failed_listing_falls_back_on_single_reads() {
    for status in [400, 403, 500] {
        let server = Server::start(move |seen| match seen.path.ends_with("/groups") {
            true => okta_error(status, "E0000006", "No"),
            false => groups(20, seen),
        });
        assert_eq!(tally(&read_groups(&okta(&server.await), 0..20).await), [20, 0, 0]);
    }
}

#[tokio::test]
async fn a_listing_that_lacks_its_scope_fails_its_members_at_once() {
    let challenge = r#"Bearer scope="okta.groups.read", error="insufficient_scope""#;
    let server = Server::start(move |_| with(reply(403, json!(null)), "www-authenticate", challenge)).await;
    for read in read_groups(&okta(&server), 0..50).await {
        assert_fails(read, FailureKind::Forbidden, "lacks the scope okta.groups.read");
    }
    assert_eq!(server.count(), 1);
}

#[tokio::test]
async fn results_stream_and_a_selected_row_does_not_wait_for_the_list() {
    let (server, gate) = gated_org(600, |seen| seen.parameter("after") == "200").await;
    let live = Arc::new(okta(&server));
    let (results, mut received) = mpsc::unbounded_channel();
    let shared = Arc::clone(&live);
    let all = tokio::spawn(async move {
        shared.resolve((0..600).collect(), Urgency::Normal, group, |number, _| results.send(number).unwrap()).await;
    });
    for number in 0..200 {
        assert_eq!(received.recv().await, Some(number));
    }
    assert!(live.ask(|answers| group(&599, answers)).await.unwrap().is_some());
    assert_eq!(received.recv().await, Some(599));
    gate.close();
    all.await.unwrap();
    assert_eq!((received.len(), server.count()), (399, 4));
}

#[tokio::test]
async fn an_urgent_read_leaves_the_queue_that_it_was_in() {
    let (server, gate) = gated_org(100, |seen| seen.number > 0 && !seen.path.ends_with("/g99")).await;
    let live = okta(&server);
    let urgent = async {
        until_seen(&server, 13).await;
        assert!(get(&live, Service::Okta, "/groups/g99").await.unwrap().is_some());
        assert_eq!(server.count(), 14);
        gate.close();
    };
    let (all, ()) = tokio::join!(read_each(&live, Service::Okta, (0..100).map(|n| format!("/groups/g{n}"))), urgent);
    assert_eq!((tally(&all), server.count()), ([100, 0, 0], 100));
}

#[tokio::test]
async fn calls_share_reads_and_outlive_each_other() {
    let (server, gate) = gated_org(600, |_| true).await;
    let live = okta(&server);
    let abandoned = async {
        tokio::select! {
            _ = read_groups(&live, 0..600) => panic!("the gate is shut"),
            () = until_seen(&server, 1) => gate.close(),
        }
    };
    let ((), one, other) = tokio::join!(abandoned, read_groups(&live, 0..500), read_groups(&live, 300..600));
    assert_eq!((tally(&one), tally(&other), server.count()), ([500, 0, 0], [300, 0, 0], 3));
}

#[tokio::test]
async fn dropping_a_call_cancels_its_reads() {
    let (server, gate) = gated_org(1000, |_| true).await;
    let live = okta(&server);
    tokio::select! {
        _ = read_each(&live, Service::Okta, (0..500).map(|n| format!("/groups/g{n}"))) => panic!("the gate is shut"),
        _ = read_groups(&live, 500..1000) => panic!("the gate is shut"),
        () = until_seen(&server, 2) => {}
    }
    live.progress().wait_for(|progress| progress.requests_queued == 0).await.unwrap();
    gate.close();
    assert_eq!(tally(&read_groups(&live, [3, 700]).await), [2, 0, 0]);
    assert_eq!(server.count(), 4);
}

#[tokio::test]
async fn a_refresh_reads_again_even_in_the_middle_of_a_call() {
    let (server, _gate) = gated_org(400, |seen| seen.number == 1).await;
    let live = okta(&server);
    let refresh = async {
        until_seen(&server, 2).await;
        live.refresh();
    };
    assert_eq!(tally(&tokio::join!(read_groups(&live, 0..400), refresh).0), [400, 0, 0]);
    assert_eq!(server.count(), 4);
}

#[tokio::test(flavor = "multi_thread")]
async fn every_question_is_resolved_amid_cancelled_calls_and_refreshes() {
    let server = org(900).await;
    let live = Arc::new(okta(&server));
    let callers = (0..6).map(|seed| {
        let live = Arc::clone(&live);
        tokio::spawn(async move {
            let mut random = fastrand::Rng::with_seed(seed);
            for _ in 0..25 {
                let numbers: Vec<_> = (0..random.usize(1..30)).map(|_| random.usize(0..950)).collect();
                let gone = numbers.iter().filter(|number| **number >= 900).count();
                let expected = [numbers.len() - gone, gone, 0];
                match random.u8(0..8) {
                    0 => live.refresh(),
                    1 | 2 => drop(tokio::time::timeout(Duration::from_millis(1), read_groups(&live, numbers)).await),
                    3 => assert_eq!(list(&live, Service::Okta, "/groups", None).await.unwrap().len(), 900),
                    4 => drop(live.ask(|answers| gather(numbers.iter().map(|n| group(n, answers)))).await.unwrap()),
                    _ => assert_eq!(tally(&read_groups(&live, numbers).await), expected),
                }
            }
        })
    });
    futures_util::future::try_join_all(callers).await.unwrap();
    live.progress().wait_for(|progress| progress.requests_queued == 0).await.unwrap();
}

#[tokio::test]
async fn offline_sends_nothing() {
    let server = org(10).await;
    let connected = settings(&[("STATEMEND_OKTA_URL", &server.url), ("OKTA_API_TOKEN", TOKEN)]);
    for read in read_groups(&Live::new(Settings { offline: true, ..connected }), 0..10).await {
        assert_fails(read, FailureKind::NotConnected, "offline");
    }
    assert_eq!(server.count(), 0);
}
