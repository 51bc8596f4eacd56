//! The via_provider use case.
