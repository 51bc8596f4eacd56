//! Accepts drift as the provider reads it, with one refresh-only plan.

use super::ViaProvider;
use super::read::MOST_TARGETS;
use crate::repair::{Accept, Repair};
use crate::session::SessionError;
use crate::tool::terraform::{PlanOptions, Refresh};

impl ViaProvider<'_> {
    pub(super) fn accept(&self, accept: &Accept) -> Result<Repair, SessionError> {
        let named = accept.addresses.iter().filter(|_| accept.addresses.len() <= MOST_TARGETS);
        let targets: Vec<String> = named.map(ToString::to_string).collect();
        let run =
            self.run_plan(self.state(), &PlanOptions { refresh: Refresh::Only, targets: &targets, overlay: None })?;
        let inspector = self.session.inspector(self.session.live.answers());
        let mut readings = Vec::new();
        for address in &accept.addresses {
            let managed = inspector.inventory.get(self.project, address).ok_or_else(|| {
                SessionError::refused(format!("{address} is not a managed resource, so it has nothing to accept"))
            })?;
            readings.push((managed, run.reading(address, managed.resource().attributes())));
        }
        accept.of_readings(inspector, readings).map_err(SessionError::Refused)
    }
}
