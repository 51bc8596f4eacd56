//! Finds the references to resources and module calls in a block.

use std::fmt;
use std::ops::Range;

use hcl_edit::expr::{Expression, ForExpr, Traversal, TraversalOperator};
use hcl_edit::structure::{Attribute, Block};
use hcl_edit::template::ForTemplateExpr;
use hcl_edit::visit::{self, Visit};
use hcl_edit::{Decorated, Ident};

use super::splice::span_of;

/// The roots of references that name neither a managed resource nor a module call.
const OTHER_ROOTS: [&str; 9] = ["var", "local", "each", "count", "data", "path", "terraform", "self", "ephemeral"];

/// A resource or module call, as the rest of its module names it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Symbol {
    /// A resource type, or `module`.
    pub kind: String,
    pub name: String,
}

impl Symbol {
    pub fn new(kind: &str, name: &str) -> Self {
        Self { kind: kind.to_owned(), name: name.to_owned() }
    }

    pub fn is_module(&self) -> bool {
        self.kind == "module"
    }

    /// The kind and labels of the block that declares it.
    pub fn header(&self) -> Vec<String> {
        let resource = if self.is_module() { None } else { Some("resource".to_owned()) };
        resource.into_iter().chain([self.kind.clone(), self.name.clone()]).collect()
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.kind, self.name)
    }
}

/// Each reference, with a span whose last occurrence of the symbol's name is the one to rename. The addresses in
/// `moved` and `removed` blocks record history, and do not count.
pub(super) fn references_in(block: &Block) -> Vec<(Symbol, Range<usize>)> {
    let mut finder = Finder::default();
    if !block.has_ident("moved") && !block.has_ident("removed") {
        finder.visit_block(block);
    }
    finder.found
}

#[derive(Default)]
struct Finder {
    /// Loop variables in scope, which hide a resource type of the same name.
    bound: Vec<String>,
    found: Vec<(Symbol, Range<usize>)>,
}

impl Finder {
    fn with_bound<'n>(&mut self, names: impl IntoIterator<Item = &'n str>, visit: impl FnOnce(&mut Self)) {
        let outer = self.bound.len();
        self.bound.extend(names.into_iter().map(str::to_owned));
        visit(self);
        self.bound.truncate(outer);
    }

    fn reference(&self, traversal: &Traversal) -> Option<(Symbol, Range<usize>)> {
        let attribute = |at: usize| match traversal.operators.get(at)?.value() {
            TraversalOperator::GetAttr(name) => Some(name.as_str()),
            _ => None,
        };
        let root = traversal.expr.as_variable()?.as_str();
        if OTHER_ROOTS.contains(&root) || self.bound.iter().any(|name| name == root) {
            return None;
        }
        let (kind, name_at) = if root == "resource" { (attribute(0)?, 1) } else { (root, 0) };
        Some((Symbol::new(kind, attribute(name_at)?), span_of(&traversal.operators[name_at])))
    }
}

fn loop_variables<'n>(key: Option<&'n Decorated<Ident>>, value: &'n Decorated<Ident>) -> impl Iterator<Item = &'n str> {
    key.into_iter().chain([value]).map(|name| name.as_str())
}

impl Visit for Finder {
    fn visit_traversal(&mut self, traversal: &Traversal) {
        self.found.extend(self.reference(traversal));
        visit::visit_traversal(self, traversal);
    }

    /// `depends_on` still accepts the quoted references of Terraform 0.11.
    fn visit_attr(&mut self, attribute: &Attribute) {
        if attribute.has_key("depends_on") {
            for entry in attribute.value.as_array().into_iter().flatten() {
                if let Some(Ok(Expression::Traversal(quoted))) = entry.as_str().map(hcl_edit::parser::parse_expr)
                    && let Some((symbol, inner)) = self.reference(&quoted)
                {
                    let start = span_of(entry).start + 1;
                    self.found.push((symbol, start + inner.start..start + inner.end));
                }
            }
        }
        visit::visit_attr(self, attribute);
    }

    fn visit_block(&mut self, block: &Block) {
        let ("dynamic", Some(label)) = (block.ident.as_str(), block.labels.first()) else {
            return visit::visit_block(self, block);
        };
        let iterator = block.body.get_attribute("iterator").and_then(|iterator| iterator.value.as_variable());
        block.body.attributes().for_each(|attribute| self.visit_attr(attribute));
        self.with_bound([iterator.map_or(label.as_str(), |name| name.as_str())], |finder| {
            block.body.blocks().for_each(|content| finder.visit_block(content));
        });
    }

    fn visit_for_expr(&mut self, node: &ForExpr) {
        self.visit_expr(&node.intro.collection_expr);
        self.with_bound(loop_variables(node.intro.key_var.as_ref(), &node.intro.value_var), |finder| {
            let condition = node.cond.as_ref().map(|condition| &condition.expr);
            node.key_expr.iter().chain([&node.value_expr]).chain(condition).for_each(|part| finder.visit_expr(part));
        });
    }

    fn visit_for_template_expr(&mut self, node: &ForTemplateExpr) {
        self.visit_expr(&node.collection_expr);
        let variables = loop_variables(node.key_var.as_ref(), &node.value_var);
        self.with_bound(variables, |finder| finder.visit_template(&node.template));
    }
}
