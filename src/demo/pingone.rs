//! Answers as PingOne does: a worker's token, lists under `_embedded`, and the audit activities.

use axum::http::StatusCode;
use axum::response::Response;
use serde_json::json;

use super::DemoError;
use super::events::Events;
use super::objects::{Found, NOT_MODELLED, Objects, enveloped};
use super::server::{Call, basic, reply};
use crate::tenant::Service;
use crate::value::Value;

pub const ROOT: &str = "/v1";
const ENVIRONMENT: &str = "7c1d52e4-3b8a-4f60-9d27-5ae0c4b1f983";
const WORKER: &str = "2f9b6a10-84de-4c35-b7f1-0d63e8a95c42";
const WORKER_SECRET: &str = "demo-worker-secret";
const TOKEN: &str = "demo-pingone-token";

pub fn variables(origin: &str) -> Vec<(&str, &str)> {
    vec![
        ("STATEMEND_PINGONE_API_URL", origin),
        ("STATEMEND_PINGONE_AUTH_URL", origin),
        ("PINGONE_ENVIRONMENT_ID", ENVIRONMENT),
        ("PINGONE_CLIENT_ID", WORKER),
        ("PINGONE_CLIENT_SECRET", WORKER_SECRET),
    ]
}

pub fn token_path() -> String {
    format!("/{ENVIRONMENT}/as/token")
}

pub fn token(authorization: &str) -> Response {
    if authorization == basic(WORKER, WORKER_SECRET) {
        reply(StatusCode::OK, &json!({ "access_token": TOKEN, "token_type": "Bearer", "expires_in": 3600 }))
    } else {
        reply(StatusCode::UNAUTHORIZED, &json!({ "error": "invalid_client" }))
    }
}

pub struct PingOne {
    objects: Objects,
    activities: Events,
}

impl PingOne {
    pub fn load() -> Result<Self, DemoError> {
        Ok(Self {
            objects: Objects::load(Service::PingOne)?,
            activities: Events::load(Service::PingOne, "recordedAt")?,
        })
    }

    pub fn answer(&self, call: &Call) -> Response {
        if call.authorization.strip_prefix("Bearer ") != Some(TOKEN) {
            return error(StatusCode::UNAUTHORIZED, "ACCESS_FAILED", "You do not have access to this resource.");
        }
        if call.path == format!("/environments/{ENVIRONMENT}/activities") {
            let activities = self.activities.matching("resources", call.parameter("filter").unwrap_or_default());
            return list(call, activities, None);
        }
        match self.objects.find(call.path) {
            Found::One(body) => reply(StatusCode::OK, body),
            Found::Many { items, envelope } => list(call, items.to_vec(), envelope),
            Found::Gone { .. } => error(StatusCode::NOT_FOUND, "NOT_FOUND", "The requested resource was not found."),
            Found::NotModelled => error(StatusCode::BAD_REQUEST, "INVALID_REQUEST", NOT_MODELLED),
        }
    }
}

/// Most envelopes are named after the last step of the path.
fn list(call: &Call, items: Vec<Value>, envelope: Option<&str>) -> Response {
    let usual = format!("_embedded.{}", call.path.rsplit('/').next().unwrap_or_default());
    let count = items.len();
    let mut body = enveloped(items, Some(envelope.unwrap_or(&usual)));
    body["_links"] = json!({ "self": { "href": format!("{}{ROOT}{}", call.origin, call.path) } });
    body["count"] = count.into();
    body["size"] = count.into();
    reply(StatusCode::OK, &body)
}

fn error(status: StatusCode, code: &str, message: &str) -> Response {
    reply(status, &json!({ "code": code, "message": message }))
}
