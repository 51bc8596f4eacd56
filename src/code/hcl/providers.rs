//! The root module's providers: the literal arguments of their blocks, and the lock file.

use std::collections::HashMap;
use std::path::Path;

use hcl_edit::structure::Block;
use indexmap::IndexMap;

use super::file::{BOM, module_file_names};
use super::literal::{literal, text_argument};
use crate::code::ProjectFiles;
use crate::value::{Value, scalar_text};

/// Each provider block's name, its alias, and those of its arguments that are literals. A nested block's
/// arguments have dotted names, and a list is joined with commas.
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
            add_literals(block, "", arguments);
            arguments.remove("alias");
        }
    }
    providers.into_iter().map(|((name, alias), arguments)| (name, alias, arguments)).collect()
}

/// The source address of each provider in the lock file, with its version.
pub fn locked_providers(files: &dyn ProjectFiles) -> Vec<(String, Option<String>)> {
    let bytes = files.read(Path::new(".terraform.lock.hcl")).unwrap_or_default();
    let body =
        hcl_edit::parser::parse_body(String::from_utf8_lossy(&bytes).trim_start_matches(BOM)).unwrap_or_default();
    let entry = |block: &Block| Some((block.labels.first()?.as_str().to_owned(), text_argument(block, "version")));
    body.get_blocks("provider").filter_map(entry).collect()
}

fn add_literals(block: &Block, prefix: &str, arguments: &mut HashMap<String, String>) {
    for attribute in block.body.attributes() {
        let name = format!("{prefix}{}", attribute.key.as_str());
        // An expression in an override file hides the literal that it overrides.
        match literal(&attribute.value).as_ref().and_then(joined_text) {
            Some(text) => arguments.insert(name, text),
            None => arguments.remove(&name),
        };
    }
    for nested in block.body.blocks() {
        add_literals(nested, &format!("{prefix}{}.", nested.ident.as_str()), arguments);
    }
}

fn joined_text(value: &Value) -> Option<String> {
    match value {
        Value::Array(items) => Some(items.iter().map(scalar_text).collect::<Option<Vec<_>>>()?.join(",")),
        other => scalar_text(other).map(str::to_owned),
    }
}
