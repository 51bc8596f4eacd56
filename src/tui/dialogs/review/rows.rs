//! The review's list: a row for each repair, each resource and file of a batch, and each finding to revert.

use std::collections::HashSet;
use std::sync::Arc;

use crate::inspect::Finding;
use crate::repair::{Note, PreviewSign};
use crate::report::{address_of, named_value};
use crate::session::StagedRepair;
use crate::tui::component::DialogKind;
use crate::tui::context::Context;
use crate::tui::hints::Place;
use crate::tui::items::short_address;
use crate::tui::text::{self, CAUTION, FAINT, Line, NEW, PLAIN, STRONG, line, span};
use crate::tui::widgets::{note_lines, preview_lines, repair_lines};
use crate::value::text::counted;

/// Its text is made only when it is in view, as a batch can have thousands.
pub enum Row {
    /// A rehearsal, or why something failed.
    Outcome {
        title: Line,
        lines: Vec<Line>,
    },
    Repair(Arc<StagedRepair>),
    Resource(Arc<StagedRepair>, usize),
    Code(Arc<StagedRepair>, usize),
    Command {
        command: String,
        count: usize,
    },
    Revert(Arc<Finding>),
}

pub fn rows(cx: &Context) -> Vec<Row> {
    let mut rows = Vec::new();
    for (command, items) in cx.revert_commands() {
        rows.push(Row::Command { command, count: items.len() });
        rows.extend(items.iter().map(|item| Row::Revert(Arc::clone(&item.finding))));
    }
    for staged in cx.session.stages().flat_map(|stage| &stage.repairs).filter(|staged| staged.is_change) {
        rows.push(Row::Repair(Arc::clone(staged)));
        if is_batch(staged) {
            rows.extend((0..staged.listings.len()).map(|at| Row::Code(Arc::clone(staged), at)));
            rows.extend((0..staged.previews.len()).map(|at| Row::Resource(Arc::clone(staged), at)));
        }
    }
    rows
}

fn is_batch(staged: &StagedRepair) -> bool {
    staged.count() > 1 || staged.previews.len() > 3
}

impl Row {
    pub fn label(&self) -> Line {
        match self {
            Self::Outcome { title, .. } => title.clone(),
            Self::Repair(staged) => {
                let leaves_work = staged.notes.iter().any(|note| !matches!(note, Note::Forecast(_) | Note::Remark(_)));
                vec![span(if leaves_work { "! " } else { "" }, CAUTION), span(&*staged.summary, STRONG)].into()
            }
            Self::Resource(staged, at) => {
                let preview = &staged.previews[*at];
                let changed = preview.values.first().filter(|_| preview.sign == PreviewSign::Changed);
                let attribute = changed.map(|change| format!("  {}", change.path)).unwrap_or_default();
                let name = format!("  {} {}", preview.sign.symbol(), short_address(&preview.heading));
                vec![span(name, PLAIN), span(attribute, FAINT)].into()
            }
            Self::Code(staged, at) => {
                let mut lines = staged.listings[*at].lines();
                let file = lines.clone().take(2).find_map(|line| line.strip_prefix("+++ ")).or(lines.next());
                line(format!("  code {}", file.map_or("", |file| file.trim_start_matches("b/"))), PLAIN)
            }
            Self::Command { count, .. } => line(format!("revert {} with an apply", counted(*count, "finding")), STRONG),
            Self::Revert(finding) => line(format!("  < {}", short_address(address_of(finding))), PLAIN),
        }
    }

    pub fn details(&self) -> Vec<Line> {
        let (place, mut notes_shown) = (Place::default().inside(DialogKind::Review), HashSet::new());
        match self {
            Self::Outcome { lines, .. } => lines.clone(),
            Self::Repair(staged) if is_batch(staged) => {
                let mut lines = vec![line(&*staged.summary, STRONG)];
                lines.extend(note_lines(staged, &mut notes_shown, &place));
                lines.push(line("  The rows below it show each change.", FAINT));
                lines
            }
            Self::Repair(staged) => repair_lines(staged, &mut notes_shown, &place),
            Self::Resource(staged, at) => preview_lines(&staged.previews[*at]),
            Self::Code(staged, at) => text::listing(&staged.listings[*at]),
            Self::Command { command, .. } => vec![
                line(command, STRONG),
                line("Run it yourself, after any write here. It shows its plan and asks first.", PLAIN),
                line(
                    "That plan also has any other pending change to these resources and to what they depend on.",
                    FAINT,
                ),
            ],
            Self::Revert(finding) => {
                let mut lines = vec![line(address_of(finding), STRONG), line(finding.advice(), PLAIN)];
                for change in finding.changes.iter().filter(|it| it.is_drift()) {
                    let [stored, live] = [&change.left, &change.right].map(|value| named_value(value, &finding.names));
                    let values = [span(live, text::LIVE), span(" -> ", PLAIN), span(stored, NEW)];
                    lines.push([span(format!("  {}: ", change.path), PLAIN)].into_iter().chain(values).collect());
                    if finding.is_unrefreshed(change) {
                        lines.push(line("    No apply undoes this one.", CAUTION));
                    }
                }
                lines
            }
        }
    }
}
