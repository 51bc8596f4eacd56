//! Finds the written entry that an element or instance comes from, and derives a new entry from it.

use indexmap::IndexMap;

use super::change::{Action, Change, FileChanges};
use super::layout::{Node, Shape};
use super::planner::{Obstacle, Planned, Planner};
use super::scalars::{is_reference_to, last_key};
use super::typing::{Typing, to_json};
use crate::code::eval::{Data, Form, Span, Syntax, Traced};
use crate::code::hcl::{Code, blocks_in};
use crate::value::{Value, embedded_json};

/// How many values of an origin are looked at to find its spans.
const MAX_CLUES: usize = 64;
/// How many inputs are followed to find the collections behind one.
const MAX_INPUTS: usize = 200_000;

/// The collections that are written out somewhere and that a collection is made of.
#[derive(Default)]
pub(super) struct WrittenCollections(IndexMap<Span, Traced>);

impl WrittenCollections {
    pub fn of(collection: &Traced) -> Self {
        let (mut found, mut waiting, mut visited) = (Self::default(), vec![(collection.clone(), false)], 0);
        while let Some((value, is_flattened)) = waiting.pop()
            && visited < MAX_INPUTS
        {
            visited += 1;
            if let (Form::Literal, Some(span), Data::List(_) | Data::Map(_)) =
                (value.origin.form(), value.origin.span(), &value.data)
                && found.0.insert(span.clone(), value.clone()).is_some()
            {
                continue;
            }
            let flattens = matches!(value.origin.form(), Form::Call { function: "flatten", .. });
            waiting.extend(value.origin.form().inputs().iter().map(|input| (input.clone(), flattens)));
            if is_flattened {
                let lists = value.items().into_iter().flatten().filter(|item| matches!(item.data, Data::List(_)));
                waiting.extend(lists.map(|list| (list, true)));
            }
        }
        found
    }

    /// The last argument of `concat` or `merge` comes first, since it tends to be the most specific.
    pub fn values(&self) -> impl Iterator<Item = &Traced> {
        self.0.values()
    }
}

/// The values that this one was made from or consists of, nearest first.
pub(super) fn clues(start: impl IntoIterator<Item = Traced>) -> Vec<Traced> {
    let mut found: Vec<Traced> = start.into_iter().collect();
    let mut at = 0;
    while at < found.len() && found.len() < MAX_CLUES {
        let value = found[at].clone();
        found.extend(value.origin.form().inputs().iter().take(MAX_CLUES).cloned());
        let is_built =
            matches!(value.origin.form(), Form::Literal | Form::Dynamic { .. } | Form::Call { function: "merge", .. });
        if is_built {
            found.extend(value.members().into_iter().flatten().take(MAX_CLUES).map(|member| member.value));
        }
        at += 1;
    }
    found
}

impl Planner<'_, '_> {
    /// The entry of a written collection, or the nested block, that gave one of `items`.
    pub fn entry_of(&self, written: &WrittenCollections, items: &[Traced], at: usize) -> Option<Node> {
        if matches!(items[at].origin.form(), Form::Block) {
            return self.sources.written(&items[at]);
        }
        let clues = clues([items[at].clone()]);
        self.entry_holding(written, &clues).or_else(|| self.entry_naming(written, &clues)).or_else(|| {
            let [only] = written.values().collect::<Vec<_>>()[..] else { return None };
            let list = self.sources.written(only).filter(|list| list.shape == Shape::List)?;
            if list.children().len() == items.len() { list.children().nth(at) } else { None }
        })
    }

    /// The innermost entry in which one of these values is written.
    pub fn entry_holding(&self, written: &WrittenCollections, clues: &[Traced]) -> Option<Node> {
        let is_entry = |node: &Node| {
            node.parent().is_some_and(|parent| parent.shape != Shape::File && written.0.contains_key(&parent.span()))
        };
        let entry = |clue: &Traced| {
            let span = clue.origin.span()?;
            self.sources.node(span).ancestors().find(|node| node.holds(span) && is_entry(node))
        };
        clues.iter().filter_map(entry).rev().max_by_key(|entry| entry.ancestors().count())
    }

    /// The entry that is a reference to the resource that one of these values is read from, or is that resource's key.
    fn entry_naming(&self, written: &WrittenCollections, clues: &[Traced]) -> Option<Node> {
        let address = clues.iter().find_map(|clue| match clue.origin.form() {
            Form::Stored { address } => address.terraform().ok(),
            _ => None,
        })?;
        let names_it = |entry: &Node| {
            let is_key = |key| entry.text().trim_matches(['"', '\'']) == key || entry.name.as_deref() == Some(key);
            is_reference_to(entry, address) || last_key(address).is_some_and(is_key)
        };
        written.values().filter_map(|list| self.sources.written(list)).find_map(|list| list.children().find(names_it))
    }

    /// Adds an entry beside `model`, with the same shape. `plan` gives the changes that would turn the model into it.
    /// Whatever those do not set is left out or left empty, so that no value of the model is passed off as the new one's.
    pub fn entry_like(&self, model: &Node, plan: impl FnOnce(&Self) -> Vec<Change>) -> Planned<Change> {
        let obstacle = Obstacle::at(&model.span(), "comes from entries that statemend cannot imitate");
        let container = model.parent().ok_or(obstacle.clone())?;
        self.check_place(&container.span())?;
        let planned = plan(&Self { model: Some(model.clone()), scopes: vec![model.clone()], ..self.clone() });
        // The first change to a place counts, and gathering keeps the last.
        let (replacing, others): (Vec<&Change>, Vec<&Change>) =
            planned.iter().partition(|change| matches!(change.action, Action::Replace(_) | Action::RenameKey(_)));
        let changes = FileChanges::gather(&model.layout, replacing.into_iter().rev().chain(others));
        let value = rebuild(model, &changes).ok_or(obstacle.clone())?;
        match &model.key {
            Some(key) => Ok(Change::insert(&container, changes.renamed.get(key).ok_or(obstacle)?, value.into())),
            None => Ok(Change::append(&container, value)),
        }
    }

    /// The changes within the model that would make `code` equal to `new`. What the model cannot express is skipped.
    pub fn copy(&self, typing: Typing, code: &Traced, new: &Value) -> Vec<Change> {
        let typing = typing.suiting(new);
        let is_default = !self.overrides(code).is_empty();
        let planned = match (&code.data, code.origin.form()) {
            _ if is_default && typing.is_same(&to_json(code), new) => Ok(Vec::new()),
            _ if is_default || code.is_sensitive => self.assign(typing, code, new),
            (Data::List(_), Form::Literal) if new.is_null() => self.assign(typing, code, &Value::Array(Vec::new())),
            (_, Form::Call { function: "jsonencode", arguments }) if let [encoded] = &arguments[..] => {
                let json = new.as_str().and_then(embedded_json).unwrap_or_else(|| Value::Object(Default::default()));
                Ok(self.copy(typing.inside_json(), encoded, &json))
            }
            (Data::Map(_), _) => self.assign(typing, code, new).or_else(|_| {
                let members = code.members().unwrap_or_default();
                Ok(members
                    .iter()
                    .flat_map(|it| self.copy(typing.member(&it.name), &it.value, &new[&*it.name]))
                    .collect())
            }),
            (Data::List(_), form) => self.assign(typing, code, new).or_else(|_| {
                let (items, new) = (code.items().unwrap_or_default(), blocks_in(new));
                let is_fixed = matches!(form, Form::Literal) || form.inputs().is_empty();
                if is_fixed {
                    Ok(items.iter().zip(new).flat_map(|(item, new)| self.copy(typing.element(), item, new)).collect())
                } else {
                    self.add_items(typing, code, &new.iter().collect::<Vec<_>>())
                }
            }),
            _ => self.assign(typing, code, new),
        };
        planned.unwrap_or_default()
    }
}

/// The parts of the model that the changes give a value.
fn rebuild(node: &Node, changes: &FileChanges) -> Option<Code> {
    // A CSV row of one cell has the same range as the cell.
    let is_row = node.layout.file.syntax == Syntax::Csv && node.is_collection();
    if let Some(value) = changes.replaced.get(&node.range)
        && !is_row
    {
        return Some(value.clone());
    }
    let own = changes.containers.get(&node.id);
    match node.shape {
        Shape::List => Some(Code::List(own.map(|own| own.appended.clone()).unwrap_or_default())),
        Shape::Map => {
            let kept = node.children().filter_map(|child| Some((child.name.clone()?, rebuild(&child, changes)?)));
            Some(Code::Object(kept.chain(own.into_iter().flat_map(|own| own.inserted.clone())).collect()))
        }
        _ if node.children().len() == 1 => {
            let inner = rebuild(&node.children().next()?, changes)?;
            Some(if node.text().starts_with("jsonencode") { Code::JsonEncode(Box::new(inner)) } else { inner })
        }
        _ => None,
    }
}
