//! The list's filter: fuzzy over addresses and names, exact for IDs, with `status:` and `type:`.

use std::cmp::Reverse;
use std::collections::HashSet;

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;
use tui_input::Input;

use crate::diff::ChangeKind;
use crate::tui::items::{Item, ItemKey, Items};

/// Scoring costs far more than matching, and with more matches than this the operator is still typing.
const MAX_SCORED: usize = 500;
/// A word of this length may be an ID, and is looked for in every attribute.
const MIN_ID_LENGTH: usize = 8;
const STATUS: &str = "status:";
const TYPE: &str = "type:";

#[derive(Default)]
pub struct Filter {
    pub input: Input,
    /// The resources that have the typed ID in some attribute.
    pub id_holders: HashSet<ItemKey>,
}

/// Best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum MatchKind {
    OwnId,
    Substring,
    HoldsId,
    Fuzzy,
}

impl Filter {
    pub fn is_set(&self) -> bool {
        !self.input.value().trim().is_empty()
    }

    pub fn possible_id(&self) -> Option<&str> {
        match self.words().collect::<Vec<_>>()[..] {
            [only] if only.len() >= MIN_ID_LENGTH => Some(only),
            _ => None,
        }
    }

    /// The positions of the items that match, best first.
    pub fn apply(&self, items: &Items) -> Vec<usize> {
        let (items, id) = (items.all(), self.possible_id());
        let words: Vec<String> = self.words().map(str::to_lowercase).collect();
        let statuses: Vec<String> = self.values(STATUS).map(letters).collect();
        // A whole type name matches only that type, although it may be the start of others.
        let is_whole_type = |name: &str| items.values().any(|item| item.finding.type_name.eq_ignore_ascii_case(name));
        let types: Vec<(String, bool)> =
            self.values(TYPE).map(|name| (name.to_lowercase(), is_whole_type(name))).collect();
        let has_type = |item: &Item, (name, is_whole): &(String, bool)| {
            let own = &item.finding.type_name;
            if *is_whole { own.eq_ignore_ascii_case(name) } else { own.to_lowercase().contains(name) }
        };

        let mut matches: Vec<(MatchKind, usize)> = Vec::new();
        for (at, (key, item)) in items.iter().enumerate() {
            let is_wanted = (statuses.is_empty() || statuses.iter().any(|status| has_status(item, status)))
                && (types.is_empty() || types.iter().any(|wanted| has_type(item, wanted)));
            if !is_wanted {
                continue;
            }
            if id.is_some() && item.finding.id.as_deref() == id {
                matches.push((MatchKind::OwnId, at));
            } else if words.iter().all(|word| item.search_text.contains(word.as_str())) {
                matches.push((MatchKind::Substring, at));
            } else if self.id_holders.contains(key) {
                matches.push((MatchKind::HoldsId, at));
            } else if words.iter().all(|word| item.search_text.lines().any(|text| is_subsequence(word, text))) {
                matches.push((MatchKind::Fuzzy, at));
            }
        }

        let scored_words = if matches.len() <= MAX_SCORED { &words[..] } else { &[] };
        let matcher = SkimMatcherV2::default();
        matches.sort_by_cached_key(|(kind, at)| {
            let item = &items[*at];
            let score: i64 = scored_words.iter().filter_map(|word| matcher.fuzzy_match(&item.search_text, word)).sum();
            (*kind, !item.needs_attention(), Reverse(score), item.rank)
        });
        matches.into_iter().map(|(_, at)| at).collect()
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        self.input.value().split_whitespace().filter(|word| !word.starts_with(STATUS) && !word.starts_with(TYPE))
    }

    fn values<'f>(&'f self, prefix: &'f str) -> impl Iterator<Item = &'f str> {
        let lists = self.input.value().split_whitespace().filter_map(move |word| word.strip_prefix(prefix));
        lists.flat_map(|list| list.split(','))
    }
}

fn letters(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphabetic).collect::<String>().to_lowercase()
}

fn is_subsequence(word: &str, text: &str) -> bool {
    let mut rest = text.chars();
    word.chars().all(|wanted| rest.any(|character| character == wanted))
}

/// The start of any name for its status matches, in any spelling: `id`, `id_changed`, `drift`.
fn has_status(item: &Item, wanted: &str) -> bool {
    let finding = &item.finding;
    let flags = [
        (finding.tainted, "tainted"),
        (finding.builtin, "builtin"),
        (item.is_staged, "staged"),
        (item.planned.is_some(), "planned"),
        (!item.code.is_empty(), "code"),
        (finding.count(ChangeKind::Noise) > 0, "noise"),
        (finding.count(ChangeKind::Ignored) > 0, "ignored"),
    ];
    flags.iter().any(|(is_set, name)| *is_set && name.starts_with(wanted))
        || item.code_kind().is_some_and(|kind| letters(kind.words()).starts_with(wanted))
        || item.is_checked() && letters(finding.status_words()).starts_with(wanted)
        || letters(&item.tag().0).starts_with(wanted)
}
