//! Why a value is not known, and why an expression stops.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::limits::Limit;
use super::origin::Vacancy;
use super::source::Span;
use crate::state::Address;

/// Its text never holds a value from the code, so it needs no masking.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unknown(Arc<Reason>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reason {
    MissingVariable(Arc<str>),
    /// The variable has a default, but a variable file that is not in use sets it.
    DoubtfulDefault {
        name: Arc<str>,
        file: PathBuf,
    },
    /// An attribute of a resource or data source that has no entry in the state.
    NotInState {
        address: Address,
        attribute: Option<Arc<str>>,
    },
    /// The state's value may not survive the next apply.
    Outdated(Address),
    NotInstalled {
        call: String,
    },
    Unreadable {
        file: PathBuf,
        line: Option<usize>,
        problem: String,
    },
    /// The tool would report an error here.
    Invalid {
        problem: String,
        span: Option<Span>,
    },
    /// A function that is impure, or that statemend does not have.
    Function(Arc<str>),
    /// Valid code whose exact result statemend cannot promise.
    Unsupported(&'static str),
    Limit(Limit),
}

impl Unknown {
    pub fn reason(&self) -> &Reason {
        &self.0
    }
}

impl From<Reason> for Unknown {
    fn from(reason: Reason) -> Self {
        Self(Arc::new(reason))
    }
}

impl fmt::Display for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.reason() {
            Reason::MissingVariable(name) => write!(f, "var.{name} has no value"),
            Reason::DoubtfulDefault { name, file } => {
                write!(f, "var.{name} is set in {}, which is not in use", file.display())
            }
            Reason::NotInState { address, .. } => write!(f, "{address} is not in the state"),
            Reason::Outdated(address) => write!(f, "the next apply may change {address}"),
            Reason::NotInstalled { call } => write!(f, "{call} is not installed"),
            Reason::Unreadable { file, line: None, problem } => write!(f, "{}: {problem}", file.display()),
            Reason::Unreadable { file, line: Some(line), problem } => write!(f, "{}:{line}: {problem}", file.display()),
            Reason::Invalid { problem, span: Some(span) } => write!(f, "{span}: {problem}"),
            Reason::Invalid { problem, span: None } => f.write_str(problem),
            Reason::Function(name) => write!(f, "statemend does not evaluate {name}()"),
            Reason::Unsupported(what) => write!(f, "statemend does not evaluate {what}"),
            Reason::Limit(limit) => limit.fmt(f),
        }
    }
}

/// Why an expression has no value. `try` and `can` catch only what is certainly an error.
#[derive(Clone)]
pub enum Stop {
    Unknown(Unknown),
    Error(Box<Error>),
}

#[derive(Clone)]
pub struct Error {
    pub problem: String,
    pub span: Option<Span>,
    /// Where the missing attribute could be written, if that is the problem.
    pub vacancies: Vec<Vacancy>,
}

pub type Outcome<T> = Result<T, Stop>;

impl Stop {
    pub fn error(problem: impl Into<String>) -> Self {
        Self::Error(Box::new(Error { problem: problem.into(), span: None, vacancies: Vec::new() }))
    }

    pub fn unsupported(what: &'static str) -> Self {
        Reason::Unsupported(what).into()
    }

    /// Keeps the innermost place.
    pub fn at(mut self, span: Option<&Span>) -> Self {
        if let Self::Error(error) = &mut self
            && error.span.is_none()
        {
            error.span = span.cloned();
        }
        self
    }

    pub fn into_unknown(self) -> Unknown {
        match self {
            Self::Unknown(unknown) => unknown,
            Self::Error(error) => Reason::Invalid { problem: error.problem, span: error.span }.into(),
        }
    }
}

impl From<Reason> for Stop {
    fn from(reason: Reason) -> Self {
        Self::Unknown(reason.into())
    }
}

impl From<Limit> for Stop {
    fn from(limit: Limit) -> Self {
        Reason::Limit(limit).into()
    }
}

impl From<&Unknown> for Stop {
    fn from(unknown: &Unknown) -> Self {
        Self::Unknown(unknown.clone())
    }
}
