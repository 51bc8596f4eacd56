//! `statemend history`, `rollback` and `recover`.

use super::args::Global;
use super::{CliError, Outcome};

#[derive(clap::Subcommand)]
pub enum Command {}

pub fn run(_global: &Global, command: Command) -> Result<Outcome, CliError> {
    match command {}
}
