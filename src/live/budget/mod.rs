//! Makes one tenant's requests wait their turn, so that they stay within a share of each rate bucket.

mod ledger;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, watch};

use self::ledger::{Ledger, Sent, Wait};
pub use self::ledger::{Pace, Quota};
use super::progress::ProgressMeter;
use super::{Urgency, locked};
use crate::tenant::Tenant;

/// A read's urgency, which rises when the operator selects a row that waits for it.
#[derive(Clone)]
pub struct Priority(watch::Sender<Urgency>);

impl Priority {
    pub fn new(urgency: Urgency) -> Self {
        Self(watch::Sender::new(urgency))
    }

    pub fn raise_to(&self, urgency: Urgency) {
        if urgency == Urgency::First {
            self.0.send_replace(urgency);
        }
    }

    async fn is_first(&self) {
        // The wait cannot fail while we hold the sender.
        let _ = self.0.subscribe().wait_for(|urgency| *urgency == Urgency::First).await;
    }
}

pub struct Budget {
    tenant: Tenant,
    meter: Arc<ProgressMeter>,
    at_once: usize,
    ledger: Mutex<Ledger>,
    changed: Notify,
    /// First-come queues before each bucket, so that only a few reads at a time watch the ledger.
    lanes: Mutex<HashMap<(&'static str, Urgency), Arc<Semaphore>>>,
}

impl Budget {
    pub fn new(tenant: Tenant, pace: Pace, share: u8, meter: Arc<ProgressMeter>) -> Self {
        let ledger = Mutex::new(Ledger::new(pace, share));
        Self { tenant, meter, at_once: pace.at_once, ledger, changed: Notify::new(), lanes: Mutex::default() }
    }

    fn update<T>(&self, change: impl FnOnce(&mut Ledger) -> T) -> T {
        let mut ledger = locked(&self.ledger);
        let result = change(&mut ledger);
        self.meter.report(&self.tenant, ledger.progress(Instant::now()));
        result
    }

    /// Joins the bucket's queue for one read, with all its tries and pages, and waits to reach the front.
    pub async fn queue(&self, bucket: &'static str, priority: &Priority) -> QueueSlot<'_> {
        self.update(|ledger| ledger.bucket(bucket).queued += 1);
        let mut slot = QueueSlot { budget: self, bucket, _lane: None };
        let enter = |urgency| {
            let new_lane = || Arc::new(Semaphore::new(self.at_once));
            Arc::clone(locked(&self.lanes).entry((bucket, urgency)).or_insert_with(new_lane)).acquire_owned()
        };
        slot._lane = tokio::select! {
            biased;
            () = priority.is_first() => enter(Urgency::First).await.ok(),
            permit = enter(Urgency::Normal) => permit.ok(),
        };
        slot
    }

    /// Waits until one request may be sent.
    pub async fn admit(&self, bucket: &'static str, priority: &Priority) -> Permit<'_> {
        let sent = tokio::select! {
            biased;
            () = priority.is_first() => {
                let _claim = UrgentClaim::new(self, bucket);
                self.wait_to_send(bucket, Urgency::First).await
            }
            sent = self.wait_to_send(bucket, Urgency::Normal) => sent,
        };
        Permit { budget: self, bucket, sent, quota: None, accepted: false }
    }

    async fn wait_to_send(&self, bucket: &'static str, urgency: Urgency) -> Sent {
        loop {
            // Created before the check, so that a change between the check and the wait is not lost.
            let changed = self.changed.notified();
            let outcome = locked(&self.ledger).send(bucket, urgency, Instant::now());
            match outcome {
                Ok(sent) => return self.update(|_| sent),
                Err(Wait::ForOthers) => changed.await,
                Err(Wait::Until(until)) => tokio::time::sleep_until(until.into()).await,
            }
        }
    }

    /// Holds back the whole bucket, as a 429 asks.
    pub fn pause(&self, bucket: &'static str, wait: Duration) {
        self.update(|ledger| ledger.pause(bucket, Instant::now() + wait));
    }
}

pub struct QueueSlot<'b> {
    budget: &'b Budget,
    bucket: &'static str,
    _lane: Option<OwnedSemaphorePermit>,
}

impl Drop for QueueSlot<'_> {
    fn drop(&mut self) {
        self.budget.update(|ledger| ledger.bucket(self.bucket).queued -= 1);
    }
}

/// Keeps ordinary reads out of a bucket while an urgent one waits for it.
struct UrgentClaim<'b>(&'b Budget, &'static str);

impl<'b> UrgentClaim<'b> {
    fn new(budget: &'b Budget, bucket: &'static str) -> Self {
        locked(&budget.ledger).bucket(bucket).urgent += 1;
        Self(budget, bucket)
    }
}

impl Drop for UrgentClaim<'_> {
    fn drop(&mut self) {
        locked(&self.0.ledger).bucket(self.1).urgent -= 1;
        self.0.changed.notify_waiters();
    }
}

/// Permission to send one request. Dropping it records what the reply said about the rate limit.
pub struct Permit<'b> {
    budget: &'b Budget,
    bucket: &'static str,
    sent: Sent,
    pub quota: Option<Quota>,
    /// Whether the service accepted the credential and was neither throttling nor failing.
    pub accepted: bool,
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.budget.update(|ledger| ledger.finish(self.bucket, self.sent, self.quota, self.accepted, Instant::now()));
        self.budget.changed.notify_waiters();
    }
}
