//! Which events of a tenant's log are about a finding.
//!
//! An event that names a group may be about its members, its roles or its apps. So naming the object is not enough:
//! the event's other targets must fit too.

use std::collections::HashSet;

use super::relations::ends_of;
use super::{Finding, Inspector};
use crate::catalog;
use crate::tenant::Service;

/// The IDs in it are not masked.
pub struct LogTrace {
    /// A fitting event names one of these.
    pub ids: Vec<String>,
    service: Service,
    also: Also,
}

/// What else a fitting event must show.
enum Also {
    /// The ID is that of a part, which nothing else shares.
    Nothing,
    /// It names no further object but these.
    NoStranger(HashSet<String>),
    /// It names the other end of a link, or a member that changed.
    OneOf(HashSet<String>),
    /// It grants or revokes rights.
    Privilege,
}

impl LogTrace {
    pub fn fits(&self, event_type: &str, targets: &[&str]) -> bool {
        let is_own = |id: &&str| self.ids.iter().any(|own| own == id);
        let mut others = targets.iter().filter(|id| !is_own(id) && catalog::looks_like_id(self.service, id));
        let is_privilege = ["privilege", "role"].iter().any(|word| event_type.to_lowercase().contains(word));
        targets.iter().any(is_own)
            && match &self.also {
                Also::Nothing => true,
                Also::NoStranger(known) => !is_privilege && others.all(|id| known.contains(*id)),
                Also::OneOf(wanted) => others.any(|id| wanted.contains(*id)),
                Also::Privilege => is_privilege,
            }
    }
}

impl Inspector<'_> {
    /// `None` for a setting of the tenant, which has no ID to look for.
    pub fn log_trace(&self, finding: &Finding) -> Option<LogTrace> {
        let (reader, locator) = self.locate(finding)?;
        let (resource_type, service) = (reader.resource_type, reader.tenant.service);
        let identity = resource_type.identity.attribute.as_str();
        let mut ids = vec![locator.get(identity)?.to_owned()];
        ids.extend(finding.candidates.iter().filter(|it| it.certain).map(|it| it.id.clone()));

        let mut changed = HashSet::new();
        for change in finding.changes.iter().filter(|change| change.is_drift()) {
            for text in [&change.left, &change.right].map(ToString::to_string) {
                changed
                    .extend(catalog::words(&text).filter(|it| catalog::looks_like_id(service, it)).map(str::to_owned));
            }
        }
        let ends = ends_of(resource_type);
        let other_ends = ends.iter().filter(|name| **name != identity).filter_map(|name| locator.get(name));
        let other_ends: HashSet<String> = other_ends.map(str::to_owned).collect();
        let also = match (ends.contains(&identity), other_ends.is_empty()) {
            (true, true) if resource_type.admin_role => Also::Privilege,
            (true, true) => Also::OneOf(changed),
            (true, false) => Also::OneOf(other_ends),
            (false, false) => Also::Nothing,
            (false, true) => {
                changed.extend(locator.iter().map(|(_, id)| id.to_owned()));
                Also::NoStranger(changed)
            }
        };
        Some(LogTrace { ids, service, also })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::testing::{World, state_of};

    const GROUP: &str = "00ggroup000000000001";
    const USER: &str = "00uuser0000000000002";
    const APP: &str = "0oaapp00000000000003";

    #[test]
    fn an_event_is_put_down_only_to_what_it_is_about() {
        let state = state_of(&[
            ("okta_group.it", json!({"id": GROUP, "name": "Ops"})),
            ("okta_group_memberships.it", json!({"id": GROUP, "group_id": GROUP, "users": [USER]})),
            ("okta_app_group_assignment.it", json!({"id": GROUP, "app_id": APP, "group_id": GROUP})),
            ("okta_user_admin_roles.it", json!({"id": USER, "user_id": USER, "admin_roles": ["ORG_ADMIN"]})),
        ]);
        let tenant = json!({
            format!("/groups/{GROUP}"): {"id": GROUP, "type": "OKTA_GROUP", "profile": {"name": "On call"}},
            format!("/groups/{GROUP}/users"): [],
        });
        let world = World::new(vec![state], tenant);
        let fitting = |event_type: &str, targets: &[&str]| -> Vec<&str> {
            let types = ["okta_group", "okta_group_memberships", "okta_app_group_assignment", "okta_user_admin_roles"];
            let fits = |name: &&str| {
                let finding = world.finding(&format!("{name}.it"));
                world.ask(|inspector| Ok(inspector.log_trace(&finding).unwrap().fits(event_type, targets))).unwrap()
            };
            types.into_iter().filter(fits).collect()
        };
        assert_eq!(fitting("group.profile.update", &[GROUP]), ["okta_group"]);
        assert_eq!(fitting("group.user_membership.remove", &[USER, GROUP]), ["okta_group_memberships"]);
        assert_eq!(fitting("group.application_assignment.remove", &[APP, GROUP]), ["okta_app_group_assignment"]);
        assert_eq!(fitting("user.account.privilege.revoke", &[USER]), ["okta_user_admin_roles"]);
        assert!(fitting("group.privilege.grant", &[GROUP]).is_empty());
        assert!(fitting("user.account.update_profile", &[USER]).is_empty());
    }
}
