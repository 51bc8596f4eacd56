//! The repair layer.
