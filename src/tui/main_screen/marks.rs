//! The items that the operator has marked.

use std::sync::Arc;

use super::groups;
use crate::tui::items::{ItemKey, Items};

#[derive(Default)]
pub struct Marks {
    /// In order.
    pub positions: Vec<usize>,
    /// See [`groups::samples`].
    pub samples: Vec<usize>,
    /// Of all the items, as they were at that revision.
    keys: Arc<[ItemKey]>,
    revision: u64,
}

impl Marks {
    pub fn contains(&self, position: usize) -> bool {
        self.positions.binary_search(&position).is_ok()
    }

    /// Marks the items, unless all of them are marked already.
    pub fn toggle(&mut self, positions: &[usize], items: &Items) {
        self.follow(items);
        let mut is_marked = vec![false; items.all().len()];
        self.positions.iter().for_each(|at| is_marked[*at] = true);
        let positions = || positions.iter().copied().filter(|at| *at < items.all().len());
        let is_marking = !positions().all(|at| is_marked[at]);
        positions().for_each(|at| is_marked[at] = is_marking);
        self.set((0..is_marked.len()).filter(|at| is_marked[*at]).collect(), items);
    }

    /// A mark on an item that is gone lapses.
    pub fn follow(&mut self, items: &Items) {
        if self.revision != items.revision() {
            let mut positions: Vec<usize> =
                self.positions.iter().filter_map(|at| items.all().get_index_of(&self.keys[*at])).collect();
            positions.sort_unstable();
            self.set(positions, items);
        }
    }

    fn set(&mut self, positions: Vec<usize>, items: &Items) {
        self.keys = if positions.is_empty() { Arc::default() } else { Arc::clone(items.keys()) };
        (self.samples, self.revision) = (groups::samples(&positions, items), items.revision());
        self.positions = positions;
    }
}
