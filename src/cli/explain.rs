//! `statemend explain`.

use super::args::{Format, Global};
use super::{CliError, Outcome};
use crate::session::Session;

#[derive(clap::Args)]
pub struct Arguments {
    /// A saved plan, or the output of `show -json` for one
    plan: std::path::PathBuf,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(_global: &Global, _arguments: &Arguments) -> Result<Outcome, CliError> {
    Err(CliError::Message("explain is not built yet".to_owned()))
}

/// `--export`.
pub fn export(_staged: &Session, _project: usize) -> Result<Outcome, CliError> {
    Err(CliError::Message("--export is not built yet".to_owned()))
}
