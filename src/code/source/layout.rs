//! The written structure of a file, in one form for HCL, YAML, JSON and CSV.
//!
//! An origin says where a value is. The layout says what is around it: the entry that holds it, and its neighbours.

use std::iter::successors;
use std::ops::Range;
use std::rc::Rc;

use hcl_edit::expr::Expression;
use hcl_edit::structure::{Block, Body, Structure};
use hcl_edit::visit::{self, Visit};

use crate::code::eval::{self, Data, Span, Syntax, Traced};
use crate::code::hcl::{BOM, key_text, literal, span_of};
use crate::value::Value;

pub(super) struct Layout {
    /// All of the file.
    pub file: Span,
    /// The length of its byte order mark. Ranges in a layout count from after it.
    pub skipped: usize,
    /// The parsed text, if it is HCL.
    pub body: Option<Body>,
    /// The first is the whole file.
    nodes: Vec<NodeData>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    /// A scalar, or an HCL expression that is no collection.
    Other,
    List,
    Map,
    Block,
    File,
}

/// What the HCL around an expression says about editing it.
#[derive(Clone, Default)]
pub(super) struct Surroundings {
    /// It is evaluated once for each element of some collection.
    pub is_repeated: bool,
    pub is_in_variable: bool,
    /// It is a branch of a conditional. This holds the other branch, or null if that is no literal.
    pub other_branch: Option<Value>,
}

pub(super) struct NodeData {
    pub range: Range<usize>,
    pub shape: Shape,
    /// Its name within a map or block.
    pub name: Option<String>,
    pub key: Option<Range<usize>>,
    pub surroundings: Surroundings,
    parent: Option<usize>,
    /// In the order in which they are written.
    children: Vec<usize>,
}

#[derive(Clone)]
pub(super) struct Node {
    pub layout: Rc<Layout>,
    pub id: usize,
}

impl Layout {
    /// The layout of the file that has this span. If that does not parse, it has only its root.
    pub fn of(span: &Span) -> Rc<Self> {
        let text = span.file.text.strip_prefix(BOM).unwrap_or(&span.file.text);
        let file = Span { range: 0..span.file.text.len(), ..span.clone() };
        let mut layout = Self { skipped: file.range.len() - text.len(), file, body: None, nodes: Vec::new() };
        layout.add(None, 0..text.len(), Shape::File, None);
        if span.syntax == Syntax::Hcl {
            if let Ok(body) = hcl_edit::parser::parse_body(text) {
                HclReader { layout: &mut layout, parent: 0, surroundings: Surroundings::default() }.body(&body, false);
                layout.body = Some(body);
            }
        } else if let Some(value) = eval::decode(span.syntax, &span.file) {
            layout.add_decoded(0, None, &value);
        }
        Rc::new(layout)
    }

    pub fn text(&self) -> &str {
        &self.file.file.text[self.skipped..]
    }

    pub fn range_of(&self, span: &Span) -> Range<usize> {
        span.range.start.saturating_sub(self.skipped)..span.range.end.saturating_sub(self.skipped)
    }

    pub fn span_at(&self, range: &Range<usize>) -> Span {
        Span { range: range.start + self.skipped..range.end + self.skipped, ..self.file.clone() }
    }

    pub fn root(self: &Rc<Self>) -> Node {
        Node { layout: Rc::clone(self), id: 0 }
    }

    /// The smallest node whose entry, key included, holds the range.
    pub fn innermost(self: &Rc<Self>, range: &Range<usize>) -> Node {
        let mut id = 0;
        loop {
            let children = &self.nodes[id].children;
            let before = children.partition_point(|child| self.nodes[*child].extent().start <= range.start);
            match children[..before].last() {
                Some(child) if range.end <= self.nodes[*child].range.end => id = *child,
                _ => return Node { layout: Rc::clone(self), id },
            }
        }
    }

    fn add(&mut self, parent: Option<usize>, range: Range<usize>, shape: Shape, entry: Option<Name>) -> usize {
        let (id, (name, key)) = (self.nodes.len(), entry.unwrap_or_default());
        let surroundings = Surroundings::default();
        self.nodes.push(NodeData { range, shape, name, key, surroundings, parent, children: Vec::new() });
        if let Some(parent) = parent {
            self.nodes[parent].children.push(id);
        }
        id
    }

    /// Leaves out what a YAML alias or merge key brings in, since that is written elsewhere.
    fn add_decoded(&mut self, parent: usize, entry: Option<Name>, value: &Traced) {
        let Some(range) = value.origin.span().map(|span| self.range_of(span)) else { return };
        let key = entry.as_ref().and_then(|(_, key)| key.as_ref());
        let holder = &self.nodes[parent];
        let free = holder.children.last().map_or(holder.range.start, |last| self.nodes[*last].range.end);
        if key.unwrap_or(&range).start < free || key.is_some_and(|key| range.start < key.end) {
            return;
        }
        match value.data {
            Data::List(_) => {
                let id = self.add(Some(parent), range, Shape::List, entry);
                value.items().iter().flatten().for_each(|item| self.add_decoded(id, None, item));
            }
            Data::Map(_) => {
                let (id, mut members) = (self.add(Some(parent), range, Shape::Map, entry), Vec::new());
                for member in value.members().into_iter().flatten() {
                    // A CSV cell's name is in the header.
                    let key = member.name_origin.span().filter(|key| key.syntax != Syntax::Csv);
                    let start = key.or(member.value.origin.span()).map(|span| span.range.start);
                    members.push((
                        start,
                        (Some(member.name.to_string()), key.map(|key| self.range_of(key))),
                        member.value,
                    ));
                }
                members.sort_by_key(|(start, ..)| *start);
                members.into_iter().for_each(|(_, name, member)| self.add_decoded(id, Some(name), &member));
            }
            _ => _ = self.add(Some(parent), range, Shape::Other, entry),
        }
    }
}

/// A member's name, and where that is written.
type Name = (Option<String>, Option<Range<usize>>);

impl NodeData {
    /// The value with its key.
    pub fn extent(&self) -> Range<usize> {
        self.key.as_ref().unwrap_or(&self.range).start..self.range.end
    }

    pub fn is_collection(&self) -> bool {
        self.shape != Shape::Other
    }
}

impl std::ops::Deref for Node {
    type Target = NodeData;

    fn deref(&self) -> &NodeData {
        &self.layout.nodes[self.id]
    }
}

impl Node {
    pub fn at(&self, id: usize) -> Self {
        Self { layout: Rc::clone(&self.layout), id }
    }

    pub fn span(&self) -> Span {
        self.layout.span_at(&self.range)
    }

    pub fn text(&self) -> &str {
        self.layout.text().get(self.range.clone()).unwrap_or_default()
    }

    pub fn parent(&self) -> Option<Self> {
        Some(self.at(self.parent?))
    }

    pub fn children(&self) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator {
        self.children.iter().map(|id| self.at(*id))
    }

    pub fn child(&self, name: &str) -> Option<Self> {
        self.children().find(|child| child.name.as_deref() == Some(name))
    }

    /// This node, then each that holds it.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        successors(Some(self.clone()), Self::parent)
    }

    /// This node and all inside it.
    pub fn descendants(&self) -> Vec<Self> {
        let inside = self.children().flat_map(|child| child.descendants());
        [self.clone()].into_iter().chain(inside).collect()
    }

    pub fn holds(&self, span: &Span) -> bool {
        let (range, extent) = (self.layout.range_of(span), self.extent());
        span.file.path == self.layout.file.file.path && extent.start <= range.start && range.end <= extent.end
    }

    /// Whether there is a comment between its entries.
    pub fn has_comments(&self) -> bool {
        let starts = [self.range.start].into_iter().chain(self.children().map(|child| child.range.end));
        let ends = self.children().map(|child| child.extent().start).chain([self.range.end]);
        starts
            .zip(ends)
            .any(|(start, end)| self.layout.text().get(start..end).is_some_and(|gap| gap.contains(['#', '/'])))
    }
}

struct HclReader<'l> {
    layout: &'l mut Layout,
    parent: usize,
    surroundings: Surroundings,
}

impl HclReader<'_> {
    /// Adds a node, and gives a reader for what is inside it.
    fn enter(&mut self, range: Range<usize>, shape: Shape, name: Option<Name>) -> HclReader<'_> {
        let id = self.layout.add(Some(self.parent), range, shape, name);
        self.layout.nodes[id].surroundings = self.surroundings.clone();
        let surroundings = Surroundings { other_branch: None, ..self.surroundings.clone() };
        HclReader { layout: self.layout, parent: id, surroundings }
    }

    fn body(&mut self, body: &Body, is_repeated: bool) {
        let outer = self.surroundings.is_repeated;
        for structure in body {
            let is_repetition =
                structure.as_attribute().is_some_and(|it| it.has_key("for_each") || it.has_key("count"));
            self.surroundings.is_repeated = outer || is_repeated && !is_repetition;
            match structure {
                Structure::Attribute(attribute) => {
                    let name = (Some(attribute.key.as_str().to_owned()), Some(span_of(&attribute.key)));
                    self.expression(&attribute.value, Some(name));
                }
                Structure::Block(block) => self.block(block),
            }
        }
    }

    fn block(&mut self, block: &Block) {
        let mut inner = self.enter(span_of(block), Shape::Block, None);
        inner.surroundings.is_in_variable |= block.has_ident("variable");
        // `count = condition ? 1 : 0` only switches a block on and off.
        let is_counted = block.body.get_attribute("count").is_some_and(|count| !count.value.is_conditional());
        inner.body(&block.body, is_counted || block.body.has_attribute("for_each"));
    }

    fn expression(&mut self, expression: &Expression, name: Option<Name>) {
        let range = span_of(expression);
        match expression {
            Expression::Array(items) => {
                let mut inner = self.enter(range, Shape::List, name);
                items.iter().for_each(|item| inner.expression(item, None));
            }
            Expression::Object(members) => {
                let mut inner = self.enter(range, Shape::Map, name);
                for (key, value) in members {
                    inner.expression(value.expr(), Some((key_text(key), Some(span_of(key)))));
                }
            }
            Expression::Conditional(choice) => {
                let mut inner = self.enter(range, Shape::Other, name);
                inner.expression(&choice.cond_expr, None);
                for (branch, other) in
                    [(&choice.true_expr, &choice.false_expr), (&choice.false_expr, &choice.true_expr)]
                {
                    inner.surroundings.other_branch = Some(literal(other).unwrap_or_default());
                    inner.expression(branch, None);
                }
            }
            Expression::ForExpr(each) => {
                let mut inner = self.enter(range, Shape::Other, name);
                inner.expression(&each.intro.collection_expr, None);
                inner.surroundings.is_repeated = true;
                each.key_expr.iter().chain([&each.value_expr]).for_each(|part| inner.expression(part, None));
            }
            Expression::FuncCall(_) | Expression::Parenthesis(_) => {
                visit::visit_expr(&mut self.enter(range, Shape::Other, name), expression);
            }
            // What is indexed may be a collection that is written in place.
            Expression::Traversal(traversal) if !traversal.expr.is_variable() => {
                self.enter(range, Shape::Other, name).expression(&traversal.expr, None);
            }
            _ => _ = self.enter(range, Shape::Other, name),
        }
    }
}

impl Visit for HclReader<'_> {
    fn visit_expr(&mut self, expression: &Expression) {
        self.expression(expression, None);
    }
}
