//! Checks stored values against a schema. This is stricter than Terraform, which converts some types and drops others.

use std::collections::HashSet;

use super::{Block, ResourceSchema, Type, elements};
use crate::hint::{Hint, Hinted};
use crate::state::Resource;
use crate::value::{Path, Step, Value, kind_name};

/// Something that the provider's schema does not allow. It never quotes a value, which could be a secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SchemaFlaw {
    #[error("the installed provider is older than this import needs")]
    ProviderTooOld,
    #[error("the provider has no `{0}`")]
    UnknownName(Path),
    #[error("`{0}` is required")]
    Required(Path),
    #[error("`{0}` is write-only, so the state cannot hold a value for it")]
    WriteOnly(Path),
    #[error("`{path}` takes {wanted}, not {found}")]
    WrongType { path: Path, wanted: &'static str, found: &'static str },
    #[error("the set `{0}` has one member twice")]
    RepeatedMember(Path),
}

impl Hinted for SchemaFlaw {
    fn hint(&self) -> Option<Hint> {
        matches!(self, Self::ProviderTooOld).then_some(Hint::ImportViaProvider)
    }
}

impl ResourceSchema {
    /// The first flaw of each attribute that differs from `old`, which is `None` for an import.
    ///
    /// A resource of an older schema version is legal, and has a shape that this schema does not describe.
    pub fn flaws(&self, resource: &Resource, old: Option<&Resource>) -> Vec<SchemaFlaw> {
        if old.is_none() && resource.schema_version > self.version {
            return vec![SchemaFlaw::ProviderTooOld];
        }
        if resource.schema_version != self.version {
            return Vec::new();
        }
        // An import has no value for what the service never returns, whether that is required or not.
        let checker = Checker { demands_required: old.is_some() };
        let before = old.map_or(&Value::Null, Resource::attributes);
        let attributes = resource.attributes().as_object().into_iter().flatten();
        let changed = attributes.filter(|(name, value)| before[name] != **value);
        changed.filter_map(|(name, value)| checker.field(&self.block, &Path::default(), name, value).err()).collect()
    }
}

impl ResourceSchema {
    /// Each stored name, at any depth, that this schema lacks.
    pub fn unknown_paths(&self, attributes: &Value) -> Vec<Path> {
        let mut found = Vec::new();
        collect_unknown(&self.block, &Path::default(), attributes, &mut found);
        found
    }

    /// Whether all other values have this schema's types.
    pub fn fits_without(&self, attributes: &Value, unknown: &[Path]) -> bool {
        let (checker, mut kept) = (Checker { demands_required: true }, attributes.clone());
        unknown.iter().all(|path| path.remove(&mut kept).is_ok())
            && self.block.0.keys().all(|name| checker.field(&self.block, &Path::default(), name, &kept[name]).is_ok())
    }
}

fn collect_unknown(block: &Block, at: &Path, object: &Value, found: &mut Vec<Path>) {
    for (name, value) in object.as_object().into_iter().flatten() {
        let path = || at.join(Step::Name(name.clone()));
        match block.field(name).map(|field| &field.kind) {
            None => found.push(path()),
            Some(kind) if value.is_array() || value.is_object() => collect_unknown_in(kind, &path(), value, found),
            Some(_) => {}
        }
    }
}

fn collect_unknown_in(kind: &Type, at: &Path, value: &Value, found: &mut Vec<Path>) {
    match kind {
        Type::Object(block) => collect_unknown(block, at, value, found),
        Type::List(element) | Type::Set(element) | Type::Map(element) => {
            let nested = elements(value).filter(|(_, item)| item.is_array() || item.is_object());
            nested.for_each(|(step, item)| collect_unknown_in(element, &at.join(step), item, found));
        }
        _ => {}
    }
}

struct Checker {
    demands_required: bool,
}

impl Checker {
    fn field(&self, block: &Block, block_path: &Path, name: &str, value: &Value) -> Result<(), SchemaFlaw> {
        let path = block_path.join(Step::Name(name.to_owned()));
        match block.field(name) {
            None => Err(SchemaFlaw::UnknownName(path)),
            Some(field) if field.is_write_only && value.is_null() => Ok(()),
            Some(field) if field.is_write_only => Err(SchemaFlaw::WriteOnly(path)),
            Some(field) if field.is_required && value.is_null() && self.demands_required => {
                Err(SchemaFlaw::Required(path))
            }
            Some(field) => self.value(&field.kind, path, value),
        }
    }

    fn value(&self, kind: &Type, path: Path, value: &Value) -> Result<(), SchemaFlaw> {
        let wanted = match (kind, value) {
            // Null fits every type. `[null]` is how older providers store a block with nothing in it.
            (_, Value::Null)
            | (Type::Dynamic, _)
            | (Type::String, Value::String(_))
            | (Type::Number, Value::Number(_))
            | (Type::Bool, Value::Bool(_)) => return Ok(()),
            (Type::Tuple(kinds), Value::Array(items)) if kinds.len() == items.len() => {
                let mut typed = kinds.iter().zip(elements(value));
                return typed.try_for_each(|(kind, (step, item))| self.value(kind, path.join(step), item));
            }
            (Type::Set(_), Value::Array(items)) if items.iter().collect::<HashSet<_>>().len() < items.len() => {
                return Err(SchemaFlaw::RepeatedMember(path));
            }
            (Type::List(element) | Type::Set(element), Value::Array(_)) | (Type::Map(element), Value::Object(_)) => {
                return elements(value).try_for_each(|(step, item)| self.value(element, path.join(step), item));
            }
            (Type::Object(block), Value::Object(members)) => {
                return members.iter().try_for_each(|(name, member)| self.field(block, &path, name, member));
            }
            (Type::String, _) => "text",
            (Type::Number, _) => "a number",
            (Type::Bool, _) => "a boolean",
            (Type::Tuple(_), _) => "a list of fixed length",
            (Type::List(_) | Type::Set(_), _) => "a list",
            (Type::Map(_) | Type::Object(_), _) => "an object",
        };
        Err(SchemaFlaw::WrongType { path, wanted, found: kind_name(value) })
    }
}
