//! Paths with wildcards: `group[*].priority`, `profile.*`, `**.description`.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::path::{Path, PathError, Step};
use super::{Value, text};

/// JSON nests no deeper than this, so a longer path could name nothing.
const MAX_SEGMENTS: usize = 128;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Segment {
    Exact(Step),
    /// `*`: any one step.
    AnyName,
    /// `[*]`: any one step too, spelt for lists.
    AnyIndex,
    /// `**`: any number of steps.
    AnyDepth,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Pattern(Vec<Segment>);

impl Pattern {
    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    /// Whether the pattern names this path or something that holds it.
    pub fn covers(&self, path: &Path) -> bool {
        let steps = path.steps();
        // reached[n]: the segments so far can consume exactly n steps.
        let mut reached = vec![false; steps.len() + 1];
        reached[0] = true;
        for segment in &self.0 {
            if *segment == Segment::AnyDepth {
                let first = reached.iter().position(|at| *at).unwrap_or(reached.len());
                reached[first..].fill(true);
                continue;
            }
            for (at, step) in steps.iter().enumerate().rev() {
                reached[at + 1] = reached[at] && !matches!(segment, Segment::Exact(wanted) if wanted != step);
            }
            reached[0] = false;
        }
        reached.contains(&true)
    }

    /// The value at the pattern; each wildcard gathers its matches into one flat array. Null counts as absent.
    pub fn select<'v>(&self, root: &'v Value) -> Option<Cow<'v, Value>> {
        select(&self.0, root)
    }
}

fn select<'v>(segments: &[Segment], value: &'v Value) -> Option<Cow<'v, Value>> {
    let Some((segment, rest)) = segments.split_first() else {
        return (!value.is_null()).then_some(Cow::Borrowed(value));
    };
    let items: Vec<&Value> = match (segment, value) {
        (Segment::Exact(Step::Name(name)), _) => return select(rest, value.get(name)?),
        (Segment::Exact(Step::Index(index)), _) => return select(rest, value.get(index)?),
        (_, Value::Array(items)) => items.iter().collect(),
        (_, Value::Object(members)) => members.values().collect(),
        _ => return None,
    };
    let gathers_again = rest.iter().any(|segment| !matches!(segment, Segment::Exact(_)));
    let mut gathered = Vec::with_capacity(items.len());
    for found in items.into_iter().filter_map(|item| select(rest, item)) {
        match found.into_owned() {
            Value::Array(inner) if gathers_again => gathered.extend(inner),
            one => gathered.push(one),
        }
    }
    Some(Cow::Owned(Value::Array(gathered)))
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-')
}

impl FromStr for Pattern {
    type Err = PathError;

    fn from_str(text: &str) -> Result<Self, PathError> {
        let malformed = |problem| PathError::Malformed { text: text.to_owned(), problem };
        let mut segments = Vec::new();
        let mut rest = text;
        while segments.is_empty() || !rest.is_empty() {
            let (segment, after) = match rest.strip_prefix('[') {
                Some(inside) => bracketed(inside),
                None if segments.is_empty() => bare(rest),
                None => rest.strip_prefix('.').ok_or("expected `.` or `[`").and_then(bare),
            }
            .map_err(malformed)?;
            segments.push(segment);
            rest = after;
            if segments.len() > MAX_SEGMENTS {
                return Err(malformed("it has more than 128 steps"));
            }
        }
        Ok(Self(segments))
    }
}

fn bare(text: &str) -> Result<(Segment, &str), &'static str> {
    if let Some(rest) = text.strip_prefix("**") {
        return Ok((Segment::AnyDepth, rest));
    }
    if let Some(rest) = text.strip_prefix('*') {
        return Ok((Segment::AnyName, rest));
    }
    let (name, rest) = text.split_at(text.find(|character| !is_name_character(character)).unwrap_or(text.len()));
    if name.is_empty() { Err("a name is missing") } else { Ok((Segment::Exact(Step::Name(name.to_owned())), rest)) }
}

fn bracketed(text: &str) -> Result<(Segment, &str), &'static str> {
    const UNCLOSED: &str = "a `]` is missing";
    if text.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
        let name = strings.next().and_then(Result::ok).ok_or("a quoted key is not closed")?;
        let rest = text[strings.byte_offset()..].strip_prefix(']').ok_or(UNCLOSED)?;
        return Ok((Segment::Exact(Step::Name(name)), rest));
    }
    match text.split_once(']').ok_or(UNCLOSED)? {
        ("*", rest) => Ok((Segment::AnyIndex, rest)),
        (digits, rest) => {
            let index = digits.parse().map_err(|_| "brackets hold a number, `*` or a quoted key")?;
            Ok((Segment::Exact(Step::Index(index)), rest))
        }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, segment) in self.0.iter().enumerate() {
            let dot = if position == 0 { "" } else { "." };
            match segment {
                Segment::AnyName => write!(f, "{dot}*")?,
                Segment::AnyDepth => write!(f, "{dot}**")?,
                Segment::AnyIndex => f.write_str("[*]")?,
                Segment::Exact(Step::Index(index)) => write!(f, "[{index}]")?,
                Segment::Exact(Step::Name(name)) if !name.is_empty() && name.chars().all(is_name_character) => {
                    write!(f, "{dot}{name}")?;
                }
                Segment::Exact(Step::Name(name)) => {
                    write!(f, "[{}]", text::printable_json(&Value::from(name.as_str()).to_string()))?
                }
            }
        }
        Ok(())
    }
}

impl From<&Path> for Pattern {
    fn from(path: &Path) -> Self {
        path.steps().iter().cloned().map(Segment::Exact).collect()
    }
}

impl FromIterator<Segment> for Pattern {
    fn from_iter<I: IntoIterator<Item = Segment>>(segments: I) -> Self {
        Self(segments.into_iter().collect())
    }
}

impl TryFrom<String> for Pattern {
    type Error = PathError;

    fn try_from(text: String) -> Result<Self, PathError> {
        text.parse()
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.to_string()
    }
}
