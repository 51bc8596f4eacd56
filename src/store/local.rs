//! A state file, written in place under the lock that Terraform takes.
//!
//! The lock belongs to the file and not to its name. After a rename, an apply that was waiting for it would record its
//! results in a file that nobody can open.

use std::fs::{self, File, OpenOptions};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::json;

use super::backend::{Backend, LockedBackend, Stamp};
use super::{Location, StoreError, disk, files, record};
use crate::tool::{platform, terraform};
use crate::value::Value;

/// On Windows a lock keeps readers out too.
const WINDOWS_LOCK_VIOLATION: i32 = 33;

pub struct LocalFile {
    path: PathBuf,
    location: Location,
    /// Outside Linux, another thread that opened and closed the file would release the lock.
    in_use: Mutex<()>,
}

struct Locked<'f> {
    file: File,
    state: &'f LocalFile,
    _in_use: MutexGuard<'f, ()>,
}

impl LocalFile {
    pub fn new(path: &Path, location: Location) -> Self {
        Self { path: path.to_owned(), location, in_use: Mutex::new(()) }
    }

    /// The file that says who holds the lock. It is not the lock, but without it `-lock-timeout` gives up at once.
    fn lock_info(&self) -> PathBuf {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        self.path.with_file_name(format!(".{}.lock.info", name.strip_prefix('.').unwrap_or(&name)))
    }

    fn holder(&self) -> String {
        let info: Value = serde_json::from_slice(&fs::read(self.lock_info()).unwrap_or_default()).unwrap_or_default();
        let field = |name: &str| info[name].as_str().unwrap_or_default();
        terraform::describe_holder(field("Who"), field("Operation"), field("Created"))
    }

    fn write_lock_info(&self) -> Result<(), StoreError> {
        let info = json!({
            "ID": uuid::Uuid::new_v4().to_string(),
            "Operation": "statemend",
            "Info": "",
            "Who": record::user(),
            "Version": env!("CARGO_PKG_VERSION"),
            "Created": jiff::Timestamp::now(),
            "Path": self.path.to_string_lossy(),
        });
        let path = self.lock_info();
        // One left by a crash may belong to another user, or be a link to somewhere else.
        let _ = fs::remove_file(&path);
        platform::create_private_file(&path)
            .and_then(|mut file| file.write_all(info.to_string().as_bytes()))
            .map_err(StoreError::io("write", &path))
    }
}

impl Backend for LocalFile {
    fn location(&self) -> &Location {
        &self.location
    }

    fn history_key(&self) -> String {
        files::real_path(&self.path).as_deref().unwrap_or(&self.path).display().to_string()
    }

    fn read(&self) -> Result<Vec<u8>, StoreError> {
        let _in_use = self.in_use.lock().unwrap_or_else(PoisonError::into_inner);
        match File::open(&self.path).and_then(|file| disk::read_bounded(&file)) {
            Err(error) if cfg!(windows) && error.raw_os_error() == Some(WINDOWS_LOCK_VIOLATION) => {
                Err(StoreError::Refused(format!(
                    "Windows cannot read the state while {} has it locked; try again when that has finished",
                    self.holder()
                )))
            }
            read => read.map_err(StoreError::io("read", &self.path)),
        }
    }

    fn lock(&self) -> Result<Box<dyn LockedBackend + '_>, StoreError> {
        let in_use = self.in_use.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.path.is_file() {
            return Err(StoreError::Refused(format!(
                "{} is not a regular file, so it cannot be written; open a state file or a project folder",
                self.path.display()
            )));
        }
        let file = OpenOptions::new().read(true).write(true).open(&self.path);
        let file = file.map_err(StoreError::io("write", &self.path))?;
        if !platform::try_lock(&file).map_err(StoreError::io("lock", &self.path))? {
            return Err(StoreError::Locked { holder: self.holder() });
        }
        let locked = Locked { file, state: self, _in_use: in_use };
        self.write_lock_info()?;
        Ok(Box::new(locked))
    }

    fn file_written_in_place(&self) -> Option<&Path> {
        Some(&self.path)
    }

    fn create_if_missing(&self) -> Result<(), StoreError> {
        disk::create_empty(&self.path)
    }

    fn stamp(&self) -> Option<Stamp> {
        let metadata = fs::metadata(&self.path).ok().filter(fs::Metadata::is_file)?;
        Some((metadata.len(), metadata.modified().ok()?))
    }

    fn is_being_written(&self) -> bool {
        self.lock_info().exists()
    }
}

impl LockedBackend for Locked<'_> {
    fn read(&mut self) -> Result<Vec<u8>, StoreError> {
        self.file
            .rewind()
            .and_then(|()| disk::read_bounded(&self.file))
            .map_err(StoreError::io("read", &self.state.path))
    }

    fn mark_unfinished(&mut self) -> Result<(), StoreError> {
        disk::mark_unfinished(&self.file).map_err(StoreError::io("write", &self.state.path))
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), StoreError> {
        disk::overwrite(&self.file, bytes).map_err(StoreError::io("write", &self.state.path))
    }
}

impl Drop for Locked<'_> {
    /// Neither failure matters: a stale lock-info file blocks nobody, and closing the file unlocks it too.
    fn drop(&mut self) {
        let _ = fs::remove_file(self.state.lock_info());
        let _ = platform::unlock(&self.file);
    }
}
