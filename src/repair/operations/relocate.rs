//! Gives an instance, a resource or a module another address.

use super::prelude::*;
use crate::code::hcl;
use crate::repair::terraform::{follow_moves, moves_in};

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
            draft.forecast("The configuration uses the new address too, so the next plan keeps the object");
        }
        Ok(draft.finish())
    }

    fn advise_program(&self, _: &Repair, _: &Program) -> CodeChanges {
        CodeChanges::default()
    }

    fn export_hcl(&self, exporting: &Exporting) -> Result<Vec<String>, Refusal> {
        // The tools move between types only where the provider offers that.
        let type_of = |address: &Address| address.terraform().ok().map(|it| it.type_name.clone());
        if moves_in(&exporting.repair.edits).any(|(from, to)| type_of(from) != type_of(to)) {
            return Err(NoBlock::NoSuchBlock.into());
        }
        Ok(moves_in(&exporting.repair.edits).map(|(from, to)| hcl::moved_block(from, to)).collect())
    }
}
