//! The language's functions. One that is not listed here, such as `timestamp` or a provider's, gives an unknown.

mod collections;
mod encoding;
mod files;
mod format;
mod maps;
mod numbers;
mod patterns;
mod text;

use std::ops::RangeInclusive;

use super::evaluator::{Evaluator, Scope};
use super::limits::{Limit, MAX_TEXT_BYTES};
use super::operators::operation;
use super::origin::{Form, Origin};
use super::syntax::{Call, Expression, Kind};
use super::traced::{Data, ListKind, Traced};
use super::types::Type;
use super::unknown::{Outcome, Reason, Stop};

const MANY: usize = usize::MAX;

pub struct Function {
    name: &'static str,
    arity: RangeInclusive<usize>,
    run: Run,
}

enum Run {
    /// Makes new data, which is sensitive if any part of an argument is.
    Computes(fn(&[Traced]) -> Outcome<Data>),
    /// Picks or rearranges parts of its arguments, which keep their own origins and sensitivity.
    Arranges(fn(&[Traced]) -> Outcome<Traced>),
    /// Like `Computes`, but needs files or caches, and may give origins of its own.
    InContext(fn(&mut Evaluator, &[Traced]) -> Outcome<Traced>),
}

const fn computes(name: &'static str, arity: RangeInclusive<usize>, run: fn(&[Traced]) -> Outcome<Data>) -> Function {
    Function { name, arity, run: Run::Computes(run) }
}

const fn arranges(name: &'static str, arity: RangeInclusive<usize>, run: fn(&[Traced]) -> Outcome<Traced>) -> Function {
    Function { name, arity, run: Run::Arranges(run) }
}

const fn in_context(
    name: &'static str,
    arity: RangeInclusive<usize>,
    run: fn(&mut Evaluator, &[Traced]) -> Outcome<Traced>,
) -> Function {
    Function { name, arity, run: Run::InContext(run) }
}

impl Function {
    /// The steps that an argument counts as. The size of the result is counted too, afterwards.
    fn cost_of(&self, argument: &Traced) -> usize {
        match self.name {
            "lookup" | "element" | "length" if argument.text().is_none() => 0,
            "keys" | "values" | "merge" | "zipmap" => argument.width() / 16,
            "contains" | "index" => argument.size() / 16,
            _ => argument.size() / 4,
        }
    }
}

fn all() -> impl Iterator<Item = &'static Function> {
    let collections = [collections::FUNCTIONS, maps::FUNCTIONS, numbers::FUNCTIONS];
    let texts = [text::FUNCTIONS, format::FUNCTIONS, patterns::FUNCTIONS, encoding::FUNCTIONS, files::FUNCTIONS];
    collections.into_iter().chain(texts).flatten()
}

pub fn find(name: &str) -> Option<&'static Function> {
    all().find(|function| function.name == name)
}

#[cfg(test)]
pub fn names() -> impl Iterator<Item = &'static str> {
    all().map(|function| function.name).chain(["try", "can"])
}

impl Evaluator<'_> {
    pub(super) fn call(&mut self, call: &Call, scope: Scope, origin: &Origin) -> Outcome<Traced> {
        let function = match (call.function, &*call.name, call.arguments.as_slice()) {
            (Some(function), ..) => function,
            (_, "try", [_, ..]) if !call.expands => return self.first_success(&call.arguments, scope),
            (_, "can", [only]) if !call.expands => {
                return match self.first_success(std::slice::from_ref(only), scope) {
                    Ok(Traced { data: Data::Unknown(unknown), .. }) | Err(Stop::Unknown(unknown)) => {
                        Err(Stop::Unknown(unknown))
                    }
                    outcome => Ok(Data::Bool(outcome.is_ok()).bare()),
                };
            }
            _ => {
                let arguments = call.arguments.iter().map(|argument| self.value_or_unknown(argument, scope)).collect();
                return operation("", Err(Reason::Function(call.name.clone()).into()), arguments, origin);
            }
        };
        let mut arguments: Vec<Traced> =
            call.arguments.iter().map(|it| self.value(it, scope)).collect::<Outcome<_>>()?;
        if call.expands
            && let Some(last) = arguments.pop()
        {
            arguments.append(&mut last.to_items()?);
        }
        if !function.arity.contains(&arguments.len()) {
            return Err(Stop::error(format!("{}() has the wrong number of arguments", function.name)));
        }
        self.spend(arguments.iter().map(|argument| function.cost_of(argument)).sum())?;
        let has_sensitive = arguments.iter().any(Traced::has_sensitive);
        let result = match function.run {
            Run::Computes(run) => run(&arguments).map(|data| data.bare().sensitive_if(has_sensitive)),
            Run::Arranges(run) => run(&arguments),
            Run::InContext(run) => run(self, &arguments).map(|value| value.sensitive_if(has_sensitive)),
        };
        let mut value = match result {
            Ok(value) => value,
            Err(stop) => return operation(function.name, Err(stop), arguments, origin),
        };
        if !value.origin.is_set() {
            self.spend(if value.text().is_some() { value.size() } else { value.width() })?;
            value.is_sensitive |= arguments.iter().any(|argument| argument.is_sensitive);
            value.origin = origin.with_form(Form::Call { function: function.name, arguments });
        }
        Ok(value)
    }

    fn first_success(&mut self, candidates: &[Expression], scope: Scope) -> Outcome<Traced> {
        let mut vacancies = Vec::new();
        for candidate in candidates {
            match self.value(candidate, scope) {
                Ok(value) => {
                    // An unknown part may turn out to be an error, unless it was only looked up.
                    if !matches!(candidate.kind, Kind::Reference(..)) && !matches!(value.data, Data::Unknown(_)) {
                        value.require_known()?;
                    }
                    return Ok(value.standing_in(vacancies));
                }
                Err(Stop::Error(mut error)) => vacancies.append(&mut error.vacancies),
                Err(unknown) => return Err(unknown),
            }
        }
        Err(Stop::error("no argument of try() succeeds"))
    }
}

fn text_list<'t>(texts: impl IntoIterator<Item = &'t str>) -> Data {
    Data::list(ListKind::List(Type::Text), texts.into_iter().map(|text| Data::text(text).bare()).collect())
}

fn to_size(value: &Traced) -> Outcome<usize> {
    usize::try_from(value.to_integer()?).map_err(|_| Stop::error("the number must not be negative"))
}

/// To be called before text of this length is built.
fn check_length(bytes: usize) -> Outcome<()> {
    if bytes > MAX_TEXT_BYTES { Err(Limit::Size.into()) } else { Ok(()) }
}
