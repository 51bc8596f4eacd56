//! The diff pane: what is said about the selected row, and its attributes.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::list::highlighted;
use super::table::Table;
use super::{framed, put};
use crate::tui::model::{Focus, Model, count_changed};
use crate::tui::text::{Line, wrap_all};

/// A pane of this many lines can spare blank ones between its text and its rows.
const ROOMY: usize = 20;

pub fn draw(frame: &mut Frame, model: &Model, area: Rect) {
    let (pane, prose, has_focus) = (&model.pane, model.prose(), model.focus == Focus::Diff);
    let (width, height) = (usize::from(area.width).saturating_sub(2), usize::from(area.height).saturating_sub(2));
    pane.height.set(height);
    let table = Table::new(&pane.sheet, &pane.shown, pane.toggles, width);
    let (mut lead, mut rest) = (wrap_all(&prose.lead, width), wrap_all(&prose.rest, width));
    let changed = count_changed(&pane.sheet, &pane.shown, pane.toggles);
    if changed == 0 {
        lead.append(&mut rest);
    }
    if height >= ROOMY && !pane.shown.is_empty() {
        lead.push(Line::default());
        if !rest.is_empty() {
            rest = [vec![Line::default()], rest, vec![Line::default()]].concat();
        }
    }
    lead.extend(table.heading());
    let cursor = pane.cursor.filter(|at| has_focus && *at < pane.shown.len());
    let row = |at: usize| {
        let mut lines = table.row(&pane.shown[at]);
        if let Some(first) = lines.first_mut().filter(|_| cursor == Some(at)) {
            *first = highlighted(std::mem::take(first), width);
            first.spans.iter_mut().take(1).for_each(|blank| blank.content = ">".into());
        }
        lines
    };
    // The items are the lead's lines, the changed rows, the rest's lines, and the other rows.
    let (rest_at, others_at) = (lead.len() + changed, lead.len() + changed + rest.len());
    let item = |at: usize| match at {
        _ if at < lead.len() => vec![lead[at].clone()],
        _ if at < rest_at => row(at - lead.len()),
        _ if at < others_at => vec![rest[at - rest_at].clone()],
        _ => row(at - lead.len() - rest.len()),
    };
    let count = lead.len() + rest.len() + pane.shown.len();
    let wanted = cursor.map(|at| lead.len() + at + if at < changed { 0 } else { rest.len() });
    let top = wanted.map_or(0, |at| top_showing(at, pane.top.get(), height.saturating_sub(1), |at| item(at).len()));
    pane.top.set(top);
    let mut lines: Vec<Line> = table.heading().filter(|_| top >= lead.len()).into_iter().collect();
    let mut next = top;
    while next < count && lines.len() < height {
        lines.extend(item(next));
        next += 1;
    }
    let more = match has_focus {
        _ if next == count && lines.len() <= height => None,
        true if next < others_at && !rest.is_empty() || next < lead.len() => Some("D shows all the text"),
        true => Some("more below"),
        false => Some("Tab shows more"),
    };
    let foot: Vec<String> =
        pane.breadcrumb().filter(|_| has_focus).into_iter().chain(more.map(str::to_owned)).collect();
    let title = model.list.selected().map(|entry| format!("{} · {}", entry.title(), entry.status_words()));
    let inner = framed(frame, area, &title.unwrap_or_default(), &foot.join(" · "), has_focus);
    put(frame, inner, lines);
}

/// The first item to draw so that all of item `wanted` fits, scrolling as little as possible.
fn top_showing(wanted: usize, top: usize, height: usize, lines_of: impl Fn(usize) -> usize) -> usize {
    let mut used = 0;
    let fitting = (top.min(wanted)..=wanted).rev().take_while(|at| {
        used += lines_of(*at);
        used <= height
    });
    fitting.last().unwrap_or(wanted)
}
