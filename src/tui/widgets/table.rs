//! Lays out an attribute table as aligned columns, or with the sides one below the other where there is no room.

use ratatui::style::Style;
use unicode_width::UnicodeWidthStr;

use super::{Toggles, VisibleRow, breadcrumb};
use crate::detail::{AttributeRow, AttributeTable};
use crate::diff::ChangeKind;
use crate::inspect::{CodeCell, CodeColumn};
use crate::tui::keys::{Action, BrowseAction};
use crate::tui::text::{CAUTION, FAINT, LIVE, Line, PLAIN, STRONG, Span, line, marked_pair, padded, span, wrap};
use crate::value::Value;

const MIN_COLUMN_WIDTH: usize = 15;
/// The code gets a column only if the others can still hold an Okta ID on one line.
const ID_WIDTH: usize = 20;
const GAP: usize = 2;
/// The cursor, the sign and a space.
const GUTTER: usize = 3;
const MAX_INDENT: usize = 6;
/// A longer value is cut, and says so.
const MAX_LINES: usize = 6;
const MAX_CHARACTERS: usize = 2000;
/// The width of the labels is measured on this many rows.
const MEASURED_ROWS: usize = 300;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Side {
    Code,
    State,
    Live,
    Planned,
}

pub struct TableLayout<'t> {
    table: &'t AttributeTable,
    code: Option<&'t CodeColumn>,
    toggles: Toggles,
    /// Without the gutter.
    width: usize,
    label_width: usize,
    sides: Vec<Side>,
    /// The sides that have a column, with its width. Any other side gets a line of its own where it matters.
    columns: Vec<(Side, usize)>,
    has_rows: bool,
}

impl Side {
    fn name(self) -> &'static str {
        match self {
            Self::Code => "code",
            Self::State => "state",
            Self::Live => "live",
            Self::Planned => "planned",
        }
    }
}

impl<'t> TableLayout<'t> {
    pub fn new(
        table: &'t AttributeTable,
        code: Option<&'t CodeColumn>,
        visible: &[VisibleRow],
        toggles: Toggles,
        width: usize,
    ) -> Self {
        let present =
            [(Side::State, table.has_stored), (Side::Live, table.has_live), (Side::Planned, table.has_planned)];
        let mut sides: Vec<Side> = present.into_iter().filter(|(_, has)| *has).map(|(side, _)| side).collect();
        let count = sides.len().max(1);
        let values = visible.iter().take(MEASURED_ROWS).filter(|row| !table.is_branch(row.index));
        let widest = values.map(|row| indent(row).len() + table.rows[row.index].label.width()).max().unwrap_or(0);
        let label_width = widest.min(width / (count + 1).max(3)).max(2);
        let room = width.saturating_sub(GUTTER + label_width);

        let mut columns = Vec::new();
        let mut each = (room / count).saturating_sub(GAP);
        if code.is_some() {
            let beside_code = (room / (count + 1)).saturating_sub(GAP).max(ID_WIDTH);
            let code_width = room.saturating_sub((beside_code + GAP) * count + GAP);
            if code_width >= MIN_COLUMN_WIDTH {
                columns.push((Side::Code, code_width));
                each = beside_code;
            }
        }
        if each >= MIN_COLUMN_WIDTH {
            columns.extend(sides.iter().map(|side| (*side, each)));
        }
        if code.is_some() {
            sides.insert(0, Side::Code);
        }
        let width = width.saturating_sub(GUTTER);
        Self { table, code, toggles, width, label_width, sides, columns, has_rows: !visible.is_empty() }
    }

    pub fn heading(&self) -> Option<Line> {
        if !self.has_rows || self.columns.is_empty() {
            return None;
        }
        let mut heading = " ".repeat(GUTTER + self.label_width);
        for (side, width) in &self.columns {
            heading += &format!("{:GAP$}{:<width$}", "", side.name());
        }
        Some(line(heading, STRONG))
    }

    /// The first span of the first line is one blank, for the cursor.
    pub fn row(&self, visible: &VisibleRow) -> Vec<Line> {
        let row = &self.table.rows[visible.index];
        let is_branch = self.table.is_branch(visible.index);
        let mut lines = if is_branch {
            self.branch(visible, row)
        } else if self.columns.is_empty() {
            self.stacked(visible, row)
        } else {
            self.in_columns(visible, row)
        };
        if self.toggles.highlights(row)
            && let Some(reason) = &row.reason
        {
            lines.extend(wrap(&line(format!("{}  {reason}", indent(visible)), FAINT), self.width));
        }
        let (sign, style) = self.sign(row, is_branch && !visible.is_open);
        for (at, line) in lines.iter_mut().enumerate() {
            let sign = span(format!("{} ", if at == 0 { sign } else { ' ' }), style);
            line.spans.splice(0..0, [span(" ", PLAIN), sign]);
        }
        lines
    }

    fn sign(&self, row: &AttributeRow, is_folded: bool) -> (char, Style) {
        match row.change.as_ref().map(|change| (change.kind, change.sign)) {
            Some((ChangeKind::Drift, sign)) => (sign, CAUTION),
            _ if row.planned.is_some() => ('p', CAUTION),
            Some((ChangeKind::Noise, _)) => ('=', FAINT),
            Some((ChangeKind::Ignored, _)) => ('x', FAINT),
            None if row.is_unchecked => ('?', FAINT),
            None if is_folded && (row.contents.drift || row.contents.planned) => ('~', CAUTION),
            None if is_folded && row.contents.noise => ('=', FAINT),
            None => (' ', PLAIN),
        }
    }

    fn label_style(&self, row: &AttributeRow) -> Style {
        if self.toggles.highlights(row) { STRONG } else { PLAIN }
    }

    fn branch(&self, visible: &VisibleRow, row: &AttributeRow) -> Vec<Line> {
        let remark = match (visible.is_open, visible.hidden_children) {
            (false, _) => format!("  {} inside", self.table.children(Some(visible.index)).count()),
            (true, 0) => String::new(),
            (true, hidden) => format!("  {hidden} unchanged"),
        };
        let style = self.label_style(row);
        let arrow = span(format!("{}{} ", indent(visible), if visible.is_open { '▾' } else { '▸' }), style);
        let spans = vec![arrow, span(breadcrumb(self.table, &visible.chain), style), span(remark, FAINT)];
        wrap(&spans.into(), self.width)
    }

    fn label(&self, visible: &VisibleRow, row: &AttributeRow) -> Line {
        line(format!("{}{}", indent(visible), row.label), self.label_style(row))
    }

    fn in_columns(&self, visible: &VisibleRow, row: &AttributeRow) -> Vec<Line> {
        let (mut lines, mut label) = (Vec::new(), self.label(visible, row));
        // A long label gets a line of its own, so that it is not broken in the middle.
        if label.width() > self.label_width {
            lines = wrap(&std::mem::take(&mut label), self.width);
        }
        let cells = self.cells(row, visible.index);
        let columns: Vec<_> =
            self.columns.iter().map(|(side, width)| (wrap_cell(&cells[*side as usize], *width), *width)).collect();
        for at in 0..columns.iter().map(|(column, _)| column.len()).max().unwrap_or(1) {
            let mut spans: Vec<Span> = padded(std::mem::take(&mut label), self.label_width).spans;
            for (column, width) in &columns {
                spans.push(span(" ".repeat(GAP), PLAIN));
                spans.extend(padded(column.get(at).cloned().unwrap_or_default(), *width).spans);
            }
            lines.push(spans.into());
        }
        if self.code_width().is_none() && (self.toggles.highlights(row) || !self.code_agrees(row, visible.index)) {
            lines.extend(self.named_cell(visible, Side::Code, &cells));
        }
        lines
    }

    fn stacked(&self, visible: &VisibleRow, row: &AttributeRow) -> Vec<Line> {
        let (label, cells) = (self.label(visible, row), self.cells(row, visible.index));
        let tenant_agrees = row.stored == row.live || !self.table.has_live || !self.table.has_stored;
        if tenant_agrees && row.planned.is_none() && self.code_agrees(row, visible.index) {
            let [_, stored, live, _] = cells;
            let value = if stored.width() > 0 { stored } else { live };
            return wrap_cell(
                &label.spans.into_iter().chain([span(": ", FAINT)]).chain(value.spans).collect(),
                self.width,
            );
        }
        let mut lines = wrap(&label, self.width);
        for side in &self.sides {
            lines.extend(self.named_cell(visible, *side, &cells));
        }
        lines
    }

    /// One side on lines of its own, or nothing if it is empty.
    fn named_cell(&self, visible: &VisibleRow, side: Side, cells: &[Line; 4]) -> Vec<Line> {
        let cell = &cells[side as usize];
        if cell.width() == 0 {
            return Vec::new();
        }
        let name = span(format!("{}  {:<8}", indent(visible), side.name()), FAINT);
        wrap_cell(&[name].into_iter().chain(cell.spans.clone()).collect(), self.width)
    }

    fn code_cell(&self, index: usize) -> Option<&CodeCell> {
        self.code?.cells.get(index)?.as_ref()
    }

    fn code_width(&self) -> Option<usize> {
        self.columns.iter().find(|(side, _)| *side == Side::Code).map(|(_, width)| *width)
    }

    /// True unless the code is known to read otherwise than the state.
    fn code_agrees(&self, row: &AttributeRow, index: usize) -> bool {
        let Some(Ok(code)) = self.code_cell(index).map(|cell| &cell.value) else { return true };
        row.stored.as_ref().is_some_and(|stored| self.table.text(stored) == self.table.text(code))
    }

    /// In the order of [`Side`].
    fn cells(&self, row: &AttributeRow, index: usize) -> [Line; 4] {
        let text = |value: &Value| self.table.text(value).chars().take(MAX_CHARACTERS).collect::<String>();
        let [stored, live, planned] = [&row.stored, &row.live, &row.planned].map(|side| side.as_ref().map(text));
        let is_drift = row.change.as_ref().is_some_and(|change| change.kind == ChangeKind::Drift);
        let whole = |text: &Option<String>, style| line(text.as_deref().unwrap_or_default(), style);
        let [stored, live] = match (&stored, &live) {
            (Some(stored), Some(live)) if is_drift && stored != live => marked_pair(stored, live),
            _ if is_drift => [whole(&stored, PLAIN), whole(&live, LIVE)],
            (_, None) if row.is_unchecked => [whole(&stored, PLAIN), line("not compared", FAINT)],
            _ => [whole(&stored, PLAIN), whole(&live, PLAIN)],
        };
        let mut code = Line::default();
        if let Some(cell) = self.code_cell(index) {
            code = cell.value.as_ref().map_or_else(|_| line("unknown", FAINT), |value| line(text(value), PLAIN));
            // An unchanged row shows its place only if that costs no extra line. The pane's footer always has it.
            let place = span(format!("  {}", cell.place), FAINT);
            let fits = self.code_width().is_none_or(|width| code.width() + place.width() <= width);
            if fits || self.toggles.highlights(row) {
                code.push_span(place);
            }
        }
        [code, stored, live, whole(&planned, CAUTION)]
    }
}

fn indent(visible: &VisibleRow) -> String {
    "  ".repeat(visible.depth.min(MAX_INDENT))
}

fn wrap_cell(cell: &Line, width: usize) -> Vec<Line> {
    let mut lines = wrap(cell, width);
    if lines.len() > MAX_LINES {
        lines.truncate(MAX_LINES - 1);
        lines.push(line(format!("… {} for all", BrowseAction::Open.key()), FAINT));
    }
    lines
}
