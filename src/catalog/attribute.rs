//! One attribute of a type: its shape, its source, and how it compares.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

use super::functions::{Equivalence, Named, Via};
use super::import_rules::AttributeRules;
use super::pulumi::Releases;
use super::refresh::Unrefreshed;
use super::source::{Condition, OneOrMany, Source};
use crate::value::{Map, Path, Step, Value, embedded_json, is_empty, is_sealed, is_unset, scalar_text};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    String,
    Bool,
    Number,
    /// JSON inside a string.
    Json,
    List,
    Set,
    Map,
    Object,
    /// A list of at most one object.
    Single,
}

impl Kind {
    pub fn words(self) -> &'static str {
        match self {
            Self::String => "text",
            Self::Bool => "true or false",
            Self::Number => "a number",
            Self::Json => "JSON text",
            Self::List | Self::Set => "a list",
            Self::Map | Self::Object => "an object",
            Self::Single => "a list of one object",
        }
    }
}

/// What it means when a response lacks the attribute.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Absent {
    #[default]
    Cleared,
    Default,
    Unknown,
}

/// Why an attribute is never read from the tenant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unread {
    Secret,
    Config,
    Unavailable,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Attribute {
    /// The provider's own name for it, whatever a state calls it.
    #[serde(skip)]
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Kind,
    pub(super) of: Kind,
    pub(super) attributes: Option<Attributes>,
    pub(super) shape: Option<String>,
    /// Set by the loader. It is shared because a shape may contain itself.
    #[serde(skip)]
    pub(super) linked_shape: Arc<OnceLock<Attributes>>,
    /// What each element of a list, set or map is. Set by the loader.
    #[serde(skip)]
    pub(super) element: Option<Box<Attribute>>,
    pub(super) alternative: Option<Box<Attribute>>,
    pub(super) formerly: Vec<String>,

    pub(super) when: Option<Condition>,
    pub(super) needs: Option<Source>,
    #[serde(skip)]
    pub(super) under: Option<Source>,
    pub(super) from: OneOrMany<Source>,
    pub(super) via: Option<Named<Via>>,
    pub(super) map: IndexMap<String, Value>,
    pub default: Option<Value>,
    pub absent: Absent,
    pub unread: Option<Unread>,
    pub(super) unrefreshed: Unrefreshed,
    pub(super) skip_if: Option<String>,
    pub(super) only_if: Option<String>,

    pub key: OneOrMany<Path>,
    /// The releases of the provider that store this list as a set, and so keep no order.
    pub set_in: Option<Releases>,
    pub subset: bool,
    pub full_if: Option<String>,
    pub assigned: bool,
    pub rank: bool,
    pub noise: Option<String>,
    pub ignore_case: bool,
    /// `false` is a setting of its own, which differs from no value.
    pub false_is_set: bool,
    pub unordered: bool,
    pub(super) same: Option<Named<Equivalence>>,

    pub(super) secret: bool,
    /// It guards access, and so does everything in it.
    pub(super) security: bool,
    #[serde(rename = "ref")]
    pub refers_to: OneOrMany<String>,
    pub ref_within: bool,
    /// What it means for a member to be taken off this list, as a whole sentence.
    pub on_removal: Option<String>,
    /// The type that manages one member of this list.
    pub covers: Option<String>,
    /// For a member of this set, the others that the service adds with it.
    pub implies: IndexMap<String, Vec<String>>,
    /// The service itself cannot change it once the object exists.
    pub immutable: bool,
    /// Any update of the resource makes a new value of this secret.
    pub rotates: bool,
    pub required: bool,
    pub computed: bool,
    pub service_only: Vec<Value>,
    pub block: bool,
    pub legacy: bool,
    pub(super) import: AttributeRules,
}

/// Attributes by the name that the state gives them.
#[derive(Clone, Default)]
pub struct Attributes(pub(super) IndexMap<String, Attribute>);

impl Attribute {
    /// The attributes of an `object` or `single`.
    pub fn fields(&self) -> Option<&Attributes> {
        self.attributes.as_ref().or_else(|| self.linked_shape.get())
    }

    /// What each element of a `list`, `set` or `map` is.
    pub fn element(&self) -> Option<&Attribute> {
        self.element.as_deref()
    }

    /// The attribute that describes what lies one step below this one.
    pub fn below(&self, step: &Step) -> Option<&Attribute> {
        match (self.kind, step) {
            (Kind::Object | Kind::Single, Step::Index(_)) => Some(self),
            (Kind::Object | Kind::Single, Step::Name(name)) => self.fields()?.get(name),
            _ => self.element(),
        }
    }

    pub fn is_secret(&self) -> bool {
        self.secret || self.unread == Some(Unread::Secret)
    }

    /// Whether this is one of several alternative blocks, of which a response fills just one. Such a block matters even
    /// when it is empty.
    pub fn is_variant(&self) -> bool {
        self.when.is_some() && matches!(self.kind, Kind::Object | Kind::Single)
    }

    /// Why two unequal values mean the same, if this attribute has a rule for that.
    pub fn equivalence(&self, stored: &Value, live: &Value) -> Option<&'static str> {
        self.same.as_ref().and_then(|same| (same.function)(stored, live))
    }

    /// Whether the resource with these stored attributes manages only the members that it lists here.
    pub fn is_subset_in(&self, resource: &Value) -> bool {
        self.subset && self.full_if.as_ref().is_none_or(|switch| is_unset(&resource[switch]))
    }

    pub fn has_equivalence(&self) -> bool {
        self.same.is_some()
    }

    /// The definition that matches a stored value's shape, where provider versions differ.
    pub fn suiting(&self, stored: &Value) -> &Attribute {
        match &self.alternative {
            Some(alternative) if !self.fits(stored) && alternative.fits(stored) => alternative,
            _ => self,
        }
    }

    /// Whether a value has this attribute's type, all the way down.
    pub fn fits(&self, value: &Value) -> bool {
        let element_fits = |item| self.element().is_none_or(|element| element.fits(item));
        let field_fits = |(name, member): (&String, &Value)| {
            self.fields().and_then(|fields| fields.get(name)).is_none_or(|field| field.fits(member))
        };
        match (self.kind, value) {
            (_, Value::Null) | (Kind::String, Value::String(_)) => true,
            (Kind::Bool, Value::Bool(_)) | (Kind::Number, Value::Number(_)) => true,
            _ if is_sealed(value) => true,
            (Kind::Json, Value::String(text)) => text.is_empty() || serde_json::from_str::<IgnoredAny>(text).is_ok(),
            (Kind::List | Kind::Set, Value::Array(items)) => items.iter().all(element_fits),
            (Kind::Map, Value::Object(members)) => members.values().all(element_fits),
            (Kind::Object | Kind::Single, Value::Object(members)) => members.iter().all(field_fits),
            (Kind::Object | Kind::Single, Value::Array(items)) => {
                items.len() <= 1 && items.iter().all(|item| self.fits(item))
            }
            _ => false,
        }
    }

    /// Whether a value means the same as null: it is empty, it is the default, or it contains only such values.
    pub fn is_vacant(&self, value: &Value) -> bool {
        let is_field_vacant =
            |(name, member): (&String, &Value)| match self.fields().and_then(|fields| fields.get(name)) {
                Some(field) => field.unread.is_some() || field.noise.is_some() || field.is_vacant(member),
                None => is_unset(member),
            };
        match (self.kind, value) {
            (Kind::Object | Kind::Single, Value::Object(members)) => {
                !self.is_variant() && members.iter().all(is_field_vacant)
            }
            (Kind::Object | Kind::Single, Value::Array(items)) => items.iter().all(|item| self.is_vacant(item)),
            _ if self.default.as_ref() == Some(value) => true,
            (Kind::Json, Value::String(text)) => {
                text.is_empty() || embedded_json(text).is_some_and(|json| is_empty(&json))
            }
            // Where the default is `true` or 5, a `false` or 0 was chosen.
            _ if self.default.as_ref().is_some_and(|default| !is_unset(default)) => is_empty(value),
            _ if self.false_is_set => is_empty(value),
            (Kind::Map, Value::Object(members)) => members.is_empty(),
            _ => is_unset(value),
        }
    }

    /// Converts a projected value to the form that a state stores. Attributes that the service did not return take
    /// their defaults. Objects take the names and nesting of `like`, a value of this attribute from the same state.
    pub fn storable(&self, projected: &Value, like: &Value) -> Value {
        let example = match like {
            Value::Array(items) => items.first(),
            Value::Object(members) if self.kind == Kind::Map => members.values().next(),
            other => Some(other),
        };
        let example = example.unwrap_or(&Value::Null);
        let element =
            |item| self.element().map_or_else(|| Value::clone(item), |element| element.storable(item, example));
        match (self.kind, projected, self.fields()) {
            (Kind::Object | Kind::Single, _, Some(fields)) => {
                let is_listed = if like.is_null() { self.kind == Kind::Single } else { like.is_array() };
                let object = Some(projected.get(0).unwrap_or(projected)).filter(|object| object.is_object());
                let object = object.map(|object| fields.storable(object, example));
                if is_listed { object.into_iter().collect() } else { object.unwrap_or_default() }
            }
            (Kind::List | Kind::Set, Value::Array(items), _) => items.iter().map(element).collect(),
            // Terraform never stores null for a list of blocks.
            (Kind::List | Kind::Set, Value::Null, _) if self.block => Value::Array(Vec::new()),
            (Kind::Map, Value::Object(members), _) => members.iter().map(|(key, item)| (key, element(item))).collect(),
            _ => in_scalar_type_of(like, projected),
        }
    }

    fn visit<'a, 'v>(
        &'a self,
        value: &'v Value,
        at: &mut Path,
        visit: &mut impl FnMut(&Path, &'a Attribute, &'v Value),
    ) {
        visit(at, self, value);
        let children: Vec<(Step, &Value)> = match value {
            Value::Array(items) => items.iter().enumerate().map(|(index, item)| (Step::Index(index), item)).collect(),
            Value::Object(members) => members.iter().map(|(name, item)| (Step::Name(name.clone()), item)).collect(),
            _ => return,
        };
        for (step, child) in children.into_iter().filter(|(_, child)| !child.is_null()) {
            if let Some(attribute) = self.below(&step) {
                at.push(step);
                attribute.visit(child, at, visit);
                at.pop();
            }
        }
    }
}

/// Provider versions can differ on whether a value is text, so a scalar keeps the type that the state gave it.
fn in_scalar_type_of(like: &Value, projected: &Value) -> Value {
    let converted = match (like, projected) {
        (Value::String(_), Value::Bool(_) | Value::Number(_)) => scalar_text(projected).map(Value::from),
        (Value::Bool(_), Value::String(text)) => text.parse().ok().map(Value::Bool),
        (Value::Number(_), Value::String(text)) => text.parse().ok().map(Value::Number),
        _ => None,
    };
    converted.unwrap_or_else(|| projected.clone())
}

impl Attributes {
    pub fn get(&self, name: &str) -> Option<&Attribute> {
        self.0.get(name)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &Attribute)> {
        self.0.iter()
    }

    /// The attribute that describes a path. For a path into JSON text, that is the attribute which holds the text.
    pub fn at(&self, path: &Path) -> Option<&Attribute> {
        let descend =
            |attribute, step| Attribute::below(attribute, step).or((attribute.kind == Kind::Json).then_some(attribute));
        path.steps().iter().skip(1).try_fold(self.get(path.attribute())?, descend)
    }

    /// Calls `visit` for each value in `values` that an attribute describes, at any depth.
    pub fn visit<'a, 'v>(&'a self, values: &'v Value, mut visit: impl FnMut(&Path, &'a Attribute, &'v Value)) {
        for (name, value) in values.as_object().into_iter().flatten().filter(|(_, value)| !is_empty(value)) {
            if let Some(attribute) = self.get(name) {
                attribute.suiting(value).visit(value, &mut Path::name(name), &mut visit);
            }
        }
    }

    pub fn secret_paths(&self, values: &Value) -> Vec<Path> {
        let mut paths = Vec::new();
        self.visit(values, |path, attribute, _| {
            if attribute.is_secret() {
                paths.push(path.clone());
            }
        });
        paths
    }

    /// The paths of the computed fields below the top level.
    pub fn nested_computed_paths(&self, values: &Value) -> Vec<Path> {
        let mut paths = Vec::new();
        self.visit(values, |path, attribute, _| {
            if attribute.computed && matches!(path.steps(), [_, .., Step::Name(_)]) {
                paths.push(path.clone());
            }
        });
        paths
    }

    /// See [`Attribute::storable`].
    pub fn storable(&self, projected: &Value, like: &Value) -> Value {
        let names: Vec<&String> = match like.as_object() {
            Some(members) => members.keys().collect(),
            None => self.iter().filter(|(_, attribute)| !attribute.legacy).map(|(name, _)| name).collect(),
        };
        let value_of = |name: &String| {
            let Some(attribute) = self.get(name) else { return projected[name].clone() };
            let known = projected.get(name).or(attribute.default.as_ref()).unwrap_or(&Value::Null);
            attribute.suiting(&like[name]).storable(known, &like[name])
        };
        let mut members: Map<String, Value> = names.into_iter().map(|name| (name.clone(), value_of(name))).collect();
        members.sort_keys();
        members.into()
    }
}

impl<'de> Deserialize<'de> for Attributes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let parse = |(name, entry): (String, toml::Value)| {
            let attribute = match entry {
                toml::Value::String(_) => entry.try_into().map(|kind| Attribute { kind, ..Attribute::default() }),
                table => table.try_into(),
            };
            match attribute {
                Ok(attribute) => Ok((name, attribute)),
                Err(error) => Err(serde::de::Error::custom(format!("attribute `{name}`: {error}"))),
            }
        };
        toml::Table::deserialize(deserializer)?.into_iter().map(parse).collect::<Result<_, _>>().map(Self)
    }
}
