//! Lists a project's workspaces or stacks, and opens another of them in place of the present one.

use std::fs;
use std::sync::Arc;

use super::tenant_settings::{live_settings, settings_of};
use super::{Options, Project, Session, SessionError};
use crate::inspect::ProjectId;
use crate::live::Live;
use crate::tool::Cancel;

impl Session {
    /// The other ones. A state that was opened as a file has none. Blocks.
    pub fn other_workspaces(&self, id: ProjectId, cancel: &Cancel) -> Result<Vec<String>, SessionError> {
        let (project, location) = (&self.projects[id], self.location(id));
        let mut names = if !project.root.is_dir() {
            Vec::new()
        } else if !self.states()[id].dialect().conventions().uses_terraform {
            stacks_with_settings(project)?
        } else if location.backend == "local" && location.code == location.project {
            crate::tool::terraform::RootModule::read(&location.project, None)?.local_workspaces()
        } else {
            project.store.terraform()?.workspaces(cancel)?
        };
        names.retain(|name| *name != location.workspace);
        Ok(names)
    }

    /// Variables from the command line were meant for the old workspace, and are dropped. Another workspace may use
    /// another tenant, so nothing that was read is kept. Blocks.
    pub fn in_workspace(&self, id: ProjectId, name: &str) -> Result<Self, SessionError> {
        if !self.staged.is_empty() {
            return Err(SessionError::refused("repairs are staged; write or undo them before switching"));
        }
        let mut options = Options::clone(&self.options);
        options.store.workspace = Some(name.to_owned());
        options.store.plan_arguments.clear();
        let (root, mut projects) = (self.root(id), self.projects.clone());
        projects[id] = Project::open(root, &options)?;
        let live = match options.snapshot {
            Some(_) => Arc::clone(&self.live),
            None => Arc::new(Live::new(live_settings(&settings_of(&projects, &options), &options)?)),
        };
        Ok(Self { options: Arc::new(options), live, projects, undone: Vec::new(), ..self.clone() }.with_fresh_view())
    }
}

/// The stacks that have a `Pulumi.NAME.yaml`, under the open stack's organization.
fn stacks_with_settings(project: &Project) -> Result<Vec<String>, SessionError> {
    let location = project.store.location();
    let owner = location.workspace.rfind('/').map_or("", |at| &location.workspace[..=at]);
    let entries = fs::read_dir(&location.project).map_err(SessionError::file(&location.project))?;
    let stack_of = |file: String| {
        let (name, extension) = file.strip_prefix("Pulumi.")?.rsplit_once('.')?;
        ["yaml", "yml", "json"].contains(&extension).then(|| format!("{owner}{name}"))
    };
    let mut names: Vec<_> = entries.flatten().filter_map(|it| stack_of(it.file_name().into_string().ok()?)).collect();
    names.sort();
    Ok(names)
}
