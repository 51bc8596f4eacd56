//! Reads each file once, and keeps what was parsed from it.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::Settings;
use super::decode::decode_file;
use super::limits::MAX_FILE_BYTES;
use super::source::{FileError, Files, FolderEntry, SourceFile, Syntax};
use super::syntax::{Body, Expression, json_body, native_body, template_file};
use super::traced::{Data, Traced};
use super::unknown::{Outcome, Reason, Unknown};

pub type ParsedFiles = BTreeMap<PathBuf, Arc<ParsedFile>>;

pub struct ParsedFile {
    pub source: Arc<SourceFile>,
    body: OnceLock<Result<Body, Unknown>>,
    template: OnceLock<Result<Expression, Unknown>>,
    /// One for each [`Syntax`].
    values: [OnceLock<Outcome<Traced>>; 5],
}

impl ParsedFile {
    pub fn body(&self) -> Result<&Body, &Unknown> {
        let parse = if is_json(&self.source.path) { json_body } else { native_body };
        self.body.get_or_init(|| parse(&self.source)).as_ref()
    }

    pub fn template(&self) -> Result<&Expression, &Unknown> {
        self.template.get_or_init(|| template_file(&self.source)).as_ref()
    }

    pub fn value(&self, syntax: Syntax) -> Outcome<Traced> {
        self.values[syntax as usize].get_or_init(|| decode_file(syntax, &self.source)).clone()
    }
}

pub struct Reader<'a> {
    files: &'a dyn Files,
    earlier: Option<&'a ParsedFiles>,
    project_folder: Option<&'a Path>,
    pub data_folder: PathBuf,
    /// The files that the evaluation depends on.
    pub used: ParsedFiles,
    /// Files that were only looked at, such as variable files that are not in use.
    pub glanced_at: ParsedFiles,
}

impl<'a> Reader<'a> {
    pub fn new(files: &'a dyn Files, settings: &'a Settings, earlier: Option<&'a ParsedFiles>) -> Self {
        let project_folder = settings.project_folder.as_deref();
        let (used, glanced_at) = Default::default();
        let mut reader = Self { files, earlier, project_folder, data_folder: PathBuf::new(), used, glanced_at };
        let data_folder = settings.data_folder.as_deref().unwrap_or(Path::new(".terraform"));
        reader.data_folder = reader.locate(&settings.working_folder.clone().unwrap_or_default().join(data_folder));
        reader
    }

    /// One spelling for each file, however the code names it.
    pub fn locate(&self, path: &Path) -> PathBuf {
        let path = clean(path);
        match self.project_folder.and_then(|project| path.strip_prefix(project).ok()) {
            Some(relative) => relative.to_owned(),
            None => path,
        }
    }

    pub fn read(&mut self, path: &Path) -> Result<Arc<ParsedFile>, FileError> {
        let file = self.load(path)?;
        self.used.entry(path.to_owned()).or_insert_with(|| Arc::clone(&file));
        Ok(file)
    }

    pub fn glance_at(&mut self, path: &Path) -> Result<Arc<ParsedFile>, FileError> {
        let file = self.load(path)?;
        self.glanced_at.insert(path.to_owned(), Arc::clone(&file));
        Ok(file)
    }

    fn load(&self, path: &Path) -> Result<Arc<ParsedFile>, FileError> {
        if let Some(file) = self.used.get(path).or_else(|| self.glanced_at.get(path)) {
            return Ok(Arc::clone(file));
        }
        let text = self.files.read(path)?;
        if text.len() > MAX_FILE_BYTES {
            return Err(FileError::TooLarge);
        }
        if let Some(file) = self.earlier.and_then(|earlier| earlier.get(path))
            && file.source.text == text
        {
            return Ok(Arc::clone(file));
        }
        let source = SourceFile::new(path.to_owned(), text, path.starts_with(&self.data_folder));
        Ok(Arc::new(ParsedFile {
            source,
            body: OnceLock::new(),
            template: OnceLock::new(),
            values: Default::default(),
        }))
    }

    /// Sorted by name.
    pub fn list(&self, folder: &Path) -> Result<Vec<FolderEntry>, FileError> {
        let mut entries = self.files.list(folder)?;
        entries.sort();
        Ok(entries)
    }
}

pub fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "json")
}

pub fn unreadable(file: &Path, error: &FileError) -> Unknown {
    Reason::Unreadable { file: file.to_owned(), line: None, problem: error.to_string() }.into()
}

/// Resolves `.` and `..` by the text alone, as the tools do.
pub fn clean(path: &Path) -> PathBuf {
    let mut cleaned = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if cleaned.file_name().is_some() => drop(cleaned.pop()),
            Component::ParentDir if cleaned.has_root() => {}
            other => cleaned.push(other),
        }
    }
    cleaned
}

/// A path as a value, with forward slashes.
pub fn path_text(path: &Path) -> Data {
    let text = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    Data::text(if text.is_empty() { "." } else { &text })
}
