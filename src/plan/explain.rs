//! Gives each pending change its cause, from the plan alone.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::dangers::Dangers;

use super::remedies::Diagnosis;
use super::trace::{Source, Tracer};
use super::{
    Action, AttributeTypes, Cause, Difference, DifferenceKind, Explained, Explanation, Link, Plan, ResourceChange,
    UNKNOWN, delta, renames, unknown,
};
use crate::catalog;

use crate::state::terraform::schema::ProviderSchemas;
use crate::value::text::listed;
use crate::value::{Mask, Path, Secrets, Step, Value};

/// The search for roots stops after this many changes, so that a long chain is not walked in full for each link.
const MAX_VISITED: usize = 200;

pub struct Explainer<'p> {
    plan: &'p Plan,
    secrets: &'p Secrets,
    schemas: &'p ProviderSchemas,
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
}

impl<'p> Explainer<'p> {
    /// `secrets` must include [`Plan::secret_texts`].
    pub fn explain(plan: &'p Plan, secrets: &'p Secrets, schemas: &'p ProviderSchemas) -> Explanation {
        let tracer = Tracer::new(plan);
        let renames = renames::pair(plan, &tracer);
        let explainer = Self { plan, secrets, schemas, tracer, renames, analyses: RefCell::default() };
        let dangers = Dangers::new(plan);
        let explained = |change| Explained { warnings: dangers.of(change), ..explainer.explained(change) };
        let mut explanation = Explanation { errored: plan.errored, changes: plan.pending().map(explained).collect() };
        explanation.sort();
        explanation
    }

    fn explained(&self, change: &'p ResourceChange) -> Explained {
        let analysis = self.analysis(change);
        let chain = if analysis.cause == Cause::UnknownValue { self.chain(change) } else { Chain::default() };
        let partner = if analysis.cause == Cause::Renamed { self.renames.get(&*change.address).copied() } else { None };
        let mask = self.plan.mask(self.secrets, change);
        let differences = masked(&mask, &marks_of(self.plan, change), &analysis.differences);
        let is_configured =
            |name: &str| self.expressions_at(change, &Path::name(name)).is_some_and(|it| !it.is_empty());
        let diagnosis = Diagnosis {
            change,
            cause: analysis.cause,
            program: self.plan.program,
            differences: &differences,
            chain: &chain,
            partner,
            types: AttributeTypes::of(change.resource_type, self.schemas.resource(&change.provider, &change.type_name)),
            is_configured: &is_configured,
        };
        Explained {
            address: change.address.clone(),
            deposed: change.deposed.clone(),
            action: change.action,
            cause: analysis.cause,
            root: partner.or(chain.roots.first().copied()).map(|root| root.address.clone()),
            why: diagnosis.why(),
            chain: chain.links.iter().map(|source| self.link(source)).collect(),
            evidence: diagnosis.evidence(),
            warnings: Vec::new(),
            remedies: diagnosis.remedies(),
            differences,
        }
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
        let is_forced = !change.replace_paths.is_empty();
        let mut sources = Vec::new();
        for (path, found) in self.unknown_inputs(change) {
            let at = |side: &Value| path.get(side).unwrap_or_default().into_owned();
            let forces_replacement = change.forces(path);
            if forces_replacement || !is_forced {
                sources.extend(found);
            }
            differences.push(Difference {
                path: path.clone(),
                kind: DifferenceKind::Unknown,
                state: at(stored.unwrap_or(&change.before)),
                live: at(&change.before),
                planned: UNKNOWN.into(),
                forces_replacement,
                reason: None,
            });
        }
        let has = |kind| differences.iter().any(|it| it.kind == kind && (it.forces_replacement || !is_forced));
        let cause = if change.has_reason("replace_because_tainted") || change.has_reason("replace_by_request") {
            Cause::Tainted
        } else if has(DifferenceKind::Change) || change.action == Action::Replace && !is_forced {
            Cause::ChangedValue
        } else if has(DifferenceKind::Revert) {
            Cause::Drift
        } else if has(DifferenceKind::Unknown) {
            Cause::UnknownValue
        } else if has(DifferenceKind::Noise) || !is_forced && self.shows_everything(change) {
            Cause::Noise
        } else {
            Cause::ChangedValue
        };
        Analysis { cause, differences, sources }
    }

    /// Whether the two sides are equal, and not merely different in a way that the diff cannot see.
    fn shows_everything(&self, change: &ResourceChange) -> bool {
        unknown::filled_from(change, &change.before) == change.before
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
                let expressions = self.expressions_at(change, path).unwrap_or_default();
                expressions.iter().any(|expression| expression.get("constant_value").is_none())
            };
            if change.forces(path) || !sources.is_empty() || !is_nested && has_expression() {
                inputs.push((path, if is_first { sources.clone() } else { Vec::new() }));
            }
        }
        inputs
    }

    fn expressions_at(&self, change: &ResourceChange, path: &Path) -> Option<Vec<&'p Value>> {
        Some(self.plan.root_module.block(change.address.terraform().ok()?)?.expressions_at(path))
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
            }
        }
        chain
    }

    fn link(&self, source: &Source<'p>) -> Link {
        let change = source.change;
        let analysis = self.analysis(change);
        let changed =
            masked(&self.plan.mask(self.secrets, change), &marks_of(self.plan, change), &analysis.differences);
        let deciding = changed.iter().filter(|it| it.forces_replacement || change.replace_paths.is_empty());
        let deciding = deciding.filter(|it| it.kind != DifferenceKind::Noise || analysis.cause == Cause::Noise);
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

fn sides_of<'p>(plan: &'p Plan, change: &'p ResourceChange) -> impl Iterator<Item = &'p Value> {
    [&change.before, &change.after].into_iter().chain(plan.drift_of(&change.address).map(|drift| &drift.before))
}

fn marks_of(plan: &Plan, change: &ResourceChange) -> Vec<Path> {
    // By name alone: another provider's type of that name most likely has the same secrets.
    let declared = catalog::find(&change.type_name).into_iter();
    let declared =
        declared.flat_map(|known| sides_of(plan, change).flat_map(|side| known.attributes.secret_paths(side)));
    let drifted = plan.drift_of(&change.address).into_iter().flat_map(ResourceChange::marks);
    change.marks().into_iter().chain(drifted).chain(declared).collect()
}

impl Plan {
    /// Hides the secrets of one change, on each of its sides.
    pub fn mask<'s>(&self, secrets: &'s Secrets, change: &ResourceChange) -> Mask<'s> {
        Mask::new(secrets, marks_of(self, change), &sides_of(self, change).collect::<Vec<_>>())
    }
}

/// The keys inside a secret are part of it, so differences below a mark become one difference at the mark.
fn masked(mask: &Mask, marks: &[Path], differences: &[Difference]) -> Vec<Difference> {
    let hide = |difference: &Difference| {
        let mark = marks.iter().filter(|mark| difference.path.starts_with(mark)).min();
        let at = &difference.path;
        let planned = match difference.kind {
            DifferenceKind::Unknown => difference.planned.clone(),
            _ => mask.hide(at, &difference.planned),
        };
        let scrubbed = |step: &Step| match step {
            Step::Name(key) if key != at.attribute() => Step::Name(mask.apply(key.clone()).into_inner()),
            other => other.clone(),
        };
        Difference {
            path: mark.unwrap_or(at).steps().iter().map(scrubbed).collect(),
            state: mask.hide(at, &difference.state),
            live: mask.hide(at, &difference.live),
            planned,
            ..difference.clone()
        }
    };
    let mut hidden: Vec<Difference> = differences.iter().map(hide).collect();
    hidden.dedup();
    hidden
}
