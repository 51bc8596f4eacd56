//! Compares the evaluations before and after a set of edits with what the edits were meant to do.

use std::collections::{HashMap, HashSet};

use super::entries::clues;
use super::ids::IdReplacer;
use super::keys::KeyedStep;
use super::planner::Sources;
use super::typing::{Typing, to_json};
use crate::code::eval::{Data, Evaluation, Instance, OtherKind, OtherValue, Reason, Slot, Span, Traced, Unknown};
use crate::state::Address;
use crate::state::terraform::Key;
use crate::value::Value;

/// How many differing parts of one value are traced back to an edit.
const MAX_TRACED_PARTS: usize = 16;

/// What a goal's changes should do to the evaluation. Addresses are as the code declares them.
pub(super) enum Intent {
    Argument {
        address: Address,
        name: String,
        typing: Typing,
        expected: Value,
    },
    Appears(Address),
    Vanishes(Address),
    Moves {
        from: Address,
        to: Address,
    },
    /// The [`IdReplacer`] knows what may change.
    ReplacesId,
}

/// Something that an edit and a changed value have in common, by which the edit is blamed for the change.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Lead {
    /// What is written at a span, or a member that the collection there lacked.
    Place(Span, Option<String>),
    RootVariable(String),
    Instance(Address),
    Key(Key),
}

/// A change that no goal asked for.
pub(super) struct SideEffect {
    /// Continues "the edit would also".
    pub what: String,
    pub leads: Vec<Lead>,
}

#[derive(Default)]
pub(super) struct Verdict {
    pub side_effects: Vec<SideEffect>,
    pub followers: Vec<Address>,
}

pub(super) struct Proof<'p, 's> {
    sources: &'p Sources<'s>,
    before: &'p Evaluation,
    after: &'p Evaluation,
    ids: &'p IdReplacer<'p>,
    expected: HashMap<(&'p str, &'p str), &'p Value>,
    /// What becomes of each instance that is meant to leave its address.
    leaving: HashMap<&'p str, Option<&'p Address>>,
    arriving: HashSet<&'p str>,
}

impl Intent {
    pub fn is_met(&self, after: &Evaluation) -> bool {
        match self {
            Self::Argument { address, name, typing, expected } => after.instance(address).is_some_and(|instance| {
                let value = instance.arguments.member(name).as_ref().map(to_json).unwrap_or_default();
                typing.is_same(&value, expected)
            }),
            Self::Appears(address) => after.instance(address).is_some(),
            Self::Vanishes(address) => after.instance(address).is_none(),
            Self::Moves { from, to } => after.instance(from).is_none() && after.instance(to).is_some(),
            Self::ReplacesId => true,
        }
    }
}

impl<'p, 's> Proof<'p, 's> {
    pub fn new(
        sources: &'p Sources<'s>,
        after: &'p Evaluation,
        ids: &'p IdReplacer<'p>,
        intents: impl IntoIterator<Item = &'p Intent>,
    ) -> Self {
        let (expected, leaving, arriving) = Default::default();
        let mut proof = Self { sources, before: sources.inputs.evaluation, after, ids, expected, leaving, arriving };
        for intent in intents {
            match intent {
                Intent::Argument { address, name, expected, .. } => {
                    _ = proof.expected.insert((address, name), expected)
                }
                Intent::Appears(address) => _ = proof.arriving.insert(address),
                Intent::Vanishes(address) => _ = proof.leaving.insert(address, None),
                Intent::Moves { from, to } => {
                    proof.leaving.insert(from, Some(to));
                    proof.arriving.insert(to);
                }
                Intent::ReplacesId => {}
            }
        }
        proof
    }

    pub fn verdict(&self) -> Verdict {
        let mut verdict = Verdict::default();
        if let (None, Some(problem)) = (self.before.problem(), self.after.problem()) {
            verdict.side_effects.push(SideEffect { what: format!("break the code: {problem}"), leads: Vec::new() });
            return verdict;
        }
        self.check_expansions(&mut verdict);
        for old in self.before.instances() {
            let leaves = self.leaving.get(old.address.as_str());
            let moved = leaves.copied().flatten().and_then(|to| self.after.instance(to));
            match moved.or_else(|| self.after.instance(&old.address)) {
                Some(new) => self.compare_instances(old, new, &mut verdict),
                None if leaves.is_some() => {}
                None => verdict.side_effects.push(self.lost(old)),
            }
        }
        for new in self.after.instances().iter().filter(|new| self.before.instance(&new.address).is_none()) {
            let address = &new.address;
            if let Some(problem) = invalidity(&new.arguments) {
                let what = format!("make {address} invalid: {problem}");
                verdict.side_effects.push(SideEffect { what, leads: key_leads(address) });
            } else if !self.arriving.contains(address.as_str()) && new.stored_at.is_none() {
                verdict.side_effects.push(SideEffect { what: format!("create {address}"), leads: key_leads(address) });
            }
        }
        self.check_other_values(&mut verdict);
        verdict
    }

    /// A block whose instances become unknown could have any effect.
    fn check_expansions(&self, verdict: &mut Verdict) {
        for new in self.after.expansions() {
            let Some(unknown) = &new.unknown else { continue };
            let old = self.before.expansion(&new.address).and_then(|old| old.unknown.as_ref());
            if old.is_none_or(|old| is_invalid(unknown) && !is_invalid(old)) {
                let what = format!("leave the instances of {} unknown: {unknown}", new.address);
                verdict.side_effects.push(SideEffect { what, leads: Vec::new() });
            }
        }
    }

    fn lost(&self, old: &Instance) -> SideEffect {
        let keys = old.address.terraform().map(|address| self.sources.key_values(address)).unwrap_or_default();
        let mut leads: Vec<Lead> = clues(keys).iter().flat_map(leads_of).collect();
        leads.extend(key_leads(&old.address));
        SideEffect { what: format!("change or remove the address {}", old.address), leads }
    }

    fn compare_instances(&self, old: &Instance, new: &Instance, verdict: &mut Verdict) {
        if is_unchanged(&old.arguments, &new.arguments) {
            return;
        }
        let members = [old, new].into_iter().flat_map(|side| side.arguments.members().unwrap_or_default());
        let mut names: Vec<_> = members.map(|member| member.name).collect();
        names.sort();
        names.dedup();
        let stored = self.sources.inputs.state.get(new.stored_at.as_ref().unwrap_or(&new.address));
        for name in names {
            let (before, after) = (old.arguments.member(&name), new.arguments.member(&name));
            if before.as_ref().zip(after.as_ref()).is_some_and(|(before, after)| is_unchanged(before, after)) {
                continue;
            }
            let [was, is] = [&before, &after].map(|side| side.as_ref().map(to_json).unwrap_or_default());
            let typing = Typing::of(&new.address, &name);
            let expected = self.expected.get(&(old.address.as_str(), &*name));
            let problem = new_invalidity(before.as_ref(), after.as_ref());
            let what = if let Some(problem) = problem {
                format!("make `{name}` of {} invalid: {problem}", new.address)
            } else if expected.is_some_and(|expected| typing.is_same(&is, expected)) {
                continue;
            } else if stored.is_some_and(|stored| typing.is_same(&is, &stored.attributes()[&*name])) {
                if old.address == new.address && before.as_ref().is_none_or(Traced::is_known) {
                    verdict.followers.push(new.address.clone());
                }
                continue;
            } else if self.ids.explains(was, is) {
                continue;
            } else if expected.is_some() {
                format!("give `{name}` of {} another value than the one wanted", new.address)
            } else {
                format!("change `{name}` of {}", new.address)
            };
            let mut leads = match before.as_ref().zip(after.as_ref()) {
                Some((before, after)) => leads_of_difference(before, after),
                None => vec![Lead::Place(old.block.clone(), Some(name.to_string()))],
            };
            if old.address != new.address || expected.is_some() {
                leads.push(Lead::Instance(old.address.clone()));
            }
            verdict.side_effects.push(SideEffect { what, leads });
        }
    }

    /// Outputs may change, and data sources may come and go with their keys. Neither changes the tenant.
    fn check_other_values(&self, verdict: &mut Verdict) {
        let before: HashMap<&str, &Traced> =
            self.before.other_values().iter().map(|it| (&*it.name, &it.value)).collect();
        for OtherValue { kind, name, value: new } in self.after.other_values() {
            let old = before.get(name.as_str());
            let problem = new_invalidity(old.copied(), Some(new));
            let is_output = matches!(kind, OtherKind::Output);
            let what = match (problem, old) {
                (Some(problem), _) => format!("make {name} invalid: {problem}"),
                (None, Some(old))
                    if !is_output && has_lost_value(old, new) && !self.ids.explains(to_json(old), to_json(new)) =>
                {
                    format!("change {name}")
                }
                _ => continue,
            };
            let leads = old.map(|old| leads_of_difference(old, new)).unwrap_or_default();
            verdict.side_effects.push(SideEffect { what, leads });
        }
    }
}

fn is_invalid(unknown: &Unknown) -> bool {
    matches!(unknown.reason(), Reason::Invalid { .. })
}

fn parts(value: &Traced) -> Vec<Traced> {
    value.items().unwrap_or_else(|| value.members().into_iter().flatten().map(|member| member.value).collect())
}

/// The first error that the tool would report in a value.
fn invalidity(value: &Traced) -> Option<Unknown> {
    match &value.data {
        Data::Unknown(unknown) => Some(unknown.clone()).filter(is_invalid),
        _ if value.is_known() => None,
        _ => parts(value).iter().find_map(invalidity),
    }
}

fn new_invalidity(before: Option<&Traced>, after: Option<&Traced>) -> Option<Unknown> {
    if before.and_then(invalidity).is_some() { None } else { invalidity(after?) }
}

/// Two unknowns count as the same only if what they were computed from is the same too.
fn is_unchanged(before: &Traced, after: &Traced) -> bool {
    if !before.is_same(after) {
        return false;
    }
    match (&before.data, &after.data) {
        _ if before.is_known() => true,
        (Data::Unknown(old), Data::Unknown(new)) => {
            is_invalid(old) == is_invalid(new) && !has_lost_value(before, after)
        }
        _ => parts(before).iter().zip(&parts(after)).all(|(before, after)| is_unchanged(before, after)),
    }
}

/// Whether a part that was known is different now.
fn has_lost_value(before: &Traced, after: &Traced) -> bool {
    match &before.data {
        Data::Unknown(_) => {
            let mut inputs = before.origin.form().inputs().iter().zip(after.origin.form().inputs());
            inputs.any(|(before, after)| has_lost_value(before, after))
        }
        _ if before.is_known() => !before.is_same(after),
        _ => {
            let (before, after) = (parts(before), parts(after));
            before.len() != after.len()
                || before.iter().zip(&after).any(|(before, after)| has_lost_value(before, after))
        }
    }
}

pub(super) fn key_leads(address: &Address) -> Vec<Lead> {
    address.terraform().into_iter().flat_map(KeyedStep::all).map(|step| Lead::Key(step.key.clone())).collect()
}

/// Where a value is written or could be overridden, and the instance that it is read from.
fn leads_of(value: &Traced) -> Vec<Lead> {
    let mut leads: Vec<Lead> = value.origin.span().map(|span| Lead::Place(span.clone(), None)).into_iter().collect();
    leads.extend(value.origin.vacancies().iter().map(|vacancy| match &vacancy.slot {
        Slot::Member { container, name } | Slot::Argument { call: container, name } => {
            Lead::Place(container.clone(), Some(name.to_string()))
        }
        Slot::RootVariable { name } => Lead::RootVariable(name.to_string()),
        Slot::Null(span) => Lead::Place(span.clone(), None),
    }));
    if let Data::Unknown(unknown) = &value.data
        && let Reason::Outdated(address) | Reason::NotInState { address, .. } = unknown.reason()
    {
        leads.push(Lead::Instance(address.clone()));
    }
    leads
}

/// The leads of the smallest parts that differ.
fn leads_of_difference(before: &Traced, after: &Traced) -> Vec<Lead> {
    let (old, new) = (parts(before), parts(after));
    if old.is_empty() || old.len() != new.len() {
        let sources = [before.clone()].into_iter().chain(before.origin.form().inputs().iter().cloned());
        let sources: Vec<Traced> = if old.is_empty() { clues([before.clone()]) } else { sources.collect() };
        return sources.iter().flat_map(leads_of).collect();
    }
    let differing = old.iter().zip(&new).filter(|(old, new)| !is_unchanged(old, new)).take(MAX_TRACED_PARTS);
    differing.flat_map(|(old, new)| leads_of_difference(old, new)).collect()
}
