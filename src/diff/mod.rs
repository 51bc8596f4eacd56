//! The diff layer.
