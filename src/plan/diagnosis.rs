//! One pending change and what was found out about it. `why` words it, and `remedies` answers it.

use indexmap::IndexSet;

use super::explain::Chain;
use super::{Action, AttributeTypes, Cause, Difference, Lookup, Origin, ResourceChange};
use crate::state::Dialect;
use crate::tenant::Failure;
use crate::value::Path;
use crate::value::text::listed;

/// The causes that a difference can have. The first that a change's deciding differences have is the change's own.
pub(super) const BY_WEIGHT: [Cause; 9] = [
    Cause::ChangedValue,
    Cause::ChangedLookup,
    Cause::Recurring,
    Cause::Drift,
    Cause::Misread,
    Cause::NotConfigured,
    Cause::UnknownValue,
    Cause::StateGap,
    Cause::Noise,
];

pub(super) struct Diagnosis<'c> {
    pub change: &'c ResourceChange,
    pub cause: Cause,
    pub dialect: Dialect,
    pub program: &'static str,
    pub is_refreshed: bool,
    /// Masked.
    pub differences: &'c [Difference],
    pub chain: &'c Chain<'c>,
    /// The other half of a rename.
    pub partner: Option<&'c ResourceChange>,
    /// Why the tenant could not be read, although there are credentials for it.
    pub failure: Option<&'c Failure>,
    pub types: AttributeTypes<'c>,
    pub is_configured: &'c dyn Fn(&str) -> bool,
    /// The data sources that the expression at a path names.
    pub lookups_at: &'c dyn Fn(&Path) -> Vec<&'c str>,
}

impl Diagnosis<'_> {
    /// The differences with a cause that decide the action: for a replacement, only those that force it.
    pub fn deciding(&self, cause: Cause) -> impl Iterator<Item = &Difference> + Clone {
        let is_forced = !self.change.replace_paths.is_empty();
        self.differences.iter().filter(move |it| it.origin.cause() == cause && (it.forces_replacement || !is_forced))
    }

    /// The causes of the deciding differences, the weightiest first.
    pub fn causes(&self) -> impl Iterator<Item = Cause> {
        BY_WEIGHT.into_iter().filter(|cause| self.deciding(*cause).next().is_some())
    }

    pub fn paths(&self, cause: Cause) -> String {
        quoted(self.deciding(cause))
    }

    pub fn lookups(&self) -> Vec<&Lookup> {
        let lookups = self.differences.iter().filter_map(|difference| match &difference.origin {
            Origin::Lookup(lookup) => Some(&**lookup),
            _ => None,
        });
        lookups.collect::<IndexSet<_>>().into_iter().collect()
    }

    /// Whether the unknown value comes from an object that is created or replaced, with no data source in between.
    pub fn really_changes(&self) -> bool {
        let is_new = |root: &&ResourceChange| matches!(root.action, Action::Create | Action::Replace);
        self.chain.roots.first().is_some_and(is_new) && !self.chain.links.iter().any(|link| link.change.is_data)
    }

    pub fn changes_only_marks(&self) -> bool {
        self.differences.is_empty() && self.change.before_marks != self.change.after_marks
    }

    pub fn uses_terraform(&self) -> bool {
        self.dialect.conventions().uses_terraform
    }

    pub fn code_word(&self) -> &'static str {
        self.dialect.conventions().code_word
    }
}

/// The paths of some differences, for a sentence. The members of a list are named by the list.
pub(super) fn quoted<'d>(differences: impl Iterator<Item = &'d Difference>) -> String {
    listed(differences.map(|difference| format!("`{}`", difference.place())).collect::<IndexSet<_>>())
}
