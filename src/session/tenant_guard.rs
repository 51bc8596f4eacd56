//! The one guard against repairing a state from another tenant's objects. Both fronts pass through it.

use std::collections::BTreeSet;

use super::{Request, Session, SessionError};
use crate::inspect::{ProjectId, Sample, WrongTenant};
use crate::repair::{Repair, Source};
use crate::tenant::{Tenant, gather};

impl Session {
    /// Probes the tenants that a repair rests on, or all of the project's if it could not be planned.
    pub(super) async fn doubt_about_tenant(
        &self,
        request: &Request,
        source: &Source,
        repair: Option<&Repair>,
    ) -> Result<Option<WrongTenant>, SessionError> {
        let sample = match source {
            _ if request.tenant_confirmed => return Ok(None),
            _ if repair.is_some_and(|it| it.doubt.is_some()) => return Ok(repair.and_then(|it| it.doubt.clone())),
            Source::State => return Ok(None),
            Source::Findings if self.live.answers().is_empty() => return Ok(None),
            Source::Findings | Source::Tenant => Sample::Any,
            Source::TypedId | Source::Provider(_) => Sample::Unrelated,
        };
        let tenants = self.tenants_behind(request.project, repair);
        let doubts =
            self.ask(|inspector| gather(tenants.iter().map(|it| inspector.probe(request.project, it, sample)))).await?;
        Ok(doubts.into_iter().flatten().next())
    }

    fn tenants_behind(&self, project: ProjectId, repair: Option<&Repair>) -> BTreeSet<Tenant> {
        let inventory = self.inventory();
        // Import blocks change no entry, yet rest on the tenant as an import does.
        let is_in_state = |repair: &&Repair| {
            let state = &self.states()[project];
            !repair.edits.is_empty() || repair.subjects.iter().all(|address| state.get(address).is_some())
        };
        let Some(repair) = repair.filter(is_in_state) else {
            let own = inventory.managed().filter(|managed| managed.project() == project);
            return own.filter_map(|managed| Some(managed.known()?.1.clone())).collect();
        };
        let state = &self.states()[project];
        let stored = repair.subjects.iter().filter_map(|address| state.get(address)).map(|it| &it.provider);
        let providers = stored.chain(repair.new_resources().map(|new| &new.provider));
        providers.filter_map(|provider| inventory.tenant_using(project, provider)).collect()
    }

    /// A stage that was only previewed may still carry a doubt.
    pub(super) fn require_trusted(&self, project: ProjectId) -> Result<(), SessionError> {
        match self.stages_of(project).find_map(|stage| stage.doubt.clone()) {
            Some(wrong) => Err(SessionError::WrongTenant(wrong)),
            None => Ok(()),
        }
    }
}
