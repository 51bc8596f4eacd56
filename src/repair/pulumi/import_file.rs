//! Staged imports as a document for `pulumi import --file`.

use crate::catalog;
use crate::code::pulumi::{ImportEntry, import_file};
use crate::hint::{Hint, Hinted};
use crate::inspect::mask_for;
use crate::repair::{Exported, Exporting, Refusal};
use crate::state::pulumi::Urn;
use crate::state::{Address, Edit, NewResource};
use crate::value::Path;

const NEEDS_NEW_PULUMI: &str = "The file holds the outputs, with the assumed values. That needs Pulumi 3.254 or later; an older one reads the tenant instead and loses them.";

#[derive(Debug, thiserror::Error)]
enum NotInFile {
    #[error("Pulumi has a file for imports alone")]
    NotAnImport,
    #[error("the provider cannot import {0}")]
    NotImportable(Address),
}

impl Hinted for NotInFile {
    fn hint(&self) -> Option<Hint> {
        Some(Hint::SaveRepairFile)
    }
}

pub(super) fn of<'e>(repairs: impl Iterator<Item = &'e Exporting<'e>>) -> Result<Exported, Refusal> {
    let mut entries = Vec::new();
    for exporting in repairs {
        for edit in &exporting.repair.edits {
            let Edit::Insert(new) = edit else { return Err(NotInFile::NotAnImport.into()) };
            entries.push(entry(exporting, new)?);
        }
    }
    let notes = entries.iter().any(|entry| entry.is_verbatim).then(|| NEEDS_NEW_PULUMI.to_owned());
    Ok(Exported { text: import_file(&entries), notes: Vec::from_iter(notes) })
}

fn entry<'e>(exporting: &Exporting<'e>, new: &NewResource) -> Result<ImportEntry<'e>, Refusal> {
    let state = exporting.state;
    let resource = state.find(&new.address)?;
    let known = catalog::type_of(resource).ok();
    let import_id = known.and_then(|known| known.import_id(&known.locate(&new.attributes).ok()?));
    let mask = mask_for(exporting.secrets, &resource.type_name, None, &[&new.attributes]);
    // Pulumi's own read would lose the assumed values, so the file carries the outputs where it safely can.
    let needs_outputs = exporting.repair.assumed.contains_key(&new.address) || import_id.is_none();
    let is_verbatim = needs_outputs && !mask.holds_secret(&Path::default(), resource.attributes());
    if import_id.is_none() && !is_verbatim {
        return Err(NotInFile::NotImportable(new.address.clone()).into());
    }
    let provider = Urn::of_provider(&resource.provider.reference).and_then(|urn| state.get(&urn.to_string()));
    let provider = provider.map(|provider| state.entry(provider)).transpose()?.unwrap_or_default();
    Ok(ImportEntry {
        provider_origin: provider["inputs"]["__internal"].clone(),
        urn: Urn::parse(&resource.address)?,
        import_id: import_id.unwrap_or_default(),
        version: state.provider_version(&resource.provider),
        stored: state.entry(resource)?,
        is_verbatim,
    })
}
