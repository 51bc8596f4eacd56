//! Tells priorities that the service renumbered from ones that somebody changed.

use std::sync::Arc;

use super::Reason;
use crate::value::Value;

/// How the priorities of one set of siblings changed.
#[derive(Debug, Clone)]
pub struct Ranking {
    /// The service keeps priorities distinct, so several zeros on the left can only mean that none was given.
    zero_is_unset: bool,
    /// Each sibling's left and right priority, sorted. Empty unless the service renumbered them.
    renumbered: Arc<[(i64, i64)]>,
}

impl Ranking {
    /// `paired` has the left and the right priority of each sibling that both sides have. `all_right` has every
    /// priority on the right, those of unmanaged siblings included.
    pub fn new(paired: &[(Option<i64>, i64)], mut all_right: Vec<i64>) -> Self {
        let zero_is_unset = paired.iter().filter(|(left, _)| left.unwrap_or(0) == 0).count() > 1;
        let mut given: Vec<(i64, i64)> = paired.iter().filter_map(|(left, right)| Some(((*left)?, *right))).collect();
        given.retain(|(left, _)| *left != 0 || !zero_is_unset);
        given.sort_unstable();
        let last = given.iter().map(|(_, right)| *right).max().unwrap_or(0);
        all_right.retain(|rank| *rank <= last);
        all_right.sort_unstable();
        // Renumbering closes gaps, so a gap means that somebody chose the number.
        let is_gapless = all_right.first().is_some_and(|first| (0..=1).contains(first))
            && all_right.windows(2).all(|two| two[0].abs_diff(two[1]) <= 1);
        let keeps_order = match given.as_slice() {
            // A lone resource has no sibling to compare with. It only must not have dropped behind another object.
            [(left, right)] => right < left || all_right.first() == Some(right),
            several => several.is_sorted_by(|one, next| one.1 < next.1 || one == next),
        };
        Self { zero_is_unset, renumbered: if is_gapless && keeps_order { given.into() } else { Arc::default() } }
    }

    /// Why the difference between these two priorities is noise, if it is.
    pub fn noise(&self, left: &Value, right: &Value) -> Option<Reason> {
        if left.is_null() || *left == 0 && self.zero_is_unset {
            return Some(Reason::PriorityNotGiven);
        }
        let is_renumbered = self.renumbered.binary_search(&(left.as_i64()?, right.as_i64()?)).is_ok();
        is_renumbered.then_some(Reason::Renumbered)
    }
}
