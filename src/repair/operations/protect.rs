//! Adds `prevent_destroy` to resources' blocks.

use std::collections::HashSet;

use super::prelude::*;
use crate::state::Role;

pub struct Protect {
    pub addresses: Vec<Address>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0} is a data source, which nothing destroys")]
struct DataSource(Address);

impl Hinted for DataSource {
    fn hint(&self) -> Option<Hint> {
        None
    }
}

impl Operation for Protect {
    fn source(&self, _: &State) -> Source {
        Source::State
    }

    fn plan(&self, planner: &Planner) -> Result<Repair, Stop> {
        let resources = planner.resources(&self.addresses)?;
        if let Some(data) = resources.iter().find(|resource| resource.role == Role::Data) {
            return Err(DataSource(data.address.clone()).into());
        }
        let subjects: Vec<Address> = resources.iter().map(|resource| resource.address.clone()).collect();
        let lines = subjects.iter().map(|address| format!("protect {address} from destruction")).collect();
        Ok(Repair { subjects, ..Repair::of_lines("protect", lines) })
    }

    fn edit_hcl(&self, repair: &Repair, context: &CodeContext) -> Result<CodeChanges, Refusal> {
        let (mut draft, mut is_any_edited) = (Draft::to_write(context)?, false);
        let chosen: HashSet<&Address> = repair.subjects.iter().collect();
        for (done, address) in repair.subjects.iter().enumerate() {
            context.planner.advance(Step::EditingCode, done, chosen.len())?;
            if draft.configuration.prevent_destroy(address.terraform()?)? {
                draft.note_shared(address.terraform()?, |other| chosen.contains(&other.address));
                is_any_edited = true;
            }
        }
        if is_any_edited {
            let it = it_or_them(chosen.len());
            draft.forecast(format!(
                "A plan that would destroy or replace {it} now fails instead. Removing a block removes its guard too"
            ));
        } else {
            let repair = Repair::unneeded(&repair.subjects, "is protected already", "are protected already");
            draft.changes.summary = Some(repair.summary);
        }
        Ok(draft.finish())
    }

    fn advise_program(&self, repair: &Repair, program: &Program) -> CodeChanges {
        program.advise(|language| {
            let piece = |address| language.comment(&format!("Give {address} this option:")) + &language.protect();
            repair.subjects.iter().map(piece).collect()
        })
    }

    fn export_hcl(&self, _: &Exporting) -> Result<Vec<String>, Refusal> {
        Err(NoBlock::IsCode.into())
    }
}
