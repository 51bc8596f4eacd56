//! The inspect layer.
