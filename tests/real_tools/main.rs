//! The binary against the real Terraform, OpenTofu, Terragrunt and their servers, with `plan -detailed-exitcode` as the judge.
//!
//! Run them with `STATEMEND_TEST_TOOLS=PREFIX cargo test --test real_tools -- --ignored`, after `.ci/install-tools PREFIX`.
#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

/// Turns each `fn name(tool: Tool)` into the tests `name::terraform` and `name::opentofu`.
macro_rules! for_both_tools {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[test]
            #[ignore = "needs the tools in STATEMEND_TEST_TOOLS"]
            fn terraform() {
                super::$name(crate::harness::Tool::Terraform);
            }

            #[test]
            #[ignore = "needs the tools in STATEMEND_TEST_TOOLS"]
            fn opentofu() {
                super::$name(crate::harness::Tool::OpenTofu);
            }
        }
    )+};
}

mod backends;
mod broken;
pub mod code;
mod explain;
mod harness;
mod http;
mod local_files;
mod providers;
mod rescue;
mod s3;
mod servers;
mod stand_in;
mod terragrunt;
mod wrappers;
