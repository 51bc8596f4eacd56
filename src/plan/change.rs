//! One entry of a plan's `resource_changes` or `resource_drift`.

use std::fmt;

use serde::Serialize;

use crate::catalog::{Attributes, ResourceType};
use crate::state::Address;
use crate::value::{Path, Step, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    NoOp,
    Create,
    Read,
    Update,
    Replace,
    Delete,
    /// Dropped from state, and left in the tenant.
    Forget,
    /// An action from a newer tool. It counts as pending, but is not explained.
    Other,
}

impl Action {
    pub(super) fn from_verbs(verbs: &[String]) -> Self {
        match verbs.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
            ["no-op"] => Self::NoOp,
            ["create"] => Self::Create,
            ["read"] => Self::Read,
            ["update"] => Self::Update,
            ["delete"] => Self::Delete,
            ["forget"] => Self::Forget,
            ["delete" | "forget", "create"] | ["create", "delete" | "forget"] => Self::Replace,
            _ => Self::Other,
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NoOp => "no-op",
            Self::Create => "create",
            Self::Read => "read",
            Self::Update => "update",
            Self::Replace => "replace",
            Self::Delete => "delete",
            Self::Forget => "forget",
            Self::Other => "other",
        })
    }
}

pub struct ResourceChange {
    pub address: Address,
    /// Where a `moved` block takes it from.
    pub previous_address: Option<Address>,
    pub deposed: Option<String>,
    pub is_data: bool,
    pub type_name: String,
    /// The provider's source address.
    pub provider: String,
    /// `None` if the catalog lacks the type, or describes another provider's type of that name.
    pub resource_type: Option<&'static ResourceType>,
    pub action: Action,
    /// The old object is deleted, and not merely forgotten.
    pub destroys: bool,
    /// `action_reason`. Newer tools may add values.
    pub reason: Option<String>,
    /// An `import` block brings it in.
    pub is_import: bool,
    /// Null for a create. In `resource_changes` these are the values after the refresh.
    pub before: Value,
    /// Null for a delete. An unknown member is missing here, and an unknown element is null.
    pub after: Value,
    /// What is known only after apply.
    pub unknown: Vec<Path>,
    pub before_marks: Vec<Path>,
    pub after_marks: Vec<Path>,
    /// What forces a replacement. A path may stop above the value that changes.
    pub replace_paths: Vec<Path>,
    /// The top-level names that the code sets, where the plan lists them in place of an outline of the code.
    pub inputs: Option<Vec<String>>,
    /// In such a plan, each attribute with each resource that it is computed from.
    pub waits_for: Vec<(String, Address)>,
}

impl ResourceChange {
    /// A change to a managed resource, with no values.
    pub(super) fn new(address: Address, type_name: String, action: Action) -> Self {
        Self {
            address,
            previous_address: None,
            deposed: None,
            is_data: false,
            type_name,
            provider: String::new(),
            resource_type: None,
            action,
            destroys: matches!(action, Action::Delete | Action::Replace),
            reason: None,
            is_import: false,
            before: Value::Null,
            after: Value::Null,
            unknown: Vec::new(),
            before_marks: Vec::new(),
            after_marks: Vec::new(),
            replace_paths: Vec::new(),
            inputs: None,
            waits_for: Vec::new(),
        }
    }

    pub fn is_pending(&self) -> bool {
        self.action != Action::NoOp
    }

    pub(super) fn catalog_attributes(&self) -> Option<&'static Attributes> {
        Some(&self.resource_type?.attributes)
    }

    pub fn has_reason(&self, reason: &str) -> bool {
        self.reason.as_deref() == Some(reason)
    }

    /// The sensitive paths of both sides.
    pub fn marks(&self) -> Vec<Path> {
        self.before_marks.iter().chain(&self.after_marks).cloned().collect()
    }

    /// Whether a change at this path is among what forces the replacement.
    pub fn forces(&self, path: &Path) -> bool {
        self.replace_paths.iter().any(|forcing| overlap(forcing, path))
    }

    /// The unknown values at, above or below a path.
    pub fn unknown_around<'c>(&'c self, path: &'c Path) -> impl Iterator<Item = &'c Path> {
        self.unknown.iter().filter(move |unknown| overlap(unknown, path))
    }
}

/// Whether one path is a prefix of the other.
pub(super) fn overlap(one: &Path, other: &Path) -> bool {
    one.starts_with(other) || other.starts_with(one)
}

/// The paths at which a mask, such as `after_unknown`, is `true`.
pub(super) fn true_paths(mask: &Value) -> Vec<Path> {
    fn walk(mask: &Value, at: &mut Path, found: &mut Vec<Path>) {
        let mut below = |step: Step, inner: &Value| {
            at.push(step);
            walk(inner, at, found);
            at.pop();
        };
        match mask {
            Value::Array(items) => items.iter().enumerate().for_each(|(index, item)| below(Step::Index(index), item)),
            Value::Object(members) => members.iter().for_each(|(name, item)| below(Step::Name(name.clone()), item)),
            Value::Bool(true) => found.push(at.clone()),
            _ => {}
        }
    }
    let mut found = Vec::new();
    walk(mask, &mut Path::default(), &mut found);
    found
}

/// Reads a path written as an array of names and numbers. It stops at a step into a set, which is neither.
pub(super) fn path_of(steps: &[Value]) -> Path {
    let step = |step: &Value| match step {
        Value::String(name) => Some(Step::Name(name.clone())),
        other => other.as_u64().and_then(|index| usize::try_from(index).ok()).map(Step::Index),
    };
    steps.iter().map_while(step).collect()
}

impl fmt::Debug for ResourceChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.action, self.address)
    }
}
