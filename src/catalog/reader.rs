//! Finds a type's objects among a tenant's answers.

use std::borrow::Cow;
use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::functions::Input;
use super::resource_type::ReadForm;
use super::source::Source;
use super::template::Template;
use super::{Locator, ResourceType};
use crate::hint::Hint;
use crate::tenant::{Answers, Failure, FailureKind, Halt, Listing, Membership, Request, Tenant};
use crate::value::{Path, Pattern, Value, scalar_text};

/// The field that an embedded member gains for its map key, or for its value if it is a bare scalar.
pub(super) const KEY_FIELD: &str = "_key";

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub resource_type: &'static ResourceType,
    pub tenant: &'a Tenant,
    pub answers: &'a Answers,
}

/// A live object. Its body is not masked.
#[derive(Clone)]
pub struct Object {
    pub locator: Locator,
    pub body: Arc<Value>,
}

/// Why a path could not be built.
enum NoPath {
    /// Something that it depends on does not exist.
    Gone,
    Halt(Halt),
}

/// Percent-encodes text for use as one segment of a path.
pub fn encode_step(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

impl Reader<'_> {
    /// The object there, or `None` where there is proof that it is gone.
    pub fn object(&self, locator: &Locator) -> Result<Option<Object>, Halt> {
        let identity = &self.resource_type.identity;
        let id = locator.get(&identity.attribute).unwrap_or_default();
        let body = match &self.resource_type.read.form {
            ReadForm::Document { get } => match self.document(get, locator, None)? {
                None if self.resource_type.locating.is_empty() => {
                    let name = &self.resource_type.name;
                    return Err(unreadable(format!(
                        "{name} cannot be deleted, yet the tenant does not have it; check its version and features"
                    )));
                }
                found => found,
            },
            ReadForm::Member { list, get: Some(get) } => {
                let is_partial = self.resource_type.read.list_is_partial;
                let list = if is_partial { None } else { self.list_request(list, locator)? };
                let listed =
                    list.map(|list| Membership { list, id_field: identity.field.to_string(), id: id.to_owned() });
                self.document(get, locator, listed)?
            }
            ReadForm::Member { list, get: None } => {
                let listing = self.listing(list, locator)?;
                listing.and_then(|listing| listing.find(&identity.field.to_string(), id).map(listed_member))
            }
            ReadForm::Embedded { document, members } => self.embedded_member(document, members, locator, id)?,
            ReadForm::Aggregate { every } => self.listing(every, locator)?.map(|listing| Arc::new(listing.to_value())),
        };
        let existing = body.filter(|body| !self.is_marked_gone(body));
        Ok(existing.map(|body| Object { locator: locator.clone(), body }))
    }

    /// This type's objects under one parent, or `None` if the parent is gone.
    pub fn objects_under(&self, parent: &Locator) -> Result<Option<Vec<Object>>, Halt> {
        let bodies = match &self.resource_type.read.form {
            ReadForm::Member { list, .. } => {
                self.listing(list, parent)?.map(|listing| listing.values().map(listed_member).collect())
            }
            ReadForm::Embedded { document, members } => self.embedded(document, members, parent)?,
            ReadForm::Document { .. } | ReadForm::Aggregate { .. } => Some(Vec::new()),
        };
        let object = |body: Arc<Value>| {
            let mut locator = parent.clone();
            for name in &self.resource_type.self_locating {
                let value = self
                    .resource_type
                    .attributes
                    .get(name)?
                    .from
                    .iter()
                    .find_map(|source| source.path.select(&body))?;
                locator = locator.with(name, scalar_text(&value)?);
            }
            let locator = locator.with(&self.resource_type.identity.attribute, &self.id_of(&body)?);
            Some(Object { locator, body })
        };
        Ok(bodies.map(|bodies| bodies.into_iter().filter(|body| self.is_of_type(body)).filter_map(object).collect()))
    }

    /// The object's real ID. It differs from the one in the request if that was a login or an alias.
    pub fn id_of(&self, body: &Value) -> Option<String> {
        self.resource_type.identity.field.select(body).as_deref().and_then(scalar_text).map(str::to_owned)
    }

    pub fn is_of_type(&self, body: &Value) -> bool {
        let read = &self.resource_type.read;
        read.only.holds_for(body) && !read.except.any_holds_for(body) && !self.is_marked_gone(body)
    }

    /// Whether an object that someone named by its ID may be of this type, even if a search would leave it out.
    pub fn may_be_of_type(&self, body: &Value) -> bool {
        let condition = self.resource_type.read.importable_when.as_ref();
        self.is_of_type(body) || condition.is_some_and(|condition| condition.holds_for(body))
    }

    fn is_marked_gone(&self, body: &Value) -> bool {
        self.resource_type.read.gone_when.as_ref().is_some_and(|condition| condition.holds_for(body))
    }

    pub fn is_builtin(&self, body: &Value) -> bool {
        self.resource_type.read.builtin.any_holds_for(body)
    }

    /// The answer to an extra read: null if the read does not apply to the object, and `None` if it is optional and
    /// failed.
    pub(super) fn extra(&self, name: &str, object: &Object) -> Result<Option<Arc<Value>>, Halt> {
        let Some(extra) = self.resource_type.read.extra.get(name) else { return Ok(None) };
        let template = match extra.get.as_ref().or(extra.list.as_ref()) {
            Some(template) if extra.when.holds_for(&object.body) => template,
            _ => return Ok(Some(Arc::default())),
        };
        let Some(path) = self.path(template, &object.locator, &object.body)? else {
            return Ok(if extra.optional { None } else { Some(Arc::default()) });
        };
        let answer = match extra.get {
            Some(_) => self.answers.document(Request::document(self.tenant, &path), None),
            None => self.list_at(&path, extra.envelope.as_deref()).map(|items| items.map(Arc::new)),
        };
        match answer {
            Ok(None) | Err(Halt::Unreadable(_)) if extra.optional => Ok(None),
            Ok(None) => Err(unreadable(format!("{path} is not found although its object is; check again"))),
            found => found,
        }
    }

    pub(super) fn list_at(&self, path: &str, envelope: Option<&str>) -> Result<Option<Value>, Halt> {
        let listing = self.answers.list(Request::list(self.tenant, path, envelope))?;
        Ok(listing.map(|listing| listing.to_value()))
    }

    fn document(
        &self,
        get: &Template,
        locator: &Locator,
        listed: Option<Membership>,
    ) -> Result<Option<Arc<Value>>, Halt> {
        let Some(path) = self.path(get, locator, &Value::Null)? else { return Ok(None) };
        match self.answers.document(Request::document(self.tenant, &path), listed)? {
            Some(body) if !body.is_object() && !body.is_array() => {
                Err(unreadable(format!("{path} answered with something that is not an object; check the tenant's URL")))
            }
            found => Ok(found),
        }
    }

    fn list_request(&self, list: &Template, locator: &Locator) -> Result<Option<Request>, Halt> {
        let path = self.path(list, locator, &Value::Null)?;
        Ok(path.map(|path| Request::list(self.tenant, path, self.resource_type.read.envelope.as_deref())))
    }

    pub(super) fn listing(&self, list: &Template, locator: &Locator) -> Result<Option<Arc<Listing>>, Halt> {
        self.list_request(list, locator)?.map_or(Ok(None), |request| self.answers.list(request))
    }

    fn embedded(
        &self,
        document: &Template,
        members: &Source,
        locator: &Locator,
    ) -> Result<Option<Vec<Arc<Value>>>, Halt> {
        let Some(document) = self.document(document, locator, None)? else { return Ok(None) };
        Ok(Some(match members.path.select(&document).as_deref() {
            Some(Value::Object(entries)) => {
                entries.iter().filter_map(|(key, member)| map_member(key, member)).collect()
            }
            Some(Value::Array(items)) => items.iter().map(array_member).collect(),
            _ => Vec::new(),
        }))
    }

    /// One member of a document, without copying the others: every one of them may be a resource that asks for its own.
    fn embedded_member(
        &self,
        document: &Template,
        members: &Source,
        locator: &Locator,
        id: &str,
    ) -> Result<Option<Arc<Value>>, Halt> {
        let Some(document) = self.document(document, locator, None)? else { return Ok(None) };
        let is_keyed = self.resource_type.identity.field == Pattern::from(&Path::name(KEY_FIELD));
        let has_id = |member: &Value| match scalar_text(member) {
            Some(text) => is_keyed && text == id,
            None => self.id_of(member).as_deref() == Some(id),
        };
        Ok(match members.path.select(&document).as_deref() {
            Some(Value::Object(entries)) if is_keyed => entries.get(id).and_then(|member| map_member(id, member)),
            Some(Value::Object(entries)) => {
                entries.iter().find(|(_, member)| has_id(member)).and_then(|(key, member)| map_member(key, member))
            }
            Some(Value::Array(items)) => items.iter().find(|item| has_id(item)).map(array_member),
            _ => None,
        })
    }

    fn path(&self, template: &Template, locator: &Locator, body: &Value) -> Result<Option<String>, Halt> {
        let filled = template.fill(|name| {
            let value = self.hole(name, locator, body).map_err(NoPath::Halt)?.ok_or(NoPath::Gone)?;
            // A URL parser would resolve these, and the read would answer for another object.
            if matches!(&*value, "." | "..") {
                let failure =
                    Failure::new(FailureKind::Unavailable, format!("`{name}` is `{value}`, which cannot be an ID"));
                return Err(NoPath::Halt(Halt::Unreadable(failure.with_hint(Hint::SetValue))));
            }
            Ok(encode_step(&value))
        });
        match filled {
            Ok(path) => Ok(Some(path)),
            Err(NoPath::Gone) => Ok(None),
            Err(NoPath::Halt(halt)) => Err(halt),
        }
    }

    fn hole<'l>(&self, name: &str, locator: &'l Locator, body: &Value) -> Result<Option<Cow<'l, str>>, Halt> {
        if let Some(known) = locator.get(name) {
            return Ok(Some(known.into()));
        }
        let text = |value: &Value| scalar_text(value).map(|text| Cow::Owned(text.to_owned()));
        if let Some(variable) = self.resource_type.read.variables.get(name) {
            let stored = locator.to_attributes();
            let input = Input { name, value: &Value::Null, body, attributes: &stored, reader: Some(self), cache: None };
            return Ok((variable.function)(&input)?.as_ref().and_then(text));
        }
        let source = Source::try_from(name.to_owned()).map_err(unreadable)?;
        Ok(source.path.select(body).as_deref().and_then(text))
    }
}

fn map_member(key: &str, member: &Value) -> Option<Arc<Value>> {
    if member.is_null() { None } else { Some(with_key(key.into(), member)) }
}

fn array_member(item: &Value) -> Arc<Value> {
    if item.is_object() { Arc::new(item.clone()) } else { with_key(item.clone(), item) }
}

fn listed_member(item: Arc<Value>) -> Arc<Value> {
    if item.is_string() { array_member(&item) } else { item }
}

fn with_key(key: Value, member: &Value) -> Arc<Value> {
    let mut fields = member.as_object().cloned().unwrap_or_default();
    fields.insert(KEY_FIELD.to_owned(), key);
    Arc::new(Value::Object(fields))
}

fn unreadable(message: String) -> Halt {
    Halt::Unreadable(Failure::new(FailureKind::Unavailable, message))
}
