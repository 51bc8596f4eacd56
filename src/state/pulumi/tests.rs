//! Reading and editing stacks.
