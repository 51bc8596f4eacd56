//! Work that runs the project's own provider, always on a private copy of the state: rehearsing staged repairs,
//! reading resources, and importing them.

mod accept;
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
use crate::tool::preview::Previewer;
use crate::tool::terraform::{Diagnostic, PlanOptions, Refresh};
use crate::tool::{Cancel, Terraform};

/// Every call blocks.
pub struct ViaProvider<'s> {
    session: &'s Session,
    project: ProjectId,
    tool: Tool,
    cancel: &'s Cancel,
}

enum Tool {
    Terraform(Box<Terraform>),
    Pulumi(Box<Previewer>),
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
        let (state, options) = (&session.states()[project], &session.options.store);
        let tool = if state.dialect().conventions().uses_terraform {
            Tool::Terraform(Box::new(session.projects[project].store.terraform()?))
        } else {
            let (location, program) = (session.location(project), options.program.as_deref());
            Tool::Pulumi(Box::new(Previewer::new(
                &location.project,
                state,
                &location.workspace,
                program,
                &options.home,
            )?))
        };
        Ok(Self { session, project, tool, cancel })
    }

    /// For reading and importing, which a preview cannot do.
    fn for_objects(session: &'s Session, project: ProjectId, cancel: &'s Cancel) -> Result<Self, SessionError> {
        if session.states()[session.require_open(project)?].stack().is_some() {
            return Err(only_terraform());
        }
        Self::new(session, project, cancel)
    }

    fn terraform(&self) -> Result<&Terraform, SessionError> {
        match &self.tool {
            Tool::Terraform(tool) => Ok(tool),
            Tool::Pulumi(_) => Err(only_terraform()),
        }
    }

    fn tool_name(&self) -> String {
        self.terraform().map_or_else(|_| "pulumi".to_owned(), Terraform::name)
    }

    /// The project's state, with the staged repairs.
    fn state(&self) -> &'s State {
        &self.session.states()[self.project]
    }

    pub(super) fn run_plan(&self, state: &State, options: &PlanOptions) -> Result<Run, SessionError> {
        match &self.tool {
            Tool::Terraform(tool) => {
                let planned = tool.plan(state, options, self.cancel)?;
                Ok(Run { plan: self.read_plan(&planned.json)?, read: planned.read, errors: planned.errors })
            }
            Tool::Pulumi(tool) => {
                let mut plan =
                    self.read_plan(&tool.preview(state, options.refresh != Refresh::Never, self.cancel)?)?;
                let errors = plan.errors.drain(..).map(|message| Diagnostic { address: None, message }).collect();
                Ok(Run { plan, read: HashSet::new(), errors })
            }
        }
    }

    fn read_plan(&self, json: &[u8]) -> Result<Plan, SessionError> {
        let plan = Plan::read(json).map_err(|error| {
            SessionError::refused(format!("the plan that {} made cannot be read: {error}", self.tool_name()))
        })?;
        self.session.secrets().add(plan.secret_texts());
        Ok(plan)
    }
}

fn only_terraform() -> SessionError {
    SessionError::refused(
        "only Terraform and OpenTofu can read or import through the provider; for a stack, use `pulumi refresh --preview-only` or `pulumi import`",
    )
}

pub(super) fn with_address(error: &Diagnostic) -> String {
    error.address.as_ref().map_or_else(|| error.message.clone(), |address| format!("{address}: {}", error.message))
}
