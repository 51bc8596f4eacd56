//! The use cases: open, inspect, stage, write. Both fronts work through a [`Session`] and nothing else.
//!
//! A session is a value, cheap to clone. Staging, undoing and writing each give a new one, so a front can work on a
//! clone in the background and keep the old one if that fails.

mod adoption;
mod check;
mod code;
mod describe;
mod detail;
mod error;
mod explain;
mod history;
mod open;
mod provider_import;
mod pulumi;
mod rehearsal;
mod save;
mod schema;
mod sheet;
mod stage;
mod tenant_settings;
mod via_provider;
mod write;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

pub use adoption::{Addresses, import_order, in_dialect};
pub use check::{Depth, Filter, Target, Unsearched};
pub use code::CodeEdits;
pub use detail::Use;
pub use error::SessionError;
pub use explain::ExplainedPlan;
pub use history::{Journal, Rollback};
use jiff::civil::Date;
pub use pulumi::StackIssue;
pub use rehearsal::Rehearsal;
pub use sheet::{AttributeRow, AttributeTable};
pub use stage::{Request, Stage, StagedRepair};
pub use write::read_repair_file;

use crate::diff::IgnoreRule;
use crate::inspect::{Inspector, Inventory, secrets_of};
use crate::live::Live;
use crate::state::State;
use crate::store::{self, Loaded, Location, Store};
use crate::tenant::{Answers, Failure, Halt};
use crate::value::Secrets;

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
}

/// One open state, as it is stored.
#[derive(Clone)]
pub struct Project {
    pub store: Arc<Store>,
    pub loaded: Loaded,
}

#[derive(Clone)]
pub struct Session {
    options: Arc<Options>,
    live: Arc<Live>,
    /// Empty where a tenant is only browsed.
    projects: Vec<Project>,
    staged: Vec<Arc<Stage>>,
    undone: Vec<Arc<Stage>>,
    view: Arc<View>,
}

/// The states and rules with everything staged, and what is worked out from them on first use.
struct View {
    states: Vec<Arc<State>>,
    rules: Vec<Vec<IgnoreRule>>,
    today: Date,
    inventory: OnceLock<Inventory>,
    secrets: OnceLock<Secrets>,
}

impl Session {
    pub fn options(&self) -> &Options {
        &self.options
    }

    pub fn live(&self) -> &Live {
        &self.live
    }

    pub fn projects(&self) -> &[Project] {
        &self.projects
    }

    pub fn location(&self, project: usize) -> &Location {
        self.projects[project].store.location()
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
        self.view.today
    }

    /// The first call parses every resource.
    pub fn inventory(&self) -> &Inventory {
        self.view.inventory.get_or_init(|| Inventory::new(self.view.states.clone()))
    }

    /// The first call parses every resource. What a staged repair replaced stays secret.
    pub fn secrets(&self) -> &Secrets {
        self.view.secrets.get_or_init(|| {
            let loaded = self.projects.iter().map(|project| &project.loaded.state);
            let replaced = loaded.zip(self.states()).filter(|(old, new)| !Arc::ptr_eq(old, new)).map(|(old, _)| old);
            let states: Vec<Arc<State>> = replaced.chain(self.states()).cloned().collect();
            let typed = self.staged_repairs().flat_map(|(_, staged)| staged.repair.secrets.clone());
            secrets_of(&states, self.live.secrets().into_iter().chain(typed).collect())
        })
    }

    pub fn inspector<'a>(&'a self, answers: &'a Answers) -> Inspector<'a> {
        Inspector {
            inventory: self.inventory(),
            answers,
            secrets: self.secrets(),
            rules: self.rules(),
            today: self.today(),
        }
    }

    /// Answers one question about the tenant, ahead of any background reading.
    pub async fn ask<T: Send>(
        &self,
        question: impl Fn(Inspector) -> Result<T, Halt> + Send + Sync,
    ) -> Result<T, Failure> {
        self.live.ask(|answers| question(self.inspector(answers))).await
    }

    /// The same session, ready to read the tenant afresh.
    pub fn refreshed(&self) -> Self {
        self.live.refresh();
        Self { view: View::new(self.view.states.clone(), self.view.rules.clone()), ..self.clone() }
    }
}

impl View {
    fn new(states: Vec<Arc<State>>, rules: Vec<Vec<IgnoreRule>>) -> Arc<Self> {
        Arc::new(Self {
            states,
            rules,
            today: jiff::ZonedDateTime::now().date(),
            inventory: OnceLock::new(),
            secrets: OnceLock::new(),
        })
    }
}
