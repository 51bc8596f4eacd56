//! A list to choose from, above a preview of the selected row.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};

use super::{TextView, draw_border, draw_lines, highlighted, scroll_to_cursor, text_width, with_margin};
use crate::tui::context::Context;
use crate::tui::jobs::{Job, Slot};
use crate::tui::keys::Motion;
use crate::tui::text::{FAINT, Line, PLAIN, STRONG, line, span, wrap, wrap_all};

/// The dialog that owns a picker keeps the rows, and makes a line only for those in view.
#[derive(Default)]
pub struct Picker {
    pub title: String,
    pub cursor: usize,
    pub preview: TextView,
    top: usize,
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
        let height = count.min(usize::from(area.height) / 3) + remark.len() + 2;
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
        for at in scroll_to_cursor(&mut self.top, self.cursor, count, area.height.into()) {
            let marker = span(if at == self.cursor { "> " } else { "  " }, STRONG);
            let mut line: Line = [marker].into_iter().chain(row(at).spans).collect();
            if line.width() > width {
                line = wrap(&line, width.saturating_sub(1)).swap_remove(0);
                line.push_span(span("…", PLAIN));
            }
            lines.push(if at == self.cursor { highlighted(line, width) } else { line });
        }
        draw_lines(frame, area, lines);
    }
}
