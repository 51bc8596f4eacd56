//! Finds a type's objects among a tenant's answers.

use std::borrow::Cow;
use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::functions::Input;
use super::resource_type::Form;
use super::source::Source;
use super::template::Template;
use super::{Locator, ResourceType};
use crate::hint::Hint;
use crate::tenant::{Answers, Failure, FailureKind, Halt, Listing, Membership, Request, Tenant};
use crate::value::{Value, scalar_text};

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

/// Text as one step of a request's path.
pub fn encode_step(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

impl Reader<'_> {
    /// The object there, or `None` where there is proof that it is gone.
    pub fn object(&self, locator: &Locator) -> Result<Option<Object>, Halt> {
        let identity = &self.resource_type.identity;
        let id = locator.get(&identity.attribute).unwrap_or_default();
        let body = match &self.resource_type.read.form {
            Form::Document { get } => match self.document(get, locator, None)? {
                None if self.resource_type.locating.is_empty() => {
                    let name = &self.resource_type.name;
                    return Err(unreadable(format!(
                        "{name} cannot be deleted, yet the tenant does not have it; check its version and features"
                    )));
                }
                found => found,
            },
            Form::Member { list, get: Some(get) } => {
                let list = self.list_request(list, locator)?.filter(|_| !self.resource_type.read.list_is_partial);
                let listed =
                    list.map(|list| Membership { list, id_field: identity.field.to_string(), id: id.to_owned() });
                self.document(get, locator, listed)?
            }
            Form::Member { list, get: None } => {
                self.listing(list, locator)?.and_then(|listing| listing.find(&identity.field.to_string(), id).cloned())
            }
            Form::Embedded { document, members } => self
                .embedded(document, members, locator)?
                .into_iter()
                .flatten()
                .find(|member| self.id_of(member).as_deref() == Some(id)),
            Form::Aggregate { every } => self
                .listing(every, locator)?
                .map(|listing| Arc::new(listing.items.iter().map(|item| Value::clone(item)).collect())),
        };
        Ok(body.map(|body| Object { locator: locator.clone(), body }))
    }

    /// This type's objects under one parent, or `None` if the parent is gone.
    pub fn objects_under(&self, parent: &Locator) -> Result<Option<Vec<Object>>, Halt> {
        let bodies = match &self.resource_type.read.form {
            Form::Member { list, .. } => self.listing(list, parent)?.map(|listing| listing.items.clone()),
            Form::Embedded { document, members } => self.embedded(document, members, parent)?,
            Form::Document { .. } | Form::Aggregate { .. } => Some(Vec::new()),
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

    /// The ID that the service gives the object, which is not the one asked for if that was a login or an alias.
    pub fn id_of(&self, body: &Value) -> Option<String> {
        self.resource_type.identity.field.select(body).as_deref().and_then(scalar_text).map(str::to_owned)
    }

    pub fn is_of_type(&self, body: &Value) -> bool {
        let read = &self.resource_type.read;
        read.only.holds_for(body) && !read.except.any_holds_for(body)
    }

    pub fn is_builtin(&self, body: &Value) -> bool {
        self.resource_type.read.builtin.any_holds_for(body)
    }

    /// What an extra read gives: null where it does not apply, and `None` where an optional one failed.
    pub(super) fn extra(&self, name: &str, object: &Object) -> Result<Option<Arc<Value>>, Halt> {
        let Some(extra) = self.resource_type.read.extra.get(name) else { return Ok(None) };
        let template = extra.get.as_ref().or(extra.list.as_ref()).filter(|_| extra.when.holds_for(&object.body));
        let Some(template) = template else { return Ok(Some(Arc::default())) };
        let Some(path) = self.path(template, &object.locator, &object.body)? else {
            return Ok((!extra.optional).then(Arc::default));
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
        Ok(listing.map(|listing| listing.items.iter().map(|item| Value::clone(item)).collect()))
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
        let keyed = |key: Value, member: &Value| {
            let mut fields = member.as_object().cloned().unwrap_or_default();
            fields.insert("_key".to_owned(), key);
            Arc::new(Value::Object(fields))
        };
        Ok(Some(match members.path.select(&document).as_deref() {
            Some(Value::Object(entries)) => entries
                .iter()
                .filter(|(_, member)| !member.is_null())
                .map(|(key, member)| keyed(key.as_str().into(), member))
                .collect(),
            Some(Value::Array(items)) => items
                .iter()
                .map(|item| if item.is_object() { Arc::new(item.clone()) } else { keyed(item.clone(), item) })
                .collect(),
            _ => Vec::new(),
        }))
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
            let input = Input { name, value: &Value::Null, body, attributes: &stored, reader: Some(self) };
            return Ok((variable.function)(&input)?.as_ref().and_then(text));
        }
        let source = Source::try_from(name.to_owned()).map_err(unreadable)?;
        Ok(source.path.select(body).as_deref().and_then(text))
    }
}

fn unreadable(message: String) -> Halt {
    Halt::Unreadable(Failure::new(FailureKind::Unavailable, message))
}
