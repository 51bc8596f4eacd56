//! The diff pane: the selected item's attributes, what is folded, and the cursor.

use std::collections::HashMap;
use std::sync::Arc;

use crate::detail::{AttributeRow, AttributeTable};
use crate::inspect::{CodeCell, CodeColumn, Finding};
use crate::plan::Explained;
use crate::tui::items::{Item, ItemKey};
use crate::tui::jobs::Job;
use crate::tui::keys::Motion;
use crate::tui::widgets::{Toggles, VisibleRow, breadcrumb, visible_rows};
use crate::value::{Masked, Path};

#[derive(Default)]
pub struct DiffPane {
    pub table: AttributeTable,
    /// `None` unless the code declares the resource.
    pub code: Option<Masked<CodeColumn>>,
    pub visible: Vec<VisibleRow>,
    /// A position in `visible`, or `None` at the text above the rows.
    pub cursor: Option<usize>,
    pub toggles: Toggles,
    /// The scroll position and how many lines fit, as last drawn.
    pub top: usize,
    pub height: usize,
    /// The blocks that the operator opened or folded.
    opened: HashMap<Path, bool>,
    subject: Option<Subject>,
}

/// What the table was asked for.
struct Subject {
    finding: Arc<Finding>,
    planned: Option<Arc<Explained>>,
    code_revision: u64,
}

impl Subject {
    fn is_current(&self, item: &Item, code_revision: u64) -> bool {
        self.code_revision == code_revision
            && Arc::ptr_eq(&self.finding, &item.finding)
            && self.planned.as_ref().map(Arc::as_ptr) == item.planned.as_ref().map(Arc::as_ptr)
    }
}

impl DiffPane {
    pub fn row(&self) -> Option<&AttributeRow> {
        Some(&self.table.rows[self.visible_row()?.index])
    }

    /// What the code says about the row under the cursor, or else about the nearest block around it.
    pub fn code_at_cursor(&self) -> Option<&CodeCell> {
        self.code_around(self.visible_row()?.index)
    }

    pub fn code_at_first_drift(&self) -> Option<&CodeCell> {
        let is_drift = |row: &AttributeRow| row.change.is_some() && row.contents.drift;
        self.code_around(self.table.rows.iter().position(is_drift)?)
    }

    fn code_around(&self, index: usize) -> Option<&CodeCell> {
        let cells = &self.code.as_ref()?.cells;
        (0..=index).rev().filter(|at| self.table.rows[*at].end > index).find_map(|at| cells.get(at)?.as_ref())
    }

    fn visible_row(&self) -> Option<&VisibleRow> {
        self.visible.get(self.cursor?)
    }

    /// The path to the row under the cursor, unless that is at the top level.
    pub fn breadcrumb(&self) -> Option<String> {
        let (target, table) = (self.visible_row()?.index, &self.table);
        let mut chain: Vec<usize> = Vec::new();
        let contains_target = |child: &usize| (*child..table.rows[*child].end).contains(&target);
        while let Some(child) = table.children(chain.last().copied()).find(contains_target) {
            chain.push(child);
        }
        if chain.len() > 1 { Some(breadcrumb(table, &chain)) } else { None }
    }

    /// Switches to the selected item, and returns the job that builds its table if that is out of date.
    pub fn follow(&mut self, item: Option<&Item>, code_revision: u64) -> Option<Job> {
        if self.subject.as_ref().zip(item).is_some_and(|(subject, item)| subject.is_current(item, code_revision)) {
            return None;
        }
        if self.subject.as_ref().map(|it| ItemKey::of(&it.finding)) != item.map(|it| ItemKey::of(&it.finding)) {
            *self = Self { toggles: self.toggles, ..Self::default() };
        }
        let (finding, planned) = item.map(|item| (Arc::clone(&item.finding), item.planned.clone()))?;
        self.subject = Some(Subject { finding: Arc::clone(&finding), planned: planned.clone(), code_revision });
        Some(Job::Attributes { finding, planned, with_code: code_revision > 0 })
    }

    pub fn show(&mut self, table: AttributeTable, code: Option<Masked<CodeColumn>>) {
        // The job for an item can end after the cursor has moved on to a heading.
        if self.subject.is_some() {
            let path = self.row().map(|row| row.path.clone());
            (self.table, self.code) = (table, code);
            self.lay_out(path);
        }
    }

    pub fn change_toggles(&mut self, change: impl FnOnce(&mut Toggles)) {
        let path = self.row().map(|row| row.path.clone());
        change(&mut self.toggles);
        self.lay_out(path);
    }

    /// Puts the cursor on the first change or else the first row, unless it is on a row already.
    pub fn place_cursor(&mut self) {
        if self.cursor.is_none() && !self.move_to_change(true) {
            self.cursor = Some(0);
        }
    }

    pub fn move_cursor(&mut self, motion: Motion) {
        let moved = motion.apply(self.cursor.map_or(0, |at| at + 1), self.visible.len() + 1, self.height);
        self.cursor = moved.checked_sub(1);
    }

    /// Returns false if there is no further change in that direction.
    pub fn move_to_change(&mut self, is_forward: bool) -> bool {
        let is_change = |at: &usize| {
            let visible = &self.visible[*at];
            let row = &self.table.rows[visible.index];
            let is_own = row.planned.is_some() || row.change.as_ref().is_some_and(|change| !change.is_part);
            let is_folded = !visible.is_open && self.table.is_branch(visible.index);
            self.toggles.highlights(row) && (is_own || is_folded)
        };
        let found = if is_forward {
            (self.cursor.map_or(0, |at| at + 1)..self.visible.len()).find(is_change)
        } else {
            (0..self.cursor.unwrap_or(0).min(self.visible.len())).rfind(is_change)
        };
        self.cursor = found.or(self.cursor);
        found.is_some()
    }

    /// Opens the block under the cursor fully, or folds it if it is fully open. Returns false if it is not a block.
    pub fn toggle_block(&mut self) -> bool {
        let Some(block) = self.visible_row().filter(|row| self.table.is_branch(row.index)) else { return false };
        self.set_open(block.index, !block.is_open || block.hidden_children > 0);
        true
    }

    /// Folds the block that the cursor is on or in. Returns false if there is none.
    pub fn fold_block(&mut self) -> bool {
        let Some((cursor, own)) = self.cursor.zip(self.visible_row()) else { return false };
        let block =
            if own.is_open { Some(own) } else { self.visible[..cursor].iter().rfind(|it| it.depth < own.depth) };
        let Some(block) = block else { return false };
        self.set_open(block.chain[0], false);
        true
    }

    fn set_open(&mut self, index: usize, is_open: bool) {
        let path = self.table.rows[index].path.clone();
        self.opened.insert(path.clone(), is_open);
        self.lay_out(Some(path));
    }

    /// Works out the visible rows again, and keeps the cursor on this path if it is still visible.
    fn lay_out(&mut self, cursor_path: Option<Path>) {
        self.visible = visible_rows(&self.table, self.toggles, &self.opened);
        let has_path =
            |row: &VisibleRow| row.chain.iter().any(|at| Some(&self.table.rows[*at].path) == cursor_path.as_ref());
        let clamped = self.cursor.map(|at| at.min(self.visible.len().saturating_sub(1)));
        self.cursor = self.visible.iter().position(has_path).or(clamped);
    }
}
