//! Renames and removes blocks, without harm to what refers to them or to other workspaces that share the code.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::path::PathBuf;

use super::configuration::{Module, ParsedBlock};
use super::file::line_breaks;
use super::generate::removed_block;
use super::index::{BlockId, FolderId, Topic};
use super::moved::{Move, WrittenStep, addresses_in};
use super::references::{Symbol, references_in};
use super::splice::{Splices, span_of};
use super::{CodeError, Configuration, Place};
use crate::state::terraform::{ModuleStep, TerraformAddress, quote};

/// A block to rename.
#[derive(Clone, Copy)]
pub enum Renamable<'r> {
    Resource(&'r TerraformAddress),
    /// The call that is the last of these steps. The tool needs a new `init` afterwards.
    ModuleCall(&'r [ModuleStep]),
}

/// Files of the module that could not be read, and may still use the old name.
pub type Unsearched = Vec<PathBuf>;

/// A block that names a resource or module call, and the spans that end in that name.
type Usage = (ParsedBlock, Vec<Range<usize>>);

/// Renames whose references are still to be changed. One block may refer to thousands of them, and is edited once.
#[derive(Default)]
struct PendingReferences {
    new_names: HashMap<(FolderId, Symbol), String>,
    renamed_to: HashSet<(FolderId, Symbol)>,
    blocks: BTreeMap<BlockId, Module>,
}

impl Configuration {
    /// Renames each block and every reference to it, and adds a `moved` block to its module. A rename that is refused
    /// leaves no trace.
    pub fn rename_all(&mut self, renames: &[(Renamable, &str)]) -> Vec<Result<Unsearched, CodeError>> {
        let all = self.atomically(|edited| {
            let (mut pending, mut outcomes) = (PendingReferences::default(), Vec::new());
            for (block, name) in renames {
                let (module, old) = match edited.find_renamable(*block) {
                    Ok(found) => found,
                    Err(obstacle) => {
                        outcomes.push(Err(obstacle));
                        continue;
                    }
                };
                if pending.renamed_to.contains(&(module.folder, old.clone())) {
                    edited.rename_references(std::mem::take(&mut pending))?;
                }
                outcomes.push(edited.atomically(|edited| edited.rename_block(module, old, name, &mut pending)));
            }
            edited.rename_references(pending).map(|()| outcomes)
        });
        all.unwrap_or_else(|obstacle| vec![Err(obstacle); renames.len()])
    }

    fn find_renamable(&self, block: Renamable) -> Result<(Module, Symbol), CodeError> {
        match block {
            Renamable::Resource(address) if address.is_data => {
                let problem = "statemend does not rename a data source".to_owned();
                Err(CodeError::ByHand { place: self.place_of(address)?, problem })
            }
            Renamable::Resource(address) => {
                self.place_of(address)?;
                Ok((self.module(&address.module)?, Symbol::new(&address.type_name, &address.name)))
            }
            Renamable::ModuleCall(steps) => {
                let (call, caller) = steps.split_last().ok_or(CodeError::NoConfiguration)?;
                Ok((self.module(caller)?, Symbol::new("module", &call.name)))
            }
        }
    }

    fn rename_block(
        &mut self,
        module: Module,
        old: Symbol,
        name: &str,
        pending: &mut PendingReferences,
    ) -> Result<Unsearched, CodeError> {
        let (own, new) = (self.blocks_with(module, &old.header()), Symbol::new(&old.kind, name));
        let first = *own.first().ok_or_else(|| CodeError::NoModule(old.to_string()))?;
        if let Some(taken) = self.blocks_with(module, &new.header()).first() {
            let place = self.start_of(&self.parse(module, *taken)?);
            return Err(CodeError::Refused(format!("{place} already declares {new}")));
        }
        let step = Move::new(vec![(old.clone(), None)], vec![(new.clone(), None)]);
        self.check_history(module, &step)?;
        let (unsearched, referring) = (self.unsearched_files(module, &old)?, self.referring_blocks(module, &old));
        for (id, offset) in &referring {
            // Counting lines is slow in a long block, so it is done only for the message.
            let file = &self.files[id.file];
            file.check_editable(1).or_else(|_| file.check_editable(self.place_in(*id, *offset).line))?;
        }
        for (parsed, spans) in self.imports_of(module, &old) {
            let mut splices = self.splices(&parsed);
            spans.into_iter().try_for_each(|span| self.rename_at(&parsed, &mut splices, span, &old, name))?;
            self.apply(&parsed, splices)?;
        }
        for id in own {
            let parsed = self.parse(module, id)?;
            let mut splices = self.splices(&parsed);
            parsed.block.labels.last().iter().for_each(|label| splices.replace(span_of(*label), &quote(name)));
            self.apply(&parsed, splices)?;
        }
        self.add_move(module, &step, Some(first.file))?;
        pending.blocks.extend(referring.into_iter().map(|(id, _)| (id, module)));
        pending.new_names.insert((module.folder, old), name.to_owned());
        pending.renamed_to.insert((module.folder, new));
        Ok(unsearched)
    }

    fn rename_references(&mut self, pending: PendingReferences) -> Result<(), CodeError> {
        for (id, module) in pending.blocks {
            let parsed = self.parse(module, id)?;
            let mut splices = self.splices(&parsed);
            for (old, span) in references_in(&parsed.block) {
                if let Some(name) = pending.new_names.get(&(module.folder, old.clone())) {
                    self.rename_at(&parsed, &mut splices, span, &old, name)?;
                }
            }
            self.apply(&parsed, splices)?;
        }
        Ok(())
    }

    fn rename_at(
        &self,
        parsed: &ParsedBlock,
        splices: &mut Splices,
        span: Range<usize>,
        old: &Symbol,
        name: &str,
    ) -> Result<(), CodeError> {
        let Some(at) = parsed.section.text.get(span.clone()).and_then(|text| text.rfind(&old.name)) else {
            let problem = format!("statemend cannot rename this reference to {old}");
            return Err(CodeError::ByHand { place: self.start_of(parsed), problem });
        };
        splices.replace(span.start + at..span.start + at + old.name.len(), name);
        Ok(())
    }

    /// A chain of plain renames can be rearranged to move back along it. Any other `moved` or `removed` block about the
    /// new name, or about a name between it and the old one, would become invalid or change its meaning.
    fn check_history(&self, module: Module, step: &Move) -> Result<(), CodeError> {
        for symbol in self.chain(module, &step.to).iter().filter_map(|end| end.last_symbol()) {
            for (parsed, _) in self.addressing_blocks(module, symbol) {
                let is_rename = Move::of_block(&parsed.block).is_some_and(|found| found.is_rename());
                if !is_rename && !parsed.block.has_ident("import") {
                    let problem = format!(
                        "this block is about {symbol}, and conflicts with a rename to {}; it can be removed once every \
                         workspace has applied it",
                        step.to
                    );
                    return Err(CodeError::ByHand { place: self.start_of(&parsed), problem });
                }
            }
        }
        Ok(())
    }

    /// Terraform rejects a block for a resource that was moved away or removed.
    pub(super) fn check_declarable(&self, module: Module, symbol: &Symbol) -> Result<(), CodeError> {
        for (parsed, _) in self.addressing_blocks(module, symbol) {
            let is_source = |steps: &Vec<WrittenStep>| steps.last().is_some_and(|step| step.symbol == *symbol);
            if !parsed.block.has_ident("import") && addresses_in(&parsed.block).first().is_some_and(is_source) {
                let problem = format!("this block says that {symbol} is gone, so it cannot be declared again");
                return Err(CodeError::ByHand { place: self.start_of(&parsed), problem });
            }
        }
        Ok(())
    }

    /// Replaces a resource's block with a `removed` block, so that other workspaces forget their objects too instead of
    /// destroying them. Fails while something refers to the resource.
    pub fn remove_resource(&mut self, address: &TerraformAddress) -> Result<(), CodeError> {
        let declared = self.deciding_block(address, |_| false)?;
        let (module, symbol) = (declared.module, Symbol::new(&address.type_name, &address.name));
        if address.is_data {
            let problem = "statemend does not remove a data source".to_owned();
            return Err(CodeError::ByHand { place: self.start_of(&declared), problem });
        }
        self.unsearched_files(module, &symbol)?;
        let own = self.blocks_with(module, &symbol.header());
        let imports =
            self.imports_of(module, &symbol).into_iter().map(|(parsed, _)| (parsed.id, span_of(&parsed.block).start));
        let mut users = self.referring_blocks(module, &symbol).into_iter().chain(imports);
        if let Some((id, offset)) = users.find(|(id, _)| !own.contains(id)) {
            let problem = format!("this still refers to {}", address.block());
            return Err(CodeError::ByHand { place: self.place_in(id, offset), problem });
        }
        self.atomically(|edited| {
            for id in own.iter().skip(1) {
                edited.remove_block(&edited.parse(module, *id)?)?;
            }
            let mut splices = edited.splices(&declared);
            let local = TerraformAddress { module: Vec::new(), ..address.clone() };
            splices.replace(span_of(&declared.block), removed_block(&local).trim_end());
            edited.apply(&declared, splices).map(drop)
        })
    }

    /// The blocks of its module that refer to a symbol, each with the offset of its first reference.
    fn referring_blocks(&self, module: Module, symbol: &Symbol) -> Vec<(BlockId, usize)> {
        let candidates = self.index.find(&Topic::Reference(module.folder, symbol.clone())).into_iter();
        candidates.filter_map(|id| Some((id, self.section(id)?.first_reference_to(symbol)?))).collect()
    }

    fn imports_of(&self, module: Module, symbol: &Symbol) -> Vec<Usage> {
        let mut blocks = self.addressing_blocks(module, symbol);
        blocks.retain(|(parsed, _)| parsed.block.has_ident("import"));
        blocks
    }

    fn place_in(&self, id: BlockId, offset: usize) -> Place {
        self.files[id.file].place(self.section(id).map_or(1, |section| section.line_at(offset)))
    }

    /// The `import`, `moved` and `removed` blocks, in `module` or its callers, with an address that goes through a symbol.
    fn addressing_blocks(&self, module: Module, symbol: &Symbol) -> Vec<Usage> {
        let mut usages = Vec::new();
        for id in self.index.find(&Topic::AddressStep(symbol.clone())) {
            let holder = Module { folder: self.files[id.file].folder, is_downloaded: false };
            let Ok(parsed) = self.parse(holder, id) else { continue };
            let mut spans = Vec::new();
            for steps in addresses_in(&parsed.block) {
                let mut inside = Ok(holder);
                for step in steps {
                    let Ok(current) = inside else { break };
                    if current.folder == module.folder && step.symbol == *symbol {
                        spans.push(step.name_span);
                    }
                    inside = self.called_module(current, &[&step.symbol.name]);
                }
            }
            if !spans.is_empty() {
                usages.push((parsed, spans));
            }
        }
        usages
    }

    /// The module's files that have no text to search. Fails if a file that is not parsed as HCL seems to use the symbol.
    fn unsearched_files(&self, module: Module, symbol: &Symbol) -> Result<Vec<PathBuf>, CodeError> {
        let (reference, mut unsearched) = (symbol.to_string(), Vec::new());
        for file in self.folders[module.folder].unindexed.iter().map(|id| &self.files[*id]) {
            let Some(text) = file.original_text() else {
                unsearched.push(file.path.to_path_buf());
                continue;
            };
            let goes_on = |rest: &str| rest.starts_with(|next: char| next.is_alphanumeric() || "_-".contains(next));
            if let Some((at, _)) = text.match_indices(&reference).find(|(at, it)| !goes_on(&text[at + it.len()..])) {
                file.check_editable(line_breaks(&text[..at]) + 1)?;
            }
        }
        Ok(unsearched)
    }
}
