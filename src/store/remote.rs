//! Any backend of Terraform or OpenTofu, reached through `state pull` and `state push`.
//!
//! Only the push takes the backend's lock. What guards the time before it is the serial: we push exactly one more than
//! we pulled, which the tool refuses once anyone else has written.

use super::backend::{Backend, LockedBackend};
use super::{Location, StoreError, compare};
use crate::state::State;
use crate::tool::{Cancel, Terraform};
use crate::value::Value;

pub struct Remote {
    pub tool: Terraform,
    pub location: Location,
    pub is_encrypted: bool,
}

impl Backend for Remote {
    fn location(&self) -> &Location {
        &self.location
    }

    fn identity(&self) -> String {
        let Location { project, workspace, backend, .. } = &self.location;
        format!("{} {backend} {workspace}", project.canonicalize().as_deref().unwrap_or(project).display())
    }

    fn read(&self) -> Result<Vec<u8>, StoreError> {
        let pulled = self.tool.pull(&Cancel::default())?;
        if pulled.trim_ascii().is_empty() {
            return Err(StoreError::NoState(self.location.project.clone()));
        }
        Ok(pulled)
    }

    fn lock(&self) -> Result<Box<dyn LockedBackend + '_>, StoreError> {
        Ok(Box::new(self))
    }

    fn is_same(&self, one: &[u8], other: &[u8]) -> bool {
        one == other || steady_part(one).is_some_and(|one| Some(one) == steady_part(other))
    }

    /// The tool encodes the state anew, and gives it a serial of its own.
    fn confirms(&self, written: &[u8], stored: &[u8]) -> bool {
        let (Ok(written), Ok(stored)) = (State::read(written), State::read(stored)) else { return false };
        written.lineage() == stored.lineage()
            && written.serial() <= stored.serial()
            && compare::differences(&written, &stored).is_empty()
    }

    fn is_encrypted(&self) -> bool {
        self.is_encrypted
    }
}

impl LockedBackend for &Remote {
    fn read(&mut self) -> Result<Vec<u8>, StoreError> {
        Backend::read(*self)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), StoreError> {
        if State::read(bytes).ok().is_none_or(|state| state.lineage().is_none()) {
            return Err(StoreError::Refused(format!(
                "the backend's state has no lineage, so a push could overwrite anyone's work; run `{} apply` first",
                self.tool.name()
            )));
        }
        Ok(self.tool.push(bytes, &Cancel::default())?)
    }
}

/// A pulled state without the parts that differ from one pull to the next.
fn steady_part(pulled: &[u8]) -> Option<Value> {
    let mut state: Value = serde_json::from_slice(pulled).ok()?;
    let members = state.as_object_mut()?;
    members.shift_remove("terraform_version");
    members.shift_remove("check_results");
    Some(state)
}
