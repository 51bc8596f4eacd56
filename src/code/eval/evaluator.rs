//! The state of one evaluation. Named values are worked out when first needed, and remembered.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use regex::Regex;
use rustc_hash::FxHashMap;

use super::Settings;
use super::evaluation::{Evaluation, Expansion, Instance, OtherKind, OtherValue, ProviderBlock};
use super::expand::{Repeat, Shape, Unexpanded};
use super::limits::{Limit, MAX_STEPS};
use super::module::{ModuleCode, ModuleNode};
use super::moves::Moves;
use super::outline::Outline;
use super::reader::Reader;
use super::references::Named;
use super::source::Files;
use super::traced::Traced;
use super::unknown::{Outcome, Unknown};
use super::variables::RootValues;
use crate::state::State;
use crate::state::terraform::{Key, ModuleStep};

pub type ModuleId = usize;
const ROOT: ModuleId = 0;

pub struct Evaluator<'a> {
    pub(super) settings: &'a Settings,
    pub(super) state: &'a State,
    pub(super) reader: Reader<'a>,
    pub(super) nodes: Vec<ModuleNode>,
    pub(super) root_values: RootValues,
    pub(super) moves: Moves,
    pub(super) modules: Vec<ModuleInstance>,
    /// In these three, `None` marks what is being worked out, so that a cycle ends.
    pub(super) named: FxHashMap<(ModuleId, Named), Option<Traced>>,
    pub(super) resources: FxHashMap<(ModuleId, usize), Option<Outcome<ResourceInstances>>>,
    pub(super) calls: FxHashMap<(ModuleId, usize), Option<Outcome<CallInstances>>>,
    /// Data sources too.
    pub(super) instances: Vec<Instance>,
    pub(super) expansions: Vec<Expansion>,
    pub(super) unexpanded: Vec<Unexpanded>,
    pub(super) patterns: FxHashMap<Arc<str>, Arc<Regex>>,
    pub(super) instance_count: usize,
    pub(super) depth: usize,
    steps: usize,
}

pub type ResourceInstances = (Shape, Range<usize>);
/// Sorted by key.
pub type CallInstances = (Shape, Rc<[(Option<Key>, ModuleId)]>);

pub struct ModuleInstance {
    pub node: usize,
    pub code: Rc<ModuleCode>,
    pub path: Vec<ModuleStep>,
    pub caller: Option<Rc<Caller>>,
}

/// The call that made a module instance.
pub struct Caller {
    pub module: ModuleId,
    pub code: Rc<ModuleCode>,
    pub call: usize,
    pub repeat: Repeat,
}

/// What an expression can refer to.
#[derive(Clone, Copy)]
pub struct Scope<'s> {
    pub module: Option<ModuleId>,
    pub innermost: Option<&'s Binding<'s>>,
}

/// A name such as `each`, or the variable of a loop.
pub struct Binding<'s> {
    pub name: &'s str,
    pub value: &'s Traced,
    pub outer: Option<&'s Binding<'s>>,
}

impl<'s> Scope<'s> {
    pub const EMPTY: Self = Self { module: None, innermost: None };

    pub fn of(module: ModuleId) -> Self {
        Self { module: Some(module), innermost: None }
    }

    pub fn with<T>(self, name: &str, value: &Traced, work: impl FnOnce(Scope) -> T) -> T {
        work(Scope { module: self.module, innermost: Some(&Binding { name, value, outer: self.innermost }) })
    }

    pub fn bound(self, name: &str) -> Option<&'s Traced> {
        let mut bindings = std::iter::successors(self.innermost, |binding| binding.outer);
        bindings.find(|binding| binding.name == name).map(|binding| binding.value)
    }
}

impl<'a> Evaluator<'a> {
    pub fn new(
        files: &'a dyn Files,
        settings: &'a Settings,
        state: &'a State,
        earlier: Option<&'a Evaluation>,
    ) -> Self {
        let mut evaluator = Self {
            settings,
            state,
            reader: Reader::new(files, settings, earlier.map(|earlier| &earlier.parsed)),
            nodes: Vec::new(),
            root_values: RootValues::default(),
            moves: Moves::default(),
            modules: Vec::new(),
            named: FxHashMap::default(),
            resources: FxHashMap::default(),
            calls: FxHashMap::default(),
            instances: Vec::new(),
            expansions: Vec::new(),
            unexpanded: Vec::new(),
            patterns: FxHashMap::default(),
            instance_count: 0,
            depth: 0,
            steps: 0,
        };
        evaluator.load_modules();
        evaluator.load_root_values();
        evaluator.moves = Moves::new(&evaluator.nodes, state);
        let code = evaluator.nodes[0].code.clone().unwrap_or_default();
        evaluator.modules.push(ModuleInstance { node: 0, code, path: Vec::new(), caller: None });
        evaluator
    }

    pub(super) fn spend(&mut self, steps: usize) -> Outcome<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > MAX_STEPS { Err(Limit::Steps.into()) } else { Ok(()) }
    }

    pub fn run(mut self) -> Evaluation {
        let mut module = ROOT;
        while let Some(code) = self.modules.get(module).map(|instance| Rc::clone(&instance.code)) {
            // A failure is recorded in the block's expansion.
            for resource in 0..code.resources.len() {
                self.resource_instances(module, resource).ok();
            }
            for call in 0..code.calls.len() {
                self.call_instances(module, call).ok();
            }
            module += 1;
        }
        // A variable that only a provider or an output needs, such as a token, is not worth asking for.
        let mut missing_variables = std::mem::take(&mut self.root_values.missing);
        missing_variables.sort();
        let (imports, secret_texts) = (self.imports(), self.secret_texts());
        let mut other_values = self.outputs_and_providers();
        other_values.append(&mut self.unexpanded_arguments());
        if self.settings.reads_every_file {
            for module in 0..self.modules.len() {
                for local in 0..self.modules[module].code.locals.len() {
                    self.named_value(module, Named::Local(local));
                }
            }
        }
        let is_data = |instance: &Instance| instance.address.terraform().is_ok_and(|address| address.is_data);
        let (data_sources, mut instances): (Vec<_>, Vec<_>) = self.instances.into_iter().partition(is_data);
        for source in data_sources {
            other_values.push(OtherValue {
                kind: OtherKind::DataSource,
                name: source.address.into(),
                value: source.arguments,
            });
        }
        for instance in &mut instances {
            instance.import_id = imports.id_for(&instance.address);
        }
        let problem: Option<Unknown> = self.nodes[0].code.as_ref().err().cloned();
        let (mut parsed, used) = (self.reader.glanced_at, self.reader.used);
        let files = used.values().map(|file| Arc::clone(&file.source)).collect::<Vec<_>>();
        parsed.extend(used);
        let variable_files = self.root_values.files_in_use;
        Evaluation {
            has_code: problem.is_some() || files.iter().any(|file| !variable_files.contains(&file.path)),
            problem,
            instances,
            expansions: self.expansions,
            other_values,
            moves: self.moves,
            outline: Outline::of(&self.nodes),
            parsed,
            files,
            variable_files,
            other_variable_files: self.root_values.files_not_in_use,
            missing_variables,
            secret_texts,
            index: Default::default(),
        }
    }

    fn outputs_and_providers(&mut self) -> Vec<OtherValue> {
        let (code, mut values) = (Rc::clone(&self.modules[ROOT].code), Vec::new());
        for (at, name) in code.outputs.keys().enumerate() {
            let value = self.named_value(ROOT, Named::Output(at));
            values.push(OtherValue { kind: OtherKind::Output, name: format!("output.{name}"), value });
        }
        for provider in self.providers() {
            values.push(OtherValue {
                kind: OtherKind::Provider,
                name: provider.to_string(),
                value: provider.arguments,
            });
        }
        values
    }

    /// A module that configures a provider cannot be repeated, so repeated calls are not followed.
    pub fn providers(&mut self) -> Vec<ProviderBlock> {
        let (mut providers, mut waiting) = (Vec::new(), vec![ROOT]);
        while let Some(module) = waiting.pop() {
            let code = Rc::clone(&self.modules[module].code);
            for block in &code.providers {
                let arguments = self.block_value(&block.body, &block.span, Scope::of(module));
                providers.push(ProviderBlock {
                    module: self.modules[module].path.iter().map(ModuleStep::to_string).collect::<Vec<_>>().join("."),
                    name: block.labels.concat(),
                    alias: arguments.member("alias").and_then(|alias| alias.text().map(str::to_owned)),
                    arguments,
                });
            }
            for (at, call) in code.calls.values().enumerate() {
                if call.count.is_none() && call.for_each.is_none() {
                    waiting
                        .extend(self.call_instances(module, at).iter().flat_map(|(_, all)| all.iter().map(|it| it.1)));
                }
            }
        }
        providers
    }
}
