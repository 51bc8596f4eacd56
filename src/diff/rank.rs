//! Tells priorities that the service renumbered from ones that somebody changed.

/// What the changed priorities among one set of siblings amount to.
#[derive(Debug, Clone, Copy)]
pub struct Ranking {
    /// The service keeps priorities distinct, so several zeros in state can only mean that none was given.
    zero_is_unset: bool,
    is_renumbered: bool,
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
        let is_gapless =
            all_live.first().is_some_and(|first| *first <= 1) && all_live.windows(2).all(|two| two[1] - two[0] <= 1);
        let keeps_order = match given.as_slice() {
            // Alone, it has no sibling to keep an order with, so it only may not fall behind.
            [(stored, live)] => live < stored || all_live.first() == Some(live),
            several => several.is_sorted_by_key(|(_, live)| live),
        };
        Self { zero_is_unset, is_renumbered: is_gapless && keeps_order }
    }

    /// Why it is harmless that this stored priority is not the live one, if it is.
    pub fn noise(&self, stored: Option<i64>) -> Option<&'static str> {
        if stored.is_none_or(|stored| stored == 0 && self.zero_is_unset) {
            Some("no priority was given, so the service chose one")
        } else {
            self.is_renumbered.then_some("the service renumbered the priorities; their order is the same")
        }
    }
}
