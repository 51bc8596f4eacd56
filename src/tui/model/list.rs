//! The list: how its entries are grouped, and the cursor and marks on them.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap, HashSet};

use indexmap::IndexMap;

use super::entry::Band;
use super::filter::Filter;
use super::{Entry, Key, Origin};
use crate::diff::ChangeKind;
use crate::inspect::{Finding, Status, WrongTenant};
use crate::session::{Session, Target};
use crate::tui::keys::Motion;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Grouping {
    #[default]
    Status,
    Type,
    Module,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Row {
    Group(usize),
    Entry(usize),
}

pub struct Group {
    /// Empty for entries that have no heading.
    pub name: String,
    pub title: String,
    pub members: Vec<usize>,
    pub is_open: bool,
}

#[derive(Clone, PartialEq)]
enum Anchor {
    Group(String),
    Entry(Key),
}

#[derive(Default)]
pub struct Counts {
    pub stored: usize,
    pub unread: usize,
    pub read: usize,
    pub unreadable: usize,
    pub attention: usize,
}

#[derive(Default)]
pub struct List {
    pub entries: IndexMap<Key, Entry>,
    pub groups: Vec<Group>,
    pub rows: Vec<Row>,
    pub cursor: usize,
    pub marks: HashSet<Key>,
    pub filter: Filter,
    pub grouping: Grouping,
    pub counts: Counts,
    pub wrong_tenants: Vec<WrongTenant>,
    /// The first row in view and how many fit, as last drawn.
    pub top: Cell<usize>,
    pub height: Cell<usize>,
    pub(super) is_pinned: bool,
    anchor: Option<Anchor>,
    folds: HashMap<String, bool>,
    pub(super) staged: HashSet<Target>,
    pub(super) search_number: usize,
    pub(super) is_arranged: bool,
}

impl List {
    pub fn new(session: &Session) -> Self {
        let grouping = if session.projects().is_empty() { Grouping::Type } else { Grouping::Status };
        let mut list = Self { grouping, ..Self::default() };
        list.restock(session, true);
        list
    }

    pub fn selected(&self) -> Option<&Entry> {
        self.selected_at().map(|at| &self.entries[at])
    }

    pub fn selected_key(&self) -> Option<&Key> {
        Some(self.entries.get_index(self.selected_at()?)?.0)
    }

    pub fn selected_group(&self) -> Option<&Group> {
        if let Row::Group(at) = self.rows.get(self.cursor)? { self.groups.get(*at) } else { None }
    }

    /// The marked entries, or else the one under the cursor.
    pub fn chosen(&self) -> Vec<&Entry> {
        if self.marks.is_empty() {
            return self.selected().into_iter().collect();
        }
        self.entries.iter().filter(|(key, _)| self.marks.contains(key)).map(|(_, entry)| entry).collect()
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.entries.values().filter(|entry| entry.is_judged()).map(|entry| &*entry.finding)
    }

    fn selected_at(&self) -> Option<usize> {
        if let Row::Entry(at) = self.rows.get(self.cursor)? {
            Some(*at).filter(|at| *at < self.entries.len())
        } else {
            None
        }
    }

    pub(super) fn set_holders(&mut self, targets: Vec<Target>) {
        self.filter.holders = targets.into_iter().map(Key::Address).collect();
        self.is_arranged = false;
    }

    /// Gives the ID to look for in every attribute, if the filter may be one.
    pub(super) fn refilter(&mut self) -> Option<String> {
        self.filter.holders.clear();
        if self.filter.is_set() {
            (self.anchor, self.cursor) = (None, 0);
        } else if let Some(Anchor::Entry(key)) = self.anchor.clone() {
            self.jump_to(&key);
        }
        self.is_arranged = false;
        self.filter.id().map(str::to_owned)
    }

    pub(super) fn regroup(&mut self) {
        self.grouping = match self.grouping {
            Grouping::Status => Grouping::Type,
            Grouping::Type => Grouping::Module,
            Grouping::Module => Grouping::Status,
        };
        self.is_arranged = false;
        if let Some(key) = self.selected_key().cloned().filter(|_| !self.filter.is_set()) {
            self.jump_to(&key);
        }
    }

    /// Selects an entry wherever it is, if the list has it.
    pub(super) fn jump_to(&mut self, key: &Key) -> bool {
        let Some(at) = self.entries.get_index_of(key) else { return false };
        self.filter = Filter::default();
        let holder = self.grouped().into_iter().find(|group| group.members.contains(&at));
        self.folds.extend(holder.map(|group| (group.name, true)));
        (self.anchor, self.is_arranged) = (Some(Anchor::Entry(key.clone())), false);
        true
    }

    pub(super) fn move_cursor(&mut self, motion: Motion) {
        self.select_row(motion.apply(self.cursor, self.rows.len(), self.height.get()));
    }

    pub(super) fn select_row(&mut self, row: usize) {
        self.cursor = row.min(self.rows.len().saturating_sub(1));
        self.anchor = self.rows.get(self.cursor).and_then(|row| match *row {
            Row::Group(at) => Some(Anchor::Group(self.groups[at].name.clone())),
            Row::Entry(at) => Some(Anchor::Entry(self.entries.get_index(at)?.0.clone())),
        });
    }

    /// Opens or folds the group that the cursor is on or in.
    pub(super) fn fold(&mut self, is_open: bool) {
        let holder =
            || self.groups.iter().find(|group| self.selected_at().is_some_and(|at| group.members.contains(&at)));
        if let Some(name) =
            self.selected_group().or_else(holder).map(|group| group.name.clone()).filter(|it| !it.is_empty())
        {
            self.folds.insert(name.clone(), is_open);
            (self.anchor, self.is_arranged) = (Some(Anchor::Group(name)), false);
        }
    }

    pub(super) fn mark(&mut self) {
        let members = self.selected_group().map(|group| group.members.clone());
        self.toggle_marks(members.unwrap_or_else(|| self.selected_at().into_iter().collect()));
        if self.selected_at().is_some() {
            self.move_cursor(Motion::Down);
        }
    }

    pub(super) fn mark_all(&mut self) {
        self.toggle_marks(self.groups.iter().filter(|group| group.is_open).flat_map(|it| it.members.clone()).collect());
    }

    fn toggle_marks(&mut self, positions: Vec<usize>) {
        let keys = || positions.iter().filter_map(|at| self.entries.get_index(*at)).map(|(key, _)| key);
        if keys().all(|key| self.marks.contains(key)) {
            for key in keys() {
                self.marks.remove(key);
            }
        } else {
            self.marks.extend(keys().cloned());
        }
    }

    pub(super) fn arrange(&mut self) {
        if std::mem::replace(&mut self.is_arranged, true) {
            return;
        }
        self.count();
        self.groups = match self.filter.is_set() {
            true => vec![self.group(String::new(), self.filter.apply(&self.entries), true)],
            false => self.grouped(),
        };
        self.rows.clear();
        for (at, group) in self.groups.iter().enumerate() {
            self.rows.extend((!group.name.is_empty()).then_some(Row::Group(at)));
            self.rows.extend(group.members.iter().filter(|_| group.is_open).map(|member| Row::Entry(*member)));
        }
        let anchored = self.anchor.as_ref().and_then(|anchor| match anchor {
            Anchor::Group(name) => self.groups.iter().position(|group| group.name == *name).map(Row::Group),
            Anchor::Entry(key) => self.entries.get_index_of(key).map(Row::Entry),
        });
        let row = match self.is_pinned {
            true => self.rows.iter().position(|row| Some(*row) == anchored).unwrap_or(self.cursor),
            false => self.rows.iter().position(|row| matches!(row, Row::Entry(_))).unwrap_or(0),
        };
        self.select_row(row);
    }

    fn count(&mut self) {
        self.counts = Counts::default();
        for entry in self.entries.values() {
            let status = Some(entry.finding.status).filter(|_| entry.is_stored() && entry.is_judged());
            self.counts.stored += usize::from(entry.is_stored());
            self.counts.unread += usize::from(entry.origin == Origin::Unread);
            self.counts.read +=
                usize::from(status.is_some_and(|it| !matches!(it, Status::Unreadable | Status::Unsupported)));
            self.counts.unreadable += usize::from(status == Some(Status::Unreadable));
            self.counts.attention += usize::from(entry.rank.0 == Band::Attention);
        }
        self.wrong_tenants = WrongTenant::among(self.findings());
    }

    fn grouped(&self) -> Vec<Group> {
        let mut order: Vec<usize> = (0..self.entries.len()).collect();
        order.sort_by_key(|at| {
            let entry = &self.entries[*at];
            (entry.rank, entry.is_unmanaged().then_some(&entry.searched))
        });
        if self.grouping == Grouping::Status {
            let band = |at: &usize| self.entries[*at].rank.0;
            let group = |members: &[usize]| {
                let (name, is_open) = band_heading(band(&members[0]));
                self.group(name.to_owned(), members.to_vec(), is_open)
            };
            return order.chunk_by(|one, other| band(one) == band(other)).map(group).collect();
        }
        let mut by_name: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for at in order {
            let entry = &self.entries[at];
            let name = if self.grouping == Grouping::Type { entry.finding.type_name.clone() } else { entry.module() };
            by_name.entry(name).or_default().push(at);
        }
        by_name.into_iter().map(|(name, members)| self.group(name, members, false)).collect()
    }

    fn group(&self, name: String, members: Vec<usize>, is_open: bool) -> Group {
        let count = |holds: fn(&Entry) -> bool| members.iter().filter(|at| holds(&self.entries[**at])).count();
        let (title, more, noun) = match self.grouping {
            Grouping::Status => {
                let noisy = count(|it| it.rank.0 == Band::InSync && it.finding.count(ChangeKind::Noise) > 0);
                (format!("{} {name}", members.len()), noisy, "with noise")
            }
            _ => (format!("{name} {}", members.len()), count(|it| it.rank.0 == Band::Attention), "to look at"),
        };
        let title = if more > 0 { format!("{title} ({more} {noun})") } else { title };
        Group { is_open: self.folds.get(&name).copied().unwrap_or(is_open), name, title, members }
    }
}

/// A band's name, and whether it starts open.
fn band_heading(band: Band) -> (&'static str, bool) {
    match band {
        Band::Attention => ("", true),
        Band::Unreadable => ("unreadable", true),
        Band::Unread => ("not read yet", true),
        Band::InSync => ("in sync", false),
        Band::Unsupported => ("unsupported", false),
        Band::Unmanaged => ("unmanaged", false),
        Band::BuiltIn => ("unmanaged and built in", false),
    }
}
