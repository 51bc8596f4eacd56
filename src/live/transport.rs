//! One HTTP exchange with one origin. [`Api`] can only GET, and [`TokenEndpoint`] can only POST to its one URL.

use std::error::Error;
use std::net::IpAddr;
use std::sync::OnceLock;
use std::time::{Duration, Instant, SystemTime};

use reqwest::header::HeaderMap;
use reqwest::{NoProxy, Proxy, Request, RequestBuilder, StatusCode, Url, redirect};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::limits::Limits;
use super::settings::Variables;
use super::{not_connected, trust};
use crate::tenant::Failure;
use crate::value::Value;
use crate::value::text::{decode, printable};

const CA_VARIABLE: &str = "STATEMEND_CA_FILE";
/// The most that is parsed of an error, a token or an XML document. Real ones take a few kilobytes.
pub const MAX_SMALL_BODY: usize = 1 << 20;
pub const PROXY_VARIABLES: [&str; 4] = ["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"];

/// A URL that credentials may be sent to: TLS, or loopback.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SafeUrl(Url);

impl SafeUrl {
    /// `source` names where the text came from. The text itself is never shown, since it could hold a password.
    pub fn parse(text: &str, source: &str) -> Result<Self, Failure> {
        let refuse = |why: &str| Err(not_connected(format!("{source} {why}")));
        match Url::parse(text) {
            Ok(url) if !url.username().is_empty() || url.password().is_some() => {
                refuse("has a user name or password in its URL; remove it")
            }
            Ok(url) if url.scheme() == "https" || url.scheme() == "http" && is_loopback(&url) => Ok(Self(url)),
            Ok(url) if url.scheme() == "http" => refuse("would send credentials without TLS; use https://"),
            _ => refuse("is not a URL; write it like https://host.example.com"),
        }
    }

    /// For a setting that holds a bare host name.
    pub fn of_host(host: &str, source: &str) -> Result<Self, Failure> {
        if !host.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '_' | ':')) {
            return Err(not_connected(format!("{source} must be a bare name, with no https:// and no path")));
        }
        Self::parse(&format!("https://{host}"), source)
    }

    /// The host, with the port unless it is the usual one.
    pub fn host(&self) -> &str {
        self.0.authority()
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.0)
    }

    pub fn same_origin(&self, url: &Url) -> bool {
        self.0.origin() == url.origin() && url.username().is_empty() && url.password().is_none()
    }

    /// Another path and query on this origin.
    pub fn at(&self, target: &str) -> Self {
        let (path, query) = target.split_once('?').map_or((target, None), |(path, query)| (path, Some(query)));
        let mut url = self.0.clone();
        url.set_path(path);
        url.set_query(query);
        url.set_fragment(None);
        Self(url)
    }

    pub fn url(&self) -> &Url {
        &self.0
    }
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// How connections are made: whom to trust, and through which proxy.
#[derive(Clone)]
pub struct Network {
    /// Each file, with the variable that named it.
    ca_files: Vec<(String, String)>,
    pub trust_all: bool,
    proxy: Option<Proxy>,
}

impl Network {
    pub fn of(variables: &Variables) -> Result<Self, Failure> {
        Self::with_proxy_argument(variables, None)
    }

    /// Where no variable names a proxy, this argument of the provider block may.
    pub fn with_proxy_argument(variables: &Variables, argument: Option<&'static str>) -> Result<Self, Failure> {
        let bypass = variables.shared("NO_PROXY").or(variables.shared("no_proxy")).and_then(NoProxy::from_string);
        let proxy = PROXY_VARIABLES.into_iter().find_map(|name| Some((name, variables.shared(name)?)));
        let proxy = proxy.or_else(|| Some((argument?, variables.literal(argument?)?)));
        let proxy = proxy.map(|(name, url)| match Proxy::all(url) {
            Ok(proxy) => Ok(proxy.no_proxy(bypass)),
            Err(_) => Err(not_connected(format!("{name} is not a URL; write it like http://proxy.example.com:3128"))),
        });
        let ca_file = variables.shared(CA_VARIABLE).map(|file| (file.to_owned(), CA_VARIABLE.to_owned()));
        Ok(Self { ca_files: ca_file.into_iter().collect(), trust_all: false, proxy: proxy.transpose()? })
    }

    /// Also trusts the CAs in these files. `variable` is the setting to name if one cannot be read.
    pub fn trust_files<'f>(&mut self, files: impl Iterator<Item = &'f str>, variable: &str) {
        self.ca_files.extend(files.map(|file| (file.to_owned(), variable.to_owned())));
    }

    fn authorities(&self) -> Result<Vec<CertificateDer<'static>>, Failure> {
        let mut authorities = Vec::new();
        for (file, variable) in &self.ca_files {
            let refuse = |why: String| not_connected(format!("{variable} names {}, but {why}", printable(file)));
            let bytes = std::fs::read(file).map_err(|error| refuse(format!("it cannot be read: {error}")))?;
            let text = decode(&bytes).unwrap_or_default();
            match CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>() {
                Ok(found) if !found.is_empty() => authorities.extend(found),
                _ => return Err(refuse("it holds no PEM certificate; export the CA as PEM".to_owned())),
            }
        }
        Ok(authorities)
    }

    fn client_for(&self, origin: &SafeUrl, limits: &Limits) -> Result<reqwest::Client, Failure> {
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("statemend/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            // Each try must pass through the budget, and needs a new DPoP proof.
            .retry(reqwest::retry::never())
            .connect_timeout(limits.connect)
            .read_timeout(limits.stall)
            .timeout(limits.response)
            .tls_danger_accept_invalid_certs(self.trust_all)
            // A compressed body could unpack to any size.
            .no_gzip()
            .no_brotli()
            .no_zstd()
            .no_deflate()
            .no_proxy();
        if !origin.is_loopback()
            && let Some(proxy) = self.proxy.clone()
        {
            builder = builder.proxy(proxy);
        }
        let refuse = |error: &(dyn Error + 'static)| {
            not_connected(format!("TLS cannot be set up ({}); check {CA_VARIABLE} and the system's CAs", cause(error)))
        };
        builder = match origin.0.scheme() {
            "https" => match self.authorities()? {
                named if named.is_empty() || self.trust_all => builder,
                named => builder.tls_backend_preconfigured(trust::config(named).map_err(|error| refuse(&error))?),
            },
            // Loading the system's roots is slow, and fails where there are none.
            _ => builder.tls_certs_only([]),
        };
        builder.build().map_err(|error| refuse(&error))
    }
}

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    pub took: Duration,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The body of an error or a token. Null if it is not JSON, or is too long to be either.
    pub fn json(&self) -> Value {
        if self.body.len() > MAX_SMALL_BODY {
            Value::Null
        } else {
            serde_json::from_slice(&self.body).unwrap_or_default()
        }
    }

    /// How long until a moment, by the server's own clock, which may differ from ours.
    pub fn time_until(&self, moment: SystemTime) -> Duration {
        let now = self.header("date").and_then(|date| httpdate::parse_http_date(date).ok());
        moment.duration_since(now.unwrap_or_else(SystemTime::now)).unwrap_or_default()
    }

    pub fn retry_after(&self) -> Option<Duration> {
        let value = self.header("retry-after")?;
        let at_date = || Some(self.time_until(httpdate::parse_http_date(value).ok()?));
        value.parse().ok().map(Duration::from_secs).or_else(at_date)
    }

    /// Whether the same request may well succeed later.
    pub fn is_transient(&self) -> bool {
        matches!(self.status.as_u16(), 408 | 429 | 500 | 502..=504)
    }
}

/// Why an exchange gave no reply.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("{0}")]
    Setup(Failure),
    #[error("its TLS certificate is not trusted ({0}); name the CA's PEM file in {CA_VARIABLE}")]
    Untrusted(String),
    #[error("the connection failed ({0}); check the address, the network and any proxy")]
    Broken(String),
    #[error("it did not answer in time; check the network and the service's status")]
    TimedOut,
    #[error("its answer did not end in time ({} s); check the network and the service's status", .0.as_secs())]
    Dripping(Duration),
    #[error("its answer is over the limit of {} MiB; check that the address is the API's", .0 >> 20)]
    TooLarge(usize),
}

impl Fault {
    /// How many of a request's tries this uses up.
    pub fn cost(&self) -> u32 {
        match self {
            Self::Broken(_) => 1,
            Self::TimedOut => 3,
            Self::Setup(_) | Self::Untrusted(_) | Self::Dripping(_) | Self::TooLarge(_) => u32::MAX,
        }
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        match cause(&error) {
            _ if error.is_timeout() => Self::TimedOut,
            cause if cause.contains("invalid peer certificate") => Self::Untrusted(cause),
            cause => Self::Broken(cause),
        }
    }
}

fn cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), cause)
}

struct HttpClient {
    url: SafeUrl,
    network: Network,
    limits: Limits,
    http: OnceLock<Result<reqwest::Client, Failure>>,
}

impl HttpClient {
    fn new(url: SafeUrl, network: Network, limits: Limits) -> Self {
        Self { url, network, limits, http: OnceLock::new() }
    }

    fn http(&self) -> Result<&reqwest::Client, Fault> {
        let built = self.http.get_or_init(|| self.network.client_for(&self.url, &self.limits));
        built.as_ref().map_err(|failure| Fault::Setup(failure.clone()))
    }

    async fn exchange(&self, request: RequestBuilder) -> Result<Reply, Fault> {
        let request = request.build()?;
        // The query is left out of the log, since a cursor or a filter in it may be sensitive.
        let (method, path, began) = (request.method().clone(), request.url().path().to_owned(), Instant::now());
        let outcome = match self.receive(request, began).await {
            Err(Fault::TimedOut) if began.elapsed() >= self.limits.response => {
                Err(Fault::Dripping(self.limits.response))
            }
            outcome => outcome,
        };
        let (host, ms) = (self.url.host(), began.elapsed().as_millis());
        match &outcome {
            Ok(reply) => {
                let (status, bytes) = (reply.status.as_u16(), reply.body.len());
                tracing::debug!(%method, host, path, status, bytes, ms, "request");
            }
            Err(fault) => tracing::debug!(%method, host, path, ms, %fault, "request"),
        }
        outcome
    }

    async fn receive(&self, request: Request, began: Instant) -> Result<Reply, Fault> {
        let limit = self.limits.response_bytes;
        let mut response = self.http()?.execute(request).await?;
        if response.content_length().is_some_and(|length| length > limit as u64) {
            return Err(Fault::TooLarge(limit));
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            let length = body.len() + chunk.len();
            if length > limit {
                return Err(Fault::TooLarge(limit));
            }
            // Plain doubling could take nearly twice the limit.
            body.reserve_exact(length.next_power_of_two().min(limit) - body.len());
            body.extend_from_slice(&chunk);
        }
        let headers = std::mem::take(response.headers_mut());
        Ok(Reply { status: response.status(), headers, body, took: began.elapsed() })
    }
}

pub struct Api(HttpClient);

impl Api {
    pub fn new(origin: SafeUrl, network: Network, limits: Limits) -> Self {
        Self(HttpClient::new(origin, network, limits))
    }

    pub fn origin(&self) -> &SafeUrl {
        &self.0.url
    }

    /// Takes a path and query rather than a URL, so no other origin can be asked.
    pub async fn get(&self, target: &str, headers: HeaderMap) -> Result<Reply, Fault> {
        self.0.exchange(self.0.http()?.get(self.origin().at(target).0).headers(headers)).await
    }
}

pub struct TokenEndpoint(HttpClient);

impl TokenEndpoint {
    pub fn new(url: SafeUrl, network: Network, limits: Limits) -> Self {
        Self(HttpClient::new(url, network, limits))
    }

    pub fn host(&self) -> &str {
        self.0.url.host()
    }

    pub async fn post(&self, form: &[(&str, String)], headers: HeaderMap) -> Result<Reply, Fault> {
        let request = self.0.http()?.post(self.0.url.0.clone()).header("accept", "application/json");
        self.0.exchange(request.headers(headers).form(form)).await
    }
}
