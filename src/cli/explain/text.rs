//! An explanation for the terminal.

use std::io::{self, Write};
use std::path::Path;

use super::{MOST_DIFFERENCES, chosen, remarks, shown, summary};
use crate::cli::output::{BAD, CAUTION, FAINT, NEW, OLD, STRONG};
use crate::plan::{Difference, Drifted, Explained, Explanation};
use crate::value::text::printable;
use crate::value::text::shell_word;

pub(super) fn write(out: &mut dyn Write, explanation: &Explanation, plan: Option<&Path>) -> io::Result<()> {
    let mut numbered = 0;
    for change in &explanation.changes {
        write_change(out, change, numbered)?;
        numbered += change.remedies.len();
    }
    explanation.drift.iter().try_for_each(|drifted| write_drift(out, drifted))?;
    writeln!(out, "{STRONG}{}{STRONG:#}", summary(explanation))?;
    if explanation.remedies().any(|(_, remedy)| remedy.fix.is_some()) {
        let plan = plan.map_or_else(|| "--run".to_owned(), |path| shell_word(&path.to_string_lossy()));
        writeln!(out, "{FAINT}$ statemend explain {plan} --remedy N   previews a remedy marked *{FAINT:#}")?;
    }
    Ok(())
}

fn write_change(out: &mut dyn Write, change: &Explained, numbered: usize) -> io::Result<()> {
    let style = if change.warnings.is_empty() { CAUTION } else { BAD };
    let deposed = change.deposed.as_ref().map(|key| format!(", deposed {}", printable(key))).unwrap_or_default();
    let (action, address, cause) = (change.action, printable(&change.address), change.cause);
    writeln!(out, "{style}{action}{style:#}  {STRONG}{address}{STRONG:#}  ({cause}{deposed})")?;
    change.warnings.iter().try_for_each(|warning| writeln!(out, "  {BAD}!{BAD:#} {}", printable(&warning.message)))?;
    writeln!(out, "  {}", printable(&change.why))?;
    change.chain.iter().try_for_each(|link| writeln!(out, "    <- {}", printable(&link.to_string())))?;
    let (differences, more) = chosen(&change.differences);
    differences.into_iter().try_for_each(|difference| write_difference(out, difference))?;
    if more > 0 {
        writeln!(out, "  and {more} more; --format json has them all")?;
    }
    change.evidence.iter().try_for_each(|evidence| writeln!(out, "  {}", printable(&evidence.text)))?;
    for (remedy, number) in change.remedies.iter().zip(numbered + 1..) {
        let mark = if remedy.fix.is_some() { '*' } else { '.' };
        writeln!(out, "  {STRONG}{number}{mark}{STRONG:#} {}: {}", remedy.kind, printable(&remedy.text))?;
    }
    writeln!(out)
}

fn write_drift(out: &mut dyn Write, drifted: &Drifted) -> io::Result<()> {
    let what = if drifted.is_deleted { "deleted outside" } else { "changed outside" };
    writeln!(out, "{CAUTION}drift{CAUTION:#}  {STRONG}{}{STRONG:#}  ({what})", printable(&drifted.address))?;
    for value in drifted.differences.iter().take(MOST_DIFFERENCES) {
        writeln!(out, "  ~ {}: {OLD}{}{OLD:#} -> {NEW}{}{NEW:#}", value.path, shown(&value.state), shown(&value.live))?;
    }
    if drifted.differences.len() > MOST_DIFFERENCES {
        writeln!(out, "  and {} more; --format json has them all", drifted.differences.len() - MOST_DIFFERENCES)?;
    }
    writeln!(out)
}

fn write_difference(out: &mut dyn Write, difference: &Difference) -> io::Result<()> {
    let Difference { path, state, live, planned, .. } = difference;
    let stored = if state == live { String::new() } else { format!("state {}, live ", shown(state)) };
    let remarks = Some(remarks(difference)).filter(|it| !it.is_empty()).map(|it| format!("  ({})", printable(&it)));
    let (live, planned, remarks) = (shown(live), shown(planned), remarks.unwrap_or_default());
    writeln!(out, "  ~ {path}: {stored}{OLD}{live}{OLD:#} -> {NEW}{planned}{NEW:#}{FAINT}{remarks}{FAINT:#}")
}
