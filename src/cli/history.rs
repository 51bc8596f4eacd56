//! `statemend history`, `rollback` and `recover`.

use std::io::{self, IsTerminal, Write};

use jiff::{Span, Timestamp};
use serde_json::json;

use super::args::Global;
use super::output::{self, CAUTION, FAINT, STRONG};
use super::{CliError, Outcome, repair};
use crate::inspect::ProjectId;
use crate::session::{Journal, Rollback, Session};
use crate::store::{HistoryEntry, Interrupted, Recovery, Retention};
use crate::value::text::{counted, printable, printable_json};

/// How old a write must be for `--prune` alone to remove it.
const DEFAULT_AGE_DAYS: i64 = 30;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the writes that statemend has made to this state
    History {
        #[arg(long, value_enum, default_value_t)]
        format: Format,
        /// Remove old writes with their backups, which hold the state's secrets; by default those older than 30 days
        #[arg(long)]
        prune: bool,
        /// With --prune, keep the newest N writes; 0 removes them all
        #[arg(long, value_name = "N", requires = "prune")]
        keep: Option<usize>,
        /// With --prune, remove only writes older than this, such as 12h, 7d or 2w
        #[arg(long, value_name = "DURATION", requires = "prune", value_parser = parse_age)]
        older_than: Option<Timestamp>,
    },
    /// Return the state and the files to just before a write
    Rollback {
        /// The write's number in `history`; without it, the last
        #[arg(value_name = "N")]
        number: Option<u32>,
        /// Write it, without a prompt
        #[arg(long)]
        write: bool,
        /// Go on although it also discards what an apply or a person has written since
        #[arg(long)]
        discard_newer: bool,
    },
    /// Show a write that was interrupted, and finish it or restore what was there
    Recover {
        /// Complete the write
        #[arg(long)]
        finish: bool,
        /// Put back what was there before it
        #[arg(long, conflicts_with = "finish")]
        restore: bool,
    },
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

pub fn run(global: &Global, command: Command) -> Result<Outcome, CliError> {
    let [path] = &global.paths()[..] else {
        return Err(CliError::Message("each state has a history of its own; pass just one with --state".to_owned()));
    };
    let journal = || Ok::<_, CliError>(Journal::open(path, &global.options()?)?);
    match command {
        Command::History { format, prune: false, .. } => list(&journal()?, format),
        Command::History { format, prune: true, keep, older_than } => {
            let since = if keep.is_none() {
                older_than.or_else(|| ago(Span::new().days(DEFAULT_AGE_DAYS)))
            } else {
                older_than
            };
            prune(&journal()?, Retention { newest: keep.unwrap_or(0), since }, format)
        }
        Command::Rollback { number, write, discard_newer } => {
            // An earlier rollback may have removed the state.
            roll_back(&Session::open_or_start(&global.paths(), global.options()?)?, number, write, discard_newer)
        }
        Command::Recover { finish: true, .. } => recover(&journal()?, Some(Recovery::Finish)),
        Command::Recover { restore: true, .. } => recover(&journal()?, Some(Recovery::Restore)),
        Command::Recover { .. } => recover(&journal()?, None),
    }
}

/// For a state that is too torn for the UI to open: shows each interrupted write on the terminal, and asks what to do.
/// Says whether any was recovered, so that opening is worth another try.
pub fn offer_recovery(global: &Global) -> Result<bool, CliError> {
    let options = global.options()?;
    if options.read_only || !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Ok(false);
    }
    let mut has_recovered = false;
    for path in global.paths() {
        let journal = Journal::open(&path, &options)?;
        let Some(interrupted) = journal.interrupted()? else { continue };
        output::print(|out| write_interrupted(out, &interrupted))?;
        output::tell(
            "\nType `finish` to complete this write, `restore` to put back what was there, or Enter to leave it.",
        );
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        let how = match answer.trim().to_lowercase().as_str() {
            "finish" => Recovery::Finish,
            "restore" => Recovery::Restore,
            _ => continue,
        };
        // The UI would hide what was left alone, so it does not start.
        if end_write(&journal, how)? != Outcome::Done {
            return Err(CliError::Message("the recovery needs your attention; see above".to_owned()));
        }
        has_recovered = true;
    }
    Ok(has_recovered)
}

/// The time that lies a duration such as `7d` in the past.
fn parse_age(text: &str) -> Result<Timestamp, String> {
    let span = text.parse::<Span>().ok().filter(|span| !span.is_negative());
    span.and_then(ago).ok_or_else(|| "give a duration such as 12h, 7d or 2w".to_owned())
}

fn ago(span: Span) -> Option<Timestamp> {
    Some(jiff::ZonedDateTime::now().checked_sub(span).ok()?.timestamp())
}

fn prune(journal: &Journal, retention: Retention, format: Format) -> Result<Outcome, CliError> {
    let pruned = journal.prune(retention)?;
    match format {
        Format::Json => {
            let report = json!({"format_version": 1, "removed": pruned.removed, "kept": pruned.kept});
            output::print_plain(&printable_json(&format!("{report:#}")))?;
        }
        Format::Text => output::print(|out| pruned.removed.iter().try_for_each(|entry| write_entry(out, entry)))?,
    }
    output::tell(format_args!("Removed {} and kept {}.", counted(pruned.removed.len(), "write"), pruned.kept));
    if pruned.removed.is_empty() && pruned.kept > 0 {
        output::tell("`statemend history --prune --keep 0` removes every finished write.");
    }
    warn_if_interrupted(journal)
}

fn list(journal: &Journal, format: Format) -> Result<Outcome, CliError> {
    let entries = journal.entries()?;
    match format {
        Format::Json => {
            let with_backup = |entry| {
                let mut write = json!(entry);
                write["backup"] = json!(journal.backup(entry).map(|path| path.display().to_string()));
                write
            };
            let writes: Vec<_> = entries.iter().map(with_backup).collect();
            output::print_plain(&printable_json(&format!("{:#}", json!({"format_version": 1, "writes": writes}))))?;
        }
        Format::Text if entries.is_empty() => {
            output::tell(format_args!("statemend has not written to {}.", printable(&journal.location().name)));
        }
        Format::Text => output::print(|out| {
            entries.iter().try_for_each(|entry| {
                write_entry(out, entry)?;
                let backup = journal.backup(entry).map(|path| path.display().to_string());
                backup.map_or(Ok(()), |path| writeln!(out, "  {FAINT}backup: {}{FAINT:#}", printable(&path)))
            })
        })?,
    }
    warn_if_interrupted(journal)
}

fn warn_if_interrupted(journal: &Journal) -> Result<Outcome, CliError> {
    if journal.interrupted()?.is_some() {
        output::warn("A later write was interrupted; `statemend recover` finishes or undoes it.");
    }
    Ok(Outcome::Done)
}

fn write_entry(out: &mut dyn Write, entry: &HistoryEntry) -> io::Result<()> {
    let (time, user) = (entry.time.strftime("%F %T UTC"), printable(&entry.user));
    write!(out, "{STRONG}write {}{STRONG:#}  {time}  {user}", entry.number)?;
    match entry.serial_before.zip(entry.serial_after) {
        _ if entry.abandoned => writeln!(out, "  interrupted, and undone"),
        Some((before, after)) if entry.changes_state => writeln!(out, "  serial {before} -> {after}"),
        _ => writeln!(out),
    }?;
    entry.summary.iter().try_for_each(|line| writeln!(out, "  {}", printable(line)))
}

fn roll_back(session: &Session, number: Option<u32>, write: bool, discard_newer: bool) -> Result<Outcome, CliError> {
    let rollback = session.plan_rollback(ProjectId::FIRST, number)?;
    output::print(|out| write_rollback(out, &rollback))?;
    if !rollback.is_change() {
        output::tell("Nothing to do.");
    } else if !write {
        output::tell("Nothing was written. Add --write to write it.");
    } else if rollback.discards_others_work() && !discard_newer {
        return Err(CliError::Message(
            "others have written since, so nothing was rolled back. Make the opposite repair instead, or add \
             --discard-newer to discard their work too"
                .to_owned(),
        ));
    } else {
        repair::tell_written(&session.roll_back(&rollback)?, rollback.project);
    }
    Ok(Outcome::Done)
}

fn write_rollback(out: &mut dyn Write, rollback: &Rollback) -> io::Result<()> {
    write!(out, "{STRONG}roll back{STRONG:#} ")?;
    write_entry(out, rollback.entry())?;
    writeln!(out)?;
    rollback.changes.iter().try_for_each(|line| writeln!(out, "  {}", printable(line)))?;
    rollback.warnings().iter().try_for_each(|line| writeln!(out, "{CAUTION}note:{CAUTION:#} {}", printable(line)))
}

fn recover(journal: &Journal, how: Option<Recovery>) -> Result<Outcome, CliError> {
    let Some(interrupted) = journal.interrupted()? else {
        output::tell("No write was interrupted.");
        return Ok(Outcome::Done);
    };
    output::print(|out| write_interrupted(out, &interrupted))?;
    let Some(how) = how else {
        output::tell("Nothing was changed. --finish completes the write, and --restore puts back what was there.");
        return Ok(Outcome::Findings);
    };
    end_write(journal, how)
}

fn end_write(journal: &Journal, how: Recovery) -> Result<Outcome, CliError> {
    let recovered = journal.recover(how)?;
    output::tell(printable(&recovered.summary()));
    recovered.cautions.iter().for_each(output::warn_of);
    Ok(if recovered.is_complete() { Outcome::Done } else { Outcome::Incomplete })
}

fn write_interrupted(out: &mut dyn Write, interrupted: &Interrupted) -> io::Result<()> {
    write!(out, "{CAUTION}interrupted{CAUTION:#} ")?;
    write_entry(out, &interrupted.entry)?;
    writeln!(out)?;
    let mut parts = interrupted.parts().into_iter();
    parts.try_for_each(|(name, progress)| writeln!(out, "  {}: {}", printable(&name), progress.describe()))
}
