//! The code as the third side: what it declares, beside the state and the tenant.

mod column;
mod configured;
mod declared;
mod differences;
mod finding;
mod forecast;
mod matching;

pub use column::{CodeCell, CodeColumn};
pub use declared::Declared;
pub use finding::{CodeFinding, CodeFindingView, CodeKind};

use super::{Inspector, ProjectId};
use crate::code::eval::{Evaluation, Instance, Standing};
use crate::state::{Address, State};
use crate::tenant::Halt;

/// Compares one project's code.
#[derive(Clone, Copy)]
pub struct CodeInspector<'a> {
    pub inspector: Inspector<'a>,
    pub project: ProjectId,
    /// Of the code with the project's state in the inspector's inventory.
    pub evaluation: &'a Evaluation,
}

impl<'a> CodeInspector<'a> {
    fn state(&self) -> &'a State {
        &self.inspector.inventory.states()[self.project]
    }

    /// The findings that need no tenant: blocks that are unknown, and entries that no block declares.
    pub fn structural_findings(&self) -> Vec<CodeFinding> {
        let unknown = |address, place, reason: String| self.finding(address, place, CodeKind::Unknown { reason });
        if let Some(problem) = self.evaluation.problem() {
            return vec![unknown(None, None, problem.to_string())];
        }
        // Such a folder more likely holds a copy of the state than code from which everything was deleted.
        if self.evaluation.expansions().is_empty() {
            let has_entries = self.evaluation.has_code() && self.state().managed().next().is_some();
            let reason = "the code beside this state declares no resource or module".to_owned();
            return if has_entries { vec![unknown(None, None, reason)] } else { Vec::new() };
        }
        let mut findings = Vec::new();
        for expansion in self.evaluation.expansions() {
            let address = Address::from(expansion.address.as_str());
            if let Some(reason) = &expansion.unknown
                && !address.terraform().is_ok_and(|parts| parts.is_data)
            {
                findings.push(unknown(Some(address), Some(finding::place_of(&expansion.block)), reason.to_string()));
            }
        }
        for resource in self.state().managed() {
            if matches!(self.evaluation.standing(&resource.address), Standing::Undeclared) {
                findings.push(self.finding(Some(resource.address.clone()), None, CodeKind::NotInCode));
            }
        }
        findings
    }

    /// Stops only with [`Halt::Pending`]. Where the tenant cannot be read, nothing is claimed.
    pub fn findings_of(&self, instance: &'a Instance) -> Result<Vec<CodeFinding>, Halt> {
        match &instance.stored_at {
            Some(stored) => match self.differences(instance, stored) {
                Err(Halt::Unreadable(_)) => Ok(Vec::new()),
                other => other,
            },
            // The next apply imports it.
            None if instance.import_id.is_some() => Ok(Vec::new()),
            None => Ok(vec![self.not_in_state(instance)?]),
        }
    }
}

#[cfg(test)]
mod tests;
