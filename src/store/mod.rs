//! Where state lives: backends, locks, the one write path, history and recovery. Every call blocks.

mod backend;
mod compare;
mod copies;
mod disk;
mod emptied;
mod error;
mod fault;
mod files;
mod find;
mod history;
mod local;
mod lock;
mod lost;
mod migrate;
mod place;
mod prune;
mod pulumi;
mod record;
mod recover;
mod remote;
mod roots;
mod undo;
mod write;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;
use std::{env, thread};

use backend::{Backend, Stamp};
pub use compare::differences;
pub use copies::{CopyFile, read_copy};
pub use disk::from_here;
pub use error::StoreError;
use etcetera::BaseStrategy;
pub use files::update_file;
use history::History;
use lock::ProcessLock;
pub use lost::Damage;
pub use prune::{Pruned, Retention};
pub use record::HistoryEntry;
use record::Record;
pub use recover::{Interrupted, Recovered, Recovery};
pub use roots::{Sign, find_roots};
pub use undo::Undo;
pub use write::{FileEdit, Write};

use crate::state::State;
use crate::tool::Terraform;
use crate::tool::terraform::RootModule;
use crate::tool::terragrunt::{self, Unit};

/// An apply empties the file before each save, so a reader tries this many times, with a pause between.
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
    /// `-var` and `-var-file` arguments for the tool.
    pub plan_arguments: Vec<String>,
    /// A state that is missing, empty or garbled loads as an empty stand-in, and is no error.
    pub allows_lost: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    /// The project folder, or the folder of a state file.
    pub project: PathBuf,
    /// The root module's source. It differs from `project` only under Terragrunt.
    pub code: PathBuf,
    /// Where the tool runs, with `.terraform` and any generated files. It differs only under Terragrunt too.
    pub working_folder: PathBuf,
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
    /// Set where `state` is only a stand-in.
    loss: Option<lost::Loss>,
}

pub struct Store {
    backend: Box<dyn Backend>,
    history: History,
    /// Where an earlier release would have filed this state's history, if not in the same folder.
    old_history: Option<History>,
    is_migrated: AtomicBool,
    unit: Option<Arc<Unit>>,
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

impl Location {
    fn new(project: &Path, name: String, workspace: String, backend: &str) -> Self {
        let [project, code, working_folder] = [project; 3].map(Path::to_owned);
        Self { project, code, working_folder, name, workspace, backend: backend.to_owned() }
    }
}

impl Loaded {
    /// What happened to the stored state, if this only stands in for it.
    pub fn damage(&self) -> Option<Damage> {
        self.loss.as_ref().map(|loss| loss.damage)
    }

    fn bytes(&self) -> &[u8] {
        self.raw.as_deref().map_or(self.state.text().as_bytes(), Vec::as_slice)
    }
}

impl Store {
    /// Opens a state file of any name, or a project folder. The state itself is not read yet.
    pub fn open(path: &Path, options: &Options) -> Result<Self, StoreError> {
        let found = find::backend(path, options)?;
        Ok(Self {
            history: History::new(&options.home, &found.backend.history_key()),
            old_history: found.old_history_key.map(|key| History::new(&options.home, &key)),
            is_migrated: AtomicBool::new(false),
            backend: found.backend,
            unit: found.unit,
            options: options.clone(),
        })
    }

    pub fn location(&self) -> &Location {
        self.backend.location()
    }

    pub fn load(&self) -> Result<Loaded, StoreError> {
        self.with_loss(self.load_stored())
    }

    fn load_stored(&self) -> Result<Loaded, StoreError> {
        let mut attempt = 1;
        loop {
            let stamp = self.backend.stamp();
            let loaded = self.parse(self.backend.read()?, stamp);
            let has_changed = self.backend.stamp() != stamp;
            match loaded {
                Ok(loaded) if !has_changed || attempt == READ_ATTEMPTS => {
                    self.migrate_history(Some(loaded.bytes()));
                    return Ok(loaded);
                }
                Ok(_) => {}
                Err(_) if self.has_interrupted_copy() || self.history.has_interrupted_write() => {
                    return Err(StoreError::Interrupted);
                }
                Err(error) if attempt == READ_ATTEMPTS => return Err(error),
                // The stamp is compared last, since a writer may finish between the two checks.
                Err(error) if !self.backend.is_being_written() && self.backend.stamp() == stamp => return Err(error),
                Err(_) => self.wait_for_other_run()?,
            }
            thread::sleep(READ_PAUSE);
            attempt += 1;
        }
    }

    /// For noticing another writer early. A write makes its own check, under the lock.
    pub fn has_changed(&self, loaded: &Loaded) -> Result<bool, StoreError> {
        if loaded.stamp.is_some() && loaded.stamp == self.backend.stamp() {
            return Ok(false);
        }
        Ok(!self.backend.is_same_version(&self.backend.read()?, loaded.bytes()))
    }

    /// Whether [`Store::has_changed`] runs no program.
    pub fn is_cheap_to_poll(&self) -> bool {
        self.backend.stamp().is_some()
    }

    /// This state's writes, oldest first. If it cannot be read, also those of any other that was kept in its place.
    pub fn history(&self) -> Result<Vec<HistoryEntry>, StoreError> {
        let mut records = self.records()?;
        if records.iter().any(|record| record.lineage.is_some()) {
            match self.backend.read().map(|current| compare::Header::of(&current).lineage) {
                Ok(None) => {}
                Ok(lineage) => records.retain(|record| record.lineage.is_none() || record.lineage == lineage),
                Err(error) => {
                    tracing::debug!(error = error.headline(), "could not check the history against the state's lineage")
                }
            }
        }
        Ok(records.into_iter().map(|record| record.entry).collect())
    }

    /// The file that holds the state as it was before this write.
    pub fn backup(&self, entry: &HistoryEntry) -> Option<PathBuf> {
        entry.changes_state.then(|| self.history.numbered(entry.number).backup())
    }

    /// The project's own program, or why there is none.
    pub fn terraform(&self) -> Result<Terraform, StoreError> {
        let Location { project: folder, workspace, .. } = self.location();
        let module = match &self.unit {
            Some(unit) => RootModule::of_unit(Arc::clone(unit), Some(workspace))?,
            None if terragrunt::is_unit(folder) => return Err(StoreError::NeedsTerragrunt(folder.clone())),
            None => RootModule::read(folder, Some(workspace))?,
        };
        if module.forwarding_unit().is_some() {
            return Ok(find::terraform(module, &self.options));
        }
        if !module.has_configuration() {
            return Err(StoreError::NoConfiguration(folder.clone()));
        }
        module.backend()?;
        Ok(find::terraform(module, &self.options))
    }

    /// The real path of the module on this machine that Terragrunt runs.
    pub fn wrapped_module(&self) -> Option<&Path> {
        self.unit.as_ref()?.named_module.as_deref()
    }

    /// What Terragrunt adds to the tool's environment, with its inputs as `TF_VAR_*`. These can be secrets.
    pub fn wrapper_variables(&self) -> &[(String, String)] {
        self.unit.as_ref().map_or(&[], |unit| &unit.environment)
    }

    /// The `-var` and `-var-file` arguments that Terragrunt gives a plan.
    pub fn wrapper_arguments(&self) -> &[String] {
        self.unit.as_ref().map_or(&[], |unit| &unit.arguments)
    }

    /// Every finished write in this place, oldest first, with its files in the checkout that is open.
    fn records(&self) -> Result<Vec<Record>, StoreError> {
        self.migrate_history(None);
        let base = self.base_folder();
        Ok(self.history.records()?.into_iter().map(|record| record.moved_to(&base)).collect())
    }

    /// What the files of a write are recorded relative to.
    fn base_folder(&self) -> PathBuf {
        let file = self.backend.file_written_in_place().and_then(|file| files::real_path(file).ok());
        let folder = file.as_deref().map_or(self.location().project.as_path(), disk::folder_of);
        folder.canonicalize().unwrap_or_else(|_| folder.to_owned())
    }

    /// Names the state in a record. It holds none of the backend's settings, since those can hide a credential.
    fn description(&self) -> String {
        let Location { project, workspace, backend, .. } = self.location();
        match self.backend.file_written_in_place() {
            Some(file) => file.display().to_string(),
            None => format!("{} {backend} {workspace}", project.display()),
        }
    }

    fn wait_for_other_run(&self) -> Result<(), StoreError> {
        match self.recovery_copy().map(|copy| ProcessLock::on_folder(&copy.0)) {
            Some(Err(busy @ StoreError::Busy(_))) => Err(busy),
            _ => Ok(()),
        }
    }

    /// Plain UTF-8 becomes the state's own text, so that a large file is held once.
    fn parse(&self, bytes: Vec<u8>, stamp: Option<Stamp>) -> Result<Loaded, StoreError> {
        if disk::is_marked_unfinished(&bytes)
            && let Some(copy) = self.recovery_copy()
        {
            return Err(StoreError::TornWithoutRecord { name: self.location().name.clone(), copy: copy.0 });
        }
        let decode = |bytes: Vec<u8>| (State::read(&bytes), Some(Arc::new(bytes)));
        let (state, raw) = match String::from_utf8(bytes) {
            Ok(text) if text.starts_with('{') => (State::parse(text), None),
            Ok(text) => decode(text.into_bytes()),
            Err(other) => decode(other.into_bytes()),
        };
        let state = state.map_err(|cause| StoreError::Unreadable { name: self.location().name.clone(), cause })?;
        Ok(Loaded { state: Arc::new(state), raw, stamp, loss: None })
    }
}

#[cfg(test)]
mod tests;
