//! Natural keys: the attributes, such as a name, by which an object can be recognised when its ID is lost.
//!
//! This is the only definition of when two keys are equal. Stored, planned and live attributes all go through it.

use std::collections::HashMap;

use crate::catalog::{Attribute, Object, ResourceType};
use crate::value::{Path, Step, Value, is_empty, scalar_text};

/// The value of one of a type's keys. Case, and the order within a list, make no difference.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct NaturalKey {
    /// Which of the type's keys this is.
    pub position: usize,
    /// For each attribute of the key, its sorted texts.
    parts: Vec<Vec<String>>,
}

impl NaturalKey {
    /// The keys of an object, in the order in which they should be tried.
    ///
    /// A key is left out if part of it is `unknown`, or if all its attributes are empty. A key with no attributes is
    /// kept: it says that the parent has only one such object.
    pub fn all(resource_type: &ResourceType, attributes: &Value, unknown: &[Path]) -> Vec<Self> {
        let is_variant = |path: &Path| resource_type.attributes.at(path).is_some_and(Attribute::is_variant);
        let is_unknown = |path: &Path| {
            unknown.iter().any(|other| path.starts_with(other) || other.starts_with(path) && !is_variant(path))
        };
        let mut keys = Vec::new();
        for (position, paths) in resource_type.keys.iter().enumerate() {
            let parts: Vec<Vec<String>> = paths.iter().map(|path| texts_at(resource_type, attributes, path)).collect();
            if !paths.iter().any(is_unknown) && (parts.is_empty() || parts.iter().any(|part| !part.is_empty())) {
                keys.push(Self { position, parts });
            }
        }
        keys
    }

    /// What two objects with this key have in common, such as `same name and type`.
    pub(super) fn describe(&self, resource_type: &ResourceType) -> String {
        let paths = resource_type.keys.get(self.position).into_iter().flatten().zip(&self.parts);
        let names: Vec<String> = paths.filter(|(_, part)| !part.is_empty()).map(|(path, _)| path.to_string()).collect();
        match names.split_last() {
            None => "the only one of its kind".to_owned(),
            Some((last, [])) => format!("same {last}"),
            Some((last, others)) => format!("same {} and {last}", others.join(", ")),
        }
    }
}

fn texts_at(resource_type: &ResourceType, attributes: &Value, path: &Path) -> Vec<String> {
    let mut value = path.steps().iter().fold(attributes, |outer, step| match step {
        // A block may be stored as an object, or as a list of one.
        Step::Name(name) => &outer.get(0).unwrap_or(outer)[name],
        Step::Index(index) => outer.get(index).unwrap_or(outer),
    });
    // Of alternative blocks, what counts is which one is there, and not the text that people edit in it.
    if resource_type.attributes.at(path).is_some_and(Attribute::is_variant) {
        return Vec::from_iter(value.get(0).unwrap_or(value).is_object().then(|| path.to_string()));
    }
    if is_empty(value)
        && let Some(default) = resource_type.attributes.at(path).and_then(|attribute| attribute.default.as_ref())
    {
        value = default;
    }
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let texts = items.iter().filter_map(scalar_text).filter(|text| !text.is_empty());
    let mut texts: Vec<String> = texts.map(str::to_lowercase).collect();
    texts.sort();
    texts
}

/// Which live objects a search may return.
#[derive(Clone, Copy)]
pub(super) enum Among {
    All,
    /// Those that no open state is bound to.
    Free,
}

/// The live objects of one type under one parent, by key.
#[derive(Default)]
pub(super) struct KeyIndex {
    all: HashMap<NaturalKey, Vec<Object>>,
    free: HashMap<NaturalKey, Vec<Object>>,
}

impl KeyIndex {
    pub fn add(&mut self, object: &Object, keys: Vec<NaturalKey>, is_free: bool) {
        for key in keys {
            if is_free {
                self.free.entry(key.clone()).or_default().push(object.clone());
            }
            self.all.entry(key).or_default().push(object.clone());
        }
    }

    /// The first of these keys that any object has, and the objects that have it.
    pub fn find<'k>(&self, keys: &'k [NaturalKey], among: Among) -> Option<(&'k NaturalKey, &[Object])> {
        let objects = match among {
            Among::All => &self.all,
            Among::Free => &self.free,
        };
        keys.iter().find_map(|key| Some((key, objects.get(key)?.as_slice())))
    }
}
