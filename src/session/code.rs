//! The configuration's half of each repair.

use std::collections::HashMap;

use super::{Project, Request, Session, SessionError};
use crate::repair::{Operation, Repair};
use crate::state::State;
use crate::store::FileEdit;
use crate::tenant::Tenant;

#[derive(Clone, Default)]
pub struct CodeHalf {
    /// Written with the state.
    pub files: Vec<FileEdit>,
    /// Masked text to show: the diff of each file, and code that the operator has to add.
    pub listings: Vec<String>,
}

/// The literal arguments of the project's provider blocks.
pub(super) fn provider_literals(_project: &Project) -> HashMap<Tenant, HashMap<String, String>> {
    HashMap::new()
}

impl Session {
    /// `self` is the session before the repair, and `after` the state after it.
    pub(super) fn code_for(
        &self,
        _request: &Request,
        _operation: &Operation,
        _repair: &mut Repair,
        _after: &State,
    ) -> Result<CodeHalf, SessionError> {
        Ok(CodeHalf::default())
    }
}
