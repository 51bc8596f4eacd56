//! The texts that are known to be secret, and the search for copies of them.

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::sync::{PoisonError, RwLock};

use aho_corasick::AhoCorasick;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::names::is_flag;
use super::{Mask, Maskable, Masked, SHORTEST_SOUGHT_IN_TEXT};
use crate::value::Value;

const RESERVED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

type Collector = Box<dyn FnOnce() -> Vec<String> + Send + Sync>;

/// A set that only grows: what was secret once stays hidden, even after a repair has replaced it.
#[derive(Default)]
pub struct Secrets(RwLock<Known>);

#[derive(Default)]
struct Known {
    texts: HashSet<String>,
    collectors: Vec<Collector>,
    /// `None` until the first search after the set has grown.
    finder: Option<Finder>,
}

enum Finder {
    NothingSought,
    Automaton(AhoCorasick),
    /// The automaton could not be built, so any text may hold a secret.
    Unavailable,
}

impl Secrets {
    pub fn new(texts: impl IntoIterator<Item = String>) -> Self {
        let secrets = Self::default();
        secrets.add(texts);
        secrets
    }

    pub fn add(&self, texts: impl IntoIterator<Item = String>) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).add(texts);
    }

    /// Defers costly collecting until something is masked. A command that shows only addresses never pays for it.
    pub fn add_later(&self, collect: impl FnOnce() -> Vec<String> + Send + Sync + 'static) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).collectors.push(Box::new(collect));
    }

    /// Masks something that belongs to no single resource.
    pub fn mask<T: Maskable>(&self, value: T) -> Masked<T> {
        Mask::new(self, Vec::new(), &[]).apply(value)
    }

    pub(super) fn contains(&self, text: &str) -> bool {
        self.search(|known| known.texts.contains(text))
    }

    /// Adds the position of each copy of a secret in `text`. They may overlap.
    pub(super) fn find_in(&self, text: &str, spans: &mut Vec<Range<usize>>) {
        self.search(|known| match &known.finder {
            _ if known.texts.contains(text) => spans.push(0..text.len()),
            Some(Finder::NothingSought) => {}
            Some(Finder::Automaton(automaton)) => {
                spans.extend(automaton.find_overlapping_iter(text).map(|found| found.range()));
            }
            Some(Finder::Unavailable) | None if text.len() >= SHORTEST_SOUGHT_IN_TEXT => spans.push(0..text.len()),
            Some(Finder::Unavailable) | None => {}
        });
    }

    fn search<T>(&self, search: impl FnOnce(&Known) -> T) -> T {
        {
            let known = self.0.read().unwrap_or_else(PoisonError::into_inner);
            if known.finder.is_some() && known.collectors.is_empty() {
                return search(&known);
            }
        }
        let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
        known.catch_up();
        search(&known)
    }
}

impl Known {
    fn add(&mut self, texts: impl IntoIterator<Item = String>) {
        for text in texts {
            if !text.is_empty() && !is_flag(&text) && self.texts.insert(text) {
                self.finder = None;
            }
        }
    }

    fn catch_up(&mut self) {
        for collect in std::mem::take(&mut self.collectors) {
            self.add(collect());
        }
        if self.finder.is_none() {
            let long = self.texts.iter().filter(|text| text.len() >= SHORTEST_SOUGHT_IN_TEXT);
            let sought: HashSet<String> = long.flat_map(|text| spellings(text)).collect();
            self.finder = Some(match sought.is_empty() {
                true => Finder::NothingSought,
                false => AhoCorasick::new(&sought).map_or(Finder::Unavailable, Finder::Automaton),
            });
        }
    }
}

/// A secret as it is, inside a JSON string, and inside a URL.
fn spellings(text: &str) -> [String; 3] {
    let quoted = Value::from(text).to_string();
    [text.to_owned(), quoted[1..quoted.len() - 1].to_owned(), utf8_percent_encode(text, RESERVED_IN_URLS).to_string()]
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secrets")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::MASK;

    #[test]
    fn without_its_automaton_it_hides_more_and_never_less() {
        let secrets = Secrets::new(["hunter22".to_owned()]);
        secrets.0.write().unwrap().finder = Some(Finder::Unavailable);
        assert_eq!(*secrets.mask("it is hunter22".to_owned()), MASK);
    }

    #[test]
    fn what_is_added_after_a_search_is_found_by_the_next() {
        let secrets = Secrets::default();
        let shown = || secrets.mask("first-one, second-one".to_owned()).into_inner();
        assert_eq!(shown(), "first-one, second-one");
        secrets.add(["first-one".to_owned()]);
        assert_eq!(shown(), "(secret), second-one");
        secrets.add_later(|| vec!["second-one".to_owned()]);
        assert_eq!(shown(), "(secret), (secret)");
    }
}
