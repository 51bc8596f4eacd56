//! Why the user's program could not do what was asked.

use std::io;
use std::path::{Path, PathBuf};

/// What a program said is passed on as it is, so scrub the state's secrets from a message before showing it.
#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    #[error("could not run `{program}`: {cause}. Install it, or name the program with --program")]
    NotRun { program: String, cause: io::Error },
    #[error("`{command}` failed:\n{said}")]
    Failed { command: String, said: String },
    #[error("`{command}` printed something that statemend cannot read; check that --program names the tool itself")]
    Unreadable { command: String },
    #[error("the state's lock is held by {holder}")]
    Locked { holder: String },
    #[error("the backend holds a newer state than the one that was pushed")]
    Outdated,
    #[error("cancelled")]
    Cancelled,
    #[error("could not use {}: {cause}", .path.display())]
    Io { path: PathBuf, cause: io::Error },
    /// The message names the cause and the next step.
    #[error("{0}")]
    Refused(String),
}

impl ToolError {
    pub fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }
}
