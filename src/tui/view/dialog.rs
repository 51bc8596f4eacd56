//! Dialogs: pages and pickers fill the screen, and questions and prompts float over it.

use std::collections::HashMap;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::widgets::{Clear, Paragraph};

use super::list::highlighted;
use super::table::Table;
use super::{framed, put, window};
use crate::tui::model::{Dialog, Page, Picker, Prompt, Shown, Toggles, count_changed, shown_rows};
use crate::tui::text::{self, BAD, FAINT, KEY, Line, PLAIN, STRONG, line, span, wrap, wrap_all};

const FLOATING_WIDTH: u16 = 90;
/// A comparison's rows past this many are left to the diff pane.
const MOST_COMPARED: usize = 500;

pub fn fills_screen(dialog: &Dialog) -> bool {
    !matches!(dialog, Dialog::Question(..) | Dialog::Prompt(_))
}

pub fn draw(frame: &mut Frame, dialog: &Dialog, body: Rect) {
    let width = FLOATING_WIDTH.min(body.width.saturating_sub(4));
    let mut floating = |lines: usize| {
        let area =
            body.centered(Constraint::Length(width), Constraint::Length(lines.min(body.height.into()) as u16 + 2));
        frame.render_widget(Clear, area);
        area
    };
    let inner_width = usize::from(width).saturating_sub(4);
    match dialog {
        Dialog::Page(page) => draw_page(frame, page, body, true),
        Dialog::Review(review) => draw_page(frame, &review.page, body, true),
        Dialog::Picker(picker) => draw_picker(frame, picker, body),
        Dialog::Question(page, _) => {
            let area = floating(wrap_all(&page.lines, inner_width).len());
            draw_page(frame, page, area, true);
        }
        Dialog::Prompt(prompt) => {
            let remark = match &prompt.problem {
                Some(problem) => line(text::sentence(problem), BAD),
                None => line(prompt.words().1, FAINT),
            };
            let remark = wrap(&remark, inner_width);
            let area = floating(remark.len().max(2) + 1);
            draw_prompt(frame, prompt, remark, area);
        }
    }
}

fn padded_area(area: Rect) -> Rect {
    area.inner(ratatui::layout::Margin::new(1, 0))
}

fn draw_page(frame: &mut Frame, page: &Page, area: Rect, has_focus: bool) {
    let (width, height) = (usize::from(area.width).saturating_sub(4), usize::from(area.height).saturating_sub(2));
    let mut wrapped = page.wrapped.borrow_mut();
    wrapped.take_if(|(made_for, _)| *made_for != width);
    let (_, lines) = wrapped.get_or_insert_with(|| (width, page_lines(page, width)));
    let first = page.scroll.get().min(lines.len().saturating_sub(height));
    page.scroll.set(first);
    page.height.set(height);
    let last = (first + height).min(lines.len());
    let key = if has_focus { "j" } else { "PgDn" };
    let foot = if lines.len() > height {
        format!("{}-{last} of {}; {key} scrolls", first + 1, lines.len())
    } else {
        String::new()
    };
    let inner = framed(frame, area, &page.title, &foot, has_focus);
    put(frame, padded_area(inner), lines[first..last].to_vec());
}

/// With a table, what differs comes first, then the text, and then what is the same.
fn page_lines(page: &Page, width: usize) -> Vec<Line> {
    let text = wrap_all(&page.lines, width);
    let Some(sheet) = page.table.as_ref().filter(|sheet| sheet.has_live) else { return text };
    let toggles = Toggles::default();
    let shown = shown_rows(sheet, toggles, &HashMap::new());
    let table = Table::new(sheet, &shown, toggles, width);
    let shown = &shown[..shown.len().min(MOST_COMPARED)];
    let (differing, same) = shown.split_at(count_changed(sheet, shown, toggles));
    let rows = |part: &[Shown]| part.iter().flat_map(|it| table.row(it)).collect::<Vec<_>>();
    let rest = (!same.is_empty()).then(|| [Line::default(), line("The same on both sides, or not compared", STRONG)]);
    let lines = table.heading().into_iter().chain(rows(differing)).chain([Line::default()]).chain(text);
    lines.chain(rest.into_iter().flatten()).chain(rows(same)).collect()
}

fn draw_picker(frame: &mut Frame, picker: &Picker, body: Rect) {
    let width = usize::from(body.width).saturating_sub(2);
    let footer = wrap_all(&picker.footer, width.saturating_sub(2));
    let height = match picker.has_preview() {
        true => (picker.items.len().min(usize::from(body.height) / 3) + footer.len() + 2) as u16,
        false => body.height,
    };
    let [above, below] = Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(body);
    let is_cut = picker.items.len() + footer.len() + 2 > above.height.into();
    let foot = if is_cut { format!("{}/{}", picker.cursor + 1, picker.items.len()) } else { String::new() };
    let inner = framed(frame, above, &picker.title, &foot, true);
    let heights = [
        Constraint::Length(picker.input.is_some().into()),
        Constraint::Fill(1),
        Constraint::Length(footer.len() as u16),
    ];
    let [input_area, items_area, footer_area] = Layout::vertical(heights).areas(inner);
    if let Some(input) = &picker.input {
        draw_input(frame, input_area, ": ", input.value(), Some(input.cursor()));
    }
    let item = |at: usize| {
        let lead = span(if at == picker.cursor { "> " } else { "  " }, STRONG);
        let whole: Line = [lead].into_iter().chain(picker.items[at].spans.clone()).collect();
        let mut shown =
            if whole.width() > width { wrap(&whole, width.saturating_sub(1)).swap_remove(0) } else { whole.clone() };
        shown.spans.extend((whole.width() > width).then(|| span("…", PLAIN)));
        if at == picker.cursor { highlighted(shown, width) } else { shown }
    };
    put(
        frame,
        items_area,
        window(&picker.top, picker.cursor, picker.items.len(), items_area.height.into()).map(item).collect(),
    );
    put(frame, padded_area(footer_area), footer);
    if picker.has_preview() {
        draw_page(frame, &picker.below, below, false);
    }
}

fn draw_prompt(frame: &mut Frame, prompt: &Prompt, remark: Vec<Line>, area: Rect) {
    let inner = padded_area(framed(frame, area, &prompt.words().0, "", true));
    let [input_area, remark_area] = Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(inner);
    draw_input(frame, input_area, "> ", &prompt.shown(), Some(prompt.input.cursor()));
    put(frame, remark_area, remark);
}

/// One line of text, scrolled so that the cursor, counted in characters, stays in view.
pub fn draw_input(frame: &mut Frame, area: Rect, lead: &str, text: &str, cursor: Option<usize>) {
    if area.is_empty() {
        return;
    }
    let characters: Vec<char> = text.chars().collect();
    let (before, after) = characters.split_at(cursor.unwrap_or(0).min(characters.len()));
    let room = usize::from(area.width).saturating_sub(lead.len() + 1);
    let piece = |characters: &[char]| span(characters.iter().collect::<String>(), PLAIN);
    let mut first = before.len().saturating_sub(room);
    while piece(&before[first..]).width() > room {
        first += 1;
    }
    let before = piece(&before[first..]);
    if cursor.is_some() {
        frame.set_cursor_position((area.x + (lead.len() + before.width()) as u16, area.y));
    }
    frame.render_widget(Paragraph::new(Line::from(vec![span(lead, KEY), before, piece(after)])), area);
}
