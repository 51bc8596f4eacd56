//! Opens states, their settings and the way to their tenants.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::error::read_if_present;
use super::tenant_settings::{live_settings, memory_limit};
use super::{Options, Project, Session, SessionError, View};
use crate::live::{Live, Snapshot};
use crate::repair::{SETTINGS_FILE, Settings};
use crate::store::Store;
use crate::tenant::{Service, Tenant};

impl Session {
    /// Blocks while the states load. It sends nothing to a tenant.
    pub fn open(paths: &[PathBuf], options: Options) -> Result<Self, SessionError> {
        let mut projects: Vec<Project> = Vec::new();
        for path in paths {
            let store = Store::open(path, &options.store)?;
            if projects.iter().all(|open| open.store.location() != store.location()) {
                projects.push(Project { loaded: store.load()?, store: Arc::new(store) });
            }
        }
        let live = match &options.snapshot {
            Some(path) => {
                let file = std::fs::File::open(path).map_err(SessionError::file(path))?;
                Live::from_snapshot(Snapshot::read(file, memory_limit(&options)?).map_err(SessionError::file(path))?)
            }
            None => Live::new(live_settings(&projects, &options)?),
        };
        let view = View::new(Vec::new(), Vec::new());
        Self {
            options: Arc::new(options),
            live: Arc::new(live),
            projects,
            staged: Vec::new(),
            undone: Vec::new(),
            view,
        }
        .with_fresh_view()
    }

    /// What is stored now, with nothing staged. Blocks.
    pub fn reloaded(&self) -> Result<Self, SessionError> {
        let reload =
            |project: &Project| Ok(Project { loaded: project.store.load()?, store: Arc::clone(&project.store) });
        let projects = self.projects.iter().map(reload).collect::<Result<_, SessionError>>()?;
        Self { projects, staged: Vec::new(), undone: Vec::new(), ..self.clone() }.with_fresh_view()
    }

    /// The tenants that the states use, or, where they use none, those for which there are credentials.
    pub fn tenants(&self) -> Vec<Tenant> {
        let used = self.inventory().tenants();
        let configured =
            Service::ALL.into_iter().map(Tenant::from).filter(|tenant| self.live.connection(tenant).is_ok());
        if used.is_empty() { configured.collect() } else { used }
    }

    /// A file of a project as it will be once the staged repairs are written.
    pub fn file(&self, path: &Path) -> Result<Option<Vec<u8>>, SessionError> {
        let staged = self.staged.iter().flat_map(|stage| &stage.files).rfind(|edit| edit.path == path);
        staged.map_or_else(|| read_if_present(path), |edit| Ok(edit.after.clone()))
    }

    pub(super) fn settings_path(&self, project: usize) -> PathBuf {
        self.location(project).project.join(SETTINGS_FILE)
    }

    pub(super) fn with_fresh_view(self) -> Result<Self, SessionError> {
        let (mut states, mut rules) = (Vec::new(), Vec::new());
        for (at, project) in self.projects.iter().enumerate() {
            let staged = self.staged.iter().rfind(|stage| stage.project == at);
            states.push(Arc::clone(staged.map_or(&project.loaded.state, |stage| &stage.state)));
            let path = self.settings_path(at);
            rules.push(settings(&path, self.file(&path)?)?.rules);
        }
        Ok(Self { view: View::new(states, rules), ..self })
    }
}

fn settings(path: &Path, content: Option<Vec<u8>>) -> Result<Settings, SessionError> {
    Settings::read(&content.unwrap_or_default()).map_err(SessionError::file(path))
}
