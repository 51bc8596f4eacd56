//! Any backend of Terraform or OpenTofu, reached through `state pull` and `state push`.
//!
//! Only the push takes the backend's lock. Until then the serial is the guard: we push exactly one more than we
//! pulled, which the tool refuses once anyone else has written.

use std::path::PathBuf;

use super::backend::{Backend, LockedBackend};
use super::{Location, StoreError, compare, disk, lost, place};
use crate::hint::Notice;
use crate::state::{ReadError, State};
use crate::tool::terraform::Encryption;
use crate::tool::{Cancel, Terraform};
use crate::value::Value;

pub struct Remote {
    pub tool: Terraform,
    pub location: Location,
    /// Where the backend kept the state when it was opened.
    pub place: String,
    pub encryption: Encryption,
    pub upload_log: PathBuf,
}

/// A push that is under way. The tool takes and releases the lock by itself.
struct Pushing<'r> {
    remote: &'r Remote,
    cautions: Vec<Notice>,
}

impl Backend for Remote {
    fn location(&self) -> &Location {
        &self.location
    }

    fn history_key(&self) -> String {
        self.place.clone()
    }

    fn read(&self) -> Result<Vec<u8>, StoreError> {
        // The tool follows an `init -reconfigure` at once, but the history and the staged repairs must not.
        let module = self.tool.root_module().reread()?;
        if place::of_root_module(&module)? != self.place {
            return Err(StoreError::BackendSwitched);
        }
        let stored = self.file().map(|file| disk::read(&file)).transpose()?.flatten();
        let name = self.location.name.clone();
        match (self.tool.pull(&Cancel::default()), stored.map(|bytes| State::read(&bytes))) {
            (Ok(pulled), _) if !pulled.trim_ascii().is_empty() => Ok(pulled),
            (Ok(_), Some(Err(cause @ ReadError::Empty))) => Err(StoreError::Unreadable { name, cause }),
            (Ok(_), _) => Err(StoreError::NoState(self.location.project.clone())),
            // The tool reads the file before it pushes, so it cannot write over this.
            (Err(_), Some(Err(ReadError::CutOff { .. } | ReadError::NotJson { .. }))) => {
                Err(StoreError::Refused(format!(
                    "the state file of {name} is cut off or garbled. Move it aside, and then restore it from its .backup"
                )))
            }
            (Err(error), _) => Err(error.into()),
        }
    }

    fn file(&self) -> Option<PathBuf> {
        (self.location.backend == "local").then(|| self.tool.root_module().local_file())
    }

    fn lock(&self) -> Result<Box<dyn LockedBackend + '_>, StoreError> {
        Ok(Box::new(Pushing { remote: self, cautions: Vec::new() }))
    }

    fn is_same_version(&self, one: &[u8], other: &[u8]) -> bool {
        one == other || stable_part(one).is_some_and(|one| Some(one) == stable_part(other))
    }

    /// The tool encodes the state anew, and gives it a serial of its own.
    fn confirms(&self, written: &[u8], stored: &[u8]) -> bool {
        let (Ok(written), Ok(stored)) = (State::read(written), State::read(stored)) else { return false };
        // In a backend that had no state, it also starts a lineage of its own.
        let is_first_version = stored.serial() == Some(1);
        (is_first_version || written.lineage() == stored.lineage() && written.serial() <= stored.serial())
            && compare::differences(&written, &stored).is_empty()
    }

    fn encryption(&self) -> Encryption {
        self.encryption
    }
}

impl LockedBackend for Pushing<'_> {
    fn read(&mut self) -> Result<Vec<u8>, StoreError> {
        lost::or_nothing(self.remote.read())
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), StoreError> {
        if compare::Header::of(bytes).lineage.is_none() {
            return Err(StoreError::Refused(format!(
                "the backend's state has no lineage, so a push could overwrite anyone's work; run `{} apply` first",
                self.remote.tool.name()
            )));
        }
        let upload = self.remote.tool.push(bytes, &self.remote.upload_log);
        self.cautions.extend(upload.lock_warning.map(Notice::from));
        Ok(upload.result?)
    }

    fn release(self: Box<Self>) -> Vec<Notice> {
        self.cautions
    }
}

/// A pulled state without the parts that differ from one pull to the next.
fn stable_part(pulled: &[u8]) -> Option<Value> {
    let mut state: Value = serde_json::from_slice(pulled).ok()?;
    let members = state.as_object_mut()?;
    members.shift_remove("terraform_version");
    members.shift_remove("check_results");
    Some(state)
}
