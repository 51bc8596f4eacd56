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
    /// All the responses of one list, not counting waits for the rate limit.
    pub list_time: Duration,
    pub pages: usize,
    pub empty_pages: usize,
    /// How often one read is tried after server faults. A time-out counts as three tries.
    pub tries: u32,
    /// How often one read is tried after 429.
    pub throttled_tries: u32,
    /// The pause before the second try, which doubles for each further one.
    pub backoff: Duration,
    /// The longest wait that a server may ask for.
    pub wait: Duration,
    /// The longest that a rate bucket or a token endpoint may go on asking for waits.
    pub total_wait: Duration,
    /// How long reads must keep failing before the rest are given up, so that a short outage is survived.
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
        list_time: Duration::from_secs(30 * 60),
        pages: 10_000,
        empty_pages: 100,
        tries: 5,
        throttled_tries: 8,
        backoff: Duration::from_millis(250),
        wait: Duration::from_secs(120),
        total_wait: Duration::from_secs(180),
        patience: Duration::from_secs(3),
        cooldown: Duration::from_secs(15),
    };

    /// The pause after so many failed tries, with jitter so that reads which failed together do not return together.
    pub fn pause_after(&self, failed: u32) -> Duration {
        self.backoff.mul_f64(1.0 + fastrand::f64() / 4.0) * (1 << failed.saturating_sub(1).min(5))
    }
}
