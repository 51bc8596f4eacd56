//! Finds the live object for a resource that has none: by its natural key, and under its parent's replacement if the
//! parent was lost too.

use std::collections::HashMap;
use std::sync::Arc;

pub(super) use super::natural_key::KeyIndex;
use super::natural_key::{Among, NaturalKey};
use super::{Inspector, Managed};
use crate::catalog::{Locator, Object, Reader};
use crate::tenant::{Halt, gather};
use crate::value::{Path, Value};

/// Longer than any chain of parents. It ends the search where keys refer to each other.
const MAX_PARENT_DEPTH: usize = 8;
/// Ranking reads each candidate in full, so a longer list stays in the service's order.
const MAX_RANKED: usize = 20;
/// Without a limit, thousands of lost objects that share one name would each list all of the others' matches.
const MAX_MATCHES: usize = 50;

/// A live object that may be the one that is looked for.
#[derive(Clone)]
pub struct Match {
    pub object: Object,
    /// It is the only match, and so were the matches of any lost parents.
    pub certain: bool,
    pub why: String,
}

/// What is known about an object that is looked for. The attributes may be stored, planned or declared.
#[derive(Clone, Copy)]
pub struct Wanted<'w> {
    pub reader: Reader<'w>,
    pub attributes: &'w Value,
    /// Paths whose values are not known. A key that touches one is not tried.
    pub unknown: &'w [Path],
    /// References to objects that are in no state, such as a parent that was itself just matched: the reference's path,
    /// and the IDs that it may have. References to stored resources whose objects are gone need no entry.
    pub reference_ids: &'w [(Path, Vec<PossibleId>)],
}

/// An ID that a reference may have to hold instead of its present one.
#[derive(Clone)]
pub struct PossibleId {
    pub id: String,
    pub certain: bool,
}

/// The wanted attributes, with one choice of ID for each reference to a lost object.
#[derive(Clone)]
struct Guess {
    attributes: Value,
    certain: bool,
    has_new_parent: bool,
}

impl<'w> Wanted<'w> {
    pub fn new(reader: Reader<'w>, attributes: &'w Value) -> Self {
        Self { reader, attributes, unknown: &[], reference_ids: &[] }
    }
}

impl PossibleId {
    /// The service's own ID of each match. `reader` is the one that found them.
    pub fn of_matches(reader: &Reader, matches: &[Match]) -> Vec<Self> {
        let id_of =
            |found: &Match| Some(found.object.locator.get(&reader.resource_type.identity.attribute)?.to_owned());
        matches.iter().filter_map(|found| Some(Self { id: id_of(found)?, certain: found.certain })).collect()
    }
}

impl<'a> Inspector<'a> {
    /// The free objects that could replace a resource's own, best first. An object is free if no open state holds it.
    pub fn matches(&self, lost: Managed<'a>) -> Result<Arc<Vec<Match>>, Halt> {
        self.matches_within(lost, MAX_PARENT_DEPTH)
    }

    /// The free objects that a lost resource would match if it had these attributes.
    pub fn matches_given(&self, lost: Managed<'a>, attributes: Value) -> Result<Vec<Match>, Halt> {
        let (reader, own) = self.reader_of(lost)?;
        let guess = Guess { attributes, certain: true, has_new_parent: true };
        let mut found = self.matches_of_guess(&reader, &guess, &[], Some(own))?;
        self.mark_contested(Some(lost), &mut found)?;
        Ok(found)
    }

    /// The free objects that match something which is in no state. If several such things share a key, each gets the
    /// same match, so the caller must check that before it trusts [`Match::certain`].
    pub fn matches_of(&self, wanted: &Wanted) -> Result<Vec<Match>, Halt> {
        self.search(wanted, None, MAX_PARENT_DEPTH)
    }

    /// The objects, free or not, that a lookup by these attributes would find.
    pub fn look_up_by_key(&self, wanted: &Wanted) -> Result<Vec<Object>, Halt> {
        let Wanted { reader, attributes, unknown, .. } = wanted;
        match self.by_natural_key(reader, attributes, unknown, Among::All)? {
            Some((_, objects)) => Ok(objects),
            None => Ok(by_location(reader, attributes, None)?.into_iter().collect()),
        }
    }

    /// Whether there is proof that a resource's object is gone.
    pub fn is_gone(&self, resource: Managed<'a>) -> Result<bool, Halt> {
        let (reader, locator) = self.reader_of(resource)?;
        Ok(reader.object(locator)?.is_none())
    }

    fn matches_within(&self, lost: Managed<'a>, depth: usize) -> Result<Arc<Vec<Match>>, Halt> {
        self.inventory.matches.get_or(lost.at, || {
            let (reader, locator) = self.reader_of(lost)?;
            let mut attributes = lost.resource().attributes().clone();
            for (name, value) in locator.iter() {
                attributes[name] = value.into();
            }
            let mut found = self.search(&Wanted::new(reader, &attributes), Some(lost), depth)?;
            if (2..=MAX_RANKED).contains(&found.len()) {
                self.sort_by_likeness(lost, &mut found)?;
            }
            Ok(Arc::new(found))
        })
    }

    /// `lost` is the stored resource that the attributes come from, if any.
    fn search(&self, wanted: &Wanted, lost: Option<Managed<'a>>, depth: usize) -> Result<Vec<Match>, Halt> {
        let is_supplied = |path: &&Path| wanted.reference_ids.iter().any(|(supplied, _)| supplied == *path);
        let unknown: Vec<Path> = wanted.unknown.iter().filter(|path| !is_supplied(path)).cloned().collect();
        let (guesses, own) = (self.guesses(wanted, lost, depth)?, lost.and_then(Managed::locator));
        let found = gather(guesses.iter().map(|guess| self.matches_of_guess(&wanted.reader, guess, &unknown, own)))?;
        let mut found: Vec<Match> = found.into_iter().flatten().take(MAX_MATCHES).collect();
        self.mark_contested(lost, &mut found)?;
        Ok(found)
    }

    /// A match is not certain if there are several, or if another lost resource has the same claim to it.
    fn mark_contested(&self, lost: Option<Managed<'a>>, found: &mut [Match]) -> Result<(), Halt> {
        let is_contested = match (found.len(), lost) {
            (1, Some(lost)) => self.has_lost_twin(lost)?,
            (count, _) => count > 1,
        };
        for one in found {
            one.certain &= !is_contested;
        }
        Ok(())
    }

    fn sort_by_likeness(&self, lost: Managed<'a>, found: &mut Vec<Match>) -> Result<(), Halt> {
        let differences = gather(found.iter().map(|one| match self.beside(lost, one.object.clone()) {
            Ok(examined) => Ok(examined.comparison.changes.iter().filter(|change| change.is_drift()).count()),
            Err(Halt::Unreadable(_)) => Ok(usize::MAX),
            Err(pending) => Err(pending),
        }))?;
        let mut ranked: Vec<(usize, Match)> = differences.into_iter().zip(found.drain(..)).collect();
        ranked.sort_by_key(|(differences, _)| *differences);
        found.extend(ranked.into_iter().map(|(_, one)| one));
        Ok(())
    }

    /// One guess for each combination of IDs that the references among the locating and key attributes may have.
    fn guesses(&self, wanted: &Wanted, lost: Option<Managed<'a>>, depth: usize) -> Result<Vec<Guess>, Halt> {
        let resource_type = wanted.reader.resource_type;
        let mut paths: Vec<Path> =
            resource_type.locating.iter().map(Path::name).chain(resource_type.keys.concat()).collect();
        paths.sort();
        paths.dedup();
        let mut guesses = vec![Guess { attributes: wanted.attributes.clone(), certain: true, has_new_parent: false }];
        for path in paths {
            let ids = match wanted.reference_ids.iter().find(|(supplied, _)| *supplied == path) {
                Some((_, ids)) => ids.clone(),
                None => match self.replacement_ids(wanted, &path, lost, depth)? {
                    none if none.is_empty() => continue,
                    ids => ids,
                },
            };
            let with_id = |guess: &Guess, possible: &PossibleId| {
                let mut attributes = guess.attributes.clone();
                path.set(&mut attributes, possible.id.as_str().into()).ok()?;
                Some(Guess { attributes, certain: guess.certain && possible.certain, has_new_parent: true })
            };
            let combinations = guesses.iter().flat_map(|guess| ids.iter().filter_map(|id| with_id(guess, id)));
            guesses = combinations.take(MAX_RANKED).collect();
        }
        Ok(guesses)
    }

    /// If the reference at `path` is to an object that is gone, the IDs of the objects that may have replaced it.
    fn replacement_ids(
        &self,
        wanted: &Wanted,
        path: &Path,
        lost: Option<Managed<'a>>,
        depth: usize,
    ) -> Result<Vec<PossibleId>, Halt> {
        let Reader { resource_type, tenant, .. } = wanted.reader;
        let targets = resource_type.attributes.at(path).map_or(&[][..], |attribute| &attribute.refers_to);
        let value = path.get(wanted.attributes).unwrap_or_default();
        let (Some(id), [_, ..]) = (value.as_str(), targets) else { return Ok(Vec::new()) };
        let is_parent = resource_type.parent.as_deref() == Some(path.attribute());
        match (self.inventory.target(tenant, targets, id), lost) {
            (Some(target), _) if depth > 0 && !lost.is_some_and(|lost| lost.is(target)) && self.is_gone(target)? => {
                Ok(PossibleId::of_matches(&self.reader_of(target)?.0, &self.matches_within(target, depth - 1)?))
            }
            (None, Some(lost)) if is_parent && self.look_up(lost, targets, id)?.is_dead() => {
                Ok(self.parent_among_dependencies(lost, targets).into_iter().collect())
            }
            _ => Ok(Vec::new()),
        }
    }

    /// When a parent was imported again without its children, only their `dependencies` still link them to it.
    fn parent_among_dependencies(&self, child: Managed<'a>, targets: &[String]) -> Option<PossibleId> {
        let (_, tenant) = child.known()?;
        let is_target_type = |other: &Managed| other.known().is_some_and(|(found, _)| found.is_one_of(targets));
        // All the instances of a block have one type, so the first one of a wrong type ends that block.
        let blocks = child.resource().dependencies().iter();
        let depended_on = blocks.flat_map(|block| self.inventory.in_block(block).take_while(is_target_type));
        let mut parents = depended_on.filter(|other| other.known().is_some_and(|(_, its)| its == tenant));
        match (parents.next(), parents.next()) {
            (Some(only), None) => Some(PossibleId { id: only.own_id()?.to_owned(), certain: false }),
            _ => None,
        }
    }

    fn matches_of_guess(
        &self,
        reader: &Reader,
        guess: &Guess,
        unknown: &[Path],
        own: Option<&Locator>,
    ) -> Result<Vec<Match>, Halt> {
        let (likeness, objects) = match self.by_natural_key(reader, &guess.attributes, unknown, Among::Free)? {
            Some((key, objects)) => (key.describe(reader.resource_type), objects),
            None => {
                let may_be_shared = reader.resource_type.shared_unless.is_some();
                let found = by_location(reader, &guess.attributes, own)?.into_iter();
                ("the same".to_owned(), found.filter(|object| may_be_shared || self.is_free(reader, object)).collect())
            }
        };
        let why = if guess.has_new_parent { format!("{likeness}, under what replaced its parent") } else { likeness };
        Ok(objects.into_iter().map(|object| Match { object, certain: guess.certain, why: why.clone() }).collect())
    }

    /// The first key of these attributes that any sibling has, and the siblings that have it.
    fn by_natural_key(
        &self,
        reader: &Reader,
        attributes: &Value,
        unknown: &[Path],
        among: Among,
    ) -> Result<Option<(NaturalKey, Vec<Object>)>, Halt> {
        let keys = NaturalKey::all(reader.resource_type, attributes, unknown);
        let Ok(parent) = reader.resource_type.locate_siblings(attributes) else { return Ok(None) };
        if keys.is_empty() || !reader.resource_type.is_listable() {
            return Ok(None);
        }
        let Some(index) = self.key_index(reader, parent)? else { return Ok(None) };
        let found = index.find(&keys, among);
        Ok(found.map(|(key, objects)| (key.clone(), objects.iter().take(MAX_MATCHES).cloned().collect())))
    }

    /// Each list is indexed once, however many resources search it. `None` if the parent is gone.
    fn key_index(&self, reader: &Reader, parent: Locator) -> Result<Option<Arc<KeyIndex>>, Halt> {
        let resource_type = reader.resource_type;
        self.inventory.key_indexes.get_or((reader.tenant.clone(), &resource_type.name, parent.clone()), || {
            let Some(objects) = reader.objects_under(&parent)? else { return Ok(None) };
            let names = gather(objects.iter().map(|object| reader.project_names(object)))?;
            let mut index = KeyIndex::default();
            for (object, names) in objects.iter().zip(&names) {
                index.add(object, NaturalKey::all(resource_type, names, &[]), self.is_free(reader, object));
            }
            Ok(Some(Arc::new(index)))
        })
    }

    fn is_free(&self, reader: &Reader, object: &Object) -> bool {
        self.inventory.holders(&reader.resource_type.key_of(reader.tenant, &object.locator)).next().is_none()
    }

    /// Whether another lost resource has one of the same natural keys. With too many to check, it is assumed.
    fn has_lost_twin(&self, lost: Managed<'a>) -> Result<bool, Halt> {
        let (Some(family), Some((resource_type, _))) = (lost.family(), lost.known()) else { return Ok(false) };
        let keys_of = |stored: Managed| NaturalKey::all(resource_type, stored.resource().attributes(), &[]);
        let by_key = self.inventory.rivals.get_or(family.clone(), || {
            let mut by_key: HashMap<NaturalKey, Vec<usize>> = HashMap::new();
            for sibling in self.inventory.family(&family) {
                for key in keys_of(sibling) {
                    by_key.entry(key).or_default().push(sibling.at);
                }
            }
            Ok(Arc::new(by_key))
        })?;
        let keys = keys_of(lost);
        let twins = keys.iter().filter_map(|key| by_key.get(key)).flatten().filter(|at| **at != lost.at);
        let twins: Vec<usize> = twins.take(MAX_MATCHES + 1).copied().collect();
        if twins.len() > MAX_MATCHES {
            return Ok(true);
        }
        let are_gone = gather(twins.into_iter().map(|at| self.is_gone(self.inventory.at(at))))?;
        Ok(are_gone.contains(&true))
    }
}

/// The object at the place that the attributes name, unless that is `excluded`. This finds what has no ID of its own,
/// or an ID that the configuration chooses.
fn by_location(reader: &Reader, attributes: &Value, excluded: Option<&Locator>) -> Result<Option<Object>, Halt> {
    match reader.resource_type.locate(attributes) {
        Ok(locator) if Some(&locator) != excluded => {
            Ok(reader.object(&locator)?.filter(|object| reader.is_of_type(&object.body)))
        }
        _ => Ok(None),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::catalog;
    use crate::inspect::testing::okta::{id, live_scope, live_server, server};
    use crate::inspect::testing::{World, state_of};
    use crate::tenant::{Service, Tenant};

    /// The matches of a scope `read` that no state holds, whose server is looked for by name unless it has an ID.
    fn scope_matches(stored: &[(&str, Value)], server_id: Value, servers: &[u32]) -> Vec<(String, bool)> {
        let live =
            servers.iter().flat_map(|number| [live_server(*number, "api"), live_scope(*number, *number, "read")]);
        let world = World::new(vec![state_of(stored)], live.collect());
        let tenant = Tenant::from(Service::Okta);
        let found = world.ask(|inspector| {
            let reader = |name| inspector.reader(catalog::find(name).unwrap(), &tenant);
            let (parent, scope) = (json!({"name": "API"}), json!({"auth_server_id": server_id, "name": "read"}));
            let mut reference_ids = Vec::new();
            if server_id.is_null() {
                let parents = inspector.matches_of(&Wanted::new(reader("okta_auth_server"), &parent))?;
                let ids = PossibleId::of_matches(&reader("okta_auth_server"), &parents);
                reference_ids.push((Path::name("auth_server_id"), ids));
            }
            let wanted = Wanted::new(reader("okta_auth_server_scope"), &scope);
            inspector.matches_of(&Wanted { reference_ids: &reference_ids, ..wanted })
        });
        found.unwrap().into_iter().map(|one| (one.object.locator.get("id").unwrap().to_owned(), one.certain)).collect()
    }

    #[test]
    fn plain_attributes_are_matched_through_a_parent_that_is_in_no_state() {
        assert_eq!(scope_matches(&[], Value::Null, &[2]), [(id("scp", 2), true)]);
        assert_eq!(scope_matches(&[], Value::Null, &[2, 3]), [(id("scp", 2), false), (id("scp", 3), false)]);
        assert_eq!(scope_matches(&[], Value::Null, &[]), []);
    }

    #[test]
    fn plain_attributes_are_matched_through_a_stored_parent_that_is_lost() {
        let stored = [("okta_auth_server.api", server(1, "api"))];
        assert_eq!(scope_matches(&stored, id("aus", 1).into(), &[2]), [(id("scp", 2), true)]);
    }
}
