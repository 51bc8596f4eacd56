//! Finds the data sources that answer differently than they did for the last apply, and the changes that follow.
//!
//! A plan does not show the way of a value through locals, so the link is made by value: what leaves the resource must
//! have left the answer, and what arrives must have arrived there.

use std::collections::{HashMap, HashSet};

use super::references::referred_to;
use super::{Difference, Knowledge, Lookup, Plan, ResourceChange};
use crate::state::Address;
use crate::value::{Mask, Path, Value, embedded_json, scalar_text};

/// A shorter value, such as `1` or `true`, links only where the code shows the reference. Nor is it looked for inside
/// longer text.
const SHORTEST_TELLING: usize = 6;

pub(super) struct Lookups<'p> {
    plan: &'p Plan,
    changed: Vec<ChangedAnswer>,
    /// For each text that left or joined an answer, the positions of those answers.
    by_text: HashMap<String, Vec<usize>>,
}

struct ChangedAnswer {
    /// Masked.
    lookup: Lookup,
    left: HashSet<String>,
    joined: HashSet<String>,
}

impl<'p> Lookups<'p> {
    pub fn new(plan: &'p Plan, knowledge: Knowledge) -> Self {
        let mut changed = Vec::new();
        for (address, prior) in &plan.prior {
            let address = Address::from(address.as_str());
            let Some(parts) = address.terraform().ok().filter(|parts| parts.is_data) else { continue };
            let stored = knowledge.state.and_then(|state| state.get(&address)).map(|it| it.attributes());
            let Some(old) = plan.drift_of(&address).map(|drift| &drift.before).or(stored) else { continue };
            let mut arguments = plan.root_module.block(parts).into_iter().flat_map(|block| &block.expressions);
            // A data source may overwrite an argument with what it found, so a constant is the better witness.
            let asks_the_same = arguments.all(|(name, expression)| {
                let asked = expression.get("constant_value").unwrap_or(&prior.values[name]);
                texts_in(asked) == texts_in(&old[name])
            });
            if !asks_the_same {
                continue;
            }
            let mask = Mask::new(knowledge.secrets, prior.marks.clone(), &[old, &prior.values]);
            for (name, new) in prior.values.as_object().into_iter().flatten().filter(|(name, new)| old[name] != **new) {
                let (was, is) = (texts_in(&old[name]), texts_in(new));
                let [before, now] = [&old[name], new].map(|side| mask.hide(&Path::name(name), side));
                let lookup = Lookup { address: address.clone(), attribute: name.clone(), before, now };
                changed.push(ChangedAnswer { lookup, left: &was - &is, joined: &is - &was });
            }
        }
        changed.sort_by_cached_key(|it| (it.lookup.address.clone(), it.lookup.attribute.clone()));
        let mut by_text: HashMap<String, Vec<usize>> = HashMap::new();
        for (at, answer) in changed.iter().enumerate() {
            answer.left.union(&answer.joined).for_each(|text| by_text.entry(text.clone()).or_default().push(at));
        }
        Self { plan, changed, by_text }
    }

    /// The changed answer that accounts for both sides of a difference.
    pub fn behind(&self, change: &ResourceChange, difference: &Difference) -> Option<&Lookup> {
        if self.changed.is_empty() {
            return None;
        }
        let (was, is) = (pieces_of(&difference.live), pieces_of(&difference.planned));
        let mut candidates: Vec<usize> =
            was.union(&is).filter_map(|it| self.by_text.get(it)).flatten().copied().collect();
        candidates.sort_unstable();
        candidates.dedup();
        let expressions = self.plan.expressions_at(change, &difference.path).unwrap_or_default();
        let is_constant = !expressions.is_empty() && expressions.iter().all(|it| it.get("constant_value").is_some());
        let references = referred_to(expressions);
        let dependencies = self.plan.prior(&change.address).map_or(&[][..], |prior| &prior.depends_on);
        let accounts_for_it = |answer: &&ChangedAnswer| {
            let Ok(source) = answer.lookup.address.terraform() else { return false };
            let local = format!("data.{}.{}", source.type_name, source.name);
            let is_named = references.iter().any(|reference| {
                reference.strip_prefix(&local).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
            });
            let tells = |text: &String| is_named || text.len() >= SHORTEST_TELLING;
            let fits = |side: &HashSet<String>, moved: &HashSet<String>| {
                side.is_empty() || side.iter().any(|text| moved.contains(text) && tells(text))
            };
            let may_depend = is_named || dependencies.is_empty() || dependencies.contains(&source.block().to_string());
            !is_constant && may_depend && fits(&was, &answer.left) && fits(&is, &answer.joined)
        };
        candidates.into_iter().map(|at| &self.changed[at]).find(accounts_for_it).map(|answer| &answer.lookup)
    }
}

/// Every scalar in a value, JSON text included.
fn texts_in(value: &Value) -> HashSet<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(texts_in).collect(),
        Value::Object(members) => members.values().flat_map(texts_in).collect(),
        Value::String(text) if let Some(json) = embedded_json(text) => texts_in(&json),
        scalar => scalar_text(scalar).filter(|text| !text.is_empty()).map(str::to_owned).into_iter().collect(),
    }
}

/// The scalars, and the words within them, since an ID is often put into an expression or a URL.
fn pieces_of(value: &Value) -> HashSet<String> {
    let texts = texts_in(value);
    let words = texts.iter().flat_map(|text| crate::catalog::words(text)).filter(|it| it.len() >= SHORTEST_TELLING);
    words.map(str::to_owned).chain(texts.iter().cloned()).collect()
}
