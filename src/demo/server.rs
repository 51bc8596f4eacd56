//! One loopback server for all three services, which their paths tell apart.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Query, State};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::net::TcpListener;

use super::DemoError;
use super::okta::{self, Okta};
use super::pingfederate::{self, PingFederate};
use super::pingone::{self, PingOne};
use crate::value::Value;

/// Slow enough that results are seen to stream in.
const LATENCY_MILLISECONDS: Range<u64> = 30..130;

/// It serves for as long as the runtime that started it lives.
pub struct Server {
    origin: String,
}

struct Services {
    origin: String,
    okta: Okta,
    pingone: PingOne,
    pingfederate: PingFederate,
}

pub struct Call<'a> {
    pub origin: &'a str,
    /// Below the service's API root.
    pub path: &'a str,
    pub query: &'a HashMap<String, String>,
    pub authorization: &'a str,
}

impl Server {
    pub async fn start() -> Result<Self, DemoError> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(DemoError::Listen)?;
        let origin = format!("http://{}", listener.local_addr().map_err(DemoError::Listen)?);
        let services = Services {
            origin: origin.clone(),
            okta: Okta::load()?,
            pingone: PingOne::load()?,
            pingfederate: PingFederate::load()?,
        };
        let router = Router::new()
            .route(&pingone::token_path(), post(async |headers: HeaderMap| pingone::token(authorization(&headers))))
            .route("/{*path}", get(read))
            .with_state(Arc::new(services));
        tokio::spawn(axum::serve(listener, router).into_future());
        Ok(Self { origin })
    }

    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// The environment that reaches it. No value needs quoting in a shell.
    pub fn variables(&self) -> Vec<(String, String)> {
        let origin = self.origin.as_str();
        let all = [okta::variables(origin), pingone::variables(origin), pingfederate::variables(origin)];
        all.into_iter().flatten().map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }
}

async fn read(
    State(services): State<Arc<Services>>,
    uri: Uri,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
) -> Response {
    tokio::time::sleep(Duration::from_millis(fastrand::u64(LATENCY_MILLISECONDS))).await;
    let call = |path| Call { origin: &services.origin, path, query: &query, authorization: authorization(&headers) };
    if let Some(path) = uri.path().strip_prefix(pingone::ROOT) {
        services.pingone.answer(&call(path))
    } else if let Some(path) = uri.path().strip_prefix(pingfederate::ROOT) {
        services.pingfederate.answer(&call(path))
    } else {
        // Okta also has paths outside its root.
        services.okta.answer(&call(uri.path().strip_prefix(okta::ROOT).unwrap_or(uri.path())))
    }
}

fn authorization(headers: &HeaderMap) -> &str {
    headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

impl Call<'_> {
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }
}

pub fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}

pub fn reply(status: StatusCode, body: &Value) -> Response {
    (status, axum::Json(body)).into_response()
}
