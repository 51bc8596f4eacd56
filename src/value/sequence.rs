//! The differences between two sequences.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::Instant;

use similar::{Algorithm, DiffOp};

/// The edits that turn `old` into `new`. Past the deadline they are still right, but may be more than need be.
pub fn edits<T: Eq + Hash>(algorithm: Algorithm, old: &[T], new: &[T], deadline: Option<Instant>) -> Vec<DiffOp> {
    // The algorithms are large, and would be compiled again for each type of item.
    let mut numbers: HashMap<&T, usize> = HashMap::new();
    let [old, new]: [Vec<usize>; 2] = [old, new].map(|side| {
        let number = |item| {
            let next = numbers.len();
            *numbers.entry(item).or_insert(next)
        };
        side.iter().map(number).collect()
    });
    similar::capture_diff_slices_deadline(algorithm, &old, &new, deadline)
}
