//! Pairs a delete with the create that would make the same object again under another address.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use indexmap::IndexMap;

use super::delta;
use super::trace::Tracer;
use super::{Action, Plan, ResourceChange};

use crate::inspect::NaturalKey;
use crate::state::terraform::{Key, TerraformAddress};
use crate::value::{Path, Value, embedded_json, is_unset, scalar_text};

/// A delete and a create.
type Pair<'p> = (&'p ResourceChange, &'p ResourceChange);

/// For each half of a rename, the other half. A change with several possible partners gets none.
pub(super) fn pair<'p>(plan: &'p Plan, tracer: &Tracer<'p>) -> HashMap<&'p str, &'p ResourceChange> {
    let mut by_type: BTreeMap<(&str, &str), Pairing> = BTreeMap::new();
    for change in plan.pending().filter(|change| change.deposed.is_none()) {
        // The catalog finds a type under its former names too.
        let type_name = change.resource_type.map_or(&change.type_name, |known| &known.name);
        let provider = if change.resource_type.is_some() { "" } else { &change.provider };
        let pairing = by_type.entry((provider, type_name)).or_default();
        match change.action {
            Action::Delete => pairing.deletes.push(change),
            Action::Create if plan.drift_of(&change.address).is_none() => pairing.creates.push(change),
            _ => {}
        }
    }
    let mut pairs: Vec<Pair> = by_type.into_values().flat_map(Pairing::run).collect();
    // The child of a parent that is really new is new too, however much it looks like a deleted one.
    let created_parents = |create: &'p ResourceChange| -> Vec<&'p str> {
        let sources = create.unknown.iter().flat_map(|path| tracer.sources_of(create, path));
        sources.filter(|source| source.change.action == Action::Create).map(|it| it.change.address.as_str()).collect()
    };
    let parents: HashMap<&str, Vec<&str>> =
        pairs.iter().map(|(_, create)| (create.address.as_str(), created_parents(create))).collect();
    loop {
        let renamed: HashSet<&str> = pairs.iter().map(|(_, create)| create.address.as_str()).collect();
        pairs.retain(|(_, create)| parents[create.address.as_str()].iter().all(|parent| renamed.contains(parent)));
        if pairs.len() == renamed.len() {
            break;
        }
    }
    pairs.into_iter().flat_map(|(old, new)| [(old.address.as_str(), new), (new.address.as_str(), old)]).collect()
}

/// The changes of one type: those still without a partner, and the pairs found so far.
#[derive(Default)]
struct Pairing<'p> {
    deletes: Vec<&'p ResourceChange>,
    creates: Vec<&'p ResourceChange>,
    pairs: Vec<Pair<'p>>,
}

/// A resource's name and its key.
type AddressParts<'a> = (Option<&'a str>, Option<&'a Key>);

/// What two addresses must have in common, from the most to nothing. These tell changes with equal values apart.
const TIE_BREAKERS: [fn(&TerraformAddress) -> AddressParts; 4] = [
    |address| (Some(&address.name), address.key.as_ref()),
    |address| (None, address.key.as_ref().or_else(|| address.module.iter().rev().find_map(|step| step.key.as_ref()))),
    |address| (Some(&address.name), None),
    |_| (None, None),
];

impl<'p> Pairing<'p> {
    fn run(mut self) -> Vec<Pair<'p>> {
        // First by all the values that the create knows. Which ones those are differs between blocks.
        let name_sets: BTreeSet<Vec<Path>> = self.creates.iter().map(|create| known_attributes(create)).collect();
        for names in &name_sets {
            let signature = |change: &ResourceChange, values: &Value| {
                let takes_part = change.action == Action::Delete || known_attributes(change) == *names;
                if takes_part { Some(fingerprints(names, values)) } else { None }
            };
            self.pair_by(signature, |(old, new)| !delta::has_drift(new, &old.before));
        }
        // Then by natural key: the same key under the same parent is the same object, whatever else changes.
        let Some(resource_type) = self.deletes.first().and_then(|old| old.resource_type) else { return self.pairs };
        let parents = resource_type.locating.iter().filter(|name| **name != resource_type.identity.attribute);
        let parents: Vec<Path> = parents.map(Path::name).collect();
        for position in 0..resource_type.keys.len() {
            let signature = |change: &ResourceChange, values: &Value| {
                let mut keys = NaturalKey::all(resource_type, values, &change.unknown).into_iter();
                Some((keys.find(|key| key.position == position)?, fingerprints(&parents, values)))
            };
            self.pair_by(signature, |_| true);
        }
        // And by location, where the code chooses the ID. One under an older name may have other attributes.
        let location = |change: &ResourceChange, values: &Value| {
            let is_known = !resource_type.locating.iter().any(|name| change.unknown.contains(&Path::name(name)));
            resource_type.locate(values).ok().filter(|_| is_known && resource_type.shared_unless.is_none())
        };
        self.pair_by(location, |(old, new)| old.type_name != new.type_name || resource_type.has_own_id());
        self.pairs
    }

    /// Pairs each delete and create that have the same signature, if no third change has it too.
    fn pair_by<S: Hash + Eq>(
        &mut self,
        signature: impl Fn(&ResourceChange, &Value) -> Option<S>,
        is_confirmed: impl Fn(Pair) -> bool,
    ) {
        for tie_breaker in TIE_BREAKERS {
            if self.deletes.is_empty() || self.creates.is_empty() {
                return;
            }
            let mut groups: IndexMap<_, Vec<&ResourceChange>> = IndexMap::new();
            let deletes = self.deletes.iter().map(|old| (*old, &old.before));
            for (change, values) in deletes.chain(self.creates.iter().map(|new| (*new, &new.after))) {
                if let Some(signature) = signature(change, values) {
                    groups
                        .entry((signature, change.address.terraform().ok().map(tie_breaker)))
                        .or_default()
                        .push(change);
                }
            }
            let mut paired: HashSet<&str> = HashSet::new();
            for group in groups.values() {
                if let [old, new] = group[..]
                    && (old.action, new.action) == (Action::Delete, Action::Create)
                    && is_confirmed((old, new))
                {
                    paired.extend([old.address.as_str(), new.address.as_str()]);
                    self.pairs.push((old, new));
                }
            }
            self.deletes.retain(|change| !paired.contains(change.address.as_str()));
            self.creates.retain(|change| !paired.contains(change.address.as_str()));
        }
    }
}

/// The top-level attributes whose planned values are wholly known.
fn known_attributes(create: &ResourceChange) -> Vec<Path> {
    let unknown: HashSet<&str> = create.unknown.iter().map(Path::attribute).collect();
    let names = create.after.as_object().into_iter().flat_map(|members| members.keys());
    names.filter(|name| !unknown.contains(name.as_str())).map(Path::name).collect()
}

fn fingerprints(paths: &[Path], values: &Value) -> Vec<u64> {
    paths.iter().map(|path| path.get(values).map_or(0, |value| fingerprint(&value))).collect()
}

/// A hash that ignores order, JSON layout and empty values. It is 0 for a value that is not set.
fn fingerprint(value: &Value) -> u64 {
    fn hash(value: impl Hash) -> u64 {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        hasher.finish()
    }
    match value {
        _ if is_unset(value) => 0,
        Value::Array(items) => items.iter().map(fingerprint).fold(0, u64::wrapping_add),
        Value::Object(members) => {
            let members = members.iter().map(|(name, member)| (name, fingerprint(member)));
            members.filter(|(_, fingerprint)| *fingerprint != 0).map(hash).fold(0, u64::wrapping_add)
        }
        _ => match value.as_str().and_then(embedded_json) {
            Some(json) => fingerprint(&json),
            None => hash(scalar_text(value)),
        },
    }
}
