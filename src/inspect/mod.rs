//! State against live: findings, candidates for lost IDs, references, and objects that no state holds.

mod advice;
mod candidates;
mod conflicts;
mod examine;
mod finding;
mod importable;
mod inventory;
mod natural_key;
mod pulumi;
mod references;
mod secrets;
mod unmanaged;

pub use advice::WrongTenant;
pub use candidates::{Match, Wanted};
pub use examine::{Examined, Inspector};
pub use finding::{Candidate, Finding, Status, Warning, WarningKind};
pub use importable::object_of_type;
pub use inventory::{Inventory, Managed};
pub use natural_key::NaturalKey;
pub use references::{Mention, Reference, mentions};
pub use secrets::{mask_for, secrets_of};
pub use unmanaged::Search;

#[cfg(test)]
pub mod samples;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
