//! JSON values as states and tenants hold them: paths into them, exact edits, and masking.
//!
//! `serde_json` runs with `arbitrary_precision`, so a number keeps its digits and never passes through a float.

mod mask;
pub mod outline;
mod path;
mod pattern;
pub mod sequence;
mod size;
pub mod splice;
pub mod text;

use std::borrow::Cow;

pub use mask::{MASK, Mask, Maskable, Masked, Secrets, collect_named_secrets, collect_texts, is_secret_name};
pub use path::{Path, PathError, Step};
pub use pattern::{Pattern, Segment};
pub use serde_json::{Map, Value};
pub use size::parsed_size;

/// Text that would take more memory than this as JSON is treated as plain text.
const MAX_EMBEDDED_SIZE: usize = 64 << 20;

/// The key that marks one of Pulumi's special values, and its content for a secret.
pub const SIGNATURE_KEY: &str = "4dabf18193072939515e22adb298388d";
pub const SECRET_SIGNATURE: &str = "1b47061264138c4ac30d75fd1eb44270";

/// Whether this is a secret in Pulumi's wrapper, which is never compared or overwritten.
pub fn is_sealed(value: &Value) -> bool {
    value.get(SIGNATURE_KEY).and_then(Value::as_str) == Some(SECRET_SIGNATURE)
}

/// Null, `""`, or a collection that holds nothing else.
pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.values().all(is_empty),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// Empty, `false` or 0: what providers store for a value that nobody set.
pub fn is_unset(value: &Value) -> bool {
    match value {
        Value::Bool(flag) => !flag,
        Value::Number(number) => plain_digits(number) == "0",
        Value::Object(members) => members.values().all(is_unset),
        other => is_empty(other),
    }
}

/// A number without the trailing zeros or negative zero that do not change its value.
pub fn plain_digits(number: &serde_json::Number) -> &str {
    let digits = number.as_str();
    let has_plain_fraction = digits.contains('.') && !digits.contains(['e', 'E']);
    let digits = if has_plain_fraction { digits.trim_end_matches('0').trim_end_matches('.') } else { digits };
    if digits == "-0" { "0" } else { digits }
}

/// A string, number or boolean as text.
pub fn scalar_text(value: &Value) -> Option<&str> {
    match value {
        Value::String(text) => Some(text),
        Value::Number(number) => Some(plain_digits(number)),
        Value::Bool(flag) => Some(if *flag { "true" } else { "false" }),
        _ => None,
    }
}

/// The object or array that a string holds as JSON.
pub fn embedded_json(text: &str) -> Option<Value> {
    if !text.trim_start().starts_with(['{', '[']) || parsed_size(text.as_bytes()) > MAX_EMBEDDED_SIZE {
        return None;
    }
    serde_json::from_str(text).ok()
}

/// JSON as Go providers store it inside a string: compact, keys sorted, `<>&` escaped.
pub fn encode_embedded(mut value: Value) -> Value {
    value.sort_all_objects();
    Value::String(splice::Style::GO_COMPACT.render(&value, 0))
}

/// One line for people: text as it is, anything else as JSON, and nothing that a terminal would obey.
pub fn display(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) if !text.is_empty() => text::printable(text),
        other => Cow::Owned(text::printable(&other.to_string()).into_owned()),
    }
}

/// What sort of JSON value this is, for messages.
pub fn kind_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "text",
        Value::Array(_) => "a list",
        Value::Object(_) => "an object",
    }
}

/// The first place where `after` holds another kind of value than `before` does. Null and sealed values fit any kind,
/// and JSON inside text is just text. An element of a list is compared with the old one at its index, or the first.
pub fn changed_kind(before: &Value, after: &Value) -> Option<Path> {
    let below = |step: Step, old: &Value, new| {
        Some([step].into_iter().chain(changed_kind(old, new)?.steps().iter().cloned()).collect())
    };
    match (before, after) {
        _ if before.is_null() || after.is_null() || is_sealed(before) || is_sealed(after) => None,
        (Value::Array(old), Value::Array(new)) => {
            new.iter().enumerate().find_map(|(at, item)| below(Step::Index(at), old.get(at).or(old.first())?, item))
        }
        (Value::Object(old), Value::Object(new)) => {
            new.iter().find_map(|(name, member)| below(Step::Name(name.clone()), old.get(name)?, member))
        }
        _ if kind_name(before) == kind_name(after) => None,
        _ => Some(Path::default()),
    }
}

/// Calls `visit` on each string in the value, and says whether any call changed one.
pub fn rewrite_texts(value: &mut Value, visit: &mut impl FnMut(&mut String) -> bool) -> bool {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().fold(false, |changed, item| rewrite_texts(item, visit) | changed),
        Value::Object(members) => {
            members.values_mut().fold(false, |changed, item| rewrite_texts(item, visit) | changed)
        }
        _ => false,
    }
}

#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
