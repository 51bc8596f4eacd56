//! Ends an operation that Pulumi began and never recorded the end of.

use std::sync::Arc;

use super::import::{ImportItem, Importer};
use super::prelude::*;
use crate::catalog::{self, Object, ResourceType};
use crate::inspect::Wanted;
use crate::repair::pulumi::pending_on;

use crate::state::pulumi::{Pending, StackEdit};
use crate::value::{Path, is_sealed, scalar_text};

pub struct EndPending {
    pub address: Address,
    pub end: PendingEnd,
}

#[derive(Clone)]
pub enum PendingEnd {
    AsTheTenantShows,
    /// The creation made the object with this import ID.
    Created(String),
    /// Without asking the tenant.
    Dropped,
}

#[derive(Debug, thiserror::Error)]
enum PendingRefusal {
    #[error("an ID settles only a creation, and {urn} was {operation}")]
    NotACreation { urn: String, operation: String },
    #[error("cannot tell how the {operation} of {urn} ended: {why}. Look in the tenant")]
    CannotTell { urn: String, operation: String, why: String },
    #[error("statemend cannot read {0}; `pulumi refresh` asks for the ID of what was created")]
    UnknownType(String),
}

impl Hinted for PendingRefusal {
    fn hint(&self) -> Option<Hint> {
        match self {
            Self::NotACreation { .. } => None,
            Self::CannotTell { .. } => Some(Hint::NameOrDropPending),
            Self::UnknownType(_) => Some(Hint::DropPending),
        }
    }
}

impl Operation for EndPending {
    fn source(&self, _: &State) -> Source {
        match self.end {
            PendingEnd::AsTheTenantShows => Source::Tenant,
            PendingEnd::Created(_) => Source::TypedId,
            PendingEnd::Dropped => Source::State,
        }
    }

    fn plan(&self, planner: &Planner) -> Result<Repair, Stop> {
        let pending = pending_on(planner.state, &self.address)?;
        let repair = match (&self.end, pending.operation.as_str()) {
            (PendingEnd::Dropped, _) => dropping(
                pending,
                Notice::new(
                    "The tenant was not asked. If the operation made an object, no stack manages it.",
                    Hint::FindUnmanaged,
                ),
            ),
            (PendingEnd::AsTheTenantShows, "creating") => end_creation(planner, pending, None)?,
            (PendingEnd::Created(import_id), "creating") => end_creation(planner, pending, Some(import_id))?,
            (PendingEnd::Created(_), operation) => {
                return Err(PendingRefusal::NotACreation {
                    urn: pending.entry.urn.clone(),
                    operation: operation.to_owned(),
                }
                .into());
            }
            (PendingEnd::AsTheTenantShows, _) => end_change(planner, pending)?,
        };
        Ok(Repair { subjects: vec![self.address.clone()], ..repair })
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

fn dropping(pending: &Pending, forecast: impl Into<Notice>) -> Repair {
    let address = Address::from(pending.entry.urn.clone());
    let repair =
        Repair::new(format!("settle the pending {} of {address}", pending.operation)).with(Note::forecast(forecast));
    Repair { edits: vec![Edit::Stack(StackEdit::DropPending { address })], ..repair }
}

fn cannot_tell(pending: &Pending, why: impl Into<String>) -> PendingRefusal {
    PendingRefusal::CannotTell { urn: pending.entry.urn.clone(), operation: pending.operation.clone(), why: why.into() }
}

/// Ends an update, a deletion, a read or an import.
fn end_change(planner: &Planner, pending: &Pending) -> Result<Repair, Stop> {
    let inspector = planner.inspector();
    let managed = inspector.inventory.get(planner.project, &pending.entry.urn);
    let Some(managed) = managed.filter(|it| it.resource().id().is_none_or(|id| id == pending.entry.id)) else {
        return Ok(dropping(
            pending,
            "It was not about an object that the stack manages now; the next update repeats it.",
        ));
    };
    if managed.known().is_none() {
        return Err(cannot_tell(pending, "statemend cannot read that type").into());
    }
    Ok(match (inspector.examine(managed)?, pending.operation.as_str()) {
        (None, "deleting") => {
            let mut repair = dropping(pending, "The object is gone, so the deletion finished and its entry goes too.");
            repair.edits.push(Edit::Forget { address: managed.resource().address.clone() });
            repair
        }
        (None, _) => dropping(pending, Notice::new("The object is gone. The entry stays.", Hint::RebindOrForget)),
        (Some(_), "deleting") => {
            dropping(pending, "The object still exists, so its entry stays and the next update deletes it again.")
        }
        (Some(examined), _) if examined.comparison.has_drift() => dropping(
            pending,
            Notice::new("The object differs from the entry, so the change may have gone through.", Hint::Accept),
        ),
        (Some(_), _) => {
            dropping(pending, "The object equals the entry in all that was compared, so the next update tries again.")
        }
    })
}

fn end_creation(planner: &Planner, pending: &Pending, import_id: Option<&str>) -> Result<Repair, Stop> {
    let token = &pending.entry.type_token;
    let resource_type = catalog::find(token).ok_or_else(|| PendingRefusal::UnknownType(token.clone()))?;
    let import_id = match import_id {
        Some(import_id) => import_id.to_owned(),
        None => match &created(planner, pending, resource_type)?[..] {
            [] => return Ok(dropping(pending, "The tenant has no such object, so the next update creates it.")),
            [only] => {
                resource_type.import_id(&only.locator).ok_or_else(|| cannot_tell(pending, "it has no import ID"))?
            }
            several => {
                let ids: Vec<String> = several.iter().filter_map(|one| resource_type.import_id(&one.locator)).collect();
                return Err(cannot_tell(pending, format!("several objects match ({})", ids.join(", "))).into());
            }
        },
    };
    let summary = format!("settle the pending creating of {}: it made {import_id}", pending.entry.urn);
    let item = ImportItem::typed(pending.entry.urn.clone().into(), import_id);
    let imported = Importer::new(planner).read(&item, resource_type, Arc::clone(&pending.provider))?;
    let mut new = imported.new;
    // For what the tenant does not reveal, the program's input is a better guess than the default.
    for (name, input) in pending.inputs.as_object().into_iter().flatten() {
        let is_unread = resource_type.attributes.get(name).is_some_and(|it| it.unread.is_some() && !it.is_secret());
        if (is_unread || imported.assumed.contains(name)) && !is_sealed(input) {
            new.attributes[name] = input.clone();
        }
    }
    new.secret_paths.extend(pending.secret_properties().map(Path::name));
    let repair = Repair::new(summary).with(Note::forecast(
        "The object becomes the resource's, so no update creates it twice. Make sure that it did not exist before.",
    ));
    Ok(Repair { edits: vec![Edit::Stack(StackEdit::Adopt(Box::new(new)))], secrets: imported.secrets, ..repair })
}

/// The unbound objects that the program's inputs describe. Finding none proves that the creation made nothing.
fn created(planner: &Planner, pending: &Pending, resource_type: &'static ResourceType) -> Result<Vec<Object>, Stop> {
    let inspector = planner.inspector();
    let tenant = inspector.inventory.tenant_of(planner.project, resource_type.service, &pending.provider);
    if let Ok(locator) = resource_type.locate(&pending.inputs) {
        return Ok(inspector.reader(resource_type, &tenant).object(&locator)?.into_iter().collect());
    }
    let is_plain = |path: &Path| path.get(&pending.inputs).is_some_and(|value| scalar_text(&value).is_some());
    if !resource_type.is_listable()
        || resource_type.locate_siblings(&pending.inputs).is_err()
        || !resource_type.keys.iter().any(|key| key.iter().all(is_plain))
    {
        return Err(cannot_tell(pending, "its inputs do not name one object").into());
    }
    let matches = inspector.matches_of(&Wanted::new(inspector.reader(resource_type, &tenant), &pending.inputs))?;
    Ok(matches.into_iter().map(|found| found.object).collect())
}
