//! `regex`, `regexall` and `replace`, with Go's syntax for regular expressions.

use std::sync::Arc;

use regex::{Captures, Regex};

use super::{Function, check_length, in_context};
use crate::code::eval::evaluator::Evaluator;
use crate::code::eval::traced::{Data, ListKind, MapKind, Member, Traced};
use crate::code::eval::types::Type;
use crate::code::eval::unknown::{Outcome, Stop};

/// The steps that compiling a pattern counts as.
const COMPILE_STEPS: usize = 2_000;

pub static FUNCTIONS: &[Function] = &[
    in_context("regex", 2..=2, regex),
    in_context("regexall", 2..=2, regexall),
    in_context("replace", 3..=3, replace),
];

impl Evaluator<'_> {
    fn pattern(&mut self, source: &str) -> Outcome<Arc<Regex>> {
        if let Some(known) = self.patterns.get(source) {
            return Ok(Arc::clone(known));
        }
        self.spend(COMPILE_STEPS)?;
        let compiled = translate(source).and_then(|translated| Regex::new(&translated).ok());
        let compiled = Arc::new(compiled.ok_or_else(|| Stop::unsupported("this regular expression"))?);
        self.patterns.insert(source.into(), Arc::clone(&compiled));
        Ok(compiled)
    }
}

/// In Go, `\d`, `\w`, `\s` and `\b` know only ASCII, and `[`, `&` and `~` are ordinary characters within a class.
fn translate(source: &str) -> Option<String> {
    let (mut output, mut rest, mut in_class) = (String::new(), source, false);
    while let Some(character) = rest.chars().next() {
        let mut length = character.len_utf8();
        match (character, in_class) {
            ('\\', _) => {
                let escaped = rest[1..].chars().next()?;
                length += escaped.len_utf8();
                output.push_str(match escaped {
                    'd' => "[0-9]",
                    'D' => "[^0-9]",
                    'w' => "[0-9A-Za-z_]",
                    'W' => "[^0-9A-Za-z_]",
                    's' => r"[\t\n\f\r ]",
                    'S' => r"[^\t\n\f\r ]",
                    'b' => r"(?-u:\b)",
                    '<' | '>' => &rest[1..length],
                    'B' | 'u' | 'U' => return None,
                    _ => &rest[..length],
                });
            }
            ('[', true) if rest.starts_with("[:") => {
                length = rest.find(":]")? + 2;
                output.push_str(&rest[..length]);
            }
            ('-', true) if rest.starts_with("--") => return None,
            ('[' | '&' | '~', true) => output.extend(['\\', character]),
            ('[', false) => {
                // A bracket that comes first does not close the class.
                length = ["[^]", "[]", "["].into_iter().find(|start| rest.starts_with(start))?.len();
                output.push_str(&rest[..length]);
                in_class = true;
            }
            _ => {
                in_class &= character != ']';
                output.push(character);
            }
        }
        rest = &rest[length..];
    }
    Some(output)
}

/// The whole match if there are no groups, a tuple of unnamed groups, or an object of named ones.
fn match_value(pattern: &Regex, found: &Captures) -> Outcome<Traced> {
    let group = |at: usize| found.get(at).map_or(Data::Null(Type::Text), |part| Data::text(part.as_str())).bare();
    let named: Vec<Member> =
        pattern.capture_names().enumerate().filter_map(|(at, name)| Some(Member::new(name?, group(at)))).collect();
    match (found.len() - 1, named.len()) {
        (0, _) => Ok(group(0)),
        (groups, 0) => Ok(Data::list(ListKind::Tuple, (1..=groups).map(group).collect()).bare()),
        (groups, names) if groups == names => Ok(Data::map(MapKind::Object, named).bare()),
        _ => Err(Stop::error("the pattern mixes named and unnamed groups")),
    }
}

fn regex(evaluator: &mut Evaluator, arguments: &[Traced]) -> Outcome<Traced> {
    let (pattern, text) = (evaluator.pattern(&arguments[0].to_text()?)?, arguments[1].to_text()?);
    match_value(&pattern, &pattern.captures(&text).ok_or_else(|| Stop::error("the pattern does not match"))?)
}

fn regexall(evaluator: &mut Evaluator, arguments: &[Traced]) -> Outcome<Traced> {
    let (pattern, text) = (evaluator.pattern(&arguments[0].to_text()?)?, arguments[1].to_text()?);
    let mut matches = Vec::new();
    for found in pattern.captures_iter(&text) {
        evaluator.spend(4 * found.len())?;
        matches.push(match_value(&pattern, &found)?);
    }
    Ok(Data::list(ListKind::List(matches.first().map_or(Type::Any, Type::of)), matches).bare())
}

fn replace(evaluator: &mut Evaluator, arguments: &[Traced]) -> Outcome<Traced> {
    let (text, old, new) = (arguments[0].to_text()?, arguments[1].to_text()?, arguments[2].to_text()?);
    let Some(source) = old.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) else {
        check_length(text.matches(&*old).count().saturating_mul(new.len()))?;
        return Ok(Data::text(&text.replace(&*old, &new)).bare());
    };
    let pattern = evaluator.pattern(source)?;
    let from_groups = text.len().saturating_mul(new.matches('$').count());
    check_length(pattern.find_iter(&text).count().saturating_mul(new.len()).saturating_add(from_groups))?;
    Ok(Data::text(&pattern.replace_all(&text, &*new)).bare())
}
