//! The changes to the configuration alone that a plan's explanation offers.

use std::collections::HashSet;

use super::prelude::*;
use crate::catalog::{self, Kind};
use crate::code::hcl::Place;
use crate::code::source::Goal;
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
                    pins.push((subject, planned, live));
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

/// Makes the code say each `(address, planned, live)` as it is live.
fn pin(draft: &mut Draft, pins: &[(&Address, &Value, &Value)]) -> Result<(), Refusal> {
    let mut goals = Vec::new();
    for &(address, planned, live) in pins {
        let known = draft.context.after.get(address).and_then(|stored| catalog::type_of(stored).ok());
        for (name, value) in live.as_object().into_iter().flatten() {
            // The difference may be only in layout, so JSON is written exactly as it is live.
            let attribute = known.and_then(|known| known.attributes.get(name)).filter(|it| it.kind != Kind::Json);
            let (old, new) = (planned[name].clone(), value.clone());
            goals.push(Goal::Set { address: address.clone(), name: name.clone(), attribute, old, new });
        }
    }
    while !goals.is_empty() {
        let outcomes = draft.reach(&draft.evaluate(), &goals)?;
        for (goal, outcome) in std::mem::take(&mut goals).into_iter().zip(outcomes) {
            match (outcome?.places.is_empty(), goal) {
                // A set that seems to need no change may differ in order, and is tried again as a list.
                (true, Goal::Set { address, name, attribute: Some(_), old, new }) => {
                    goals.push(Goal::Set { address, name, attribute: None, old, new });
                }
                (true, Goal::Set { address, name, .. }) => {
                    return Err(
                        NothingToPin { place: draft.configuration.place_of(address.terraform()?)?, name }.into()
                    );
                }
                _ => {}
            }
        }
    }
    Ok(())
}
