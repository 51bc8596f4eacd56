//! One row of the list: a resource, an unmanaged object, a planned resource, or something wrong with a stack.

use std::sync::Arc;

use ratatui::style::Style;

use crate::diff::ChangeKind;
use crate::inspect::{Finding, Status};
use crate::plan::{Action as Planned, Explained, Remedy};
use crate::repair::Operation;
use crate::session::Target;
use crate::state::pulumi::Urn;
use crate::state::terraform::TerraformAddress;
use crate::tenant::FailureKind;
use crate::tui::text::{BAD, CAUTION, FAINT, NEW, PLAIN};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Key {
    Address(Target),
    Object { type_name: String, id: String },
    Issue(usize),
}

#[derive(Clone, PartialEq)]
pub enum Origin {
    /// In a state, and not compared yet.
    Unread,
    Read,
    ReadByProvider,
    /// Found by the search with this number.
    Unmanaged(usize),
    /// Only the plan has it.
    Planned,
    Issue {
        text: String,
        mend: Option<Box<Operation>>,
    },
}

/// The groups of the list by status, in their order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Band {
    Attention,
    Unreadable,
    Unread,
    InSync,
    Unsupported,
    Unmanaged,
    BuiltIn,
}

pub struct Entry {
    pub finding: Arc<Finding>,
    pub origin: Origin,
    pub planned: Option<Arc<Explained>>,
    pub is_staged: bool,
    /// Worst first. A staged entry keeps its rank, so that it stays under the cursor.
    pub(super) rank: (Band, u8),
    /// In lower case, all that the filter looks at.
    pub(super) searched: String,
}

/// Every URN of a stack starts alike, so that part is left out.
pub(super) fn short_address(address: &str) -> String {
    Urn::parse(address).map_or_else(|_| address.to_owned(), |urn| format!("{}::{}", urn.type_token(), urn.name))
}

fn is_destructive(planned: &Explained) -> bool {
    matches!(planned.action, Planned::Replace | Planned::Delete)
}

impl Key {
    pub fn of(finding: &Finding) -> Self {
        match &finding.address {
            Some(address) => Self::Address(Target { project: finding.state, address: address.clone() }),
            None => {
                let id = finding.import_id.clone().or_else(|| finding.id.clone()).unwrap_or_default();
                Self::Object { type_name: finding.type_name.clone(), id }
            }
        }
    }
}

impl Entry {
    pub fn new(finding: Finding, origin: Origin) -> Self {
        let finding = Arc::new(finding);
        let mut entry =
            Self { finding, origin, planned: None, is_staged: false, rank: (Band::Unread, 0), searched: String::new() };
        entry.index();
        entry
    }

    pub(super) fn index(&mut self) {
        let finding = &self.finding;
        let name = finding.address.as_ref().unwrap_or(&finding.type_name);
        let ids = [&finding.label, &finding.id, &finding.import_id].into_iter().flatten();
        let texts = [name].into_iter().chain(ids).chain(finding.candidates.iter().map(|candidate| &candidate.id));
        self.searched = texts.map(String::as_str).collect::<Vec<_>>().join("\n").to_lowercase();
        self.rerank();
    }

    pub(super) fn rerank(&mut self) {
        let finding = &self.finding;
        self.rank = match finding.status {
            _ if self.is_staged && self.rank.0 == Band::Attention => self.rank,
            _ if matches!(self.origin, Origin::Issue { .. }) => (Band::Attention, 0),
            Status::IdChanged => (Band::Attention, 1),
            Status::Missing => (Band::Attention, 2),
            _ if finding.tainted => (Band::Attention, 3),
            _ if self
                .planned
                .as_deref()
                .is_some_and(|planned| is_destructive(planned) || !planned.warnings.is_empty()) =>
            {
                (Band::Attention, 4)
            }
            Status::Drifted => (Band::Attention, 5),
            _ if self.planned.is_some() => (Band::Attention, 6),
            _ if !finding.warnings.is_empty() && !self.is_unmanaged() => (Band::Attention, 7),
            _ if self.is_staged => (Band::Attention, 8),
            _ if self.origin == Origin::Unread => (Band::Unread, 0),
            Status::Unreadable => (Band::Unreadable, 0),
            Status::Unsupported => (Band::Unsupported, 0),
            Status::Unmanaged if finding.builtin => (Band::BuiltIn, 0),
            Status::Unmanaged => (Band::Unmanaged, 0),
            Status::InSync => (Band::InSync, u8::from(finding.changes.is_empty())),
        };
    }

    pub fn is_stored(&self) -> bool {
        matches!(self.origin, Origin::Unread | Origin::Read | Origin::ReadByProvider)
    }

    pub fn is_unmanaged(&self) -> bool {
        matches!(self.origin, Origin::Unmanaged(_))
    }

    /// Whether its finding says something about the tenant.
    pub fn is_judged(&self) -> bool {
        matches!(self.origin, Origin::Read | Origin::ReadByProvider | Origin::Unmanaged(_))
    }

    /// Whether state and tenant need no repair, and only the plan has something to say.
    pub fn is_only_planned(&self) -> bool {
        self.planned.is_some() && !self.finding.needs_repair() && !self.is_staged
    }

    pub fn is_unconnected(&self) -> bool {
        self.finding.failure.as_ref().is_some_and(|failure| failure.kind == FailureKind::NotConnected)
    }

    pub fn target(&self) -> Option<Target> {
        let address = self.finding.address.clone().filter(|_| self.is_stored())?;
        Some(Target { project: self.finding.state, address })
    }

    pub fn title(&self) -> String {
        let finding = &self.finding;
        match &finding.address {
            Some(address) => short_address(address),
            None => {
                let name = [&finding.label, &finding.import_id, &finding.id].into_iter().flatten().next();
                format!("{} {}", finding.type_name, name.map_or("", String::as_str))
            }
        }
    }

    pub fn module(&self) -> String {
        let Some(address) = &self.finding.address else { return "unmanaged".to_owned() };
        let module = match Urn::parse(address) {
            Ok(urn) => urn.parent_types().unwrap_or_default().to_owned(),
            Err(_) if address.starts_with("module.") => {
                address.parse().map(|it: TerraformAddress| it.module_text()).unwrap_or_default()
            }
            Err(_) => String::new(),
        };
        if module.is_empty() { "root".to_owned() } else { module }
    }

    /// Its status in a few characters, which say it without colour too.
    pub fn tag(&self) -> (String, Style) {
        let finding = &self.finding;
        let plain = |text: &str, style| (text.to_owned(), style);

        match finding.status {
            _ if matches!(self.origin, Origin::Issue { .. }) => plain("stack", BAD),
            _ if self.is_staged && !finding.needs_repair() => plain("staged", NEW),
            Status::IdChanged => plain("new ID", BAD),
            Status::Missing => plain("gone", BAD),
            _ if finding.tainted => plain("tainted", BAD),
            _ if let Some(planned) = self.planned.as_deref().filter(|it| is_destructive(it)) => {
                (planned.action.to_string(), BAD)
            }
            Status::Drifted => (format!("drift {}", finding.count(ChangeKind::Drift).min(99)), CAUTION),
            _ if let Some(planned) = &self.planned => (planned.action.to_string(), CAUTION),
            _ if self.origin == Origin::Unread => plain("…", FAINT),
            Status::Unreadable if self.is_unconnected() => plain("unread", FAINT),
            Status::Unreadable => plain("error", BAD),
            _ if !finding.warnings.is_empty() => plain("warning", CAUTION),
            Status::Unsupported => plain("unknown", FAINT),
            Status::Unmanaged => plain(if finding.builtin { "builtin" } else { "live" }, PLAIN),
            Status::InSync if finding.count(ChangeKind::Ignored) > 0 => plain("ignored", NEW),
            Status::InSync => plain(if finding.changes.is_empty() { "ok" } else { "noise" }, NEW),
        }
    }

    pub fn status_words(&self) -> String {
        let status = match self.origin {
            Origin::Unread => "not read yet",
            Origin::Planned => "not in the state",
            Origin::Issue { .. } => "stack problem",
            _ => self.finding.status.words(),
        };
        let planned = self.planned.as_ref().map(|planned| format!("plan: {}", planned.action));
        let more = [self.finding.tainted.then_some("tainted"), planned.as_deref(), self.is_staged.then_some("staged")];
        [status].into_iter().chain(more.into_iter().flatten()).collect::<Vec<_>>().join(", ")
    }

    /// The remedies that a key can stage, in the order of their numbers.
    pub fn stageable_remedies(&self) -> impl Iterator<Item = &Remedy> {
        self.planned.iter().flat_map(|planned| &planned.remedies).filter(|remedy| remedy.fix.is_some()).take(9)
    }
}
