//! The user's own programs, run as child processes. Every call blocks, and can be cancelled from another thread.

mod error;
pub mod platform;
pub mod process;
pub mod pulumi;
mod scratch;
pub mod terraform;

pub use error::ToolError;
pub use process::Cancel;
pub use scratch::Overlay;
pub use terraform::Terraform;
