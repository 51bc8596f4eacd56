//! The changes to the configuration alone that a plan's explanation offers.

use std::collections::HashSet;

use super::prelude::*;
use crate::catalog::Kind;
use crate::code::hcl::{Kept, Place};
use crate::state::terraform::TerraformAddress;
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
}

#[derive(Debug, thiserror::Error)]
#[error("{place}: no change to a literal would make `{name}` plan as it is live; plan again, or ignore it")]
struct NothingToPin {
    place: Place,
    name: String,
}

impl Hinted for NothingToPin {
    fn hint(&self) -> Option<Hint> {
        None
    }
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
            CodeChange::MovedFrom(from) => format!("declare that {from} moved to {address}"),
        };
        let subjects = self.changes.iter().map(|(address, _)| address.clone()).collect();
        Ok(Repair { subjects, ..Repair::of_lines("change the code of", self.changes.iter().map(line).collect()) })
    }

    fn edit_hcl(&self, repair: &Repair, context: &CodeContext) -> Result<CodeChanges, Refusal> {
        let mut draft = Draft::to_write(context)?;
        let (chosen, mut noted) = (repair.subjects.iter().collect::<HashSet<_>>(), HashSet::new());
        for (done, (address, change)) in self.changes.iter().enumerate() {
            context.planner.advance(Step::EditingCode, done, self.changes.len())?;
            let address = address.terraform()?;
            match change {
                CodeChange::MovedFrom(from) => {
                    draft.configuration.add_moved(from.terraform()?, address)?;
                    draft.note(Note::forecast("The next apply records the move, and destroys nothing for it"));
                    continue;
                }
                CodeChange::IgnoreChanges(paths) => drop(draft.configuration.ignore_changes(address, paths)?),
                CodeChange::KeepLive { planned, live } => pin(&mut draft, address, planned, live)?,
            }
            if noted.insert(address.block()) {
                draft.note_shared(address, |other| chosen.contains(&other.address));
            }
        }
        Ok(draft.finish())
    }

    fn advise_program(&self, _: &Repair, _: &Program) -> CodeChanges {
        CodeChanges::default()
    }

    fn export_hcl(&self, _: &Exporting) -> Result<Vec<String>, Refusal> {
        Err(NoBlock::IsCode.into())
    }
}

fn pin(draft: &mut Draft, address: &TerraformAddress, planned: &Value, live: &Value) -> Result<(), Refusal> {
    let planner = draft.context.planner;
    let inventory = planner.inspector().inventory;
    let (known, tenant) =
        inventory.get(planner.project, &address.to_string()).and_then(|managed| managed.known()).unzip();
    let (references, evaluate) = (draft.references(inventory, address, tenant), draft.stored_references(address));
    for (name, value) in live.as_object().into_iter().flatten() {
        // The difference may be only layout or order. So JSON is written exactly as it is live, and a set that seems to
        // need no change is tried again as a list.
        let attribute = known.and_then(|known| known.attributes.get(name)).filter(|it| it.kind != Kind::Json);
        let mut keep = |attribute| {
            draft.configuration.keep_value(
                address,
                (name, attribute),
                (&planned[name], value),
                (&references, &evaluate),
            )
        };
        if keep(attribute)? == Kept::Already && keep(None)? == Kept::Already {
            return Err(NothingToPin { place: draft.configuration.place_of(address)?, name: name.clone() }.into());
        }
    }
    Ok(())
}
