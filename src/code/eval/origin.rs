//! Where a value was written, and where a value that overrides it could go.

use std::sync::Arc;

use super::source::Span;
use super::traced::{Data, Traced};
use crate::state::Address;
use crate::value::Step;

/// An origin keeps the values it was made from. Past this depth it forgets them, which bounds recursion.
const MAX_HEIGHT: usize = 120;
const MAX_VACANCIES: usize = 4;

#[derive(Clone, Default)]
pub struct Origin(Option<Arc<Provenance>>);

struct Provenance {
    span: Option<Span>,
    form: Form,
    vacancies: Vec<Vacancy>,
    height: usize,
}

#[derive(Clone)]
pub enum Form {
    /// Written out at the span, quotes included. The members of a collection have their own origins.
    Literal,
    /// The key of an object or mapping.
    Key,
    /// The pieces of a string template, in order.
    Template(Vec<Traced>),
    /// Literal text within a template.
    Fragment,
    /// A function, or an operator under its sign. The name is empty for a function that statemend does not have.
    Call {
        function: &'static str,
        arguments: Vec<Traced>,
    },
    /// The result of a `for` expression or a splat.
    For {
        collection: Traced,
    },
    /// A choice between two literals, neither of them null.
    Conditional {
        condition: Traced,
    },
    /// An attribute of a resource or data source.
    Stored {
        address: Address,
    },
    Block,
    /// A block that `dynamic` made from this element.
    Dynamic {
        element: Traced,
    },
    /// The nested blocks of one name, with the `for_each` of each `dynamic` block among them.
    Blocks {
        collections: Vec<Traced>,
    },
    /// Given on the command line or in the environment.
    Outside,
    Computed,
}

/// A place where nothing is written now, and where a value would win over the present one.
#[derive(Clone)]
pub struct Vacancy {
    pub cause: Cause,
    pub slot: Slot,
    /// The path from the slot down to the value.
    pub below: Vec<Step>,
    /// What now stands for the whole slot, if the value is only a part of it.
    pub default: Option<Traced>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    VariableDefault,
    OptionalDefault,
    /// `try`, `lookup`, `coalesce`, or a conditional that tests for null.
    Fallback,
    /// A later argument of `merge`, or a mapping with YAML's `<<`.
    Merge,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Slot {
    Member {
        container: Span,
        name: Arc<str>,
    },
    Argument {
        call: Span,
        name: Arc<str>,
    },
    RootVariable {
        name: Arc<str>,
    },
    /// A written null or empty string, to be replaced.
    Null(Span),
}

impl Origin {
    pub(super) fn new(span: Option<Span>, form: Form) -> Self {
        Self::build(span, form, Vec::new())
    }

    fn build(span: Option<Span>, form: Form, mut vacancies: Vec<Vacancy>) -> Self {
        vacancies.retain(|vacancy| vacancy.default.as_ref().is_none_or(|default| default.height() < MAX_HEIGHT));
        vacancies.truncate(MAX_VACANCIES);
        let is_shallow = form.inputs().iter().all(|input| input.height() < MAX_HEIGHT);
        let form = if is_shallow { form } else { Form::Computed };
        let kept = form.inputs().iter().chain(vacancies.iter().filter_map(|vacancy| vacancy.default.as_ref()));
        let height = kept.map(|value| value.height() + 1).max().unwrap_or(0);
        Self(Some(Arc::new(Provenance { span, form, vacancies, height })))
    }

    pub fn span(&self) -> Option<&Span> {
        self.0.as_ref()?.span.as_ref()
    }

    pub fn form(&self) -> &Form {
        self.0.as_ref().map_or(&Form::Computed, |provenance| &provenance.form)
    }

    /// The most specific comes first.
    pub fn vacancies(&self) -> &[Vacancy] {
        self.0.as_ref().map_or(&[], |provenance| &provenance.vacancies)
    }

    /// Whether the value stands in for one that was left out.
    pub fn is_default(&self) -> bool {
        self.vacancies().iter().any(|vacancy| vacancy.cause != Cause::Merge)
    }

    pub(super) fn is_set(&self) -> bool {
        self.0.is_some()
    }

    pub(super) fn height(&self) -> usize {
        self.0.as_ref().map_or(0, |provenance| provenance.height)
    }

    /// The same place, with another form.
    pub(super) fn with_form(&self, form: Form) -> Self {
        Self::new(self.span().cloned(), form)
    }

    pub(super) fn with_vacancies(&self, vacancies: Vec<Vacancy>) -> Self {
        Self::build(self.span().cloned(), self.form().clone(), vacancies)
    }
}

impl Form {
    /// The values that this one was made from.
    pub fn inputs(&self) -> &[Traced] {
        match self {
            Self::Template(inputs) | Self::Call { arguments: inputs, .. } | Self::Blocks { collections: inputs } => {
                inputs
            }
            Self::For { collection: input }
            | Self::Conditional { condition: input }
            | Self::Dynamic { element: input } => std::slice::from_ref(input),
            _ => &[],
        }
    }
}

impl Vacancy {
    pub(super) fn new(cause: Cause, slot: Slot) -> Self {
        Self { cause, slot, below: Vec::new(), default: None }
    }
}

impl Traced {
    /// This value as a stand-in for one that could be written at any of `vacancies`.
    pub(super) fn standing_in(mut self, mut vacancies: Vec<Vacancy>) -> Self {
        if !vacancies.is_empty() {
            vacancies.extend_from_slice(self.origin.vacancies());
            self.origin = self.origin.with_vacancies(vacancies);
        }
        self
    }

    /// This collection's own vacancies, as they apply to the part at `step`.
    pub(super) fn vacancies_below(&self, step: &Step) -> Vec<Vacancy> {
        let mut vacancies = self.origin.vacancies().to_vec();
        for vacancy in &mut vacancies {
            if vacancy.below.is_empty() && !self.is_null() {
                vacancy.default = Some(self.clone());
            }
            vacancy.below.push(step.clone());
        }
        vacancies
    }

    /// Where a member that this object lacks could be written.
    pub(super) fn vacancies_for_member(&self, name: &Arc<str>, cause: Cause) -> Vec<Vacancy> {
        let step = || Step::Name(name.to_string());
        let mut inherited = if self.origin.vacancies().is_empty() { Vec::new() } else { self.vacancies_below(&step()) };
        let mut own = Vec::new();
        match (self.origin.form(), self.origin.span(), &self.data) {
            (Form::Literal, Some(span), Data::Map(_)) => {
                own.push(Vacancy::new(cause, Slot::Member { container: span.clone(), name: Arc::clone(name) }));
            }
            (Form::Literal, Some(span), Data::Null(_)) => {
                own.push(Vacancy { below: vec![step()], ..Vacancy::new(cause, Slot::Null(span.clone())) });
            }
            (Form::Call { function: "merge", arguments }, ..) => {
                let merged = arguments.iter().rev().take(MAX_VACANCIES);
                // A merge of merges is not followed, since their number could double at each level.
                for argument in merged.filter(|argument| !matches!(argument.origin.form(), Form::Call { .. })) {
                    own.extend(argument.vacancies_for_member(name, cause));
                }
            }
            _ => {}
        }
        if self.origin.is_default() {
            std::mem::swap(&mut own, &mut inherited);
        }
        own.append(&mut inherited);
        own.iter_mut().for_each(|vacancy| vacancy.cause = cause);
        own
    }

    /// Where a value could be written in place of this null or empty one.
    pub(super) fn vacancies_for_itself(&self, cause: Cause) -> Vec<Vacancy> {
        let mut vacancies: Vec<Vacancy> =
            self.origin.vacancies().iter().map(|vacancy| Vacancy { cause, ..vacancy.clone() }).collect();
        if let (Form::Literal, Some(span), false) = (self.origin.form(), self.origin.span(), self.origin.is_default()) {
            vacancies.insert(0, Vacancy::new(cause, Slot::Null(span.clone())));
        }
        vacancies
    }
}
