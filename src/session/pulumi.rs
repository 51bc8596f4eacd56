//! The pulumi use case.
