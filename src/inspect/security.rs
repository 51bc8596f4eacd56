//! Which findings are about something that guards access.

use super::code::CodeFindingView;
use super::{CodeKind, FindingView, Status, WarningKind};
use crate::catalog;
use crate::diff::Change;

impl FindingView {
    /// Whether something is amiss with what guards access. What is in sync, ignored or built in is not.
    pub fn is_security(&self) -> bool {
        let is_unmanaged = self.status == Status::Unmanaged && !self.is_expected();
        (self.needs_repair() || is_unmanaged) && catalog::find(&self.type_name).is_some_and(|found| found.security)
            || self.changes.iter().any(|change| self.is_security_change(change))
    }

    pub fn is_security_change(&self, change: &Change) -> bool {
        let values = [&change.left, &change.right];
        change.is_drift() && catalog::find(&self.type_name).is_some_and(|it| it.guards_access_at(&change.path, values))
    }

    /// Whether this gives someone administrative rights, and no open state holds it.
    pub fn is_unheld_admin_role(&self) -> bool {
        self.status == Status::Unmanaged
            && !self.is_expected()
            && self.warnings.iter().all(|warning| warning.kind != WarningKind::Claimed)
            && catalog::find(&self.type_name).is_some_and(|found| found.admin_role)
    }
}

impl CodeFindingView {
    /// Code that only declares something new is not: the tenant has nothing yet that could be wrong.
    pub fn is_security(&self) -> bool {
        let address = self.address.as_ref().and_then(|address| address.terraform().ok());
        let Some(found) = address.and_then(|address| catalog::find(&address.type_name)) else { return false };
        match &self.kind {
            CodeKind::Differs { path, code, live, .. } => found.guards_access_at(path, [code, live]),
            CodeKind::NotInState { import_id, .. } => found.security && import_id.is_some(),
            CodeKind::NotInCode => found.security,
            CodeKind::Unknown { .. } => false,
        }
    }
}
