//! Notices that a tenant, or one kind of read, keeps failing, so that the remaining reads fail at once.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use super::adapter::segments;
use super::limits::Limits;
use crate::tenant::Failure;

/// How many different paths must fail in a row. One broken object must not condemn the others.
const SILENT_PATHS: usize = 3;
const REJECTED_PATHS_OF_A_KIND: usize = 3;
const FAILED_PATHS_OF_A_KIND: usize = 16;
const REJECTED_KINDS: usize = 3;

pub struct Health {
    limits: Limits,
    /// Why nothing more is sent until the operator reloads.
    stopped: Option<Failure>,
    was_accepted: bool,
    rejected_kinds: HashSet<String>,
    silence: Streak,
    kinds: HashMap<String, Streak>,
}

#[derive(Default)]
struct Streak {
    paths: HashSet<String>,
    since: Option<Instant>,
    given_up: Option<(Instant, Failure)>,
}

impl Streak {
    fn extend(&mut self, path: &str, failure: &Failure, enough: usize, limits: &Limits) {
        self.paths.insert(path.to_owned());
        if self.since.get_or_insert_with(Instant::now).elapsed() >= limits.patience && self.paths.len() >= enough {
            let failure = Failure::new(failure.kind, format!("given up, as other reads keep failing: {failure}"));
            self.given_up = Some((Instant::now() + limits.cooldown, failure));
        }
    }

    fn verdict(&self) -> Option<&Failure> {
        self.given_up.as_ref().filter(|(until, _)| Instant::now() < *until).map(|(_, failure)| failure)
    }
}

impl Health {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            stopped: None,
            was_accepted: false,
            rejected_kinds: HashSet::new(),
            silence: Streak::default(),
            kinds: HashMap::new(),
        }
    }

    /// Why the path is not worth asking for now.
    pub fn objection(&self, path: &str) -> Option<Failure> {
        let of_kind = || self.kinds.get(&kind_of(path))?.verdict();
        self.stopped.as_ref().or_else(|| self.silence.verdict()).or_else(of_kind).cloned()
    }

    pub fn stop(&mut self, failure: &Failure) {
        self.stopped = Some(failure.clone());
    }

    pub fn heard(&mut self) {
        self.silence = Streak::default();
    }

    pub fn heard_nothing(&mut self, path: &str, failure: &Failure) {
        self.silence.extend(path, failure, SILENT_PATHS, &self.limits);
    }

    pub fn succeeded(&mut self, path: &str) {
        self.was_accepted = true;
        self.rejected_kinds.clear();
        self.kinds.remove(&kind_of(path));
    }

    pub fn failed(&mut self, path: &str, failure: &Failure) {
        self.kinds.entry(kind_of(path)).or_default().extend(path, failure, FAILED_PATHS_OF_A_KIND, &self.limits);
    }

    /// A credential that never worked is not sent again, since repeating a wrong password locks the account. One that
    /// has worked, or whose rejection `is_doubtful`, may only be unfit for this kind of read.
    pub fn rejected(&mut self, path: &str, failure: &Failure, is_doubtful: bool) {
        let at_once = Limits { patience: Duration::ZERO, ..self.limits };
        self.kinds.entry(kind_of(path)).or_default().extend(path, failure, REJECTED_PATHS_OF_A_KIND, &at_once);
        self.rejected_kinds.insert(kind_of(path));
        if !(self.was_accepted || is_doubtful) || self.rejected_kinds.len() >= REJECTED_KINDS {
            self.stop(failure);
        }
    }
}

/// What reads of like objects share: the path without its last segment and without what look like IDs.
fn kind_of(path: &str) -> String {
    let mut words: Vec<_> =
        segments(path).map(|word| if word.contains(|c: char| c.is_ascii_digit()) { "*" } else { word }).collect();
    words.truncate(words.len().saturating_sub(1).max(1));
    words.join("/")
}
