//! Next steps as commands and flags, for the command line and for saved reports.

use super::Report;
use crate::hint::Hint;
use crate::inspect::{Finding, ProjectId, Status};
use crate::repair::{Prescription, StateIssue};
use crate::value::text::shell_word;

pub fn word(hint: Hint) -> &'static str {
    match hint {
        Hint::OpenState => "Run statemend in an initialised project's folder, or pass that with --state.",
        Hint::OpenStateOrDemo => {
            "`statemend adopt` makes one from the tenant. Or pass a state file or a project folder with --state, or try `statemend demo`."
        }
        Hint::OpenOneState => "Pass just one with --state.",
        Hint::OpenAsPlan => "Give it to `statemend explain`, or to the UI with --plan.",
        Hint::OpenAsState => "`statemend check -s FILE` reads a state.",
        Hint::NameProgram => "--program names the program to run.",
        Hint::NameWorkspace => "Name one with --workspace, or for Pulumi --stack.",
        Hint::AllowClearBackups => "Pass --clear-backups to allow that in statemend's private folder.",
        Hint::AllowWrites => "Run it again without --read-only.",
        Hint::GoOnline => "Leave out --offline and --snapshot.",
        Hint::ReadEverything => "Changes may be missed; leave out --since to read everything.",
        Hint::ListAddresses => "`statemend list` shows its addresses.",
        Hint::ShowAttributes => "`statemend show` lists the attributes.",
        Hint::ShowDifferences => "`statemend check` shows the paths that differ.",
        Hint::FindUnmanaged => "`statemend check --unmanaged` finds it.",
        Hint::ListHistory => "`statemend history` lists the writes.",
        Hint::ListStackProblems => "`statemend stack status` lists the pending operations.",
        Hint::ReadViaProvider => "`statemend check --via-provider` reads it through the provider.",
        Hint::CompareCopy => "`statemend compare FILE` shows what a copy holds, and `statemend restore FILE` takes it.",
        Hint::CompareVersions => "Pass just one with --state, and give the other to `statemend compare`.",
        Hint::RestoreByName => "To take one all the same, add its address to `statemend restore`.",
        Hint::ConfirmLineage => "If it is a copy of this one, confirm that with --confirm-lineage.",
        Hint::Accept => "`statemend accept` takes it in.",
        Hint::RenameKeys => "Add --rename-keys; once this is written, `statemend move` to the new key does the same.",
        Hint::SetValue => "Give it a value with `statemend set`.",
        Hint::Rebind => "Use `statemend rebind`.",
        Hint::RebindOrForget => "Use `statemend rebind` with its new ID, or `statemend forget`.",
        Hint::PickCandidate => "Give `statemend rebind` the address and the ID that you mean.",
        Hint::MoveInstead => "Use `statemend move` on that one instead.",
        Hint::ImportViaProvider => "Import it with --via-provider.",
        Hint::ChooseProvider => "Choose one with --provider.",
        Hint::Adopt => "`statemend adopt` searches everything.",
        Hint::AdoptAsBlocks => "`statemend adopt --export` writes them there.",
        Hint::LeaveOutPeople => "--no-people leaves them out.",
        Hint::MendStack => "Run `statemend stack mend` first.",
        Hint::SettleStack => "Once none runs, `statemend stack settle` asks the tenant how that ended.",
        Hint::NameOrDropPending => "Give `statemend stack settle` the object's import ID, or --drop.",
        Hint::DropPending => "`statemend stack settle --drop` forgets the operation.",
        Hint::Unprotect => "If it really should go, lift that first with `statemend stack unprotect`.",
        Hint::ConfirmTenant => "If it is the right one, confirm that with --confirm-tenant.",
        Hint::SaveRepairFile => "Save a repair file with --out instead.",
        Hint::WriteWithCode => "Use --write, without --state-only.",
        Hint::StateOnly => "If the repair also changes the state, --state-only writes just that part.",
        Hint::Reload => "The same command replays it on what is stored now.",
        Hint::Recover => "Run `statemend recover` to finish it or to restore what was there.",
    }
}

/// A command on one project. It names the root and the workspace, so that it cannot act on another state.
pub fn command_in(report: &Report, project: ProjectId, arguments: &str) -> String {
    let root = report.root(project).filter(|root| *root != ".").map(|root| ("--state", root));
    let options = root.into_iter().chain(report.options.iter().map(|(name, value)| (*name, value.as_str())));
    let options: String = options.map(|(name, value)| format!(" {name} {}", shell_word(value))).collect();
    format!("statemend {arguments}{options}")
}

/// The command that ends a flaw of a state.
pub fn command_for_issue(report: &Report, issue: &StateIssue) -> Option<String> {
    let arguments = match issue.prescription.as_ref()? {
        Prescription::Mend { kind, address: None } => format!("mend --only {}", kind.name()),
        Prescription::Mend { kind, address: Some(it) } => format!("mend --only {} {}", kind.name(), shell_word(it)),
        Prescription::Unset { address, path } => {
            format!("unset {} {}", shell_word(address), shell_word(&path.to_string()))
        }
        Prescription::Move { from, to } => format!("move {} {}", shell_word(from), shell_word(to)),
        Prescription::MendStack => "stack mend".to_owned(),
        Prescription::Settle(urn) => format!("stack settle {}", shell_word(urn)),
    };
    Some(command_in(report, issue.project, &arguments))
}

/// The command after which the next plan undoes drift that the provider's refresh misses.
pub fn restoring_command_for(report: &Report, finding: &Finding) -> Option<String> {
    let target = finding.target().filter(|_| finding.forecast.can_be_restored)?;
    Some(command_in(report, target.project, &format!("accept {} --state-only", shell_word(&target.address))))
}

/// The command that mends a finding.
pub fn command_for(report: &Report, finding: &Finding) -> Option<String> {
    let address = shell_word(finding.address()?);
    let arguments = match (finding.status, finding.candidates.as_slice()) {
        // The command opens one root, and so does not know which other candidates the other roots hold.
        (Status::IdChanged, [only]) if only.certain && report.names_roots => {
            format!("rebind {address} {}", shell_word(&only.id))
        }
        (Status::IdChanged, [only]) if only.certain => format!("rebind {address}"),
        (Status::IdChanged, _) => format!("rebind {address} ID"),
        (Status::Missing, _) => format!("forget {address}"),
        (Status::Drifted, _) if finding.tenant.is_none() => format!("accept {address} --via-provider"),
        (Status::Drifted, _) => format!("accept {address}"),
        (Status::InSync, _) if finding.tainted => format!("untaint {address}"),
        _ => return None,
    };
    Some(command_in(report, finding.project()?, &arguments))
}
