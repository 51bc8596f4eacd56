//! Functions of maps and objects.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Function, MANY, arranges};
use crate::code::eval::convert::convert;
use crate::code::eval::origin::Cause;
use crate::code::eval::traced::{Data, ListKind, MapKind, Member, Traced};
use crate::code::eval::types::Type;
use crate::code::eval::unknown::{Outcome, Stop};

pub static FUNCTIONS: &[Function] = &[
    arranges("keys", 1..=1, keys),
    arranges("lookup", 2..=3, lookup),
    arranges("merge", 0..=MANY, merge),
    arranges("transpose", 1..=1, transpose),
    arranges("values", 1..=1, values),
    arranges("zipmap", 2..=2, zipmap),
];

/// A map gives a list, and an object a tuple.
fn sequence_kind(kind: &MapKind, element: Option<Type>) -> ListKind {
    match kind {
        MapKind::Map(own) => ListKind::List(element.unwrap_or_else(|| own.clone())),
        MapKind::Stored => ListKind::Stored,
        _ => ListKind::Tuple,
    }
}

fn keys(arguments: &[Traced]) -> Outcome<Traced> {
    let map = arguments[0].to_map()?;
    Ok(Data::list(sequence_kind(&map.kind, Some(Type::Text)), map.members.iter().map(Member::key).collect()).bare())
}

fn values(arguments: &[Traced]) -> Outcome<Traced> {
    let kind = sequence_kind(&arguments[0].to_map()?.kind, None);
    Ok(Data::list(kind, arguments[0].to_members()?.into_iter().map(|member| member.value).collect()).bare())
}

fn lookup(arguments: &[Traced]) -> Outcome<Traced> {
    let Data::Map(map) = &arguments[0].data else { return Err(arguments[0].mismatch("a map")) };
    let value = match (arguments[0].attribute(&arguments[1].to_text()?), arguments.get(2), &map.kind) {
        (Err(Stop::Error(error)), Some(default), MapKind::Map(element)) => {
            convert(default, element)?.standing_in(error.vacancies)
        }
        (Err(Stop::Error(error)), Some(default), _) => default.clone().standing_in(error.vacancies),
        (found, ..) => found?,
    };
    Ok(value.sensitive_if(arguments[0].is_sensitive || arguments[1].is_sensitive))
}

fn merge(arguments: &[Traced]) -> Outcome<Traced> {
    let (mut members, mut kinds) = (Vec::new(), Vec::new());
    for (at, argument) in arguments.iter().enumerate() {
        if let Data::Null(kind) = &argument.data {
            kinds.push(if let Type::Map(element) = kind { MapKind::Map((**element).clone()) } else { MapKind::Object });
            continue;
        }
        kinds.push(argument.to_map()?.kind.clone());
        // Only the last few arguments are offered as places for an override, so that the cost stays linear.
        let later = if arguments.len() - at <= 4 { &arguments[at + 1..] } else { &[] };
        for mut member in argument.to_members()? {
            let vacancies = later.iter().rev().flat_map(|it| it.vacancies_for_member(&member.name, Cause::Merge));
            member.value = member.value.standing_in(vacancies.collect());
            members.push(member);
        }
    }
    kinds.dedup();
    let kind = match kinds.as_slice() {
        [only] => only.clone(),
        several if several.contains(&MapKind::Stored) => MapKind::Stored,
        _ => MapKind::Object,
    };
    Ok(Data::map(kind, members).bare())
}

fn transpose(arguments: &[Traced]) -> Outcome<Traced> {
    let mut owners: BTreeMap<Arc<str>, (Traced, Vec<Traced>)> = BTreeMap::new();
    for member in arguments[0].to_members()? {
        for item in member.value.to_items()? {
            owners.entry(item.to_text()?).or_insert_with(|| (item, Vec::new())).1.push(member.key());
        }
    }
    let members = owners.into_iter().map(|(name, (item, keys))| Member {
        name,
        name_origin: item.origin,
        value: Data::list(ListKind::List(Type::Text), keys).bare(),
    });
    let kind = MapKind::Map(Type::List(Arc::new(Type::Text)));
    Ok(Data::map(kind, members.collect()).bare().sensitive_if(arguments[0].has_sensitive()))
}

fn zipmap(arguments: &[Traced]) -> Outcome<Traced> {
    let (keys, values) = (arguments[0].to_items()?, arguments[1].to_items()?);
    let kind = match arguments[1].list_kind() {
        _ if keys.len() != values.len() => return Err(Stop::error("zipmap() needs as many keys as values")),
        Some(ListKind::List(element)) => MapKind::Map(element.clone()),
        Some(ListKind::Stored) => MapKind::Stored,
        Some(ListKind::Tuple) => MapKind::Object,
        _ => return Err(arguments[1].mismatch("a list or a tuple")),
    };
    let member = |(key, value): (Traced, Traced)| Ok(Member { name: key.to_text()?, name_origin: key.origin, value });
    let members = keys.into_iter().zip(values).map(member).collect::<Outcome<_>>()?;
    Ok(Data::map(kind, members).bare().sensitive_if(arguments[0].has_sensitive()))
}
