//! The search texts of all items in one buffer, worst item first, so that a key need not visit or sort the items.

use super::search_text::SearchText;

#[derive(Default)]
pub struct SearchIndex {
    text: String,
    /// An item's position, and the length of each of its texts.
    entries: Vec<(usize, [u32; 4])>,
}

impl SearchIndex {
    pub fn of<'i>(worst_first: impl Iterator<Item = (usize, &'i SearchText)>) -> Self {
        let mut index = Self::default();
        for (at, SearchText { names, ids, attributes, values }) in worst_first {
            let texts = [names, ids, attributes, values];
            index.text.extend(texts.map(String::as_str));
            index.entries.push((at, texts.map(|text| text.len() as u32)));
        }
        index
    }

    /// False only if no item's texts contain the word.
    pub fn may_contain(&self, word: &str) -> bool {
        memchr::memmem::find(self.text.as_bytes(), word.as_bytes()).is_some()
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
