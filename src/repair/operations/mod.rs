//! One file for each repair: its half in the state, its half in the code, and its reasons to refuse.

mod accept;
mod accept_renaming_keys;
mod accept_via_provider;
mod adopt;
mod apply;
mod configure;
mod end_pending;
mod forget;
mod ignore;
mod import;
mod mend;
mod mend_stack;
mod protect;
mod rebind;
mod relocate;
mod restore;
mod set;
mod store_planned;
mod unprotect;
mod unset;
mod untaint;

pub use accept::Accept;
pub use accept_renaming_keys::AcceptRenamingKeys;
pub use accept_via_provider::AcceptViaProvider;
pub use adopt::Adopt;
pub use apply::Apply;
pub use configure::{CodeChange, Configure};
pub use end_pending::{EndPending, PendingEnd};
pub use forget::Forget;
pub use ignore::{Ignore, Unignore};
pub(super) use import::ImportRefusal;
pub use import::{Import, ImportItem};
pub use mend::Mend;
pub(super) use mend::{Cure, retyped};
pub use mend_stack::MendStack;
pub use protect::Protect;
pub use rebind::{NewId, Rebind};
pub use relocate::Move;
pub use restore::Restore;
pub use set::Set;
pub use store_planned::{PlannedValues, StorePlanned};
pub use unprotect::Unprotect;
pub use unset::Unset;
pub use untaint::Untaint;

/// What every operation's file needs.
mod prelude {
    pub(super) use crate::hint::{Hint, Hinted, Notice};
    pub(super) use crate::repair::outcome::it_or_them;
    pub(super) use crate::repair::planner::left_out;
    pub(super) use crate::repair::pulumi::Program;
    pub(super) use crate::repair::terraform::{Draft, NoBlock};
    pub(super) use crate::repair::{
        CodeChanges, CodeContext, Exporting, Note, Operation, Planner, Refusal, Repair, Source, Step, Stop,
        toolchain_of,
    };
    pub(super) use crate::state::{Address, Edit, Resource, State};
}
