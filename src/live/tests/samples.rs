//! Every catalog sample, read through the real client from a server that answers as the sample's service does.
//!
//! `inspect::samples` hands the bodies straight to the catalog, so it cannot see one that the client would refuse.

use std::sync::Mutex;

use axum::response::{IntoResponse, Response};
use percent_encoding::percent_decode_str;
use serde_json::json;

use super::server::{Seen, okta_error, reply, with};
use super::*;
use crate::catalog::ResourceType;
use crate::catalog::tests::{assert_none, chosen_types};
use crate::inspect::samples::samples_of;
use crate::inspect::testing::{World, state_of};
use crate::inspect::{Finding, Inspector, Inventory, ProjectId};
use crate::live::adapter::without_query;
use crate::tenant::Form;
use crate::value::Secrets;

/// One sample's tenant, and the envelope of each list that reading it has asked for.
#[derive(Default)]
struct Served {
    tenant: Value,
    envelopes: Vec<(String, Option<String>)>,
}

impl Served {
    fn answer(&self, service: Service, seen: &Seen) -> Response {
        let root = match service {
            Service::Okta => "/api/v1",
            Service::PingOne => "/v1",
            Service::PingFederate => "/pf-admin-api/v1",
        };
        let encoded = seen.path.strip_prefix(root).unwrap_or(&seen.path);
        let path = percent_decode_str(encoded).decode_utf8().unwrap();
        let envelope = self.envelopes.iter().find(|(list, _)| list == encoded).map(|(_, envelope)| envelope);
        match (self.tenant.get(&*path).or_else(|| self.tenant.get(encoded)), envelope) {
            (Some(Value::Number(_)), _) => refusal(service),
            (Some(Value::Null), _) => absence(service, &path),
            (Some(Value::String(text)), _) => document(text, seen),
            (Some(Value::Array(items)), Some(envelope)) => page(service, seen, items, envelope.as_deref()),
            (Some(body), _) => reply(200, body.clone()),
            (None, Some(envelope)) => page(service, seen, &self.below(&path), envelope.as_deref()),
            (None, None) if service == Service::PingFederate && path == "/version" => {
                reply(200, json!({"version": "13.0.0.1"}))
            }
            (None, None) => absence(service, &path),
        }
    }

    fn below(&self, list: &str) -> Vec<Value> {
        let is_below = |path: &str| path.rsplit_once('/').is_some_and(|(parent, _)| parent == list);
        let bodies = self.tenant.as_object().unwrap().iter().filter(|(path, body)| is_below(path) && body.is_object());
        bodies.map(|(_, body)| body.clone()).collect()
    }
}

/// XML or PEM, as it is and not as a JSON string.
fn document(text: &str, seen: &Seen) -> Response {
    let media_type = if text.trim_start().starts_with('<') { "application/xml" } else { "application/x-x509-ca-cert" };
    if !seen.header("accept").contains(media_type) && !seen.header("accept").contains("*/*") {
        return reply(406, json!({}));
    }
    ([("content-type", media_type)], text.to_owned()).into_response()
}

/// One item to a page, where the service pages its lists.
fn page(service: Service, seen: &Seen, items: &[Value], envelope: Option<&str>) -> Response {
    let start: usize = seen.parameter("after").parse().unwrap_or(0);
    let end = if service == Service::PingFederate { items.len() } else { items.len().min(start + 1) };
    let names = envelope.into_iter().flat_map(|envelope| envelope.rsplit('.'));
    let mut body = names.fold(json!(items[start..end]), |inner, name| json!({ name: inner }));
    let next = format!("{}{}?after={end}", seen.origin(), seen.path);
    if end == items.len() {
        reply(200, body)
    } else if envelope.is_some() {
        body["_links"] = json!({"next": {"href": next}});
        reply(200, body)
    } else {
        with(reply(200, body), "link", format!("<{next}>; rel=\"next\""))
    }
}

fn absence(service: Service, path: &str) -> Response {
    match service {
        Service::Okta => okta_error(404, "E0000007", &format!("Not found: Resource not found: {}", last_step(path))),
        Service::PingOne => reply(404, json!({"code": "NOT_FOUND"})),
        Service::PingFederate => reply(404, json!({"resultId": "resource_not_found"})),
    }
}

fn last_step(path: &str) -> &str {
    path.rsplit('/').next().unwrap()
}

fn refusal(service: Service) -> Response {
    match service {
        Service::Okta => okta_error(403, "E0000006", "You do not have permission to perform the requested action"),
        Service::PingOne => reply(403, json!({"code": "ACCESS_FAILED"})),
        Service::PingFederate => reply(403, json!({"message": "Forbidden"})),
    }
}

fn connected(server: &Server) -> Live {
    live(&[
        ("STATEMEND_OKTA_URL", &server.url),
        ("OKTA_API_TOKEN", TOKEN),
        ("STATEMEND_PINGONE_API_URL", &server.url),
        ("PINGONE_API_ACCESS_TOKEN", TOKEN),
        ("PINGFEDERATE_PROVIDER_HTTPS_HOST", &server.url),
        ("PINGFEDERATE_PROVIDER_ACCESS_TOKEN", TOKEN),
    ])
}

async fn finding_over_http(server: &Server, served: &Mutex<Served>, inventory: &Inventory, address: &str) -> Finding {
    let (secrets, today) = (Secrets::default(), jiff::civil::date(2030, 1, 1));
    let question = |answers: &Answers| {
        let inspector = Inspector { inventory, answers, secrets: &secrets, rules: &[], today };
        let outcome = inspector.finding(inventory.get(ProjectId::FIRST, address).unwrap());
        if let Err(Halt::Pending(needs)) = &outcome {
            for request in needs.iter().map(|need| &need.request) {
                if let Form::List { envelope } = &request.form {
                    let list = (without_query(&request.path).to_owned(), envelope.as_deref().map(str::to_owned));
                    served.lock().unwrap().envelopes.push(list);
                }
            }
        }
        outcome
    };
    let found = connected(server).ask(question).await;
    found.unwrap_or_else(|failure| panic!("{address}: {failure}"))
}

/// What a finding claims. A failure's words come from the server, so they are left out.
fn claims(finding: &Finding) -> String {
    let changes: Vec<_> = finding.changes.iter().map(|change| (change.path.to_string(), change.kind)).collect();
    let unchecked: Vec<_> = finding.unchecked.iter().map(ToString::to_string).collect();
    format!("{:?} {changes:?}, unchecked {unchecked:?}", finding.status)
}

async fn demand_the_same_findings(service: Service) {
    let served = Arc::new(Mutex::new(Served::default()));
    let shared = Arc::clone(&served);
    let server = Server::start(move |seen| shared.lock().unwrap().answer(service, seen)).await;
    let mut problems = Vec::new();
    for resource_type @ ResourceType { name, .. } in chosen_types().filter(|found| found.service == service) {
        let address = format!("{name}.it");
        for sample in samples_of(resource_type) {
            let states = vec![state_of(&[(&address, sample.attributes)])];
            let expected = claims(&World::new(states.clone(), sample.tenant.clone()).finding(&address));
            *served.lock().unwrap() = Served { tenant: sample.tenant, envelopes: Vec::new() };
            let found = finding_over_http(&server, &served, &Inventory::new(states), &address).await;
            if claims(&found) != expected {
                let (about, failure) = (&sample.about, &found.failure);
                problems.push(format!("{name} ({about}): {} {failure:?}, and not {expected}", claims(&found)));
            }
        }
    }
    assert_none(&problems);
}

#[tokio::test]
async fn okta_catalog_samples_read_the_same_over_http() {
    demand_the_same_findings(Service::Okta).await;
}

#[tokio::test]
async fn pingone_catalog_samples_read_the_same_over_http() {
    demand_the_same_findings(Service::PingOne).await;
}

#[tokio::test]
async fn pingfederate_catalog_samples_read_the_same_over_http() {
    demand_the_same_findings(Service::PingFederate).await;
}
