//! The literal arguments of the root module's provider blocks.

use std::collections::HashMap;
use std::path::Path;

use indexmap::IndexMap;

use super::file::{BOM, module_file_names};
use super::literal::text_argument;
use crate::code::ProjectFiles;

/// Each provider block's name, its alias, and those of its arguments that are literals.
///
/// Every command needs this, so it parses only the files that could have such a block, and loads no module.
pub fn provider_arguments(
    files: &dyn ProjectFiles,
    is_opentofu: bool,
) -> Vec<(String, Option<String>, HashMap<String, String>)> {
    let mut providers: IndexMap<(String, Option<String>), HashMap<String, String>> = IndexMap::new();
    for name in module_file_names(files.list(Path::new("")), is_opentofu) {
        let Ok(bytes) = files.read(Path::new(&name)) else { continue };
        if memchr::memmem::find(&bytes, b"provider").is_none() {
            continue;
        }
        let text = String::from_utf8_lossy(&bytes);
        let Ok(body) = hcl_edit::parser::parse_body(text.trim_start_matches(BOM)) else { continue };
        for block in body.get_blocks("provider") {
            let Some(name) = block.labels.first() else { continue };
            let arguments = providers.entry((name.as_str().to_owned(), text_argument(block, "alias"))).or_default();
            for key in block.body.attributes().map(|attribute| attribute.key.as_str()).filter(|key| *key != "alias") {
                // An expression in an override file hides the literal that it overrides.
                match text_argument(block, key) {
                    Some(text) => arguments.insert(key.to_owned(), text),
                    None => arguments.remove(key),
                };
            }
        }
    }
    providers.into_iter().map(|((name, alias), arguments)| (name, alias, arguments)).collect()
}
