//! Conversion to a type, with the defaults of `optional` attributes. A converted value keeps its origin.

use std::cmp::Ordering;
use std::sync::Arc;

use super::number;
use super::origin::Cause;
use super::traced::{Data, ListKind, MapKind, Member, Traced};
use super::types::{Field, Type};
use super::unknown::{Outcome, Stop};

pub fn convert(value: &Traced, wanted: &Type) -> Outcome<Traced> {
    let data = match (&value.data, wanted) {
        (Data::Unknown(_), _) | (_, Type::Any) => return Ok(value.clone()),
        (Data::Null(_), _) => Data::Null(wanted.clone()),
        (_, Type::Bool) => Data::Bool(value.to_bool()?),
        (_, Type::Number) => Data::Number(value.to_number()?),
        (_, Type::Text) => Data::Text(value.to_text()?),
        (Data::List(list), Type::List(element)) => {
            let (element, items) = convert_all(list.items.iter(), element)?;
            Data::list(ListKind::List(element), items)
        }
        (Data::List(list), Type::Set(element)) => {
            let (element, items) = convert_all(list.items.iter(), element)?;
            return Ok(value.with_data(set_of(element, items)?).sensitive_if(value.has_sensitive()));
        }
        (Data::List(list), Type::Tuple(elements)) if list.items.len() == elements.len() => {
            let items = list.items.iter().zip(elements.iter()).map(|(item, element)| convert(item, element));
            let kind = if list.kind == ListKind::Stored { ListKind::Stored } else { ListKind::Tuple };
            Data::list(kind, items.collect::<Outcome<_>>()?)
        }
        (_, Type::List(_) | Type::Set(_)) => return Err(value.mismatch("a list")),
        (_, Type::Tuple(_)) => return Err(value.mismatch("a tuple of the declared length")),
        (_, Type::Map(element)) => {
            let members = &value.to_map()?.members;
            let (element, values) = convert_all(members.iter().map(|member| &member.value), element)?;
            let members = members.iter().zip(values).map(|(member, value)| Member { value, ..member.clone() });
            Data::map(MapKind::Map(element), members.collect())
        }
        (_, Type::Object(fields)) => {
            let members = fields.iter().map(|field| convert_field(value, field));
            Data::map(MapKind::Object, members.collect::<Outcome<_>>()?)
        }
    };
    Ok(value.with_data(data))
}

fn convert_field(object: &Traced, field: &Field) -> Outcome<Member> {
    let Data::Map(map) = &object.data else { return Err(object.mismatch("an object")) };
    let given = map.get(&field.name);
    let value = match (given, &field.default, &map.kind) {
        (Some(given), Some(default), _) if given.value.is_null() && !default.is_null() => {
            default.clone().standing_in(given.value.vacancies_for_itself(Cause::OptionalDefault))
        }
        (Some(given), ..) => convert(&given.value, &field.kind)?,
        (None, _, MapKind::Partial(_)) => object.attribute(&field.name)?,
        (None, Some(default), _) => {
            default.clone().standing_in(object.vacancies_for_member(&field.name, Cause::OptionalDefault))
        }
        (None, None, _) => return Err(Stop::error(format!("the attribute {} is required", field.name))),
    };
    let name_origin = given.map(|given| given.name_origin.clone()).unwrap_or_default();
    Ok(Member { name: Arc::clone(&field.name), name_origin, value })
}

/// Converts the elements of one collection, which must end with a single type.
pub fn convert_all<'v>(values: impl Iterator<Item = &'v Traced>, wanted: &Type) -> Outcome<(Type, Vec<Traced>)> {
    let values: Vec<Traced> = values.map(|value| convert(value, wanted)).collect::<Outcome<_>>()?;
    if values.is_empty() || !wanted.has_any() {
        return Ok((wanted.clone(), values));
    }
    let mut types: Vec<Type> = values.iter().map(Type::of).collect();
    types.dedup();
    if let [only] = types.as_slice() {
        return Ok((only.clone(), values));
    }
    let Some(common) = Type::unify(&types.iter().collect::<Vec<_>>()) else {
        // The state does not give the types of its values, so only those from the code are certain to clash.
        let is_certain = values.iter().all(|value| value.is_known() && !value.has_stored_collection());
        let is_plain = types.iter().all(|kind| !kind.has_any());
        return Err(if is_certain && is_plain {
            Stop::error("all elements must have the same type")
        } else {
            Stop::unsupported("a collection whose elements have different types")
        });
    };
    let values = values.iter().map(|value| convert(value, &common)).collect::<Outcome<_>>()?;
    Ok((common, values))
}

/// A set of elements that already have its type. An unknown element hides both the size and the order.
pub fn set_of(element: Type, mut items: Vec<Traced>) -> Outcome<Data> {
    for item in &items {
        item.require_known()?;
    }
    if element.is_primitive() {
        items.sort_by(order_primitives);
    } else {
        items.sort_by_cached_key(|item| (item.is_null(), set_key(item)));
    }
    items.dedup_by(|later, earlier| later.is_same(earlier));
    Ok(Data::list(ListKind::Set(element), items))
}

fn order_primitives(left: &Traced, right: &Traced) -> Ordering {
    match (&left.data, &right.data) {
        (Data::Text(left), Data::Text(right)) => left.cmp(right),
        (Data::Number(left), Data::Number(right)) => left.cmp(right),
        (Data::Bool(left), Data::Bool(right)) => left.cmp(right),
        _ => left.is_null().cmp(&right.is_null()),
    }
}

/// The text by which the tools order a set of collections. Equal values of one type have equal keys.
pub fn set_key(value: &Traced) -> String {
    let mut key = String::new();
    write_set_key(value, &mut key);
    key
}

fn write_set_key(value: &Traced, key: &mut String) {
    match &value.data {
        Data::Unknown(_) => key.push('?'),
        Data::Null(_) => key.push('~'),
        Data::Bool(flag) => key.push(if *flag { 'T' } else { 'F' }),
        Data::Number(number) => key.push_str(&number::to_text(*number)),
        Data::Text(text) => key.push_str(&format!("{text:?}")),
        Data::List(list) => {
            let is_tuple = list.kind == ListKind::Tuple;
            key.push(if is_tuple { '<' } else { '[' });
            for item in &list.items {
                write_set_key(item, key);
                key.push(';');
            }
            key.push(if is_tuple { '>' } else { ']' });
        }
        Data::Map(map) => {
            let is_map = matches!(map.kind, MapKind::Map(_));
            key.push(if is_map { '{' } else { '<' });
            for member in &map.members {
                if is_map {
                    key.push_str(&format!("{:?}:", member.name));
                }
                write_set_key(&member.value, key);
                key.push(';');
            }
            key.push(if is_map { '}' } else { '>' });
        }
    }
}
