//! Collects the secrets that a value holds, so that their copies can be hidden elsewhere.

use super::names::Naming;
use super::{SHORTEST_SOUGHT_IN_TEXT, url};
use crate::value::{Value, embedded_json, is_empty, is_sealed, scalar_text};

/// A shorter password in a URL, such as `postgres`, is often also a host's or a user's name. It is hidden only there.
const SHORTEST_FROM_URL: usize = 10;

/// Gathers every text in a value that is known to be secret as a whole.
pub fn collect_texts(value: &Value, found: &mut Vec<String>) {
    match value {
        Value::Object(members) if is_sealed(value) => {
            let plain =
                members.get("plaintext").and_then(Value::as_str).and_then(|json| serde_json::from_str(json).ok());
            plain.iter().for_each(|plain| collect_texts(plain, found));
        }
        Value::Array(items) => items.iter().for_each(|item| collect_texts(item, found)),
        Value::Object(members) => members.values().for_each(|member| collect_texts(member, found)),
        Value::String(text) => found.push(text.clone()),
        _ => found.extend(scalar_text(value).filter(|text| text.len() >= SHORTEST_SOUGHT_IN_TEXT).map(str::to_owned)),
    }
}

/// Gathers the texts whose name or wrapper says that they are secret.
pub fn collect_named_secrets(value: &Value, found: &mut Vec<String>) {
    collect_named(value, Naming::Plain, found);
}

fn collect_named(value: &Value, named: Naming, found: &mut Vec<String>) {
    match value {
        Value::Object(_) if is_sealed(value) => collect_texts(value, found),
        Value::Array(items) => items.iter().for_each(|item| collect_named(item, named, found)),
        Value::Object(members) => {
            for (name, member) in members.iter().filter(|(_, member)| !is_empty(member)) {
                collect_named(member, named.below(name, Some(members)), found);
            }
        }
        // A setting such as `id_token = "OPTIONAL"` is hidden where it stands, but its copies are no leak.
        Value::String(text) if named.is_secret() && !is_setting(text) => found.push(text.clone()),
        Value::String(text) => {
            embedded_json(text).iter().for_each(|inner| collect_named(inner, named, found));
            let mut spans = Vec::new();
            url::find_in(text, &mut spans);
            found
                .extend(spans.into_iter().map(|span| text[span].to_owned()).filter(|it| it.len() >= SHORTEST_FROM_URL));
        }
        _ => {}
    }
}

fn is_setting(text: &str) -> bool {
    const SETTINGS: &[&str] = &[
        "true",
        "false",
        "active",
        "inactive",
        "allow",
        "deny",
        "optional",
        "required",
        "none",
        "not_allowed",
        "string",
    ];
    SETTINGS.iter().any(|setting| setting.eq_ignore_ascii_case(text))
}
