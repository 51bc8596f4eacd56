//! The command line: a file for each command, all of them thin fronts on `session`.

mod adopt;
mod args;
mod browse;
mod change;
mod check;
mod check_code;
mod check_text;
mod compare;
mod demo;
mod explain;
mod history;
mod list;
mod log;
mod manual;
mod mend;
mod output;
mod progress;
mod pulumi;
mod repair;
mod screen;
mod show;
mod snapshot;
mod types;
mod verify;

use std::io;
use std::process::ExitCode;

use args::{Arguments, Command, Global};
use clap::Parser;

use crate::report::commands;
use crate::session::{Session, SessionError};
use crate::store::StoreError;
use crate::value::text::printable_lines;

/// How a command ended, if not with an error.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Done = 0,
    /// Something could not be read or was refused, and the output says what.
    Incomplete = 1,
    Findings = 2,
}

#[derive(Debug)]
enum CliError {
    Session(SessionError),
    Output(io::Error),
    /// The message names the cause and the next step.
    Message(String),
}

impl From<SessionError> for CliError {
    fn from(error: SessionError) -> Self {
        Self::Session(error)
    }
}

impl From<io::Error> for CliError {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

impl From<StoreError> for CliError {
    fn from(error: StoreError) -> Self {
        Self::Session(error.into())
    }
}

pub fn run() -> ExitCode {
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(usage) => {
            usage.print().ok();
            // clap's own code for a usage error is 2, which here means findings.
            return ExitCode::from(u8::from(usage.use_stderr()));
        }
    };
    let secrets = std::sync::Arc::clone(&arguments.global.secrets);
    let message = match dispatch(arguments) {
        Ok(outcome) => return ExitCode::from(outcome as u8),
        Err(CliError::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => return ExitCode::FAILURE,
        Err(CliError::Output(error)) => format!("could not write the output: {error}"),
        Err(CliError::Session(error)) => error.notice(&secrets).worded(commands::word),
        Err(CliError::Message(message)) => secrets.mask(message).to_string(),
    };
    output::tell(format_args!("{}error:{:#} {}", output::BAD, output::BAD, printable_lines(&message)));
    ExitCode::FAILURE
}

fn dispatch(Arguments { global, screen, command }: Arguments) -> Result<Outcome, CliError> {
    if let Some(path) = &global.log {
        global.secrets.add(crate::live::credentials_in(&args::environment()));
        log::start(path, std::sync::Arc::clone(&global.secrets))?;
    }
    match command {
        None => screen::run(&global, screen),
        Some(Command::Demo(arguments)) => demo::run(&global, arguments),
        Some(Command::List(arguments)) => with_session(&global, |session| list::run(session, &arguments)),
        Some(Command::Show(arguments)) => with_session(&global, |session| show::run(session, &arguments)),
        Some(Command::Types(arguments)) => types::run(&arguments),
        Some(Command::Check(arguments)) => {
            with(check::open(&global, &arguments)?, |session| check::run(session, &arguments))
        }
        Some(Command::Browse(arguments)) => browse::run(&global, &arguments),
        Some(Command::Explain(arguments)) => explain::run(&global, &arguments),
        Some(Command::Adopt(arguments)) => adopt::run(&global, arguments),
        Some(Command::Change(command)) => with_session(&global, |session| change::run(session, command)),
        Some(Command::Snapshot(arguments)) => snapshot::run(&global, &arguments),
        Some(Command::Compare(command)) => compare::run(&global, command),
        Some(Command::History(command)) => history::run(&global, command),
        Some(Command::Pulumi(command)) => with_session(&global, |session| pulumi::run(session, command)),
        Some(Command::Manual(command)) => manual::run(command),
    }
}

/// Opens the states for a command.
fn with_session(
    global: &Global,
    command: impl FnOnce(&Session) -> Result<Outcome, CliError>,
) -> Result<Outcome, CliError> {
    with(Session::open(&global.paths(), global.options()?)?, command)
}

fn with(session: Session, command: impl FnOnce(&Session) -> Result<Outcome, CliError>) -> Result<Outcome, CliError> {
    let outcome = command(&session);
    // The process ends next, and freeing a large state piece by piece would only delay that.
    std::mem::forget(session);
    outcome
}

fn runtime() -> Result<tokio::runtime::Runtime, CliError> {
    tokio::runtime::Runtime::new()
        .map_err(|error| CliError::Message(format!("could not start threads: {error}; free some memory")))
}
