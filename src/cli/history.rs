//! `statemend history`, `rollback` and `recover`.

use std::io::{self, Write};

use serde_json::json;

use super::args::Global;
use super::output::{self, CAUTION, FAINT, STRONG};
use super::{CliError, Outcome, with_session};
use crate::session::{Journal, Rollback, Session};
use crate::store::{HistoryEntry, Interrupted, Recovery};
use crate::value::text::{printable, printable_json};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the writes that statemend has made to this state
    History {
        #[arg(long, value_enum, default_value_t)]
        format: Format,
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
        Command::History { format } => list(&journal()?, format),
        Command::Rollback { number, write, discard_newer } => {
            with_session(global, |session| roll_back(session, number, write, discard_newer))
        }
        Command::Recover { finish, restore } => {
            recover(&journal()?, finish.then_some(Recovery::Finish).or(restore.then_some(Recovery::Restore)))
        }
    }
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
    let rollback = session.plan_rollback(0, number)?;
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
        let (written, entry) = session.roll_back(&rollback)?;
        let title = written.state_title(0);
        output::tell(format_args!("Written: {}. `statemend rollback {}` undoes it.", printable(&title), entry.number));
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
    journal.recover(how)?;
    output::tell(if how == Recovery::Finish { "Finished." } else { "Restored." });
    Ok(Outcome::Done)
}

fn write_interrupted(out: &mut dyn Write, interrupted: &Interrupted) -> io::Result<()> {
    write!(out, "{CAUTION}interrupted{CAUTION:#} ")?;
    write_entry(out, &interrupted.entry)?;
    writeln!(out)?;
    let state = interrupted.state.map(|progress| ("the state".to_owned(), progress));
    let files = interrupted.files.iter().map(|(path, progress)| (path.display().to_string(), *progress));
    let mut parts = state.into_iter().chain(files);
    parts.try_for_each(|(name, progress)| writeln!(out, "  {}: {}", printable(&name), progress.describe()))
}
