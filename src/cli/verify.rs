//! `--verify` and `--via-provider`: the parts of commands that run the user's own tool.

use super::CliError;
use crate::inspect::Finding;
use crate::repair::Operation;
use crate::session::Session;

pub fn rehearse(_staged: &Session, _project: usize) -> Result<(), CliError> {
    Err(CliError::Message("--verify is not built yet".to_owned()))
}

pub fn read_via_provider(_session: &Session, _findings: &mut [Finding]) -> Result<(), CliError> {
    Err(CliError::Message("--via-provider is not built yet".to_owned()))
}

/// Has the provider work out a rebind or an import, where that is asked for or the catalog lacks the type.
pub fn through_provider(
    _session: &Session,
    _project: usize,
    operation: Operation,
    _is_asked: bool,
) -> Result<Operation, CliError> {
    Ok(operation)
}
