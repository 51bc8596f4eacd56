//! What the write path needs from a place that holds a state.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{Location, StoreError};
use crate::hint::Notice;
use crate::state::StackForm;
use crate::tool::terraform::Encryption;

/// A file's length and modification time.
pub type Stamp = (u64, SystemTime);

/// Bytes here are always the state's JSON: a backend handles compression and encryption itself.
pub trait Backend: Send + Sync {
    fn location(&self) -> &Location;

    /// Where the state is really kept, without credentials. Its history is filed under a hash of this.
    fn history_key(&self) -> String;

    /// Reads without the lock.
    fn read(&self) -> Result<Vec<u8>, StoreError>;

    /// Fails at once with [`StoreError::Locked`] if someone else holds the lock.
    fn lock(&self) -> Result<Box<dyn LockedBackend + '_>, StoreError>;

    /// The state's file, if it is overwritten in place and so can be left half written.
    fn file_written_in_place(&self) -> Option<&Path> {
        None
    }

    /// The file that holds the state, or would, if that is on this machine.
    fn file(&self) -> Option<PathBuf> {
        self.file_written_in_place().map(Path::to_owned)
    }

    /// Makes an empty file for a missing state, so that there is something to lock and to compare.
    fn create_if_missing(&self) -> Result<(), StoreError> {
        Ok(())
    }

    /// Set where only a Pulumi stack can be stored.
    fn stack_form(&self) -> Option<StackForm> {
        None
    }

    /// A value that changes when the state does, if getting one needs no program.
    fn stamp(&self) -> Option<Stamp> {
        None
    }

    /// Whether a tool may be writing right now, so that a failed read is worth repeating.
    fn is_being_written(&self) -> bool {
        false
    }

    /// Whether two reads found the same version.
    fn is_same_version(&self, one: &[u8], other: &[u8]) -> bool {
        one == other
    }

    /// Whether two versions belong to one state, and not to two that were kept in the same place.
    fn is_same_lineage(&self, one: &[u8], other: &[u8]) -> bool {
        super::compare::Header::of(one).lineage == super::compare::Header::of(other).lineage
    }

    /// Whether `stored` is what writing `written` should leave.
    fn confirms(&self, written: &[u8], stored: &[u8]) -> bool {
        written == stored
    }

    /// Whether a plain copy would expose what the backend keeps encrypted.
    fn encryption(&self) -> Encryption {
        Encryption::Off
    }
}

/// A backend under its lock, which lasts until this is released or dropped.
pub trait LockedBackend {
    fn read(&mut self) -> Result<Vec<u8>, StoreError>;

    /// Makes the state unreadable to every tool until the next [`Self::write`], where that is possible. Then no plan
    /// can run while the code and the state disagree.
    fn mark_unfinished(&mut self) -> Result<(), StoreError> {
        Ok(())
    }

    /// Stores the bytes durably. After [`StoreError::Locked`] or [`StoreError::Changed`], nothing was stored.
    fn write(&mut self, bytes: &[u8]) -> Result<(), StoreError>;

    /// Unlocks, and reports any lock that could not be released.
    fn release(self: Box<Self>) -> Vec<Notice> {
        Vec::new()
    }
}
