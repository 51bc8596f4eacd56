//! A list to choose from, above a preview of the selected row.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};

use super::{TextView, draw_border, draw_lines, highlighted, scroll_to_cursor, text_width, with_margin};
use crate::tui::component::Mouse;
use crate::tui::context::Context;
use crate::tui::jobs::{Job, Slot};
use crate::tui::keys::Motion;
use crate::tui::text::{FAINT, Line, STRONG, clipped_line, line, span, wrap_all};

/// The dialog that owns a picker keeps the rows, and makes a line only for those in view.
#[derive(Default)]
pub struct Picker {
    pub title: String,
    pub cursor: usize,
    pub preview: TextView,
    /// The most lines that any preview has, if that is known. The list then gets the rest of the room.
    pub preview_lines: Option<usize>,
    top: usize,
    /// Where the rows were last drawn, for the mouse.
    rows_area: Rect,
}

impl Picker {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    /// Returns whether another row is now selected. The paging keys scroll the preview.
    pub fn move_cursor(&mut self, motion: Motion, count: usize) -> bool {
        if matches!(motion, Motion::PageUp | Motion::PageDown) {
            self.preview.scroll(motion);
            return false;
        }
        let moved = motion.apply(self.cursor, count, 0);
        std::mem::replace(&mut self.cursor, moved) != moved
    }

    /// Returns whether another row is now selected.
    pub fn mouse(&mut self, mouse: Mouse, count: usize) -> bool {
        match mouse {
            Mouse::Wheel(motion, at) if self.rows_area.contains(at) => self.move_cursor(motion, count),
            Mouse::Click(at) if self.rows_area.contains(at) => {
                let clicked = (self.top + usize::from(at.y - self.rows_area.y)).min(count.saturating_sub(1));
                std::mem::replace(&mut self.cursor, clicked) != clicked
            }
            _ => {
                self.preview.mouse(mouse);
                false
            }
        }
    }

    pub fn draw_side_by_side(&mut self, frame: &mut Frame, area: Rect, count: usize, row: impl Fn(usize) -> Line) {
        let [left, right] = Layout::horizontal([Constraint::Fill(2), Constraint::Fill(3)]).areas(area);
        let inner = self.draw_border(frame, left, count, 0);
        self.draw_rows(frame, inner, count, row);
        self.preview.draw(frame, right, "", false);
    }

    /// Clears the preview, and starts the job that fills it.
    pub fn load_preview(&mut self, job: Option<Job>, cx: &mut Context) {
        self.preview = TextView::default();
        match job {
            Some(job) => {
                self.preview.set_lines(vec![line("Working out what this does…", FAINT)]);
                cx.run(job);
            }
            None => drop(cx.cancel(Slot::Preview)),
        }
    }

    /// `remark` stands below the rows.
    pub fn draw(&mut self, frame: &mut Frame, area: Rect, count: usize, row: impl Fn(usize) -> Line, remark: &[Line]) {
        let remark = wrap_all(remark, text_width(area));
        // Two borders, and a line to spare for wrapping.
        let spare =
            self.preview_lines.map_or(0, |lines| usize::from(area.height).saturating_sub(lines + remark.len() + 5));
        let height = count.min(spare.max(usize::from(area.height) / 3)) + remark.len() + 2;
        let [above, below] = Layout::vertical([Constraint::Length(height as u16), Constraint::Fill(1)]).areas(area);
        let inner = self.draw_border(frame, above, count, remark.len());
        let heights = [Constraint::Fill(1), Constraint::Length(remark.len() as u16)];
        let [rows_area, remark_area] = Layout::vertical(heights).areas(inner);
        self.draw_rows(frame, rows_area, count, row);
        draw_lines(frame, with_margin(remark_area), remark);
        self.preview.draw(frame, below, "", false);
    }

    /// Shows the position if `count` rows and the other lines do not fit.
    pub fn draw_border(&self, frame: &mut Frame, area: Rect, count: usize, other_lines: usize) -> Rect {
        let is_cut = count + other_lines + 2 > area.height.into();
        let footer = if is_cut { format!("{}/{count}", self.cursor + 1) } else { String::new() };
        draw_border(frame, area, &self.title, &footer, true)
    }

    pub fn draw_rows(&mut self, frame: &mut Frame, area: Rect, count: usize, row: impl Fn(usize) -> Line) {
        let (width, mut lines) = (usize::from(area.width), Vec::new());
        self.rows_area = area;
        for at in scroll_to_cursor(&mut self.top, self.cursor, count, area.height.into()) {
            let marker = span(if at == self.cursor { "> " } else { "  " }, STRONG);
            let mut line: Line = [marker].into_iter().chain(row(at).spans).collect();
            if line.width() > width {
                line = clipped_line(line, width);
            }
            lines.push(if at == self.cursor { highlighted(line, width) } else { line });
        }
        draw_lines(frame, area, lines);
    }
}
