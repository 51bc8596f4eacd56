//! The rules by which two unequal values can mean the same.

use super::context::Context;
use super::pairs::key_of;
use super::{Reason, Sides};
use crate::catalog::Kind;
use crate::value::{Path, Value, embedded_json, is_empty, is_unset, scalar_text};

/// Why two unequal values mean the same as a whole, if they do.
pub(super) fn equivalent(sides: Sides, context: Context, left: &Value, right: &Value) -> Option<Reason> {
    if let Some(reason) = both_vacant(context, left, right) {
        return Some(reason);
    }
    if let Some(attribute) = context.attribute {
        // Between two records of the same sort, a value that only one has is a real difference.
        if attribute.assigned && !sides.are_peers() && (is_empty(left) || *left == 0) {
            return Some(Reason::Assigned(sides.left()));
        }
        if let Some(reason) = attribute.equivalence(left, right) {
            return Some(reason.into());
        }
    }
    let (left_text, right_text) = (scalar_text(left)?, scalar_text(right)?);
    let is_same_type = left.is_number() == right.is_number() && left.is_string() == right.is_string();
    if left_text == right_text && (is_same_type || !context.in_json) {
        return Some(Reason::Spelling);
    }
    let ignores_case = context.attribute.is_some_and(|attribute| attribute.ignore_case);
    (ignores_case && left_text.to_lowercase() == right_text.to_lowercase()).then_some(Reason::LetterCase)
}

fn both_vacant(context: Context, left: &Value, right: &Value) -> Option<Reason> {
    let are_objects = [left, right].iter().all(|value| value.get(0).unwrap_or(value).is_object());
    if !are_objects && context.is_vacant(left) && context.is_vacant(right) {
        let default = context.attribute.and_then(|attribute| attribute.default.as_ref());
        match default.filter(|default| !is_unset(default)) {
            // The default on the left and nothing on the right: somebody cleared it.
            Some(default) if left == default && !is_empty(left) && context.kind() != Some(Kind::Json) => {}
            Some(default) if right == default => return Some(Reason::DefaultValue),
            _ => return Some(Reason::BothEmpty),
        }
    }
    // A one-of variant, a map key, or a flag turned off against its default carries meaning even if it looks unset.
    let is_meaningful =
        context.attribute.is_some_and(|attribute| attribute.is_variant() || left.is_object() && !is_empty(left));
    (!context.in_json && context.is_zero(left) && right.is_null() && !is_meaningful).then_some(Reason::BothEmpty)
}

/// Recognises the empty block that Terraform's older SDK leaves behind when it removes a block from a set.
pub(super) fn empty_block(element: Context, key: &[Path], item: &Value) -> Option<Reason> {
    let members = item.as_object()?;
    let is_blank = |member: &Value| {
        is_unset(member) || member.as_str().and_then(embedded_json).is_some_and(|json| is_empty(&json))
    };
    // Where blocks have no key, a block that holds only defaults is a real one.
    let is_unnamed = if key.is_empty() { members.values().all(is_blank) } else { key_of(item, key).is_none() };
    (!element.in_json && is_unnamed && element.is_vacant(item)).then_some(Reason::EmptyBlock)
}
