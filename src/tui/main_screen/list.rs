//! The list: how the items are grouped and filtered, and the cursor and marks on them.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::filter::Filter;
use crate::diff::ChangeKind;
use crate::inspect::Target;
use crate::tui::items::{Category, Item, ItemKey, Items};
use crate::tui::keys::Motion;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Grouping {
    #[default]
    Status,
    Type,
    Module,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Row {
    /// A position in the list's groups.
    Heading(usize),
    /// A position in the items.
    Item(usize),
}

pub struct Group {
    /// Empty for items that have no heading.
    name: String,
    pub title: String,
    /// Positions in the items.
    pub members: Vec<usize>,
    pub is_open: bool,
}

/// What the cursor is on, in a form that outlasts a rearrangement.
#[derive(Clone, PartialEq)]
enum Selection {
    Group(String),
    Item(ItemKey),
}

#[derive(Default)]
pub struct List {
    pub groups: Vec<Group>,
    pub rows: Vec<Row>,
    pub cursor: usize,
    pub filter: Filter,
    /// The first row in view and how many rows fit, as last drawn.
    pub top: usize,
    pub height: usize,
    grouping: Grouping,
    selection: Option<Selection>,
    /// Until this is set, the cursor moves to the worst finding as findings arrive.
    is_cursor_pinned: bool,
    /// The groups that the operator opened or folded, by name.
    opened: HashMap<String, bool>,
    marks: HashSet<ItemKey>,
    /// The positions of the marked items, since the key bar goes through them for every frame.
    marked_positions: Vec<usize>,
    /// The revision of the items that the rows were made from. `None` if the rows are out of date.
    arranged_for: Option<u64>,
}

impl List {
    pub fn new(has_state: bool) -> Self {
        Self { grouping: if has_state { Grouping::Status } else { Grouping::Type }, ..Self::default() }
    }

    pub fn selected_key(&self) -> Option<&ItemKey> {
        if let Some(Selection::Item(key)) = &self.selection { Some(key) } else { None }
    }

    pub fn selected<'i>(&self, items: &'i Items) -> Option<&'i Item> {
        items.all().get(self.selected_key()?)
    }

    pub fn selected_group(&self) -> Option<&Group> {
        if let Row::Heading(at) = self.rows.get(self.cursor)? { self.groups.get(*at) } else { None }
    }

    /// The marked items, or the selected one if none is marked.
    pub fn chosen<'i>(&self, items: &'i Items) -> impl Iterator<Item = &'i Item> {
        let selected = if self.marks.is_empty() { self.selected(items) } else { None };
        let marked = self.marked_positions.iter().filter_map(|at| items.all().get_index(*at));
        selected.into_iter().chain(marked.map(|(_, item)| item))
    }

    pub fn pin_cursor(&mut self) {
        self.is_cursor_pinned = true;
    }

    pub fn move_cursor(&mut self, motion: Motion, items: &Items) {
        self.select_row(motion.apply(self.cursor, self.rows.len(), self.height), items);
    }

    pub fn select_row(&mut self, row: usize, items: &Items) {
        self.cursor = row.min(self.rows.len().saturating_sub(1));
        self.selection = match self.rows.get(self.cursor) {
            Some(Row::Heading(at)) => Some(Selection::Group(self.groups[*at].name.clone())),
            Some(Row::Item(at)) => items.all().get_index(*at).map(|(key, _)| Selection::Item(key.clone())),
            None => None,
        };
    }

    /// Selects an item, clearing the filter and opening its group. Returns false if there is no such item.
    pub fn reveal(&mut self, key: &ItemKey, items: &Items) -> bool {
        let Some(item) = items.all().get(key) else { return false };
        self.filter = Filter::default();
        self.opened.insert(self.group_name(item), true);
        (self.selection, self.arranged_for) = (Some(Selection::Item(key.clone())), None);
        true
    }

    pub fn set_id_holders(&mut self, targets: Vec<Target>) {
        self.filter.id_holders = targets.into_iter().map(ItemKey::at).collect();
        self.arranged_for = None;
    }

    pub fn filter_changed(&mut self, items: &Items) {
        self.filter.id_holders.clear();
        self.arranged_for = None;
        if self.filter.is_set() {
            (self.selection, self.cursor) = (None, 0);
        } else if let Some(key) = self.selected_key().cloned() {
            self.reveal(&key, items);
        }
    }

    pub fn cycle_grouping(&mut self, items: &Items) {
        self.grouping = match self.grouping {
            Grouping::Status => Grouping::Type,
            Grouping::Type => Grouping::Module,
            Grouping::Module => Grouping::Status,
        };
        self.arranged_for = None;
        if !self.filter.is_set()
            && let Some(key) = self.selected_key().cloned()
        {
            self.reveal(&key, items);
        }
    }

    /// Opens or folds the group that the cursor is on or in.
    pub fn set_group_open(&mut self, is_open: bool) {
        let group = match self.rows.get(self.cursor) {
            Some(Row::Heading(at)) => self.groups.get(*at),
            Some(Row::Item(at)) => self.groups.iter().find(|group| group.members.contains(at)),
            None => None,
        };
        if let Some(name) = group.map(|group| group.name.clone()).filter(|name| !name.is_empty()) {
            self.opened.insert(name.clone(), is_open);
            (self.selection, self.arranged_for) = (Some(Selection::Group(name)), None);
        }
    }

    pub fn is_marked(&self, key: &ItemKey) -> bool {
        self.marks.contains(key)
    }

    pub fn mark_count(&self) -> usize {
        self.marks.len()
    }

    pub fn clear_marks(&mut self) {
        self.marks.clear();
        self.marked_positions.clear();
    }

    /// Marks or unmarks the row under the cursor, which may be a whole group.
    pub fn toggle_mark(&mut self, items: &Items) {
        match self.rows.get(self.cursor).copied() {
            Some(Row::Heading(at)) => self.toggle_marks(&self.groups[at].members.clone(), items),
            Some(Row::Item(at)) => {
                self.toggle_marks(&[at], items);
                self.move_cursor(Motion::Down, items);
            }
            None => {}
        }
    }

    pub fn toggle_all_marks(&mut self, items: &Items) {
        let open_groups = self.groups.iter().filter(|group| group.is_open);
        self.toggle_marks(&open_groups.flat_map(|group| group.members.clone()).collect::<Vec<_>>(), items);
    }

    /// Marks the items, unless all of them are marked already.
    fn toggle_marks(&mut self, positions: &[usize], items: &Items) {
        let keys = || positions.iter().filter_map(|at| items.all().get_index(*at)).map(|(key, _)| key);
        if keys().all(|key| self.marks.contains(key)) {
            for key in keys() {
                self.marks.remove(key);
            }
        } else {
            self.marks.extend(keys().cloned());
        }
        self.locate_marks(items);
    }

    fn locate_marks(&mut self, items: &Items) {
        self.marked_positions.clear();
        self.marks.retain(|key| {
            let position = items.all().get_index_of(key);
            self.marked_positions.extend(position);
            position.is_some()
        });
        self.marked_positions.sort_unstable();
    }

    /// Makes the rows again if anything changed, keeping the cursor on what it was on.
    pub fn arrange(&mut self, items: &Items) {
        if self.arranged_for.replace(items.revision()) == Some(items.revision()) {
            return;
        }
        self.locate_marks(items);
        self.groups = if self.filter.is_set() {
            vec![self.group(String::new(), self.filter.apply(items), true, items)]
        } else {
            self.grouped(items)
        };
        self.rows.clear();
        for (at, group) in self.groups.iter().enumerate() {
            if !group.name.is_empty() {
                self.rows.push(Row::Heading(at));
            }
            if group.is_open {
                self.rows.extend(group.members.iter().copied().map(Row::Item));
            }
        }
        let selected_row = match &self.selection {
            Some(Selection::Group(name)) => self.groups.iter().position(|group| group.name == *name).map(Row::Heading),
            Some(Selection::Item(key)) => items.all().get_index_of(key).map(Row::Item),
            None => None,
        };
        let row = if self.is_cursor_pinned {
            self.rows.iter().position(|row| Some(*row) == selected_row).unwrap_or(self.cursor)
        } else {
            self.rows.iter().position(|row| matches!(row, Row::Item(_))).unwrap_or(0)
        };
        self.select_row(row, items);
    }

    fn group_name(&self, item: &Item) -> String {
        match self.grouping {
            Grouping::Status => category_heading(item.rank.category).0.to_owned(),
            Grouping::Type => item.finding.type_name.clone(),
            Grouping::Module => item.module(),
        }
    }

    fn grouped(&self, items: &Items) -> Vec<Group> {
        let all = items.all();
        let mut order: Vec<usize> = (0..all.len()).collect();
        // Resources keep the state's order. Unmanaged objects arrive in any order, so they are sorted by name.
        order.sort_by_key(|at| (all[*at].rank, all[*at].is_unmanaged().then_some(&all[*at].search_text)));
        if self.grouping == Grouping::Status {
            let category = |at: &usize| all[*at].rank.category;
            let group = |members: &[usize]| {
                let (name, starts_open) = category_heading(category(&members[0]));
                self.group(name.to_owned(), members.to_vec(), starts_open, items)
            };
            return order.chunk_by(|one, other| category(one) == category(other)).map(group).collect();
        }
        let mut by_name: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for at in order {
            by_name.entry(self.group_name(&all[at])).or_default().push(at);
        }
        by_name.into_iter().map(|(name, members)| self.group(name, members, false, items)).collect()
    }

    fn group(&self, name: String, members: Vec<usize>, starts_open: bool, items: &Items) -> Group {
        let count = |holds: fn(&Item) -> bool| members.iter().filter(|at| holds(&items.all()[**at])).count();
        let (mut title, notable, remark) = if self.grouping == Grouping::Status {
            let noisy = count(|it| it.rank.category == Category::InSync && it.finding.count(ChangeKind::Noise) > 0);
            (format!("{} {name}", members.len()), noisy, "with noise")
        } else {
            (format!("{name} {}", members.len()), count(Item::needs_attention), "to look at")
        };
        if notable > 0 {
            title += &format!(" ({notable} {remark})");
        }
        Group { is_open: self.opened.get(&name).copied().unwrap_or(starts_open), name, title, members }
    }
}

/// A category's name, and whether it starts open.
fn category_heading(category: Category) -> (&'static str, bool) {
    match category {
        Category::Attention => ("", true),
        Category::Unreadable => ("unreadable", true),
        Category::Unread => ("not read yet", true),
        Category::InSync => ("in sync", false),
        Category::OneOff => ("one-off actions", false),
        Category::Unsupported => ("unsupported", false),
        Category::Unmanaged => ("unmanaged", false),
        Category::BuiltIn => ("unmanaged and built in", false),
    }
}
