//! Why a state cannot be read or edited.

use crate::hint::{Hint, Hinted};
use crate::value::splice::ShapeError;
use crate::value::text::NotText;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("the file is empty. If an apply is writing it, wait and try again; otherwise restore it from its .backup")]
    Empty,
    #[error(transparent)]
    NotText(#[from] NotText),
    #[error("the file is larger than 1 GiB, the most that statemend reads; split the state")]
    TooLarge,
    #[error(
        "the file is cut off at line {line}. If an apply is writing it, wait and try again; otherwise restore it from its .backup"
    )]
    CutOff { line: usize },
    #[error(
        "the file is not valid JSON at line {line}, column {column}; mend it there, or restore it from its .backup"
    )]
    NotJson { line: usize, column: usize },
    #[error(
        "the JSON at line {line}, column {column} is not what a state holds there; mend it, or restore its .backup"
    )]
    Misshapen { line: usize, column: usize },
    #[error("the values of {address} nest more than 128 levels deep or hold a broken escape; mend them by hand")]
    Unparsable { address: String },
    #[error(
        "this is state format {0}, from Terraform 0.11 or older. `terraform state pull > new.tfstate` converts it to format 4"
    )]
    OldFormat(u64),
    #[error("this is state format {0}, and statemend knows format 4; upgrade statemend")]
    NewFormat(u64),
    #[error(
        "this is a Pulumi state of version {0}, and statemend reads versions 3 and 4. `pulumi stack import` followed by `pulumi stack export` converts it"
    )]
    OldStack(u64),
    #[error("this is a Pulumi state of version {0}, and statemend knows versions 3 and 4; upgrade statemend")]
    NewStack(u64),
    #[error("this file holds a project's backend settings, not its state; pass the project folder instead")]
    BackendSettings,
    #[error(
        "this is the output of `show -json`, which lacks the serial and lineage and can never be written back. Use `terraform state pull > FILE`, or pass the project folder"
    )]
    ShowOutput,
    #[error("this is a plan, not a state")]
    Plan,
    #[error("this state is encrypted by OpenTofu; pass the project folder, so that `tofu` can decrypt it")]
    Encrypted,
    #[error("this is JSON but no Terraform, OpenTofu or Pulumi state: {0}. Pass a state file or a project folder")]
    NotAState(&'static str),
}

/// Keeps only the position, because serde's own message can quote a secret.
impl From<serde_json::Error> for ReadError {
    fn from(error: serde_json::Error) -> Self {
        let (line, column) = (error.line(), error.column());
        match error.classify() {
            serde_json::error::Category::Eof => Self::CutOff { line },
            serde_json::error::Category::Data => Self::Misshapen { line, column },
            _ => Self::NotJson { line, column },
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum EditError {
    #[error("the state has no {address}{}", .nearest.as_ref().map(|it| format!(". Did you mean {it}?")).unwrap_or_default())]
    NoSuchAddress { address: String, nearest: Option<String> },
    #[error("`{text}` is not an address: {problem}")]
    BadAddress { text: String, problem: &'static str },
    #[error("{0} is already in the state; choose another address, or rebind or forget that one")]
    Occupied(String),
    #[error("{address} has no attribute `{attribute}`, and adding one would break the state")]
    NoSuchAttribute { address: String, attribute: String },
    #[error("{address} could belong to {providers}")]
    SeveralProviders { address: String, providers: String },
    #[error("{0} is protected")]
    Protected(String),
    #[error("no operation is pending on {0}")]
    NothingPending(String),
    #[error("{0}")]
    NeedsMend(String),
    /// The message names the cause and the next step.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Shape(#[from] ShapeError),
    #[error("the edited state could not be read back, so it was dropped: {0}")]
    Unreadable(#[from] ReadError),
}

impl EditError {
    pub(super) fn no_such_address(address: &str) -> Self {
        Self::NoSuchAddress { address: address.to_owned(), nearest: None }
    }
}

/// Why [`super::State::apply`] refused a batch of edits.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct ApplyError {
    /// The position of the refused edit in the batch. `None` if the state as a whole is at fault.
    pub index: Option<usize>,
    pub cause: EditError,
}

impl From<EditError> for ApplyError {
    fn from(cause: EditError) -> Self {
        Self { index: None, cause }
    }
}

impl From<ShapeError> for ApplyError {
    fn from(error: ShapeError) -> Self {
        EditError::from(error).into()
    }
}

impl From<ApplyError> for EditError {
    fn from(error: ApplyError) -> Self {
        error.cause
    }
}

impl Hinted for ApplyError {
    fn hint(&self) -> Option<Hint> {
        self.cause.hint()
    }
}

impl Hinted for ReadError {
    fn hint(&self) -> Option<Hint> {
        matches!(self, Self::Plan).then_some(Hint::OpenAsPlan)
    }
}

impl Hinted for EditError {
    fn hint(&self) -> Option<Hint> {
        match self {
            Self::NoSuchAddress { nearest: None, .. } => Some(Hint::ListAddresses),
            Self::NoSuchAttribute { .. } => Some(Hint::ShowAttributes),
            Self::SeveralProviders { .. } => Some(Hint::ChooseProvider),
            Self::Protected(_) => Some(Hint::Unprotect),
            Self::NothingPending(_) => Some(Hint::ListStackProblems),
            Self::NeedsMend(_) => Some(Hint::MendStack),
            _ => None,
        }
    }
}
