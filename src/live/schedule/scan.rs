//! Chooses between reading a list and reading its wanted members one by one.
//!
//! A list's length is unknown until it ends. So a scan continues only while its useless pages number fewer than the
//! single reads that it could still save. At worst that costs twice as many requests as the better choice.

use std::collections::HashMap;

use crate::live::paging::Pages;
use crate::tenant::{Listed, Membership, Request, id_in};

/// Fewer members than this are read one by one: a page is slower than one object, and its bucket is smaller.
pub const MIN_MEMBERS_FOR_A_LIST: usize = 4;
const MIN_MEMBERS_FOR_A_SHORT_LIST: usize = 2;

#[derive(Default)]
pub struct ListScan {
    pub pages: Pages,
    /// By the field that holds an item's ID. There is nearly always just one.
    indexes: HashMap<String, Index>,
    wanted: usize,
    /// Members read singly since the scan last gave up. Enough of them justify reading the list after all.
    read_singly: usize,
    /// Pages read, less the wanted members found on them.
    wasted: usize,
    /// After a failure, only a need for the whole list tries it again.
    has_failed: bool,
}

#[derive(Default)]
struct Index {
    /// How many items have been looked at.
    covers: usize,
    seen: HashMap<String, Listed>,
    wanted: HashMap<String, Vec<Request>>,
}

impl Index {
    fn catch_up(&mut self, id_field: &str, items: &[Listed]) -> Vec<(Request, Listed)> {
        let mut found = Vec::new();
        for item in items.iter().skip(self.covers) {
            let value = item.value();
            let Some(id) = id_in(&value, id_field) else { continue };
            found.extend(self.wanted.remove(id).into_iter().flatten().map(|request| (request, item.clone())));
            self.seen.insert(id.to_owned(), item.clone());
        }
        self.covers = items.len();
        found
    }
}

impl ListScan {
    /// The member, if a page that was read holds it.
    pub fn find(&mut self, member: &Membership) -> Option<Listed> {
        let index = self.indexes.entry(member.id_field.clone()).or_insert_with(|| {
            let mut index = Index::default();
            index.catch_up(&member.id_field, self.pages.listing.items());
            index
        });
        index.seen.get(&member.id).cloned()
    }

    /// Registers a member to look for on later pages.
    pub fn want(&mut self, member: &Membership, request: Request) {
        let index = self.indexes.entry(member.id_field.clone()).or_default();
        index.wanted.entry(member.id.clone()).or_default().push(request);
        self.wanted += 1;
    }

    pub fn withdraw(&mut self, member: &Membership, request: &Request) {
        if let Some(requests) =
            self.indexes.get_mut(&member.id_field).and_then(|index| index.wanted.get_mut(&member.id))
        {
            self.wanted -= requests.extract_if(.., |wanted| wanted == request).count();
        }
    }

    /// Frees the pages, which may be those of an endless list. A later read of the whole list starts again.
    pub fn fail(&mut self) {
        *self = Self { has_failed: true, ..Self::default() };
    }

    pub fn wants_members(&self) -> bool {
        self.wanted > 0
    }

    /// Whether to read the list for `count` more members. Call it only while no page is being read.
    pub fn should_start(&mut self, count: usize, is_short: bool) -> bool {
        let fewest = if is_short { MIN_MEMBERS_FOR_A_SHORT_LIST } else { MIN_MEMBERS_FOR_A_LIST };
        let should = !self.has_failed && count + self.read_singly >= self.wasted + fewest;
        self.read_singly += if should { 0 } else { count };
        should
    }

    pub fn should_go_on(&self) -> bool {
        self.wants_members() && self.wasted < self.wanted + self.read_singly
    }

    /// The wanted members on the page that was just added.
    pub fn take_found(&mut self) -> Vec<(Request, Listed)> {
        let items = self.pages.listing.items();
        let found: Vec<_> = self.indexes.iter_mut().flat_map(|(field, index)| index.catch_up(field, items)).collect();
        self.wanted -= found.len();
        self.wasted = (self.wasted + 1).saturating_sub(found.len());
        found
    }

    /// Stops looking, and returns the members that are left to be read singly.
    pub fn give_up(&mut self) -> Vec<Request> {
        if self.wants_members() {
            (self.wanted, self.wasted, self.read_singly) = (0, 0, 0);
        }
        let mut left: Vec<_> = self
            .indexes
            .values_mut()
            .flat_map(|index| index.wanted.drain())
            .flat_map(|(_, requests)| requests)
            .collect();
        left.sort();
        left
    }
}
