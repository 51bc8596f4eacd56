//! What was asked of a tenant and what it answered, with no I/O.
//!
//! Pure code reads a tenant through [`Answers`]. Where an answer is not there yet it stops with [`Halt::Pending`];
//! `live` fetches what is needed and runs the code again.

mod answers;
mod listing;
mod request;
pub mod service;

pub use answers::{Answer, Answers, Failure, FailureKind, Halt, gather};
pub use listing::{Listed, Listing, id_in};
pub use request::{Form, Membership, Need, Request, Tenant};
pub use service::{IdForm, PulumiPackage, Service, TenantSetting};
