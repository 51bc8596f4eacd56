//! The few ways in which a configuration's text changes, and the record of those changes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::align::alignment;
use super::configuration::{Module, ParsedBlock, ROOT, home_kind};
use super::file::{ModuleFile, Section, line_ending, parse_block};
use super::index::{BlockId, topics_of};
use super::splice::{Splices, span_of};
use super::{CodeError, Configuration, Place};
use crate::code::{FileEdit, FileError, FolderEntry};

/// Where new blocks go, unless a file already has blocks of their kind.
const NEW_FILE: &str = "statemend.tf";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Changed {
    File(PathBuf),
    Block(BlockId),
}

impl Configuration {
    /// Every file that differs from what was loaded.
    pub fn edits(&self) -> Vec<FileEdit> {
        let mut edits = Vec::new();
        for path in self.edited.keys() {
            let before = self.cache.read(path).ok().map(|loaded| loaded.text);
            if let Ok(after) = self.text(path)
                && before.as_ref() != Some(&after)
            {
                let (before, after) = (before.as_deref().map(str::to_owned), after.to_string());
                edits.push(FileEdit { path: path.clone(), before, after, first_line: 1 });
            }
        }
        edits
    }

    /// What has changed since `earlier`, of which this is an edited clone. The edits hold only the changed blocks, so
    /// they are for showing and not for writing.
    pub fn edits_since(&self, earlier: &Self) -> Vec<FileEdit> {
        let count = self.journal.len().saturating_sub(earlier.journal.len());
        let mut edits = Vec::new();
        let changes: BTreeSet<&Changed> = self.journal.iter().take(count).collect();
        for change in &changes {
            let id = match change {
                Changed::Block(id) if changes.contains(&Changed::File(self.files[id.file].path.to_path_buf())) => {
                    continue;
                }
                Changed::Block(id) => id,
                Changed::File(path) => {
                    let [before, after] = [earlier, self].map(|side| side.text(path).ok().map(|text| text.to_string()));
                    edits.push(FileEdit {
                        path: path.clone(),
                        before,
                        after: after.unwrap_or_default(),
                        first_line: 1,
                    });
                    continue;
                }
            };
            let Some(after) = self.section(*id) else { continue };
            let before = earlier.section(*id).map(|section| section.text.clone()).unwrap_or_default();
            edits.push(FileEdit {
                path: self.files[id.file].path.to_path_buf(),
                before: if id.file < earlier.files.len() { Some(before) } else { None },
                after: after.text.clone(),
                first_line: after.first_line,
            });
        }
        edits.retain(|edit| edit.before.as_ref() != Some(&edit.after));
        edits
    }

    /// Runs an edit of several steps, and keeps none of them if one fails.
    pub fn atomically<T, E>(&mut self, edit: impl FnOnce(&mut Self) -> Result<T, E>) -> Result<T, E> {
        let mut edited = self.clone();
        let result = edit(&mut edited)?;
        *self = edited;
        Ok(result)
    }

    /// Gives any file a new text. A module's file has to parse.
    pub(in crate::code) fn replace_text(&mut self, path: &Path, text: &str) -> Result<(), CodeError> {
        let mut kept_text = Some(text.into());
        if let Some(file) = self.file_ids.get(path).copied() {
            self.files[file].check_editable(1)?;
            let sections = self.files[file].cut(text)?;
            let old = std::mem::take(&mut self.files[file].sections);
            for (at, (section, mut topics)) in sections.into_iter().enumerate() {
                if old.get(at).is_some_and(|old| old.text == section.text) {
                    topics.clear();
                }
                self.push_section(file, section, topics);
            }
            kept_text = None;
        }
        self.edited.insert_mut(path.to_owned(), kept_text);
        self.journal.push_front_mut(Changed::File(path.to_owned()));
        Ok(())
    }

    /// Adds lines to a file that is no part of a module, and creates the file if need be. Each call copies the file.
    pub fn append_lines(&mut self, path: &Path, lines: &str) -> Result<(), CodeError> {
        let place = || Place { file: path.to_owned(), line: 1 };
        let mut text = match self.text(path) {
            Ok(_) if !self.is_utf8(path) => return Err(CodeError::NotUtf8(place())),
            Ok(text) => text.to_string(),
            Err(FileError::NotFound) => String::new(),
            Err(error) => return Err(CodeError::ByHand { place: place(), problem: error.to_string() }),
        };
        let ending = line_ending(&text);
        if !text.is_empty() && !text.ends_with('\n') {
            text += ending;
        }
        self.replace_text(path, &(text + &lines.replace('\n', ending)))
    }

    /// The files of a folder that edits have made or changed.
    pub(super) fn edited_files_in(&self, folder: &Path) -> impl Iterator<Item = FolderEntry> {
        let paths = self.edited.keys().filter(move |path| path.parent() == Some(folder));
        paths.filter_map(|path| Some(FolderEntry { name: path.file_name()?.to_str()?.to_owned(), is_folder: false }))
    }

    pub(super) fn splices<'p>(&self, parsed: &'p ParsedBlock) -> Splices<'p> {
        Splices::new(&parsed.section.text, self.files[parsed.id.file].line_ending())
    }

    /// Makes the splices, provided that the result still parses. Returns whether there were any.
    pub(super) fn apply(&mut self, parsed: &ParsedBlock, splices: Splices) -> Result<bool, CodeError> {
        if splices.is_empty() {
            return Ok(false);
        }
        let place = self.editable_start(parsed)?;
        let was_aligned = alignment(&parsed.section.text, &parsed.block).is_empty();
        let edited = splices.finish().and_then(|text| {
            let block = parse_block(&text)?;
            Some((if was_aligned { alignment(&text, &block).finish()? } else { text }, block))
        });
        let problem = "the block is laid out in a way that statemend cannot edit safely".to_owned();
        let (text, block) = edited.ok_or(CodeError::ByHand { place, problem })?;
        let section = Section::of_block(&block, text, parsed.section.first_line);
        self.index.add(parsed.id, topics_of(parsed.module.folder, &section.header, &block));
        self.replace_section(parsed.id, section);
        Ok(true)
    }

    /// Removes a top-level block and the blank lines above it. Comments above it stay.
    pub(super) fn remove_block(&mut self, parsed: &ParsedBlock) -> Result<(), CodeError> {
        self.editable_start(parsed)?;
        let above = parsed.section.text[..span_of(&parsed.block).start].trim_end();
        let ending = if above.is_empty() { "" } else { self.files[parsed.id.file].line_ending() };
        let (text, first_line) = (format!("{above}{ending}"), parsed.section.first_line);
        self.replace_section(parsed.id, Section { text, first_line, ..Section::default() });
        Ok(())
    }

    /// Adds a top-level block to a module: beside others of its kind, or else to the file `fallback`, or a new one.
    pub(super) fn append(&mut self, module: Module, text: &str, fallback: Option<usize>) -> Result<Place, CodeError> {
        self.add_block(module, NEW_FILE, text, |edited, kind| edited.home_of(module, kind).or(fallback))
    }

    /// Adds a top-level block to a module: beside others of its kind, or else to the file with this name.
    pub(super) fn append_in(&mut self, module: Module, name: &str, text: &str) -> Result<Place, CodeError> {
        self.add_block(module, name, text, |edited, kind| edited.home_of(module, kind))
    }

    /// Adds a top-level block to the end of one of the root module's files, which need not exist.
    pub fn append_to_root(&mut self, name: &str, text: &str) -> Result<Place, CodeError> {
        self.add_block(ROOT, name, text, |_, _| None)
    }

    fn home_of(&self, module: Module, kind: &str) -> Option<usize> {
        self.homes.get(&(module.folder, kind.to_owned())).copied()
    }

    /// `choose` is given the block's kind. Where it chooses no file, the block goes into the one called `name`.
    fn add_block(
        &mut self,
        module: Module,
        name: &str,
        text: &str,
        choose: impl FnOnce(&Self, &str) -> Option<usize>,
    ) -> Result<Place, CodeError> {
        let new_path = self.folders[module.folder].path.join(name);
        if module.is_downloaded {
            return Err(CodeError::Downloaded(Place { file: new_path, line: 1 }));
        }
        let too_deep = || CodeError::Refused("the block nests too deeply to be checked; write it by hand".to_owned());
        let block = parse_block(text).ok_or_else(too_deep)?;
        let mut section = Section::of_block(&block, String::new(), 1);
        let chosen = choose(self, home_kind(&section.header).unwrap_or_default());
        let file = match chosen.or_else(|| self.file_ids.get(&new_path).copied()) {
            Some(file) => file,
            // OpenTofu skips NAME.tf beside NAME.tofu.
            None if !matches!(self.cache.read(&new_path), Err(FileError::NotFound)) => {
                let problem = "the name is taken by something that the tool does not read".to_owned();
                return Err(CodeError::ByHand { place: Place { file: new_path, line: 1 }, problem });
            }
            None => self.add_file(ModuleFile::new(new_path, module.folder, None)),
        };
        let holder = &self.files[file];
        (section.text, section.first_line) = (holder.appended_text(text), holder.last_line());
        let place = holder.place(section.line_at(section.text.len() - section.text.trim_start().len()));
        holder.check_editable(place.line)?;
        let topics = topics_of(module.folder, &section.header, &block);
        let id = self.push_section(file, section, topics);
        self.record(id);
        Ok(place)
    }

    /// Where the block starts, if it may be edited.
    fn editable_start(&self, parsed: &ParsedBlock) -> Result<Place, CodeError> {
        let place = self.start_of(parsed);
        if parsed.module.is_downloaded {
            return Err(CodeError::Downloaded(place));
        }
        self.files[parsed.id.file].check_editable(place.line)?;
        Ok(place)
    }

    fn replace_section(&mut self, id: BlockId, section: Section) {
        self.files[id.file].sections.set_mut(id.section, Arc::new(section));
        self.record(id);
    }

    fn record(&mut self, id: BlockId) {
        self.edited.insert_mut(self.files[id.file].path.to_path_buf(), None);
        self.journal.push_front_mut(Changed::Block(id));
    }
}
