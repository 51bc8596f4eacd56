//! Renames and removes resource blocks, minding what refers to them.

use std::ops::Range;

use hcl_edit::expr::{Traversal, TraversalOperator};
use hcl_edit::visit::{self, Visit};

use super::configuration::Declaration;
use super::file::Section;
use super::splice::span_of;
use super::{CodeError, Configuration, Place};
use crate::state::terraform::{TerraformAddress, quote};

/// A block, and the span of a resource's name in each of its references to that resource.
type Use = (Declaration, Vec<Range<usize>>);

impl Configuration {
    /// Gives a block another name within its module, in each reference to it too.
    pub fn rename(&mut self, address: &TerraformAddress, name: &str) -> Result<(), CodeError> {
        self.deciding(address, |_| false)?;
        let mut renamed = self.clone();
        for (declaration, references) in self.uses(address)? {
            let mut splices = self.splices(&declaration);
            references.into_iter().for_each(|span| splices.replace(span, name));
            if let Some(label) = declaration.block.labels.get(1).filter(|_| declares(&declaration, address)) {
                splices.replace(span_of(label), &quote(name));
            }
            renamed.apply(&declaration, splices)?;
        }
        *self = renamed;
        Ok(())
    }

    /// Takes a block out, with the comment just above it, unless something still refers to it.
    pub fn remove_resource(&mut self, address: &TerraformAddress) -> Result<(), CodeError> {
        let place = self.place_of(address)?;
        if self.deciding(address, |_| false)?.module.is_downloaded {
            return Err(CodeError::Downloaded(place));
        }
        let uses = self.uses(address)?;
        let offset = |(user, spans): &Use| Some(self.place(user, spans.first()?.start));
        if let Some(place) = uses.iter().filter(|(user, _)| !declares(user, address)).find_map(offset) {
            return Err(CodeError::ByHand { place, problem: format!("this still refers to {}", address.block()) });
        }
        for (declaration, _) in uses.iter().filter(|(user, _)| declares(user, address)) {
            let above = &declaration.section.text[..span_of(&declaration.block).start];
            let kept = above_its_comment(above, declaration.at == 0);
            self.put(declaration, Section::new(Vec::new(), kept.to_owned()));
        }
        Ok(())
    }

    /// The blocks of its module that declare or refer to a resource.
    fn uses(&self, address: &TerraformAddress) -> Result<Vec<Use>, CodeError> {
        let module = self.module(&address.module)?;
        let folder = self.folder(&module);
        folder.problem().map_or(Ok(()), Err)?;
        let mut uses = Vec::new();
        for (position, file) in folder.files.iter().enumerate() {
            if file.is_json && file.text().contains(&format!("{}.{}", address.type_name, address.name)) {
                return Err(CodeError::Json(Place { file: file.path.clone(), line: 1 }));
            }
            let may_use = |section: &Section| {
                !section.header.is_empty()
                    && section.text.contains(&address.type_name)
                    && section.text.contains(&address.name)
            };
            for (at, _) in file.sections.iter().enumerate().filter(|(_, section)| may_use(section)) {
                let declaration = self.declaration(&module, position, at)?;
                let mut finder = Finder { address, found: Vec::new() };
                // What a `moved` block takes from is history.
                match declaration.block.body.get_attribute("to").filter(|_| declaration.block.has_ident("moved")) {
                    Some(target) => finder.visit_attr(target),
                    None => finder.visit_block(&declaration.block),
                }
                let name = |span: Range<usize>| {
                    let start = span.start + declaration.section.text.get(span)?.find(&address.name)?;
                    Some(start..start + address.name.len())
                };
                let spans = finder.found.into_iter().filter_map(name).collect();
                uses.push((declaration, spans));
            }
        }
        Ok(uses)
    }
}

fn declares(declaration: &Declaration, address: &TerraformAddress) -> bool {
    declaration.section.header == ["resource", &address.type_name, &address.name]
}

/// What stays of the text between two blocks when the second goes.
fn above_its_comment(above: &str, starts_file: bool) -> &str {
    let is_comment = |line: &&str| line.trim_start().starts_with('#') || line.trim_start().starts_with("//");
    let above = above.trim_end_matches([' ', '\t']);
    // The first line is the end of the previous block's, and a comment that opens a file is about the file.
    let own = above.split_inclusive('\n').skip(1).collect::<Vec<_>>().into_iter().rev().take_while(is_comment);
    let kept = &above[..above.len() - own.map(str::len).sum::<usize>()];
    if starts_file && kept.lines().next_back().is_some_and(|line| is_comment(&line)) { above } else { kept }.trim_end()
}

struct Finder<'a> {
    address: &'a TerraformAddress,
    found: Vec<Range<usize>>,
}

impl Visit for Finder<'_> {
    fn visit_traversal(&mut self, traversal: &Traversal) {
        let is_of_type = traversal.expr.as_variable().is_some_and(|root| root.as_str() == self.address.type_name);
        if let Some(first) = traversal.operators.first().filter(|_| is_of_type)
            && matches!(first.value(), TraversalOperator::GetAttr(name) if name.as_str() == self.address.name)
        {
            self.found.push(span_of(first));
        }
        visit::visit_traversal(self, traversal);
    }
}
