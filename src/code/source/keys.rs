//! Adds, drops and renames the keys of blocks with `for_each` or `count`.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::change::{Action, Change};
use super::entries::{WrittenCollections, clues};
use super::layout::Node;
use super::planner::{Obstacle, Planned, Planner, Sources};
use super::typing::Typing;
use crate::code::eval::{Expansion, Form, Instance, Repetition, Traced};
use crate::code::hcl::Code;
use crate::state::Address;
use crate::state::terraform::{Key, TerraformAddress};
use crate::value::Value;

/// A resource block or module call that has several instances.
pub(super) struct Repeated<'s> {
    expansion: &'s Expansion,
    written: WrittenCollections,
    /// Each instance's key as a value, which `count` does not have, and its element.
    entries: BTreeMap<Key, Vec<Traced>>,
}

/// One keyed step of an address. The depth of a resource's own key is the number of its modules.
#[derive(Clone, Copy)]
pub(super) struct KeyedStep<'a> {
    pub address: &'a TerraformAddress,
    pub depth: usize,
    pub key: &'a Key,
}

impl<'a> KeyedStep<'a> {
    /// Outermost first.
    pub fn all(address: &'a TerraformAddress) -> impl DoubleEndedIterator<Item = Self> {
        let key_at = |depth: usize| address.module.get(depth).map_or(&address.key, |step| &step.key).as_ref();
        (0..=address.module.len()).filter_map(move |depth| Some(Self { address, depth, key: key_at(depth)? }))
    }

    /// The address of the block or call, as the evaluation names its expansion.
    fn expansion(self) -> String {
        let Some(step) = self.address.module.get(self.depth) else { return self.address.resource().to_string() };
        let outer: String = self.address.module[..self.depth].iter().map(|outer| format!("{outer}.")).collect();
        format!("{outer}module.{}", step.name)
    }

    pub fn with_key(self, key: &Key) -> TerraformAddress {
        let mut address = self.address.clone();
        *address.module.get_mut(self.depth).map_or(&mut address.key, |step| &mut step.key) = Some(key.clone());
        address
    }
}

impl<'s> Sources<'s> {
    fn repeated(&self, step: KeyedStep) -> Option<Rc<Repeated<'s>>> {
        let mut known = self.repeated.borrow_mut();
        let read = |name: &String| Repeated::of(self.inputs.evaluation.expansion(name)?).map(Rc::new);
        known.entry(step.expansion()).or_insert_with_key(read).clone()
    }

    /// The values that decide the keys in an address.
    pub fn key_values(&self, address: &TerraformAddress) -> Vec<Traced> {
        let key = |step: KeyedStep| self.repeated(step)?.entries.get(step.key)?.first().cloned();
        KeyedStep::all(address).filter_map(key).collect()
    }

    /// The elements that an instance and its modules were made from.
    pub fn elements(&self, address: &TerraformAddress) -> Vec<Node> {
        let element = |step: KeyedStep| self.written(self.repeated(step)?.entries.get(step.key)?.last()?);
        KeyedStep::all(address).filter_map(element).collect()
    }
}

impl<'s> Repeated<'s> {
    fn of(expansion: &'s Expansion) -> Option<Self> {
        let (Repetition::ForEach(source) | Repetition::Count(source)) = &expansion.repetition else { return None };
        let entries = if let Some(members) = source.members() {
            members.into_iter().map(|it| (Key::Text(it.name.to_string()), vec![it.key(), it.value])).collect()
        } else if let Some(items) = source.items() {
            items.into_iter().filter_map(|item| Some((Key::Text(item.text()?.to_owned()), vec![item]))).collect()
        } else {
            let count = source.to_json()?.as_u64()?;
            let list = source.origin.form().inputs().first().and_then(Traced::items).unwrap_or_default();
            let element = |at: u64| list.get(usize::try_from(at).ok()?).cloned();
            (0..count).map(|at| (Key::Number(at), element(at).into_iter().collect())).collect()
        };
        Some(Self { expansion, written: WrittenCollections::of(source), entries })
    }

    fn obstacle(&self, why: &'static str) -> Obstacle {
        Obstacle::at(&self.expansion.block, why)
    }
}

const NOT_WRITTEN: &str = "is not written in any list or map that statemend can edit";

impl Planner<'_, '_> {
    fn entry_for(&self, repeated: &Repeated, key: &Key) -> Planned<Node> {
        let clues = clues(repeated.entries.get(key).into_iter().flatten().cloned());
        self.entry_holding(&repeated.written, &clues).ok_or_else(|| repeated.obstacle(NOT_WRITTEN))
    }

    pub fn drop_key(&self, address: &TerraformAddress) -> Planned {
        let drop_at = |step: KeyedStep| {
            let repeated = self.sources.repeated(step)?;
            let remove = |entry: Node| self.check_place(&entry.span()).map(|()| vec![Change::remove(&entry)]);
            Some(self.entry_for(&repeated, step.key).and_then(remove))
        };
        // A module's key goes if nothing is left in that instance of the module.
        let is_empty =
            |step: &KeyedStep| address.module.get(..=step.depth).is_none_or(|steps| !self.sources.is_in_state(steps));
        self.choose(
            KeyedStep::all(address).filter(is_empty).filter_map(drop_at),
            Obstacle { span: None, why: NOT_WRITTEN },
        )
    }

    pub fn rename_key(&self, from: &TerraformAddress, to: &TerraformAddress) -> Planned {
        let mut changes = Vec::new();
        for (old, new) in KeyedStep::all(from).zip(KeyedStep::all(to)).filter(|(old, new)| old.key != new.key) {
            let repeated = self.sources.repeated(old).ok_or(Obstacle { span: None, why: NOT_WRITTEN })?;
            let (Some([key, ..]), Key::Text(name)) = (repeated.entries.get(old.key).map(Vec::as_slice), new.key) else {
                return Err(repeated.obstacle("is a position in a list"));
            };
            match (key.origin.form(), key.origin.span()) {
                (Form::Key, Some(span)) => {
                    self.check_place(span)?;
                    changes.push(Change { span: span.clone(), action: Action::RenameKey(name.clone()) });
                }
                _ => changes.extend(self.assign(Typing::default(), key, &name.as_str().into())?),
            }
        }
        Ok(changes)
    }

    /// Adds an entry for the first key of the address that the code lacks.
    pub fn add_key(&self, address: &TerraformAddress, values: &Value) -> Planned {
        let lacking = |step: KeyedStep<'_>| self.sources.repeated(step).filter(|it| !it.entries.contains_key(step.key));
        let (step, repeated) = KeyedStep::all(address)
            .find_map(|step| Some((step, lacking(step)?)))
            .ok_or(Obstacle { span: None, why: "does not suit the `for_each` or `count` of its block" })?;
        // A key that joins several values most likely belongs in the same inner list as the keys that sort next to it.
        let before = repeated.entries.range(..step.key).next_back();
        let mut neighbours: Vec<&Key> =
            before.into_iter().chain(repeated.entries.range(step.key..).next()).map(|it| it.0).collect();
        neighbours.sort_by_key(|neighbour| std::cmp::Reverse(common_prefix(neighbour, step.key)));
        let like = |neighbour: &Key| {
            let model = self.entry_for(&repeated, neighbour)?;
            let instance = self.sources.inputs.evaluation.instance(&step.with_key(neighbour).to_string());
            let key = repeated.entries[neighbour].first().zip(text_key(step.key));
            Ok(vec![self.entry_like(&model, |planner| planner.copy_instance(key, instance, values))?])
        };
        let bare_key = |list: &Traced| {
            let (Some(key), true) = (text_key(step.key), repeated.entries.is_empty()) else {
                return Err(repeated.obstacle(NOT_WRITTEN));
            };
            self.extend_list(list, &[&key], &|key, _| Ok(Code::of_json(key)))
        };
        let options = neighbours.into_iter().map(like).chain(repeated.written.values().take(2).map(bare_key));
        self.choose(options, repeated.obstacle(NOT_WRITTEN))
    }

    fn copy_instance(&self, key: Option<(&Traced, Value)>, model: Option<&Instance>, values: &Value) -> Vec<Change> {
        let mut changes = Vec::new();
        for argument in model.and_then(|model| model.arguments.members()).into_iter().flatten() {
            if let Some(new) = values.get(&*argument.name) {
                changes.extend(self.copy(Typing::of(self.address, &argument.name), &argument.value, new));
            }
        }
        if let Some((key, name)) = key {
            // The attributes say more surely than the key where one piece of a template ends. A plain key is exact.
            let at = if matches!(key.origin.form(), Form::Template(_)) { changes.len() } else { 0 };
            changes.splice(at..at, self.copy(Typing::default(), key, &name));
        }
        changes
    }
}

/// Whether two addresses differ in nothing but the values of their keys.
pub fn differ_in_keys(from: &Address, to: &Address) -> bool {
    let (Ok(from), Ok(to)) = (from.terraform(), to.terraform()) else { return false };
    let depths = |address| KeyedStep::all(address).map(|step| step.depth);
    from != to && from.block() == to.block() && depths(from).eq(depths(to))
}

fn text_key(key: &Key) -> Option<Value> {
    if matches!(key, Key::Text(_)) { Some(key.into()) } else { None }
}

fn common_prefix(one: &Key, other: &Key) -> usize {
    let (Key::Text(one), Key::Text(other)) = (one, other) else { return 0 };
    one.bytes().zip(other.bytes()).take_while(|(one, other)| one == other).count()
}
