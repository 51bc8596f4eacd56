//! Jobs that run without being asked for: the selected row's attributes, the search for unmanaged objects, and two watchers.

use std::time::{Duration, Instant};

use super::Task;
use crate::detail::AttributeTable;
use crate::inspect::Finding;
use crate::plan::Explained;
use crate::session::Depth;
use crate::tui::message::{Message, RateLimit};
use crate::value::{Masked, Path};

/// The children of managed parents are searched unasked if that takes at most this many lists.
const MAX_UNASKED_CHILD_LISTS: usize = 120;
/// A search of every resource cannot be stopped, so it waits to see whether the next key replaces it.
const TYPING_PAUSE: Duration = Duration::from_millis(80);
const WATCH_INTERVAL: Duration = Duration::from_secs(2);
const RATE_LIMIT_INTERVAL: Duration = Duration::from_millis(250);

impl Task<'_> {
    pub(super) async fn attributes(&self, finding: &Finding, planned: Option<&Explained>, with_code: bool) {
        let inspection = self.session.inspection();
        let differences = planned.map_or(&[][..], |planned| &planned.differences);
        let candidate = finding.candidates.first().map(|candidate| candidate.id.as_str());
        let show = |table: Masked<AttributeTable>| {
            let mut code = None;
            if with_code && let Some(target) = finding.target() {
                let paths: Vec<Path> = table.rows.iter().map(|row| row.path.clone()).collect();
                code = inspection.code_column(target, &paths);
            }
            self.send(Message::Attributes(table, code));
        };
        inspection.attribute_table(finding, candidate, differences, show).await;
    }

    pub(super) async fn search(&self, all_children: bool, parents: &[Finding]) {
        let inspection = self.session.inspection();
        let child_lists = inspection.child_search_count();
        let reads_children = all_children || child_lists <= MAX_UNASKED_CHILD_LISTS;
        let depth = if reads_children && child_lists > 0 { Depth::WithChildren } else { Depth::TopLevel };
        let found = |findings: Vec<Finding>| {
            if !findings.is_empty() {
                self.send(Message::Found(findings));
            }
        };
        let (children, mut unsearched) = inspection.children_of(parents).await;
        found(children);
        unsearched.extend(inspection.unmanaged(depth, found).await);
        if depth == Depth::TopLevel {
            let skipped = inspection.admin_roles(Depth::Unasked, found).await;
            unsearched.retain(|known| skipped.iter().all(|role| role.type_name != known.type_name));
            unsearched.extend(skipped);
        }
        self.send(Message::Searched { unsearched, child_lists_left: if reads_children { 0 } else { child_lists } });
    }

    pub(super) async fn find_id(&self, id: &str) {
        tokio::time::sleep(TYPING_PAUSE).await;
        self.send(Message::IdHolders(self.session.inspection().holding(id)));
    }

    /// Ends at once if no state can be polled.
    pub(super) async fn watch(&self) {
        loop {
            tokio::time::sleep(WATCH_INTERVAL).await;
            match self.session.has_changed_underneath() {
                Some(false) => {}
                Some(true) => return self.send(Message::Outdated),
                None => return,
            }
        }
    }

    pub(super) async fn watch_rate_limit(&self) {
        let (mut updates, mut shown) = (self.session.inspection().pace(), RateLimit::default());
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
