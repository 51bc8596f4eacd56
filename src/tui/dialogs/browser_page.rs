//! One page of the browser: its rows in columns, and all that is known of the selected one below them.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::style::Style;
use unicode_width::UnicodeWidthStr;

use crate::browse::{Page, Row};
use crate::tui::keys::Motion;
use crate::tui::text::{BAD, FAINT, Line, PLAIN, STRONG, line, padded, shortened, span, wrap_all};
use crate::tui::widgets::{draw_border, draw_lines, highlighted, scroll_to_cursor, with_margin};

const COLUMNS: usize = 4;
const GAP: usize = 2;
const ABOUT_HEIGHT: u16 = 3;
const MOST_GAP_LINES: usize = 4;

pub(super) struct OpenPage {
    page: Page,
    /// The widest cell of each column.
    widths: [usize; COLUMNS],
    /// Each row's texts in lower case, for the filter.
    searched: Vec<String>,
    filter: String,
    /// The positions of the rows that the filter leaves.
    visible: Vec<usize>,
    cursor: usize,
    top: usize,
    rows_area: Rect,
}

impl OpenPage {
    pub fn new(page: Page) -> Self {
        let (mut widths, mut searched) = ([0; COLUMNS], Vec::new());
        for row in &page.rows {
            let cells = cells(row);
            widths.iter_mut().zip(&cells).for_each(|(width, (text, _))| *width = text.width().max(*width));
            searched.push(
                cells
                    .into_iter()
                    .map(|(text, _)| text)
                    .chain(about(row, false))
                    .collect::<Vec<_>>()
                    .join("\n")
                    .to_lowercase(),
            );
        }
        let visible = (0..page.rows.len()).collect();
        Self { page, widths, searched, filter: String::new(), visible, cursor: 0, top: 0, rows_area: Rect::default() }
    }

    pub fn title(&self) -> &str {
        &self.page.title
    }

    pub fn filter(&self) -> &str {
        &self.filter
    }

    pub fn selected(&self) -> Option<&Row> {
        self.visible.get(self.cursor).map(|at| &self.page.rows[*at])
    }

    pub fn subject(&self) -> Option<&Row> {
        self.page.subject.as_ref()
    }

    /// A nested row stays with the rows above it that say what it is, and with those inside it.
    pub fn set_filter(&mut self, text: &str) {
        let (wanted, rows) = (text.to_lowercase(), &self.page.rows);
        let (mut outer, mut matched_depth): (Vec<usize>, Option<usize>) = Default::default();
        let mut first_match = None;
        self.visible.clear();
        for (at, row) in rows.iter().enumerate() {
            outer.retain(|above| rows[*above].depth < row.depth);
            matched_depth = matched_depth.filter(|depth| *depth < row.depth);
            if matched_depth.is_none() && self.searched[at].contains(&wanted) {
                matched_depth = Some(row.depth);
                self.visible.append(&mut outer);
                first_match.get_or_insert(self.visible.len());
            }
            if matched_depth.is_some() { &mut self.visible } else { &mut outer }.push(at);
        }
        (self.filter, self.cursor) = (text.to_owned(), first_match.unwrap_or(0));
    }

    pub fn move_cursor(&mut self, motion: Motion) {
        self.cursor = motion.apply(self.cursor, self.visible.len(), self.rows_area.height.into());
    }

    pub fn select_at(&mut self, position: Position) {
        let at = self.top + usize::from(position.y.saturating_sub(self.rows_area.y));
        if self.rows_area.contains(position) && at < self.visible.len() {
            self.cursor = at;
        }
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, trail: &str, has_state: bool) {
        let [list, below] = Layout::vertical([Constraint::Fill(1), Constraint::Length(ABOUT_HEIGHT + 2)]).areas(area);
        let position = format!("{}/{}", (self.cursor + 1).min(self.visible.len()), self.visible.len());
        let footer = if self.filter.is_empty() { position } else { format!("/{}  {position}", self.filter) };
        let inner = with_margin(draw_border(frame, list, trail, &footer, true));
        let width = usize::from(inner.width);

        let mut remarks = wrap_all(&self.page.gaps.iter().map(|gap| line(gap, BAD)).collect::<Vec<_>>(), width);
        if remarks.len() > MOST_GAP_LINES {
            remarks.truncate(MOST_GAP_LINES - 1);
            remarks.push(line("And more could not be read, so this page is incomplete.", BAD));
        }
        remarks.extend(self.remark().map(|remark| line(remark, FAINT)));
        let [rows_area, remarks_area] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(remarks.len() as u16)]).areas(inner);
        self.rows_area = rows_area;
        let in_view = scroll_to_cursor(&mut self.top, self.cursor, self.visible.len(), rows_area.height.into());
        let widths = fitted(self.widths, width.saturating_sub(GAP));
        let row = |at: usize| {
            let line = row_line(&self.page.rows[self.visible[at]], widths, at == self.cursor);
            if at == self.cursor { highlighted(line, width) } else { line }
        };
        draw_lines(frame, rows_area, in_view.map(row).collect());
        draw_lines(frame, remarks_area, remarks);

        let subject = self.selected().filter(|row| row.id.is_some() || row.opens.is_none() || row.event.is_some());
        let texts = subject.or(self.subject()).map(|row| about(row, has_state)).unwrap_or_default();
        let lines: Vec<Line> = texts.iter().map(|text| line(text, PLAIN)).collect();
        let inner = with_margin(draw_border(frame, below, "", "", false));
        draw_lines(frame, inner, wrap_all(&lines, width));
    }

    fn remark(&self) -> Option<&str> {
        match (self.page.rows.is_empty(), self.visible.is_empty()) {
            (false, true) => Some("Nothing matches the filter."),
            (true, _) if self.page.gaps.is_empty() && self.page.remark.is_none() => Some("None."),
            _ => self.page.remark.as_deref(),
        }
    }
}

fn cells(row: &Row) -> [(String, Style); COLUMNS] {
    match &row.event {
        Some(event) => {
            // The log gives a name and then a login, and a type and then its meaning. The rest is shown below.
            let first = |text: &str| text.split(" (").next().unwrap_or_default().to_owned();
            let style = if event.outcome.is_empty() || event.outcome.starts_with("SUCCESS") { PLAIN } else { BAD };
            let time = event.at.strftime("%m-%d %R").to_string();
            [(time, FAINT), (row.name.clone(), STRONG), (first(&event.what), style), (first(&event.actor), PLAIN)]
        }
        None => {
            let leads_on = row.opens.is_some() && row.kind.is_empty();
            let name = format!("{}{}{}", "  ".repeat(row.depth), row.name, if leads_on { " ›" } else { "" });
            let style = if row.depth == 0 && !row.kind.is_empty() { STRONG } else { PLAIN };
            let held = if row.target.is_some() { "in state" } else { "" };
            [(name, style), (row.kind.clone(), FAINT), (row.detail.clone(), PLAIN), (held.to_owned(), FAINT)]
        }
    }
}

/// What the columns may have cut short, and who holds the object.
fn about(row: &Row, has_state: bool) -> Vec<String> {
    let joined = |parts: &[&str]| parts.iter().copied().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ");
    let holder = match &row.target {
        Some(target) => target.address.as_str(),
        None if has_state && (row.object.is_some() || row.event.is_some()) => "No open state holds it as a resource.",
        None => "",
    };
    let lines = match &row.event {
        Some(it) => {
            let time = it.at.strftime("%F %T UTC").to_string();
            [joined(&[&it.what, &it.outcome]), holder.to_owned(), joined(&[&time, &it.actor, &it.client])]
        }
        None => [
            joined(&[&row.name, &row.kind, row.id.as_deref().unwrap_or_default()]),
            holder.to_owned(),
            row.detail.clone(),
        ],
    };
    lines.into_iter().filter(|text| !text.is_empty()).collect()
}

/// Narrows the widest columns until all fit.
fn fitted(widths: [usize; COLUMNS], room: usize) -> [usize; COLUMNS] {
    let capped = |cap: usize| widths.map(|width| width.min(cap));
    let needs =
        |widths: &[usize; COLUMNS]| widths.iter().filter(|width| **width > 0).map(|width| width + GAP).sum::<usize>();
    (1..=room).rev().map(capped).find(|widths| needs(widths) <= room + GAP).unwrap_or_default()
}

fn row_line(row: &Row, widths: [usize; COLUMNS], is_selected: bool) -> Line {
    let mut spans = vec![span(if is_selected { "> " } else { "  " }, STRONG)];
    for ((text, style), width) in cells(row).into_iter().zip(widths).filter(|(_, width)| *width > 0) {
        spans.extend(padded(line(shortened(&text, width), style), width + GAP).spans);
    }
    spans.into()
}
