//! Why a plan does what it does.

mod change;
mod confirm;
mod dangers;
mod delta;
mod diagnosis;
mod explain;
mod explanation;
mod holders;
mod ignorable;
mod knowledge;
mod lookups;
mod losses;
mod masking;
mod memory;
mod presence;
mod preview;
mod questions;
mod read;
mod readings;
mod references;
mod remedies;
mod renames;
mod trace;
mod unknown;
mod why;

use std::collections::HashMap;
use std::fmt;

pub use change::{Action, ResourceChange};
pub use confirm::confirm;
pub use delta::{pinnable, with_live_at, with_planned_at};
pub use explain::Explainer;
pub use explanation::{
    Cause, Difference, DifferenceKind, Drifted, DriftedValue, Evidence, Explained, Explanation, Fix, Gap, Link, Lookup,
    NoiseReason, Origin, Remedy, RemedyKind, UNKNOWN, Verdict, Warning, WarningKind,
};
pub use ignorable::{AttributeTypes, IgnorePath};
pub use knowledge::Knowledge;
pub use memory::{Memory, Recollection};
pub use read::{MAX_BYTES, PlanError, is_binary};
pub use readings::Readings;

use crate::state::{Address, Dialect};
use crate::value::{Path, Value, collect_named_secrets, collect_texts};

/// What `terraform show -json PLANFILE` prints. Its values are not masked.
pub struct Plan {
    pub dialect: Dialect,
    /// Planning stopped at an error, so changes may be missing.
    pub errored: bool,
    /// The errors that the plan itself records.
    pub errors: Vec<String>,
    /// Whether `before` is what the provider read. Otherwise it is what is stored.
    pub is_refreshed: bool,
    /// `resource_changes`, including no-ops and deferred reads.
    pub changes: Vec<ResourceChange>,
    /// `resource_drift`: the stored state against the refreshed one.
    pub drift: Vec<ResourceChange>,
    /// `tofu` if the providers come from OpenTofu's registry, and otherwise `terraform`.
    program: &'static str,
    prior: HashMap<String, Prior>,
    change_at: HashMap<Address, usize>,
    drift_at: HashMap<Address, usize>,
    root_module: references::Module,
    /// For each resource, the attributes that something with a pending change reads.
    relevant: HashMap<String, Vec<Path>>,
    /// The secrets outside resources: in sensitive variables, outputs and provider arguments.
    other_secrets: Vec<String>,
}

/// A resource after the refresh and before any change. A failed or skipped read leaves its old values here.
pub struct Prior {
    pub values: Value,
    pub marks: Vec<Path>,
    /// Every block that it depends on, directly or not.
    pub depends_on: Vec<String>,
}

impl Plan {
    /// A plan that says nothing about the code.
    fn of(dialect: Dialect, changes: Vec<ResourceChange>, drift: Vec<ResourceChange>) -> Self {
        let index = |changes: &[ResourceChange]| {
            let current = changes.iter().enumerate().filter(|(_, change)| change.deposed.is_none());
            current.map(|(at, change)| (change.address.clone(), at)).collect()
        };
        Self {
            dialect,
            errored: false,
            errors: Vec::new(),
            is_refreshed: true,
            change_at: index(&changes),
            drift_at: index(&drift),
            changes,
            drift,
            program: "terraform",
            prior: HashMap::new(),
            root_module: references::Module::default(),
            relevant: HashMap::new(),
            other_secrets: Vec::new(),
        }
    }

    /// The managed resources that the plan would do something to, including deposed objects.
    pub fn pending(&self) -> impl Iterator<Item = &ResourceChange> {
        self.changes.iter().filter(|change| !change.is_data && change.is_pending())
    }

    /// What is planned for the current object at an address.
    pub fn change(&self, address: &str) -> Option<&ResourceChange> {
        self.changes.get(*self.change_at.get(address)?)
    }

    /// What the refresh found to have changed at an address.
    pub fn drift_of(&self, address: &str) -> Option<&ResourceChange> {
        self.drift.get(*self.drift_at.get(address)?)
    }

    pub fn prior(&self, address: &str) -> Option<&Prior> {
        self.prior.get(address)
    }

    /// Every text that the plan marks or names as secret, to be hidden wherever a copy turns up.
    pub fn secret_texts(&self) -> Vec<String> {
        let mut found = self.other_secrets.clone();
        let of_changes = self
            .changes
            .iter()
            .chain(&self.drift)
            .flat_map(|change| [(&change.before, &change.before_marks), (&change.after, &change.after_marks)]);
        for (side, marks) in of_changes.chain(self.prior.values().map(|prior| (&prior.values, &prior.marks))) {
            collect_named_secrets(side, &mut found);
            marks.iter().filter_map(|mark| mark.get(side)).for_each(|value| collect_texts(&value, &mut found));
        }
        found
    }

    #[cfg(test)]
    pub fn secrets(&self) -> crate::value::Secrets {
        crate::value::Secrets::new(self.secret_texts())
    }
}

/// Leaves the values out, so that no secret reaches a panic message.
impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plan").field("errored", &self.errored).field("changes", &self.changes).finish_non_exhaustive()
    }
}

#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
