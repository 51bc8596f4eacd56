//! What the write path needs from a place that holds a state.

use std::time::SystemTime;

use super::{Location, StoreError};

/// A file's length and time of change.
pub type Stamp = (u64, SystemTime);

/// Bytes here are always the state's JSON: a backend undoes and redoes any compression or encryption itself.
pub trait Backend: Send + Sync {
    fn location(&self) -> &Location;

    /// What tells this state from every other on the machine. Its history is filed under this.
    fn identity(&self) -> String;

    /// Reads without the lock.
    fn read(&self) -> Result<Vec<u8>, StoreError>;

    /// Fails at once with [`StoreError::Locked`] if someone else holds it.
    fn lock(&self) -> Result<Box<dyn LockedBackend + '_>, StoreError>;

    /// Something that moves when the state does, if it can be had without running a program.
    fn stamp(&self) -> Option<Stamp> {
        None
    }

    /// Whether someone may be writing just now, so that a read which met half a state is worth repeating.
    fn is_being_written(&self) -> bool {
        false
    }

    /// Whether two reads found the same version.
    fn is_same(&self, one: &[u8], other: &[u8]) -> bool {
        one == other
    }

    /// Whether `stored` is what writing `written` should leave.
    fn confirms(&self, written: &[u8], stored: &[u8]) -> bool {
        written == stored
    }

    /// Whether a plain copy would expose what the backend keeps encrypted.
    fn is_encrypted(&self) -> bool {
        false
    }
}

/// A backend under its lock, which lasts until this is dropped.
pub trait LockedBackend {
    fn read(&mut self) -> Result<Vec<u8>, StoreError>;

    /// Stores the bytes durably. After [`StoreError::Locked`] or [`StoreError::Changed`], nothing was stored.
    fn write(&mut self, bytes: &[u8]) -> Result<(), StoreError>;
}
