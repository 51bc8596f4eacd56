//! The semantic diff: which differences between two values matter, and why the others do not.

mod collections;
mod fingerprint;
mod rank;
mod rules;
mod take;
mod walk;

use serde::Serialize;

pub use rank::Ranking;
pub use rules::IgnoreRule;
pub use take::take_live;

use crate::catalog::Attributes;
use crate::value::{Path, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Drift,
    Noise,
    Ignored,
}

/// What taking the live side of a change does to the stored value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Effect {
    Replace,
    /// Only the live side has this element or key. The path says where it would go.
    Add,
    /// Only the stored side has it.
    Remove,
    /// The list has another order. This holds the live position of each stored element, and then of each added one.
    Reorder(Vec<Option<usize>>),
    /// There is nothing to take.
    Keep,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    /// Indexes are those of the stored value.
    pub path: Path,
    pub kind: ChangeKind,
    pub effect: Effect,
    pub left: Value,
    pub right: Value,
    pub reason: Option<String>,
}

/// Its values are not masked.
#[derive(Debug, Clone, Default)]
pub struct Comparison {
    pub changes: Vec<Change>,
    /// What the state holds that could not be compared.
    pub unchecked: Vec<Path>,
}

impl Change {
    pub fn is_drift(&self) -> bool {
        self.kind == ChangeKind::Drift
    }
}

impl Comparison {
    pub fn has_drift(&self) -> bool {
        self.changes.iter().any(Change::is_drift)
    }
}

/// Stored attributes against a projection of the live object. What the projection leaves out is unchecked.
pub fn compare(attributes: &Attributes, stored: &Value, live: &Value) -> Comparison {
    walk::Walk::new(walk::Against::Projection).run(Some(attributes), stored, live)
}

/// Two values that a provider wrote, such as planned against current. Everything is compared, secrets included, and
/// what `actual` merely fills in, as a server would, is noise.
pub fn compare_stored(attributes: Option<&Attributes>, wanted: &Value, actual: &Value) -> Comparison {
    walk::Walk::new(walk::Against::Stored).run(attributes, wanted, actual)
}

#[cfg(test)]
mod tests;
