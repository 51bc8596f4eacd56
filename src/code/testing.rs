//! Projects that exist only in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::hcl::Configuration;
use super::{Content, FileError, FolderEntry, ProjectFiles};

pub struct MemoryFiles(pub BTreeMap<PathBuf, Content>);

impl MemoryFiles {
    pub fn of(files: &[(&str, &str)]) -> Self {
        Self(files.iter().map(|(path, text)| (path.into(), Ok(text.as_bytes().to_vec()))).collect())
    }

    /// A module call named `far` counts as downloaded to `.terraform/modules/far`.
    pub fn load(self) -> Configuration {
        let manifest = br#"{"Modules":[{"Key":"","Dir":"."},{"Key":"far","Dir":".terraform/modules/far"}]}"#;
        Configuration::load(Arc::new(self), Some(manifest), false)
    }
}

impl ProjectFiles for MemoryFiles {
    fn list(&self, folder: &Path) -> Vec<FolderEntry> {
        let entry = |path: &PathBuf| {
            let mut below = path.strip_prefix(folder).ok()?.iter();
            Some(FolderEntry { name: below.next()?.to_str()?.to_owned(), is_folder: below.next().is_some() })
        };
        self.0.keys().filter_map(entry).collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn read(&self, path: &Path) -> Content {
        self.0.get(path).cloned().unwrap_or(Err(FileError::NotFound))
    }
}

pub fn project(files: &[(&str, &str)]) -> Configuration {
    MemoryFiles::of(files).load()
}
