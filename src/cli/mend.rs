//! `statemend mend`.

use std::collections::HashSet;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::repair::{RepairFlags, carry_out};
use super::{CliError, Outcome, output};
use crate::inspect::FlawKind;
use crate::repair::Mend;
use crate::report::commands;
use crate::session::{Request, Roles, Session};
use crate::tool::Cancel;

#[derive(clap::Args)]
pub struct Arguments {
    /// An address, a whole resource or module, or a pattern with `*`; without it, the whole state
    address: Option<String>,
    /// Mend only this kind of flaw
    #[arg(long, value_name = "KIND", value_parser = kind_parser())]
    only: Option<FlawKind>,
    /// The provider configuration to use in place of a lost one: its alias, or `default`
    #[arg(long, value_name = "ALIAS")]
    provider: Option<String>,
    #[command(flatten)]
    flags: RepairFlags,
}

fn kind_parser() -> impl TypedValueParser<Value = FlawKind> {
    let find = |name: String| FlawKind::ALL.into_iter().find(|kind| kind.name() == name).ok_or("no such kind");
    PossibleValuesParser::new(FlawKind::ALL.map(FlawKind::name)).try_map(find)
}

pub fn run(session: &Session, Arguments { address, only, provider, flags }: Arguments) -> Result<Outcome, CliError> {
    let project = match &address {
        Some(pattern) => session.project_holding(pattern)?,
        None => session.only_project(|_| true)?,
    };
    if session.states()[project].stack().is_some() {
        return Err(CliError::Message("this is a Pulumi stack; use `statemend stack mend`".to_owned()));
    }
    carry_out(session, project, &flags, |base| {
        let chosen = address.map(|pattern| base.select(project, &pattern, Roles::Any)).transpose()?;
        // The instances of a resource share their provider, so they are mended together.
        let resources: Option<HashSet<_>> =
            chosen.map(|all| all.iter().filter_map(|it| Some(it.terraform().ok()?.resource())).collect());
        let (mut entries, caution) = base.inspection().broken_entries(project, &Cancel::default());
        caution.iter().for_each(|caution| output::warn(&caution.worded(commands::word)));
        entries.retain(|entry| {
            let is_chosen = |all: &HashSet<_>| entry.address.terraform().is_ok_and(|it| all.contains(&it.resource()));
            only.is_none_or(|kind| kind == entry.flaw.kind()) && resources.as_ref().is_none_or(is_chosen)
        });
        Ok(Request::one(project, Mend { entries, provider }))
    })
}
