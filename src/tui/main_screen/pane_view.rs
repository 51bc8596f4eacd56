//! Draws the diff pane: the verdict on the selected row, its changed values, the actions, the reasons, and the rest.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::commentary::Commentary;
use super::{Focus, MainScreen};
use crate::tui::context::Context;
use crate::tui::hints::Place;
use crate::tui::keys::{Action, BrowseAction, DiffAction};
use crate::tui::text::{Line, clipped_line, wrap_all};
use crate::tui::widgets::{TableLayout, count_changed, draw_border, draw_lines, highlighted};

/// From this height on, blank lines separate the text from the attributes.
const SPACIOUS_HEIGHT: usize = 20;

/// The unit of scrolling.
enum Block {
    Text(Line),
    /// A position in the pane's visible rows. It may take several lines.
    Attribute(usize),
}

pub fn draw(frame: &mut Frame, area: Rect, screen: &mut MainScreen, cx: &Context) {
    let (width, height) = (usize::from(area.width).saturating_sub(2), usize::from(area.height).saturating_sub(2));
    let (pane, has_focus) = (&screen.pane, screen.focus == Focus::Diff);
    let layout = TableLayout::new(&pane.table, pane.code.as_deref(), &pane.visible, pane.toggles, width);
    let changed = count_changed(&pane.table, &pane.visible, pane.toggles);

    let commentary = Commentary::of(screen, &Place { dialogs: Vec::new(), ..cx.place }, width, cx);
    let [mut above, mut below, reasons] =
        [&commentary.verdict, &commentary.actions, &commentary.reasons].map(|lines| wrap_all(lines, width));
    let gap = || Vec::from_iter((height >= SPACIOUS_HEIGHT).then(Line::default));
    if !below.is_empty() {
        below.splice(0..0, gap());
    }
    let actions_length = below.len();
    if !reasons.is_empty() {
        below.extend(gap().into_iter().chain(reasons));
    }
    let before_changes = above.len();
    if changed == 0 {
        above.append(&mut below);
    } else if !below.is_empty() {
        below.extend(gap());
    }
    if !pane.visible.is_empty() && !above.is_empty() {
        above.extend(gap());
    }
    above.extend(layout.heading());
    let first_attribute = above.len();
    let after_actions = actions_length + if changed == 0 { before_changes } else { first_attribute + changed };
    let mut blocks: Vec<Block> = above.into_iter().map(Block::Text).collect();
    blocks.extend((0..changed).map(Block::Attribute));
    blocks.extend(below.into_iter().map(Block::Text));
    blocks.extend((changed..pane.visible.len()).map(Block::Attribute));

    let cursor = if has_focus { pane.cursor } else { None };
    let lines_of = |block: &Block| match block {
        Block::Text(line) => vec![line.clone()],
        Block::Attribute(at) if cursor == Some(*at) => with_cursor(layout.row(&pane.visible[*at]), width),
        Block::Attribute(at) => layout.row(&pane.visible[*at]),
    };
    let top = match blocks.iter().position(|block| matches!(block, Block::Attribute(at) if cursor == Some(*at))) {
        Some(wanted) => scroll_to(wanted, pane.top, height.saturating_sub(1), |at| lines_of(&blocks[at]).len()),
        None => 0,
    };
    let mut lines = Vec::new();
    if top >= first_attribute {
        lines.extend(layout.heading());
    }
    let mut end = top;
    while end < blocks.len() && lines.len() < height {
        lines.extend(lines_of(&blocks[end]));
        end += 1;
    }

    // However long the verdict and the changes are, what can be done stays in view.
    if !has_focus && end < after_actions {
        let mut pinned: Vec<Line> = commentary.actions.iter().map(|it| clipped_line(it.clone(), width)).collect();
        pinned.truncate(height / 3);
        lines.truncate(height);
        let shown = end.saturating_sub(after_actions - actions_length);
        lines.truncate((lines.len() - shown.min(lines.len())).min(height - pinned.len()));
        lines.extend(pinned);
    }

    let mut footer = Vec::new();
    if has_focus {
        footer.extend(pane.breadcrumb());
    }
    if let Some(place) = screen.code_place(cx) {
        let edit = DiffAction::EditCode;
        let can_edit = cx.why_never(edit.binding().class).is_none();
        footer.push(if can_edit { format!("{} edits {place}", edit.key()) } else { place.to_string() });
    }
    if (end < blocks.len() || lines.len() > height) && screen.selected(cx).is_some() {
        footer.push(if !has_focus {
            format!("{} shows more", BrowseAction::SwitchPane.key())
        } else if blocks[end..].iter().any(|block| matches!(block, Block::Text(_))) {
            format!("{} shows all the text", DiffAction::Details.key())
        } else {
            "more below".to_owned()
        });
    }
    let title = screen.selected(cx).map(|item| format!("{} · {}", item.title(), item.status_text()));
    let inner = draw_border(frame, area, &title.unwrap_or_default(), &footer.join(" · "), has_focus);
    draw_lines(frame, inner, lines);
    (screen.pane.top, screen.pane.height) = (top, height);
}

fn with_cursor(mut lines: Vec<Line>, width: usize) -> Vec<Line> {
    if let Some(first) = lines.first_mut() {
        *first = highlighted(std::mem::take(first), width);
        first.spans[0].content = ">".into();
    }
    lines
}

/// The first block to draw so that all of block `wanted` fits, scrolling as little as possible.
fn scroll_to(wanted: usize, top: usize, height: usize, height_of: impl Fn(usize) -> usize) -> usize {
    let (mut first, mut used) = (wanted, height_of(wanted));
    while first > top {
        used += height_of(first - 1);
        if used > height {
            break;
        }
        first -= 1;
    }
    first
}
