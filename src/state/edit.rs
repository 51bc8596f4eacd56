//! The changes that can be made to a state, whatever its format.

use std::sync::Arc;

use super::pulumi::StackEdit;
use super::{Address, Provider};
use crate::value::{Path, Value};

#[derive(Debug, Clone, PartialEq)]
pub enum Edit {
    /// Replaces a top-level attribute, and any copy that the format keeps: Terraform's `identity`, Pulumi's input.
    Set {
        address: Address,
        attribute: String,
        value: Value,
    },
    Insert(Box<NewResource>),
    /// Drops an instance, with any deposed objects.
    Forget {
        address: Address,
    },
    Move {
        from: Address,
        to: Address,
    },
    Untaint {
        address: Address,
    },
    SetOutput {
        name: String,
        value: Value,
    },
    Entry {
        address: Address,
        change: EntryChange,
    },
    Stack(StackEdit),
    Restore(super::Restoration),
}

/// A change to an entry's form and not to its values. Repair files store this as it is.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum EntryChange {
    /// Gives it a top-level attribute that it lacks, as null.
    Add(String),
    /// Removes a top-level attribute.
    Unset(String),
    /// Terraform stores one provider for a whole resource, so a batch must give all of its instances the same one.
    Provider(Arc<Provider>),
    SchemaVersion(u64),
    /// Drops the deposed object with this key, and keeps the current one.
    DropDeposed(String),
}

/// Repair files store this as it is, so its fields are part of their format.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewResource {
    pub address: Address,
    pub provider: Arc<Provider>,
    pub schema_version: u64,
    /// An object with every attribute, `id` included.
    pub attributes: Value,
    /// The top-level attributes that the code would set.
    pub configured: Vec<String>,
    pub secret_paths: Vec<Path>,
    /// What only the provider sets within the configured attributes. A stack keeps these out of its inputs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub read_only_paths: Vec<Path>,
    /// Each managed resource that it refers to: the attribute, and that resource's address.
    pub references: Vec<(String, Address)>,
}

impl Edit {
    /// The addresses whose entries this edit changes.
    pub fn addresses(&self) -> Vec<&Address> {
        match self {
            Self::Set { address, .. }
            | Self::Forget { address }
            | Self::Untaint { address }
            | Self::Entry { address, .. } => vec![address],
            Self::Insert(new) => vec![&new.address],
            Self::Move { from, to } => vec![from, to],
            Self::SetOutput { .. } => Vec::new(),
            Self::Stack(edit) => edit.address().into_iter().collect(),
            Self::Restore(part) => part.address().into_iter().collect(),
        }
    }
}
