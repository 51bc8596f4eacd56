//! Finds a lost object again: by its natural key, and under its parent's successor if that was lost too.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Inspector, Managed};
use crate::catalog::{Locator, Object, Reader, ResourceType};
use crate::tenant::{Halt, gather};
use crate::value::{Path, Step, Value, scalar_text};

/// Longer than any chain of parents, and an end to keys that refer to each other.
const DEEPEST_CHAIN: usize = 8;
/// Ranking reads each candidate in full, so past this many they stay in the service's order.
const MOST_RANKED: usize = 20;

/// A live object that may be a lost one made again.
#[derive(Clone)]
pub struct Match {
    pub object: Object,
    pub certain: bool,
    pub why: String,
}

/// The objects under one parent, by the text of each natural key.
pub(super) struct KeyIndex {
    objects: Vec<Object>,
    by_key: Vec<HashMap<String, Vec<usize>>>,
}

/// The stored attributes as they would be if what they refer to were rebound.
#[derive(Clone)]
struct Guess {
    attributes: Value,
    certain: bool,
    has_moved: bool,
}

impl<'a> Inspector<'a> {
    /// The unbound objects that could replace a resource's own, best first.
    pub fn matches(&self, held: Managed<'a>) -> Result<Arc<Vec<Match>>, Halt> {
        self.matches_within(held, DEEPEST_CHAIN)
    }

    /// The unbound objects that a lost resource would match if it had these attributes.
    pub fn matches_given(&self, held: Managed<'a>, attributes: Value) -> Result<Vec<Match>, Halt> {
        let (reader, own) = self.reader_of(held)?;
        let mut found = self.matches_for(&reader, own, &Guess { attributes, certain: true, has_moved: true })?;
        self.doubt_contested(held, &mut found)?;
        Ok(found)
    }

    fn doubt_contested(&self, held: Managed<'a>, found: &mut [Match]) -> Result<(), Halt> {
        let is_contested = found.len() > 1 || !found.is_empty() && self.has_lost_twin(held)?;
        found.iter_mut().for_each(|one| one.certain &= !is_contested);
        Ok(())
    }

    fn matches_within(&self, held: Managed<'a>, depth: usize) -> Result<Arc<Vec<Match>>, Halt> {
        self.inventory.matches.get_or(held.at, || {
            let (reader, own) = self.reader_of(held)?;
            let guesses = self.guesses(held, depth)?;
            let found = gather(guesses.iter().map(|guess| self.matches_for(&reader, own, guess)))?;
            let mut found: Vec<Match> = found.into_iter().flatten().collect();
            self.doubt_contested(held, &mut found)?;
            if (2..=MOST_RANKED).contains(&found.len()) {
                self.rank(held, &mut found)?;
            }
            Ok(Arc::new(found))
        })
    }

    fn rank(&self, held: Managed<'a>, found: &mut Vec<Match>) -> Result<(), Halt> {
        let differences = gather(found.iter().map(|one| match self.beside(held, one.object.clone()) {
            Ok(examined) => Ok(examined.comparison.changes.iter().filter(|change| change.is_drift()).count()),
            Err(Halt::Unreadable(_)) => Ok(usize::MAX),
            Err(pending) => Err(pending),
        }))?;
        let mut ranked: Vec<(usize, Match)> = differences.into_iter().zip(found.drain(..)).collect();
        ranked.sort_by_key(|(differences, _)| *differences);
        found.extend(ranked.into_iter().map(|(_, one)| one));
        Ok(())
    }

    fn guesses(&self, held: Managed<'a>, depth: usize) -> Result<Vec<Guess>, Halt> {
        let (reader, locator) = self.reader_of(held)?;
        let resource_type = reader.resource_type;
        let mut stored = held.resource().attributes().clone();
        locator.iter().for_each(|(name, value)| stored[name] = value.into());
        let mut paths: Vec<Path> =
            resource_type.locating.iter().map(Path::name).chain(resource_type.keys.concat()).collect();
        paths.sort();
        paths.dedup();
        let mut guesses = vec![Guess { attributes: stored.clone(), certain: true, has_moved: false }];
        for path in paths {
            let targets = resource_type.attributes.at(&path).map_or(&[][..], |attribute| &attribute.refers_to);
            let Some(id) =
                path.get(&stored).and_then(|id| id.as_str().map(str::to_owned)).filter(|_| !targets.is_empty())
            else {
                continue;
            };
            let is_parent = resource_type.parent.as_deref() == Some(path.attribute());
            let successors = self.successors(held, targets, &id, is_parent, depth)?;
            let vary = |guess: &Guess, (id, certain): &(String, bool)| {
                let mut attributes = guess.attributes.clone();
                path.set(&mut attributes, id.as_str().into()).ok()?;
                Some(Guess { attributes, certain: guess.certain && *certain, has_moved: true })
            };
            if !successors.is_empty() {
                guesses = guesses
                    .iter()
                    .flat_map(|guess| successors.iter().filter_map(|next| vary(guess, next)))
                    .take(MOST_RANKED)
                    .collect();
            }
        }
        Ok(guesses)
    }

    /// The IDs that have taken over from one that `held` refers to, each with whether that is certain.
    fn successors(
        &self,
        held: Managed<'a>,
        targets: &[String],
        id: &str,
        is_parent: bool,
        depth: usize,
    ) -> Result<Vec<(String, bool)>, Halt> {
        let (reader, _) = self.reader_of(held)?;
        match self.inventory.target(reader.tenant, targets, id) {
            Some(target) if depth > 0 && !target.is(held) && self.is_gone(target)? => {
                let own_id =
                    |found: &Match| Some(found.object.locator.get(&target.known()?.0.identity.attribute)?.to_owned());
                Ok(self
                    .matches_within(target, depth - 1)?
                    .iter()
                    .filter_map(|found| Some((own_id(found)?, found.certain)))
                    .collect())
            }
            // The parent was imported anew without its children: only `dependencies` still links them.
            None if is_parent && self.look_up(held, targets, id)?.is_dead() => {
                let depended_on =
                    held.resource().dependencies().iter().flat_map(|block| self.inventory.in_block(block));
                let is_target = |other: &Managed| {
                    other.known().is_some_and(|(found, tenant)| tenant == reader.tenant && found.is_one_of(targets))
                };
                let parents: Vec<Managed> = depended_on.filter(is_target).take(2).collect();
                Ok(parents
                    .iter()
                    .filter(|_| parents.len() == 1)
                    .filter_map(|only| Some((only.own_id()?.to_owned(), false)))
                    .collect())
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Whether there is proof that a resource's object is gone.
    pub fn is_gone(&self, held: Managed<'a>) -> Result<bool, Halt> {
        let (reader, locator) = self.reader_of(held)?;
        Ok(reader.object(locator)?.is_none())
    }

    fn matches_for(&self, reader: &Reader, own: &Locator, guess: &Guess) -> Result<Vec<Match>, Halt> {
        let resource_type = reader.resource_type;
        let is_free = |object: &Object| {
            self.inventory.holders(&resource_type.key_of(reader.tenant, &object.locator)).next().is_none()
        };
        let found = |object: &Object, why: String| Match { object: object.clone(), certain: guess.certain, why };
        let parent = resource_type.locate_siblings(&guess.attributes).ok().filter(|_| resource_type.is_listable());
        if let Some(index) = parent.map(|parent| self.key_index(reader, parent)).transpose()?.flatten() {
            for (key, by_text) in resource_type.keys.iter().zip(&index.by_key) {
                let positions = key_text(resource_type, key, &guess.attributes).and_then(|text| by_text.get(&text));
                let free: Vec<&Object> =
                    positions.into_iter().flatten().map(|at| &index.objects[*at]).filter(|it| is_free(it)).collect();
                if !free.is_empty() {
                    return Ok(free.into_iter().map(|object| found(object, why(resource_type, key, guess))).collect());
                }
            }
        }
        let moved = resource_type.locate(&guess.attributes).ok().filter(|moved| moved != own);
        let object = moved.map(|moved| reader.object(&moved)).transpose()?.flatten();
        let is_shared = resource_type.shared_unless.is_some();
        let why = || "the same, under what replaced its parent".to_owned();
        Ok(object.iter().filter(|object| is_shared || is_free(object)).map(|object| found(object, why())).collect())
    }

    fn key_index(&self, reader: &Reader, parent: Locator) -> Result<Option<Arc<KeyIndex>>, Halt> {
        let resource_type = reader.resource_type;
        self.inventory.key_indexes.get_or((reader.tenant.clone(), &resource_type.name, parent.clone()), || {
            let Some(objects) = reader.objects_under(&parent)? else { return Ok(None) };
            let names = gather(objects.iter().map(|object| reader.project_names(object)))?;
            let index = |key: &Vec<Path>| {
                group_by(names.iter().enumerate().filter_map(|(at, it)| Some((key_text(resource_type, key, it)?, at))))
            };
            let by_key = resource_type.keys.iter().map(index).collect();
            Ok(Some(Arc::new(KeyIndex { objects, by_key })))
        })
    }

    /// Whether another lost resource has one of the same natural keys, and so the same claim.
    fn has_lost_twin(&self, held: Managed<'a>) -> Result<bool, Halt> {
        let (Some(family), Some((resource_type, _))) = (held.family(), held.known()) else { return Ok(false) };
        let texts_of = |held: Managed<'a>| {
            let text = move |(number, key): (usize, &Vec<Path>)| {
                Some((format!("{number}:{}", key_text(resource_type, key, held.resource().attributes())?), held.at))
            };
            resource_type.keys.iter().enumerate().filter_map(text)
        };
        let rivals = self
            .inventory
            .rivals
            .get_or(family.clone(), || Ok(Arc::new(group_by(self.inventory.family(&family).flat_map(texts_of)))))?;
        let twins = texts_of(held).filter_map(|(text, _)| rivals.get(&text)).flatten().filter(|at| **at != held.at);
        let are_gone =
            gather(twins.take(MOST_RANKED).map(|at| self.is_gone(Managed { inventory: self.inventory, at: *at })))?;
        Ok(are_gone.contains(&true))
    }
}

fn group_by(entries: impl Iterator<Item = (String, usize)>) -> HashMap<String, Vec<usize>> {
    let mut groups: HashMap<String, Vec<usize>> = HashMap::new();
    entries.for_each(|(text, at)| groups.entry(text).or_default().push(at));
    groups
}

fn why(resource_type: &ResourceType, key: &[Path], guess: &Guess) -> String {
    let has_value = |path: &&Path| key_text(resource_type, std::slice::from_ref(path), &guess.attributes).is_some();
    let names: Vec<String> = key.iter().filter(has_value).map(Path::to_string).collect();
    let likeness = match names.split_last() {
        None => "the only one of its kind".to_owned(),
        Some((last, [])) => format!("same {last}"),
        Some((last, others)) => format!("same {} and {last}", others.join(", ")),
    };
    if guess.has_moved { format!("{likeness}, under what replaced its parent") } else { likeness }
}

/// The same text for any two objects whose key agrees; `None` if the key says nothing.
fn key_text(resource_type: &ResourceType, key: &[Path], attributes: &Value) -> Option<String> {
    let part = |path: &Path| {
        let value = path.steps().iter().fold(attributes, |outer, step| match step {
            // A block may be stored as an object, or as a list of one.
            Step::Name(name) => &outer.get(0).unwrap_or(outer)[name],
            Step::Index(index) => outer.get(index).unwrap_or(outer),
        });
        let default = resource_type.attributes.at(path).and_then(|attribute| attribute.default.as_ref());
        let value = default.filter(|_| crate::value::is_empty(value)).unwrap_or(value);
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let mut texts: Vec<String> = items.iter().filter_map(scalar_text).map(str::to_lowercase).collect();
        texts.sort();
        texts.join("\n")
    };
    let parts: Vec<String> = key.iter().map(part).collect();
    (parts.is_empty() || parts.iter().any(|part| !part.is_empty())).then(|| parts.join("\0"))
}
