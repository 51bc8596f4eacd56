//! From `hcl-edit`'s tree to the evaluator's.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use hcl_edit::expr::{self as parsed, ObjectKey, TraversalOperator, UnaryOperator};
use hcl_edit::structure::Structure;
use hcl_edit::{Decorated, Span as _};

use super::template::Quoting;
use super::{Access, Attribute, Block, Body, Call, Expression, For, Kind, Loop};
use crate::code::eval::origin::{Form, Origin};
use crate::code::eval::source::{SourceFile, Span, Syntax};
use crate::code::eval::traced::{Data, composed};
use crate::code::eval::unknown::{Outcome, Reason, Stop, Unknown};
use crate::code::eval::{functions, number};

/// Text that was parsed, and where it came from.
pub(super) struct Lowering<'t> {
    pub text: &'t str,
    place: Place<'t>,
    /// The start of a heredoc that the parser read past its end.
    pub overrun: Cell<Option<usize>>,
}

enum Place<'t> {
    File {
        file: &'t Arc<SourceFile>,
        offset: usize,
        syntax: Syntax,
    },
    /// The text is not in a file as it stands, so all of its parts share one origin.
    Within(Origin),
}

pub fn native_body(file: &Arc<SourceFile>) -> Result<Body, Unknown> {
    let text = file.text.strip_prefix('\u{feff}').unwrap_or(&file.text);
    let offset = file.text.len() - text.len();
    let body = hcl_edit::parser::parse_body(text).map_err(|error| unparsed(file, &error))?;
    let lowering = Lowering::new(text, Place::File { file, offset, syntax: Syntax::Hcl });
    let body = lowering.body(&body);
    match lowering.overrun.get() {
        None => Ok(body),
        Some(at) => {
            let problem = "the end of this heredoc was not recognised".to_owned();
            Err(Reason::Unreadable { file: file.path.clone(), line: Some(file.line_at(offset + at)), problem }.into())
        }
    }
}

pub fn template_file(file: &Arc<SourceFile>) -> Result<Expression, Unknown> {
    let text = file.text.strip_prefix('\u{feff}').unwrap_or(&file.text);
    let template = hcl_edit::parser::parse_template(text).map_err(|error| unparsed(file, &error))?;
    let place = Place::File { file, offset: file.text.len() - text.len(), syntax: Syntax::Text };
    Ok(Lowering::new(text, place).template(&template, Quoting::Bare, 0..text.len()))
}

/// A template that is the content of a string.
pub fn template_text(text: &str, origin: &Origin) -> Expression {
    let lowering = Lowering::new(text, Place::Within(origin.with_form(Form::Computed)));
    match hcl_edit::parser::parse_template(text) {
        Ok(template) => lowering.template(&template, Quoting::Bare, 0..text.len()),
        Err(_) => lowering.constant(Err(Stop::error("the template cannot be parsed")), 0..0),
    }
}

/// An expression that is the content of a string, or of a variable from outside the files.
pub fn outside_expression(text: &str, origin: Origin) -> Expression {
    let lowering = Lowering::new(text.trim(), Place::Within(origin));
    match hcl_edit::parser::parse_expr(lowering.text) {
        Ok(expression) => lowering.expression(&expression),
        Err(_) => lowering.constant(Err(Stop::error("a value given as text is not a valid expression")), 0..0),
    }
}

fn unparsed(file: &SourceFile, error: &hcl_edit::parser::Error) -> Unknown {
    let (line, problem) = (Some(error.location().line()), error.message().to_owned());
    Reason::Unreadable { file: file.path.clone(), line, problem }.into()
}

impl<'t> Lowering<'t> {
    fn new(text: &'t str, place: Place<'t>) -> Self {
        Self { text, place, overrun: Cell::new(None) }
    }

    fn span(&self, range: Range<usize>) -> Option<Span> {
        let Place::File { file, offset, syntax } = self.place else { return None };
        Some(Span {
            file: Arc::clone(file),
            range: range.start + offset..range.end + offset,
            syntax,
            is_template: false,
        })
    }

    pub fn origin(&self, range: Range<usize>, form: Form) -> Origin {
        match (&self.place, self.span(range)) {
            (Place::Within(origin), _) => origin.clone(),
            (_, None) => Origin::default(),
            // In a template file, the text between the directives is the only part that is not HCL.
            (_, Some(span)) if matches!(form, Form::Fragment) => {
                Origin::new(Some(Span { is_template: span.syntax == Syntax::Text, ..span }), form)
            }
            (_, Some(span)) => Origin::new(Some(Span { syntax: Syntax::Hcl, ..span }), form),
        }
    }

    pub fn is_template_file(&self) -> bool {
        matches!(self.place, Place::File { syntax: Syntax::Text, .. })
    }

    fn body(&self, parsed: &hcl_edit::structure::Body) -> Body {
        let mut body = Body::default();
        for structure in parsed {
            match structure {
                Structure::Attribute(attribute) => body.attributes.push(Attribute {
                    name: attribute.key.as_str().into(),
                    name_origin: self.origin(attribute.key.span().unwrap_or_default(), Form::Key),
                    value: Arc::new(self.expression(&attribute.value)),
                }),
                Structure::Block(block) => {
                    let Some(span) = self.span(block.span().unwrap_or_default()) else { continue };
                    let labels = block.labels.iter().map(|label| label.as_str().into()).collect();
                    let kind = block.ident.as_str().into();
                    body.blocks.push(Arc::new(Block { kind, labels, body: self.body(&block.body), span }));
                }
            }
        }
        body
    }

    pub fn constant(&self, data: Outcome<Data>, range: Range<usize>) -> Expression {
        let origin = self.origin(range, Form::Literal);
        let data = data.unwrap_or_else(|stop| Data::Unknown(stop.at(origin.span()).into_unknown()));
        Expression { kind: Kind::Constant(data), origin }
    }

    pub fn expression(&self, expression: &parsed::Expression) -> Expression {
        use parsed::Expression as Parsed;
        let range = expression.span().unwrap_or_default();
        let kind = match expression {
            Parsed::Null(_) => return self.constant(Ok(Data::NULL), range),
            Parsed::Bool(flag) => return self.constant(Ok(Data::Bool(*flag.value())), range),
            Parsed::String(text) => return self.constant(Ok(Data::text(text)), range),
            Parsed::Number(_) => {
                // The parser's own value has passed through a 64-bit float.
                let digits = self.text.get(range.clone()).unwrap_or_default().replace([' ', '\t'], "");
                return self.constant(number::parse(&digits).map(Data::Number), range);
            }
            Parsed::StringTemplate(template) => return self.template(template, Quoting::Quoted, range),
            Parsed::HeredocTemplate(heredoc) => return self.heredoc(heredoc, range),
            Parsed::Parenthesis(inner) => return self.expression(inner.inner()),
            Parsed::Array(items) => Kind::tuple(items.iter().map(|item| self.expression(item)).collect()),
            Parsed::Object(entries) => Kind::object(
                entries.iter().map(|(key, value)| (self.key(key), self.expression(value.expr()))).collect(),
            ),
            Parsed::Variable(name) => Kind::Reference(name.as_str().into(), Vec::new()),
            Parsed::Traversal(traversal) => match (&traversal.expr, self.steps(&traversal.operators)) {
                (Parsed::Variable(name), steps) => Kind::Reference(name.as_str().into(), steps),
                (root, steps) => Kind::Traversal(Box::new(self.expression(root)), steps),
            },
            Parsed::Conditional(choice) => {
                let parts = [&choice.cond_expr, &choice.true_expr, &choice.false_expr];
                Kind::Conditional(Box::new(parts.map(|part| self.expression(part))))
            }
            Parsed::FuncCall(call) => Kind::Call(self.call(call)),
            Parsed::UnaryOp(operation) => match operation.operator.value() {
                UnaryOperator::Neg => Kind::Negate(Box::new(self.expression(&operation.expr))),
                UnaryOperator::Not => Kind::Not(Box::new(self.expression(&operation.expr))),
            },
            Parsed::BinaryOp(operation) => {
                let operands = [&operation.lhs_expr, &operation.rhs_expr].map(|operand| self.expression(operand));
                Kind::Binary(*operation.operator.value(), Box::new(operands))
            }
            Parsed::ForExpr(each) => Kind::For(Box::new(For {
                over: self.loop_over(each.intro.key_var.as_ref(), &each.intro.value_var, &each.intro.collection_expr),
                key: each.key_expr.as_ref().map(|key| self.expression(key)),
                value: self.expression(&each.value_expr),
                condition: each.cond.as_ref().map(|condition| self.expression(&condition.expr)),
                groups: each.grouping,
            })),
        };
        let is_written_out = matches!(kind, Kind::Constant(_) | Kind::Tuple(_) | Kind::Object(_));
        Expression { kind, origin: self.origin(range, if is_written_out { Form::Literal } else { Form::Computed }) }
    }

    pub fn loop_over(
        &self,
        key: Option<&Decorated<hcl_edit::Ident>>,
        value: &hcl_edit::Ident,
        collection: &parsed::Expression,
    ) -> Loop {
        let key_name = key.map(|name| name.as_str().into());
        Loop { key_name, value_name: value.as_str().into(), collection: self.expression(collection) }
    }

    fn key(&self, key: &ObjectKey) -> Expression {
        let name = match key {
            ObjectKey::Ident(name) => name.as_str(),
            ObjectKey::Expression(parsed::Expression::String(name)) => name.as_str(),
            ObjectKey::Expression(parsed::Expression::Null(_)) => "null",
            ObjectKey::Expression(other) => return self.expression(other),
        };
        let origin = self.origin(key.span().unwrap_or_default(), Form::Key);
        Expression { kind: Kind::Constant(Data::text(name)), origin }
    }

    fn call(&self, call: &parsed::FuncCall) -> Call {
        let path = call.name.namespace.iter().chain([&call.name.name]).map(|part| part.as_str());
        let name = path.collect::<Vec<_>>().join("::");
        let name = name.strip_prefix("core::").unwrap_or(&name);
        let arguments = call.args.iter().map(|argument| self.expression(argument)).collect();
        Call { name: name.into(), function: functions::find(name), arguments, expands: call.args.expand_final() }
    }

    fn steps(&self, mut operators: &[Decorated<TraversalOperator>]) -> Vec<Access> {
        let mut steps = Vec::new();
        let mut splats = Vec::new();
        while let Some((operator, rest)) = operators.split_first() {
            operators = rest;
            match operator.value() {
                TraversalOperator::GetAttr(name) => steps.push(Access::Attribute(composed(name))),
                TraversalOperator::Index(index) => steps.push(Access::Index(self.expression(index))),
                TraversalOperator::LegacyIndex(index) => {
                    let range = operator.span().unwrap_or_default();
                    steps.push(Access::Index(self.constant(Ok(Data::Number((*index.value()).into())), range)));
                }
                // `[*]` takes every step that follows. The limit keeps the tree shallow.
                TraversalOperator::FullSplat(_) if splats.len() < 32 => splats.push(std::mem::take(&mut steps)),
                TraversalOperator::FullSplat(_) => {
                    steps.push(Access::Index(self.constant(Err(Stop::unsupported("so many splats")), 0..0)));
                }
                // `.*` takes only the steps that are written with a dot.
                TraversalOperator::AttrSplat(_) => {
                    let is_dotted = |next: &&Decorated<TraversalOperator>| {
                        matches!(next.value(), TraversalOperator::GetAttr(_) | TraversalOperator::LegacyIndex(_))
                    };
                    let (dotted, rest) = operators.split_at(operators.iter().take_while(is_dotted).count());
                    steps.push(Access::Splat(self.steps(dotted)));
                    operators = rest;
                }
            }
        }
        while let Some(mut before) = splats.pop() {
            before.push(Access::Splat(steps));
            steps = before;
        }
        steps
    }
}
