//! The commands that repair. Each previews, and writes only with `--write`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use jiff::civil::Date;

use super::output::{self, CAUTION, FAINT, NEW, OLD, STRONG};
use super::{CliError, Outcome, explain, runtime, verify};
use crate::diff::IgnoreRule;
use crate::repair::{Import, Operation, Preview, PreviewKind};
use crate::report::named_value;
use crate::session::{Request, Session, SessionError, Stage, read_repair_file};
use crate::state::pulumi::Stack;
use crate::value::text::{printable, printable_lines};
use crate::value::{Path, Pattern};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Bind a resource to the object that replaced its own, and mend what refers to it
    Rebind {
        address: String,
        /// The new ID; without it, the one certain candidate
        id: Option<String>,
        /// Go on although hardly any stored ID exists in this tenant
        #[arg(long)]
        confirm_tenant: bool,
        /// Import it through the project's own provider, which works for any type
        #[arg(long)]
        via_provider: bool,
        #[command(flatten)]
        ending: Ending,
    },
    /// Bring a live object into the state
    Import {
        /// The new address, or for Pulumi the URN
        address: String,
        /// The ID in the provider's import syntax, as `check --unmanaged` gives it
        import_id: String,
        /// The provider's alias, where the state has several
        #[arg(long, value_name = "ALIAS")]
        provider: Option<String>,
        /// A value for an attribute that the tenant does not reveal
        #[arg(long = "set", value_name = "PATH=VALUE", value_parser = assignment)]
        values: Vec<(Path, String)>,
        /// Import it through the project's own provider, which works for any type
        #[arg(long, conflicts_with_all = ["provider", "values"])]
        via_provider: bool,
        #[command(flatten)]
        ending: Ending,
    },
    /// Take live values into the state
    Accept {
        address: String,
        /// What to take; without any, all drift
        #[arg(value_name = "PATH")]
        paths: Vec<Pattern>,
        #[command(flatten)]
        ending: Ending,
    },
    /// Set one stored value
    Set {
        address: String,
        path: Path,
        /// Text for a text attribute and JSON for any other; `-` reads a secret without echo
        #[arg(allow_negative_numbers = true)]
        value: String,
        #[command(flatten)]
        ending: Ending,
    },
    /// Drop a resource from the state, leaving its object alone
    Forget {
        address: String,
        #[command(flatten)]
        ending: Ending,
    },
    /// Give an instance, a resource or a module another address
    Move {
        from: String,
        to: String,
        #[command(flatten)]
        ending: Ending,
    },
    /// Clear a resource's taint
    Untaint {
        address: String,
        #[command(flatten)]
        ending: Ending,
    },
    /// Stop reporting a difference as drift
    Ignore {
        /// An address, in which `*` stands for any text
        #[arg(value_name = "ADDRESS_GLOB")]
        address: String,
        /// A path, with `*`, `[*]` or `**` at any depth
        path: Pattern,
        /// Why, for whoever reads the rule
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        /// The last day on which the rule holds, as YYYY-MM-DD
        #[arg(long, value_name = "DATE")]
        until: Option<Date>,
        /// Also add it to the configuration's ignore_changes, so that the plan ignores it too
        #[arg(long)]
        in_config: bool,
        /// Remove the rule instead
        #[arg(long, conflicts_with_all = ["reason", "until", "in_config"])]
        remove: bool,
        #[command(flatten)]
        ending: Ending,
    },
    /// Add prevent_destroy to a resource's configuration
    Protect {
        address: String,
        #[command(flatten)]
        ending: Ending,
    },
    /// Apply all of a repair file, or none of it
    Apply {
        #[arg(value_name = "REPAIR_FILE")]
        file: PathBuf,
        #[command(flatten)]
        ending: Ending,
    },
}

/// What becomes of a repair after its preview.
#[derive(clap::Args)]
pub struct Ending {
    /// Write it, without a prompt
    #[arg(long)]
    write: bool,
    /// Add it to a repair file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Print it in the tool's own form (import, moved or removed blocks, or a Pulumi import file) instead
    #[arg(long, conflicts_with_all = ["write", "out"])]
    export: bool,
    /// First rehearse it with the real tool, and refuse unless the plan is clean for what it touches
    #[arg(long)]
    verify: bool,
    /// Leave the configuration's files as they are
    #[arg(long)]
    state_only: bool,
}

fn assignment(text: &str) -> Result<(Path, String), String> {
    let (path, value) = text.split_once('=').ok_or("expected PATH=VALUE")?;
    Ok((path.parse().map_err(|error| format!("{error}"))?, value.to_owned()))
}

pub fn run(session: &Session, command: Command) -> Result<Outcome, CliError> {
    let tenant_confirmed = matches!(command, Command::Rebind { confirm_tenant: true, .. });
    let via_provider =
        matches!(command, Command::Rebind { via_provider: true, .. } | Command::Import { via_provider: true, .. });
    let (operation, ending) = match command {
        Command::Rebind { address, id, ending, .. } => (Operation::Rebind { address, id }, ending),
        Command::Import { address, import_id, provider, values, ending, .. } => {
            (Operation::Import(Import { address, import_id, alias: provider, values }), ending)
        }
        Command::Accept { address, paths, ending } => (Operation::Accept { address, paths }, ending),
        Command::Set { address, path, value, ending } => {
            let is_secret = value == "-";
            (Operation::Set { address, path, value: if is_secret { read_secret()? } else { value }, is_secret }, ending)
        }
        Command::Forget { address, ending } => (Operation::Forget { address }, ending),
        Command::Move { from, to, ending } => (Operation::Move { from, to }, ending),
        Command::Untaint { address, ending } => (Operation::Untaint { address }, ending),
        Command::Ignore { address, path, reason, until, in_config, remove, ending } => {
            if until.is_some_and(|until| until < session.today()) {
                return Err(CliError::Message(
                    "that date has passed, so the rule would hide nothing; give a later one".to_owned(),
                ));
            }
            let rule = IgnoreRule { address, path, reason, until };
            (if remove { Operation::Unignore { rule } } else { Operation::Ignore { rule, in_config } }, ending)
        }
        Command::Protect { address, ending } => (Operation::PreventDestroy { address }, ending),
        Command::Apply { file, ending } => {
            let absent =
                || CliError::Message(format!("{} is absent or empty; make a repair file with --out", file.display()));
            (Operation::Apply(read_repair_file(&file)?.ok_or_else(absent)?), ending)
        }
    };
    let project = session.project_for(&operation)?;
    let operation = verify::through_provider(session, project, operation, via_provider)?;
    carry_out(session, Request { tenant_confirmed, ..Request::new(project, vec![operation]) }, &ending)
}

fn read_secret() -> Result<String, CliError> {
    let read =
        if io::stdin().is_terminal() { rpassword::prompt_password("Value: ") } else { io::read_to_string(io::stdin()) };
    let text =
        read.map_err(|error| CliError::Message(format!("could not read the value: {error}; pipe it in as UTF-8")))?;
    Ok(text.trim_end_matches(['\r', '\n']).to_owned())
}

/// Stages a request, shows it, and ends it as the flags say.
pub fn carry_out(session: &Session, request: Request, ending: &Ending) -> Result<Outcome, CliError> {
    let (project, runtime) = (request.project, runtime()?);
    let earlier = ending.out.as_deref().map(read_repair_file).transpose()?.flatten();
    // What the file already holds will be applied first, so the new repair is planned on its result.
    let base = match &earlier {
        Some(file) => runtime.block_on(session.stage(Request::new(project, vec![Operation::Apply(file.clone())])))?.0,
        None => session.clone(),
    };
    let with_code = !ending.state_only && (ending.write || ending.out.is_none());
    let (staged, stage) = runtime.block_on(base.stage(Request { with_code, ..request }))?;
    if ending.export && staged.states()[project].stack().is_some() {
        return super::pulumi::export(&staged, project);
    }
    if ending.export {
        return explain::export(&staged, project);
    }
    output::print(|out| write_stage(out, &stage))?;
    if !stage.is_change() {
        output::tell("Nothing to do.");
        return Ok(Outcome::Done);
    }
    if let Some(Err(broken)) = staged.states()[project].stack().filter(|_| !ending.write).map(Stack::require_valid) {
        output::warn(&broken.to_string());
    }
    if ending.verify {
        verify::rehearse(&staged, project)?;
    }
    if let Some(path) = &ending.out {
        let mut file = earlier.unwrap_or_else(|| crate::repair::RepairFile::new(&session.states()[project]));
        file.append(&stage.repair_file()?);
        staged.save_repair_file(&file, path)?;
        output::tell(format_args!("Saved in {}; `statemend apply` applies it.", printable(&path.to_string_lossy())));
    }
    if ending.write {
        let (written, entry) = staged.write(project).map_err(explain_outdated)?;
        let title = written.state_title(project);
        output::tell(format_args!("Written: {}. `statemend rollback {}` undoes it.", printable(&title), entry.number));
        std::mem::forget((staged, stage, written));
    } else if ending.out.is_none() {
        output::tell("Nothing was written. Add --write to write it.");
    }
    Ok(Outcome::Done)
}

fn explain_outdated(error: SessionError) -> CliError {
    match error.is_outdated() {
        true => CliError::Message(format!("{error}. The same command replays it on what is stored now")),
        false => error.into(),
    }
}

fn write_stage(out: &mut dyn Write, stage: &Stage) -> io::Result<()> {
    for staged in &stage.repairs {
        writeln!(out, "{STRONG}{}{STRONG:#}", printable(&staged.repair.summary))?;
        staged.previews.iter().try_for_each(|preview| write_preview(out, preview))?;
        for listing in &staged.code.listings {
            writeln!(out)?;
            for line in printable_lines(listing).lines() {
                let style =
                    [('+', NEW), ('-', OLD), ('@', FAINT)].into_iter().find(|(sign, _)| line.starts_with(*sign));
                let style = style.map(|(_, style)| style).unwrap_or_default();
                writeln!(out, "  {style}{line}{style:#}")?;
            }
        }
        if staged.is_change {
            staged
                .repair
                .notes
                .iter()
                .try_for_each(|note| writeln!(out, "{CAUTION}note:{CAUTION:#} {}", printable(note)))?;
        }
    }
    Ok(())
}

fn write_preview(out: &mut dyn Write, preview: &Preview) -> io::Result<()> {
    let subject = printable(&preview.subject);
    match &preview.kind {
        PreviewKind::Added => writeln!(out, "  {NEW}+ {subject}{NEW:#}"),
        PreviewKind::Removed => writeln!(out, "  {OLD}- {subject}{OLD:#}"),
        PreviewKind::Changed => writeln!(out, "  ~ {subject}"),
        PreviewKind::MovedTo(to) => writeln!(out, "  > {subject} -> {}", printable(to)),
        PreviewKind::Untainted => writeln!(out, "  ~ {subject} is no longer tainted"),
        PreviewKind::Stack(words) => writeln!(out, "  ~ {subject} {words}"),
        PreviewKind::Output => writeln!(out, "  ~ output {subject}"),
    }?;
    for change in &preview.values {
        let (before, after) =
            (named_value(&change.before, &Default::default()), named_value(&change.after, &Default::default()));
        match preview.kind {
            PreviewKind::Added => writeln!(out, "      {} = {after}", change.path),
            _ => writeln!(out, "      {}: {OLD}{before}{OLD:#} -> {NEW}{after}{NEW:#}", change.path),
        }?;
    }
    Ok(())
}
