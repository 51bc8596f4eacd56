//! What every repair command does with its operation: preview it, and then write, save or export it.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anstyle::Style;
use indicatif::{ProgressBar, ProgressStyle};

use super::output::{self, CAUTION, FAINT, NEW, OLD, STRONG};
use super::{CliError, Outcome, runtime, verify};
use crate::inspect::ProjectId;
use crate::repair::{Apply, Preview, PreviewSign, Progress, Source};
use crate::report::{commands, named_value};
use crate::session::{Request, Session, SessionError, Stage, Work, Written, read_repair_file};
use crate::tool::Cancel;
use crate::value::text::{printable, printable_lines};

/// A smaller batch is done before a progress bar could be read.
const FEWEST_WITH_PROGRESS: usize = 200;

/// What becomes of a repair after its preview.
#[derive(clap::Args)]
pub struct RepairFlags {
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
    /// Go on although hardly any stored ID exists in this tenant
    #[arg(long)]
    confirm_tenant: bool,
}

impl RepairFlags {
    pub fn saves_file(&self) -> bool {
        self.out.is_some()
    }

    /// For a command whose export is a write of files. Says whether an export was asked for.
    pub fn write_instead_of_export(&mut self) -> bool {
        self.write |= self.export;
        std::mem::take(&mut self.export)
    }
}

/// `request` is given the session to plan on, which already has the repairs of an `--out` file.
pub fn carry_out(
    session: &Session,
    project: ProjectId,
    flags: &RepairFlags,
    request: impl FnOnce(&Session) -> Result<Request, CliError>,
) -> Result<Outcome, CliError> {
    carry_out_showing(session, project, flags, Box::new(request), &|out, _, stage| write_stage(out, stage))
}

type MakeRequest<'r> = Box<dyn FnOnce(&Session) -> Result<Request, CliError> + 'r>;

/// The same with a preview of its own. `show` is given the session that has the stage. Not generic, so that it is
/// compiled once.
pub fn carry_out_showing(
    session: &Session,
    project: ProjectId,
    flags: &RepairFlags,
    request: MakeRequest,
    show: &dyn Fn(&mut dyn Write, &Session, &Stage) -> io::Result<()>,
) -> Result<Outcome, CliError> {
    let earlier = flags.out.as_deref().map(read_repair_file).transpose()?.flatten();
    let base = match earlier.clone() {
        Some(file) => stage(session, Request::one(project, Apply { file, derives_code: false }), true)?.0,
        None => session.clone(),
    };
    let with_code = !flags.state_only && (flags.write || flags.out.is_none());
    let request = Request { with_code, tenant_confirmed: flags.confirm_tenant, ..request(&base)? };
    let (staged, stage) = stage(&base, request, flags.write || flags.export || flags.out.is_some())?;
    if flags.export {
        let exported = staged.export(project)?;
        output::print_plain(&exported.text)?;
        exported.notes.iter().for_each(|note| output::warn(note));
        return Ok(Outcome::Done);
    }
    output::print(|out| show(out, &staged, &stage))?;
    if !stage.is_change() {
        output::tell("Nothing to do.");
        return Ok(Outcome::Done);
    }
    if !flags.write
        && let Err(broken) = staged.states()[project].require_writable()
    {
        output::warn_of(&staged.notice(&broken.into()));
    }
    if flags.verify {
        verify::rehearse(&staged, project)?;
    }
    if let Some(path) = &flags.out {
        staged.add_to_repair_file(&stage, path, earlier.as_ref())?;
        output::tell(format_args!("Saved in {}; `statemend apply` applies it.", printable(&path.to_string_lossy())));
    }
    if flags.write {
        let written = staged.write(project)?;
        tell_written(&written, project);
        // The process ends next, and freeing a large state piece by piece would only delay that.
        std::mem::forget((staged, stage, written));
    } else if flags.out.is_none() {
        output::tell("Nothing was written. Add --write to write it.");
    }
    Ok(Outcome::Done)
}

pub fn tell_written(written: &Written, project: ProjectId) {
    let title = written.session.state_title(project);
    output::tell(format_args!(
        "Written: {}. `statemend rollback {}` undoes it.",
        printable(&title),
        written.entry.number
    ));
    written.cautions.iter().for_each(output::warn_of);
}

/// Unless it `is_for_keeps`, a doubt about the tenant is only shown.
fn stage(session: &Session, request: Request, is_for_keeps: bool) -> Result<(Session, Arc<Stage>), CliError> {
    let state = &session.states()[request.project];
    let runs_provider = request.operations.iter().any(|it| matches!(it.source(state), Source::Provider(_)));
    let (runtime, bar) = (runtime()?, ProgressBar::new(0));
    bar.set_style(ProgressStyle::with_template("{msg} {pos}/{len}").unwrap_or_else(|_| ProgressStyle::default_bar()));
    let report = |Progress { step, done, total }| {
        if total >= FEWEST_WITH_PROGRESS {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
            bar.set_message(step.words());
        }
    };
    let run = |cancel: &Cancel| -> Result<_, SessionError> {
        let work = Work { cancel, report: &report };
        if is_for_keeps {
            runtime.block_on(session.stage(request, work))
        } else {
            runtime.block_on(session.preview(request, work))
        }
    };
    let staged = match runs_provider {
        true => verify::cancellable("Importing through the provider into a private copy of the state", run),
        false => run(&Cancel::default()).map_err(CliError::from),
    };
    bar.finish_and_clear();
    staged
}

pub fn write_stage(out: &mut dyn Write, stage: &Stage) -> io::Result<()> {
    for staged in &stage.repairs {
        writeln!(out, "{STRONG}{}{STRONG:#}", printable(&staged.summary))?;
        staged.previews.iter().try_for_each(|preview| write_preview(out, preview))?;
        for listing in staged.listings.iter() {
            writeln!(out)?;
            for line in printable_lines(listing).lines() {
                let style = style_of(line.chars().next().unwrap_or_default());
                writeln!(out, "  {style}{line}{style:#}")?;
            }
        }
        for note in staged.notes.iter() {
            writeln!(out, "{CAUTION}note:{CAUTION:#} {}", printable_lines(&note.worded(commands::word)))?;
        }
    }
    Ok(())
}

fn style_of(sign: char) -> Style {
    match sign {
        '+' => NEW,
        '-' => OLD,
        '@' => FAINT,
        _ => Style::new(),
    }
}

fn write_preview(out: &mut dyn Write, preview: &Preview) -> io::Result<()> {
    let (sign, style) = (preview.sign.symbol(), style_of(preview.sign.symbol()));
    writeln!(out, "  {style}{sign} {}{style:#}", printable(&preview.heading))?;
    for change in &preview.values {
        let [before, after] = [&change.before, &change.after].map(|value| named_value(value, &Default::default()));
        if preview.sign == PreviewSign::Added {
            writeln!(out, "      {} = {after}", change.path)?;
        } else {
            writeln!(out, "      {}: {OLD}{before}{OLD:#} -> {NEW}{after}{NEW:#}", change.path)?;
        }
    }
    Ok(())
}
