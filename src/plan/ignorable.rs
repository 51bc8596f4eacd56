//! Finds the narrowest path that `ignore_changes` both accepts and obeys.
//!
//! The tools accept `map.key`, `object["name"]` and an index that one side lacks, and then silently ignore nothing.
//! So a path goes only as deep as the type of each step is known.

use std::fmt;

use serde::Serialize;

use crate::catalog::{Attribute, Attributes, Kind, ResourceType};
use crate::state::terraform::schema::{ResourceSchema, Type};
use crate::state::terraform::{is_identifier, quote};
use crate::value::{Path, Pattern, Segment, Step, Value, embedded_json};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct IgnorePath {
    /// As it is written in the list.
    pub hcl: String,
    /// A sentence that says what else it hides, if the path is wider than what was asked for.
    pub also_hides: Option<String>,
}

/// What is known about the attributes of a resource type. The provider's schema wins over the catalog.
#[derive(Clone, Copy, Default)]
pub struct AttributeTypes<'a> {
    schema: Option<&'a ResourceSchema>,
    catalog: Option<&'a Attributes>,
}

/// The type of one value, from either source.
#[derive(Clone, Copy)]
enum KnownType<'a> {
    Schema(&'a Type),
    Catalog(&'a Attribute),
}

/// Why a path cannot go deeper.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Obstacle {
    Wildcard,
    Set,
    Text,
    OneSided,
    DynamicType,
    NoSchema,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Wildcard => "`ignore_changes` has no wildcards",
            Self::Set => "a set can only be ignored whole",
            Self::Text => "text can only be ignored whole",
            Self::OneSided => "a path does nothing unless both sides have what it leads through",
            Self::DynamicType => "its type is not fixed, and a path of the wrong form would do nothing",
            Self::NoSchema => "a narrower path needs the provider's schema, which an initialised project gives",
        })
    }
}

impl<'a> AttributeTypes<'a> {
    pub fn of(resource_type: Option<&'a ResourceType>, schema: Option<&'a ResourceSchema>) -> Self {
        Self { schema, catalog: resource_type.map(|known| &known.attributes) }
    }

    /// What to write so that everything that `pattern` covers is ignored. `sides` are the attributes as they are and
    /// as they would be. `is_configured` says whether the configuration sets a top-level attribute.
    pub fn ignorable(
        &self,
        pattern: &Pattern,
        sides: &[&Value],
        is_configured: impl Fn(&str) -> bool,
    ) -> Result<Vec<IgnorePath>, String> {
        let exact = |segment: &Segment| if let Segment::Exact(step) = segment { Some(step.clone()) } else { None };
        let prefix: Path = pattern.segments().iter().map_while(exact).collect();
        if !prefix.steps().is_empty() {
            self.require_ignorable(prefix.attribute(), sides, &is_configured)?;
            if prefix.steps().len() > 1 && self.is_nested_result(&prefix) {
                return Err(format!("only the provider sets `{prefix}`, so `ignore_changes` would do nothing for it"));
            }
            return Ok(vec![self.narrowest(&prefix, pattern, sides)]);
        }
        let mut paths = Vec::new();
        for name in sides.first().and_then(|side| side.as_object()).into_iter().flat_map(|members| members.keys()) {
            let is_covered = sides.iter().any(|side| covers_any(pattern, &mut Path::name(name), &side[name]));
            if is_covered && self.require_ignorable(name, sides, &is_configured).is_ok() {
                paths.push(self.narrowest(&Path::name(name), pattern, sides));
            }
        }
        if paths.is_empty() { Err(format!("`{pattern}` matches nothing that can be configured")) } else { Ok(paths) }
    }

    fn require_ignorable(
        &self,
        name: &str,
        sides: &[&Value],
        is_configured: impl Fn(&str) -> bool,
    ) -> Result<(), String> {
        let (exists, is_read_only) = match self.schema {
            Some(schema) => schema.block.field(name).map_or((false, false), |field| (true, field.is_read_only)),
            None => (
                sides.iter().any(|side| side.get(name).is_some()),
                self.catalog.and_then(|fields| fields.get(name)).is_some_and(|attribute| attribute.computed),
            ),
        };
        if !exists || !is_identifier(name) {
            return Err(format!("the resource has no attribute `{name}`"));
        }
        if (is_read_only || name == "id") && !is_configured(name) {
            return Err(format!("only the provider sets `{name}`, so `ignore_changes` would do nothing for it"));
        }
        Ok(())
    }

    /// Whether a nested value is one that the configuration cannot set.
    fn is_nested_result(&self, path: &Path) -> bool {
        let Some(schema) = self.schema else {
            return self.catalog.and_then(|fields| fields.at(path)).is_some_and(|attribute| attribute.computed);
        };
        let mut field = schema.block.field(path.attribute());
        let mut kind = field.map(|field| &field.kind);
        for step in path.steps().iter().skip(1) {
            kind = match (kind, step) {
                (Some(Type::List(element) | Type::Set(element) | Type::Map(element)), _) => Some(element),
                (Some(Type::Object(block)), Step::Name(name)) => {
                    field = block.field(name);
                    field.map(|field| &field.kind)
                }
                _ => return false,
            };
        }
        field.is_some_and(|field| field.is_read_only)
    }

    /// `prefix` is the part of the pattern before its first wildcard.
    fn narrowest(&self, prefix: &Path, pattern: &Pattern, sides: &[&Value]) -> IgnorePath {
        let name = prefix.attribute();
        let mut hcl = name.to_owned();
        let mut values: Vec<&Value> = sides.iter().map(|side| &side[name]).collect();
        let mut kind = match self.schema {
            Some(schema) => schema.block.field(name).map(|field| KnownType::Schema(&field.kind)),
            None => self.catalog.and_then(|fields| fields.get(name)).map(KnownType::Catalog),
        };
        let mut obstacle = (prefix.steps().len() < pattern.segments().len()).then_some(Obstacle::Wildcard);
        for step in prefix.steps().iter().skip(1) {
            match descend(kind, step, &values) {
                Ok((text, below)) => {
                    hcl.push_str(&text);
                    kind = below;
                    values = values.iter().map(|value| child(value, step)).collect();
                }
                Err(found) => {
                    obstacle = Some(found);
                    break;
                }
            }
        }
        let also_hides = match obstacle {
            // A wildcard below a plain value covers just that value.
            Some(Obstacle::Wildcard) if !values.iter().any(|value| has_parts(value)) => None,
            other => other.map(|why| format!("It hides every change to `{hcl}`, additions and removals too: {why}.")),
        };
        IgnorePath { hcl, also_hides }
    }
}

fn has_parts(value: &Value) -> bool {
    value.is_array() || value.is_object() || value.as_str().and_then(embedded_json).is_some()
}

/// How to write one more step, and the type that it leads to.
fn descend<'a>(
    kind: Option<KnownType<'a>>,
    step: &Step,
    values: &[&Value],
) -> Result<(String, Option<KnownType<'a>>), Obstacle> {
    if values.iter().any(|value| value.is_string()) {
        return Err(Obstacle::Text);
    }
    let member = |name: &str, below| match below {
        Some(_) if values.iter().all(|it| it.is_object()) && is_identifier(name) => Ok((format!(".{name}"), below)),
        _ => Err(Obstacle::OneSided),
    };
    let map_entry = |key: &str, below| {
        let is_map = values.iter().all(|value| value.is_object() || value.is_null());
        if is_map { Ok((format!("[{}]", quote(key)), below)) } else { Err(Obstacle::OneSided) }
    };
    match (kind.ok_or(Obstacle::NoSchema)?, step) {
        (KnownType::Schema(Type::Object(block)), Step::Name(name)) => {
            member(name, block.field(name).map(|field| KnownType::Schema(&field.kind)))
        }
        (KnownType::Schema(Type::Map(element)), Step::Name(key)) => map_entry(key, Some(KnownType::Schema(element))),
        (KnownType::Schema(Type::List(element)), Step::Index(index))
            if values.iter().all(|value| value.get(index).is_some()) =>
        {
            Ok((format!("[{index}]"), Some(KnownType::Schema(element))))
        }
        (KnownType::Schema(Type::Object(_) | Type::Map(_) | Type::List(_)), _) => Err(Obstacle::OneSided),
        (KnownType::Schema(Type::Set(_)), _) => Err(Obstacle::Set),
        (KnownType::Schema(_), _) => Err(Obstacle::DynamicType),
        (KnownType::Catalog(attribute), Step::Name(name)) => match attribute.kind {
            Kind::Map => map_entry(name, attribute.below(step).map(KnownType::Catalog)),
            Kind::Object | Kind::Single => member(name, attribute.below(step).map(KnownType::Catalog)),
            _ => Err(Obstacle::NoSchema),
        },
        // The catalog says whether order matters, not whether the provider declares a list or a set.
        (KnownType::Catalog(_), Step::Index(_)) => Err(Obstacle::NoSchema),
    }
}

fn child<'v>(value: &'v Value, step: &Step) -> &'v Value {
    match step {
        Step::Name(name) => &value[name],
        Step::Index(index) => &value[index],
    }
}

fn covers_any(pattern: &Pattern, at: &mut Path, value: &Value) -> bool {
    if pattern.covers(at) {
        return true;
    }
    let mut below = |step: Step, inner: &Value| {
        at.push(step);
        let is_covered = covers_any(pattern, at, inner);
        at.pop();
        is_covered
    };
    match value {
        Value::Array(items) => items.iter().enumerate().any(|(index, item)| below(Step::Index(index), item)),
        Value::Object(members) => members.iter().any(|(name, member)| below(Step::Name(name.clone()), member)),
        Value::String(text) => embedded_json(text).is_some_and(|json| covers_any(pattern, at, &json)),
        _ => false,
    }
}
