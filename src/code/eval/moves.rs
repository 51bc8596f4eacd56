//! `moved`, `removed` and `import` blocks: which entry of the state belongs to which declared address.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::evaluator::{Evaluator, Scope};
use super::expand::iterator;
use super::module::ModuleNode;
use super::syntax::{Access, Block, Expression, Kind};
use super::traced::{Data, Traced};
use super::unknown::Outcome;
use crate::state::terraform::{Key, ModuleStep, TerraformAddress};
use crate::state::{Address, State};

/// An address as a list of names, each with its key: `module.a`, `module.b`, then `type.name` or `data.type.name`.
type Segments = Vec<(String, Option<Key>)>;

#[derive(Default)]
pub struct Moves {
    /// Where each stored address ends up, if a `moved` block applies to it, and the reverse.
    destinations: FxHashMap<Address, Address>,
    sources: FxHashMap<Address, Address>,
    /// The blocks and module calls that `removed` names, without keys.
    removed: FxHashSet<Vec<String>>,
}

struct Move {
    /// The calls that lead to the module that has the block. It applies in every instance of them.
    within: Vec<String>,
    from: Segments,
    to: Segments,
    /// Neither end has a last key, so every instance moves and keeps its key.
    keeps_keys: bool,
}

impl Moves {
    pub(super) fn new(nodes: &[ModuleNode], state: &State) -> Self {
        let mut moves = Self::default();
        let mut by_source: FxHashMap<(String, Option<Key>), Vec<Move>> = FxHashMap::default();
        for (node, code) in nodes.iter().filter_map(|node| Some((node, node.code.as_ref().ok()?))) {
            let within: Vec<String> = node.path.iter().map(|name| format!("module.{name}")).collect();
            for block in &code.refactorings {
                let end = |name: &str| segments(block.body.attribute(name)?, &mut |key| to_key(&key.constant()?));
                match (&*block.kind, end("from"), end("to")) {
                    ("removed", Some(from), _) => {
                        moves.removed.insert(within.iter().cloned().chain(from.into_iter().map(|it| it.0)).collect());
                    }
                    ("moved", Some(from), Some(to)) => {
                        let (Some(source), Some(target)) = (from.last().cloned(), to.last()) else { continue };
                        let keeps_keys = source.1.is_none() && target.1.is_none();
                        by_source.entry(source).or_default().push(Move {
                            within: within.clone(),
                            from,
                            to,
                            keeps_keys,
                        });
                    }
                    _ => {}
                }
            }
        }
        if !by_source.is_empty() {
            moves.apply(&by_source, state);
        }
        moves
    }

    fn apply(&mut self, by_source: &FxHashMap<(String, Option<Key>), Vec<Move>>, state: &State) {
        let mut planned = Vec::new();
        for resource in state.managed() {
            let Ok(mut address) = resource.address.terraform().map(split) else { continue };
            // Each block applies once, so that a chain is followed and a cycle ends.
            let mut applied: Vec<&Move> = Vec::new();
            loop {
                let sources =
                    address.iter().flat_map(|(name, key)| [(name.clone(), key.clone()), (name.clone(), None)]);
                let candidates = sources.filter_map(|source| by_source.get(&source)).flatten();
                let mut unused = candidates.filter(|step| !applied.iter().any(|done| std::ptr::eq(*done, *step)));
                let Some((step, next)) = unused.find_map(|step| Some((step, step.apply(&address)?))) else { break };
                drop(unused);
                address = next;
                applied.push(step);
            }
            if let Some(destination) = join(&address).filter(|destination| *destination != resource.address) {
                planned.push((applied.len(), resource.address.clone(), destination));
            }
        }
        // The tools leave an entry where it is if its destination is taken.
        planned.sort();
        let leaving: FxHashSet<String> = planned.iter().map(|(_, source, _)| source.to_string()).collect();
        for (_, source, destination) in planned {
            let stays = state.get(&destination).is_some() && !leaving.contains(destination.as_str());
            if !stays && !self.sources.contains_key(destination.as_str()) {
                self.sources.insert(destination.clone(), source.clone());
                self.destinations.insert(source, destination);
            }
        }
    }

    /// The state's address for a declared one. Adding or dropping `count` moves an entry to or from `[0]` by itself.
    pub(super) fn stored_at(&self, declared: &Address, state: &State) -> Option<Address> {
        let exactly = |address: &Address| match self.sources.get(address.as_str()) {
            None if self.destinations.contains_key(address.as_str()) => None,
            None => state.get(address).map(|resource| resource.address.clone()),
            source => source.cloned(),
        };
        exactly(declared).or_else(|| {
            let parts = declared.terraform().ok()?;
            let key = match parts.key {
                None => Some(Key::Number(0)),
                Some(Key::Number(0)) => None,
                Some(_) => return None,
            };
            exactly(&TerraformAddress { key, ..parts.clone() }.into())
        })
    }

    pub(super) fn destination<'a>(&'a self, stored: &'a Address) -> &'a Address {
        self.destinations.get(stored.as_str()).unwrap_or(stored)
    }

    pub(super) fn is_removed(&self, address: &TerraformAddress) -> bool {
        let names: Vec<String> = split(address).into_iter().map(|(name, _)| name).collect();
        (1..=names.len()).any(|length| self.removed.contains(&names[..length]))
    }
}

impl Move {
    fn apply(&self, address: &Segments) -> Option<Segments> {
        let (outer, inner) = address.split_at_checked(self.within.len())?;
        let (matched, rest) = inner.split_at_checked(self.from.len())?;
        let ((last, parents), (from_last, from_parents)) = (matched.split_last()?, self.from.split_last()?);
        let is_match = outer.iter().map(|(name, _)| name).eq(&self.within)
            && parents == from_parents
            && (last == from_last || (self.keeps_keys && last.0 == from_last.0));
        if !is_match {
            return None;
        }
        let mut moved = [outer, &self.to].concat();
        if self.keeps_keys {
            moved.last_mut()?.1 = last.1.clone();
        }
        moved.extend_from_slice(rest);
        Some(moved)
    }
}

fn split(address: &TerraformAddress) -> Segments {
    let modules = address.module.iter().map(|step| (format!("module.{}", step.name), step.key.clone()));
    let mode = if address.is_data { "data." } else { "" };
    modules.chain([(format!("{mode}{}.{}", address.type_name, address.name), address.key.clone())]).collect()
}

fn join(segments: &Segments) -> Option<Address> {
    let ((resource, key), modules) = segments.split_last()?;
    let step = |(name, key): &(String, Option<Key>)| {
        Some(ModuleStep { name: name.strip_prefix("module.")?.to_owned(), key: key.clone() })
    };
    let module = modules.iter().map(step).collect::<Option<_>>()?;
    let (type_name, name) = resource.split_once('.')?;
    let (type_name, name) = (type_name.to_owned(), name.to_owned());
    Some(TerraformAddress { module, is_data: false, type_name, name, key: key.clone() }.into())
}

fn to_key(value: &Traced) -> Option<Key> {
    match &value.data {
        Data::Text(text) => Some(Key::Text(text.to_string())),
        _ => value.to_integer().ok()?.try_into().ok().map(Key::Number),
    }
}

fn segments(address: &Expression, key_of: &mut dyn FnMut(&Expression) -> Option<Key>) -> Option<Segments> {
    let Kind::Reference(first, steps) = &address.kind else { return None };
    let (mut segments, mut prefix) = (Segments::new(), Some(first));
    for step in steps {
        match (step, prefix.take()) {
            (Access::Attribute(name), Some(prefix)) => segments.push((format!("{prefix}.{name}"), None)),
            (Access::Attribute(name), None) => prefix = Some(name),
            (Access::Index(key), None) => segments.last_mut()?.1 = Some(key_of(key)?),
            _ => return None,
        }
    }
    prefix.is_none().then_some(segments)
}

/// The IDs that `import` blocks give.
#[derive(Default)]
pub(super) struct Imports {
    by_address: FxHashMap<Address, Traced>,
    /// Resource blocks of which some instances may be imported, without their keys.
    uncertain: FxHashMap<TerraformAddress, Traced>,
}

impl Imports {
    pub fn id_for(&self, address: &Address) -> Option<Traced> {
        let uncertain = || self.uncertain.get(&address.terraform().ok()?.block());
        self.by_address
            .get(address.as_str())
            .or_else(|| if self.uncertain.is_empty() { None } else { uncertain() })
            .cloned()
    }
}

impl Evaluator<'_> {
    pub(super) fn imports(&mut self) -> Imports {
        let (mut imports, code) = (Imports::default(), Rc::clone(&self.modules[0].code));
        for block in code.refactorings.iter().filter(|block| *block.kind == *"import") {
            let Some(to) = block.body.attribute("to") else { continue };
            if let Err(stop) = self.add_imports(block, to, &mut imports)
                && let Some(address) = segments(to, &mut |_| Some(Key::Number(0))).as_ref().and_then(join)
                && let Ok(address) = address.terraform()
            {
                imports.uncertain.insert(address.block(), Data::Unknown(stop.into_unknown()).bare());
            }
        }
        imports
    }

    fn add_imports(&mut self, block: &Block, to: &Expression, imports: &mut Imports) -> Outcome<()> {
        let root = Scope::of(0);
        let entries = match block.body.attribute("for_each") {
            Some(collection) => self.value(collection, root)?.entries()?,
            None => vec![(Data::NULL.bare(), Data::NULL.bare())],
        };
        for (key, value) in entries {
            root.with("each", &iterator(key, value), |scope| {
                let address = segments(to, &mut |key| to_key(&self.value(key, scope).ok()?)).as_ref().and_then(join);
                let address = address.ok_or_else(|| super::unknown::Stop::unsupported("the target of this import"))?;
                let id = block.body.attribute("id").or_else(|| block.body.attribute("identity"));
                let id = id.map_or_else(|| Data::NULL.bare(), |id| self.value_or_unknown(id, scope));
                imports.by_address.insert(address, id);
                Outcome::Ok(())
            })?;
        }
        Ok(())
    }
}
