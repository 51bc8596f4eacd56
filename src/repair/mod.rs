//! Repairs: what an operator asks for, the edits to state and code that this comes to, and whether they are valid.
//!
//! Each file in `operations` is one whole repair. The other files are what several of them share.

mod assign;
mod cascade;
mod file;
mod issue;
mod operation;
mod operations;
mod outcome;
mod planner;
mod preview;
mod pulumi;
mod settings;
mod terraform;
mod toolchain;
mod validate;

pub use file::RepairFile;
pub use issue::{Prescription, StateIssue};
pub use operation::{Operation, ProviderJob, Source};
pub use operations::*;
pub use outcome::{Note, Refusal, Repair, RuleEdit};
pub use planner::{Cancelled, Inspecting, Planner, Progress, Step, Stop};
pub use preview::{Preview, PreviewSign, preview};
pub use settings::{SETTINGS_FILE, Settings};
pub use terraform::issues_of_entries;
pub use toolchain::{CodeChanges, CodeContext, Exported, Exporting, ProjectCode, toolchain_of};
pub use validate::apply_checked;

#[cfg(test)]
mod every_type_tests;
#[cfg(test)]
mod restore_tests;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
