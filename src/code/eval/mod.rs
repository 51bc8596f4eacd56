//! A partial evaluator for Terraform's and OpenTofu's language, which needs no `init`, provider or network.
//!
//! Whatever it cannot work out is [`Unknown`], with the reason. Every value carries its [`Origin`], so that an edit can
//! be made where the value is written.

mod body;
mod convert;
mod decode;
mod evaluation;
mod evaluator;
mod expand;
mod expression;
mod functions;
mod limits;
mod module;
mod moves;
mod number;
mod operators;
mod origin;
mod outline;
mod provider_choice;
mod reader;
mod references;
mod source;
mod stored;
mod syntax;
mod traced;
mod types;
mod unknown;
mod variables;

use std::path::PathBuf;

pub use decode::{decode, yaml_reads_as_text};
pub use evaluation::{Evaluation, Expansion, Instance, OtherKind, OtherValue, ProviderBlock, Repetition, Standing};
pub use origin::{Cause, Form, Origin, Slot, Vacancy};
pub use outline::{ModuleLookup, ModuleOutline, Outline};
pub use source::{FileError, Files, FolderEntry, SourceFile, Span, Syntax};
pub use traced::{Data, Member, Traced};
pub use unknown::{Reason, Unknown};

use crate::state::State;

/// What the tool would take from its command line and environment.
#[derive(Clone, Default)]
pub struct Settings {
    /// `None` makes `terraform.workspace` unknown.
    pub workspace: Option<String>,
    /// The project's absolute path, for `path.cwd` and `abspath`.
    pub project_folder: Option<PathBuf>,
    /// `TF_DATA_DIR`, if it is set.
    pub data_folder: Option<PathBuf>,
    /// Where the tool runs, if that is not the project's folder. Downloaded modules are there.
    pub working_folder: Option<PathBuf>,
    pub is_opentofu: bool,
    /// The operator has chosen the variable files, even if that was none. Otherwise a default is doubted if a file
    /// that is not in use would override it.
    pub trusts_defaults: bool,
    /// Also evaluates the locals that nothing uses, for the sake of the files that they read.
    pub reads_every_file: bool,
    /// The `TF_VAR_` variables, without that prefix.
    pub environment: Vec<(String, String)>,
    /// In the order given, since the last one wins.
    pub arguments: Vec<VariableArgument>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum VariableArgument {
    File(PathBuf),
    Value { name: String, text: String },
}

/// Evaluates the project. References take their values from `state`.
///
/// `earlier` only saves time: a file whose text has not changed since then is not parsed again.
pub fn evaluate(files: &dyn Files, settings: &Settings, state: &State, earlier: Option<&Evaluation>) -> Evaluation {
    limits::with_stack(|| evaluator::Evaluator::new(files, settings, state, earlier).run())
}

/// The provider blocks alone, which takes no more than the values that they use.
pub fn providers(files: &dyn Files, settings: &Settings, state: &State) -> Vec<ProviderBlock> {
    limits::with_stack(|| evaluator::Evaluator::new(files, settings, state, None).providers())
}

#[cfg(test)]
#[cfg(unix)]
mod real_tool_tests;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
