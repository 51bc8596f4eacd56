//! `statemend demo`.

use super::args::Global;
use super::{CliError, Outcome};

#[derive(clap::Args)]
pub struct Arguments {}

pub fn run(_global: &Global, _arguments: Arguments) -> Result<Outcome, CliError> {
    Err(CliError::Message("the demo is not built yet".to_owned()))
}
