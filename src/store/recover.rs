//! Ends a write that stopped halfway, in either direction, without touching what anyone has written since.

use std::path::PathBuf;

use super::backend::LockedBackend;
use super::history::Saved;
use super::{FileEdit, HistoryEntry, Store, StoreError, disk};
use crate::state::{EditError, State};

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
    /// Someone else has changed it since, so recovery leaves it alone.
    Overtaken,
}

#[derive(Debug, Clone)]
pub struct Interrupted {
    pub entry: HistoryEntry,
    /// `None` if the write was of files only.
    pub state: Option<Progress>,
    pub files: Vec<(PathBuf, Progress)>,
}

impl Progress {
    pub fn describe(self) -> &'static str {
        match self {
            Self::NotWritten => "not written",
            Self::Torn => "half written",
            Self::Written => "written",
            Self::Overtaken => "changed since by someone else, so recovery leaves it as it is",
        }
    }
}

impl Store {
    /// The write that a crash left unfinished. This works while the state cannot be loaded.
    pub fn interrupted(&self) -> Result<Option<Interrupted>, StoreError> {
        if !self.is_interrupted() {
            return Ok(None);
        }
        let Some(saved) = self.history.pending() else { return Ok(None) };
        let entry = saved.entry()?;
        let state = || self.backend.read().and_then(|found| self.state_progress(&saved, &found));
        let state = entry.changes_state.then(state).transpose()?;
        let files = saved.files(&entry)?.into_iter().map(|file| Ok((file.path.clone(), file_progress(&file)?)));
        Ok(Some(Interrupted { state, files: files.collect::<Result<_, StoreError>>()?, entry }))
    }

    /// Can itself be interrupted and run again.
    pub fn recover(&self, how: Recovery) -> Result<(), StoreError> {
        let nothing = || StoreError::Refused("no write was interrupted, so there is nothing to recover".to_owned());
        let _turn = self.history.take_turn()?;
        let saved = self.history.pending().ok_or_else(nothing)?;
        let mut entry = saved.entry()?;
        if entry.changes_state {
            self.recover_state(&saved, how, &mut *self.backend.lock()?)?;
        }
        recover_files(&saved.files(&entry)?, how)?;
        entry.abandoned = how == Recovery::Restore;
        self.history.record(&saved, &entry)?;
        self.history.commit(&saved, &entry)
    }

    /// A pending write whose process still holds its turn is only slow.
    pub(super) fn is_interrupted(&self) -> bool {
        self.history.pending().is_some() && self.history.take_turn().is_ok_and(|_| self.history.pending().is_some())
    }

    /// Takes back a write that has just failed. `held` is absent where the state is known to be untouched.
    pub(super) fn withdraw(
        &self,
        saved: &Saved,
        entry: &HistoryEntry,
        held: Option<&mut (dyn LockedBackend + '_)>,
    ) -> Result<(), StoreError> {
        if let Some(held) = held {
            let found = held.read()?;
            match self.state_progress(saved, &found)? {
                Progress::NotWritten => {}
                Progress::Torn => held.write(&saved.before()?)?,
                // The very bytes we wrote, and nobody has seen them, since the lock was ours throughout.
                Progress::Written if found == saved.after()? => held.write(&saved.before()?)?,
                Progress::Written | Progress::Overtaken => return Err(StoreError::Interrupted),
            }
        }
        recover_files(&saved.files(entry)?, Recovery::Restore)?;
        saved.discard()
    }

    fn recover_state(&self, saved: &Saved, how: Recovery, held: &mut dyn LockedBackend) -> Result<(), StoreError> {
        let found = held.read()?;
        let wanted = match (self.state_progress(saved, &found)?, how) {
            (Progress::Torn | Progress::NotWritten, Recovery::Finish) => saved.after()?,
            (Progress::Torn, Recovery::Restore) => saved.before()?,
            // A plan may have been saved against the new state, and only a higher serial makes that plan stale.
            (Progress::Written, Recovery::Restore) => {
                let read = |bytes: &[u8]| State::read(bytes).map_err(EditError::from);
                let restored = read(&saved.before()?)?.succeeding(&read(&found)?)?.into_bytes();
                // A crash from here on tears the file between these bytes and the new state.
                saved.keep_before(&restored)?;
                restored
            }
            _ => return Ok(()),
        };
        held.write(&wanted)?;
        if self.backend.confirms(&wanted, &held.read()?) { Ok(()) } else { Err(StoreError::Changed) }
    }

    fn state_progress(&self, saved: &Saved, found: &[u8]) -> Result<Progress, StoreError> {
        let (before, after) = (saved.before()?, saved.after()?);
        Ok(if self.backend.is_same(found, &before) {
            Progress::NotWritten
        } else if self.backend.confirms(&after, found) {
            Progress::Written
        } else if self.backend.confirms(&before, found) {
            Progress::NotWritten
        } else if self.backend.stamp().is_some() && disk::is_torn(found, &before, &after) {
            Progress::Torn
        } else {
            Progress::Overtaken
        })
    }
}

fn file_progress(file: &FileEdit) -> Result<Progress, StoreError> {
    let [before, after] = [&file.before, &file.after].map(|side| side.as_deref().unwrap_or_default());
    Ok(match disk::read(&file.path)? {
        found if found == file.before => Progress::NotWritten,
        found if found == file.after => Progress::Written,
        Some(found) if disk::is_torn(&found, before, after) => Progress::Torn,
        _ => Progress::Overtaken,
    })
}

fn recover_files(files: &[FileEdit], how: Recovery) -> Result<(), StoreError> {
    files.iter().try_for_each(|file| match (file_progress(file)?, how) {
        (Progress::NotWritten | Progress::Torn, Recovery::Finish) => disk::put(&file.path, file.after.as_deref()),
        (Progress::Written | Progress::Torn, Recovery::Restore) => disk::put(&file.path, file.before.as_deref()),
        _ => Ok(()),
    })
}
