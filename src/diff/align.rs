//! Aligns two ordered lists whose elements have no key, so that one inserted element is one change.
//!
//! Two copies of an element often differ: the tenant adds fields that the resource never declared, and leaves secrets
//! out. So elements are compared only on the fields that both lists have. Three passes pair them, each within the gaps
//! that the one before left: equal on those fields, then sharing a value that no other element has, then by position.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use similar::{Algorithm, DiffTag};

use super::context::Context;
use super::fingerprint::{hash, never_identifies, scalar_print};
use super::pairs::{Pairs, key_of};
use crate::catalog::Kind;
use crate::value::{Value, sequence};

/// One scalar somewhere inside an element.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Leaf {
    /// A hash of the way to it, in which a keyed block is named by its key.
    field: u64,
    value: u64,
}

/// The elements of both lists, reduced to the fields that both lists have.
pub(super) struct Aligner {
    left: Vec<Vec<Leaf>>,
    right: Vec<Vec<Leaf>>,
}

/// A run of unpaired elements in each list, between the same two pairs.
type Gap = (Range<usize>, Range<usize>);

impl Aligner {
    pub fn new(element: Context, left: &[Value], right: &[Value]) -> Self {
        let [mut left, mut right] = [left, right].map(|items| {
            let leaves_of = |item| {
                let mut leaves = Vec::new();
                collect_leaves(element, item, 0, &mut leaves);
                leaves.sort_unstable();
                leaves
            };
            items.iter().map(leaves_of).collect::<Vec<_>>()
        });
        let [left_fields, right_fields] =
            [&left, &right].map(|side| side.iter().flatten().map(|leaf| leaf.field).collect::<HashSet<_>>());
        for leaves in left.iter_mut().chain(&mut right) {
            leaves.retain(|leaf| left_fields.contains(&leaf.field) && right_fields.contains(&leaf.field));
        }
        Self { left, right }
    }

    /// A hash of each left and each right element.
    pub fn signatures(&self) -> [Vec<u64>; 2] {
        [&self.left, &self.right].map(|side| side.iter().map(hash).collect())
    }

    /// The pairs are in order on both sides.
    pub fn align(&self) -> Pairs {
        let mut pairs = Pairs::new(self.left.len(), self.right.len());
        let [left, right] = self.signatures();
        for (one, other) in common_subsequence(&left, &right) {
            pairs.join(one, other);
        }
        for gap in gaps(&pairs) {
            self.join_by_unique_values(gap, &mut pairs);
        }
        join_by_position(&mut pairs);
        pairs
    }

    fn join_by_unique_values(&self, (left, right): Gap, pairs: &mut Pairs) {
        let left_owners = sole_owners(&self.left[left.clone()]);
        let right_owners = sole_owners(&self.right[right.clone()]);
        // The right element with which a left one shares the most unique values.
        let best_partner = |leaves: &Vec<Leaf>| {
            let unique = leaves.iter().filter(|leaf| left_owners[*leaf].is_some());
            let mut votes: Vec<usize> = unique.filter_map(|leaf| *right_owners.get(leaf)?).collect();
            votes.sort_unstable();
            votes.chunk_by(usize::eq).max_by_key(|same| same.len()).map(|same| same[0])
        };
        let wanted: Vec<Option<usize>> = self.left[left.clone()].iter().map(best_partner).collect();
        let offered: Vec<Option<usize>> = (0..right.len()).map(Some).collect();
        for (one, other) in common_subsequence(&wanted, &offered) {
            pairs.join(left.start + one, right.start + other);
        }
    }
}

/// Pairs the first unpaired elements of each gap with each other, then the second ones, and so on.
pub(super) fn join_by_position(pairs: &mut Pairs) {
    for (left, right) in gaps(pairs) {
        for (one, other) in left.zip(right) {
            pairs.join(one, other);
        }
    }
}

/// The positions of a longest sequence of items that both lists have in the same order.
pub(super) fn common_subsequence<T: Copy + Ord + std::hash::Hash>(left: &[T], right: &[T]) -> Vec<(usize, usize)> {
    // Dropping what only one list has keeps the search linear when most elements differ.
    let shared = |own: &[T], other: &[T]| -> (Vec<usize>, Vec<T>) {
        let other: HashSet<&T> = other.iter().collect();
        own.iter().copied().enumerate().filter(|(_, item)| other.contains(item)).unzip()
    };
    let ((left_at, left), (right_at, right)) = (shared(left, right), shared(right, left));
    let mut common = Vec::new();
    for operation in sequence::edits(Algorithm::Myers, &left, &right, None) {
        if let (DiffTag::Equal, ones, others) = operation.as_tag_tuple() {
            common.extend(ones.zip(others).map(|(one, other)| (left_at[one], right_at[other])));
        }
    }
    common
}

/// The gaps that have elements on both sides. The pairs must be in order.
fn gaps(pairs: &Pairs) -> Vec<Gap> {
    let joined = pairs.partner.iter().enumerate().filter_map(|(at, partner)| Some((at, (*partner)?)));
    let (mut gaps, mut left_start, mut right_start) = (Vec::new(), 0, 0);
    for (left_end, right_end) in joined.chain([(pairs.partner.len(), pairs.is_paired.len())]) {
        if left_start < left_end && right_start < right_end {
            gaps.push((left_start..left_end, right_start..right_end));
        }
        (left_start, right_start) = (left_end + 1, right_end + 1);
    }
    gaps
}

/// For each leaf, the one element that has it, or `None` if several do.
fn sole_owners(elements: &[Vec<Leaf>]) -> HashMap<Leaf, Option<usize>> {
    let mut owners = HashMap::new();
    for (at, leaves) in elements.iter().enumerate() {
        for leaf in leaves {
            let owner = owners.entry(*leaf).or_insert(Some(at));
            if *owner != Some(at) {
                *owner = None;
            }
        }
    }
    owners
}

fn collect_leaves(context: Context, value: &Value, field: u64, leaves: &mut Vec<Leaf>) {
    match value {
        Value::Array(items) if matches!(context.kind(), Some(Kind::Object | Kind::Single)) => {
            for only in items {
                collect_leaves(context, only, field, leaves);
            }
        }
        Value::Array(items) => {
            for item in items {
                collect_leaves(context.element(), item, hash(&(field, key_of(item, context.key()))), leaves);
            }
        }
        Value::Object(members) => {
            for (name, member) in members {
                let inner = context.member(name);
                if !inner.attribute.is_some_and(never_identifies) {
                    collect_leaves(inner, member, hash(&(field, name)), leaves);
                }
            }
        }
        _ if context.is_vacant(value) => {}
        _ => match context.parse_json(value) {
            Some(json) => collect_leaves(context.inside_json(), &json, field, leaves),
            None => leaves.push(Leaf { field, value: scalar_print(context, value) }),
        },
    }
}
