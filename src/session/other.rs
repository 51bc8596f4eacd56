//! Opens what a state or a tenant is compared with: a file, a project folder, or a backup from the history.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::tenant_settings::memory_limit;
use super::{Options, Session, SessionError};
use crate::compare::OtherState;
use crate::hint::{Hint, Notice};
use crate::inspect::{ProjectId, secrets_in};
use crate::live::{Live, Snapshot, SnapshotError};
use crate::state::terraform::read_shown;
use crate::state::{ReadError, State};
use crate::store::{self, Damage, StoreError};
use crate::value::text;

/// What the operator named, read but not yet understood.
pub struct Named {
    typed: String,
    content: Content,
}

enum Content {
    /// The state before this write.
    Backup(u32),
    Bytes(Vec<u8>),
}

/// Another version of one of the open states. Cheap to clone.
#[derive(Clone)]
pub struct Version {
    pub project: ProjectId,
    pub other: Arc<OtherState>,
}

/// A snapshot, opened beside the tenant.
pub struct SavedTenant {
    pub(super) name: String,
    pub(super) live: Live,
}

impl Named {
    pub fn called(self, name: &str) -> Self {
        Self { typed: name.to_owned(), ..self }
    }

    /// `None` if it is no snapshot.
    pub fn snapshot(&self, options: &Options) -> Result<Option<SavedTenant>, SessionError> {
        let Content::Bytes(bytes) = &self.content else { return Ok(None) };
        match Snapshot::read(&bytes[..], memory_limit(options)?) {
            Ok(snapshot) => Ok(Some(SavedTenant { name: self.typed.clone(), live: Live::from_snapshot(snapshot) })),
            Err(SnapshotError::Foreign | SnapshotError::NotText(_)) => Ok(None),
            // Broken JSON may be the remains of either.
            Err(SnapshotError::Damaged { .. }) if memchr::memmem::find(bytes, b"statemend_snapshot").is_none() => {
                Ok(None)
            }
            Err(error) => Err(SessionError::file(Path::new(&self.typed))(error)),
        }
    }

    /// A number is one from the history, even if a file has that name. Blocks.
    pub fn read(typed: &Path, options: &Options) -> Result<Self, SessionError> {
        let text = typed.to_string_lossy().into_owned();
        let content = match text.parse() {
            Ok(number) => Content::Backup(number),
            Err(_) => Content::Bytes(store::read_copy(typed, &options.store)?),
        };
        Ok(Self { typed: text, content })
    }
}

impl Session {
    /// As [`Session::open`], but a state that is missing, empty or garbled opens too, with no resources.
    pub fn open_for_rescue(paths: &[PathBuf], mut options: Options) -> Result<Self, SessionError> {
        options.store.allows_lost = true;
        Self::open(paths, options)
    }

    /// What happened to a project's stored state, if the session has only a stand-in for it.
    pub fn damage(&self, project: ProjectId) -> Option<Damage> {
        self.projects[project].loaded.damage()
    }

    /// Also gives the session to go on with, in which a lost state has taken the copy's format and lineage. Blocks.
    pub fn with_version(&self, named: Named) -> Result<(Self, Version), SessionError> {
        let first = self.require_open(ProjectId::FIRST)?;
        let (name, bytes) = match named.content {
            Content::Bytes(bytes) => (named.typed, bytes),
            Content::Backup(number) => {
                let store = &self.projects[self.only_project(|_| true)?].store;
                (format!("the backup from before write {number}"), store.read_backup(number)?)
            }
        };
        let (state, is_shown) = match State::read(&bytes) {
            Err(ReadError::ShowOutput) => {
                let shown = text::decode(&bytes).map_err(ReadError::from);
                (shown.and_then(|shown| read_shown(&shown, &self.states()[first])), true)
            }
            Err(ReadError::NotAState(_)) if memchr::memmem::find(&bytes, b"statemend_snapshot").is_some() => {
                return Err(SessionError::refused(format!(
                    "{name} is a snapshot of a tenant, which holds no entries; name a copy of the state"
                )));
            }
            Err(ReadError::Encrypted) => (State::read(&self.projects[first].store.decrypt(&bytes)?), false),
            read => (read, false),
        };
        let state = state.map_err(|cause| unusable(&name, cause))?;
        self.secrets().add(secrets_in(&state));
        let project = self.project_of(&state, is_shown)?;

        let mut next = self.clone();
        if self.damage(project).is_some() && !self.changes_state(project) {
            next.projects[project] = self.projects[project].clone().modelled_on(&state)?;
        }
        let next = if self.damage(project).is_some() { next.with_fresh_view() } else { next };
        if next.states()[project].dialect() != state.dialect() {
            return Err(SessionError::refused(format!(
                "{name} is the state of another tool, so no address in it fits; name a copy of this state"
            )));
        }
        Ok((next, Version { project, other: Arc::new(OtherState::new(name, state, is_shown)) }))
    }

    /// A state that is lost takes nothing but a restore or an adoption. Any other repair would make the loss look like a real state.
    pub(super) fn require_restored(&self, project: ProjectId) -> Result<(), SessionError> {
        let is_started = self.staged_repairs(project).any(|staged| staged.repair.may_start_state);
        match self.damage(project) {
            Some(Damage::Missing) if is_started => Ok(()),
            Some(damage) if !self.staged_repairs(project).any(|staged| staged.repair.restores()) => {
                let text = format!("the stored state is {damage}, so it must be restored before any other repair");
                Err(SessionError::refused(Notice::new(text, Hint::CompareCopy)))
            }
            _ => Ok(()),
        }
    }

    fn project_of(&self, copy: &State, is_shown: bool) -> Result<ProjectId, SessionError> {
        let is_meant = |state: &State| match is_shown {
            true => copy.managed().any(|resource| state.get(&resource.address).is_some()),
            false => state.is_same_lineage(copy),
        };
        let is_any_meant = self.states().iter().any(|state| is_meant(state));
        self.only_project(|state| !is_any_meant || is_meant(state))
    }
}

/// The advice for a damaged state is to turn to a copy, which is no help where this is the copy.
fn unusable(name: &str, cause: ReadError) -> SessionError {
    match cause {
        ReadError::Empty => SessionError::refused(format!("{name} is empty; name another copy")),
        ReadError::CutOff { line } => {
            SessionError::refused(format!("{name} is cut off at line {line}; name another copy"))
        }
        ReadError::NotJson { line, .. } | ReadError::Misshapen { line, .. } => SessionError::refused(format!(
            "{name} is no state or snapshot, or is damaged at line {line}; name another copy"
        )),
        cause => StoreError::Unreadable { name: name.to_owned(), cause }.into(),
    }
}
