//! Takes over the history that earlier releases filed under a project's folder, backend type and workspace.
//!
//! That key stays the same when `init -reconfigure` switches backends, so one old folder can hold the writes of
//! several states. A write is moved to the new key only if the state that is there now descends from it.

use std::sync::atomic::Ordering;

use super::compare::{self, Header};
use super::history::History;
use super::record::{Record, WriteFolder};
use super::{Store, StoreError, disk};
use crate::state::State;

impl Store {
    /// Runs once for each store. `current` saves reading the state again. After a failure, the next call tries again.
    pub(super) fn migrate_history(&self, current: Option<&[u8]>) {
        let Some(old) = &self.old_history else { return };
        if self.is_migrated.load(Ordering::Relaxed) {
            return;
        }
        match self.take_over(old, current) {
            Ok(()) => self.is_migrated.store(true, Ordering::Relaxed),
            Err(error) => {
                tracing::debug!(error = error.headline(), "could not migrate the history of an earlier release")
            }
        }
    }

    fn take_over(&self, old: &History, current: Option<&[u8]>) -> Result<(), StoreError> {
        if old.records()?.is_empty() && !old.pending().has_record() {
            return Ok(());
        }
        let current = match current {
            Some(bytes) => bytes,
            None => &self.backend.read()?,
        };
        let _old_lock = old.lock()?;
        let mut writes: Vec<(WriteFolder, Record, bool)> = Vec::new();
        writes.extend(old.records()?.into_iter().map(|record| (old.numbered(record.entry.number), record, false)));
        if old.pending().has_record() {
            writes.push((old.pending(), old.pending().record()?, true));
        }
        let mut verdicts = Vec::new();
        for (folder, record, is_pending) in &writes {
            let is_ours = if record.entry.changes_state {
                Some(self.descends_from(folder, record, *is_pending, current)?)
            } else {
                None
            };
            verdicts.push(is_ours);
        }

        // A write of files alone goes with the last write of a state before it, or else with the first one after it.
        let mut is_ours = verdicts.iter().flatten().next().copied().unwrap_or(true);
        for ((folder, record, is_pending), verdict) in writes.iter().zip(verdicts) {
            is_ours = verdict.unwrap_or(is_ours);
            if is_ours {
                let _lock = self.history.lock()?;
                let target = if *is_pending {
                    self.history.pending()
                } else {
                    self.history.numbered(record.entry.number.max(self.history.next_number()?))
                };
                disk::rename(&folder.0, &target.0)?;
            }
        }
        Ok(())
    }

    /// The serial tells apart two states of one lineage, where one began as a copy of the other.
    fn descends_from(
        &self,
        folder: &WriteFolder,
        record: &Record,
        is_pending: bool,
        current: &[u8],
    ) -> Result<bool, StoreError> {
        let entry = &record.entry;
        if !self.backend.is_same_lineage(&folder.before()?, current) {
            return Ok(false);
        }
        let Some(serial) = Header::of(current).serial else { return Ok(true) };
        if is_pending || entry.abandoned {
            return Ok(Some(serial) >= entry.serial_before);
        }
        if Some(serial) == entry.serial_after {
            let (Ok(written), Ok(current)) = (State::read(&folder.after()?), State::read(current)) else {
                return Ok(false);
            };
            return Ok(compare::differences(&written, &current).is_empty());
        }
        Ok(Some(serial) > entry.serial_after)
    }
}
