//! Brings live objects into the state, and declares them in the code.

mod declare;
mod read;

pub(super) use declare::{declarations, declare_all, new_block};
use declare::{declare_each, referring_block};
pub(super) use read::{Imported, Importer};

use super::prelude::*;
use crate::catalog;
use crate::code::hcl::{self, NewBlock};
use crate::inspect::LiveObject;
use crate::repair::ProviderJob;
use crate::repair::terraform::{import_block_route, type_of_new};
use crate::state::NewResource;
use crate::value::Path;

/// All of the items are imported, or none. One may refer to those before it.
pub struct Import {
    pub items: Vec<ImportItem>,
    /// Import through the project's own provider. That happens anyway for a type that the catalog lacks.
    pub via_provider: bool,
}

#[derive(Clone, PartialEq)]
pub struct ImportItem {
    pub address: Address,
    import_id: String,
    /// The operator typed the ID, and did not pick the object from a list.
    is_typed: bool,
    /// The provider's alias, where the state has several.
    pub alias: Option<String>,
    /// Values for attributes that the service does not reveal: text for a text attribute, and JSON for any other.
    pub values: Vec<(Path, String)>,
}

#[derive(Debug, thiserror::Error)]
pub enum ImportRefusal {
    #[error("statemend cannot import {0} itself")]
    UnknownType(Address),
    #[error("statemend cannot import {0} itself, since {1}")]
    OtherProvider(Address, catalog::Unsupported),
    #[error("statemend cannot import {0}, since a data source is only read")]
    DataSource(Address),
    #[error("{id} is already bound to {holder}")]
    Taken { id: String, holder: Address },
    #[error("no resource in the state uses the provider {0}; check the alias")]
    NoSuchAlias(String),
    #[error(
        "the provider imports this type by itself, one at a time and with no alias or values; set those afterwards"
    )]
    TooMuchForProvider,
    #[error("an `import` block would fail for {0}, since {1}")]
    NoImportBlock(Address, String),
}

impl Hinted for ImportRefusal {
    fn hint(&self) -> Option<Hint> {
        match self {
            Self::UnknownType(_) | Self::OtherProvider(..) => Some(Hint::ImportViaProvider),
            Self::Taken { .. } => Some(Hint::MoveInstead),
            Self::NoImportBlock(..) => Some(Hint::SaveRepairFile),
            Self::DataSource(_) | Self::NoSuchAlias(_) | Self::TooMuchForProvider => None,
        }
    }
}

impl ImportItem {
    pub fn typed(address: Address, import_id: String) -> Self {
        Self { address, import_id, is_typed: true, alias: None, values: Vec::new() }
    }

    /// For an ID that statemend found.
    pub fn found(address: Address, import_id: String, alias: Option<String>) -> Self {
        Self { is_typed: false, alias, ..Self::typed(address, import_id) }
    }

    /// `None` if the type cannot be imported.
    pub fn of_object(address: Address, object: &LiveObject) -> Option<Self> {
        let resource_type = object.resource_type;
        let import_id =
            resource_type.own_import_id(&object.locator).or_else(|| resource_type.state_id(&object.locator))?;
        Some(Self::found(address, import_id, object.tenant.alias.clone()))
    }
}

impl Import {
    pub fn of(items: Vec<ImportItem>) -> Self {
        Self { items, via_provider: false }
    }

    fn needs_provider(&self, state: &State, item: &ImportItem) -> bool {
        let is_foreign = state.type_at(&item.address).is_ok_and(|name| catalog::find(&name).is_none());
        self.via_provider || state.dialect().conventions().uses_terraform && is_foreign
    }
}

impl Operation for Import {
    fn source(&self, state: &State) -> Source {
        match &self.items[..] {
            [item] if self.needs_provider(state, item) && item.alias.is_none() && item.values.is_empty() => {
                Source::Provider(ProviderJob::Import {
                    address: item.address.clone(),
                    import_id: item.import_id.clone(),
                })
            }
            [item] if item.is_typed => Source::TypedId,
            _ => Source::Tenant,
        }
    }

    fn plan(&self, planner: &Planner) -> Result<Repair, Stop> {
        if self.items.iter().any(|item| self.needs_provider(planner.state, item)) {
            return Err(ImportRefusal::TooMuchForProvider.into());
        }
        let mut importer = Importer::new(planner);
        let imported = planner.all(&self.items, |item| importer.import(item))?;
        let lines = self
            .items
            .iter()
            .zip(&imported)
            .map(|(item, it)| format!("import {} as {}", item.import_id, it.new.address));
        let mut repair = Repair::of_lines("import", lines.collect())
            .with(toolchain_of(planner.state).undeclared_forecast(imported.len()));
        for Imported { new, assumed, remarks, secrets } in imported {
            let whose = if self.items.len() == 1 { String::new() } else { format!("{}: ", new.address) };
            repair.notes.extend(remarks.iter().map(|remark| Note::remark(format!("{whose}{remark}"))));
            if !assumed.is_empty() {
                repair.assumed.insert(new.address.clone(), assumed);
            }
            repair.secrets.extend(secrets);
            repair.subjects.push(new.address.clone());
            repair.edits.push(Edit::Insert(Box::new(new)));
        }
        repair.notes.extend(importer.notes);
        Ok(repair)
    }

    fn edit_hcl(&self, repair: &Repair, context: &CodeContext) -> Result<CodeChanges, Refusal> {
        let mut draft = Draft::new(context);
        let declared = declare_each(&mut draft, &repair.edits)?;
        for new in inserted(&repair.edits).filter(|new| declared.undeclared.contains(&new.address)) {
            let block = referring_block(&draft, new, import_block_route(repair, new));
            draft.changes.new_blocks.extend(block.ok().flatten().map(|block| (new.address.clone(), block)));
        }
        if declared.are_all_declared {
            let place = |address: &Address| draft.configuration.place_of(address.terraform().ok()?).ok();
            let are_all_new = declared.undeclared.len() == repair.subjects.len();
            let text = match (&repair.subjects[..], repair.subjects.first().and_then(place)) {
                ([_], Some(place)) if are_all_new && declared.is_clean => {
                    format!("{place} now declares it, so the next plan keeps it")
                }
                ([_], Some(place)) => {
                    let now = if draft.has_edits() { "now " } else { "" };
                    format!("{place} {now}declares it, and the next plan compares that with the live object")
                }
                _ if are_all_new && declared.is_clean => {
                    "The configuration declares each of them, so the next plan keeps them".to_owned()
                }
                _ => "The configuration declares each of them, and the next plan compares that with the live objects"
                    .to_owned(),
            };
            draft.forecast(text);
        }
        Ok(draft.finish())
    }

    fn advise_program(&self, repair: &Repair, program: &Program) -> CodeChanges {
        declarations(program, &repair.edits)
    }

    fn export_hcl(&self, exporting: &Exporting) -> Result<Vec<String>, Refusal> {
        let mut blocks = Vec::new();
        for (item, new) in self.items.iter().zip(inserted(&exporting.repair.edits)) {
            if let Some(why) = type_of_new(new).and_then(|known| known.import_block_refusal(&new.attributes)) {
                return Err(ImportRefusal::NoImportBlock(new.address.clone(), why).into());
            }
            blocks.push(hcl::import_block(new.address.terraform()?, &item.import_id));
            blocks.extend(exporting.new_blocks.get(&new.address).map(NewBlock::text));
        }
        Ok(blocks)
    }
}

fn inserted(edits: &[Edit]) -> impl Iterator<Item = &NewResource> {
    edits.iter().filter_map(|edit| if let Edit::Insert(new) = edit { Some(&**new) } else { None })
}
