//! Clears the mark that makes the next plan replace a resource.

use super::prelude::*;

pub struct Untaint {
    pub addresses: Vec<Address>,
}

impl Operation for Untaint {
    fn source(&self, _: &State) -> Source {
        Source::State
    }

    fn plan(&self, planner: &Planner) -> Result<Repair, Stop> {
        let resources = planner.resources(&self.addresses)?;
        let subjects: Vec<Address> = resources.iter().filter(|it| it.tainted).map(|it| it.address.clone()).collect();
        if subjects.is_empty() {
            return Ok(Repair::unneeded(&self.addresses, "is not tainted", "are not tainted"));
        }
        let (plan, it) = (planner.state.dialect().plan_word(), it_or_them(subjects.len()));
        let repair = Repair::of_lines("untaint", subjects.iter().map(|address| format!("untaint {address}")).collect())
            .with(Note::forecast(format!(
                "The next {plan} will no longer replace {it}; any real difference becomes an update."
            )));
        let edits = subjects.iter().map(|address| Edit::Untaint { address: address.clone() }).collect();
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
