//! Indexes of where each URN is mentioned, so that a move or a new ID updates those places without scanning the stack.
//!
//! Mentions are only ever added. One may be out of date, so whoever follows it checks that the URN is still there.

use std::collections::HashMap;

use super::StackEntry;
use super::properties::is_reference;
use crate::value::splice::{Node, ShapeError};
use crate::value::{Path, Step, Value};

/// A field of an entry that names another entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum LinkField {
    Parent,
    ViewOf,
    /// Holds `URN::ID`.
    Provider,
    DeletedWith,
    Dependency(usize),
    ReplaceWith(usize),
    PropertyDependency {
        property: usize,
        index: usize,
    },
}

#[derive(Default)]
pub(super) struct Mentions {
    /// By URN: an entry's position, and its field.
    pub links: HashMap<String, Vec<(usize, LinkField)>>,
    /// By URN: an entry's position, and the path of a resource reference among its properties.
    pub references: HashMap<String, Vec<(usize, Path)>>,
}

impl Mentions {
    pub fn add_links(&mut self, position: usize, entry: &StackEntry) {
        for (field, urn) in entry.link_fields() {
            self.links.entry(urn.to_owned()).or_default().push((position, field));
        }
    }

    /// Records each resource reference in `value`, which is at `path` in the entry.
    pub fn add_references(&mut self, position: usize, path: &mut Path, value: &Value) {
        if is_reference(value) {
            if let Some(urn) = value["urn"].as_str() {
                self.references.entry(urn.to_owned()).or_default().push((position, path.clone()));
            }
            return;
        }
        let mut descend = |step, child| {
            path.push(step);
            self.add_references(position, path, child);
            path.pop();
        };
        match value {
            Value::Array(items) => items.iter().enumerate().for_each(|(at, item)| descend(Step::Index(at), item)),
            Value::Object(members) => members.iter().for_each(|(name, item)| descend(Step::Name(name.clone()), item)),
            _ => {}
        }
    }
}

impl LinkField {
    /// The field's text in the parsed entry.
    pub fn text(self, entry: &mut StackEntry) -> Option<&mut String> {
        match self {
            Self::Parent => Some(&mut entry.parent),
            Self::ViewOf => Some(&mut entry.view_of),
            Self::Provider => Some(&mut entry.provider),
            Self::DeletedWith => Some(&mut entry.deleted_with),
            Self::Dependency(index) => entry.dependencies.get_mut(index),
            Self::ReplaceWith(index) => entry.replace_with.get_mut(index),
            Self::PropertyDependency { property, index } => {
                entry.property_dependencies.get_index_mut(property)?.1.as_mut()?.get_mut(index)
            }
        }
    }

    /// The field in the entry's JSON.
    pub fn node<'n, 't>(self, entry: &'n mut Node<'t>) -> Result<&'n mut Node<'t>, ShapeError> {
        match self {
            Self::Parent => entry.member("parent"),
            Self::ViewOf => entry.member("viewOf"),
            Self::Provider => entry.member("provider"),
            Self::DeletedWith => entry.member("deletedWith"),
            Self::Dependency(index) => entry.member("dependencies")?.element(index),
            Self::ReplaceWith(index) => entry.member("replaceWith")?.element(index),
            Self::PropertyDependency { property, index } => {
                entry.member("propertyDependencies")?.element(property)?.element(index)
            }
        }
    }

    /// Splits the field's text into the URN and what follows it.
    pub fn split(self, text: &str) -> (&str, &str) {
        match self {
            Self::Provider => text.split_at(text.rfind("::").unwrap_or(0)),
            _ => (text, ""),
        }
    }
}

impl StackEntry {
    /// Every other entry that this one names, and the field that names it.
    pub(super) fn link_fields(&self) -> impl Iterator<Item = (LinkField, &str)> {
        let single = [
            (LinkField::Parent, &self.parent),
            (LinkField::Provider, &self.provider),
            (LinkField::ViewOf, &self.view_of),
            (LinkField::DeletedWith, &self.deleted_with),
        ];
        let dependencies = self.dependencies.iter().enumerate().map(|(at, urn)| (LinkField::Dependency(at), urn));
        let replace_with = self.replace_with.iter().enumerate().map(|(at, urn)| (LinkField::ReplaceWith(at), urn));
        let by_property = self.property_dependencies.values().enumerate().flat_map(|(property, urns)| {
            let urns = urns.iter().flatten().enumerate();
            urns.map(move |(index, urn)| (LinkField::PropertyDependency { property, index }, urn))
        });
        let fields = single.into_iter().chain(dependencies).chain(replace_with).chain(by_property);
        fields.map(|(field, text)| (field, field.split(text).0)).filter(|(_, urn)| !urn.is_empty())
    }
}

/// The resource reference at `path` in an entry's JSON, if there still is one to this URN.
pub(super) fn reference_at<'n, 't>(entry: &'n mut Node<'t>, path: &Path, urn: &str) -> Option<&'n mut Node<'t>> {
    let node = path.steps().iter().try_fold(entry, |node, step| match step {
        Step::Name(name) => node.member(name).ok(),
        Step::Index(index) => node.element(*index).ok(),
    })?;
    let value = node.value().ok()?;
    (is_reference(&value) && value["urn"] == urn).then_some(node)
}
