//! Reads tenants over HTTP on behalf of pure code, within a share of their rate limits.
//!
//! `schedule` decides what to read, `client` reads it, `budget` says when, and one `adapter` for each service knows
//! its variables and its errors.

mod adapter;
mod audit;
mod body;
mod budget;
mod client;
mod health;
mod limits;
mod memory;
mod okta;
mod paging;
mod pingfederate;
mod pingone;
mod progress;
mod projects;
mod schedule;
mod settings;
mod sign_in;
mod snapshot;
mod tenants;
#[cfg(test)]
mod tests;
mod transport;
mod trust;

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};
use tokio::sync::watch;

pub use audit::{AuditEvent, Coverage, LogQuestion, RecentChanges};
pub use memory::MemoryLimit;
pub use progress::Progress;
pub use projects::{DifferentTenants, ProjectSettings};
pub use settings::Settings;
pub use snapshot::{Snapshot, SnapshotError};
pub use tenants::credentials_in;

use self::limits::Limits;
use self::schedule::Scheduler;
use self::tenants::Tenants;
use crate::tenant::{Answers, Failure, FailureKind, Halt, Tenant};
use crate::value::Secrets;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Urgency {
    /// Goes before everything that is queued, but stays within the rate budget.
    First,
    #[default]
    Normal,
}

/// The address that a tenant is read at.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Connection {
    pub host: String,
    /// What the operator should know before trusting the answers.
    pub warnings: Vec<String>,
    /// The PingOne environment that the worker application lives in.
    pub home_environment: Option<String>,
}

/// Every tenant of one session. Calls may run at once, and share the reads that are under way.
pub struct Live {
    scheduler: Arc<Scheduler>,
}

impl Live {
    /// Touches neither the network nor the disk.
    pub fn new(settings: Settings) -> Self {
        Self::with_limits(settings, Limits::STATED)
    }

    fn with_limits(settings: Settings, limits: Limits) -> Self {
        Self { scheduler: Arc::new(Scheduler::new(Tenants::new(settings, limits), Answers::default())) }
    }

    /// Answers from the snapshot alone. A read that it lacks fails as not connected.
    pub fn from_snapshot(snapshot: Snapshot) -> Self {
        let (recording, answers) = snapshot.open();
        Self { scheduler: Arc::new(Scheduler::new(Tenants::recorded(recording), answers)) }
    }

    pub fn answers(&self) -> &Answers {
        &self.scheduler.answers
    }

    /// Runs `ask` on each question, fetching what it lacks, and hands each result to `done` as soon as it is known.
    /// Dropping the future cancels the reads that nobody else waits for.
    pub async fn resolve<Q: Send, T: Send>(
        &self,
        questions: Vec<Q>,
        urgency: Urgency,
        ask: impl Fn(&Q, &Answers) -> Result<T, Halt> + Send + Sync,
        done: impl FnMut(Q, Result<T, Failure>) + Send,
    ) {
        schedule::resolve(&self.scheduler, questions, urgency, ask, done).await;
    }

    /// Resolves one question ahead of all others.
    pub async fn ask<T: Send>(&self, ask: impl Fn(&Answers) -> Result<T, Halt> + Send + Sync) -> Result<T, Failure> {
        let mut outcome = Err(unavailable("the question was not answered; read the tenant again"));
        self.resolve(vec![()], Urgency::First, |(), answers| ask(answers), |(), result| outcome = result).await;
        outcome
    }

    /// Where the tenant would be read, or which variables are missing. Sends nothing.
    pub fn connection(&self, tenant: &Tenant) -> Result<Connection, Failure> {
        self.scheduler.tenants.connection(tenant)
    }

    pub fn progress(&self) -> watch::Receiver<Progress> {
        self.scheduler.tenants.meter.subscribe()
    }

    /// Forgets every answer and every failure to sign in. A snapshot stays as it is.
    pub fn refresh(&self) {
        if self.snapshot_taken().is_none() {
            self.scheduler.start_over();
        }
    }

    /// The latest changes to one object, newest first.
    pub async fn who_changed(
        &self,
        tenant: &Tenant,
        id: &str,
        environment: Option<&str>,
    ) -> Result<Vec<AuditEvent>, Failure> {
        audit::who_changed(&self.scheduler.tenants, tenant, id, environment).await
    }

    /// Asks the log of a tenant, or of one of its environments.
    pub async fn read_log(
        &self,
        tenant: &Tenant,
        environment: Option<&str>,
        question: LogQuestion<'_>,
    ) -> Result<RecentChanges, Failure> {
        audit::read_log(&self.scheduler.tenants, tenant, question, environment).await
    }

    /// True once after each refresh, for work that only helps while most of the tenant is unread.
    pub fn take_first_look(&self) -> bool {
        !self.scheduler.has_been_looked_at.swap(true, Ordering::Relaxed)
    }

    /// What has been read so far, with `secrets`, the credentials and all that is named like a secret masked.
    pub fn snapshot(&self, secrets: &Secrets) -> Snapshot {
        Snapshot::take(self, secrets)
    }

    /// The tenants of the snapshot that the answers come from.
    pub fn recorded_tenants(&self) -> Vec<Tenant> {
        self.scheduler.tenants.recorded_tenants()
    }

    /// When the answers were read, if they come from a snapshot.
    pub fn snapshot_taken(&self) -> Option<jiff::Timestamp> {
        self.scheduler.tenants.recorded_at()
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn not_connected(message: impl Into<String>) -> Failure {
    Failure::new(FailureKind::NotConnected, message)
}

fn unavailable(message: impl Into<String>) -> Failure {
    Failure::new(FailureKind::Unavailable, message)
}
