//! The ledger against a simulated service, on a simulated clock.

use std::time::{Duration, Instant};

use proptest::prelude::*;

use super::ledger::{Ledger, Pace, Quota, Wait};
use crate::live::Urgency::{First, Normal};
use crate::value::testing::seeded;

const MINUTE: Duration = Duration::from_secs(60);
const REPORTED: Pace = Pace { at_once: 12, per_minute: None };

fn quota(limit: usize, used: usize) -> Option<Quota> {
    Some(Quota { limit, remaining: limit.saturating_sub(used), window: 1, ends_in: MINUTE })
}

fn exchange(ledger: &mut Ledger, bucket: &'static str, quota: Option<Quota>, now: Instant) {
    let sent = ledger.send(bucket, Normal, now).unwrap();
    ledger.finish(bucket, sent, quota, true, now);
}

fn burst(ledger: &mut Ledger, bucket: &'static str, now: Instant) -> usize {
    std::iter::from_fn(|| ledger.send(bucket, Normal, now).ok()).count()
}

#[test]
fn an_unknown_bucket_gets_one_request_first_and_so_does_a_new_window() {
    let (mut ledger, now) = (Ledger::new(REPORTED, 50), Instant::now());
    assert_eq!(burst(&mut ledger, "a", now), 1);
    exchange(&mut ledger, "b", quota(100, 1), now);
    assert_eq!(burst(&mut ledger, "b", now + MINUTE), 1);
}

#[test]
fn other_clients_count_against_the_share() {
    let (mut ledger, now) = (Ledger::new(REPORTED, 50), Instant::now());
    exchange(&mut ledger, "a", quota(100, 47), now);
    assert_eq!(burst(&mut ledger, "a", now), 3);
    assert_eq!(ledger.progress(now).api_used_percent, Some(47));
}

#[test]
fn a_spent_bucket_holds_even_urgent_reads_but_no_other_bucket() {
    let (mut ledger, now) = (Ledger::new(REPORTED, 50), Instant::now());
    exchange(&mut ledger, "a", quota(100, 50), now);
    assert_eq!(ledger.send("a", First, now).unwrap_err(), Wait::Until(now + MINUTE));
    assert!(ledger.send("b", Normal, now).is_ok());
}

#[test]
fn an_urgent_read_goes_before_ordinary_ones() {
    let (mut ledger, now) = (Ledger::new(REPORTED, 50), Instant::now());
    exchange(&mut ledger, "a", None, now);
    ledger.bucket("a").urgent = 1;
    assert_eq!(ledger.send("a", Normal, now).unwrap_err(), Wait::ForOthers);
    ledger.bucket("a").urgent = 0;
    assert_eq!(burst(&mut ledger, "a", now), 12);
    assert!(ledger.send("a", First, now).is_ok());
}

#[test]
fn a_documented_limit_is_counted_over_a_sliding_minute() {
    let (mut ledger, now) = (Ledger::new(Pace { at_once: 8, per_minute: Some(210) }, 50), Instant::now());
    exchange(&mut ledger, "", None, now);
    (0..104).for_each(|_| exchange(&mut ledger, "", None, now + MINUTE / 2));
    assert_eq!(ledger.send("", Normal, now + MINUTE / 2).unwrap_err(), Wait::Until(now + MINUTE));
    assert_eq!(burst(&mut ledger, "", now + MINUTE), 1);
}

#[test]
fn the_estimate_counts_the_windows_that_the_queue_needs() {
    let (mut ledger, now) = (Ledger::new(REPORTED, 50), Instant::now());
    exchange(&mut ledger, "a", quota(100, 50), now);
    ledger.bucket("a").queued = 500;
    let progress = ledger.progress(now);
    assert_eq!((progress.waiting_until, progress.estimate), (Some(now + MINUTE), Some(10 * MINUTE)));
}

proptest! {
    #![proptest_config(seeded(256))]

    /// Requests are sent, counted and answered in any order, and what we take for several buckets is one.
    #[test]
    fn each_mistaken_bucket_passes_the_share_by_one_request_at_most(
        buckets in 1_usize..4,
        limit in 2_usize..60,
        steps in prop::collection::vec((0..3, any::<prop::sample::Index>()), 400),
    ) {
        let (mut ledger, now) = (Ledger::new(REPORTED, 50), Instant::now());
        let (mut travelling, mut returning, mut used) = (Vec::new(), Vec::new(), 0);
        for (step, pick) in steps {
            match step {
                0 => {
                    let bucket = ["a", "b", "c"][pick.index(buckets)];
                    travelling.extend(ledger.send(bucket, Normal, now).ok().map(|sent| (bucket, sent)));
                }
                1 if !travelling.is_empty() => {
                    used += 1;
                    returning.push((travelling.swap_remove(pick.index(travelling.len())), used));
                }
                2 if !returning.is_empty() => {
                    let ((bucket, sent), used) = returning.swap_remove(pick.index(returning.len()));
                    ledger.finish(bucket, sent, quota(limit, used), true, now);
                }
                _ => {}
            }
        }
        prop_assert!(used > 0 && used < limit / 2 + buckets, "{used} of {limit}");
    }
}
