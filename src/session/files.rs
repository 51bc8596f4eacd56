//! A project's files on disk, for the pure code layer.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::code::{Content, FileError, FolderEntry, MAX_FILE_BYTES, ProjectFiles, eval};

pub struct DiskFiles {
    root: PathBuf,
}

impl DiskFiles {
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned() }
    }
}

impl ProjectFiles for DiskFiles {
    fn list(&self, folder: &Path) -> Vec<FolderEntry> {
        eval::Files::list(self, folder).unwrap_or_default()
    }

    fn read(&self, path: &Path) -> Content {
        let path = self.root.join(path);
        // Opening a pipe or a device could block for ever.
        if !fs::metadata(&path).map_err(failure)?.is_file() {
            return Err(FileError::Unreadable("it is not a regular file".to_owned()));
        }
        let mut bytes = Vec::new();
        let read = fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
        read.map(|_| bytes).map_err(failure)
    }
}

/// Evaluating straight from the disk spares the parsing that a configuration does for its edits.
impl eval::Files for DiskFiles {
    fn list(&self, folder: &Path) -> Result<Vec<FolderEntry>, FileError> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(self.root.join(folder)).map_err(failure)? {
            let entry = entry.map_err(failure)?;
            if let Ok(name) = entry.file_name().into_string() {
                entries.push(FolderEntry { name, is_folder: entry.path().is_dir() });
            }
        }
        Ok(entries)
    }

    fn read(&self, path: &Path) -> Result<Arc<str>, FileError> {
        let bytes = ProjectFiles::read(self, path)?;
        if bytes.len() > MAX_FILE_BYTES {
            return Err(FileError::TooLarge);
        }
        // The tools tolerate other encodings in the comments of their own language, and nowhere else.
        if path.extension().is_some_and(|extension| ["tf", "tofu", "tfvars"].iter().any(|hcl| extension == *hcl)) {
            return Ok(String::from_utf8_lossy(&bytes).into());
        }
        String::from_utf8(bytes).map(Arc::from).map_err(|_| FileError::NotText)
    }
}

fn failure(error: io::Error) -> FileError {
    match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => FileError::NotFound,
        _ => FileError::Unreadable(error.to_string()),
    }
}
