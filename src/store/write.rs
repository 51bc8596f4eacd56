//! The one write path: lock, back up, compare, record the intent, write, read back, unlock.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;

use super::backend::LockedBackend;
use super::history::HistoryLock;
use super::lock::{FilesLock, ProcessLock};
use super::record::{self, CompressedState, Record, WriteFolder};
use super::{Damage, HistoryEntry, Loaded, Store, StoreError, compare, disk, files};
use crate::hint::Notice;
use crate::state::{EditError, State};
use crate::tool::process::joined;
use crate::tool::terraform::Encryption;
use crate::tool::{signals, terragrunt};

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

/// The state's lock, where the state is part of the write.
pub(super) type MaybeLocked<'l, 'b> = Option<&'l mut (dyn LockedBackend + 'b)>;

impl Store {
    /// Makes every change or none. After any error but [`StoreError::HalfDone`], everything is as it was.
    pub fn write(&self, write: Write) -> Result<Written, StoreError> {
        if write.state.is_some() && self.needs_consent() {
            let is_certain = self.backend.encryption() == Encryption::On;
            return Err(if is_certain { StoreError::NeedsClearBackup } else { StoreError::MayNeedClearBackup });
        }
        write.files.iter().try_for_each(|file| self.check_editable(&file.path))?;
        if write.state.is_some() && write.loaded.damage() == Some(Damage::Missing) {
            self.backend.create_if_missing()?;
        }
        let paths = write.files.iter().map(|file| file.path.as_path());
        let ((entry, loaded), cautions) = self
            .under_locks(paths, write.state.is_some(), |locked, history| self.write_locked(&write, locked, history))?;
        let has_new_lineage = write.state.is_some_and(|written| written.lineage() != loaded.state.lineage());
        let new_lineage = "The backend had no state, so the tool gave this one a new lineage, which its copies lack.";
        let cautions = cautions.into_iter().chain(has_new_lineage.then(|| new_lineage.into())).collect();
        Ok(Written { entry, loaded, cautions })
    }

    /// Whether a write of the state would be refused because `Options::clear_backups` is off.
    pub fn needs_consent(&self) -> bool {
        self.backend.encryption() != Encryption::Off && !self.options.clear_backups
    }

    /// Refuses a file that a tool would overwrite or delete at its next run.
    pub fn check_editable(&self, path: &Path) -> Result<(), StoreError> {
        if terragrunt::is_in_cache(path) { Err(StoreError::InCache(path.to_owned())) } else { Ok(()) }
    }

    /// Takes the locks, always in this order, and reports any that could not be released afterwards.
    pub(super) fn under_locks<'p, T>(
        &self,
        files: impl IntoIterator<Item = &'p Path>,
        with_state: bool,
        work: impl FnOnce(MaybeLocked, &HistoryLock) -> Result<T, StoreError>,
    ) -> Result<(T, Vec<Notice>), StoreError> {
        let _delay = signals::delay_exit();
        let _files = FilesLock::take(files)?;
        let mut locked = if with_state { Some(self.backend.lock()?) } else { None };
        let outcome = self.history.lock().and_then(|history| work(locked.as_deref_mut(), &history));
        let cautions = locked.map(LockedBackend::release).unwrap_or_default();
        match outcome {
            Ok(result) => Ok((result, cautions)),
            Err(cause) if cautions.is_empty() => Err(cause),
            Err(cause) => Err(StoreError::WithCautions { cause: Box::new(cause), cautions }),
        }
    }

    fn write_locked(
        &self,
        write: &Write,
        mut locked: MaybeLocked,
        history: &HistoryLock,
    ) -> Result<(HistoryEntry, Loaded), StoreError> {
        if self.has_interrupted_copy() {
            return Err(StoreError::Interrupted);
        }
        let pending = self.history.start_write(history)?;
        let mut begin = || {
            let (record, next) = self.back_up(write, &pending)?;
            self.check_unchanged(write, locked.as_deref_mut())?;
            let writing = signals::begin_write()?;
            pending.save_record(&record)?;
            let copy_lock = if next.is_some() { self.save_recovery_copy(&pending, &record)? } else { None };
            Ok((record, next, (writing, copy_lock)))
        };
        let (mut record, next, _guards) = begin().inspect_err(|_: &StoreError| {
            if let Err(error) = self.discard_pending(write.state.is_some()) {
                tracing::debug!(error = error.headline(), "could not remove the backups of a write that never began");
            }
        })?;

        let half_done = |cause| StoreError::HalfDone(Box::new(cause));
        if let Err((cause, may_have_changed_state)) = change(write.files, next.as_ref(), locked.as_deref_mut()) {
            let is_in_place = self.backend.file_written_in_place().is_some();
            let locked = if may_have_changed_state || is_in_place { locked } else { None };
            return match self.withdraw(&pending, &record.entry, locked) {
                Ok(()) => Err(cause),
                Err(error) => {
                    tracing::debug!(error = error.headline(), "could not take back a failed write");
                    Err(half_done(cause))
                }
            };
        }
        let loaded = match (next, locked) {
            (Some(next), Some(locked)) => self.read_back(next, locked, &pending, &mut record).map_err(half_done)?,
            _ => write.loaded.clone(),
        };
        self.commit(&record.entry, history).map_err(half_done)?;
        Ok((record.entry, loaded))
    }

    /// Saves both sides of every change. The next state is computed while the disk takes the backup.
    fn back_up(&self, write: &Write, pending: &WriteFolder) -> Result<(Record, Option<State>), StoreError> {
        let current = &write.loaded.state;
        let next = write.state.map(|state| {
            thread::scope(|scope| {
                let next = scope.spawn(|| -> Result<_, StoreError> {
                    let text = state.succeeding(current)?;
                    Ok((CompressedState::new(text.as_bytes())?, state.revised(text).map_err(EditError::from)?))
                });
                pending.save_before(write.loaded.bytes())?;
                let (compressed, next) = joined(next)?;
                pending.save_after(&compressed).map(|()| next)
            })
        });
        let next = next.transpose()?;
        pending.save_files(write.files)?;
        let absolute = |file: &FileEdit| std::path::absolute(&file.path).map_err(StoreError::io("find", &file.path));
        let entry = HistoryEntry {
            number: self.history.next_number()?,
            time: jiff::Timestamp::now(),
            user: record::user(),
            summary: write.summary.clone(),
            changes_state: next.is_some(),
            serial_before: current.serial(),
            serial_after: next.as_ref().unwrap_or(current).serial(),
            files: write.files.iter().map(absolute).collect::<Result<_, _>>()?,
            abandoned: false,
        };
        let lineage = current.lineage().map(str::to_owned);
        Ok((Record::new(self.description(), lineage, &self.base_folder(), entry), next))
    }

    /// This comes last before the write, to leave others the least time where no lock keeps them out.
    fn check_unchanged(&self, write: &Write, locked: MaybeLocked) -> Result<(), StoreError> {
        if let Some(locked) = locked
            && !self.backend.is_same_version(&locked.read()?, write.loaded.bytes())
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

    /// Repeats the pending write's folder beside a local state. The lock on it says that the write is still going on.
    fn save_recovery_copy(&self, pending: &WriteFolder, record: &Record) -> Result<Option<ProcessLock>, StoreError> {
        let Some(copy) = self.recovery_copy() else { return Ok(None) };
        copy.create()?;
        let lock = ProcessLock::on_folder(&copy.0)?;
        copy.fill_from(pending, record)?;
        Ok(Some(lock))
    }

    fn read_back(
        &self,
        next: State,
        locked: &mut dyn LockedBackend,
        pending: &WriteFolder,
        record: &mut Record,
    ) -> Result<Loaded, StoreError> {
        let stamp = self.backend.stamp();
        let stored = locked.read()?;
        if stored == next.text().as_bytes() {
            return Ok(Loaded { state: Arc::new(next), raw: None, stamp, loss: None });
        }
        let is_confirmed = self.backend.confirms(next.text().as_bytes(), &stored);
        let stored = self.parse(stored, stamp)?;
        if !is_confirmed {
            return Err(StoreError::Refused(format!(
                "the state read back is not what was written, at: {}. Someone may have written just after",
                compare::listed(&compare::differences(&next, &stored.state))
            )));
        }
        record.entry.serial_after = stored.state.serial();
        record.lineage = stored.state.lineage().map(str::to_owned);
        pending.save_after(&CompressedState::new(stored.bytes())?)?;
        pending.save_record(record)?;
        Ok(stored)
    }

    /// Files the pending write in the history. The copy goes first, so that recovery finds any remains of it.
    pub(super) fn commit(&self, entry: &HistoryEntry, history: &HistoryLock) -> Result<(), StoreError> {
        self.remove_recovery_copy(entry.changes_state)?;
        self.history.commit(entry.number, history)
    }

    pub(super) fn discard_pending(&self, changes_state: bool) -> Result<(), StoreError> {
        self.remove_recovery_copy(changes_state)?;
        self.history.pending().remove()
    }

    /// A write of files alone has no copy and does not hold the state's lock, so any copy is another run's.
    fn remove_recovery_copy(&self, changes_state: bool) -> Result<(), StoreError> {
        match self.recovery_copy() {
            Some(copy) if changes_state => copy.remove(),
            _ => Ok(()),
        }
    }
}

/// Writes the files and then the state. An error also says whether the backend may have stored the state.
fn change(edits: &[FileEdit], next: Option<&State>, mut locked: MaybeLocked) -> Result<(), (StoreError, bool)> {
    if let Some(locked) = &mut locked
        && !edits.is_empty()
    {
        locked.mark_unfinished().map_err(|cause| (cause, false))?;
    }
    edits.iter().try_for_each(|edit| files::put(&edit.path, edit.after.as_deref())).map_err(|cause| (cause, false))?;
    let (Some(next), Some(locked)) = (next, locked) else { return Ok(()) };
    locked.write(next.text().as_bytes()).map_err(|cause| {
        let was_refused = matches!(cause, StoreError::Changed | StoreError::Locked { .. });
        (cause, !was_refused)
    })
}
