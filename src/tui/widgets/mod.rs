//! Building blocks that several components draw with. None of them binds a key.

mod picker;
mod repairs;
mod table;
mod text_view;
mod tree;

use std::ops::Range;

pub use picker::Picker;
use ratatui::Frame;
use ratatui::layout::{Constraint, Margin, Rect};
use ratatui::widgets::{Block, Clear, Paragraph};
pub use repairs::{note_lines, preview_lines, repair_lines, stage_lines};
pub use table::TableLayout;
pub use text_view::TextView;
pub use tree::{Toggles, Unchanged, VisibleRow, breadcrumb, count_changed, visible_rows};
use tui_input::{Input, InputRequest};

use super::text::{FAINT, KEY, Line, PLAIN, SELECTED, STRONG, line, padded, shortened, span};

const FLOATING_WIDTH: u16 = 90;
/// The border and one blank column, on both sides.
const BORDER_AND_MARGIN: usize = 4;

pub fn draw_lines(frame: &mut Frame, area: Rect, lines: Vec<Line>) {
    frame.render_widget(Paragraph::new(lines), area);
}

/// Draws a border with a title and a footer, and returns the area inside. Focus shows without colour too.
pub fn draw_border(frame: &mut Frame, area: Rect, title: &str, footer: &str, has_focus: bool) -> Rect {
    let fitted = |text: &str| format!(" {} ", shortened(text, text_width(area)));
    let mut block = Block::bordered().border_style(if has_focus { PLAIN } else { FAINT });
    if !title.is_empty() {
        block = block.title(span(fitted(title), STRONG.remove_modifier(FAINT.add_modifier)));
    }
    if !footer.is_empty() {
        block = block.title_bottom(line(fitted(footer), PLAIN).right_aligned());
    }
    let inner = block.inner(area);
    frame.render_widget(block, area);
    inner
}

pub fn with_margin(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

/// The room for text in a bordered area.
fn text_width(area: Rect) -> usize {
    usize::from(area.width).saturating_sub(BORDER_AND_MARGIN)
}

/// The room for text in a floating dialog.
pub fn floating_text_width(body: Rect) -> usize {
    usize::from(floating_width(body)).saturating_sub(BORDER_AND_MARGIN)
}

fn floating_width(body: Rect) -> u16 {
    FLOATING_WIDTH.min(body.width.saturating_sub(4))
}

/// Clears and returns the area of a floating dialog that has this many lines of text.
pub fn clear_floating(frame: &mut Frame, body: Rect, lines: usize) -> Rect {
    let height = lines.min(body.height.into()) as u16 + 2;
    let area = body.centered(Constraint::Length(floating_width(body)), Constraint::Length(height));
    frame.render_widget(Clear, area);
    area
}

pub fn highlighted(line: Line, width: usize) -> Line {
    let mut line = padded(line, width);
    for span in &mut line.spans {
        span.style = SELECTED.add_modifier(span.style.add_modifier - FAINT.add_modifier);
    }
    line
}

/// Moves `top` as little as needed to show the cursor, and returns the rows in view.
pub fn scroll_to_cursor(top: &mut usize, cursor: usize, count: usize, height: usize) -> Range<usize> {
    *top = (*top).min(count.saturating_sub(height)).min(cursor).max((cursor + 1).saturating_sub(height));
    (*top).min(count)..(*top + height).min(count)
}

/// Returns whether the text changed, rather than only the cursor.
pub fn apply_edits(input: &mut Input, edits: &[InputRequest]) -> bool {
    let mut has_changed = false;
    for edit in edits {
        has_changed |= input.handle(*edit).is_some_and(|change| change.value);
    }
    has_changed
}

/// Draws one line of typed text, scrolled so that the cursor stays in view. The cursor is counted in characters.
pub fn draw_input(frame: &mut Frame, area: Rect, prefix: &str, text: &str, cursor: Option<usize>) {
    if area.is_empty() {
        return;
    }
    let characters: Vec<char> = text.chars().collect();
    let (before, after) = characters.split_at(cursor.unwrap_or(0).min(characters.len()));
    let room = usize::from(area.width).saturating_sub(prefix.len() + 1);
    let to_span = |characters: &[char]| span(characters.iter().collect::<String>(), PLAIN);
    let mut first = before.len().saturating_sub(room);
    while to_span(&before[first..]).width() > room {
        first += 1;
    }
    let before = to_span(&before[first..]);
    if cursor.is_some() {
        frame.set_cursor_position((area.x + (prefix.len() + before.width()) as u16, area.y));
    }
    draw_lines(frame, area, vec![vec![span(prefix, KEY), before, to_span(after)].into()]);
}
