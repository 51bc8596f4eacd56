//! Where state lives: backends, locks, the one write path, history and recovery. Every call blocks.

mod backend;
mod compare;
mod disk;
mod error;
mod fault;
mod files;
mod find;
mod history;
mod local;
mod lock;
mod pulumi;
mod recover;
mod remote;
mod undo;
mod write;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, thread};

use backend::{Backend, Stamp};
pub use compare::differences;
pub use error::StoreError;
use etcetera::BaseStrategy;
pub use files::update_file;
use history::History;
pub use history::HistoryEntry;
pub use recover::{Interrupted, Recovery};
pub use undo::Undo;
pub use write::{FileEdit, Write};

use crate::state::State;
use crate::tool::Terraform;
use crate::tool::terraform::RootModule;

/// An apply empties the file before each save, so a reader gives it this many chances, a pause apart.
const READ_ATTEMPTS: u32 = 20;
const READ_PAUSE: Duration = Duration::from_millis(50);

#[derive(Clone, Default)]
pub struct Options {
    /// Where backups, history and scratch space go.
    pub home: PathBuf,
    /// The program to run in place of the one that the project points to.
    pub program: Option<PathBuf>,
    /// Terraform's workspace, or Pulumi's stack.
    pub workspace: Option<String>,
    /// Consent to back up an encrypted state in clear.
    pub clear_backups: bool,
    /// `-var` and `-var-file` arguments for plans and imports.
    pub plan_arguments: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    /// The project folder, or the folder of a state file.
    pub project: PathBuf,
    pub name: String,
    pub workspace: String,
    pub backend: String,
}

/// One version of a state, as it was read.
#[derive(Clone)]
pub struct Loaded {
    pub state: Arc<State>,
    /// The stored bytes, where they are not the state's text.
    raw: Option<Arc<Vec<u8>>>,
    stamp: Option<Stamp>,
}

impl Loaded {
    fn bytes(&self) -> &[u8] {
        self.raw.as_deref().map_or(self.state.text().as_bytes(), Vec::as_slice)
    }
}

pub struct Store {
    backend: Box<dyn Backend>,
    history: History,
    options: Options,
}

/// `STATEMEND_HOME`, else the platform's folder for an application's state.
pub fn default_home() -> Result<PathBuf, StoreError> {
    if let Some(home) = env::var_os("STATEMEND_HOME").filter(|home| !home.is_empty()).map(PathBuf::from) {
        return std::path::absolute(&home).map_err(StoreError::io("find", &home));
    }
    let folders = etcetera::choose_base_strategy().map_err(|_| {
        StoreError::Refused("found no home folder for backups; set STATEMEND_HOME to a private folder".to_owned())
    })?;
    // Windows has no state folder. Its "cache" folder is the local application data, which does not roam.
    Ok(folders.state_dir().unwrap_or_else(|| folders.cache_dir()).join("statemend"))
}

impl Store {
    /// Opens a state file of any name, or a project folder. Nothing is read from the backend yet.
    pub fn open(path: &Path, options: &Options) -> Result<Self, StoreError> {
        Ok(Self::on(find::backend(path, options)?, options))
    }

    fn on(backend: Box<dyn Backend>, options: &Options) -> Self {
        Self { history: History::new(&options.home, backend.identity()), backend, options: options.clone() }
    }

    pub fn location(&self) -> &Location {
        self.backend.location()
    }

    pub fn load(&self) -> Result<Loaded, StoreError> {
        let mut attempt = 1;
        loop {
            let stamp = self.backend.stamp();
            let loaded = self.parse(self.backend.read()?, stamp);
            let has_moved = self.backend.stamp() != stamp;
            match loaded {
                Err(_) if self.is_interrupted() => return Err(StoreError::Interrupted),
                _ if attempt == READ_ATTEMPTS => return loaded,
                Ok(_) if !has_moved => return loaded,
                Err(_) if !has_moved && !self.backend.is_being_written() => return loaded,
                _ => thread::sleep(READ_PAUSE),
            }
            attempt += 1;
        }
    }

    /// For noticing another writer early. A write makes its own check, under the lock.
    pub fn has_changed(&self, loaded: &Loaded) -> Result<bool, StoreError> {
        if loaded.stamp.is_some() && loaded.stamp == self.backend.stamp() {
            return Ok(false);
        }
        Ok(!self.backend.is_same(&self.backend.read()?, loaded.bytes()))
    }

    /// Whether [`Store::has_changed`] runs no program.
    pub fn is_cheap_to_poll(&self) -> bool {
        self.backend.stamp().is_some()
    }

    /// Oldest first.
    pub fn history(&self) -> Result<Vec<HistoryEntry>, StoreError> {
        self.history.entries()
    }

    /// The file that holds the state as it was before this write.
    pub fn backup(&self, entry: &HistoryEntry) -> Option<PathBuf> {
        entry.changes_state.then(|| self.history.saved(entry.number).backup())
    }

    /// The project's own program, or why there is none.
    pub fn terraform(&self) -> Result<Terraform, StoreError> {
        let Location { project: folder, workspace, .. } = self.location();
        let project = RootModule::read(folder, Some(workspace))?;
        if !project.has_configuration() && !project.is_wrapped() {
            return Err(StoreError::NoConfiguration(folder.clone()));
        }
        if !project.is_wrapped() {
            project.backend()?;
        }
        Ok(find::terraform(project, &self.options))
    }

    /// Plain UTF-8 becomes the state's own text, so that a large file is held once.
    fn parse(&self, bytes: Vec<u8>, stamp: Option<Stamp>) -> Result<Loaded, StoreError> {
        let decode = |bytes: Vec<u8>| (State::read(&bytes), Some(Arc::new(bytes)));
        let (state, raw) = match String::from_utf8(bytes) {
            Ok(text) if text.starts_with('{') => (State::parse(text), None),
            Ok(text) => decode(text.into_bytes()),
            Err(other) => decode(other.into_bytes()),
        };
        let state = state.map_err(|cause| StoreError::Unreadable { name: self.location().name.clone(), cause })?;
        Ok(Loaded { state: Arc::new(state), raw, stamp })
    }
}

#[cfg(test)]
mod tests;
