//! Chooses the entries that a restore takes. A comparison marks the same ones, so its advice holds.

use std::collections::HashSet;

use super::{Holder, Judgement, Pair, Reading, Verdict, Versions};
use crate::inspect::{Inventory, ProjectId};
use crate::state::{Copier, EditError, Resource, Role};

/// What becomes of one pair.
pub enum Choice {
    Take,
    /// The tenant does not back the other version, or there is none.
    Keep,
    /// The tenant cannot tell, so it is taken only by name.
    Unchecked,
    BoundTo(Holder),
    /// A stack cannot hold it without this entry, which is not coming back.
    Needs(String),
    Unfit(EditError),
}

impl Choice {
    pub fn is_taken(&self) -> bool {
        matches!(self, Self::Take)
    }
}

impl<'v> Versions<'v> {
    /// One choice for each pair, which are in the order of [`Versions::pairs`]. With `are_named`, the operator asked
    /// for each of them, whatever the tenant says.
    pub fn choose(
        self,
        (inventory, project): (&Inventory, ProjectId),
        copier: &Copier,
        judged: &[(Pair<'v>, Judgement)],
        are_named: bool,
    ) -> Vec<Choice> {
        let first_choice = |(pair, judgement): &(Pair, Judgement)| {
            let Some(other) = pair.other() else { return Choice::Keep };
            let is_gone = matches!(judgement.other, Some(Reading::Gone));
            match judgement.verdict {
                _ if other.deposed.is_some() && (is_gone || pair.here().is_some()) => Choice::Keep,
                Some(Verdict::Here | Verdict::Neither) if !are_named => Choice::Keep,
                None if !are_named => Choice::Unchecked,
                _ => copier.check(other).map_or_else(Choice::Unfit, |()| Choice::Take),
            }
        };
        let mut choices: Vec<Choice> = judged.iter().map(first_choice).collect();
        // Leaving one entry out can rule out others, in either way.
        loop {
            self.leave_out_orphans(judged, &mut choices);
            let taken: Vec<usize> = (0..judged.len()).filter(|at| choices[*at].is_taken()).collect();
            let pairs: Vec<Pair> = taken.iter().map(|at| judged[*at].0).collect();
            let rivals = taken.into_iter().zip(self.rivals(inventory, project, &pairs));
            let rivals: Vec<(usize, Holder)> = rivals.filter_map(|(at, rival)| Some((at, rival?))).collect();
            if rivals.is_empty() {
                return choices;
            }
            rivals.into_iter().for_each(|(at, rival)| choices[at] = Choice::BoundTo(rival));
        }
    }

    /// The root, components and providers that these entries or the stack's own need, and that only the other has.
    pub fn structure_for(self, taken: &[&'v Resource]) -> Vec<&'v Resource> {
        let other = &*self.other.state;
        let own = self.here.stack().into_iter().flat_map(|stack| stack.entries());
        let mut waiting: Vec<_> = own.chain(taken.iter().filter_map(|it| other.stack_entry(it))).collect();
        let mut seen: HashSet<&str> = taken.iter().map(|resource| resource.address.as_str()).collect();
        let mut needed = Vec::new();
        while let Some(entry) = waiting.pop() {
            let absent = entry.links().filter(|urn| self.here.get(urn).is_none() && seen.insert(urn));
            for resource in absent.filter_map(|urn| other.get(urn)).filter(|it| it.role == Role::Structure) {
                waiting.extend(other.stack_entry(resource));
                needed.push(resource);
            }
        }
        needed
    }

    /// An entry comes only with its parent. A deposed object comes only with its successor, since it is an order to
    /// destroy.
    fn leave_out_orphans(self, judged: &[(Pair<'v>, Judgement)], choices: &mut [Choice]) {
        let mut taken: HashSet<&str> = HashSet::new();
        for is_deposed in [false, true] {
            for ((pair, _), choice) in judged.iter().zip(choices.iter_mut()).filter(|(_, choice)| choice.is_taken()) {
                let Some(other) = pair.other().filter(|other| other.deposed.is_some() == is_deposed) else { continue };
                match self.lacking_support(other, &taken) {
                    _ if is_deposed && !taken.contains(other.address.as_str()) => *choice = Choice::Keep,
                    Some(urn) => *choice = Choice::Needs(urn.to_owned()),
                    None => drop(taken.insert(&other.address)),
                }
            }
        }
    }

    fn lacking_support(self, resource: &'v Resource, taken: &HashSet<&str>) -> Option<&'v str> {
        let other = &*self.other.state;
        let (mut waiting, mut seen) = (vec![resource], HashSet::new());
        while let Some(resource) = waiting.pop() {
            for urn in other.stack_entry(resource)?.supports() {
                match other.get(urn) {
                    _ if self.here.get(urn).is_some() || taken.contains(urn) || !seen.insert(urn) => {}
                    Some(support) if support.role == Role::Structure => waiting.push(support),
                    _ => return Some(urn),
                }
            }
        }
        None
    }
}
