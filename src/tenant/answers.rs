//! The answers received so far.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

use serde::{Deserialize, Serialize};

use super::{Listed, Listing, Membership, Need, Request};
use crate::hint::Hint;
use crate::value::Value;

#[derive(Debug, Clone)]
pub enum Answer {
    Document(Arc<Value>),
    /// A list read to its last page.
    List(Arc<Listing>),
    /// The service gave proof that the path, or a parent in it, does not exist.
    Gone,
    Failed(Failure),
}

#[derive(Debug)]
enum Kept {
    Whole(Answer),
    /// A document that a page of a list gave.
    Member(Listed),
}

impl Kept {
    fn answer(&self) -> Answer {
        match self {
            Self::Whole(answer) => answer.clone(),
            Self::Member(item) => Answer::Document(item.value()),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    /// No credentials, an unmapped alias, or `--offline`: nothing was asked.
    NotConnected,
    /// The credentials were rejected.
    Unauthorized,
    /// The credentials lack a role or scope, or the feature is off.
    Forbidden,
    /// An outage, a time-out, or an answer that makes no sense.
    Unavailable,
}

/// Why something could not be read. The message names the cause and the next step, and holds no credential.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    #[serde(skip)]
    pub hint: Option<Hint>,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None }
    }

    pub fn with_hint(self, hint: Hint) -> Self {
        Self { hint: Some(hint), ..self }
    }
}

/// Why a question about a tenant has no answer.
#[derive(Debug, Clone)]
pub enum Halt {
    /// Ask again once these are answered.
    Pending(Vec<Need>),
    Unreadable(Failure),
}

/// Collects results without stopping at the first pending one, so that independent reads are fetched together.
pub fn gather<T>(results: impl IntoIterator<Item = Result<T, Halt>>) -> Result<Vec<T>, Halt> {
    let (mut done, mut needs) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(value) => done.push(value),
            Err(Halt::Pending(more)) => needs.extend(more),
            Err(failure) => return Err(failure),
        }
    }
    if needs.is_empty() { Ok(done) } else { Err(Halt::Pending(needs)) }
}

#[derive(Debug, Default)]
pub struct Answers {
    by_request: RwLock<HashMap<Request, Kept>>,
    are_masked: bool,
    generation: AtomicU64,
}

impl Answers {
    /// For answers that were saved with their secrets hidden.
    pub fn masked() -> Self {
        Self { are_masked: true, ..Self::default() }
    }

    pub fn are_masked(&self) -> bool {
        self.are_masked
    }

    pub fn get(&self, request: &Request) -> Option<Answer> {
        self.by_request.read().unwrap_or_else(PoisonError::into_inner).get(request).map(Kept::answer)
    }

    pub fn record(&self, request: Request, answer: Answer) {
        self.by_request.write().unwrap_or_else(PoisonError::into_inner).insert(request, Kept::Whole(answer));
    }

    pub fn record_member(&self, request: Request, item: Listed) {
        self.by_request.write().unwrap_or_else(PoisonError::into_inner).insert(request, Kept::Member(item));
    }

    pub fn clear(&self) {
        self.by_request.write().unwrap_or_else(PoisonError::into_inner).clear();
        self.generation.fetch_add(1, Ordering::Relaxed);
    }

    pub fn is_empty(&self) -> bool {
        self.by_request.read().unwrap_or_else(PoisonError::into_inner).is_empty()
    }

    /// Counts how often the answers were cleared, so that work cached from older ones can be dropped.
    pub fn generation(&self) -> u64 {
        self.generation.load(Ordering::Relaxed)
    }

    pub fn all(&self) -> Vec<(Request, Answer)> {
        let answers = self.by_request.read().unwrap_or_else(PoisonError::into_inner);
        answers.iter().map(|(request, kept)| (request.clone(), kept.answer())).collect()
    }

    /// A response, or `None` if the object is gone. A list can supply the object, but only the object's own read
    /// can show that it is gone.
    pub fn document(&self, request: Request, listed: Option<Membership>) -> Result<Option<Arc<Value>>, Halt> {
        let from_list = || match listed.as_ref().and_then(|listed| Some((self.get(&listed.list)?, listed)))? {
            (Answer::List(listing), listed) => listing.find(&listed.id_field, &listed.id).map(Answer::Document),
            _ => None,
        };
        match self.get(&request).or_else(from_list) {
            Some(Answer::Document(body)) => Ok(Some(body)),
            other => no_body(other, Need { request, listed }),
        }
    }

    /// A whole list, or `None` if its parent is gone.
    pub fn list(&self, request: Request) -> Result<Option<Arc<Listing>>, Halt> {
        match self.get(&request) {
            Some(Answer::List(listing)) => Ok(Some(listing)),
            other => no_body(other, Need { request, listed: None }),
        }
    }
}

fn no_body<T>(answer: Option<Answer>, need: Need) -> Result<Option<T>, Halt> {
    match answer {
        None => Err(Halt::Pending(vec![need])),
        Some(Answer::Gone) => Ok(None),
        Some(Answer::Failed(failure)) => Err(Halt::Unreadable(failure)),
        Some(Answer::Document(_) | Answer::List(_)) => Err(Halt::Unreadable(Failure::new(
            FailureKind::Unavailable,
            format!("the answer to {} has the wrong form; read the tenant again", need.request.path),
        ))),
    }
}
