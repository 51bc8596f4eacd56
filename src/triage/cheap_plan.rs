//! A plan of only what differs. A whole plan refreshes every resource, and that is what exhausts a rate limit.

use std::collections::{BTreeMap, BTreeSet};

use crate::inspect::{CodeFinding, Finding, ProjectId, WrongTenant};
use crate::state::Address;

/// A longer command is more than anyone would read, and may be more than a shell takes.
pub const MAX_TARGETS: usize = 100;

/// For each project, the addresses that a plan would have something to say about. A project with too many is left out.
/// There are none if the tenant may be the wrong one, since a plan there would create everything.
pub fn plan_targets<'f>(
    findings: impl Iterator<Item = &'f Finding>,
    code: impl Iterator<Item = &'f CodeFinding>,
    wrong_tenants: &[WrongTenant],
) -> BTreeMap<ProjectId, BTreeSet<&'f Address>> {
    if !wrong_tenants.is_empty() {
        return BTreeMap::new();
    }
    let stored =
        findings.filter(|it| it.needs_repair()).filter_map(Finding::target).map(|it| (it.project, &it.address));
    let declared = code.filter(|it| it.is_finding()).filter_map(|it| Some((it.project, it.address.as_ref()?)));
    let mut targets: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (project, address) in stored.chain(declared) {
        targets.entry(project).or_default().insert(address);
    }
    targets.retain(|_, addresses| addresses.len() <= MAX_TARGETS);
    targets
}
