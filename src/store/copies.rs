//! Other versions of a state: the files that its tool leaves beside it, its history's backups, and any file.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::{Options, Store, StoreError, disk, pulumi};
use crate::tool::Cancel;

/// Where an apply puts the state that it could not store.
const ERRORED: &str = "errored.tfstate";
/// Each `state rm` or `state mv` leaves one more backup, and nothing ever removes them.
const MOST_BACKUPS: usize = 4;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CopyFile {
    /// Relative to the current folder, where it is inside that.
    pub path: PathBuf,
    /// A failed apply left it. Any other is a backup.
    pub is_errored: bool,
    pub length: u64,
}

/// The content of a file, unpacked, or the state of a project folder.
pub fn read_copy(path: &Path, options: &Options) -> Result<Vec<u8>, StoreError> {
    if path.is_dir() {
        return Store::open(path, &Options { allows_lost: false, ..options.clone() })?.backend.read();
    }
    let read = File::open(path).and_then(|file| disk::read_bounded(&file)).and_then(pulumi::unpack);
    read.map_err(StoreError::io("read", path))
}

impl Store {
    /// What a failed apply left, and then the latest backups.
    pub fn copies(&self) -> Vec<CopyFile> {
        let file = self.backend.file();
        let folders = [&self.location().working_folder, &self.location().project];
        let errored = folders.into_iter().find_map(|folder| CopyFile::at(&folder.join(ERRORED), true));
        let is_open = file.as_ref().is_some_and(|file| file.ends_with(ERRORED));
        errored.filter(|_| !is_open).into_iter().chain(file.iter().flat_map(|file| backups_of(file))).collect()
    }

    /// The state as it was before one of the history's writes.
    pub fn read_backup(&self, number: u32) -> Result<Vec<u8>, StoreError> {
        match self.records()?.iter().find(|record| record.entry.number == number) {
            Some(record) if record.entry.changes_state => self.history.numbered(number).before(),
            _ => Err(StoreError::NoSuchBackup(number)),
        }
    }

    /// Has the project's own tool open a copy that OpenTofu encrypted.
    pub fn decrypt(&self, copy: &[u8]) -> Result<Vec<u8>, StoreError> {
        Ok(self.terraform()?.decrypt(copy, &Cancel::default())?)
    }
}

/// Whether there is reason to think that a missing file once held a state.
pub(super) fn has_left_traces(file: &Path, folder: &Path) -> bool {
    folder.join(ERRORED).is_file() || !backups_of(file).is_empty()
}

/// Terraform's `NAME.backup` and `NAME.SECONDS.backup`, and Pulumi's `NAME.bak`, newest first.
fn backups_of(file: &Path) -> Vec<CopyFile> {
    let own = file.file_name().unwrap_or_default().to_string_lossy();
    let is_backup = |name: &str| match name.strip_prefix(&*own).and_then(|rest| rest.strip_prefix('.')) {
        Some("backup" | "bak") => true,
        Some(rest) => rest.strip_suffix(".backup").is_some_and(|time| time.parse::<u64>().is_ok()),
        None => false,
    };
    let entries = fs::read_dir(disk::folder_of(file)).into_iter().flatten().flatten();
    let mut backups: Vec<_> = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_backup)).collect();
    backups.sort_by_cached_key(|entry| (entry.metadata().and_then(|it| it.modified()).ok(), entry.file_name()));
    backups.iter().rev().filter_map(|entry| CopyFile::at(&entry.path(), false)).take(MOST_BACKUPS).collect()
}

impl CopyFile {
    fn at(path: &Path, is_errored: bool) -> Option<Self> {
        let length = fs::metadata(path).ok().filter(fs::Metadata::is_file)?.len();
        (length > 0).then(|| Self { path: disk::from_here(path).to_owned(), is_errored, length })
    }
}
