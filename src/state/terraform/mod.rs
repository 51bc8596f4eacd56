//! Format 4 of Terraform and OpenTofu.

mod address;
mod dependencies;
mod dynamic;
mod editor;
mod groups;
mod marks;
mod order;
mod patch;
mod provider;
mod read;
mod read_ahead;
pub(super) mod restore;
pub mod schema;
mod shown;
mod source;
mod validate;

use std::sync::{Arc, OnceLock};

pub use address::{Key, ModuleStep, TerraformAddress, is_identifier, quote};
pub use provider::{OPENTOFU_HOST, is_opentofu};
pub(super) use read::parse;
pub use shown::read_shown;
pub use source::{ProviderSource, calls_to, configured_in, with_source};

use super::dialect::{Conventions, Format};
use super::{Address, ApplyError, Dialect, Edit, EditError, Problem, Provider, Resource, State};
use crate::value::Value;

pub(super) const CONVENTIONS: Conventions = Conventions {
    plan_word: "plan",
    apply_word: "apply",
    code_word: "configuration",
    omits_nulls: false,
    encrypts_secrets: false,
    stores_protection: false,
    uses_terraform: true,
};

/// What a Terraform state keeps besides its objects.
#[derive(Debug)]
pub(super) struct StateFile {
    spans: read::Spans,
    provider_usage: OnceLock<provider::Usage>,
}

impl Format for StateFile {
    fn dialect(&self) -> Dialect {
        Dialect::Terraform
    }

    fn spell(&self, typed: &str) -> Result<Address, EditError> {
        Ok(typed.parse::<TerraformAddress>()?.into())
    }

    fn type_at(&self, address: &str) -> Result<String, EditError> {
        Ok(address.parse::<TerraformAddress>()?.type_name)
    }

    fn new_address(&self, type_name: &str, name: &str) -> Address {
        format!("{type_name}.{name}").into()
    }

    fn members<'s>(&self, state: &'s State, typed: &str) -> Vec<&'s Resource> {
        groups::members(state, typed)
    }

    fn moves(&self, state: &State, from: &str, to: &str) -> Result<Vec<(Address, Address)>, EditError> {
        groups::moves(state, from, to)
    }

    fn provider_for(
        &self,
        state: &State,
        address: &str,
        package: &str,
        source: &str,
    ) -> Result<Arc<Provider>, EditError> {
        self.provider_usage.get_or_init(|| provider::Usage::of(state)).choose(&address.parse()?, package, source)
    }

    fn entry(&self, state: &State, resource: &Resource) -> Result<Value, EditError> {
        patch::entry(state, &self.spans, resource)
    }

    fn patch(&self, state: &State, edits: &[Edit]) -> Result<String, ApplyError> {
        patch::patch(state, &self.spans, edits)
    }

    fn succeeding(&self, state: &State, current: &State) -> Result<String, EditError> {
        patch::with_serial(state, &self.spans, current.serial.unwrap_or(0).saturating_add(1))
    }

    fn problems(&self, state: &State) -> Vec<Problem> {
        validate::problems(state)
    }

    /// Terraform loads a state with most kinds of flaw, so an old flaw must not block the repair of another.
    fn require_writable(&self) -> Result<(), EditError> {
        Ok(())
    }
}

#[cfg(test)]
mod tests;
