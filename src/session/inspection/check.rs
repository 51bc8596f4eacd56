//! Reads the tenant for findings, handing each over as soon as it is known.

use wildmatch::WildMatchPattern;

use super::Inspection;
use crate::inspect::{Finding, Managed, ProjectId, Target};
use crate::live::Urgency;
use crate::tenant::Failure;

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

impl Inspection<'_> {
    pub fn targets(self, filter: &Filter) -> Vec<Target> {
        let mut targets = Vec::new();
        for (project, state) in ProjectId::each(self.session.states()) {
            let chosen = state.managed().filter(|resource| filter.matches(&resource.address));
            targets.extend(chosen.map(|resource| Target { project, address: resource.address.clone() }));
        }
        targets
    }

    /// `done` gets each target's position with its finding, in the order in which the answers arrive.
    pub async fn check(self, targets: &[Target], urgency: Urgency, mut done: impl FnMut(usize, Finding) + Send) {
        let session = self.session;
        let managed =
            |(at, target): (usize, &Target)| Some((at, session.inventory().get(target.project, &target.address)?));
        let questions: Vec<(usize, Managed)> = targets.iter().enumerate().filter_map(managed).collect();
        let report = |(at, managed), outcome: Result<Finding, Failure>| {
            done(at, outcome.unwrap_or_else(|failure| self.inspector().unreadable_finding(managed, failure)));
        };
        session
            .live
            .resolve(questions, urgency, |(_, it), answers| session.finding_with_forecast(*it, answers), report)
            .await;
    }
}
