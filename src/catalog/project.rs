//! The projection: a live object as attributes in the state's shape.
//!
//! In a projected object, null means that the service holds no value. An attribute whose value the service does not
//! reveal is left out.

use std::borrow::Cow;

use super::functions::{Input, NameCache};
use super::source::{Condition, Source, Start, is_allowed};
use super::{Absent, Attribute, Attributes, Kind, Object, Reader};
use crate::tenant::{Halt, gather};
use crate::value::{Value, embedded_json, encode_embedded, is_unset, plain_digits, scalar_text};

impl Reader<'_> {
    /// The live values of the attributes that `stored` has.
    pub fn project(&self, object: &Object, stored: &Value) -> Result<Value, Halt> {
        self.project_some(object, stored, |name, _| stored.get(name).is_some())
    }

    /// The live values of an object that no state holds yet. `like` is a stored resource of the same type, or null.
    pub fn project_new(&self, object: &Object, like: &Value) -> Result<Value, Halt> {
        let mut located = object.locator.to_attributes();
        for (name, attribute) in self.resource_type.attributes.iter() {
            if attribute.import.choose.holds_for(&object.body) && (like.is_null() || like.get(name).is_some()) {
                located[name] = true.into();
            }
        }
        let projection = Projection { reader: self, object, stored: &located, like, cache: NameCache::default() };
        projection.top(|name, attribute| if like.is_null() { !attribute.legacy } else { like.get(name).is_some() })
    }

    /// Only the attributes that the natural keys and the label use. These need no further read.
    pub fn project_names(&self, object: &Object) -> Result<Value, Halt> {
        let paths = || self.resource_type.keys.iter().flatten().chain(&self.resource_type.labels);
        let located = object.locator.to_attributes();
        self.project_some(object, &located, |name, _| paths().any(|path| path.attribute() == name))
    }

    pub fn project_some(
        &self,
        object: &Object,
        stored: &Value,
        wanted: impl Fn(&str, &Attribute) -> bool,
    ) -> Result<Value, Halt> {
        Projection { reader: self, object, stored, like: stored, cache: NameCache::default() }.top(wanted)
    }
}

struct Projection<'a> {
    reader: &'a Reader<'a>,
    object: &'a Object,
    stored: &'a Value,
    /// Shows which shape each attribute has in this state.
    like: &'a Value,
    cache: NameCache,
}

/// The result of looking up a source path.
enum Found<'v> {
    Value(Cow<'v, Value>),
    Absent,
    /// The path is in an optional read that failed.
    Unknown,
}

impl<'a> Projection<'a> {
    fn top(&self, wanted: impl Fn(&str, &Attribute) -> bool) -> Result<Value, Halt> {
        let resource_type = self.reader.resource_type;
        let located = |name: &str| {
            self.object
                .locator
                .iter()
                .find(|(locating, _)| resource_type.spellings(locating).any(|spelling| spelling == name))
        };
        let project = |(name, attribute): (&'a String, &Attribute)| {
            let value = match located(name) {
                // The state locates the object by an older name of this attribute, or by its default.
                Some(_) if self.stored.get(name).is_some_and(is_unset) => Some(self.stored[name].clone()),
                Some((_, text)) => Some(self.convert(attribute, &text.into())?),
                None => self.attribute(attribute.suiting(&self.like[name]), &self.object.body)?,
            };
            Ok(value.map(|value| (name, value)))
        };
        let projected =
            resource_type.attributes.iter().filter(|(name, attribute)| wanted(name, attribute)).map(project);
        Ok(gather(projected)?.into_iter().flatten().collect())
    }

    fn fields(&self, fields: &Attributes, here: &Value) -> Result<Value, Halt> {
        let projected = fields.iter().map(|(name, field)| Ok(self.attribute(field, here)?.map(|value| (name, value))));
        Ok(gather(projected)?.into_iter().flatten().collect())
    }

    fn attribute(&self, attribute: &Attribute, here: &Value) -> Result<Option<Value>, Halt> {
        let is_set = |name: &String| !is_unset(&self.stored[name]);
        if attribute.unread.is_some()
            || attribute.skip_if.as_ref().is_some_and(is_set)
            || !attribute.only_if.iter().all(is_set)
        {
            return Ok(None);
        }
        if let Some(when) = &attribute.when {
            match self.holds(when, here)? {
                Some(true) => {}
                Some(false) => return Ok(Some(Value::Null)),
                None => return Ok(None),
            }
        }
        if let Some(needs) = &attribute.needs
            && !matches!(self.find(needs, here)?, Found::Value(_))
        {
            return Ok(None);
        }
        let here = match attribute.under.as_ref().map(|under| self.find(under, here)).transpose()? {
            None => Cow::Borrowed(here),
            Some(Found::Value(section)) => section,
            Some(Found::Absent) => Cow::Owned(Value::Null),
            Some(Found::Unknown) => return Ok(None),
        };
        let mut value = match self.source(attribute, &here)? {
            Found::Value(value) => value,
            Found::Absent => Cow::Owned(Value::Null),
            Found::Unknown => return Ok(None),
        };
        if let Some(via) = &attribute.via {
            let (name, body) = (attribute.name.as_str(), &self.object.body);
            let input = Input {
                name,
                value: &value,
                body,
                attributes: self.stored,
                reader: Some(self.reader),
                cache: Some(&self.cache),
            };
            let Some(derived) = (via.function)(&input)? else { return Ok(None) };
            value = Cow::Owned(derived);
        }
        match (value.is_null(), attribute.absent) {
            (false, _) => self.convert(attribute, &mapped(attribute, value)).map(Some),
            (true, Absent::Cleared) => Ok(Some(Value::Null)),
            (true, Absent::Default) => Ok(Some(attribute.default.clone().unwrap_or_default())),
            (true, Absent::Unknown) => Ok(None),
        }
    }

    fn holds(&self, condition: &Condition, here: &Value) -> Result<Option<bool>, Halt> {
        for (source, allowed) in &condition.0 {
            let holds = match self.find(source, here)? {
                Found::Value(value) => is_allowed(Some(&value), allowed),
                Found::Absent => is_allowed(None, allowed),
                Found::Unknown => return Ok(None),
            };
            if !holds {
                return Ok(Some(false));
            }
        }
        Ok(Some(true))
    }

    fn source<'v>(&'v self, attribute: &Attribute, here: &'v Value) -> Result<Found<'v>, Halt> {
        if attribute.from.is_empty() {
            return Ok(
                member_named(here, &attribute.name).map_or(Found::Absent, |value| Found::Value(Cow::Borrowed(value)))
            );
        }
        for source in attribute.from.iter() {
            match self.find(source, here)? {
                Found::Absent => {}
                found => return Ok(found),
            }
        }
        Ok(Found::Absent)
    }

    fn find<'v>(&'v self, source: &Source, here: &'v Value) -> Result<Found<'v>, Halt> {
        let value = match &source.start {
            Start::Here => source.path.select(here),
            Start::Body => source.path.select(&self.object.body),
            Start::Extra(name) => match self.reader.extra(name, self.object)? {
                Some(extra) => source.path.select(&extra).map(|value| Cow::Owned(value.into_owned())),
                None => return Ok(Found::Unknown),
            },
        };
        Ok(value.map_or(Found::Absent, Found::Value))
    }

    /// A value that cannot be converted passes through, so that the diff shows it.
    fn convert(&self, attribute: &Attribute, value: &Value) -> Result<Value, Halt> {
        let element =
            |item| attribute.element().map_or_else(|| Ok(Value::clone(item)), |element| self.convert(element, item));
        let present = |item: &&Value| !item.is_null();
        Ok(match (attribute.kind, value, attribute.fields()) {
            (Kind::String, ..) => scalar_text(value).map_or_else(|| encode_embedded(value.clone()), Value::from),
            (Kind::Bool | Kind::Number, Value::String(text), _) => {
                let parsed = serde_json::from_str(&text.to_lowercase()).ok();
                parsed.filter(|parsed| attribute.fits(parsed)).unwrap_or_else(|| value.clone())
            }
            (Kind::Number, Value::Number(number), _) => plain_digits(number).parse().unwrap_or_else(|_| value.clone()),
            (Kind::Json, Value::String(text), _) if text.is_empty() || embedded_json(text).is_some() => value.clone(),
            (Kind::Json, ..) => encode_embedded(value.clone()),
            (Kind::List | Kind::Set, Value::Array(items), _) => {
                gather(items.iter().filter(present).map(element))?.into()
            }
            (Kind::List | Kind::Set, one, _) => vec![element(one)?].into(),
            (Kind::Map, Value::Object(members), _) => {
                let entries =
                    members.iter().filter(|(_, item)| present(item)).map(|(key, item)| Ok((key, element(item)?)));
                gather(entries)?.into_iter().collect()
            }
            (Kind::Object | Kind::Single, Value::Array(items), Some(_)) if items.is_empty() => Value::Null,
            (Kind::Object | Kind::Single, _, Some(fields)) => {
                let object = self.fields(fields, value.get(0).unwrap_or(value))?;
                if attribute.kind == Kind::Single { vec![object].into() } else { object }
            }
            _ => value.clone(),
        })
    }
}

/// The member with this name, ignoring case and underscores.
fn member_named<'v>(object: &'v Value, name: &str) -> Option<&'v Value> {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(|byte| *byte != b'_').map(|byte| byte.to_ascii_lowercase())
    }
    let members = object.as_object()?;
    let alike = || members.iter().find(|(key, _)| letters(key).eq(letters(name))).map(|(_, value)| value);
    members.get(name).or_else(alike).filter(|value| !value.is_null())
}

fn mapped<'v>(attribute: &Attribute, value: Cow<'v, Value>) -> Cow<'v, Value> {
    let map_one = |item: &Value| scalar_text(item).and_then(|text| attribute.map.get(text)).unwrap_or(item).clone();
    match &*value {
        _ if attribute.map.is_empty() => value,
        Value::Array(items) => Cow::Owned(items.iter().map(map_one).collect()),
        one => Cow::Owned(map_one(one)),
    }
}
