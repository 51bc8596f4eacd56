//! The order of a JSON array while a batch of edits adds and removes its elements.
//!
//! Shifting elements for each edit would make a batch quadratic. So a new element is appended, a removed one stays
//! where it is, and the array is put in this order once, at the end.

use std::collections::BTreeMap;
use std::ops::Bound;

pub struct Order<K> {
    /// For each remaining element, by key and position: the position of the original element that it is, or that it
    /// goes in front of. [`END`] puts it last.
    anchors: BTreeMap<(K, usize), usize>,
}

const END: usize = usize::MAX;

impl<K: Ord + Clone> Order<K> {
    /// Starts from the keys of the original elements, which keep their order even if it is not sorted.
    pub fn of(keys: impl Iterator<Item = K>) -> Self {
        Self { anchors: keys.enumerate().map(|(position, key)| ((key, position), position)).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.anchors.is_empty()
    }

    /// The position of the first element with this key.
    pub fn find(&self, key: &K) -> Option<usize> {
        let ((found, position), _) = self.anchors.range((key.clone(), 0)..).next()?;
        (found == key).then_some(*position)
    }

    /// Records an element that was appended at `position`. It goes in front of the one with the next greater key.
    pub fn insert(&mut self, key: K, position: usize) {
        let element = (key, position);
        let next = self.anchors.range((Bound::Excluded(&element), Bound::Unbounded)).next();
        self.anchors.insert(element, next.map_or(END, |(_, anchor)| *anchor));
    }

    pub fn remove(&mut self, key: K, position: usize) {
        self.anchors.remove(&(key, position));
    }

    /// The positions of the remaining elements, in their final order.
    pub fn positions(&self) -> Vec<usize> {
        let mut elements: Vec<_> = self.anchors.iter().map(|((_, position), anchor)| (*position, *anchor)).collect();
        // The sort is stable, so the elements that share an anchor stay sorted by key, with the original one last.
        elements.sort_by_key(|(_, anchor)| *anchor);
        elements.into_iter().map(|(position, _)| position).collect()
    }
}
