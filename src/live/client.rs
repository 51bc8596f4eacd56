//! Reads one path of one tenant: waits for the budget, signs in, tries again, and tells gone from unreadable.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use percent_encoding::percent_decode_str;
use reqwest::Url;
use reqwest::header::{ACCEPT, HeaderMap, HeaderValue};
use tokio::sync::OnceCell;

use super::adapter::{Adapter, Endpoint, Verdict, segments, without_query};
use super::budget::{Budget, Permit, Place, Priority};
use super::health::Health;
use super::limits::Limits;
use super::sign_in::{MOST_ADAPTATIONS, Pass, SignIn, Vault};
use super::transport::{Api, Fault, Reply, SafeUrl};
use super::{Connection, locked};
use crate::tenant::{Answer, Failure, FailureKind};
use crate::value::Value;
use crate::value::text::decode;

/// A second renewal covers a token that expires while the read waits for its next turn.
const MOST_RENEWALS: u32 = 2;

pub struct Client {
    pub connection: Connection,
    pub limits: Limits,
    adapter: &'static dyn Adapter,
    api: Api,
    behind: Option<SafeUrl>,
    root: String,
    sign_in: SignIn,
    budget: Arc<Budget>,
    vault: Arc<Vault>,
    health: Mutex<Health>,
    /// The containers and landmarks that verdicts rest on, each read once.
    witnesses: Mutex<HashMap<String, Arc<OnceCell<Answer>>>>,
}

pub struct Body {
    pub value: Value,
    pub headers: HeaderMap,
    pub bytes: usize,
}

/// Why a read gave no body.
#[derive(Debug, Clone)]
pub enum Miss {
    Gone,
    Failed(Failure),
    /// Reads of the same kind of object are sure to fail alike.
    Barred(Failure),
}

impl From<Miss> for Answer {
    fn from(miss: Miss) -> Self {
        match miss {
            Miss::Gone => Self::Gone,
            Miss::Failed(failure) | Miss::Barred(failure) => Self::Failed(failure),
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

/// How one try ended, short of a miss.
enum Step {
    Done(Body),
    Again,
    /// Worth another try after a pause, at the cost of so many tries.
    Faulted(Failure, u32),
}

impl Client {
    pub fn new(
        adapter: &'static dyn Adapter,
        endpoint: Endpoint,
        budget: Arc<Budget>,
        vault: Arc<Vault>,
        limits: Limits,
    ) -> Self {
        let Endpoint { origin, behind, root, network, credential, warnings, home_environment } = endpoint;
        Self {
            connection: Connection { host: origin.host().to_owned(), warnings, home_environment },
            limits,
            adapter,
            sign_in: SignIn::new(credential, &network, limits, &vault),
            api: Api::new(origin, network, limits),
            behind,
            root,
            budget,
            vault,
            health: Mutex::new(Health::new(limits)),
            witnesses: Mutex::default(),
        }
    }

    pub async fn queue(&self, path: &str, priority: &Priority) -> Place<'_> {
        self.budget.queue(self.adapter.bucket(path), priority).await
    }

    pub async fn document(&self, path: &str, priority: &Priority) -> Answer {
        let _place = self.queue(path, priority).await;
        // Boxed, so that a hundred thousand queued reads stay small.
        answer(Box::pin(self.read(path, &self.target(path), priority)).await)
    }

    /// The path and query on the origin.
    pub fn target(&self, path: &str) -> String {
        if self.adapter.is_under_root(path) { format!("{}{path}", self.root) } else { path.to_owned() }
    }

    /// The target of a link in the answer to `from`, unless it leads away from the tenant.
    pub fn follow(&self, from: &str, link: &str) -> Option<String> {
        let url: Url = self.api.origin().at(from).url().join(link).ok()?;
        let is_ours = [self.api.origin()].into_iter().chain(&self.behind).any(|origin| origin.same_origin(&url));
        is_ours.then(|| format!("{}{}", url.path(), url.query().map(|query| format!("?{query}")).unwrap_or_default()))
    }

    pub fn failure(&self, kind: FailureKind, path: &str, why: &str) -> Failure {
        self.vault.failure(kind, &format!("cannot read {} from {}: {why}", without_query(path), self.connection.host))
    }

    pub fn unavailable(&self, path: &str, why: &str) -> Failure {
        self.failure(FailureKind::Unavailable, path, why)
    }

    /// Reads `target`, which is `path` or one of its later pages.
    pub async fn read(&self, path: &str, target: &str, priority: &Priority) -> Result<Body, Miss> {
        // URLs drop such segments, and another object would answer.
        if segments(path).any(|word| matches!(&*percent_decode_str(word).decode_utf8_lossy(), "" | "." | "..")) {
            return Err(Miss::Failed(self.unavailable(path, "an ID in it is empty or only dots; correct the ID")));
        }
        let container = self.adapter.container(path);
        if container.as_ref().is_some_and(|container| self.is_known_gone(container)) {
            return Err(Miss::Gone);
        }
        match (self.persist(path, target, priority).await, container) {
            (Err(Miss::Gone), _) => {
                Err(self.believe_gone(path, priority).await.map_or_else(Miss::Failed, |()| Miss::Gone))
            }
            (Err(Miss::Failed(failure)), Some(container)) => match self.witness(&container, priority).await {
                Answer::Gone => Err(Miss::Gone),
                _ => Err(Miss::Failed(failure)),
            },
            (outcome, _) => outcome,
        }
    }

    async fn believe_gone(&self, path: &str, priority: &Priority) -> Result<(), Failure> {
        let Some(landmark) = self.adapter.landmark() else { return Ok(()) };
        match self.witness(landmark.path, priority).await {
            Answer::Document(body) if body[landmark.member].is_string() => Ok(()),
            Answer::Failed(failure) => Err(failure),
            _ => {
                Err(self
                    .unavailable(path, &format!("it is not found, but nor is {}; {}", landmark.path, landmark.advice)))
            }
        }
    }

    fn is_known_gone(&self, path: &str) -> bool {
        locked(&self.witnesses).get(path).is_some_and(|cell| matches!(cell.get(), Some(Answer::Gone)))
    }

    async fn witness(&self, path: &str, priority: &Priority) -> Answer {
        let cell = Arc::clone(locked(&self.witnesses).entry(path.to_owned()).or_default());
        cell.get_or_init(async || answer(self.persist(path, &self.target(path), priority).await)).await.clone()
    }

    async fn persist(&self, path: &str, target: &str, priority: &Priority) -> Result<Body, Miss> {
        let mut tries = Tries::default();
        loop {
            match self.try_once(path, target, priority, &mut tries).await? {
                Step::Done(body) => return Ok(body),
                Step::Again => {}
                Step::Faulted(failure, cost) => {
                    locked(&self.health).failed(path, &failure);
                    tries.failed = tries.failed.saturating_add(cost);
                    if tries.failed >= self.limits.tries {
                        return Err(Miss::Failed(failure));
                    }
                    tokio::time::sleep(self.limits.pause_after(tries.failed)).await;
                }
            }
        }
    }

    async fn try_once(&self, path: &str, target: &str, priority: &Priority, tries: &mut Tries) -> Result<Step, Miss> {
        let is_worth_asking =
            || locked(&self.health).objection(path).map_or(Ok(()), |failure| Err(Miss::Failed(failure)));
        is_worth_asking()?;
        // Held until the reply is judged, so that a rejected password is not sent again meanwhile.
        let mut permit = self.budget.admit(self.adapter.bucket(path), priority).await;
        is_worth_asking()?;
        let pass = self.sign_in.pass_for(&self.api.origin().at(target)).await.map_err(|failure| self.stop(failure))?;
        let mut headers = pass.headers.clone();
        let wanted = if self.adapter.is_xml(path) { "application/xml" } else { "application/json" };
        headers.insert(ACCEPT, HeaderValue::from_static(wanted));
        self.adapter.add_headers(&mut headers);
        let reply = match self.api.get(target, headers).await {
            Ok(reply) => reply,
            Err(fault) => return self.on_fault(path, fault),
        };
        locked(&self.health).heard();
        self.book(&reply, &mut permit);
        if reply.status.is_success() {
            Ok(self.on_success(path, reply))
        } else if reply.is_transient() {
            self.on_transient(path, &reply, tries)
        } else if reply.status.is_redirection() {
            let why = format!("it answered {}, and redirects are not followed; check the address", reply.status);
            Ok(Step::Faulted(self.unavailable(path, &why), u32::MAX))
        } else {
            self.on_refusal(path, &reply, &pass, tries).await
        }
    }

    fn book(&self, reply: &Reply, permit: &mut Permit) {
        permit.accepted = reply.status != 401 && !reply.is_transient();
        // A limit of 0 is about concurrency, and says nothing of the bucket.
        permit.quota = self.adapter.quota(reply).filter(|quota| quota.limit > 0);
        permit.quota.iter_mut().for_each(|quota| quota.ends_in = quota.ends_in.min(self.limits.wait));
    }

    fn stop(&self, failure: Failure) -> Miss {
        locked(&self.health).stop(&failure);
        Miss::Barred(failure)
    }

    fn on_fault(&self, path: &str, fault: Fault) -> Result<Step, Miss> {
        let failure = self.unavailable(path, &fault.to_string());
        match fault {
            Fault::Setup(failure) => return Err(self.stop(failure)),
            Fault::Untrusted(_) => return Err(self.stop(self.unavailable("anything", &fault.to_string()))),
            Fault::Broken(_) | Fault::TimedOut => locked(&self.health).heard_nothing(path, &failure),
            Fault::TooLarge(_) => {}
        }
        Ok(Step::Faulted(failure, fault.cost()))
    }

    fn on_success(&self, path: &str, reply: Reply) -> Step {
        let (form, value) = match self.adapter.is_xml(path) {
            true => ("XML", xml_text(&reply.body)),
            false => ("JSON", Some(reply.json()).filter(|value| value.is_object() || value.is_array())),
        };
        let Some(value) = value else {
            let sent = reply.header("content-type").unwrap_or("no content type");
            let why = format!("its answer ({sent}) is not whole {form}; check the address and any proxy");
            return Step::Faulted(self.unavailable(path, &why), 1);
        };
        locked(&self.health).succeeded(path);
        Step::Done(Body { value, bytes: reply.body.len(), headers: reply.headers })
    }

    fn on_transient(&self, path: &str, reply: &Reply, tries: &mut Tries) -> Result<Step, Miss> {
        let is_throttled = reply.status == 429;
        let reset = self.adapter.quota(reply).filter(|_| is_throttled).map(|quota| quota.ends_in);
        let asked_wait = reply.retry_after().or(reset);
        if let Some(wait) = asked_wait.filter(|wait| *wait > self.limits.wait) {
            let why =
                format!("it answered {} and asks for a wait of {} s; try again then", reply.status, wait.as_secs());
            return Ok(Step::Faulted(self.unavailable(path, &why), u32::MAX));
        }
        if !is_throttled {
            asked_wait.into_iter().for_each(|wait| self.budget.pause(self.adapter.bucket(path), wait));
            let why = format!("it answered {}; check the service's status and try again", reply.status);
            return Ok(Step::Faulted(self.unavailable(path, &why), 1));
        }
        tries.throttled += 1;
        if tries.throttled >= self.limits.throttled_tries {
            let why = "the rate limit stays used up; try again when other clients are quieter";
            return Ok(Step::Faulted(self.unavailable(path, why), u32::MAX));
        }
        let wait = self.limits.pause_after(tries.throttled).max(asked_wait.unwrap_or_default());
        self.budget.pause(self.adapter.bucket(path), wait);
        Ok(Step::Again)
    }

    async fn on_refusal(&self, path: &str, reply: &Reply, pass: &Pass, tries: &mut Tries) -> Result<Step, Miss> {
        if tries.adapted < MOST_ADAPTATIONS && self.sign_in.adapt(reply) {
            tries.adapted += 1;
            return Ok(Step::Again);
        }
        match self.adapter.judge(path, reply) {
            Verdict::Gone => {
                locked(&self.health).succeeded(path);
                Err(Miss::Gone)
            }
            Verdict::Barred(why) => Err(Miss::Barred(self.failure(FailureKind::Forbidden, path, &why))),
            Verdict::Refused(kind, why) => {
                let failure = self.failure(kind, path, &why);
                locked(&self.health).failed(path, &failure);
                Err(Miss::Failed(failure))
            }
            Verdict::Rejected(said) => {
                if let Some(token) = pass.token.as_ref().filter(|_| tries.renewed < MOST_RENEWALS) {
                    tries.renewed += 1;
                    self.sign_in.discard(token).await;
                    return Ok(Step::Again);
                }
                let (host, source) = (&self.connection.host, &self.sign_in.source);
                let message = format!("{host} rejected the credentials (\"{said}\"); check {source}");
                let failure = self.vault.failure(FailureKind::Unauthorized, &message);
                // Inside a container the rejection may only mean that the container is gone. Reading that decides.
                let is_doubtful = pass.token.is_some() || self.adapter.container(path).is_some();
                locked(&self.health).rejected(path, &failure, is_doubtful);
                Err(Miss::Failed(failure))
            }
        }
    }
}

fn answer(outcome: Result<Body, Miss>) -> Answer {
    outcome.map_or_else(Answer::from, |body| Answer::Document(Arc::new(body.value)))
}

/// The body as one string, if it is well-formed XML other than a web page.
fn xml_text(body: &[u8]) -> Option<Value> {
    let text = decode(body).ok()?;
    let is_page = roxmltree::Document::parse(&text).ok()?.root_element().tag_name().name().eq_ignore_ascii_case("html");
    (!is_page).then(|| text.as_ref().into())
}
