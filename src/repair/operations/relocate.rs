//! Gives an instance, a resource or a module another address.

use indexmap::IndexMap;

use super::prelude::*;
use crate::code::hcl::{self, CodeError};
use crate::state::terraform::TerraformAddress;
use crate::value::text::listed;

/// Each pair is from and to, as the operator typed them, since neither need be the address of an instance. All pairs
/// name addresses of the same state.
pub struct Move {
    pub pairs: Vec<(String, String)>,
}

impl Move {
    pub fn one(from: String, to: String) -> Self {
        Self { pairs: vec![(from, to)] }
    }
}

type Moves<'e> = Vec<(&'e TerraformAddress, &'e TerraformAddress)>;

impl Operation for Move {
    fn source(&self, _: &State) -> Source {
        Source::State
    }

    fn plan(&self, planner: &Planner) -> Result<Repair, Stop> {
        let moves = planner.all(&self.pairs, |(from, to)| Ok(planner.state.moves(from, to)?))?.concat();
        let conventions = planner.state.dialect().conventions();
        let (code, next) = (conventions.code_word, conventions.apply_word);
        let repair = Repair::of_lines(
            "move",
            self.pairs.iter().map(|(from, to)| format!("move {from} to {to}")).collect(),
        )
        .with(Note::forecast(format!(
            "The {code} must use the new address too, or the next {next} destroys the object and creates another."
        )));
        let subjects = moves.iter().map(|(_, to)| to.clone()).collect();
        let edits = moves.into_iter().map(|(from, to)| Edit::Move { from, to }).collect();
        Ok(Repair { edits, subjects, shows_only_addresses: true, ..repair })
    }

    fn edit_hcl(&self, repair: &Repair, context: &CodeContext) -> Result<CodeChanges, Refusal> {
        let mut draft = Draft::new(context);
        if follow_moves(&mut draft, &repair.edits)? {
            draft.forecast(
                "The block and what refers to it are renamed too. A `moved` block does the same for every other workspace that uses this code",
            );
        }
        Ok(draft.finish())
    }

    fn advise_program(&self, _: &Repair, _: &Program) -> CodeChanges {
        CodeChanges::default()
    }

    fn export_hcl(&self, exporting: &Exporting) -> Result<Vec<String>, Refusal> {
        Ok(moves_in(&exporting.repair.edits)?.into_iter().map(|(from, to)| hcl::moved_block(from, to)).collect())
    }
}

fn moves_in(edits: &[Edit]) -> Result<Moves<'_>, Refusal> {
    let mut moves = Vec::new();
    for edit in edits {
        if let Edit::Move { from, to } = edit {
            moves.push((from.terraform()?, to.terraform()?));
        }
    }
    Ok(moves)
}

/// Renames each block whose instances all get the same new name. Says whether that covered every move.
pub(super) fn follow_moves(draft: &mut Draft, edits: &[Edit]) -> Result<bool, Refusal> {
    if draft.configuration.is_empty() {
        return Ok(false);
    }
    let mut by_block: IndexMap<TerraformAddress, Moves> = IndexMap::new();
    for (from, to) in moves_in(edits)? {
        by_block.entry(from.block()).or_default().push((from, to));
    }
    let mut are_all_renamed = true;
    for (done, moves) in by_block.values().enumerate() {
        draft.context.planner.advance(Step::EditingCode, done, by_block.len())?;
        are_all_renamed &= rename_block(draft, moves);
    }
    Ok(are_all_renamed)
}

/// `moves` all start in one block.
fn rename_block(draft: &mut Draft, moves: &Moves) -> bool {
    let Some(&(from, to)) = moves.first() else { return true };
    let only_name_changes = |(old, new): &(&TerraformAddress, &TerraformAddress)| {
        old.name != new.name && **new == TerraformAddress { name: to.name.clone(), ..(*old).clone() }
    };
    let renamed = match draft.configuration.place_of(to) {
        Ok(place) => {
            draft.note(Note::remark(format!("{place} declares {}", to.block())));
            return false;
        }
        Err(CodeError::NotDeclared(_))
            if moves.iter().all(only_name_changes) && draft.instances_of(from).is_empty() =>
        {
            draft.configuration.rename(from, &to.name)
        }
        Err(obstacle) => Err(obstacle),
    };
    match renamed {
        Ok(renamed) if renamed.unsearched.is_empty() => true,
        Ok(renamed) => {
            let files = listed(renamed.unsearched.iter().map(|file| file.display()));
            draft.note(Note::by_hand(format!(
                "{files} could not be read; change any reference to {} there",
                from.block()
            )));
            true
        }
        Err(obstacle) => {
            draft.obstacle(&obstacle);
            false
        }
    }
}
