//! The explain use case.
