//! The bounds on waiting for a server and on what it may send. `docs/credentials.md` states them.

use std::time::Duration;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub connect: Duration,
    /// The longest silence within one response.
    pub stall: Duration,
    /// One whole response, however steadily it drips.
    pub response: Duration,
    pub response_bytes: usize,
    pub list_bytes: usize,
    pub pages: usize,
    pub empty_pages: usize,
    /// Tries of one read that meets server faults. A time-out counts as three.
    pub tries: u32,
    /// Tries of one read that meets 429.
    pub throttled_tries: u32,
    /// The pause before the second try, which doubles for each further one.
    pub backoff: Duration,
    /// The longest wait that a server may ask for.
    pub wait: Duration,
    /// How long reads must keep failing before the rest are given up, so that a blip is outlasted.
    pub patience: Duration,
    /// How long they stay given up.
    pub cooldown: Duration,
}

impl Limits {
    pub const STATED: Self = Self {
        connect: Duration::from_secs(10),
        stall: Duration::from_secs(30),
        response: Duration::from_secs(60),
        response_bytes: 64 << 20,
        list_bytes: 1 << 30,
        pages: 10_000,
        empty_pages: 100,
        tries: 5,
        throttled_tries: 8,
        backoff: Duration::from_millis(250),
        wait: Duration::from_secs(120),
        patience: Duration::from_secs(3),
        cooldown: Duration::from_secs(15),
    };

    /// The pause after so many failed tries, with jitter so that reads which failed together do not return together.
    pub fn pause_after(&self, failed: u32) -> Duration {
        self.backoff.mul_f64(1.0 + fastrand::f64() / 4.0) * (1 << failed.saturating_sub(1).min(5))
    }
}
