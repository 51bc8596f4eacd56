//! Past writes: listing them, rolling them back, and ending one that was interrupted.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::project::read_settings;
use super::{Options, Session, SessionError, Written};
use crate::inspect::ProjectId;
use crate::store::{
    self, FileEdit, HistoryEntry, Interrupted, Location, Pruned, Recovered, Recovery, Retention, Store, Undo, Write,
};
use crate::value::Secrets;

/// A state's history. It works without loading the state, which a crash may have left half written. Every call blocks.
#[derive(Clone)]
pub struct Journal {
    store: Arc<Store>,
    read_only: bool,
    secrets: Arc<Secrets>,
}

/// A rollback that has been worked out and not yet written.
pub struct Rollback {
    pub project: ProjectId,
    undo: Undo,
    /// One line for each address, output and file that it changes. They hold no values.
    pub changes: Vec<String>,
}

impl Journal {
    pub fn open(path: &Path, options: &Options) -> Result<Self, SessionError> {
        Ok(Self::of(Arc::new(Store::open(path, &options.store)?), options))
    }

    fn of(store: Arc<Store>, options: &Options) -> Self {
        Self { store, read_only: options.read_only, secrets: Arc::clone(&options.secrets) }
    }

    pub fn location(&self) -> &Location {
        self.store.location()
    }

    /// Oldest first.
    pub fn entries(&self) -> Result<Vec<HistoryEntry>, SessionError> {
        Ok(self.store.history()?)
    }

    /// The file that holds the state as it was before a write.
    pub fn backup(&self, entry: &HistoryEntry) -> Option<PathBuf> {
        self.store.backup(entry)
    }

    pub fn interrupted(&self) -> Result<Option<Interrupted>, SessionError> {
        Ok(self.store.interrupted()?)
    }

    /// Load the state again afterwards.
    pub fn recover(&self, how: Recovery) -> Result<Recovered, SessionError> {
        let mut recovered = self.writable_store()?.recover(how)?;
        recovered.cautions = self.secrets.mask(recovered.cautions).into_inner();
        Ok(recovered)
    }

    pub fn prune(&self, retention: Retention) -> Result<Pruned, SessionError> {
        Ok(self.writable_store()?.prune(retention)?)
    }

    fn writable_store(&self) -> Result<&Store, SessionError> {
        if self.read_only { Err(SessionError::ReadOnly) } else { Ok(&self.store) }
    }
}

impl Rollback {
    /// The earliest write that it undoes.
    pub fn entry(&self) -> &HistoryEntry {
        &self.undo.entry
    }

    /// What else it takes back. Show these before asking.
    pub fn warnings(&self) -> &[String] {
        &self.undo.warnings
    }

    /// Whether it also takes back an apply or an edit by hand, which needs the operator's express consent.
    pub fn discards_others_work(&self) -> bool {
        self.undo.discards_others_work
    }

    pub fn is_change(&self) -> bool {
        self.undo.state.is_some() || !self.undo.files.is_empty()
    }
}

impl Session {
    pub fn journal(&self, project: ProjectId) -> Journal {
        Journal::of(Arc::clone(&self.projects[project].store), &self.options)
    }
    /// Works out the return to just before write `number`, or the last one. Blocks.
    pub fn plan_rollback(&self, project: ProjectId, number: Option<u32>) -> Result<Rollback, SessionError> {
        self.require_writable()?;
        let stored = &self.projects[project];
        let undo = stored.store.undoing(number, &stored.loaded)?;
        let current = &stored.loaded.state;
        let entries = undo.state.iter().flat_map(|restored| {
            store::differences(current, restored).into_iter().map(move |name| {
                format!("{} {name}", sign(current.get(&name).is_some(), restored.get(&name).is_some()))
            })
        });
        let file = |it: &FileEdit| format!("{} {}", sign(it.before.is_some(), it.after.is_some()), it.path.display());
        let changes = entries.chain(undo.files.iter().map(file)).collect();
        Ok(Rollback { project, undo, changes })
    }

    /// Writes a rollback as a new write, and gives the session that follows. Blocks.
    pub fn roll_back(&self, rollback: &Rollback) -> Result<Written, SessionError> {
        if self.changed_projects().contains(&rollback.project) {
            return Err(SessionError::refused("this state has staged repairs; write or undo them before a rollback"));
        }
        let (stored, undo) = (&self.projects[rollback.project], &rollback.undo);
        let write =
            Write { loaded: &stored.loaded, state: undo.state.as_ref(), files: &undo.files, summary: undo.summary() };
        let written = stored.store.write(write)?;
        let mut next = Self { undone: Vec::new(), ..self.clone() };
        let is_removed = stored.store.remove_if_created(undo, &written.loaded);
        let (mut project, mut cautions) =
            (stored.clone().with_loaded(written.loaded, self.secrets()), written.cautions);
        match is_removed.map_err(SessionError::from).and_then(|is_removed| {
            is_removed.then(|| self.unstarted(&self.location(rollback.project).project)).transpose()
        }) {
            Ok(unstarted) => project = unstarted.unwrap_or(project),
            Err(error) => cautions.push(self.notice(&error).into_inner()),
        }
        // The write is done, so settings that cannot be read are no reason to report a failure.
        match read_settings(&project.store) {
            Ok(settings) => project.settings = settings,
            Err(error) => cautions.push(self.notice(&error).into_inner()),
        }
        next.projects[rollback.project] = project;
        Ok(Written { session: next.with_fresh_view(), entry: written.entry, cautions: self.secrets().mask(cautions) })
    }
}

fn sign(is_there_now: bool, is_there_after: bool) -> char {
    match (is_there_now, is_there_after) {
        (false, true) => '+',
        (true, false) => '-',
        _ => '~',
    }
}
