//! Changes a value that is also an instance's key. The instance then moves, with all that is keyed like it.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::batch::{changed_place, trial_budget, written};
use super::change::{Action, Change};
use super::entries::clues;
use super::ids::IdReplacer;
use super::keys::KeyedStep;
use super::planner::{Attempt, Planner, Sources};
use super::proof::{Intent, Proof};
use super::typing::Typing;
use super::{Goal, Inputs};
use crate::code::eval::{self, Evaluation, Form, Instance, OtherKind, Span, Standing, Syntax};
use crate::code::hcl::{Code, CodeError, Configuration, Place};
use crate::state::terraform::{Key, TerraformAddress, quote};
use crate::state::{Address, Edit, State};
use crate::value::Value;

/// A project after one proved change of a key.
pub struct Rekeyed {
    pub configuration: Configuration,
    pub state: State,
    pub evaluation: Evaluation,
    pub places: Vec<Place>,
    /// Each address that the code declared, with the one that it declares now.
    pub renames: Vec<(Address, Address)>,
    /// The same for the entries of the state.
    pub moves: Vec<Edit>,
}

/// Each key is proved on its own, so a batch shares a budget of evaluations.
pub struct Rekeyer {
    trials_left: usize,
}

/// The edit of one value, before it is known what else has to change with it.
struct Rename<'r> {
    sources: &'r Sources<'r>,
    instance: &'r Instance,
    name: &'r str,
    typing: Typing,
    expected: Value,
}

struct Trial {
    result: Rekeyed,
    /// Each continues "the edit would also".
    side_effects: Vec<String>,
    keys: Option<KeyChange>,
}

/// The instance's old and new key.
type KeyChange = (String, String);

impl Rekeyer {
    pub fn new(evaluation: &Evaluation) -> Self {
        Self { trials_left: trial_budget(evaluation) }
    }

    /// `None` unless the goal's value is written in a place that also decides a key of its address.
    pub fn reach(
        &mut self,
        configuration: &Configuration,
        inputs: Inputs,
        goal: &Goal,
    ) -> Option<Result<Rekeyed, CodeError>> {
        let Goal::Set { address, name, attribute, old, new } = goal else { return None };
        let Standing::Declared(instance) = inputs.evaluation.standing(address) else { return None };
        let (sources, attempt) = (Sources::new(configuration, inputs), Attempt::renaming_keys());
        if configuration.unreadable_file().is_some() || !decides_key(&sources, instance, name) {
            return None;
        }
        let (typing, scopes) = (Typing { attribute: *attribute, ..Typing::default() }, Vec::new());
        let planner = Planner { sources: &sources, attempt: &attempt, address: &instance.address, scopes, model: None };
        let (changes, expected) = planner.update_member(typing, &instance.arguments, name, old, new).ok()?;
        let place = changed_place(&sources, changes.first()?);
        let refusal = |why: &str| CodeError::Unproved { place: place.clone(), problem: format!("`{name}` {why}") };
        let Some(best) =
            self.search(&Rename { sources: &sources, instance, name, typing, expected }, &planner, changes)
        else {
            return Some(Err(refusal("is also a key, and its change could not be proved in this batch")));
        };
        Some(match best.side_effects.first() {
            Some(effect) => Err(refusal(&format!("is also a key, and changing that would also {effect}"))),
            None => Ok(best.result),
        })
    }

    /// Other code may name the instance by its old key. A mention is changed too if that leaves fewer side effects, so
    /// text that only looks like the key stays.
    fn search(&mut self, rename: &Rename, planner: &Planner, mut changes: Vec<Change>) -> Option<Trial> {
        let mut best = self.trial(rename, &changes)?;
        let Some((old, new)) = best.keys.clone() else { return Some(best) };
        for mention in mentions(planner, &old, &new) {
            if best.side_effects.is_empty() || self.trials_left == 0 {
                break;
            }
            if changes.iter().any(|change| change.span == mention.span) {
                continue;
            }
            changes.push(mention);
            match self.trial(rename, &changes).filter(|trial| trial.side_effects.len() < best.side_effects.len()) {
                Some(better) => best = better,
                None => drop(changes.pop()),
            }
        }
        Some(best)
    }

    fn trial(&mut self, rename: &Rename, changes: &[Change]) -> Option<Trial> {
        self.trials_left = self.trials_left.checked_sub(1)?;
        let Rename { sources, instance, name, typing, expected } = rename;
        let Inputs { settings, state, evaluation: before, keeps_going, .. } = sources.inputs;
        keeps_going(0).then_some(())?;
        let configuration = written(sources, changes)?;
        let unmoved = eval::evaluate(&configuration, settings, state, Some(before));
        let (renames, keys) = pair_addresses(before, &unmoved, instance.address.terraform().ok()?);
        let moved = |(from, to): &(Address, Address)| {
            let stored =
                before.instance(from).map_or(state.get(from).map(|it| &it.address), |it| it.stored_at.as_ref());
            Some(Edit::Move { from: stored?.clone(), to: to.clone() })
        };
        let moves: Vec<Edit> = renames.iter().filter_map(moved).collect();
        let state = state.apply(&moves).ok()?;
        let evaluation = eval::evaluate(&configuration, settings, &state, Some(&unmoved));

        let argument = |address: &Address| Intent::Argument {
            address: address.clone(),
            name: (*name).to_owned(),
            typing: *typing,
            expected: expected.clone(),
        };
        let mut intents = vec![argument(&instance.address)];
        intents.extend(renames.iter().map(|(from, to)| Intent::Moves { from: from.clone(), to: to.clone() }));
        let (ids, judged) =
            (IdReplacer::new([]), Sources::new(sources.configuration, Inputs { state: &state, ..sources.inputs }));
        let verdict = Proof::new(&judged, &evaluation, &ids, &intents).verdict();
        let mut side_effects: Vec<String> = verdict.side_effects.into_iter().map(|effect| effect.what).collect();
        let imported =
            renames.iter().filter(|(from, _)| before.instance(from).is_some_and(|it| it.import_id.is_some()));
        side_effects.extend(imported.map(|(from, _)| format!("leave the `import` block of {from} without its target")));
        if !renames.iter().any(|(from, to)| *from == instance.address && argument(to).is_met(&evaluation)) {
            side_effects.push("not give it the value wanted".to_owned());
        }
        drop(judged);
        let places: IndexSet<Place> = changes.iter().map(|change| changed_place(sources, change)).collect();
        let result = Rekeyed { configuration, state, evaluation, places: places.into_iter().collect(), renames, moves };
        Some(Trial { result, side_effects, keys })
    }
}

fn decides_key(sources: &Sources, instance: &Instance, name: &str) -> bool {
    let spans = |values: Vec<eval::Traced>| -> HashSet<Span> {
        let written = clues(values).into_iter().filter(|clue| matches!(clue.origin.form(), Form::Literal | Form::Key));
        written.filter_map(|clue| clue.text().and(clue.origin.span()).cloned()).collect()
    };
    let keys = instance.address.terraform().map(|address| sources.key_values(address)).unwrap_or_default();
    !spans(keys).is_disjoint(&spans(Vec::from_iter(instance.arguments.member(name))))
}

/// The addresses that only `one` declares, data sources included, by their block.
fn only_in(one: &Evaluation, other: &Evaluation) -> IndexMap<TerraformAddress, Vec<TerraformAddress>> {
    fn declared(evaluation: &Evaluation) -> impl Iterator<Item = &str> {
        let data = evaluation.other_values().iter().filter(|value| value.kind == OtherKind::DataSource);
        evaluation.instances().iter().map(|instance| instance.address.as_str()).chain(data.map(|it| it.name.as_str()))
    }
    let (shared, mut by_block) = (declared(other).collect::<HashSet<_>>(), IndexMap::<_, Vec<_>>::new());
    for address in declared(one).filter(|it| !shared.contains(it)).filter_map(|it| it.parse::<TerraformAddress>().ok())
    {
        by_block.entry(address.block()).or_default().push(address);
    }
    by_block
}

/// Pairs each address that is gone with the new one that has the new key in place of the old. Also gives those keys.
fn pair_addresses(
    before: &Evaluation,
    after: &Evaluation,
    subject: &TerraformAddress,
) -> (Vec<(Address, Address)>, Option<KeyChange>) {
    let (gone, new) = (only_in(before, after), only_in(after, before));
    let keys = new.get(&subject.block()).into_iter().flatten().find_map(|address| changed_key(subject, address));
    let Some((old_key, new_key)) = &keys else { return (Vec::new(), None) };
    let mut pairs = Vec::new();
    for (block, gone) in &gone {
        let candidates: HashSet<&TerraformAddress> = new.get(block).into_iter().flatten().collect();
        let renamed = |from: &TerraformAddress| {
            let with_new_key = |step: KeyedStep| match step.key {
                Key::Text(key) => Some(step.with_key(&Key::Text(key.replace(old_key, new_key)))),
                Key::Number(_) => None,
            };
            let to = KeyedStep::all(from).filter_map(with_new_key).find(|to| candidates.contains(to))?;
            Some((from.clone().into(), to.into()))
        };
        pairs.extend(gone.iter().filter_map(renamed));
    }
    (pairs, keys)
}

/// The old and new text of the only key in which two addresses of one block differ.
fn changed_key(from: &TerraformAddress, to: &TerraformAddress) -> Option<KeyChange> {
    let steps = KeyedStep::all(from).zip(KeyedStep::all(to));
    match steps.map(|(old, new)| (old.key, new.key)).filter(|(old, new)| old != new).collect::<Vec<_>>()[..] {
        [(Key::Text(old), Key::Text(new))] => Some((old.clone(), new.clone())),
        _ => None,
    }
}

/// A change for each value, member's name and index that spells the old key, in the files that the code reads.
fn mentions(planner: &Planner, old: &str, new: &str) -> Vec<Change> {
    let (sources, index, mut changes) = (planner.sources, format!("[{}]", quote(old)), Vec::new());
    let mut files: Vec<_> = sources.inputs.evaluation.files().filter(|file| file.text.contains(old)).collect();
    files.sort_by_key(|file| &file.path);
    for file in files {
        let syntax = match file.path.extension().and_then(|extension| extension.to_str()) {
            Some("tf" | "tofu" | "tfvars") => Syntax::Hcl,
            Some("yaml" | "yml") => Syntax::Yaml,
            Some("json") => Syntax::Json,
            Some("csv") => Syntax::Csv,
            _ => continue,
        };
        let at = |range| Span { file: Arc::clone(file), range, syntax, is_template: false };
        for node in sources.layout(&at(0..0)).root().descendants() {
            if !node.is_collection() && node.text().trim_matches(['"', '\'']) == old {
                changes.push(Change::replace(&node.span(), Code::text(new)));
            }
            let key = node.key.as_ref().filter(|_| node.name.as_deref() == Some(old));
            changes.extend(
                key.map(|key| Change { span: node.layout.span_at(key), action: Action::RenameKey(new.into()) }),
            );
        }
        for (start, _) in file.text.match_indices(&index).filter(|_| syntax == Syntax::Hcl) {
            let span = at(start + 1..start + index.len() - 1);
            changes.push(Change { span, action: Action::Overwrite(quote(new)) });
        }
    }
    changes.retain(|change| planner.check_place(&change.span).is_ok());
    changes
}
