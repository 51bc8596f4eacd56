//! What the two compared values are. That decides what an absent value means, and how reasons are worded.

/// Where a compared value comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Side {
    /// A resource's stored attributes.
    State,
    /// The state after a repair that is not yet written.
    Staged,
    /// A backup, or the state of another project.
    OtherState,
    /// The state as a provider has just refreshed it.
    Refreshed,
    /// The values that a plan would apply.
    Plan,
    /// The evaluated arguments of a resource block. Leave out those that are unknown.
    Code,
    /// The catalog's projection of a live object.
    Live,
    /// The same projection, from a saved snapshot.
    Snapshot,
}

impl Side {
    /// A projection leaves out what the service does not reveal, and includes members that no resource tracks.
    pub(super) fn is_projection(self) -> bool {
        matches!(self, Self::Live | Self::Snapshot)
    }
}

/// The pairs of sides that can be compared. Paths follow the left value, and taking a change moves the right value
/// into the left.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Sides {
    left: Side,
    right: Side,
}

impl Sides {
    pub const STATE_LIVE: Self = Self { left: Side::State, right: Side::Live };
    pub const STATE_SNAPSHOT: Self = Self { left: Side::State, right: Side::Snapshot };
    pub const STATE_STAGED: Self = Self { left: Side::State, right: Side::Staged };
    pub const STATE_OTHER: Self = Self { left: Side::State, right: Side::OtherState };
    pub const STATE_REFRESHED: Self = Self { left: Side::State, right: Side::Refreshed };
    pub const PLAN_STATE: Self = Self { left: Side::Plan, right: Side::State };
    pub const PLAN_LIVE: Self = Self { left: Side::Plan, right: Side::Live };
    pub const CODE_STATE: Self = Self { left: Side::Code, right: Side::State };
    pub const CODE_LIVE: Self = Self { left: Side::Code, right: Side::Live };
    pub const LIVE_SNAPSHOT: Self = Self { left: Side::Live, right: Side::Snapshot };

    pub fn left(self) -> Side {
        self.left
    }

    pub fn right(self) -> Side {
        self.right
    }

    /// Whether the left side is one resource's view of an object, and the right side is the tenant's.
    pub(super) fn is_resource_against_tenant(self) -> bool {
        self.right.is_projection() && !self.left.is_projection()
    }

    /// Whether both sides are the same sort of record, so that swapping them must find the same differences.
    pub(super) fn are_peers(self) -> bool {
        self == Self::STATE_OTHER || self == Self::LIVE_SNAPSHOT
    }
}
