//! Makes the configuration follow moves in the state: it renames blocks, module calls and keys.
//!
//! Each rename comes with a `moved` block, since every other workspace that uses the code still has the old address.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::Path;

use indexmap::IndexMap;

use super::Draft;
use crate::code::eval::Evaluation;
use crate::code::hcl::{BlockKey, CodeError, Place, Renamable};
use crate::code::source::{Goal, differ_in_keys};
use crate::hint::Hinted;
use crate::repair::{Note, Refusal, Step};
use crate::state::terraform::TerraformAddress;
use crate::state::{Address, Edit};
use crate::value::text::listed;

pub(super) const SHARED_NOTE: &str = "A `moved` block does the same for every other workspace that uses this code";

type Moves<'e> = Vec<(&'e TerraformAddress, &'e TerraformAddress)>;

pub fn moves_in(edits: &[Edit]) -> impl Iterator<Item = (&Address, &Address)> {
    edits.iter().filter_map(|edit| if let Edit::Move { from, to } = edit { Some((from, to)) } else { None })
}

/// Returns whether the configuration was changed to use every new address.
pub fn follow_moves(draft: &mut Draft, edits: &[Edit]) -> Result<bool, Refusal> {
    if draft.configuration.is_empty() {
        return Ok(false);
    }
    let (rekeyed, renamed): (Vec<_>, Vec<_>) = moves_in(edits).partition(|(from, to)| differ_in_keys(from, to));
    let are_keys_renamed = rekeyed.is_empty() || rename_keys(draft, &rekeyed)?;
    Ok(rename_blocks(draft, &renamed)? && are_keys_renamed)
}

/// The depth of the one name in which two addresses differ. A resource's own name comes after its modules.
fn renamed_depth(from: &TerraformAddress, to: &TerraformAddress) -> Option<usize> {
    let depth = from.module.iter().zip(&to.module).take_while(|(old, new)| old == new).count();
    let mut renamed = from.clone();
    name_at(to, depth).clone_into(renamed.module.get_mut(depth).map_or(&mut renamed.name, |step| &mut step.name));
    (renamed == *to).then_some(depth)
}

fn name_at(address: &TerraformAddress, depth: usize) -> &str {
    address.module.get(depth).map_or(&address.name, |step| &step.name)
}

/// Renames each block or module call whose instances all get the same new name.
fn rename_blocks(draft: &mut Draft, moves: &[(&Address, &Address)]) -> Result<bool, Refusal> {
    let mut by_block: IndexMap<Result<BlockKey, TerraformAddress>, Moves> = IndexMap::new();
    for (from, to) in moves {
        let (from, to) = (from.terraform()?, to.terraform()?);
        let block = match renamed_depth(from, to) {
            Some(depth) if depth < from.module.len() => draft.configuration.call_key(&from.module[..=depth]),
            _ => draft.configuration.block_key(from).ok(),
        };
        by_block.entry(block.ok_or_else(|| from.block())).or_default().push((from, to));
    }
    let calls_in_use = OnceCell::new();
    let (mut renames, mut subjects) = (Vec::new(), Vec::new());
    for (done, (block, moves)) in by_block.iter().enumerate() {
        draft.context.planner.advance(Step::EditingCode, done, by_block.len())?;
        let (from, to) = moves[0];
        let same_rename = |depth: &usize| {
            let name = name_at(to, *depth);
            moves.iter().all(|(old, new)| renamed_depth(old, new).is_some_and(|at| name_at(new, at) == name))
        };
        let depth = renamed_depth(from, to).filter(same_rename);
        let is_call = depth.is_some_and(|depth| depth < from.module.len());
        let is_left_behind = match block {
            Ok(call) if is_call => calls_in_use.get_or_init(|| module_calls_in_state(draft)).contains(call),
            _ => !draft.instances_of(from).is_empty(),
        };
        match (draft.configuration.place_of(to), depth) {
            (Ok(place), _) => draft.note(Note::remark(format!("{place} declares {}", to.block()))),
            (Err(_), _)
                if from.type_name != to.type_name
                    && let Ok(place) = draft.configuration.place_of(from) =>
            {
                let (old, new) = (&from.type_name, &to.type_name);
                draft.note(Note::by_hand(format!("{place} still says {old}; change that to {new}, in references too")));
            }
            (Err(CodeError::NotDeclared(_) | CodeError::NoModule(_)), Some(depth)) if !is_left_behind => {
                let block =
                    if is_call { Renamable::ModuleCall(&from.module[..=depth]) } else { Renamable::Resource(from) };
                renames.push((block, name_at(to, depth)));
                subjects.push(name_at(from, depth));
            }
            (Err(obstacle), _) => draft.obstacle(&obstacle),
        }
    }
    let mut renamed = 0;
    for (((block, _), old), outcome) in renames.iter().zip(subjects).zip(draft.configuration.rename_all(&renames)) {
        let Ok(unsearched) = outcome.inspect_err(|obstacle| draft.obstacle(obstacle)) else { continue };
        renamed += 1;
        draft.note(Note::remark(SHARED_NOTE));
        if !unsearched.is_empty() {
            let files = listed(unsearched.iter().map(|file| file.display()));
            draft.note(Note::by_hand(format!("{files} could not be read; change any reference to `{old}` there")));
        }
        if matches!(block, Renamable::ModuleCall(_)) {
            draft.note(Note::by_hand(
                "Run `terraform init` next, since the tool installs a module under the name of its call",
            ));
        }
    }
    Ok(renamed == by_block.len())
}

fn module_calls_in_state(draft: &Draft) -> HashSet<BlockKey> {
    let addresses = draft.context.after.managed().filter_map(|resource| resource.address.terraform().ok());
    let paths: HashSet<_> = addresses.flat_map(|it| (1..=it.module.len()).map(|depth| &it.module[..depth])).collect();
    paths.into_iter().filter_map(|steps| draft.configuration.call_key(steps)).collect()
}

/// Renames each key where it is written, unless the code has the new one already.
fn rename_keys(draft: &mut Draft, moves: &[(&Address, &Address)]) -> Result<bool, Refusal> {
    let evaluation = draft.evaluate();
    let (mut wanted, mut refusals, mut with_all_moves) = (Vec::new(), Vec::new(), draft.configuration.clone());
    for &(from, to) in moves {
        if let Some(instance) = evaluation.instance(to) {
            draft.note(Note::remark(format!("{} declares {to}", instance.block)));
        } else if let Err(conflict) = with_all_moves.add_key_move(from.terraform()?, to.terraform()?) {
            refusals.push((from, "", conflict.notice()));
        } else {
            wanted.push((from, to));
        }
    }
    let goals: Vec<Goal> =
        wanted.iter().map(|&(from, to)| Goal::RenameKey { from: from.clone(), to: to.clone() }).collect();
    let (mut renamed, workspace) = (0, draft.context.files.evaluation_settings().workspace);
    let is_own = |place: &Place| is_for_this_workspace(&evaluation, workspace.as_deref(), &place.file);
    for ((from, to), outcome) in wanted.into_iter().zip(draft.reach(&evaluation, &goals)?) {
        match outcome {
            Ok(reached) if reached.places.iter().all(is_own) => {}
            Ok(_) => {
                draft.configuration.add_key_move(from.terraform()?, to.terraform()?)?;
                draft.note(Note::remark(SHARED_NOTE));
            }
            Err(obstacle) => {
                refusals.push((from, "", obstacle.notice()));
                continue;
            }
        }
        renamed += 1;
    }
    draft.note_refusals(refusals);
    Ok(renamed == moves.len())
}

/// Whether a file is a variable file that had to be named to be used, or a data file that is named after the workspace.
/// Other workspaces then keep the old key in their own files, and the tool rejects a `moved` block from a declared key.
pub(super) fn is_for_this_workspace(evaluation: &Evaluation, workspace: Option<&str>, file: &Path) -> bool {
    let name = file.to_string_lossy();
    if evaluation.variable_files().iter().any(|used| used == file) {
        let name = name.trim_end_matches(".json");
        return name != "terraform.tfvars" && !name.ends_with(".auto.tfvars");
    }
    let is_module = name.ends_with(".tf") || name.ends_with(".tofu");
    !is_module && name.split(['/', '\\', '.']).any(|part| Some(part) == workspace && part != "default")
}
