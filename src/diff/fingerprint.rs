//! Hashes that ignore noise. They only choose which elements to pair: the walk still compares every pair in full.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::context::Context;
use crate::catalog::{Attribute, Kind};
use crate::value::{Value, scalar_text};

pub(super) fn fingerprint(context: Context, value: &Value) -> u64 {
    match value {
        _ if context.in_json && context.is_vacant(value) => 0,
        Value::Array(items) if matches!(context.kind(), Some(Kind::Object | Kind::Single)) => {
            items.first().map_or(0, |only| fingerprint(context, only))
        }
        Value::Array(items) => {
            let mut prints: Vec<u64> = items.iter().map(|item| fingerprint(context.element(), item)).collect();
            if context.is_set() {
                prints.sort_unstable();
            }
            hash(&prints)
        }
        Value::Object(_) => hash(&member_prints(context, value)),
        _ => match context.parse_json(value) {
            Some(json) => fingerprint(context.inside_json(), &json),
            None => scalar_print(context, value),
        },
    }
}

/// A sorted hash for each member that carries a value. The more of these two objects share, the more alike they are.
pub(super) fn member_prints(context: Context, value: &Value) -> Vec<u64> {
    if let Some(json) = context.parse_json(value) {
        return member_prints(context.inside_json(), &json);
    }
    let mut prints = Vec::new();
    for (name, member) in value.as_object().into_iter().flatten() {
        let inner = context.member(name);
        let is_skipped = inner.attribute.is_some_and(|field| never_identifies(field) || field.assigned);
        if !is_skipped && !inner.is_vacant(member) {
            prints.push(hash(&(name, fingerprint(inner, member))));
        }
    }
    prints.sort_unstable();
    prints
}

/// Whether the attribute can differ between two copies of one element.
pub(super) fn never_identifies(attribute: &Attribute) -> bool {
    attribute.unread.is_some() || attribute.noise.is_some() || attribute.rank
}

pub(super) fn scalar_print(context: Context, value: &Value) -> u64 {
    if context.attribute.is_some_and(|attribute| attribute.ignore_case) {
        hash(&scalar_text(value).map(str::to_lowercase))
    } else {
        hash(&scalar_text(value))
    }
}

pub(super) fn hash(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
