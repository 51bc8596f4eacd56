//! The arithmetic of the rate budget, with the time passed in.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use crate::live::{Progress, Urgency};

const MINUTE: Duration = Duration::from_secs(60);
/// Connections beyond the usual number, so that an urgent read need not wait for a slow one.
const URGENT_SLOTS: usize = 2;

/// How fast a service may be read, before any reply says more.
#[derive(Debug, Clone, Copy)]
pub struct Pace {
    pub at_once: usize,
    /// The documented limit, for a service whose replies do not report one.
    pub per_minute: Option<usize>,
}

/// What a reply says about its bucket.
#[derive(Debug, Clone, Copy)]
pub struct Quota {
    pub limit: usize,
    pub remaining: usize,
    /// Identifies the rate limit's time window.
    pub window: u64,
    pub ends_in: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    Until(Instant),
    /// Until a reply arrives or an urgent read has gone.
    ForOthers,
}

/// A request under way.
#[derive(Debug, Clone, Copy)]
pub struct Sent {
    at: Instant,
    /// How many requests to other buckets had been answered when it was sent.
    elsewhere: usize,
}

struct Window {
    id: u64,
    limit: usize,
    used: usize,
    ends: Instant,
    /// How many requests to other buckets had been answered when `used` was reported. Later ones may count too, if our
    /// guess at the buckets is wrong.
    elsewhere: usize,
}

#[derive(Default)]
pub struct Bucket {
    /// Usually one. There are more if the service splits what we treat as one bucket, and then all must have room.
    windows: Vec<Window>,
    /// The limit that was last reported. It is kept after its window ends.
    limit: Option<usize>,
    /// Whether the credential has been accepted here.
    is_open: bool,
    paused_until: Option<Instant>,
    in_flight: usize,
    done: usize,
    pub queued: usize,
    pub urgent: usize,
}

pub struct Ledger {
    pace: Pace,
    share: usize,
    buckets: HashMap<&'static str, Bucket>,
    /// When the last minute's requests were sent, where we count them ourselves.
    recent: VecDeque<Instant>,
    in_flight: usize,
    done: usize,
    latency: Option<Duration>,
}

impl Ledger {
    pub fn new(pace: Pace, share: u8) -> Self {
        let share = usize::from(share.min(100));
        Self { pace, share, buckets: HashMap::new(), recent: VecDeque::new(), in_flight: 0, done: 0, latency: None }
    }

    pub fn bucket(&mut self, name: &'static str) -> &mut Bucket {
        self.buckets.entry(name).or_default()
    }

    fn allowance(&self, limit: usize) -> usize {
        (limit.saturating_mul(self.share) / 100).max(1)
    }

    /// Counts a request as sent, unless it must wait.
    pub fn send(&mut self, name: &'static str, urgency: Urgency, now: Instant) -> Result<Sent, Wait> {
        self.bucket(name).windows.retain(|window| now < window.ends);
        self.recent.drain(..self.recent.partition_point(|sent| *sent + MINUTE <= now));
        let bucket = &self.buckets[name];
        if let Some(until) = self.spent_until(bucket, now) {
            return Err(Wait::Until(until));
        }
        let has_turn = match urgency {
            Urgency::First => self.in_flight < self.pace.at_once + URGENT_SLOTS,
            Urgency::Normal => self.in_flight < self.pace.at_once && bucket.urgent == 0,
        };
        if !has_turn || bucket.in_flight > 0 && !self.surely_has_room(bucket) {
            return Err(Wait::ForOthers);
        }
        let sent = Sent { at: now, elsewhere: self.done - bucket.done };
        self.bucket(name).in_flight += 1;
        self.in_flight += 1;
        if self.pace.per_minute.is_some() {
            self.recent.push_back(now);
        }
        Ok(sent)
    }

    fn spent_until(&self, bucket: &Bucket, now: Instant) -> Option<Instant> {
        let reported = bucket.windows.iter().filter(|window| window.used >= self.allowance(window.limit));
        let counted = self.pace.per_minute.filter(|limit| self.recent.len() >= self.allowance(*limit));
        let counted = counted.and(self.recent.front()).map(|oldest| *oldest + MINUTE);
        reported.map(|window| window.ends).chain(counted).chain(bucket.paused_until).max().filter(|until| now < *until)
    }

    /// Whether one more request fits, even if every request to another bucket also drew on this one. If not, requests
    /// go one at a time, so that each reply gives the current count.
    fn surely_has_room(&self, bucket: &Bucket) -> bool {
        let is_known = if bucket.limit.is_some() { !bucket.windows.is_empty() } else { bucket.is_open };
        is_known
            && bucket.windows.iter().all(|window| {
                let unseen = self.done - bucket.done - window.elsewhere + self.in_flight;
                window.used.saturating_add(unseen) < self.allowance(window.limit)
            })
    }

    /// Records a finished request. One with no quota in its reply, as after a lost connection, is assumed to have
    /// counted.
    pub fn finish(&mut self, name: &'static str, sent: Sent, quota: Option<Quota>, accepted: bool, now: Instant) {
        let took = now.saturating_duration_since(sent.at);
        self.latency = Some(self.latency.map_or(took, |usual| (usual * 7 + took) / 8));
        self.in_flight -= 1;
        self.done += 1;
        let bucket = self.bucket(name);
        bucket.in_flight -= 1;
        bucket.done += 1;
        bucket.is_open |= accepted;
        let Some(Quota { limit, remaining, window: id, ends_in }) = quota else {
            for window in &mut bucket.windows {
                window.used = window.used.saturating_add(1);
            }
            return;
        };
        let seen =
            Window { id, limit, used: limit.saturating_sub(remaining), ends: now + ends_in, elsewhere: sent.elsewhere };
        bucket.limit = Some(limit);
        match bucket.windows.iter_mut().find(|window| (window.id, window.limit) == (id, limit) && now < window.ends) {
            // Replies can arrive out of order, and the highest count is the latest.
            Some(window) if window.used > seen.used => {}
            Some(window) => *window = Window { ends: window.ends.min(seen.ends), ..seen },
            None => bucket.windows.push(seen),
        }
    }

    pub fn pause(&mut self, name: &'static str, until: Instant) {
        let paused_until = &mut self.bucket(name).paused_until;
        *paused_until = (*paused_until).max(Some(until));
    }

    pub fn progress(&self, now: Instant) -> Progress {
        let all = self.buckets.values().map(|bucket| self.progress_of(bucket, now));
        all.fold(Progress::default(), Progress::merge)
    }

    fn progress_of(&self, bucket: &Bucket, now: Instant) -> Progress {
        let reported = bucket.windows.iter().filter(|window| now < window.ends);
        let counted = self.pace.per_minute.map(|limit| (self.recent.len(), limit, now + MINUTE));
        let uses = reported.map(|window| (window.used, window.limit, window.ends)).chain(counted);
        let for_limit = |(used, limit, ends): (usize, usize, Instant)| {
            let beyond = bucket.queued.checked_sub(self.allowance(limit).saturating_sub(used) + 1)?;
            Some(ends - now + MINUTE.mul_f64((beyond / self.allowance(limit)) as f64))
        };
        let for_latency = self.latency.map(|usual| usual.mul_f64(bucket.queued.div_ceil(self.pace.at_once) as f64));
        let percent = |(used, limit, _): (usize, usize, _)| (used.saturating_mul(100) / limit.max(1)).min(100) as u8;
        Progress {
            requests_done: bucket.done,
            requests_queued: bucket.queued,
            api_used_percent: uses.clone().map(percent).max(),
            waiting_until: if bucket.queued > bucket.in_flight { self.spent_until(bucket, now) } else { None },
            estimate: if bucket.queued > 0 { uses.filter_map(for_limit).chain(for_latency).max() } else { None },
        }
    }
}
