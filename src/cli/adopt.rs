//! `statemend adopt`.

use std::cell::OnceCell;
use std::io::{self, Write};

use super::args::Global;
use super::output::{CAUTION, STRONG};
use super::repair::{self, RepairFlags};
use super::{CliError, Outcome, progress, runtime};
use crate::inspect::ProjectId;
use crate::report::commands;
use crate::session::{Scope, Session, Stage, Survey, Work};
use crate::tool::Cancel;
use crate::value::text::printable_lines;

#[derive(clap::Args)]
#[command(mut_arg("export", |it| it.help("Write import blocks with the code, and leave the state to the next apply")))]
pub struct Arguments {
    /// Only objects whose new address, type or name contains this text, or matches it if it has a `*`
    filter: Option<String>,
    /// Only the objects that the code already declares
    #[arg(long)]
    declared: bool,
    /// Leave out users, with their memberships, assignments and roles
    #[arg(long)]
    no_people: bool,
    /// Also show every entry and every block
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    flags: RepairFlags,
}

pub fn run(global: &Global, arguments: Arguments) -> Result<Outcome, CliError> {
    let session = &Session::open_or_start(&global.paths(), global.options()?)?;
    let Arguments { filter, declared, no_people, all, mut flags } = arguments;
    let project = ProjectId::FIRST;
    if flags.saves_file() && session.damage(project).is_some() {
        return Err(CliError::Message(
            "a repair file needs a state, and there is none yet; use --write or --export".into(),
        ));
    }
    // A Pulumi import file is one text, which is printed as for any other repair.
    let as_blocks = session.states()[project].dialect().conventions().uses_terraform && flags.write_instead_of_export();
    let (scope, surveyed) =
        (Scope { filter, only_declared: declared, without_people: no_people }, OnceCell::<Survey>::new());
    let request = |base: &Session| {
        let survey = runtime()?.block_on(async {
            let bar = progress::spinner(base);
            let survey = base.survey(&scope, Work::silent(&Cancel::default())).await;
            bar.finish_and_clear();
            survey
        })?;
        Ok(surveyed.get_or_init(|| survey).request(as_blocks))
    };
    let show = |out: &mut dyn Write, staged: &Session, stage: &Stage| {
        if all {
            repair::write_stage(out, stage)?;
        }
        surveyed.get().map_or(Ok(()), |survey| write_report(out, staged, survey, stage, !all))
    };
    let outcome = repair::carry_out_showing(session, project, &flags, Box::new(request), &show)?;
    Ok(if surveyed.get().is_some_and(Survey::is_incomplete) { Outcome::Incomplete } else { outcome })
}

fn write_report(
    out: &mut dyn Write,
    staged: &Session,
    survey: &Survey,
    stage: &Stage,
    with_notes: bool,
) -> io::Result<()> {
    let repairs = stage.repairs.iter().filter(|_| with_notes);
    for repair in repairs.clone() {
        writeln!(out, "{STRONG}{}{STRONG:#}", *repair.summary)?;
    }
    for (heading, lines) in staged.adoption_report(survey, stage).sections(commands::word) {
        writeln!(out, "\n{STRONG}{heading}{STRONG:#}")?;
        lines.iter().try_for_each(|line| writeln!(out, "  {}", printable_lines(line)))?;
    }
    writeln!(out)?;
    for note in repairs.flat_map(|repair| repair.notes.iter()) {
        writeln!(out, "{CAUTION}note:{CAUTION:#} {}", printable_lines(&note.worded(commands::word)))?;
    }
    Ok(())
}
