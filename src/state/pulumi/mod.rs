//! Pulumi's exports and checkpoints, versions 3 and 4.

mod draft;
mod entry;
mod integrity;
mod properties;
mod read;
mod structure;
mod urn;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

pub(super) use draft::{entry, patch};
pub use entry::StackEntry;
pub use integrity::Breach;
pub(super) use read::parse;
pub(super) use structure::provider_for;
pub use urn::Urn;

use super::{Address, EditError, NewResource, Problem, Provider};
use crate::value::Value;

/// What a stack holds besides its resources' outputs.
#[derive(Debug)]
pub struct Stack {
    wrapper: Wrapper,
    /// `organization/PROJECT/STACK` or `STACK`. Only a checkpoint says.
    name: Option<String>,
    cli_version: String,
    magic: String,
    unknown_features: Vec<String>,
    snippets: Vec<String>,
    /// In the order of [`super::State::objects`].
    entries: Vec<StackEntry>,
    pending: Vec<Pending>,
    /// Package versions, by provider reference.
    versions: HashMap<String, String>,
    /// It is the result of edits, and not a version that was once stored.
    pub(super) is_edited: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Wrapper {
    Export,
    Checkpoint,
}

/// A change that Pulumi began and never recorded the end of.
pub struct Pending {
    /// `creating`, `updating`, `deleting`, `reading` or `importing`.
    pub operation: String,
    pub entry: StackEntry,
    pub provider: Arc<Provider>,
    /// What the program asked for. Not masked.
    pub inputs: Value,
}

/// The edits that only a stack has.
#[derive(Debug, Clone, PartialEq)]
pub enum StackEdit {
    /// Mends each [`Breach`] that has a safe mend.
    Mend,
    Unprotect {
        address: Address,
    },
    /// Drops the pending operations on a URN.
    Settle {
        address: Address,
    },
    /// Turns a pending creation into the entry that Pulumi would have recorded.
    Adopt(Box<NewResource>),
}

impl Pending {
    /// The properties that the program keeps secret, in whole or in part.
    pub fn secret_properties(&self) -> impl Iterator<Item = &String> {
        let inputs = self.inputs.as_object().into_iter().flatten();
        let sealed = inputs.filter(|(_, input)| properties::holds_secret(input)).map(|(name, _)| name);
        sealed.chain(&self.entry.additional_secret_outputs)
    }
}

impl StackEdit {
    pub fn address(&self) -> Option<&Address> {
        match self {
            Self::Mend => None,
            Self::Unprotect { address } | Self::Settle { address } => Some(address),
            Self::Adopt(new) => Some(&new.address),
        }
    }
}

impl Stack {
    pub fn entries(&self) -> &[StackEntry] {
        &self.entries
    }

    pub fn pending(&self) -> &[Pending] {
        &self.pending
    }

    pub fn unknown_features(&self) -> &[String] {
        &self.unknown_features
    }

    /// The stack's name and its project's, as far as the state says them.
    pub fn names(&self) -> (Option<&str>, Option<&str>) {
        let first = self.entries.iter().chain(self.pending.iter().map(|pending| &pending.entry)).next();
        if let Some(urn) = first.and_then(|entry| Urn::parse(&entry.urn).ok()) {
            return (Some(urn.stack), Some(urn.project));
        }
        let mut parts = self.name.iter().flat_map(|name| name.rsplit('/')).filter(|part| !part.is_empty());
        (parts.next(), parts.next())
    }

    /// The version of the package behind a provider, where the stack records it.
    pub fn version_of(&self, provider: &Provider) -> Option<&str> {
        self.versions.get(&provider.reference).map(String::as_str)
    }

    pub fn breaches(&self) -> Vec<Breach> {
        integrity::breaches(self)
    }

    pub(super) fn problems(&self) -> Vec<Problem> {
        let problem = |breach: Breach| Problem { message: breach.rule.to_string(), address: breach.urn };
        self.breaches().into_iter().map(problem).collect()
    }

    /// A feature may tie entries together in ways that an edit would break.
    pub fn require_known_features(&self) -> Result<(), EditError> {
        if self.unknown_features.is_empty() {
            return Ok(());
        }
        Err(EditError::Refused(format!(
            "this stack uses a feature that statemend does not know ({}), so it can be shown but not changed; upgrade statemend",
            self.unknown_features.join(", ")
        )))
    }

    /// Pulumi refuses to load a stack that breaks a rule, so no repair may store one.
    pub fn require_valid(&self) -> Result<(), EditError> {
        self.require_known_features()?;
        let breaches = self.breaches();
        let Some(first) = breaches.iter().find(|breach| !breach.is_mendable).or(breaches.first()) else {
            return Ok(());
        };
        let text = format!("Pulumi would refuse the stack, so nothing is written: {first}");
        Err(match first.is_mendable {
            true => EditError::NeedsMend(text),
            false => EditError::Refused(format!("{text}. {}", first.rule.remedy())),
        })
    }
}

/// Leaves the inputs out, so that no secret reaches a panic message.
impl fmt::Debug for Pending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pending({} {})", self.operation, self.entry.urn)
    }
}

#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
