//! Something wrong with a state itself, whatever the tenant holds, with the repair that ends it.

use std::sync::Arc;

use super::Operation;
use crate::hint::Notice;
use crate::inspect::{FlawKind, ProjectId};
use crate::state::Address;
use crate::value::{Mask, Maskable, Path};

#[derive(Clone)]
pub struct StateIssue {
    pub project: ProjectId,
    pub address: Option<Address>,
    pub notice: Notice,
    /// The repair that ends it, where one is safe.
    pub operation: Option<Arc<dyn Operation>>,
    /// The same repair as something that a report can spell out.
    pub prescription: Option<Prescription>,
}

/// Each address may also be a whole resource.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Prescription {
    /// With no address, for the whole state.
    Mend {
        kind: FlawKind,
        address: Option<Address>,
    },
    Unset {
        address: Address,
        path: Path,
    },
    Move {
        from: Address,
        to: Address,
    },
    MendStack,
    Settle(Address),
}

impl Maskable for StateIssue {
    fn hide_secrets(&mut self, mask: &Mask) {
        self.notice.hide_secrets(mask);
    }
}
