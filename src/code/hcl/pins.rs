//! Edits that leave every value as it is, and so make room for pinning one.

use std::ops::Range;

use hcl_edit::expr::{Traversal, TraversalOperator};
use hcl_edit::structure::Block;
use hcl_edit::visit::{self, Visit};

use super::configuration::Module;
use super::index::BlockId;
use super::literal::literal;
use super::render::{Body, Code};
use super::splice::{Splices, span_of};
use super::{CodeError, Configuration};
use crate::state::terraform::TerraformAddress;
use crate::value::Value;

/// An argument that is to take its value from a table, with one entry for each instance or nested block.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct TableSite {
    pub argument: String,
    /// What tells the instances apart, if there are several.
    pub instance_key: Option<InstanceKey>,
    /// The nested blocks that have the argument, and the argument that tells those apart.
    pub nested: Option<(String, String)>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum InstanceKey {
    EachKey,
    CountIndex,
    /// The expression of this argument.
    Argument(String),
}

impl Configuration {
    /// Makes an argument that is absent or a literal read `try(local.TABLE[KEY], what it was)`, and adds the empty table.
    pub fn add_table(&mut self, address: &TerraformAddress, site: &TableSite) -> Result<(), CodeError> {
        let parsed = self.deciding_block(address, |_| false)?;
        let refusal = || CodeError::ByHand {
            place: self.start_of(&parsed),
            problem: format!("`{}` cannot be given a value for each instance here", site.argument),
        };
        let source_of = |block: &Block, name: &str| {
            let text = &parsed.section.text[span_of(&block.body.get_attribute(name)?.value)];
            (!text.contains('\n')).then(|| text.to_owned())
        };
        let outer = match &site.instance_key {
            None => None,
            Some(InstanceKey::EachKey) => Some("each.key".to_owned()),
            Some(InstanceKey::CountIndex) => Some("count.index".to_owned()),
            Some(InstanceKey::Argument(name)) => Some(source_of(&parsed.block, name).ok_or_else(refusal)?),
        };
        let holders: Vec<(&Block, Option<String>)> = match &site.nested {
            None => vec![(&parsed.block, None)],
            Some((name, key)) => {
                let keyed = nested_bodies(&parsed.block, name).map(|block| Some((block, Some(source_of(block, key)?))));
                keyed.collect::<Option<_>>().ok_or_else(refusal)?
            }
        };
        let table = self.unused_name(parsed.module, &format!("{}_{}", address.name, site.argument));
        let mut splices = self.splices(&parsed);
        for (block, inner) in holders {
            let key = match (&outer, &inner) {
                (Some(outer), Some(inner)) => format!("\"${{{outer}}}/${{{inner}}}\""),
                (Some(only), None) | (None, Some(only)) => only.clone(),
                (None, None) => return Err(refusal()),
            };
            let lookup = |otherwise: &str| Code::Inline(format!("try(local.{table}[{key}], {otherwise})"));
            match block.body.get_attribute(&site.argument).map(|argument| &argument.value) {
                None => splices.add_to_block(block, &Body::of([(site.argument.as_str(), lookup("null"))])),
                Some(old) if literal(old).is_some() && !parsed.section.text[span_of(old)].contains('\n') => {
                    splices.replace_value(span_of(old), &lookup(&parsed.section.text[span_of(old)]));
                }
                Some(_) => return Err(refusal()),
            }
        }
        let locals = Body::of([(table.as_str(), Code::Object(Vec::new()))]).render("locals", "");
        self.atomically(|edited| {
            edited.apply(&parsed, splices)?;
            edited.append(parsed.module, &locals, Some(parsed.id.file)).map(drop)
        })
    }

    /// Writes a value in place of each `data.TYPE.NAME.attribute` in the data source's module.
    pub fn replace_lookup(
        &mut self,
        source: &TerraformAddress,
        attribute: &str,
        value: &Value,
    ) -> Result<(), CodeError> {
        let (module, place) = (self.module(&source.module)?, self.place_of(source)?);
        let (prefix, code) = (format!("data.{}.{}", source.type_name, source.name), Code::of_json(value).on_one_line());
        let users = self.blocks_mentioning(module, &prefix);
        self.atomically(|edited| {
            let mut has_replaced = false;
            for id in users {
                let parsed = edited.parse(module, id)?;
                let mut finder =
                    LookupFinder { names: [&source.type_name, &source.name, attribute], found: Vec::new() };
                finder.visit_block(&parsed.block);
                let mut splices: Splices = edited.splices(&parsed);
                finder.found.into_iter().for_each(|span| splices.replace(span, &code));
                has_replaced |= edited.apply(&parsed, splices)?;
            }
            let problem = format!("nothing names `{prefix}.{attribute}` directly");
            if has_replaced { Ok(()) } else { Err(CodeError::ByHand { place, problem }) }
        })
    }

    fn unused_name(&self, module: Module, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while !self.blocks_mentioning(module, &name).is_empty() {
            name += "_pinned";
        }
        name
    }

    fn blocks_mentioning(&self, module: Module, text: &str) -> Vec<BlockId> {
        let ids = self.folders[module.folder]
            .files
            .iter()
            .flat_map(|file| (0..self.files[*file].sections.len()).map(|section| BlockId { file: *file, section }));
        ids.filter(|id| self.section(*id).is_some_and(|it| !it.header.is_empty() && it.text.contains(text))).collect()
    }
}

/// The bodies that make the nested blocks of one name: the blocks themselves, or a `dynamic` block's `content`.
fn nested_bodies<'b>(resource: &'b Block, name: &'b str) -> impl Iterator<Item = &'b Block> {
    let dynamic =
        resource.body.get_blocks("dynamic").filter(move |it| it.labels.first().is_some_and(|it| it.as_str() == name));
    resource.body.get_blocks(name).chain(dynamic.flat_map(|block| block.body.get_blocks("content")))
}

struct LookupFinder<'n> {
    /// The steps after `data`.
    names: [&'n str; 3],
    found: Vec<Range<usize>>,
}

impl Visit for LookupFinder<'_> {
    fn visit_traversal(&mut self, traversal: &Traversal) {
        let is_step = |(at, name): (usize, &&str)| matches!(traversal.operators.get(at).map(|it| it.value()), Some(TraversalOperator::GetAttr(own)) if own.as_str() == *name);
        if traversal.expr.as_variable().is_some_and(|root| root.as_str() == "data")
            && self.names.iter().enumerate().all(is_step)
        {
            self.found.push(span_of(traversal).start..span_of(&traversal.operators[2]).end);
        }
        visit::visit_traversal(self, traversal);
    }
}
