//! The result of an evaluation.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::moves::Moves;
use super::outline::Outline;
use super::reader::ParsedFiles;
use super::source::{SourceFile, Span};
use super::traced::Traced;
use super::unknown::Unknown;
use crate::state::Address;
use crate::value::Path;

pub struct Evaluation {
    pub(super) has_code: bool,
    pub(super) problem: Option<Unknown>,
    pub(super) instances: Vec<Instance>,
    pub(super) expansions: Vec<Expansion>,
    pub(super) other_values: Vec<OtherValue>,
    pub(super) moves: Moves,
    pub(super) outline: Outline,
    pub(super) parsed: ParsedFiles,
    pub(super) files: Vec<Arc<SourceFile>>,
    pub(super) variable_files: Vec<PathBuf>,
    pub(super) other_variable_files: Vec<PathBuf>,
    pub(super) missing_variables: Vec<String>,
    pub(super) secret_texts: Vec<String>,
    pub(super) index: OnceLock<Index>,
}

pub(super) struct Index {
    declared: FxHashMap<Address, usize>,
    stored: FxHashMap<Address, usize>,
    expansions: FxHashMap<String, usize>,
}

/// One instance of a resource block.
pub struct Instance {
    pub address: Address,
    /// Its entry in the state, which a `moved` block may put at another address.
    pub stored_at: Option<Address>,
    pub block: Span,
    /// An object without the meta-arguments. Nested blocks are lists of objects.
    pub arguments: Traced,
    /// `each.key`.
    pub key: Option<Traced>,
    pub ignored: Arc<Ignored>,
    /// Set if an `import` block has, or may have, this address as its target.
    pub import_id: Option<Traced>,
    /// `None` if it cannot be worked out.
    pub provider: Option<Arc<ProviderChoice>>,
}

/// Which configuration of its provider a resource uses.
#[derive(Debug, PartialEq, Eq)]
pub struct ProviderChoice {
    /// The module that has the provider block, unless that is the root.
    pub module: Option<String>,
    pub alias: Option<String>,
}

/// A resource block or a module call, within one module instance.
pub struct Expansion {
    /// Without a last key: `okta_group.team`, `module.app`, `module.app["a"].okta_group.team`.
    pub address: String,
    pub block: Span,
    pub repetition: Repetition,
    /// Why its instances cannot be worked out.
    pub unknown: Option<Unknown>,
}

pub enum Repetition {
    Single,
    Count(Traced),
    ForEach(Traced),
}

/// What `ignore_changes` lists.
#[derive(Debug)]
pub enum Ignored {
    All,
    Paths(Vec<Path>),
}

/// What the code says of an entry in the state.
pub enum Standing<'e> {
    Declared(&'e Instance),
    /// A `removed` block names it.
    Removed,
    Undeclared,
    Unknown(&'e Unknown),
}

pub struct OtherValue {
    pub kind: OtherKind,
    /// An address, or `output.NAME`, or `provider.NAME.ALIAS` after any module.
    pub name: String,
    /// An output's value, or a block's arguments.
    pub value: Traced,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OtherKind {
    /// Of the root module.
    Output,
    DataSource,
    Provider,
    /// A resource block or module call whose instances are unknown.
    UnexpandedBlock,
}

pub struct ProviderBlock {
    /// The module's address, which is empty for the root.
    pub module: String,
    pub name: String,
    pub alias: Option<String>,
    pub arguments: Traced,
}

impl Ignored {
    /// Whether everything at `path` is ignored.
    pub fn covers(&self, path: &Path) -> bool {
        match self {
            Self::All => true,
            Self::Paths(paths) => paths.iter().any(|ignored| path.starts_with(ignored)),
        }
    }

    /// Whether anything at `path` is ignored.
    pub fn touches(&self, path: &Path) -> bool {
        self.covers(path) || matches!(self, Self::Paths(paths) if paths.iter().any(|ignored| ignored.starts_with(path)))
    }
}

impl Evaluation {
    /// Whether the project's folder has any configuration file.
    pub fn has_code(&self) -> bool {
        self.has_code
    }

    /// Why the root module cannot be read. Nothing is known then.
    pub fn problem(&self) -> Option<&Unknown> {
        self.problem.as_ref()
    }

    /// The instances of managed resources.
    pub fn instances(&self) -> &[Instance] {
        &self.instances
    }

    pub fn instance(&self, declared: &str) -> Option<&Instance> {
        self.index().declared.get(declared).map(|at| &self.instances[*at])
    }

    pub fn standing(&self, stored: &Address) -> Standing<'_> {
        if let Some(at) = self.index().stored.get(stored.as_str()) {
            return Standing::Declared(&self.instances[*at]);
        }
        let destination = self.moves.destination(stored);
        if let Some(instance) = self.instance(destination).filter(|instance| instance.stored_at.is_none()) {
            return Standing::Declared(instance);
        }
        let Ok(address) = destination.terraform() else { return Standing::Undeclared };
        let mut prefix = String::new();
        let mut blocks = Vec::new();
        for step in &address.module {
            blocks.push(format!("{prefix}module.{}", step.name));
            prefix.push_str(&format!("{step}."));
        }
        blocks.push(address.resource().to_string());
        match self.problem().or_else(|| blocks.iter().find_map(|block| self.expansion(block)?.unknown.as_ref())) {
            Some(unknown) => Standing::Unknown(unknown),
            None if self.moves.is_removed(address) => Standing::Removed,
            None => Standing::Undeclared,
        }
    }

    pub fn outline(&self) -> &Outline {
        &self.outline
    }

    pub fn expansions(&self) -> &[Expansion] {
        &self.expansions
    }

    pub fn expansion(&self, address: &str) -> Option<&Expansion> {
        self.index().expansions.get(address).map(|at| &self.expansions[*at])
    }

    /// What the code computes besides the arguments of its instances.
    pub fn other_values(&self) -> &[OtherValue] {
        &self.other_values
    }

    /// Every file that the evaluation depends on.
    pub fn files(&self) -> impl Iterator<Item = &Arc<SourceFile>> {
        self.files.iter()
    }

    /// The variable files in use, weakest first.
    pub fn variable_files(&self) -> &[PathBuf] {
        &self.variable_files
    }

    /// The variable files in or near the project's folder that are not in use.
    pub fn other_variable_files(&self) -> &[PathBuf] {
        &self.other_variable_files
    }

    /// The root module's variables that resources need, and that have no certain value.
    pub fn missing_variables(&self) -> &[String] {
        &self.missing_variables
    }

    /// What the root module's sensitive variables hold, so that copies of it can be masked.
    pub fn secret_texts(&self) -> &[String] {
        &self.secret_texts
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let instances = || self.instances.iter().enumerate();
            Index {
                declared: instances().map(|(at, instance)| (instance.address.clone(), at)).collect(),
                stored: instances().filter_map(|(at, instance)| Some((instance.stored_at.clone()?, at))).collect(),
                expansions: self.expansions.iter().enumerate().map(|(at, it)| (it.address.clone(), at)).collect(),
            }
        })
    }
}

impl fmt::Debug for Evaluation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Evaluation({} instances)", self.instances.len())
    }
}

impl fmt::Display for ProviderBlock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.module.is_empty() { "" } else { "." };
        write!(f, "{}{separator}provider.{}", self.module, self.name)?;
        self.alias.iter().try_for_each(|alias| write!(f, ".{alias}"))
    }
}
