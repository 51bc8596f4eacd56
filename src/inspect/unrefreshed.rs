//! Tells the drift that the next plan would undo from the drift that the provider never sees.

use indexmap::IndexSet;

use super::strays::is_stray;
use super::{Examined, FindingView, Managed, WarningKind};
use crate::diff::Change;

impl FindingView {
    pub(super) fn note_unrefreshed(&mut self, managed: Managed, examined: &Examined) {
        let Some((resource_type, _)) = managed.known() else { return };
        let is_missed = |change: &&Change| {
            change.is_drift()
                && (resource_type.attributes.refresh_misses(&change.path, &examined.live)
                    || resource_type.attributes.refresh_skips(&change.path, &examined.object.body)
                    || is_stray(resource_type, change))
        };
        let missed: Vec<&Change> = examined.comparison.changes.iter().filter(is_missed).collect();
        if missed.is_empty() {
            return;
        }
        let names: IndexSet<String> = missed.iter().map(|change| format!("`{}`", change.path.attribute())).collect();
        let (names, plan) = (Vec::from_iter(names).join(", "), self.dialect.plan_word());
        self.warn(
            WarningKind::Unrefreshed,
            format!("The provider's refresh misses this change to {names}, so no {plan} will ever show it."),
        );
        self.forecast.can_be_restored = missed.iter().any(|change| {
            !is_stray(resource_type, change) && !resource_type.attributes.along(&change.path).any(|it| it.computed)
        });
        self.unrefreshed = missed.into_iter().map(|change| change.path.clone()).collect();
    }

    /// Whether this is drift that no plan will show.
    pub fn is_unrefreshed(&self, change: &Change) -> bool {
        change.is_drift() && self.unrefreshed.contains(&change.path)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::testing::{World, state_of};
    use super::*;

    fn finding(name: &str, status: &str) -> FindingView {
        let stored = json!({"id": "0oa1", "name": "Partner", "status": "ACTIVE"});
        let tenant = json!({"/idps/0oa1": {"id": "0oa1", "type": "GOOGLE", "name": name, "status": status}});
        let world = World::new(vec![state_of(&[("okta_idp_social.it", stored)])], tenant);
        FindingView::clone(&world.finding("okta_idp_social.it"))
    }

    #[test]
    fn no_plan_is_promised_for_drift_that_the_provider_misses() {
        let missed = finding("Partner", "INACTIVE");
        assert!(missed.advice().contains("No plan will change it back"), "{}", missed.advice());
        assert_eq!(missed.warnings[0].kind, WarningKind::Unrefreshed);
        assert!(missed.warnings[0].message.contains("`status`, so no plan will ever show it"));

        let mixed = finding("Renamed", "INACTIVE");
        assert!(mixed.advice().starts_with("2 values changed in the tenant. The next plan would undo only 1"));

        let seen = finding("Renamed", "ACTIVE");
        assert!(seen.warnings.is_empty() && seen.advice().contains("would change it back"));
    }
}
