//! Why the configuration could not be read or edited, and where.

use std::fmt;
use std::path::PathBuf;

use crate::hint::{Hint, Hinted};
use crate::value::text::printable;

/// A line of the configuration.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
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
    #[error("there are no .tf files beside this state")]
    NoConfiguration,
    #[error("no block in the configuration declares {0}")]
    NotDeclared(String),
    #[error("the configuration has no module call for {0}")]
    NoModule(String),
    #[error("{0} is not installed, so its code cannot be read; run `terraform init`")]
    NotInstalled(String),
    #[error("{0} is in a downloaded module, which the next `init` would overwrite; change the module at its source")]
    Downloaded(Place),
    #[error("{0} is in JSON syntax, which statemend does not edit; change it by hand, or in what generates it")]
    Json(Place),
    #[error(
        "{0} is in a file that is not UTF-8, which statemend does not edit; change it by hand, or save it as UTF-8"
    )]
    NotUtf8(Place),
    #[error("{place} cannot be read: {problem}; fix it, with the help of `terraform validate`")]
    Unreadable { place: Place, problem: String },
    #[error("{place}: {problem}; make this change by hand")]
    ByHand { place: Place, problem: String },
    /// The edit was planned, but a new evaluation did not confirm it.
    #[error("{place}: {problem}")]
    Unproved { place: Place, problem: String },
    #[error("the code of {address} is left alone, since it cannot be evaluated: {why}")]
    Unknown { address: String, why: String },
    #[error("{0}")]
    Refused(String),
}

impl Hinted for CodeError {
    fn hint(&self) -> Option<Hint> {
        match self {
            Self::NoConfiguration => Some(Hint::OpenState),
            _ => None,
        }
    }
}
