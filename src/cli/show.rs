//! `statemend show`.

use super::{CliError, Outcome, output};
use crate::inspect::mask_for;
use crate::session::{Session, SessionError};
use crate::value::Path;
use crate::value::text::printable_json;

#[derive(clap::Args)]
pub struct Arguments {
    /// The resource's address or URN
    address: String,
}

pub fn run(session: &Session, Arguments { address }: &Arguments) -> Result<Outcome, CliError> {
    let project = session.project_holding(address)?;
    let resource = session.states()[project].find(address).map_err(SessionError::from)?;
    let shown = mask_for(session.secrets(), &resource.type_name, Some(resource), &[])
        .hide(&Path::default(), resource.attributes());
    output::print_plain(&printable_json(&format!("{shown:#}")))?;
    Ok(Outcome::Done)
}
