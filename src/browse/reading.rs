//! Finds objects for one page. A read that is pending or has failed leaves a part of the page out, and never all of it.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;

use super::relations::words;
use super::{Origin, Page, types_of};
use crate::catalog::{self, Locator, Object, Reader, ResourceType};
use crate::inspect::{Inspector, LiveObject};
use crate::tenant::{Failure, FailureKind, Halt, Need, Request, Tenant};
use crate::value::text::counted;
use crate::value::{Masked, Value};

/// No page reads one list for each of more objects than this.
const MOST_PARENTS: usize = 5_000;

pub(super) struct Reading<'a> {
    pub inspector: Inspector<'a>,
    needs: RefCell<Vec<Need>>,
    /// For each thing that could not be read, the first reason and how often it happened.
    failures: RefCell<IndexMap<String, (String, usize)>>,
}

/// A live object. Nothing in it is masked.
#[derive(Clone)]
pub(super) struct Found {
    pub resource_type: &'static ResourceType,
    pub tenant: Tenant,
    pub object: Object,
}

impl Found {
    pub fn handle(&self) -> LiveObject {
        LiveObject {
            resource_type: self.resource_type,
            tenant: self.tenant.clone(),
            locator: self.object.locator.clone(),
        }
    }

    pub fn origin(&self) -> Origin {
        Origin::Object(self.handle())
    }
}

impl<'a> Reading<'a> {
    pub fn new(inspector: Inspector<'a>) -> Self {
        Self { inspector, needs: RefCell::default(), failures: RefCell::default() }
    }

    pub fn finish(self, page: Page) -> (Masked<Page>, Vec<Need>) {
        let gap = |(what, (reason, count))| match count {
            1 => format!("Could not read {what}: {reason}"),
            _ => format!("Could not read {what}, {}: {reason}", counted(count, "time")),
        };
        let gaps = self.failures.into_inner().into_iter().map(gap).collect();
        (self.inspector.secrets.mask(Page { gaps, ..page }), self.needs.into_inner())
    }

    /// The result if there is one. Otherwise the page asks for it, or says that it lacks it.
    pub fn settle<T>(&self, what: &str, result: Result<T, Halt>) -> Option<T> {
        match result {
            Ok(value) => return Some(value),
            Err(Halt::Pending(needs)) => self.needs.borrow_mut().extend(needs),
            Err(Halt::Unreadable(failure)) => self.fail(what, failure.message),
        }
        None
    }

    /// The same for something that only adds to a row, so that its failure leaves no gap.
    pub fn attempt<T>(&self, result: Result<T, Halt>) -> Option<T> {
        match result {
            Err(Halt::Unreadable(_)) => None,
            other => self.settle("", other),
        }
    }

    pub fn fail(&self, what: &str, reason: String) {
        self.failures.borrow_mut().entry(what.to_owned()).or_insert((reason, 0)).1 += 1;
    }

    pub fn reader<'r>(&'r self, found: &'r Found) -> Reader<'r> {
        self.inspector.reader(found.resource_type, &found.tenant)
    }

    /// The whole object, which a list may give only in part.
    pub fn whole(&self, object: &LiveObject) -> Option<Found> {
        let LiveObject { resource_type, tenant, locator } = object;
        let read = self.inspector.reader(resource_type, tenant).object(locator).and_then(|it| it.ok_or_else(gone));
        let object = self.settle(&format!("the {}", words(resource_type, &resource_type.object)), read)?;
        Some(Found { resource_type, tenant: tenant.clone(), object })
    }

    /// Every object of these types in the origin's tenant or environment. For a type with a parent, this reads one list
    /// for each possible parent.
    pub fn everywhere(&self, origin: &Origin, types: &[&'static ResourceType]) -> Vec<Found> {
        let mut found = Vec::new();
        for &resource_type in types {
            let parent = resource_type.parent.as_ref().map_or(&[][..], |name| resource_type.targets_of(name));
            let mut parents = of_kind(origin.tenant(), parent);
            // A parent lies further out, which also ends the recursion.
            parents.retain(|parent| parent.locating.len() < resource_type.locating.len());
            if parents.iter().all(|parent| parent.is_container()) {
                found.extend(self.under(origin, resource_type));
            } else {
                let what = format!("each {}", words(resource_type, &resource_type.object));
                let parents = self.within_limit(&what, self.everywhere(origin, &parents));
                found.extend(parents.iter().flat_map(|parent| self.under(&parent.origin(), resource_type)));
            }
        }
        distinct(found)
    }

    pub fn within_limit<T>(&self, what: &str, parents: Vec<T>) -> Vec<T> {
        if parents.len() <= MOST_PARENTS {
            return parents;
        }
        self.fail(
            what,
            format!(
                "that takes {} reads, and the limit is {MOST_PARENTS}; look at one object at a time",
                parents.len()
            ),
        );
        Vec::new()
    }

    /// The objects of a type directly below the origin, or its one setting of that type.
    pub fn under(&self, origin: &Origin, resource_type: &'static ResourceType) -> Vec<Found> {
        let (tenant, known) = (origin.tenant(), origin.place_for(resource_type).to_attributes());
        let reader = self.inspector.reader(resource_type, tenant);
        let place = if resource_type.is_listable() {
            resource_type.locate_siblings(&known)
        } else {
            resource_type.locate(&known)
        };
        let objects = match place {
            Ok(place) if resource_type.is_listable() => reader.objects_under(&place).and_then(|it| it.ok_or_else(gone)),
            Ok(place) => reader.object(&place).map(Vec::from_iter),
            Err(name) => Err(unavailable(format!("the tenant lists them only for a given `{name}`"))),
        };
        let objects = self.settle(&format!("each {}", words(resource_type, &resource_type.object)), objects);
        objects.into_iter().flatten().map(|object| Found { resource_type, tenant: tenant.clone(), object }).collect()
    }

    /// The items of one of the guide's lists.
    pub fn items(&self, origin: &Origin, list: &str, envelope: Option<&str>) -> Result<Vec<Arc<Value>>, Halt> {
        let (tenant, mut path) = (origin.tenant(), list.to_owned());
        let place = origin.object().into_iter().flat_map(|object| object.locator.iter());
        for (name, value) in origin.id().map(|id| ("id", id)).into_iter().chain(place) {
            // It may go into a filter, where only a true ID is sure to stay one word.
            if !catalog::looks_like_id(tenant.service, value) {
                return Err(unavailable(format!("`{name}` does not have the form of an ID")));
            }
            path = path.replace(&format!("{{{name}}}"), value);
        }
        Ok(self.inspector.answers.list(Request::list(tenant, path, envelope))?.ok_or_else(gone)?.values().collect())
    }

    /// A listed item as an object of whichever of these types fits it.
    pub fn as_object(&self, origin: &Origin, kinds: &[String], body: &Arc<Value>) -> Option<Found> {
        let (tenant, types) = (origin.tenant(), of_kind(origin.tenant(), kinds));
        let fitting = types.iter().filter(|it| self.inspector.reader(it, tenant).is_of_type(body));
        let resource_type = *fitting.min_by_key(|it| it.is_passed_over()).or(types.first())?;
        let locator = place_of(origin, resource_type, &self.inspector.reader(resource_type, tenant).id_of(body)?)?;
        Some(Found { resource_type, tenant: tenant.clone(), object: Object { locator, body: Arc::clone(body) } })
    }

    /// The object that an ID names. `None` if it is gone, or cannot be looked up from the origin.
    pub fn look_up(&self, origin: &Origin, kinds: &[String], id: &str) -> Result<Option<Found>, Halt> {
        let (tenant, mut tried) = (origin.tenant(), HashSet::new());
        if !catalog::looks_like_id(tenant.service, id) {
            return Ok(None);
        }
        for resource_type in of_kind(tenant, kinds).into_iter().filter(|it| it.has_own_id() && tried.insert(&it.object))
        {
            let Some(place) = place_of(origin, resource_type, id) else { continue };
            if let Some(object) = self.inspector.reader(resource_type, tenant).object(&place)? {
                let best = self.as_object(origin, std::slice::from_ref(&resource_type.object), &object.body);
                return Ok(best.or(Some(Found { resource_type, tenant: tenant.clone(), object })));
            }
        }
        Ok(None)
    }
}

fn of_kind(tenant: &Tenant, kinds: &[String]) -> Vec<&'static ResourceType> {
    types_of(tenant).filter(|found| found.is_one_of(kinds)).collect()
}

fn place_of(origin: &Origin, resource_type: &ResourceType, id: &str) -> Option<Locator> {
    resource_type
        .locate(&origin.place_for(resource_type).with(&resource_type.identity.attribute, id).to_attributes())
        .ok()
}

/// Several types can list one object. The one that a search for unmanaged objects uses describes it best.
pub(super) fn distinct(objects: Vec<Found>) -> Vec<Found> {
    let mut by_key = IndexMap::new();
    for found in objects {
        let known = by_key
            .entry(found.resource_type.key_of(&found.tenant, &found.object.locator))
            .or_insert_with(|| found.clone());
        if known.resource_type.is_passed_over() && !found.resource_type.is_passed_over() {
            *known = found;
        }
    }
    by_key.into_values().collect()
}

pub(super) fn gone() -> Halt {
    unavailable("the tenant does not have it, or no longer".to_owned())
}

fn unavailable(message: String) -> Halt {
    Halt::Unreadable(Failure::new(FailureKind::Unavailable, message))
}
