//! Lifts Pulumi's protection from resources, so that they can be forgotten or deleted.

use super::prelude::*;
use crate::repair::pulumi::stack_of;
use crate::state::pulumi::StackEdit;

pub struct Unprotect {
    pub addresses: Vec<Address>,
}

impl Operation for Unprotect {
    fn source(&self, _: &State) -> Source {
        Source::State
    }

    fn plan(&self, planner: &Planner) -> Result<Repair, Stop> {
        stack_of(planner.state)?;
        let is_protected = |resource: &&Resource| planner.state.is_protected(resource);
        let protected = planner.resources(&self.addresses)?.into_iter().filter(is_protected);
        let subjects: Vec<Address> = protected.map(|resource| resource.address.clone()).collect();
        if subjects.is_empty() {
            return Ok(Repair::unneeded(&self.addresses, "is not protected", "are not protected"));
        }
        let it = it_or_them(subjects.len());
        let repair =
            Repair::of_lines("unprotect", subjects.iter().map(|address| format!("unprotect {address}")).collect())
                .with(Note::forecast(format!(
                    "An update can now delete {it}. The next one protects {it} again if the program says so."
                )));
        let edits =
            subjects.iter().map(|address| Edit::Stack(StackEdit::Unprotect { address: address.clone() })).collect();
        Ok(Repair { edits, subjects, shows_only_addresses: true, ..repair })
    }

    fn edit_hcl(&self, _: &Repair, _: &CodeContext) -> Result<CodeChanges, Refusal> {
        Ok(CodeChanges::default())
    }

    fn advise_program(&self, _: &Repair, _: &Program) -> CodeChanges {
        CodeChanges::default()
    }

    fn export_hcl(&self, _: &Exporting) -> Result<Vec<String>, Refusal> {
        Err(NoBlock::NoSuchBlock.into())
    }
}
