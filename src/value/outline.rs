//! Steps through one level of JSON text, to learn where each value lies. `serde_json` reads the values themselves.

use serde::Deserialize;
use serde::de::IgnoredAny;

/// The value that the text starts with, and its length.
pub fn leading<'t, T: Deserialize<'t>>(text: &'t str) -> Option<(T, usize)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    Some((values.next()?.ok()?, values.byte_offset()))
}

/// The length of the value that the text starts with.
pub fn skip(text: &str) -> Option<usize> {
    leading::<IgnoredAny>(text).map(|(_, length)| length)
}

/// Walks the object or array that the text starts with, and gives its length; `None` if it is malformed. `read` gets
/// each entry's name and the text from its value on, and gives the value's length.
pub fn walk<'t>(text: &'t str, mut read: impl FnMut(Option<String>, &'t str) -> Option<usize>) -> Option<usize> {
    let closing = [('{', '}'), ('[', ']')].into_iter().find(|(opening, _)| text.starts_with(*opening))?.1;
    let mut rest = after_space(&text[1..]);
    let mut is_first = true;
    while !rest.starts_with(closing) {
        if !std::mem::take(&mut is_first) {
            rest = after_space(rest.strip_prefix(',')?);
        }
        let mut name = None;
        if closing == '}' {
            let (key, length) = leading(rest)?;
            (name, rest) = (Some(key), after_space(after_space(&rest[length..]).strip_prefix(':')?));
        }
        rest = after_space(rest.get(read(name, rest)?..)?);
    }
    Some(text.len() - rest.len() + 1)
}

pub fn after_space(text: &str) -> &str {
    text.trim_start_matches([' ', '\t', '\r', '\n'])
}
