//! Where in a response a value comes from, and conditions on such values.

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer};

use crate::value::{Pattern, Value, is_empty, scalar_text};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Start {
    /// The enclosing response object.
    Here,
    /// The top of the response.
    Body,
    Extra(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Source {
    pub start: Start,
    pub path: Pattern,
}

impl TryFrom<String> for Source {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (start, rest) = if let Some(named) = text.strip_prefix('@') {
            let (name, rest) = named.split_at(named.find(['.', '[']).unwrap_or(named.len()));
            (Start::Extra(name.to_owned()), rest)
        } else if let Some(rest) = text.strip_prefix('$') {
            (Start::Body, rest)
        } else {
            (Start::Here, text.as_str())
        };
        let path = match rest.strip_prefix('.').unwrap_or(rest) {
            "" => Pattern::default(),
            rest => rest.parse().map_err(|error| format!("{error}"))?,
        };
        Ok(Self { start, path })
    }
}

/// Paths, each with the values that it may hold.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Condition(pub IndexMap<Source, OneOrMany<Value>>);

impl Condition {
    /// Whether every entry holds, for a condition that looks at nothing but `value`.
    pub fn holds_for(&self, value: &Value) -> bool {
        self.entries_for(value).all(|holds| holds)
    }

    pub fn any_holds_for(&self, value: &Value) -> bool {
        self.entries_for(value).any(|holds| holds)
    }

    fn entries_for(&self, value: &Value) -> impl Iterator<Item = bool> {
        self.0.iter().map(|(source, allowed)| is_allowed(source.path.select(value).as_deref(), allowed))
    }
}

/// An absent value counts as `false`, which services often leave out. In an array, one allowed element is enough.
pub fn is_allowed(found: Option<&Value>, allowed: &[Value]) -> bool {
    allowed.iter().any(|wanted| match found {
        None => *wanted == false,
        Some(found) if wanted == "*" => found.is_object() || !is_empty(found),
        Some(Value::Array(items)) => items.iter().any(|item| scalar_text(item) == scalar_text(wanted)),
        Some(found) => scalar_text(found) == scalar_text(wanted),
    })
}

/// A list, of which a single entry may be written bare.
#[derive(Debug, Clone, PartialEq)]
pub struct OneOrMany<T>(pub Vec<T>);

impl<T> Default for OneOrMany<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> std::ops::Deref for OneOrMany<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'de, T: serde::de::DeserializeOwned> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let entries = match toml::Value::deserialize(deserializer)? {
            toml::Value::Array(many) => many,
            one => vec![one],
        };
        entries
            .into_iter()
            .map(toml::Value::try_into)
            .collect::<Result<_, _>>()
            .map(Self)
            .map_err(serde::de::Error::custom)
    }
}
