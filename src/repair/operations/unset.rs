//! Removes a stored attribute.

use super::prelude::*;
use crate::catalog;
use crate::inspect::mask_for;
use crate::state::{EntryChange, Role};
use crate::value::{Path, Secrets, Value};

pub struct Unset {
    pub addresses: Vec<Address>,
    pub path: Path,
}

#[derive(Debug, thiserror::Error)]
enum UnsetRefusal {
    #[error("without `{0}` the provider could not find the object; to drop the whole entry, forget it")]
    Locates(Path),
    #[error("nothing is stored at `{0}`")]
    NoSuchPath(Path),
}

impl Hinted for UnsetRefusal {
    fn hint(&self) -> Option<Hint> {
        matches!(self, Self::NoSuchPath(_)).then_some(Hint::ShowAttributes)
    }
}

impl Unset {
    /// The resource's attributes without the path. `None` if it has nothing there.
    fn changed(&self, state: &State, resource: &Resource) -> Result<Option<Value>, UnsetRefusal> {
        let (old, mut new) = (resource.attributes(), resource.attributes().clone());
        let is_input = || self.path.steps().len() == 1 && state.has_input(resource, self.path.attribute());
        if (self.path.get(old).is_none() || self.path.remove(&mut new).is_err()) && !is_input() {
            return Ok(None);
        }
        let loses_object =
            catalog::type_of(resource).is_ok_and(|known| known.locate(old).ok() != known.locate(&new).ok());
        if loses_object || self.path.attribute() == "id" {
            return Err(UnsetRefusal::Locates(self.path.clone()));
        }
        Ok(Some(new))
    }
}

impl Operation for Unset {
    fn source(&self, _: &State) -> Source {
        Source::State
    }

    fn plan(&self, planner: &Planner) -> Result<Repair, Stop> {
        let batch = planner.each(&self.addresses, |address| {
            let resource = planner.state.find(address)?;
            Ok(self.changed(planner.state, resource)?.map(|changed| (resource, changed)))
        })?;
        let planned: Vec<(&Resource, Value)> = batch.planned.into_iter().flatten().collect();
        let left_out = left_out(batch.refused, !planned.is_empty())?;
        if planned.is_empty() {
            return Err(UnsetRefusal::NoSuchPath(self.path.clone()).into());
        }
        let no_others = Secrets::default();
        let line = |(resource, _): &(&Resource, Value)| {
            let shown = mask_for(&no_others, &resource.type_name, Some(resource), &[]).hide_path(&self.path);
            format!("unset {shown} in {}", resource.address)
        };
        let mut repair = Repair::of_lines("unset a value in", planned.iter().map(line).collect());
        if planned.iter().any(|(resource, _)| resource.role == Role::Managed) {
            repair.notes.insert(Note::forecast(
                "If the provider has this attribute, it is null until a refresh fills it in. One that the provider \
                 never reads stays null, which can force a replacement.",
            ));
        }
        for (resource, changed) in &planned {
            if self.path.steps().len() == 1 {
                let change = EntryChange::Unset(self.path.attribute().to_owned());
                repair.edits.push(Edit::Entry { address: resource.address.clone(), change });
            }
            repair.set_changed(&resource.address, resource.attributes(), changed);
            repair.subjects.push(resource.address.clone());
        }
        repair.notes.extend(left_out);
        Ok(repair)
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
