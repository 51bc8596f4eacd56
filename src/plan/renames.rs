//! Pairs a delete with the create that would make the same object again under another address.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use super::delta;
use super::trace::Tracer;
use super::{Action, Plan, ResourceChange};
use crate::catalog;
use crate::state::terraform::{Key, TerraformAddress};
use crate::value::{Path, Value, embedded_json, is_unset, scalar_text};

type Pair<'p> = (&'p ResourceChange, &'p ResourceChange);

/// For each half of a rename, the other half. Where several could be the partner, none is.
pub(super) fn pair<'p>(plan: &'p Plan, tracer: &Tracer<'p>) -> HashMap<&'p str, &'p ResourceChange> {
    let mut by_type: BTreeMap<&str, Sides> = BTreeMap::new();
    for change in plan.pending().filter(|change| change.deposed.is_none()) {
        match change.action {
            Action::Delete => by_type.entry(&change.type_name).or_default().deletes.push(change),
            Action::Create if plan.drift_of(&change.address).is_none() => {
                by_type.entry(&change.type_name).or_default().creates.push(change);
            }
            _ => {}
        }
    }
    let mut pairs: Vec<Pair> = by_type.into_iter().flat_map(|(type_name, sides)| sides.pair(type_name)).collect();
    // What belongs to a parent that is truly new is new too, however alike it looks.
    let new_parents = |create: &'p ResourceChange| -> Vec<&'p str> {
        let sources = create.unknown.iter().flat_map(|path| tracer.sources_of(create, path));
        sources.filter(|source| source.change.action == Action::Create).map(|it| it.change.address.as_str()).collect()
    };
    let parents: HashMap<&str, Vec<&str>> =
        pairs.iter().map(|(_, it)| (it.address.as_str(), new_parents(it))).collect();
    loop {
        let renamed: HashSet<&str> = pairs.iter().map(|(_, create)| create.address.as_str()).collect();
        pairs.retain(|(_, create)| parents[create.address.as_str()].iter().all(|parent| renamed.contains(parent)));
        if pairs.len() == renamed.len() {
            break;
        }
    }
    pairs.into_iter().flat_map(|(old, new)| [(old.address.as_str(), new), (new.address.as_str(), old)]).collect()
}

#[derive(Default)]
struct Sides<'p> {
    deletes: Vec<&'p ResourceChange>,
    creates: Vec<&'p ResourceChange>,
    pairs: Vec<Pair<'p>>,
}

/// A name and a key.
type Likeness = (Option<String>, Option<Key>);

/// What of their addresses two look-alikes must share, from the most telling to nothing.
const LIKENESSES: [fn(TerraformAddress) -> Likeness; 4] = [
    |address| (Some(address.name), address.key),
    |address| (None, address.key.or_else(|| address.module.into_iter().rev().find_map(|step| step.key))),
    |address| (Some(address.name), None),
    |_| (None, None),
];

impl<'p> Sides<'p> {
    fn pair(mut self, type_name: &str) -> Vec<Pair<'p>> {
        let mut shapes: Vec<Vec<Path>> = self.creates.iter().map(|create| known_names(create)).collect();
        shapes.sort();
        shapes.dedup();
        let is_same = |(old, new): Pair| !delta::compare(new, &old.before).iter().any(|change| change.is_drift());
        for names in &shapes {
            self.join(names, |create| known_names(create) == *names, is_same);
        }
        // The same natural key under the same parent is the same object, whatever else changes with the name.
        let Some(known) = catalog::find(type_name) else { return self.pairs };
        let parents = known.locating.iter().filter(|name| **name != known.identity.attribute).map(Path::name);
        let parents: Vec<Path> = parents.collect();
        for key in known.keys.iter().filter(|key| !key.is_empty()) {
            let says_something = |create: &ResourceChange| {
                key.iter().all(|path| create.unknown_around(path).next().is_none())
                    && key.iter().filter_map(|path| path.get(&create.after)).any(|value| !is_unset(&value))
            };
            self.join(&[&parents[..], key].concat(), says_something, |_| true);
        }
        self.pairs
    }

    /// Joins each delete and create that alone share the values at these paths.
    fn join(&mut self, paths: &[Path], takes_part: impl Fn(&ResourceChange) -> bool, is_same: impl Fn(Pair) -> bool) {
        for likeness in LIKENESSES {
            if self.deletes.is_empty() || self.creates.is_empty() {
                return;
            }
            let mark = |change: &ResourceChange, values: &Value| {
                let prints: Vec<u64> =
                    paths.iter().map(|path| path.get(values).map_or(0, |value| print(&value))).collect();
                (prints, change.address.parse().ok().map(likeness))
            };
            let mut groups: indexmap::IndexMap<_, (Vec<&ResourceChange>, Vec<&ResourceChange>)> =
                indexmap::IndexMap::new();
            self.deletes.iter().for_each(|old| groups.entry(mark(old, &old.before)).or_default().0.push(old));
            let creates = self.creates.iter().filter(|create| takes_part(create));
            creates.for_each(|new| groups.entry(mark(new, &new.after)).or_default().1.push(new));
            let only = |(old, new): (Vec<_>, Vec<_>)| {
                Some((*old.first()?, *new.first()?)).filter(|_| old.len() + new.len() == 2)
            };
            let joined: Vec<Pair> = groups.into_values().filter_map(only).filter(|pair| is_same(*pair)).collect();
            let taken: HashSet<&str> = joined.iter().flat_map(|(old, new)| [&*old.address, &*new.address]).collect();
            self.deletes.retain(|change| !taken.contains(change.address.as_str()));
            self.creates.retain(|change| !taken.contains(change.address.as_str()));
            self.pairs.extend(joined);
        }
    }
}

/// The top-level attributes whose planned values are wholly known.
fn known_names(create: &ResourceChange) -> Vec<Path> {
    let unknown: HashSet<&str> = create.unknown.iter().map(Path::attribute).collect();
    let names = create.after.as_object().into_iter().flat_map(|members| members.keys());
    names.filter(|name| !unknown.contains(name.as_str())).map(Path::name).collect()
}

/// A hash that order, JSON layout and empty values leave alone. 0 stands for nothing.
fn print(value: &Value) -> u64 {
    fn hash(value: impl Hash) -> u64 {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        hasher.finish()
    }
    let sum = |prints: &mut dyn Iterator<Item = u64>| prints.fold(0, u64::wrapping_add);
    match value {
        _ if is_unset(value) => 0,
        Value::Array(items) => sum(&mut items.iter().map(print)),
        Value::Object(members) => {
            sum(&mut members.iter().map(|(name, it)| (name, print(it))).filter(|(_, print)| *print != 0).map(hash))
        }
        _ => value.as_str().and_then(embedded_json).map_or_else(|| hash(scalar_text(value)), |json| print(&json)),
    }
}
