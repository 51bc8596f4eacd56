//! Takes a value into the code although it is also a key, and moves the instances whose address that changes.

use std::collections::{HashMap, HashSet};

use super::Draft;
use super::moves::{SHARED_NOTE, is_for_this_workspace};
use crate::code::hcl::CodeError;
use crate::code::source::{Goal, Inputs, Rekeyed, Rekeyer};
use crate::repair::{Note, Progress, Refusal, Step};
use crate::state::{Address, State};

/// For each goal, `None` if its value is no key.
pub type Outcomes = Vec<Option<Result<(), CodeError>>>;

/// Meets the goals one after another, each on the result of those before it.
pub fn reach_by_renaming_keys(draft: &mut Draft, goals: &[&Goal]) -> Result<Outcomes, Refusal> {
    let (planner, settings) = (draft.context.planner, draft.context.files.evaluation_settings());
    let (mut evaluation, mut moved_state) = (draft.evaluate(), None::<State>);
    let (mut rekeyer, mut renamed, mut outcomes) =
        (Rekeyer::new(&evaluation), HashMap::<Address, Address>::new(), Vec::new());
    for (done, goal) in goals.iter().enumerate() {
        let report = || (planner.report)(Progress { step: Step::EditingCode, done, total: goals.len() });
        let inputs = Inputs {
            settings: &settings,
            state: moved_state.as_ref().unwrap_or(draft.context.after),
            evaluation: &evaluation,
            referrer: &|_, _, _, _| None,
            keeps_going: &|_| report().is_ok(),
        };
        let goal = at_new_address(goal, &renamed);
        let outcome = match rekeyer.reach(&draft.configuration, inputs, &goal) {
            Some(Ok(mut rekeyed)) => {
                Some(add_moved_blocks(&mut rekeyed, settings.workspace.as_deref()).map(|has_blocks| {
                    draft.changes.notes.extend(has_blocks.then(|| Note::remark(SHARED_NOTE)));
                    draft.changes.moves.append(&mut rekeyed.moves);
                    renamed.extend(rekeyed.renames);
                    (draft.configuration, evaluation, moved_state) =
                        (rekeyed.configuration, rekeyed.evaluation, Some(rekeyed.state));
                }))
            }
            Some(Err(error)) => Some(Err(error)),
            None => goal.is_met_in(&evaluation).then_some(Ok(())),
        };
        outcomes.push(outcome);
        report()?;
    }
    if !renamed.is_empty() {
        draft.note(Note::remark(
            "An output that is keyed alike changes too, which matters to any project that reads it",
        ));
    }
    Ok(outcomes)
}

/// Whether renaming a key would meet any of the goals. Nothing changes.
pub fn would_renaming_keys_help(draft: &Draft, goals: &[&Goal]) -> Result<bool, Refusal> {
    let mut trial = Draft::new(draft.context);
    trial.configuration = draft.configuration.clone();
    let mut blocks = HashSet::new();
    let is_first_of_its_kind = |goal: &&Goal| matches!(goal, Goal::Set { address, name, .. } if blocks.insert((address.terraform().ok().map(|it| it.block()), name.clone())));
    reach_by_renaming_keys(&mut trial, &goals.iter().copied().filter(is_first_of_its_kind).collect::<Vec<_>>())?;
    Ok(!trial.changes.moves.is_empty())
}

fn at_new_address(goal: &Goal, renamed: &HashMap<Address, Address>) -> Goal {
    let mut goal = goal.clone();
    if let Goal::Set { address, .. } = &mut goal
        && let Some(new) = renamed.get(address)
    {
        *address = new.clone();
    }
    goal
}

/// Returns whether other workspaces share the edited files, and so need the blocks.
fn add_moved_blocks(rekeyed: &mut Rekeyed, workspace: Option<&str>) -> Result<bool, CodeError> {
    let is_own = |file| is_for_this_workspace(&rekeyed.evaluation, workspace, file);
    if rekeyed.places.iter().all(|place| is_own(&place.file)) {
        return Ok(false);
    }
    let parts = rekeyed.renames.iter().filter_map(|(from, to)| from.terraform().ok().zip(to.terraform().ok()));
    for (from, to) in parts.filter(|(from, _)| !from.is_data) {
        rekeyed.configuration.add_key_move(from, to)?;
    }
    Ok(true)
}
