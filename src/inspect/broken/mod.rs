//! Entries of a Terraform state that stop the tool, or that make it delete a live object. No tenant is asked.

mod providers;

use std::sync::Arc;

use providers::Providers;

use crate::catalog;
use crate::code::eval::{Evaluation, Standing};
use crate::state::terraform::TerraformAddress;
use crate::state::terraform::schema::ProviderSchemas;
use crate::state::{Address, Provider, Resource, Role, State};
use crate::value::{Path, is_empty};

/// What a state has to suit. Whatever is not known here gives no finding.
#[derive(Clone, Copy, Default)]
pub struct Installation<'i> {
    pub evaluation: Option<&'i Evaluation>,
    /// A wrapper may generate provider blocks that the evaluation has not seen.
    pub has_generated_code: bool,
    /// The source address of each provider in the lock file.
    pub locked: &'i [String],
    pub schemas: Option<&'i ProviderSchemas>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct BrokenEntry {
    pub address: Address,
    pub flaw: Flaw,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Flaw {
    /// No block declares the resource, so the tool needs the stored provider configuration, and that is gone too.
    ProviderGone {
        stored: Arc<Provider>,
        remaining: Vec<Arc<Provider>>,
        would_be_destroyed: bool,
    },
    /// `new` is the same configuration under the source in use. It is `None` where that is another provider.
    SourceChanged {
        stored: String,
        wanted: String,
        new: Option<Arc<Provider>>,
    },
    /// `unknown` has what the installed schema lacks, and is `None` if other values do not fit it either.
    NewerSchema {
        stored: u64,
        installed: u64,
        unknown: Option<Vec<Path>>,
    },
    UnknownAttributes(Vec<Path>),
    /// A deposed object is the current one, so the next apply deletes it.
    DeposedTwin,
    /// The code or the installed provider knows the type only under this later name.
    RenamedType(&'static str),
    UnknownType,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FlawKind {
    Deposed,
    Source,
    Provider,
    Schema,
    Attribute,
    /// Last, since its mend changes the address that the others name.
    Type,
}

impl Flaw {
    pub fn kind(&self) -> FlawKind {
        match self {
            Self::DeposedTwin => FlawKind::Deposed,
            Self::SourceChanged { .. } => FlawKind::Source,
            Self::ProviderGone { .. } => FlawKind::Provider,
            Self::NewerSchema { .. } => FlawKind::Schema,
            Self::UnknownAttributes(_) => FlawKind::Attribute,
            Self::RenamedType(_) | Self::UnknownType => FlawKind::Type,
        }
    }
}

impl FlawKind {
    pub const ALL: [Self; 6] = [Self::Deposed, Self::Source, Self::Provider, Self::Schema, Self::Attribute, Self::Type];

    pub fn name(self) -> &'static str {
        match self {
            Self::Deposed => "deposed",
            Self::Source => "source",
            Self::Provider => "provider",
            Self::Schema => "schema",
            Self::Attribute => "attribute",
            Self::Type => "type",
        }
    }
}

/// In the order of [`FlawKind`], and then of the state.
pub fn broken_entries(state: &State, installation: Installation) -> Vec<BrokenEntry> {
    let installation = Installation { evaluation: installation.evaluation.filter(|it| it.has_code()), ..installation };
    let (mut providers, mut found) = (Providers::new(installation), Vec::new());
    let is_only_deposed = |object: &&Resource| {
        state.get(&object.address).is_none()
            && state.deposed_at(&object.address).next().is_some_and(|first| std::ptr::eq(first, *object))
    };
    for resource in state.objects().iter().filter(|object| object.deposed.is_none() || is_only_deposed(object)) {
        // `Address::terraform` would keep the parts of every address in memory.
        let Ok(address) = &resource.address.parse::<TerraformAddress>() else { continue };
        let mut flaws = Vec::from_iter(providers.changed_source(resource, address));
        if resource.role == Role::Managed {
            let renamed = later_name(state, resource, address, installation);
            flaws.extend(providers.gone(resource, address, renamed));
            flaws.extend(renamed.map(Flaw::RenamedType));
            if resource.deposed.is_none() {
                flaws.extend(installation.schemas.and_then(|schemas| schema_flaw(resource, renamed, schemas)));
                let has_twin = state.deposed_at(&resource.address).any(|deposed| is_same_object(resource, deposed));
                flaws.extend(has_twin.then_some(Flaw::DeposedTwin));
            }
        }
        found.extend(flaws.into_iter().map(|flaw| BrokenEntry { address: resource.address.clone(), flaw }));
    }
    found.sort_by_key(|entry| entry.flaw.kind());
    found
}

/// For many types the `id` is only a part of what finds the object, as a group's ID is in an assignment.
pub fn is_same_object(current: &Resource, deposed: &Resource) -> bool {
    let locator = |object: &Resource| catalog::type_of(object).ok()?.locate(object.attributes()).ok();
    let id = &current.attributes()["id"];
    current.provider == deposed.provider
        && match locator(current).zip(locator(deposed)) {
            Some((one, other)) => one == other,
            None => !is_empty(id) && *id == deposed.attributes()["id"],
        }
}

/// The type's present name, if the entry has an earlier one that is no longer in use.
fn later_name(
    state: &State,
    resource: &Resource,
    address: &TerraformAddress,
    installation: Installation,
) -> Option<&'static str> {
    let name =
        catalog::find(&resource.type_name).map(|known| known.name.as_str()).filter(|it| *it != address.type_name)?;
    let renamed = TerraformAddress { type_name: name.to_owned(), ..address.clone() };
    let has_type = |name: &str| Some(installation.schemas?.resource(&resource.provider.reference, name).is_some());
    let is_renamed_in_code = installation.evaluation.is_some_and(|evaluation| {
        let outline = evaluation.outline();
        matches!(evaluation.standing(&resource.address), Standing::Undeclared)
            && (outline.has_block(address), outline.has_block(&renamed)) == (Some(false), Some(true))
    });
    let is_dropped = (has_type(&address.type_name), has_type(name)) == (Some(false), Some(true));
    let is_free = state.get(&renamed.to_string()).is_none();
    (is_free && (is_renamed_in_code || is_dropped) && catalog::type_of(resource).is_ok()).then_some(name)
}

fn schema_flaw(resource: &Resource, renamed: Option<&str>, schemas: &ProviderSchemas) -> Option<Flaw> {
    let reference = &resource.provider.reference;
    let Some(schema) = schemas.resource(reference, renamed.unwrap_or(&resource.type_name)) else {
        return schemas.lacks_type(reference, &resource.type_name).then_some(Flaw::UnknownType);
    };
    // The provider upgrades an older entry by itself, and that has a shape which this schema does not describe.
    if resource.schema_version < schema.version || resource.flat {
        return None;
    }
    let unknown = schema.unknown_paths(resource.attributes());
    if resource.schema_version == schema.version {
        return (!unknown.is_empty()).then_some(Flaw::UnknownAttributes(unknown));
    }
    let fits = schema.fits_without(resource.attributes(), &unknown);
    Some(Flaw::NewerSchema {
        stored: resource.schema_version,
        installed: schema.version,
        unknown: fits.then_some(unknown),
    })
}

#[cfg(test)]
mod tests;
