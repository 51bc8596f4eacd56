//! The history use case.
