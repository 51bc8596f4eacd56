//! Pulumi's exports and checkpoints, versions 3 and 4.

mod editor;
mod entry;
mod insert;
mod integrity;
mod links;
mod mend;
mod passphrase;
mod private_copy;
mod properties;
mod providers;
mod read;
mod relocate;
pub(super) mod restore;
mod urn;

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::{Arc, OnceLock};

pub use entry::StackEntry;
pub use integrity::Breach;
pub use passphrase::PassphraseKey;
pub use private_copy::Checkpoint;
pub use properties::drop_bookkeeping;
use providers::PreferredProviders;
pub(super) use read::parse;
pub use urn::Urn;

use super::dialect::{Conventions, Format};
use super::{Address, ApplyError, Dialect, Edit, EditError, NewResource, Problem, Provider, Resource, State};
use crate::value::Value;
use crate::value::splice::Node;

pub(super) const CONVENTIONS: Conventions = Conventions {
    plan_word: "preview",
    apply_word: "update",
    code_word: "program",
    omits_nulls: true,
    encrypts_secrets: true,
    stores_protection: true,
    uses_terraform: false,
};

/// What a stack holds besides its resources' outputs.
#[derive(Debug)]
pub struct Stack {
    wrapper: Wrapper,
    /// `organization/PROJECT/STACK` or `STACK`. Only a checkpoint has it.
    name: Option<String>,
    cli_version: String,
    magic: String,
    unknown_features: Vec<String>,
    snippets: Vec<String>,
    salt: Option<String>,
    /// In the order of [`super::State::objects`].
    entries: Vec<StackEntry>,
    pending: Vec<Pending>,
    /// Package versions, by provider reference.
    versions: HashMap<String, String>,
    /// It is the result of edits, and not a version that was once stored.
    pub(super) is_edited: bool,
    preferred_providers: OnceLock<PreferredProviders>,
    /// The positions of each URN's children.
    children: OnceLock<HashMap<String, Vec<usize>>>,
    breaches: OnceLock<Vec<Breach>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Wrapper {
    Export,
    Checkpoint,
}

/// An operation that Pulumi began, and whose end it never recorded.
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
    DropPending {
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
            Self::Unprotect { address } | Self::DropPending { address } => Some(address),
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

    /// Only a stack whose secrets are under a passphrase has one.
    pub fn salt(&self) -> Option<&str> {
        self.salt.as_deref()
    }

    pub fn unknown_features(&self) -> &[String] {
        &self.unknown_features
    }

    /// The stack's name and its project's, if the state has them.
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
        self.breaches.get_or_init(|| integrity::breaches(self)).clone()
    }

    /// The position of an entry, followed by those of all its descendants.
    fn with_descendants(&self, top: usize) -> Vec<usize> {
        let children = self.children.get_or_init(|| {
            let mut children: HashMap<String, Vec<usize>> = HashMap::new();
            for (at, entry) in self.entries.iter().enumerate().filter(|(_, entry)| !entry.delete) {
                children.entry(entry.parent.clone()).or_default().push(at);
            }
            children
        });
        // A broken stack may have a cycle of parents.
        let (mut found, mut seen, mut next) = (vec![top], HashSet::from([top]), 0);
        while let Some(parent) = found.get(next) {
            let below = children.get(&self.entries[*parent].urn).into_iter().flatten();
            found.extend(below.filter(|child| seen.insert(**child)));
            next += 1;
        }
        found
    }

    /// An unknown feature may link entries in ways that an edit would break.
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

impl Format for Stack {
    fn dialect(&self) -> Dialect {
        Dialect::Pulumi
    }

    fn spell(&self, typed: &str) -> Result<Address, EditError> {
        Ok(Urn::parse(typed)?.to_string().into())
    }

    fn type_at(&self, address: &str) -> Result<String, EditError> {
        Ok(Urn::parse(address)?.type_token().to_owned())
    }

    fn new_address(&self, type_name: &str, name: &str) -> Address {
        let (stack, project) = self.names();
        let (stack, project) = (stack.unwrap_or("STACK"), project.unwrap_or("PROJECT"));
        Urn { stack, project, types: type_name, name }.to_string().into()
    }

    /// The root is a component too, but naming it should never select the whole stack.
    fn members<'s>(&self, state: &'s State, typed: &str) -> Vec<&'s Resource> {
        let Some(at) = state.get(typed).map(|resource| resource.place.0) else { return Vec::new() };
        if self.entries[at].custom || self.entries[at].is_root() {
            return Vec::new();
        }
        match self.with_descendants(at).as_slice() {
            [_childless] => Vec::new(),
            family => family.iter().map(|at| &state.objects()[*at]).collect(),
        }
    }

    fn moves(&self, state: &State, from: &str, to: &str) -> Result<Vec<(Address, Address)>, EditError> {
        Ok(vec![(state.find(from)?.address.clone(), self.spell(to)?)])
    }

    fn provider_for(&self, _: &State, address: &str, package: &str, _: &str) -> Result<Arc<Provider>, EditError> {
        let urn = Urn::parse(address)?;
        urn.require_in(self.names())?;
        self.preferred_providers.get_or_init(|| PreferredProviders::of(&self.entries)).choose(urn, package)
    }

    fn entry(&self, state: &State, resource: &Resource) -> Result<Value, EditError> {
        Ok(Node::Raw(&state.text()[resource.stored.attributes.clone()]).value()?)
    }

    fn patch(&self, state: &State, edits: &[Edit]) -> Result<String, ApplyError> {
        editor::patch(state, self, edits)
    }

    fn succeeding(&self, state: &State, current: &State) -> Result<String, EditError> {
        // A rollback may bring back a broken stack, but no edit may store one.
        if self.is_edited {
            self.require_valid()?;
        }
        current.stack().map_or(Ok(()), Self::require_known_features)?;
        Ok(state.text().to_owned())
    }

    fn problems(&self, _: &State) -> Vec<Problem> {
        let problem = |breach: Breach| Problem { message: breach.rule.to_string(), address: breach.urn };
        self.breaches().into_iter().map(problem).collect()
    }

    fn require_writable(&self) -> Result<(), EditError> {
        self.require_valid()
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
