//! The configuration's side of a repair: generated code, and edits that leave the rest of a file as it was.

pub mod eval;
mod file_edit;
mod files;
pub mod hcl;
pub mod pulumi;

pub use file_edit::FileEdit;
pub use files::{Content, FolderEntry, MAX_FILE_BYTES, ProjectFiles};

#[cfg(test)]
pub mod testing;
