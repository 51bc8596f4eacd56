//! Terraform's and OpenTofu's configuration language.
//!
//! The parser only finds spans. An edit splices the original text, since printing a parsed file again would alter its
//! line endings, escapes and heredocs.

mod align;
mod argument;
mod configuration;
mod file;
mod generate;
mod lifecycle;
mod literal;
mod refactor;
mod render;
mod splice;

use std::fmt;
use std::path::PathBuf;

pub use argument::Kept;
pub use configuration::{Configuration, MAX_FILE_BYTES, MODULE_MANIFEST, is_source};
pub use generate::{NewBlock, import_block, moved_block, removed_block};
pub(super) use literal::hide_secrets;

use crate::value::text::printable;

/// A file's bytes, or why they could not be read.
pub type Content = Result<Vec<u8>, String>;

/// A line of the configuration.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// Relative to the project folder.
    pub file: PathBuf,
    pub line: usize,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", printable(&self.file.to_string_lossy()), self.line)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CodeError {
    #[error("there are no .tf files beside this state; give the project's folder with -s")]
    NoConfiguration,
    #[error("no block in the configuration declares {0}")]
    NotDeclared(String),
    #[error("the configuration has no module call for {0}")]
    NoModule(String),
    #[error("{0} is not installed, so its code cannot be read; run `terraform init`")]
    NotInstalled(String),
    #[error("{0} is in a downloaded module, which the next `init` would overwrite; change the module at its source")]
    Downloaded(Place),
    #[error("{} is JSON, which statemend does not edit; change it by hand, or in what generates it", .0.file.display())]
    Json(Place),
    #[error("{place} cannot be read: {problem}; mend it, and `terraform validate` will say more")]
    Unreadable { place: Place, problem: String },
    #[error("{place}: {problem}; make this change by hand")]
    ByHand { place: Place, problem: String },
    #[error("{0}")]
    Refused(String),
}

#[cfg(test)]
mod every_type_tests;
#[cfg(test)]
mod tests;
