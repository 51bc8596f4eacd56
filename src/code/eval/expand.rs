//! `count` and `for_each`: the instances of resources and of module calls.

use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use super::evaluation::{Expansion, Instance, OtherKind, OtherValue, Repetition};
use super::evaluator::{CallInstances, Caller, Evaluator, ModuleId, ModuleInstance, ResourceInstances, Scope};
use super::limits::{Limit, MAX_INSTANCES};
use super::module::Repeatable;
use super::traced::{Data, ListKind, MapKind, Member, Traced};
use super::unknown::{Outcome, Stop, Unknown};
use crate::state::Address;
use crate::state::terraform::{Key, ModuleStep, TerraformAddress};

/// What a reference to a whole resource or module call gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Single,
    Tuple,
    Object,
}

/// One instance's share of `count` or `for_each`.
#[derive(Clone, Default)]
pub struct Repeat {
    key: Option<Key>,
    /// `count` or `each`, and its value.
    binding: Option<(&'static str, Traced)>,
}

impl Repeat {
    pub fn within<T>(&self, module: ModuleId, work: impl FnOnce(Scope) -> T) -> T {
        match &self.binding {
            Some((name, value)) => Scope::of(module).with(name, value, work),
            None => work(Scope::of(module)),
        }
    }

    fn each_key(&self) -> Option<Traced> {
        self.binding.as_ref()?.1.member("key")
    }
}

/// The object that `each`, or the iterator of a dynamic block, stands for.
pub fn iterator(key: Traced, value: Traced) -> Traced {
    static NAMES: LazyLock<[Arc<str>; 2]> = LazyLock::new(|| ["key".into(), "value".into()]);
    let [key_name, value_name] = NAMES.clone();
    Data::map(MapKind::Object, vec![Member::new(key_name, key), Member::new(value_name, value)]).bare()
}

/// A block whose instances are unknown.
pub struct Unexpanded {
    module: ModuleId,
    address: String,
    block: Repeatable,
    unknown: Unknown,
}

pub fn cycle() -> Stop {
    Stop::Unknown(Stop::error("the references form a cycle").into_unknown())
}

impl Evaluator<'_> {
    pub(super) fn resource_instances(&mut self, module: ModuleId, at: usize) -> Outcome<ResourceInstances> {
        if let Some(known) = self.resources.get(&(module, at)) {
            return known.clone().unwrap_or_else(|| Err(cycle()));
        }
        self.resources.insert((module, at), None);
        let code = Rc::clone(&self.modules[module].code);
        let Some((name, block)) = code.resources.get_index(at) else { return Err(cycle()) };
        let resource = TerraformAddress {
            module: self.modules[module].path.clone(),
            is_data: name.is_data,
            type_name: name.type_name.to_string(),
            name: name.name.to_string(),
            key: None,
        };
        let provider = self.provider_choice(module, &name.type_name, block).map(Arc::new);
        let expanded = self.expand(module, block, resource.to_string(), None).map(|(shape, repeats)| {
            let mut instances = Vec::with_capacity(repeats.len());
            for repeat in repeats {
                let address = Address::from(TerraformAddress { key: repeat.key.clone(), ..resource.clone() });
                instances.push(Instance {
                    stored_at: self.moves.stored_at(&address, self.state),
                    address,
                    block: block.span.clone(),
                    arguments: repeat.within(module, |scope| self.block_value(&block.body, &block.span, scope)),
                    key: repeat.each_key(),
                    ignored: Arc::clone(&block.ignored),
                    import_id: None,
                    provider: provider.clone(),
                });
            }
            let start = self.instances.len();
            self.instances.append(&mut instances);
            (shape, start..self.instances.len())
        });
        self.resources.insert((module, at), Some(expanded.clone()));
        expanded
    }

    pub(super) fn call_instances(&mut self, module: ModuleId, at: usize) -> Outcome<CallInstances> {
        if let Some(known) = self.calls.get(&(module, at)) {
            return known.clone().unwrap_or_else(|| Err(cycle()));
        }
        self.calls.insert((module, at), None);
        let (code, parent) = (Rc::clone(&self.modules[module].code), self.modules[module].path.clone());
        let Some((name, block)) = code.calls.get_index(at) else { return Err(cycle()) };
        let node = self.nodes[self.modules[module].node].children[at];
        let callee = self.nodes[node].code.clone();
        let address = parent.iter().map(|step| format!("{step}.")).chain([format!("module.{name}")]).collect();
        let expanded = self.expand(module, block, address, callee.as_ref().err().map(Stop::from));
        let callee = callee.unwrap_or_default();
        let expanded = expanded.map(|(shape, repeats)| {
            let mut instances = Vec::new();
            for repeat in repeats {
                instances.push((repeat.key.clone(), self.modules.len()));
                let step = ModuleStep { name: name.to_string(), key: repeat.key.clone() };
                let caller = Some(Rc::new(Caller { module, code: Rc::clone(&code), call: at, repeat }));
                let path = parent.iter().cloned().chain([step]).collect();
                self.modules.push(ModuleInstance { node, code: Rc::clone(&callee), path, caller });
            }
            (shape, instances.into())
        });
        self.calls.insert((module, at), Some(expanded.clone()));
        expanded
    }

    /// The arguments of each block whose instances are unknown, with `each` and `count` unknown too.
    pub(super) fn unexpanded_arguments(&mut self) -> Vec<OtherValue> {
        let mut values = Vec::new();
        for Unexpanded { module, address, block, unknown } in std::mem::take(&mut self.unexpanded) {
            let unknown = Data::Unknown(unknown).bare();
            let value = Scope::of(module).with("each", &unknown, |scope| {
                scope.with("count", &unknown, |scope| self.block_value(&block.body, &block.span, scope))
            });
            values.push(OtherValue { kind: OtherKind::UnexpandedBlock, name: address, value });
        }
        values
    }

    /// Works out a block's repetition and records it. `obstacle` is a reason to give up even so.
    fn expand(
        &mut self,
        module: ModuleId,
        block: &Repeatable,
        address: String,
        obstacle: Option<Stop>,
    ) -> Outcome<(Shape, Vec<Repeat>)> {
        let scope = Scope::of(module);
        let repetition = match (&block.count, &block.for_each) {
            (Some(count), _) => Repetition::Count(self.value_or_unknown(count, scope)),
            (_, Some(collection)) => Repetition::ForEach(self.value_or_unknown(collection, scope)),
            _ => Repetition::Single,
        };
        let room = MAX_INSTANCES.saturating_sub(self.instance_count);
        let repeats = match (obstacle, &repetition) {
            (Some(obstacle), _) => Err(obstacle),
            (_, Repetition::Count(count)) => counted(count, room).map(|repeats| (Shape::Tuple, repeats)),
            (_, Repetition::ForEach(collection)) => keyed(collection).map(|repeats| (Shape::Object, repeats)),
            (_, Repetition::Single) => {
                let is_enabled = block.enabled.as_ref().map_or(Ok(true), |it| self.value(it, scope)?.to_bool());
                is_enabled.map(|is_enabled| (Shape::Single, vec![Repeat::default(); usize::from(is_enabled)]))
            }
        };
        let repeats = repeats.and_then(|(shape, repeats)| {
            self.spend(repeats.len() + 8)?;
            if repeats.len() > room {
                return Err(Limit::Instances.into());
            }
            self.instance_count += repeats.len();
            Ok((shape, repeats))
        });
        let repeats = repeats.map_err(|stop| stop.at(Some(&block.span)).into_unknown());
        let unknown = repeats.as_ref().err().cloned();
        if let Some(unknown) = &unknown {
            self.unexpanded.push(Unexpanded {
                module,
                address: address.clone(),
                block: block.clone(),
                unknown: unknown.clone(),
            });
        }
        self.expansions.push(Expansion { address, block: block.span.clone(), repetition, unknown });
        repeats.map_err(Stop::Unknown)
    }
}

fn counted(count: &Traced, room: usize) -> Outcome<Vec<Repeat>> {
    let count = u64::try_from(count.to_integer()?).map_err(|_| Stop::error("count is negative"))?;
    if count > room as u64 {
        return Err(Limit::Instances.into());
    }
    let name: Arc<str> = "index".into();
    let repeat = |index: u64| {
        let value = Data::map(MapKind::Object, vec![Member::new(name.clone(), Data::Number(index.into()).bare())]);
        Repeat { key: Some(Key::Number(index)), binding: Some(("count", value.bare())) }
    };
    Ok((0..count).map(repeat).collect())
}

fn keyed(collection: &Traced) -> Outcome<Vec<Repeat>> {
    let mut entries = match &collection.data {
        Data::Map(_) => collection.entries()?,
        Data::List(list) if matches!(list.kind, ListKind::Set(_) | ListKind::Stored) || list.items.is_empty() => {
            collection.to_items()?.into_iter().map(|item| (item.clone(), item)).collect()
        }
        _ => return Err(collection.mismatch("a map or a set of strings")),
    };
    entries.sort_by(|left, right| left.0.text().cmp(&right.0.text()));
    let repeat = |(key, value): (Traced, Traced)| match key.text() {
        // The tools refuse this too, since the key would show in every address.
        _ if key.is_sensitive => Err(Stop::error("the keys of for_each are sensitive")),
        Some(text) => {
            Ok(Repeat { key: Some(Key::Text(text.to_owned())), binding: Some(("each", iterator(key, value))) })
        }
        None => Err(key.mismatch("a set of strings")),
    };
    entries.into_iter().map(repeat).collect()
}
