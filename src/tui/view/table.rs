//! A sheet's rows as aligned columns, or as one column where those would be too narrow.

use ratatui::style::Style;
use unicode_width::UnicodeWidthStr;

use crate::diff::ChangeKind;
use crate::session::{AttributeRow, AttributeTable};
use crate::tui::model::{Shown, Toggles};
use crate::tui::text::{CAUTION, FAINT, Line, NEW, OLD, PLAIN, STRONG, Span, line, marked_pair, padded, span, wrap};
use crate::value::Value;

const NARROWEST_COLUMN: usize = 15;
const GAP: usize = 2;
/// The cursor, the sign and a space.
const LEAD: usize = 3;
const DEEPEST_INDENT: usize = 6;
/// A value of more lines is cut, and says so.
const MOST_LINES: usize = 6;
const MOST_CHARACTERS: usize = 2000;
/// The labels' column is sized by this many rows.
const MEASURED_ROWS: usize = 300;

pub struct Table<'s> {
    sheet: &'s AttributeTable,
    toggles: Toggles,
    width: usize,
    label_width: usize,
    /// `None` for one column.
    column_width: Option<usize>,
    has_rows: bool,
}

impl<'s> Table<'s> {
    pub fn new(sheet: &'s AttributeTable, shown: &[Shown], toggles: Toggles, width: usize) -> Self {
        let values = shown.iter().take(MEASURED_ROWS).filter(|shown| !sheet.is_branch(shown.at));
        let widest = values.map(|shown| indent(shown).len() + sheet.rows[shown.at].label.width()).max().unwrap_or(0);
        let columns =
            [sheet.has_stored, sheet.has_live, sheet.has_planned].into_iter().filter(|has| *has).count().max(1);
        let label_width = widest.min(width / (columns + 1).max(3)).max(2);
        let each = (width.saturating_sub(LEAD + label_width) / columns).saturating_sub(GAP);
        let column_width = Some(each).filter(|each| *each >= NARROWEST_COLUMN);
        Self { sheet, toggles, width, label_width, column_width, has_rows: !shown.is_empty() }
    }

    pub fn heading(&self) -> Option<Line> {
        let width = self.column_width.filter(|_| self.has_rows)?;
        let names: String = self.columns().map(|(_, name)| format!("{:GAP$}{name:<width$}", "")).collect();
        Some(line(format!("{:1$}{names}", "", LEAD + self.label_width), STRONG))
    }

    /// The first span of the first line is one blank, for the cursor.
    pub fn row(&self, shown: &Shown) -> Vec<Line> {
        let row = &self.sheet.rows[shown.at];
        let is_branch = self.sheet.is_branch(shown.at);
        let mut body = if is_branch { self.branch(shown, row) } else { self.value(shown, row) };
        if let Some(reason) = row.reason.as_ref().filter(|_| self.toggles.stands_out(row)) {
            body.extend(wrap(&line(format!("{}  {reason}", indent(shown)), FAINT), self.width.saturating_sub(LEAD)));
        }
        let (sign, style) = self.sign(row, is_branch && !shown.is_open);
        let led = |(at, line): (usize, Line)| {
            let sign = span(format!("{} ", if at == 0 { sign } else { ' ' }), style);
            [span(" ", PLAIN), sign].into_iter().chain(line.spans).collect()
        };
        body.into_iter().enumerate().map(led).collect()
    }

    fn columns(&self) -> impl Iterator<Item = (usize, &'static str)> {
        let sheet = self.sheet;
        let all = [(sheet.has_stored, "state"), (sheet.has_live, "live"), (sheet.has_planned, "planned")];
        all.into_iter().enumerate().filter(|(_, (has, _))| *has).map(|(at, (_, name))| (at, name))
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
            None if is_folded && (row.holds.drift || row.holds.planned) => ('~', CAUTION),
            None if is_folded && row.holds.noise => ('=', FAINT),
            None => (' ', PLAIN),
        }
    }

    fn branch(&self, shown: &Shown, row: &AttributeRow) -> Vec<Line> {
        let remark = match (shown.is_open, shown.folded) {
            (false, _) => format!("  {} inside", self.sheet.children(Some(shown.at)).count()),
            (true, 0) => String::new(),
            (true, folded) => format!("  {folded} unchanged"),
        };
        let style = if self.toggles.stands_out(row) { STRONG } else { PLAIN };
        let sign = span(format!("{}{} ", indent(shown), if shown.is_open { '▾' } else { '▸' }), style);
        let words = vec![sign, span(Shown::crumbs(self.sheet, &shown.chain), style), span(remark, FAINT)];
        wrap(&words.into(), self.width.saturating_sub(LEAD))
    }

    fn value(&self, shown: &Shown, row: &AttributeRow) -> Vec<Line> {
        let style = if self.toggles.stands_out(row) { STRONG } else { PLAIN };
        let (label, cells) = (line(format!("{}{}", indent(shown), row.label), style), self.cells(row));
        let Some(width) = self.column_width else {
            let room = self.width.saturating_sub(LEAD);
            let is_same = row.stored == row.live && row.planned.is_none() || self.columns().count() == 1;
            if is_same {
                let value = cells.into_iter().find(|cell| cell.width() > 0).unwrap_or_default();
                return cut(&label.spans.into_iter().chain([span(": ", FAINT)]).chain(value.spans).collect(), room);
            }
            let named = |(at, name): (usize, &str)| {
                let spans =
                    [span(format!("{}  {name:<8}", indent(shown)), FAINT)].into_iter().chain(cells[at].spans.clone());
                cut(&spans.collect(), room)
            };
            let sides = self.columns().filter(|(at, _)| cells[*at].width() > 0);
            return wrap(&label, room).into_iter().chain(sides.flat_map(named)).collect();
        };
        // A label that is too long gets a line of its own, so that it is never broken in the middle.
        let (mut lines, label) = match label.width() > self.label_width {
            true => (wrap(&label, self.width.saturating_sub(LEAD)), Line::default()),
            false => (Vec::new(), label),
        };
        let columns: Vec<Vec<Line>> = self.columns().map(|(at, _)| cut(&cells[at], width)).collect();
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

    fn cells(&self, row: &AttributeRow) -> [Line; 3] {
        let text = |value: &Value| self.sheet.text(value).chars().take(MOST_CHARACTERS).collect::<String>();
        let [stored, live, planned] = [&row.stored, &row.live, &row.planned].map(|side| side.as_ref().map(text));
        let is_drift = row.change.as_ref().is_some_and(|change| change.kind == ChangeKind::Drift);
        let whole = |text: &Option<String>, style| line(text.as_deref().unwrap_or_default(), style);
        let [stored, live] = match (&stored, &live) {
            (Some(stored), Some(live)) if is_drift && stored != live => marked_pair(stored, live),
            _ if is_drift => [whole(&stored, OLD), whole(&live, NEW)],
            (_, None) if row.is_unchecked => [whole(&stored, PLAIN), line("not compared", FAINT)],
            _ => [whole(&stored, PLAIN), whole(&live, PLAIN)],
        };
        [stored, live, whole(&planned, CAUTION)]
    }
}

fn indent(shown: &Shown) -> String {
    "  ".repeat(shown.depth.min(DEEPEST_INDENT))
}

fn cut(cell: &Line, width: usize) -> Vec<Line> {
    let mut lines = wrap(cell, width);
    if lines.len() > MOST_LINES {
        lines.truncate(MOST_LINES - 1);
        lines.push(line("… Enter for all", FAINT));
    }
    lines
}
