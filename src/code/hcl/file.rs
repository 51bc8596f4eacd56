//! One file of the configuration, cut into its top-level blocks so that an edit parses only the block it touches.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hcl_edit::Span;
use hcl_edit::structure::Block;

use super::{CodeError, Content, MAX_FILE_BYTES, Place};
use crate::code::FileEdit;
use crate::value::Value;

const BOM: &str = "\u{feff}";

#[derive(Clone)]
pub(super) struct File {
    pub path: PathBuf,
    /// `None` for a file that an edit made.
    original: Option<Arc<str>>,
    pub is_json: bool,
    pub sections: Vec<Arc<Section>>,
    /// What follows the last block. All of a file that has no blocks to edit.
    tail: Arc<str>,
    pub problem: Option<CodeError>,
}

/// A top-level block, with the comments and blank lines before it.
pub(super) struct Section {
    /// The block's kind, then its labels.
    pub header: Vec<String>,
    pub text: String,
    line_breaks: usize,
}

impl Section {
    pub fn new(header: Vec<String>, text: String) -> Arc<Self> {
        Arc::new(Self { header, line_breaks: line_breaks(&text), text })
    }

    /// The block, with spans that count from the start of this section's text.
    pub fn parse(&self) -> Option<Block> {
        parse_block(&self.text)
    }
}

pub(super) fn parse_block(text: &str) -> Option<Block> {
    hcl_edit::parser::parse_body(text).ok()?.into_blocks().next()
}

pub(super) fn header_of(block: &Block) -> Vec<String> {
    let labels = block.labels.iter().map(|label| label.as_str());
    [block.ident.as_str()].into_iter().chain(labels).map(str::to_owned).collect()
}

fn line_breaks(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

impl File {
    pub fn empty(path: PathBuf) -> Self {
        Self { path, original: None, is_json: false, sections: Vec::new(), tail: "".into(), problem: None }
    }

    pub fn read(path: PathBuf, content: Content) -> Self {
        let mut file = Self { original: Some("".into()), ..Self::empty(path) };
        if let Err((line, problem)) = content.map_err(|problem| (1, problem)).and_then(|bytes| file.fill(bytes)) {
            file.problem = Some(CodeError::Unreadable { place: Place { file: file.path.clone(), line }, problem });
        }
        file
    }

    fn fill(&mut self, bytes: Vec<u8>) -> Result<(), (usize, String)> {
        if bytes.len() > MAX_FILE_BYTES {
            return Err((1, "it is larger than 16 MiB".to_owned()));
        }
        let whole: Arc<str> = String::from_utf8(bytes).map_err(|_| (1, "it is not UTF-8".to_owned()))?.into();
        let text = whole.strip_prefix(BOM).unwrap_or(&whole);
        (self.original, self.tail) = (Some(Arc::clone(&whole)), text.into());
        if is_variables(&self.path) {
            return Ok(());
        }
        if has_extension(&self.path, "json") {
            self.is_json = true;
            let document = serde_json::from_str(text).map_err(|error| (error.line(), "it is not JSON".to_owned()))?;
            self.sections = json_headers(&document).into_iter().map(|it| Section::new(it, String::new())).collect();
            return Ok(());
        }
        let body = hcl_edit::parser::parse_body(text);
        let body = body.map_err(|error| (error.location().line(), error.message().to_owned()))?;
        let mut start = 0;
        for block in body.blocks() {
            let end = block.span().map_or(start, |span| span.end);
            self.sections.push(Section::new(header_of(block), text[start..end].to_owned()));
            start = end;
        }
        self.tail = text[start..].into();
        Ok(())
    }

    /// Its blocks are merged into those of the other files, and win.
    pub fn is_override(&self) -> bool {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let stem = name.trim_end_matches(".json").rsplit_once('.').map_or("", |(stem, _)| stem);
        stem == "override" || stem.ends_with("_override")
    }

    pub fn line_ending(&self) -> &'static str {
        let first_line = self.original.as_deref().and_then(|text| text.split_once('\n'));
        if first_line.is_some_and(|(line, _)| line.ends_with('\r')) { "\r\n" } else { "\n" }
    }

    pub fn place(&self, section: usize, offset: usize) -> Place {
        let before: usize = self.sections.iter().take(section).map(|section| section.line_breaks).sum();
        let within = self.sections.get(section).and_then(|section| section.text.get(..offset)).unwrap_or_default();
        Place { file: self.path.clone(), line: before + line_breaks(within) + 1 }
    }

    /// Adds a block, written with `\n`, after a blank line.
    pub fn append(&mut self, header: Vec<String>, block: &str) {
        let ending = self.line_ending();
        let mut text = self.tail.to_string();
        if !(self.sections.is_empty() && text.is_empty()) {
            while !text.replace('\r', "").ends_with("\n\n") {
                text.push_str(ending);
            }
        }
        text.push_str(&block.trim_end().replace('\n', ending));
        self.sections.push(Section::new(header, text));
        self.tail = ending.into();
    }

    pub fn text(&self) -> String {
        let bom = if self.original.as_deref().is_some_and(|text| text.starts_with(BOM)) { BOM } else { "" };
        let sections = self.sections.iter().map(|section| section.text.as_str());
        [bom].into_iter().chain(sections).chain([&*self.tail]).collect()
    }

    pub fn edit(&self) -> Option<FileEdit> {
        let after = self.text();
        (self.original.as_deref() != Some(&after)).then(|| FileEdit {
            path: self.path.clone(),
            before: self.original.as_deref().map(str::to_owned),
            after,
        })
    }
}

pub(super) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found == extension)
}

pub(super) fn is_variables(path: &Path) -> bool {
    path.to_string_lossy().trim_end_matches(".json").ends_with(".tfvars")
}

/// What a `.tf.json` file declares. Each level is an object, or an array of them.
fn json_headers(document: &Value) -> Vec<Vec<String>> {
    fn entries(value: &Value) -> Vec<(&String, &Value)> {
        match value {
            Value::Array(items) => items.iter().flat_map(entries).collect(),
            other => other.as_object().into_iter().flatten().collect(),
        }
    }
    let mut headers = Vec::new();
    for (kind, blocks) in entries(document) {
        for (label, inner) in entries(blocks) {
            match kind.as_str() {
                "resource" | "data" => headers.extend(
                    entries(inner).into_iter().map(|(name, _)| vec![kind.clone(), label.clone(), name.clone()]),
                ),
                "module" | "variable" => headers.push(vec![kind.clone(), label.clone()]),
                _ => {}
            }
        }
    }
    headers
}
