//! The part of `statemend check`'s text that is about the code.

use std::io::{self, Write};

use super::output::{BAD, CAUTION, FAINT, NEW, OLD, STRONG};
use crate::inspect::{CodeFinding, CodeKind};
use crate::report::{Report, commands, named_value};
use crate::session::Session;
use crate::value::text::{printable, shell_word};

/// How many addresses with the same advice are listed without `--all`.
const MAX_LISTED: usize = 20;

pub fn write_text(out: &mut dyn Write, session: &Session, report: &Report, all: bool) -> io::Result<()> {
    let (differences, others): (Vec<&CodeFinding>, Vec<&CodeFinding>) =
        report.code.iter().partition(|finding| matches!(finding.kind, CodeKind::Differs { .. }));
    for of_one_address in differences.chunk_by(|one, other| one.target() == other.target()) {
        write_differences(out, report, of_one_address)?;
    }
    let mut by_advice: indexmap::IndexMap<String, Vec<&CodeFinding>> = indexmap::IndexMap::new();
    for finding in others {
        by_advice.entry(finding.advice()).or_default().push(finding);
    }
    for (advice, findings) in by_advice {
        let style = match findings[0] {
            lost if lost.object.is_some() => BAD,
            other if other.is_finding() => CAUTION,
            _ => STRONG,
        };
        writeln!(out, "\n{style}{}{style:#}  {}", findings[0].kind.words(), printable(&advice))?;
        let shown = if all { findings.len() } else { findings.len().min(MAX_LISTED) };
        for finding in &findings[..shown] {
            write_address(out, report, finding)?;
        }
        if shown < findings.len() {
            writeln!(out, "  and {} more; --all lists them", findings.len() - shown)?;
        }
    }
    for project in session.project_ids() {
        let variables = session.inspection().variables(project);
        if variables.missing.is_empty() {
            continue;
        }
        let names = variables.missing.join(", ") + &report.in_root(Some(project));
        writeln!(out, "\n{STRONG}variables without a value{STRONG:#}  {}", printable(&names))?;
        writeln!(out, "  What depends on them is not compared. Give them with --var-file or --var.")?;
        for file in &variables.offered {
            writeln!(out, "  {FAINT}not in use: {}{FAINT:#}", printable(&file.to_string_lossy()))?;
        }
    }
    Ok(())
}

fn write_differences(out: &mut dyn Write, report: &Report, findings: &[&CodeFinding]) -> io::Result<()> {
    let subject = report.subject_of(findings[0]);
    writeln!(out, "\n{CAUTION}code differs{CAUTION:#}  {STRONG}{}{STRONG:#}", printable(&subject))?;
    writeln!(out, "  {}", findings[0].advice())?;
    for finding in findings {
        if let (CodeKind::Differs { path, code, live, .. }, Some(place)) = (&finding.kind, &finding.place) {
            let [code, live] = [code, live].map(|value| named_value(value, &Default::default()));
            writeln!(out, "  ~ {path}: code {OLD}{code}{OLD:#}, live {NEW}{live}{NEW:#}  {FAINT}{place}{FAINT:#}")?;
        }
    }
    Ok(())
}

fn write_address(out: &mut dyn Write, report: &Report, finding: &CodeFinding) -> io::Result<()> {
    let place = finding.place.as_ref().map(|place| format!("  {place}")).unwrap_or_default();
    writeln!(out, "  {}{FAINT}{place}{FAINT:#}", printable(&report.subject_of(finding)))?;
    let (CodeKind::NotInState { import_id: Some(id), .. }, Some(address), Some(object)) =
        (&finding.kind, &finding.address, &finding.object)
    else {
        return Ok(());
    };
    // In the wrong tenant every repair would do harm. An import under an alias works only if the state still has it.
    if report.wrong_tenants.iter().any(|wrong| wrong.tenant == object.tenant) || object.tenant.alias.is_some() {
        return writeln!(out, "    {FAINT}import ID {} in {}{FAINT:#}", printable(id), object.tenant);
    }
    let import = format!("import {} {}", shell_word(address), shell_word(id));
    writeln!(out, "    {FAINT}$ {}{FAINT:#}", commands::command_in(report, finding.project, &import))
}
