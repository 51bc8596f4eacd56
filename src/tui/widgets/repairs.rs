//! Staged repairs as lines of text, for previews and the review.

use std::collections::{BTreeMap, HashSet};

use crate::repair::{Preview, PreviewKind};
use crate::report::named_value;
use crate::session::{Stage, StagedRepair};
use crate::tui::hints::Place;
use crate::tui::text::{self, CAUTION, Line, NEW, OLD, PLAIN, STRONG, line, span};

pub fn stage_lines<'s>(stages: impl IntoIterator<Item = &'s Stage>, place: &Place) -> Vec<Line> {
    let mut notes_shown = HashSet::new();
    let repairs = stages.into_iter().flat_map(|stage| &stage.repairs);
    repairs.flat_map(|staged| repair_lines(staged, &mut notes_shown, place)).collect()
}

/// Leaves out the notes that an earlier repair has shown.
pub fn repair_lines<'s>(staged: &'s StagedRepair, notes_shown: &mut HashSet<&'s str>, _place: &Place) -> Vec<Line> {
    let mut lines = vec![line(&staged.repair.summary, STRONG)];
    for note in &staged.repair.notes {
        if notes_shown.insert(note) {
            lines.push(vec![span("  ! ", CAUTION), span(note, PLAIN)].into());
        }
    }
    lines.extend(staged.previews.iter().flat_map(preview_lines));
    lines.extend(staged.code.listings.iter().flat_map(|listing| text::listing(listing)));
    lines
}

fn preview_lines(preview: &Preview) -> Vec<Line> {
    let subject = &preview.subject;
    let mut lines = vec![match &preview.kind {
        PreviewKind::Added => line(format!("  + {subject}"), NEW),
        PreviewKind::Removed => line(format!("  - {subject}"), OLD),
        PreviewKind::Changed => line(format!("  ~ {subject}"), PLAIN),
        PreviewKind::MovedTo(to) => line(format!("  > {subject} -> {to}"), PLAIN),
        PreviewKind::Untainted => line(format!("  ~ {subject} is no longer tainted"), PLAIN),
        PreviewKind::Stack(words) => line(format!("  ~ {subject} {words}"), PLAIN),
        PreviewKind::Output => line(format!("  ~ output {subject}"), PLAIN),
    }];
    for change in &preview.values {
        let [before, after] = [&change.before, &change.after].map(|value| named_value(value, &BTreeMap::new()));
        lines.push(if matches!(preview.kind, PreviewKind::Added) {
            line(format!("      {} = {after}", change.path), PLAIN)
        } else {
            let path = span(format!("      {}: ", change.path), PLAIN);
            vec![path, span(before, OLD), span(" -> ", PLAIN), span(after, NEW)].into()
        });
    }
    lines
}
