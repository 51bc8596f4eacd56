//! Addresses such as `module.team["a"].okta_group.ops[0]`, parsed and spelt as Terraform does.

use std::fmt::{self, Write};
use std::str::FromStr;

use unicode_general_category::{GeneralCategory, get_general_category};

use crate::state::EditError;
use crate::value::Value;

/// Ordered as Terraform writes instances: numbers before strings.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Key {
    Number(u64),
    Text(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ModuleStep {
    pub name: String,
    pub key: Option<Key>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct TerraformAddress {
    pub module: Vec<ModuleStep>,
    pub is_data: bool,
    pub type_name: String,
    pub name: String,
    pub key: Option<Key>,
}

impl TerraformAddress {
    pub(in crate::state) fn parse(text: &str) -> Result<Self, &'static str> {
        let (module, rest) = split_module(text)?;
        let (is_data, type_name, name, key) = match rest.as_slice() {
            [(type_name, None), (name, key)] if *type_name != "data" => (false, type_name, name, key),
            [("data", None), (type_name, None), (name, key)] => (true, type_name, name, key),
            _ => return Err("expected TYPE.NAME, after any module.NAME and before any [KEY]"),
        };
        Ok(Self { module, is_data, type_name: (*type_name).to_owned(), name: (*name).to_owned(), key: key.clone() })
    }

    /// The module instance as the state's `module` field spells it; empty for the root.
    pub fn module_text(&self) -> String {
        self.module.iter().map(ModuleStep::to_string).collect::<Vec<_>>().join(".")
    }

    /// The resource that holds this instance.
    pub fn resource(&self) -> Self {
        Self { key: None, ..self.clone() }
    }

    /// The block in the configuration: no keys at all, as `dependencies` spells it.
    pub fn block(&self) -> Self {
        let module = self.module.iter().map(|step| ModuleStep { name: step.name.clone(), key: None }).collect();
        Self { module, ..self.resource() }
    }

    pub(super) fn mode(&self) -> &'static str {
        if self.is_data { "data" } else { "managed" }
    }
}

impl From<&Key> for Value {
    fn from(key: &Key) -> Self {
        match key {
            Key::Number(number) => (*number).into(),
            Key::Text(text) => text.as_str().into(),
        }
    }
}

pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| first.is_alphabetic() || first == '_') && name.chars().all(is_name_character)
}

fn is_name_character(character: char) -> bool {
    use GeneralCategory::{NonspacingMark, SpacingMark};
    character.is_alphanumeric()
        || matches!(character, '_' | '-')
        || matches!(get_general_category(character), NonspacingMark | SpacingMark)
}

/// Text as an HCL string literal.
pub fn quote(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len() + 2);
    quoted.push('"');
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => quoted.extend(character.escape_default()),
            '$' | '%' if characters.peek() == Some(&'{') => quoted.extend([character; 2]),
            _ if is_printable_in_go(character) => quoted.push(character),
            '\0'..='\u{ffff}' => quoted.push_str(&format!("\\u{:04x}", u32::from(character))),
            _ => quoted.push_str(&format!("\\U{:08x}", u32::from(character))),
        }
    }
    quoted.push('"');
    quoted
}

fn is_printable_in_go(character: char) -> bool {
    use GeneralCategory::*;
    matches!(character, ' '..='~')
        || !matches!(
            get_general_category(character),
            Control
                | Format
                | Surrogate
                | PrivateUse
                | Unassigned
                | SpaceSeparator
                | LineSeparator
                | ParagraphSeparator
        )
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "[{number}]"),
            Self::Text(text) => write!(f, "[{}]", quote(text)),
        }
    }
}

impl fmt::Display for ModuleStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "module.{}", self.name)?;
        self.key.iter().try_for_each(|key| key.fmt(f))
    }
}

impl fmt::Display for TerraformAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.module.iter().try_for_each(|step| write!(f, "{step}."))?;
        f.write_str(if self.is_data { "data." } else { "" })?;
        f.write_str(&self.type_name)?;
        f.write_char('.')?;
        f.write_str(&self.name)?;
        self.key.iter().try_for_each(|key| key.fmt(f))
    }
}

impl FromStr for TerraformAddress {
    type Err = EditError;

    fn from_str(text: &str) -> Result<Self, EditError> {
        Self::parse(text).map_err(|problem| EditError::BadAddress { text: text.to_owned(), problem })
    }
}

type Part<'t> = (&'t str, Option<Key>);

/// The leading module steps, and the dotted parts after them.
pub(super) fn split_module(text: &str) -> Result<(Vec<ModuleStep>, Vec<Part<'_>>), &'static str> {
    let parts = parts(text)?;
    let (mut module, mut rest) = (Vec::new(), parts.as_slice());
    while let [("module", None), (name, key), after @ ..] = rest {
        module.push(ModuleStep { name: (*name).to_owned(), key: key.clone() });
        rest = after;
    }
    Ok((module, rest.to_vec()))
}

fn parts(mut text: &str) -> Result<Vec<Part<'_>>, &'static str> {
    let mut parts = Vec::new();
    loop {
        let (name, rest) = text.split_at(text.find(|character| !is_name_character(character)).unwrap_or(text.len()));
        if !is_identifier(name) {
            return Err("a name starts with a letter or `_`, and holds only letters, digits, `_` and `-`");
        }
        let (key, rest) = match rest.strip_prefix('[') {
            Some(inside) => key(inside).map(|(key, rest)| (Some(key), rest))?,
            None => (None, rest),
        };
        parts.push((name, key));
        if rest.is_empty() {
            return Ok(parts);
        }
        text = rest.strip_prefix('.').ok_or("a name holds only letters, digits, `_` and `-`")?;
    }
}

fn key(text: &str) -> Result<(Key, &str), &'static str> {
    const BAD_KEY: &str = "a key is a whole number or quoted text, and a shell needs the address in single quotes";
    let Some(mut rest) = text.strip_prefix('"') else {
        let (digits, rest) = text.split_once(']').ok_or(BAD_KEY)?;
        return match digits.parse() {
            Ok(number) if !digits.starts_with('+') => Ok((Key::Number(number), rest)),
            _ => Err(BAD_KEY),
        };
    };
    let mut key = String::new();
    loop {
        if rest.starts_with("$${") || rest.starts_with("%%{") {
            key.push_str(&rest[1..3]);
            rest = &rest[3..];
            continue;
        }
        let character = rest.chars().next().ok_or(BAD_KEY)?;
        rest = &rest[character.len_utf8()..];
        match character {
            '"' => return Ok((Key::Text(key), rest.strip_prefix(']').ok_or(BAD_KEY)?)),
            '\\' => key.push(unescape(&mut rest).ok_or("a key holds an unknown escape")?),
            other => key.push(other),
        }
    }
}

fn unescape(rest: &mut &str) -> Option<char> {
    let (letter, after) = rest.split_at_checked(1)?;
    let (digits, after) = after.split_at_checked(match letter {
        "u" => 4,
        "U" => 8,
        _ => 0,
    })?;
    *rest = after;
    match letter {
        "n" => Some('\n'),
        "r" => Some('\r'),
        "t" => Some('\t'),
        "\"" | "\\" => letter.chars().next(),
        _ => char::from_u32(u32::from_str_radix(digits, 16).ok()?),
    }
}
