//! Small tables beside the items, so that a key which concerns all of them need not visit each one.
//!
//! Each is made on first use, and holds until the items change.

use std::cell::OnceCell;
use std::hash::Hash;
use std::sync::Arc;

use indexmap::IndexSet;

use super::search_index::SearchIndex;
use super::{Category, Item, ItemKey, Items};
use crate::report::Counted;

#[derive(Default)]
pub(super) struct Indexes {
    order: OnceCell<Vec<usize>>,
    keys: OnceCell<Arc<[ItemKey]>>,
    traits: OnceCell<Vec<Traits>>,
    sorts: OnceCell<Vec<usize>>,
    types: OnceCell<Classes<String>>,
    modules: OnceCell<Classes<String>>,
    search: OnceCell<SearchIndex>,
}

/// What a heading counts of an item.
#[derive(Clone, Copy)]
pub struct Traits {
    pub category: Category,
    /// `None` until it has been compared.
    pub counted: Option<Counted>,
    pub is_security: bool,
    pub is_staged: bool,
    pub is_reverted: bool,
}

pub struct Classes<Name> {
    pub names: IndexSet<Name>,
    /// For each item, the position of its class among the names.
    pub of_item: Vec<usize>,
}

impl Items {
    /// The positions of the items, worst first.
    pub fn order(&self) -> &[usize] {
        self.indexes.order.get_or_init(|| {
            // Resources keep the state's order. Unmanaged objects arrive in any order, so they are sorted by name.
            let keys = self.all.values().map(|item| (item.rank, item.is_unmanaged().then_some(&item.search.names)));
            let mut order: Vec<_> = keys.zip(0..).collect();
            order.sort();
            order.into_iter().map(|(_, at)| at).collect()
        })
    }

    /// What is at each position now. It can be kept, to find those items again after a change.
    pub fn keys(&self) -> &Arc<[ItemKey]> {
        self.indexes.keys.get_or_init(|| self.all.keys().cloned().collect())
    }

    pub fn traits(&self) -> &[Traits] {
        let traits = |item: &Item| Traits {
            category: item.rank.category,
            counted: item.is_checked().then(|| Counted::of(&item.finding)),
            is_security: item.is_security,
            is_staged: item.is_staged,
            is_reverted: item.is_reverted,
        };
        self.indexes.traits.get_or_init(|| self.all.values().map(traits).collect())
    }

    /// For each item, a small number that it shares with those of the same [`Item::sort`].
    pub fn sorts(&self) -> &[usize] {
        self.indexes.sorts.get_or_init(|| self.classes(Item::sort).of_item)
    }

    pub fn types(&self) -> &Classes<String> {
        self.indexes.types.get_or_init(|| self.classes(|item| item.finding.type_name.clone()))
    }

    pub fn modules(&self) -> &Classes<String> {
        self.indexes.modules.get_or_init(|| self.classes(Item::module))
    }

    pub fn search_index(&self) -> &SearchIndex {
        self.indexes.search.get_or_init(|| SearchIndex::of(self.order().iter().map(|at| (*at, &self.all[*at].search))))
    }

    /// Makes them all now, so that no key has to wait for one.
    pub fn make_indexes(&self) {
        let _ = (self.keys(), self.traits(), self.sorts(), self.types(), self.modules(), self.search_index());
    }

    fn classes<Name: Eq + Hash>(&self, name_of: impl Fn(&Item) -> Name) -> Classes<Name> {
        let mut names = IndexSet::new();
        let of_item = self.all.values().map(|item| names.insert_full(name_of(item)).0).collect();
        Classes { names, of_item }
    }
}
