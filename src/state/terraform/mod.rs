//! Format 4 of Terraform and OpenTofu.

mod address;
mod dynamic;
mod marks;
mod patch;
mod placement;
mod provider;
mod read;
mod validate;

pub use address::{Key, ModuleStep, TerraformAddress, is_identifier, quote};
pub(super) use patch::{entry, patch, with_serial};
pub(super) use placement::moves;
pub(super) use provider::provider_for;
pub use provider::{OPENTOFU_HOST, is_opentofu};
pub(super) use read::{Spans, parse};
pub(super) use validate::problems;

#[cfg(test)]
mod tests;
