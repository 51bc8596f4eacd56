//! The binary on Pulumi stacks.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod backends;
mod incident;
mod repairs;
mod world;
