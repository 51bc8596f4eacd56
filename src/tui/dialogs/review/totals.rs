//! The head of the review: what the write changes and leaves alone, and what the next apply will revert.

use ratatui::style::Style;

use crate::repair::{Note, PreviewSign};
use crate::tui::component::DialogKind;
use crate::tui::context::Context;
use crate::tui::hints::Place;
use crate::tui::keys::{Action, ReviewAction};
use crate::tui::text::{BAD, CAUTION, FAINT, Line, NEW, PLAIN, STRONG, span};
use crate::value::text::{counted, listed};

pub fn totals(cx: &Context) -> Vec<Line> {
    let repairs = || cx.session.stages().flat_map(|stage| &stage.repairs).filter(|staged| staged.is_change);
    let place = Place::default().inside(DialogKind::Review);
    let doubts = repairs().flat_map(|staged| staged.notes.iter()).filter(|note| matches!(note, Note::Doubt(_)));
    let doubts: indexmap::IndexSet<String> = doubts.map(|note| note.worded(|hint| place.word_hint(hint))).collect();
    let mut lines: Vec<Line> = doubts.iter().map(|doubt| field("Doubt", doubt, BAD)).collect();

    let writes = cx.session.pending_writes();
    for write in &writes {
        let outcome = if write.changes_state { "backed up, then written" } else { "left as it is" };
        lines.push(field("State", format!("{}: {outcome}", write.state_title), STRONG));
        lines.extend(write.broken_rule.as_ref().map(|broken| field("Checks", broken, BAD)));
    }
    let signs = [
        (PreviewSign::Changed, "changed"),
        (PreviewSign::Added, "added"),
        (PreviewSign::Removed, "removed"),
        (PreviewSign::Moved, "moved"),
    ];
    let count = |sign| repairs().flat_map(|staged| &staged.previews).filter(|preview| preview.sign == sign).count();
    let counts = signs.iter().map(|(sign, word)| (count(*sign), word)).filter(|(count, _)| *count > 0);
    let entries = listed(counts.map(|(count, word)| format!("{count} {word}")));
    if !entries.is_empty() {
        let mut line = field("Entries", entries, PLAIN);
        if writes.iter().all(|write| write.broken_rule.is_none()) {
            line.push_span(span("; the checks passed", NEW));
        }
        lines.push(line);
    }
    let files = listed(writes.iter().flat_map(|write| &write.files));
    if !files.is_empty() {
        lines.push(field("Files", files, PLAIN));
    }
    if !writes.is_empty() && !cx.session.edits_code() {
        lines.push(field("Code", format!("left alone; {} edits it again", ReviewAction::ToggleCode.key()), CAUTION));
    }
    if !cx.overview.tenants.is_empty() {
        lines.push(field("Tenant", format!("{}: never changed", cx.overview.tenants.join(", ")), PLAIN));
    }
    lines.extend(next_apply(cx));
    lines
}

/// An apply without targets also reverts whatever nobody decided on.
fn next_apply(cx: &Context) -> Option<Line> {
    let revertible = || cx.items.all().values().filter(|item| item.why_no_revert().is_none());
    let marked = revertible().filter(|item| item.is_reverted).count();
    let undecided = revertible().count() - marked;
    let guarding = revertible().filter(|item| !item.is_reverted && item.is_security).count();
    let mut text = match (marked, undecided) {
        (0, 0) => return None,
        (_, 0) => format!("reverts {marked} marked"),
        (0, _) => format!("reverts {undecided} undecided"),
        _ => format!("reverts {marked} marked and, without targets, {undecided} undecided"),
    };
    if guarding > 0 {
        text += &format!(" ({guarding} about security)");
    }
    let unread = cx.items.counts.unread + cx.items.counts.unreadable;
    if unread > 0 {
        text += &format!("; {} not read", counted(unread, "resource"));
    }
    Some(field("Next apply", text, if undecided > 0 { CAUTION } else { PLAIN }))
}

fn field(name: &str, text: impl AsRef<str>, style: Style) -> Line {
    vec![span(format!(" {name:<11}"), FAINT), span(text, style)].into()
}
