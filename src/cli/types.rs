//! `statemend types`.

use serde_json::json;

use super::args::Format;
use super::{CliError, Outcome, output};
use crate::catalog::{self, OneOff, ResourceType};
use crate::report;
use crate::state::Dialect;
use crate::tenant::Service;

#[derive(clap::Args)]
pub struct Arguments {
    /// Markdown also says what is not compared
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(arguments: &Arguments) -> Result<Outcome, CliError> {
    let types = || Service::ALL.into_iter().flat_map(|service| catalog::types(service, Dialect::Terraform));
    let one_offs = || Service::ALL.into_iter().flat_map(catalog::one_offs);
    let text = match arguments.format {
        Format::Markdown => report::types_page(),
        Format::Json => {
            let entry = |found: &ResourceType| {
                let (compared, attributes) = found.compared_count();
                json!({"type": found.name, "compared": compared, "attributes": attributes})
            };
            let action = |action: &OneOff| json!({"type": action.name, "does": action.does});
            let (types, actions): (Vec<_>, Vec<_>) = (types().map(entry).collect(), one_offs().map(action).collect());
            format!("{:#}", json!({"format_version": 1, "types": types, "one_off_actions": actions}))
        }
        Format::Text => {
            let width = types().map(|found| found.name.len()).max().unwrap_or(0);
            let line = |found: &ResourceType| {
                let (compared, all) = found.compared_count();
                format!("{:width$} {compared:3} of {all} attributes compared\n", found.name)
            };
            let action = |action: &OneOff| format!("{:width$} one-off action: it {}\n", action.name, action.does);
            types().map(line).chain(one_offs().map(action)).collect()
        }
    };
    output::print_plain(&text)?;
    Ok(Outcome::Done)
}
