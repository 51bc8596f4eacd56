//! Reads the tenant for findings, handing each over as soon as it is known.

use wildmatch::WildMatchPattern;

use super::Inspection;
use crate::inspect::{Finding, Managed, ProjectId, Target};
use crate::live::Urgency;
use crate::tenant::{Answers, Failure, Halt};

/// A resource that waits for its answer takes over a kilobyte in the scheduler.
const MAX_AT_ONCE: usize = 10_000;

/// Picks addresses: by a pattern where the text has a `*`, and otherwise those that contain it.
pub struct Filter(WildMatchPattern<'*', '\0'>);

impl Filter {
    pub fn new(text: Option<&str>) -> Self {
        let text = text.unwrap_or_default();
        Self(WildMatchPattern::new(&if text.contains('*') { text.to_owned() } else { format!("*{text}*") }))
    }

    pub fn matches(&self, address: &str) -> bool {
        self.0.matches(address)
    }
}

impl<'s> Inspection<'s> {
    pub fn targets(self, filter: &Filter) -> Vec<Target> {
        let mut targets = Vec::new();
        for (project, state) in ProjectId::each(self.session.states()) {
            let chosen = state.managed().filter(|resource| filter.matches(&resource.address));
            targets.extend(chosen.map(|resource| Target { project, address: resource.address.clone() }));
        }
        targets
    }

    /// `done` gets each target's position with its finding, in the order in which the answers arrive. After
    /// [`Inspection::only`], a target that is not read gets no call.
    pub async fn check(self, targets: &[Target], urgency: Urgency, mut done: impl FnMut(usize, Finding) + Send) {
        let session = self.session;
        let managed =
            |(at, target): (usize, &Target)| Some((at, session.inventory().get(target.project, &target.address)?));
        let questions: Vec<(usize, Managed)> = targets.iter().enumerate().filter_map(managed).collect();
        let question = |(_, managed): &(usize, Managed<'s>), answers: &Answers| {
            managed.in_passing(|managed| match self.passes_over(managed, answers)? {
                true => Ok(None),
                false => session.finding_with_forecast(managed, answers).map(Some),
            })
        };
        let waves = self.in_waves(questions).await;
        for wave in waves.iter().flat_map(|wave| wave.chunks(MAX_AT_ONCE)) {
            let report = |(at, managed): (usize, Managed), outcome: Result<Option<Finding>, Failure>| match outcome {
                Ok(Some(finding)) => done(at, finding),
                Ok(None) => {}
                Err(failure) => done(at, managed.in_passing(|it| self.inspector().unreadable_finding(it, failure))),
            };
            session.live.resolve(wave.to_vec(), urgency, question, report).await;
        }
    }

    pub(super) fn passes_over(self, managed: Managed, answers: &Answers) -> Result<bool, Halt> {
        self.only.map_or(Ok(false), |logged| self.session.inspector(answers).is_passed_over(logged, managed))
    }

    /// Whether a log named the resource, which shows that it was once in this tenant.
    pub(super) fn is_logged(self, finding: &Finding) -> bool {
        self.only.and_then(|logged| logged.rank_of(self.inspector().managed(finding)?)).is_some()
    }
}
