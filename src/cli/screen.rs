//! `statemend` with no command: the terminal UI.

use std::path::PathBuf;

use super::args::Global;
use super::{CliError, Outcome};
use crate::session::Options;

#[derive(clap::Args, Default)]
#[group(id = "screen")]
pub struct Arguments {
    /// Show this plan beside the state and the tenant
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
}

pub fn run(global: &Global, arguments: Arguments) -> Result<Outcome, CliError> {
    open(&global.paths(), global.options()?, arguments)
}

/// Runs the UI on these states until the operator quits.
pub fn open(_paths: &[PathBuf], _options: Options, _arguments: Arguments) -> Result<Outcome, CliError> {
    Err(CliError::Message("the UI is not built yet".to_owned()))
}
