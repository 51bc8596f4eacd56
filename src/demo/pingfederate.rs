//! Answers as PingFederate's admin API does.

use axum::http::StatusCode;
use axum::response::Response;
use serde_json::json;

use super::DemoError;
use super::objects::{Found, NOT_MODELLED, Objects, enveloped};
use super::server::{Call, basic, reply};
use crate::tenant::Service;

pub const ROOT: &str = "/pf-admin-api/v1";
const USER: &str = "auditor";
const PASSWORD: &str = "demo-auditor-password";

pub fn variables(origin: &str) -> Vec<(&str, &str)> {
    vec![
        ("PINGFEDERATE_PROVIDER_HTTPS_HOST", origin),
        ("PINGFEDERATE_PROVIDER_USERNAME", USER),
        ("PINGFEDERATE_PROVIDER_PASSWORD", PASSWORD),
    ]
}

pub struct PingFederate {
    objects: Objects,
}

impl PingFederate {
    pub fn load() -> Result<Self, DemoError> {
        Ok(Self { objects: Objects::load(Service::PingFederate)? })
    }

    pub fn answer(&self, call: &Call) -> Response {
        if call.authorization != basic(USER, PASSWORD) {
            return error(StatusCode::UNAUTHORIZED, "invalid_credentials", "The credentials were not recognized.");
        }
        match self.objects.find(call.path) {
            Found::One(body) => reply(StatusCode::OK, body),
            Found::Many { items, envelope } => reply(StatusCode::OK, &enveloped(items.to_vec(), envelope)),
            Found::Gone { .. } => error(StatusCode::NOT_FOUND, "resource_not_found", "Resource not found."),
            Found::NotModelled => error(StatusCode::BAD_REQUEST, "bad_request", NOT_MODELLED),
        }
    }
}

fn error(status: StatusCode, result: &str, message: &str) -> Response {
    reply(status, &json!({ "resultId": result, "message": message }))
}
