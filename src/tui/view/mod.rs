//! Draws the model. It changes nothing but the scroll positions, which depend on the size of the screen.

mod bars;
mod detail;
mod dialog;
mod list;
mod table;

use std::cell::Cell;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Color;
use ratatui::widgets::{Block, Paragraph};

use super::model::{Focus, Model};
use super::text::{FAINT, Line, PLAIN, STRONG, line, shortened, span, wrap};

const SMALLEST: (u16, u16) = (40, 12);
/// From this width on, the list and the diff stand side by side. Below it, the list is above the diff.
const WIDE: u16 = 120;

pub fn draw(frame: &mut Frame, model: &Model, has_colour: bool) {
    let area = frame.area();
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        let words = line(format!("statemend needs {}x{} or more.", SMALLEST.0, SMALLEST.1), PLAIN);
        return put(frame, area, wrap(&words, area.width.into()));
    }
    let width = usize::from(area.width);
    let (top, bottom) = (bars::top(model, width), bars::bottom(model, width));
    let heights = [Constraint::Length(top.len() as u16), Constraint::Fill(1), Constraint::Length(bottom.len() as u16)];
    let [top_area, body, bottom_area] = Layout::vertical(heights).areas(area);
    put(frame, top_area, top);
    put(frame, bottom_area, bottom);
    if !model.dialogs.iter().any(dialog::fills_screen) {
        main_screen(frame, model, body);
    }
    let lowest = model.dialogs.iter().rposition(dialog::fills_screen).unwrap_or(0);
    model.dialogs[lowest..].iter().for_each(|shown| dialog::draw(frame, shown, body));
    if !has_colour {
        frame.buffer_mut().content.iter_mut().for_each(|cell| (cell.fg, cell.bg) = (Color::Reset, Color::Reset));
    }
}

fn main_screen(frame: &mut Frame, model: &Model, body: Rect) {
    let [list_area, detail_area] = if body.width >= WIDE {
        Layout::horizontal([Constraint::Length((body.width / 5 * 2).min(66)), Constraint::Fill(1)]).areas(body)
    } else {
        let height = match model.focus {
            Focus::Diff => 0,
            _ if model.list.selected().is_none() => body.height.saturating_sub(5),
            // Taken from the whole screen, so that a notice of two lines does not move the border.
            _ => (frame.area().height * 2 / 5).saturating_sub(1),
        };
        Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(body)
    };
    model.areas.set([list::draw(frame, model, list_area), detail_area]);
    detail::draw(frame, model, detail_area);
}

fn put(frame: &mut Frame, area: Rect, lines: Vec<Line>) {
    frame.render_widget(Paragraph::new(lines), area);
}

/// Draws a border with a title and a remark at its foot, and gives the area inside. Focus shows without colour.
fn framed(frame: &mut Frame, area: Rect, title: &str, foot: &str, has_focus: bool) -> Rect {
    let fitted = |text: &str| format!(" {} ", shortened(text, usize::from(area.width).saturating_sub(4)));
    let mut block = Block::bordered().border_style(if has_focus { PLAIN } else { FAINT });
    if !title.is_empty() {
        block = block.title(span(fitted(title), STRONG.remove_modifier(FAINT.add_modifier)));
    }
    if !foot.is_empty() {
        block = block.title_bottom(line(fitted(foot), PLAIN).right_aligned());
    }
    let inner = block.inner(area);
    frame.render_widget(block, area);
    inner
}

/// The rows in view, scrolled no further than is needed to show the cursor.
fn window(top: &Cell<usize>, cursor: usize, count: usize, height: usize) -> std::ops::Range<usize> {
    let first = top.get().min(count.saturating_sub(height)).min(cursor).max((cursor + 1).saturating_sub(height));
    top.set(first);
    first.min(count)..(first + height).min(count)
}
