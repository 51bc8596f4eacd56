//! Text that wraps and scrolls inside a border.

use std::collections::HashMap;

use ratatui::Frame;
use ratatui::layout::Rect;

use super::{
    TableLayout, Toggles, VisibleRow, count_changed, draw_border, draw_lines, text_width, visible_rows, with_margin,
};
use crate::detail::AttributeTable;
use crate::tui::component::Mouse;
use crate::tui::keys::{Action, Motion};
use crate::tui::text::{Line, STRONG, line, wrap, wrap_all};

const LINES_PER_WHEEL_STEP: usize = 3;
/// A comparison shows at most this many rows. The diff pane shows them all.
const MAX_COMPARED_ROWS: usize = 500;

#[derive(Default)]
pub struct TextView {
    lines: Vec<Line>,
    /// Shown around the lines: its differences above them, and the rest below.
    comparison: Option<AttributeTable>,
    /// The first screen row in view.
    scroll: usize,
    height: usize,
    layout: Option<WrapLayout>,
}

/// Where the lines wrap at one width. Only the lines in view are wrapped for a frame, since a review can be very long.
struct WrapLayout {
    width: usize,
    /// The lines together with the comparison, if there is one.
    combined: Option<Vec<Line>>,
    /// For each line, the screen row after its last.
    row_ends: Vec<usize>,
}

impl TextView {
    pub fn new(lines: Vec<Line>) -> Self {
        Self { lines, ..Self::default() }
    }

    pub fn set_lines(&mut self, lines: Vec<Line>) {
        (self.lines, self.layout) = (lines, None);
    }

    pub fn set_comparison(&mut self, table: AttributeTable) {
        if table.has_live {
            (self.comparison, self.layout) = (Some(table), None);
        }
    }

    /// Drawing limits the position to the text.
    pub fn scroll(&mut self, motion: Motion) {
        self.scroll = motion.apply(self.scroll, usize::MAX, self.height);
    }

    pub fn mouse(&mut self, mouse: Mouse) {
        if let Mouse::Wheel(motion, _) = mouse {
            for _ in 0..LINES_PER_WHEEL_STEP {
                self.scroll(motion);
            }
        }
    }

    pub fn row_count(&mut self, width: usize) -> usize {
        self.layout.take_if(|layout| layout.width != width);
        let layout = self.layout.get_or_insert_with(|| {
            let combined = self.comparison.as_ref().map(|table| with_comparison(&self.lines, table, width));
            let (mut row_ends, mut rows) = (Vec::new(), 0);
            for line in combined.as_ref().unwrap_or(&self.lines) {
                rows += if line.width() <= width { 1 } else { wrap(line, width).len() };
                row_ends.push(rows);
            }
            WrapLayout { width, combined, row_ends }
        });
        layout.row_ends.last().copied().unwrap_or(0)
    }

    /// Without focus it is a preview, which only the paging keys scroll.
    pub fn draw(&mut self, frame: &mut Frame, area: Rect, title: &str, has_focus: bool) {
        let (width, height) = (text_width(area), usize::from(area.height).saturating_sub(2));
        let rows = self.row_count(width);
        (self.scroll, self.height) = (self.scroll.min(rows.saturating_sub(height)), height);
        let mut footer = String::new();
        if rows > height {
            let key = if has_focus { Motion::Down.key() } else { Motion::PageDown.key() };
            footer = format!("{}-{} of {rows}; {key} scrolls", self.scroll + 1, self.scroll + height);
        }
        let inner = draw_border(frame, area, title, &footer, has_focus);
        draw_lines(frame, with_margin(inner), self.rows_in_view());
    }

    fn rows_in_view(&self) -> Vec<Line> {
        let Some(layout) = &self.layout else { return Vec::new() };
        let first = layout.row_ends.partition_point(|end| *end <= self.scroll);
        let rows_above = first.checked_sub(1).map_or(0, |before| layout.row_ends[before]);
        let lines = &layout.combined.as_ref().unwrap_or(&self.lines)[first..];
        let rows = lines.iter().flat_map(|line| wrap(line, layout.width));
        rows.skip(self.scroll - rows_above).take(self.height).collect()
    }
}

fn with_comparison(text: &[Line], table: &AttributeTable, width: usize) -> Vec<Line> {
    let toggles = Toggles::default();
    let rows = visible_rows(table, toggles, &HashMap::new());
    let layout = TableLayout::new(table, None, &rows, toggles, width);
    let rows = &rows[..rows.len().min(MAX_COMPARED_ROWS)];
    let (differing, same) = rows.split_at(count_changed(table, rows, toggles));
    let lines_of = |rows: &[VisibleRow]| rows.iter().flat_map(|row| layout.row(row)).collect::<Vec<_>>();
    let mut lines = Vec::from_iter(layout.heading());
    lines.extend(lines_of(differing));
    lines.push(Line::default());
    lines.extend(wrap_all(text, width));
    if !same.is_empty() {
        lines.extend([Line::default(), line("The same on both sides, or not compared", STRONG)]);
        lines.extend(lines_of(same));
    }
    lines
}
