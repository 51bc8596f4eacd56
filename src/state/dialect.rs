//! What differs between Terraform's state format and Pulumi's, so that other modules can ask instead of branching.

use std::fmt::Debug;
use std::sync::Arc;

use super::{Address, ApplyError, Edit, EditError, Problem, Provider, Resource, State, pulumi, terraform};
use crate::value::Value;

/// Which tool's format a state is in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// Terraform and OpenTofu share a format.
    Terraform,
    Pulumi,
}

/// Facts about a format, and the words that its tool uses.
pub struct Conventions {
    /// What the tool calls a dry run.
    pub plan_word: &'static str,
    /// What the tool calls a run that changes things.
    pub apply_word: &'static str,
    /// What the tool calls the user's code.
    pub code_word: &'static str,
    /// A null attribute is left out of the state, so a missing name proves nothing about the provider's schema.
    pub omits_nulls: bool,
    /// Secrets are encrypted with a key that statemend lacks, so it must never store one.
    pub encrypts_secrets: bool,
    /// An entry can be marked as protected against deletion.
    pub stores_protection: bool,
    /// The code is HCL, and `terraform` or `tofu` can plan against a private copy of the state.
    pub uses_terraform: bool,
}

impl Dialect {
    pub fn conventions(self) -> &'static Conventions {
        match self {
            Self::Terraform => &terraform::CONVENTIONS,
            Self::Pulumi => &pulumi::CONVENTIONS,
        }
    }

    pub fn plan_word(self) -> &'static str {
        self.conventions().plan_word
    }
}

/// The operations that each format implements in its own way. They are documented on [`State`], which forwards to them.
pub(super) trait Format: Debug {
    fn dialect(&self) -> Dialect;
    fn spell(&self, typed: &str) -> Result<Address, EditError>;
    fn type_at(&self, address: &str) -> Result<String, EditError>;

    fn new_address(&self, type_name: &str, name: &str) -> Address;
    /// The resources inside the module, resource or component that `typed` names. Empty if it names none.
    fn members<'s>(&self, state: &'s State, typed: &str) -> Vec<&'s Resource>;
    fn moves(&self, state: &State, from: &str, to: &str) -> Result<Vec<(Address, Address)>, EditError>;
    fn provider_for(
        &self,
        state: &State,
        address: &str,
        package: &str,
        source: &str,
    ) -> Result<Arc<Provider>, EditError>;
    fn entry(&self, state: &State, resource: &Resource) -> Result<Value, EditError>;
    fn patch(&self, state: &State, edits: &[Edit]) -> Result<String, ApplyError>;
    fn succeeding(&self, state: &State, current: &State) -> Result<String, EditError>;
    fn problems(&self, state: &State) -> Vec<Problem>;
    fn require_writable(&self) -> Result<(), EditError>;
}
