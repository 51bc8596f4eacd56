//! Tells priorities that the service renumbered from ones that somebody changed.

use std::sync::Arc;

use crate::value::Value;

const NOT_GIVEN: &str = "no priority was given, so the service chose one";
const RENUMBERED: &str = "the service renumbered the priorities; their order is the same";

/// What the changed priorities among one set of siblings amount to.
#[derive(Debug, Clone)]
pub struct Ranking {
    /// The service keeps priorities distinct, so several zeros in state can only mean that none was given.
    zero_is_unset: bool,
    /// Stored and live priorities, sorted. Empty unless the service renumbered them.
    renumbered: Arc<[(i64, i64)]>,
}

impl Ranking {
    /// `managed` holds the stored and the live priority of each sibling in state; `all_live` has everyone's.
    pub fn new(managed: &[(Option<i64>, i64)], mut all_live: Vec<i64>) -> Self {
        let zero_is_unset = managed.iter().filter(|(stored, _)| stored.unwrap_or(0) == 0).count() > 1;
        let given =
            managed.iter().filter_map(|(stored, live)| Some((stored.filter(|it| *it != 0 || !zero_is_unset)?, *live)));
        let mut given: Vec<(i64, i64)> = given.collect();
        given.sort_unstable();
        let last = given.iter().map(|(_, live)| *live).max().unwrap_or(0);
        all_live.retain(|rank| *rank <= last);
        all_live.sort_unstable();
        // Renumbering closes gaps. A gap means that somebody chose the number.
        let is_gapless = all_live.first().is_some_and(|first| (0..=1).contains(first))
            && all_live.windows(2).all(|two| two[0].abs_diff(two[1]) <= 1);
        let keeps_order = match given.as_slice() {
            // Alone, it has no sibling to keep an order with, so it only may not fall behind.
            [(stored, live)] => live < stored || all_live.first() == Some(live),
            several => several.is_sorted_by(|one, next| one.1 < next.1 || one == next),
        };
        Self { zero_is_unset, renumbered: if is_gapless && keeps_order { given.into() } else { Arc::default() } }
    }

    /// Why it is harmless that this stored priority is not the live one, if it is.
    pub fn noise(&self, stored: &Value, live: &Value) -> Option<&'static str> {
        if stored.is_null() || *stored == 0 && self.zero_is_unset {
            return Some(NOT_GIVEN);
        }
        self.renumbered.binary_search(&(stored.as_i64()?, live.as_i64()?)).ok().map(|_| RENUMBERED)
    }

    /// Whether this is a reason that [`Ranking::noise`] gives.
    pub(super) fn gave(reason: &str) -> bool {
        [NOT_GIVEN, RENUMBERED].contains(&reason)
    }
}
