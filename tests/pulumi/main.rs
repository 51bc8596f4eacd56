//! The binary on Pulumi stacks.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod backends;
mod incident;
#[cfg(unix)]
mod real;
mod repairs;
mod world;
