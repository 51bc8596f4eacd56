//! Plans a batch of goals, proves them together, and finds the offenders if that fails.
//!
//! A batch without offenders costs one evaluation. Most offenders are named by the origin of what they changed, which
//! costs one more. Only the rest are found by halving, within a budget, so the cost stays linear.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::path::Path;

use indexmap::IndexSet;

use super::change::{Action, Change};
use super::ids::IdReplacer;
use super::planner::{Attempt, Obstacle, Planner, Sources};
use super::proof::{Intent, Lead, Proof, SideEffect, Verdict, key_leads};
use super::typing::{Typing, has_unknown, to_json};
use super::write::edited_text;
use super::{Goal, Inputs, Reached, Report};
use crate::catalog::Attribute;
use crate::code::eval::{self, Evaluation, Instance, Span, Standing};
use crate::code::hcl::{CodeError, Configuration, Place, is_stated};
use crate::state::Address;
use crate::state::terraform::Key;
use crate::value::{self, Value};

/// How many ways to meet one goal are tried.
const MAX_ATTEMPTS: usize = 4;
/// A batch may evaluate this many instances in all, or the whole project [`MIN_TRIALS`] times if that is more.
const INSTANCE_BUDGET: usize = 100_000;
const MIN_TRIALS: usize = 12;
const MAX_TRIALS: usize = 200;

/// Edits `configuration` to meet as many of the goals as can be proved. The others leave no trace in it.
pub fn edit_at_source(configuration: &mut Configuration, inputs: Inputs, goals: &[Goal]) -> Report {
    let original = configuration.clone();
    let sources = Sources::new(&original, inputs);
    let ids = IdReplacer::new(goals);
    let mut batch = Batch {
        id_changes: ids.changes(&sources),
        sources: &sources,
        ids: &ids,
        unreadable: original.unreadable_file(),
        goals,
        outcomes: vec![Ok(Reached::default()); goals.len()],
        proved: Vec::new(),
        last_proof: None,
    };
    if batch.run().is_none() {
        batch.outcomes.fill(Err(CodeError::Refused("editing the code was stopped".to_owned())));
        batch.last_proof = None;
    }
    let Some(trial) = batch.last_proof else { return Report { outcomes: batch.outcomes, followers: Vec::new() } };
    for plan in &batch.proved {
        let mut places: Vec<Place> = plan.changes.iter().map(|change| changed_place(&sources, change)).collect();
        places.dedup();
        let differing = match &goals[plan.goal] {
            Goal::AddKey { address, values } => differing_arguments(trial.evaluation.instance(address), values),
            _ => Vec::new(),
        };
        batch.outcomes[plan.goal] = Ok(Reached { places, differing });
    }
    *configuration = trial.configuration;
    let followers: IndexSet<Address> = trial.verdict.followers.into_iter().collect();
    Report { outcomes: batch.outcomes, followers: followers.into_iter().collect() }
}

/// One way to meet a goal.
struct Plan {
    goal: usize,
    attempt: usize,
    has_alternative: bool,
    changes: Vec<Change>,
    intent: Intent,
}

struct Trial {
    configuration: Configuration,
    evaluation: Evaluation,
    verdict: Verdict,
}

struct Batch<'b> {
    sources: &'b Sources<'b>,
    ids: &'b IdReplacer<'b>,
    id_changes: HashMap<&'b str, Vec<Change>>,
    unreadable: Option<&'b CodeError>,
    goals: &'b [Goal],
    outcomes: Vec<Result<Reached, CodeError>>,
    proved: Vec<Plan>,
    /// The trial of exactly the proved plans.
    last_proof: Option<Trial>,
}

impl Batch<'_> {
    /// `None` if it was told to stop.
    fn run(&mut self) -> Option<()> {
        let (keeps_going, mut plans) = (self.sources.inputs.keeps_going, Vec::new());
        for goal in 0..self.goals.len() {
            keeps_going(goal).then_some(())?;
            plans.extend(self.plan(goal, 0));
        }
        plans.sort_by(|one, other| argument_name(one).cmp(argument_name(other)));
        let mut trials_left = trial_budget(self.sources.inputs.evaluation);
        let mut groups = VecDeque::from([plans]);
        while let Some(group) = groups.pop_front() {
            if group.is_empty() {
                continue;
            }
            if trials_left == 0 {
                let why = "could not be proved, since too many other edits of this batch failed; repair it on its own";
                group.iter().for_each(|plan| self.refuse(plan, why));
                continue;
            }
            keeps_going(self.goals.len()).then_some(())?;
            trials_left -= 1;
            let trial = self.trial(&group);
            let offences = match &trial {
                Some(trial) => self.offences(&group, trial),
                None if group.len() == 1 => {
                    [(0, "is laid out in a way that statemend cannot edit safely".into())].into()
                }
                None => HashMap::new(),
            };
            let is_clean = |trial: &Trial| {
                trial.verdict.side_effects.is_empty()
                    && self.proved.iter().all(|it| it.intent.is_met(&trial.evaluation))
            };
            if !offences.is_empty() {
                groups.push_front(self.without_offenders(group, &offences));
            } else if trial.as_ref().is_some_and(is_clean) {
                self.proved.extend(group);
                self.last_proof = trial;
            } else {
                groups.extend(halves(group));
            }
        }
        Some(())
    }

    /// `None` if nothing is left to prove: the goal is met already, or has been refused.
    fn plan(&mut self, goal: usize, number: usize) -> Option<Plan> {
        let attempt = Attempt::new(number);
        match self.changes_for(&self.goals[goal], &attempt).and_then(|planned| self.provable(planned)) {
            Ok((changes, _)) if changes.is_empty() => None,
            Ok((changes, intent)) => {
                let has_alternative = attempt.has_more.get() && number + 1 < MAX_ATTEMPTS;
                Some(Plan { goal, attempt: number, has_alternative, changes, intent })
            }
            Err(refusal) => {
                if number == 0 {
                    self.outcomes[goal] = Err(refusal);
                }
                None
            }
        }
    }

    /// A file that cannot be parsed may use any value but those inside a resource block of the root module.
    fn provable(&self, (changes, intent): (Vec<Change>, Intent)) -> Result<(Vec<Change>, Intent), CodeError> {
        let Some(problem) = self.unreadable else { return Ok((changes, intent)) };
        let own_block = match &intent {
            Intent::Argument { address, .. } if address.terraform().is_ok_and(|it| it.module.is_empty()) => {
                self.sources.inputs.evaluation.instance(address).map(|instance| self.sources.node(&instance.block))
            }
            _ => None,
        };
        let is_inside = |change: &Change| own_block.as_ref().is_some_and(|block| block.holds(&change.span));
        if changes.iter().all(is_inside) { Ok((changes, intent)) } else { Err(problem.clone()) }
    }

    fn changes_for(&self, goal: &Goal, attempt: &Attempt) -> Result<(Vec<Change>, Intent), CodeError> {
        let planner = |address| Planner { sources: self.sources, attempt, address, scopes: Vec::new(), model: None };
        let parts = |address| Address::terraform(address).map_err(|error| CodeError::Refused(error.to_string()));
        let refusal = |address, obstacle| self.refusal(goal, address, obstacle);
        match goal {
            Goal::Set { address, name, attribute, old, new } => {
                let typing = Typing { attribute: *attribute, ..Typing::default() };
                let instance = self.declared(address)?;
                let planner =
                    Planner { scopes: self.sources.elements(parts(&instance.address)?), ..planner(&instance.address) };
                let planned = planner.update_member(typing, &instance.arguments, name, old, new);
                let (changes, expected) = planned.map_err(|obstacle| refusal(address, obstacle))?;
                Ok((
                    changes,
                    Intent::Argument { address: instance.address.clone(), name: name.clone(), typing, expected },
                ))
            }
            Goal::AddKey { address, values } => {
                if let Standing::Unknown(_) = self.sources.inputs.evaluation.standing(address) {
                    self.declared(address)?;
                }
                let changes = planner(address).add_key(parts(address)?, values);
                Ok((changes.map_err(|obstacle| refusal(address, obstacle))?, Intent::Appears(address.clone())))
            }
            Goal::DropKey { address } => {
                let declared = &self.declared(address)?.address;
                let changes = planner(declared).drop_key(parts(declared)?);
                Ok((changes.map_err(|obstacle| refusal(address, obstacle))?, Intent::Vanishes(declared.clone())))
            }
            Goal::RenameKey { from, to } => {
                self.declared(from)?;
                let changes = planner(from).rename_key(parts(from)?, parts(to)?);
                Ok((
                    changes.map_err(|obstacle| refusal(from, obstacle))?,
                    Intent::Moves { from: from.clone(), to: to.clone() },
                ))
            }
            Goal::ReplaceId { old, .. } => {
                Ok((self.id_changes.get(old.as_str()).cloned().unwrap_or_default(), Intent::ReplacesId))
            }
        }
    }

    fn declared(&self, address: &Address) -> Result<&Instance, CodeError> {
        match self.sources.inputs.evaluation.standing(address) {
            Standing::Declared(instance) => Ok(instance),
            _ if let Some(problem) = self.unreadable => Err(problem.clone()),
            Standing::Unknown(why) => Err(CodeError::Unknown { address: address.to_string(), why: why.to_string() }),
            Standing::Removed | Standing::Undeclared => Err(CodeError::NotDeclared(address.to_string())),
        }
    }

    fn refusal(&self, goal: &Goal, address: &Address, Obstacle { span, why }: Obstacle) -> CodeError {
        let block = || self.sources.configuration.place_of(address.terraform().ok()?).ok();
        let problem = format!("{} {why}", subject(goal));
        match span.as_ref().map(place_of).or_else(block) {
            Some(place) => CodeError::ByHand { place, problem },
            None => CodeError::Refused(problem),
        }
    }

    /// Keeps the reason from the first attempt, which is the most direct one.
    fn refuse(&mut self, plan: &Plan, why: &str) {
        if let (Ok(_), Some(change)) = (&self.outcomes[plan.goal], plan.changes.first()) {
            let problem = format!("{} {why}", subject(&self.goals[plan.goal]));
            self.outcomes[plan.goal] = Err(CodeError::Unproved { place: changed_place(self.sources, change), problem });
        }
    }

    /// Evaluates the project with the proved plans and these. `None` if they cannot all be written.
    fn trial(&self, group: &[Plan]) -> Option<Trial> {
        let plans = || self.proved.iter().chain(group);
        let configuration = written(self.sources, plans().flat_map(|plan| &plan.changes))?;
        let Inputs { settings, state, evaluation: before, .. } = self.sources.inputs;
        let evaluation = eval::evaluate(&configuration, settings, state, Some(before));
        let verdict = Proof::new(self.sources, &evaluation, self.ids, plans().map(|plan| &plan.intent)).verdict();
        Some(Trial { configuration, evaluation, verdict })
    }

    /// The plans of a group that are certainly at fault, by position, each with the reason.
    fn offences(&self, group: &[Plan], trial: &Trial) -> HashMap<usize, String> {
        let mut suspects: HashMap<Lead, Vec<usize>> = HashMap::new();
        for (at, plan) in group.iter().enumerate() {
            for lead in self.leads(plan).into_iter().collect::<IndexSet<Lead>>() {
                suspects.entry(lead).or_default().push(at);
            }
        }
        // Only a place points at an edit for sure. An instance or key may have several goals, of which one is at fault.
        let is_keyed = |at: &usize| !matches!(group[*at].intent, Intent::Argument { .. });
        suspects
            .retain(|lead, plans| matches!(lead, Lead::Place(..)) || plans.len() == 1 || plans.iter().all(is_keyed));
        let mut offences = HashMap::new();
        let worded = |effect: &SideEffect| format!("is left alone, since an edit here would also {}", effect.what);
        for effect in &trial.verdict.side_effects {
            for at in effect.leads.iter().filter_map(|lead| suspects.remove(lead)).flatten() {
                offences.entry(at).or_insert_with(|| worded(effect));
            }
        }
        let missed = || "is left alone, since an edit here would not have the effect wanted".to_owned();
        match (trial.verdict.side_effects.first(), group) {
            (Some(effect), [_]) => _ = offences.entry(0).or_insert_with(|| worded(effect)),
            // A plan may have missed its aim only because of another's side effect.
            (Some(_), _) => {}
            (None, _) => {
                let breaks_proved =
                    group.len() == 1 && self.proved.iter().any(|it| !it.intent.is_met(&trial.evaluation));
                let failed =
                    (0..group.len()).filter(|at| breaks_proved || !group[*at].intent.is_met(&trial.evaluation));
                offences.extend(failed.map(|at| (at, missed())));
            }
        }
        offences
    }

    fn leads(&self, plan: &Plan) -> Vec<Lead> {
        let mut leads = Vec::new();
        for Change { span, action } in &plan.changes {
            match action {
                Action::Insert { name, .. } | Action::AddBlock { name, .. } => {
                    leads.push(Lead::Place(span.clone(), Some(name.clone())));
                    if self.sources.inputs.evaluation.variable_files().contains(&span.file.path) {
                        leads.push(Lead::RootVariable(name.clone()));
                    }
                }
                // Many keys may come and go in one collection, and only some of them be at fault.
                _ if matches!(plan.intent, Intent::Appears(_) | Intent::Vanishes(_)) => {}
                _ => leads.push(Lead::Place(span.clone(), None)),
            }
        }
        match (&plan.intent, &self.goals[plan.goal]) {
            (Intent::Argument { address, .. }, _) => leads.push(Lead::Instance(address.clone())),
            (Intent::Appears(address) | Intent::Vanishes(address), _) => {
                leads.extend(key_leads(address).pop().into_iter().chain([Lead::Instance(address.clone())]));
            }
            (Intent::Moves { from, .. }, _) => leads.push(Lead::Instance(from.clone())),
            (_, Goal::ReplaceId { old, .. }) => leads.push(Lead::Key(Key::Text(old.clone()))),
            _ => {}
        }
        leads
    }

    /// Each offender is refused, and then replaced by its next alternative if it has one.
    fn without_offenders(&mut self, group: Vec<Plan>, offences: &HashMap<usize, String>) -> Vec<Plan> {
        let mut rest = Vec::new();
        for (at, plan) in group.into_iter().enumerate() {
            let Some(why) = offences.get(&at) else {
                rest.push(plan);
                continue;
            };
            self.refuse(&plan, why);
            if plan.has_alternative {
                rest.extend(self.plan(plan.goal, plan.attempt + 1));
            }
        }
        rest
    }
}

pub(super) fn trial_budget(evaluation: &Evaluation) -> usize {
    (INSTANCE_BUDGET / evaluation.instances().len().max(1)).clamp(MIN_TRIALS, MAX_TRIALS)
}

/// The configuration with these changes. `None` if they cannot all be written.
pub(super) fn written<'c>(sources: &Sources, changes: impl IntoIterator<Item = &'c Change>) -> Option<Configuration> {
    let mut by_file: BTreeMap<&Path, IndexSet<&Change>> = BTreeMap::new();
    for change in changes {
        by_file.entry(&change.span.file.path).or_default().insert(change);
    }
    let mut configuration = sources.configuration.clone();
    for (path, changes) in by_file {
        let layout = sources.layout(&changes.first()?.span);
        configuration.replace_text(path, &edited_text(&layout, changes)?).ok()?;
    }
    Some(configuration)
}

fn subject(goal: &Goal) -> String {
    match goal {
        Goal::Set { name, .. } => format!("`{name}`"),
        Goal::AddKey { address, .. } | Goal::DropKey { address } | Goal::RenameKey { from: address, .. } => {
            format!("the key of {address}")
        }
        Goal::ReplaceId { old, .. } => format!("the old ID {old}"),
    }
}

fn argument_name(plan: &Plan) -> &str {
    match &plan.intent {
        Intent::Argument { name, .. } => name,
        _ => "",
    }
}

/// Edits of one argument tend to pass or fail together, so the cut is between arguments where there are several.
fn halves(mut group: Vec<Plan>) -> [Vec<Plan>; 2] {
    let middle = group.len() / 2;
    let boundaries = (1..group.len()).filter(|at| argument_name(&group[at - 1]) != argument_name(&group[*at]));
    let second = group.split_off(boundaries.min_by_key(|at| at.abs_diff(middle)).unwrap_or(middle));
    [group, second]
}

fn place_of(span: &Span) -> Place {
    Place { file: span.file.path.clone(), line: span.line() }
}

pub(super) fn changed_place(sources: &Sources, Change { span, action }: &Change) -> Place {
    let layout = || sources.layout(span);
    match action {
        Action::Remove { entry, .. } => place_of(&layout().span_at(&layout().root().at(*entry).extent())),
        Action::Insert { .. } | Action::Append { .. } | Action::AddBlock { .. } => {
            Place { file: span.file.path.clone(), line: span.file.line_at(span.range.end.saturating_sub(1)) }
        }
        _ => place_of(span),
    }
}

/// The attributes that an instance sets to something other than `values`, or leaves out although they have a value.
fn differing_arguments(instance: Option<&Instance>, values: &Value) -> Vec<String> {
    let Some(instance) = instance else { return Vec::new() };
    let mut differing = Vec::new();
    for (name, value) in values.as_object().into_iter().flatten() {
        let typing = Typing::of(&instance.address, name);
        let configured = instance.arguments.member(name).as_ref().map(to_json).unwrap_or_default();
        let is_wanted =
            |field: &Attribute| field.unread.is_none() && (!configured.is_null() || is_stated(field, value));
        let is_compared = typing.attribute.map_or(!configured.is_null(), is_wanted) && !has_unknown(&configured);
        if is_compared && !instance.ignored.covers(&value::Path::name(name)) && !typing.is_same(&configured, value) {
            differing.push(name.clone());
        }
    }
    differing
}
