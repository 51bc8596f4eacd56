//! Drives the real binary against small projects and a tenant on loopback.

#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
pub mod support;

mod adoption;
mod batches;
mod code;
mod faults;
mod formats;
mod log;
mod manual;
mod project;
mod properties;
mod reading;
mod repairs;
mod rescue;
mod roots;
mod saved_files;
mod secrets;
mod security;
mod since;
mod snapshots;
mod tenant;
mod tenants;
