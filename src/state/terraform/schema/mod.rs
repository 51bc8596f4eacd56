//! The providers' own schemas, as `terraform providers schema -json` prints them.
//!
//! That output describes an object in three ways: as a nested block, as a nested attribute, and as an object type. A
//! state stores all three alike, so here all three are a [`Type::Object`].

mod check;
mod read;

pub use check::SchemaFlaw;

use std::collections::HashMap;
use std::sync::OnceLock;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::state::{NewResource, Resource};
use crate::value::{Path, Step, Value, collect_texts};

/// The schemas of all of a project's providers. The default has none.
#[derive(Default, Deserialize)]
pub struct ProviderSchemas {
    /// By source address, such as `registry.terraform.io/okta/okta`.
    #[serde(rename = "provider_schemas")]
    providers: HashMap<String, ProviderSchema>,
}

#[derive(Deserialize)]
struct ProviderSchema {
    #[serde(default)]
    resource_schemas: HashMap<String, LazySchema>,
}

/// A large provider's schemas run to many megabytes, so each type's is parsed on first use.
#[derive(Deserialize)]
#[serde(transparent)]
struct LazySchema {
    json: Box<RawValue>,
    #[serde(skip)]
    parsed: OnceLock<Option<ResourceSchema>>,
}

#[derive(Debug, Deserialize)]
pub struct ResourceSchema {
    #[serde(default)]
    pub version: u64,
    pub block: Block,
}

/// The attributes and nested blocks of a resource, or of an object inside it.
#[derive(Debug, Default, Deserialize)]
#[serde(from = "read::BlockJson")]
pub struct Block(IndexMap<String, Field>);

#[derive(Debug, Default)]
pub struct Field {
    pub kind: Type,
    pub is_required: bool,
    /// The provider sets it, and the configuration cannot.
    pub is_read_only: bool,
    pub is_sensitive: bool,
    /// It is sent to the service but never stored, so the state always holds null.
    pub is_write_only: bool,
}

#[derive(Debug, Default)]
pub enum Type {
    String,
    Number,
    Bool,
    /// Any type. A type that this statemend does not know counts as this too.
    #[default]
    Dynamic,
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Tuple(Vec<Type>),
    Object(Block),
}

impl ProviderSchemas {
    /// `provider` is a source address, or a reference as the state spells it. If no provider has that address, as when
    /// the state was written by the other of Terraform and OpenTofu, the only provider that has the type is used.
    pub fn resource(&self, provider: &str, type_name: &str) -> Option<&ResourceSchema> {
        let named = self.providers.get(source_in(provider)).and_then(|it| it.resource_schemas.get(type_name));
        let schema = named.or_else(|| {
            let mut offered = self.providers.values().filter_map(|it| it.resource_schemas.get(type_name));
            match (offered.next(), offered.next()) {
                (only, None) => only,
                _ => None,
            }
        })?;
        schema.parsed.get_or_init(|| serde_json::from_str(schema.json.get()).ok()).as_ref()
    }

    /// Whether the provider that a reference names is installed, and has no such type.
    pub fn lacks_type(&self, reference: &str, type_name: &str) -> bool {
        self.providers.get(source_in(reference)).is_some_and(|it| !it.resource_schemas.contains_key(type_name))
    }

    pub fn of(&self, resource: &Resource) -> Option<&ResourceSchema> {
        self.resource(&resource.provider.reference, &resource.type_name)
    }
}

fn source_in(provider: &str) -> &str {
    provider.split_once("provider[\"").and_then(|(_, rest)| rest.split('"').next()).unwrap_or(provider)
}

impl ResourceSchema {
    /// Gives an import exactly this schema's attributes, since the installed provider may be older or newer than the
    /// catalog, and one unknown name makes `terraform show` fail for the whole state.
    ///
    /// Under another schema version the same name may have another shape, so such an import is left as it is.
    pub fn fit(&self, new: &mut NewResource) {
        if self.version != new.schema_version {
            return;
        }
        let mut value_of = |name: &str| new.attributes.get_mut(name).map(Value::take).unwrap_or_default();
        new.attributes = self.block.0.keys().map(|name| (name, value_of(name))).collect();
        self.block.clear_write_only(&mut new.attributes);
        new.configured.retain(|name| self.block.field(name).is_some());
        new.secret_paths.retain(|path| self.block.field(path.attribute()).is_some() && !self.is_write_only(path));
    }

    /// Whether the path leads to or into a value that must be null in the state.
    pub fn is_write_only(&self, path: &Path) -> bool {
        let Some(top) = self.block.field(path.attribute()) else { return false };
        let (mut kind, mut is_write_only) = (&top.kind, top.is_write_only);
        for step in path.steps().iter().skip(1) {
            kind = match (kind, step) {
                (Type::List(element) | Type::Set(element) | Type::Map(element), _) => element,
                (Type::Object(block), Step::Name(name)) if let Some(field) = block.field(name) => {
                    is_write_only |= field.is_write_only;
                    &field.kind
                }
                _ => break,
            };
        }
        is_write_only
    }

    /// Adds the texts that the schema marks as sensitive. The state's own marks do not always cover them.
    pub fn collect_secrets(&self, attributes: &Value, found: &mut Vec<String>) {
        self.block.collect_secrets(attributes, found);
    }
}

impl Block {
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.0.get(name)
    }

    fn collect_secrets(&self, object: &Value, found: &mut Vec<String>) {
        for (name, value) in object.as_object().into_iter().flatten() {
            match self.field(name) {
                Some(field) if field.is_sensitive => collect_texts(value, found),
                Some(field) => field.kind.collect_secrets(value, found),
                None => {}
            }
        }
    }

    fn clear_write_only(&self, object: &mut Value) {
        for (name, value) in object.as_object_mut().into_iter().flatten() {
            match self.field(name) {
                Some(field) if field.is_write_only => *value = Value::Null,
                Some(field) => field.kind.clear_write_only(value),
                None => {}
            }
        }
    }
}

impl Type {
    fn collect_secrets(&self, value: &Value, found: &mut Vec<String>) {
        match self {
            Self::Object(block) => block.collect_secrets(value, found),
            Self::List(element) | Self::Set(element) | Self::Map(element) => {
                elements(value).for_each(|(_, item)| element.collect_secrets(item, found));
            }
            _ => {}
        }
    }

    fn clear_write_only(&self, value: &mut Value) {
        match (self, value) {
            (Self::Object(block), value) => block.clear_write_only(value),
            (Self::List(element) | Self::Set(element), Value::Array(items)) => {
                items.iter_mut().for_each(|item| element.clear_write_only(item));
            }
            (Self::Map(element), Value::Object(members)) => {
                members.values_mut().for_each(|item| element.clear_write_only(item));
            }
            _ => {}
        }
    }
}

/// The elements of a list, or the entries of a map.
fn elements(collection: &Value) -> impl Iterator<Item = (Step, &Value)> {
    let items = collection.as_array().into_iter().flatten().enumerate().map(|(at, item)| (Step::Index(at), item));
    items.chain(collection.as_object().into_iter().flatten().map(|(key, item)| (Step::Name(key.clone()), item)))
}

#[cfg(test)]
mod tests;
