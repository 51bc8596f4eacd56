//! Orders findings, nests those that follow from one cause, and folds those that are alike.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use super::headline::attribute_of;
use crate::inspect::{Finding, Status, Target};

/// Two rows are read as quickly as one fold.
const FEWEST_FOLDED: usize = 3;

/// A finding that asks for a decision.
pub struct Entry<'e> {
    pub finding: &'e Finding,
    pub is_security: bool,
    /// Worst first.
    pub rank: u8,
    pub cause: Option<&'e Target>,
    /// Entries that share it are folded. See [`likeness`].
    pub likeness: Option<&'e str>,
}

/// One matter to decide on, as positions among the entries.
#[derive(Debug, PartialEq, Eq)]
pub enum Topic {
    One(usize),
    /// The cause, and then what follows from it.
    Caused(Vec<usize>),
    Alike(Vec<usize>),
}

impl Topic {
    pub fn members(&self) -> &[usize] {
        match self {
            Self::One(only) => std::slice::from_ref(only),
            Self::Caused(members) | Self::Alike(members) => members,
        }
    }
}

/// What findings share if the same thing happened to them. Where access is at stake, the values must be equal too, so
/// that no fold hides the one that matters.
pub fn likeness(finding: &Finding) -> Option<String> {
    if !finding.needs_repair() || finding.is_security() && finding.status != Status::Drifted {
        return None;
    }
    let describe = |change| match finding.is_security_change(change) {
        true => format!("{} {} {}", attribute_of(&change.path), change.left, change.right),
        false => attribute_of(&change.path),
    };
    let mut changes: IndexSet<String> = finding.changes.iter().filter(|it| it.is_drift()).map(describe).collect();
    changes.sort();
    let (type_name, status, tainted) = (&finding.type_name, finding.status, finding.tainted);
    Some(format!("{type_name} {status:?} {tainted} {changes:?}"))
}

/// Security first and then the worst, each topic by its most pressing member. Equals keep their order.
pub fn outline(entries: &[Entry]) -> Vec<Topic> {
    let mut effects: HashMap<usize, Vec<usize>> = HashMap::new();
    let mut roots = Vec::new();
    for (at, root) in root_causes(entries).into_iter().enumerate() {
        if root == at { roots.push(at) } else { effects.entry(root).or_default().push(at) }
    }
    let urgency = |at: &usize| (!entries[*at].is_security, entries[*at].rank);

    let (mut topics, mut alike) = (Vec::new(), IndexMap::<&str, Vec<usize>>::new());
    for at in roots {
        match (effects.remove(&at), entries[at].likeness) {
            (Some(mut effects), _) => {
                effects.sort_by_key(urgency);
                topics.push(Topic::Caused([vec![at], effects].concat()));
            }
            (None, Some(likeness)) => alike.entry(likeness).or_default().push(at),
            (None, None) => topics.push(Topic::One(at)),
        }
    }
    for members in alike.into_values() {
        if members.len() >= FEWEST_FOLDED {
            topics.push(Topic::Alike(members));
        } else {
            topics.extend(members.into_iter().map(Topic::One));
        }
    }
    topics.sort_by_cached_key(|topic| (topic.members().iter().map(urgency).min(), topic.members()[0]));
    topics
}

/// For each entry, the start of its chain of causes. In a circle, each entry is its own.
fn root_causes(entries: &[Entry]) -> Vec<usize> {
    /// Longer than any chain of parents.
    const MAX_CHAIN: usize = 8;
    let numbered = || entries.iter().enumerate();
    let by_target: HashMap<&Target, usize> =
        numbered().filter_map(|(at, it)| Some((it.finding.target()?, at))).collect();
    let candidates = numbered().flat_map(|(at, it)| it.finding.candidates.iter().map(move |one| (one, at)));
    let claimants: HashMap<(&str, &str), usize> =
        candidates.map(|(one, at)| ((entries[at].finding.type_name.as_str(), one.id.as_str()), at)).collect();
    let cause_of = |at: &usize| {
        let Entry { finding, cause, .. } = entries[*at];
        match (cause, finding.target(), &finding.id) {
            (Some(cause), ..) => by_target.get(cause).copied(),
            // An unmanaged object may be what a lost resource has become.
            (None, None, Some(id)) => claimants.get(&(finding.type_name.as_str(), id.as_str())).copied(),
            _ => None,
        }
    };
    let root_of = |at| std::iter::successors(Some(at), cause_of).take(MAX_CHAIN).find(|it| cause_of(it).is_none());
    (0..entries.len()).map(|at| root_of(at).unwrap_or(at)).collect()
}

/// The outline of findings on their own, without a plan or the code.
pub fn topics_of(findings: &[&Finding]) -> Vec<Topic> {
    let likenesses: Vec<Option<String>> = findings.iter().map(|finding| likeness(finding)).collect();
    let entries = findings.iter().zip(&likenesses).map(|(finding, likeness)| {
        let (band, status) = finding.severity();
        Entry {
            finding,
            is_security: finding.is_security(),
            rank: band * Status::ALL.len() as u8 + status as u8,
            cause: finding.follows_from.as_ref(),
            likeness: likeness.as_deref(),
        }
    });
    outline(&entries.collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::diff::{self, Sides};
    use crate::inspect::{FindingView, Handle, ProjectId};
    use crate::state::Dialect;
    use crate::value::Secrets;

    fn target(address: &str) -> Target {
        Target { project: ProjectId::FIRST, address: address.into() }
    }

    fn finding(address: &str, status: Status, live: &Value, cause: Option<&str>) -> Finding {
        let stored: Value = live.as_object().into_iter().flatten().map(|(name, _)| (name, "old")).collect();
        let view = FindingView {
            changes: diff::compare(Sides::STATE_REFRESHED, None, &stored, live).changes,
            follows_from: cause.map(target),
            ..FindingView::new(Dialect::Terraform, address.split('.').next().unwrap(), status)
        };
        Finding::new(Handle::Managed(target(address)), Secrets::default().mask(view))
    }

    fn drifted(address: &str, live: Value) -> Finding {
        finding(address, Status::Drifted, &live, None)
    }

    fn lost(address: &str, cause: Option<&str>) -> Finding {
        finding(address, Status::Missing, &json!({}), cause)
    }

    fn topics(findings: &[Finding]) -> Vec<Topic> {
        topics_of(&findings.iter().collect::<Vec<_>>())
    }

    #[test]
    fn security_leads_effects_nest_and_equal_changes_fold() {
        let mut findings: Vec<_> =
            ["a", "b", "c"].map(|it| drifted(&format!("okta_group.{it}"), json!({"description": it}))).into();
        findings.extend([
            drifted("okta_group.d", json!({"name": "D"})),
            lost("okta_auth_server_claim.it", Some("okta_auth_server_scope.it")),
            lost("okta_auth_server_scope.it", Some("okta_auth_server.it")),
            lost("okta_auth_server.it", None),
            drifted("okta_network_zone.office", json!({"name": "Anywhere"})),
        ]);
        let wanted = [Topic::One(7), Topic::Caused(vec![6, 4, 5]), Topic::Alike(vec![0, 1, 2]), Topic::One(3)];
        assert_eq!(topics(&findings), wanted);
    }

    #[test]
    fn a_fold_hides_no_value_that_guards_access() {
        let zone = |(name, value)| drifted(&format!("okta_network_zone.{name}"), json!({"usage": value}));
        let findings = [("a", "POLICY"), ("b", "POLICY"), ("c", "BLOCKLIST"), ("d", "POLICY")].map(zone);
        assert_eq!(topics(&findings), [Topic::Alike(vec![0, 1, 3]), Topic::One(2)]);
    }

    #[test]
    fn a_cause_is_as_pressing_as_its_effects_and_a_circle_or_an_absent_cause_loses_nothing() {
        let findings = [
            lost("okta_user.a", Some("okta_user.b")),
            lost("okta_user.b", Some("okta_user.a")),
            lost("okta_app_user.it", Some("okta_app_saml.elsewhere")),
            lost("okta_group.it", None),
            lost("okta_group_role.it", Some("okta_group.it")),
        ];
        assert_eq!(topics(&findings), [Topic::Caused(vec![3, 4]), Topic::One(0), Topic::One(1), Topic::One(2)]);
    }
}
