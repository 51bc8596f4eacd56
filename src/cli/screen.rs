//! `statemend` with no command: the terminal UI.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use super::args::Global;
use super::{CliError, Outcome, history, output, runtime};
use crate::session::{Options, Session, SessionError};
use crate::store::StoreError;
use crate::tui;
use crate::value::text::printable;

#[derive(clap::Args, Clone, Default)]
#[group(id = "screen")]
pub struct Arguments {
    /// Show this plan beside the state and the tenant
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    /// Open every root module, Terragrunt unit and Pulumi project below the folder
    #[arg(long)]
    pub recursive: bool,
}

pub fn run(global: &Global, arguments: Arguments) -> Result<Outcome, CliError> {
    match open(&global.paths(), global.options()?, arguments.clone()) {
        Err(CliError::Session(SessionError::Store(StoreError::NoState(_)))) if global.state.is_empty() => {
            open(&[], global.options()?, arguments)
        }
        Err(CliError::Session(SessionError::Store(StoreError::Interrupted))) if history::offer_recovery(global)? => {
            open(&global.paths(), global.options()?, arguments)
        }
        Err(CliError::Session(SessionError::Store(error))) if error.is_loss() && io::stdout().is_terminal() => {
            let mut options = global.options()?;
            options.store.allows_lost = true;
            open(&global.paths(), options, arguments)
        }
        other => other,
    }
}

/// Runs the UI on these states until the operator quits. With none, it browses the tenant.
pub fn open(paths: &[PathBuf], options: Options, arguments: Arguments) -> Result<Outcome, CliError> {
    let session =
        if arguments.recursive { Session::open_below(paths, options) } else { Session::open(paths, options) }?;
    if !io::stdout().is_terminal() {
        return Err(CliError::Message("the UI needs a terminal; in a script, use `statemend check`".to_owned()));
    }
    let start = tui::Start { plan: arguments.plan, folder: PathBuf::new() };
    let exit = tui::run(runtime()?, session, start)
        .map_err(|error| CliError::Message(format!("the terminal failed: {error}; open another and run again")))?;
    exit.messages.iter().for_each(|line| output::tell(printable(line)));
    Ok(if exit.by_operator { Outcome::Done } else { Outcome::Incomplete })
}
