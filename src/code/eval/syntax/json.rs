//! `.tf.json` files. Without the provider's schema, a resource's nested blocks are read as ordinary values.

use std::sync::Arc;

use jsonc_parser::ast::{Object, ObjectProp, Value};
use jsonc_parser::common::Ranged;

use super::{Attribute, Block, Body, Expression, Kind, outside_expression, template_text};
use crate::code::eval::decode::{Locator, json_tree, json_value};
use crate::code::eval::origin::{Form, Origin};
use crate::code::eval::source::{SourceFile, Span, Syntax};
use crate::code::eval::traced::Data;
use crate::code::eval::unknown::{Reason, Unknown};

pub fn json_body(file: &Arc<SourceFile>) -> Result<Body, Unknown> {
    let problem =
        |line, problem: &str| Reason::Unreadable { file: file.path.clone(), line, problem: problem.to_owned() };
    let tree = json_tree(&file.text).map_err(|line| problem(Some(line), "it is not JSON"))?;
    if !matches!(tree, Value::Object(_) | Value::Array(_)) {
        return Err(problem(None, "it is not a JSON object").into());
    }
    let lowering = JsonLowering { file };
    let mut body = Body::default();
    objects(&tree).for_each(|object| lowering.fill(&mut body, "", object));
    Ok(body)
}

/// Wherever the language wants an object, it also takes an array of them.
fn objects<'v, 't>(value: &'v Value<'t>) -> impl Iterator<Item = &'v Object<'t>> {
    let values = value.as_array().map_or(std::slice::from_ref(value), |array| &array.elements);
    values.iter().filter_map(Value::as_object)
}

/// The number of labels, if `name` is a block inside a block of the kind `parent`.
fn label_count(parent: &str, name: &str) -> Option<usize> {
    match (parent, name) {
        ("", "resource" | "data" | "ephemeral") => Some(2),
        ("", "variable" | "output" | "module" | "provider" | "check") => Some(1),
        ("resource" | "data" | "provider" | "content", "dynamic") | ("resource", "provisioner") => Some(1),
        ("", _)
        | ("terraform", "required_providers")
        | ("dynamic", "content")
        | ("resource" | "data", "lifecycle" | "connection") => Some(0),
        _ => None,
    }
}

/// Whether the argument's strings hold expressions, and not templates.
fn holds_expressions(parent: &str, name: &str) -> bool {
    matches!(
        (parent, name),
        ("variable", "type")
            | ("lifecycle", "ignore_changes")
            | ("dynamic", "iterator")
            | ("resource" | "data", "provider")
            | ("moved" | "removed" | "import", "from" | "to")
    )
}

struct JsonLowering<'f> {
    file: &'f Arc<SourceFile>,
}

impl JsonLowering<'_> {
    fn span(&self, node: &impl Ranged) -> Span {
        Span { file: Arc::clone(self.file), range: node.start()..node.end(), syntax: Syntax::Json, is_template: true }
    }

    fn origin(&self, node: &impl Ranged, form: Form) -> Origin {
        Origin::new(Some(self.span(node)), form)
    }

    fn fill(&self, body: &mut Body, kind: &str, object: &Object) {
        for property in object.properties.iter().filter(|property| property.name.as_str() != "//") {
            let name = property.name.as_str();
            match label_count(kind, name) {
                Some(count) => self.add_blocks(body, name, &[], count, &property.value),
                None => body.attributes.push(Attribute {
                    name: name.into(),
                    name_origin: self.origin(&property.name, Form::Key),
                    value: Arc::new(self.argument(kind, property)),
                }),
            }
        }
    }

    fn add_blocks(&self, body: &mut Body, kind: &str, labels: &[Arc<str>], count: usize, value: &Value) {
        for object in objects(value) {
            if labels.len() == count {
                let mut inner = Body::default();
                self.fill(&mut inner, kind, object);
                let block = Block { kind: kind.into(), labels: labels.to_vec(), body: inner, span: self.span(object) };
                body.blocks.push(Arc::new(block));
                continue;
            }
            for property in &object.properties {
                let labels = [labels, &[property.name.as_str().into()]].concat();
                self.add_blocks(body, kind, &labels, count, &property.value);
            }
        }
    }

    fn argument(&self, kind: &str, property: &ObjectProp) -> Expression {
        let (name, value) = (property.name.as_str(), &property.value);
        if holds_expressions(kind, name) {
            self.quoted_expression(value)
        } else if kind == "variable" {
            self.literal(value, false)
        } else if matches!(kind, "resource" | "data" | "content") && has_block_syntax(value) {
            let unknown = Reason::Unsupported("a dynamic block or a comment within a nested block in JSON").into();
            Expression { kind: Kind::Constant(Data::Unknown(unknown)), origin: self.origin(value, Form::Computed) }
        } else {
            self.expression(value)
        }
    }

    fn quoted_expression(&self, value: &Value) -> Expression {
        let origin = self.origin(value, Form::Computed);
        match value {
            Value::StringLit(text) => outside_expression(&text.value, origin),
            Value::Array(array) => {
                let items = array.elements.iter().map(|item| self.quoted_expression(item));
                Expression { kind: Kind::Tuple(items.collect()), origin }
            }
            other => self.literal(other, false),
        }
    }

    fn literal(&self, value: &Value, is_template: bool) -> Expression {
        let value = json_value(value, &Locator::whole_file(self.file, Syntax::Json, is_template));
        Expression { kind: Kind::Constant(value.data), origin: value.origin }
    }

    fn expression(&self, value: &Value) -> Expression {
        let kind = match value {
            Value::StringLit(text) => return self.string(&text.value, self.origin(value, Form::Literal)),
            Value::Array(array) => Kind::tuple(array.elements.iter().map(|item| self.expression(item)).collect()),
            Value::Object(object) => {
                let entry = |property: &ObjectProp| {
                    let key = self.string(property.name.as_str(), self.origin(&property.name, Form::Key));
                    (key, self.expression(&property.value))
                };
                Kind::object(object.properties.iter().map(entry).collect())
            }
            scalar => return self.literal(scalar, true),
        };
        Expression { kind, origin: self.origin(value, Form::Literal) }
    }

    fn string(&self, text: &str, origin: Origin) -> Expression {
        let unescaped = text.replace("$${", "").replace("%%{", "");
        if !text.contains('{') {
            return Expression { kind: Kind::Constant(Data::text(text)), origin };
        }
        let template = template_text(text, &origin);
        if unescaped.contains("${") || unescaped.contains("%{") { template } else { Expression { origin, ..template } }
    }
}

/// Whether the value has a key that means one thing in a block and another in an object.
fn has_block_syntax(value: &Value) -> bool {
    let mut properties = objects(value).flat_map(|object| &object.properties);
    properties.any(|property| matches!(property.name.as_str(), "dynamic" | "//") || has_block_syntax(&property.value))
}
