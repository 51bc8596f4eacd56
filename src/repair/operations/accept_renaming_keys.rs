//! An accept that also edits values which are `for_each` keys, and so changes addresses.

use super::Accept;
use super::accept::{Keys, keep_accepted_in_code};
use super::prelude::*;

pub struct AcceptRenamingKeys(pub Accept);

impl Operation for AcceptRenamingKeys {
    fn source(&self, state: &State) -> Source {
        self.0.source(state)
    }

    fn plan(&self, planner: &Planner) -> Result<Repair, Stop> {
        self.0.plan(planner)
    }

    fn edit_hcl(&self, repair: &Repair, context: &CodeContext) -> Result<CodeChanges, Refusal> {
        keep_accepted_in_code(repair, context, Keys::MayChange)
    }

    fn advise_program(&self, repair: &Repair, program: &Program) -> CodeChanges {
        self.0.advise_program(repair, program)
    }

    fn export_hcl(&self, exporting: &Exporting) -> Result<Vec<String>, Refusal> {
        self.0.export_hcl(exporting)
    }
}
