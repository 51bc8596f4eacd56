//! Repairs: what an operator asks for, the edits that it comes to, and whether their result is sound.

mod accept;
mod file;
mod import;
mod offline;
mod preview;
mod pulumi;
mod rebind;
mod replay;
mod settings;
mod validate;

pub use file::RepairFile;
pub use offline::plan_offline;
pub use preview::{Preview, PreviewKind, preview};
pub use pulumi::StackOperation;
pub use settings::{SETTINGS_FILE, Settings};
pub use validate::validate;

use crate::diff::IgnoreRule;
use crate::inspect::{Inspector, Managed};
use crate::state::{Edit, EditError};
use crate::tenant::Halt;
use crate::value::{Path, PathError, Pattern, Value};

/// What an operator asks for. It holds intent, not results, so it can be planned again on a newer state.
#[derive(Clone, PartialEq)]
pub enum Operation {
    /// Without an ID, to the one certain candidate.
    Rebind {
        address: String,
        id: Option<String>,
    },
    Import(Import),
    /// With no paths, all drift.
    Accept {
        address: String,
        paths: Vec<Pattern>,
    },
    /// `value` is text for a text attribute, and JSON for any other.
    Set {
        address: String,
        path: Path,
        value: String,
        is_secret: bool,
    },
    Forget {
        address: String,
    },
    Move {
        from: String,
        to: String,
    },
    Untaint {
        address: String,
    },
    Ignore {
        rule: IgnoreRule,
        in_config: bool,
    },
    Unignore {
        rule: IgnoreRule,
    },
    /// A change to the configuration alone.
    PreventDestroy {
        address: String,
    },
    Stack(StackOperation),
    /// Another such change, which a plan's explanation offers.
    Configure {
        summary: String,
        address: String,
        change: CodeChange,
    },
    Apply(RepairFile),
    /// A repair that was worked out elsewhere, such as by the provider.
    Prepared(Repair),
}

#[derive(Clone, PartialEq)]
pub enum CodeChange {
    /// Paths as HCL spells them.
    IgnoreChanges(Vec<String>),
    /// Some top-level attributes, masked.
    KeepLive {
        planned: Value,
        live: Value,
    },
    MovedFrom(String),
}

#[derive(Clone, Default, PartialEq)]
pub struct Import {
    pub address: String,
    pub import_id: String,
    /// The provider's alias, where the state has several.
    pub alias: Option<String>,
    /// Values for attributes that the service does not reveal, spelt as for [`Operation::Set`].
    pub values: Vec<(Path, String)>,
}

/// What an operation comes to. Its edits are not masked; its texts hold no value from the state.
#[derive(Clone, Default, PartialEq)]
pub struct Repair {
    pub summary: String,
    pub edits: Vec<Edit>,
    pub rules: Vec<RuleEdit>,
    /// What the next plan will do, and whatever else the operator should know.
    pub notes: Vec<String>,
    /// The attributes of an import that were given the provider's default, unseen.
    pub assumed: Vec<String>,
    /// Secrets that the operator typed or that only a response held, to be hidden from now on.
    pub secrets: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RuleEdit {
    Add(IgnoreRule),
    Remove(IgnoreRule),
}

/// Why an operation cannot be done, and what to do instead.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);

enum Stop {
    Halt(Halt),
    Refused(Refusal),
}

impl Repair {
    pub fn new(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), ..Self::default() }
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Adds an edit for each top-level attribute in which `new` differs from `old`.
    pub fn set_changed(&mut self, address: &str, old: &Value, new: &Value) {
        let changed = new.as_object().into_iter().flatten().filter(|(name, value)| old.get(name) != Some(value));
        let edit = |(name, value): (&String, &Value)| Edit::Set {
            address: address.into(),
            attribute: name.clone(),
            value: value.clone(),
        };
        self.edits.extend(changed.map(edit));
    }
}

impl Operation {
    /// The existing resource that it is about, if there is one.
    pub fn address(&self) -> Option<&str> {
        match self {
            Self::Rebind { address, .. }
            | Self::Accept { address, .. }
            | Self::Set { address, .. }
            | Self::Forget { address }
            | Self::Move { from: address, .. }
            | Self::Untaint { address }
            | Self::Configure { address, .. }
            | Self::PreventDestroy { address } => Some(address),
            Self::Stack(StackOperation::Unprotect { address }) => Some(address),
            Self::Stack(_) => None,
            Self::Import(_) | Self::Ignore { .. } | Self::Unignore { .. } | Self::Apply(_) | Self::Prepared(_) => None,
        }
    }

    pub fn reads_tenant(&self) -> bool {
        matches!(
            self,
            Self::Rebind { .. } | Self::Import(_) | Self::Accept { .. } | Self::Stack(StackOperation::Settle { .. })
        )
    }
}

/// Plans any operation on one of the inspector's states.
pub fn plan(inspector: &Inspector, state: usize, operation: &Operation) -> Result<Result<Repair, Refusal>, Halt> {
    let planned = match operation {
        Operation::Rebind { address, id } => {
            held(inspector, state, address).and_then(|held| rebind::plan(inspector, held, id.as_deref()))
        }
        Operation::Accept { address, paths } => {
            held(inspector, state, address).and_then(|held| accept::plan(inspector, held, paths))
        }
        Operation::Import(import) => import::plan(inspector, state, import),
        Operation::Stack(StackOperation::Settle { address, import_id }) => {
            pulumi::settle(inspector, state, address, import_id.as_deref())
        }
        other => return Ok(plan_offline(&inspector.inventory.states()[state], other)),
    };
    match planned {
        Ok(mut repair) => {
            pulumi::warn_of_import_options(&inspector.inventory.states()[state], &mut repair);
            Ok(Ok(repair))
        }
        Err(Stop::Refused(refusal)) => Ok(Err(refusal)),
        Err(Stop::Halt(halt)) => Err(halt),
    }
}

fn held<'a>(inspector: &Inspector<'a>, state: usize, address: &str) -> Result<Managed<'a>, Stop> {
    let address = &inspector.inventory.states()[state].find(address)?.address;
    inspector
        .inventory
        .get(state, address)
        .ok_or_else(|| refused(format!("{address} is not a managed resource, so it has nothing to repair")))
}

fn refused(message: String) -> Stop {
    Stop::Refused(Refusal(message))
}

impl From<Halt> for Stop {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}

impl<E: Into<Refusal>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Refused(error.into())
    }
}

impl From<EditError> for Refusal {
    fn from(error: EditError) -> Self {
        Self(error.to_string())
    }
}

impl From<PathError> for Refusal {
    fn from(error: PathError) -> Self {
        Self(error.to_string())
    }
}

#[cfg(test)]
mod every_type_tests;
#[cfg(test)]
mod tests;
