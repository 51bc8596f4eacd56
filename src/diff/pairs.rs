//! Pairs the elements of two collections regardless of their order.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;

use super::context::Context;
use super::fingerprint::{fingerprint, member_prints};
use crate::value::{Path, Value, scalar_text};

/// Pairing by likeness tries every combination, so it stops at this many. Beyond it the leftover elements are reported
/// as removed and added, which is still drift.
const MAX_COMBINATIONS: usize = 250_000;

pub(super) struct Pairs {
    /// For each left element, the position of its partner on the right.
    pub partner: Vec<Option<usize>>,
    /// For each right element, whether it has a partner.
    pub is_paired: Vec<bool>,
}

impl Pairs {
    pub fn new(left_count: usize, right_count: usize) -> Self {
        Self { partner: vec![None; left_count], is_paired: vec![false; right_count] }
    }

    /// Pairs equal elements first, then those with the same key, then the most alike of the rest.
    pub fn unordered(element: Context, key: &[Path], left: &[Value], right: &[Value]) -> Self {
        let mut pairs = Self::new(left.len(), right.len());
        pairs.join_equal(|at| Some(fingerprint(element, &left[at])), |at| Some(fingerprint(element, &right[at])));
        pairs.join_equal(|at| key_of(&left[at], key), |at| key_of(&right[at], key));
        if let Some(name) = key.is_empty().then(|| naming_field(left, right)).flatten() {
            let name = std::slice::from_ref(&name);
            pairs.join_equal(|at| key_of(&left[at], name), |at| key_of(&right[at], name));
        }
        let keyless_prints = |items: &[Value], unpaired: Vec<usize>| -> HashMap<usize, Vec<u64>> {
            let keyless = unpaired.into_iter().filter(|at| key_of(&items[*at], key).is_none());
            keyless
                .map(|at| (at, member_prints(element, &items[at])))
                .filter(|(_, prints)| !prints.is_empty())
                .collect()
        };
        let left_prints = keyless_prints(left, pairs.unpaired_left());
        let right_prints = keyless_prints(right, pairs.unpaired_right());
        let with_equivalence = element.attribute.filter(|attribute| attribute.has_equivalence());
        if with_equivalence.is_none() && (left_prints.is_empty() || right_prints.is_empty()) {
            return pairs;
        }
        let is_last_pair = left_prints.len() == 1 && right_prints.len() == 1;
        pairs.join_alike(|at, other| {
            if with_equivalence.is_some_and(|attribute| attribute.equivalence(&left[at], &right[other]).is_some()) {
                return Some(usize::MAX);
            }
            let theirs = right_prints.get(&other)?;
            let shared = left_prints.get(&at)?.iter().filter(|print| theirs.binary_search(print).is_ok()).count();
            (shared > 0 || is_last_pair).then_some(shared)
        });
        pairs
    }

    /// Pairs the blocks that have the same value in a field. Of the rest, two in the same position are one block that
    /// was renamed if nothing else about them differs.
    pub fn by_name(name: &Path, left: &[Value], right: &[Value]) -> Self {
        let (mut pairs, key) = (Self::new(left.len(), right.len()), std::slice::from_ref(name));
        pairs.join_equal(|at| key_of(&left[at], key), |at| key_of(&right[at], key));
        for at in pairs.unpaired_left().into_iter().filter(|at| *at < right.len()) {
            let mut members = left[at].as_object().into_iter().flatten();
            if members.all(|(field, value)| field == name.attribute() || right[at][field] == *value) {
                pairs.join(at, at);
            }
        }
        pairs
    }

    /// The pairing under which one list of hashes is the other in a different order, if there is one.
    pub fn reordering(left: &[u64], right: &[u64]) -> Option<Self> {
        if left.len() != right.len() || left == right {
            return None;
        }
        let mut pairs = Self::new(left.len(), right.len());
        pairs.join_equal(|at| Some(left[at]), |at| Some(right[at]));
        pairs.unpaired_right().is_empty().then_some(pairs)
    }

    pub fn unpaired_left(&self) -> Vec<usize> {
        (0..self.partner.len()).filter(|at| self.partner[*at].is_none()).collect()
    }

    pub fn unpaired_right(&self) -> Vec<usize> {
        (0..self.is_paired.len()).filter(|at| !self.is_paired[*at]).collect()
    }

    pub fn is_in_order(&self) -> bool {
        self.partner.iter().flatten().is_sorted()
    }

    pub fn join(&mut self, left: usize, right: usize) {
        if self.partner[left].is_none() && !self.is_paired[right] {
            self.partner[left] = Some(right);
            self.is_paired[right] = true;
        }
    }

    fn join_equal<K: Hash + Eq>(&mut self, left: impl Fn(usize) -> Option<K>, right: impl Fn(usize) -> Option<K>) {
        let mut waiting: HashMap<K, VecDeque<usize>> = HashMap::new();
        for at in self.unpaired_right() {
            if let Some(key) = right(at) {
                waiting.entry(key).or_default().push_back(at);
            }
        }
        for at in self.unpaired_left() {
            if let Some(partner) = left(at).and_then(|key| waiting.get_mut(&key)?.pop_front()) {
                self.join(at, partner);
            }
        }
    }

    /// Joins the unpaired elements, highest likeness first. A likeness of `None` forbids a pair.
    fn join_alike(&mut self, likeness: impl Fn(usize, usize) -> Option<usize>) {
        let (left, right) = (self.unpaired_left(), self.unpaired_right());
        if left.len().saturating_mul(right.len()) > MAX_COMBINATIONS {
            return;
        }
        let mut scored = Vec::new();
        for &one in &left {
            scored.extend(right.iter().filter_map(|&other| Some((likeness(one, other)?, one, other))));
        }
        scored.sort_by_key(|(score, ..)| Reverse(*score));
        for (_, one, other) in scored {
            self.join(one, other);
        }
    }
}

/// `id` or `name`, if every block on each side has a value of its own there. Of the two, the one that pairs more.
pub(super) fn naming_field(left: &[Value], right: &[Value]) -> Option<Path> {
    fn names<'v>(items: &'v [Value], field: &str) -> Option<HashSet<&'v str>> {
        let names = items.iter().map(|item| scalar_text(item.get(field)?).filter(|name| !name.is_empty()));
        names.collect::<Option<HashSet<_>>>().filter(|names| names.len() == items.len())
    }
    let shared = |field| Some((names(left, field)?.intersection(&names(right, field)?).count(), field));
    let (_, field) = ["name", "id"].into_iter().filter_map(shared).max_by_key(|(count, _)| *count)?;
    (left.len().max(right.len()) > 1).then(|| Path::name(field))
}

/// The parts of an element's key, joined by NUL. `None` if they are all empty.
pub(super) fn key_of(element: &Value, key: &[Path]) -> Option<String> {
    let text_at = |path: &Path| path.get(element).as_deref().and_then(scalar_text).unwrap_or_default().to_owned();
    let parts: Vec<String> = key.iter().map(text_at).collect();
    if parts.iter().all(String::is_empty) { None } else { Some(parts.join("\0")) }
}
