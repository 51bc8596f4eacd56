//! A project's files as the evaluator reads them: those on disk, with any staged edits.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::code::eval::{FileError, Files, FolderEntry};
use crate::code::{FileEdit, MAX_FILE_BYTES};

pub struct EvaluatedFiles<'p> {
    root: &'p Path,
    edited: BTreeMap<PathBuf, Arc<str>>,
}

impl<'p> EvaluatedFiles<'p> {
    pub fn new(root: &'p Path, edits: Vec<FileEdit>) -> Self {
        Self { root, edited: edits.into_iter().map(|edit| (edit.path, edit.after.into())).collect() }
    }
}

impl Files for EvaluatedFiles<'_> {
    fn read(&self, path: &Path) -> Result<Arc<str>, FileError> {
        if let Some(text) = self.edited.get(path) {
            return Ok(Arc::clone(text));
        }
        let path = self.root.join(path);
        // Opening a pipe or a device could block for ever.
        if !fs::metadata(&path).map_err(file_error)?.is_file() {
            return Err(FileError::Unreadable("it is not a regular file".to_owned()));
        }
        let mut bytes = Vec::new();
        fs::File::open(&path)
            .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(file_error)?;
        if bytes.len() > MAX_FILE_BYTES {
            return Err(FileError::TooLarge);
        }
        // The tools tolerate other encodings in the comments of their own language, and nowhere else.
        if path.extension().is_some_and(|extension| ["tf", "tofu", "tfvars"].iter().any(|hcl| extension == *hcl)) {
            return Ok(String::from_utf8_lossy(&bytes).into());
        }
        String::from_utf8(bytes).map(Arc::from).map_err(|_| FileError::NotText)
    }

    fn list(&self, folder: &Path) -> Result<Vec<FolderEntry>, FileError> {
        let mut entries = BTreeMap::new();
        for entry in fs::read_dir(self.root.join(folder)).map_err(file_error)? {
            let entry = entry.map_err(file_error)?;
            entries.insert(entry.file_name(), entry.path().is_dir());
        }
        let new_files = self.edited.keys().filter(|path| path.parent() == Some(folder));
        entries.extend(new_files.filter_map(|path| Some((path.file_name()?.to_owned(), false))));
        let entry = |(name, is_folder): (std::ffi::OsString, bool)| {
            Some(FolderEntry { name: name.into_string().ok()?, is_folder })
        };
        Ok(entries.into_iter().filter_map(entry).collect())
    }
}

fn file_error(error: io::Error) -> FileError {
    match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => FileError::NotFound,
        _ => FileError::Unreadable(error.to_string()),
    }
}
