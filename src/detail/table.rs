//! One object's attributes as aligned rows: state, live and planned. It is built from masked values only.

use std::collections::{HashMap, HashSet};

use crate::catalog;
use crate::diff::{Change, ChangeKind, Effect};
use crate::inspect::Reference;
use crate::plan::{Difference, DifferenceKind};
use crate::value::{self, MASK, Mask, Maskable, Path, Step, Value, embedded_json, is_empty, scalar_text};

/// The members that name an element of a list, the likeliest first.
const NAMING_MEMBERS: [&str; 6] = ["name", "context", "label", "key", "id", "type"];
/// How many objects deep an element's name may lie, as in `action.<arm>.context`.
const DEEPEST_NAME: usize = 3;
/// A shorter ID is an ordinary word, so inside longer text it would match by chance.
const SHORTEST_ID_IN_TEXT: usize = 20;

#[derive(Debug, Clone, Default)]
pub struct AttributeTable {
    /// A tree in reading order.
    pub rows: Vec<AttributeRow>,
    pub has_stored: bool,
    pub has_live: bool,
    pub has_planned: bool,
    /// What the IDs in it name.
    pub references: HashMap<String, Reference>,
    /// What the reader must know about the live side.
    pub note: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub struct AttributeRow {
    pub label: String,
    /// What an element of a list is known by.
    pub name: Option<String>,
    pub path: Path,
    pub stored: Option<Value>,
    pub live: Option<Value>,
    pub planned: Option<Value>,
    /// The difference that it is, or is a part of.
    pub change: Option<RowChange>,
    pub is_unchecked: bool,
    pub is_empty: bool,
    /// Why it is noise, ignored or planned.
    pub reason: Option<String>,
    /// The position after the last row below it.
    pub end: usize,
    /// What it and the rows below it hold.
    pub contents: Contents,
}

#[derive(Debug, Clone)]
pub struct RowChange {
    pub path: Path,
    pub kind: ChangeKind,
    /// `~`, `+` or `-`.
    pub sign: char,
    /// The row lies inside a block that was added or removed as a whole.
    pub is_part: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Contents {
    pub drift: bool,
    pub noise: bool,
    pub ignored: bool,
    pub planned: bool,
}

/// Where the values of the rows being added come from.
#[derive(Clone, Copy)]
enum Source<'c> {
    Both,
    Unchecked,
    Stored,
    Live,
    Part(&'c Change),
}

#[derive(Default)]
struct Builder<'c> {
    changes: HashMap<&'c Path, Vec<&'c Change>>,
    /// Additions, by the list or object that they go into.
    additions: HashMap<Path, Vec<&'c Change>>,
    unchecked: HashSet<&'c Path>,
    /// The paths that contain an unchecked one.
    holds_unchecked: HashSet<&'c [Step]>,
    rows: Vec<AttributeRow>,
}

impl AttributeTable {
    pub fn of_stored(stored: &Value) -> Self {
        Self { has_stored: true, ..Builder::default().run(stored, Source::Stored) }
    }

    pub fn of_live(live: &Value) -> Self {
        Self { has_live: true, ..Builder::default().run(live, Source::Live) }
    }

    pub fn compared(stored: &Value, changes: &[Change], unchecked: &[Path]) -> Self {
        let mut builder = Builder { unchecked: unchecked.iter().collect(), ..Builder::default() };
        builder
            .holds_unchecked
            .extend(unchecked.iter().flat_map(|path| (1..path.steps().len()).map(|end| &path.steps()[..end])));
        for change in changes {
            match change.path.steps().split_last() {
                Some((_, parent)) if change.effect == Effect::Add => {
                    builder.additions.entry(parent.iter().cloned().collect()).or_default().push(change);
                }
                _ => builder.changes.entry(&change.path).or_default().push(change),
            }
        }
        Self { has_stored: true, has_live: true, ..builder.run(stored, Source::Both) }
    }

    /// A plan numbers list elements in its own way, so a difference joins a row only where the stored values agree.
    pub(super) fn with_plan(mut self, differences: &[Difference]) -> Self {
        let leaves = self.rows.iter().enumerate().filter(|(at, row)| row.end == at + 1);
        let by_path: HashMap<Path, usize> = leaves.map(|(at, row)| (row.path.clone(), at)).collect();
        for difference in differences {
            let is_same = |at: &usize| {
                let row = &self.rows[*at];
                row.stored
                    .as_ref()
                    .map_or(difference.state.is_null() && row.live.as_ref() == Some(&difference.live), |it| {
                        *it == difference.state
                    })
            };
            let at = by_path.get(&difference.path).copied().filter(is_same).unwrap_or_else(|| {
                self.rows.push(AttributeRow {
                    label: difference.path.to_string(),
                    path: difference.path.clone(),
                    stored: Some(difference.state.clone()),
                    end: self.rows.len() + 1,
                    ..AttributeRow::default()
                });
                self.rows.len() - 1
            });
            let row = &mut self.rows[at];
            row.live.get_or_insert_with(|| difference.live.clone());
            (row.planned, row.is_empty) = (Some(difference.planned.clone()), false);
            row.reason = planned_reason(difference).or(row.reason.take());
        }
        self.has_planned = !differences.is_empty();
        self.has_stored |= self.has_planned;
        self.has_live |= self.has_planned;
        self.with_contents()
    }

    /// The rows directly below one, or with `None` those at the top.
    pub fn children(&self, parent: Option<usize>) -> impl Iterator<Item = usize> {
        let (first, end) = parent.map_or((0, self.rows.len()), |at| (at + 1, self.rows[at].end));
        let within = move |at: usize| (at < end).then_some(at);
        std::iter::successors(within(first), move |at| within(self.rows[*at].end))
    }

    pub fn is_branch(&self, at: usize) -> bool {
        self.rows[at].end > at + 1
    }

    /// A value on one line, with the name of each ID in it.
    pub fn text(&self, value: &Value) -> String {
        let text = value::display(value);
        let names = self.references_in(value).filter_map(Reference::name).filter(|name| *name != text);
        let names: Vec<&str> = names.collect();
        if names.is_empty() { text.into_owned() } else { format!("{text} ({})", names.join(", ")) }
    }

    pub fn references_in<'s>(&'s self, value: &'s Value) -> impl Iterator<Item = &'s Reference> {
        let text = value.as_str().unwrap_or_default();
        let within = catalog::words(text).filter(move |word| word.len() >= SHORTEST_ID_IN_TEXT && *word != text);
        [text].into_iter().chain(within).filter_map(|id| self.references.get(id))
    }

    fn with_contents(mut self) -> Self {
        for at in (0..self.rows.len()).rev() {
            let row = &self.rows[at];
            let kind = row.change.as_ref().filter(|change| !(change.is_part && row.is_empty)).map(|change| change.kind);
            let own = Contents {
                drift: kind == Some(ChangeKind::Drift),
                noise: kind == Some(ChangeKind::Noise),
                ignored: kind == Some(ChangeKind::Ignored),
                planned: row.planned.is_some(),
            };
            self.rows[at].contents =
                self.children(Some(at)).map(|child| self.rows[child].contents).fold(own, Contents::or);
        }
        self
    }
}

impl Maskable for AttributeTable {
    fn hide_secrets(&mut self, mask: &Mask) {
        self.note.hide_secrets(mask);
        for row in &mut self.rows {
            row.name.hide_secrets(mask);
            for value in [&mut row.stored, &mut row.live, &mut row.planned].into_iter().flatten() {
                value.hide_secrets(mask);
            }
        }
    }
}

impl AttributeRow {
    pub fn is_secret(&self) -> bool {
        [&self.stored, &self.live].into_iter().flatten().any(|value| value.to_string().contains(MASK))
    }
}

impl Contents {
    fn or(self, other: Self) -> Self {
        Self {
            drift: self.drift || other.drift,
            noise: self.noise || other.noise,
            ignored: self.ignored || other.ignored,
            planned: self.planned || other.planned,
        }
    }
}

impl<'c> Builder<'c> {
    fn run(mut self, root: &Value, source: Source<'c>) -> AttributeTable {
        self.members(&mut Path::default(), root, source);
        // A change inside a masked or absent value has no place in the tree, and must still be seen.
        let changes = std::mem::take(&mut self.changes).into_values();
        let mut rest: Vec<&Change> =
            changes.chain(std::mem::take(&mut self.additions).into_values()).flatten().collect();
        rest.sort_by_key(|change| &change.path);
        rest.into_iter().for_each(|change| self.change(change.path.to_string(), change));
        AttributeTable { rows: self.rows, ..AttributeTable::default() }.with_contents()
    }

    fn members(&mut self, at: &mut Path, value: &Value, source: Source<'c>) {
        let items = value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (Step::Index(index), item));
        let members = value.as_object().into_iter().flatten().map(|(name, item)| (Step::Name(name.clone()), item));
        for (step, member) in items.chain(members) {
            at.push(step);
            self.value(at, member, source);
            at.pop();
        }
        if matches!(source, Source::Both) {
            for change in self.additions.remove(at).unwrap_or_default() {
                self.change(label(&change.path), change);
            }
        }
    }

    fn value(&mut self, at: &mut Path, value: &Value, source: Source<'c>) {
        let is_compared = matches!(source, Source::Both);
        let hides_unchecked = *value == MASK && self.holds_unchecked.contains(at.steps());
        let source =
            if is_compared && (self.unchecked.contains(at) || hides_unchecked) { Source::Unchecked } else { source };
        let own = if is_compared { self.changes.remove(at).unwrap_or_default() } else { Vec::new() };
        let (whole, about): (Vec<&Change>, Vec<&Change>) =
            own.into_iter().partition(|change| matches!(change.effect, Effect::Replace | Effect::Remove));
        if !whole.is_empty() {
            return whole.into_iter().chain(about).for_each(|change| self.change(label(at), change));
        }
        let unfolded = value.as_str().and_then(embedded_json);
        let inner = unfolded.as_ref().unwrap_or(value);
        let position = self.rows.len();
        self.rows.push(AttributeRow {
            label: label(at),
            name: element_name(at, inner),
            path: at.clone(),
            is_unchecked: matches!(source, Source::Unchecked),
            is_empty: is_empty(inner),
            change: if let Source::Part(change) = source { Some(row_change(change, true)) } else { None },
            ..AttributeRow::default()
        });
        about.into_iter().for_each(|change| self.change("(list)".to_owned(), change));
        self.members(at, inner, source);
        let end = self.rows.len();
        let row = &mut self.rows[position];
        row.end = end;
        if end == position + 1 {
            let (is_stored, is_live) = match source {
                Source::Both => (true, true),
                Source::Unchecked | Source::Stored => (true, false),
                Source::Live => (false, true),
                Source::Part(change) => (change.effect != Effect::Add, change.effect == Effect::Add),
            };
            (row.stored, row.live) = (is_stored.then(|| value.clone()), is_live.then(|| value.clone()));
        }
    }

    fn change(&mut self, label: String, change: &'c Change) {
        let (stored, live) = (change.left.clone(), change.right.clone());
        let (stored, live, block) = match change.effect {
            Effect::Add => (None, Some(live), &change.right),
            Effect::Remove => (Some(stored), None, &change.left),
            _ => (Some(stored), Some(live), &Value::Null),
        };
        let position = self.rows.len();
        self.rows.push(AttributeRow {
            label,
            name: element_name(&change.path, block),
            path: change.path.clone(),
            change: Some(row_change(change, false)),
            reason: change.reason.as_deref().map(str::to_owned),
            ..AttributeRow::default()
        });
        self.members(&mut change.path.clone(), block, Source::Part(change));
        let end = self.rows.len();
        let row = &mut self.rows[position];
        row.end = end;
        if end == position + 1 {
            (row.stored, row.live) = (stored, live);
        }
    }
}

fn row_change(change: &Change, is_part: bool) -> RowChange {
    let sign = match change.effect {
        Effect::Add => '+',
        Effect::Remove => '-',
        _ => '~',
    };
    RowChange { path: change.path.clone(), kind: change.kind, sign, is_part }
}

fn label(path: &Path) -> String {
    match path.steps().last() {
        Some(Step::Name(name)) => name.clone(),
        Some(Step::Index(index)) => format!("[{index}]"),
        None => String::new(),
    }
}

/// The nearest naming member of an element, looking through objects but not into lists, which hold other elements.
fn element_name(path: &Path, element: &Value) -> Option<String> {
    let Some(Step::Index(_)) = path.steps().last() else { return None };
    let mut level = vec![element.as_object()?];
    for _ in 0..DEEPEST_NAME {
        let named = NAMING_MEMBERS.iter().flat_map(|name| level.iter().filter_map(|object| object.get(*name)));
        if let Some(name) = named.filter_map(scalar_text).find(|text| !text.is_empty()) {
            return Some(name.to_owned());
        }
        level = level.iter().flat_map(|object| object.values().filter_map(Value::as_object)).collect();
    }
    None
}

fn planned_reason(difference: &Difference) -> Option<String> {
    let cause = match difference.kind {
        DifferenceKind::Noise => difference.reason.as_deref(),
        DifferenceKind::Revert => Some("the apply changes it back"),
        DifferenceKind::Change | DifferenceKind::Unknown => None,
    };
    let parts: Vec<&str> =
        difference.forces_replacement.then_some("forces replacement").into_iter().chain(cause).collect();
    (!parts.is_empty()).then(|| parts.join("; "))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::diff::{Sides, compare};

    fn changed_paths(table: &AttributeTable) -> Vec<String> {
        let changes = table.rows.iter().filter_map(|row| row.change.as_ref()).filter(|change| !change.is_part);
        changes.map(|change| change.path.to_string()).collect()
    }

    #[test]
    fn each_change_has_one_row_even_where_the_stored_value_is_masked() {
        let stored = json!({"list": [1, 2], "json": "{\"a\":1}", "keys": {"one": "x"}, "gone": [{"id": "a"}]});
        let live = json!({"list": [1, 2, 3], "json": "{\"a\":2}", "keys": {"one": "y", "two": "z"}, "gone": []});
        let changes = compare(Sides::STATE_REFRESHED, None, &stored, &live).changes;
        assert_eq!(
            changed_paths(&AttributeTable::compared(&stored, &changes, &[])),
            ["list[2]", "json.a", "keys.one", "keys.two", "gone[0]"]
        );

        let masked = json!({"list": MASK, "json": MASK, "keys": MASK, "gone": MASK});
        assert_eq!(changed_paths(&AttributeTable::compared(&masked, &changes, &[])).len(), changes.len());
    }

    #[test]
    fn an_unchecked_value_shows_nothing_as_live() {
        let table = AttributeTable::compared(&json!({"seen": 1, "unseen": {"a": 2}}), &[], &[Path::name("unseen")]);
        let live: Vec<_> = table.rows.iter().map(|row| (row.live.clone(), row.is_unchecked)).collect();
        assert_eq!(live, [(Some(json!(1)), false), (None, true), (None, true)]);
        let masked = AttributeTable::compared(&json!({"keys": MASK}), &[], &["keys.one".parse().unwrap()]);
        assert!(masked.rows[0].is_unchecked && masked.rows[0].live.is_none());
    }

    #[test]
    fn a_branch_is_named_by_its_one_filled_arm_and_not_by_its_children() {
        let branch = json!({"children": [{"name": "inner"}], "action": {"done": null, "source": {"context": "Fail"}}});
        assert_eq!(AttributeTable::of_stored(&json!({"children": [branch]})).rows[1].name.as_deref(), Some("Fail"));
    }
}
