//! `yamldecode`. The tools resolve scalars by their own mix of YAML 1.1 and 1.2: `no` is false, `010` is ten, and a
//! date becomes an RFC 3339 string.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;
use saphyr_parser::{Event, Parser, ScalarStyle, StrInput, Tag};

use super::Locator;
use crate::code::eval::convert::convert;
use crate::code::eval::limits::{Limit, MAX_VALUE_DEPTH, MAX_VALUE_SIZE};
use crate::code::eval::number;
use crate::code::eval::origin::{Cause, Form, Slot, Vacancy};
use crate::code::eval::traced::{Data, ListKind, MapKind, Member, Traced};
use crate::code::eval::types::Type;
use crate::code::eval::unknown::{Outcome, Stop};

/// Whether a scalar written without quotes is resolved to this same text.
pub fn yaml_reads_as_text(plain: &str) -> bool {
    plain != "<<" && matches!(resolve_plain(plain), Ok(Data::Text(text)) if *text == *plain)
}

pub(super) fn decode(whole: &str, locator: &Locator) -> Outcome<Traced> {
    if whole.contains(['\u{85}', '\u{2028}', '\u{2029}', '\0']) {
        return Err(Stop::unsupported("YAML with a Unicode line separator or a null character"));
    }
    let text = whole.strip_prefix('\u{feff}').unwrap_or(whole);
    let skipped = whole.len() - text.len();
    let mut reader = Reader {
        parser: Parser::new_from_str(text),
        text: whole,
        locator,
        cursor: (0, skipped),
        anchors: FxHashMap::default(),
        last_end: skipped,
        merged: 0,
    };
    reader.next()?;
    if !matches!(reader.next()?.0, Event::DocumentStart(_)) {
        return Err(locator.error(0, "the YAML has no document"));
    }
    let first = reader.next()?;
    let value = reader.node(first, 0)?;
    reader.next()?;
    match reader.next()? {
        (Event::StreamEnd, _) => Ok(value),
        (_, range) => Err(locator.error(range.start, "only one YAML document is allowed")),
    }
}

struct Reader<'t> {
    parser: Parser<'t, StrInput<'t>>,
    text: &'t str,
    locator: &'t Locator,
    /// One position, in characters as the parser counts and in bytes.
    cursor: (usize, usize),
    anchors: FxHashMap<usize, Traced>,
    /// Where the last token with any text ended.
    last_end: usize,
    /// How many members `<<` has copied.
    merged: usize,
}

impl<'t> Reader<'t> {
    fn next(&mut self) -> Outcome<(Event<'t>, Range<usize>)> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                Ok((event, self.byte_offset(span.start.index())..self.byte_offset(span.end.index())))
            }
            // The tools' parser is more lenient in places, so this is not certainly an error for `try` to catch.
            Some(Err(error)) => {
                let offset = self.byte_offset(error.marker().index());
                Err(Stop::Unknown(self.locator.error(offset, error.info()).into_unknown()))
            }
            None => Ok((Event::StreamEnd, self.text.len()..self.text.len())),
        }
    }

    fn byte_offset(&mut self, characters: usize) -> usize {
        let (at, bytes) = self.cursor;
        let width =
            |count: usize, from: &mut dyn Iterator<Item = char>| from.take(count).map(char::len_utf8).sum::<usize>();
        let bytes = if characters >= at {
            bytes + width(characters - at, &mut self.text[bytes..].chars())
        } else {
            bytes - width(at - characters, &mut self.text[..bytes].chars().rev())
        };
        self.cursor = (characters, bytes);
        bytes
    }

    fn node(&mut self, (event, range): (Event<'t>, Range<usize>), depth: usize) -> Outcome<Traced> {
        if depth > MAX_VALUE_DEPTH {
            return Err(Limit::Depth.into());
        }
        let (value, anchor) = match event {
            Event::Alias(anchor) => {
                self.last_end = range.end;
                let found = self.anchors.get(&anchor).cloned();
                return found.ok_or_else(|| self.locator.error(range.start, "an alias is inside its own anchor"));
            }
            Event::Scalar(text, style, anchor, tag) => {
                let range = self.scalar_range(&text, style, self.after_anchor(range, anchor));
                self.last_end = range.end;
                // The parser ends a block scalar with a line break even where the file has none.
                let is_block = matches!(style, ScalarStyle::Literal | ScalarStyle::Folded);
                let is_unterminated = is_block && self.text.get(range.end..).is_some_and(|rest| !rest.contains('\n'));
                let text = if is_unterminated { text.strip_suffix('\n').unwrap_or(&text) } else { &text };
                let data = resolve(text, style, tag.as_deref(), self.text.get(range.clone()).unwrap_or_default());
                let data = data.unwrap_or_else(|stop| Data::Unknown(stop.into_unknown()));
                (data.traced(self.locator.origin(range, Form::Literal)), anchor)
            }
            Event::SequenceStart(anchor, None) => (self.sequence(self.after_anchor(range, anchor), depth)?, anchor),
            Event::MappingStart(anchor, None) => (self.mapping(self.after_anchor(range, anchor), depth)?, anchor),
            _ => return Err(Stop::unsupported("a YAML collection with a tag")),
        };
        if anchor != 0 {
            self.anchors.insert(anchor, value.clone());
        }
        Ok(value)
    }

    /// The parser may count a node's `&anchor` as a part of it.
    fn after_anchor(&self, range: Range<usize>, anchor: usize) -> Range<usize> {
        let mut rest = &self.text[range.start..];
        if anchor == 0 || !rest.starts_with('&') {
            return range;
        }
        rest = rest.trim_start_matches(|character: char| !character.is_whitespace()).trim_start();
        while rest.starts_with('#') {
            rest = rest.trim_start_matches(|character| character != '\n').trim_start();
        }
        let start = self.text.len() - rest.len();
        start..range.end.max(start)
    }

    /// The scalar as it is written: with its quotes or its `|` header, and without the white space after it.
    fn scalar_range(&self, text: &str, style: ScalarStyle, reported: Range<usize>) -> Range<usize> {
        let source = self.text.get(reported.clone()).unwrap_or_default();
        let gap = self.text.get(self.last_end..reported.end).unwrap_or_default();
        let indicator = |wanted: &[char]| {
            let mut offset = self.last_end;
            for line in gap.split_inclusive('\n') {
                match line.split('#').next().and_then(|code| code.find(wanted)) {
                    Some(at) => return Some(offset + at),
                    None => offset += line.len(),
                }
            }
            None
        };
        match style {
            ScalarStyle::Plain if text.is_empty() || (text == "~" && source != "~") => {
                let rest = self.text[self.last_end..].trim_start_matches([' ', '\t']);
                let colon = rest.starts_with(':').then_some(self.text.len() - rest.len());
                let at = colon.or_else(|| indicator(&['-'])).map_or(self.last_end, |at| at + 1);
                at..at
            }
            ScalarStyle::Plain => reported.start..reported.start + source.trim_end().len(),
            ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted => {
                reported.start..reported.start + quoted_length(source).unwrap_or(source.len())
            }
            ScalarStyle::Literal | ScalarStyle::Folded => {
                indicator(&['|', '>']).unwrap_or(reported.start)..self.last_end + gap.trim_end().len()
            }
        }
    }

    /// The range of a collection that starts and ends with these events.
    fn close(&mut self, start: &Range<usize>, end: &Range<usize>) -> Range<usize> {
        let is_flow = self.text[start.start..].starts_with(['[', '{']);
        if is_flow && self.text.get(end.start..).is_some_and(|closing| closing.starts_with([']', '}'])) {
            self.last_end = end.start + 1;
        }
        start.start..self.last_end.max(start.start)
    }

    fn sequence(&mut self, mut start: Range<usize>, depth: usize) -> Outcome<Traced> {
        // For a sequence that is not indented below its key, the parser starts after the first dash.
        let gap = self.text.get(self.last_end..start.start).unwrap_or_default().trim_end_matches([' ', '\t']);
        let last_line = gap.rsplit_once('\n').map(|(_, line)| line.trim_start());
        if gap.trim_start().starts_with(':') && last_line == Some("-") {
            let dash = self.last_end + gap.len() - 1;
            start = dash..dash;
        }
        self.last_end = self.last_end.max(start.start);
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, end) => {
                    let origin = self.locator.origin(self.close(&start, &end), Form::Literal);
                    return Ok(Data::list(ListKind::Tuple, items).traced(origin));
                }
                item => items.push(self.node(item, depth + 1)?),
            }
        }
    }

    fn mapping(&mut self, start: Range<usize>, depth: usize) -> Outcome<Traced> {
        // Each member, and whether `<<` brought it in. Of two with one name the later wins, merged or not.
        let mut members: Vec<(Member, bool)> = Vec::new();
        let end = loop {
            let key = match self.next()? {
                (Event::MappingEnd, end) => break end,
                key => key,
            };
            let is_merge = matches!(&key.0, Event::Scalar(text, _, _, None) if text == "<<");
            let key = self.node(key, depth + 1)?;
            let next = self.next()?;
            let value = self.node(next, depth + 1)?;
            if is_merge {
                for source in value.items().unwrap_or_else(|| vec![value.clone()]) {
                    self.merged += source.width();
                    members.extend(source.to_members()?.into_iter().map(|member| (member, true)));
                }
                if self.merged > MAX_VALUE_SIZE / 8 {
                    return Err(Limit::Size.into());
                }
            } else {
                let name = key.to_text().map_err(|stop| stop.at(key.origin.span()))?;
                let form = if matches!(key.origin.form(), Form::Literal) { Form::Key } else { Form::Computed };
                members.push((Member { name, name_origin: key.origin.with_form(form), value }, false));
            }
        };
        let origin = self.locator.origin(self.close(&start, &end), Form::Literal);
        let members = members.into_iter().map(|(mut member, is_merged)| {
            if let (true, Form::Literal, Some(span)) = (is_merged, origin.form(), origin.span()) {
                let slot = Slot::Member { container: span.clone(), name: member.name.clone() };
                member.value = member.value.standing_in(vec![Vacancy::new(Cause::Merge, slot)]);
            }
            member
        });
        Ok(Data::map(MapKind::Object, members.collect()).traced(origin))
    }
}

/// The length of the quoted scalar that `source` starts with.
fn quoted_length(source: &str) -> Option<usize> {
    let bytes = source.as_bytes();
    let (quote, mut at) = (*bytes.first()?, 1);
    loop {
        match (quote, *bytes.get(at)?, bytes.get(at + 1)) {
            (b'"', b'\\', _) | (b'\'', b'\'', Some(b'\'')) => at += 2,
            (_, byte, _) if byte == quote => return Some(at + 1),
            _ => at += 1,
        }
    }
}

fn resolve(text: &str, style: ScalarStyle, tag: Option<&Tag>, source: &str) -> Outcome<Data> {
    match (tag, style) {
        (Some(tag), _) if tag.is_yaml_core_schema() && tag.suffix == "str" => {
            Ok(Data::text(if source.is_empty() { "" } else { text }))
        }
        (Some(_), _) => Err(Stop::unsupported("a YAML tag other than !!str")),
        (None, ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted) => Ok(Data::text(text)),
        (None, ScalarStyle::Plain) => resolve_plain(text),
        // The tools resolve a block scalar like a plain one, then turn it into a string: `no` becomes "false".
        (None, ScalarStyle::Literal | ScalarStyle::Folded) => {
            Ok(convert(&resolve_plain(text)?.bare(), &Type::Text)?.data)
        }
    }
}

fn resolve_plain(text: &str) -> Outcome<Data> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => return Ok(Data::NULL),
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            return Ok(Data::Bool(true));
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            return Ok(Data::Bool(false));
        }
        _ if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) => {
            return Ok(Data::text(text));
        }
        _ if number::is_decimal(text) => return number::parse(text).map(Data::Number),
        _ => {}
    }
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) = text.strip_prefix(prefix)
            && !digits.is_empty()
            && digits.chars().all(|digit| digit.is_digit(radix))
        {
            let number = u64::from_str_radix(digits, radix).map_err(|_| Stop::unsupported("so large a number"))?;
            return Ok(Data::Number(number.into()));
        }
    }
    let unsigned = text.trim_start_matches(['+', '-']).to_ascii_lowercase();
    let has_underscores = number::is_decimal(&text.replace('_', "")) && !text.starts_with('.');
    if matches!(unsigned.as_str(), ".inf" | ".nan") || has_underscores {
        // Versions of the tools disagree on whether 1_000 is a number.
        return Err(Stop::unsupported("a YAML number with underscores, .inf or .nan"));
    }
    Ok(Data::text(timestamp(text).as_deref().unwrap_or(text)))
}

fn timestamp(text: &str) -> Option<String> {
    static SHAPE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let time = r"([Tt]| +)([0-9]{1,2}):([0-9]{1,2}):([0-9]{1,2})(?:[.,][0-9]+)?(Z|[+-][0-9]{2}:[0-9]{2})?";
        Regex::new(&format!("^([0-9]{{4}})-([0-9]{{1,2}})-([0-9]{{1,2}})(?:{time})?$")).ok()
    });
    if text.as_bytes().get(4) != Some(&b'-') {
        return None;
    }
    let found = SHAPE.as_ref()?.captures(text)?;
    let part = |at: usize| found.get(at).map_or("", |part| part.as_str());
    let field = |at: usize| part(at).parse::<i8>().unwrap_or(0);
    // A zone is required after a T, and not allowed after a space.
    if part(4).eq_ignore_ascii_case("t") == part(8).is_empty() {
        return None;
    }
    let time =
        jiff::civil::DateTime::new(part(1).parse().ok()?, field(2), field(3), field(5), field(6), field(7), 0).ok()?;
    Some(format!("{time}{}", if matches!(part(8), "" | "+00:00" | "-00:00") { "Z" } else { part(8) }))
}
