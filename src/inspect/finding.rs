//! What inspecting one resource found. Everything in a finding is masked.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::diff::{Change, ChangeKind};
use crate::state::{Dialect, Resource};
use crate::tenant::{Failure, Tenant};
use crate::value::Path;

/// Worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    IdChanged,
    Missing,
    Drifted,
    Unreadable,
    Unmanaged,
    Unsupported,
    InSync,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Candidate {
    /// What the state's `id` would become.
    pub id: String,
    pub certain: bool,
    pub why: String,
}

/// Trouble that no plan shows. It leaves the status alone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Warning {
    pub kind: WarningKind,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum WarningKind {
    BoundTwice,
    SharedList,
    DeadReference,
    PlanFails,
    Deposed,
    /// What replacing a tainted object would do.
    Danger,
    /// The provider reads the object otherwise than the catalog does.
    Disagreement,
    /// This unmanaged object is a candidate for a resource whose own is gone.
    Claimed,
}

#[derive(Debug, Clone)]
pub struct Finding {
    /// Which of the open states holds it.
    pub state: usize,
    pub dialect: Dialect,
    /// `None` for an unmanaged object.
    pub address: Option<String>,
    pub type_name: String,
    pub tenant: Option<Tenant>,
    pub id: Option<String>,
    pub import_id: Option<String>,
    /// The name by which people know the object.
    pub label: Option<String>,
    pub status: Status,
    pub tainted: bool,
    /// The service itself made this unmanaged object.
    pub builtin: bool,
    pub changes: Vec<Change>,
    pub unchecked: Vec<Path>,
    pub candidates: Vec<Candidate>,
    /// Why it is unreadable.
    pub failure: Option<Failure>,
    pub warnings: Vec<Warning>,
    /// Names for the IDs that its changes and its parents mention.
    pub names: BTreeMap<String, String>,
}

impl Status {
    pub const ALL: [Self; 7] = [
        Self::IdChanged,
        Self::Missing,
        Self::Drifted,
        Self::Unreadable,
        Self::Unmanaged,
        Self::Unsupported,
        Self::InSync,
    ];

    pub fn words(self) -> &'static str {
        match self {
            Self::IdChanged => "ID changed",
            Self::Missing => "missing",
            Self::Drifted => "drifted",
            Self::Unreadable => "unreadable",
            Self::Unmanaged => "unmanaged",
            Self::Unsupported => "unsupported",
            Self::InSync => "in sync",
        }
    }
}

impl Finding {
    /// A finding that claims nothing yet.
    pub fn new(dialect: Dialect, type_name: &str, status: Status) -> Self {
        Self {
            state: 0,
            dialect,
            address: None,
            type_name: type_name.to_owned(),
            tenant: None,
            id: None,
            import_id: None,
            label: None,
            status,
            tainted: false,
            builtin: false,
            changes: Vec::new(),
            unchecked: Vec::new(),
            candidates: Vec::new(),
            failure: None,
            warnings: Vec::new(),
            names: BTreeMap::new(),
        }
    }

    pub fn of(resource: &Resource, dialect: Dialect, status: Status) -> Self {
        Self {
            address: Some(resource.address.to_string()),
            tainted: resource.tainted,
            ..Self::new(dialect, &resource.type_name, status)
        }
    }

    /// Whether this calls for a repair.
    pub fn needs_repair(&self) -> bool {
        self.tainted || matches!(self.status, Status::IdChanged | Status::Missing | Status::Drifted)
    }

    pub fn count(&self, kind: ChangeKind) -> usize {
        self.changes.iter().filter(|change| change.kind == kind).count()
    }

    /// Sorts the worst first.
    pub fn severity(&self) -> (u8, Status) {
        let band = match self.status {
            _ if self.needs_repair() => 0,
            Status::Unreadable => 1,
            _ if !self.warnings.is_empty() => 2,
            _ => 3,
        };
        (band, self.status)
    }

    pub(super) fn warn(&mut self, kind: WarningKind, message: String) {
        self.warnings.push(Warning { kind, message });
    }
}
