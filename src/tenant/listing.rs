//! The items of a list that a tenant gave.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::value::{Value, scalar_text};

/// A list keeps this many items parsed. Parsed JSON takes several times the memory of its text.
const PARSED_ITEMS: usize = 1_000;

/// One item. Cheap to clone.
#[derive(Debug, Clone)]
pub enum Listed {
    Parsed(Arc<Value>),
    /// Parsed again for each use.
    Text(Arc<str>),
}

#[derive(Debug, Default)]
pub struct Listing {
    items: Vec<Listed>,
    /// For each field that items have been looked up by, the position of each ID.
    positions: Mutex<HashMap<String, HashMap<String, usize>>>,
}

/// The ID of a listed item. `id_field` may be a dotted path. Bare text is its own ID.
pub fn id_in<'v>(item: &'v Value, id_field: &str) -> Option<&'v str> {
    item.as_str().or_else(|| scalar_text(id_field.split('.').try_fold(item, |outer, name| outer.get(name))?))
}

impl Listed {
    pub fn value(&self) -> Arc<Value> {
        match self {
            Self::Parsed(value) => Arc::clone(value),
            // The text was written from a value that had been parsed, so this cannot fail.
            Self::Text(text) => Arc::new(serde_json::from_str(text).unwrap_or_default()),
        }
    }
}

impl Listing {
    pub fn new(items: Vec<Arc<Value>>) -> Self {
        let mut listing = Self::default();
        listing.extend(items);
        listing
    }

    pub fn extend(&mut self, items: impl IntoIterator<Item = Arc<Value>>) {
        for item in items {
            let text = (self.items.len() >= PARSED_ITEMS).then(|| serde_json::to_string(&item).ok()).flatten();
            self.items.push(text.map_or(Listed::Parsed(item), |text| Listed::Text(text.into())));
        }
        self.positions = Mutex::default();
    }

    pub fn items(&self) -> &[Listed] {
        &self.items
    }

    pub fn values(&self) -> impl Iterator<Item = Arc<Value>> {
        self.items.iter().map(Listed::value)
    }

    /// All items as one array.
    pub fn to_value(&self) -> Value {
        self.values().map(Arc::unwrap_or_clone).collect()
    }

    pub fn find(&self, id_field: &str, id: &str) -> Option<Arc<Value>> {
        self.position(id_field, id).map(|at| self.items[at].value())
    }

    pub fn position(&self, id_field: &str, id: &str) -> Option<usize> {
        let index = || {
            let items = self.values().enumerate();
            items.filter_map(|(at, item)| Some((id_in(&item, id_field)?.to_owned(), at))).collect()
        };
        let mut positions = self.positions.lock().unwrap_or_else(PoisonError::into_inner);
        positions.entry(id_field.to_owned()).or_insert_with(index).get(id).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_that_is_kept_as_text_comes_back_the_same_to_the_digit() {
        let text = |number| format!(r#"{{"z":1.10,"id":"u{number}","a":[12345678901234567890123,"\u0000é\"",null]}}"#);
        let items = (0..=PARSED_ITEMS).map(|number| Arc::new(serde_json::from_str(&text(number)).unwrap()));
        let listing = Listing::new(items.collect());
        assert!(matches!(listing.items()[PARSED_ITEMS], Listed::Text(_)));
        assert_eq!(listing.find("id", &format!("u{PARSED_ITEMS}")).unwrap().to_string(), text(PARSED_ITEMS));
    }
}
