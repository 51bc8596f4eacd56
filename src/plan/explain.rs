//! Gives each pending change its cause, from the plan and whatever else is known.

use std::cell::{LazyCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::dangers::Dangers;
use super::diagnosis::{BY_WEIGHT, Diagnosis};
use super::lookups::Lookups;
use super::masking::Concealer;
use super::questions::Questions;
use super::references::referred_to;
use super::trace::{Source, Tracer};
use super::{
    Action, AttributeTypes, Cause, Difference, DifferenceKind, Drifted, Explained, Explanation, Fix, Knowledge, Link,
    Origin, Plan, Remedy, ResourceChange, UNKNOWN, delta, losses, renames, unknown,
};
use crate::diff::{self, Sides};
use crate::value::text::listed;
use crate::value::{Path, Step, Value};

/// The search for roots stops after this many changes, so that a long chain is not walked in full for each link.
const MAX_VISITED: usize = 200;

pub struct Explainer<'p> {
    plan: &'p Plan,
    knowledge: Knowledge<'p>,
    dangers: Dangers<'p>,
    lookups: Lookups<'p>,
    tracer: Tracer<'p>,
    renames: HashMap<&'p str, &'p ResourceChange>,
    analyses: RefCell<HashMap<&'p str, Rc<Analysis<'p>>>>,
}

/// Why one change is pending. It is not masked.
pub(super) struct Analysis<'p> {
    pub cause: Cause,
    pub differences: Vec<Difference>,
    /// The pending changes that its unknown values wait for.
    sources: Vec<Source<'p>>,
}

/// The steps to the likeliest root, and every root that was found. A root is a change with a cause of its own.
#[derive(Default)]
pub(super) struct Chain<'p> {
    pub links: Vec<Source<'p>>,
    pub roots: Vec<&'p ResourceChange>,
    /// Of the first root.
    pub root_cause: Option<Cause>,
}

impl<'p> Explainer<'p> {
    pub fn explain(plan: &'p Plan, knowledge: Knowledge<'p>) -> Explanation {
        let (tracer, dangers, lookups) =
            (Tracer::new(plan), Dangers::new(plan, knowledge), Lookups::new(plan, knowledge));
        let renames = renames::pair(plan, &tracer);
        let explainer = Self { plan, knowledge, dangers, lookups, tracer, renames, analyses: RefCell::default() };
        let mut explanation = Explanation {
            errored: plan.errored,
            changes: plan.pending().map(|change| explainer.explained(change)).collect(),
            drift: plan.drift.iter().filter_map(|drift| explainer.drift_without_change(drift)).collect(),
        };
        explanation.sort();
        explanation
    }

    fn explained(&self, change: &'p ResourceChange) -> Explained {
        let (plan, analysis) = (self.plan, self.analysis(change));
        let chain = if analysis.cause == Cause::UnknownValue { self.chain(change) } else { Chain::default() };
        let partner = if analysis.cause == Cause::Renamed { self.renames.get(&*change.address).copied() } else { None };
        let concealer = self.concealer(change);
        let differences = concealer.differences(&analysis.differences);
        let is_configured =
            |name: &str| plan.expressions_at(change, &Path::name(name)).is_some_and(|it| !it.is_empty());
        let lookups_at = |path: &Path| {
            let references = referred_to(plan.expressions_at(change, path).unwrap_or_default());
            references.into_iter().filter(|reference| reference.starts_with("data.")).collect()
        };
        let failure = self.knowledge.readings.and_then(|all| all.objects.get(&change.address)?.as_ref().err());
        let schema = self.knowledge.schemas.and_then(|all| all.resource(&change.provider, &change.type_name));
        let diagnosis = Diagnosis {
            change,
            cause: analysis.cause,
            dialect: plan.dialect,
            program: plan.program,
            is_refreshed: plan.is_refreshed,
            differences: &differences,
            chain: &chain,
            partner,
            failure,
            types: AttributeTypes::of(change.resource_type, schema),
            is_configured: &is_configured,
            lookups_at: &lookups_at,
        };
        let mut hazards = self.dangers.of(change, &analysis.differences);
        hazards.warnings.iter_mut().for_each(|warning| concealer.hide(&mut warning.message));
        let general = if hazards.warnings.is_empty() { Vec::new() } else { diagnosis.ways_round() };
        Explained {
            address: change.address.clone(),
            deposed: change.deposed.clone(),
            action: change.action,
            cause: analysis.cause,
            root: partner.or(chain.roots.first().copied()).map(|root| root.address.clone()),
            why: diagnosis.why(),
            chain: chain.links.iter().map(|source| self.link(source)).collect(),
            lookups: diagnosis.lookups().into_iter().cloned().collect(),
            evidence: diagnosis.evidence(),
            warnings: hazards.warnings,
            remedies: in_order(analysis.cause, diagnosis.remedies(), [hazards.ways_round, general].concat()),
            differences,
        }
    }

    fn drift_without_change(&self, drift: &'p ResourceChange) -> Option<Drifted> {
        if drift.is_data
            || drift.deposed.is_some()
            || self.plan.change(&drift.address).is_some_and(|it| it.is_pending())
        {
            return None;
        }
        let (is_deleted, mut changes) = (drift.after.is_null(), Vec::new());
        if !is_deleted {
            changes =
                diff::compare(Sides::STATE_REFRESHED, drift.catalog_attributes(), &drift.before, &drift.after).changes;
            changes.retain(diff::Change::is_drift);
        }
        let differences = self.concealer(drift).drifted_values(&changes);
        (is_deleted || !changes.is_empty()).then(|| Drifted { address: drift.address.clone(), is_deleted, differences })
    }

    fn concealer(&self, change: &ResourceChange) -> Concealer<'p> {
        Concealer::new(self.plan, self.knowledge.secrets, change)
    }

    fn analysis(&self, change: &'p ResourceChange) -> Rc<Analysis<'p>> {
        let plain = |cause| Analysis { cause, differences: Vec::new(), sources: Vec::new() };
        if change.deposed.is_some() {
            return Rc::new(plain(Cause::Removed));
        }
        if let Some(known) = self.analyses.borrow().get(change.address.as_str()) {
            return Rc::clone(known);
        }
        let is_renamed = self.renames.contains_key(change.address.as_str());
        let analysis = Rc::new(match change.action {
            Action::Read => Analysis { sources: self.tracer.sources_of_read(change), ..plain(Cause::UnknownValue) },
            Action::Create | Action::Delete if is_renamed => plain(Cause::Renamed),
            Action::Delete | Action::Forget => plain(Cause::Removed),
            Action::Create if self.plan.drift_of(&change.address).is_some() => plain(Cause::Drift),
            Action::Create => plain(Cause::Added),
            Action::Update | Action::Replace => self.compared(change),
            Action::NoOp | Action::Other => plain(Cause::ChangedValue),
        });
        self.analyses.borrow_mut().insert(&change.address, Rc::clone(&analysis));
        analysis
    }

    fn compared(&self, change: &'p ResourceChange) -> Analysis<'p> {
        let stored = self.plan.drift_of(&change.address).map(|drift| &drift.before);
        let mut differences = delta::differences(change, stored);
        if let Some(rank) = self.knowledge.readings.and_then(|all| all.renumbered.get(&change.address))
            && let Some(same) = differences.iter_mut().find(|it| it.path == rank.path)
            && (&same.planned, &same.live) == (&rank.left, &rank.right)
        {
            (same.kind, same.origin) = (DifferenceKind::Noise, Origin::Noise);
            same.reason = rank.reason.clone().map(super::NoiseReason::Diff);
        }
        let is_tainted = change.has_reason("replace_because_tainted") || change.has_reason("replace_by_request");
        if !is_tainted {
            let questions = Questions::new(self.plan, self.knowledge, &self.lookups, change);
            let concealer = LazyCell::new(|| self.concealer(change));
            for difference in &mut differences {
                difference.origin = questions.origin(difference, || concealer.difference(difference));
            }
        }
        // These have the planned indexes, which the sides themselves may not.
        let live = unknown::filled_from(change, &change.before);
        let state = stored.map(|stored| unknown::filled_from(change, stored));
        let unknown = |path: &Path, origin| {
            let at = |side: &Value| path.get(side).unwrap_or_default().into_owned();
            Difference {
                path: path.clone(),
                kind: DifferenceKind::Unknown,
                state: at(state.as_ref().unwrap_or(&live)),
                live: at(&live),
                planned: UNKNOWN.into(),
                forces_replacement: change.forces(path),
                reason: None,
                origin,
            }
        };
        let (is_forced, mut sources) = (!change.replace_paths.is_empty(), Vec::new());
        for (path, found) in self.unknown_inputs(change) {
            if change.forces(path) || !is_forced {
                sources.extend(found);
            }
            differences.push(unknown(path, Origin::Unknown));
        }
        // The other unknown values are results. They are told where they are all there is, or where an ID is lost.
        let results: Vec<&Path> = match differences.is_empty() && change.action == Action::Update {
            true => change.unknown.iter().collect(),
            false => {
                let results = losses::uncertain_results(change, &differences).into_iter().map(|(path, _)| path);
                results.filter(|path| losses::is_nested_id(path)).collect()
            }
        };
        differences.extend(results.into_iter().map(|path| unknown(path, Origin::Noise)));
        let decides = |cause: &Cause| {
            differences.iter().any(|it| it.origin.cause() == *cause && (it.forces_replacement || !is_forced))
        };
        let cause = match BY_WEIGHT.into_iter().find(decides) {
            _ if is_tainted => Cause::Tainted,
            _ if change.action == Action::Replace && !is_forced => Cause::ChangedValue,
            Some(cause) => cause,
            None if !is_forced && live == change.before => Cause::Noise,
            None => Cause::ChangedValue,
        };
        Analysis { cause, differences, sources }
    }

    /// The unknown values that the configuration supplies, each with its sources. The others are results of the change.
    fn unknown_inputs(&self, change: &'p ResourceChange) -> Vec<(&'p Path, Vec<Source<'p>>)> {
        let attributes = change.catalog_attributes();
        // Every element of a list shares one expression, so it is traced once.
        let mut traced: HashMap<Vec<&Step>, Vec<Source<'p>>> = HashMap::new();
        let mut inputs = Vec::new();
        for path in &change.unknown {
            let is_nested = path.steps().len() > 1;
            let is_computed = attributes.and_then(|it| it.at(path)).is_some_and(|it| it.computed);
            if is_nested && is_computed && !change.forces(path) {
                continue;
            }
            let names = path.steps().iter().filter(|step| matches!(step, Step::Name(_))).collect();
            let is_first = !traced.contains_key(&names);
            let sources = traced.entry(names).or_insert_with(|| self.tracer.sources_of(change, path));
            let has_expression = || {
                let expressions = self.plan.expressions_at(change, path).unwrap_or_default();
                expressions.iter().any(|expression| expression.get("constant_value").is_none())
            };
            if change.forces(path) || !sources.is_empty() || !is_nested && has_expression() {
                inputs.push((path, if is_first { sources.clone() } else { Vec::new() }));
            }
        }
        inputs
    }

    /// Searches depth first, so that the first root found is reached by taking the likeliest source at each step.
    fn chain(&self, start: &'p ResourceChange) -> Chain<'p> {
        let (mut chain, mut way) = (Chain::default(), Vec::new());
        let mut seen = HashSet::from([start.address.as_str()]);
        let mut waiting: Vec<(usize, Source)> =
            self.analysis(start).sources.iter().rev().map(|it| (0, it.clone())).collect();
        while seen.len() < MAX_VISITED
            && let Some((depth, source)) = waiting.pop()
        {
            let change = source.change;
            if !seen.insert(&change.address) {
                continue;
            }
            way.truncate(depth);
            way.push(source);
            let analysis = self.analysis(change);
            let follows = analysis.cause == Cause::UnknownValue && !analysis.sources.is_empty();
            if follows {
                waiting.extend(analysis.sources.iter().rev().map(|next| (depth + 1, next.clone())));
            }
            if chain.roots.is_empty() {
                chain.links.clone_from(&way);
            }
            if !follows && !change.is_data {
                chain.roots.push(change);
                chain.root_cause.get_or_insert(analysis.cause);
            }
        }
        chain
    }

    fn link(&self, source: &Source<'p>) -> Link {
        let change = source.change;
        let analysis = self.analysis(change);
        let changed = self.concealer(change).differences(&analysis.differences);
        let deciding = changed.iter().filter(|it| it.forces_replacement || change.replace_paths.is_empty());
        let deciding = deciding.filter(|it| it.origin != Origin::Noise || analysis.cause == Cause::Noise);
        let paths = listed(deciding.map(|difference| format!("`{}`", difference.path)));
        let because = if paths.is_empty() { String::new() } else { format!(" for {paths}") };
        let what = match change.action {
            Action::Read if change.has_reason("read_because_config_unknown") => {
                "is read only during apply, because one of its arguments is unknown".to_owned()
            }
            Action::Read => "is read only during apply, because something that it depends on will change".to_owned(),
            Action::Replace if analysis.cause == Cause::Tainted => "is marked for replacement".to_owned(),
            Action::Replace => format!("is replaced{because}"),
            Action::Update => format!("is updated in place{because}"),
            Action::Create => "is created".to_owned(),
            Action::Delete => "is deleted".to_owned(),
            Action::Forget | Action::NoOp | Action::Other => "has a pending change".to_owned(),
        };
        let Source { attribute, through, inferred, .. } = source.clone();
        let through = through.iter().map(ToString::to_string).collect();
        Link { address: change.address.clone(), attribute, through, what, inferred }
    }
}

/// A remedy that ends the cause beats a way round its danger, unless the change is simply what the code asks for.
fn in_order(cause: Cause, for_cause: Vec<Remedy>, ways_round: Vec<Remedy>) -> Vec<Remedy> {
    let (guards, ways_round): (Vec<_>, Vec<_>) =
        ways_round.into_iter().partition(|it| it.fix == Some(Fix::PreventDestroy));
    let groups =
        if cause == Cause::ChangedValue { [ways_round, for_cause, guards] } else { [for_cause, ways_round, guards] };
    let (mut remedies, mut fixes) = (groups.concat(), HashSet::new());
    remedies.retain(|remedy| remedy.fix.clone().is_none_or(|fix| fixes.insert(fix)));
    remedies
}
