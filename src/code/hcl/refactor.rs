//! Renames and removes blocks, without harm to what refers to them or to other workspaces that share the code.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use super::configuration::{Module, ParsedBlock};
use super::file::line_breaks;
use super::generate::removed_block;
use super::index::{BlockId, Topic};
use super::moved::{Move, WrittenStep, addresses_in};
use super::references::{Symbol, references_in};
use super::splice::span_of;
use super::{CodeError, Configuration, Place};
use crate::state::terraform::{ModuleStep, TerraformAddress, quote};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Renamed {
    /// The `moved` block that other workspaces follow. `None` for a block that has one already.
    pub moved: Option<Place>,
    /// Files of the module that could not be read, and may still use the old name.
    pub unsearched: Vec<PathBuf>,
}

/// A block that names a resource or module call, and the spans that end in that name.
type Usage = (ParsedBlock, Vec<Range<usize>>);

impl Configuration {
    /// Renames a resource block and every reference to it, and adds a `moved` block to its module.
    pub fn rename(&mut self, address: &TerraformAddress, name: &str) -> Result<Renamed, CodeError> {
        let parsed = self.deciding_block(address, |_| false)?;
        if address.is_data {
            let problem = "statemend does not rename a data source".to_owned();
            return Err(CodeError::ByHand { place: self.start_of(&parsed), problem });
        }
        self.atomically(|edited| edited.rename_block(&parsed, &Symbol::new(&address.type_name, &address.name), name))
    }

    /// The same for the module call that is the last of `steps`. The tool needs a new `init` afterwards.
    pub fn rename_module(&mut self, steps: &[ModuleStep], name: &str) -> Result<Renamed, CodeError> {
        let (call, caller) = steps.split_last().ok_or(CodeError::NoConfiguration)?;
        let (module, symbol) = (self.module(caller)?, Symbol::new("module", &call.name));
        let first = self.blocks_with(module, &symbol.header()).first().copied();
        let parsed = self.parse(module, first.ok_or_else(|| CodeError::NoModule(symbol.to_string()))?)?;
        self.atomically(|edited| edited.rename_block(&parsed, &symbol, name))
    }

    fn rename_block(&mut self, declared: &ParsedBlock, old: &Symbol, name: &str) -> Result<Renamed, CodeError> {
        let (module, new) = (declared.module, Symbol::new(&old.kind, name));
        if let Some(taken) = self.blocks_with(module, &new.header()).first() {
            let place = self.start_of(&self.parse(module, *taken)?);
            return Err(CodeError::Refused(format!("{place} already declares {new}")));
        }
        let step = Move::new(vec![(old.clone(), None)], vec![(new, None)]);
        self.check_history(module, &step)?;
        let unsearched = self.unsearched_files(module, old)?;
        let mut usages = self.usages(module, old);
        for id in self.blocks_with(module, &old.header()) {
            usages.entry(id).or_insert((self.parse(module, id)?, Vec::new()));
        }
        for (parsed, spans) in usages.into_values() {
            let mut splices = self.splices(&parsed);
            for span in spans {
                let found = parsed.section.text.get(span.clone()).and_then(|text| text.rfind(&old.name));
                let problem = format!("statemend cannot rename this reference to {old}");
                let at = found.ok_or_else(|| CodeError::ByHand { place: self.start_of(&parsed), problem })?;
                splices.replace(span.start + at..span.start + at + old.name.len(), name);
            }
            if let Some(label) = parsed.block.labels.last()
                && parsed.module.folder == module.folder
                && parsed.section.header == old.header()
            {
                splices.replace(span_of(label), &quote(name));
            }
            self.apply(&parsed, splices)?;
        }
        Ok(Renamed { moved: self.add_move(module, &step, Some(declared.id.file))?, unsearched })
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
        for (parsed, spans) in self.usages(module, &symbol).values() {
            if let Some(span) = spans.first()
                && !own.contains(&parsed.id)
            {
                let problem = format!("this still refers to {}", address.block());
                return Err(CodeError::ByHand { place: self.place(parsed, span.start), problem });
            }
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

    /// The blocks of its module that refer to a symbol, and the `import` blocks of any module that target it.
    fn usages(&self, module: Module, symbol: &Symbol) -> BTreeMap<BlockId, Usage> {
        let mut usages = BTreeMap::new();
        for id in self.index.find(&Topic::Reference(module.folder, symbol.clone())) {
            let Ok(parsed) = self.parse(module, id) else { continue };
            let found = references_in(&parsed.block).into_iter().filter(|(found, _)| found == symbol);
            let spans = found.map(|(_, span)| span).collect();
            usages.insert(id, (parsed, spans));
        }
        for (parsed, spans) in self.addressing_blocks(module, symbol) {
            if parsed.block.has_ident("import") {
                usages.entry(parsed.id).or_insert((parsed, spans));
            }
        }
        usages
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
