//! PingOne's and PingFederate's sign-ins, lists and proofs of deletion.

use axum::response::Response;
use serde_json::json;

use super::server::{Seen, reply, text};
use super::*;
use crate::live::sign_in::basic;
use crate::tenant::FailureKind::{Forbidden, NotConnected, Unauthorized, Unavailable};
use crate::tenant::Service::{PingFederate, PingOne};

/// A token endpoint for a client that may only send its secret in the form, in front of an API.
fn behind_token(api: fn(&Seen) -> Response) -> impl Fn(&Seen) -> Response {
    move |seen| match seen.method.as_str() {
        "POST" if seen.parameter("client_secret") == TOKEN && seen.parameter("grant_type") == "client_credentials" => {
            reply(200, json!({"access_token": "granted-token", "token_type": "Bearer", "expires_in": 3600}))
        }
        "POST" => reply(401, json!({"error": "invalid_client"})),
        _ if seen.header("authorization") == "Bearer granted-token" => api(seen),
        _ => reply(401, json!({"code": "ACCESS_FAILED"})),
    }
}

fn worker(server: &Server, secret: &str) -> Live {
    live(&[
        ("STATEMEND_PINGONE_API_URL", &server.url),
        ("STATEMEND_PINGONE_AUTH_URL", &server.url),
        ("PINGONE_CLIENT_ID", "worker"),
        ("PINGONE_CLIENT_SECRET", secret),
        ("PINGONE_ENVIRONMENT_ID", "home"),
    ])
}

fn federate(server: &Server, variables: &[(&str, &str)]) -> Live {
    let all = [&[("HTTPS_HOST", server.url.as_str())], variables].concat();
    let variables = all.iter().map(|(name, value)| (format!("PINGFEDERATE_PROVIDER_{name}"), value.to_string()));
    Live::with_limits(Settings { variables: variables.collect(), ..Settings::default() }, BRISK)
}

const AUDITOR: [(&str, &str); 2] = [("USERNAME", "auditor"), ("PASSWORD", TOKEN)];

#[tokio::test]
async fn a_certificate_file_is_read_as_text_if_it_is_whole() {
    const PEM: &str = "-----BEGIN CERTIFICATE-----\r\nMIIB\r\n-----END CERTIFICATE-----\r\n";
    let server = Server::start(|seen| text(200, if seen.path.contains("/whole/") { PEM } else { &PEM[..33] })).await;
    let live = federate(&server, &AUDITOR);
    assert_eq!(*get(&live, PingFederate, "/certificates/ca/whole/file").await.unwrap().unwrap(), PEM);
    assert_eq!(server.count(), 1);
    assert_fails(get(&live, PingFederate, "/certificates/ca/cut/file").await, Unavailable, "not whole PEM");
}

#[tokio::test]
async fn links_to_pingone_are_followed_through_the_url_that_stands_in_for_it() {
    let server = Server::start(|seen| match seen.parameter("cursor") {
        "" => {
            let next = json!({"href": "https://api.pingone.example/v1/environments?cursor=2"});
            reply(200, json!({"_embedded": {"environments": [{"id": "e1"}]}, "_links": {"next": next}}))
        }
        _ => reply(200, json!({"_embedded": {"environments": [{"id": "e2"}]}})),
    })
    .await;
    let live = live(&[
        ("STATEMEND_PINGONE_API_URL", &server.url),
        ("PINGONE_API_SERVICE_HOSTNAME", "api.pingone.example"),
        ("PINGONE_API_ACCESS_TOKEN", TOKEN),
    ]);
    assert_eq!(list(&live, PingOne, "/environments", Some("_embedded.environments")).await.unwrap(), ["e1", "e2"]);
}

#[test]
fn each_region_has_its_host() {
    let connection = |setting| live(&[("PINGONE_API_ACCESS_TOKEN", TOKEN), setting]).connection(&PingOne.into());
    for (code, domain) in [("NA", "com"), ("EU", "eu"), ("AP", "asia"), ("AU", "com.au"), ("CA", "ca"), ("SG", "sg")] {
        assert_eq!(connection(("PINGONE_REGION_CODE", code)).unwrap().host, format!("api.pingone.{domain}"));
    }
    assert_eq!(connection(("PINGONE_REGION", "Europe")).unwrap().host, "api.pingone.eu");
    assert_eq!(connection(("PINGONE_API_SERVICE_HOSTNAME", "api.example.com")).unwrap().host, "api.example.com");
    assert_fails(connection(("PINGONE_REGION_CODE", "US")), NotConnected, "one of NA, EU");
    assert_fails(connection(("PINGONE_CLIENT_ID", "worker")), NotConnected, "set only one");
    assert_fails(live(&[]).connection(&PingOne.into()), NotConnected, "PINGONE_CLIENT_SECRET");
    assert_fails(live(&[]).connection(&PingFederate.into()), NotConnected, "PINGFEDERATE_PROVIDER_HTTPS_HOST");
}

#[tokio::test]
async fn a_worker_signs_in_either_way_and_follows_the_cursor() {
    let server = Server::start(behind_token(|seen| match (seen.path.as_str(), seen.parameter("cursor")) {
        ("/v1/environments/e1/groups", "") => {
            let next = format!("{}{}?cursor=c2", seen.origin(), seen.path);
            reply(200, json!({"_embedded": {"groups": [{"id": "g1"}]}, "_links": {"next": {"href": next}}}))
        }
        ("/v1/environments/e1/groups", _) => reply(200, json!({"_embedded": {"groups": [{"id": "g2"}]}})),
        ("/v1/environments/e1/keys", _) => {
            reply(200, json!({"_links": {"self": {"href": "/"}}, "count": 0, "size": 0}))
        }
        _ => reply(200, json!({"_embedded": {"unexpected": [{"id": "u1"}]}})),
    }))
    .await;
    let live = worker(&server, TOKEN);
    let read = async |name| {
        list(&live, PingOne, &format!("/environments/e1/{name}"), Some(&format!("_embedded.{name}"))).await
    };
    assert_eq!(read("groups").await.unwrap(), ["g1", "g2"]);
    assert_eq!(read("keys").await.unwrap(), [""; 0]);
    assert_fails(read("users").await, Unavailable, "not a list");
    assert_eq!(server.paths()[..3], ["/home/as/token", "/home/as/token", "/v1/environments/e1/groups"]);
    assert_eq!(server.seen()[0].header("authorization"), format!("Basic {}", basic("worker", TOKEN)));
    assert_eq!(live.connection(&PingOne.into()).unwrap().home_environment.unwrap(), "home");
}

#[tokio::test]
async fn bad_pingone_credentials_fail_everything_after_a_few_requests() {
    let paths = || (0..1000).map(|number| format!("/environments/e1/groups/g{number}"));
    let server = Server::start(behind_token(|_| text(200, ""))).await;
    for read in read_each(&worker(&server, "wrong-secret"), PingOne, paths()).await {
        assert_fails(read, Unauthorized, "check PINGONE_CLIENT_ID");
    }
    assert_eq!(server.count(), 2);
    let stale = live(&[("STATEMEND_PINGONE_API_URL", &server.url), ("PINGONE_API_ACCESS_TOKEN", TOKEN)]);
    for read in read_each(&stale, PingOne, paths()).await {
        assert_fails(read, Unauthorized, "check PINGONE_API_ACCESS_TOKEN");
    }
    assert!(server.count() < 10);
}

#[tokio::test]
async fn a_refusal_means_gone_only_when_the_environment_is() {
    let server = Server::start(behind_token(|seen| match seen.path.trim_start_matches("/v1/environments/") {
        "kept" => reply(200, json!({"id": "kept"})),
        "deleted" | "deleted-too" | "kept/groups/gone" => reply(404, json!({"code": "NOT_FOUND"})),
        "kept/groups/lost" => text(404, "<html></html>"),
        "deleted-too/groups/g1" => reply(401, json!({"code": "ACCESS_FAILED"})),
        _ => reply(403, json!({"code": "ACCESS_FAILED", "details": [{"code": "INSUFFICIENT_PERMISSIONS"}]})),
    }))
    .await;
    let live = worker(&server, TOKEN);
    let read = async |path| get(&live, PingOne, &format!("/environments/{path}")).await;
    assert_eq!(read("deleted-too/groups/g1").await, Ok(None));
    assert_eq!(read("kept/groups/gone").await, Ok(None));
    assert_fails(read("kept/groups/g1").await, Forbidden, "Configuration Read Only");
    assert_fails(read("kept/applications/a1/secret").await, Forbidden, "a role that may read secrets");
    assert_fails(read("kept/flows/f1").await, Forbidden, "DaVinci Admin Read Only");
    assert_fails(read("hidden/groups/g1").await, Forbidden, "INSUFFICIENT_PERMISSIONS");
    assert_fails(read("kept/groups/lost").await, Unavailable, "not PingOne's own");
    let before = server.count();
    let paths = (0..1000).map(|number| format!("/environments/deleted/groups/g{number}"));
    assert_eq!(tally(&read_each(&live, PingOne, paths).await), [0, 1000, 0]);
    assert!(server.count() - before < 20);
}

#[tokio::test]
async fn pingone_has_activities_and_pingfederate_has_files() {
    let server = Server::start(behind_token(|_| {
        let event = |day| json!({"recordedAt": format!("2026-03-{day:02}T10:00:00.000Z"), "action": {"type": "GROUP.UPDATED"}, "actors": {"client": {"name": "pipeline"}}});
        reply(200, json!({"_embedded": {"activities": (1..=25).map(event).collect::<Vec<_>>()}}))
    }))
    .await;
    let live = worker(&server, TOKEN);
    let events = live.who_changed(&PingOne.into(), "g1", Some("e1")).await.unwrap();
    assert_eq!((events.len(), events[0].at.to_string()), (20, "2026-03-25T10:00:00Z".to_owned()));
    assert_eq!([&events[0].actor, &events[0].what], ["pipeline", "GROUP.UPDATED"]);
    let seen = server.seen().pop().unwrap();
    assert_eq!(seen.path, "/v1/environments/e1/activities");
    assert!(
        seen.parameter("filter").starts_with("recordedat gt \"")
            && seen.parameter("filter").ends_with("resources.id eq \"g1\"")
    );
    assert_fails(live.who_changed(&PingFederate.into(), "portal", None).await, Unavailable, "log/admin-api.log");
}

#[tokio::test]
async fn reads_and_sign_ons_do_not_crowd_out_a_change() {
    let server = Server::start(behind_token(|_| {
        let event =
            |(day, kind)| json!({"recordedAt": format!("2026-03-{day:02}T10:00:00Z"), "action": {"type": kind}});
        let others = ["SECRET.READ", "USER.ACCESS_ALLOWED", "PASSWORD.CHECK_FAILED", "SESSION.CREATED"];
        let kinds = ["SECRET.UPDATED"].into_iter().chain(others.into_iter().cycle());
        reply(200, json!({"_embedded": {"activities": (1..=28).zip(kinds).map(event).collect::<Vec<_>>()}}))
    }))
    .await;
    let events = worker(&server, TOKEN).who_changed(&PingOne.into(), "a1", Some("e1")).await.unwrap();
    assert_eq!(events.iter().map(|event| &*event.what).collect::<Vec<_>>(), ["SECRET.UPDATED"]);
}

#[tokio::test]
async fn a_429_at_the_token_endpoint_is_waited_out() {
    let granting = behind_token(|_| reply(200, json!({"id": "e1"})));
    let server = Server::start(move |seen| match seen.number {
        0 => super::server::with(reply(429, json!({"code": "REQUEST_LIMITED"})), "retry-after", 0),
        _ => granting(seen),
    })
    .await;
    assert!(get(&worker(&server, TOKEN), PingOne, "/environments/e1").await.unwrap().is_some());
}

fn admin_api(seen: &Seen) -> Response {
    match seen.path.as_str() {
        _ if seen.header("x-xsrf-header") != "PingFederate" => reply(400, json!({"resultId": "xsrf_header_required"})),
        "/pf-admin-api/v1/version" => reply(200, json!({"version": "12.2.0.4"})),
        "/pf-admin-api/v1/oauth/clients/portal" => reply(200, json!({"clientId": "portal"})),
        "/pf-admin-api/v1/oauth/clients/proxied" => text(404, "<html></html>"),
        "/pf-admin-api/v1/cluster/status" => reply(403, json!({"message": "Not clustered"})),
        _ => reply(404, json!({"resultId": "resource_not_found"})),
    }
}

#[tokio::test]
async fn a_404_is_believed_only_once_the_version_has_been_read() {
    let server = Server::start(admin_api).await;
    let live = federate(&server, &AUDITOR);
    assert!(get(&live, PingFederate, "/oauth/clients/portal").await.unwrap().is_some());
    assert_eq!(server.count(), 1);
    let paths = ["/oauth/clients/old", "/oauth/clients/older"].map(str::to_owned);
    assert_eq!((tally(&read_each(&live, PingFederate, paths).await), server.count()), ([0, 2, 0], 4));
    assert_fails(get(&live, PingFederate, "/oauth/clients/proxied").await, Unavailable, "not the API's own");
    assert_fails(get(&live, PingFederate, "/cluster/status").await, Forbidden, "Not clustered");
    let astray = federate(&server, &[AUDITOR[0], AUDITOR[1], ("ADMIN_API_PATH", "pf-admin-api/v2/")]);
    assert_fails(get(&astray, PingFederate, "/oauth/clients/portal").await, Unavailable, "ADMIN_API_PATH");
}

#[tokio::test]
async fn pingfederate_has_three_ways_in() {
    let (server, issuer) = (Server::start(admin_api).await, Server::start(behind_token(admin_api)).await);
    let token_url = format!("{}/as/token.oauth2", issuer.url);
    let oauth = [
        ("OAUTH_CLIENT_ID", "reader"),
        ("OAUTH_CLIENT_SECRET", TOKEN),
        ("OAUTH_TOKEN_URL", &token_url),
        ("OAUTH_SCOPES", "a,b"),
    ];
    let ways: [(&[_], _); 3] = [
        (&AUDITOR, format!("Basic {}", basic("auditor", TOKEN))),
        (&[("ACCESS_TOKEN", TOKEN)], format!("Bearer {TOKEN}")),
        (&oauth, "Bearer granted-token".to_owned()),
    ];
    for (variables, header) in ways {
        let live = federate(&server, variables);
        assert!(get(&live, PingFederate, "/oauth/clients/portal").await.unwrap().is_some());
        assert_eq!(server.seen().pop().unwrap().header("authorization"), header);
        assert!(live.hides(header.split(' ').nth(1).unwrap()));
    }
    assert_eq!((issuer.paths()[1].as_str(), issuer.seen()[1].parameter("scope")), ("/as/token.oauth2", "a b"));
    let both = federate(&server, &[AUDITOR[0], AUDITOR[1], ("ACCESS_TOKEN", TOKEN)]);
    assert_fails(both.connection(&PingFederate.into()), NotConnected, "set only one");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wrong_password_is_sent_only_once() {
    let server = Server::start(|_| text(401, "")).await;
    let paths = (0..200).map(|number| format!("/oauth/clients/c{number}"));
    for read in read_each(&federate(&server, &AUDITOR), PingFederate, paths).await {
        assert_fails(read, Unauthorized, "PINGFEDERATE_PROVIDER_PASSWORD");
    }
    assert_eq!(server.count(), 1);
}
