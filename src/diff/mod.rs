//! The semantic diff: which differences between two values matter, and why the others do not.

mod align;
mod collections;
mod context;
mod fingerprint;
mod noise;
mod pairs;
mod rank;
mod reason;
mod rules;
mod set_order;
mod sides;
mod take;
mod walk;

use serde::Serialize;

pub use rank::Ranking;
pub use reason::Reason;
pub use rules::IgnoreRule;
pub use sides::{Side, Sides};
pub use take::take_right;

use crate::catalog::{Attributes, Untracked};
use crate::value::text::counted;
use crate::value::{Path, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Drift,
    Noise,
    Ignored,
}

/// What taking the right side of a change does to the left value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Effect {
    Replace,
    /// Only the right side has this element or key. The path says where it would go.
    Add,
    /// Only the left side has it.
    Remove,
    /// The list has another order. This holds the position on the right of each left element, then of each added one.
    Reorder(Vec<Option<usize>>),
    /// There is nothing to take.
    Keep,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    /// Indexes are those of the left value.
    pub path: Path,
    pub kind: ChangeKind,
    pub effect: Effect,
    pub left: Value,
    pub right: Value,
    /// Set for noise and for ignored changes.
    pub reason: Option<Reason>,
}

/// The values in it are not masked.
#[derive(Debug, Clone)]
pub struct Comparison {
    pub sides: Sides,
    pub changes: Vec<Change>,
    /// What could not be compared, because one side hides it or does not report it.
    pub unchecked: Vec<Path>,
}

impl Change {
    pub fn is_drift(&self) -> bool {
        self.kind == ChangeKind::Drift
    }

    /// The noise that stands for all the members of a list that the resource does not track.
    fn untracked(sides: Sides, path: Path, left_count: usize, right_count: usize) -> Self {
        Self {
            path,
            kind: ChangeKind::Noise,
            effect: Effect::Keep,
            left: counted(left_count, "member").into(),
            right: counted(right_count, "member").into(),
            reason: Some(Reason::Untracked(sides.right())),
        }
    }
}

impl Comparison {
    pub fn has_drift(&self) -> bool {
        self.changes.iter().any(Change::is_drift)
    }

    /// Reports the members that [`crate::catalog::Reader::tracked_object`] left out of the right side.
    pub fn note_untracked(&mut self, untracked: &Untracked) {
        let path = Path::name(untracked.attribute);
        self.changes.push(Change::untracked(self.sides, path, untracked.tracked_count, untracked.listed_count));
    }
}

/// Compares two values of one resource. Without `attributes`, only the rules that hold for any JSON apply.
pub fn compare(sides: Sides, attributes: Option<&Attributes>, left: &Value, right: &Value) -> Comparison {
    walk::Walk::run(sides, attributes, left, right)
}

#[cfg(test)]
mod tests;
