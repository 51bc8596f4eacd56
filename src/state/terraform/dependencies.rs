//! Keeps `dependencies` lists right while instances move between blocks, since they decide the order of destruction.
//!
//! A block is an address without any keys, which is how those lists name what an instance depends on.

use std::collections::{BTreeSet, HashMap};

use super::read;
use crate::state::{Address, State};

/// Objects are numbered as in [`super::editor`]: the state's own first, and then the inserted ones.
#[derive(Default)]
pub struct DependencyGraph {
    objects: Vec<ObjectNode>,
    blocks: HashMap<String, BlockNode>,
    blocks_created: usize,
}

struct ObjectNode {
    /// `None` once it is removed, or if its address does not parse.
    block: Option<String>,
    depends_on: BTreeSet<String>,
    is_changed: bool,
}

struct BlockNode {
    /// A block that a move empties is dropped, and gets a new ID if it is used again.
    id: usize,
    instance_count: usize,
    /// The objects that depend on it. This only grows, so it may hold repeats and former dependents.
    dependents: Vec<usize>,
    /// For each block that instances moved to, by ID: how many of `dependents` have been updated for that. Without
    /// this, each of a resource's instances would visit all the resource's dependents again.
    updated: HashMap<usize, usize>,
}

fn block_of(address: &Address) -> Option<String> {
    Some(address.terraform().ok()?.block().to_string())
}

impl DependencyGraph {
    pub fn of(state: &State) -> Self {
        let mut graph = Self::default();
        for object in state.objects() {
            graph.add(&object.address, read::dependencies(&object.stored).into_iter().collect());
        }
        graph
    }

    pub fn depends_on(&self, object: usize) -> &BTreeSet<String> {
        &self.objects[object].depends_on
    }

    /// The objects whose lists must be written back.
    pub fn changed(&self) -> impl Iterator<Item = (usize, &BTreeSet<String>)> {
        let changed = self.objects.iter().enumerate().filter(|(_, node)| node.is_changed);
        changed.map(|(object, node)| (object, &node.depends_on))
    }

    /// Adds an object, under the next number.
    pub fn add(&mut self, address: &Address, depends_on: BTreeSet<String>) {
        self.objects.push(ObjectNode { block: None, depends_on, is_changed: false });
        self.attach(self.objects.len() - 1, address);
    }

    pub fn attach(&mut self, object: usize, address: &Address) {
        let block = block_of(address);
        if let Some(block) = &block {
            self.block(block).instance_count += 1;
        }
        let depends_on = std::mem::take(&mut self.objects[object].depends_on);
        for dependency in &depends_on {
            self.block(dependency).dependents.push(object);
        }
        (self.objects[object].block, self.objects[object].depends_on) = (block, depends_on);
    }

    pub fn detach(&mut self, object: usize) {
        if let Some(block) = self.objects[object].block.take() {
            self.block(&block).instance_count -= 1;
        }
    }

    /// After an instance moved: whatever depends on its old block now depends on its new one as well, and no longer on
    /// the old one if that is empty.
    pub fn follow_move(&mut self, old: &str, new: &str) {
        if old == new {
            return;
        }
        let new_id = self.block(new).id;
        let source = self.block(old);
        let is_emptied = source.instance_count == 0;
        let done = source.updated.insert(new_id, source.dependents.len()).unwrap_or(0);
        let dependents = source.dependents[if is_emptied { 0 } else { done }..].to_vec();
        if is_emptied {
            self.blocks.remove(old);
        }
        for object in dependents {
            let node = &mut self.objects[object];
            if !node.depends_on.contains(old) {
                continue;
            }
            node.is_changed = true;
            if is_emptied {
                node.depends_on.remove(old);
            }
            if node.block.as_deref() == Some(new) {
                node.depends_on.remove(new);
            } else if node.depends_on.insert(new.to_owned()) {
                self.block(new).dependents.push(object);
            }
        }
    }

    fn block(&mut self, name: &str) -> &mut BlockNode {
        self.blocks.entry(name.to_owned()).or_insert_with(|| {
            self.blocks_created += 1;
            BlockNode { id: self.blocks_created, instance_count: 0, dependents: Vec::new(), updated: HashMap::new() }
        })
    }
}
