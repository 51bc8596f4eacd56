//! One state's private folder of writes. `docs/writing.md` describes the format.
//!
//! A write is prepared in `pending/`. Once that holds a record, the write may have begun; once it is renamed to its
//! number, the write is over.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{FileEdit, StoreError, disk};
use crate::tool::platform;

const FORMAT_VERSION: u32 = 1;
const RECORD: &str = "record.json";
const BEFORE: &str = "before.state";
const AFTER: &str = "after.state.zst";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct HistoryEntry {
    pub number: u32,
    pub time: Timestamp,
    pub user: String,
    /// One line for each repair.
    pub summary: Vec<String>,
    pub changes_state: bool,
    pub serial_before: Option<u64>,
    pub serial_after: Option<u64>,
    pub files: Vec<PathBuf>,
    /// It was interrupted, and what was there before was put back.
    pub abandoned: bool,
}

#[derive(Serialize, Deserialize)]
struct Record<E> {
    format_version: u32,
    /// Which state this is, for whoever looks into the folder.
    #[serde(default)]
    state: String,
    write: E,
}

pub struct History {
    folder: PathBuf,
    identity: String,
}

/// The folder of one write.
pub struct Saved(PathBuf);

/// Keeps this user's other runs out of the history until it is dropped.
pub struct Turn(File);

impl History {
    pub fn new(home: &Path, identity: String) -> Self {
        let digest: String = Sha256::digest(&identity).iter().take(8).map(|byte| format!("{byte:02x}")).collect();
        Self { folder: home.join("history").join(digest), identity }
    }

    pub fn take_turn(&self) -> Result<Turn, StoreError> {
        let path = self.folder.join("lock");
        platform::create_private_folder(&self.folder).map_err(StoreError::io("create", &self.folder))?;
        let file = platform::create_private_file(&path).map_err(StoreError::io("write", &path))?;
        match file.try_lock() {
            Ok(()) => Ok(Turn(file)),
            Err(TryLockError::WouldBlock) => Err(StoreError::Locked { holder: "another statemend".to_owned() }),
            Err(TryLockError::Error(error)) => Err(StoreError::io("lock", &path)(error)),
        }
    }

    /// Oldest first.
    pub fn entries(&self) -> Result<Vec<HistoryEntry>, StoreError> {
        self.numbers()?.into_iter().map(|number| self.saved(number).entry()).collect()
    }

    pub fn next_number(&self) -> Result<u32, StoreError> {
        Ok(self.numbers()?.last().map_or(1, |last| last.saturating_add(1)))
    }

    pub fn saved(&self, number: u32) -> Saved {
        Saved(self.folder.join(format!("{number:06}")))
    }

    /// The write that has begun and not ended.
    pub fn pending(&self) -> Option<Saved> {
        Some(self.folder.join("pending")).filter(|folder| folder.join(RECORD).exists()).map(Saved)
    }

    /// An empty folder for a new write. One that never got its record changed nothing, so it goes.
    pub fn prepare(&self, _: &Turn) -> Result<Saved, StoreError> {
        if self.pending().is_some() {
            return Err(StoreError::Interrupted);
        }
        let saved = Saved(self.folder.join("pending"));
        saved.discard()?;
        platform::create_private_folder(&saved.0).map_err(StoreError::io("create", &saved.0))?;
        // The first write creates these folders too, and a backup is only as durable as the path to it.
        let mut parents = self.folder.ancestors().take(3);
        parents.try_for_each(platform::sync_folder).map_err(StoreError::io("write", &self.folder))?;
        Ok(saved)
    }

    pub fn record(&self, saved: &Saved, entry: &HistoryEntry) -> Result<(), StoreError> {
        let record = Record { format_version: FORMAT_VERSION, state: self.identity.clone(), write: entry };
        let json = serde_json::to_vec_pretty(&record).map_err(io::Error::from);
        saved.replace(RECORD, &json.map_err(StoreError::io("write", &saved.0))?)
    }

    pub fn commit(&self, saved: &Saved, entry: &HistoryEntry) -> Result<(), StoreError> {
        disk::rename(&saved.0, &self.saved(entry.number).0)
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

impl Saved {
    pub fn entry(&self) -> Result<HistoryEntry, StoreError> {
        let path = self.0.join(RECORD);
        let json = fs::read(&path).map_err(StoreError::io("read", &path))?;
        let damaged = |_| StoreError::Refused(format!("{} is damaged; move its folder away", path.display()));
        let outline: Record<Option<serde::de::IgnoredAny>> = serde_json::from_slice(&json).map_err(damaged)?;
        if outline.format_version > FORMAT_VERSION {
            return Err(StoreError::Refused(format!(
                "{} is in history format {}, and this statemend knows format {FORMAT_VERSION}; upgrade statemend",
                path.display(),
                outline.format_version
            )));
        }
        Ok(serde_json::from_slice::<Record<HistoryEntry>>(&json).map_err(damaged)?.write)
    }

    /// The state as it was, byte for byte, for use with or without statemend.
    pub fn backup(&self) -> PathBuf {
        self.0.join(BEFORE)
    }

    pub fn keep_before(&self, state: &[u8]) -> Result<(), StoreError> {
        self.replace(BEFORE, state)
    }

    pub fn before(&self) -> Result<Vec<u8>, StoreError> {
        fs::read(self.backup()).map_err(StoreError::io("read", &self.backup()))
    }

    pub fn keep_after(&self, packed: &Packed) -> Result<(), StoreError> {
        self.replace(AFTER, &packed.0)
    }

    pub fn after(&self) -> Result<Vec<u8>, StoreError> {
        let path = self.0.join(AFTER);
        File::open(&path).and_then(zstd::decode_all).map_err(StoreError::io("read", &path))
    }

    pub fn keep_files(&self, files: &[FileEdit]) -> Result<(), StoreError> {
        for (at, file) in files.iter().enumerate() {
            for (side, content) in [("before", &file.before), ("after", &file.after)] {
                content.as_ref().map_or(Ok(()), |bytes| disk::write_private(&self.file(at, side), bytes))?;
            }
        }
        Ok(())
    }

    pub fn files(&self, entry: &HistoryEntry) -> Result<Vec<FileEdit>, StoreError> {
        let edit = |(at, path): (usize, &PathBuf)| {
            let (before, after) = (disk::read(&self.file(at, "before"))?, disk::read(&self.file(at, "after"))?);
            Ok(FileEdit { path: path.clone(), before, after })
        };
        entry.files.iter().enumerate().map(edit).collect()
    }

    /// The record goes first, so that a crash here cannot leave one without its backups.
    pub fn discard(&self) -> Result<(), StoreError> {
        let absent_is_fine = |result: io::Result<()>| match result {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(StoreError::io("remove", &self.0)(error)),
            _ => Ok(()),
        };
        absent_is_fine(fs::remove_file(self.0.join(RECORD)))?;
        absent_is_fine(fs::remove_dir_all(&self.0))
    }

    fn file(&self, at: usize, side: &str) -> PathBuf {
        self.0.join(format!("file-{}.{side}", at + 1))
    }

    fn replace(&self, name: &str, bytes: &[u8]) -> Result<(), StoreError> {
        let draft = self.0.join("draft");
        disk::write_private(&draft, bytes)?;
        disk::rename(&draft, &self.0.join(name))
    }
}

/// A compressed state. Only recovery and rollback read the new state's copy, and this spares a third full write.
pub struct Packed(Vec<u8>);

impl Packed {
    pub fn new(state: &[u8]) -> Result<Self, StoreError> {
        zstd::bulk::compress(state, 1).map(Self).map_err(StoreError::io("compress", Path::new(AFTER)))
    }
}

impl Drop for Turn {
    /// A child process that is just starting shares the descriptor, so closing it might not be enough.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// `name@host`, as Terraform names a lock's holder.
pub fn user() -> String {
    let known = |name: whoami::Result<String>| name.unwrap_or_else(|_| "unknown".to_owned());
    format!("{}@{}", known(whoami::username()), known(whoami::hostname()))
}
