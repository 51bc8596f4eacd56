//! Locks that keep statemend processes out of each other's way. Terraform and Pulumi do not see them.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use super::StoreError;
use crate::tool::platform;

const LONGEST_WAIT: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(10);

/// Held until it is dropped or the process dies.
pub struct ProcessLock(File);

impl ProcessLock {
    /// Locks a folder without creating anything in it.
    pub fn on_folder(folder: &Path) -> Result<Self, StoreError> {
        let handle = platform::folder_lock_handle(folder).map_err(StoreError::io("lock", folder))?;
        Self::on(handle, folder)
    }

    /// Waits for another holder, up to a limit. `path` names the file in errors.
    pub fn on(file: File, path: &Path) -> Result<Self, StoreError> {
        let deadline = Instant::now() + LONGEST_WAIT;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self(file)),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => thread::sleep(POLL),
                Err(TryLockError::WouldBlock) => return Err(StoreError::Busy(path.to_owned())),
                Err(TryLockError::Error(error)) => return Err(StoreError::io("lock", path)(error)),
            }
        }
    }
}

impl Drop for ProcessLock {
    /// A child process that is just starting shares the descriptor, so closing it might not be enough.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
