//! The rules that Pulumi checks before it loads a stack, and the order of entries that satisfies them.

use std::collections::{HashMap, HashSet};
use std::fmt;

use indexmap::IndexSet;
use sha2::{Digest, Sha256};

use super::providers::Heirs;
use super::{Stack, StackEntry, Urn};
use crate::value::Value;

/// The fields that only say when and where an entry was made.
const PROVENANCE: [&str; 4] = ["created", "modified", "sourcePosition", "stackTrace"];

/// One broken rule.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Breach {
    pub urn: Option<String>,
    pub rule: Rule,
    /// [`super::StackEdit::Mend`] fixes it, without changing what the next update does.
    pub is_mendable: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Rule {
    Magic,
    Unnamed {
        position: usize,
    },
    ComponentWithId,
    NotAProviderUrn,
    MalformedProvider,
    /// A second entry under one URN that differs from the first.
    Duplicate,
    /// One that does not.
    Copy,
    LostProvider {
        lost: String,
        heir: String,
    },
    Later(Link, String),
    Cycle(Link, String),
    Absent(Link, String),
    Snippets,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Link {
    Parent,
    Provider,
    Dependency,
}

pub(super) fn magic(cli_version: &str) -> String {
    if cli_version.is_empty() {
        return String::new();
    }
    Sha256::digest(cli_version).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// What must come before an entry: the URNs that it names, and its provider's reference.
fn prerequisites(entry: &StackEntry) -> IndexSet<(Link, &str)> {
    let parent = Some((Link::Parent, &*entry.parent)).filter(|(_, urn)| !urn.is_empty());
    let needs_provider = !entry.pending_replacement && Urn::of_provider(&entry.provider).is_some();
    let provider = needs_provider.then_some((Link::Provider, &*entry.provider));
    parent.into_iter().chain(provider).chain(entry.all_dependencies().map(|urn| (Link::Dependency, urn))).collect()
}

/// Looks up the first position of a URN or a provider reference.
fn first_positions(entries: &[StackEntry]) -> impl Fn(Link, &str) -> Option<usize> {
    let last_first = || entries.iter().enumerate().rev();
    let urns: HashMap<&str, usize> = last_first().map(|(at, entry)| (&*entry.urn, at)).collect();
    let providers = last_first().filter(|(_, entry)| entry.provided_package().is_some());
    let providers: HashMap<String, usize> = providers.map(|(at, entry)| (entry.reference(), at)).collect();
    move |link, target| if link == Link::Provider { providers.get(target) } else { urns.get(target) }.copied()
}

/// The entries' positions, sorted so that each follows its prerequisites unless a cycle prevents that. An order that
/// is valid already is kept.
pub(super) fn dependency_order(entries: &[StackEntry]) -> Vec<usize> {
    let position = first_positions(entries);
    let before = |at: usize| prerequisites(&entries[at]).into_iter().filter_map(|(link, to)| position(link, to));
    let (mut order, mut is_visited) = (Vec::with_capacity(entries.len()), vec![false; entries.len()]);
    for start in 0..entries.len() {
        if std::mem::replace(&mut is_visited[start], true) {
            continue;
        }
        let mut waiting = vec![(start, before(start))];
        while let Some((at, needed)) = waiting.last_mut() {
            match needed.find(|next| !is_visited[*next]) {
                Some(next) => {
                    is_visited[next] = true;
                    waiting.push((next, before(next)));
                }
                None => {
                    order.push(*at);
                    waiting.pop();
                }
            }
        }
    }
    order
}

/// A parent's type is part of its children's URNs, so only a child of the root can lose its parent and keep its URN.
pub(super) fn can_lose_parent(entry: &StackEntry) -> bool {
    Urn::parse(&entry.urn).is_ok_and(|urn| urn.parent_types().is_none())
}

/// The positions of the entries that say just what an earlier one under their URN does. `json` is asked only for those
/// that share a URN. Secrets must be equal as they are stored, since unequal ciphertexts may hide a difference.
pub(super) fn copies<'e, E>(
    entries: impl Iterator<Item = (usize, &'e StackEntry)>,
    mut json: impl FnMut(usize) -> Result<Value, E>,
) -> Result<HashSet<usize>, E> {
    let mut by_urn: HashMap<&str, Vec<usize>> = HashMap::new();
    entries.filter(|(_, entry)| !entry.delete).for_each(|(at, entry)| by_urn.entry(&entry.urn).or_default().push(at));
    let (mut seen, mut copies) = (HashSet::new(), HashSet::new());
    for at in by_urn.into_values().filter(|positions| positions.len() > 1).flatten() {
        let mut content = json(at)?;
        content.as_object_mut().into_iter().for_each(|fields| fields.retain(|name, _| !PROVENANCE.contains(&&**name)));
        content.sort_all_objects();
        if !seen.insert(content.to_string()) {
            copies.insert(at);
        }
    }
    Ok(copies)
}

pub(super) fn breaches(stack: &Stack) -> Vec<Breach> {
    let mut breaches = Vec::new();
    if stack.magic != magic(&stack.cli_version) {
        breaches.push(Breach { urn: None, rule: Rule::Magic, is_mendable: true });
    }
    let position = first_positions(&stack.entries);
    let mut rank = vec![0; stack.entries.len()];
    dependency_order(&stack.entries).into_iter().enumerate().for_each(|(sorted, at)| rank[at] = sorted);
    let (mut current, heirs) = (HashSet::new(), Heirs::of(stack.entries.iter()));
    for (at, entry) in stack.entries.iter().enumerate() {
        let urn = Some(&entry.urn).filter(|urn| !urn.is_empty());
        let mut report = |rule, is_mendable| breaches.push(Breach { urn: urn.cloned(), rule, is_mendable });
        if entry.is_copy {
            report(Rule::Copy, true);
            continue;
        }
        own_flaw(entry, at).into_iter().for_each(|rule| report(rule, false));
        if !entry.delete && !current.insert(&entry.urn) {
            report(Rule::Duplicate, false);
        }
        for (link, target) in prerequisites(entry) {
            match position(link, target) {
                Some(found) if rank[found] >= rank[at] => report(Rule::Cycle(link, target.to_owned()), false),
                Some(found) if found > at => report(Rule::Later(link, target.to_owned()), true),
                Some(_) => {}
                None if link == Link::Provider
                    && let Some(heir) = heirs.of_lost_provider(entry) =>
                {
                    report(Rule::LostProvider { lost: target.to_owned(), heir: heir.to_owned() }, true);
                }
                None => {
                    let can_go = link == Link::Dependency || link == Link::Parent && can_lose_parent(entry);
                    report(Rule::Absent(link, target.to_owned()), can_go);
                }
            }
        }
    }
    let distinct: HashSet<&String> = stack.snippets.iter().filter(|uuid| !uuid.is_empty()).collect();
    if distinct.len() < stack.snippets.len() {
        breaches.push(Breach { urn: None, rule: Rule::Snippets, is_mendable: false });
    }
    breaches
}

fn own_flaw(entry: &StackEntry, at: usize) -> Option<Rule> {
    if entry.urn.is_empty() || entry.type_token.is_empty() {
        Some(Rule::Unnamed { position: at + 1 })
    } else if !entry.custom && !entry.id.is_empty() {
        Some(Rule::ComponentWithId)
    } else if entry.provided_package().is_some()
        && !Urn::parse(&entry.urn).is_ok_and(|it| it.provided_package().is_some())
    {
        Some(Rule::NotAProviderUrn)
    } else if !entry.provider.is_empty() && Urn::of_provider(&entry.provider).is_none() {
        Some(Rule::MalformedProvider)
    } else {
        None
    }
}

impl Rule {
    /// What the safe mend does.
    pub fn mend(&self) -> &'static str {
        match self {
            Self::Magic => "The manifest's `magic` is worked out again from its `version`.",
            Self::Copy => "Of equal entries under one URN, the first stays.",
            Self::LostProvider { .. } => {
                "A resource whose default provider is gone takes the only other one of its package, which has the same configuration."
            }
            Self::Later(..) => "Entries move to stand after what they need; their content stays as it is.",
            _ => "Links to entries that are not in the stack are dropped; the next update records the program's own.",
        }
    }

    /// What to do where there is no safe mend.
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Absent(Link::Parent, _) => {
                "Restore the parent from a backup, or run `pulumi state repair`, which changes the orphan's URN"
            }
            Self::Absent(Link::Provider, _) | Self::MalformedProvider => {
                "Restore the provider's entry from a backup, or forget this resource and import it again"
            }
            Self::Duplicate => "Forget the URN, which drops both entries, and import the right object again",
            Self::Cycle(..) => "Remove one link of the cycle by hand, or restore a backup",
            _ => "Correct it by hand, or restore a backup",
        }
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Parent => "parent",
            Self::Provider => "provider",
            Self::Dependency => "dependency",
        })
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Magic => f.write_str("the manifest's `magic` is not the hash of its `version`"),
            Self::Unnamed { position } => write!(f, "lacks a `urn` or a `type` (entry {position})"),
            Self::ComponentWithId => f.write_str("has an `id` but is not `custom`"),
            Self::NotAProviderUrn => f.write_str("is a provider, but its URN has another type"),
            Self::MalformedProvider => f.write_str("has a `provider` that is not a provider's URN and ID"),
            Self::Duplicate => f.write_str("is in the stack twice, and neither is marked for deletion"),
            Self::Copy => f.write_str("is in the stack twice, with the same content"),
            Self::LostProvider { lost, heir } => {
                let [lost, heir] = [lost, heir].map(|reference| Urn::of_provider(reference).map_or("", |urn| urn.name));
                write!(f, "names a provider `{lost}` that is not in the stack, which has `{heir}` in its place")
            }
            Self::Later(link, urn) => write!(f, "comes before its {link} {urn}"),
            Self::Cycle(link, urn) => write!(f, "is in a cycle with its {link} {urn}"),
            Self::Absent(link, urn) => write!(f, "names the {link} {urn}, which is not in the stack"),
            Self::Snippets => f.write_str("a snippet lacks a `uuid`, or shares one"),
        }
    }
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.urn, &self.rule) {
            (Some(urn), rule) => write!(f, "{urn} {rule}"),
            (None, rule @ Rule::Unnamed { .. }) => write!(f, "a resource {rule}"),
            (None, rule) => rule.fmt(f),
        }
    }
}
