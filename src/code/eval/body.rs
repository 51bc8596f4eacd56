//! A block's arguments as one object, in which nested and `dynamic` blocks are lists of objects.

use std::sync::Arc;

use super::evaluator::{Evaluator, Scope};
use super::expand::iterator;
use super::origin::{Form, Origin};
use super::source::Span;
use super::syntax::{Block, Body};
use super::traced::{Data, ListKind, MapKind, Member, Traced};
use super::unknown::{Outcome, Stop};

impl Evaluator<'_> {
    pub(super) fn block_value(&mut self, body: &Body, span: &Span, scope: Scope) -> Traced {
        self.arguments(body, scope).traced(Origin::new(Some(span.clone()), Form::Block))
    }

    fn arguments(&mut self, body: &Body, scope: Scope) -> Data {
        let mut members = Vec::with_capacity(body.attributes.len());
        for attribute in &body.attributes {
            let value = self.value_or_unknown(&attribute.value, scope);
            members.push(Member {
                name: Arc::clone(&attribute.name),
                name_origin: attribute.name_origin.clone(),
                value,
            });
        }
        let mut blocks: Vec<&Block> = body.blocks.iter().map(|block| &**block).collect();
        blocks.sort_by_key(|block| block.argument_name());
        for group in blocks.chunk_by(|left, right| left.argument_name() == right.argument_name()) {
            let (mut items, mut collections) = (Vec::new(), Vec::new());
            let added = group.iter().try_for_each(|block| {
                self.add_blocks(block, scope, &mut items, &mut collections).map_err(|stop| stop.at(Some(&block.span)))
            });
            let data =
                added.map_or_else(|stop| Data::Unknown(stop.into_unknown()), |()| Data::list(ListKind::Tuple, items));
            let origin = Origin::new(Some(group[0].span.clone()), Form::Blocks { collections });
            members.push(Member::new(Arc::clone(group[0].argument_name()), data.traced(origin)));
        }
        Data::map(MapKind::Object, members)
    }

    fn add_blocks(
        &mut self,
        block: &Block,
        scope: Scope,
        items: &mut Vec<Traced>,
        collections: &mut Vec<Traced>,
    ) -> Outcome<()> {
        self.spend(1)?;
        if *block.kind != *"dynamic" {
            items.push(self.block_value(&block.body, &block.span, scope));
            return Ok(());
        }
        let (Some(for_each), Some(content)) =
            (block.body.attribute("for_each"), block.body.blocks_of("content").next())
        else {
            return Err(Stop::error("a dynamic block needs for_each and content"));
        };
        let name = block.body.attribute("iterator").and_then(|name| name.keyword()).unwrap_or(block.argument_name());
        let collection = self.value_or_unknown(for_each, scope);
        collections.push(collection.clone());
        for (key, element) in collection.entries()? {
            self.spend(4)?;
            let arguments =
                scope.with(name, &iterator(key, element.clone()), |scope| self.arguments(&content.body, scope));
            let origin = Origin::new(Some(content.span.clone()), Form::Dynamic { element });
            items.push(arguments.traced(origin).sensitive_if(collection.is_sensitive));
        }
        Ok(())
    }
}
