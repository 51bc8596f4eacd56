//! What the planning of every goal shares: the files' layouts, the places that may be edited, and alternatives.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::{Component, PathBuf};
use std::rc::Rc;

use super::Inputs;
use super::change::{Action, Change, Patch};
use super::keys::Repeated;
use super::layout::{Layout, Node, Shape};
use super::scalars::last_key;
use super::typing::Typing;
use crate::catalog::Attribute;
use crate::code::eval::{Cause, Form, Slot, SourceFile, Span, Syntax, Traced, Vacancy};
use crate::code::hcl::{Code, Configuration, Writer};
use crate::state::Address;
use crate::state::terraform::{ModuleStep, TerraformAddress};
use crate::value::Value;

/// Bounds the search for one goal, since each piece of a template may be a template again.
const MAX_STEPS: usize = 200_000;

/// Why a value cannot be edited. `why` continues a sentence whose subject is the value.
#[derive(Clone)]
pub(super) struct Obstacle {
    pub span: Option<Span>,
    pub why: &'static str,
}

pub(super) type Planned<T = Vec<Change>> = Result<T, Obstacle>;

pub(super) const EXPRESSION: &str = "is an expression";
pub(super) const SECRET: &str = "holds a secret, which is never written into code";
const NO_OVERRIDE: &str = "comes from a shared default, and the code has no place to override it";

impl Obstacle {
    pub fn at(span: &Span, why: &'static str) -> Self {
        Self { span: Some(span.clone()), why }
    }

    pub fn of(value: &Traced, why: &'static str) -> Self {
        Self { span: value.origin.span().cloned(), why }
    }
}

/// The project before the edits, with what is worked out from it once for a whole batch.
pub(super) struct Sources<'s> {
    pub configuration: &'s Configuration,
    pub inputs: Inputs<'s>,
    layouts: RefCell<HashMap<PathBuf, Rc<Layout>>>,
    pub repeated: RefCell<HashMap<String, Option<Rc<Repeated<'s>>>>>,
    addresses_by_id: OnceCell<HashMap<&'s str, Vec<&'s Address>>>,
    stored_modules: OnceCell<HashSet<&'s [ModuleStep]>>,
}

impl<'s> Sources<'s> {
    pub fn new(configuration: &'s Configuration, inputs: Inputs<'s>) -> Self {
        let (layouts, repeated) = Default::default();
        Self {
            configuration,
            inputs,
            layouts,
            repeated,
            addresses_by_id: OnceCell::new(),
            stored_modules: OnceCell::new(),
        }
    }

    pub fn layout(&self, span: &Span) -> Rc<Layout> {
        Rc::clone(self.layouts.borrow_mut().entry(span.file.path.clone()).or_insert_with(|| Layout::of(span)))
    }

    pub fn node(&self, span: &Span) -> Node {
        let layout = self.layout(span);
        layout.innermost(&layout.range_of(span))
    }

    /// The collection or block that is written at exactly this span.
    pub fn container(&self, span: &Span) -> Option<Node> {
        let range = self.layout(span).range_of(span);
        self.node(span).ancestors().find(|node| node.range == range && node.is_collection())
    }

    /// The place where a collection or block is written out.
    pub fn written(&self, value: &Traced) -> Option<Node> {
        match value.origin.form() {
            Form::Literal | Form::Block | Form::Dynamic { .. } => self.container(value.origin.span()?),
            _ => None,
        }
    }

    /// The key of the instance that has an ID, among those of the same block as `like`.
    pub fn key_with_id(&self, like: &TerraformAddress, id: &str) -> Option<&'s str> {
        let index = self.addresses_by_id.get_or_init(|| {
            let mut index: HashMap<&str, Vec<&Address>> = HashMap::new();
            for resource in self.inputs.state.managed() {
                index.entry(resource.id().unwrap_or_default()).or_default().push(&resource.address);
            }
            index
        });
        let mut holders = index.get(id)?.iter().filter_map(|holder| holder.terraform().ok());
        last_key(holders.find(|holder| holder.block() == like.block())?)
    }

    /// Whether the state has a managed resource anywhere in this module instance.
    pub fn is_in_state(&self, module: &[ModuleStep]) -> bool {
        let modules = self.stored_modules.get_or_init(|| {
            let addresses = self.inputs.state.managed().filter_map(|resource| resource.address.terraform().ok());
            addresses.flat_map(|address| (1..=address.module.len()).map(|depth| &address.module[..depth])).collect()
        });
        modules.contains(module)
    }

    /// Refuses the files that are not this project's to edit, or that cannot be written back unharmed.
    pub fn check_file(&self, span: &Span) -> Planned<()> {
        let path = &span.file.path;
        let is_module = self.configuration.is_module_file(path);
        let why = if span.file.is_downloaded {
            "is in a downloaded module, which the next `init` would overwrite"
        } else if is_module && span.syntax == Syntax::Json {
            "is in JSON syntax, which statemend does not edit"
        } else if is_module && !matches!(path.components().next(), Some(Component::Normal(_))) {
            "is written in a module outside this project, which other projects may call too"
        } else if !self.configuration.is_utf8(path) {
            "is in a file that is not UTF-8, which statemend does not edit"
        } else {
            return Ok(());
        };
        Err(Obstacle::at(span, why))
    }

    fn is_in_child_module(&self, span: &Span) -> bool {
        self.configuration.is_module_file(&span.file.path) && span.file.path.components().count() > 1
    }

    /// The strongest variable file in use.
    fn variable_file(&self) -> Option<Node> {
        let path = self.inputs.evaluation.variable_files().last()?;
        let is_json = path.extension().is_some_and(|extension| extension == "json");
        let file = SourceFile::new(path.clone(), self.configuration.text(path).ok()?, false);
        let syntax = if is_json { Syntax::Json } else { Syntax::Hcl };
        let root = self.layout(&Span { file, range: 0..0, syntax, is_template: false }).root();
        if is_json { root.children().next() } else { Some(root) }
    }
}

/// Which of a goal's alternatives is being planned.
#[derive(Default)]
pub(super) struct Attempt {
    pub number: usize,
    pub has_more: Cell<bool>,
    /// A value that is written as a member's name may change, although that changes addresses.
    pub renames_keys: bool,
    steps: Cell<usize>,
}

impl Attempt {
    pub fn new(number: usize) -> Self {
        Self { number, ..Self::default() }
    }

    pub fn renaming_keys() -> Self {
        Self { renames_keys: true, ..Self::default() }
    }
}

/// Plans the changes for one instance.
#[derive(Clone)]
pub(super) struct Planner<'p, 's> {
    pub sources: &'p Sources<'s>,
    pub attempt: &'p Attempt,
    pub address: &'p Address,
    /// Where to look for the text that picks a referenced resource, since a stored value has no span.
    pub scopes: Vec<Node>,
    /// Set while a new entry is being derived from this one. Only the places inside it count then.
    pub model: Option<Node>,
}

impl Planner<'_, '_> {
    pub fn count_step(&self) -> Planned<()> {
        self.attempt.steps.set(self.attempt.steps.get() + 1);
        let too_long = Obstacle { span: None, why: "is too involved to follow to its source" };
        if self.attempt.steps.get() > MAX_STEPS { Err(too_long) } else { Ok(()) }
    }

    /// This attempt's pick among the options that can be planned. The first obstacle stands for all.
    pub fn choose(&self, options: impl IntoIterator<Item = Planned>, otherwise: Obstacle) -> Planned {
        let (mut plans, mut first_obstacle) = (Vec::new(), None);
        for option in options {
            match option {
                Ok(plan) if plans.contains(&plan) => {}
                Ok(plan) => plans.push(plan),
                Err(obstacle) => first_obstacle = first_obstacle.or(Some(obstacle)),
            }
            if plans.len() > self.attempt.number + 1 {
                self.attempt.has_more.set(true);
                plans.pop();
                break;
            }
        }
        let located = |obstacle: Obstacle| Obstacle { span: obstacle.span.or(otherwise.span.clone()), ..obstacle };
        plans.pop().ok_or_else(|| first_obstacle.map_or(otherwise.clone(), located))
    }

    /// Refuses a place whose value is not this instance's to change.
    pub fn check_place(&self, span: &Span) -> Planned<()> {
        if let Some(model) = &self.model {
            return if model.holds(span) { Ok(()) } else { Err(Obstacle::at(span, "is not part of the entry")) };
        }
        self.sources.check_file(span)?;
        let node = self.sources.node(span);
        let is_shared = node.surroundings.is_repeated || self.sources.is_in_child_module(span);
        if node.surroundings.is_in_variable {
            Err(Obstacle::at(span, NO_OVERRIDE))
        } else if node.surroundings.other_branch.is_some() && is_shared && node.range == node.layout.range_of(span) {
            Err(Obstacle::at(span, "is chosen by a condition in shared code"))
        } else {
            Ok(())
        }
    }

    /// The vacancies at which a value has to be overridden. Empty if it may be changed where it is written.
    ///
    /// `merge(defaults, entry)` and `merge(entry, { key = k })` look alike to the evaluator. In the second, the later
    /// argument is shared code, and the entry is the place to edit.
    pub fn overrides<'v>(&self, value: &'v Traced) -> Vec<&'v Vacancy> {
        let is_own = |span: &Span| {
            let is_elsewhere =
                value.origin.span().is_some_and(|written| written.file.path.parent() != span.file.path.parent());
            !(self.sources.node(span).surroundings.is_repeated || self.sources.is_in_child_module(span) && is_elsewhere)
        };
        let counts = |vacancy: &&Vacancy| match &vacancy.slot {
            Slot::Member { container, .. } if vacancy.cause == Cause::Merge => is_own(container),
            _ => true,
        };
        value.origin.vacancies().iter().filter(counts).collect()
    }

    /// Writes `new` at one of the places that override a default.
    pub fn override_with(&self, value: &Traced, new: &dyn Fn(&Span) -> Planned<Code>) -> Planned {
        let options = self.overrides(value).into_iter().map(|vacancy| self.fill(vacancy, new));
        self.choose(options, Obstacle::of(value, NO_OVERRIDE))
    }

    fn fill(&self, vacancy: &Vacancy, new: &dyn Fn(&Span) -> Planned<Code>) -> Planned {
        let patch = |span: &Span| -> Planned<Patch> {
            self.check_place(span)?;
            let base = match &vacancy.default {
                Some(default) if !vacancy.below.is_empty() => Some(written_part(default)?),
                _ => None,
            };
            Ok(Patch { base, below: vacancy.below.clone(), value: new(span)? })
        };
        let (container, name) = match &vacancy.slot {
            Slot::Null(span) => return Ok(vec![Change { span: span.clone(), action: Action::Replace(patch(span)?) }]),
            Slot::Member { container, name } | Slot::Argument { call: container, name } => {
                (self.sources.container(container).ok_or(Obstacle::at(container, NO_OVERRIDE))?, name)
            }
            Slot::RootVariable { name } => {
                let why = "comes from a variable's default, and no .tfvars file is in use to override it";
                (self.sources.variable_file().ok_or(Obstacle { span: None, why })?, name)
            }
        };
        // A member that is there already is an expression that gives null. One in repeated code would serve every
        // repetition, even if no other has a resource that uses it yet.
        let is_taken = container.layout.file.syntax == Syntax::Hcl && container.child(name).is_some();
        let is_call_repeated = container.shape == Shape::Block && container.child("for_each").is_some();
        if is_taken || is_call_repeated || container.surroundings.is_repeated {
            return Err(Obstacle::at(&container.span(), NO_OVERRIDE));
        }
        Ok(vec![Change::insert(&container, name, patch(&container.span())?)])
    }

    /// A value as it is to be written at `target`. In a module on the instance's path, IDs become references.
    pub fn code(&self, typing: Typing, value: &Value, target: &Span) -> Planned<Code> {
        self.with_writer(target, |writer| match typing {
            Typing { in_json: true, attribute, .. } => writer.json(attribute, value),
            Typing { within: None, attribute, .. } => writer.code(attribute, value),
            Typing { within, attribute, .. } => writer.element(within, attribute, value),
        })
    }

    pub fn with_writer<T>(&self, target: &Span, write: impl FnOnce(&mut Writer) -> T) -> Planned<T> {
        let references = |attribute: &Attribute, id: &str| {
            (self.sources.inputs.referrer)(self.address, self.module_at(target)?, attribute, id)
        };
        let mut writer = Writer::new(&references);
        let written = write(&mut writer);
        if writer.variables.is_empty() { Ok(written) } else { Err(Obstacle::at(target, SECRET)) }
    }

    fn module_at(&self, target: &Span) -> Option<&[ModuleStep]> {
        let steps = &self.address.terraform().ok()?.module;
        let mut prefixes = (0..=steps.len()).rev().map(|depth| &steps[..depth]);
        prefixes.find(|steps| self.sources.configuration.module_has_file(steps, &target.file.path))
    }
}

/// An override replaces a default as a whole, so it repeats the default. What a type's `optional` filled in is left
/// out, since that is filled in again.
fn written_part(default: &Traced) -> Planned<Code> {
    if default.has_sensitive() {
        return Err(Obstacle::of(default, SECRET));
    }
    let Some(members) = default.members() else {
        return default.to_json().map(|json| Code::of_json(&json)).ok_or(Obstacle::of(default, EXPRESSION));
    };
    let is_filled_in = |member: &Traced| {
        let is_inside =
            |part: &Span, whole: &Span| part.file.path == whole.file.path && whole.range.contains(&part.range.start);
        let is_written =
            member.origin.span().zip(default.origin.span()).is_some_and(|(part, whole)| is_inside(part, whole));
        !is_written && member.origin.vacancies().iter().any(|vacancy| vacancy.cause == Cause::OptionalDefault)
    };
    let written = members.iter().filter(|member| !is_filled_in(&member.value));
    written
        .map(|member| Ok((member.name.to_string(), written_part(&member.value)?)))
        .collect::<Planned<_>>()
        .map(Code::Object)
}
