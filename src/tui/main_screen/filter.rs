//! The list's filter: words for names, IDs and changes, and the terms `status:`, `type:`, `attr:` and `value:`.

use std::collections::HashSet;

use memchr::memmem::Finder;
use tui_input::Input;

use crate::diff::ChangeKind;
use crate::inspect::ProjectId;
use crate::tui::items::{Item, ItemKey, Items};

/// A word of this length may be an ID. A shorter one would be found in opaque IDs by chance.
const MIN_ID_LENGTH: usize = 8;

#[derive(Default)]
pub struct Filter {
    pub input: Input,
    /// The resources that have the typed ID in some attribute.
    pub id_holders: HashSet<ItemKey>,
}

#[derive(Default)]
pub struct Matches {
    /// Positions in the items, best first.
    pub positions: Vec<usize>,
    /// Nothing contains the words, and these names only have their letters in order.
    pub are_loose: bool,
}

/// The typed text. Several statuses or types are alternatives; everything else must hold.
#[derive(Debug, Default, PartialEq, Eq)]
struct Terms<'t> {
    words: Vec<&'t str>,
    statuses: Vec<&'t str>,
    types: Vec<&'t str>,
    attributes: Vec<&'t str>,
    values: Vec<&'t str>,
}

/// Best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum MatchKind {
    OwnId,
    WholeName,
    Name,
    Change,
    HoldsId,
    Loose,
}

impl<'t> Terms<'t> {
    fn of(text: &'t str) -> Self {
        let (mut terms, mut rest) = (Self::default(), text.trim_start());
        while !rest.is_empty() {
            if let Some(quoted) = rest.strip_prefix("value:\"") {
                let (value, after) = quoted.split_once('"').unwrap_or((quoted, ""));
                terms.values.push(value);
                rest = after.trim_start();
                continue;
            }
            let (word, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
            match word.split_once(':') {
                Some(("status", list)) => terms.statuses.extend(list.split(',')),
                Some(("type", list)) => terms.types.extend(list.split(',')),
                Some(("attr", name)) => terms.attributes.push(name),
                Some(("value", value)) => terms.values.push(value),
                _ => terms.words.push(word),
            }
            rest = after.trim_start();
        }
        terms
    }
}

impl Filter {
    pub fn is_set(&self) -> bool {
        !self.input.value().trim().is_empty()
    }

    pub fn possible_id(&self) -> Option<&str> {
        match Terms::of(self.input.value()).words[..] {
            [only] if only.len() >= MIN_ID_LENGTH => Some(only),
            _ => None,
        }
    }

    /// Loose matches are given only if there are no others, since marking all acts on whatever is found.
    pub fn apply(&self, items: &Items, scope: Option<ProjectId>) -> Matches {
        let (index, items) = (items.search_index(), items.all());
        let (id, text) = (self.possible_id(), self.input.value().to_lowercase());
        let terms = Terms::of(&text);
        let statuses: Vec<String> = terms.statuses.iter().map(|status| letters(status)).collect();
        // A whole type name matches only that type, although it may be the start of others.
        let is_whole_type = |name: &str| items.values().any(|item| item.finding.type_name.eq_ignore_ascii_case(name));
        let types: Vec<(&str, bool)> = terms.types.iter().map(|name| (*name, is_whole_type(name))).collect();
        let has_type = |item: &Item, (name, is_whole): &(&str, bool)| {
            let own = &item.finding.type_name;
            if *is_whole { own.eq_ignore_ascii_case(name) } else { own.to_lowercase().contains(name) }
        };
        let phrase = terms.words.join(" ");

        let words: Vec<Finder> = terms.words.iter().map(Finder::new).collect();
        let is_in =
            |word: &Finder, text: &str| text.len() >= word.needle().len() && word.find(text.as_bytes()).is_some();
        let is_in_long = |word: &Finder, text: &str| word.needle().len() >= MIN_ID_LENGTH && is_in(word, text);
        let holders: HashSet<usize> = self.id_holders.iter().filter_map(|key| items.get_index_of(key)).collect();

        let mut by_kind: [Vec<usize>; MatchKind::Loose as usize + 1] = Default::default();
        let (mut has_exact, may_be_exact) = (false, terms.words.iter().all(|word| index.may_contain(word)));
        for (at, search) in index.entries() {
            let is_wanted = (scope.is_none() || items[at].is_within(scope))
                && (statuses.is_empty() || statuses.iter().any(|status| has_status(&items[at], status)))
                && (types.is_empty() || types.iter().any(|wanted| has_type(&items[at], wanted)))
                && terms.attributes.iter().all(|name| search.attributes.contains(name))
                && terms.values.iter().all(|value| search.values.contains(value));
            if !is_wanted {
                continue;
            }
            let kind_of = |word: &Finder| match () {
                () if is_in(word, search.names) || is_in_long(word, search.ids) => Some(MatchKind::Name),
                () if is_in(word, search.attributes) || is_in_long(word, search.values) => Some(MatchKind::Change),
                () => None,
            };
            let is_own_id = || id.is_some() && is_in(&words[0], search.ids) && items[at].finding.id.as_deref() == id;
            let worst = || words.iter().try_fold(MatchKind::Name, |worst, word| Some(worst.max(kind_of(word)?)));
            let kind = match may_be_exact.then(worst).flatten() {
                Some(_) if is_own_id() => MatchKind::OwnId,
                Some(MatchKind::Name) if lines(search.names).any(|name| name == phrase) => MatchKind::WholeName,
                Some(kind) => kind,
                None if holders.contains(&at) => MatchKind::HoldsId,
                None if has_exact => continue,
                None if terms.words.iter().all(|word| lines(search.names).any(|it| is_subsequence(word, it))) => {
                    MatchKind::Loose
                }
                None => continue,
            };
            has_exact |= kind != MatchKind::Loose;
            by_kind[kind as usize].push(at);
        }
        let [exact @ .., loose] = by_kind;
        Matches { positions: if has_exact { exact.concat() } else { loose }, are_loose: !has_exact }
    }
}

/// Quicker than `str::lines` on short texts.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]);
    ends.map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
}

fn letters(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphabetic).collect::<String>().to_lowercase()
}

fn is_subsequence(word: &str, text: &str) -> bool {
    if word.is_ascii() {
        let mut rest = text.bytes();
        return word.bytes().all(|wanted| rest.any(|byte| byte == wanted));
    }
    let mut rest = text.chars();
    word.chars().all(|wanted| rest.any(|character| character == wanted))
}

/// The start of any name for its status matches, in any spelling: `id`, `id_changed`, `drift`.
fn has_status(item: &Item, wanted: &str) -> bool {
    let finding = &item.finding;
    let flags = [
        (item.is_security, "security"),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_value_is_quoted_and_an_address_or_a_url_stays_one_word() {
        let terms = Terms::of(r#" team["ops"] value:"Owned by" attr:uri status:id,drift https://a.example value:"op"#);
        let wanted = Terms {
            words: vec![r#"team["ops"]"#, "https://a.example"],
            statuses: vec!["id", "drift"],
            types: Vec::new(),
            attributes: vec!["uri"],
            values: vec!["Owned by", "op"],
        };
        assert_eq!(terms, wanted);
    }
}
