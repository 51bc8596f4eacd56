//! What a session compares with what, for headers and reports.

use super::{Session, Unsearched};
use crate::inspect::{Finding, WrongTenant};
use crate::report::Report;

impl Session {
    /// `prod · default · serial 41`.
    pub fn state_title(&self, project: usize) -> String {
        let location = self.location(project);
        let serial = self.projects[project].loaded.state.serial().map(|serial| format!("serial {serial}"));
        // An exported stack's file has no workspace, but its URNs name the stack.
        let stack = self.states()[project].stack().filter(|_| location.backend == "local");
        let workspace = stack.map_or(Some(&*location.workspace), |stack| stack.names().0);
        let parts = [Some(location.name.clone()), workspace.map(str::to_owned), serial];
        parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
    }

    /// The host of each tenant in use, or that it has none.
    pub fn tenant_titles(&self) -> Vec<String> {
        let title = |tenant| {
            self.live
                .connection(tenant)
                .map_or_else(|_| format!("{tenant} not connected"), |connection| connection.host)
        };
        self.tenants().iter().map(title).collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// What the reader of any result must know about where it comes from.
    pub fn cautions(&self) -> Vec<String> {
        let connections = self.tenants().into_iter().filter_map(|tenant| self.live.connection(&tenant).ok());
        let snapshot = self
            .live
            .snapshot_taken()
            .map(|taken| format!("This is a snapshot of {}, not the live tenant.", taken.strftime("%F %R UTC")));
        let is_interrupted = self.projects.iter().any(|project| matches!(project.store.interrupted(), Ok(Some(_))));
        let interrupted = is_interrupted
            .then(|| "An earlier write was interrupted; `statemend recover` finishes or undoes it.".to_owned());
        interrupted
            .into_iter()
            .chain(snapshot)
            .chain(connections.flat_map(|it| it.warnings))
            .chain(self.state_problems())
            .collect()
    }

    /// Each rule of its format that a state breaks, and each operation that a stack has pending.
    pub fn state_problems(&self) -> Vec<String> {
        let problems = self.states().iter().filter(|state| state.stack().is_none()).flat_map(|state| state.problems());
        problems
            .map(|problem| format!("{} {}.", problem.address.as_deref().unwrap_or("The state"), problem.message))
            .chain(self.stack_cautions())
            .collect()
    }

    pub fn report(&self, findings: Vec<Finding>, unsearched: &[Unsearched]) -> Report {
        let reason = |skipped: &Unsearched| {
            (skipped.type_name.to_owned(), self.secrets().scrub(&skipped.failure.message).into_owned())
        };
        Report {
            heading: (0..self.projects.len())
                .map(|project| self.state_title(project))
                .chain(self.tenant_titles())
                .collect(),
            wrong_tenants: WrongTenant::among(&findings),
            findings,
            unsearched: unsearched.iter().map(reason).collect(),
            warnings: self.cautions(),
        }
    }
}
