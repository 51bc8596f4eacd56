//! New HCL, laid out as `terraform fmt` would leave it.

use unicode_general_category::{GeneralCategory, get_general_category};

use crate::state::terraform::{is_identifier, quote};
use crate::value::{Value, encode_embedded};

pub(in crate::code) const INDENT: &str = "  ";
/// A longer list gets a line for each element.
const WIDEST_LIST: usize = 80;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(in crate::code) enum Code {
    /// A string, number, boolean or null.
    Scalar(Value),
    /// An expression that fits on one line, already escaped.
    Inline(String),
    List(Vec<Code>),
    /// Its keys are not yet quoted.
    Object(Vec<(String, Code)>),
    JsonEncode(Box<Code>),
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(in crate::code) struct Body {
    /// Lines of comment at the top.
    pub comments: Vec<&'static str>,
    /// `provider`, `count` and `for_each`, which go first, in a paragraph of their own.
    pub meta: Vec<(String, Code)>,
    pub arguments: Vec<(String, Code)>,
    pub blocks: Vec<(String, Body)>,
}

impl Code {
    pub fn text(text: &str) -> Self {
        Self::Scalar(text.into())
    }

    pub fn of_json(value: &Value) -> Self {
        match value {
            Value::Array(items) => Self::List(items.iter().map(Self::of_json).collect()),
            Value::Object(members) => {
                Self::Object(members.iter().map(|(name, it)| (name.clone(), Self::of_json(it))).collect())
            }
            scalar => Self::Scalar(scalar.clone()),
        }
    }

    /// The value, unless it holds an expression.
    pub fn to_json(&self) -> Option<Value> {
        match self {
            Self::Scalar(value) => Some(value.clone()),
            Self::Inline(_) => None,
            Self::List(items) => items.iter().map(Self::to_json).collect(),
            Self::Object(members) => members.iter().map(|(name, member)| Some((name, member.to_json()?))).collect(),
            Self::JsonEncode(value) => value.to_json().map(encode_embedded),
        }
    }

    pub fn is_collection(&self) -> bool {
        matches!(self, Self::List(_) | Self::Object(_))
    }

    pub fn on_one_line(&self) -> String {
        match self {
            Self::JsonEncode(value) => format!("jsonencode({})", value.on_one_line()),
            Self::List(items) => format!("[{}]", items.iter().map(Self::on_one_line).collect::<Vec<_>>().join(", ")),
            Self::Object(members) if !members.is_empty() => {
                let members = members.iter().map(|(name, member)| format!("{} = {}", key(name), member.on_one_line()));
                format!("{{ {} }}", members.collect::<Vec<_>>().join(", "))
            }
            other => other.render(""),
        }
    }

    /// The expression, for a line that starts with `indent`.
    pub fn render(&self, indent: &str) -> String {
        let inner = format!("{indent}{INDENT}");
        match self {
            Self::Scalar(Value::String(text)) => quote(text),
            Self::Scalar(other) => other.to_string(),
            Self::Inline(text) => text.clone(),
            Self::JsonEncode(value) => format!("jsonencode({})", value.render(indent)),
            Self::Object(members) if members.is_empty() => "{}".to_owned(),
            Self::Object(members) => format!("{{\n{}{indent}}}", assignments(members, &inner, "")),
            Self::List(items) => {
                let items: Vec<String> = items.iter().map(|item| item.render(&inner)).collect();
                let joined = items.join(", ");
                if joined.len() <= WIDEST_LIST && !joined.contains('\n') {
                    return format!("[{joined}]");
                }
                let lines: String = items.iter().map(|item| format!("{inner}{item},\n")).collect();
                format!("[\n{lines}{indent}]")
            }
        }
    }
}

impl Body {
    pub fn of<const N: usize>(arguments: [(&str, Code); N]) -> Self {
        Self { arguments: arguments.map(|(name, code)| (name.to_owned(), code)).into(), ..Self::default() }
    }

    /// The whole block, from its indentation to its last line break.
    pub fn render(&self, header: &str, indent: &str) -> String {
        let inner = format!("{indent}{INDENT}");
        let groups = [&self.meta, &self.arguments].into_iter().filter(|group| !group.is_empty());
        let blocks = self.blocks.iter().map(|(name, body)| body.render(name, &inner));
        let paragraphs: Vec<String> = groups.map(|group| assignments(group, &inner, "")).chain(blocks).collect();
        if paragraphs.is_empty() {
            return format!("{indent}{header} {{}}\n");
        }
        let comments: String = self.comments.iter().map(|comment| format!("{inner}# {comment}\n")).collect();
        format!("{indent}{header} {{\n{comments}{}{indent}}}\n", paragraphs.join("\n"))
    }
}

/// Quotes a key unless it is an identifier and no keyword.
pub(in crate::code) fn key(name: &str) -> String {
    let is_plain = name.is_ascii() && is_identifier(name) && !matches!(name, "for" | "null" | "true" | "false");
    if is_plain { name.to_owned() } else { quote(name) }
}

/// The width of a text as `fmt` counts it. Combining marks take no column.
pub(in crate::code) fn columns(text: &str) -> usize {
    use GeneralCategory::{EnclosingMark, NonspacingMark, SpacingMark};
    text.chars().filter(|it| !matches!(get_general_category(*it), NonspacingMark | SpacingMark | EnclosingMark)).count()
}

pub(in crate::code) fn assignments(members: &[(String, Code)], indent: &str, end: &str) -> String {
    aligned_lines(members.iter().map(|(name, code)| (key(name), code.render(indent))), indent, end)
}

/// A line for each key and value. `fmt` aligns the `=` of neighbouring lines, except where a value runs over several.
pub(in crate::code) fn aligned_lines(lines: impl Iterator<Item = (String, String)>, indent: &str, end: &str) -> String {
    let (lines, mut text): (Vec<_>, _) = (lines.collect(), String::new());
    for run in lines.chunk_by(|(_, one), (_, next)| !one.contains('\n') && !next.contains('\n')) {
        let widest = run.iter().map(|(key, _)| columns(key)).max().unwrap_or(0);
        for (key, value) in run {
            text.push_str(&format!("{indent}{key}{} = {value}{end}\n", " ".repeat(widest - columns(key))));
        }
    }
    text
}
