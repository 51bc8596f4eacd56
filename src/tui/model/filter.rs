//! The list's filter: fuzzy over addresses and names, exact for IDs, with `status:` and `type:`.

use std::cmp::Reverse;
use std::collections::HashSet;

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;
use indexmap::IndexMap;
use tui_input::Input;

use super::entry::Band;
use super::{Entry, Key};
use crate::diff::ChangeKind;

/// Scoring costs far more than matching, and with more matches than this the operator is still typing.
const MOST_SCORED: usize = 500;
/// A word this long may be an ID, and is looked for in every attribute.
const SHORTEST_ID: usize = 8;

#[derive(Default)]
pub struct Filter {
    pub input: Input,
    /// The resources that hold the typed ID somewhere.
    pub(super) holders: HashSet<Key>,
}

impl Filter {
    pub fn is_set(&self) -> bool {
        !self.input.value().trim().is_empty()
    }

    pub(super) fn id(&self) -> Option<&str> {
        match self.words().collect::<Vec<_>>()[..] {
            [only] if only.len() >= SHORTEST_ID => Some(only),
            _ => None,
        }
    }

    /// The positions of the entries that pass, best first.
    pub(super) fn apply(&self, entries: &IndexMap<Key, Entry>) -> Vec<usize> {
        let words: Vec<String> = self.words().map(str::to_lowercase).collect();
        let statuses: Vec<String> = self.values("status:").map(letters).collect();
        let is_whole_type =
            |name: &str| entries.values().any(|entry| entry.finding.type_name.eq_ignore_ascii_case(name));
        let types: Vec<(String, bool)> =
            self.values("type:").map(|name| (name.to_lowercase(), is_whole_type(name))).collect();
        let has_type = |entry: &Entry, (name, is_whole): &(String, bool)| match is_whole {
            true => entry.finding.type_name.eq_ignore_ascii_case(name),
            false => entry.finding.type_name.to_lowercase().contains(name),
        };
        let id = self.id();
        let closeness = |key: &Key, entry: &Entry| match () {
            () if id.is_some() && entry.finding.id.as_deref() == id => Some(0),
            () if words.iter().all(|word| entry.searched.contains(word.as_str())) => Some(1),
            () if !self.holders.is_empty() && self.holders.contains(key) => Some(2),
            () => words.iter().all(|word| entry.searched.lines().any(|text| is_scattered_in(word, text))).then_some(3),
        };
        let passing = entries.iter().enumerate().filter(|(_, (_, entry))| {
            (statuses.is_empty() || statuses.iter().any(|status| has_status(entry, status)))
                && (types.is_empty() || types.iter().any(|wanted| has_type(entry, wanted)))
        });
        let mut found: Vec<(u8, usize)> =
            passing.filter_map(|(at, (key, entry))| Some((closeness(key, entry)?, at))).collect();
        let (matcher, is_scored) = (SkimMatcherV2::default(), found.len() <= MOST_SCORED);
        found.sort_by_cached_key(|(closeness, at)| {
            let entry = &entries[*at];
            let scores =
                words.iter().filter(|_| is_scored).filter_map(|word| matcher.fuzzy_match(&entry.searched, word));
            (*closeness, entry.rank.0 != Band::Attention, Reverse(scores.sum::<i64>()), entry.rank)
        });
        found.into_iter().map(|(_, at)| at).collect()
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        self.input.value().split_whitespace().filter(|word| !word.starts_with("status:") && !word.starts_with("type:"))
    }

    fn values<'f>(&'f self, prefix: &'f str) -> impl Iterator<Item = &'f str> {
        self.input
            .value()
            .split_whitespace()
            .filter_map(move |word| word.strip_prefix(prefix))
            .flat_map(|it| it.split(','))
    }
}

fn letters(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphabetic).collect::<String>().to_lowercase()
}

fn is_scattered_in(word: &str, text: &str) -> bool {
    let mut rest = text.chars();
    word.chars().all(|wanted| rest.any(|character| character == wanted))
}

/// The start of any word for its status will do, in any spelling: `id`, `id_changed`, `drift`.
fn has_status(entry: &Entry, wanted: &str) -> bool {
    let finding = &entry.finding;
    let more = [
        (finding.tainted, "tainted"),
        (finding.builtin, "builtin"),
        (entry.is_staged, "staged"),
        (entry.planned.is_some(), "planned"),
        (finding.count(ChangeKind::Noise) > 0, "noise"),
        (finding.count(ChangeKind::Ignored) > 0, "ignored"),
    ];
    more.iter().any(|(holds, word)| *holds && word.starts_with(wanted))
        || entry.is_judged() && letters(finding.status.words()).starts_with(wanted)
        || letters(&entry.tag().0).starts_with(wanted)
}
