//! `--verify` and `--via-provider`: the parts of commands that run the user's own tool.

use super::output::{self, STRONG};
use super::{CliError, runtime};
use crate::inspect::{Finding, ProjectId};
use crate::session::{Session, SessionError, ViaProvider};
use crate::tool::{Cancel, platform};
use crate::value::text::printable;

/// Shows the rehearsal, and refuses unless it is clean.
pub fn rehearse(staged: &Session, project: ProjectId) -> Result<(), CliError> {
    let rehearsal = cancellable("Rehearsing on a private copy of the state", |cancel| {
        ViaProvider::new(staged, project, cancel)?.rehearse()
    })?;
    output::print(|out| {
        writeln!(out, "\n{STRONG}the next {} plan, without -> with this repair{STRONG:#}", printable(&rehearsal.tool))?;
        rehearsal.lines().iter().try_for_each(|line| writeln!(out, "  {}", printable(line)))
    })?;
    let objections = rehearsal.objections();
    if objections.is_empty() {
        output::tell("The plan is clean for what this touches.");
        return Ok(());
    }
    Err(CliError::Message(format!(
        "the plan would not be clean, so nothing was written. Change the configuration to match, or leave out --verify:\n  {}",
        objections.join("\n  ")
    )))
}

pub fn read_via_provider(session: &Session, findings: &mut [Finding]) -> Result<(), CliError> {
    cancellable("Reading through the provider", |cancel| ViaProvider::read(session, findings, cancel))
}

/// Ctrl-C would otherwise end the process with the tool still running, and its scratch space full of secrets.
pub fn cancellable<T>(title: &str, work: impl FnOnce(&Cancel) -> Result<T, SessionError>) -> Result<T, CliError> {
    let (runtime, cancel) = (runtime()?, Cancel::default());
    let stop = runtime.block_on(async { platform::stop_requested() })?;
    let switch = cancel.clone();
    runtime.spawn(async move {
        stop.await;
        switch.cancel();
    });
    output::tell(format_args!("{title}..."));
    let done = work(&cancel)?;
    if cancel.is_cancelled() { Err(SessionError::Cancelled.into()) } else { Ok(done) }
}
