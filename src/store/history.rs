//! One state's private folder of writes.
//!
//! A write is prepared in `pending/`. Once that holds a record, the write may have begun. Once it is renamed to its
//! number, the write is over.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::lock::ProcessLock;
use super::record::{Record, WriteFolder};
use super::{StoreError, disk};
use crate::tool::platform;

const LOCK: &str = "lock";
/// Holds the number of the last write that was pruned, so that no number is used twice.
const LAST_PRUNED: &str = "last-pruned";

pub struct History {
    pub folder: PathBuf,
}

/// Keeps this user's other runs out of the history until it is dropped.
pub struct HistoryLock {
    _lock: ProcessLock,
}

impl History {
    pub fn new(home: &Path, key: &str) -> Self {
        let digest: String = Sha256::digest(key).iter().take(8).map(|byte| format!("{byte:02x}")).collect();
        Self { folder: home.join("history").join(digest) }
    }

    pub fn lock(&self) -> Result<HistoryLock, StoreError> {
        let path = self.folder.join(LOCK);
        platform::create_private_folder(&self.folder).map_err(StoreError::io("create", &self.folder))?;
        let file = platform::create_private_file(&path).map_err(StoreError::io("write", &path))?;
        Ok(HistoryLock { _lock: ProcessLock::on(file, &self.folder)? })
    }

    /// Oldest first.
    pub fn records(&self) -> Result<Vec<Record>, StoreError> {
        let read = |number| {
            let mut record = self.numbered(number).record()?;
            // A migration can renumber a folder without rewriting its record.
            record.entry.number = number;
            Ok(record)
        };
        self.numbers()?.into_iter().map(read).collect()
    }

    pub fn next_number(&self) -> Result<u32, StoreError> {
        let pruned = fs::read_to_string(self.folder.join(LAST_PRUNED)).ok().and_then(|text| text.trim().parse().ok());
        Ok(self.numbers()?.last().copied().max(pruned).map_or(1, |last| last.saturating_add(1)))
    }

    pub fn numbered(&self, number: u32) -> WriteFolder {
        WriteFolder(self.folder.join(format!("{number:06}")))
    }

    /// The folder of the write in progress. It counts only while it has a record.
    pub fn pending(&self) -> WriteFolder {
        WriteFolder(self.folder.join("pending"))
    }

    /// A pending write whose process still holds the lock is only slow.
    pub fn has_interrupted_write(&self) -> bool {
        if !self.pending().has_record() {
            return false;
        }
        let Ok(lock) = File::open(self.folder.join(LOCK)) else { return true };
        ProcessLock::if_free(lock, || self.pending().has_record()) == Some(true)
    }

    /// The log of the program that stores a remote state. It exists, and is locked, only while that runs.
    pub fn upload_log(&self) -> PathBuf {
        self.folder.join("upload.log")
    }

    /// The program outlives a statemend that is killed, and may still store the state.
    pub fn wait_for_upload(&self) -> Result<(), StoreError> {
        match File::open(self.upload_log()) {
            Ok(log) => ProcessLock::on(log, &self.folder).map(drop),
            Err(_) => Ok(()),
        }
    }

    /// An empty folder for a new write. A leftover without a record changed nothing, so it is removed.
    pub fn start_write(&self, _: &HistoryLock) -> Result<WriteFolder, StoreError> {
        let pending = self.pending();
        if pending.has_record() {
            return Err(StoreError::Interrupted);
        }
        pending.create()?;
        // The first write creates these folders too, and a backup is only as durable as the path to it.
        let mut parents = self.folder.ancestors().skip(1).take(2);
        parents.try_for_each(platform::sync_folder).map_err(StoreError::io("write", &self.folder))?;
        Ok(pending)
    }

    pub fn commit(&self, number: u32, _: &HistoryLock) -> Result<(), StoreError> {
        disk::remove_if_present(&self.upload_log()).map_err(StoreError::io("remove", &self.upload_log()))?;
        disk::rename(&self.pending().0, &self.numbered(number).0)
    }

    /// Removes finished writes, oldest first, and whatever earlier crashes left that holds no record.
    pub fn remove(&self, numbers: &[u32], _: &HistoryLock) -> Result<(), StoreError> {
        let trash = WriteFolder(self.folder.join("pruning"));
        trash.remove()?;
        if !self.pending().has_record() {
            self.pending().remove()?;
        }
        if let Some(last) = numbers.last() {
            disk::write_private(&self.folder.join(LAST_PRUNED), last.to_string().as_bytes())?;
        }
        for number in numbers {
            // After the rename, a crash cannot leave half a write in the history.
            disk::rename(&self.numbered(*number).0, &trash.0)?;
            trash.remove()?;
        }
        Ok(())
    }

    fn numbers(&self) -> Result<Vec<u32>, StoreError> {
        let names = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            other => other.map_err(StoreError::io("read", &self.folder))?,
        };
        let mut numbers: Vec<u32> = names.flatten().filter_map(|it| it.file_name().to_str()?.parse().ok()).collect();
        numbers.sort_unstable();
        Ok(numbers)
    }
}
