//! Jobs that run without being asked for: the overview, the search for unmanaged objects, and two watchers.

use std::time::{Duration, Instant};

use indexmap::IndexSet;

use super::Task;
use crate::hint::{Hint, Notice};
use crate::inspect::Finding;
use crate::session::{Depth, Session, StackIssue};
use crate::tenant::Service;
use crate::tui::message::{Message, RateLimit};
use crate::value::text::counted;

/// The children of managed parents are searched unasked if that takes at most this many lists.
const MAX_UNASKED_CHILD_LISTS: usize = 40;
const WATCH_INTERVAL: Duration = Duration::from_secs(2);
const RATE_LIMIT_INTERVAL: Duration = Duration::from_millis(250);

/// The tenants and the cautions. Working them out parses every resource, so they arrive after the first frame.
#[derive(Clone, Default)]
pub struct Overview {
    pub tenants: Vec<String>,
    pub is_any_connected: bool,
    /// For each tenant that cannot be read, the reason.
    pub unconnected: Vec<Notice>,
    pub cautions: Vec<Notice>,
    pub stack_issues: Vec<StackIssue>,
    pub snapshot_age: Option<String>,
}

impl Overview {
    pub(super) fn of(session: &Session) -> Self {
        let mut overview = Self {
            tenants: session.tenant_titles().into_iter().collect::<IndexSet<_>>().into_iter().collect(),
            stack_issues: session.stack_issues(),
            snapshot_age: session.live().snapshot_taken().map(age),
            ..Self::default()
        };
        let mut tenants = session.tenants();
        if tenants.is_empty() && session.projects().is_empty() {
            tenants = Service::ALL.map(Into::into).to_vec();
        }
        for tenant in tenants {
            match session.live().connection(&tenant) {
                Ok(_) => overview.is_any_connected = true,
                Err(failure) => {
                    overview
                        .unconnected
                        .push(Notice { text: format!("{tenant}: {}", failure.message), hint: failure.hint });
                }
            }
        }
        for caution in session.cautions() {
            // A stack issue has a row of its own.
            if !overview.stack_issues.iter().any(|issue| issue.text == caution) {
                overview.cautions.push(caution.into());
            }
        }
        if !session.options().read_only && session.projects().iter().any(|project| project.store.needs_consent()) {
            let text = "The state is encrypted and its backup would not be, so it cannot be written.";
            overview.cautions.push(Notice::new(text, Hint::AllowClearBackups));
        }
        overview
    }
}

fn age(taken: jiff::Timestamp) -> String {
    match jiff::Timestamp::now().duration_since(taken).as_mins().max(0) as usize {
        minutes @ ..120 => counted(minutes, "minute"),
        minutes @ ..2880 => counted(minutes / 60, "hour"),
        minutes => counted(minutes / 1440, "day"),
    }
}

impl Task<'_> {
    pub(super) async fn search(&self, all_children: bool, parents: &[Finding]) {
        let session = self.session;
        let child_lists = session.child_search_count();
        let reads_children = all_children || child_lists <= MAX_UNASKED_CHILD_LISTS;
        let depth = if reads_children && child_lists > 0 { Depth::WithChildren } else { Depth::TopLevel };
        let found = |findings: Vec<Finding>| {
            if !findings.is_empty() {
                self.send(Message::Found(findings));
            }
        };
        let (children, mut unsearched) = session.children_of(parents).await;
        found(children);
        unsearched.extend(session.unmanaged(depth, found).await);
        for skipped in &mut unsearched {
            skipped.failure.message = session.secrets().scrub(&skipped.failure.message).into_owned();
        }
        self.send(Message::Searched { unsearched, child_lists_left: if reads_children { 0 } else { child_lists } });
    }

    /// A remote state is not polled, since each poll would run a program. It is checked when it is written.
    pub(super) async fn watch(&self) {
        let polled = || self.session.projects().iter().filter(|project| project.store.is_cheap_to_poll());
        while polled().next().is_some() {
            tokio::time::sleep(WATCH_INTERVAL).await;
            if polled().any(|project| matches!(project.store.has_changed(&project.loaded), Ok(true))) {
                return self.send(Message::Outdated);
            }
        }
    }

    pub(super) async fn watch_rate_limit(&self) {
        let (mut updates, mut shown) = (self.session.live().progress(), RateLimit::default());
        let whole_seconds = |time: Option<Duration>| time.map(|time| time.as_secs()).filter(|seconds| *seconds > 0);
        loop {
            let now = *updates.borrow_and_update();
            let wait = now.waiting_until.and_then(|until| until.checked_duration_since(Instant::now()));
            let rate_limit = RateLimit {
                api_used_percent: now.api_used_percent,
                wait_seconds: whole_seconds(wait),
                seconds_left: if now.requests_queued > 0 { whole_seconds(now.estimate) } else { None },
            };
            if rate_limit != shown {
                shown = rate_limit;
                self.send(Message::RateLimit(rate_limit));
            }
            // During a wait the countdown goes on without any update.
            if wait.is_none() && updates.changed().await.is_err() {
                return;
            }
            tokio::time::sleep(RATE_LIMIT_INTERVAL).await;
        }
    }
}
