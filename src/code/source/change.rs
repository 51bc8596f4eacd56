//! A change to a file, in terms that do not depend on its syntax.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

use indexmap::IndexMap;

use super::layout::{Layout, Node};
use crate::code::eval::Span;
use crate::code::hcl::{Body, Code};
use crate::value::Step;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Change {
    /// What is replaced or renamed. For the other actions, the collection or block.
    pub span: Span,
    pub action: Action,
}

/// An action on a collection names that collection's node.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Action {
    Replace(Patch),
    /// With text that is already escaped.
    Overwrite(String),
    RenameKey(String),
    Insert {
        container: usize,
        name: String,
        patch: Patch,
    },
    Append {
        container: usize,
        value: Code,
    },
    AddBlock {
        container: usize,
        name: String,
        body: Body,
    },
    Remove {
        container: usize,
        entry: usize,
    },
}

/// A value to write. Several goals may each set one part of the same new value.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Patch {
    /// The rest of the value, when `below` is not empty.
    pub base: Option<Code>,
    pub below: Vec<Step>,
    pub value: Code,
}

impl From<Code> for Patch {
    fn from(value: Code) -> Self {
        Self { base: None, below: Vec::new(), value }
    }
}

impl Patch {
    fn start(&self) -> Code {
        self.base.clone().unwrap_or(Code::Object(Vec::new()))
    }

    fn apply_to(&self, whole: &mut Code) {
        let mut part = whole;
        for step in &self.below {
            if !matches!((&*part, step), (Code::List(items), Step::Index(at)) if *at < items.len())
                && !matches!(part, Code::Object(_))
            {
                *part = Code::Object(Vec::new());
            }
            part = match (part, step) {
                (Code::List(items), Step::Index(at)) => &mut items[*at],
                (Code::Object(members), Step::Name(name)) => {
                    let at = members.iter().position(|(present, _)| present == name).unwrap_or_else(|| {
                        members.push((name.clone(), Code::Object(Vec::new())));
                        members.len() - 1
                    });
                    &mut members[at].1
                }
                _ => return,
            };
        }
        *part = self.value.clone();
    }
}

impl Change {
    pub fn replace(span: &Span, value: Code) -> Self {
        Self { span: span.clone(), action: Action::Replace(value.into()) }
    }

    pub fn insert(container: &Node, name: &str, patch: Patch) -> Self {
        Self { span: container.span(), action: Action::Insert { container: container.id, name: name.into(), patch } }
    }

    pub fn append(container: &Node, value: Code) -> Self {
        Self { span: container.span(), action: Action::Append { container: container.id, value } }
    }

    pub fn remove(entry: &Node) -> Self {
        let container = entry.parent().unwrap_or_else(|| entry.clone());
        Self { span: container.span(), action: Action::Remove { container: container.id, entry: entry.id } }
    }
}

/// The changes to one file, gathered by what they apply to. Of two that contradict each other the later wins, and the
/// proof then rejects the goal of the earlier.
#[derive(Default)]
pub(super) struct FileChanges {
    pub replaced: IndexMap<Range<usize>, Code>,
    pub overwritten: IndexMap<Range<usize>, String>,
    pub renamed: IndexMap<Range<usize>, String>,
    pub containers: BTreeMap<usize, ContainerChanges>,
}

#[derive(Default)]
pub(super) struct ContainerChanges {
    pub removed: BTreeSet<usize>,
    pub inserted: IndexMap<String, Code>,
    pub appended: Vec<Code>,
    pub blocks: Vec<(String, Body)>,
}

impl FileChanges {
    pub fn gather<'c>(layout: &Rc<Layout>, changes: impl IntoIterator<Item = &'c Change>) -> Self {
        let mut all = Self::default();
        for change in changes {
            let range = layout.range_of(&change.span);
            match &change.action {
                Action::Replace(patch) => patch.apply_to(all.replaced.entry(range).or_insert_with(|| patch.start())),
                Action::Overwrite(text) => _ = all.overwritten.insert(range, text.clone()),
                Action::RenameKey(name) => _ = all.renamed.insert(range, name.clone()),
                Action::Insert { container, name, patch } => {
                    patch.apply_to(all.of(*container).inserted.entry(name.clone()).or_insert_with(|| patch.start()));
                }
                Action::Append { container, value } => all.of(*container).appended.push(value.clone()),
                Action::AddBlock { container, name, body } => {
                    all.of(*container).blocks.push((name.clone(), body.clone()))
                }
                Action::Remove { container, entry } => _ = all.of(*container).removed.insert(*entry),
            }
        }
        all
    }

    fn of(&mut self, container: usize) -> &mut ContainerChanges {
        self.containers.entry(container).or_default()
    }
}

impl ContainerChanges {
    /// Each new member with its name, and each new element.
    pub fn additions(&self) -> impl Iterator<Item = (Option<&str>, &Code)> {
        let members = self.inserted.iter().map(|(name, value)| (Some(name.as_str()), value));
        members.chain(self.appended.iter().map(|value| (None, value)))
    }
}
