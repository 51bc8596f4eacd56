//! What the UI's own thread may ask of a session. Nothing here blocks.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::civil::Date;

use crate::diff::IgnoreRule;
use crate::inspect::{Finding, Status};
use crate::repair::{Operation, PreviewKind};
use crate::session::{Addresses, Session, Stage, Target, in_dialect};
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
        Self { staged_count: session.staged_repairs().filter(|(_, staged)| staged.is_change).count(), session }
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

    pub fn project_count(&self) -> usize {
        self.session.projects().len()
    }

    pub fn state_title(&self, project: usize) -> String {
        self.session.state_title(project)
    }

    pub fn state_name(&self, project: usize) -> &str {
        &self.session.location(project).name
    }

    pub fn backend(&self, project: usize) -> &str {
        &self.session.location(project).backend
    }

    pub fn project_folder(&self, project: usize) -> &PathBuf {
        &self.session.location(project).project
    }

    pub fn relative_path(&self, project: usize, file: &Path) -> String {
        file.strip_prefix(self.project_folder(project)).unwrap_or(file).display().to_string()
    }

    /// Each managed resource, with a function that makes a placeholder for its finding.
    pub fn resources(&self) -> impl Iterator<Item = (Target, impl Fn() -> Finding)> {
        self.session.states().iter().enumerate().flat_map(|(project, state)| {
            state.managed().map(move |resource| {
                let placeholder =
                    move || Finding { state: project, ..Finding::of(resource, state.dialect(), Status::Unsupported) };
                (Target { project, address: resource.address.to_string() }, placeholder)
            })
        })
    }

    /// Each ignore rule with its project.
    pub fn ignore_rules(&self) -> Vec<(usize, IgnoreRule)> {
        let by_project = self.session.rules().iter().enumerate();
        by_project.flat_map(|(project, rules)| rules.iter().map(move |rule| (project, rule.clone()))).collect()
    }

    pub fn stages(&self) -> impl Iterator<Item = &Stage> {
        self.session.staged().iter().map(Arc::as_ref)
    }

    pub fn staged_count(&self) -> usize {
        self.staged_count
    }

    pub fn edits_code(&self) -> bool {
        self.stages().any(|stage| stage.request.with_code)
    }

    pub fn last_staged_summary(&self) -> String {
        match self.stages().last().map_or(&[][..], |stage| &stage.repairs) {
            [only] => only.repair.summary.clone(),
            several => counted(several.len(), "repair"),
        }
    }

    /// The resources that the staged repairs concern.
    pub fn staged_targets(&self) -> HashSet<Target> {
        let mut targets = HashSet::new();
        for stage in self.stages() {
            let named = stage.request.operations.iter().filter_map(|operation| match operation {
                Operation::Configure { address, .. } => Some(address.as_str()),
                Operation::Ignore { rule, .. } => Some(rule.address.as_str()),
                other => other.address(),
            });
            let edited = stage.repairs.iter().flat_map(|staged| &staged.previews).map(|preview| match &preview.kind {
                PreviewKind::MovedTo(address) => address.as_str(),
                _ => &preview.subject,
            });
            for address in named.chain(edited) {
                targets.insert(Target { project: stage.project, address: address.to_owned() });
            }
        }
        targets
    }

    pub fn pending_writes(&self) -> Vec<PendingWrite> {
        let session = &self.session;
        let describe = |project: usize| {
            let state = &session.states()[project];
            PendingWrite {
                state_title: self.state_title(project),
                changes_state: !Arc::ptr_eq(state, &session.projects()[project].loaded.state),
                files: session.staged_files(project).iter().map(|it| self.relative_path(project, &it.path)).collect(),
                broken_rule: state.stack().and_then(|stack| stack.require_valid().err()).map(|it| it.to_string()),
            }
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

    pub fn check_address(&self, project: usize, address: &str) -> Result<(), String> {
        self.session.states()[project].spell(address).map(drop).map_err(|error| error.to_string())
    }

    /// The address as the tool spells it, or why an object of this type cannot be imported to it.
    pub fn check_import_address(&self, project: usize, address: &str, type_name: &str) -> Result<String, String> {
        Addresses::check(&self.session.states()[project], address, type_name)
    }

    /// The unmanaged object under its type's name in this project, if its provider has the type.
    pub fn as_importable(&self, project: usize, finding: &Finding) -> Option<Finding> {
        in_dialect(finding, self.session.states()[project].dialect())
    }

    /// A free address for each object.
    pub fn suggest_addresses(&self, project: usize, objects: &[Finding], taken: Vec<String>) -> Vec<String> {
        let mut addresses = Addresses::new(&self.session.states()[project], taken);
        objects.iter().map(|object| addresses.suggest(object)).collect()
    }
}
