//! The values of expressions that need no evaluation.

use hcl_edit::expr::{Expression, FuncCall, ObjectKey};
use hcl_edit::structure::Block;
use hcl_edit::template::Element;

use crate::value::{Value, encode_embedded, scalar_text};

/// The value, where the expression refers to nothing and calls only `jsonencode` or a conversion.
pub(in crate::code) fn literal(expression: &Expression) -> Option<Value> {
    match unwrapped(expression) {
        Expression::Null(_) => Some(Value::Null),
        Expression::Bool(flag) => Some((*flag.value()).into()),
        Expression::Number(number) => {
            let digits = number.as_repr().map_or_else(|| number.value().to_string(), |digits| digits.to_string());
            serde_json::from_str(&digits).ok()
        }
        Expression::String(text) => Some(text.as_str().into()),
        Expression::StringTemplate(template) => plain_text(template.iter()).map(Value::from),
        Expression::HeredocTemplate(heredoc) => plain_text(heredoc.template.iter()).map(Value::from),
        Expression::Array(items) => items.iter().map(literal).collect(),
        Expression::Object(members) => {
            let member =
                |(key, value): (_, &hcl_edit::expr::ObjectValue)| Some((key_text(key)?, literal(value.expr())?));
            members.iter().map(member).collect()
        }
        other => literal(encoded(other)?).map(encode_embedded),
    }
}

/// The expression inside any parentheses, `toset`, `tolist` and `tomap`.
fn unwrapped(expression: &Expression) -> &Expression {
    match expression {
        Expression::Parenthesis(inner) => unwrapped(inner.inner()),
        Expression::FuncCall(call) => sole_argument(call, &["toset", "tolist", "tomap"]).map_or(expression, unwrapped),
        other => other,
    }
}

/// The argument of a call to `jsonencode`.
fn encoded(expression: &Expression) -> Option<&Expression> {
    sole_argument(expression.as_func_call()?, &["jsonencode"])
}

fn sole_argument<'e>(call: &'e FuncCall, names: &[&str]) -> Option<&'e Expression> {
    let is_named = !call.name.is_namespaced() && names.contains(&call.name.name.as_str());
    if is_named && call.args.len() == 1 && !call.args.expand_final() { call.args.get(0) } else { None }
}

pub(in crate::code) fn key_text(key: &ObjectKey) -> Option<String> {
    match key {
        ObjectKey::Ident(name) => Some(name.as_str().to_owned()),
        ObjectKey::Expression(expression) => scalar_text(&literal(expression)?).map(str::to_owned),
    }
}

fn plain_text<'e>(elements: impl Iterator<Item = &'e Element>) -> Option<String> {
    elements.map(|element| element.as_literal().map(|text| text.as_str())).collect()
}

/// The text of a block's argument, if that is a literal.
pub(in crate::code) fn text_argument(block: &Block, name: &str) -> Option<String> {
    scalar_text(&literal(&block.body.get_attribute(name)?.value)?).map(str::to_owned)
}
