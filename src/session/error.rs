//! Why a use case did not happen.

use std::io;
use std::path::{Path, PathBuf};

use crate::hint::{Hint, Hinted};
use crate::inspect::WrongTenant;
use crate::repair::Refusal;
use crate::state::EditError;
use crate::store::StoreError;
use crate::tenant::Failure;

#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("the tenant could not be read: {0}")]
    Unreadable(#[from] Failure),
    #[error("{0} If it is the right one, confirm that with --confirm-tenant")]
    WrongTenant(WrongTenant),
    #[error("nothing can be changed under --read-only; run again without it")]
    ReadOnly,
    #[error("cannot use {}: {cause}", .path.display())]
    File { path: PathBuf, cause: String },
}

impl SessionError {
    /// The message names the cause and the next step.
    pub fn refused(message: impl Into<String>) -> Self {
        Self::Refused(Refusal(message.into()))
    }

    /// For `map_err`.
    pub fn file<E: ToString>(path: &Path) -> impl FnOnce(E) -> Self {
        move |cause| Self::File { path: path.to_owned(), cause: cause.to_string() }
    }

    /// Whether the staged repairs can be planned again on what is stored now.
    pub fn is_outdated(&self) -> bool {
        matches!(self, Self::Store(StoreError::Changed | StoreError::FileChanged(_)))
    }
}

impl Hinted for SessionError {
    fn hint(&self) -> Option<Hint> {
        match self {
            Self::Store(error) => error.hint(),
            Self::Unreadable(failure) => failure.hint,
            _ => None,
        }
    }
}

impl From<EditError> for SessionError {
    fn from(error: EditError) -> Self {
        Self::Refused(error.into())
    }
}

/// A file's content, or `None` if there is no such file.
pub fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>, SessionError> {
    match std::fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(SessionError::file(path)),
    }
}
