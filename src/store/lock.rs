//! Locks that keep statemend processes out of each other's way. Terraform and Pulumi do not see them.

use std::collections::BTreeSet;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use super::{StoreError, disk, files};
use crate::tool::{ToolError, platform, signals};

const LONGEST_WAIT: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(10);

/// The folders that a [`FilesLock`] holds, with the thread that took each.
static LOCKED_FOLDERS: Mutex<Vec<(ThreadId, PathBuf)>> = Mutex::new(Vec::new());

/// An exclusive lock on an open file or folder. It lasts until it is dropped or the process dies.
pub struct ProcessLock(File);

/// The right to change some of the user's files. It locks their folders, so the files need not exist yet.
#[must_use]
pub struct FilesLock(Vec<(PathBuf, ProcessLock)>);

impl ProcessLock {
    /// Creates nothing in the folder.
    pub fn on_folder(folder: &Path) -> Result<Self, StoreError> {
        let handle = platform::folder_lock_handle(folder).map_err(StoreError::io("lock", folder))?;
        Self::on(handle, folder)
    }

    /// Waits for another holder, up to a limit. `path` is for errors.
    pub fn on(file: File, path: &Path) -> Result<Self, StoreError> {
        let deadline = Instant::now() + LONGEST_WAIT;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self(file)),
                Err(TryLockError::Error(error)) => return Err(StoreError::io("lock", path)(error)),
                Err(TryLockError::WouldBlock) if signals::should_stop() => return Err(ToolError::Cancelled.into()),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => thread::sleep(POLL),
                Err(TryLockError::WouldBlock) => return Err(StoreError::Busy(path.to_owned())),
            }
        }
    }

    /// Runs `look` while nobody holds the lock. `None` if someone does.
    pub fn if_free<T>(file: File, look: impl FnOnce() -> T) -> Option<T> {
        if matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)) {
            return None;
        }
        let _shared = Self(file);
        Some(look())
    }
}

impl Drop for ProcessLock {
    /// A child process that is just starting shares the descriptor, so closing it might not be enough.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// Keeps other runs from changing a file, from before it is read until after it is written. The thread that holds
/// this can still write the file through the store.
pub fn lock_side_file(path: &Path) -> Result<FilesLock, StoreError> {
    FilesLock::take([path])
}

impl FilesLock {
    /// Skips a folder that this thread has locked already, and one that does not exist.
    pub fn take<'p>(paths: impl IntoIterator<Item = &'p Path>) -> Result<Self, StoreError> {
        // Every run locks in the same order, so that two cannot wait for each other.
        let real_paths = paths.into_iter().filter_map(|path| files::real_path(path).ok());
        let folders: BTreeSet<PathBuf> = real_paths.map(|path| disk::folder_of(&path).to_owned()).collect();
        let mut lock = Self(Vec::new());
        for folder in folders {
            let holding = (thread::current().id(), folder.clone());
            if !locked_folders().contains(&holding) {
                let held = ProcessLock::on_folder(&folder)?;
                lock.0.push((folder, held));
                locked_folders().push(holding);
            }
        }
        Ok(lock)
    }
}

impl Drop for FilesLock {
    fn drop(&mut self) {
        locked_folders().retain(|(_, folder)| self.0.iter().all(|(own, _)| own != folder));
    }
}

fn locked_folders() -> MutexGuard<'static, Vec<(ThreadId, PathBuf)>> {
    LOCKED_FOLDERS.lock().unwrap_or_else(PoisonError::into_inner)
}
