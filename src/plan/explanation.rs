//! The result of explaining a plan. Everything here is masked.

use std::fmt;
use std::mem::discriminant;
use std::ops::Deref;

use serde::{Serialize, Serializer};

use super::{Action, IgnorePath};
use crate::diff;
use crate::state::Address;
use crate::value::{Mask, Maskable, Path, Step, Value};

/// Stands for a planned value that is not known yet.
pub const UNKNOWN: &str = "(known after apply)";

#[derive(Debug, Clone, Default, Serialize)]
pub struct Explanation {
    /// Planning stopped at an error, so changes may be missing.
    pub errored: bool,
    /// Those with warnings first, and otherwise in the plan's order.
    pub changes: Vec<Explained>,
    /// What the refresh found that leads to no change, which in a refresh-only plan is all that it found.
    pub drift: Vec<Drifted>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Drifted {
    pub address: Address,
    pub is_deleted: bool,
    pub differences: Vec<DriftedValue>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct DriftedValue {
    pub path: Path,
    pub state: Value,
    pub live: Value,
}

#[derive(Debug, Clone, Serialize)]
pub struct Explained {
    pub address: Address,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deposed: Option<String>,
    pub action: Action,
    pub cause: Cause,
    /// For an unknown value, the managed resource at the start of the chain. For a rename, the other half.
    pub root: Option<Address>,
    /// The cause, in plain sentences.
    pub why: String,
    /// For an unknown value, the steps from what it refers to back to the root.
    pub chain: Vec<Link>,
    pub differences: Vec<Difference>,
    /// The data sources whose new answers it follows.
    pub lookups: Vec<Lookup>,
    pub evidence: Option<Evidence>,
    pub warnings: Vec<Warning>,
    /// The best first.
    pub remedies: Vec<Remedy>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    UnknownValue,
    ChangedValue,
    Tainted,
    Noise,
    Renamed,
    Drift,
    Added,
    Removed,
    /// The state lacks a value that the object has, or need not be given.
    StateGap,
    /// The tenant is as planned, and the provider does not see it.
    Misread,
    NotConfigured,
    ChangedLookup,
    /// It was pending before the last apply too.
    Recurring,
}

/// Where one difference comes from. Its JSON form is the [`Cause`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    Code,
    Drift,
    Unknown,
    Noise,
    Gap(Gap),
    Misread,
    Unconfigured,
    Lookup(Box<Lookup>),
    /// With the serial at which it was first seen.
    Recurring {
        since: u64,
    },
}

/// Why a value that the state lacks is nothing new.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gap {
    Live,
    Default,
    Locator,
    Unrevealed,
}

/// One attribute of a data source's answer, as it was at the last apply and as it is in the plan.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Lookup {
    pub address: Address,
    pub attribute: String,
    pub before: Value,
    pub now: Value,
}

impl Origin {
    pub fn cause(&self) -> Cause {
        match self {
            Self::Code => Cause::ChangedValue,
            Self::Drift => Cause::Drift,
            Self::Unknown => Cause::UnknownValue,
            Self::Noise => Cause::Noise,
            Self::Gap(_) => Cause::StateGap,
            Self::Misread => Cause::Misread,
            Self::Unconfigured => Cause::NotConfigured,
            Self::Lookup(_) => Cause::ChangedLookup,
            Self::Recurring { .. } => Cause::Recurring,
        }
    }
}

impl Serialize for Origin {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.cause().serialize(serializer)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Link {
    pub address: Address,
    /// The attribute that is referred to, if the plan says.
    pub attribute: Option<Path>,
    /// The variables, outputs and locals on the way to it.
    pub through: Vec<String>,
    /// What happens to it, as the rest of a sentence.
    pub what: String,
    /// The plan does not show this link; it was inferred from the resources' dependencies.
    pub inferred: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Difference {
    /// Indexes are those of the planned value.
    pub path: Path,
    pub kind: DifferenceKind,
    pub state: Value,
    /// What the provider read while planning.
    pub live: Value,
    pub planned: Value,
    pub forces_replacement: bool,
    pub reason: Option<NoiseReason>,
    #[serde(rename = "cause")]
    pub origin: Origin,
}

impl Difference {
    /// Whether it is an element of a list that the plan removes.
    pub(super) fn drops_element(&self) -> bool {
        matches!(self.path.steps().last(), Some(Step::Index(_))) && self.planned.is_null() && !self.live.is_null()
    }

    /// The path, or for an element that only one side has, its list: no index means the same on both sides then.
    pub(super) fn place(&self) -> Path {
        let mut place = self.path.clone();
        if matches!(place.steps().last(), Some(Step::Index(_))) && (self.live.is_null() || self.planned.is_null()) {
            place.pop();
        }
        place
    }
}

/// Why a difference in a plan is harmless. Like [`diff::Reason`], it dereferences to its text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum NoiseReason {
    PhantomBlock,
    Assigned,
    Order,
    /// One of the reasons that hold outside plans too.
    Diff(diff::Reason),
}

impl Deref for NoiseReason {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::PhantomBlock => "a block that names nothing, which the provider leaves behind when it reorders a set",
            Self::Assigned => "the configuration does not set it, so the service chose it",
            Self::Order => {
                "the same members in another order, which is harmless unless the service goes by their order"
            }
            Self::Diff(reason) => reason,
        }
    }
}

impl fmt::Display for NoiseReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

impl Serialize for NoiseReason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DifferenceKind {
    /// The planned value is not the stored one.
    Change,
    /// The tenant was changed, and the apply would change it back.
    Revert,
    Unknown,
    Noise,
}

/// What the tenant shows about a change, or else what the state or the plan itself does.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Evidence {
    pub verdict: Verdict,
    pub from_tenant: bool,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The action would leave things as they are.
    Needless,
    Needed,
    /// What would be created is there already.
    Exists,
    /// The tenant could not be read.
    Unchecked,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Warning {
    pub kind: WarningKind,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum WarningKind {
    Refused,
    LosesData,
    Outage,
    NewCredentials,
    TakesChildren,
    AlreadyExists,
    RemovesMembers,
    /// An object inside the resource may be made anew.
    NewId,
    /// Another entry holds the object that is deleted.
    SharedId,
    ImportDestroyed,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Remedy {
    pub kind: RemedyKind,
    pub text: String,
    /// What statemend can stage for it. Without one, it is for a person to do.
    pub fix: Option<Fix>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RemedyKind {
    StateRepair,
    ConfigurationChange,
    ProviderUpgrade,
    ConsoleChange,
    /// An apply, of a part of the plan or of all of it.
    Apply,
}

/// Acts on the explained address unless it names others.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Fix {
    Untaint,
    Import {
        import_id: String,
    },
    Rebind {
        id: String,
    },
    Move {
        from: String,
        to: String,
    },
    MovedBlock {
        from: String,
        to: String,
    },
    IgnoreChanges {
        paths: Vec<IgnorePath>,
    },
    PreventDestroy,
    /// Writes into the configuration what the provider read at these paths, which lie in these top-level attributes.
    KeepLive {
        attributes: Vec<String>,
        paths: Vec<Path>,
    },
    /// Stores the planned values at these paths.
    Fill {
        paths: Vec<Path>,
    },
    /// The same, except that nothing is added to a list.
    Trim {
        paths: Vec<Path>,
    },
    /// Writes a data source's stored answer in place of the references to it.
    PinLookup {
        source: String,
        attribute: String,
    },
    Forget,
    /// Drops the deposed entries that hold the current entry's object.
    DropDeposed,
}

impl Explained {
    /// This change's own remedy of the same sort, so that one choice can serve many changes.
    pub fn fix_like(&self, other: &Fix) -> Option<&Fix> {
        let mut fixes = self.remedies.iter().filter_map(|remedy| remedy.fix.as_ref());
        fixes.clone().find(|fix| *fix == other).or_else(|| {
            let only = fixes.find(|fix| discriminant(*fix) == discriminant(other))?;
            // Among several, such as candidates to import, only the operator can choose.
            fixes.all(|fix| discriminant(fix) != discriminant(other)).then_some(only)
        })
    }
}

impl Explanation {
    /// Every remedy, in the order in which reports number them from 1.
    pub fn remedies(&self) -> impl Iterator<Item = (&Explained, &Remedy)> {
        self.changes.iter().flat_map(|change| change.remedies.iter().map(move |remedy| (change, remedy)))
    }

    pub(super) fn sort(&mut self) {
        self.changes.sort_by_key(|change| change.warnings.is_empty());
    }
}

/// Each change's values were already masked with its own marks. This covers the sentences, which may quote a value.
impl Maskable for Explanation {
    fn hide_secrets(&mut self, mask: &Mask) {
        for change in &mut self.changes {
            let warnings = change.warnings.iter_mut().map(|warning| &mut warning.message);
            let remedies = change.remedies.iter_mut().map(|remedy| &mut remedy.text);
            let evidence = change.evidence.iter_mut().map(|evidence| &mut evidence.text);
            warnings.chain(remedies).chain(evidence).chain([&mut change.why]).for_each(|text| text.hide_secrets(mask));
        }
    }
}

impl Remedy {
    pub(super) fn new(kind: RemedyKind, text: impl Into<String>, fix: Option<Fix>) -> Self {
        Self { kind, text: text.into(), fix }
    }

    /// Withdraws a fix that statemend would refuse. The reason may be empty.
    pub fn leave_to_a_person(&mut self, reason: &str) {
        self.fix = None;
        if !reason.is_empty() {
            self.text += &format!(" statemend cannot write this: {}.", reason.trim_end_matches('.'));
        }
    }
}

impl Fix {
    pub fn edits_code(&self) -> bool {
        use Fix::{IgnoreChanges, KeepLive, MovedBlock, PinLookup, PreventDestroy};
        matches!(self, MovedBlock { .. } | IgnoreChanges { .. } | PreventDestroy | KeepLive { .. } | PinLookup { .. })
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::UnknownValue => "unknown value",
            Self::ChangedValue => "changed value",
            Self::Tainted => "tainted",
            Self::Noise => "noise",
            Self::Renamed => "renamed",
            Self::Drift => "drift",
            Self::Added => "added",
            Self::Removed => "removed",
            Self::StateGap => "gap in the state",
            Self::Misread => "misread",
            Self::NotConfigured => "not configured",
            Self::ChangedLookup => "changed lookup",
            Self::Recurring => "recurring",
        })
    }
}

impl fmt::Display for RemedyKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::StateRepair => "state repair",
            Self::ConfigurationChange => "configuration change",
            Self::ProviderUpgrade => "provider upgrade",
            Self::ConsoleChange => "console change",
            Self::Apply => "apply",
        })
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.address, self.what)?;
        match (self.through.join(", ").as_str(), self.inferred) {
            ("", false) => Ok(()),
            ("", true) => write!(f, " (inferred)"),
            (through, false) => write!(f, " (through {through})"),
            (through, true) => write!(f, " (through {through}; inferred)"),
        }
    }
}
