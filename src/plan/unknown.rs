//! Fills in a plan's unknown values, so that the known ones can be compared.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::ResourceChange;
use crate::catalog::Attribute;
use crate::value::{Path, Step, Value, scalar_text};

/// With more pairs than this to try, a list element that has unknown parts is paired by its position alone.
const MAX_TRIALS: usize = 100_000;

/// The planned values, assuming that each unknown one turns out as it is in `current`.
pub(super) fn filled_from(change: &ResourceChange, current: &Value) -> Value {
    let unknown: Vec<&[Step]> = change.unknown.iter().map(Path::steps).collect();
    let attributes = change.catalog_attributes();
    fill(&|name| attributes?.get(name), None, &change.after, current, &unknown)
}

/// Finds the catalog's description of a member by its name.
type Fields<'f> = &'f dyn Fn(&str) -> Option<&'static Attribute>;

fn fill_below(attribute: Option<&'static Attribute>, planned: &Value, current: &Value, unknown: &[&[Step]]) -> Value {
    fill(&|name| attribute?.below(&Step::Name(name.to_owned())), attribute, planned, current, unknown)
}

fn fill(
    fields: Fields,
    own: Option<&'static Attribute>,
    planned: &Value,
    current: &Value,
    unknown: &[&[Step]],
) -> Value {
    let mut below: BTreeMap<&Step, Vec<&[Step]>> = BTreeMap::new();
    for steps in unknown {
        let Some((first, rest)) = steps.split_first() else { return current.clone() };
        below.entry(first).or_default().push(rest);
    }
    let mut filled = planned.clone();
    match &mut filled {
        Value::Object(members) => {
            for (step, unknown) in &below {
                if let Step::Name(name) = step {
                    members.insert(name.clone(), fill_below(fields(name), &planned[name], &current[name], unknown));
                }
            }
        }
        Value::Array(items) if !below.is_empty() => fill_elements(own, items, current, &below),
        _ => {}
    }
    filled
}

/// The tool sorts a set's partly unknown elements last, so positions say little. Each such element is filled from the
/// current one that has its key, or failing a key, from an unpaired one that agrees with its known parts.
fn fill_elements(
    list: Option<&'static Attribute>,
    items: &mut [Value],
    current: &Value,
    unknown: &BTreeMap<&Step, Vec<&[Step]>>,
) {
    let element = list.and_then(|list| list.below(&Step::Index(0)));
    let fill = |item: &Value, other: &Value, unknown: &[&[Step]]| fill_below(element, item, other, unknown);
    let named = partners_by_key(list, items, current.as_array().map_or(&[], Vec::as_slice));
    let taken: HashSet<usize> = named.values().flatten().copied().collect();
    let whole = current;
    let is_known = |at: usize| !unknown.contains_key(&Step::Index(at));
    let known: HashSet<&Value> =
        items.iter().enumerate().filter(|(at, _)| is_known(*at)).map(|(_, item)| item).collect();
    let current = current.as_array().into_iter().flatten().enumerate();
    let mut unpaired: BTreeMap<usize, &Value> =
        current.filter(|(at, item)| !known.contains(item) && !taken.contains(at)).collect();
    let may_search = unpaired.len().saturating_mul(unknown.len()) <= MAX_TRIALS;
    for (at, item) in items.iter_mut().enumerate() {
        let Some(unknown) = unknown.get(&Step::Index(at)) else { continue };
        if let Some(partner) = named.get(&at) {
            *item = fill(item, partner.map_or(&Value::Null, |partner| &whole[partner]), unknown);
            continue;
        }
        let agrees = |other: &usize| unpaired.get(other).is_some_and(|other| fill(item, other, unknown) == **other);
        let partner = if may_search && !agrees(&at) { unpaired.keys().copied().find(agrees).unwrap_or(at) } else { at };
        *item = fill(item, unpaired.remove(&partner).unwrap_or(&Value::Null), unknown);
    }
}

/// For each planned block whose key is known, the current block with that key, or `None` if it is new. The key is the
/// catalog's, or else an `id` or a `name` that is unique on both sides.
fn partners_by_key(list: Option<&Attribute>, planned: &[Value], current: &[Value]) -> HashMap<usize, Option<usize>> {
    let declared = list.map(|list| list.key.to_vec()).filter(|key| !key.is_empty());
    let is_lone = declared.is_none() && planned.len().max(current.len()) == 1;
    let keys = declared.into_iter().chain(["id", "name"].map(|name| vec![Path::name(name)]));
    let mut partners = HashMap::new();
    for key in keys.filter(|_| !is_lone) {
        let key_of = |item: &Value| -> Option<Vec<String>> {
            let part = |path: &Path| Some(scalar_text(&*path.get(item)?)?.to_owned()).filter(|text| !text.is_empty());
            key.iter().map(part).collect()
        };
        let positions: HashMap<_, usize> =
            current.iter().enumerate().filter_map(|(at, it)| Some((key_of(it)?, at))).collect();
        let named: Vec<_> = planned.iter().enumerate().filter_map(|(at, item)| Some((at, key_of(item)?))).collect();
        let is_unique = named.iter().map(|(_, key)| key).collect::<HashSet<_>>().len() == named.len();
        if is_unique && positions.len() == current.len() {
            for (at, key) in named {
                partners.entry(at).or_insert(positions.get(&key).copied());
            }
        }
    }
    partners
}
