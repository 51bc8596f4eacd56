//! The one write path: lock, compare, back up, record the intent, write, read back, unlock.

use std::path::PathBuf;
use std::sync::Arc;
use std::thread;

use super::backend::LockedBackend;
use super::history::{self, Packed, Saved};
use super::{HistoryEntry, Loaded, Store, StoreError, compare, disk};
use crate::hint::Notice;
use crate::state::{EditError, State};
use crate::tool::process::joined;

/// A change to `statemend.toml` or a configuration file. `None` is a file that does not exist.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileEdit {
    pub path: PathBuf,
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
}

pub struct Write<'a> {
    pub loaded: &'a Loaded,
    /// The new content, under any serial. `None` if only files change.
    pub state: Option<&'a State>,
    pub files: &'a [FileEdit],
    /// One line for each repair, with no secrets: the history shows these.
    pub summary: Vec<String>,
}

pub struct Written {
    pub entry: HistoryEntry,
    pub loaded: Loaded,
    /// What went wrong after the write itself had succeeded.
    pub cautions: Vec<Notice>,
}

impl Store {
    /// Makes every change or none. After any error but [`StoreError::HalfDone`], all is as it was.
    pub fn write(&self, write: Write) -> Result<Written, StoreError> {
        if write.state.is_some() && self.needs_consent() {
            return Err(StoreError::NeedsClearBackup);
        }
        let mut held = write.state.map(|_| self.backend.lock()).transpose()?;
        let turn = self.history.take_turn()?;
        let saved = self.history.prepare(&turn)?;
        let prepared = self.prepare(&write, &saved).and_then(|prepared| {
            self.check_unchanged(&write, held.as_deref_mut())?;
            self.history.record(&saved, &prepared.0)?;
            Ok(prepared)
        });
        let (mut entry, next) = prepared.inspect_err(|_| drop(saved.discard()))?;

        let outcome = write.files.iter().try_for_each(|file| disk::put(&file.path, file.after.as_deref()));
        let has_reached_state = outcome.is_ok();
        let outcome = outcome.and_then(|()| match (next, held.as_deref_mut()) {
            (Some(next), Some(held)) => self.put_state(next, held, &saved, &mut entry),
            _ => Ok(write.loaded.clone()),
        });
        match outcome {
            Ok(loaded) => {
                self.history.commit(&saved, &entry).map_err(|cause| StoreError::HalfDone(Box::new(cause)))?;
                Ok(Written { entry, loaded, cautions: Vec::new() })
            }
            Err(cause @ StoreError::HalfDone(_)) => Err(cause),
            Err(cause) => {
                let is_refused = matches!(cause, StoreError::Changed | StoreError::Locked { .. });
                let held = held.as_deref_mut().filter(|_| has_reached_state && !is_refused);
                match self.withdraw(&saved, &entry, held) {
                    Ok(()) => Err(cause),
                    Err(_) => Err(StoreError::HalfDone(Box::new(cause))),
                }
            }
        }
    }

    /// Whether a write of the state would be refused for want of `Options::clear_backups`.
    pub fn needs_consent(&self) -> bool {
        self.backend.is_encrypted() && !self.options.clear_backups
    }

    /// Saves both sides of every change. The next state is made while the disk takes the backup.
    fn prepare(&self, write: &Write, saved: &Saved) -> Result<(HistoryEntry, Option<State>), StoreError> {
        let current = &write.loaded.state;
        let next = write.state.map(|state| {
            thread::scope(|scope| {
                let next = scope.spawn(|| -> Result<_, StoreError> {
                    let text = state.succeeding(current)?;
                    Ok((Packed::new(text.as_bytes())?, state.revised(text).map_err(EditError::from)?))
                });
                saved.keep_before(write.loaded.bytes())?;
                let (packed, next) = joined(next)?;
                saved.keep_after(&packed).map(|()| next)
            })
        });
        let next = next.transpose()?;
        saved.keep_files(write.files)?;
        let absolute = |file: &FileEdit| std::path::absolute(&file.path).map_err(StoreError::io("find", &file.path));
        let entry = HistoryEntry {
            number: self.history.next_number()?,
            time: jiff::Timestamp::now(),
            user: history::user(),
            summary: write.summary.clone(),
            changes_state: next.is_some(),
            serial_before: current.serial(),
            serial_after: next.as_ref().unwrap_or(current).serial(),
            files: write.files.iter().map(absolute).collect::<Result<_, _>>()?,
            abandoned: false,
        };
        Ok((entry, next))
    }

    /// Comes last before the write, to leave others the least time where no lock keeps them out.
    fn check_unchanged(&self, write: &Write, held: Option<&mut (dyn LockedBackend + '_)>) -> Result<(), StoreError> {
        if let Some(held) = held
            && !self.backend.is_same(&held.read()?, write.loaded.bytes())
        {
            return Err(StoreError::Changed);
        }
        for file in write.files {
            if disk::read(&file.path)? != file.before {
                return Err(StoreError::FileChanged(file.path.clone()));
            }
        }
        Ok(())
    }

    fn put_state(
        &self,
        next: State,
        held: &mut dyn LockedBackend,
        saved: &Saved,
        entry: &mut HistoryEntry,
    ) -> Result<Loaded, StoreError> {
        held.write(next.text().as_bytes())?;
        let mut confirm = || {
            let stamp = self.backend.stamp();
            let stored = held.read()?;
            if stored == next.text().as_bytes() {
                return Ok((stamp, None));
            }
            let is_confirmed = self.backend.confirms(next.text().as_bytes(), &stored);
            let stored = self.parse(stored, stamp)?;
            if !is_confirmed {
                return Err(StoreError::Refused(format!(
                    "the state read back is not what was written, at: {}. Someone may have written just after",
                    compare::listed(&compare::differences(&next, &stored.state))
                )));
            }
            entry.serial_after = stored.state.serial();
            saved.keep_after(&Packed::new(stored.bytes())?)?;
            self.history.record(saved, entry)?;
            Ok((stamp, Some(stored)))
        };
        let (stamp, stored) = confirm().map_err(|cause| StoreError::HalfDone(Box::new(cause)))?;
        Ok(stored.unwrap_or_else(|| Loaded { state: Arc::new(next), raw: None, stamp }))
    }
}
