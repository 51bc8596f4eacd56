//! Hides the secrets of one change, on each of its sides.

use super::{Difference, DifferenceKind, DriftedValue, Plan, ResourceChange};
use crate::catalog;
use crate::diff::Change;
use crate::value::{Mask, Maskable, Path, Secrets, Step, Value};

pub(super) struct Concealer<'s> {
    mask: Mask<'s>,
    marks: Vec<Path>,
}

impl Plan {
    pub fn mask<'s>(&self, secrets: &'s Secrets, change: &ResourceChange) -> Mask<'s> {
        Concealer::new(self, secrets, change).mask
    }
}

impl<'s> Concealer<'s> {
    pub fn new(plan: &Plan, secrets: &'s Secrets, change: &ResourceChange) -> Self {
        let drift = plan.drift_of(&change.address);
        let sides: Vec<&Value> =
            [&change.before, &change.after].into_iter().chain(drift.map(|it| &it.before)).collect();
        // By name alone: another provider's type of that name most likely has the same secrets.
        let declared = catalog::find(&change.type_name).into_iter();
        let declared = declared.flat_map(|known| sides.iter().flat_map(|side| known.attributes.secret_paths(side)));
        let drifted = drift.into_iter().flat_map(ResourceChange::marks);
        let marks: Vec<Path> = change.marks().into_iter().chain(drifted).chain(declared).collect();
        Self { mask: Mask::new(secrets, marks.clone(), &sides), marks }
    }

    pub fn hide(&self, text: &mut String) {
        text.hide_secrets(&self.mask);
    }

    pub fn differences(&self, differences: &[Difference]) -> Vec<Difference> {
        let mut hidden: Vec<Difference> = differences.iter().map(|difference| self.difference(difference)).collect();
        hidden.dedup();
        hidden
    }

    pub fn difference(&self, difference: &Difference) -> Difference {
        let hide = |value| self.mask.hide(&difference.path, value);
        let is_unknown = difference.kind == DifferenceKind::Unknown;
        Difference {
            path: self.path(&difference.path),
            state: hide(&difference.state),
            live: hide(&difference.live),
            planned: if is_unknown { difference.planned.clone() } else { hide(&difference.planned) },
            ..difference.clone()
        }
    }

    pub fn drifted_values(&self, changes: &[Change]) -> Vec<DriftedValue> {
        let hide = |Change { path, left, right, .. }: &Change| DriftedValue {
            path: self.path(path),
            state: self.mask.hide(path, left),
            live: self.mask.hide(path, right),
        };
        let mut hidden: Vec<DriftedValue> = changes.iter().map(hide).collect();
        hidden.dedup();
        hidden
    }

    /// The keys inside a secret are part of it, so a path below a mark is cut to the mark.
    fn path(&self, path: &Path) -> Path {
        let mark = self.marks.iter().filter(|mark| path.starts_with(mark)).min();
        let scrubbed = |step: &Step| match step {
            Step::Name(key) if key != path.attribute() => Step::Name(self.mask.apply(key.clone()).into_inner()),
            other => other.clone(),
        };
        mark.unwrap_or(path).steps().iter().map(scrubbed).collect()
    }
}
