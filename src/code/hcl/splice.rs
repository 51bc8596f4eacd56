//! Changes to a block's text that keep its comments and follow its layout.

use std::ops::Range;

use hcl_edit::Span;
use hcl_edit::expr::Array;
use hcl_edit::structure::Block;

use super::render::{Body, Code, INDENT, assignments};

pub(in crate::code) fn span_of(node: &impl Span) -> Range<usize> {
    node.span().unwrap_or_default()
}

pub(in crate::code) struct Splices<'t> {
    pub text: &'t str,
    line_ending: &'static str,
    made: Vec<(Range<usize>, String)>,
}

impl<'t> Splices<'t> {
    pub fn new(text: &'t str, line_ending: &'static str) -> Self {
        Self { text, line_ending, made: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.made.is_empty()
    }

    /// The text after all splices; `None` if two of them overlap.
    pub fn finish(mut self) -> Option<String> {
        self.made.sort_by_key(|(span, _)| (span.start, span.end));
        let (mut text, mut from) = (String::new(), 0);
        for (span, new) in &self.made {
            text.extend([self.text.get(from..span.start)?, new]);
            from = span.end;
        }
        Some(text + self.text.get(from..)?)
    }

    /// Each `\n` in `new` becomes the file's line ending.
    pub fn replace(&mut self, span: Range<usize>, new: &str) {
        self.made.push((span, new.replace('\n', self.line_ending)));
    }

    /// `new` keeps its own line endings.
    pub fn overwrite(&mut self, span: Range<usize>, new: &str) {
        self.made.push((span, new.to_owned()));
    }

    /// Adds whole lines below the line that has `offset`. A file without a final line break stays so.
    pub fn insert_lines_after(&mut self, offset: usize, lines: &str) {
        let at = self.text.as_bytes()[offset..].iter().position(|byte| *byte == b'\n').map(|found| offset + found + 1);
        match at {
            _ if lines.is_empty() => {}
            Some(at) => self.replace(at..at, lines),
            None if self.text.is_empty() => self.replace(0..0, lines),
            None => self.replace(self.text.len()..self.text.len(), &format!("\n{}", lines.trim_end_matches('\n'))),
        }
    }

    pub fn replace_value(&mut self, span: Range<usize>, code: &Code) {
        let new = code.render(self.indent_at(span.start));
        self.replace(span, &new);
    }

    /// Takes out an argument, block, member or element, with its comma, and with its line if nothing else is on it.
    pub fn remove(&mut self, span: Range<usize>) {
        let rest = self.text[span.end..].trim_start_matches([' ', '\t']);
        let rest = rest.strip_prefix(',').unwrap_or(rest).trim_start_matches([' ', '\t']);
        let ends_line = rest.starts_with(['\r', '\n', '#']) || rest.starts_with("//");
        let end = self.text.len() - rest.len();
        if !(self.starts_line(span.start) && ends_line) {
            return self.replace(span.start..end, "");
        }
        let start = self.line_start(span.start);
        let above = self.line_start(start.saturating_sub(1));
        let is_block = self.text[span].ends_with('}');
        let start = if is_block && self.text[above..start].trim().is_empty() { above } else { start };
        self.replace(start..self.next_line(end), "");
    }

    /// Adds arguments after a block's last one, and nested blocks at its end.
    pub fn add_to_block(&mut self, block: &Block, new: &Body) {
        if new.arguments.is_empty() && new.blocks.is_empty() {
            return;
        }
        let span = span_of(block);
        let (outer, close) = (self.indent_at(span.start), span.end - 1);
        let first = block.body.iter().next().map(|first| span_of(first).start).filter(|at| self.starts_line(*at));
        let inner = first.map_or_else(|| format!("{outer}{INDENT}"), |first| self.indent_at(first).to_owned());
        let last = block.body.attributes().last().map(span_of);
        let mut has_content = !block.body.is_empty();
        if block.body.prefer_oneline() {
            let header_end = block.labels.last().map_or_else(|| span_of(&block.ident).end, |label| span_of(label).end);
            let open = header_end + self.text[header_end..].find('{').unwrap_or(0) + 1;
            let content = self.text[open..close].trim();
            let start = close - self.text[open..close].trim_start().len();
            let mut lines = if content.is_empty() { String::new() } else { "\n".to_owned() };
            if !new.arguments.is_empty() {
                lines.push_str(if has_content { "\n" } else { "" });
                lines.push_str(&assignments(&new.arguments, &inner, ""));
            }
            lines.push_str(&nested(new, &inner, has_content || !new.arguments.is_empty()));
            self.replace(open..start, &format!("\n{}", if content.is_empty() { "" } else { &inner }));
            return self.replace(start + content.len()..close, &format!("{lines}{outer}"));
        }
        if !new.arguments.is_empty() {
            let top = first.map_or(close, |_| span.start + self.text[span.start..].find('\n').unwrap_or(0) + 1);
            let at = last.as_ref().map_or_else(|| self.line_start(top), |last| self.next_line(last.end));
            let gap = if last.is_none() && has_content { "\n" } else { "" };
            let lines = assignments(&new.arguments, &inner, "");
            self.replace(at..at, &(lines + gap));
            has_content = true;
        }
        let end = self.line_start(close);
        self.replace(end..end, &nested(new, &inner, has_content));
    }

    /// Adds elements at the end of a list.
    pub fn add_elements(&mut self, array: &Array, new: &[Code]) {
        let spans: Vec<Range<usize>> = array.iter().map(span_of).collect();
        let (whole, close) = (span_of(array), span_of(array).end - 1);
        let is_commented = self.has_comment_between(whole.clone(), &spans);
        if !self.starts_line(close) && !is_commented && !self.text[whole.clone()].contains('\n') {
            let indent = self.indent_at(whole.start);
            let present = spans.iter().map(|span| self.text[span.clone()].to_owned());
            let items: Vec<String> = present.chain(new.iter().map(|item| item.render(indent))).collect();
            return self.replace(whole, &format!("[{}]", items.join(", ")));
        }
        let Some(last) = new.last() else { return };
        if let Some(span) = spans.last().filter(|span| !self.has_comma(span.end)) {
            self.replace(span.end..span.end, ",");
        }
        if self.starts_line(close) {
            let on_own_line = spans.last().map(|span| span.start).filter(|at| self.starts_line(*at));
            let indent = on_own_line
                .map_or_else(|| format!("{}{INDENT}", self.indent_at(close)), |at| self.indent_at(at).to_owned());
            let lines: String = new.iter().map(|item| format!("{indent}{},\n", item.render(&indent))).collect();
            self.replace(self.line_start(close)..self.line_start(close), &lines);
        } else {
            let indent = self.indent_at(close);
            let others: String = new[..new.len() - 1].iter().map(|item| format!(" {},", item.render(indent))).collect();
            self.replace(close..close, &format!("{others} {}", last.render(indent)));
        }
    }

    /// Whether `whole` has a comment outside these parts of it.
    fn has_comment_between(&self, whole: Range<usize>, parts: &[Range<usize>]) -> bool {
        let starts = [whole.start].into_iter().chain(parts.iter().map(|part| part.end));
        let ends = parts.iter().map(|part| part.start).chain([whole.end]);
        starts.zip(ends).any(|(start, end)| self.text.get(start..end).is_some_and(|gap| gap.contains(['#', '/'])))
    }

    pub fn has_comma(&self, after: usize) -> bool {
        self.text[after..].trim_start().starts_with(',')
    }

    pub fn line_start(&self, at: usize) -> usize {
        self.text.as_bytes()[..at].iter().rposition(|byte| *byte == b'\n').map_or(0, |line_break| line_break + 1)
    }

    pub fn next_line(&self, at: usize) -> usize {
        self.text[at..].find('\n').map_or(self.text.len(), |line_break| at + line_break + 1)
    }

    pub fn starts_line(&self, at: usize) -> bool {
        self.text[self.line_start(at)..at].trim().is_empty()
    }

    pub fn indent_at(&self, at: usize) -> &'t str {
        let line = &self.text[self.line_start(at)..];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }
}

/// A body's nested blocks, each after a blank line unless it comes first.
fn nested(body: &Body, indent: &str, follows_something: bool) -> String {
    let gap = |at: usize| if at > 0 || follows_something { "\n" } else { "" };
    body.blocks
        .iter()
        .enumerate()
        .map(|(at, (name, body))| format!("{}{}", gap(at), body.render(name, indent)))
        .collect()
}
