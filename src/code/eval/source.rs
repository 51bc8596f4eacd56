//! The project's files, and places in them.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

/// Paths are absolute, or relative to the project with no `.` in them. The project's own folder is the empty path.
pub trait Files {
    /// The exact text, with any byte order mark.
    fn read(&self, path: &Path) -> Result<Arc<str>, FileError>;

    fn list(&self, folder: &Path) -> Result<Vec<FolderEntry>, FileError>;
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct FolderEntry {
    pub name: String,
    pub is_folder: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FileError {
    #[error("it does not exist")]
    NotFound,
    #[error("it is not UTF-8")]
    NotText,
    #[error("it is larger than 16 MiB")]
    TooLarge,
    #[error("{0}")]
    Unreadable(String),
}

pub struct SourceFile {
    pub path: PathBuf,
    pub text: Arc<str>,
    /// It belongs to a module that `init` fetched, and would overwrite.
    pub is_downloaded: bool,
    line_breaks: OnceLock<Vec<usize>>,
}

impl SourceFile {
    pub fn new(path: PathBuf, text: Arc<str>, is_downloaded: bool) -> Arc<Self> {
        Arc::new(Self { path, text, is_downloaded, line_breaks: OnceLock::new() })
    }

    pub fn line_at(&self, offset: usize) -> usize {
        let breaks = self.line_breaks.get_or_init(|| memchr::memchr_iter(b'\n', self.text.as_bytes()).collect());
        breaks.partition_point(|at| *at < offset) + 1
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Syntax {
    Hcl,
    Json,
    Yaml,
    Csv,
    /// A file that is used as it is.
    Text,
}

#[derive(Clone)]
pub struct Span {
    pub file: Arc<SourceFile>,
    /// In bytes of the file's text.
    pub range: Range<usize>,
    pub syntax: Syntax,
    /// Text here is read as a template although it is not HCL, so `${` and `%{` need escaping.
    pub is_template: bool,
}

impl Span {
    pub fn line(&self) -> usize {
        self.file.line_at(self.range.start)
    }

    pub fn text(&self) -> &str {
        self.file.text.get(self.range.clone()).unwrap_or_default()
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        self.range == other.range && self.file.path == other.file.path
    }
}

impl Eq for Span {}

impl Hash for Span {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (&self.file.path, &self.range).hash(hasher);
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.path.display(), self.line())
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} ({:?})", self.range)
    }
}
