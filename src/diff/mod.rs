//! The semantic diff: which differences between two values matter, and why the others do not.

mod collections;
mod fingerprint;
mod rank;
mod rules;
mod walk;

use serde::Serialize;

pub use rank::Ranking;
pub use rules::IgnoreRule;

use crate::catalog::Attributes;
use crate::value::{Path, PathError, Step, Value, embedded_json};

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
    /// The list's blocks are the same, but these keys are their live order.
    Reorder {
        key: Vec<Path>,
        order: Vec<String>,
    },
    /// There is nothing to take.
    Keep,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    /// Indexes are those of the stored value.
    pub path: Path,
    pub kind: ChangeKind,
    pub effect: Effect,
    pub stored: Value,
    pub live: Value,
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

/// The stored value with the live side of these changes, which must be in the order that the diff gave.
pub fn take_live<'c>(stored: &Value, changes: impl DoubleEndedIterator<Item = &'c Change>) -> Result<Value, PathError> {
    let mut taken = stored.clone();
    // Last first, so that no edit shifts an index that another still needs.
    for change in changes.rev() {
        let (path, live) = (&change.path, change.live.clone());
        match &change.effect {
            Effect::Replace => path.set(&mut taken, live)?,
            Effect::Add => insertion_point(path, stored).insert(&mut taken, live)?,
            Effect::Remove => path.remove(&mut taken)?,
            Effect::Reorder { key, order } => {
                let list = path.get(&taken).ok_or_else(|| PathError::Absent(path.clone()))?;
                let sorted = collections::sorted_by_key(&list, key, order);
                path.set(&mut taken, sorted)?;
            }
            Effect::Keep => {}
        }
    }
    Ok(taken)
}

/// Additions past the end of a list are numbered on from it, but all go in at the end, so that they keep their order.
fn insertion_point(path: &Path, stored: &Value) -> Path {
    let Some((Step::Index(index), list)) = path.steps().split_last() else { return path.clone() };
    let list: Path = list.iter().cloned().collect();
    let length = list.get(stored).and_then(|list| match &*list {
        Value::String(text) => embedded_json(text)?.as_array().map(Vec::len),
        other => other.as_array().map(Vec::len),
    });
    list.join(Step::Index(length.unwrap_or(0).min(*index)))
}

#[cfg(test)]
mod tests;
