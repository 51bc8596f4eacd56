//! How far the reading has come, summed over the tenants.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::locked;
use crate::tenant::Tenant;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Progress {
    pub requests_done: usize,
    /// Reads that wait or are under way. A list counts as one, since its length is unknown.
    pub requests_queued: usize,
    /// How full the fullest rate bucket was at the last request, other clients' use included.
    pub api_used_percent: Option<u8>,
    /// When reads that a rate limit holds back go on.
    pub waiting_until: Option<Instant>,
    /// The time that the queued reads need.
    pub estimate: Option<Duration>,
}

impl Progress {
    /// The combined progress of two sets of reads that run at the same time.
    pub(super) fn merge(self, other: Self) -> Self {
        Self {
            requests_done: self.requests_done + other.requests_done,
            requests_queued: self.requests_queued + other.requests_queued,
            api_used_percent: self.api_used_percent.max(other.api_used_percent),
            waiting_until: self.waiting_until.into_iter().chain(other.waiting_until).min(),
            estimate: self.estimate.max(other.estimate),
        }
    }
}

#[derive(Default)]
pub struct ProgressMeter {
    tenants: Mutex<HashMap<Tenant, Progress>>,
    total: watch::Sender<Progress>,
}

impl ProgressMeter {
    pub fn subscribe(&self) -> watch::Receiver<Progress> {
        self.total.subscribe()
    }

    pub fn report(&self, tenant: &Tenant, progress: Progress) {
        let mut tenants = locked(&self.tenants);
        tenants.insert(tenant.clone(), progress);
        let total = tenants.values().copied().fold(Progress::default(), Progress::merge);
        self.total.send_if_modified(|shown| std::mem::replace(shown, total) != total);
    }
}
