//! Lines up `=` signs and trailing comments again after an edit, as `terraform fmt` would.

use std::ops::Range;

use hcl_edit::expr::{Array, Expression, ObjectKey, ObjectValue};
use hcl_edit::structure::{Attribute, Block, Body};
use hcl_edit::visit::{self, Visit};

use super::render::columns;
use super::splice::{Splices, span_of};

/// The splices that would align a block. There are none if it is aligned.
pub(super) fn alignment<'t>(text: &'t str, block: &Block) -> Splices<'t> {
    align(Splices::new(text, "\n"), |lines| lines.visit_block(block))
}

/// An edited file, with each changed block aligned again if it was aligned before. A variable file counts as one block.
/// `None` if the edited text does not parse.
pub(in crate::code) fn realigned(old_text: &str, old: &Body, new_text: String) -> Option<String> {
    let new = hcl_edit::parser::parse_body(&new_text).ok()?;
    let mut splices = Splices::new(&new_text, "\n");
    if old.blocks().next().is_none() && align(Splices::new(old_text, "\n"), |lines| lines.visit_body(old)).is_empty() {
        splices = align(splices, |lines| lines.visit_body(&new));
    }
    for (old, new) in old.blocks().zip(new.blocks()) {
        if old_text[span_of(old)] != new_text[span_of(new)] && alignment(old_text, old).is_empty() {
            splices = align(splices, |lines| lines.visit_block(new));
        }
    }
    splices.finish()
}

fn align<'t>(splices: Splices<'t>, visit: impl FnOnce(&mut Lines<'t>)) -> Splices<'t> {
    let text = splices.text;
    let mut lines = Lines { splices, found: Vec::new() };
    visit(&mut lines);
    let Lines { mut splices, mut found } = lines;
    found.retain(|line| splices.starts_line(line.whole.start));
    found.sort_by_key(|line| line.whole.start);
    let is_next = |one: &Line, next: &Line| splices.next_line(one.whole.end) == splices.line_start(next.whole.start);
    let paragraphs: Vec<&[Line]> = found.chunk_by(is_next).collect();
    for paragraph in paragraphs {
        let mut comments = Vec::new();
        for run in paragraph.chunk_by(|one, next| one.key_end.is_some() && next.key_end.is_some()) {
            let widest = run.iter().filter_map(|line| Some(column(&splices, line.key_end?))).max().unwrap_or(0);
            for line in run {
                let moved = line.key_end.map_or(0, |end| pad(&mut splices, end, 0, widest));
                comments.push(line.comment_gap(text).map(|gap| (gap, moved)));
            }
        }
        for run in comments.split(Option::is_none) {
            let end = |(gap, moved): &(usize, isize)| column(&splices, *gap).saturating_add_signed(*moved);
            let widest = run.iter().flatten().map(end).max().unwrap_or(0);
            for (gap, moved) in run.iter().flatten() {
                pad(&mut splices, *gap, *moved, widest);
            }
        }
    }
    splices
}

fn column(splices: &Splices, at: usize) -> usize {
    columns(&splices.text[splices.line_start(at)..at])
}

/// Makes the spaces at `at` end one column after `widest`, and says how far that moves the rest of the line.
fn pad(splices: &mut Splices, at: usize, moved: isize, widest: usize) -> isize {
    let rest = &splices.text[at..];
    let present = rest.len() - rest.trim_start_matches(' ').len();
    let wanted = (widest + 1).saturating_sub(column(splices, at).saturating_add_signed(moved));
    if wanted != present {
        splices.replace(at..at + present, &" ".repeat(wanted));
    }
    wanted.cast_signed() - present.cast_signed()
}

/// An argument, member or element that `fmt` aligns as one line. A heredoc counts as one too.
struct Line {
    whole: Range<usize>,
    key_end: Option<usize>,
}

impl Line {
    /// Where the spaces before its trailing comment start.
    fn comment_gap(&self, text: &str) -> Option<usize> {
        let gap = self.whole.end + usize::from(text[self.whole.end..].starts_with(','));
        let rest = text[gap..].trim_start_matches(' ');
        (rest.starts_with('#') || rest.starts_with("//")).then_some(gap)
    }
}

struct Lines<'t> {
    splices: Splices<'t>,
    found: Vec<Line>,
}

impl Lines<'_> {
    fn add(&mut self, key: Option<Range<usize>>, value: &Expression) {
        let (text, span) = (self.splices.text, span_of(value));
        if matches!(value, Expression::HeredocTemplate(_)) || !text[span.clone()].contains('\n') {
            let start = key.as_ref().map_or(span.start, |key| key.start);
            let key_end = key.map(|key| key.end).filter(|end| text[*end..].trim_start_matches(' ').starts_with('='));
            self.found.push(Line { whole: start..span.end, key_end });
        }
    }
}

impl Visit for Lines<'_> {
    fn visit_attr(&mut self, attribute: &Attribute) {
        self.add(Some(span_of(&attribute.key)), &attribute.value);
        visit::visit_attr(self, attribute);
    }

    fn visit_object_item(&mut self, key: &ObjectKey, value: &ObjectValue) {
        self.add(Some(span_of(key)), value.expr());
        visit::visit_object_item(self, key, value);
    }

    fn visit_array(&mut self, array: &Array) {
        array.iter().for_each(|element| self.add(None, element));
        visit::visit_array(self, array);
    }
}
