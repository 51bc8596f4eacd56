//! A value of the configuration language, with its origin.

use std::fmt;
use std::sync::Arc;

use rust_decimal::Decimal;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::limits::{BYTES_PER_ELEMENT, Limit, MAX_VALUE_DEPTH, MAX_VALUE_SIZE};
use super::origin::{Cause, Form, Origin, Vacancy};
use super::source::Syntax;
use super::types::Type;
use super::unknown::{Outcome, Reason, Stop, Unknown};
use super::{decode, number};
use crate::state::Address;
use crate::value::{Path, Step, Value};

#[derive(Clone)]
pub struct Traced {
    pub data: Data,
    pub origin: Origin,
    pub is_sensitive: bool,
}

#[derive(Clone)]
pub enum Data {
    Unknown(Unknown),
    Null(Type),
    Bool(bool),
    Number(Decimal),
    Text(Arc<str>),
    List(Arc<List>),
    Map(Arc<Map>),
}

pub struct List {
    pub(super) kind: ListKind,
    pub(super) items: Vec<Traced>,
    summary: Summary,
}

#[derive(Clone, PartialEq)]
pub enum ListKind {
    Tuple,
    List(Type),
    Set(Type),
    /// From the state, which does not say whether it is a list or a set.
    Stored,
}

pub struct Map {
    pub(super) kind: MapKind,
    /// Sorted by name.
    pub(super) members: Vec<Member>,
    summary: Summary,
}

#[derive(Clone, PartialEq)]
pub enum MapKind {
    Object,
    Map(Type),
    /// From the state, which does not say whether it is an object or a map.
    Stored,
    /// A resource that has more attributes than these, all unknown.
    Partial(Unknown),
}

#[derive(Clone)]
pub struct Member {
    pub name: Arc<str>,
    pub name_origin: Origin,
    pub value: Traced,
}

/// Facts about everything inside a collection, gathered once when it is built.
#[derive(Clone, Default)]
struct Summary {
    unknown: Option<Unknown>,
    has_sensitive: bool,
    has_stored: bool,
    size: usize,
    height: usize,
}

impl Summary {
    fn add(&mut self, value: &Traced) {
        if self.unknown.is_none() {
            self.unknown = value.first_unknown().cloned();
        }
        self.has_sensitive |= value.has_sensitive();
        self.has_stored |= value.has_stored_collection();
        self.size += value.size();
        self.height = self.height.max(value.height() + 1);
    }

    fn excess(&self) -> Option<Data> {
        let limit = match (self.size > MAX_VALUE_SIZE, self.height > MAX_VALUE_DEPTH) {
            (true, _) => Limit::Size,
            (_, true) => Limit::Depth,
            _ => return None,
        };
        Some(Data::Unknown(Reason::Limit(limit).into()))
    }
}

impl Data {
    pub(super) const NULL: Self = Self::Null(Type::Any);

    /// The language keeps all text in Unicode's composed form.
    pub(super) fn text(text: &str) -> Self {
        Self::Text(composed(text))
    }

    pub(super) fn list(kind: ListKind, items: Vec<Traced>) -> Self {
        let mut summary = Summary { has_stored: kind == ListKind::Stored, ..Summary::default() };
        items.iter().for_each(|item| summary.add(item));
        summary.excess().unwrap_or_else(|| Self::List(Arc::new(List { kind, items, summary })))
    }

    /// Of several members with one name, the last is kept.
    pub(super) fn map(kind: MapKind, mut members: Vec<Member>) -> Self {
        if !members.is_sorted_by(|left, right| left.name < right.name) {
            members.reverse();
            members.sort_by(|left, right| left.name.cmp(&right.name));
            members.dedup_by(|later, earlier| later.name == earlier.name);
        }
        let mut summary = Summary { has_stored: kind == MapKind::Stored, ..Summary::default() };
        if let MapKind::Partial(unknown) = &kind {
            summary.unknown = Some(unknown.clone());
        }
        for member in &members {
            summary.add(&member.value);
            summary.size += member.name.len() / BYTES_PER_ELEMENT;
            summary.height = summary.height.max(member.name_origin.height() + 1);
        }
        summary.excess().unwrap_or_else(|| Self::Map(Arc::new(Map { kind, members, summary })))
    }

    pub(super) fn traced(self, origin: Origin) -> Traced {
        Traced { data: self, origin, is_sensitive: false }
    }

    /// A value whose origin the caller fills in.
    pub(super) fn bare(self) -> Traced {
        self.traced(Origin::default())
    }
}

pub(super) fn composed(text: &str) -> Arc<str> {
    if text.is_ascii() || is_nfc(text) { text.into() } else { text.nfc().collect::<String>().into() }
}

impl Map {
    pub(super) fn get(&self, name: &str) -> Option<&Member> {
        let at = self.members.binary_search_by(|member| (*member.name).cmp(name)).ok()?;
        self.members.get(at)
    }
}

impl Member {
    pub(super) fn new(name: impl Into<Arc<str>>, value: Traced) -> Self {
        Self { name: name.into(), name_origin: Origin::default(), value }
    }

    pub fn key(&self) -> Traced {
        Data::Text(Arc::clone(&self.name)).traced(self.name_origin.clone())
    }
}

impl Traced {
    pub fn text(&self) -> Option<&str> {
        match &self.data {
            Data::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null(_))
    }

    /// Whether every part of it is known.
    pub fn is_known(&self) -> bool {
        self.first_unknown().is_none()
    }

    pub fn first_unknown(&self) -> Option<&Unknown> {
        match &self.data {
            Data::Unknown(unknown) => Some(unknown),
            _ => self.summary()?.unknown.as_ref(),
        }
    }

    /// The instance and attribute, if this is exactly a reference to something that the state does not have.
    pub fn awaited_attribute(&self) -> Option<(&Address, &str)> {
        let (Data::Unknown(unknown), Form::Stored { .. }) = (&self.data, self.origin.form()) else { return None };
        match unknown.reason() {
            Reason::NotInState { address, attribute } => Some((address, attribute.as_deref()?)),
            _ => None,
        }
    }

    /// Whether any part of it is sensitive.
    pub fn has_sensitive(&self) -> bool {
        self.is_sensitive || self.summary().is_some_and(|summary| summary.has_sensitive)
    }

    /// The elements of a list, set or tuple.
    pub fn items(&self) -> Option<Vec<Traced>> {
        let Data::List(list) = &self.data else { return None };
        Some(list.items.iter().enumerate().map(|(at, item)| self.hand_down(item, || Step::Index(at))).collect())
    }

    pub fn item(&self, at: usize) -> Option<Traced> {
        let Data::List(list) = &self.data else { return None };
        Some(self.hand_down(list.items.get(at)?, || Step::Index(at)))
    }

    /// The members of a map or object, sorted by name.
    pub fn members(&self) -> Option<Vec<Member>> {
        let Data::Map(map) = &self.data else { return None };
        let handed_down = |member: &Member| Member {
            name: Arc::clone(&member.name),
            name_origin: member.name_origin.clone(),
            value: self.hand_down(&member.value, || Step::Name(member.name.to_string())),
        };
        Some(map.members.iter().map(handed_down).collect())
    }

    pub fn member(&self, name: &str) -> Option<Traced> {
        let Data::Map(map) = &self.data else { return None };
        Some(self.hand_down(&map.get(name)?.value, || Step::Name(name.to_owned())))
    }

    /// Where a member's name is written.
    pub fn name_origin(&self, name: &str) -> Option<&Origin> {
        let Data::Map(map) = &self.data else { return None };
        Some(&map.get(name)?.name_origin)
    }

    /// A part is as sensitive as the whole, and can be overridden wherever the whole can.
    fn hand_down(&self, part: &Traced, step: impl FnOnce() -> Step) -> Traced {
        let mut part = part.clone().sensitive_if(self.is_sensitive);
        if !self.origin.vacancies().is_empty() {
            let mut vacancies = part.origin.vacancies().to_vec();
            // A place inside a declared default comes last, since a default is not to be changed.
            let is_declared =
                |vacancy: &Vacancy| matches!(vacancy.cause, Cause::VariableDefault | Cause::OptionalDefault);
            let at = if self.origin.vacancies().iter().any(is_declared) { 0 } else { vacancies.len() };
            vacancies.splice(at..at, self.vacancies_below(&step()));
            part.origin = part.origin.with_vacancies(vacancies);
        }
        part
    }

    /// The part at `path`, which may lead into JSON text that `jsonencode` or `file` gave.
    pub fn at(&self, path: &Path) -> Option<Traced> {
        let mut value = self.clone();
        for step in path.steps() {
            let container = value.encoded().unwrap_or(value);
            value = match step {
                Step::Name(name) => container.member(name)?,
                Step::Index(at) => container.item(*at)?,
            };
        }
        Some(value)
    }

    /// The value that this JSON text stands for, if its parts have origins of their own.
    pub fn encoded(&self) -> Option<Traced> {
        match (self.origin.form(), self.origin.span()) {
            (Form::Call { function: "jsonencode", arguments }, _) => {
                Some(arguments.first()?.clone().sensitive_if(self.is_sensitive))
            }
            (Form::Literal, Some(span)) if span.syntax == Syntax::Text => {
                Some(decode::decode(Syntax::Json, &span.file)?.sensitive_if(self.is_sensitive))
            }
            _ => None,
        }
    }

    /// The value, not masked, if all of it is known.
    pub fn to_json(&self) -> Option<Value> {
        Some(match &self.data {
            _ if !self.is_known() => return None,
            Data::Unknown(_) | Data::Null(_) => Value::Null,
            Data::Bool(flag) => Value::Bool(*flag),
            Data::Number(number) => Value::Number(number::to_text(*number).parse().ok()?),
            Data::Text(text) => Value::String(text.to_string()),
            Data::List(list) => list.items.iter().map(Self::to_json).collect::<Option<_>>()?,
            Data::Map(map) => {
                let entry = |member: &Member| Some((member.name.to_string(), member.value.to_json()?));
                Value::Object(map.members.iter().map(entry).collect::<Option<_>>()?)
            }
        })
    }

    /// Compares the data alone, whatever its type and origin. Two unknowns count as the same.
    pub fn is_same(&self, other: &Self) -> bool {
        match (&self.data, &other.data) {
            (Data::Unknown(_), Data::Unknown(_)) | (Data::Null(_), Data::Null(_)) => true,
            (Data::Bool(left), Data::Bool(right)) => left == right,
            (Data::Number(left), Data::Number(right)) => left == right,
            (Data::Text(left), Data::Text(right)) => left == right,
            (Data::List(left), Data::List(right)) => {
                let mut pairs = left.items.iter().zip(&right.items);
                Arc::ptr_eq(left, right)
                    || left.items.len() == right.items.len() && pairs.all(|(left, right)| left.is_same(right))
            }
            (Data::Map(left), Data::Map(right)) => {
                let mut pairs = left.members.iter().zip(&right.members);
                Arc::ptr_eq(left, right)
                    || left.members.len() == right.members.len()
                        && pairs.all(|(left, right)| left.name == right.name && left.value.is_same(&right.value))
            }
            _ => false,
        }
    }

    fn summary(&self) -> Option<&Summary> {
        match &self.data {
            Data::List(list) => Some(&list.summary),
            Data::Map(map) => Some(&map.summary),
            _ => None,
        }
    }

    pub(super) fn has_stored_collection(&self) -> bool {
        self.summary().is_some_and(|summary| summary.has_stored)
    }

    pub(super) fn size(&self) -> usize {
        let inner = self.summary().map_or(0, |summary| summary.size);
        1 + self.text().map_or(inner, |text| text.len() / BYTES_PER_ELEMENT)
    }

    /// The number of elements or members directly inside.
    pub(super) fn width(&self) -> usize {
        match &self.data {
            Data::List(list) => list.items.len(),
            Data::Map(map) => map.members.len(),
            _ => 0,
        }
    }

    pub(super) fn height(&self) -> usize {
        self.origin.height().max(self.summary().map_or(0, |summary| summary.height))
    }

    pub(super) fn sensitive_if(mut self, is_sensitive: bool) -> Self {
        self.is_sensitive |= is_sensitive;
        self
    }

    /// Other data, from the same place.
    pub(super) fn with_data(&self, data: Data) -> Self {
        Self { data, origin: self.origin.clone(), is_sensitive: self.is_sensitive }
    }

    /// Why this value cannot be used where `wanted` is needed.
    pub(super) fn mismatch(&self, wanted: &str) -> Stop {
        match &self.data {
            Data::Unknown(unknown) => unknown.into(),
            Data::Null(_) => Stop::error(format!("{wanted} is needed, but the value is null")),
            _ => Stop::error(format!("{wanted} is needed")),
        }
    }

    pub(super) fn require_known(&self) -> Outcome<&Self> {
        self.first_unknown().map_or(Ok(self), |unknown| Err(unknown.into()))
    }

    pub(super) fn to_text(&self) -> Outcome<Arc<str>> {
        match &self.data {
            Data::Text(text) => Ok(Arc::clone(text)),
            Data::Number(number) => Ok(number::to_text(*number).into()),
            Data::Bool(flag) => Ok(flag.to_string().into()),
            _ => Err(self.mismatch("a string")),
        }
    }

    pub(super) fn to_number(&self) -> Outcome<Decimal> {
        match &self.data {
            Data::Number(number) => Ok(*number),
            Data::Text(text) => number::parse(text),
            _ => Err(self.mismatch("a number")),
        }
    }

    pub(super) fn to_integer(&self) -> Outcome<i64> {
        number::to_integer(self.to_number()?)
    }

    pub(super) fn to_bool(&self) -> Outcome<bool> {
        match (&self.data, self.text()) {
            (Data::Bool(flag), _) => Ok(*flag),
            (_, Some("true" | "1")) => Ok(true),
            (_, Some("false" | "0")) => Ok(false),
            _ => Err(self.mismatch("a bool")),
        }
    }

    pub(super) fn to_items(&self) -> Outcome<Vec<Traced>> {
        self.items().ok_or_else(|| self.mismatch("a list"))
    }

    /// A map or object whose every name is known.
    pub(super) fn to_map(&self) -> Outcome<&Map> {
        match &self.data {
            Data::Map(map) => match &map.kind {
                MapKind::Partial(unknown) => Err(unknown.into()),
                _ => Ok(map),
            },
            _ => Err(self.mismatch("a map")),
        }
    }

    pub(super) fn to_members(&self) -> Outcome<Vec<Member>> {
        self.to_map()?;
        Ok(self.members().unwrap_or_default())
    }

    pub(super) fn list_kind(&self) -> Option<&ListKind> {
        match &self.data {
            Data::List(list) => Some(&list.kind),
            _ => None,
        }
    }
}

/// Leaves sensitive data out, so that no secret reaches a panic message.
impl fmt::Debug for Traced {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.data {
            Data::Unknown(unknown) => write!(f, "(unknown: {unknown})"),
            _ if self.is_sensitive => f.write_str("(sensitive)"),
            Data::Null(_) => f.write_str("null"),
            Data::Bool(flag) => write!(f, "{flag}"),
            Data::Number(number) => f.write_str(&number::to_text(*number)),
            Data::Text(text) => write!(f, "{text:?}"),
            Data::List(list) => f.debug_list().entries(&list.items).finish(),
            Data::Map(map) => f.debug_map().entries(map.members.iter().map(|it| (&it.name, &it.value))).finish(),
        }
    }
}
