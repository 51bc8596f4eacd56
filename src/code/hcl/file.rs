//! One file of a module, cut into its top-level blocks so that an edit parses only the block that it changes.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use hcl_edit::structure::Block;
use rpds::VectorSync;

use super::index::{FolderId, Topic, topics_of};
use super::literal::text_argument;
use super::references::{Symbol, references_in};
use super::splice::span_of;
use super::{CodeError, Place};
use crate::code::FolderEntry;
use crate::code::files::LoadedText;
use crate::value::Value;

pub(in crate::code) const BOM: &str = "\u{feff}";

#[derive(Clone)]
pub(super) struct ModuleFile {
    pub path: Arc<Path>,
    pub folder: FolderId,
    /// `None` for a file that an edit made, or that could not be read.
    pub original: Option<LoadedText>,
    /// Together they are the file's text after any byte order mark. In a JSON file they have only headers.
    pub sections: VectorSync<Arc<Section>>,
    /// Why its blocks are unknown.
    pub problem: Option<CodeError>,
}

/// Whole lines of a file: a top-level block with the comments and blank lines above it, or what follows the last block.
#[derive(Default)]
pub(super) struct Section {
    /// The block's kind, then its labels. Empty if there is no block.
    pub header: Vec<String>,
    pub text: String,
    /// As loaded. Edits above it do not change this, so it is the line that an editor shows until they are written.
    pub first_line: usize,
    /// The `source` of a module call.
    pub module_source: Option<String>,
    /// The offset of the first reference to each resource and module call. Worked out when first needed.
    pub references: OnceLock<HashMap<Symbol, usize>>,
}

impl Section {
    pub fn of_block(block: &Block, text: String, first_line: usize) -> Self {
        let labels = block.labels.iter().map(|label| label.as_str());
        let header = [block.ident.as_str()].into_iter().chain(labels).map(str::to_owned).collect();
        let module_source = if block.has_ident("module") { text_argument(block, "source") } else { None };
        Self { header, text, first_line, module_source, references: OnceLock::new() }
    }

    pub fn first_reference_to(&self, symbol: &Symbol) -> Option<usize> {
        let references = self.references.get_or_init(|| {
            let found = self.parse().map(|block| references_in(&block)).unwrap_or_default();
            found.into_iter().rev().map(|(symbol, span)| (symbol, span.start)).collect()
        });
        references.get(symbol).copied()
    }

    /// The block, with spans that count from the start of this section's text.
    pub fn parse(&self) -> Option<Block> {
        parse_block(&self.text)
    }

    pub fn line_at(&self, offset: usize) -> usize {
        self.first_line + line_breaks(self.text.get(..offset).unwrap_or_default())
    }
}

pub(super) fn parse_block(text: &str) -> Option<Block> {
    hcl_edit::parser::parse_body(text).ok()?.into_blocks().next()
}

pub(super) fn line_breaks(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

/// The line ending that a text uses, judged by its first line.
pub(in crate::code) fn line_ending(text: &str) -> &'static str {
    if text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r')) { "\r\n" } else { "\n" }
}

impl ModuleFile {
    pub fn new(path: PathBuf, folder: FolderId, original: Option<LoadedText>) -> Self {
        Self { path: path.into(), folder, original, sections: VectorSync::new_sync(), problem: None }
    }

    /// Cuts `text` into this file's sections, and gives what each is to be indexed under.
    pub fn cut(&self, text: &str) -> Result<Vec<(Section, Vec<Topic>)>, CodeError> {
        let text = text.strip_prefix(BOM).unwrap_or(text);
        let unreadable =
            |line, problem: &str| CodeError::Unreadable { place: self.place(line), problem: problem.into() };
        if self.is_json() {
            let document = serde_json::from_str(text).map_err(|error| unreadable(error.line(), "it is not JSON"))?;
            let indexed = |section: Section| {
                let topic = Topic::Header(self.folder, section.header.clone());
                (section, vec![topic])
            };
            return Ok(json_sections(&document).into_iter().map(indexed).collect());
        }
        let body = hcl_edit::parser::parse_body(text);
        let body = body.map_err(|error| unreadable(error.location().line(), error.message()))?;
        let (mut sections, mut start, mut first_line) = (Vec::new(), 0, 1);
        for block in body.blocks() {
            let end = end_of_last_line(text, span_of(block));
            let section = Section::of_block(block, text[start..end].to_owned(), first_line);
            (start, first_line) = (end, first_line + line_breaks(&section.text));
            let topics = topics_of(self.folder, &section.header, block);
            sections.push((section, topics));
        }
        sections.push((Section { text: text[start..].to_owned(), first_line, ..Section::default() }, Vec::new()));
        Ok(sections)
    }

    pub fn is_json(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "json")
    }

    pub fn is_override(&self) -> bool {
        is_override(&self.path.file_name().unwrap_or_default().to_string_lossy())
    }

    /// Why an edit at this line cannot be written, if it cannot.
    pub fn check_editable(&self, line: usize) -> Result<(), CodeError> {
        if let Some(problem) = &self.problem {
            Err(problem.clone())
        } else if self.is_json() {
            Err(CodeError::Json(self.place(line)))
        } else if self.original.as_ref().is_some_and(|original| !original.is_utf8) {
            Err(CodeError::NotUtf8(self.place(line)))
        } else {
            Ok(())
        }
    }

    pub fn original_text(&self) -> Option<&str> {
        self.original.as_ref().map(|original| &*original.text)
    }

    pub fn line_ending(&self) -> &'static str {
        line_ending(self.original_text().unwrap_or_default())
    }

    pub fn place(&self, line: usize) -> Place {
        Place { file: self.path.to_path_buf(), line }
    }

    /// The text of a section that adds `block`, which is written with `\n`, after a blank line.
    pub fn appended_text(&self, block: &str) -> String {
        let ending = self.line_ending();
        let bytes = self.sections.iter().rev().flat_map(|section| section.text.bytes().rev());
        let gap = match bytes.filter(|byte| *byte != b'\r').take(2).collect::<Vec<u8>>()[..] {
            [] | [b'\n', b'\n'] => 0,
            [b'\n', ..] => 1,
            _ => 2,
        };
        ending.repeat(gap) + &block.replace('\n', ending)
    }

    pub fn last_line(&self) -> usize {
        self.sections.last().map_or(1, |last| last.line_at(last.text.len()))
    }

    pub fn text(&self) -> String {
        let bom = if self.original_text().is_some_and(|text| text.starts_with(BOM)) { BOM } else { "" };
        [bom].into_iter().chain(self.sections.iter().map(|section| section.text.as_str())).collect()
    }
}

/// Past the line break that ends a block. A `/* */` comment after the block may run over several lines.
fn end_of_last_line(text: &str, block: Range<usize>) -> usize {
    let mut rest = text[block.end..].trim_start_matches([' ', '\t']);
    while let Some((_, after)) = rest.strip_prefix("/*").and_then(|comment| comment.split_once("*/")) {
        rest = after.trim_start_matches([' ', '\t']);
    }
    text.len() - rest.split_once('\n').map_or(0, |(_, after)| after.len())
}

/// An override file's blocks are merged into those of the other files, and take precedence.
fn is_override(name: &str) -> bool {
    let stem = name.trim_end_matches(".json").rsplit_once('.').map_or("", |(stem, _)| stem);
    stem == "override" || stem.ends_with("_override")
}

/// The names of the files that make up a module, in the order in which the tool merges them.
pub(super) fn module_file_names(entries: Vec<FolderEntry>, is_opentofu: bool) -> Vec<String> {
    let names: HashSet<String> = entries.into_iter().filter(|it| !it.is_folder).map(|entry| entry.name).collect();
    // OpenTofu reads NAME.tofu instead of NAME.tf. Terraform does not read it at all.
    let is_read = |name: &&String| {
        let (plain, json) = name.strip_suffix(".json").map_or((name.as_str(), ""), |plain| (plain, ".json"));
        match plain.strip_suffix(".tf") {
            _ if name.starts_with('.') => false,
            Some(stem) => !(is_opentofu && names.contains(&format!("{stem}.tofu{json}"))),
            None => is_opentofu && plain.ends_with(".tofu"),
        }
    };
    let mut read: Vec<String> = names.iter().filter(is_read).cloned().collect();
    read.sort_by_cached_key(|name| (is_override(name), name.clone()));
    read
}

/// What a `.tf.json` file declares. Each level is an object, or an array of objects.
fn json_sections(document: &Value) -> Vec<Section> {
    fn members(value: &Value) -> Vec<(&String, &Value)> {
        match value {
            Value::Array(items) => items.iter().flat_map(members).collect(),
            other => other.as_object().into_iter().flatten().collect(),
        }
    }
    let section = |header: &[&String], module_source| Section {
        header: header.iter().copied().cloned().collect(),
        first_line: 1,
        module_source,
        ..Section::default()
    };
    let mut sections = Vec::new();
    for (kind, blocks) in members(document) {
        for (label, inner) in members(blocks) {
            match kind.as_str() {
                "resource" | "data" => {
                    sections.extend(members(inner).into_iter().map(|(name, _)| section(&[kind, label, name], None)));
                }
                "module" => sections.push(section(&[kind, label], inner["source"].as_str().map(str::to_owned))),
                "variable" => sections.push(section(&[kind, label], None)),
                _ => {}
            }
        }
    }
    sections
}
