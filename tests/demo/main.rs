//! Drives the real binary against `statemend demo --serve`.
#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
pub mod support;

mod browsing;
mod findings;
mod incidents;
mod serving;
