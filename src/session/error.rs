//! Why a use case did not happen.

use std::io;
use std::path::{Path, PathBuf};

use crate::hint::{Hint, Hinted, Notice};
use crate::inspect::WrongTenant;
use crate::repair::{Cancelled, Refusal};
use crate::state::{ApplyError, EditError};
use crate::store::StoreError;
use crate::tenant::Failure;
use crate::tool::ToolError;
use crate::value::{Masked, Secrets};

/// It has no `Display`, since a cause may quote a secret. [`SessionError::notice`] words it, masked.
#[derive(Debug)]
pub enum SessionError {
    Store(StoreError),
    Refused(Refusal),
    Unreadable(Failure),
    WrongTenant(WrongTenant),
    ReadOnly,
    Cancelled,
    File { path: PathBuf, cause: Notice },
}

impl SessionError {
    /// The text names the cause, and the next step unless a hint does.
    pub fn refused(notice: impl Into<Notice>) -> Self {
        Self::Refused(Refusal(notice.into()))
    }

    /// For `map_err`.
    pub fn file<E: ToString>(path: &Path) -> impl FnOnce(E) -> Self {
        move |cause| Self::File { path: path.to_owned(), cause: cause.to_string().into() }
    }

    /// For `map_err`, where the cause has a hint.
    pub fn unusable<E: Into<Refusal>>(path: &Path) -> impl FnOnce(E) -> Self {
        move |cause| Self::File { path: path.to_owned(), cause: cause.into().0 }
    }

    /// Whether the staged repairs can be planned again on what is stored now.
    pub fn is_outdated(&self) -> bool {
        matches!(self, Self::Store(StoreError::Changed | StoreError::FileChanged(_)))
    }

    pub fn notice(&self, secrets: &Secrets) -> Masked<Notice> {
        secrets.mask(match self {
            Self::Store(error) => error.notice(),
            Self::Refused(Refusal(notice)) => notice.clone(),
            Self::Unreadable(failure) => {
                Notice { text: format!("the tenant could not be read: {failure}"), hint: failure.hint }
            }
            Self::WrongTenant(wrong) => Notice::new(wrong.to_string(), Hint::ConfirmTenant),
            Self::ReadOnly => Notice::new("nothing can be changed in read-only mode", Hint::AllowWrites),
            Self::Cancelled => Cancelled.to_string().into(),
            Self::File { path, cause } => {
                Notice { text: format!("cannot use {}: {}", path.display(), cause.text), hint: cause.hint }
            }
        })
    }
}

impl From<StoreError> for SessionError {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

impl From<ToolError> for SessionError {
    fn from(error: ToolError) -> Self {
        if matches!(error, ToolError::Cancelled) { Self::Cancelled } else { Self::Store(StoreError::Tool(error)) }
    }
}

impl From<Refusal> for SessionError {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<EditError> for SessionError {
    fn from(error: EditError) -> Self {
        Self::Refused(error.into())
    }
}

impl From<ApplyError> for SessionError {
    fn from(error: ApplyError) -> Self {
        Self::Refused(error.into())
    }
}

impl From<Failure> for SessionError {
    fn from(failure: Failure) -> Self {
        Self::Unreadable(failure)
    }
}

impl From<Cancelled> for SessionError {
    fn from(_: Cancelled) -> Self {
        Self::Cancelled
    }
}

/// A file's content, or `None` if there is no such file.
pub fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>, SessionError> {
    match std::fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(SessionError::file(path)),
    }
}
