//! State against live: findings, candidates for lost IDs, references, and objects that no state holds.

mod adoption;
mod advice;
mod broken;
mod candidates;
mod code;
mod conflicts;
mod examine;
mod exemption;
mod finding;
mod forecast;
mod handle;
mod importable;
mod inventory;
mod log_trace;
mod naming;
mod natural_key;
mod owned_lists;
mod placing;
mod pulumi;
mod recent;
mod references;
mod relations;
mod second_opinion;
mod secrets;
mod security;
mod strays;
mod unmanaged;
mod unrefreshed;
mod wrong_tenant;

pub use adoption::{Addresses, import_order, resources_of};
pub use broken::{BrokenEntry, Flaw, FlawKind, Installation, broken_entries, is_same_object};
pub use candidates::{Match, Wanted};
pub use code::{CodeCell, CodeColumn, CodeFinding, CodeInspector, CodeKind, Declared};
pub use examine::{Examined, Inspector};
pub use exemption::Exemption;
pub use finding::{Candidate, Finding, FindingView, Status, Warning, WarningKind};
pub use handle::{Handle, LiveObject, ProjectId, Target};
pub use importable::object_of_type;
pub use inventory::{Inventory, Managed, providers_of, tenant_among};
pub use naming::Naming;
pub use natural_key::NaturalKey;
pub use placing::{Adoptee, FreeNames, place};
pub use pulumi::{CredentialSources, StaleCredential};
pub use recent::{Logged, has_more_own_reads};
pub use references::{Mention, Reference, mentions};
pub use second_opinion::ProviderReading;
pub use secrets::{collect_secrets, mask_for, secrets_in};
pub use unmanaged::{Search, Searched};
pub use wrong_tenant::{Sample, WrongTenant};

#[cfg(test)]
mod okta_tests;
#[cfg(test)]
pub mod samples;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
