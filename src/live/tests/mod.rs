//! `Live` against real servers on loopback.

mod faults;
mod memory;
mod network;
mod okta;
mod ping;
mod private_key;
mod rates;
mod samples;
mod scheduling;
mod server;
mod snapshots;

use std::sync::Arc;
use std::time::Duration;

use self::server::Server;
use super::limits::Limits;
use super::{Live, MemoryLimit, Settings, Urgency};
use crate::tenant::{Answers, Failure, FailureKind, Halt, Membership, Request, Service, Tenant};
use crate::value::Value;

const TOKEN: &str = "marker-token-5d1c";

/// The stated limits, without the pauses.
const BRISK: Limits = Limits {
    backoff: Duration::from_millis(1),
    patience: Duration::ZERO,
    cooldown: Duration::from_secs(600),
    ..Limits::STATED
};

type Read = Result<Option<Arc<Value>>, Failure>;

fn settings(variables: &[(&str, &str)]) -> Settings {
    let variables = variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    Settings { variables, ..Settings::default() }
}

fn live(variables: &[(&str, &str)]) -> Live {
    Live::with_limits(settings(variables), BRISK)
}

fn okta_within(server: &Server, limits: Limits) -> Live {
    Live::with_limits(settings(&[("STATEMEND_OKTA_URL", &server.url), ("OKTA_API_TOKEN", TOKEN)]), limits)
}

fn okta(server: &Server) -> Live {
    okta_within(server, BRISK)
}

async fn get(live: &Live, tenant: impl Into<Tenant>, path: &str) -> Read {
    let request = Request::document(&tenant.into(), path);
    live.ask(|answers| answers.document(request.clone(), None)).await
}

/// The IDs in a list.
async fn list(live: &Live, service: Service, path: &str, envelope: Option<&str>) -> Result<Vec<String>, Failure> {
    let listing = live.ask(|answers| answers.list(Request::list(&service.into(), path, envelope))).await?.unwrap();
    Ok(listing.values().map(|item| item["id"].as_str().unwrap().to_owned()).collect())
}

fn group(number: &usize, answers: &Answers) -> Result<Option<Arc<Value>>, Halt> {
    let (tenant, id) = (Service::Okta.into(), format!("g{number}"));
    let request = Request::document(&tenant, format!("/groups/{id}"));
    let list = Request::list(&tenant, "/groups", None);
    answers.document(request, Some(Membership { list, id_field: "id".to_owned(), id }))
}

/// Reads groups that the list could supply, and checks that each is resolved once and as itself.
async fn read_groups(live: &Live, numbers: impl IntoIterator<Item = usize>) -> Vec<Read> {
    let numbers: Vec<_> = numbers.into_iter().collect();
    let (count, mut results) = (numbers.len(), Vec::new());
    let done = |number, result: Read| {
        if let Ok(Some(body)) = &result {
            assert_eq!(body["id"], format!("g{number}"));
        }
        results.push(result);
    };
    live.resolve(numbers, Urgency::Normal, group, done).await;
    assert_eq!(results.len(), count);
    results
}

/// Reads documents that no list supplies.
async fn read_each(live: &Live, service: Service, paths: impl IntoIterator<Item = String>) -> Vec<Read> {
    let mut results = Vec::new();
    let ask = |path: &String, answers: &Answers| answers.document(Request::document(&service.into(), path), None);
    live.resolve(paths.into_iter().collect(), Urgency::Normal, ask, |_, result| results.push(result)).await;
    results
}

/// How many were found, gone and unreadable.
fn tally(results: &[Read]) -> [usize; 3] {
    let count = |is: fn(&Read) -> bool| results.iter().filter(|result| is(result)).count();
    [count(|read| matches!(read, Ok(Some(_)))), count(|read| matches!(read, Ok(None))), count(Result::is_err)]
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T, Failure>, kind: FailureKind, words: &str) {
    let failure = result.unwrap_err();
    assert!(failure.kind == kind && failure.message.contains(words), "{failure:?} is not {kind:?} with {words:?}");
    assert!(!failure.message.contains(TOKEN), "{failure}");
}

impl super::Live {
    fn hides(&self, secret: &str) -> bool {
        *self.scheduler.tenants.vault.0.mask(secret.to_owned()) == crate::value::MASK
    }
}
