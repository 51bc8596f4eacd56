//! Opens states and the way to their tenants, and finds the project that an address belongs to.

use std::path::PathBuf;
use std::sync::Arc;

use super::tenant_settings::{live_settings, memory_limit, settings_of};
use super::{Options, Project, Session, SessionError, View, parallel};
use crate::hint::{Hint, Notice};
use crate::inspect::ProjectId;
use crate::live::{Live, ProjectSettings, Snapshot};
use crate::state::{Address, Role, State};

/// Which of a pattern's matches to keep.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Roles {
    /// The managed resources, or whatever the pattern alone names.
    Managed,
    /// The same, but a Pulumi component stands for its own entry and not for its children.
    OwnEntry,
    /// Data sources and components too.
    Any,
}

/// Several paths may lead to one state.
pub(super) fn without_repeats(opened: Vec<Project>) -> Vec<Project> {
    let mut projects: Vec<Project> = Vec::new();
    for project in opened {
        if projects.iter().all(|open| open.store.location() != project.store.location()) {
            projects.push(project);
        }
    }
    projects
}

impl Session {
    /// Blocks while the states load. It sends nothing to a tenant.
    pub fn open(paths: &[PathBuf], options: Options) -> Result<Self, SessionError> {
        let opened = parallel::map(paths, |path| Project::open(path, &options));
        Self::of(opened.into_iter().collect::<Result<_, _>>()?, options)
    }

    pub(super) fn of(opened: Vec<Project>, options: Options) -> Result<Self, SessionError> {
        let projects = without_repeats(opened);
        let settings = if options.snapshot.is_some() { Vec::new() } else { settings_of(&projects, &options) };
        Self::with_settings(projects, &settings, options)
    }

    pub(super) fn with_settings(
        projects: Vec<Project>,
        settings: &[ProjectSettings],
        options: Options,
    ) -> Result<Self, SessionError> {
        let live = match &options.snapshot {
            Some(path) => {
                let file = std::fs::File::open(path).map_err(SessionError::file(path))?;
                Live::from_snapshot(Snapshot::read(file, memory_limit(&options)?).map_err(SessionError::file(path))?)
            }
            None => Live::new(live_settings(settings, &options)?),
        };
        let (options, live, view) = (Arc::new(options), Arc::new(live), View::new(Vec::new(), Vec::new()));
        let (roots, staged, undone) = Default::default();
        Ok(Self { options, live, projects, roots, staged, undone, view }.with_fresh_view())
    }

    /// What is stored now, with nothing staged. Blocks.
    pub fn reloaded(&self) -> Result<Self, SessionError> {
        let reload = |project: &Project| project.reloaded(self.secrets());
        let projects = self.projects.iter().map(reload).collect::<Result<_, _>>()?;
        Ok(Self { projects, staged: Vec::new(), undone: Vec::new(), ..self.clone() }.with_fresh_view())
    }

    /// Whether another program has written one of the states. `None` if each look would have to run a program, as it
    /// does for a remote state. A write makes its own check in any case.
    pub fn has_changed_underneath(&self) -> Option<bool> {
        let polled = self.projects.iter().filter(|project| project.store.is_cheap_to_poll());
        polled
            .map(|project| matches!(project.store.has_changed(&project.loaded), Ok(true)))
            .reduce(|one, other| one | other)
    }

    /// The one project for which `is_meant` holds. Where it holds for none, trying the first will say why.
    pub fn only_project(&self, is_meant: impl Fn(&State) -> bool) -> Result<ProjectId, SessionError> {
        if self.projects.len() < 2 {
            return self.require_open(ProjectId::FIRST);
        }
        match ProjectId::each(self.states()).filter(|(_, state)| is_meant(state)).collect::<Vec<_>>()[..] {
            [] => Ok(ProjectId::FIRST),
            [(only, _)] => Ok(only),
            _ => Err(SessionError::refused(Notice::new(
                "more than one of the states could be meant",
                Hint::OpenOneState,
            ))),
        }
    }

    pub fn project_holding(&self, pattern: &str) -> Result<ProjectId, SessionError> {
        self.only_project(|state| state.select(pattern).is_ok())
    }

    /// The addresses that an address, a whole resource or module, or a glob stands for. No match is an error.
    pub fn select(&self, project: ProjectId, pattern: &str, roles: Roles) -> Result<Vec<Address>, SessionError> {
        let state = &self.states()[project];
        if let (Roles::OwnEntry, Some(exact)) = (roles, state.lookup(pattern)) {
            return Ok(vec![exact.address.clone()]);
        }
        let selection = state.select(pattern)?;
        let keeps_all = roles == Roles::Any || selection.is_exact;
        let matches = selection.resources.into_iter().filter(|it| keeps_all || it.role == Role::Managed);
        let addresses: Vec<Address> = matches.map(|resource| resource.address.clone()).collect();
        if addresses.is_empty() {
            return Err(SessionError::refused(Notice::new(
                format!("{pattern} matches no managed resource"),
                Hint::ListAddresses,
            )));
        }
        Ok(addresses)
    }

    pub(super) fn require_open(&self, project: ProjectId) -> Result<ProjectId, SessionError> {
        match project.within(&self.projects) {
            Some(_) => Ok(project),
            None => Err(SessionError::refused(Notice::new("no state is open", Hint::OpenState))),
        }
    }
}
