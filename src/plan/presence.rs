//! Whether the code sets a value at all.

use super::references::is_expression;
use super::{Plan, ResourceChange};
use crate::code::eval::{Data, Evaluation, Traced};
use crate::value::{Path, Step, Value, embedded_json, is_empty};

/// `None` if neither the plan nor the code shows it. The plan goes first, since the code may have changed since.
///
/// Code and state order their blocks differently, so an index stands for every element, and they must all agree.
pub(super) fn is_in_code(
    plan: &Plan,
    evaluation: Option<&Evaluation>,
    change: &ResourceChange,
    path: &Path,
) -> Option<bool> {
    let (name, below) = (path.attribute(), path.steps().get(1..)?);
    if let Some(inputs) = &change.inputs {
        let is_input = inputs.iter().any(|input| input == name);
        return (!is_input || below.is_empty()).then_some(is_input);
    }
    let evaluated = || in_value(&evaluation?.instance(&change.address)?.arguments, path.steps());
    let Some(block) = plan.root_module.block(change.address.terraform().ok()?) else { return evaluated() };
    match block.expressions.get(name) {
        Some(expression) => in_outline(expression, below).or_else(evaluated),
        // A plan leaves `dynamic` blocks out of its outline.
        None if holds_blocks(&change.after[name]) => evaluated(),
        None if holds_blocks(&change.before[name]) => evaluated().or(Some(false)),
        None => Some(false),
    }
}

fn holds_blocks(value: &Value) -> bool {
    value.is_object() || value.get(0).is_some_and(Value::is_object)
}

fn agreed(mut answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let first = answers.next()??;
    answers.all(|answer| answer == Some(first)).then_some(first)
}

fn in_outline(outline: &Value, steps: &[Step]) -> Option<bool> {
    match (outline, steps) {
        _ if let Some(constant) = outline.get("constant_value") => in_constant(constant, steps),
        (_, [] | [Step::Index(_)]) => Some(true),
        _ if is_expression(outline) => None,
        (Value::Array(blocks), [Step::Index(_), rest @ ..]) => agreed(blocks.iter().map(|it| in_outline(it, rest))),
        (_, [Step::Name(name), rest @ ..]) => match outline.get(name) {
            Some(inner) => in_outline(inner, rest),
            None => rest.is_empty().then_some(false),
        },
        _ => None,
    }
}

fn in_constant(value: &Value, steps: &[Step]) -> Option<bool> {
    match (value, steps) {
        (Value::Null, _) => Some(false),
        (_, [] | [Step::Index(_)]) => Some(true),
        (Value::String(text), _) => in_constant(&embedded_json(text)?, steps),
        (Value::Array(items), [Step::Index(_), rest @ ..]) => agreed(items.iter().map(|it| in_constant(it, rest))),
        (Value::Object(_), [Step::Name(name), rest @ ..]) => in_constant(&value[name], rest),
        _ => is_empty(value).then_some(false),
    }
}

fn in_value(value: &Traced, steps: &[Step]) -> Option<bool> {
    match (&value.data, steps) {
        (Data::Null(_), _) => Some(false),
        (_, [] | [Step::Index(_)]) => Some(true),
        (Data::Text(text), _) => in_constant(&embedded_json(text)?, steps),
        (Data::List(_), [Step::Index(_), rest @ ..]) => agreed(value.items()?.iter().map(|it| in_value(it, rest))),
        (Data::Map(_), [Step::Name(name), rest @ ..]) => match value.member(name) {
            Some(member) => in_value(&member, rest),
            None => Some(false),
        },
        _ => None,
    }
}
