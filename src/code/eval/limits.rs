//! Bounds on time, memory and stack. Past one of them, a value is unknown and says which.

use std::fmt;

/// A step is one expression, or a few elements or bytes that a function handles.
pub const MAX_STEPS: usize = 30_000_000;
pub const MAX_INSTANCES: usize = 250_000;
pub const MAX_FILE_BYTES: usize = 16 << 20;
/// How many expressions may wait for each other, through locals, variables and outputs.
pub const MAX_EXPRESSION_DEPTH: usize = 4_000;
pub const MAX_VALUE_DEPTH: usize = 400;
/// In elements, where [`BYTES_PER_ELEMENT`] bytes of text count as one.
pub const MAX_VALUE_SIZE: usize = 8_000_000;
pub const BYTES_PER_ELEMENT: usize = 16;
pub const MAX_TEXT_BYTES: usize = 32 << 20;
pub const MAX_MODULE_DEPTH: usize = 32;
pub const MAX_MODULE_CALLS: usize = 10_000;
pub const MAX_FOLDERS_SEARCHED: usize = 10_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    Steps,
    Instances,
    Depth,
    Size,
    Modules,
    Folders,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Steps => write!(f, "the code takes more than {MAX_STEPS} steps to evaluate"),
            Self::Instances => write!(f, "the code declares more than {MAX_INSTANCES} instances"),
            Self::Depth => f.write_str("a value or a chain of references nests too deeply"),
            Self::Size => {
                write!(f, "a value has over {MAX_VALUE_SIZE} elements or {} MiB of text", MAX_TEXT_BYTES >> 20)
            }
            Self::Modules => {
                write!(f, "modules nest over {MAX_MODULE_DEPTH} deep, or have over {MAX_MODULE_CALLS} calls")
            }
            Self::Folders => write!(f, "a fileset covers more than {MAX_FOLDERS_SEARCHED} folders"),
        }
    }
}

/// Runs `work` with enough stack for the parsers and for a walk through the deepest value allowed.
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(6 << 20, 24 << 20, work)
}
