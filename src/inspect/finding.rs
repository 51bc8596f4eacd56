//! What inspecting one resource or object found.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;

use serde::Serialize;

use super::{Handle, LiveObject, ProjectId, Target};
use crate::catalog::{self, Locator, OneOff};
use crate::diff::{Change, ChangeKind, Comparison};
use crate::state::{Address, Dialect};
use crate::tenant::{Failure, Tenant};
use crate::value::{Mask, Maskable, Masked, Path, Secrets};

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

/// A problem that no plan shows. It does not change the status.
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
    /// The provider and statemend read the object differently.
    Disagreement,
    /// This unmanaged object is a candidate for a resource whose own is gone.
    Claimed,
    /// The provider's refresh misses some of the drift.
    Unrefreshed,
}

/// Pairs a handle, which repairs and lookups use, with the masked view that fronts show. It dereferences to the view.
#[derive(Debug, Clone)]
pub struct Finding {
    pub handle: Handle,
    view: Masked<FindingView>,
}

/// What is shown of a finding. Its IDs may be masked, so nothing is ever looked up by them.
#[derive(Debug, Clone)]
pub struct FindingView {
    pub dialect: Dialect,
    pub type_name: String,
    pub tenant: Option<Tenant>,
    pub id: Option<String>,
    pub import_id: Option<String>,
    /// The name by which people know the object.
    pub label: Option<String>,
    /// For a part of another object or a link between two, a name that includes theirs.
    pub child_name: Option<String>,
    /// The resource whose lost object explains all that is amiss with this one.
    pub follows_from: Option<Target>,
    pub status: Status,
    pub tainted: bool,
    /// The service itself made this unmanaged object.
    pub builtin: bool,
    /// Why this object is unmanaged on purpose.
    pub why_exempt: Option<String>,
    pub changes: Vec<Change>,
    pub unchecked: Vec<Path>,
    /// The paths of the drift that the provider's refresh misses, so that no plan shows it.
    pub unrefreshed: BTreeSet<Path>,
    pub forecast: super::forecast::Forecast,
    pub candidates: Vec<Candidate>,
    /// Why it is unreadable.
    pub failure: Option<Failure>,
    /// Why it is unsupported, where that is not simply an unknown type.
    pub why_unsupported: Option<String>,
    /// Set where it is unsupported because its type has nothing to read.
    pub one_off: Option<&'static OneOff>,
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
    pub fn new(handle: Handle, view: Masked<FindingView>) -> Self {
        Self { handle, view }
    }

    /// A placeholder for an address that has not been read. It holds no value, so it needs no secrets.
    pub fn placeholder(target: Target, dialect: Dialect, type_name: &str, tainted: bool) -> Self {
        let view = FindingView { tainted, ..FindingView::new(dialect, type_name, Status::Unsupported) };
        Self::new(Handle::Managed(target), Secrets::default().mask(view))
    }

    /// `None` for an unmanaged object.
    pub fn target(&self) -> Option<&Target> {
        match &self.handle {
            Handle::Managed(target) => Some(target),
            Handle::Unmanaged(_) => None,
        }
    }

    pub fn address(&self) -> Option<&Address> {
        self.target().map(|target| &target.address)
    }

    pub fn project(&self) -> Option<ProjectId> {
        self.target().map(|target| target.project)
    }

    /// An unmanaged object under its type in another state format, if that format has the type.
    pub fn in_dialect(&self, dialect: Dialect) -> Option<Self> {
        let Handle::Unmanaged(object) = &self.handle else { return None };
        let mut types = catalog::types(object.resource_type.service, dialect);
        let resource_type = types.find(|other| other.provider_name() == object.resource_type.provider_name())?;
        // Each format spells the locating attributes in its own way, in the same order.
        let mut locator = Locator::default();
        for (own, other) in object.resource_type.locating.iter().zip(&resource_type.locating) {
            if let Some(value) = object.locator.get(own) {
                locator = locator.with(other, value);
            }
        }
        let view = FindingView { dialect, type_name: resource_type.name.clone(), ..FindingView::clone(self) };
        Some(Self::new(
            Handle::Unmanaged(LiveObject { resource_type, locator, ..object.clone() }),
            Secrets::default().mask(view),
        ))
    }
}

impl Deref for Finding {
    type Target = FindingView;

    fn deref(&self) -> &FindingView {
        &self.view
    }
}

impl Maskable for FindingView {
    fn hide_secrets(&mut self, mask: &Mask) {
        // No `..` here, so that a new field cannot be forgotten.
        let Self {
            dialect: _,
            type_name: _,
            tenant: _,
            status: _,
            tainted: _,
            builtin: _,
            follows_from: _,
            child_name,
            one_off: _,
            id,
            import_id,
            label,
            why_unsupported,
            why_exempt,
            changes,
            unchecked,
            unrefreshed,
            forecast,
            candidates,
            failure,
            warnings,
            names,
        } = self;
        let texts = [id, import_id, label, child_name, why_unsupported, why_exempt].into_iter().flatten();
        let texts = texts.chain(candidates.iter_mut().map(|candidate| &mut candidate.id));
        let texts = texts.chain(warnings.iter_mut().map(|warning| &mut warning.message));
        texts.chain(names.values_mut()).for_each(|text| text.hide_secrets(mask));
        names.retain(|id, _| *mask.apply(id.clone()) == *id);
        changes.hide_secrets(mask);
        unchecked.hide_secrets(mask);
        forecast.not_live.hide_secrets(mask);
        *unrefreshed = std::mem::take(unrefreshed).into_iter().map(|path| mask.apply(path).into_inner()).collect();
        failure.hide_secrets(mask);
    }
}

impl Maskable for Change {
    fn hide_secrets(&mut self, mask: &Mask) {
        (self.left, self.right) = (mask.hide(&self.path, &self.left), mask.hide(&self.path, &self.right));
        self.path.hide_secrets(mask);
    }
}

impl Failure {
    pub fn notice(&self) -> crate::hint::Notice {
        crate::hint::Notice { text: self.message.clone(), hint: self.hint }
    }
}

impl Maskable for Failure {
    fn hide_secrets(&mut self, mask: &Mask) {
        self.message.hide_secrets(mask);
    }
}

impl FindingView {
    /// A view that claims nothing yet.
    pub fn new(dialect: Dialect, type_name: &str, status: Status) -> Self {
        Self {
            dialect,
            type_name: type_name.to_owned(),
            tenant: None,
            id: None,
            import_id: None,
            label: None,
            child_name: None,
            follows_from: None,
            status,
            tainted: false,
            builtin: false,
            why_exempt: None,
            changes: Vec::new(),
            unchecked: Vec::new(),
            unrefreshed: BTreeSet::new(),
            forecast: Default::default(),
            candidates: Vec::new(),
            failure: None,
            why_unsupported: None,
            one_off: None,
            warnings: Vec::new(),
            names: BTreeMap::new(),
        }
    }

    pub(super) fn record(&mut self, comparison: Comparison) {
        self.status = if comparison.has_drift() { Status::Drifted } else { Status::InSync };
        (self.changes, self.unchecked) = (comparison.changes, comparison.unchecked);
    }

    /// Whether nothing was compared because there is nothing to read.
    pub fn is_one_off(&self) -> bool {
        self.status == Status::Unsupported && self.one_off.is_some()
    }

    /// Whether it is an unmanaged object that nobody needs to decide on.
    pub fn is_expected(&self) -> bool {
        self.builtin || self.why_exempt.is_some()
    }

    pub fn status_words(&self) -> &'static str {
        if self.is_one_off() { "one-off action" } else { self.status.words() }
    }

    /// The status, or the taint where that is all that is wrong.
    pub fn verdict(&self) -> &'static str {
        if self.tainted && self.status == Status::InSync { "tainted" } else { self.status_words() }
    }

    pub(super) fn fail(&mut self, failure: Failure) {
        (self.status, self.failure) = (Status::Unreadable, Some(failure));
    }

    /// Whether this calls for a repair.
    pub fn needs_repair(&self) -> bool {
        self.tainted || matches!(self.status, Status::IdChanged | Status::Missing | Status::Drifted)
    }

    pub fn fails_every_plan(&self) -> bool {
        self.warnings.iter().any(|warning| warning.kind == WarningKind::PlanFails)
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
