//! The evaluator's own syntax tree, made from HCL or from its JSON form. Literals are already values.

mod json;
mod native;
mod template;

use std::sync::Arc;

pub use hcl_edit::expr::BinaryOperator;
pub use json::json_body;
pub use native::{native_body, outside_expression, template_file, template_text};

use super::functions::Function;
use super::origin::Origin;
use super::source::Span;
use super::traced::{Data, ListKind, MapKind, Member, Traced};

#[derive(Clone, Default)]
pub struct Body {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Arc<Block>>,
}

#[derive(Clone)]
pub struct Attribute {
    pub name: Arc<str>,
    pub name_origin: Origin,
    pub value: Arc<Expression>,
}

#[derive(Clone)]
pub struct Block {
    pub kind: Arc<str>,
    pub labels: Vec<Arc<str>>,
    pub body: Body,
    pub span: Span,
}

pub struct Expression {
    pub kind: Kind,
    /// The origin of a value that this expression makes.
    pub origin: Origin,
}

pub enum Kind {
    Constant(Data),
    Tuple(Vec<Expression>),
    Object(Vec<(Expression, Expression)>),
    Template(Vec<Part>),
    /// A name such as `var` or `each`, and the steps after it.
    Reference(Arc<str>, Vec<Access>),
    Traversal(Box<Expression>, Vec<Access>),
    Call(Call),
    /// The condition, and the two branches.
    Conditional(Box<[Expression; 3]>),
    Not(Box<Expression>),
    Negate(Box<Expression>),
    Binary(BinaryOperator, Box<[Expression; 2]>),
    For(Box<For>),
}

pub enum Access {
    Attribute(Arc<str>),
    Index(Expression),
    /// The steps that are applied to each element.
    Splat(Vec<Access>),
}

pub struct Call {
    pub name: Arc<str>,
    pub function: Option<&'static Function>,
    pub arguments: Vec<Expression>,
    /// The last argument is followed by `...`.
    pub expands: bool,
}

pub struct Loop {
    pub key_name: Option<Arc<str>>,
    pub value_name: Arc<str>,
    pub collection: Expression,
}

pub struct For {
    pub over: Loop,
    pub key: Option<Expression>,
    pub value: Expression,
    pub condition: Option<Expression>,
    pub groups: bool,
}

pub enum Part {
    Text(Traced),
    Interpolation(Expression),
    If { condition: Expression, then: Vec<Part>, otherwise: Vec<Part> },
    For { over: Loop, body: Vec<Part> },
}

impl Body {
    pub fn attribute(&self, name: &str) -> Option<&Arc<Expression>> {
        self.attributes.iter().find(|attribute| *attribute.name == *name).map(|attribute| &attribute.value)
    }

    pub fn blocks_of<'b>(&'b self, kind: &str) -> impl Iterator<Item = &'b Arc<Block>> {
        self.blocks.iter().filter(move |block| *block.kind == *kind)
    }
}

impl Block {
    /// The name under which it appears in the resource, which for a `dynamic` block is its label.
    pub fn argument_name(&self) -> &Arc<str> {
        match self.labels.first() {
            Some(label) if *self.kind == *"dynamic" => label,
            _ => &self.kind,
        }
    }
}

impl Expression {
    pub fn constant(&self) -> Option<Traced> {
        match &self.kind {
            Kind::Constant(data) => Some(data.clone().traced(self.origin.clone())),
            _ => None,
        }
    }

    /// A name with nothing after it.
    pub fn keyword(&self) -> Option<&Arc<str>> {
        match &self.kind {
            Kind::Reference(name, steps) if steps.is_empty() => Some(name),
            _ => None,
        }
    }
}

impl Kind {
    fn tuple(items: Vec<Expression>) -> Self {
        match items.iter().map(Expression::constant).collect() {
            Some(values) => Self::Constant(Data::list(ListKind::Tuple, values)),
            None => Self::Tuple(items),
        }
    }

    fn object(entries: Vec<(Expression, Expression)>) -> Self {
        let member = |(key, value): &(Expression, Expression)| {
            let name = key.constant()?.to_text().ok()?;
            Some(Member { name, name_origin: key.origin.clone(), value: value.constant()? })
        };
        match entries.iter().map(member).collect() {
            Some(members) => Self::Constant(Data::map(MapKind::Object, members)),
            None => Self::Object(entries),
        }
    }
}
