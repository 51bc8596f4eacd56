//! A loopback server that records what it is asked, and answers as a test says.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::serve::Listener;
use reqwest::Url;
use serde_json::{Value, json};
use tokio::net::TcpListener;

#[derive(Debug, Clone)]
pub struct Seen {
    /// How many requests came before.
    pub number: usize,
    pub method: Method,
    pub path: String,
    /// The query's parameters, or the form's.
    pub parameters: HashMap<String, String>,
    pub headers: HeaderMap,
}

impl Seen {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn parameter(&self, name: &str) -> &str {
        self.parameters.get(name).map_or("", String::as_str)
    }

    pub fn origin(&self) -> String {
        format!("http://{}", self.header("host"))
    }
}

pub struct Server {
    pub url: String,
    pub port: u16,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Server {
    pub async fn start(answer: impl Fn(&Seen) -> Response + Send + Sync + 'static) -> Self {
        Self::on(bind().await, answer)
    }

    pub fn on(
        listener: impl Listener<Addr = std::net::SocketAddr>,
        answer: impl Fn(&Seen) -> Response + Send + Sync + 'static,
    ) -> Self {
        let port = listener.local_addr().unwrap().port();
        let seen = Arc::new(Mutex::new(Vec::new()));
        let (log, answer) = (Arc::clone(&seen), Arc::new(answer));
        let handler = async move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
            let encoded = Url::parse(&format!("http://localhost/?{}", uri.query().unwrap_or(&body))).unwrap();
            let parameters = encoded.query_pairs().into_owned().collect();
            let mut log = log.lock().unwrap();
            let request = Seen { number: log.len(), method, path: uri.path().to_owned(), parameters, headers };
            log.push(request.clone());
            answer(&request)
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(handler)).into_future());
        Self { url: format!("http://127.0.0.1:{port}"), port, seen }
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub fn paths(&self) -> Vec<String> {
        self.seen().into_iter().map(|seen| seen.path).collect()
    }

    pub fn count(&self) -> usize {
        self.seen.lock().unwrap().len()
    }
}

pub async fn bind() -> TcpListener {
    TcpListener::bind("127.0.0.1:0").await.unwrap()
}

pub fn reply(status: u16, body: Value) -> Response {
    (StatusCode::from_u16(status).unwrap(), axum::Json(body)).into_response()
}

pub fn text(status: u16, body: &'static str) -> Response {
    (StatusCode::from_u16(status).unwrap(), axum::response::Html(body)).into_response()
}

pub fn with(mut response: Response, name: &'static str, value: impl ToString) -> Response {
    response.headers_mut().append(name, value.to_string().parse().unwrap());
    response
}

/// The same response, with its body kept back until `release` is ready.
pub fn held(response: Response, release: impl Future + Send + 'static) -> Response {
    response.map(|body| {
        Body::from_stream(futures_util::stream::once(async move {
            release.await;
            axum::body::to_bytes(body, usize::MAX).await
        }))
    })
}

pub fn streamed(chunks: impl futures_util::Stream<Item = std::io::Result<Bytes>> + Send + 'static) -> Response {
    Response::new(Body::from_stream(chunks))
}

pub fn okta_error(status: u16, code: &str, summary: &str) -> Response {
    reply(status, json!({"errorCode": code, "errorSummary": summary, "errorCauses": []}))
}

/// An Okta org whose groups are `g0`, `g1` and so on, 200 to a page.
pub fn groups(count: usize, seen: &Seen) -> Response {
    let group = |number: usize| json!({"id": format!("g{number}")});
    if let Some(id) = seen.path.strip_prefix("/api/v1/groups/") {
        return match id[1..].parse().ok().filter(|number| *number < count) {
            Some(number) => reply(200, group(number)),
            None => okta_error(404, "E0000007", &format!("Not found: Resource not found: {id} (UserGroup)")),
        };
    }
    let start = seen.parameter("after").parse().unwrap_or(0);
    let end = count.min(start + 200);
    let link = |after, relation| format!("<{}{}?after={after}>; rel=\"{relation}\"", seen.origin(), seen.path);
    let page = with(reply(200, (start..end).map(group).collect()), "link", link(start, "self"));
    if end < count { with(page, "link", link(end, "next")) } else { page }
}
