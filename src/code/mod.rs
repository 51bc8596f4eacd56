//! The code layer.
