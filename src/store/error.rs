//! Why a state cannot be found, read or written.

use std::io;
use std::path::{Path, PathBuf};

use crate::state::{EditError, ReadError};
use crate::tool::ToolError;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(
        "found no state in {}; pass a state file or a project folder with --state, or try `statemend demo`",
        .0.display()
    )]
    NoState(PathBuf),
    #[error("cannot read {name}: {cause}")]
    Unreadable { name: String, cause: ReadError },
    #[error("the state changed after it was loaded, so nothing was written; load it again and repeat the repair")]
    Changed,
    #[error("{} changed after it was read, so nothing was written; repeat the repair", .0.display())]
    FileChanged(PathBuf),
    #[error("the state's lock is held by {holder}, so nothing was written; try again when that has finished")]
    Locked { holder: String },
    #[error("an earlier write was interrupted; run `statemend recover` to finish it or to restore what was there")]
    Interrupted,
    #[error("{0}\nThe write was left half done; run `statemend recover` to finish it or to restore what was there")]
    HalfDone(Box<StoreError>),
    #[error(
        "this state is encrypted and its backup would not be, so nothing was written; pass --clear-backups to allow \
         that in statemend's private folder"
    )]
    NeedsClearBackup,
    #[error("could not {action} {}: {cause}", .path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    /// The message names the cause and the next step.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Edit(#[from] EditError),
    #[error(transparent)]
    Tool(ToolError),
}

impl StoreError {
    /// For `map_err`. `action` completes "could not".
    pub fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }
}

impl From<ToolError> for StoreError {
    fn from(error: ToolError) -> Self {
        match error {
            ToolError::Locked { holder } => Self::Locked { holder },
            ToolError::Outdated => Self::Changed,
            other => Self::Tool(other),
        }
    }
}
