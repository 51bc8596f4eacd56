//! The user's own programs, run as child processes. Every call blocks.

mod error;
pub mod platform;
pub mod preview;
pub mod process;
pub mod pulumi;
mod scratch;
pub mod signals;
pub mod terraform;
pub mod terragrunt;

pub use error::ToolError;
pub use process::{Cancel, Upload};
pub use scratch::Overlay;
pub use terraform::Terraform;
