//! Which resources a tenant's log points to, and which can be compared without a request of their own.

use std::collections::{HashMap, HashSet};

use super::relations::ends_of;
use super::{Inspector, Managed, Search};
use crate::catalog;
use crate::tenant::{Halt, Need, Tenant};

/// The IDs that recent events name.
#[derive(Default)]
pub struct Logged(HashMap<Tenant, HashMap<String, Entry>>);

struct Entry {
    /// How many other IDs were named more recently.
    rank: usize,
    was_deleted: bool,
}

/// The IDs that set a resource apart from the others of its tenant or environment.
struct OwnIds<'m> {
    /// Its parents', and its own unless it only links two objects.
    direct: Vec<&'m str>,
    /// The far end of a link, such as the group of an app's assignment.
    linked: Option<&'m str>,
}

impl Logged {
    /// Call it for the newest event first.
    pub fn add(&mut self, tenant: &Tenant, event_type: &str, id: &str) {
        let known = self.0.entry(tenant.clone()).or_default();
        let rank = known.len();
        let entry = known.entry(id.to_owned()).or_insert(Entry { rank, was_deleted: false });
        entry.was_deleted |= event_type.to_lowercase().contains("delete");
    }

    /// `None` if no event names the resource or a parent of it. An event about a group says nothing about each app that
    /// has the group, unless the group was deleted.
    pub fn rank_of(&self, managed: Managed) -> Option<usize> {
        let known = self.0.get(managed.known()?.1)?;
        if !managed.locator()?.iter().any(|(_, id)| known.contains_key(id)) {
            return None;
        }
        let OwnIds { direct, linked } = own_ids(managed)?;
        let deleted = linked.and_then(|id| known.get(id)).filter(|entry| entry.was_deleted);
        direct.into_iter().filter_map(|id| known.get(id)).chain(deleted).map(|entry| entry.rank).min()
    }

    /// Whether it costs one list for the whole tenant, or looks below an object that an event names.
    pub fn admits(&self, search: &Search) -> bool {
        let parent = search.resource_type.parent.as_ref().and_then(|name| search.parent.get(name));
        search.is_top_level()
            || parent.zip(self.0.get(&search.tenant)).is_some_and(|(id, known)| known.contains_key(id))
    }
}

fn own_ids(managed: Managed<'_>) -> Option<OwnIds<'_>> {
    let (resource_type, locator) = (managed.known()?.0, managed.locator()?);
    let (ends, identity) = (ends_of(resource_type), resource_type.identity.attribute.as_str());
    let is_link = ends.len() > 1 && ends[1..].contains(&identity);
    let is_own = |name: &str| (name == identity && !is_link) || (name != identity && ends.contains(&name));
    let direct = locator.iter().filter(|(name, _)| is_own(name) && !resource_type.names_container(name));
    Some(OwnIds { direct: direct.map(|(_, id)| id).collect(), linked: locator.get(identity).filter(|_| is_link) })
}

/// Whether comparing these takes more than `limit` requests besides the lists that they share. It is an estimate.
pub fn has_more_own_reads<'m>(resources: impl Iterator<Item = Managed<'m>>, limit: usize) -> bool {
    let (mut by_type, mut subjects) = (HashMap::new(), HashSet::new());
    for managed in resources {
        let (Some((resource_type, _)), Some(locator)) = (managed.known(), managed.locator()) else { continue };
        let subject = *by_type.entry(resource_type.name.as_str()).or_insert_with(|| {
            let own = resource_type.has_own_reads().then_some(resource_type.identity.attribute.as_str());
            own.or(ends_of(resource_type).first().copied())
        });
        subjects.extend(subject.and_then(|name| Some((resource_type.name.as_str(), locator.get(name)?))));
        if subjects.len() > limit {
            return true;
        }
    }
    false
}

impl<'a> Inspector<'a> {
    /// Whether no event points to the resource, and the lists that all resources share do not give all of it. Stops
    /// only with [`Halt::Pending`], for such lists.
    pub fn is_passed_over(&self, logged: &Logged, managed: Managed<'a>) -> Result<bool, Halt> {
        if logged.rank_of(managed).is_some() {
            return Ok(false);
        }
        let Err(Halt::Pending(needs)) = self.examine(managed) else { return Ok(false) };
        let mut ids = own_ids(managed).map(|ids| [ids.direct, Vec::from_iter(ids.linked)].concat()).unwrap_or_default();
        // No event could name an object by a keyword, such as `default`.
        ids.retain(|id| managed.known().is_some_and(|(_, tenant)| catalog::looks_like_id(tenant.service, id)));
        let is_own_read = |need: &Need| {
            let request = need.listed.as_ref().map_or(&need.request, |member| &member.list);
            catalog::words(&request.path).any(|word| ids.contains(&word))
        };
        if needs.iter().any(is_own_read) { Ok(true) } else { Err(Halt::Pending(needs)) }
    }
}
