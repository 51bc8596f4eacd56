//! The folder that holds one write: its record, and the old and new content of everything it changes.
//!
//! `docs/writing.md` describes the format.

use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{FileEdit, StoreError, disk, files};
use crate::tool::platform;

const FORMAT_VERSION: u32 = 1;
const RECORD: &str = "record.json";
const BEFORE: &str = "before.state";
const AFTER: &str = "after.state.zst";
const DRAFT: &str = "draft";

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
    /// It was interrupted, and everything was put back.
    pub abandoned: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    format_version: u32,
    /// Describes the state to a person who looks into the folder.
    #[serde(default)]
    state: String,
    #[serde(default)]
    pub lineage: Option<String>,
    /// The folder of the state file or project at the time, and the entry's files relative to it.
    #[serde(default)]
    base_folder: Option<String>,
    #[serde(default)]
    relative_files: Vec<PathBuf>,
    #[serde(rename = "write")]
    pub entry: HistoryEntry,
}

#[derive(Clone)]
pub struct WriteFolder(pub PathBuf);

/// Only recovery and rollback read the copy of the new state, so it is compressed to spare a third full write.
pub struct CompressedState(Vec<u8>);

impl Record {
    pub fn new(state: String, lineage: Option<String>, base: &Path, entry: HistoryEntry) -> Self {
        let relative_files = entry.files.iter().map(|file| relative_to(base, file)).collect();
        let base_folder = Some(base.to_string_lossy().into_owned());
        Self { format_version: FORMAT_VERSION, state, lineage, base_folder, relative_files, entry }
    }

    /// Whether the write was made in a folder that no longer exists.
    pub fn is_base_gone(&self) -> bool {
        self.base_folder.as_ref().is_some_and(|folder| !Path::new(folder).exists())
    }

    /// The same write, with its files in another checkout of the project.
    pub fn moved_to(mut self, base: &Path) -> Self {
        let has_moved = self.base_folder.as_ref().is_some_and(|folder| *folder != base.to_string_lossy());
        if has_moved && self.relative_files.len() == self.entry.files.len() {
            self.entry.files = self.relative_files.iter().map(|file| joined(base, file)).collect();
            self.base_folder = Some(base.to_string_lossy().into_owned());
        }
        self
    }
}

impl WriteFolder {
    /// A record that cannot be looked at counts as present, so that reading it gives the reason.
    pub fn has_record(&self) -> bool {
        match fs::metadata(self.0.join(RECORD)) {
            Ok(_) => true,
            Err(error) => error.kind() == io::ErrorKind::PermissionDenied,
        }
    }

    pub fn record(&self) -> Result<Record, StoreError> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u32,
        }
        let path = self.0.join(RECORD);
        let json = fs::read(&path).map_err(StoreError::io("read", &path))?;
        let damaged = |_| StoreError::Refused(format!("{} is damaged; move its folder away", path.display()));
        let version = serde_json::from_slice::<Versioned>(&json).map_err(damaged)?.format_version;
        if version > FORMAT_VERSION {
            return Err(StoreError::Refused(format!(
                "{} is in history format {version}, and this statemend knows format {FORMAT_VERSION}; upgrade statemend",
                path.display(),
            )));
        }
        serde_json::from_slice(&json).map_err(damaged)
    }

    pub fn save_record(&self, record: &Record) -> Result<(), StoreError> {
        let json = serde_json::to_vec_pretty(record).map_err(io::Error::from);
        self.replace(RECORD, &json.map_err(StoreError::io("write", &self.0))?)
    }

    /// The state as it was, byte for byte, for use with or without statemend.
    pub fn backup(&self) -> PathBuf {
        self.0.join(BEFORE)
    }

    pub fn before(&self) -> Result<Vec<u8>, StoreError> {
        fs::read(self.backup()).map_err(StoreError::io("read", &self.backup()))
    }

    pub fn save_before(&self, state: &[u8]) -> Result<(), StoreError> {
        self.replace(BEFORE, state)
    }

    pub fn after(&self) -> Result<Vec<u8>, StoreError> {
        let path = self.0.join(AFTER);
        File::open(&path).and_then(zstd::decode_all).map_err(StoreError::io("read", &path))
    }

    pub fn save_after(&self, state: &CompressedState) -> Result<(), StoreError> {
        self.replace(AFTER, &state.0)
    }

    pub fn files(&self, entry: &HistoryEntry) -> Result<Vec<FileEdit>, StoreError> {
        let edit = |(at, path): (usize, &PathBuf)| {
            let (before, after) = (disk::read(&self.file(at, "before"))?, disk::read(&self.file(at, "after"))?);
            Ok(FileEdit { path: path.clone(), before, after })
        };
        entry.files.iter().enumerate().map(edit).collect()
    }

    pub fn save_files(&self, files: &[FileEdit]) -> Result<(), StoreError> {
        for (at, file) in files.iter().enumerate() {
            for (side, content) in [("before", &file.before), ("after", &file.after)] {
                if let Some(bytes) = content {
                    disk::write_private(&self.file(at, side), bytes)?;
                }
            }
        }
        Ok(())
    }

    /// Creates the folder, private and empty.
    pub fn create(&self) -> Result<(), StoreError> {
        self.remove()?;
        platform::create_private_folder(&self.0).map_err(StoreError::io("create", &self.0))?;
        platform::sync_folder(disk::folder_of(&self.0)).map_err(StoreError::io("create", &self.0))
    }

    /// Fills this empty folder from another. The record comes last, since it says that the rest is complete.
    pub fn fill_from(&self, source: &Self, record: &Record) -> Result<(), StoreError> {
        for entry in fs::read_dir(&source.0).map_err(StoreError::io("read", &source.0))? {
            let name = entry.map_err(StoreError::io("read", &source.0))?.file_name();
            let (from, to) = (source.0.join(&name), self.0.join(&name));
            // On one file system a hard link spares copying the state again.
            if name != RECORD && name != DRAFT && fs::hard_link(&from, &to).is_err() {
                disk::write_private(&to, &fs::read(&from).map_err(StoreError::io("read", &from))?)?;
            }
        }
        platform::sync_folder(&self.0).map_err(StoreError::io("write", &self.0))?;
        self.save_record(record)
    }

    /// The record goes first, so that a crash here cannot leave one without its backups.
    pub fn remove(&self) -> Result<(), StoreError> {
        if fs::symlink_metadata(&self.0).is_err() {
            return Ok(());
        }
        let remove = || {
            if self.0.is_symlink() {
                return fs::remove_file(&self.0);
            }
            disk::remove_if_present(&self.0.join(RECORD))?;
            platform::sync_folder(&self.0)?;
            fs::remove_dir_all(&self.0)
        };
        remove().map_err(StoreError::io("remove", &self.0))
    }

    fn file(&self, at: usize, side: &str) -> PathBuf {
        self.0.join(format!("file-{}.{side}", at + 1))
    }

    fn replace(&self, name: &str, bytes: &[u8]) -> Result<(), StoreError> {
        let draft = self.0.join(DRAFT);
        disk::write_private(&draft, bytes)?;
        disk::rename(&draft, &self.0.join(name))
    }
}

impl CompressedState {
    pub fn new(state: &[u8]) -> Result<Self, StoreError> {
        zstd::bulk::compress(state, 1).map(Self).map_err(StoreError::io("compress", Path::new(AFTER)))
    }
}

/// `name@host`, as Terraform names a lock's holder.
pub fn user() -> String {
    let known = |name: whoami::Result<String>| name.unwrap_or_else(|_| "unknown".to_owned());
    format!("{}@{}", known(whoami::username()), known(whoami::hostname()))
}

/// `base` has no links in it.
fn relative_to(base: &Path, file: &Path) -> PathBuf {
    let folder = files::real_path(disk::folder_of(file)).unwrap_or_else(|_| disk::folder_of(file).to_owned());
    let file = folder.join(file.file_name().unwrap_or_default());
    let mut upwards = PathBuf::new();
    for outer in base.ancestors() {
        if let Ok(rest) = file.strip_prefix(outer) {
            return upwards.join(rest);
        }
        upwards.push("..");
    }
    file
}

fn joined(base: &Path, relative: &Path) -> PathBuf {
    let mut path = base.to_owned();
    for part in relative.components() {
        if part == Component::ParentDir {
            path.pop();
        } else {
            path.push(part);
        }
    }
    path
}
