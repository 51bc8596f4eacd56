//! The list pane.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::dialog::draw_input;
use super::{framed, put, window};
use crate::tui::message::Slot;
use crate::tui::model::{Focus, List, Model, Row};
use crate::tui::text::{FAINT, Line, PLAIN, SELECTED, STRONG, line, padded, shortened, span, wrap};

const TAG_WIDTH: usize = 8;

/// Gives the area of its rows.
pub fn draw(frame: &mut Frame, model: &Model, area: Rect) -> Rect {
    let list = &model.list;
    let title = match (list.filter.is_set(), model.session.projects().is_empty()) {
        (true, _) => format!("{} of {} match", list.rows.len(), list.entries.len()),
        (false, true) => format!("Objects {}", list.entries.len()),
        (false, false) => format!("Findings {}", list.counts.attention),
    };
    let marked = (!list.marks.is_empty()).then(|| format!("{} marked", list.marks.len()));
    let position =
        (list.rows.len() + 2 > area.height.into()).then(|| format!("{}/{}", list.cursor + 1, list.rows.len()));
    let foot = marked.into_iter().chain(position).collect::<Vec<_>>().join(" · ");
    let mut inner = framed(frame, area, &title, &foot, model.focus != Focus::Diff);
    if (list.filter.is_set() || model.focus == Focus::Filter) && inner.height > 0 {
        let (input, has_cursor) = (&list.filter.input, model.focus == Focus::Filter && model.dialogs.is_empty());
        draw_input(frame, Rect { height: 1, ..inner }, "/ ", input.value(), has_cursor.then(|| input.cursor()));
        inner = Rect { y: inner.y + 1, height: inner.height - 1, ..inner };
    }
    let (width, height) = (usize::from(inner.width), usize::from(inner.height));
    list.height.set(height);
    let row = |at: usize| match at == list.cursor {
        true if model.focus != Focus::Diff => highlighted(row(list, at, '>', width), width),
        true => row(list, at, '>', width),
        false => row(list, at, ' ', width),
    };
    let lines = match list.rows.is_empty() {
        true => wrap(&line(why_empty(model), FAINT), width),
        false => window(&list.top, list.cursor, list.rows.len(), height).map(row).collect(),
    };
    put(frame, inner, lines);
    inner
}

pub fn highlighted(mut line: Line, width: usize) -> Line {
    line = padded(line, width);
    line.spans
        .iter_mut()
        .for_each(|span| span.style = SELECTED.add_modifier(span.style.add_modifier - FAINT.add_modifier));
    line
}

fn why_empty(model: &Model) -> &'static str {
    match () {
        () if model.list.filter.is_set() => " Nothing matches. Esc clears the filter.",
        () if model.is_running(Slot::Check) || model.is_running(Slot::Search) => " Reading…",
        () => " Nothing was found.",
    }
}

fn row(list: &List, at: usize, cursor: char, width: usize) -> Line {
    match list.rows[at] {
        Row::Group(group) => {
            let group = &list.groups[group];
            let title = shortened(&group.title, width.saturating_sub(4));
            line(format!("{cursor} {} {title}", if group.is_open { '▾' } else { '▸' }), STRONG)
        }
        Row::Entry(entry) => {
            let Some((key, entry)) = list.entries.get_index(entry) else { return Line::default() };
            let (tag, style) = entry.tag();
            let mark = if list.marks.contains(key) { '*' } else { ' ' };
            let title = shortened(&entry.title(), width.saturating_sub(TAG_WIDTH + 3));
            vec![
                span(format!("{cursor}{mark}"), STRONG),
                span(format!("{tag:<TAG_WIDTH$} "), style),
                span(title, PLAIN),
            ]
            .into()
        }
    }
}
