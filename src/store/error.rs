//! Why a state cannot be found, read or written.

use std::io;
use std::path::{Path, PathBuf};

use super::{CopyFile, Damage};
use crate::hint::{Hint, Hinted, Notice};
use crate::state::{EditError, ReadError};
use crate::tool::ToolError;
use crate::value::text::counted;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(
        "found no state in {}",
        .0.display()
    )]
    NoState(PathBuf),
    #[error("there is no workspace `{name}`; the backend has {}", .known.join(", "))]
    NoSuchWorkspace { name: String, known: Vec<String> },
    #[error("the project now points to another backend than when it was opened; start statemend again")]
    BackendSwitched,
    #[error(
        "{name} is half written, because a write by statemend was interrupted. Recovery needs the folder {}, which that \
         write left beside it, or the STATEMEND_HOME that it used. Without either, replace the file with a backup",
        .copy.display()
    )]
    TornWithoutRecord { name: String, copy: PathBuf },
    #[error("cannot read {name}: {cause}")]
    Unreadable { name: String, cause: ReadError },
    #[error(
        "the state of {name} is {damage}. If an apply is writing it, wait and try again. Otherwise restore it from {}",
        .copies.iter().map(|copy| copy.path.display().to_string()).collect::<Vec<_>>().join(" or ")
    )]
    Lost { name: String, damage: Damage, copies: Vec<CopyFile> },
    #[error("the history has no backup of the state under the number {0}")]
    NoSuchBackup(u32),
    #[error("the state changed after it was loaded, so nothing was written")]
    Changed,
    #[error("{} changed after it was read, so nothing was written", .0.display())]
    FileChanged(PathBuf),
    #[error("the state's lock is held by {holder}, so nothing was written; try again when that has finished")]
    Locked { holder: String },
    #[error("another statemend is still writing in {}, so nothing was written; try again when it has finished", .0.display())]
    Busy(PathBuf),
    #[error("an earlier write was interrupted")]
    Interrupted,
    #[error("no write was interrupted, so there is nothing to recover")]
    NothingToRecover,
    #[error("{cause}\n{}", .cautions.iter().map(|it| it.text.as_str()).collect::<Vec<_>>().join("\n"))]
    WithCautions { cause: Box<StoreError>, cautions: Vec<Notice> },
    #[error("{0}\nThe write was left half done")]
    HalfDone(Box<StoreError>),
    #[error("this state is encrypted and its backup would not be, so nothing was written")]
    NeedsClearBackup,
    #[error("the wrapper hides whether this state is encrypted, and its backup would not be, so nothing was written")]
    MayNeedClearBackup,
    #[error(
        "{} is in Terragrunt's cache, where an edit would be lost, so nothing was written. Change the module's own source \
         instead",
        .0.display()
    )]
    InCache(PathBuf),
    #[error("{} is a Terragrunt unit, and only its state file is open", .0.display())]
    NeedsTerragrunt(PathBuf),
    #[error("{} holds no Terraform configuration", .0.display())]
    NoConfiguration(PathBuf),
    #[error("`pulumi stack import` would drop the stack's {}, so nothing was written", counted(*.0, "pending operation"))]
    PendingOperations(usize),
    #[error("there is no write {0} to roll back")]
    NoSuchWrite(u32),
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
    /// For the log: the message without what a tool printed, which may hold values.
    pub(super) fn headline(&self) -> String {
        self.to_string().lines().next().unwrap_or_default().to_owned()
    }
    /// For `map_err`. `action` completes "could not".
    pub fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }
}

impl Hinted for StoreError {
    fn hint(&self) -> Option<Hint> {
        match self {
            Self::NoState(_) => Some(Hint::OpenStateOrDemo),
            Self::Changed | Self::FileChanged(_) => Some(Hint::Reload),
            Self::Interrupted | Self::HalfDone(_) => Some(Hint::Recover),
            Self::NeedsClearBackup | Self::MayNeedClearBackup => Some(Hint::AllowClearBackups),
            Self::NoSuchWorkspace { .. } => Some(Hint::NameWorkspace),
            Self::InCache(_) => Some(Hint::StateOnly),
            Self::WithCautions { cause, .. } => cause.hint(),
            Self::NeedsTerragrunt(_) | Self::NoConfiguration(_) => Some(Hint::OpenState),
            Self::PendingOperations(_) => Some(Hint::SettleStack),
            Self::NoSuchWrite(_) | Self::NoSuchBackup(_) => Some(Hint::ListHistory),
            Self::Lost { .. } => Some(Hint::CompareCopy),
            Self::Unreadable { cause, .. } => cause.hint(),
            Self::Edit(cause) => cause.hint(),
            Self::Tool(cause) => cause.hint(),
            Self::BackendSwitched
            | Self::TornWithoutRecord { .. }
            | Self::NothingToRecover
            | Self::Locked { .. }
            | Self::Busy(_)
            | Self::Io { .. }
            | Self::Refused(_) => None,
        }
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
