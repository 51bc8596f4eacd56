//! The commands that only a Pulumi stack needs.

use super::change::{Ending, carry_out};
use super::{CliError, Outcome, output};
use crate::repair::{Operation, StackOperation};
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
        ending: Ending,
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
        /// Go on although hardly any stored ID exists in this tenant
        #[arg(long)]
        confirm_tenant: bool,
        #[command(flatten)]
        ending: Ending,
    },
    /// Lift a resource's protection, so that it can be forgotten
    Unprotect {
        urn: String,
        #[command(flatten)]
        ending: Ending,
    },
}

pub fn run(session: &Session, Command::Stack(command): Command) -> Result<Outcome, CliError> {
    let ([_], Some(stack)) = (session.states(), session.states().first().and_then(|state| state.stack())) else {
        return Err(CliError::Message("`statemend stack` works on one Pulumi stack; pass it with --state".to_owned()));
    };
    let tenant_confirmed = matches!(command, StackCommand::Settle { confirm_tenant: true, .. });
    let (operations, ending) = match command {
        StackCommand::Status => return status(session),
        StackCommand::Mend { ending } => (vec![StackOperation::Mend], ending),
        StackCommand::Unprotect { urn, ending } => (vec![StackOperation::Unprotect { address: urn }], ending),
        StackCommand::Settle { urn, import_id, drop, ending, .. } => {
            let all = || stack.pending().iter().map(|pending| pending.entry.urn.clone()).collect();
            let urns: indexmap::IndexSet<String> = urn.map_or_else(all, |urn| [urn].into());
            let settle = |address| match drop {
                true => StackOperation::Drop { address },
                false => StackOperation::Settle { address, import_id: import_id.clone() },
            };
            (urns.into_iter().map(settle).collect(), ending)
        }
    };
    let request = Request::new(0, operations.into_iter().map(Operation::Stack).collect());
    carry_out(session, Request { tenant_confirmed, ..request }, &ending)
}

fn status(session: &Session) -> Result<Outcome, CliError> {
    let lines = session.state_problems();
    output::print(|out| lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line))))?;
    if lines.is_empty() {
        output::tell("The stack breaks no integrity rule, and no operation is pending.");
    }
    Ok(if session.stack_issues().is_empty() { Outcome::Done } else { Outcome::Findings })
}

/// Prints the staged imports as a document for `pulumi import --file`.
pub fn export(session: &Session, project: usize) -> Result<Outcome, CliError> {
    let file = session.pulumi_import_file(project)?;
    output::print_plain(&file.text)?;
    file.notes.iter().for_each(|note| output::warn(note));
    Ok(Outcome::Done)
}
