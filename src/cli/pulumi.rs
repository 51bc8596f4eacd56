//! The commands that only a Pulumi stack needs.

use super::{CliError, Outcome};
use crate::session::Session;

#[derive(clap::Subcommand)]
pub enum Command {}

pub fn run(_session: &Session, command: Command) -> Result<Outcome, CliError> {
    match command {}
}
