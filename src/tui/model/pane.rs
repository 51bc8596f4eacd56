//! The diff pane: which rows of a sheet are in view, and the cursor on them.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::Arc;

use super::{Entry, Key};
use crate::inspect::Finding;
use crate::plan::Explained;
use crate::session::{AttributeRow, AttributeTable};
use crate::tui::keys::Motion;
use crate::tui::message::Job;
use crate::value::{Path, Step};

/// An unchanged block of no more rows than this starts open.
const SMALL_BLOCK: usize = 5;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Unchanged {
    /// Those at the top that have a value. Inside a changed block, the rest is folded.
    #[default]
    Some,
    All,
    None,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Toggles {
    pub shows_noise: bool,
    pub hides_ignored: bool,
    pub unchanged: Unchanged,
}

/// A row in view. Blocks that each show only the next share one heading.
#[derive(Debug, Clone)]
pub struct Shown {
    /// The blocks on the heading, outermost first, or just the row itself.
    pub chain: Vec<usize>,
    pub at: usize,
    pub depth: usize,
    pub is_open: bool,
    /// How many rows directly below it are left out.
    pub folded: usize,
}

#[derive(Default)]
pub struct Pane {
    pub sheet: AttributeTable,
    pub shown: Vec<Shown>,
    /// `None` at the text above the rows.
    pub cursor: Option<usize>,
    pub toggles: Toggles,
    /// The first item in view and how many lines fit, as last drawn.
    pub top: Cell<usize>,
    pub height: Cell<usize>,
    folds: HashMap<Path, bool>,
    subject: Option<(Arc<Finding>, Option<Arc<Explained>>)>,
}

impl Toggles {
    pub fn stands_out(self, row: &AttributeRow) -> bool {
        let holds = row.holds;
        holds.drift || holds.planned || holds.noise && self.shows_noise || holds.ignored && !self.hides_ignored
    }
}

impl Pane {
    pub fn row(&self) -> Option<&AttributeRow> {
        Some(&self.sheet.rows[self.shown.get(self.cursor?)?.at])
    }

    /// The way to the row under the cursor, by the names of its branches.
    pub fn breadcrumb(&self) -> Option<String> {
        let at = self.shown.get(self.cursor?)?.at;
        let above = |parent: &Option<usize>| {
            let child = self.sheet.children(*parent).find(|child| (*child..self.sheet.rows[*child].end).contains(&at));
            child.map(Some)
        };
        let chain: Vec<usize> = std::iter::successors(Some(None), above).flatten().collect();
        (chain.len() > 1).then(|| Shown::crumbs(&self.sheet, &chain))
    }

    /// Keeps up with the list's cursor, and gives the job that builds the sheet if that is out of date.
    pub(super) fn follow(&mut self, entry: Option<&Entry>) -> Option<Job> {
        let old = self.subject.take();
        self.subject = entry.map(|entry| (Arc::clone(&entry.finding), entry.planned.clone()));
        let identity = |(finding, planned): &(Arc<Finding>, Option<Arc<Explained>>)| {
            (Arc::as_ptr(finding), planned.as_ref().map(Arc::as_ptr))
        };
        if old.as_ref().map(identity) == self.subject.as_ref().map(identity) {
            return None;
        }
        if old.map(|(finding, _)| Key::of(&finding)) != entry.map(|entry| Key::of(&entry.finding)) {
            *self = Self { toggles: self.toggles, subject: self.subject.take(), ..Self::default() };
        }
        self.subject.clone().map(|(finding, planned)| Job::AttributeTable { finding, planned })
    }

    pub(super) fn show(&mut self, sheet: AttributeTable) {
        let path = self.row().map(|row| row.path.clone());
        self.sheet = sheet;
        self.lay_out(path);
    }

    pub(super) fn toggle(&mut self, change: impl FnOnce(&mut Toggles)) {
        let path = self.row().map(|row| row.path.clone());
        change(&mut self.toggles);
        self.lay_out(path);
    }

    /// Enters the pane at its first change, or else its first row.
    pub(super) fn enter(&mut self) {
        if self.cursor.is_none() && !self.move_to_change(true) {
            self.cursor = Some(0);
        }
    }

    pub(super) fn move_cursor(&mut self, motion: Motion) {
        let moved = motion.apply(self.cursor.map_or(0, |at| at + 1), self.shown.len() + 1, self.height.get());
        self.cursor = moved.checked_sub(1);
    }

    pub(super) fn move_to_change(&mut self, is_forward: bool) -> bool {
        let is_change = |at: &usize| {
            let (shown, row) = (&self.shown[*at], &self.sheet.rows[self.shown[*at].at]);
            let is_own = row.planned.is_some() || row.change.as_ref().is_some_and(|change| !change.is_part);
            self.toggles.stands_out(row) && (is_own || !shown.is_open && self.sheet.is_branch(shown.at))
        };
        let found = match is_forward {
            true => (self.cursor.map_or(0, |at| at + 1)..self.shown.len()).find(is_change),
            false => (0..self.cursor.unwrap_or(0).min(self.shown.len())).rfind(is_change),
        };
        self.cursor = found.or(self.cursor);
        found.is_some()
    }

    /// Opens the block under the cursor, shows what it leaves out, or folds it again. False on a value.
    pub(super) fn open(&mut self) -> bool {
        let Some(shown) = self.cursor.and_then(|at| self.shown.get(at)).filter(|it| self.sheet.is_branch(it.at)) else {
            return false;
        };
        let path = self.sheet.rows[shown.at].path.clone();
        let opens = !shown.is_open || shown.folded > 0;
        self.folds.insert(path.clone(), opens);
        self.lay_out(Some(path));
        true
    }

    /// Folds the block that the cursor is on or in. False at the top.
    pub(super) fn close(&mut self) -> bool {
        let Some((cursor, own)) = self.cursor.and_then(|at| Some((at, self.shown.get(at)?))) else { return false };
        let above = || self.shown[..cursor].iter().rfind(|other| other.depth < own.depth);
        let Some(heading) = Some(own).filter(|own| own.is_open).or_else(above) else { return false };
        let path = self.sheet.rows[heading.chain[0]].path.clone();
        self.folds.insert(path.clone(), false);
        self.lay_out(Some(path));
        true
    }

    fn lay_out(&mut self, keep: Option<Path>) {
        self.shown = shown_rows(&self.sheet, self.toggles, &self.folds);
        let is_kept = |shown: &Shown| shown.chain.iter().any(|at| Some(&self.sheet.rows[*at].path) == keep.as_ref());
        let clamped = self.cursor.map(|at| at.min(self.shown.len().saturating_sub(1)));
        self.cursor = self.shown.iter().position(is_kept).or(clamped);
    }
}

impl Shown {
    /// A named element stands for its list too, so that a tree reads as its branches.
    pub fn crumbs(sheet: &AttributeTable, chain: &[usize]) -> String {
        let mut crumbs: Vec<String> = Vec::new();
        for (position, row) in chain.iter().map(|at| &sheet.rows[*at]).enumerate() {
            let is_element = matches!(row.path.steps().last(), Some(Step::Index(_))) && position > 0;
            match (&row.name, crumbs.last_mut()) {
                (Some(name), Some(list)) if position > 1 => {
                    *list = format!("\"{}\"", sheet.text(&name.as_str().into()))
                }
                (Some(name), Some(_)) => crumbs.push(format!("\"{}\"", sheet.text(&name.as_str().into()))),
                (Some(name), None) => crumbs.push(format!("{} \"{}\"", row.label, sheet.text(&name.as_str().into()))),
                (None, Some(list)) if is_element => *list += &row.label,
                (None, _) => crumbs.push(row.label.clone()),
            }
        }
        crumbs.join(" > ")
    }
}

/// How many of the rows in view are changes, or lie in a block that holds one.
pub fn count_changed(sheet: &AttributeTable, shown: &[Shown], toggles: Toggles) -> usize {
    shown.iter().position(|it| it.depth == 0 && !toggles.stands_out(&sheet.rows[it.chain[0]])).unwrap_or(shown.len())
}

/// At the top, what changed comes first.
pub fn shown_rows(sheet: &AttributeTable, toggles: Toggles, folds: &HashMap<Path, bool>) -> Vec<Shown> {
    let rows = &sheet.rows;
    let is_open = |at: usize| {
        let is_small = rows[at].end - at <= SMALL_BLOCK + 1;
        let by_default = || toggles.stands_out(&rows[at]) || is_small || toggles.unchanged == Unchanged::All;
        sheet.is_branch(at) && folds.get(&rows[at].path).copied().unwrap_or_else(by_default)
    };
    let visible = |parent: Option<usize>| -> (Vec<usize>, usize) {
        let is_forced = parent.is_some_and(|at| folds.get(&rows[at].path) == Some(&true));
        let shows_rest =
            parent.map_or(toggles.unchanged == Unchanged::Some, |at| is_forced || !toggles.stands_out(&rows[at]));
        let is_wanted =
            |at: &usize| !rows[*at].is_empty || toggles.unchanged == Unchanged::All || toggles.stands_out(&rows[*at]);
        let is_shown = |at: &usize| shows_rest || toggles.unchanged == Unchanged::All || toggles.stands_out(&rows[*at]);
        let (shown, folded): (Vec<usize>, Vec<usize>) = sheet.children(parent).filter(is_wanted).partition(is_shown);
        (shown, folded.len())
    };
    let mut top = visible(None).0;
    top.sort_by_key(|at| (!rows[*at].holds.drift, !toggles.stands_out(&rows[*at])));
    let mut waiting: Vec<(usize, usize)> = top.into_iter().rev().map(|at| (at, 0)).collect();
    let mut shown = Vec::new();
    while let Some((mut at, depth)) = waiting.pop() {
        let (mut chain, mut folded) = (vec![at], 0);
        while is_open(at) {
            let children;
            (children, folded) = visible(Some(at));
            match children[..] {
                [only] if is_open(only) && rows[at].change.is_none() => {
                    at = only;
                    chain.push(only);
                }
                _ => {
                    waiting.extend(children.into_iter().rev().map(|child| (child, depth + 1)));
                    break;
                }
            }
        }
        shown.push(Shown { chain, at, depth, is_open: is_open(at), folded });
    }
    shown
}
