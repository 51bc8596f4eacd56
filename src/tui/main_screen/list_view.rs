//! Draws the list.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::Focus;
use super::list::{List, Row};
use crate::tui::context::Context;
use crate::tui::items::Items;
use crate::tui::jobs::Slot;
use crate::tui::keys::{Action, GlobalAction};
use crate::tui::text::{FAINT, Line, PLAIN, STRONG, line, shortened, span, wrap};
use crate::tui::widgets::{draw_border, draw_input, draw_lines, highlighted, scroll_to_cursor};

const TAG_WIDTH: usize = 8;

/// Returns the area of the rows.
pub fn draw(frame: &mut Frame, area: Rect, list: &mut List, focus: Focus, cx: &Context) -> Rect {
    let mut inner = draw_border(frame, area, &title(list, cx), &footer(list, area), focus != Focus::Diff);
    if (list.filter.is_set() || focus == Focus::Filter) && inner.height > 0 {
        let input = &list.filter.input;
        let cursor = if focus == Focus::Filter { Some(input.cursor()) } else { None };
        draw_input(frame, Rect { height: 1, ..inner }, "/ ", input.value(), cursor);
        inner = Rect { y: inner.y + 1, height: inner.height - 1, ..inner };
    }
    let width = usize::from(inner.width);
    list.height = inner.height.into();
    let mut lines = Vec::new();
    for at in scroll_to_cursor(&mut list.top, list.cursor, list.rows.len(), list.height) {
        let line = row(list, at, width, &cx.items);
        lines.push(if at == list.cursor && focus != Focus::Diff { highlighted(line, width) } else { line });
    }
    if list.rows.is_empty() {
        lines = wrap(&line(why_empty(list, cx), FAINT), width);
    }
    draw_lines(frame, inner, lines);
    inner
}

fn title(list: &List, cx: &Context) -> String {
    if list.filter.is_set() {
        format!("{} of {} match", list.rows.len(), cx.items.all().len())
    } else if cx.session.project_count() == 0 {
        format!("Objects {}", cx.items.all().len())
    } else {
        format!("Findings {}", cx.items.counts.attention)
    }
}

fn footer(list: &List, area: Rect) -> String {
    let mut parts = Vec::new();
    if list.mark_count() > 0 {
        parts.push(format!("{} marked", list.mark_count()));
    }
    if list.rows.len() + 2 > area.height.into() {
        parts.push(format!("{}/{}", list.cursor + 1, list.rows.len()));
    }
    parts.join(" · ")
}

fn why_empty(list: &List, cx: &Context) -> String {
    if list.filter.is_set() {
        format!(" Nothing matches. {} clears the filter.", GlobalAction::Back.key())
    } else if cx.is_running(Slot::Check) || cx.is_running(Slot::Search) {
        " Reading…".to_owned()
    } else {
        " Nothing was found.".to_owned()
    }
}

fn row(list: &List, at: usize, width: usize, items: &Items) -> Line {
    let cursor = if at == list.cursor { '>' } else { ' ' };
    match list.rows[at] {
        Row::Heading(group) => {
            let group = &list.groups[group];
            let title = shortened(&group.title, width.saturating_sub(4));
            line(format!("{cursor} {} {title}", if group.is_open { '▾' } else { '▸' }), STRONG)
        }
        Row::Item(item) => {
            let Some((key, item)) = items.all().get_index(item) else { return Line::default() };
            let (tag, style) = item.tag();
            let mark = if list.is_marked(key) { '*' } else { ' ' };
            Line::from(vec![
                span(format!("{cursor}{mark}"), STRONG),
                span(format!("{tag:<TAG_WIDTH$} "), style),
                span(shortened(&item.title(), width.saturating_sub(TAG_WIDTH + 3)), PLAIN),
            ])
        }
    }
}
