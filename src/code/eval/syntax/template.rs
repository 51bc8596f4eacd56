//! Templates. Their literal text is taken from the source again, because `hcl-edit` differs from the tools: it leaves
//! escapes inside directives undecoded, applies no `~`, and removes a heredoc's indentation by other rules.

use std::ops::Range;

use hcl_edit::Span as _;
use hcl_edit::template::{Directive, Element, HeredocTemplate, Strip, Template};

use super::native::Lowering;
use super::{Expression, Kind, Loop, Part};
use crate::code::eval::origin::Form;
use crate::code::eval::traced::Data;
use crate::code::eval::unknown::Stop;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    /// Between quotes, with backslash escapes.
    Quoted,
    /// A heredoc or a template file.
    Bare,
    /// A heredoc that starts with `<<-`.
    Indented,
}

/// The tools trim and unindent a flat list of these, in which unquoted text is cut into lines.
enum Token {
    Text(Text),
    Interpolation(Expression),
    If(Expression),
    Else,
    For(Loop),
    End,
}

struct Text {
    content: String,
    range: Range<usize>,
}

struct Tokens<'l> {
    lowering: &'l Lowering<'l>,
    quoting: Quoting,
    list: Vec<Token>,
    trims_next: bool,
    has_bad_escape: bool,
}

impl Lowering<'_> {
    pub(super) fn heredoc(&self, heredoc: &HeredocTemplate, range: Range<usize>) -> Expression {
        let source = self.text.get(range.clone()).unwrap_or_default();
        let mut content = source.lines().skip(1);
        if content.next().is_some_and(|line| line.trim() == heredoc.delimiter.as_str()) && content.next().is_some() {
            self.overrun.set(Some(range.start));
        }
        self.template(
            &heredoc.template,
            if source.starts_with("<<-") { Quoting::Indented } else { Quoting::Bare },
            range,
        )
    }

    pub(super) fn template(&self, template: &Template, quoting: Quoting, range: Range<usize>) -> Expression {
        let mut tokens = Tokens { lowering: self, quoting, list: Vec::new(), trims_next: false, has_bad_escape: false };
        tokens.add(template);
        if tokens.has_bad_escape {
            return self.constant(Err(Stop::error("a string has an invalid escape")), range);
        }
        if quoting == Quoting::Indented {
            unindent(&mut tokens.list);
        }
        let (mut parts, _) = self.parts(&mut tokens.list.into_iter());
        match (parts.pop(), parts.is_empty()) {
            (None, _) => self.constant(Ok(Data::text("")), range),
            (Some(Part::Text(text)), true) if !self.is_template_file() => self.constant(Ok(text.data), range),
            // A lone interpolation gives its value unconverted.
            (Some(Part::Interpolation(expression)), true) => expression,
            (Some(last), _) => {
                parts.push(last);
                Expression { kind: Kind::Template(parts), origin: self.origin(range, Form::Computed) }
            }
        }
    }

    /// The parts up to the end of a directive, and whether an `else` ended them.
    fn parts(&self, tokens: &mut std::vec::IntoIter<Token>) -> (Vec<Part>, bool) {
        let mut parts = Vec::new();
        while let Some(token) = tokens.next() {
            parts.push(match token {
                Token::Text(Text { mut content, mut range }) => {
                    while let Some(Token::Text(next)) = tokens.as_slice().first() {
                        content.push_str(&next.content);
                        range.end = next.range.end;
                        tokens.next();
                    }
                    Part::Text(Data::text(&content).traced(self.origin(range, Form::Fragment)))
                }
                Token::Interpolation(expression) => Part::Interpolation(expression),
                Token::If(condition) => {
                    let (then, has_else) = self.parts(tokens);
                    Part::If { condition, then, otherwise: if has_else { self.parts(tokens).0 } else { Vec::new() } }
                }
                Token::For(over) => Part::For { over, body: self.parts(tokens).0 },
                Token::Else => return (parts, true),
                Token::End => break,
            });
        }
        (parts, false)
    }
}

impl Tokens<'_> {
    fn add(&mut self, template: &Template) {
        let lowering = self.lowering;
        for element in template {
            match element {
                Element::Literal(literal) => self.add_text(literal.span().unwrap_or_default()),
                Element::Interpolation(it) => self.push(Token::Interpolation(lowering.expression(&it.expr)), it.strip),
                Element::Directive(directive) => match &**directive {
                    Directive::If(choice) => {
                        self.push(Token::If(lowering.expression(&choice.if_expr.cond_expr)), choice.if_expr.strip);
                        self.add(&choice.if_expr.template);
                        if let Some(otherwise) = &choice.else_expr {
                            self.push(Token::Else, otherwise.strip);
                            self.add(&otherwise.template);
                        }
                        self.push(Token::End, choice.endif_expr.strip);
                    }
                    Directive::For(each) => {
                        let head = &each.for_expr;
                        let over = lowering.loop_over(head.key_var.as_ref(), &head.value_var, &head.collection_expr);
                        self.push(Token::For(over), head.strip);
                        self.add(&head.template);
                        self.push(Token::End, each.endfor_expr.strip);
                    }
                },
            }
        }
    }

    fn add_text(&mut self, range: Range<usize>) {
        let source = self.lowering.text.get(range.clone()).unwrap_or_default();
        if self.quoting == Quoting::Quoted {
            match hcl_edit::parser::parse_expr(&format!("\"{source}\"")) {
                Ok(hcl_edit::expr::Expression::String(text)) => {
                    self.push_text(Text { content: text.into_value(), range })
                }
                _ => self.has_bad_escape = true,
            }
            return;
        }
        let mut start = range.start;
        for line in source.split_inclusive('\n') {
            let content = line.replace("$${", "${").replace("%%{", "%{");
            self.push_text(Text { content, range: start..start + line.len() });
            start += line.len();
        }
    }

    fn push_text(&mut self, mut text: Text) {
        if std::mem::take(&mut self.trims_next) {
            text.drop_start(text.content.len() - text.content.trim_start().len());
        }
        self.list.push(Token::Text(text));
    }

    fn push(&mut self, token: Token, strip: Strip) {
        if let (true, Some(Token::Text(text))) = (strip.strip_start(), self.list.last_mut()) {
            let kept = text.content.trim_end().len();
            text.range.end = text.range.end.saturating_sub(text.content.len() - kept).max(text.range.start);
            text.content.truncate(kept);
        }
        self.trims_next = strip.strip_end();
        self.list.push(token);
    }
}

impl Text {
    fn drop_start(&mut self, bytes: usize) {
        self.content.drain(..bytes);
        self.range.start = (self.range.start + bytes).min(self.range.end);
    }
}

/// Removes the indentation that all lines share. A blank line neither counts nor changes.
fn unindent(tokens: &mut [Token]) {
    let (mut indent, mut starts_line) = (usize::MAX, true);
    let mut lines = Vec::new();
    for token in tokens {
        let Token::Text(text) = token else {
            if std::mem::take(&mut starts_line) {
                indent = 0;
            }
            continue;
        };
        let ends_line = text.content.ends_with('\n');
        if starts_line && !(ends_line && text.content.trim().is_empty()) {
            indent = indent.min(text.content.chars().take_while(|character| character.is_whitespace()).count());
            lines.push(text);
        }
        starts_line = ends_line;
    }
    for line in lines {
        line.drop_start(line.content.chars().take(indent).map(char::len_utf8).sum());
    }
}
