//! Everything about one resource or object: its attributes side by side, its raw forms, and what uses it.

mod raw;
mod sides;
mod table;
mod uses;

pub use raw::{raw_response, raw_state, reveal, secret_attributes};
pub use sides::attribute_table;
pub use table::{AttributeRow, AttributeTable};
pub use uses::{Use, holding, log_subject, uses};
