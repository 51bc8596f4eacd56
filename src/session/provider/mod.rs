//! Work that runs the project's own provider, always on a private copy of the state: rehearsing staged repairs,
//! reading resources, and importing them.

mod import;
mod read;
mod rehearse;

use std::collections::HashSet;

pub use rehearse::Rehearsal;

use super::{Session, SessionError};
use crate::hint::{Hint, Notice};
use crate::inspect::ProjectId;
use crate::plan::Plan;
use crate::state::State;
use crate::tool::terraform::{Diagnostic, PlanOptions};
use crate::tool::{Cancel, Terraform};

/// Every call blocks.
pub struct ViaProvider<'s> {
    session: &'s Session,
    project: ProjectId,
    tool: Terraform,
    cancel: &'s Cancel,
}

/// A plan as the tool made it. Nothing in it is masked.
pub(super) struct Run {
    pub plan: Plan,
    /// The addresses that the provider really read.
    pub read: HashSet<String>,
    pub errors: Vec<Diagnostic>,
}

impl<'s> ViaProvider<'s> {
    pub fn new(session: &'s Session, project: ProjectId, cancel: &'s Cancel) -> Result<Self, SessionError> {
        session.require_open(project)?;
        if session.options.offline || session.options.snapshot.is_some() {
            return Err(SessionError::refused(Notice::new("the provider would reach the tenant", Hint::GoOnline)));
        }
        if !session.states()[project].dialect().conventions().uses_terraform {
            return Err(SessionError::refused(
                "only Terraform and OpenTofu can be run on a private copy of a state; use `pulumi preview` after writing",
            ));
        }
        Ok(Self { session, project, tool: session.projects[project].store.terraform()?, cancel })
    }

    /// The project's state, with the staged repairs.
    fn state(&self) -> &'s State {
        &self.session.states()[self.project]
    }

    pub(super) fn run_plan(&self, state: &State, options: &PlanOptions) -> Result<Run, SessionError> {
        let planned = self.tool.plan(state, options, self.cancel)?;
        let plan = Plan::read(&planned.json).map_err(|error| {
            SessionError::refused(format!("the plan that {} made cannot be read: {error}", self.tool.name()))
        })?;
        self.session.secrets().add(plan.secret_texts());
        Ok(Run { plan, read: planned.read, errors: planned.errors })
    }
}

pub(super) fn with_address(error: &Diagnostic) -> String {
    error.address.as_ref().map_or_else(|| error.message.clone(), |address| format!("{address}: {}", error.message))
}
