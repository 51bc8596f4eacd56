//! Decodes bytes as text, and makes text safe to print.

use std::borrow::Cow;
use std::fmt;

use unicode_general_category::{GeneralCategory, get_general_category};

#[derive(Debug, thiserror::Error)]
#[error("it is not valid UTF-8 or UTF-16 text; save it again as UTF-8")]
pub struct NotText;

/// UTF-8, or whatever a byte order mark says.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, NotText> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed { Err(NotText) } else { Ok(text) }
}

/// Escapes control characters, line breaks and direction overrides, so that text cannot move the cursor or appear
/// reordered.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_invisible) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        match character {
            '\n' | '\r' | '\t' => shown.extend(character.escape_default()),
            _ if is_invisible(character) => shown.push_str(&format!("\\u{:04x}", u32::from(character))),
            _ => shown.push(character),
        }
    }
    Cow::Owned(shown)
}

/// Encoded JSON with the same meaning, in which the characters that JSON leaves raw but a terminal obeys are escaped.
pub fn printable_json(json: &str) -> Cow<'_, str> {
    let is_unsafe = |character: char| character >= '\u{7f}' && is_invisible(character);
    if !json.chars().any(is_unsafe) {
        return Cow::Borrowed(json);
    }
    let mut shown = String::with_capacity(json.len() + 8);
    for character in json.chars() {
        if is_unsafe(character) {
            shown.extend(character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            shown.push(character);
        }
    }
    Cow::Owned(shown)
}

/// As [`printable`], for a message of several lines.
pub fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

fn is_invisible(character: char) -> bool {
    use GeneralCategory::{Control, Format, LineSeparator, ParagraphSeparator};
    if character.is_ascii() {
        return character.is_ascii_control();
    }
    matches!(get_general_category(character), Control | Format | LineSeparator | ParagraphSeparator)
}

/// `1 rule`, `2 rules`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The closest of `known` to a mistyped word, if any is close.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let allowed = (typed.len() / 4).max(2);
    known
        .into_iter()
        .filter(|word| word.len().abs_diff(typed.len()) <= allowed || word.contains(typed))
        .map(|word| (if word.contains(typed) { allowed } else { strsim::osa_distance(typed, word) }, word))
        .filter(|(distance, _)| *distance <= allowed)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, word)| word)
}

/// `a`, `a and b`, `a, b and c`, and past five a count of the rest.
pub fn listed(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    const MOST: usize = 5;
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(MOST).map(|item| item.to_string()).collect();
    shown.extend(Some(items.count()).filter(|rest| *rest > 0).map(|rest| format!("{rest} more")));
    match shown.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => shown.concat(),
    }
}

/// Text that a POSIX shell takes as one word and does not expand, for a command that is printed.
pub fn shell_word(text: &str) -> String {
    // Only a NUL cannot be quoted, and `printable` has spelled that out.
    shlex::try_quote(&printable(text)).unwrap_or_default().into_owned()
}
