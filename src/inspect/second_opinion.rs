//! Combines statemend's finding with what the project's own provider read.

use std::collections::BTreeSet;

use super::{Finding, FindingView, Inspector, Managed, Status, Warning, WarningKind};
use crate::diff::{self, Change, Sides};
use crate::tenant::{Failure, FailureKind};
use crate::value::{Mask, Path, Value, is_empty};

/// What the provider said about one resource. Nothing in it is masked.
pub enum ProviderReading<'r> {
    /// Its read failed, or was skipped because another did.
    Failed(String),
    Gone,
    Found {
        stored: &'r Value,
        live: &'r Value,
        marks: Vec<Path>,
    },
}

impl<'a> Inspector<'a> {
    pub fn with_second_opinion(&self, managed: Managed<'a>, ours: &Finding, reading: ProviderReading) -> Finding {
        let mut theirs = self.unread_view(managed);
        let mut sides = Vec::new();
        match reading {
            ProviderReading::Failed(why) => theirs.fail(Failure::new(FailureKind::Unavailable, why)),
            ProviderReading::Gone => theirs.status = Status::Missing,
            ProviderReading::Found { stored, live, marks } => {
                let mut comparison = match managed.known() {
                    Some((resource_type, _)) => {
                        diff::compare(Sides::STATE_LIVE, Some(&resource_type.attributes), stored, live)
                    }
                    None => diff::compare(Sides::STATE_REFRESHED, None, stored, live),
                };
                // A provider keeps the stored copy of a secret that it is not given, so an equal one proves nothing.
                let is_kept =
                    |path: &&Path| path.get(live).is_some_and(|it| !is_empty(&it) && path.get(stored) == Some(it));
                comparison.unchecked.extend(marks.iter().filter(is_kept).cloned().collect::<BTreeSet<_>>());
                self.apply_rules(managed, &mut comparison.changes);
                theirs.record(comparison);
                // The plan marks what the provider's schema calls sensitive, which the state may not.
                theirs = Mask::new(self.secrets, marks, &[stored, live]).apply(theirs).into_inner();
                sides.push(live);
            }
        }
        let mut combined = FindingView::clone(ours);
        combine(&mut combined, theirs);
        Finding::new(ours.handle.clone(), self.mask(managed, &sides).apply(combined))
    }
}

/// The provider's result is used where statemend has none. Elsewhere it can add drift, but never remove any.
fn combine(ours: &mut FindingView, theirs: FindingView) {
    let is_gone = |finding: &FindingView| matches!(finding.status, Status::Missing | Status::IdChanged);
    let disagreement = match (ours.status, theirs.status) {
        (Status::Unreadable, Status::Unreadable) => None,
        // The provider only hands back what the state holds, which proves nothing.
        (_, Status::InSync) if ours.is_one_off() => None,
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

fn combine_changes(ours: &mut FindingView, theirs: FindingView) -> Option<String> {
    let attributes = |changes: &[Change], only_drift: bool| -> BTreeSet<String> {
        changes.iter().filter(|it| it.is_drift() || !only_drift).map(|it| it.path.attribute().to_owned()).collect()
    };
    let mut only_ours = &attributes(&ours.changes, true) - &attributes(&theirs.changes, false);
    // The finding already says that the provider misses these.
    only_ours.retain(|name| !ours.unrefreshed.iter().any(|path| path.attribute() == name));
    let mut only_theirs = &attributes(&theirs.changes, true) - &attributes(&ours.changes, false);
    if !only_theirs.is_empty() {
        ours.status = Status::Drifted;
        ours.changes.extend(theirs.changes.into_iter().filter(|it| only_theirs.contains(it.path.attribute())));
    }
    // Drift in an attribute that statemend listed as unchecked is not a disagreement.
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

    fn finding(status: Status, drifted: &[&str]) -> FindingView {
        let side = |value: u8| drifted.iter().map(|name| (*name, json!(value))).collect::<Value>();
        let changes = diff::compare(Sides::STATE_REFRESHED, None, &side(1), &side(2)).changes;
        FindingView { changes, ..FindingView::new(Dialect::Terraform, "thing", status) }
    }

    fn combined(mut ours: FindingView, theirs: FindingView) -> (Status, String) {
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
        assert_eq!(combined(FindingView { unchecked: vec![Path::name("name")], ..clean() }, drifted()), said(""));
        assert_eq!(combined(finding(Status::Unsupported, &[]), drifted()), said(""));
    }

    #[test]
    fn the_provider_cannot_vouch_for_a_one_off_action() {
        let one_off = crate::catalog::one_offs(crate::tenant::Service::PingFederate).next();
        let action = FindingView { one_off, ..finding(Status::Unsupported, &[]) };
        assert_eq!(combined(action, finding(Status::InSync, &[])), (Status::Unsupported, String::new()));
    }

    #[test]
    fn a_dispute_over_existence_is_never_in_sync() {
        let (found, gone) = (|| finding(Status::InSync, &[]), || finding(Status::Missing, &[]));
        for (status, warning) in [combined(found(), gone()), combined(gone(), found())] {
            assert_eq!((status, warning.is_empty()), (Status::Missing, false));
        }
    }
}
