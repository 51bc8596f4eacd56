//! Why the user's program could not do what was asked.

use std::io;
use std::path::{Path, PathBuf};

use crate::hint::{Hint, Hinted};

/// A program's output is quoted as it is, so mask a message before showing it.
#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    #[error("could not run `{program}`: {cause}. Install it if it is missing")]
    NotRun { program: String, cause: io::Error },
    #[error("`{command}` failed:\n{said}")]
    Failed { command: String, said: String },
    #[error("`{command}` printed something that statemend cannot read, so it may not be the tool itself")]
    Unreadable { command: String },
    #[error("the state's lock is held by {holder}")]
    Locked { holder: String },
    #[error("the backend holds a newer state than the one that was pushed")]
    Outdated,
    #[error(
        "{said}\nThe remote workspace is pinned to another version of {program}. Use that version, or, if its runs can \
         read a state from this one, set TF_CLI_ARGS_state_push=-ignore-remote-version"
    )]
    PinnedVersion { program: String, said: String },
    #[error(
        "this `pulumi` is too old to say which organization's `{0}` is selected; upgrade it, or name the stack as ORGANIZATION/{0}"
    )]
    AmbiguousStack(String),
    #[error("no stack is selected")]
    NoStack,
    #[error(
        "`{program}` would not use a private copy of the state, so nothing was run. Use the tool itself, not a wrapper"
    )]
    NotIsolated { program: String },
    #[error(
        "a plan or import on a private copy of the state needs a newer Terragrunt, one with `render`, `exec` and `info \
         print`. `{program}` lacks them, so nothing was run. Repairs that need no rehearsal still work"
    )]
    NeedsNewerTerragrunt { program: String },
    #[error("cancelled")]
    Cancelled,
    #[error("could not use {}: {cause}", .path.display())]
    Io { path: PathBuf, cause: io::Error },
    /// The message names the cause and the next step.
    #[error("{0}")]
    Refused(String),
}

impl Hinted for ToolError {
    fn hint(&self) -> Option<Hint> {
        match self {
            Self::NotRun { .. } | Self::Unreadable { .. } | Self::NotIsolated { .. } => Some(Hint::NameProgram),
            Self::NoStack | Self::AmbiguousStack(_) => Some(Hint::NameWorkspace),
            _ => None,
        }
    }
}

impl ToolError {
    pub fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }
}
