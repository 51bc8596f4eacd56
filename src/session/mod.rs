//! The use cases. A [`Session`] opens states, stages repairs, writes them and keeps their history. Reading the tenant,
//! explaining plans and running the provider each have a type of their own that borrows one.
//!
//! A session is a value, cheap to clone. Staging, undoing and writing each give a new one, so a front can work on a
//! clone in the background and keep the old one if that fails.

mod adoption;
mod applier;
mod browse;
mod copies;
mod error;
mod files;
mod history;
mod inspection;
mod open;
mod other;
mod overview;
mod parallel;
mod plans;
mod project;
mod provider;
mod roots;
mod stage;
mod staged;
mod stale_credentials;
mod tenant_guard;
mod tenant_settings;
mod variables;
mod workspaces;
mod write;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

pub use adoption::{Scope, Survey};
pub use copies::CopyHint;
pub use error::SessionError;
pub use history::{Journal, Rollback};
pub use inspection::{BrokenState, Depth, Filter, Inspection, Unsearched, Variables};
use jiff::civil::Date;
pub use open::Roles;
pub use other::{Named, SavedTenant, Version};
pub use overview::Overview;
pub use plans::{ExplainedPlan, Plans};
use project::Project;
pub use provider::{Rehearsal, ViaProvider};
pub use stage::Work;
pub use staged::{Request, Stage, StagedRepair};
pub use write::{Written, read_repair_file};

use crate::code::eval::Evaluation;
use crate::diff::IgnoreRule;
use crate::hint::Notice;
use crate::inspect::{Inspector, Inventory, ProjectId};
use crate::live::Live;
use crate::state::State;
use crate::store::{self, Location};
use crate::tenant::{Answers, Failure, Halt};
use crate::value::{Masked, Secrets};

#[derive(Clone, Default)]
pub struct Options {
    pub store: store::Options,
    /// The environment, which holds the credentials.
    pub variables: HashMap<String, String>,
    pub api_share: u8,
    pub read_only: bool,
    pub offline: bool,
    /// A saved snapshot that stands in for the tenant.
    pub snapshot: Option<PathBuf>,
    /// Every secret that is met goes in here: credentials, stored values, and what the operator types.
    pub secrets: Arc<Secrets>,
}

#[derive(Clone)]
pub struct Session {
    options: Arc<Options>,
    live: Arc<Live>,
    /// Empty where a tenant is only browsed.
    projects: Vec<Project>,
    roots: Arc<roots::Roots>,
    staged: Vec<Arc<Stage>>,
    undone: Vec<Arc<Stage>>,
    view: Arc<View>,
}

/// Each project's state and ignore rules, with everything that is staged.
struct View {
    states: Vec<Arc<State>>,
    rules: Vec<Vec<IgnoreRule>>,
    /// Found on first use, since that lists the system's time zones.
    today: OnceLock<Date>,
    /// Made on first use, since that parses every resource.
    inventory: OnceLock<Inventory>,
    /// For each project, made on first use.
    evaluations: Vec<OnceLock<Arc<Evaluation>>>,
}

impl Session {
    pub fn options(&self) -> &Options {
        &self.options
    }

    pub fn project_ids(&self) -> Vec<ProjectId> {
        ProjectId::each(&self.projects).map(|(project, _)| project).collect()
    }

    pub fn location(&self, project: ProjectId) -> &Location {
        self.projects[project].store.location()
    }

    /// The project's path as it was given.
    pub fn root(&self, project: ProjectId) -> &std::path::Path {
        &self.projects[project].root
    }

    /// Each project's state, with the staged repairs.
    pub fn states(&self) -> &[Arc<State>] {
        &self.view.states
    }

    /// Each project's ignore rules, with the staged ones.
    pub fn rules(&self) -> &[Vec<IgnoreRule>] {
        &self.view.rules
    }

    pub fn today(&self) -> Date {
        *self.view.today.get_or_init(|| jiff::ZonedDateTime::now().date())
    }

    /// The only way to put an error into words.
    pub fn notice(&self, error: &SessionError) -> Masked<Notice> {
        error.notice(&self.options.secrets)
    }

    pub fn inspection(&self) -> Inspection<'_> {
        Inspection { session: self, only: None }
    }

    pub fn plans(&self) -> Plans<'_> {
        Plans { session: self }
    }

    #[cfg(test)]
    pub fn answers(&self) -> &Answers {
        self.live.answers()
    }

    fn secrets(&self) -> &Secrets {
        &self.options.secrets
    }

    fn require_writable(&self) -> Result<(), SessionError> {
        if self.options.read_only { Err(SessionError::ReadOnly) } else { Ok(()) }
    }

    fn inventory(&self) -> &Inventory {
        self.view.inventory.get_or_init(|| {
            let locked = self.projects.iter().map(Project::locked_releases).collect();
            Inventory::new(self.view.states.clone()).with_locked_releases(locked)
        })
    }

    fn inspector<'a>(&'a self, answers: &'a Answers) -> Inspector<'a> {
        let inventory = self.inventory();
        inventory.follow(answers);
        Inspector { inventory, answers, secrets: self.secrets(), rules: self.rules(), today: self.today() }
    }

    /// Answers one question about the tenant, ahead of any background reading.
    async fn ask<T: Send>(&self, question: impl Fn(Inspector) -> Result<T, Halt> + Send + Sync) -> Result<T, Failure> {
        self.live.ask(|answers| question(self.inspector(answers))).await
    }

    /// The same session with a view of its projects and stages as they are now.
    fn with_fresh_view(self) -> Self {
        let (mut states, mut rules) = (Vec::new(), Vec::new());
        for (id, project) in ProjectId::each(&self.projects) {
            let last = self.stages_of(id).next_back();
            states.push(Arc::clone(last.map_or(&project.loaded.state, |stage| &stage.state)));
            rules.push(last.map_or(&project.settings, |stage| &stage.settings).rules.clone());
        }
        Self { view: View::new(states, rules), ..self }
    }
}

impl View {
    fn new(states: Vec<Arc<State>>, rules: Vec<Vec<IgnoreRule>>) -> Arc<Self> {
        let evaluations = vec![OnceLock::new(); states.len()];
        Arc::new(Self { evaluations, states, rules, today: OnceLock::new(), inventory: OnceLock::new() })
    }
}

#[cfg(test)]
mod tests;
