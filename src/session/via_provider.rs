//! Reads resources through the project's own provider: those that the catalog lacks, and a second opinion on the rest.

use std::collections::BTreeSet;

use super::rehearsal::{Run, with_address};
use super::{Session, SessionError};
use crate::diff::{self, Change, IgnoreRule};
use crate::inspect::{Finding, Managed, Status, Warning, WarningKind};
use crate::tenant::{Failure, FailureKind};
use crate::tool::Cancel;
use crate::tool::terraform::{PlanOptions, Refresh};
use crate::value::{Mask, Path, Secrets, Value, is_empty};

/// Up to this many resources out of more are read by name. The tool slows down over a long list of targets.
const MOST_TARGETS: usize = 20;

/// What the provider said about one resource. Nothing in it is masked.
pub(super) enum Reading<'r> {
    /// Its read failed, or was skipped because another did.
    Failed(String),
    Gone,
    Found {
        stored: &'r Value,
        live: &'r Value,
        marks: Vec<Path>,
    },
}

impl Run {
    /// A resource that was not read keeps its old values in the plan, so only the event of its read counts.
    pub(super) fn reading<'r>(&'r self, address: &str, stored: &'r Value) -> Reading<'r> {
        let own_error = self.errors.iter().find(|error| error.address.as_deref() == Some(address));
        if let Some(error) = own_error {
            return Reading::Failed(format!("the provider could not read it: {}", error.message));
        }
        if !self.read.contains(address) {
            return Reading::Failed(match self.errors.first() {
                Some(error) => format!("the provider skipped it after another error: {}", with_address(error)),
                None => "the provider did not read it; run a plan to see why".to_owned(),
            });
        }
        match (self.plan.drift_of(address), self.plan.prior(address)) {
            (Some(drift), _) if drift.after.is_null() => Reading::Gone,
            (Some(drift), _) => Reading::Found { stored: &drift.before, live: &drift.after, marks: drift.marks() },
            (None, Some(prior)) => {
                // A plan that failed may list no drift at all.
                let stored = if self.plan.errored { stored } else { &prior.values };
                Reading::Found { stored, live: &prior.values, marks: prior.marks.clone() }
            }
            (None, None) => Reading::Failed("the plan holds no values for it; run a plan to see why".to_owned()),
        }
    }
}

impl Session {
    /// Completes these findings with one refresh-only plan for each state. Blocks.
    pub fn read_via_provider(&self, findings: &mut [Finding], cancel: &Cancel) -> Result<(), SessionError> {
        for (project, state) in self.states().iter().enumerate() {
            let mut own: Vec<_> =
                findings.iter_mut().filter(|it| it.state == project && it.address.is_some()).collect();
            if own.is_empty() {
                continue;
            }
            let is_few = own.len() <= MOST_TARGETS && own.len() < state.managed().count();
            let targets: Vec<String> = own.iter().filter(|_| is_few).filter_map(|it| it.address.clone()).collect();
            let options = PlanOptions { refresh: Refresh::Only, targets: &targets, overlay: None };
            let run = self.run_plan(&self.planner(project)?, state, &options, cancel)?;
            let of_plan = run.plan.secrets();
            for finding in &mut own {
                let held = finding.address.as_ref().and_then(|address| self.inventory().get(project, address));
                let Some(held) = held else { continue };
                let reading = run.reading(&held.resource().address, held.resource().attributes());
                combine(finding, self.provider_finding(held, reading, &of_plan));
            }
        }
        Ok(())
    }

    fn provider_finding(&self, held: Managed, reading: Reading, of_plan: &Secrets) -> Finding {
        let inspector = self.inspector(self.live.answers());
        let mut finding = inspector.unread_finding(held);
        match reading {
            Reading::Failed(why) => {
                inspector.mark_unreadable(&mut finding, Failure::new(FailureKind::Unavailable, why))
            }
            Reading::Gone => finding.status = Status::Missing,
            Reading::Found { stored, live, marks } => {
                let mut comparison = match held.known() {
                    Some((resource_type, _)) => {
                        diff::compare(diff::Sides::STATE_LIVE, Some(&resource_type.attributes), stored, live)
                    }
                    None => diff::compare(diff::Sides::STATE_REFRESHED, None, stored, live),
                };
                // A provider keeps the stored copy of a secret that it is not given, so an equal one proves nothing.
                let is_kept =
                    |path: &&Path| path.get(live).is_some_and(|it| !is_empty(&it) && path.get(stored) == Some(it));
                comparison.unchecked.extend(marks.iter().filter(is_kept).cloned().collect::<BTreeSet<_>>());
                let (rules, address) = (&self.rules()[held.state()], &held.resource().address);
                IgnoreRule::apply_all(rules, self.today(), address, &mut comparison.changes);
                // The plan marks what the provider's schema calls sensitive, which the state may not.
                let mask = Mask::new(of_plan, marks, &[stored, live]);
                for change in &mut comparison.changes {
                    change.left = mask.hide(&change.path, &change.left);
                    change.right = mask.hide(&change.path, &change.right);
                }
                inspector.record(held, live, comparison, &mut finding);
            }
        }
        finding
    }
}

/// The provider's reading stands in where there is no other. Elsewhere it can add drift, but never takes any away.
fn combine(ours: &mut Finding, theirs: Finding) {
    let is_gone = |finding: &Finding| matches!(finding.status, Status::Missing | Status::IdChanged);
    let disagreement = match (ours.status, theirs.status) {
        (Status::Unreadable, Status::Unreadable) => None,
        (Status::Unsupported | Status::Unreadable, _) => return *ours = theirs,
        (_, Status::Unreadable) => theirs.failure.map(|failure| format!("Not cross-checked: {failure}")),
        _ if is_gone(ours) && is_gone(&theirs) => None,
        _ if is_gone(ours) => Some("The provider still finds this object.".to_owned()),
        _ if is_gone(&theirs) => {
            ours.status = Status::Missing;
            Some("statemend finds this object, but the provider does not.".to_owned())
        }
        _ => combine_changes(ours, theirs),
    };
    ours.warnings.extend(disagreement.map(|message| Warning { kind: WarningKind::Disagreement, message }));
}

fn combine_changes(ours: &mut Finding, theirs: Finding) -> Option<String> {
    let attributes = |changes: &[Change], only_drift: bool| -> BTreeSet<String> {
        changes.iter().filter(|it| it.is_drift() || !only_drift).map(|it| it.path.attribute().to_owned()).collect()
    };
    let only_ours = &attributes(&ours.changes, true) - &attributes(&theirs.changes, false);
    let mut only_theirs = &attributes(&theirs.changes, true) - &attributes(&ours.changes, false);
    if !only_theirs.is_empty() {
        ours.status = Status::Drifted;
        ours.changes.extend(theirs.changes.into_iter().filter(|it| only_theirs.contains(it.path.attribute())));
    }
    // Drift in what statemend never claimed to have checked is news, but no disagreement.
    ours.unchecked.retain(|path| !(path.steps().len() == 1 && only_theirs.remove(path.attribute())));
    let sentence = |(who, names): (&str, BTreeSet<String>)| {
        (!names.is_empty()).then(|| format!("Only {who} sees a change in {}.", Vec::from_iter(names).join(", ")))
    };
    let sentences = [("the provider", only_theirs), ("statemend", only_ours)].into_iter().filter_map(sentence);
    sentences.reduce(|first, second| format!("{first} {second}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::state::Dialect;

    fn finding(status: Status, drifted: &[&str]) -> Finding {
        let side = |value: u8| drifted.iter().map(|name| (*name, json!(value))).collect::<Value>();
        let changes = diff::compare(diff::Sides::STATE_REFRESHED, None, &side(1), &side(2)).changes;
        Finding { changes, ..Finding::new(Dialect::Terraform, "thing", status) }
    }

    fn combined(mut ours: Finding, theirs: Finding) -> (Status, String) {
        combine(&mut ours, theirs);
        (ours.status, ours.warnings.into_iter().map(|warning| warning.message).collect())
    }

    #[test]
    fn the_provider_adds_drift_and_never_takes_any_away() {
        let (clean, drifted) = (|| finding(Status::InSync, &[]), || finding(Status::Drifted, &["name"]));
        let said = |text: &str| (Status::Drifted, text.to_owned());
        assert_eq!(combined(clean(), drifted()), said("Only the provider sees a change in name."));
        assert_eq!(combined(drifted(), clean()), said("Only statemend sees a change in name."));
        assert_eq!(combined(drifted(), drifted()), said(""));
        assert_eq!(combined(Finding { unchecked: vec![Path::name("name")], ..clean() }, drifted()), said(""));
        assert_eq!(combined(finding(Status::Unsupported, &[]), drifted()), said(""));
    }

    #[test]
    fn a_dispute_over_existence_is_never_in_sync() {
        let (found, gone) = (|| finding(Status::InSync, &[]), || finding(Status::Missing, &[]));
        for (status, warning) in [combined(found(), gone()), combined(gone(), found())] {
            assert_eq!((status, warning.is_empty()), (Status::Missing, false));
        }
    }
}
