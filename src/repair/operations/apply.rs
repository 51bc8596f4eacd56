//! Applies all of a repair file, or none of it.

use super::prelude::*;
use super::{import, relocate};
use crate::repair::RepairFile;

pub struct Apply {
    pub file: RepairFile,
    /// A repair file holds no code. This declares its imports and renames the blocks of its moves all the same.
    pub derives_code: bool,
}

impl Operation for Apply {
    fn source(&self, _: &State) -> Source {
        Source::State
    }

    fn plan(&self, planner: &Planner) -> Result<Repair, Stop> {
        Ok(self.file.replay_on(planner.state)?)
    }

    fn edit_hcl(&self, repair: &Repair, context: &CodeContext) -> Result<CodeChanges, Refusal> {
        if !self.derives_code {
            return Ok(CodeChanges::default());
        }
        let mut draft = Draft::new(context);
        let are_renamed = relocate::follow_moves(&mut draft, &repair.edits)?;
        let are_declared = import::declare_all(&mut draft, &repair.edits)?;
        if are_renamed && are_declared {
            draft.note(Note::remark(
                "The configuration now has a block for each import and each move, whatever the file's own notes say",
            ));
        }
        Ok(draft.finish())
    }

    fn advise_program(&self, repair: &Repair, program: &Program) -> CodeChanges {
        import::declarations(program, &repair.edits)
    }

    fn export_hcl(&self, _: &Exporting) -> Result<Vec<String>, Refusal> {
        Err(NoBlock::NoSuchBlock.into())
    }
}
