//! What the UI's own thread may ask of a session. Nothing here blocks.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::civil::Date;

use crate::code::hcl::Place;
use crate::diff::IgnoreRule;
use crate::inspect::{Addresses, Finding, ProjectId, Target};
use crate::session::{Session, Stage, StagedRepair};
use crate::tui::editor::EditRequest;
use crate::value::text::counted;

#[derive(Clone)]
pub struct SessionView {
    pub(super) session: Session,
    staged_count: usize,
}

/// What writing one project would do.
pub struct PendingWrite {
    pub state_title: String,
    pub changes_state: bool,
    /// Relative to the project.
    pub files: Vec<String>,
    /// A rule of its format that the new state would break.
    pub broken_rule: Option<String>,
}

impl SessionView {
    pub fn new(session: Session) -> Self {
        let repairs = session.project_ids().into_iter().flat_map(|project| session.staged_repairs(project));
        Self { staged_count: repairs.map(StagedRepair::count).sum(), session }
    }

    #[cfg(test)]
    pub fn session(&self) -> &Session {
        &self.session
    }

    pub fn is_read_only(&self) -> bool {
        self.session.options().read_only
    }

    pub fn is_offline(&self) -> bool {
        self.session.options().offline
    }

    /// An environment variable, unless it is empty.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.session.options().variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn today(&self) -> Date {
        self.session.today()
    }

    pub fn projects(&self) -> Vec<ProjectId> {
        self.session.project_ids()
    }

    pub fn project_count(&self) -> usize {
        self.session.states().len()
    }

    pub fn state_title(&self, project: ProjectId) -> String {
        self.session.state_title(project)
    }

    pub fn state_name(&self, project: ProjectId) -> String {
        self.session.state_name(project)
    }

    pub fn backend(&self, project: ProjectId) -> &str {
        &self.session.location(project).backend
    }

    pub fn project_folder(&self, project: ProjectId) -> &PathBuf {
        &self.session.location(project).project
    }

    /// How to open the editor at a place in a project's code.
    pub fn edit_request(&self, project: ProjectId, place: &Place) -> EditRequest {
        EditRequest {
            editor: self.variable("VISUAL").or(self.variable("EDITOR")).map(str::to_owned),
            file: self.session.location(project).code.join(&place.file),
            line: place.line,
        }
    }

    /// Whether statemend can read the project's code, which it cannot for a Pulumi program.
    pub fn can_read_code(&self, project: ProjectId) -> bool {
        self.session.states()[project].dialect().conventions().uses_terraform
    }

    pub fn relative_path(&self, project: ProjectId, file: &Path) -> String {
        file.strip_prefix(self.project_folder(project)).unwrap_or(file).display().to_string()
    }

    /// Each managed resource, with a function that makes a placeholder for its finding.
    pub fn resources(&self) -> impl Iterator<Item = (Target, impl Fn() -> Finding)> {
        ProjectId::each(self.session.states()).flat_map(|(project, state)| {
            state.managed().map(move |resource| {
                let target = move || Target { project, address: resource.address.clone() };
                (target(), move || {
                    Finding::placeholder(target(), state.dialect(), &resource.type_name, resource.tainted)
                })
            })
        })
    }

    /// Each ignore rule with its project.
    pub fn ignore_rules(&self) -> Vec<(ProjectId, IgnoreRule)> {
        let by_project = ProjectId::each(self.session.rules());
        by_project.flat_map(|(project, rules)| rules.iter().map(move |rule| (project, rule.clone()))).collect()
    }

    pub fn stages(&self) -> impl Iterator<Item = &Stage> {
        self.session.staged().iter().map(Arc::as_ref)
    }

    /// A batch counts once for each of its resources.
    pub fn staged_count(&self) -> usize {
        self.staged_count
    }

    pub fn edits_code(&self) -> bool {
        self.stages().any(|stage| stage.request.with_code)
    }

    pub fn last_staged_summary(&self) -> String {
        match self.stages().last().map_or(&[][..], |stage| &stage.repairs) {
            [only] => only.summary.to_string(),
            several => counted(several.len(), "repair"),
        }
    }

    /// The resources that the staged repairs concern.
    pub fn staged_targets(&self) -> HashSet<Target> {
        let mut targets = HashSet::new();
        for project in self.projects() {
            let addresses = self.session.staged_repairs(project).flat_map(StagedRepair::addresses);
            targets.extend(addresses.map(|address| Target { project, address: address.clone() }));
        }
        targets
    }

    pub fn pending_writes(&self) -> Vec<PendingWrite> {
        let session = &self.session;
        let describe = |project| PendingWrite {
            state_title: self.state_title(project),
            changes_state: session.changes_state(project),
            files: session.staged_paths(project).iter().map(|path| self.relative_path(project, path)).collect(),
            broken_rule: session.states()[project].require_writable().err().map(|error| error.to_string()),
        };
        session.changed_projects().into_iter().map(describe).collect()
    }

    pub fn check_move(&self, from: &Target, to: &str) -> Result<(), String> {
        let state = &self.session.states()[from.project];
        let moves = state.moves(&from.address, to).map_err(|error| error.to_string())?;
        match moves.iter().find(|(_, to)| state.get(to).is_some()) {
            Some((_, taken)) => Err(format!("the state already has {taken}")),
            None => Ok(()),
        }
    }

    pub fn check_address(&self, project: ProjectId, address: &str) -> Result<(), String> {
        self.session.states()[project].spell(address).map(drop).map_err(|error| error.to_string())
    }

    /// The address as the tool spells it, or why an object of this type cannot be imported to it.
    pub fn check_import_address(&self, project: ProjectId, address: &str, type_name: &str) -> Result<String, String> {
        Addresses::check(&self.session.states()[project], address, type_name)
    }

    /// The unmanaged object under its type's name in this project, if its provider has the type.
    pub fn as_importable(&self, project: ProjectId, finding: &Finding) -> Option<Finding> {
        finding.in_dialect(self.session.states()[project].dialect())
    }

    /// A free address for each object.
    pub fn suggest_addresses(&self, project: ProjectId, objects: &[Finding], taken: Vec<String>) -> Vec<String> {
        let mut addresses = Addresses::new(&self.session.states()[project], taken);
        objects.iter().map(|object| addresses.suggest(object)).collect()
    }
}
