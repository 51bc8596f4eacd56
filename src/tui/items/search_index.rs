//! The search texts of all items in one buffer, worst item first, so that a key need not visit or sort the items.

use indexmap::IndexMap;

use super::search_text::SearchText;
use super::{Item, ItemKey};

#[derive(Default)]
pub struct SearchIndex {
    text: String,
    /// An item's position, and the length of each of its texts.
    entries: Vec<(usize, [u32; 4])>,
}

impl SearchIndex {
    pub fn of(items: &IndexMap<ItemKey, Item>) -> Self {
        let mut order: Vec<_> = items.values().map(|item| item.rank).zip(0..).collect();
        order.sort();
        let mut index = Self::default();
        for (_, at) in order {
            let SearchText { names, ids, attributes, values } = &items[at].search;
            let texts = [names, ids, attributes, values];
            index.text.extend(texts.map(String::as_str));
            index.entries.push((at, texts.map(|text| text.len() as u32)));
        }
        index
    }

    pub fn entries(&self) -> impl Iterator<Item = (usize, SearchText<&str>)> {
        let mut rest = self.text.as_str();
        self.entries.iter().map(move |(at, lengths)| {
            let mut next = |length: u32| {
                let text;
                (text, rest) = rest.split_at(length as usize);
                text
            };
            let [names, ids, attributes, values] = *lengths;
            (*at, SearchText { names: next(names), ids: next(ids), attributes: next(attributes), values: next(values) })
        })
    }
}
