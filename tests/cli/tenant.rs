//! A small Okta tenant on loopback, whose objects and faults a test chooses.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};

pub const TOKEN: &str = "marker-api-token";

#[derive(Debug, Clone)]
pub struct Seen {
    pub method: String,
    pub uri: String,
    pub authorization: String,
}

type Fault = Box<dyn Fn(&Seen) -> Option<Response> + Send>;

#[derive(Default)]
struct Content {
    /// Bodies by their path below `/api/v1`. A list holds the bodies directly below its path.
    objects: BTreeMap<String, Value>,
    fault: Option<Fault>,
    seen: Vec<Seen>,
}

/// It stops when it is dropped.
pub struct Tenant {
    pub url: String,
    content: Arc<Mutex<Content>>,
    _runtime: Runtime,
}

impl Tenant {
    pub fn start(objects: impl IntoIterator<Item = (String, Value)>) -> Self {
        let content = Arc::new(Mutex::new(Content { objects: objects.into_iter().collect(), ..Content::default() }));
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let router = Router::new().fallback(answer).with_state(Arc::clone(&content));
        runtime.spawn(async { axum::serve(listener, router).await });
        Self { url, content, _runtime: runtime }
    }

    /// `fault` answers first, where it has an answer.
    pub fn fail(&self, fault: impl Fn(&Seen) -> Option<Response> + Send + 'static) {
        self.content.lock().unwrap().fault = Some(Box::new(fault));
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.content.lock().unwrap().seen.clone()
    }
}

async fn answer(State(content): State<Arc<Mutex<Content>>>, request: Request) -> Response {
    let authorization = request.headers().get("authorization").map_or("", |value| value.to_str().unwrap()).to_owned();
    let seen = Seen { method: request.method().to_string(), uri: request.uri().to_string(), authorization };
    let mut content = content.lock().unwrap();
    content.seen.push(seen.clone());
    if let Some(response) = content.fault.as_ref().and_then(|fault| fault(&seen)) {
        return response;
    }
    let path = request.uri().path().trim_start_matches("/api/v1");
    let last = path.rsplit('/').next().unwrap();
    let is_below = |(other, _): &(&String, &Value)| other.rsplit_once('/').is_some_and(|(list, _)| list == path);
    let items: Vec<&Value> = content.objects.iter().filter(is_below).map(|(_, body)| body).collect();
    match content.objects.get(path) {
        Some(body) => Json(body).into_response(),
        None if last.ends_with(|end: char| end.is_ascii_digit()) => {
            error(404, "E0000007", &format!("Not found: Resource not found: {last} (Object)"))
        }
        None if path == "/groups" || !items.is_empty() => Json(items).into_response(),
        None => error(403, "E0000015", "You do not have permission to access the feature you are requesting"),
    }
}

pub fn error(status: u16, code: &str, summary: &str) -> Response {
    (StatusCode::from_u16(status).unwrap(), Json(json!({"errorCode": code, "errorSummary": summary}))).into_response()
}

pub fn group_id(number: u32) -> String {
    format!("00g{number:017}")
}

pub fn live_group(number: u32, name: &str, description: &str) -> (String, Value) {
    let id = group_id(number);
    let body = json!({"id": id, "type": "OKTA_GROUP", "profile": {"name": name, "description": description}});
    (format!("/groups/{id}"), body)
}
