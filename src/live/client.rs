//! Reads one path of one tenant: waits for the budget, signs in, tries again, and tells gone from unreadable.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use percent_encoding::percent_decode_str;
use reqwest::Url;
use reqwest::header::{ACCEPT, HeaderValue};
use tokio::sync::{Notify, OnceCell};

use super::adapter::{Adapter, Endpoint, Verdict, segments, without_query};
use super::body::{Body, BodyError};
use super::budget::{Budget, Permit, Priority, QueueSlot};
use super::health::Health;
use super::limits::Limits;
use super::memory::MemoryUse;
use super::sign_in::{MAX_ADAPTATIONS, SignIn, SignedHeaders, Vault};
use super::transport::{Api, Fault, Reply, SafeUrl};
use super::{Connection, locked};
use crate::tenant::{Answer, Failure, FailureKind};

/// A second renewal covers a token that expires while the read waits for its next turn.
const MAX_RENEWALS: u32 = 2;

pub struct Client {
    pub connection: Connection,
    pub limits: Limits,
    adapter: &'static dyn Adapter,
    api: Api,
    link_origins: Vec<SafeUrl>,
    root: String,
    sign_in: SignIn,
    budget: Arc<Budget>,
    vault: Arc<Vault>,
    memory: Arc<MemoryUse>,
    health: Mutex<Health>,
    /// Wakes the reads that wait for a rate bucket when it is given up.
    bucket_given_up: Notify,
    /// The answers about containers and the API's root that decide whether an object is gone. Each is read once.
    checks: Mutex<HashMap<String, Arc<OnceCell<Answer>>>>,
}

/// Why a read gave no body.
#[derive(Debug, Clone)]
pub enum ReadError {
    Gone,
    Failed(Failure),
    /// Every read of this kind of object will fail in the same way.
    KindForbidden(Failure),
}

impl From<ReadError> for Answer {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::Gone => Self::Gone,
            ReadError::Failed(failure) | ReadError::KindForbidden(failure) => Self::Failed(failure),
        }
    }
}

#[derive(Default)]
struct Tries {
    failed: u32,
    throttled: u32,
    adapted: u32,
    renewed: u32,
}

/// How one try ended, unless it ended the read with an error.
enum TryOutcome {
    Done(Body),
    Again,
    /// A failure that uses up this many of the read's tries.
    Faulted(Failure, u32),
}

impl Client {
    pub fn new(
        adapter: &'static dyn Adapter,
        endpoint: Endpoint,
        budget: Arc<Budget>,
        vault: Arc<Vault>,
        memory: Arc<MemoryUse>,
        limits: Limits,
    ) -> Self {
        let Endpoint { origin, link_origins, root, network, credential, warnings, home_environment } = endpoint;
        Self {
            connection: Connection { host: origin.host().to_owned(), warnings, home_environment },
            limits,
            adapter,
            sign_in: SignIn::new(credential, &network, limits, &vault),
            api: Api::new(origin, network, limits),
            link_origins,
            root,
            budget,
            vault,
            memory,
            health: Mutex::new(Health::new(limits)),
            bucket_given_up: Notify::new(),
            checks: Mutex::default(),
        }
    }

    pub async fn queue(&self, path: &str, priority: &Priority) -> QueueSlot<'_> {
        self.budget.queue(self.adapter.bucket(path), priority).await
    }

    pub async fn document(&self, path: &str, priority: &Priority) -> Answer {
        let _slot = self.queue(path, priority).await;
        // Boxed, so that a hundred thousand queued reads stay small.
        answer(Box::pin(self.read(path, &self.target(path), priority)).await)
    }

    /// The path and query on the origin.
    pub fn target(&self, path: &str) -> String {
        if self.adapter.is_under_root(path) { format!("{}{path}", self.root) } else { path.to_owned() }
    }

    /// The path and query of a link in the answer to `from`. `None` if it leads to another origin.
    pub fn follow(&self, from: &str, link: &str) -> Option<String> {
        let url: Url = self.api.origin().at(from).url().join(link).ok()?;
        let is_ours = [self.api.origin()].into_iter().chain(&self.link_origins).any(|origin| origin.same_origin(&url));
        match url.query() {
            _ if !is_ours => None,
            Some(query) => Some(format!("{}?{query}", url.path())),
            None => Some(url.path().to_owned()),
        }
    }

    pub fn failure(&self, kind: FailureKind, path: &str, why: &str) -> Failure {
        self.vault.failure(kind, &format!("cannot read {} from {}: {why}", without_query(path), self.connection.host))
    }

    pub fn unavailable(&self, path: &str, why: &str) -> Failure {
        self.failure(FailureKind::Unavailable, path, why)
    }

    /// Reads `target`, which is `path` or one of its later pages.
    pub async fn read(&self, path: &str, target: &str, priority: &Priority) -> Result<Body, ReadError> {
        // URL parsers drop such segments, so the request would read another object.
        if segments(path).any(|word| matches!(&*percent_decode_str(word).decode_utf8_lossy(), "" | "." | "..")) {
            return Err(ReadError::Failed(self.unavailable(path, "an ID in it is empty or only dots; correct the ID")));
        }
        if self.sign_in.is_oauth() && self.adapter.refuses_oauth(path) {
            return Err(ReadError::Failed(
                self.unavailable(path, "it takes no OAuth token; sign in with an API token"),
            ));
        }
        let container = self.adapter.container(path);
        if container.as_ref().is_some_and(|container| self.is_known_gone(container)) {
            return Err(ReadError::Gone);
        }
        let outcome = self.read_with_retries(path, target, priority).await;
        if let Err(ReadError::Failed(failure) | ReadError::KindForbidden(failure)) = &outcome {
            tracing::warn!(path = without_query(path), %failure, "read failed");
        }
        match (outcome, container) {
            (Err(ReadError::Gone), _) => {
                Err(self.confirm_gone(path, priority).await.map_or_else(ReadError::Failed, |()| ReadError::Gone))
            }
            (Err(ReadError::Failed(failure)), Some(container)) => match self.read_once(&container, priority).await {
                Answer::Gone => Err(ReadError::Gone),
                _ => Err(ReadError::Failed(failure)),
            },
            (outcome, _) => outcome,
        }
    }

    async fn confirm_gone(&self, path: &str, priority: &Priority) -> Result<(), Failure> {
        let Some(root_check) = self.adapter.root_check() else { return Ok(()) };
        match self.read_once(root_check.path, priority).await {
            Answer::Document(body) if body[root_check.member].is_string() => Ok(()),
            Answer::Failed(failure) => Err(failure),
            _ => Err(self
                .unavailable(path, &format!("it is not found, but nor is {}; {}", root_check.path, root_check.advice))),
        }
    }

    fn is_known_gone(&self, path: &str) -> bool {
        locked(&self.checks).get(path).is_some_and(|cell| matches!(cell.get(), Some(Answer::Gone)))
    }

    async fn read_once(&self, path: &str, priority: &Priority) -> Answer {
        let cell = Arc::clone(locked(&self.checks).entry(path.to_owned()).or_default());
        cell.get_or_init(async || answer(self.read_with_retries(path, &self.target(path), priority).await))
            .await
            .clone()
    }

    async fn read_with_retries(&self, path: &str, target: &str, priority: &Priority) -> Result<Body, ReadError> {
        let mut tries = Tries::default();
        loop {
            match self.try_once(path, target, priority, &mut tries).await? {
                TryOutcome::Done(body) => return Ok(body),
                TryOutcome::Again => {}
                TryOutcome::Faulted(failure, cost) => {
                    locked(&self.health).failed(path, &failure);
                    tries.failed = tries.failed.saturating_add(cost);
                    if tries.failed >= self.limits.tries {
                        return Err(ReadError::Failed(failure));
                    }
                    let pause = self.limits.pause_after(tries.failed);
                    tracing::info!(pause_ms = pause.as_millis(), %failure, "trying again");
                    tokio::time::sleep(pause).await;
                }
            }
        }
    }

    async fn try_once(
        &self,
        path: &str,
        target: &str,
        priority: &Priority,
        tries: &mut Tries,
    ) -> Result<TryOutcome, ReadError> {
        let bucket = self.adapter.bucket(path);
        // The permit is held until the reply is judged, so that a rejected password is not sent again meanwhile.
        let mut permit = tokio::select! {
            biased;
            failure = self.until_given_up(path, bucket) => return Err(ReadError::Failed(failure)),
            permit = self.budget.admit(bucket, priority) => permit,
        };
        if let Some(failure) = locked(&self.health).reason_not_to_send(path, bucket) {
            return Err(ReadError::Failed(failure));
        }
        let signed =
            self.sign_in.headers_for(&self.api.origin().at(target)).await.map_err(|failure| self.stop(failure))?;
        let mut headers = signed.headers.clone();
        headers.insert(ACCEPT, HeaderValue::from_static(self.adapter.body_format(path).media_types()));
        self.adapter.add_headers(&mut headers);
        let reply = match self.api.get(target, headers).await {
            Ok(reply) => reply,
            Err(fault) => return self.on_fault(path, fault),
        };
        locked(&self.health).answered(bucket, reply.is_transient());
        self.record_quota(&reply, &mut permit);
        if reply.status.is_success() {
            Ok(self.on_success(path, reply))
        } else if reply.is_transient() {
            Ok(self.on_transient(path, &reply, tries))
        } else if reply.status.is_redirection() {
            let why = format!("it answered {}, and redirects are not followed; check the address", reply.status);
            Ok(TryOutcome::Faulted(self.unavailable(path, &why), u32::MAX))
        } else {
            self.on_refusal(path, &reply, &signed, tries).await
        }
    }

    async fn until_given_up(&self, path: &str, bucket: &str) -> Failure {
        loop {
            // Created before the check, so that a notice between the check and the wait is not lost.
            let notice = self.bucket_given_up.notified();
            if let Some(failure) = locked(&self.health).reason_not_to_send(path, bucket) {
                return failure;
            }
            notice.await;
        }
    }

    fn record_quota(&self, reply: &Reply, permit: &mut Permit) {
        permit.accepted = reply.status != 401 && !reply.is_transient();
        // A limit of 0 is about concurrency, and says nothing of the bucket.
        permit.quota = self.adapter.quota(reply).filter(|quota| quota.limit > 0);
        if let Some(quota) = &mut permit.quota {
            quota.ends_in = quota.ends_in.min(self.limits.wait);
        }
    }

    fn stop(&self, failure: Failure) -> ReadError {
        locked(&self.health).stop(&failure);
        ReadError::KindForbidden(failure)
    }

    fn on_fault(&self, path: &str, fault: Fault) -> Result<TryOutcome, ReadError> {
        let failure = self.unavailable(path, &fault.to_string());
        match fault {
            Fault::Setup(failure) => return Err(self.stop(failure)),
            Fault::Untrusted(_) => return Err(self.stop(self.unavailable("anything", &fault.to_string()))),
            Fault::Broken(_) => locked(&self.health).disconnected(path, &failure),
            Fault::TimedOut => locked(&self.health).timed_out(path, &failure, false),
            Fault::Dripping(_) => locked(&self.health).timed_out(path, &failure, true),
            Fault::TooLarge(_) => {}
        }
        Ok(TryOutcome::Faulted(failure, fault.cost()))
    }

    fn on_success(&self, path: &str, reply: Reply) -> TryOutcome {
        match Body::parse(reply, self.adapter.body_format(path), &self.memory) {
            Ok(body) => {
                locked(&self.health).succeeded(path);
                TryOutcome::Done(body)
            }
            Err(error) => {
                // Only a body that was cut off may come whole next time.
                let cost = if matches!(error, BodyError::Malformed { .. }) { 1 } else { u32::MAX };
                TryOutcome::Faulted(self.unavailable(path, &error.to_string()), cost)
            }
        }
    }

    fn on_transient(&self, path: &str, reply: &Reply, tries: &mut Tries) -> TryOutcome {
        let (status, bucket) = (reply.status, self.adapter.bucket(path));
        let is_throttled = status == 429;
        let (wait, why) = if is_throttled {
            tries.throttled += 1;
            let asked = reply.retry_after().or(self.adapter.quota(reply).map(|quota| quota.ends_in));
            let wait = self.limits.pause_after(tries.throttled).max(asked.unwrap_or_default());
            (Some(wait), "the rate limit stays used up; try again when other clients are quieter".to_owned())
        } else {
            (reply.retry_after(), format!("it answered {status}; check the service's status and try again"))
        };
        let failure = match wait {
            Some(wait) if wait > self.limits.wait => {
                let why = format!("it answered {status} and asks for a wait of {} s; try again then", wait.as_secs());
                self.unavailable(path, &why)
            }
            _ => self.unavailable(path, &why),
        };
        if let Some(wait) = wait {
            if !locked(&self.health).may_wait(bucket, wait, &failure) {
                self.bucket_given_up.notify_waiters();
                return TryOutcome::Faulted(failure, u32::MAX);
            }
            tracing::info!(bucket, status = status.as_u16(), pause_ms = wait.as_millis(), "pausing the rate bucket");
            self.budget.pause(bucket, wait);
        }
        if !is_throttled {
            TryOutcome::Faulted(failure, 1)
        } else if tries.throttled < self.limits.throttled_tries {
            TryOutcome::Again
        } else {
            TryOutcome::Faulted(failure, u32::MAX)
        }
    }

    async fn on_refusal(
        &self,
        path: &str,
        reply: &Reply,
        signed: &SignedHeaders,
        tries: &mut Tries,
    ) -> Result<TryOutcome, ReadError> {
        if tries.adapted < MAX_ADAPTATIONS && self.sign_in.adapt(reply) {
            tries.adapted += 1;
            return Ok(TryOutcome::Again);
        }
        match self.adapter.judge(path, reply) {
            Verdict::Gone => {
                locked(&self.health).succeeded(path);
                Err(ReadError::Gone)
            }
            Verdict::KindForbidden(why) => {
                Err(ReadError::KindForbidden(self.failure(FailureKind::Forbidden, path, &why)))
            }
            Verdict::Refused(kind, why) => {
                let failure = self.failure(kind, path, &why);
                locked(&self.health).failed(path, &failure);
                Err(ReadError::Failed(failure))
            }
            Verdict::Rejected(said) => {
                if let Some(token) = &signed.token
                    && tries.renewed < MAX_RENEWALS
                {
                    tries.renewed += 1;
                    tracing::info!(path = without_query(path), "the token was rejected, so it is renewed");
                    self.sign_in.discard(token).await;
                    return Ok(TryOutcome::Again);
                }
                let (host, source) = (&self.connection.host, &self.sign_in.source);
                let message = format!("{host} rejected the credentials (\"{said}\"); check {source}");
                let failure = self.vault.failure(FailureKind::Unauthorized, &message);
                // Inside a container the rejection may only mean that the container is gone. Reading that decides.
                let is_doubtful = signed.token.is_some()
                    || self.adapter.container(path).is_some()
                    || self.adapter.may_reject_valid_credential(reply);
                locked(&self.health).rejected(path, &failure, is_doubtful);
                Err(ReadError::Failed(failure))
            }
        }
    }
}

fn answer(outcome: Result<Body, ReadError>) -> Answer {
    match outcome {
        Ok(body) => {
            body.reservation.keep();
            Answer::Document(Arc::new(body.value))
        }
        Err(error) => error.into(),
    }
}
