//! Pairs the elements of lists and sets, so that one inserted element is one change.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::fingerprint::{fingerprint, member_prints};
use super::walk::{Against, Rule, UNTRACKED, Walk};
use super::{Effect, Ranking};
use crate::catalog::{Attribute, Kind};
use crate::value::text::counted;
use crate::value::{Map, Path, Step, Value, embedded_json, is_empty, is_sealed, is_unset, scalar_text};

/// Elements with no equal partner are tried against each other only up to this many pairs. Past it they count as
/// removed and added, which is drift all the same.
const MOST_TRIALS: usize = 250_000;

const REPEAT: &str = "listed twice";

/// For each stored element, the position of its live partner.
struct Pairs {
    partner: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl Pairs {
    fn new(stored: usize, live: usize) -> Self {
        Self { partner: vec![None; stored], is_taken: vec![false; live] }
    }

    fn join(&mut self, stored: usize, live: usize) {
        if self.partner[stored].is_none() && !self.is_taken[live] {
            (self.partner[stored], self.is_taken[live]) = (Some(live), true);
        }
    }

    fn single_stored(&self) -> Vec<usize> {
        (0..self.partner.len()).filter(|at| self.partner[*at].is_none()).collect()
    }

    fn single_live(&self) -> Vec<usize> {
        (0..self.is_taken.len()).filter(|at| !self.is_taken[*at]).collect()
    }

    fn join_equal<K: Hash + Eq>(&mut self, stored: impl Fn(usize) -> Option<K>, live: impl Fn(usize) -> Option<K>) {
        let mut waiting: HashMap<K, VecDeque<usize>> = HashMap::new();
        for at in self.single_live() {
            live(at).into_iter().for_each(|key| waiting.entry(key).or_default().push_back(at));
        }
        for at in self.single_stored() {
            if let Some(partner) = stored(at).and_then(|key| waiting.get_mut(&key)?.pop_front()) {
                self.join(at, partner);
            }
        }
    }

    /// Joins what is left, most alike first. A likeness of `None` forbids a pair.
    fn join_alike(&mut self, likeness: impl Fn(usize, usize) -> Option<usize>) {
        let (stored, live) = (self.single_stored(), self.single_live());
        if stored.len().saturating_mul(live.len()) > MOST_TRIALS {
            return;
        }
        let trials = stored.iter().flat_map(|stored| live.iter().map(move |live| (*stored, *live)));
        let mut scored: Vec<_> =
            trials.filter_map(|(stored, live)| Some((likeness(stored, live)?, stored, live))).collect();
        scored.sort_by_key(|(score, ..)| std::cmp::Reverse(*score));
        scored.into_iter().for_each(|(_, stored, live)| self.join(stored, live));
    }

    fn is_in_order(&self) -> bool {
        self.partner.iter().flatten().is_sorted()
    }
}

/// The text of an element's key; `None` if it has none.
fn key_of(element: &Value, key: &[Path]) -> Option<String> {
    let text_at = |path: &Path| path.get(element).as_deref().and_then(scalar_text).unwrap_or_default().to_owned();
    let parts: Vec<String> = key.iter().map(text_at).collect();
    parts.iter().any(|part| !part.is_empty()).then(|| parts.join("\0"))
}

impl Walk<'_> {
    pub(super) fn items(&mut self, rule: Rule, stored: &[Value], live: &[Value]) {
        if stored.iter().any(is_sealed) {
            return self.found.unchecked.push(self.at.clone());
        }
        let is_set = rule.arrays_are_sets || rule.attribute.is_some_and(|attribute| attribute.kind == Kind::Set);
        let key = rule.attribute.map_or(&[][..], |attribute| &attribute.key);
        if is_set || !key.is_empty() || self.is_subset(rule) {
            let pairs = pair_anywhere(rule.element(), key, stored, live);
            if !pairs.is_in_order() {
                self.report_order(rule, is_set, &pairs, stored, live);
            }
            self.paired(rule, is_set, &pairs, stored, live);
        } else {
            self.in_sequence(rule, stored, live);
        }
    }

    fn report_order(&mut self, rule: Rule, is_set: bool, pairs: &Pairs, stored: &[Value], live: &[Value]) {
        let key = rule.attribute.map_or(&[][..], |attribute| &attribute.key);
        let summary = |item: &Value| {
            key_of(item, key).map_or_else(|| item.clone(), |key| key.trim_matches('\0').replace('\0', " ").into())
        };
        let in_stored_order =
            pairs.partner.iter().zip(stored).filter(|(partner, _)| partner.is_some()).map(|(_, item)| summary(item));
        let in_live_order =
            pairs.is_taken.iter().zip(live).filter(|(is_taken, _)| **is_taken).map(|(_, item)| summary(item));
        let (effect, noise) = if is_set || key.is_empty() && self.is_subset(rule) {
            (Effect::Keep, Some("the same members in another order"))
        } else {
            let added = pairs.single_live().into_iter().map(Some);
            (Effect::Reorder(pairs.partner.iter().copied().chain(added).collect()), None)
        };
        self.record(rule, effect, in_stored_order.collect(), in_live_order.collect(), noise);
    }

    fn paired(&mut self, rule: Rule, is_set: bool, pairs: &Pairs, stored: &[Value], live: &[Value]) {
        let (element, key) = (rule.element(), rule.attribute.map_or(&[][..], |attribute| &attribute.key));
        let ranks = ranks(element, pairs, stored, live);
        let is_subset = self.is_subset(rule);
        let mut added: VecDeque<usize> = if is_subset { VecDeque::new() } else { pairs.single_live().into() };
        let kept = pairs.partner.iter().zip(stored).filter(|(partner, item)| partner.is_some() && !item.is_object());
        let kept = LazyCell::new(|| kept.map(|(_, item)| fingerprint(element, item)).collect::<HashSet<_>>());
        let repeat = |item: &Value| {
            (is_set && !item.is_object() && kept.contains(&fingerprint(element, item))).then_some(REPEAT)
        };
        let keeps_place = !is_set && pairs.is_in_order();
        for (at, item) in stored.iter().enumerate() {
            while let Some(new) = added.pop_front_if(|new| keeps_place && Some(*new) < pairs.partner[at]) {
                self.add(element, at, &live[new], stored, None);
            }
            self.below(Step::Index(at), |walk| match pairs.partner[at] {
                Some(partner) => {
                    let rank_noise =
                        ranks.as_ref().and_then(|(name, ranking)| ranking.noise(&item[name], &live[partner][name]));
                    walk.value(Rule { rank_noise, ..element }, item, &live[partner]);
                }
                None => walk.record(
                    element,
                    Effect::Remove,
                    item.clone(),
                    Value::Null,
                    phantom(element, key, item).or(repeat(item)),
                ),
            });
        }
        let mut already_added = HashSet::new();
        for (offset, new) in added.into_iter().enumerate() {
            let is_again = is_set && !already_added.insert(&live[new]);
            let noise = phantom(element, key, &live[new]).filter(|_| self.against == Against::Stored);
            let noise = noise.or(repeat(&live[new])).or(is_again.then_some(REPEAT));
            self.add(element, stored.len() + offset, &live[new], stored, noise);
        }
        if is_subset && pairs.is_taken.contains(&false) {
            let summary = |count| Value::from(counted(count, "member"));
            self.record(rule, Effect::Keep, summary(stored.len()), summary(live.len()), Some(UNTRACKED));
        }
    }

    fn add(&mut self, element: Rule, at: usize, item: &Value, stored: &[Value], noise: Option<&str>) {
        let storable = self.storable(element, item, stored.first().unwrap_or(&Value::Null));
        self.below(Step::Index(at), |walk| walk.record(element, Effect::Add, Value::Null, storable, noise));
    }

    /// A list whose order matters and whose elements have no key.
    fn in_sequence(&mut self, rule: Rule, stored: &[Value], live: &[Value]) {
        let element = rule.element();
        let prints = |items: &[Value]| items.iter().map(|item| fingerprint(element, item)).collect::<Vec<_>>();
        let (stored_prints, live_prints) = (prints(stored), prints(live));
        let mut pairs = Pairs::new(stored.len(), live.len());
        pairs.join_equal(|at| Some(stored_prints[at]), |at| Some(live_prints[at]));
        if stored.len() == live.len() && pairs.single_live().is_empty() && !pairs.is_in_order() {
            self.report_order(rule, false, &pairs, stored, live);
            return self.paired(rule, false, &pairs, stored, live);
        }
        for operation in capture_diff_slices(Algorithm::Myers, &stored_prints, &live_prints) {
            let (tag, old, new) = operation.as_tag_tuple();
            let paired = if matches!(tag, DiffTag::Equal | DiffTag::Replace) { old.len().min(new.len()) } else { 0 };
            for (at, partner) in old.clone().zip(new.clone()).take(paired) {
                self.below(Step::Index(at), |walk| walk.value(element, &stored[at], &live[partner]));
            }
            for at in old.clone().skip(paired) {
                let noise = phantom(element, &[], &stored[at]);
                self.below(Step::Index(at), |walk| {
                    walk.record(element, Effect::Remove, stored[at].clone(), Value::Null, noise)
                });
            }
            for at in new.skip(paired) {
                self.add(element, old.end, &live[at], stored, None);
            }
        }
    }
}

fn pair_anywhere(element: Rule, key: &[Path], stored: &[Value], live: &[Value]) -> Pairs {
    let mut pairs = Pairs::new(stored.len(), live.len());
    pairs.join_equal(|at| Some(fingerprint(element, &stored[at])), |at| Some(fingerprint(element, &live[at])));
    pairs.join_equal(|at| key_of(&stored[at], key), |at| key_of(&live[at], key));
    let unkeyed_prints = |items: &[Value], singles: Vec<usize>| -> HashMap<usize, Vec<u64>> {
        let unkeyed = singles.into_iter().filter(|at| key_of(&items[*at], key).is_none());
        unkeyed.map(|at| (at, member_prints(element, &items[at]))).filter(|(_, prints)| !prints.is_empty()).collect()
    };
    let (stored_prints, live_prints) =
        (unkeyed_prints(stored, pairs.single_stored()), unkeyed_prints(live, pairs.single_live()));
    let equivalent = element.attribute.filter(|attribute| attribute.has_equivalence());
    if equivalent.is_some() || !stored_prints.is_empty() && !live_prints.is_empty() {
        let is_last_pair = stored_prints.len() == 1 && live_prints.len() == 1;
        pairs.join_alike(|at, other| {
            if equivalent.is_some_and(|attribute| attribute.equivalence(&stored[at], &live[other]).is_some()) {
                return Some(usize::MAX);
            }
            let theirs = live_prints.get(&other)?;
            let shared = stored_prints.get(&at)?.iter().filter(|print| theirs.binary_search(print).is_ok()).count();
            (shared > 0 || is_last_pair).then_some(shared)
        });
    }
    pairs
}

/// A block that says nothing, which Terraform's older SDK leaves behind when it removes one from a set.
fn phantom(element: Rule, key: &[Path], item: &Value) -> Option<&'static str> {
    // Without a key to lack, a block of defaults is a real one.
    let is_blank =
        |member: &Value| is_unset(member) || member.as_str().and_then(embedded_json).is_some_and(|it| is_empty(&it));
    let is_nameless = |members: &Map<String, Value>| {
        if key.is_empty() { members.values().all(is_blank) } else { key_of(item, key).is_none() }
    };
    let is_phantom = !element.in_json && item.as_object().is_some_and(is_nameless) && element.is_vacant(item);
    is_phantom.then_some("an empty block that the provider leaves behind")
}

/// The blocks' `rank` attribute, if they have one, and what its changes amount to.
fn ranks<'c>(element: Rule<'c>, pairs: &Pairs, stored: &[Value], live: &[Value]) -> Option<(&'c String, Ranking)> {
    let (name, _) = element.attribute.and_then(Attribute::fields)?.iter().find(|(_, field)| field.rank)?;
    let both = pairs
        .partner
        .iter()
        .zip(stored)
        .filter_map(|(partner, item)| Some((item[name].as_i64(), live[(*partner)?][name].as_i64()?)));
    let all_live: Vec<i64> = live.iter().filter_map(|item| item[name].as_i64()).collect();
    Some((name, Ranking::new(&both.collect::<Vec<_>>(), all_live)))
}
