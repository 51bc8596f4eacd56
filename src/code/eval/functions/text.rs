//! Functions of strings. Positions and lengths count grapheme clusters.

use unicode_segmentation::UnicodeSegmentation;

use super::{Function, MANY, check_length, computes, text_list, to_size};
use crate::code::eval::traced::{Data, Traced};
use crate::code::eval::unknown::{Outcome, Stop};

pub static FUNCTIONS: &[Function] = &[
    computes("chomp", 1..=1, |it| Ok(Data::text(it[0].to_text()?.trim_end_matches(['\r', '\n'])))),
    computes("endswith", 2..=2, |it| of_two(it, |text, end| Data::Bool(text.ends_with(end)))),
    computes("indent", 2..=2, indent),
    computes("join", 2..=MANY, join),
    computes("lower", 1..=1, |it| recase(&it[0], |_, character| single(character, character.to_lowercase()))),
    computes("split", 2..=2, |it| of_two(it, split)),
    computes("startswith", 2..=2, |it| of_two(it, |text, start| Data::Bool(text.starts_with(start)))),
    computes("strcontains", 2..=2, |it| of_two(it, |text, part| Data::Bool(text.contains(part)))),
    computes("strrev", 1..=1, |it| Ok(Data::text(&it[0].to_text()?.graphemes(true).rev().collect::<String>()))),
    computes("substr", 3..=3, substr),
    computes("title", 1..=1, |it| recase(&it[0], title_case)),
    computes("trim", 2..=2, |it| of_two(it, |text, set| Data::text(text.trim_matches(|it| set.contains(it))))),
    computes("trimprefix", 2..=2, |it| of_two(it, |text, start| Data::text(text.strip_prefix(start).unwrap_or(text)))),
    computes("trimspace", 1..=1, |it| Ok(Data::text(it[0].to_text()?.trim()))),
    computes("trimsuffix", 2..=2, |it| of_two(it, |text, end| Data::text(text.strip_suffix(end).unwrap_or(text)))),
    computes("upper", 1..=1, |it| recase(&it[0], |_, character| single(character, character.to_uppercase()))),
];

fn of_two(arguments: &[Traced], work: fn(&str, &str) -> Data) -> Outcome<Data> {
    Ok(work(&arguments[0].to_text()?, &arguments[1].to_text()?))
}

fn indent(arguments: &[Traced]) -> Outcome<Data> {
    let (width, text) = (to_size(&arguments[0])?, arguments[1].to_text()?);
    check_length(width.saturating_mul(text.matches('\n').count() + 1))?;
    Ok(Data::text(&text.replace('\n', &format!("\n{}", " ".repeat(width)))))
}

fn join(arguments: &[Traced]) -> Outcome<Data> {
    let (separator, mut parts) = (arguments[0].to_text()?, Vec::new());
    for list in &arguments[1..] {
        for item in list.to_items()? {
            parts.push(item.to_text()?);
        }
    }
    check_length(parts.iter().map(|part| part.len() + separator.len()).sum())?;
    Ok(Data::text(&parts.join(&separator)))
}

fn split(separator: &str, text: &str) -> Data {
    if separator.is_empty() { text_list(text.split_inclusive(|_| true)) } else { text_list(text.split(separator)) }
}

fn substr(arguments: &[Traced]) -> Outcome<Data> {
    let (text, offset, length) = (arguments[0].to_text()?, arguments[1].to_integer()?, arguments[2].to_integer()?);
    if offset < 0 && length == 0 {
        return Err(Stop::unsupported("substr() with a negative offset and no length"));
    }
    let from_end = || text.graphemes(true).count().saturating_sub(offset.unsigned_abs() as usize);
    let start = usize::try_from(offset).unwrap_or_else(|_| from_end());
    let part = text.graphemes(true).skip(start).take(usize::try_from(length).unwrap_or(usize::MAX));
    Ok(Data::text(&part.collect::<String>()))
}

/// `change` is given the character before, and the character to change.
fn recase(text: &Traced, change: fn(char, char) -> Option<char>) -> Outcome<Data> {
    let text = text.to_text()?;
    let changed = [' '].into_iter().chain(text.chars()).zip(text.chars()).map(|(before, it)| change(before, it));
    let changed: Option<String> = changed.collect();
    Ok(Data::text(&changed.ok_or_else(|| Stop::unsupported("the case of a letter that has no single counterpart"))?))
}

/// Go maps one letter to one letter, where Rust may give several.
fn single(character: char, mut mapped: impl ExactSizeIterator<Item = char>) -> Option<char> {
    match character {
        _ if mapped.len() == 1 => mapped.next(),
        'ß' => Some('ß'),
        'İ' => Some('i'),
        _ => None,
    }
}

fn title_case(before: char, character: char) -> Option<char> {
    let starts_word =
        if before.is_ascii() { !before.is_ascii_alphanumeric() && before != '_' } else { before.is_whitespace() };
    match character {
        _ if !starts_word => Some(character),
        // Digraphs and Georgian letters have a title case that is not their upper case.
        '\u{1c4}'..='\u{1cc}' | '\u{1f1}'..='\u{1f3}' | '\u{10d0}'..='\u{10ff}' => None,
        _ => single(character, character.to_uppercase()),
    }
}
