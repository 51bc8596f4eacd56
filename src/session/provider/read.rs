//! Reads resources through the provider: those that the catalog lacks, and a second opinion on the rest.

use super::{Run, ViaProvider, with_address};
use crate::inspect::{Finding, ProviderReading};
use crate::session::{Session, SessionError};
use crate::tool::Cancel;
use crate::tool::terraform::{PlanOptions, Refresh};
use crate::value::Value;

/// Up to this many resources are read by name. The tool slows down over a longer list of targets.
pub(super) const MOST_TARGETS: usize = 20;

impl Run {
    /// A resource that was not read keeps its old values in the plan, so only the tool's "refreshed" event proves a read.
    pub(super) fn reading<'r>(&'r self, address: &str, stored: &'r Value) -> ProviderReading<'r> {
        let own_error = self.errors.iter().find(|error| error.address.as_deref() == Some(address));
        if let Some(error) = own_error {
            return ProviderReading::Failed(format!("the provider could not read it: {}", error.message));
        }
        if !self.read.contains(address) {
            return ProviderReading::Failed(match self.errors.first() {
                Some(error) => format!("the provider skipped it after another error: {}", with_address(error)),
                None => "the provider did not read it; run a plan to see why".to_owned(),
            });
        }
        match (self.plan.drift_of(address), self.plan.prior(address)) {
            (Some(drift), _) if drift.after.is_null() => ProviderReading::Gone,
            (Some(drift), _) => {
                ProviderReading::Found { stored: &drift.before, live: &drift.after, marks: drift.marks() }
            }
            (None, Some(prior)) => {
                // A plan that failed may list no drift at all.
                let stored = if self.plan.errored { stored } else { &prior.values };
                ProviderReading::Found { stored, live: &prior.values, marks: prior.marks.clone() }
            }
            (None, None) => {
                ProviderReading::Failed("the plan holds no values for it; run a plan to see why".to_owned())
            }
        }
    }
}

impl ViaProvider<'_> {
    /// Completes these findings with one refresh-only plan for each state.
    pub fn read(session: &Session, findings: &mut [Finding], cancel: &Cancel) -> Result<(), SessionError> {
        for project in session.project_ids() {
            let own: Vec<_> = findings.iter_mut().filter(|finding| finding.project() == Some(project)).collect();
            if !own.is_empty() {
                ViaProvider::for_objects(session, project, cancel)?.complete(own)?;
            }
        }
        Ok(())
    }

    fn complete(&self, findings: Vec<&mut Finding>) -> Result<(), SessionError> {
        let mut targets = Vec::new();
        if findings.len() <= MOST_TARGETS && findings.len() < self.state().managed().count() {
            targets.extend(findings.iter().filter_map(|finding| finding.address()).map(ToString::to_string));
        }
        let run =
            self.run_plan(self.state(), &PlanOptions { refresh: Refresh::Only, targets: &targets, overlay: None })?;
        let inspector = self.session.inspector(self.session.live.answers());
        for finding in findings {
            if let Some(managed) = inspector.managed(finding) {
                let reading = run.reading(&managed.resource().address, managed.resource().attributes());
                *finding = inspector.with_second_opinion(managed, finding, reading);
            }
        }
        Ok(())
    }
}
