//! Finds each object's counterpart in another survey: by ID within one tenant, and by natural key across two.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::survey::{Survey, Surveyed};
use crate::catalog::{self, ResourceType};
use crate::inspect::{NaturalKey, mentions};
use crate::tenant::Tenant;
use crate::value::{Value, rewrite_texts};

pub(super) const HERE: usize = 0;
pub(super) const OTHER: usize = 1;

/// Each array is indexed by [`HERE`] and [`OTHER`].
pub(super) struct Pairing<'s> {
    pub sides: [&'s [Surveyed]; 2],
    /// For each object, its counterpart's position on the opposite side.
    pub partners: [Vec<Option<usize>>; 2],
    /// Objects that share their natural key with others, so that none can be picked.
    pub ambiguous: [HashSet<usize>; 2],
    /// For each ID of a paired object whose counterpart has another: its type, and that other ID.
    ids: [HashMap<&'s str, Vec<(&'static ResourceType, &'s str)>>; 2],
}

/// What two objects must share to be counterparts, besides their tenant, type and parent.
#[derive(PartialEq, Eq, Hash)]
enum Likeness {
    Place(Vec<String>),
    Key(NaturalKey),
    /// Tells apart objects that have one name, or none.
    Content(String),
    /// The only environment of each organisation, whatever it is called.
    OnlyContainer,
}

/// In the order in which they are tried.
#[derive(Clone, Copy)]
enum Test {
    Place,
    Key(usize),
    Content,
    OnlyContainer,
}

impl<'s> Pairing<'s> {
    /// `foreign` are the tenants that are not the same on the two sides.
    pub fn new(here: &'s Survey, other: &'s Survey, foreign: &HashSet<Tenant>) -> Self {
        let sides = [&here.objects[..], &other.objects[..]];
        let partners = sides.map(|objects| vec![None; objects.len()]);
        let mut pairing = Self { sides, partners, ambiguous: Default::default(), ids: Default::default() };
        let by_key = |_: usize, object: &Surveyed| (!foreign.contains(&object.tenant)).then(|| object.key());
        pairing.link_all(pairing.groups(by_key));
        if foreign.is_empty() {
            return pairing;
        }
        let most_keys = sides[HERE].iter().map(|object| object.resource_type.keys.len()).max().unwrap_or(0);
        let tests: Vec<Test> = [Test::Place].into_iter().chain((0..most_keys).map(Test::Key)).collect();
        // A new pair gives its children a parent and its referrers a key, so the surer tests then run again.
        while tests.iter().chain(&[Test::Content, Test::OnlyContainer]).any(|test| pairing.link_by(*test, foreign)) {}
        for test in tests {
            for group in pairing.alike(test, foreign).into_iter().filter(|it| it.iter().all(|side| !side.is_empty())) {
                pairing.ambiguous.iter_mut().zip(group).for_each(|(ambiguous, members)| ambiguous.extend(members));
            }
        }
        pairing
    }

    /// An object's attributes, with the opposite side's ID for each paired object that they name.
    pub fn translated(&self, side: usize, object: &Surveyed) -> Value {
        let mut attributes = object.attributes.clone();
        if object.tenant.service.has_opaque_ids() {
            self.translate_words(side, object, &mut attributes);
            return attributes;
        }
        // Where an ID is an ordinary word, only the catalog knows which texts are references.
        for mention in mentions(object.resource_type, &object.attributes) {
            let mut known = self.ids[side].get(mention.id.as_str()).into_iter().flatten();
            if let Some((_, id)) = known.find(|(target, _)| target.is_one_of(mention.targets)) {
                mention.path.set(&mut attributes, (*id).into()).ok();
            }
        }
        attributes
    }

    /// The same for opaque IDs, in any value.
    pub fn translate_words(&self, side: usize, object: &Surveyed, value: &mut Value) {
        let service = object.tenant.service;
        let counterpart = |word: &str| {
            let is_opaque = service.has_opaque_ids() && catalog::looks_like_id(service, word);
            Some(self.ids[side].get(word).filter(|_| is_opaque)?.first()?.1)
        };
        rewrite_texts(value, &mut |text| {
            let new: Vec<(String, &str)> =
                catalog::words(text).filter_map(|word| Some((word.to_owned(), counterpart(word)?))).collect();
            new.iter().for_each(|(old, new)| *text = catalog::replace_id_within(text, old, new));
            !new.is_empty()
        });
    }

    fn link_by(&mut self, test: Test, foreign: &HashSet<Tenant>) -> bool {
        self.link_all(self.alike(test, foreign))
    }

    fn alike(&self, test: Test, foreign: &HashSet<Tenant>) -> Vec<[Vec<usize>; 2]> {
        self.groups(|side, object| {
            let parent = match object.parent {
                Some(parent) if side == OTHER => Some(self.partners[OTHER][parent]?),
                Some(parent) => self.partners[HERE][parent].map(|_| parent).map(Some)?,
                None => None,
            };
            let likeness = foreign.contains(&object.tenant).then(|| self.likeness(test, side, object))??;
            Some((object.tenant.clone(), &object.resource_type.name, parent, likeness))
        })
    }

    fn likeness(&self, test: Test, side: usize, object: &Surveyed) -> Option<Likeness> {
        let resource_type = object.resource_type;
        let attributes = || if side == OTHER { self.translated(OTHER, object) } else { object.attributes.clone() };
        Some(match test {
            Test::Place => {
                Likeness::Place(resource_type.key_of(&object.tenant, &resource_type.locate(&attributes()).ok()?).path)
            }
            Test::Key(position) if position < resource_type.keys.len() => {
                let keys = NaturalKey::all(resource_type, &attributes(), &[]);
                Likeness::Key(keys.into_iter().find(|key| key.position == position)?)
            }
            Test::Content if object.failure.is_none() => {
                let (attributes, own) = (attributes(), &resource_type.identity.attribute);
                let chosen = resource_type.attributes.iter().filter(|(name, it)| !it.computed && *name != own);
                Likeness::Content(chosen.map(|(name, _)| attributes[name].to_string()).collect())
            }
            Test::OnlyContainer if resource_type.is_container() => {
                let alike =
                    self.sides[side].iter().filter(|it| it.resource_type.is_container() && it.tenant == object.tenant);
                (alike.count() == 1).then_some(Likeness::OnlyContainer)?
            }
            Test::Key(_) | Test::Content | Test::OnlyContainer => return None,
        })
    }

    /// The unpaired objects of both sides, grouped by a key.
    fn groups<K: Hash + Eq>(&self, key: impl Fn(usize, &'s Surveyed) -> Option<K>) -> Vec<[Vec<usize>; 2]> {
        let mut groups: indexmap::IndexMap<K, [Vec<usize>; 2]> = indexmap::IndexMap::new();
        for side in [HERE, OTHER] {
            for (at, object) in self.sides[side].iter().enumerate().filter(|(at, _)| self.partners[side][*at].is_none())
            {
                key(side, object).into_iter().for_each(|key| groups.entry(key).or_default()[side].push(at));
            }
        }
        groups.into_values().collect()
    }

    /// Pairs each group that has one object on each side, and says whether there was any.
    fn link_all(&mut self, groups: Vec<[Vec<usize>; 2]>) -> bool {
        let mut has_linked = false;
        for [here, other] in groups {
            let (&[here], &[other]) = (&here[..], &other[..]) else { continue };
            (self.partners[HERE][here], self.partners[OTHER][other], has_linked) = (Some(other), Some(here), true);
            let (here, other) = (&self.sides[HERE][here], &self.sides[OTHER][other]);
            if let Some((own, theirs)) = here.own_id().zip(other.own_id()).filter(|(own, theirs)| own != theirs) {
                self.ids[HERE].entry(own).or_default().push((here.resource_type, theirs));
                self.ids[OTHER].entry(theirs).or_default().push((other.resource_type, own));
            }
        }
        has_linked
    }
}
