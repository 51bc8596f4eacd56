//! `statemend show`.

use super::{CliError, Outcome, output};
use crate::session::Session;
use crate::value::text::printable_json;

#[derive(clap::Args)]
pub struct Arguments {
    /// The resource's address or URN
    address: String,
}

pub fn run(session: &Session, Arguments { address }: &Arguments) -> Result<Outcome, CliError> {
    let shown = session.inspection().stored(session.project_holding(address)?, address)?;
    output::print_plain(&printable_json(&format!("{shown:#}")))?;
    Ok(Outcome::Done)
}
