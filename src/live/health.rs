//! Notices that a tenant, a rate bucket or one kind of read keeps failing, so that the remaining reads fail at once.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use super::adapter::segments;
use super::limits::Limits;
use crate::tenant::Failure;

// How many different paths must fail in a row before the rest are given up. One broken object is not enough.
const UNANSWERED_PATHS: usize = 3;
/// Lower, because each of these takes the whole time limit for a response.
const DRIPPING_PATHS: usize = 2;
const REJECTED_PATHS_OF_A_KIND: usize = 3;
const FAILED_PATHS_OF_A_KIND: usize = 16;
const REJECTED_KINDS: usize = 3;

pub struct Health {
    limits: Limits,
    /// Why nothing more is sent until the operator reloads.
    stopped: Option<Failure>,
    was_accepted: bool,
    rejected_kinds: HashSet<String>,
    unanswered: Streak,
    kinds: HashMap<String, Streak>,
    throttled_buckets: HashMap<&'static str, Throttling>,
}

/// Failures with no success between them.
#[derive(Default)]
struct Streak {
    paths: HashSet<String>,
    since: Option<Instant>,
    given_up: Option<GivenUp>,
}

/// A run of replies from one rate bucket that all asked for a wait.
struct Throttling {
    since: Instant,
    latest: Instant,
    given_up: Option<GivenUp>,
}

struct GivenUp {
    until: Instant,
    failure: Failure,
}

impl GivenUp {
    fn new(duration: Duration, cause: &Failure) -> Self {
        let failure = Failure::new(cause.kind, format!("given up, as other reads keep failing: {cause}"));
        tracing::warn!(seconds = duration.as_secs(), %cause, "reads like this one are not sent for a while");
        Self { until: Instant::now() + duration, failure }
    }
}

impl Streak {
    fn extend(&mut self, path: &str, failure: &Failure, enough: usize, limits: &Limits) {
        self.paths.insert(path.to_owned());
        if self.since.get_or_insert_with(Instant::now).elapsed() >= limits.patience && self.paths.len() >= enough {
            self.given_up = Some(GivenUp::new(limits.cooldown, failure));
        }
    }
}

impl Health {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            stopped: None,
            was_accepted: false,
            rejected_kinds: HashSet::new(),
            unanswered: Streak::default(),
            kinds: HashMap::new(),
            throttled_buckets: HashMap::new(),
        }
    }

    /// Why a request for this path should not be sent now.
    pub fn reason_not_to_send(&self, path: &str, bucket: &str) -> Option<Failure> {
        let given_up = [
            self.unanswered.given_up.as_ref(),
            self.kinds.get(&kind_of(path)).and_then(|streak| streak.given_up.as_ref()),
            self.throttled_buckets.get(bucket).and_then(|throttling| throttling.given_up.as_ref()),
        ];
        let in_force = given_up.into_iter().flatten().find(|given_up| Instant::now() < given_up.until);
        self.stopped.as_ref().or(in_force.map(|given_up| &given_up.failure)).cloned()
    }

    pub fn stop(&mut self, failure: &Failure) {
        self.stopped = Some(failure.clone());
    }

    /// Records any reply, even an error.
    pub fn answered(&mut self, bucket: &str, is_transient: bool) {
        self.unanswered = Streak::default();
        if !is_transient {
            self.throttled_buckets.remove(bucket);
        }
    }

    pub fn disconnected(&mut self, path: &str, failure: &Failure) {
        self.unanswered.extend(path, failure, UNANSWERED_PATHS, &self.limits);
    }

    /// A time-out is slow to find out, so a few of them give up the kind of read even while other kinds are answered.
    pub fn timed_out(&mut self, path: &str, failure: &Failure, was_dripping: bool) {
        let enough = if was_dripping { DRIPPING_PATHS } else { UNANSWERED_PATHS };
        self.unanswered.extend(path, failure, enough, &self.limits);
        self.kinds.entry(kind_of(path)).or_default().extend(path, failure, enough, &self.limits);
    }

    /// Records that the bucket asks for a wait, and says whether to wait. If not, the whole bucket is given up.
    pub fn may_wait(&mut self, bucket: &'static str, wait: Duration, failure: &Failure) -> bool {
        let (now, limits) = (Instant::now(), &self.limits);
        let throttling =
            self.throttled_buckets.entry(bucket).or_insert(Throttling { since: now, latest: now, given_up: None });
        // After a long idle time, this is a new spell of throttling.
        if now - throttling.latest > limits.total_wait {
            throttling.since = now;
        }
        throttling.latest = now;
        if wait <= limits.wait && now - throttling.since + wait <= limits.total_wait {
            return true;
        }
        throttling.given_up = Some(GivenUp::new(wait.min(limits.wait).max(limits.cooldown), failure));
        false
    }

    pub fn succeeded(&mut self, path: &str) {
        self.was_accepted = true;
        self.rejected_kinds.clear();
        self.kinds.remove(&kind_of(path));
    }

    pub fn failed(&mut self, path: &str, failure: &Failure) {
        self.kinds.entry(kind_of(path)).or_default().extend(path, failure, FAILED_PATHS_OF_A_KIND, &self.limits);
    }

    /// A credential that has never worked is not sent again, since repeating a wrong password locks the account. One
    /// that has worked, or whose rejection `is_doubtful`, may only lack the right to this kind of read.
    pub fn rejected(&mut self, path: &str, failure: &Failure, is_doubtful: bool) {
        let at_once = Limits { patience: Duration::ZERO, ..self.limits };
        self.kinds.entry(kind_of(path)).or_default().extend(path, failure, REJECTED_PATHS_OF_A_KIND, &at_once);
        self.rejected_kinds.insert(kind_of(path));
        if !(self.was_accepted || is_doubtful) || self.rejected_kinds.len() >= REJECTED_KINDS {
            self.stop(failure);
        }
    }
}

/// Groups the reads of similar objects: the path without its last segment, and with `*` for whatever looks like an ID.
fn kind_of(path: &str) -> String {
    let mut words: Vec<_> =
        segments(path).map(|word| if word.contains(|c: char| c.is_ascii_digit()) { "*" } else { word }).collect();
    words.truncate(words.len().saturating_sub(1).max(1));
    words.join("/")
}
