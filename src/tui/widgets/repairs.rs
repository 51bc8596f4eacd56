//! Staged repairs as lines of text, for previews and the review.

use std::collections::{BTreeMap, HashSet};

use crate::repair::{Note, Preview, PreviewSign};
use crate::report::named_value;
use crate::session::{Stage, StagedRepair};
use crate::tui::hints::Place;
use crate::tui::text::{self, BAD, CAUTION, Line, NEW, OLD, PLAIN, STRONG, line, span};

pub fn stage_lines<'s>(stages: impl IntoIterator<Item = &'s Stage>, place: &Place) -> Vec<Line> {
    let mut notes_shown = HashSet::new();
    let repairs = stages.into_iter().flat_map(|stage| &stage.repairs);
    repairs.flat_map(|staged| repair_lines(staged, &mut notes_shown, place)).collect()
}

/// Leaves out the notes that an earlier repair has shown.
pub fn repair_lines<'s>(staged: &'s StagedRepair, notes_shown: &mut HashSet<&'s Note>, place: &Place) -> Vec<Line> {
    let mut lines = vec![line(&*staged.summary, STRONG)];
    lines.extend(note_lines(staged, notes_shown, place));
    lines.extend(staged.previews.iter().flat_map(|preview| preview_lines(preview)));
    lines.extend(staged.listings.iter().flat_map(|listing| text::listing(listing)));
    lines
}

pub fn note_lines<'s>(staged: &'s StagedRepair, notes_shown: &mut HashSet<&'s Note>, place: &Place) -> Vec<Line> {
    let mut lines = Vec::new();
    for note in staged.notes.iter() {
        if notes_shown.insert(note) {
            let style = if matches!(note, Note::Doubt(_)) { BAD } else { PLAIN };
            for (at, text) in note.worded(|hint| place.word_hint(hint)).lines().enumerate() {
                lines.push(vec![span(if at == 0 { "  ! " } else { "    " }, CAUTION), span(text, style)].into());
            }
        }
    }
    lines
}

pub fn preview_lines(preview: &Preview) -> Vec<Line> {
    let style = match preview.sign {
        PreviewSign::Added => NEW,
        PreviewSign::Removed => OLD,
        PreviewSign::Changed | PreviewSign::Moved => PLAIN,
    };
    let mut lines = vec![line(format!("  {} {}", preview.sign.symbol(), preview.heading), style)];
    for change in &preview.values {
        let [before, after] = [&change.before, &change.after].map(|value| named_value(value, &BTreeMap::new()));
        lines.push(if preview.sign == PreviewSign::Added {
            line(format!("      {} = {after}", change.path), PLAIN)
        } else {
            let path = span(format!("      {}: ", change.path), PLAIN);
            vec![path, span(before, OLD), span(" -> ", PLAIN), span(after, NEW)].into()
        });
    }
    lines
}
