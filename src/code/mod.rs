//! The configuration's side of a repair: generated code, and edits that leave the rest of a file as it was.

pub mod eval;
mod file_edit;
mod files;
pub mod hcl;
pub mod pulumi;
mod secrets;
pub mod source;

pub use eval::{FileError, FolderEntry};
pub use file_edit::FileEdit;
pub use files::{Content, MAX_FILE_BYTES, ProjectFiles};

#[cfg(test)]
pub mod testing;
