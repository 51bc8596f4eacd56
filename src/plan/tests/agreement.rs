//! `check` and `explain` must call the same attributes changed, on every sample of the catalog.

use std::collections::BTreeSet;

use super::*;
use crate::catalog::ResourceType;
use crate::catalog::tests::{assert_none, chosen_types};
use crate::diff::{self, ChangeKind};
use crate::inspect::ProjectId;
use crate::inspect::samples::{Sample, altered_samples, samples_of};
use crate::inspect::testing::{World, state_of};

/// The code is what was stored, and the provider reads what statemend does. So the plan must revert exactly the drift.
fn disagreement(resource_type: &ResourceType, stored: &Value, tenant: &Value) -> Option<String> {
    let address = format!("{}.it", resource_type.name);
    let world = World::new(vec![state_of(&[(&address, stored.clone())])], tenant.clone());
    let examined = world.ask(|it| it.examine(it.inventory.get(ProjectId::FIRST, &address).unwrap())).ok()??;
    let changes = &examined.comparison.changes;
    let drift = changes.iter().filter(|change| change.kind == ChangeKind::Drift);
    let checked: BTreeSet<&str> = drift.map(|change| change.path.attribute()).collect();
    let tracked = changes.iter().filter(|change| !matches!(change.reason, Some(diff::Reason::Untracked(_))));
    let read = diff::take_right(stored, tracked).unwrap();
    let built = TestPlan::new().update(&address, read.clone(), stored.clone()).drift(&address, stored.clone(), read);
    let change = built.explain_with(&[(&address, stored.clone())], tenant.clone()).changes.remove(0);
    let real: Vec<&Difference> = change.differences.iter().filter(|it| it.origin != Origin::Noise).collect();
    let explained: BTreeSet<&str> = real.iter().map(|difference| difference.path.attribute()).collect();
    let causes: Vec<Cause> = real.iter().map(|difference| difference.origin.cause()).collect();
    (checked != explained || causes.iter().any(|cause| *cause != Cause::Drift))
        .then(|| format!("check finds {checked:?}, and explain {explained:?} as {causes:?}"))
}

/// Trying them all takes a minute. Priorities are always tried, since only their siblings tell noise from drift.
fn some_alterations(resource_type: &'static ResourceType, sample: &Sample) -> Vec<Value> {
    let moves_rank = |altered: &Value| {
        resource_type.attributes.iter().any(|(name, it)| it.rank && altered[name] != sample.attributes[name])
    };
    let all = altered_samples(resource_type, sample).into_iter().enumerate();
    all.filter(|(at, altered)| at % 16 == 0 || moves_rank(altered)).map(|(_, altered)| altered).collect()
}

#[test]
fn catalog_samples_get_the_same_verdict_from_check_and_explain() {
    let (mut problems, mut count) = (Vec::new(), 0);
    for resource_type in chosen_types() {
        for sample in samples_of(resource_type) {
            for stored in [sample.attributes.clone()].into_iter().chain(some_alterations(resource_type, &sample)) {
                let problem = disagreement(resource_type, &stored, &sample.tenant);
                problems.extend(problem.map(|problem| format!("{} ({}): {problem}", resource_type.name, sample.about)));
                count += 1;
            }
        }
    }
    assert!(count > 0);
    assert_none(&problems);
}
