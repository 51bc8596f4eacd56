//! The value of an expression.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::convert::convert;
use super::evaluator::{Evaluator, Scope};
use super::limits::{BYTES_PER_ELEMENT, Limit, MAX_EXPRESSION_DEPTH, MAX_TEXT_BYTES, with_stack};
use super::number;
use super::operators::operation;
use super::origin::{Cause, Form, Origin, Vacancy};
use super::syntax::{Access, BinaryOperator, Expression, For, Kind, Loop, Part};
use super::traced::{Data, ListKind, MapKind, Member, Traced};
use super::types::Type;
use super::unknown::{Error, Outcome, Reason, Stop, Unknown};
use crate::value::Step;

impl Evaluator<'_> {
    /// Fails only where the tool would report an error. An unknown is a value like any other.
    pub(super) fn value(&mut self, expression: &Expression, scope: Scope) -> Outcome<Traced> {
        let outcome = match self.spend(1) {
            Ok(()) if self.depth >= MAX_EXPRESSION_DEPTH => Err(Limit::Depth.into()),
            Ok(()) => {
                self.depth += 1;
                let outcome = with_stack(|| self.compute(expression, scope));
                self.depth -= 1;
                outcome
            }
            Err(stop) => Err(stop),
        };
        match outcome {
            Ok(value) if value.origin.is_set() => Ok(value),
            Ok(value) => Ok(Traced { origin: expression.origin.clone(), ..value }),
            Err(Stop::Unknown(unknown)) => Ok(Data::Unknown(unknown).traced(expression.origin.clone())),
            Err(error) => Err(error.at(expression.origin.span())),
        }
    }

    pub(super) fn value_or_unknown(&mut self, expression: &Expression, scope: Scope) -> Traced {
        self.value(expression, scope)
            .unwrap_or_else(|stop| Data::Unknown(stop.into_unknown()).traced(expression.origin.clone()))
    }

    fn compute(&mut self, expression: &Expression, scope: Scope) -> Outcome<Traced> {
        let origin = &expression.origin;
        match &expression.kind {
            Kind::Constant(data) => Ok(data.clone().bare()),
            Kind::Tuple(items) => {
                let items = items.iter().map(|item| self.value(item, scope)).collect::<Outcome<_>>()?;
                Ok(Data::list(ListKind::Tuple, items).bare())
            }
            Kind::Object(entries) => self.object(entries, scope),
            Kind::Template(parts) => {
                let mut output = Output::default();
                self.render(parts, scope, &mut output)?;
                let data = output.unknown.map_or_else(|| Data::text(&output.text), Data::Unknown);
                let text = data.traced(origin.with_form(Form::Template(output.pieces)));
                Ok(text.sensitive_if(output.is_sensitive))
            }
            Kind::Reference(name, steps) => {
                let (value, steps) = self.resolve(name, steps, scope)?;
                self.traverse(value, steps, scope, origin)
            }
            Kind::Traversal(root, steps) => {
                let value = self.value(root, scope)?;
                self.traverse(value, steps, scope, origin)
            }
            Kind::Call(call) => self.call(call, scope, origin),
            Kind::Conditional(parts) => self.conditional(parts, scope, origin),
            Kind::Not(operand) => {
                let value = self.value(operand, scope)?;
                operation("!", value.to_bool().map(|flag| Data::Bool(!flag)), vec![value], origin)
            }
            Kind::Negate(operand) => {
                let value = self.value(operand, scope)?;
                operation("-", value.to_number().and_then(number::negate).map(Data::Number), vec![value], origin)
            }
            Kind::Binary(operator, operands) => self.binary(*operator, operands, scope, origin),
            Kind::For(each) => self.for_expression(each, scope, origin),
        }
    }

    fn object(&mut self, entries: &[(Expression, Expression)], scope: Scope) -> Outcome<Traced> {
        let (mut members, mut is_sensitive) = (Vec::with_capacity(entries.len()), false);
        for (key, value) in entries {
            let key = self.value(key, scope)?;
            is_sensitive |= key.is_sensitive;
            members.push(Member { name: key.to_text()?, name_origin: key.origin, value: self.value(value, scope)? });
        }
        Ok(Data::map(MapKind::Object, members).bare().sensitive_if(is_sensitive))
    }

    fn traverse(&mut self, mut value: Traced, steps: &[Access], scope: Scope, origin: &Origin) -> Outcome<Traced> {
        for (at, step) in steps.iter().enumerate() {
            let next = match step {
                Access::Attribute(name) => value.attribute(name),
                Access::Index(key) => value.index(&self.value(key, scope)?),
                Access::Splat(each) => self.splat(value, each, scope, origin),
            };
            value = next.map_err(|stop| with_remaining_steps(stop, &steps[at + 1..]))?;
        }
        Ok(value)
    }

    fn splat(&mut self, collection: Traced, steps: &[Access], scope: Scope, origin: &Origin) -> Outcome<Traced> {
        let items = match &collection.data {
            Data::Unknown(_) | Data::Null(Type::List(_) | Type::Set(_) | Type::Tuple(_)) => {
                return Err(collection.mismatch("a list"));
            }
            Data::Null(_) => Vec::new(),
            _ => collection.items().unwrap_or_else(|| vec![collection.clone()]),
        };
        self.spend(items.len())?;
        let items: Vec<Traced> =
            items.into_iter().map(|it| self.traverse(it, steps, scope, origin)).collect::<Outcome<_>>()?;
        let kind = match collection.list_kind() {
            Some(ListKind::List(_) | ListKind::Set(_)) => ListKind::List(items.first().map_or(Type::Any, Type::of)),
            Some(ListKind::Stored) => ListKind::Stored,
            _ => ListKind::Tuple,
        };
        let is_sensitive = collection.is_sensitive;
        Ok(Data::list(kind, items).traced(origin.with_form(Form::For { collection })).sensitive_if(is_sensitive))
    }

    fn conditional(&mut self, [test, yes, no]: &[Expression; 3], scope: Scope, origin: &Origin) -> Outcome<Traced> {
        let condition = self.value(test, scope)?;
        let (taken, other) = if condition.to_bool()? { (yes, no) } else { (no, yes) };
        let mut value = self.value(taken, scope)?.sensitive_if(condition.is_sensitive);
        // The result has a type that both branches convert to, so `true ? 1 : "a"` is "1".
        if value.text().is_none() && !value.has_stored_collection() {
            let other_type = match self.value(other, scope) {
                _ if matches!(other.kind, Kind::Template(_)) => Type::Text,
                Ok(other) if !other.has_stored_collection() => {
                    self.spend(other.size() / 4)?;
                    Type::of(&other)
                }
                _ => Type::Any,
            };
            if other_type != Type::Any {
                self.spend(value.size() / 4)?;
                let own_type = Type::of(&value);
                if let Some(common) = Type::unify(&[&own_type, &other_type]).filter(|common| *common != own_type) {
                    value = convert(&value, &common)?;
                }
            }
        }
        let is_literal = |branch: &Expression| branch.constant().is_some_and(|value| !value.is_null());
        if is_literal(yes) && is_literal(no) {
            value.origin = origin.with_form(Form::Conditional { condition });
            return Ok(value);
        }
        Ok(value.standing_in(self.absence_tested_by(test, scope)))
    }

    /// For a test such as `x != null` or `can(x.y)` that finds nothing: where the missing value could be written.
    fn absence_tested_by(&mut self, test: &Expression, scope: Scope) -> Vec<Vacancy> {
        let is_blank = |value: &Traced| value.is_null() || value.text() == Some("");
        let subject = match &test.kind {
            Kind::Binary(BinaryOperator::Eq | BinaryOperator::NotEq, operands) => {
                operands[1].constant().filter(is_blank).map(|_| &operands[0])
            }
            Kind::Call(call) if *call.name == *"can" => call.arguments.first(),
            _ => None,
        };
        match subject.filter(|it| matches!(it.kind, Kind::Reference(..))).map(|subject| self.value(subject, scope)) {
            Some(Ok(value)) if is_blank(&value) => value.vacancies_for_itself(Cause::Fallback),
            Some(Err(Stop::Error(error))) => error.vacancies,
            _ => Vec::new(),
        }
    }

    /// Runs `work` for each element, and gives the collection.
    fn repeat(
        &mut self,
        over: &Loop,
        scope: Scope,
        work: &mut dyn FnMut(&mut Self, Scope) -> Outcome<()>,
    ) -> Outcome<Traced> {
        let collection = self.value(&over.collection, scope)?;
        self.spend(collection.width())?;
        for (key, value) in collection.entries()? {
            scope.with(&over.value_name, &value, |scope| match &over.key_name {
                Some(name) => scope.with(name, &key, |scope| work(self, scope)),
                None => work(self, scope),
            })?;
        }
        Ok(collection)
    }

    fn for_expression(&mut self, each: &For, scope: Scope, origin: &Origin) -> Outcome<Traced> {
        let (mut items, mut is_sensitive) = (Vec::new(), false);
        let mut groups: BTreeMap<Arc<str>, (Origin, Vec<Traced>)> = BTreeMap::new();
        let collection = self.repeat(&each.over, scope, &mut |evaluator, scope| {
            if let Some(condition) = &each.condition {
                let condition = evaluator.value(condition, scope)?;
                is_sensitive |= condition.is_sensitive;
                if !condition.to_bool()? {
                    return Ok(());
                }
            }
            let value = evaluator.value(&each.value, scope)?;
            let Some(key) = &each.key else {
                items.push(value);
                return Ok(());
            };
            let key = evaluator.value(key, scope)?;
            is_sensitive |= key.is_sensitive;
            let (_, group) = groups.entry(key.to_text()?).or_insert_with(|| (key.origin, Vec::with_capacity(1)));
            group.push(value);
            if group.len() > 1 && !each.groups { Err(Stop::error("two elements have the same key")) } else { Ok(()) }
        })?;
        let members = groups.into_iter().filter_map(|(name, (name_origin, mut group))| {
            let value =
                if each.groups { Data::list(ListKind::Tuple, group).traced(origin.clone()) } else { group.pop()? };
            Some(Member { name, name_origin, value })
        });
        let data = if each.key.is_some() {
            Data::map(MapKind::Object, members.collect())
        } else {
            Data::list(ListKind::Tuple, items)
        };
        is_sensitive |= collection.is_sensitive;
        Ok(data.traced(origin.with_form(Form::For { collection })).sensitive_if(is_sensitive))
    }

    fn render(&mut self, parts: &[Part], scope: Scope, output: &mut Output) -> Outcome<()> {
        for part in parts {
            let piece = match part {
                Part::Text(text) => text.clone(),
                Part::Interpolation(expression) => self.value(expression, scope)?,
                Part::If { condition, then, otherwise } => {
                    let condition = self.value(condition, scope)?;
                    output.is_sensitive |= condition.is_sensitive;
                    self.render(if condition.to_bool()? { then } else { otherwise }, scope, output)?;
                    continue;
                }
                Part::For { over, body } => {
                    let collection =
                        self.repeat(over, scope, &mut |evaluator, scope| evaluator.render(body, scope, output))?;
                    output.is_sensitive |= collection.is_sensitive;
                    continue;
                }
            };
            if let Data::Unknown(unknown) = &piece.data {
                output.unknown.get_or_insert_with(|| unknown.clone());
                output.pieces.push(piece);
                continue;
            }
            let text = piece.to_text()?;
            self.spend(1 + text.len() / BYTES_PER_ELEMENT)?;
            if output.text.len() + text.len() > MAX_TEXT_BYTES {
                return Err(Limit::Size.into());
            }
            output.text.push_str(&text);
            output.is_sensitive |= piece.is_sensitive;
            output.pieces.push(piece);
        }
        Ok(())
    }
}

/// What a template has given so far.
#[derive(Default)]
struct Output {
    text: String,
    pieces: Vec<Traced>,
    unknown: Option<Unknown>,
    is_sensitive: bool,
}

/// If `a.b` is missing in `a.b.c`, then the value belongs at `c` below the new `b`.
fn with_remaining_steps(mut stop: Stop, remaining: &[Access]) -> Stop {
    if let Stop::Error(error) = &mut stop {
        for step in remaining {
            match step {
                Access::Attribute(name) => {
                    error.vacancies.iter_mut().for_each(|it| it.below.push(Step::Name(name.to_string())))
                }
                _ => error.vacancies.clear(),
            }
        }
    }
    stop
}

impl Traced {
    pub(super) fn attribute(&self, name: &Arc<str>) -> Outcome<Traced> {
        if let Some(value) = self.member(name) {
            return Ok(value);
        }
        match &self.data {
            Data::Map(map) if let MapKind::Partial(unknown) = &map.kind => {
                let unknown = match unknown.reason() {
                    Reason::NotInState { address, .. } => {
                        Reason::NotInState { address: address.clone(), attribute: Some(Arc::clone(name)) }.into()
                    }
                    _ => unknown.clone(),
                };
                Ok(self.with_data(Data::Unknown(unknown)))
            }
            // The name is left out of the message, because it may be a sensitive key.
            Data::Map(_) | Data::Null(_) => Err(Stop::Error(Box::new(Error {
                problem: "there is no such attribute or key".to_owned(),
                span: None,
                vacancies: self.vacancies_for_member(name, Cause::Fallback),
            }))),
            _ => Err(self.mismatch("an object")),
        }
    }

    fn index(&self, key: &Traced) -> Outcome<Traced> {
        let value = match self.list_kind() {
            Some(ListKind::Set(_)) => return Err(Stop::error("a set has no indexes")),
            Some(_) => {
                let item = usize::try_from(key.to_integer()?).ok().and_then(|at| self.item(at));
                item.ok_or_else(|| Stop::error("the index is out of range"))?
            }
            None => self.attribute(&key.to_text()?)?,
        };
        Ok(value.sensitive_if(key.is_sensitive))
    }

    /// The key and value of each element, as a loop sees them.
    pub(super) fn entries(&self) -> Outcome<Vec<(Traced, Traced)>> {
        let Some(kind) = self.list_kind() else {
            let members = self.to_members()?.into_iter();
            return Ok(members.map(|member| (member.key().sensitive_if(self.is_sensitive), member.value)).collect());
        };
        let key = |at: usize, item: &Traced| match kind {
            ListKind::Set(_) => item.clone(),
            ListKind::Stored => {
                Data::Unknown(Reason::Unsupported("the keys of a list or set from the state").into()).bare()
            }
            _ => Data::Number(at.into()).bare(),
        };
        Ok(self.to_items()?.into_iter().enumerate().map(|(at, item)| (key(at, &item), item)).collect())
    }
}
