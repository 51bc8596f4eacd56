//! `statemend compare` and `restore`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::args::{Format, Global};
use super::output::{self, CAUTION, FAINT, STRONG};
use super::repair::{RepairFlags, carry_out};
use super::snapshot::{open_tenant, with_spinner};
use super::{CliError, Outcome, runtime};
use crate::compare::{Difference, Report, Verdict};
use crate::repair::Restore;
use crate::report::{commands, comparison, named_value};
use crate::session::{Filter, Named, Request, Session, Version};
use crate::value::text::{counted, listed, printable, shell_word};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Compare the state with another version of it, or the tenant with a snapshot
    Compare {
        /// A state file, a backup, `show -json` output, a project folder, a number from `history`, or a snapshot
        other: PathBuf,
        /// Only addresses, and against a snapshot also types and names, that contain this text, or that match it if it has a `*`
        filter: Option<String>,
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Bring entries back from another version of the state, even if this one is empty, cut off or missing
    Restore {
        /// A state file, a backup, a project folder, or a number from `history`
        other: PathBuf,
        /// An address, a whole resource or module, or a pattern with `*`; without any, all that the tenant backs
        #[arg(value_name = "ADDRESS")]
        addresses: Vec<String>,
        /// Go on although the other state has another lineage
        #[arg(long)]
        confirm_lineage: bool,
        #[command(flatten)]
        flags: RepairFlags,
    },
}

pub fn run(global: &Global, command: Command) -> Result<Outcome, CliError> {
    match command {
        Command::Compare { other, filter, format } => compare(global, &other, filter.as_deref(), format),
        Command::Restore { other, addresses, confirm_lineage, flags } => {
            let (session, version) = open_version(global, Named::read(&other, &global.options()?)?)?;
            if let Some(damage) = session.damage(version.project) {
                output::warn(&format!("The stored state is {damage}, so this starts from no resources."));
            }
            let restore = Restore { from: version.other, patterns: addresses, is_lineage_confirmed: confirm_lineage };
            carry_out(&session, version.project, &flags, |_| Ok(Request::one(version.project, restore)))
        }
    }
}

fn open_version(global: &Global, named: Named) -> Result<(Session, Version), CliError> {
    Ok(Session::open_for_rescue(&global.paths(), global.options()?)?.with_version(named)?)
}

fn compare(global: &Global, other: &Path, filter: Option<&str>, format: Format) -> Result<Outcome, CliError> {
    let options = global.options()?;
    let named = Named::read(other, &options)?;
    if let Some(saved) = named.snapshot(&options)? {
        let (session, wanted) = (open_tenant(global)?, Filter::new(filter));
        let report = with_spinner(&session, session.inspection().compare_with_snapshot(&saved, &wanted))?;
        return finish(&report, filter, format, None);
    }
    let (session, version) = open_version(global, named)?;
    let report = runtime()?.block_on(session.inspection().compare_with_version(&version, &Filter::new(filter)));
    let mut advice = None;
    if report.restorable_count() > 0 && filter.is_none() {
        let has_other_lineage = Restore::has_other_lineage(&session.states()[version.project], &version.other);
        let states = global.state.iter().map(|path| format!(" -s {}", shell_word(&path.to_string_lossy())));
        let command =
            format!("statemend restore {}{}", shell_word(&other.to_string_lossy()), String::from_iter(states));
        advice = Some(command).filter(|_| !has_other_lineage);
    }
    finish(&report, filter, format, advice)
}

fn finish(report: &Report, filter: Option<&str>, format: Format, advice: Option<String>) -> Result<Outcome, CliError> {
    let differs = report.differences().next().is_some();
    if let Some(filter) =
        filter.filter(|_| !differs && report.same == 0 && report.unread.is_empty() && !report.is_incomplete)
    {
        return Err(CliError::Message(format!("nothing on either side matches {filter}; leave it out to compare all")));
    }
    report.warnings.iter().for_each(output::warn_of);
    match format {
        Format::Text => output::print(|out| write_text(out, report, advice))?,
        Format::Json => output::print_plain(&comparison::json(report))?,
        Format::Markdown => output::print_plain(&comparison::markdown(report))?,
    }
    Ok(match (report.is_incomplete, differs) {
        (true, _) => Outcome::Incomplete,
        (false, true) => Outcome::Findings,
        (false, false) => Outcome::Done,
    })
}

fn write_text(out: &mut dyn Write, report: &Report, advice: Option<String>) -> io::Result<()> {
    for (side, title) in report.against.sides().into_iter().zip([&report.here, &report.other]) {
        writeln!(out, "{FAINT}{side:5}  {}{FAINT:#}", printable(title))?;
    }
    // A run of bare entries that share a verdict is one block, so that a lost module takes a line for each resource.
    let differences: Vec<&Difference> = report.differences().map(|difference| &**difference).collect();
    let are_alike = |one: &&Difference, other: &&Difference| {
        let facts = |it: &Difference| (it.changes.is_empty(), it.side, it.verdict, it.remark.clone());
        one.changes.is_empty() && facts(one) == facts(other)
    };
    for block in differences.chunk_by(are_alike) {
        writeln!(out)?;
        for difference in block {
            let (side, title) = (report.against.words(difference.side), difference.title());
            let mark = if difference.is_security { "  (security)" } else { "" };
            writeln!(out, "{CAUTION}{side}{CAUTION:#}  {STRONG}{}{STRONG:#}{mark}", printable(&title))?;
        }
        block.last().map_or(Ok(()), |difference| write_details(out, report, difference))?;
    }
    for unread in report.unread.iter() {
        writeln!(out, "\n{CAUTION}not compared{CAUTION:#}  {}", printable(&listed(&unread.subjects)))?;
        writeln!(out, "  {}", printable(&unread.why.worded(commands::word)))?;
    }
    writeln!(out, "\n{STRONG}{}{STRONG:#}", report.summary_line())?;
    advice.map_or(Ok(()), |command| {
        let count = counted(report.restorable_count(), "resource");
        writeln!(out, "The tenant backs the other version of {count}. To preview the restore:")?;
        writeln!(out, "  {FAINT}$ {command}{FAINT:#}")
    })
}

fn write_details(out: &mut dyn Write, report: &Report, difference: &Difference) -> io::Result<()> {
    let remark =
        difference.remark.as_ref().map(|remark| format!("{}.", remark.worded(commands::word).trim_end_matches('.')));
    let sentences: Vec<&str> = difference.verdict_sentence().into_iter().chain(remark.as_deref()).collect();
    if !sentences.is_empty() {
        writeln!(out, "  {}", printable(&sentences.join(" ")))?;
    }
    for change in &difference.changes {
        writeln!(out, "  ~ {}", printable(&change.subject.to_string()))?;
        let values = [(&change.here, Verdict::Here), (&change.other, Verdict::Other)];
        for (side, (value, own)) in report.against.sides().into_iter().zip(values) {
            let mark = if change.verdict == Some(own) { "  <- the tenant" } else { "" };
            writeln!(out, "      {side:5}  {}{STRONG}{mark}{STRONG:#}", named_value(value, &difference.names))?;
        }
    }
    if !difference.unchecked.is_empty() {
        writeln!(out, "  {FAINT}unchecked: {}{FAINT:#}", printable(&listed(&difference.unchecked)))?;
    }
    Ok(())
}
