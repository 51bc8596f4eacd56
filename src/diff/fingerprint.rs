//! A hash that two values share when they differ only by noise. It pairs elements; the walk still compares each pair.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::walk::Rule;
use crate::catalog::{Attribute, Kind};
use crate::value::{Value, embedded_json, scalar_text};

pub(super) fn fingerprint(rule: Rule, value: &Value) -> u64 {
    let kind = rule.attribute.map(|attribute| attribute.kind);
    match value {
        _ if rule.in_json && rule.is_vacant(value) => 0,
        Value::Array(items) if matches!(kind, Some(Kind::Object | Kind::Single)) => {
            items.first().map_or(0, |only| fingerprint(rule, only))
        }
        Value::Array(items) => {
            let mut prints: Vec<u64> = items.iter().map(|item| fingerprint(rule.element(), item)).collect();
            if kind == Some(Kind::Set) || rule.arrays_are_sets {
                prints.sort_unstable();
            }
            hash(&prints)
        }
        Value::Object(_) => hash(&member_prints(rule, value)),
        _ => match json_inside(rule, value) {
            Some((inside, json)) => fingerprint(inside, &json),
            None if rule.attribute.is_some_and(|attribute| attribute.ignore_case) => {
                hash(&scalar_text(value).map(str::to_lowercase))
            }
            None => hash(&scalar_text(value)),
        },
    }
}

/// One hash for each member that says something, sorted. Two objects are as alike as the hashes that they share.
pub(super) fn member_prints(rule: Rule, value: &Value) -> Vec<u64> {
    if let Some((inside, json)) = json_inside(rule, value) {
        return member_prints(inside, &json);
    }
    let fields = rule.attribute.and_then(Attribute::fields);
    let print = |(name, member): (&String, &Value)| {
        let inner = fields.map_or_else(|| rule.element(), |fields| rule.of(fields.get(name)));
        let is_silent =
            |field: &Attribute| field.unread.is_some() || field.noise.is_some() || field.assigned || field.rank;
        let counts = !inner.attribute.is_some_and(is_silent) && !inner.is_vacant(member);
        counts.then(|| hash(&(name, fingerprint(inner, member))))
    };
    let mut prints: Vec<u64> = value.as_object().into_iter().flatten().filter_map(print).collect();
    prints.sort_unstable();
    prints
}

fn json_inside<'c>(rule: Rule<'c>, value: &Value) -> Option<(Rule<'c>, Value)> {
    let json =
        embedded_json(value.as_str().filter(|_| rule.attribute.is_none_or(|attribute| attribute.kind == Kind::Json))?)?;
    let arrays_are_sets = rule.attribute.is_some_and(|attribute| attribute.unordered);
    Some((Rule { attribute: None, in_json: true, arrays_are_sets, ..rule }, json))
}

fn hash(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
