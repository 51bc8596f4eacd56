//! A state's entries beside the project's code and its installed providers. This blocks, and sends nothing to a tenant.

use super::{Filter, Inspection};
use crate::hint::Notice;
use crate::inspect::{BrokenEntry, Installation, ProjectId, broken_entries};
use crate::repair::{StateIssue, issues_of_entries};
use crate::tool::Cancel;
use crate::value::{Mask, Maskable, Masked};

#[derive(Default)]
pub struct BrokenState {
    pub issues: Vec<StateIssue>,
    /// What could not be checked.
    pub cautions: Vec<Notice>,
}

impl Maskable for BrokenState {
    fn hide_secrets(&mut self, mask: &Mask) {
        self.issues.hide_secrets(mask);
        self.cautions.hide_secrets(mask);
    }
}

impl Inspection<'_> {
    pub fn broken_state(self, filter: &Filter, cancel: &Cancel) -> Masked<BrokenState> {
        let mut broken = BrokenState::default();
        for (project, state) in ProjectId::each(self.session.states()) {
            let (mut entries, caution) = self.broken_entries(project, cancel);
            entries.retain(|entry| filter.matches(&entry.address));
            broken.issues.extend(issues_of_entries(project, state, entries));
            broken.cautions.extend(caution.map(Masked::into_inner));
        }
        self.session.secrets().mask(broken)
    }

    /// With the reason, if the providers' schemas could not be had. The entries hold names and no values.
    pub fn broken_entries(self, id: ProjectId, cancel: &Cancel) -> (Vec<BrokenEntry>, Option<Masked<Notice>>) {
        let (session, project) = (self.session, &self.session.projects[id]);
        let Some(evaluation) = session.evaluation(id) else { return (Vec::new(), None) };
        let (schemas, location) = (project.schemas(cancel), project.store.location());
        let installation = Installation {
            evaluation: Some(evaluation),
            has_generated_code: location.code != location.working_folder
                || crate::tool::terragrunt::is_unit(&location.project),
            locked: &project.locked_providers(),
            schemas: schemas.as_ref().ok().copied().flatten(),
        };
        let caution = schemas.as_ref().err().map(|error| {
            let cause = error.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
            session
                .secrets()
                .mask(Notice::from(format!("The state was not checked against the providers' schemas, since {cause}")))
        });
        (broken_entries(&session.states()[id], installation), caution)
    }
}
