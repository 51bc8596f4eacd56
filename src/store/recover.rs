//! Ends a write that stopped halfway, in either direction, without touching what anyone has written since.

use std::path::PathBuf;

use super::backend::LockedBackend;
use super::history::HistoryLock;
use super::lock::ProcessLock;
use super::record::{Record, WriteFolder};
use super::write::MaybeLocked;
use super::{FileEdit, HistoryEntry, Store, StoreError, disk, files, lost};
use crate::hint::Notice;
use crate::state::{EditError, State};
use crate::tool::{platform, signals};

/// Added to a local state's file name. The usual `*.tfstate.*` pattern keeps the folder out of version control.
const RECOVERY_COPY_SUFFIX: &str = "statemend-recovery";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Recovery {
    Finish,
    Restore,
}

/// How far a write got with the state or with one file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    NotWritten,
    Torn,
    Written,
    /// Someone else has changed it since.
    ChangedSince,
    /// The write was to a state of another lineage that was kept in the same place.
    OtherState,
}

#[derive(Debug, Clone)]
pub struct Interrupted {
    pub entry: HistoryEntry,
    /// `None` if the write was of files only.
    pub state: Option<Progress>,
    pub files: Vec<(PathBuf, Progress)>,
}

pub struct Recovered {
    pub how: Recovery,
    /// The parts that someone else had changed, which recovery did not touch.
    pub left_alone: Vec<String>,
    /// The history's folder for the write, which holds the old and new content of each part.
    pub folder: PathBuf,
    pub cautions: Vec<Notice>,
}

impl Progress {
    pub fn describe(self) -> &'static str {
        match self {
            Self::NotWritten => "not written",
            Self::Torn => "half written",
            Self::Written => "written",
            Self::ChangedSince => "changed since by someone else, so recovery leaves it as it is",
            Self::OtherState => "the write was to a state of another lineage, so recovery leaves this as it is",
        }
    }

    fn is_left_alone(self) -> bool {
        matches!(self, Self::ChangedSince | Self::OtherState)
    }

    fn needs_writing(self, how: Recovery) -> bool {
        matches!(
            (self, how),
            (Self::Torn, _) | (Self::NotWritten, Recovery::Finish) | (Self::Written, Recovery::Restore)
        )
    }
}

impl Interrupted {
    /// The state and each file, by name.
    pub fn parts(&self) -> Vec<(String, Progress)> {
        let state = self.state.map(|progress| ("the state".to_owned(), progress));
        let files = self.files.iter().map(|(path, progress)| (path.display().to_string(), *progress));
        state.into_iter().chain(files).collect()
    }
}

impl Recovered {
    pub fn is_complete(&self) -> bool {
        self.left_alone.is_empty()
    }

    pub fn summary(&self) -> String {
        let (done, not_done) = match self.how {
            Recovery::Finish => ("Finished.", "The write could not be completed"),
            Recovery::Restore => ("Restored.", "Not everything could be put back"),
        };
        if self.is_complete() {
            return done.to_owned();
        }
        format!(
            "{not_done}. Someone else has since changed what was left alone: {}. Check that with a plan; the old and new \
             content is in {}",
            self.left_alone.join(", "),
            self.folder.display()
        )
    }
}

impl Store {
    /// The write that a crash left unfinished. This works while the state cannot be loaded.
    pub fn interrupted(&self) -> Result<Option<Interrupted>, StoreError> {
        self.migrate_history(None);
        let Some((folder, record)) = self.interrupted_write()? else { return Ok(None) };
        let found = if record.entry.changes_state { Some(lost::or_nothing(self.backend.read())?) } else { None };
        self.assess(&folder, record.entry, found.as_deref()).map(Some)
    }

    /// Can itself be interrupted and run again.
    pub fn recover(&self, how: Recovery) -> Result<Recovered, StoreError> {
        self.migrate_history(None);
        let (_, Record { entry, .. }) = self.interrupted_write()?.ok_or(StoreError::NothingToRecover)?;
        let paths = entry.files.iter().map(PathBuf::as_path);
        let recover = |locked: MaybeLocked, history: &HistoryLock| self.recover_locked(how, &entry, locked, history);
        let (recovered, cautions) = self.under_locks(paths, entry.changes_state, recover)?;
        Ok(Recovered { cautions, ..recovered })
    }

    /// Where a write to a local state repeats its pending folder, so that recovery works without the history.
    pub(super) fn recovery_copy(&self) -> Option<WriteFolder> {
        let file = files::real_path(self.backend.file_written_in_place()?).ok()?;
        Some(WriteFolder(file.with_added_extension(RECOVERY_COPY_SUFFIX)))
    }

    /// A copy whose process still holds its lock belongs to a write that is only slow.
    pub(super) fn has_interrupted_copy(&self) -> bool {
        let Some(copy) = self.recovery_copy().filter(WriteFolder::has_record) else { return false };
        match platform::folder_lock_handle(&copy.0) {
            Ok(handle) => ProcessLock::if_free(handle, || copy.has_record()) == Some(true),
            Err(_) => copy.has_record(),
        }
    }

    /// Takes back a write that has just failed. `locked` is absent where the state is known to be untouched.
    pub(super) fn withdraw(
        &self,
        pending: &WriteFolder,
        entry: &HistoryEntry,
        mut locked: MaybeLocked,
    ) -> Result<(), StoreError> {
        let mut must_rewrite = false;
        if let Some(locked) = &mut locked {
            let found = locked.read()?;
            must_rewrite = match self.state_progress(pending, &found)? {
                Progress::NotWritten => false,
                Progress::Torn => true,
                // No plan can have used the new state, since the lock was ours throughout.
                Progress::Written if self.backend.stamp().is_some() => true,
                _ => return Err(StoreError::Interrupted),
            };
        }
        let state = if must_rewrite { Some(pending.before()?) } else { None };
        let edits = pending.files(entry)?;
        let progress = edits.iter().map(file_progress).collect::<Result<Vec<_>, _>>()?;
        rewrite(Recovery::Restore, edits.iter().zip(progress), state.as_deref(), locked)?;
        self.discard_pending(entry.changes_state)
    }

    /// The copy beside the state comes first: it describes the last write by anyone, and the history only our own.
    fn interrupted_write(&self) -> Result<Option<(WriteFolder, Record)>, StoreError> {
        if self.has_interrupted_copy()
            && let Some(copy) = self.recovery_copy()
        {
            let record = copy.record()?.moved_to(&self.base_folder());
            return Ok(Some((copy, record)));
        }
        if !self.history.has_interrupted_write() {
            return Ok(None);
        }
        self.history.wait_for_upload()?;
        Ok(Some((self.history.pending(), self.pending_record()?)))
    }

    /// The half-written files are in the checkout that made the write, for as long as that exists.
    fn pending_record(&self) -> Result<Record, StoreError> {
        let record = self.history.pending().record()?;
        Ok(if record.is_base_gone() { record.moved_to(&self.base_folder()) } else { record })
    }

    fn recover_locked(
        &self,
        how: Recovery,
        expected: &HistoryEntry,
        mut locked: MaybeLocked,
        history: &HistoryLock,
    ) -> Result<Recovered, StoreError> {
        let _writing = signals::begin_write()?;
        let copy = self.recovery_copy().filter(|copy| expected.changes_state && copy.has_record());
        let _copy_lock = copy.as_ref().map(|copy| ProcessLock::on_folder(&copy.0)).transpose()?;
        if let Some(copy) = &copy {
            self.adopt_copy(copy, history)?;
        }
        let pending = self.history.pending();
        if !pending.has_record() {
            return Err(StoreError::NothingToRecover);
        }
        let mut record = self.pending_record()?;
        if record.entry.time != expected.time {
            return Err(StoreError::Interrupted);
        }

        let found = locked.as_deref_mut().map(LockedBackend::read).transpose()?;
        let interrupted = self.assess(&pending, record.entry.clone(), found.as_deref())?;
        let wanted = match (interrupted.state, how, &found) {
            // A plan may have been saved against the new state, and only a higher serial makes that plan stale.
            (Some(Progress::Written), Recovery::Restore, Some(found)) => {
                let found = State::read(found).map_err(EditError::from)?;
                let restored = lost::or_stand_in(&pending.before()?, &found)?.succeeding(&found)?.into_bytes();
                // A crash from here on leaves a mix of these bytes and the new state.
                copy.iter().chain([&pending]).try_for_each(|folder| folder.save_before(&restored))?;
                Some(restored)
            }
            (Some(progress), Recovery::Restore, _) if progress.needs_writing(how) => Some(pending.before()?),
            (Some(progress), Recovery::Finish, _) if progress.needs_writing(how) => Some(pending.after()?),
            _ => None,
        };
        let edits = pending.files(&record.entry)?;
        let progress = interrupted.files.iter().map(|(_, progress)| *progress);
        rewrite(how, edits.iter().zip(progress), wanted.as_deref(), locked.as_deref_mut())?;
        if let (Some(wanted), Some(locked)) = (&wanted, locked)
            && !self.backend.confirms(wanted, &locked.read()?)
        {
            return Err(StoreError::HalfDone(Box::new(StoreError::Changed)));
        }

        let skipped = interrupted.parts().into_iter().filter(|(_, progress)| progress.is_left_alone());
        let left_alone: Vec<String> = skipped.map(|(name, _)| name).collect();
        record.entry.number = self.history.next_number()?;
        record.entry.abandoned = how == Recovery::Restore && left_alone.is_empty();
        if !left_alone.is_empty() {
            record.entry.summary.push(format!("(interrupted; recovery left alone: {})", left_alone.join(", ")));
        }
        pending.save_record(&record)?;
        self.commit(&record.entry, history)?;
        Ok(Recovered { how, left_alone, folder: self.history.numbered(record.entry.number).0, cautions: Vec::new() })
    }

    /// Makes the write beside the state this history's pending write, unless it is already.
    fn adopt_copy(&self, copy: &WriteFolder, history: &HistoryLock) -> Result<(), StoreError> {
        let (record, pending) = (copy.record()?.moved_to(&self.base_folder()), self.history.pending());
        if pending.has_record() {
            let mut own = pending.record()?;
            if own.entry.time != record.entry.time {
                // A later write could begin only because someone had recovered this one.
                own.entry.summary.push("(interrupted, and recovered elsewhere)".to_owned());
                pending.save_record(&own)?;
                self.history.commit(self.history.next_number()?, history)?;
            }
        }
        pending.remove()?;
        self.history.start_write(history)?.fill_from(copy, &record)
    }

    fn assess(
        &self,
        folder: &WriteFolder,
        entry: HistoryEntry,
        found: Option<&[u8]>,
    ) -> Result<Interrupted, StoreError> {
        let state = found.map(|found| self.state_progress(folder, found)).transpose()?;
        let mut files = Vec::new();
        for edit in folder.files(&entry)? {
            let progress =
                if state == Some(Progress::OtherState) { Progress::OtherState } else { file_progress(&edit)? };
            files.push((edit.path, progress));
        }
        Ok(Interrupted { entry, state, files })
    }

    fn state_progress(&self, folder: &WriteFolder, found: &[u8]) -> Result<Progress, StoreError> {
        let (before, after) = (folder.before()?, folder.after()?);
        Ok(if self.backend.is_same_version(found, &before) {
            Progress::NotWritten
        } else if self.backend.confirms(&after, found) {
            Progress::Written
        } else if self.backend.confirms(&before, found) {
            Progress::NotWritten
        } else if self.backend.file_written_in_place().is_some() && disk::is_torn(found, &before, &after) {
            Progress::Torn
        } else if State::read(found).is_ok() && !self.backend.is_same_lineage(&after, found) {
            Progress::OtherState
        } else {
            Progress::ChangedSince
        })
    }
}

fn file_progress(edit: &FileEdit) -> Result<Progress, StoreError> {
    let [before, after] = [&edit.before, &edit.after].map(|side| side.as_deref().unwrap_or_default());
    Ok(match disk::read(&edit.path)? {
        found if found == edit.before => Progress::NotWritten,
        found if found == edit.after => Progress::Written,
        Some(found) if disk::is_torn(&found, before, after) => Progress::Torn,
        _ => Progress::ChangedSince,
    })
}

/// Brings the files to one side, and then the state. As in a write, the state is unreadable in between.
fn rewrite<'e>(
    how: Recovery,
    edits: impl Iterator<Item = (&'e FileEdit, Progress)>,
    state: Option<&[u8]>,
    locked: MaybeLocked,
) -> Result<(), StoreError> {
    let mut state = state.zip(locked);
    if let Some((_, locked)) = &mut state {
        locked.mark_unfinished()?;
    }
    for (edit, progress) in edits {
        files::remove_draft(&edit.path);
        if progress.needs_writing(how) {
            let content = if how == Recovery::Finish { &edit.after } else { &edit.before };
            files::put(&edit.path, content.as_deref())?;
        }
    }
    state.map_or(Ok(()), |(bytes, locked)| locked.write(bytes))
}
