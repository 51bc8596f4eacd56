//! Makes changes to a file's text, in its own syntax and style.

mod brackets;
mod csv;
mod hcl;
mod json;
mod yaml;

use std::rc::Rc;

use super::change::{Change, FileChanges};
use super::layout::Layout;
use crate::code::eval::Syntax;
use crate::code::hcl::{Splices, line_ending};

/// The file after the changes. `None` if two of them overlap, or one cannot be written in this syntax.
pub(super) fn edited_text<'c>(layout: &Rc<Layout>, changes: impl IntoIterator<Item = &'c Change>) -> Option<String> {
    let changes = FileChanges::gather(layout, changes);
    let mut splices = Splices::new(layout.text(), line_ending(layout.text()));
    for (range, text) in &changes.overwritten {
        splices.overwrite(range.clone(), text);
    }
    let text = match layout.file.syntax {
        Syntax::Hcl => hcl::write(layout, &changes, splices)?,
        Syntax::Json => json::write(layout, &changes, splices)?,
        Syntax::Yaml => yaml::write(layout, &changes, splices)?,
        Syntax::Csv => csv::write(layout, &changes, splices)?,
        Syntax::Text => splices.finish()?,
    };
    Some(format!("{}{text}", &layout.file.file.text[..layout.skipped]))
}

/// Text that a template passes through unchanged.
pub(super) fn escape_template(text: &str) -> String {
    text.replace("${", "$${").replace("%{", "%%{")
}

/// New text for a data file, which may be read through `templatefile`.
fn escaped_for(layout: &Layout, text: String) -> String {
    if layout.file.is_template { escape_template(&text) } else { text }
}
