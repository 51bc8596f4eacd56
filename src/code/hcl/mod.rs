//! Terraform's and OpenTofu's configuration language.
//!
//! The parser is used only to find spans. An edit splices the original text, because printing a parsed file again would
//! alter its line endings, escapes and heredocs.

mod align;

mod configuration;
mod edits;
mod error;
mod file;
mod generate;
mod index;
mod lifecycle;
mod literal;
mod mentions;
mod moved;
mod pins;
mod providers;
mod refactor;
mod references;
mod render;
mod scaffold;
mod splice;
mod variables;

pub use configuration::{BlockKey, Configuration, MODULE_MANIFEST};
pub use error::{CodeError, Place};
pub use generate::{NewBlock, References, import_block, moved_block, removed_block};
pub use pins::{InstanceKey, TableSite};
pub use providers::{locked_providers, provider_arguments};
pub use refactor::Renamable;
pub use scaffold::Argument;
pub use variables::EXAMPLE_FILE;
pub(super) use {
    align::realigned,
    file::{BOM, line_ending},
    generate::{Writer, blocks_in, fields_of, is_stated},
    literal::{key_text, literal},
    mentions::{is_opaque_id, is_whole_id},
    render::{Body, Code, INDENT, aligned_lines, key},
    splice::{Splices, span_of},
};

#[cfg(test)]
mod every_type_tests;
#[cfg(test)]
mod import_tests;
#[cfg(test)]
mod refactor_tests;
#[cfg(test)]
mod tests;
