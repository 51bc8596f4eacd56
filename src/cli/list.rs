//! `statemend list`.

use super::{CliError, Outcome, output};
use crate::session::{Filter, Session};
use crate::value::text::printable;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only addresses that contain this text, or that match it if it has a `*`
    filter: Option<String>,
}

pub fn run(session: &Session, arguments: &Arguments) -> Result<Outcome, CliError> {
    let filter = arguments.filter.as_deref().map(|text| Filter::new(Some(text)));
    let addresses = session.states().iter().flat_map(|state| state.resources()).map(|resource| &resource.address);
    let mut text = String::new();
    for address in addresses.filter(|address| filter.as_ref().is_none_or(|filter| filter.matches(address))) {
        text.push_str(&printable(address));
        text.push('\n');
    }
    output::print_plain(&text)?;
    Ok(Outcome::Done)
}
