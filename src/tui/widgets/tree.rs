//! Decides which rows of an attribute table are visible, given what is folded and what is toggled.

use std::collections::HashMap;

use crate::detail::{AttributeRow, AttributeTable};
use crate::value::{Path, Step};

/// An unchanged block starts open if it has at most this many rows.
const MAX_OPEN_BLOCK_ROWS: usize = 5;

/// Which unchanged attributes are shown.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Unchanged {
    /// Top-level ones that have a value. Those inside a changed block are left out.
    #[default]
    WithValue,
    All,
    None,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Toggles {
    pub shows_noise: bool,
    pub hides_ignored: bool,
    pub unchanged: Unchanged,
}

/// Nested blocks that each show only one child share a single visible row.
#[derive(Debug, Clone)]
pub struct VisibleRow {
    /// The table rows that it stands for, outermost first.
    pub chain: Vec<usize>,
    /// The last of those.
    pub index: usize,
    pub depth: usize,
    pub is_open: bool,
    /// How many of its unchanged children are left out.
    pub hidden_children: usize,
}

impl Toggles {
    /// Whether the row is, or contains, a difference of a kind that is shown.
    pub fn highlights(self, row: &AttributeRow) -> bool {
        let contents = row.contents;
        contents.drift
            || contents.planned
            || contents.noise && self.shows_noise
            || contents.ignored && !self.hides_ignored
    }
}

/// Names the path through these rows. A named element replaces the name of its list, so a tree reads as its branches.
pub fn breadcrumb(table: &AttributeTable, chain: &[usize]) -> String {
    let mut crumbs: Vec<String> = Vec::new();
    for (position, row) in chain.iter().map(|at| &table.rows[*at]).enumerate() {
        let is_element = matches!(row.path.steps().last(), Some(Step::Index(_)));
        let name = row.name.as_ref().map(|name| format!("\"{}\"", table.text(&name.as_str().into())));
        match (name, crumbs.last_mut()) {
            (Some(name), Some(list)) if position > 1 => *list = name,
            (Some(name), Some(_)) => crumbs.push(name),
            (Some(name), None) => crumbs.push(format!("{} {name}", row.label)),
            (None, Some(list)) if is_element => *list += &row.label,
            (None, _) => crumbs.push(row.label.clone()),
        }
    }
    crumbs.join(" > ")
}

/// How many visible rows come before the first unchanged top-level attribute.
pub fn count_changed(table: &AttributeTable, rows: &[VisibleRow], toggles: Toggles) -> usize {
    let is_unchanged = |row: &VisibleRow| row.depth == 0 && !toggles.highlights(&table.rows[row.chain[0]]);
    rows.iter().position(is_unchanged).unwrap_or(rows.len())
}

/// Changed top-level attributes come first. `opened` has the blocks that the operator opened or folded.
pub fn visible_rows(table: &AttributeTable, toggles: Toggles, opened: &HashMap<Path, bool>) -> Vec<VisibleRow> {
    let rows = &table.rows;
    let is_always_shown = |at: usize| toggles.unchanged == Unchanged::All || toggles.highlights(&rows[at]);
    let is_open = |at: usize| {
        let by_default = || is_always_shown(at) || rows[at].end - at <= MAX_OPEN_BLOCK_ROWS + 1;
        table.is_branch(at) && opened.get(&rows[at].path).copied().unwrap_or_else(by_default)
    };
    // Returns the children to show, and how many are left out.
    let children_of = |parent: Option<usize>| -> (Vec<usize>, usize) {
        let shows_unchanged = match parent {
            Some(at) => opened.get(&rows[at].path) == Some(&true) || !toggles.highlights(&rows[at]),
            None => toggles.unchanged == Unchanged::WithValue,
        };
        let children = table.children(parent).filter(|at| !rows[*at].is_empty || is_always_shown(*at));
        let (shown, hidden): (Vec<usize>, Vec<usize>) =
            children.partition(|at| shows_unchanged || is_always_shown(*at));
        (shown, hidden.len())
    };
    let mut top_level = children_of(None).0;
    top_level.sort_by_key(|at| (!rows[*at].contents.drift, !toggles.highlights(&rows[*at])));
    let mut stack: Vec<(usize, usize)> = top_level.into_iter().rev().map(|at| (at, 0)).collect();
    let mut visible = Vec::new();
    while let Some((mut index, depth)) = stack.pop() {
        let (mut chain, mut hidden_children) = (vec![index], 0);
        while is_open(index) {
            let children;
            (children, hidden_children) = children_of(Some(index));
            match children[..] {
                [only] if is_open(only) && rows[index].change.is_none() => {
                    index = only;
                    chain.push(only);
                }
                _ => {
                    stack.extend(children.into_iter().rev().map(|child| (child, depth + 1)));
                    break;
                }
            }
        }
        visible.push(VisibleRow { chain, index, depth, is_open: is_open(index), hidden_children });
    }
    visible
}
