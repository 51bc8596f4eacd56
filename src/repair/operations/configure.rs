//! The changes to the configuration alone that a plan's explanation offers.

use std::collections::HashSet;

use super::prelude::*;
use crate::repair::terraform::{Pin, pin, pin_lookup};
use crate::value::Value;
use crate::value::text::listed;

pub struct Configure {
    pub changes: Vec<(Address, CodeChange)>,
}

pub enum CodeChange {
    /// Paths as HCL spells them.
    IgnoreChanges(Vec<String>),
    /// Some top-level attributes, masked.
    KeepLive {
        planned: Value,
        live: Value,
    },
    MovedFrom(Address),
    /// For a data source: the attribute whose stored answer replaces the references to it.
    PinLookup(String),
}

impl Operation for Configure {
    fn source(&self, _: &State) -> Source {
        Source::State
    }

    fn plan(&self, _: &Planner) -> Result<Repair, Stop> {
        let line = |(address, change): &(Address, CodeChange)| match change {
            CodeChange::IgnoreChanges(paths) => format!("ignore changes to {} in {address}", listed(paths)),
            CodeChange::KeepLive { live, .. } => {
                let names = live.as_object().into_iter().flat_map(|members| members.keys());
                format!("configure {} in {address} as it is live", listed(names))
            }
            CodeChange::PinLookup(attribute) => format!("pin {address}.{attribute} to its earlier answer"),
            CodeChange::MovedFrom(from) => format!("declare that {from} moved to {address}"),
        };
        let subjects = self.changes.iter().map(|(address, _)| address.clone()).collect();
        Ok(Repair { subjects, ..Repair::of_lines("change the code of", self.changes.iter().map(line).collect()) })
    }

    fn edit_hcl(&self, repair: &Repair, context: &CodeContext) -> Result<CodeChanges, Refusal> {
        let mut draft = Draft::to_write(context)?;
        let (chosen, mut noted) = (repair.subjects.iter().collect::<HashSet<_>>(), HashSet::new());
        let mut pins = Vec::new();
        for (done, (subject, change)) in self.changes.iter().enumerate() {
            context.planner.advance(Step::EditingCode, done, self.changes.len())?;
            let address = subject.terraform()?;
            match change {
                CodeChange::MovedFrom(from) => {
                    draft.configuration.add_moved(from.terraform()?, address)?;
                    draft.note(Note::forecast("The next apply records the move, and destroys nothing for it"));
                    continue;
                }
                CodeChange::IgnoreChanges(paths) => drop(draft.configuration.ignore_changes(address, paths)?),
                CodeChange::KeepLive { planned, live } => {
                    pins.push(Pin { address: subject, planned, live });
                    continue;
                }
                CodeChange::PinLookup(attribute) => {
                    pin_lookup(&mut draft, subject, attribute)?;
                    continue;
                }
            }
            if noted.insert(address.block()) {
                draft.note_shared(address, |other| chosen.contains(&other.address));
            }
        }
        pin(&mut draft, &pins)?;
        Ok(draft.finish())
    }

    fn advise_program(&self, _: &Repair, _: &Program) -> CodeChanges {
        CodeChanges::default()
    }

    fn export_hcl(&self, _: &Exporting) -> Result<Vec<String>, Refusal> {
        Err(NoBlock::IsCode.into())
    }
}
