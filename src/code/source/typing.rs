//! What the catalog says of a value, and the form in which the code's value and the state's can be compared.

use crate::catalog::{self, Attribute, Kind};
use crate::code::eval::{Data, Traced};
use crate::state::Address;
use crate::value::{Map, Step, Value, embedded_json, is_empty, plain_digits, scalar_text};

/// Stands for an unknown in [`to_json`]. No state holds it.
const UNKNOWN: &str = "\0unknown";

/// The value as JSON, with a placeholder for each unknown part.
pub(super) fn to_json(value: &Traced) -> Value {
    if let Some(known) = value.to_json() {
        return known;
    }
    match value.data {
        Data::List(_) => value.items().iter().flatten().map(to_json).collect(),
        Data::Map(_) => value.members().iter().flatten().map(|it| (it.name.to_string(), to_json(&it.value))).collect(),
        _ => UNKNOWN.into(),
    }
}

pub(super) fn has_unknown(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_unknown),
        Value::Object(members) => members.values().any(has_unknown),
        other => other == UNKNOWN,
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Typing {
    pub attribute: Option<&'static Attribute>,
    /// The collection that the value is an element of.
    pub within: Option<&'static Attribute>,
    /// Inside JSON text, where a number and its digits as a string are different values.
    pub in_json: bool,
}

impl Typing {
    /// For a top-level attribute of a resource.
    pub fn of(address: &Address, name: &str) -> Self {
        let known = address.terraform().ok().and_then(|address| catalog::find(&address.type_name));
        Self { attribute: known.and_then(|known| known.attributes.get(name)), ..Self::default() }
    }

    pub fn suiting(self, value: &Value) -> Self {
        Self { attribute: self.attribute.map(|attribute| attribute.suiting(value)), ..self }
    }

    pub fn member(self, name: &str) -> Self {
        self.below(&Step::Name(name.to_owned()))
    }

    pub fn element(self) -> Self {
        self.below(&Step::Index(0))
    }

    pub fn inside_json(self) -> Self {
        Self { in_json: true, ..self }
    }

    fn below(self, step: &Step) -> Self {
        if self.in_json {
            return self;
        }
        let within = self.attribute.filter(|attribute| attribute.element().is_some());
        Self { attribute: self.attribute.and_then(|attribute| attribute.below(step)), within, in_json: false }
    }

    /// The attribute, if the value is a named field of a resource or object.
    pub fn field(self) -> Option<&'static Attribute> {
        if self.within.is_none() && !self.in_json { self.attribute } else { None }
    }

    pub fn is(self, kind: Kind) -> bool {
        !self.in_json && self.attribute.is_some_and(|attribute| attribute.kind == kind)
    }

    /// The fields that identify an element of this collection.
    pub fn key_fields(self) -> Vec<&'static str> {
        let attribute = if self.in_json { None } else { self.attribute };
        attribute.iter().flat_map(|attribute| attribute.key.iter()).map(|path| path.attribute()).collect()
    }

    pub fn is_set(self) -> bool {
        self.is(Kind::Set)
    }

    /// What pairs an element of this collection with its counterpart on another side.
    pub fn identity(self, item: &Value) -> Value {
        match &self.key_fields()[..] {
            [] => self.element().canonical(item),
            fields => fields.iter().map(|name| self.element().member(name).canonical(&item[name])).collect(),
        }
    }

    pub fn is_same(self, one: &Value, other: &Value) -> bool {
        one == other || self.canonical(one) == self.canonical(other)
    }

    /// Undoes what the tool and the provider do to a configured value: they convert between strings, numbers and
    /// booleans, fill in defaults and computed fields, and reorder sets.
    pub fn canonical(self, value: &Value) -> Value {
        let this = self.suiting(value);
        match value {
            Value::Number(number) if this.in_json => plain_digits(number).parse().map_or(Value::Null, Value::Number),
            Value::Array(items) if this.in_json => items.iter().map(|item| this.canonical(item)).collect(),
            Value::Object(members) if this.in_json => {
                members.iter().map(|(key, it)| (key, this.canonical(it))).collect()
            }
            _ if this.in_json => value.clone(),
            Value::Array(items) => this.canonical_list(items),
            Value::Object(members) => this.canonical_object(members),
            Value::String(text) if this.is(Kind::Json) => match embedded_json(text) {
                Some(json) if is_empty(&json) => Value::Null,
                Some(json) => this.inside_json().canonical(&json),
                None => this.canonical_scalar(value),
            },
            scalar => this.canonical_scalar(scalar),
        }
    }

    fn canonical_list(self, items: &[Value]) -> Value {
        let mut items: Vec<Value> = items.iter().map(|item| self.element().canonical(item)).collect();
        if items.is_empty() || items.len() == 1 && (self.is(Kind::Single) || self.is(Kind::Object)) {
            return items.pop().unwrap_or_default();
        }
        if self.is_set() || !self.key_fields().is_empty() {
            items.iter_mut().for_each(Value::sort_all_objects);
            items.sort_by_cached_key(Value::to_string);
        }
        items.into()
    }

    fn canonical_object(self, members: &Map<String, Value>) -> Value {
        let mut kept = Map::new();
        for (name, member) in members {
            let typing = self.member(name);
            let is_read_only =
                typing.field().is_some_and(|it| it.computed || it.noise.is_some() || it.unread.is_some());
            let member = typing.canonical(member);
            if !is_read_only && !member.is_null() {
                kept.insert(name.clone(), member);
            }
        }
        if kept.is_empty() && !self.attribute.is_some_and(Attribute::is_variant) { Value::Null } else { kept.into() }
    }

    fn canonical_scalar(self, value: &Value) -> Value {
        let Some(text) = scalar_text(value) else { return Value::Null };
        let typed = if self.is(Kind::Bool) || self.is(Kind::Number) { text.parse().ok() } else { None };
        let typed = typed.unwrap_or_else(|| Value::from(text));
        // A rank that is left out is chosen by the service, so even 0 says something.
        let is_vacant = |field: &Attribute| field.is_vacant(&typed) && !(field.rank && typed.is_number());
        if self.field().is_some_and(is_vacant) { Value::Null } else { text.into() }
    }
}
