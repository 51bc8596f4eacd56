//! What the diff knows about the place that it has reached in a value.

use super::Reason;
use crate::catalog::{Attribute, Kind};
use crate::value::{Path, Value, embedded_json, is_empty, is_unset};

#[derive(Clone, Copy, Default)]
pub(super) struct Context<'c> {
    pub attribute: Option<&'c Attribute>,
    /// The value is inside JSON text, where types are exact and 0 differs from an absent value.
    pub in_json: bool,
    pub arrays_are_sets: bool,
    /// The catalog's reason why every difference from here down is noise.
    pub declared_noise: Option<&'c str>,
    /// Why a change to this block's priority is noise.
    pub rank_noise: Option<&'c Reason>,
}

impl<'c> Context<'c> {
    /// The context of a value one step down.
    pub fn child(self, attribute: Option<&'c Attribute>) -> Self {
        let is_rank = attribute.is_some_and(|attribute| attribute.rank);
        Self {
            attribute,
            declared_noise: self.declared_noise.or_else(|| attribute?.noise.as_deref()),
            rank_noise: if is_rank { self.rank_noise } else { None },
            ..self
        }
    }

    pub fn element(self) -> Self {
        self.child(self.attribute.and_then(Attribute::element))
    }

    /// The context of an object's member, whether the object is a block or a map.
    pub fn member(self, name: &str) -> Self {
        match self.attribute.and_then(Attribute::fields) {
            Some(fields) => self.child(fields.get(name)),
            None => self.element(),
        }
    }

    /// The context inside this value's JSON text.
    pub fn inside_json(self) -> Self {
        let arrays_are_sets = self.attribute.is_some_and(|attribute| attribute.unordered);
        Self { attribute: None, in_json: true, arrays_are_sets, ..self }
    }

    /// The JSON in a text value, unless the catalog says that the text is plain.
    pub fn parse_json(self, value: &Value) -> Option<Value> {
        match self.kind() {
            None | Some(Kind::Json) => embedded_json(value.as_str()?),
            Some(_) => None,
        }
    }

    pub fn kind(self) -> Option<Kind> {
        self.attribute.map(|attribute| attribute.kind)
    }

    pub fn is_set(self) -> bool {
        self.arrays_are_sets || self.kind() == Some(Kind::Set)
    }

    /// The paths that identify an element of this list. Empty if there are none.
    pub fn key(self) -> &'c [Path] {
        self.attribute.map_or(&[], |attribute| &attribute.key)
    }

    /// Why any difference here is noise, whatever the values are.
    pub fn noise(self) -> Option<Reason> {
        match (self.declared_noise, self.attribute) {
            (Some(text), _) => Some(text.to_owned().into()),
            (None, Some(attribute)) if attribute.rank => self.rank_noise.cloned(),
            _ => None,
        }
    }

    /// Whether the value is its type's zero, which a provider stores for what a response leaves out.
    pub fn is_zero(self, value: &Value) -> bool {
        if self.attribute.is_some_and(|attribute| attribute.false_is_set) { is_empty(value) } else { is_unset(value) }
    }

    /// Whether the value means the same as null.
    pub fn is_vacant(self, value: &Value) -> bool {
        match self.attribute {
            Some(attribute) => attribute.is_vacant(value),
            None if self.in_json => is_vacant_json(value),
            None => is_unset(value),
        }
    }
}

pub(super) fn is_vacant_json(value: &Value) -> bool {
    match value {
        Value::Object(members) => members.values().all(is_vacant_json),
        other => is_empty(other) || *other == false,
    }
}
