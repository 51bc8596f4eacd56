//! Why a difference is not drift.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

use super::Side;

/// Code tells reasons apart by variant. The text, which a reason dereferences to, is only for people.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reason {
    BothEmpty,
    DefaultValue,
    /// This side sets no value, so the service assigned one.
    Assigned(Side),
    /// This side has members that the resource does not manage.
    Untracked(Side),
    JsonLayout,
    Spelling,
    LetterCase,
    SetOrder,
    Repeated,
    Implied,
    EmptyBlock,
    PriorityNotGiven,
    Renumbered,
    /// The words of a catalog entry, an ignore rule, or a caller that knows more than the diff does.
    Stated(Cow<'static, str>),
}

impl Deref for Reason {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::BothEmpty => "empty on both sides",
            Self::DefaultValue => "unset on one side, and the default on the other",
            Self::Assigned(Side::Code) => "not set in the code, so the service chose it",
            Self::Assigned(Side::Plan) => "not set in the plan, so the service chose it",
            Self::Assigned(_) => "not set in state, so the service chose it",
            Self::Untracked(Side::Snapshot) => "only in the snapshot, and this resource manages just what it lists",
            Self::Untracked(_) => "only in the tenant, and this resource manages just what it lists",
            Self::JsonLayout => "the same JSON, written another way",
            Self::Spelling => "the same value, written another way",
            Self::LetterCase => "differs only in case, which the service ignores",
            Self::SetOrder => "the same members in another order",
            Self::Repeated => "listed twice",
            Self::Implied => "the service adds it with another member",
            Self::EmptyBlock => "an empty block that the provider leaves behind",
            Self::PriorityNotGiven => "no priority was given, so the service chose one",
            Self::Renumbered => "the service renumbered the priorities; their order is the same",
            Self::Stated(text) => text,
        }
    }
}

impl From<&'static str> for Reason {
    fn from(text: &'static str) -> Self {
        Self::Stated(text.into())
    }
}

impl From<String> for Reason {
    fn from(text: String) -> Self {
        Self::Stated(text.into())
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}
