//! Stores values that a plan would store, without the apply that would send them to the tenant.

use super::prelude::*;
use crate::value::Value;
use crate::value::text::listed;

pub struct StorePlanned {
    pub items: Vec<PlannedValues>,
}

/// Nothing in it is masked.
pub struct PlannedValues {
    pub address: Address,
    /// The ID that the plan found at that address.
    pub id: Option<String>,
    /// Some top-level attributes.
    pub values: Value,
}

#[derive(Debug, thiserror::Error)]
enum StoreRefusal {
    #[error("{0} holds another object than it did for the plan; plan again")]
    OtherObject(Address),
    #[error("`{0}` is a secret, which statemend cannot encrypt and never stores in a stack as plain text")]
    Secret(String),
}

impl Hinted for StoreRefusal {
    fn hint(&self) -> Option<Hint> {
        None
    }
}

impl Operation for StorePlanned {
    fn source(&self, _: &State) -> Source {
        Source::State
    }

    fn plan(&self, planner: &Planner) -> Result<Repair, Stop> {
        let (state, mut changes) = (planner.state, Repair::default());
        let lines = planner.all(&self.items, |PlannedValues { address, id, values }| {
            let resource = state.find(address)?;
            if id.is_some() && resource.id() != id.as_deref() {
                return Err(StoreRefusal::OtherObject(address.clone()).into());
            }
            let members = values.as_object().into_iter().flatten();
            if state.dialect().conventions().encrypts_secrets {
                let mask = crate::inspect::mask_for(
                    planner.inspector().secrets,
                    &resource.type_name,
                    Some(resource),
                    &[values],
                );
                if let Some((name, _)) =
                    members.clone().find(|(name, it)| mask.holds_secret(&crate::value::Path::name(*name), it))
                {
                    return Err(StoreRefusal::Secret(name.clone()).into());
                }
            }
            let mut changed = resource.attributes().as_object().cloned().unwrap_or_default();
            changed.extend(members.clone().map(|(name, value)| (name.clone(), value.clone())));
            changes.reshape(address, resource.attributes(), &changed.into());
            Ok(format!("store {} in {address} as planned", listed(members.map(|(name, _)| name))))
        })?;
        let plan = state.dialect().plan_word();
        let forecast = format!(
            "Nothing is sent to the tenant. The next {plan} has no change there, unless its refresh reads another value."
        );
        let subjects = self.items.iter().map(|item| item.address.clone()).collect();
        Ok(Repair { edits: changes.edits, subjects, ..Repair::of_lines("store planned values in", lines) }
            .with(Note::forecast(forecast)))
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
