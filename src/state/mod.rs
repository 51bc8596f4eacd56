//! One model of a state's resources, over the formats that `terraform/` and `pulumi/` read and patch.
//!
//! A [`State`] is immutable. Editing splices its text and parses the result, so a preview shows exactly what would be
//! written. Every lookup is indexed, so a caller may make one for each resource of a large batch.

mod address;
mod dialect;
mod edit;
mod error;
mod index;
pub mod pulumi;
mod resource;
mod restore;
mod select;
pub mod terraform;

use std::sync::Arc;

pub use address::Address;
pub use dialect::Dialect;
use dialect::Format;
pub use edit::{Edit, EntryChange, NewResource};
pub use error::{ApplyError, EditError, ReadError};
use index::Indexes;
pub use resource::{Output, Provider, Resource, Role};
pub use restore::{Copier, Frame, Restoration, StackForm, StoredEntry};

use crate::value::{Value, text};

/// Far above any state that the tools themselves can handle.
pub const MAX_BYTES: usize = 1 << 30;

#[derive(Debug)]
pub struct State {
    text: Arc<String>,
    serial: Option<u64>,
    lineage: Option<String>,
    objects: Vec<Resource>,
    outputs: Vec<Output>,
    details: FormatDetails,
    indexes: Indexes,
}

/// The part of a state that only its own format understands.
#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "there is one for each state")]
enum FormatDetails {
    Terraform(terraform::StateFile),
    Pulumi(pulumi::Stack),
}

/// A broken rule of the format, which the tool would reject or misread.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Problem {
    pub address: Option<String>,
    pub message: String,
}

impl State {
    /// Reads a state of either format, which it recognises by the content.
    pub fn read(bytes: &[u8]) -> Result<Self, ReadError> {
        if bytes.len() > MAX_BYTES {
            return Err(ReadError::TooLarge);
        }
        if bytes.starts_with(b"PK\x03\x04") {
            return Err(ReadError::Plan);
        }
        Self::parse(text::decode(bytes)?.into_owned())
    }

    pub fn parse(text: String) -> Result<Self, ReadError> {
        Self::parse_reusing(text, None)
    }

    /// The same as [`State::parse`], but quicker for text that differs little from this state's.
    pub fn revised(&self, text: String) -> Result<Self, ReadError> {
        Self::parse_reusing(text, Some(self))
    }

    fn parse_reusing(text: String, earlier: Option<&Self>) -> Result<Self, ReadError> {
        if text.trim().is_empty() {
            return Err(ReadError::Empty);
        }
        let text = Arc::new(text);
        match terraform::parse(Arc::clone(&text), earlier) {
            // Pulumi's files have a `version` too, and no `resources` at the top.
            Err(refusal @ (ReadError::OldFormat(_) | ReadError::NewFormat(_) | ReadError::NotAState(_))) => {
                pulumi::parse(&text)?.ok_or(refusal)
            }
            other => other,
        }
    }

    fn format(&self) -> &dyn Format {
        match &self.details {
            FormatDetails::Terraform(file) => file,
            FormatDetails::Pulumi(stack) => stack,
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn dialect(&self) -> Dialect {
        self.format().dialect()
    }

    /// For the features that only Pulumi has. Anything else should ask [`Dialect::conventions`] or the state itself.
    pub fn stack(&self) -> Option<&pulumi::Stack> {
        match &self.details {
            FormatDetails::Terraform(_) => None,
            FormatDetails::Pulumi(stack) => Some(stack),
        }
    }

    /// Pulumi's own fields of a resource of this state.
    pub fn stack_entry(&self, resource: &Resource) -> Option<&pulumi::StackEntry> {
        self.stack()?.entries().get(resource.place.0)
    }

    pub fn serial(&self) -> Option<u64> {
        self.serial
    }

    /// The identifier that all versions of one Terraform state share.
    pub fn lineage(&self) -> Option<&str> {
        self.lineage.as_deref()
    }

    /// The name of the workspace or stack, if the state itself records it.
    pub fn workspace(&self) -> Option<&str> {
        self.stack()?.names().0
    }

    /// Every stored object in the file's order, including deposed ones.
    pub fn objects(&self) -> &[Resource] {
        &self.objects
    }

    /// The current object at each address.
    pub fn resources(&self) -> impl Iterator<Item = &Resource> {
        self.objects.iter().filter(|resource| resource.deposed.is_none())
    }

    pub fn managed(&self) -> impl Iterator<Item = &Resource> {
        self.resources().filter(|resource| resource.role == Role::Managed)
    }

    pub fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    /// The current object at an address that is spelt as the tool spells it.
    pub fn get(&self, address: &str) -> Option<&Resource> {
        self.indexes.current(&self.objects, address).map(|at| &self.objects[at])
    }

    pub fn deposed_at(&self, address: &str) -> impl ExactSizeIterator<Item = &Resource> + use<'_> {
        self.at_positions(self.indexes.deposed(&self.objects, address))
    }

    /// The current objects of a type, including data sources.
    pub fn of_type(&self, type_name: &str) -> impl ExactSizeIterator<Item = &Resource> + use<'_> {
        self.at_positions(self.indexes.of_type(&self.objects, type_name))
    }

    fn with_prefix(&self, prefix: &str) -> impl Iterator<Item = &Resource> + use<'_> {
        self.at_positions(self.indexes.with_prefix(&self.objects, prefix))
    }

    fn at_positions<'s>(&'s self, positions: &'s [usize]) -> impl ExactSizeIterator<Item = &'s Resource> {
        positions.iter().map(|at| &self.objects[*at])
    }

    /// Each provider configuration that some object uses, once.
    pub fn providers(&self) -> &[Arc<Provider>] {
        self.indexes.providers(&self.objects)
    }

    /// The version of a provider's package, if the state records it.
    pub fn provider_version(&self, provider: &Provider) -> Option<&str> {
        self.stack()?.version_of(provider)
    }

    /// Whether the state itself forbids deleting this resource.
    pub fn is_protected(&self, resource: &Resource) -> bool {
        self.stack_entry(resource).is_some_and(|entry| entry.protect)
    }

    /// Whether the entry keeps a property of this name as the code gave it, beside its attributes.
    pub fn has_input(&self, resource: &Resource, name: &str) -> bool {
        self.stack().is_some() && self.entry(resource).is_ok_and(|entry| entry["inputs"].get(name).is_some())
    }

    /// Checks an address that need not exist, and spells it as the tool would.
    pub fn spell(&self, typed: &str) -> Result<Address, EditError> {
        self.format().spell(typed)
    }

    /// The type that a resource at this address would have.
    pub fn type_at(&self, address: &str) -> Result<String, EditError> {
        self.format().type_at(address)
    }

    /// The address of a top-level resource with this type and name.
    pub fn new_address(&self, type_name: &str, name: &str) -> Address {
        self.format().new_address(type_name, name)
    }

    /// The provider for a new resource of this package: the one that nearby resources use, or else the tool's default.
    /// `source` is the provider's `NAMESPACE/NAME` in the registry.
    pub fn provider_for(&self, address: &str, package: &str, source: &str) -> Result<Arc<Provider>, EditError> {
        self.format().provider_for(self, address, package, source)
    }

    /// Expands a move into moves of single instances. In Terraform, both ends may be whole resources or modules.
    pub fn moves(&self, from: &str, to: &str) -> Result<Vec<(Address, Address)>, EditError> {
        self.format().moves(self, from, to)
    }

    /// The resource's whole JSON entry in the file, not masked.
    pub fn entry(&self, resource: &Resource) -> Result<Value, EditError> {
        self.format().entry(self, resource)
    }

    /// The state after these edits, under the same serial.
    ///
    /// Each edit sees the ones before it, and the text is the same as if they were applied one at a time. The cost is
    /// one pass over the state plus the size of the edits, so apply a batch in one call. A batch may also forget a
    /// Pulumi resource before its dependents, which separate calls would refuse.
    pub fn apply(&self, edits: &[Edit]) -> Result<Self, ApplyError> {
        let mut edited = self.revised(self.format().patch(self, edits)?).map_err(EditError::from)?;
        if let FormatDetails::Pulumi(stack) = &mut edited.details {
            stack.is_edited = true;
        }
        Ok(edited)
    }

    /// The text to store in place of `current`: this state's content, as the version that follows `current`.
    pub fn succeeding(&self, current: &State) -> Result<String, EditError> {
        self.format().succeeding(self, current)
    }

    /// Fails if the tool would refuse to load this state, so that no repair may store it.
    pub fn require_writable(&self) -> Result<(), EditError> {
        self.format().require_writable()
    }

    pub fn problems(&self) -> Vec<Problem> {
        self.format().problems(self)
    }
}

#[cfg(test)]
mod tests;
