//! Runs blocking work, which mostly waits for other programs, on several threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

/// Each may run a `terraform`, which takes some hundred megabytes.
const AT_ONCE: usize = 8;
/// As the main thread has, so that no input is too deep for one thread and not for another.
const STACK_BYTES: usize = 8 << 20;

/// The results are in the order of the items.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        turns.map_while(|at| Some((at, work(items.get(at)?)))).collect::<Vec<_>>()
    };
    let mut results = thread::scope(|scope| {
        // This thread works too, so a thread that cannot be started only costs time.
        let start = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, take_turns).ok();
        let others: Vec<_> = (1..items.len().min(AT_ONCE)).filter_map(start).collect();
        let mut results = take_turns();
        for other in others {
            results.extend(other.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        }
        results
    });
    results.sort_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    #[test]
    fn items_are_worked_on_at_once_and_keep_their_order() {
        let all_begun = Barrier::new(3);
        let doubled = super::map(&[3, 1, 2], |number| {
            all_begun.wait();
            number * 2
        });
        assert_eq!(doubled, [6, 2, 4]);
    }
}
