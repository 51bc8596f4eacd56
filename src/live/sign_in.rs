//! Turns a credential into request headers, fetching and renewing a token where it takes one.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};

use super::adapter::{quote, text_at};
use super::limits::Limits;
use super::transport::{Fault, Network, Reply, SafeUrl, TokenEndpoint};
use super::{not_connected, unavailable};
use crate::tenant::{Failure, FailureKind};
use crate::value::Secrets;
use crate::value::text::printable;

/// Everything but what a URL never needs to escape.
pub const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// How often a server may ask for a request in another form, such as with a new nonce.
pub const MAX_ADAPTATIONS: u32 = 4;
const LONGEST_MESSAGE: usize = 600;

/// Every credential and token seen so far.
#[derive(Default)]
pub struct Vault(pub Arc<Secrets>);

impl Vault {
    pub fn keep(&self, secret: &str) {
        self.0.add([secret.to_owned()]);
    }

    /// A failure that is safe to show, though its message quotes a server that may echo what it was sent.
    pub fn failure(&self, kind: FailureKind, message: &str) -> Failure {
        let scrubbed = self.0.mask(message.to_owned());
        let kept = &scrubbed[..scrubbed.floor_char_boundary(LONGEST_MESSAGE)];
        Failure::new(kind, format!("{}{}", printable(kept), if kept.len() < scrubbed.len() { "…" } else { "" }))
    }
}

pub struct Credential {
    /// The variables to check when it is rejected.
    pub source: String,
    pub method: Method,
}

pub enum Method {
    /// The same `Authorization` header each time.
    Fixed {
        scheme: &'static str,
        value: String,
    },
    Granted {
        url: SafeUrl,
        grant: Box<dyn Grant>,
    },
}

impl Credential {
    pub fn fixed(scheme: &'static str, value: &str, source: String) -> Result<Self, Failure> {
        authorization(scheme, value)
            .map_err(|_| not_connected(format!("{source} holds a line break or control character; set it again")))?;
        Ok(Self { source, method: Method::Fixed { scheme, value: value.to_owned() } })
    }
}

pub fn basic(user: &str, password: &str) -> String {
    STANDARD.encode(format!("{user}:{password}"))
}

pub fn authorization(scheme: &str, value: &str) -> Result<HeaderMap, Failure> {
    let mut value = HeaderValue::try_from(format!("{scheme} {value}"))
        .map_err(|_| unavailable("the token cannot be sent in a header; check the token endpoint's address"))?;
    value.set_sensitive(true);
    Ok(HeaderMap::from_iter([(AUTHORIZATION, value)]))
}

pub struct Token {
    pub value: String,
    /// The `token_type` that came with it.
    pub kind: String,
    renew_at: Instant,
}

pub struct TokenRequest {
    /// The form's fields, apart from `grant_type`.
    pub form: Vec<(&'static str, String)>,
    pub headers: HeaderMap,
}

/// One way of proving who the client is in an OAuth client-credentials grant.
pub trait Grant: Send + Sync {
    /// Called for each try. It must add any secret that it sends to the vault.
    fn request(&self, vault: &Vault) -> Result<TokenRequest, Failure>;

    /// Adjusts to the token endpoint's refusal, and says whether a retry would send something different.
    fn adapt(&self, refusal: &Reply) -> bool;

    /// The same for a refusal by the API.
    fn adapt_to_api(&self, _refusal: &Reply) -> bool {
        false
    }

    /// How long a 429 asks to wait, where the service says so in another way than `Retry-After`.
    fn rate_limit_wait(&self, _refusal: &Reply) -> Option<Duration> {
        None
    }

    fn present(&self, token: &Token, _url: &SafeUrl) -> Result<HeaderMap, Failure> {
        authorization("Bearer", &token.value)
    }
}

/// A client ID and secret. A client is set up for either Basic or the form, so one is tried and then the other.
pub struct ClientSecret {
    id: String,
    secret: String,
    scopes: Option<String>,
    in_form: AtomicBool,
}

impl ClientSecret {
    pub fn new(id: &str, secret: &str, scopes: Option<String>) -> Self {
        Self { id: id.to_owned(), secret: secret.to_owned(), scopes, in_form: AtomicBool::new(false) }
    }
}

impl Grant for ClientSecret {
    fn request(&self, vault: &Vault) -> Result<TokenRequest, Failure> {
        let mut form: Vec<_> = self.scopes.iter().map(|scopes| ("scope", scopes.clone())).collect();
        // RFC 6749, section 2.3.1, has both parts escaped before they are joined.
        let [id, secret] = [&self.id, &self.secret].map(|part| utf8_percent_encode(part, RESERVED).to_string());
        vault.keep(&secret);
        if self.in_form.load(Ordering::Relaxed) {
            form.extend([("client_id", self.id.clone()), ("client_secret", self.secret.clone())]);
            return Ok(TokenRequest { form, headers: HeaderMap::new() });
        }
        let pair = basic(&id, &secret);
        vault.keep(&pair);
        Ok(TokenRequest { form, headers: authorization("Basic", &pair)? })
    }

    fn adapt(&self, refusal: &Reply) -> bool {
        let is_about_client = refusal.status == 401 || text_at(&refusal.json(), "/error") == "invalid_client";
        is_about_client && !self.in_form.swap(true, Ordering::Relaxed)
    }
}

pub struct SignIn {
    pub source: String,
    strategy: Strategy,
}

enum Strategy {
    Fixed { scheme: &'static str, value: String },
    Granted(Box<TokenSource>),
}

struct TokenSource {
    endpoint: TokenEndpoint,
    grant: Box<dyn Grant>,
    limits: Limits,
    vault: Arc<Vault>,
    /// Held while a token is fetched, so that many reads cause one request.
    current: tokio::sync::Mutex<Option<Result<Arc<Token>, Failure>>>,
}

/// The headers for one try, and the token in them.
pub struct SignedHeaders {
    pub headers: HeaderMap,
    pub token: Option<Arc<Token>>,
}

impl SignIn {
    pub fn new(credential: Credential, network: &Network, limits: Limits, vault: &Arc<Vault>) -> Self {
        let strategy = match credential.method {
            Method::Fixed { scheme, value } => {
                vault.keep(&value);
                Strategy::Fixed { scheme, value }
            }
            Method::Granted { url, grant } => Strategy::Granted(Box::new(TokenSource {
                endpoint: TokenEndpoint::new(url, network.clone(), limits),
                grant,
                limits,
                vault: Arc::clone(vault),
                current: tokio::sync::Mutex::default(),
            })),
        };
        Self { source: credential.source, strategy }
    }

    pub fn is_oauth(&self) -> bool {
        matches!(self.strategy, Strategy::Granted(_) | Strategy::Fixed { scheme: "Bearer", .. })
    }

    pub async fn headers_for(&self, url: &SafeUrl) -> Result<SignedHeaders, Failure> {
        let tokens = match &self.strategy {
            Strategy::Fixed { scheme, value } => {
                return Ok(SignedHeaders { headers: authorization(scheme, value)?, token: None });
            }
            Strategy::Granted(tokens) => tokens,
        };
        let mut current = tokens.current.lock().await;
        let token = match current.as_ref() {
            Some(Ok(token)) if Instant::now() < token.renew_at => Arc::clone(token),
            Some(Err(failure)) => return Err(failure.clone()),
            _ => current.insert(tokens.fetch(&self.source).await.map(Arc::new)).clone()?,
        };
        drop(current);
        Ok(SignedHeaders { headers: tokens.grant.present(&token, url)?, token: Some(token) })
    }

    /// Whether the API only wants the same token presented differently.
    pub fn adapt(&self, refusal: &Reply) -> bool {
        matches!(&self.strategy, Strategy::Granted(tokens) if tokens.grant.adapt_to_api(refusal))
    }

    /// Drops a token that the API rejected, unless another read has replaced it already.
    pub async fn discard(&self, rejected: &Arc<Token>) {
        if let Strategy::Granted(tokens) = &self.strategy {
            tokens.current.lock().await.take_if(|held| held.as_ref().is_ok_and(|held| Arc::ptr_eq(held, rejected)));
        }
    }
}

impl TokenSource {
    async fn fetch(&self, source: &str) -> Result<Token, Failure> {
        let fail =
            |kind, why: &str| self.vault.failure(kind, &format!("cannot sign in at {}: {why}", self.endpoint.host()));
        let (mut failed, mut adapted, began) = (0_u32, 0, Instant::now());
        loop {
            let TokenRequest { mut form, headers } = self.grant.request(&self.vault)?;
            form.push(("grant_type", "client_credentials".to_owned()));
            let (cost, asked_wait, why) = match self.endpoint.post(&form, headers).await {
                Err(Fault::Setup(failure)) => return Err(failure),
                Err(fault) => (fault.cost(), None, fault.to_string()),
                Ok(reply) if reply.is_transient() => {
                    let until_reset = if reply.status == 429 { self.grant.rate_limit_wait(&reply) } else { None };
                    (1, reply.retry_after().or(until_reset), format!("it answered {}; try again later", reply.status))
                }
                Ok(reply) if reply.status.is_client_error() => {
                    adapted += 1;
                    if adapted <= MAX_ADAPTATIONS && self.grant.adapt(&reply) {
                        continue;
                    }
                    let members = ["/error", "/error_description", "/errorCode", "/errorSummary"];
                    let said = quote(&reply, &reply.json(), &members);
                    return Err(fail(FailureKind::Unauthorized, &format!("it answered \"{said}\"; check {source}")));
                }
                Ok(reply) => {
                    let why = format!("it answered {} with no token; check the address", reply.status);
                    return self.token_in(&reply).ok_or_else(|| fail(FailureKind::Unavailable, &why));
                }
            };
            failed = failed.saturating_add(cost);
            let wait = self.limits.pause_after(failed).max(asked_wait.unwrap_or_default());
            let limits = &self.limits;
            if failed >= limits.tries || wait > limits.wait || began.elapsed() + wait > limits.total_wait {
                return Err(fail(FailureKind::Unavailable, &why));
            }
            tracing::info!(pause_ms = wait.as_millis(), why, "trying to sign in again");
            tokio::time::sleep(wait).await;
        }
    }

    fn token_in(&self, reply: &Reply) -> Option<Token> {
        const DAY: u64 = 24 * 60 * 60;
        let body = reply.json();
        let value = Some(text_at(&body, "/access_token")).filter(|value| reply.status == 200 && !value.is_empty())?;
        self.vault.keep(value);
        let lifetime = Duration::from_secs(body["expires_in"].as_u64().unwrap_or(DAY).min(DAY));
        Some(Token {
            value: value.to_owned(),
            kind: text_at(&body, "/token_type").to_owned(),
            renew_at: Instant::now() + lifetime.mul_f64(0.9),
        })
    }
}
