//! The relations of a tenant or an object. They follow from the catalog's parents and references, and the guide names
//! the usual ones and puts them first.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::guide::{Guide, Named};
use super::{Origin, types_of};
use crate::catalog::{Attribute, Attributes, ResourceType};

#[derive(Clone)]
pub struct Relation {
    pub name: String,
    pub(super) way: Way,
}

#[derive(Clone)]
pub(super) enum Way {
    /// The objects of these types directly below the origin. The types hold one kind of object.
    Children(Vec<&'static ResourceType>),
    /// The objects of these types that hold the origin's ID.
    Referrers(Vec<&'static ResourceType>),
    Guided(&'static Named),
}

impl PartialEq for Relation {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Origin {
    pub(super) fn relations(&self) -> Vec<Relation> {
        let own = self.object().map(|object| object.resource_type);
        let starts_here = |named: &&Named| match (&named.from, own) {
            (Some(from), Some(own)) => own.is_one_of(std::slice::from_ref(from)),
            (from, own) => from.is_none() && own.is_none(),
        };
        let (mut derived, mut relations) = (self.derived(), Vec::new());
        for named in Guide::of(self.tenant().service).relations.iter().filter(starts_here) {
            let is_same = |way: &Way| way.types().iter().any(|found| found.is_one_of(named.of.as_slice()));
            let same = derived.iter().position(is_same).map(|at| derived.remove(at));
            derived.retain(|way| !way.types().iter().any(|found| found.is_one_of(&named.replaces)));
            let way = if named.has_own_source() { Some(Way::Guided(named)) } else { same };
            relations.extend(way.map(|way| Relation { name: named.name.clone(), way }));
        }
        relations.extend(derived.into_iter().map(|way| Relation { name: way.name(own), way }));
        relations
    }

    pub(super) fn relation(&self, name: &str) -> Option<Relation> {
        self.relations().into_iter().find(|relation| relation.name == name)
    }

    fn derived(&self) -> Vec<Way> {
        let own = self.object().map(|object| object.resource_type);
        // A type that manages a whole list says nothing that the type of its members does not.
        let types = types_of(self.tenant()).filter(|found| found.covers.is_none());
        let is_child = |found: &ResourceType| match (&found.parent, own) {
            (Some(parent), Some(own)) => own.is_one_of(found.targets_of(parent)),
            (None, None) => found.is_listable() || found.locating.is_empty(),
            _ => false,
        };
        let is_referrer = |found: &'static ResourceType| {
            let can_be_found = found.is_listable() || found.locating.is_empty();
            let is_named = |own: &ResourceType| own.has_own_id() && !own.is_container();
            can_be_found
                && own.filter(|own| is_named(own)).is_some_and(|own| !referring_attributes(found, own).is_empty())
        };
        let children = by_kind(types.clone().filter(|found| is_child(found))).map(Way::Children);
        children.chain(by_kind(types.filter(|found| is_referrer(found))).map(Way::Referrers)).collect()
    }
}

fn by_kind(types: impl Iterator<Item = &'static ResourceType>) -> impl Iterator<Item = Vec<&'static ResourceType>> {
    let mut kinds: IndexMap<String, Vec<&ResourceType>> = IndexMap::new();
    types.for_each(|found| kinds.entry(words(found, &found.object)).or_default().push(found));
    kinds.sort_keys();
    kinds.into_values()
}

/// The top-level attributes of `holder` that can name an object of `named`, other than as what it lies in.
pub(super) fn referring_attributes(holder: &'static ResourceType, named: &ResourceType) -> Vec<&'static str> {
    fn refers(attribute: &Attribute, named: &ResourceType, seen: &mut HashSet<*const Attributes>) -> bool {
        let fields = attribute.fields().filter(|fields| seen.insert(std::ptr::from_ref(*fields)));
        let mut inner =
            fields.into_iter().flat_map(Attributes::iter).map(|(_, field)| field).chain(attribute.element());
        named.is_one_of(&attribute.refers_to) || inner.any(|inner| refers(inner, named, seen))
    }
    let is_outer = |name: &String| holder.locating.contains(name) && *name != holder.identity.attribute;
    let candidates = holder.attributes.iter().filter(|(name, it)| !it.legacy && it.unread.is_none() && !is_outer(name));
    candidates.filter(|(_, it)| refers(it, named, &mut HashSet::new())).map(|(name, _)| name.as_str()).collect()
}

impl Named {
    fn has_own_source(&self) -> bool {
        self.list.is_some() || self.field.is_some() || self.chain.is_some() || self.tree.is_some()
    }
}

impl Way {
    fn types(&self) -> &[&'static ResourceType] {
        match self {
            Self::Children(types) | Self::Referrers(types) => types,
            Self::Guided(_) => &[],
        }
    }

    /// `scopes` below an authorization server, and `used by policy rules`.
    fn name(&self, origin: Option<&ResourceType>) -> String {
        let Some(first) = self.types().first() else { return String::new() };
        let kind = words(first, &first.object);
        let kind = if first.is_listable() { plural(&kind) } else { kind };
        match (self, origin) {
            (Self::Referrers(_), _) => format!("used by {kind}"),
            (_, Some(own)) => kind.strip_prefix(&(words(own, &own.object) + " ")).unwrap_or(&kind).to_owned(),
            (_, None) => kind,
        }
    }
}

/// `group rule` for `okta_group_rule`.
pub(super) fn words(resource_type: &ResourceType, name: &str) -> String {
    let own = name.strip_prefix(resource_type.service.provider()).and_then(|rest| rest.strip_prefix('_'));
    own.unwrap_or(name).replace('_', " ")
}

fn plural(words: &str) -> String {
    match words.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o'])) {
        Some(stem) => format!("{stem}ies"),
        None if words.ends_with("ss") => format!("{words}es"),
        None if words.ends_with('s') => words.to_owned(),
        None => format!("{words}s"),
    }
}
