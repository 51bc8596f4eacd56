//! Types, and the one type that several can be converted to.

use std::sync::Arc;

use super::traced::{Data, ListKind, MapKind, Traced};

#[derive(Clone, PartialEq)]
pub enum Type {
    Any,
    Bool,
    Number,
    Text,
    List(Arc<Type>),
    Set(Arc<Type>),
    Map(Arc<Type>),
    Tuple(Arc<[Type]>),
    /// Sorted by name.
    Object(Arc<[Field]>),
}

#[derive(Clone)]
pub struct Field {
    pub name: Arc<str>,
    pub kind: Type,
    /// What an `optional` attribute takes when it is left out, which may be null.
    pub default: Option<Traced>,
}

impl PartialEq for Field {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.kind == other.kind
    }
}

impl Type {
    pub fn of(value: &Traced) -> Self {
        match &value.data {
            Data::Unknown(_) => Self::Any,
            Data::Null(kind) => kind.clone(),
            Data::Bool(_) => Self::Bool,
            Data::Number(_) => Self::Number,
            Data::Text(_) => Self::Text,
            Data::List(list) => match &list.kind {
                ListKind::Tuple | ListKind::Stored => Self::Tuple(list.items.iter().map(Self::of).collect()),
                ListKind::List(element) => Self::List(Arc::new(element.clone())),
                ListKind::Set(element) => Self::Set(Arc::new(element.clone())),
            },
            Data::Map(map) => match &map.kind {
                MapKind::Partial(_) => Self::Any,
                MapKind::Map(element) => Self::Map(Arc::new(element.clone())),
                MapKind::Object | MapKind::Stored => {
                    let fields =
                        map.members.iter().map(|member| Field::required(&member.name, Self::of(&member.value)));
                    Self::Object(fields.collect())
                }
            },
        }
    }

    pub fn is_primitive(&self) -> bool {
        matches!(self, Self::Bool | Self::Number | Self::Text)
    }

    pub fn has_any(&self) -> bool {
        *self == Self::Any || self.parts().into_iter().any(Self::has_any)
    }

    fn parts(&self) -> Vec<&Self> {
        match self {
            Self::List(element) | Self::Set(element) | Self::Map(element) => vec![element],
            Self::Tuple(elements) => elements.iter().collect(),
            Self::Object(fields) => fields.iter().map(|field| &field.kind).collect(),
            _ => Vec::new(),
        }
    }

    /// The type that all of these convert to, by the language's rules. `Any` fits whatever the others are.
    pub fn unify(types: &[&Self]) -> Option<Self> {
        let types: Vec<&Self> = types.iter().copied().filter(|kind| **kind != Self::Any).collect();
        let Some(first) = types.first() else { return Some(Self::Any) };
        let all = |test: &dyn Fn(&Self) -> bool| types.iter().all(|kind| test(kind));
        if all(&Self::is_primitive) {
            let is_uniform = all(&|kind| kind == *first);
            return if is_uniform {
                Some((*first).clone())
            } else {
                types.iter().copied().find(|it| **it == Self::Text).cloned()
            };
        }
        let parts: Vec<Vec<&Self>> = types.iter().map(|kind| kind.parts()).collect();
        let column = |at: usize| Self::unify(&parts.iter().map(|row| row[at]).collect::<Vec<_>>());
        let element = || Self::unify(&parts.concat()).map(Arc::new);
        match first {
            Self::Tuple(model) if all(&|kind| matches!(kind, Self::Tuple(it) if it.len() == model.len())) => {
                (0..model.len()).map(column).collect::<Option<_>>().map(Self::Tuple)
            }
            Self::Object(model) if all(&|kind| matches!(kind, Self::Object(it) if have_same_names(it, model))) => {
                let fields =
                    model.iter().enumerate().map(|(at, field)| Some(Field::required(&field.name, column(at)?)));
                fields.collect::<Option<_>>().map(Self::Object)
            }
            _ if all(&|kind| matches!(kind, Self::Object(_) | Self::Map(_))) => element().map(Self::Map),
            _ if !all(&|kind| matches!(kind, Self::Tuple(_) | Self::List(_) | Self::Set(_))) => None,
            _ if all(&|kind| !matches!(kind, Self::Set(_))) || !all(&|kind| !matches!(kind, Self::List(_))) => {
                element().map(Self::List)
            }
            _ => element().map(Self::Set),
        }
    }
}

impl Field {
    fn required(name: &Arc<str>, kind: Type) -> Self {
        Self { name: Arc::clone(name), kind, default: None }
    }
}

fn have_same_names(left: &[Field], right: &[Field]) -> bool {
    left.iter().map(|field| &field.name).eq(right.iter().map(|field| &field.name))
}
