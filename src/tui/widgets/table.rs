//! Lays out an attribute table as aligned columns, or as a single column where those would be too narrow.

use ratatui::style::Style;
use unicode_width::UnicodeWidthStr;

use super::{Toggles, VisibleRow, breadcrumb};
use crate::detail::{AttributeRow, AttributeTable};
use crate::diff::ChangeKind;
use crate::inspect::{CodeCell, CodeColumn};
use crate::tui::keys::{Action, BrowseAction};
use crate::tui::text::{CAUTION, FAINT, Line, NEW, OLD, PLAIN, STRONG, Span, line, marked_pair, padded, span, wrap};
use crate::value::Value;

const MIN_COLUMN_WIDTH: usize = 15;
const GAP: usize = 2;
/// The cursor, the sign and a space.
const GUTTER: usize = 3;
const MAX_INDENT: usize = 6;
/// A value of more lines is cut, and says so.
const MAX_LINES: usize = 6;
const MAX_CHARACTERS: usize = 2000;
/// The labels' column is sized by this many rows.
const MEASURED_ROWS: usize = 300;

/// The columns in order. The cells of a row are in the same order.
const COLUMN_NAMES: [&str; 4] = ["code", "state", "live", "planned"];

pub struct TableLayout<'s> {
    table: &'s AttributeTable,
    code: Option<&'s CodeColumn>,
    has_column: [bool; 4],
    toggles: Toggles,
    width: usize,
    label_width: usize,
    /// `None` for one column.
    column_width: Option<usize>,
    has_rows: bool,
}

impl<'s> TableLayout<'s> {
    pub fn new(
        table: &'s AttributeTable,
        code: Option<&'s CodeColumn>,
        visible: &[VisibleRow],
        toggles: Toggles,
        width: usize,
    ) -> Self {
        let values = visible.iter().take(MEASURED_ROWS).filter(|visible| !table.is_branch(visible.index));
        let widest =
            values.map(|visible| indent(visible).len() + table.rows[visible.index].label.width()).max().unwrap_or(0);
        let has_column = [code.is_some(), table.has_stored, table.has_live, table.has_planned];
        let columns = has_column.into_iter().filter(|has| *has).count().max(1);
        let label_width = widest.min(width / (columns + 1).max(3)).max(2);
        let each = (width.saturating_sub(GUTTER + label_width) / columns).saturating_sub(GAP);
        let column_width = Some(each).filter(|each| *each >= MIN_COLUMN_WIDTH);
        Self { table, code, has_column, toggles, width, label_width, column_width, has_rows: !visible.is_empty() }
    }

    pub fn heading(&self) -> Option<Line> {
        if !self.has_rows {
            return None;
        }
        let width = self.column_width?;
        let names: String = self.columns().map(|(_, name)| format!("{:GAP$}{name:<width$}", "")).collect();
        Some(line(format!("{:1$}{names}", "", GUTTER + self.label_width), STRONG))
    }

    /// The first span of the first line is one blank, for the cursor.
    pub fn row(&self, visible: &VisibleRow) -> Vec<Line> {
        let row = &self.table.rows[visible.index];
        let is_branch = self.table.is_branch(visible.index);
        let mut body = if is_branch { self.branch(visible, row) } else { self.value(visible, row) };
        if self.toggles.highlights(row)
            && let Some(reason) = &row.reason
        {
            body.extend(wrap(
                &line(format!("{}  {reason}", indent(visible)), FAINT),
                self.width.saturating_sub(GUTTER),
            ));
        }
        let (sign, style) = self.sign(row, is_branch && !visible.is_open);
        let with_gutter = |(at, line): (usize, Line)| {
            let sign = span(format!("{} ", if at == 0 { sign } else { ' ' }), style);
            [span(" ", PLAIN), sign].into_iter().chain(line.spans).collect()
        };
        body.into_iter().enumerate().map(with_gutter).collect()
    }

    fn columns(&self) -> impl Iterator<Item = (usize, &'static str)> {
        COLUMN_NAMES.into_iter().enumerate().filter(|(at, _)| self.has_column[*at])
    }

    fn sign(&self, row: &AttributeRow, is_folded: bool) -> (char, Style) {
        match row.change.as_ref().map(|change| (change.kind, change.sign)) {
            Some((ChangeKind::Drift, '+')) => ('+', NEW),
            Some((ChangeKind::Drift, '-')) => ('-', OLD),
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

    fn branch(&self, visible: &VisibleRow, row: &AttributeRow) -> Vec<Line> {
        let remark = match (visible.is_open, visible.hidden_children) {
            (false, _) => format!("  {} inside", self.table.children(Some(visible.index)).count()),
            (true, 0) => String::new(),
            (true, folded) => format!("  {folded} unchanged"),
        };
        let style = if self.toggles.highlights(row) { STRONG } else { PLAIN };
        let sign = span(format!("{}{} ", indent(visible), if visible.is_open { '▾' } else { '▸' }), style);
        let words = vec![sign, span(breadcrumb(self.table, &visible.chain), style), span(remark, FAINT)];
        wrap(&words.into(), self.width.saturating_sub(GUTTER))
    }

    fn value(&self, visible: &VisibleRow, row: &AttributeRow) -> Vec<Line> {
        let style = if self.toggles.highlights(row) { STRONG } else { PLAIN };
        let (label, cells) = (line(format!("{}{}", indent(visible), row.label), style), self.cells(row, visible.index));
        let Some(width) = self.column_width else {
            let room = self.width.saturating_sub(GUTTER);
            let code = self.code_cell(visible.index).map(|cell| cell.value.as_ref().ok());
            let code_agrees = code.flatten().is_none_or(|code| Some(code) == row.stored.as_ref());
            let tenant_agrees = row.stored == row.live || !self.table.has_live || !self.table.has_stored;
            let is_same = code_agrees && tenant_agrees && row.planned.is_none();
            if is_same {
                let value = cells.into_iter().skip(1).find(|cell| cell.width() > 0).unwrap_or_default();
                return wrap_cell(
                    &label.spans.into_iter().chain([span(": ", FAINT)]).chain(value.spans).collect(),
                    room,
                );
            }
            let named = |(at, name): (usize, &str)| {
                let spans =
                    [span(format!("{}  {name:<8}", indent(visible)), FAINT)].into_iter().chain(cells[at].spans.clone());
                wrap_cell(&spans.collect(), room)
            };
            let sides = self.columns().filter(|(at, _)| cells[*at].width() > 0);
            return wrap(&label, room).into_iter().chain(sides.flat_map(named)).collect();
        };
        // A label that is too long gets a line of its own, so that it is never broken in the middle.
        let (mut lines, label) = if label.width() > self.label_width {
            (wrap(&label, self.width.saturating_sub(GUTTER)), Line::default())
        } else {
            (Vec::new(), label)
        };
        let columns: Vec<Vec<Line>> = self.columns().map(|(at, _)| wrap_cell(&cells[at], width)).collect();
        for at in 0..columns.iter().map(Vec::len).max().unwrap_or(1) {
            let mut spans: Vec<Span> =
                padded(if at == 0 { label.clone() } else { Line::default() }, self.label_width).spans;
            for column in &columns {
                spans.push(span(" ".repeat(GAP), PLAIN));
                spans.extend(padded(column.get(at).cloned().unwrap_or_default(), width).spans);
            }
            lines.push(spans.into());
        }
        lines
    }

    fn code_cell(&self, index: usize) -> Option<&CodeCell> {
        self.code?.cells.get(index)?.as_ref()
    }

    fn cells(&self, row: &AttributeRow, index: usize) -> [Line; 4] {
        let text = |value: &Value| self.table.text(value).chars().take(MAX_CHARACTERS).collect::<String>();
        let [stored, live, planned] = [&row.stored, &row.live, &row.planned].map(|side| side.as_ref().map(text));
        let is_drift = row.change.as_ref().is_some_and(|change| change.kind == ChangeKind::Drift);
        let whole = |text: &Option<String>, style| line(text.as_deref().unwrap_or_default(), style);
        let [stored, live] = match (&stored, &live) {
            (Some(stored), Some(live)) if is_drift && stored != live => marked_pair(stored, live),
            _ if is_drift => [whole(&stored, OLD), whole(&live, NEW)],
            (_, None) if row.is_unchecked => [whole(&stored, PLAIN), line("not compared", FAINT)],
            _ => [whole(&stored, PLAIN), whole(&live, PLAIN)],
        };
        let mut code = Line::default();
        if let Some(cell) = self.code_cell(index) {
            code = cell.value.as_ref().map_or_else(|_| line("unknown", FAINT), |value| line(text(value), PLAIN));
            // An unchanged row shows its place only where that costs no extra line. The pane's footer always has it.
            let place = span(format!(" {}", cell.place), FAINT);
            if self.toggles.highlights(row)
                || self.column_width.is_some_and(|width| code.width() + place.width() <= width)
            {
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
