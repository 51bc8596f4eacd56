//! Okta's variables, aliases, paths, errors and System Log.

use serde_json::json;

use super::server::{groups, okta_error, reply, text, with};
use super::*;
use crate::tenant::FailureKind::{Forbidden, NotConnected, Unavailable};

fn with_block(variables: &[(&str, &str)], arguments: &[(&str, &str)]) -> Live {
    let literals = [(Service::Okta.into(), settings(arguments).variables)].into();
    Live::with_limits(Settings { literals, ..settings(variables) }, BRISK)
}

#[test]
fn the_org_comes_from_the_variables_or_the_block_but_never_from_one_against_the_other() {
    let block = [("org_name", "acme"), ("base_url", "okta.example")];
    let connection = |more: &[(&str, &str)], block| {
        with_block(&[&[("OKTA_API_TOKEN", TOKEN)], more].concat(), block).connection(&Service::Okta.into())
    };
    assert_eq!(connection(&[], &block).unwrap().host, "acme.okta.example");
    assert_eq!(connection(&[("OKTA_ORG_NAME", "ACME\r")], &block).unwrap().host, "acme.okta.example");
    assert_eq!(connection(&[("OKTA_ORG_NAME", "acme")], &[]).unwrap().host, "acme.okta.com");
    assert_fails(connection(&[("OKTA_ORG_NAME", "staging")], &block), NotConnected, "another tenant");
    assert_fails(connection(&[("OKTA_BASE_URL", "preview.example")], &block), NotConnected, "another tenant");
    assert_fails(connection(&[("OKTA_ORG_NAME", "other.example/")], &[]), NotConnected, "bare name");
    let diverted = connection(&[("STATEMEND_OKTA_URL", "https://staging.okta.example")], &block).unwrap();
    assert!(diverted.warnings[0].contains("staging.okta.example, but the org is acme.okta.example"));
}

#[test]
fn what_is_missing_or_unsafe_is_named() {
    let connection = |variables: &[(&str, &str)]| live(variables).connection(&Service::Okta.into());
    assert_fails(connection(&[]), NotConnected, "OKTA_ORG_NAME and OKTA_BASE_URL, and OKTA_API_TOKEN");
    assert_fails(connection(&[("OKTA_ORG_NAME", "acme"), ("OKTA_API_TOKEN", "")]), NotConnected, "set OKTA_API_TOKEN");
    assert_fails(connection(&[("OKTA_ORG_NAME", "acme"), ("OKTA_API_TOKEN", "a\nb")]), NotConnected, "line break");
    let with_password = format!("https://user:{TOKEN}@acme.example");
    for (url, words) in [
        ("http://acme.example", "without TLS"),
        ("http://127.0.0.1.example", "without TLS"),
        ("acme.example", "not a URL"),
        (&with_password, "password"),
    ] {
        assert_fails(connection(&[("OKTA_HTTP_PROXY", url), ("OKTA_API_TOKEN", TOKEN)]), NotConnected, words);
    }
}

#[tokio::test]
async fn an_alias_is_read_only_through_its_own_variables() {
    let (main, europe) = (Server::start(|seen| groups(1, seen)).await, Server::start(|seen| groups(1, seen)).await);
    let alias = |name: &str| Tenant { service: Service::Okta, alias: Some(name.to_owned()) };
    let variables = settings(&[
        ("STATEMEND_OKTA_URL", &main.url),
        ("OKTA_API_TOKEN", TOKEN),
        ("EU_STATEMEND_OKTA_URL", &europe.url),
        ("EU_OKTA_API_TOKEN", "second-in-line"),
        ("EU_OKTA_ACCESS_TOKEN", "european-token"),
    ]);
    let prefixes = [(alias("eu"), "EU_".to_owned()), (alias("us"), "US_".to_owned())].into();
    let live = Live::new(Settings { prefixes, ..variables });
    assert!(["european-token", TOKEN, "second-in-line"].iter().all(|secret| live.hides(secret)));
    assert!(get(&live, alias("eu"), "/groups/g0").await.is_ok());
    assert_fails(get(&live, alias("us"), "/groups/g0").await, NotConnected, "US_OKTA_API_TOKEN");
    assert_fails(get(&live, alias("asia-1"), "/groups/g0").await, NotConnected, r#"`"okta.asia-1" = "ASIA_1_"`"#);
    assert_eq!((main.count(), europe.seen()[0].header("authorization")), (0, "Bearer european-token"));
}

#[tokio::test]
async fn links_to_the_org_are_followed_through_the_url_that_stands_in_for_it() {
    let server = Server::start(|seen| match seen.parameter("after") {
        "" => {
            let links = "<https://acme.okta.example/a,b>; rel=self, <https://acme.okta.example/api/v1/groups?after=1>; REL=next";
            with(reply(200, json!([{"id": "g0"}])), "link", links)
        }
        _ => groups(2, seen),
    })
    .await;
    let block = [("org_name", "acme"), ("base_url", "okta.example")];
    let live = with_block(&[("OKTA_HTTP_PROXY", &server.url), ("OKTA_API_TOKEN", TOKEN)], &block);
    assert_eq!(list(&live, Service::Okta, "/groups", None).await.unwrap(), ["g0", "g1"]);
}

#[tokio::test]
async fn a_link_may_name_the_orgs_admin_host_but_no_other_orgs() {
    for (host, is_followed) in [("acme-admin.okta.example", true), ("other-admin.okta.example", false)] {
        let server = Server::start(move |seen| match seen.parameter("after") {
            "" => with(
                reply(200, json!([{"id": "g0"}])),
                "link",
                format!("<https://{host}/api/v1/groups?after=1>; rel=next"),
            ),
            _ => groups(2, seen),
        })
        .await;
        let block = [("org_name", "acme"), ("base_url", "okta.example")];
        let live = with_block(&[("OKTA_HTTP_PROXY", &server.url), ("OKTA_API_TOKEN", TOKEN)], &block);
        let listed = list(&live, Service::Okta, "/groups", None).await;
        if is_followed {
            assert_eq!(listed.unwrap(), ["g0", "g1"]);
        } else {
            assert_fails(listed, Unavailable, "another origin");
        }
    }
}

#[tokio::test]
async fn one_invalid_session_leaves_other_kinds_readable() {
    let server = Server::start(|seen| match seen.path.as_str() {
        "/api/v1/org/factors" => okta_error(403, "E0000005", "Invalid session"),
        _ => groups(1, seen),
    })
    .await;
    let live = live(&[("STATEMEND_OKTA_URL", &server.url), ("OKTA_ACCESS_TOKEN", TOKEN)]);
    assert_fails(get(&live, Service::Okta, "/org/factors").await, FailureKind::Unauthorized, "Invalid session");
    assert!(get(&live, Service::Okta, "/groups/g0").await.unwrap().is_some());
}

#[tokio::test]
async fn special_paths_have_their_own_root_form_and_paging() {
    let server = Server::start(|seen| match (seen.path.as_str(), seen.parameter("after")) {
        ("/oauth2/v1/clients/c1/roles", _) => reply(200, json!([{"id": "r1"}])),
        ("/api/v1/iam/roles", "") => reply(200, json!({"roles": [], "_links": {"next": {"href": "?after=1"}}})),
        ("/api/v1/iam/roles", _) => reply(200, json!({"roles": [{"id": "r2"}]})),
        ("/api/v1/apps/a1/sso/saml/metadata", _) if seen.header("accept") == "application/xml" => {
            text(200, "<Entity/>")
        }
        _ => text(200, "<html></html>"),
    });
    let live = okta(&server.await);
    assert_eq!(list(&live, Service::Okta, "/oauth2/v1/clients/c1/roles", None).await.unwrap(), ["r1"]);
    assert_eq!(list(&live, Service::Okta, "/iam/roles", Some("roles")).await.unwrap(), ["r2"]);
    assert_eq!(*get(&live, Service::Okta, "/apps/a1/sso/saml/metadata?kid=k").await.unwrap().unwrap(), "<Entity/>");
    assert_fails(get(&live, Service::Okta, "/apps/a2/sso/saml/metadata").await, Unavailable, "not whole XML");
}

#[tokio::test]
async fn gone_needs_the_id_of_the_object_or_a_parent() {
    let cases = [
        ("/groups/g1", 404, "E0000007", "g1 (UserGroup)", None),
        ("/groups/g1/roles/r1", 404, "E0000007", "g1 (UserGroup)", None),
        ("/users/ops%40example.com", 404, "E0000007", "ops@example.com (User)", None),
        ("/apps/a1/keys?kid=k1", 404, "E0000007", "k1 (Key)", None),
        ("/domains/d1", 404, "E0000163", "", None),
        ("/groups/g1", 404, "E0000007", "g11 (UserGroup)", Some((Unavailable, "does not prove"))),
        ("/groups/g1", 404, "E0000007", " (UserGroup)", Some((Unavailable, "does not prove"))),
        ("/groups/g1", 404, "E0000008", "g1", Some((Unavailable, "does not prove"))),
        ("/internal/apps/a1/settings", 404, "E0000007", "a1 (App)", Some((Unavailable, "internal API"))),
        ("/internal/apps/a1/settings", 401, "E0000011", "", Some((Unavailable, "internal API"))),
        ("/authorizationServers/default", 401, "E0000015", "", Some((Forbidden, "lacks this feature"))),
        ("/groups/g1/roles", 403, "E0000006", "", Some((Forbidden, "Super Administrator"))),
        ("/zones/z1", 403, "E0000006", "", Some((Forbidden, "Read-only Administrator"))),
    ];
    for (path, status, code, named, refusal) in cases {
        let server = Server::start(move |seen| match seen.number {
            0 => okta_error(status, code, &format!("Not found: Resource not found: {named}")),
            _ => groups(1, seen),
        });
        let live = okta(&server.await);
        match (get(&live, Service::Okta, path).await, refusal) {
            (read, Some((kind, words))) => assert_fails(read, kind, words),
            (read, None) => assert_eq!(read, Ok(None), "{path}"),
        }
        assert!(get(&live, Service::Okta, "/groups/g0").await.is_ok(), "{path} stopped other reads");
    }
}

#[tokio::test]
async fn the_system_log_says_who_changed_an_object() {
    let server = Server::start(|_| {
        let change = json!({
            "published": "2026-03-02T10:00:00.000Z",
            "eventType": "group.profile.update",
            "actor": {"displayName": "Help\u{1b}desk", "alternateId": "helpdesk@example.com", "type": "User"},
            "outcome": {"result": "SUCCESS"},
            "client": {"userAgent": {"rawUserAgent": format!("curl {TOKEN}")}},
        });
        reply(200, json!([{"published": "2026-03-01T10:00:00.000Z"}, change]))
    })
    .await;
    let (live, tenant) = (okta(&server), Service::Okta.into());
    let events = live.who_changed(&tenant, "g1&x", None).await.unwrap();
    let latest = &events[0];
    assert_eq!(
        [&latest.at.to_string(), &latest.actor, &latest.what, &latest.outcome, &latest.client],
        [
            "2026-03-02T10:00:00Z",
            "Help\\u001bdesk (helpdesk@example.com)",
            "group.profile.update",
            "SUCCESS",
            "curl (secret)"
        ]
    );
    let seen = &server.seen()[0];
    assert!(
        seen.path == "/api/v1/logs" && seen.parameter("filter").starts_with("target.id eq \"g1&x\" and (eventType sw ")
    );
    let [since, until] = ["since", "until"].map(|name| seen.parameter(name).parse::<jiff::Timestamp>().unwrap());
    assert_eq!((until.duration_since(since).as_hours(), seen.parameter("until").len()), (90 * 24, 24));
    assert_fails(live.who_changed(&tenant, "x\" or actor.id pr", None).await, NotConnected, "cannot be searched");
    assert_eq!((events.len(), server.count()), (2, 1));
}

#[tokio::test]
async fn the_other_apis_are_beside_the_management_api() {
    let server = Server::start(|_| reply(200, json!({}))).await;
    let live = okta(&server);
    let paths = ["/governance/api/v1/labels/l1", "/integrations/api/v1/api-services/a1", "/api/internal/org/settings"];
    for path in paths {
        get(&live, Service::Okta, path).await.unwrap();
    }
    assert_eq!(server.paths(), paths);
}

#[tokio::test]
async fn a_private_api_is_not_asked_with_an_oauth_token() {
    let server = Server::start(|_| reply(200, json!({}))).await;
    let live = live(&[("STATEMEND_OKTA_URL", &server.url), ("OKTA_ACCESS_TOKEN", TOKEN)]);
    assert_fails(get(&live, Service::Okta, "/internal/apps/a1/settings").await, Unavailable, "API token");
    assert_eq!(server.count(), 0);
}
