//! A project's files on disk, for the pure code layer.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::code::{Content, FileError, FolderEntry, MAX_FILE_BYTES, ProjectFiles};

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
        let folder = self.root.join(folder);
        let on_disk = fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let entry = |path: PathBuf| {
            Some(FolderEntry { name: path.file_name()?.to_str()?.to_owned(), is_folder: path.is_dir() })
        };
        on_disk.filter_map(entry).collect()
    }

    fn read(&self, path: &Path) -> Content {
        let path = self.root.join(path);
        let failure = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => FileError::NotFound,
            _ => FileError::Unreadable(error.to_string()),
        };
        // Opening a pipe or a device could block for ever.
        if !fs::metadata(&path).map_err(failure)?.is_file() {
            return Err(FileError::Unreadable("it is not a regular file".to_owned()));
        }
        let mut bytes = Vec::new();
        let read = fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
        read.map(|_| bytes).map_err(failure)
    }
}
