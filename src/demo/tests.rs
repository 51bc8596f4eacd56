//! The server, as the product's own client and as any other client meet it.

use std::collections::HashMap;

use reqwest::{Client, Method, StatusCode};

use super::{Server, read_json};
use crate::live::{Live, Settings};
use crate::tenant::Service;
use crate::value::Value;

fn live(server: &Server) -> Live {
    Live::new(Settings { variables: server.variables().into_iter().collect(), ..Settings::default() })
}

async fn send(server: &Server, method: Method, path: &str, authorization: &str) -> reqwest::Response {
    let request = Client::builder().no_proxy().build().unwrap().request(method, format!("{}{path}", server.origin()));
    request.header("authorization", authorization).send().await.unwrap()
}

fn okta_token(server: &Server) -> String {
    format!("SSWS {}", HashMap::<_, _>::from_iter(server.variables())["OKTA_API_TOKEN"])
}

fn stored_id(type_name: &str, name: &str) -> String {
    let state: Value = read_json("project/terraform.tfstate").unwrap();
    let is_wanted = |resource: &&Value| resource["type"] == type_name && resource["name"] == name;
    let resource = state["resources"].as_array().unwrap().iter().find(is_wanted).unwrap();
    resource["instances"][0]["attributes"]["id"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn nothing_can_be_changed_and_nothing_read_without_credentials() {
    let server = Server::start().await.unwrap();
    for path in ["/api/v1/groups", "/v1/environments", "/pf-admin-api/v1/version"] {
        assert_eq!(send(&server, Method::GET, path, "Bearer wrong").await.status(), StatusCode::UNAUTHORIZED);
        for method in [Method::POST, Method::PUT, Method::DELETE] {
            let response = send(&server, method, path, &okta_token(&server)).await;
            assert_eq!(response.status(), StatusCode::METHOD_NOT_ALLOWED);
        }
    }
}

#[tokio::test]
async fn okta_keeps_a_filter_across_pages_and_counts_requests() {
    let server = Server::start().await.unwrap();
    let (mut next, mut types, mut remaining) =
        (Some("/api/v1/policies?type=OKTA_SIGN_ON&limit=1".to_owned()), vec![], vec![]);
    while let Some(path) = next {
        let response = send(&server, Method::GET, &path, &okta_token(&server)).await;
        let header = |name| Some(response.headers().get(name)?.to_str().unwrap());
        remaining.push(header("x-rate-limit-remaining").unwrap().parse::<u32>().unwrap());
        next = header("link").map(|link| link.split(['<', '>']).nth(1).unwrap().replace(server.origin(), ""));
        types.extend(response.json::<Vec<Value>>().await.unwrap().iter().map(|policy| policy["type"].clone()));
    }
    assert_eq!(types, ["OKTA_SIGN_ON"; 2]);
    assert_eq!(remaining, [remaining[0], remaining[0] - 1]);
}

#[tokio::test]
async fn the_logs_say_who_changed_each_object_that_is_a_finding() {
    let server = Server::start().await.unwrap();
    let live = live(&server);
    for (service, type_name, name, latest) in [
        (Service::Okta, "okta_group_role", "read_only", "group.privilege.revoke"),
        (Service::Okta, "okta_group", "interns", "group.lifecycle.delete"),
        (Service::Okta, "okta_group", "finance", "group.profile.update"),
        (Service::Okta, "okta_group_memberships", "it_admins", "group.user_membership.add"),
        (Service::Okta, "okta_group_rule", "interns", "policy.rule.invalidate"),
        (Service::Okta, "okta_app_oauth", "portal", "application.lifecycle.update"),
        (Service::PingOne, "pingone_environment", "shop", "ENVIRONMENT.UPDATED"),
    ] {
        let events = live.who_changed(&service.into(), &stored_id(type_name, name), None).await.unwrap();
        assert!(events[0].what.starts_with(latest) && !events[0].actor.is_empty(), "{name}: {events:?}");
    }
    let untouched = live.who_changed(&Service::Okta.into(), &stored_id("okta_group", "sales"), None).await;
    assert_eq!(untouched.unwrap(), []);
}
