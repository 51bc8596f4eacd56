//! Objects in the tenant that no open state holds.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::conflicts::{covered_family, owns_whole_list};
use super::inventory::Family;
use super::{Finding, FindingView, Handle, Inspector, Inventory, LiveObject, Managed, Status, WarningKind, mask_for};
use crate::catalog::{self, Locator, Object, ObjectKey, Reader, ResourceType};
use crate::state::Dialect;
use crate::tenant::{Halt, Tenant, gather};
use crate::value::collect_texts;

/// One list to look through.
#[derive(Debug, Clone)]
pub struct Search {
    pub resource_type: &'static ResourceType,
    pub dialect: Dialect,
    pub tenant: Tenant,
    pub parent: Locator,
    /// The IDs that are managed as members of a list resource. `None` if such a resource owns the whole list.
    covered: Option<HashSet<String>>,
}

impl Search {
    /// Whether it costs one list for the tenant or environment, rather than one for each parent.
    pub fn is_top_level(&self) -> bool {
        let targets = self.resource_type.parent.as_ref().map(|parent| self.resource_type.targets_of(parent));
        let mut types = catalog::types(self.tenant.service, self.dialect).iter();
        targets.is_none_or(|targets| types.any(|found| found.is_container() && found.is_one_of(targets)))
    }
}

impl Inventory {
    /// The lists that may hold unmanaged objects: the tenant's own, and those under each parent that a state knows.
    pub fn searches(&self, tenant: &Tenant, dialect: Dialect) -> Vec<Search> {
        let mut by_type: HashMap<&str, (&ResourceType, Vec<Managed>)> = HashMap::new();
        for managed in self.managed() {
            if let Some((found, _)) = managed.known().filter(|(_, own)| *own == tenant && managed.locator().is_some()) {
                by_type.entry(&found.name).or_insert((found, Vec::new())).1.push(managed);
            }
        }
        let covered = self.covered();
        let mut searches = Vec::new();
        for resource_type in searchable(tenant, dialect) {
            let mut parents: IndexSet<Locator> =
                resource_type.locate_siblings(&crate::value::Value::Null).into_iter().collect();
            for (other, resources) in by_type.values() {
                parents.extend(
                    resources.iter().filter_map(|managed| place_under(resource_type, other, managed.locator()?)),
                );
            }
            parents.sort_by_cached_key(Locator::to_string);
            searches.extend(parents.into_iter().map(|parent| search(resource_type, dialect, tenant, parent, &covered)));
        }
        searches
    }

    /// The lists of the children of any one object, managed or not.
    pub fn searches_under(
        &self,
        tenant: &Tenant,
        dialect: Dialect,
        parent_type: &ResourceType,
        parent: &Locator,
    ) -> Vec<Search> {
        let covered = self.covered();
        let is_child = |found: &&ResourceType| {
            found.parent.as_ref().is_some_and(|name| parent_type.is_one_of(found.targets_of(name)))
        };
        let under = |found| Some(search(found, dialect, tenant, place_under(found, parent_type, parent)?, &covered));
        searchable(tenant, dialect).filter(is_child).filter_map(under).collect()
    }

    fn covered(&self) -> HashMap<Family, Option<HashSet<String>>> {
        let mut covered: HashMap<Family, Option<HashSet<String>>> = HashMap::new();
        for (managed, family) in self.managed().filter_map(|managed| Some((managed, covered_family(managed)?))) {
            let entry = covered.entry(family).or_insert_with(|| Some(HashSet::new()));
            if managed.known().is_some_and(|(found, _)| owns_whole_list(found)) {
                *entry = None;
            }
            let mut texts = Vec::new();
            collect_texts(managed.resource().attributes(), &mut texts);
            entry.iter_mut().for_each(|ids| ids.extend(texts.drain(..)));
        }
        covered
    }
}

fn searchable(tenant: &Tenant, dialect: Dialect) -> impl Iterator<Item = &'static ResourceType> + use<> {
    catalog::types(tenant.service, dialect).iter().filter(|found| found.discover && found.is_listable())
}

fn search(
    resource_type: &'static ResourceType,
    dialect: Dialect,
    tenant: &Tenant,
    parent: Locator,
    covered: &HashMap<Family, Option<HashSet<String>>>,
) -> Search {
    let covered =
        covered.get(&(tenant.clone(), &resource_type.name, parent.clone())).cloned().unwrap_or(Some(HashSet::new()));
    Search { resource_type, dialect, tenant: tenant.clone(), parent, covered }
}

/// Where objects of `wanted` would be, given an object that is their parent or that has the same parent.
fn place_under(wanted: &ResourceType, other: &ResourceType, locator: &Locator) -> Option<Locator> {
    let parent = wanted.parent.as_ref()?;
    let targets = wanted.targets_of(parent);
    let known = if other.is_one_of(targets) {
        locator.clone().with(parent, locator.get(&other.identity.attribute)?)
    } else {
        (locator.get(parent).is_some() && other.targets_of(parent) == targets).then(|| locator.clone())?
    };
    wanted.locate_siblings(&known.to_attributes()).ok()
}

impl<'a> Inspector<'a> {
    /// Each unmanaged object in one list. Two types may list the same object, and then give it the same key.
    pub fn unmanaged(&self, search: &Search) -> Result<Vec<(ObjectKey, Finding)>, Halt> {
        let Some(covered) = &search.covered else { return Ok(Vec::new()) };
        let Search { resource_type, tenant, .. } = search;
        let reader = self.reader(resource_type, tenant);
        let key = |object: &Object| resource_type.key_of(tenant, &object.locator);
        let is_unmanaged = |object: &&Object| {
            let id = object.locator.get(&resource_type.identity.attribute).unwrap_or_default();
            self.inventory.holders(&key(object)).next().is_none()
                && !covered.contains(id)
                && !self.is_held_by_alias(search, id)
        };
        let objects = reader.objects_under(&search.parent)?.unwrap_or_default();
        let loose: Vec<&Object> = objects.iter().filter(is_unmanaged).collect();
        let claims = if loose.is_empty() { HashMap::new() } else { self.claims(search, &objects)? };
        gather(loose.into_iter().map(|object| {
            let claimant = claims.get(&object.locator).map(String::as_str);
            Ok((key(object), self.unmanaged_finding(&reader, search.dialect, object, claimant)?))
        }))
    }

    /// `claimant` is the address of a lost resource for which the object is a candidate.
    pub fn unmanaged_finding(
        &self,
        reader: &Reader,
        dialect: Dialect,
        object: &Object,
        claimant: Option<&str>,
    ) -> Result<Finding, Halt> {
        let (resource_type, names) = (reader.resource_type, reader.project_names(object)?);
        let mut view = FindingView {
            tenant: Some(reader.tenant.clone()),
            id: resource_type.state_id(&object.locator),
            import_id: resource_type.import_id(&object.locator),
            label: resource_type.label(&names),
            builtin: reader.is_builtin(&object.body),
            ..FindingView::new(dialect, &resource_type.name, Status::Unmanaged)
        };
        if let Some(address) = claimant {
            let message = format!("It may be the lost object of {address}; rebind that instead of importing it.");
            view.warn(WarningKind::Claimed, message);
        }
        let handle = LiveObject { resource_type, tenant: reader.tenant.clone(), locator: object.locator.clone() };
        let mask = mask_for(self.secrets, &resource_type.name, None, &[&names, &object.body]);
        Ok(Finding::new(Handle::Unmanaged(handle), mask.apply(view)))
    }

    /// Maps each object that is a candidate for a lost resource to that resource's address.
    fn claims(&self, search: &Search, listed: &[Object]) -> Result<HashMap<Locator, String>, Halt> {
        let Search { resource_type, tenant, parent, .. } = search;
        let listed: HashSet<ObjectKey> = listed.iter().map(|it| resource_type.key_of(tenant, &it.locator)).collect();
        let family = self.inventory.family(&(tenant.clone(), &resource_type.name, parent.clone()));
        let claims = |managed: Managed<'a>| {
            let matches =
                match self.is_gone(managed).and_then(|is_gone| is_gone.then(|| self.matches(managed)).transpose()) {
                    Err(Halt::Unreadable(_)) => None,
                    other => other?,
                };
            let claim = |one: &super::Match| (one.object.locator.clone(), managed.resource().address.to_string());
            Ok(matches.unwrap_or_default().iter().map(claim).collect::<Vec<_>>())
        };
        let unlisted = family.filter(|managed| managed.key().is_some_and(|key| !listed.contains(&key)));
        Ok(gather(unlisted.map(claims))?.into_iter().flatten().collect())
    }

    /// Okta's default server answers to `default` and to its ID, so a child may be held under the other spelling.
    fn is_held_by_alias(&self, search: &Search, id: &str) -> bool {
        let is_id = |text: &str| catalog::looks_like_id(search.tenant.service, text);
        let has_alias = |parent: &Locator| parent.iter().any(|(_, value)| !is_id(value));
        let is_same = |managed: Managed| {
            managed
                .known()
                .is_some_and(|(found, tenant)| found.object == search.resource_type.object && *tenant == search.tenant)
                && (has_alias(&search.parent) || managed.locator().is_some_and(has_alias))
        };
        is_id(id) && self.inventory.with_id(id).any(is_same)
    }
}
