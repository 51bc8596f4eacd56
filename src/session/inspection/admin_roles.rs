//! Looks for the admin roles that no open state holds, without the rest of a full search.

use super::{Depth, Inspection, Unsearched};
use crate::catalog::{self, ResourceType};
use crate::inspect::{Finding, Handle};

impl Inspection<'_> {
    /// The holders are searched too, since an unmanaged group may have a role, but only roles are given.
    pub async fn admin_roles(self, depth: Depth, mut found: impl FnMut(Vec<Finding>) + Send) -> Vec<Unsearched> {
        let is_role = |type_name: &str| catalog::find(type_name).is_some_and(|found| found.admin_role);
        let tenants = self.session.tenants();
        let types = tenants.iter().flat_map(|tenant| catalog::types(tenant.service, crate::state::Dialect::Terraform));
        let roles = types.filter(|found| found.admin_role && found.why_not_searched().is_none());
        let below_each = roles.filter(|role| role.parent.as_ref().is_some_and(|parent| !role.is_enumerated(parent)));
        let holders: Vec<&str> = below_each.flat_map(ResourceType::parent_types).map(|it| it.provider_name()).collect();

        let wanted =
            |it: &'static ResourceType| it.admin_role || it.is_container() || holders.contains(&it.provider_name());
        let keep_roles = |mut findings: Vec<Finding>| {
            findings.retain(|finding| is_role(&finding.type_name));
            found(findings);
        };
        let mut unsearched = self.walk(&tenants, depth, wanted, keep_roles).await.unsearched;
        unsearched.retain(|skipped| is_role(skipped.type_name));
        unsearched
    }

    /// Whether an open state manages an admin role of the same sort of holder as this unmanaged one has.
    pub fn manages_roles_like(self, role: &Finding) -> bool {
        let Handle::Unmanaged(object) = &role.handle else { return true };
        let holders = |found: &'static ResourceType| found.parent.as_ref().map(|parent| found.targets_of(parent));
        let mut known = self.session.inventory().managed().filter_map(|managed| managed.known());
        known.any(|(found, tenant)| {
            found.admin_role && *tenant == object.tenant && holders(found) == holders(object.resource_type)
        })
    }
}
