//! Adds `moved` blocks, and keeps a module's chains of them valid.
//!
//! Terraform rejects two moves from one address, two moves to one address, a cycle, and a move from an address that is
//! still declared.

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;

use hcl_edit::expr::{Expression, TraversalOperator};
use hcl_edit::structure::Block;

use super::configuration::{Module, ParsedBlock, ROOT};
use super::generate::moved_block;
use super::index::Topic;
use super::literal::literal;
use super::references::Symbol;
use super::splice::span_of;
use super::{CodeError, Configuration, Place};
use crate::state::terraform::{Key, TerraformAddress};
use crate::value::Value;

/// One step of an address as it is written: `module.NAME` or `TYPE.NAME`, with any key.
pub(super) struct WrittenStep {
    pub symbol: Symbol,
    /// `None` also for a key that is an expression, which only `import` allows.
    pub key: Option<Key>,
    pub name_span: Range<usize>,
}

/// The addresses in an `import`, `moved` or `removed` block: `from` before `to`.
pub(super) fn addresses_in(block: &Block) -> Vec<Vec<WrittenStep>> {
    if !["import", "moved", "removed"].contains(&block.ident.as_str()) {
        return Vec::new();
    }
    ["from", "to"].into_iter().filter_map(|name| steps_of(&block.body.get_attribute(name)?.value)).collect()
}

fn steps_of(address: &Expression) -> Option<Vec<WrittenStep>> {
    let traversal = address.as_traversal()?;
    let (mut steps, mut kind) = (Vec::<WrittenStep>::new(), Some(traversal.expr.as_variable()?.as_str()));
    for operator in &traversal.operators {
        match (operator.value(), kind.take()) {
            (TraversalOperator::GetAttr(name), None | Some("resource")) => kind = Some(name.as_str()),
            (TraversalOperator::GetAttr(name), Some(kind)) => {
                let symbol = Symbol::new(kind, name.as_str());
                steps.push(WrittenStep { symbol, key: None, name_span: span_of(operator) });
            }
            (TraversalOperator::LegacyIndex(index), None) => steps.last_mut()?.key = Some(Key::Number(*index.value())),
            (TraversalOperator::Index(key), None) => {
                steps.last_mut()?.key = match literal(key) {
                    Some(Value::String(text)) => Some(Key::Text(text)),
                    other => other.and_then(|number| number.as_u64()).map(Key::Number),
                };
            }
            _ => return None,
        }
    }
    Some(steps)
}

pub(super) type Steps = Vec<(Symbol, Option<Key>)>;

/// One side of a move, relative to the module that has the block.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct MoveEnd {
    steps: Steps,
    /// If either side has a key, both name one instance. Otherwise they name all instances of a block.
    is_instance: bool,
}

pub(super) struct Move {
    pub from: MoveEnd,
    pub to: MoveEnd,
}

impl Move {
    pub fn new(from: Steps, to: Steps) -> Self {
        let is_instance = [&from, &to].iter().any(|steps| steps.last().is_some_and(|(_, key)| key.is_some()));
        Self { from: MoveEnd { steps: from, is_instance }, to: MoveEnd { steps: to, is_instance } }
    }

    pub fn of_block(block: &Block) -> Option<Self> {
        let [from, to]: [_; 2] = addresses_in(block).try_into().ok()?;
        let steps = |written: Vec<WrittenStep>| written.into_iter().map(|step| (step.symbol, step.key)).collect();
        Some(Self::new(steps(from), steps(to)))
    }

    /// Whether it only gives a block of its own module another name.
    pub fn is_rename(&self) -> bool {
        !self.from.is_instance && self.from.steps.len() == 1 && self.to.steps.len() == 1
    }
}

impl fmt::Display for MoveEnd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (at, (symbol, key)) in self.steps.iter().enumerate() {
            write!(f, "{}{symbol}", if at == 0 { "" } else { "." })?;
            key.iter().try_for_each(|key| key.fmt(f))?;
        }
        Ok(())
    }
}

impl Configuration {
    /// Records that an instance has moved, where the code already declares `to` and no longer `from`. Returns `None` if
    /// a `moved` block says so already.
    pub fn add_moved(&mut self, from: &TerraformAddress, to: &TerraformAddress) -> Result<Option<Place>, CodeError> {
        let is_block_gone = matches!(self.place_of(from), Err(CodeError::NotDeclared(_) | CodeError::NoModule(_)));
        let depth = from.module.iter().zip(&to.module).take_while(|(one, other)| one == other).count();
        let is_renamed = is_block_gone && from.module == to.module && from.key == to.key;
        // A renamed block concerns every user of its module. Keys may come from the caller, so only the root knows them.
        let (module, depth) = match self.module(&to.module[..depth])? {
            module if is_renamed && !module.is_downloaded => (module, depth),
            _ => (ROOT, 0),
        };
        let step = Move::new(steps_from(from, depth), steps_from(to, depth));
        self.atomically(|edited| edited.add_move(module, &step, None))
    }

    /// Records in the root module that keys of an address have changed. If the last of them is a module's, the block
    /// moves that whole instance of the module.
    pub fn add_key_move(&mut self, from: &TerraformAddress, to: &TerraformAddress) -> Result<(), CodeError> {
        let (mut from, mut to) = (steps_from(from, 0), steps_from(to, 0));
        while !from.is_empty() && from.last() == to.last() {
            from.pop();
            to.pop();
        }
        self.atomically(|edited| edited.add_move(ROOT, &Move::new(from, to), None)).map(drop)
    }

    /// Not atomic. `fallback` is the file for a module's first `moved` block.
    pub(super) fn add_move(
        &mut self,
        module: Module,
        new: &Move,
        fallback: Option<usize>,
    ) -> Result<Option<Place>, CodeError> {
        let conflict = |parsed: &ParsedBlock, old: &Move| CodeError::ByHand {
            place: self.start_of(parsed),
            problem: format!(
                "this block moves {} to {}, which conflicts with a move from {} to {}; it can be removed once every \
                 workspace has applied it",
                old.from, old.to, new.from, new.to
            ),
        };
        if let Some((parsed, old)) = self.move_from(module, &new.from) {
            return if old.to == new.to { Ok(None) } else { Err(conflict(&parsed, &old)) };
        }
        match (self.move_from(module, &new.to), self.move_to(module, &new.to)) {
            (None, None) => {}
            (None, Some((parsed, old))) => return Err(conflict(&parsed, &old)),
            (Some((parsed, old)), _) if !self.leads_to(module, &old.to, &new.from) => {
                return Err(conflict(&parsed, &old));
            }
            // Moving back: the address leaves its place in the chain, and becomes the chain's end.
            (Some((leaving, old)), arriving) => {
                if let Some((arriving, _)) = arriving
                    && let Some(target) = arriving.block.body.get_attribute("to")
                {
                    let mut splices = self.splices(&arriving);
                    splices.replace(span_of(&target.value), &old.to.to_string());
                    self.apply(&arriving, splices)?;
                }
                self.remove_block(&leaving)?;
            }
        }
        self.append(module, &moved_block(&new.from, &new.to), fallback).map(Some)
    }

    /// Each address that a chain of moves passes through, from `start` to its end.
    pub(super) fn chain(&self, module: Module, start: &MoveEnd) -> Vec<MoveEnd> {
        let (mut chain, mut seen) = (vec![start.clone()], HashSet::from([start.clone()]));
        while let Some((_, next)) = chain.last().and_then(|last| self.move_from(module, last))
            && seen.insert(next.to.clone())
        {
            chain.push(next.to);
        }
        chain
    }

    fn leads_to(&self, module: Module, start: &MoveEnd, end: &MoveEnd) -> bool {
        self.chain(module, start).last() == Some(end)
    }

    pub(super) fn move_from(&self, module: Module, from: &MoveEnd) -> Option<(ParsedBlock, Move)> {
        self.moves(module, &Topic::MovedFrom(module.folder, from.clone())).find(|(_, found)| found.from == *from)
    }

    fn move_to(&self, module: Module, to: &MoveEnd) -> Option<(ParsedBlock, Move)> {
        self.moves(module, &Topic::MovedTo(module.folder, to.clone())).find(|(_, found)| found.to == *to)
    }

    fn moves(&self, module: Module, topic: &Topic) -> impl Iterator<Item = (ParsedBlock, Move)> + use<'_> {
        self.index.find(topic).into_iter().filter_map(move |id| {
            let parsed = self.parse(module, id).ok()?;
            let found = Move::of_block(&parsed.block)?;
            Some((parsed, found))
        })
    }
}

/// An address as the module at `depth` on its path would write it.
fn steps_from(address: &TerraformAddress, depth: usize) -> Steps {
    let calls = address.module[depth..].iter().map(|step| (Symbol::new("module", &step.name), step.key.clone()));
    calls.chain([(Symbol::new(&address.type_name, &address.name), address.key.clone())]).collect()
}

impl MoveEnd {
    pub fn last_symbol(&self) -> Option<&Symbol> {
        self.steps.last().map(|(symbol, _)| symbol)
    }
}
