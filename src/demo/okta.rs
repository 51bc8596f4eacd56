//! Answers as Okta does: pages joined by `Link`, rate-limit headers, error codes and the System Log.

use std::sync::{Mutex, PoisonError};

use axum::http::StatusCode;
use axum::http::header::LINK;
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use super::DemoError;
use super::events::Events;
use super::objects::{Found, NOT_MODELLED, Objects, enveloped};
use super::server::{Call, reply};
use crate::tenant::Service;
use crate::value::Value;

pub const ROOT: &str = "/api/v1";
const TOKEN: &str = "demo-okta-token";
/// Small, so that the groups take several pages.
const LARGEST_PAGE: usize = 25;
const REQUESTS_A_MINUTE: u32 = 6000;
const USED_BY_OTHER_CLIENTS: u32 = 900;

pub fn variables(origin: &str) -> Vec<(&str, &str)> {
    vec![("STATEMEND_OKTA_URL", origin), ("OKTA_API_TOKEN", TOKEN)]
}

pub struct Okta {
    objects: Objects,
    log: Events,
    window: Mutex<Window>,
}

/// One rate bucket for the whole org.
#[derive(Default, Clone, Copy)]
struct Window {
    resets_at: i64,
    used: u32,
}

impl Okta {
    pub fn load() -> Result<Self, DemoError> {
        Ok(Self {
            objects: Objects::load(Service::Okta)?,
            log: Events::load(Service::Okta, "published")?,
            window: Mutex::default(),
        })
    }

    pub fn answer(&self, call: &Call) -> Response {
        if call.authorization.strip_prefix("SSWS ") != Some(TOKEN) {
            return error(StatusCode::UNAUTHORIZED, "E0000011", "Invalid token provided");
        }
        let Window { resets_at, used } = self.count_request();
        let response = if used > REQUESTS_A_MINUTE {
            error(StatusCode::TOO_MANY_REQUESTS, "E0000047", "API call exceeded rate limit due to too many requests.")
        } else {
            self.read(call)
        };
        let headers = [
            ("x-rate-limit-limit", REQUESTS_A_MINUTE.to_string()),
            ("x-rate-limit-remaining", REQUESTS_A_MINUTE.saturating_sub(used).to_string()),
            ("x-rate-limit-reset", resets_at.to_string()),
        ];
        (headers, response).into_response()
    }

    fn count_request(&self) -> Window {
        let now = Timestamp::now().as_second();
        let mut window = self.window.lock().unwrap_or_else(PoisonError::into_inner);
        if now >= window.resets_at {
            *window = Window { resets_at: now + 60, used: USED_BY_OTHER_CLIENTS };
        }
        window.used += 1;
        *window
    }

    fn read(&self, call: &Call) -> Response {
        if call.path == "/logs" {
            let events = self.log.matching("target", call.parameter("filter").unwrap_or_default());
            return reply(StatusCode::OK, &events.into());
        }
        match self.objects.find(call.path) {
            Found::One(body) => reply(StatusCode::OK, body),
            Found::Many { items, envelope } => page(call, items, envelope),
            Found::Gone { list, id } => {
                let summary = format!("Not found: Resource not found: {id} ({})", kind_in(list));
                error(StatusCode::NOT_FOUND, "E0000007", &summary)
            }
            Found::NotModelled => error(StatusCode::BAD_REQUEST, "E0000001", NOT_MODELLED),
        }
    }
}

fn page(call: &Call, items: &[Value], envelope: Option<&str>) -> Response {
    let number = |name| call.parameter(name).and_then(|text| text.parse::<usize>().ok());
    let (start, size) = (number("after").unwrap_or(0), number("limit").unwrap_or(LARGEST_PAGE).clamp(1, LARGEST_PAGE));
    let wanted = call.parameter("type");
    let mut rest = items.iter().filter(|item| wanted.is_none_or(|wanted| item["type"] == wanted)).skip(start);
    let body = enveloped(rest.by_ref().take(size).cloned().collect(), envelope);
    let next = rest.next().map(|_| {
        let only = wanted.map(|wanted| format!("&type={}", utf8_percent_encode(wanted, NON_ALPHANUMERIC)));
        let query = format!("after={}&limit={size}{}", start + size, only.unwrap_or_default());
        [(LINK, format!("<{}{ROOT}{}?{query}>; rel=\"next\"", call.origin, call.path))]
    });
    (next, reply(StatusCode::OK, &body)).into_response()
}

/// What Okta's errors call the objects of a list.
fn kind_in(list: &str) -> &'static str {
    match list {
        "apps" => "AppInstance",
        "authorizationServers" => "AuthorizationServer",
        "groups" => "UserGroup",
        "policies" => "Policy",
        "roles" => "RoleAssignment",
        "rules" => "PolicyRule",
        "users" => "User",
        _ => "Resource",
    }
}

fn error(status: StatusCode, code: &str, summary: &str) -> Response {
    reply(status, &json!({ "errorCode": code, "errorSummary": summary, "errorLink": code, "errorCauses": [] }))
}
