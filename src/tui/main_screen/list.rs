//! The list: its rows, and the cursor and marks on them.

use std::collections::HashMap;

use super::filter::Filter;
use super::groups::{Group, Grouping, Head};
use super::marks::Marks;
use crate::inspect::{ProjectId, Target};
use crate::tui::items::{Item, ItemKey, Items};
use crate::tui::keys::Motion;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Row {
    /// A position in the list's groups.
    pub group: usize,
    /// A position in the items. `None` for a heading or a fold.
    pub item: Option<usize>,
    /// Whether it opens and folds its group.
    pub is_head: bool,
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
    pub has_loose_matches: bool,
    /// How many of the items in scope ask for a decision.
    pub finding_count: usize,
    /// The first row in view and how many rows fit, as last drawn.
    pub top: usize,
    pub height: usize,
    /// The one project that is listed, if not all are.
    scope: Option<ProjectId>,
    grouping: Grouping,
    selection: Option<Selection>,
    /// Until this is set, the cursor moves to the worst finding as findings arrive.
    is_cursor_pinned: bool,
    /// The next arrangement opens whichever group has the selected item.
    must_reveal: bool,
    /// The groups that the operator opened or folded, by name.
    opened: HashMap<String, bool>,
    marks: Marks,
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

    /// The group that the row under the cursor opens and folds.
    pub fn selected_group(&self) -> Option<&Group> {
        self.rows.get(self.cursor).filter(|row| row.is_head).map(|row| &self.groups[row.group])
    }

    /// The fold of equal changes that the cursor is on.
    pub fn selected_fold(&self) -> Option<&Group> {
        self.selected_group().filter(|group| group.head == Head::Alike)
    }

    /// What a repair acts on: the marked items, or else the selected fold's, or else the selected one.
    pub fn chosen<'i>(&self, items: &'i Items) -> impl Iterator<Item = &'i Item> {
        self.items_at(&self.marks.positions, self.selected_fold().map(|fold| &fold.members[..]), items)
    }

    /// One of each sort among the chosen items, for the checks that run with every frame.
    pub fn samples<'i>(&self, items: &'i Items) -> impl Iterator<Item = &'i Item> {
        self.items_at(&self.marks.samples, self.selected_fold().map(|fold| &fold.digest(items).samples[..]), items)
    }

    fn items_at<'l, 'i>(
        &'l self,
        marked: &'l [usize],
        folded: Option<&'l [usize]>,
        items: &'i Items,
    ) -> impl Iterator<Item = &'i Item> + use<'l, 'i> {
        let selected = self.selected(items).filter(|_| marked.is_empty());
        let positions = folded.filter(|_| marked.is_empty()).unwrap_or(marked);
        selected.into_iter().chain(positions.iter().filter_map(|at| items.at(*at)))
    }

    pub fn pin_cursor(&mut self) {
        self.is_cursor_pinned = true;
    }

    /// Sends the cursor to the worst finding, until the next key.
    pub fn unpin_cursor(&mut self) {
        (self.is_cursor_pinned, self.arranged_for) = (false, None);
    }

    pub fn move_cursor(&mut self, motion: Motion, items: &Items) {
        self.select_row(motion.apply(self.cursor, self.rows.len(), self.height), items);
    }

    pub fn select_row(&mut self, row: usize, items: &Items) {
        self.cursor = row.min(self.rows.len().saturating_sub(1));
        self.selection = self.rows.get(self.cursor).and_then(|row| match row.item {
            Some(at) => items.all().get_index(at).map(|(key, _)| Selection::Item(key.clone())),
            None => Some(Selection::Group(self.groups[row.group].name.clone())),
        });
    }

    /// Selects an item, clearing the filter and opening its group. Returns false if there is no such item.
    pub fn reveal(&mut self, key: &ItemKey, items: &Items) -> bool {
        let Some(item) = items.all().get(key) else { return false };
        self.filter = Filter::default();
        self.scope.take_if(|scope| !item.is_within(Some(*scope)));
        (self.selection, self.must_reveal, self.arranged_for) = (Some(Selection::Item(key.clone())), true, None);
        self.pin_cursor();
        true
    }

    pub fn scope(&self) -> Option<ProjectId> {
        self.scope
    }

    /// The marks are dropped, so that no repair acts on rows that are out of sight.
    pub fn set_scope(&mut self, scope: Option<ProjectId>) {
        self.scope = scope;
        self.clear_marks();
        self.unpin_cursor();
    }

    pub fn set_id_holders(&mut self, targets: Vec<Target>) {
        if !targets.is_empty() {
            self.filter.id_holders = targets.into_iter().map(ItemKey::at).collect();
            self.arranged_for = None;
        }
    }

    pub fn filter_changed(&mut self) {
        self.filter.id_holders.clear();
        (self.must_reveal, self.arranged_for) = (true, None);
        if self.filter.is_set() {
            (self.selection, self.cursor) = (None, 0);
        }
    }

    pub fn cycle_grouping(&mut self) {
        (self.grouping, self.must_reveal, self.arranged_for) = (self.grouping.next(), true, None);
    }

    /// Opens or folds the group that the cursor is on or in, and selects its head.
    pub fn set_group_open(&mut self, is_open: bool, items: &Items) {
        let Some(at) = self.rows.get(self.cursor).map(|row| row.group) else { return };
        let group = &mut self.groups[at];
        if group.head != Head::None {
            group.is_open = is_open;
            self.opened.insert(group.name.clone(), is_open);
            self.make_rows();
            self.select_row(self.rows.partition_point(|row| row.group < at), items);
        }
    }

    pub fn is_marked(&self, position: usize) -> bool {
        self.marks.contains(position)
    }

    pub fn mark_count(&self) -> usize {
        self.marks.positions.len()
    }

    pub fn clear_marks(&mut self) {
        self.marks = Marks::default();
    }

    /// Marks or unmarks the row under the cursor, which may stand for a whole group.
    pub fn toggle_mark(&mut self, items: &Items) {
        let Some(row) = self.rows.get(self.cursor).copied() else { return };
        let group = &self.groups[row.group];
        match row.item {
            Some(at) if group.is_open => self.marks.toggle(&[at], items),
            _ => self.marks.toggle(&group.members, items),
        }
        if !matches!(self.groups[row.group].head, Head::Heading(_)) || !row.is_head {
            self.move_cursor(Motion::Down, items);
        }
    }

    /// A fold or a cause shows its members even while it is closed. A closed heading does not.
    pub fn toggle_all_marks(&mut self, items: &Items) {
        let shown = self.groups.iter().filter(|group| group.is_open || !matches!(group.head, Head::Heading(_)));
        self.marks.toggle(&shown.flat_map(|group| group.members.clone()).collect::<Vec<_>>(), items);
    }

    /// Makes the rows again if anything changed, keeping the cursor on what it was on.
    pub fn arrange(&mut self, items: &Items) {
        if self.arranged_for.replace(items.revision()) == Some(items.revision()) {
            return;
        }
        self.marks.follow(items);
        if self.filter.is_set() {
            let matches = self.filter.apply(items, self.scope);
            (self.groups, self.has_loose_matches) = (vec![Group::plain(matches.positions)], matches.are_loose);
        } else {
            self.groups = self.grouping.groups(items, self.scope);
            let (traits, listed) = (items.traits(), self.groups.iter().flat_map(|group| &group.members));
            self.finding_count = listed.filter(|at| traits[**at].category.needs_attention()).count();
        }
        let selected = self.selected_key().and_then(|key| items.all().get_index_of(key));
        let must_reveal = std::mem::take(&mut self.must_reveal);
        for group in self.groups.iter_mut().filter(|group| group.head != Head::None) {
            // A row must not be folded away under the cursor, or the next key would act on the whole fold.
            let may_open = self.is_cursor_pinned && (must_reveal || !matches!(group.head, Head::Heading(_)));
            let hidden = &group.members[usize::from(group.head == Head::Cause)..];
            if may_open && selected.is_some_and(|at| hidden.contains(&at)) {
                self.opened.insert(group.name.clone(), true);
            }
            group.is_open = self.opened.get(&group.name).copied().unwrap_or(group.is_open);
        }
        self.make_rows();

        let is_selected = |row: &Row| match &self.selection {
            Some(Selection::Group(name)) => row.item.is_none() && self.groups[row.group].name == *name,
            _ => selected.is_some() && row.item == selected,
        };
        let row = if self.is_cursor_pinned {
            self.rows.iter().position(is_selected).unwrap_or(self.cursor)
        } else {
            let is_finding = |row: &Row| row.item.is_some() || self.groups[row.group].head == Head::Alike;
            self.rows.iter().position(is_finding).unwrap_or(0)
        };
        self.select_row(row, items);
    }

    fn make_rows(&mut self) {
        self.rows.clear();
        for (at, group) in self.groups.iter().enumerate() {
            let mut members = group.members.iter().copied();
            match group.head {
                Head::None => {}
                Head::Cause => self.rows.push(Row { group: at, item: members.next(), is_head: true }),
                Head::Heading(_) | Head::Alike => self.rows.push(Row { group: at, item: None, is_head: true }),
            }
            if group.is_open {
                self.rows.extend(members.map(|item| Row { group: at, item: Some(item), is_head: false }));
            }
        }
    }
}
