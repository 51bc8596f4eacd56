//! How this pure layer gets at a project's files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{FileError, FolderEntry};

pub const MAX_FILE_BYTES: usize = 16 << 20;

/// A file's bytes, or why they could not be read.
pub type Content = Result<Vec<u8>, FileError>;

/// Paths are relative to the project's folder, which is the empty path, or absolute.
pub trait ProjectFiles: Send + Sync {
    /// Empty if there is no such folder.
    fn list(&self, folder: &Path) -> Vec<FolderEntry>;

    /// May stop one byte past [`MAX_FILE_BYTES`].
    fn read(&self, path: &Path) -> Content;
}

/// A file's text as it was first read.
#[derive(Clone)]
pub(super) struct LoadedText {
    pub text: Arc<str>,
    /// If not, invalid bytes were replaced, and writing the text back would lose them.
    pub is_utf8: bool,
}

/// Reads each file once, so that every evaluation and every edit starts from the same text.
pub(super) struct FileCache {
    files: Arc<dyn ProjectFiles>,
    loaded: Mutex<BTreeMap<PathBuf, Result<LoadedText, FileError>>>,
}

impl FileCache {
    pub fn new(files: Arc<dyn ProjectFiles>) -> Self {
        Self { files, loaded: Mutex::default() }
    }

    pub fn list(&self, folder: &Path) -> Vec<FolderEntry> {
        self.files.list(folder)
    }

    pub fn read(&self, path: &Path) -> Result<LoadedText, FileError> {
        self.loaded().entry(path.to_owned()).or_insert_with(|| decode(self.files.read(path)?)).clone()
    }

    /// Every file that has been asked for so far.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.loaded().keys().cloned().collect()
    }

    fn loaded(&self) -> MutexGuard<'_, BTreeMap<PathBuf, Result<LoadedText, FileError>>> {
        self.loaded.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Terraform accepts bytes that are not UTF-8 inside a comment, so they are no reason to refuse a file.
fn decode(bytes: Vec<u8>) -> Result<LoadedText, FileError> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err(FileError::TooLarge);
    }
    let text = String::from_utf8_lossy(&bytes);
    Ok(LoadedText { is_utf8: text.as_bytes() == bytes, text: text.into() })
}
