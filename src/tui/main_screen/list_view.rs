//! Draws the list.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::Focus;
use super::groups::Head;
use super::list::List;
use super::row::{Columns, GUTTER, RowText, security_sign};
use crate::tui::context::Context;
use crate::tui::items::Items;
use crate::tui::jobs::Slot;
use crate::tui::keys::{Action, GlobalAction};
use crate::tui::text::{FAINT, Line, STRONG, line, shortened, span, wrap};
use crate::tui::widgets::{draw_border, draw_input, draw_lines, highlighted, scroll_to_cursor};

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
    let in_view = scroll_to_cursor(&mut list.top, list.cursor, list.rows.len(), list.height);
    let texts: Vec<Option<RowText>> = in_view.clone().map(|at| text_of(list, at, &cx.items)).collect();
    let columns = Columns::fitting(texts.iter().flatten(), width);
    let mut lines = Vec::new();
    for (at, text) in in_view.zip(&texts) {
        let mut line = gutter(list, at, text.as_ref());
        match (text, &list.groups[list.rows[at].group].head) {
            (Some(text), _) => line.spans.extend(text.spans(&columns)),
            (None, Head::Heading(title)) => {
                line.push_span(span(shortened(title, width.saturating_sub(GUTTER)), STRONG))
            }
            (None, _) => {}
        }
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
        let manner = if list.has_loose_matches && !list.rows.is_empty() { " loosely" } else { "" };
        format!("{} of {} match{manner}", list.rows.len(), cx.items.all().len())
    } else if cx.session.project_count() == 0 {
        format!("Objects {}", cx.items.all().len())
    } else {
        format!("Findings {}", list.finding_count)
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

/// `None` for a heading.
fn text_of(list: &List, at: usize, items: &Items) -> Option<RowText> {
    let (row, group) = (list.rows[at], &list.groups[list.rows[at].group]);
    match (row.item.and_then(|item| items.at(item)), &group.head) {
        (Some(cause), Head::Cause) if row.is_head => Some(RowText::of_cause(cause, group, items)),
        (Some(item), _) => Some(RowText::of(item, items)),
        (None, Head::Alike) => RowText::of_fold(group, items),
        (None, _) => None,
    }
}

fn gutter(list: &List, at: usize, text: Option<&RowText>) -> Line {
    let (row, group) = (list.rows[at], &list.groups[list.rows[at].group]);
    let is_marked = |at: &usize| list.is_marked(*at);
    let is_marked = match row.item {
        Some(item) => is_marked(&item),
        None => [group.members.first(), group.members.last()].into_iter().flatten().all(is_marked),
    };
    let arrow = match group.head {
        _ if row.is_head && group.is_open => "▾ ",
        _ if row.is_head => "▸ ",
        Head::Alike | Head::Cause => "│ ",
        Head::None | Head::Heading(_) => "  ",
    };
    let cursor = if at == list.cursor { '>' } else { ' ' };
    Line::from(vec![
        span(format!("{cursor}{}", if is_marked { '*' } else { ' ' }), STRONG),
        security_sign(text.is_some_and(|text| text.is_security)),
        span(arrow, if row.is_head { STRONG } else { FAINT }),
    ])
}
