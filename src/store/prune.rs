//! Removes old writes from a state's history, and with them the secrets in their backups.

use jiff::Timestamp;

use super::{HistoryEntry, Store, StoreError};
use crate::tool::signals;

/// Which writes survive pruning. A write is kept if either rule keeps it.
#[derive(Debug, Clone, Copy)]
pub struct Retention {
    pub newest: usize,
    pub since: Option<Timestamp>,
}

pub struct Pruned {
    pub removed: Vec<HistoryEntry>,
    pub kept: usize,
}

impl Store {
    /// An unfinished write is never removed. Neither is a write after one that is kept, since a rollback needs it.
    pub fn prune(&self, retention: Retention) -> Result<Pruned, StoreError> {
        self.migrate_history(None);
        if !self.history.folder.exists() {
            return Ok(Pruned { removed: Vec::new(), kept: 0 });
        }
        let _delay = signals::delay_exit();
        let lock = self.history.lock()?;
        let records = self.history.records()?;
        let total = records.len();
        let candidates = records.into_iter().map(|record| record.entry).take(total.saturating_sub(retention.newest));
        let is_old = |entry: &HistoryEntry| retention.since.is_none_or(|since| entry.time < since);
        let removed: Vec<HistoryEntry> = candidates.take_while(is_old).collect();
        self.history.remove(&removed.iter().map(|entry| entry.number).collect::<Vec<_>>(), &lock)?;
        Ok(Pruned { kept: total - removed.len(), removed })
    }
}
