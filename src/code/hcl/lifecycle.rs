//! Adds `ignore_changes` and `prevent_destroy` to a resource's `lifecycle` block.

use hcl_edit::expr::{Expression, TraversalOperator};
use hcl_edit::structure::{Attribute, Block};

use super::literal::literal;
use super::render::{Body, Code};
use super::splice::{Splices, span_of};
use super::{CodeError, Configuration};
use crate::state::terraform::{TerraformAddress, quote};
use crate::value::Value;

const IGNORE_CHANGES: &str = "ignore_changes";
const PREVENT_DESTROY: &str = "prevent_destroy";

impl Configuration {
    /// Adds the paths that are not ignored yet, and returns whether there were any. They are in HCL's spelling.
    pub fn ignore_changes(&mut self, address: &TerraformAddress, paths: &[String]) -> Result<bool, CodeError> {
        // An override replaces the list, unless its own is empty.
        let has_entries = |list: &Attribute| list.value.as_array().is_none_or(|entries| !entries.is_empty());
        let parsed = self.deciding_block(address, |block| setting(block, IGNORE_CHANGES).is_some_and(has_entries))?;
        let mut splices = self.splices(&parsed);
        let entries = |known: &[String]| {
            let is_new = |path: &&String| !known.iter().any(|entry| covers(entry, path));
            paths.iter().filter(is_new).cloned().map(Code::Inline).collect::<Vec<_>>()
        };
        match setting(&parsed.block, IGNORE_CHANGES).map(|list| &list.value) {
            None if paths.is_empty() => {}
            None => add_setting(&mut splices, &parsed.block, IGNORE_CHANGES, Code::List(entries(&[]))),
            Some(Expression::Variable(word)) if word.as_str() == "all" => {}
            Some(Expression::Array(list)) => {
                let new = entries(&list.iter().filter_map(spelling).collect::<Vec<_>>());
                if !new.is_empty() {
                    splices.add_elements(list, &new);
                }
            }
            Some(other) => {
                let place = self.place(&parsed, span_of(other).start);
                return Err(CodeError::ByHand { place, problem: "`ignore_changes` is not a plain list".to_owned() });
            }
        }
        self.apply(&parsed, splices)
    }

    /// Returns false if it was set already.
    pub fn prevent_destroy(&mut self, address: &TerraformAddress) -> Result<bool, CodeError> {
        let parsed = self.deciding_block(address, |block| setting(block, PREVENT_DESTROY).is_some())?;
        let (mut splices, yes) = (self.splices(&parsed), Code::Inline("true".to_owned()));
        match setting(&parsed.block, PREVENT_DESTROY).map(|flag| (span_of(&flag.value), literal(&flag.value))) {
            None => add_setting(&mut splices, &parsed.block, PREVENT_DESTROY, yes),
            Some((_, Some(Value::Bool(true)))) => {}
            Some((span, Some(_))) => splices.replace_value(span, &yes),
            Some((span, None)) => {
                let place = self.place(&parsed, span.start);
                return Err(CodeError::ByHand { place, problem: "`prevent_destroy` is an expression".to_owned() });
            }
        }
        self.apply(&parsed, splices)
    }
}

fn setting<'b>(resource: &'b Block, name: &str) -> Option<&'b Attribute> {
    resource.body.get_blocks("lifecycle").next()?.body.get_attribute(name)
}

fn add_setting(splices: &mut Splices, resource: &Block, name: &str, value: Code) {
    let setting = Body::of([(name, value)]);
    match resource.body.get_blocks("lifecycle").next() {
        Some(lifecycle) => splices.add_to_block(lifecycle, &setting),
        None => {
            splices
                .add_to_block(resource, &Body { blocks: vec![("lifecycle".to_owned(), setting)], ..Body::default() });
        }
    }
}

/// The standard spelling of an entry: `list.0` and `"list[0]"` both give `list[0]`.
fn spelling(entry: &Expression) -> Option<String> {
    match entry {
        Expression::Variable(name) => Some(name.as_str().to_owned()),
        Expression::String(text) => spelling(&hcl_edit::parser::parse_expr(text.as_str()).ok()?),
        Expression::Traversal(traversal) => {
            let step = |operator: &hcl_edit::Decorated<TraversalOperator>| match operator.value() {
                TraversalOperator::GetAttr(name) => Some(format!(".{}", name.as_str())),
                TraversalOperator::LegacyIndex(index) => Some(format!("[{}]", index.value())),
                TraversalOperator::Index(key) => match literal(key)? {
                    Value::String(key) => Some(format!("[{}]", quote(&key))),
                    index => Some(format!("[{index}]")),
                },
                _ => None,
            };
            [spelling(&traversal.expr)].into_iter().chain(traversal.operators.iter().map(step)).collect()
        }
        _ => None,
    }
}

fn covers(entry: &str, path: &str) -> bool {
    path.strip_prefix(entry).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}
