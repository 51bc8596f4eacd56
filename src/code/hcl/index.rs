//! Finds blocks by what they declare or refer to, without a pass over the files.

use hcl_edit::structure::Block;
use rpds::{HashTrieMapSync, ListSync};

use super::moved::{Move, MoveEnd, addresses_in};
use super::references::{Symbol, references_in};

/// A position in the configuration's list of folders.
pub(super) type FolderId = usize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct BlockId {
    pub file: usize,
    pub section: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Topic {
    /// The block has this kind and these labels.
    Header(FolderId, Vec<String>),
    /// An expression in the block refers to this resource or module call.
    Reference(FolderId, Symbol),
    /// An `import`, `moved` or `removed` block, in any module, has this as a step of an address.
    AddressStep(Symbol),
    MovedFrom(FolderId, MoveEnd),
    MovedTo(FolderId, MoveEnd),
}

pub(super) fn topics_of(folder: FolderId, header: &[String], block: &Block) -> Vec<Topic> {
    let mut topics = Vec::new();
    if header.len() > 1 {
        topics.push(Topic::Header(folder, header.to_vec()));
    }
    topics.extend(references_in(block).into_iter().map(|(symbol, _)| Topic::Reference(folder, symbol)));
    topics.extend(addresses_in(block).into_iter().flatten().map(|step| Topic::AddressStep(step.symbol)));
    if let Some(Move { from, to }) = Move::of_block(block) {
        topics.extend([Topic::MovedFrom(folder, from), Topic::MovedTo(folder, to)]);
    }
    topics
}

/// Entries are never removed, so a block that is found may have changed since: the caller checks each one.
#[derive(Clone, Default)]
pub(super) struct Index(HashTrieMapSync<Topic, ListSync<BlockId>>);

impl Index {
    pub fn add(&mut self, block: BlockId, topics: Vec<Topic>) {
        for topic in topics {
            match self.0.get(&topic) {
                Some(blocks) if blocks.first() == Some(&block) => {}
                Some(blocks) => self.0.insert_mut(topic, blocks.push_front(block)),
                None => self.0.insert_mut(topic, ListSync::new_sync().push_front(block)),
            }
        }
    }

    /// In the order of the files.
    pub fn find(&self, topic: &Topic) -> Vec<BlockId> {
        let mut blocks: Vec<BlockId> = self.0.get(topic).into_iter().flatten().copied().collect();
        blocks.sort_unstable();
        blocks.dedup();
        blocks
    }
}
