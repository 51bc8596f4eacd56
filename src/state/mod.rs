//! One model of a state's resources, over the formats that `terraform/` and `pulumi/` read and patch.
//!
//! A [`State`] never changes. An edit splices its text and parses the result, so what is shown is what would be written.

mod address;
mod edit;
mod error;
pub mod pulumi;
mod resource;
pub mod terraform;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

pub use address::Address;
pub use edit::{Edit, NewResource};
pub use error::{EditError, ReadError};
pub use resource::{Output, Provider, Resource, Role};

use crate::value::{Value, text};

/// Far above any state that the tools themselves can handle.
pub const MAX_BYTES: usize = 1 << 30;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// Terraform and OpenTofu share a format.
    Terraform,
    Pulumi,
}

impl Dialect {
    /// What the tool calls a dry run.
    pub fn plan_word(self) -> &'static str {
        if self == Self::Pulumi { "preview" } else { "plan" }
    }
}

#[derive(Debug)]
pub struct State {
    text: Arc<String>,
    dialect: Dialect,
    serial: Option<u64>,
    lineage: Option<String>,
    resources: Vec<Resource>,
    outputs: Vec<Output>,
    spans: terraform::Spans,
    stack: Option<pulumi::Stack>,
    by_address: OnceLock<HashMap<Address, usize>>,
}

/// A broken rule of the format, which the tool would reject or misread.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Problem {
    pub address: Option<String>,
    pub message: String,
}

impl State {
    /// Reads a state of any kind, told apart by its content.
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
        Self::parse_beside(text, None)
    }

    /// The same as [`State::parse`], but quicker for text that differs little from this state's.
    pub fn revised(&self, text: String) -> Result<Self, ReadError> {
        Self::parse_beside(text, Some(self))
    }

    fn parse_beside(text: String, earlier: Option<&Self>) -> Result<Self, ReadError> {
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

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// What only a Pulumi state has.
    pub fn stack(&self) -> Option<&pulumi::Stack> {
        self.stack.as_ref()
    }

    /// Pulumi's own fields of a resource of this state.
    pub fn stack_entry(&self, resource: &Resource) -> Option<&pulumi::StackEntry> {
        self.stack()?.entries().get(resource.place.0)
    }

    pub fn serial(&self) -> Option<u64> {
        self.serial
    }

    /// What stays the same through every version of this state.
    pub fn lineage(&self) -> Option<&str> {
        self.lineage.as_deref()
    }

    /// Every stored object in the file's order, deposed ones too.
    pub fn objects(&self) -> &[Resource] {
        &self.resources
    }

    /// The current object at each address.
    pub fn resources(&self) -> impl Iterator<Item = &Resource> {
        self.resources.iter().filter(|resource| resource.deposed.is_none())
    }

    pub fn managed(&self) -> impl Iterator<Item = &Resource> {
        self.resources().filter(|resource| resource.role == Role::Managed)
    }

    pub fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    pub fn get(&self, address: &str) -> Option<&Resource> {
        let by_address = self.by_address.get_or_init(|| {
            let current = self.resources.iter().enumerate().filter(|(_, resource)| resource.deposed.is_none());
            current.map(|(at, resource)| (resource.address.clone(), at)).collect()
        });
        by_address.get(address).map(|at| &self.resources[*at])
    }

    /// The resource at an address as someone typed it.
    pub fn find(&self, typed: &str) -> Result<&Resource, EditError> {
        let respelt = || self.get(&self.spell(typed).ok()?);
        self.get(typed).or_else(respelt).ok_or_else(|| {
            let nearest = text::nearest(typed, self.resources().map(|resource| resource.address.as_str()));
            EditError::NoSuchAddress { address: typed.to_owned(), nearest: nearest.map(str::to_owned) }
        })
    }

    /// Checks an address that need not exist, and spells it as the tool would.
    pub fn spell(&self, typed: &str) -> Result<Address, EditError> {
        match self.dialect {
            Dialect::Terraform => Ok(typed.parse::<terraform::TerraformAddress>()?.into()),
            Dialect::Pulumi => Ok(pulumi::Urn::parse(typed)?.to_string().into()),
        }
    }

    /// The type that a resource at this address would have.
    pub fn type_at(&self, address: &str) -> Result<String, EditError> {
        match self.dialect {
            Dialect::Terraform => Ok(address.parse::<terraform::TerraformAddress>()?.type_name),
            Dialect::Pulumi => Ok(pulumi::Urn::parse(address)?.type_token().to_owned()),
        }
    }

    /// The provider for a new resource of this package at this address, as a neighbour or the tool would write it.
    pub fn provider_for(&self, address: &str, package: &str, source: &str) -> Result<Arc<Provider>, EditError> {
        match self.stack() {
            None => terraform::provider_for(self, &address.parse()?, package, source),
            Some(stack) => pulumi::provider_for(stack, address, package),
        }
    }

    /// The moves of single instances that `move FROM TO` stands for, where either may be a whole resource or module.
    pub fn moves(&self, from: &str, to: &str) -> Result<Vec<(Address, Address)>, EditError> {
        match self.dialect {
            Dialect::Terraform => terraform::moves(self, from, to),
            Dialect::Pulumi => Ok(vec![(self.find(from)?.address.clone(), self.spell(to)?)]),
        }
    }

    /// The resource's own text in the file, which is not masked.
    pub fn entry(&self, resource: &Resource) -> Result<Value, EditError> {
        match self.dialect {
            Dialect::Terraform => terraform::entry(self, resource),
            Dialect::Pulumi => pulumi::entry(self, resource),
        }
    }

    /// The state after these edits, under the same serial.
    pub fn apply(&self, edits: &[Edit]) -> Result<Self, EditError> {
        let text = match self.stack() {
            None => terraform::patch(self, edits)?,
            Some(stack) => pulumi::patch(self, stack, edits)?,
        };
        let mut edited = self.revised(text)?;
        edited.stack.iter_mut().for_each(|stack| stack.is_edited = true);
        Ok(edited)
    }

    /// The text to store in place of `current`: this content, as its next version.
    pub fn succeeding(&self, current: &State) -> Result<String, EditError> {
        match self.stack() {
            None => terraform::with_serial(self, current.serial.unwrap_or(0).saturating_add(1)),
            Some(stack) => {
                // A rollback may bring back a broken stack, but no edit may store one.
                if stack.is_edited {
                    stack.require_valid()?;
                }
                current.stack().map_or(Ok(()), pulumi::Stack::require_known_features)?;
                Ok(self.text().to_owned())
            }
        }
    }

    pub fn problems(&self) -> Vec<Problem> {
        self.stack().map_or_else(|| terraform::problems(self), pulumi::Stack::problems)
    }
}
