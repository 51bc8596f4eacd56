//! The commands that only a Pulumi stack needs.

use std::sync::Arc;

use indexmap::IndexSet;

use super::repair::{RepairFlags, carry_out};
use super::{CliError, Outcome, output};
use crate::inspect::ProjectId;
use crate::repair::{EndPending, MendStack, Operation, PendingEnd, Unprotect};
use crate::report::commands;
use crate::session::{Request, Session};
use crate::value::text::printable;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show and repair a Pulumi stack's broken rules and pending operations
    #[command(subcommand)]
    Stack(StackCommand),
}

#[derive(clap::Subcommand)]
pub enum StackCommand {
    /// List the broken integrity rules and the pending operations; no network
    Status,
    /// Mend the broken integrity rules that have a safe mend
    Mend {
        #[command(flatten)]
        flags: RepairFlags,
    },
    /// End pending operations the way the tenant shows that they ended
    Settle {
        /// Without it, all of them
        urn: Option<String>,
        /// What a pending creation made, where its inputs do not tell
        #[arg(conflicts_with = "drop")]
        import_id: Option<String>,
        /// Forget the operation without asking the tenant
        #[arg(long)]
        drop: bool,

        #[command(flatten)]
        flags: RepairFlags,
    },
    /// Lift a resource's protection, so that it can be forgotten
    Unprotect {
        urn: String,
        #[command(flatten)]
        flags: RepairFlags,
    },
}

pub fn run(session: &Session, Command::Stack(command): Command) -> Result<Outcome, CliError> {
    let ([_], Some(stack)) = (session.states(), session.states().first().and_then(|state| state.stack())) else {
        return Err(CliError::Message("`statemend stack` works on one Pulumi stack; pass it with --state".to_owned()));
    };
    let (operations, flags): (Vec<Arc<dyn Operation>>, _) = match command {
        StackCommand::Status => return status(session),
        StackCommand::Mend { flags } => (vec![Arc::new(MendStack)], flags),
        StackCommand::Unprotect { urn, flags } => (vec![Arc::new(Unprotect { addresses: vec![urn.into()] })], flags),
        StackCommand::Settle { urn, import_id, drop, flags } => {
            let all = || stack.pending().iter().map(|pending| pending.entry.urn.clone()).collect();
            let urns: IndexSet<String> = urn.map_or_else(all, |urn| [urn].into());
            let end = if drop {
                PendingEnd::Dropped
            } else {
                import_id.map_or(PendingEnd::AsTheTenantShows, PendingEnd::Created)
            };
            (
                urns.into_iter()
                    .map(|urn| Arc::new(EndPending { address: urn.into(), end: end.clone() }) as _)
                    .collect(),
                flags,
            )
        }
    };
    carry_out(session, ProjectId::FIRST, &flags, |_| Ok(Request::new(ProjectId::FIRST, operations)))
}

fn status(session: &Session) -> Result<Outcome, CliError> {
    let overview = session.overview();
    let mut lines = overview.state_problems.iter().map(|problem| problem.worded(commands::word));
    output::print(|out| lines.try_for_each(|line| writeln!(out, "{}", printable(&line))))?;
    if overview.state_problems.is_empty() {
        output::tell("The stack breaks no integrity rule, and no operation is pending.");
    }
    Ok(if overview.issues.is_empty() { Outcome::Done } else { Outcome::Findings })
}
