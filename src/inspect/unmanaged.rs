//! Objects in the tenant that no open state holds.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexSet;

use super::conflicts::{covered_family, owns_whole_list};
use super::inventory::Family;
use super::{Finding, FindingView, Handle, Inspector, Inventory, LiveObject, Managed, Status, WarningKind, mask_for};
use crate::catalog::{self, Locator, NotSearched, Object, ObjectKey, Reader, ResourceType};
use crate::state::Dialect;
use crate::tenant::{Halt, Tenant, gather};
use crate::value::{Value, collect_texts};

/// One type to look for, under one parent.
#[derive(Debug, Clone)]
pub struct Search {
    pub resource_type: &'static ResourceType,
    pub dialect: Dialect,
    pub tenant: Tenant,
    pub parent: Locator,
}

/// What one search found.
#[derive(Default)]
pub struct Searched {
    /// Two types may list the same object, and then give it the same key.
    pub unmanaged: Vec<(ObjectKey, Finding)>,
    /// The objects that no state holds and none should, each with the reason.
    pub left_out: Vec<(Locator, &'static str)>,
}

/// What is managed in another form than the one that is searched for.
#[derive(Default)]
pub(super) struct Covered {
    /// The IDs that are managed as members of a list resource. `None` if such a resource owns the whole list.
    members: HashMap<Family, Option<HashSet<String>>>,
    /// For a type of lists, the IDs that resources of its other forms mention.
    lists: HashMap<(Tenant, &'static str), HashSet<String>>,
}

impl Search {
    /// Whether it costs one list for the tenant or environment, rather than one for each parent or object.
    pub fn is_top_level(&self) -> bool {
        let own = self.resource_type;
        let is_enumerated = own.parent.as_ref().is_some_and(|parent| own.is_enumerated(parent));
        !own.is_read_one_by_one() && (is_enumerated || own.parent_types().all(ResourceType::is_container))
    }

    /// The searches for the children of any one object, managed or not.
    pub fn under(tenant: &Tenant, dialect: Dialect, parent_type: &ResourceType, parent: &Locator) -> Vec<Self> {
        let is_child = |found: &&'static ResourceType| {
            let name = found.parent.as_ref().filter(|name| parent_type.is_one_of(found.targets_of(name)));
            name.is_some_and(|name| !found.is_enumerated(name)) && found.why_not_searched().is_none()
        };
        let under = |resource_type| {
            let parent = place_under(resource_type, parent_type, parent)?;
            Some(Self { resource_type, dialect, tenant: tenant.clone(), parent })
        };
        catalog::types(tenant.service, dialect).filter(is_child).filter_map(under).collect()
    }

    /// Whether the parent is named by an alias, as Okta's default server can be, and not by its ID.
    pub fn has_alias(&self) -> bool {
        has_alias(&self.tenant, &self.parent)
    }
}

impl Inventory {
    /// The searches that may find unmanaged objects: the tenant's own, and those under each parent that a state knows.
    pub fn searches(&self, tenant: &Tenant, dialect: Dialect) -> Vec<Search> {
        let mut by_type: HashMap<&str, (&ResourceType, Vec<Managed>)> = HashMap::new();
        for managed in self.managed() {
            if let Some((found, _)) = managed.known().filter(|(_, own)| *own == tenant && managed.locator().is_some()) {
                by_type.entry(&found.name).or_insert((found, Vec::new())).1.push(managed);
            }
        }
        let mut searches = Vec::new();
        for resource_type in catalog::types(tenant.service, dialect).filter(|it| it.why_not_searched().is_none()) {
            let mut parents: IndexSet<Locator> = resource_type.locate_search(&Value::Null).into_iter().collect();
            for (other, resources) in by_type.values() {
                parents.extend(
                    resources.iter().filter_map(|managed| place_under(resource_type, other, managed.locator()?)),
                );
            }
            parents.sort_by_cached_key(Locator::to_string);
            searches.extend(parents.into_iter().map(|parent| Search {
                resource_type,
                dialect,
                tenant: tenant.clone(),
                parent,
            }));
        }
        searches
    }

    fn covered(&self) -> &Covered {
        self.covered.get_or_init(|| {
            let (mut covered, mut forms) = (Covered::default(), HashMap::new());
            for managed in self.managed() {
                let Some((own, tenant)) = managed.known() else { continue };
                let texts = || {
                    let mut texts = Vec::new();
                    collect_texts(managed.resource().attributes(), &mut texts);
                    texts
                };
                if let Some(family) = covered_family(managed) {
                    let entry = covered.members.entry(family).or_insert_with(|| Some(HashSet::new()));
                    if owns_whole_list(own) {
                        *entry = None;
                    }
                    entry.iter_mut().for_each(|ids| ids.extend(texts()));
                } else if let Some(NotSearched::Instead(form)) =
                    forms.entry(&own.name).or_insert_with(|| own.why_not_searched())
                    && catalog::find(form).is_some_and(ResourceType::is_aggregate)
                {
                    covered.lists.entry((tenant.clone(), form)).or_default().extend(texts());
                }
            }
            covered
        })
    }
}

fn has_alias(tenant: &Tenant, locator: &Locator) -> bool {
    locator.iter().any(|(_, value)| !catalog::looks_like_id(tenant.service, value))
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
    wanted.locate_search(&known.to_attributes())
}

impl<'a> Inspector<'a> {
    pub fn unmanaged(&self, search: &Search) -> Result<Searched, Halt> {
        let Search { resource_type, tenant, parent, .. } = search;
        let covered = self.inventory.covered();
        let members = covered.members.get(&(tenant.clone(), &resource_type.name, parent.clone()));
        if let Some(None) = members {
            return Ok(Searched::default());
        }
        let covered =
            [members.and_then(Option::as_ref), covered.lists.get(&(tenant.clone(), resource_type.provider_name()))];
        let reader = self.reader(resource_type, tenant);
        let is_free = |locator: &Locator| {
            let id = locator.get(&resource_type.identity.attribute).unwrap_or_default();
            self.inventory.holders(&resource_type.key_of(tenant, locator)).next().is_none()
                && !covered.iter().flatten().any(|ids| ids.contains(id))
                && !self.is_held_by_alias(search, id)
        };
        // A list that is managed need not be read.
        if resource_type.is_aggregate() && parent.get(&resource_type.identity.attribute).is_some() && !is_free(parent) {
            return Ok(Searched::default());
        }
        let objects = reader.search(parent)?;
        let mut loose: Vec<&Object> = objects.iter().filter(|object| is_free(&object.locator)).collect();
        let mut left_out = self.take_owned(&reader, parent, &mut loose)?;
        if let Some(why) = &resource_type.adoption().others {
            left_out.extend(reader.others(parent)?.into_iter().filter(is_free).map(|place| (place, why.as_str())));
        }
        let claims = if loose.is_empty() { HashMap::new() } else { self.claims(search, &objects)? };
        let unmanaged = gather(loose.into_iter().map(|object| {
            let claimant = claims.get(&object.locator).map(String::as_str);
            let finding = self.unmanaged_finding(&reader, search.dialect, object, claimant)?;
            Ok((resource_type.key_of(tenant, &object.locator), finding))
        }))?;
        Ok(Searched { unmanaged, left_out })
    }

    /// Takes out the objects that a directory, a rule or another source owns.
    fn take_owned(
        &self,
        reader: &Reader,
        parent: &Locator,
        objects: &mut Vec<&Object>,
    ) -> Result<Vec<(Locator, &'static str)>, Halt> {
        let mut owned = Vec::new();
        for owner in &reader.resource_type.adoption().owners {
            if objects.is_empty() {
                break;
            }
            let read = |path: String| {
                let key = (reader.tenant.clone(), path.clone(), owner.why.as_str());
                self.inventory.owned.get_or(key, || reader.owned_ids(owner, &path).map(Arc::new))
            };
            let listed = reader.owner_list(owner, parent).map(read).transpose()?;
            let taken = objects.extract_if(.., |object| reader.is_owned_by(owner, listed.as_deref(), object));
            owned.extend(taken.map(|object| (object.locator.clone(), owner.why.as_str())));
        }
        Ok(owned)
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
            builtin: reader.is_given(object),
            ..FindingView::new(dialect, &resource_type.name, Status::Unmanaged)
        };
        self.name_unmanaged(reader, object, &mut view)?;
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
        let is_same = |managed: Managed| {
            managed
                .known()
                .is_some_and(|(found, tenant)| found.object == search.resource_type.object && *tenant == search.tenant)
                && (search.has_alias() || managed.locator().is_some_and(|own| has_alias(&search.tenant, own)))
        };
        catalog::looks_like_id(search.tenant.service, id) && self.inventory.with_id(id).any(is_same)
    }
}

#[cfg(test)]
mod tests;
