//! A loopback server with an adjustable latency: Okta's lists, in pages of 200, and single reads of Okta and PingFederate.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

use crate::Outcome;

const PAGE: usize = 200;

pub struct Tenant {
    pub url: String,
    data: Arc<Data>,
    _server: Runtime,
}

/// Items are kept as text, so that serving them costs the measured machine little.
struct Data {
    url: String,
    lists: HashMap<String, Vec<String>>,
    items: HashMap<String, String>,
    latency_ms: AtomicU64,
    requests: AtomicUsize,
    refuses_other_lists: AtomicBool,
}

impl Tenant {
    /// `lists` maps paths after the API's root to their items.
    pub fn serve(lists: HashMap<String, Vec<Value>>) -> Outcome<Self> {
        let server = Runtime::new()?;
        let listener = server.block_on(TcpListener::bind("127.0.0.1:0"))?;
        let url = format!("http://{}", listener.local_addr()?);
        let entries = lists.iter().flat_map(|(path, items)| items.iter().map(move |item| (path, item)));
        let items = entries
            .map(|(path, item)| (format!("{path}/{}", item["id"].as_str().unwrap_or_default()), item.to_string()))
            .collect();
        let lists =
            lists.into_iter().map(|(path, items)| (path, items.iter().map(Value::to_string).collect())).collect();
        let data = Arc::new(Data {
            url: url.clone(),
            lists,
            items,
            latency_ms: AtomicU64::new(0),
            requests: AtomicUsize::new(0),
            refuses_other_lists: AtomicBool::new(false),
        });
        // Terraform creates its objects once, before anything is timed.
        let create = async |Json(body): Json<Value>| Json(body);
        let routes = Router::new()
            .route("/api/v1/{*path}", get(read).post(create))
            .route("/pf-admin-api/v1/{*path}", get(read))
            .with_state(Arc::clone(&data));
        server.spawn(axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), routes).into_future());
        Ok(Self { url, data, _server: server })
    }

    /// The environment that points statemend at this server.
    pub fn variables(&self) -> [(&str, &str); 5] {
        [
            ("STATEMEND_OKTA_URL", &self.url),
            ("OKTA_API_TOKEN", "benchmark"),
            ("PINGFEDERATE_PROVIDER_HTTPS_HOST", &self.url),
            ("PINGFEDERATE_PROVIDER_USERNAME", "benchmark"),
            ("PINGFEDERATE_PROVIDER_PASSWORD", "benchmark"),
        ]
    }

    /// As an org does that lacks those features. Otherwise they are not found, which makes an adoption incomplete.
    pub fn refusing_other_lists(self) -> Self {
        self.data.refuses_other_lists.store(true, Ordering::Relaxed);
        self
    }

    /// How many reads have arrived since the last call.
    pub fn take_request_count(&self) -> usize {
        self.data.requests.swap(0, Ordering::Relaxed)
    }

    pub fn set_latency(&self, latency: Duration) {
        self.data.latency_ms.store(latency.as_millis() as u64, Ordering::Relaxed);
    }
}

async fn read(
    State(data): State<Arc<Data>>,
    Path(path): Path<String>,
    Query(query): Query<HashMap<String, String>>,
) -> Response {
    data.requests.fetch_add(1, Ordering::Relaxed);
    let latency = Duration::from_millis(data.latency_ms.load(Ordering::Relaxed));
    if !latency.is_zero() {
        tokio::time::sleep(latency).await;
    }
    let reset = (jiff::Timestamp::now().as_second() + 60).to_string();
    let headers = [
        ("content-type", "application/json"),
        ("x-rate-limit-limit", "100000"),
        ("x-rate-limit-remaining", "99999"),
        ("x-rate-limit-reset", &reset),
    ];
    if let Some(item) = data.items.get(&path) {
        return (headers, item.clone()).into_response();
    }
    let names_object = path.ends_with(|end: char| end.is_ascii_digit());
    let Some(items) = data.lists.get(&path) else {
        if !names_object && data.refuses_other_lists.load(Ordering::Relaxed) {
            let refusal = json!({"errorCode": "E0000015", "errorSummary": "The feature is not enabled"});
            return (StatusCode::FORBIDDEN, headers, refusal.to_string()).into_response();
        }
        let summary =
            format!("Not found: Resource not found: {} (Object)", path.rsplit('/').next().unwrap_or_default());
        return (StatusCode::NOT_FOUND, headers, json!({"errorCode": "E0000007", "errorSummary": summary}).to_string())
            .into_response();
    };
    let start = query.get("after").and_then(|after| after.parse().ok()).unwrap_or(0).min(items.len());
    let end = (start + PAGE).min(items.len());
    let link = [(header::LINK, format!("<{}/api/v1/{path}?after={end}>; rel=\"next\"", data.url))];
    let next = (end < items.len()).then_some(link);
    (headers, next, format!("[{}]", items[start..end].join(","))).into_response()
}
