//! Bounds the memory that parsed answers take. Room is reserved before an answer is parsed.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

const VARIABLE: &str = "STATEMEND_MEMORY_MIB";
const DEFAULT_MIB: usize = 2048;

/// How many bytes all the answers of a session may take once parsed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MemoryLimit(usize);

#[derive(Debug, Clone, Copy, thiserror::Error)]
#[error("{what} would take more memory than the limit of {} MiB; if that much data is expected, raise {VARIABLE} (now {})", .limit >> 20, .total >> 20)]
pub struct OverMemoryLimit {
    what: &'static str,
    limit: usize,
    total: usize,
}

impl Default for MemoryLimit {
    fn default() -> Self {
        Self(DEFAULT_MIB << 20)
    }
}

impl MemoryLimit {
    pub fn from_variables(variables: &HashMap<String, String>) -> Result<Self, String> {
        let Some(text) = variables.get(VARIABLE).map(|text| text.trim()).filter(|text| !text.is_empty()) else {
            return Ok(Self::default());
        };
        match text.parse::<usize>() {
            Ok(mebibytes @ 1..) => Ok(Self(mebibytes.saturating_mul(1 << 20))),
            _ => Err(format!("{VARIABLE} is not a number of MiB; set it to one, such as {DEFAULT_MIB}")),
        }
    }

    /// One response gets a small share, since comparing it makes several copies.
    fn check_response(self, size: usize) -> Result<(), OverMemoryLimit> {
        self.check("its answer", size, self.0 / 8)
    }

    /// A list that never ends must leave room for the other reads.
    fn check_list(self, size: usize) -> Result<(), OverMemoryLimit> {
        self.check("the list", size, self.0 / 4 * 3)
    }

    pub(super) fn check_total(self, what: &'static str, size: usize) -> Result<(), OverMemoryLimit> {
        self.check(what, size, self.0)
    }

    fn check(self, what: &'static str, size: usize, limit: usize) -> Result<(), OverMemoryLimit> {
        if size > limit { Err(OverMemoryLimit { what, limit, total: self.0 }) } else { Ok(()) }
    }
}

/// The memory that one session's answers take now.
pub struct MemoryUse {
    limit: MemoryLimit,
    used: AtomicUsize,
}

/// Room for an answer. Dropping it gives the room back.
pub struct Reservation {
    memory: Arc<MemoryUse>,
    size: usize,
}

impl MemoryUse {
    pub fn new(limit: MemoryLimit) -> Arc<Self> {
        Arc::new(Self { limit, used: AtomicUsize::new(0) })
    }

    pub fn reserve(self: &Arc<Self>, size: usize) -> Result<Reservation, OverMemoryLimit> {
        self.limit.check_response(size)?;
        let used = self.used.fetch_add(size, Ordering::Relaxed).saturating_add(size);
        let reservation = Reservation { memory: Arc::clone(self), size };
        self.limit.check_total("the answers so far", used)?;
        Ok(reservation)
    }
}

impl Reservation {
    /// Adds the room of a list's next page.
    pub fn extend(&mut self, mut page: Self) -> Result<(), OverMemoryLimit> {
        self.memory.limit.check_list(self.size + page.size)?;
        self.size += std::mem::take(&mut page.size);
        Ok(())
    }

    /// For an answer that stays until the tenant is read again.
    pub fn keep(mut self) {
        self.size = 0;
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.memory.used.fetch_sub(self.size, Ordering::Relaxed);
    }
}
