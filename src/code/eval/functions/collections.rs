//! Functions of lists and sets, and conversions.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use unicode_segmentation::UnicodeSegmentation;

use super::{Function, MANY, arranges, computes, to_size};
use crate::code::eval::convert::{convert, convert_all, set_key, set_of};
use crate::code::eval::limits::{Limit, MAX_VALUE_SIZE};
use crate::code::eval::operators::equal;
use crate::code::eval::origin::Cause;
use crate::code::eval::traced::{Data, ListKind, Traced};
use crate::code::eval::types::Type;
use crate::code::eval::unknown::{Outcome, Reason, Stop};

pub static FUNCTIONS: &[Function] = &[
    computes("alltrue", 1..=1, |it| Ok(Data::Bool(!has_flag(&it[0], false)?))),
    computes("anytrue", 1..=1, |it| Ok(Data::Bool(has_flag(&it[0], true)?))),
    arranges("chunklist", 2..=2, chunklist),
    arranges("coalesce", 1..=MANY, coalesce),
    arranges("coalescelist", 1..=MANY, coalescelist),
    arranges("compact", 1..=1, |it| {
        edit_list(&it[0], Type::Text, |items| items.retain(|item| item.text().is_some_and(|text| !text.is_empty())))
    }),
    arranges("concat", 1..=MANY, concat),
    computes("contains", 2..=2, contains),
    arranges("distinct", 1..=1, distinct),
    arranges("element", 2..=2, element),
    arranges("flatten", 1..=1, flatten),
    computes("index", 2..=2, index),
    arranges("length", 1..=1, length),
    arranges("matchkeys", 3..=3, matchkeys),
    arranges("nonsensitive", 1..=1, |it| Ok(Traced { is_sensitive: false, ..it[0].clone() })),
    arranges("one", 1..=1, one),
    arranges("reverse", 1..=1, reverse),
    arranges("sensitive", 1..=1, |it| Ok(it[0].clone().sensitive_if(true))),
    arranges("setintersection", 1..=MANY, |it| combine_sets(it, Some(true))),
    arranges("setproduct", 2..=MANY, setproduct),
    arranges("setsubtract", 2..=2, |it| combine_sets(it, Some(false))),
    arranges("setunion", 1..=MANY, |it| combine_sets(it, None)),
    arranges("slice", 3..=3, slice),
    arranges("sort", 1..=1, sort),
    arranges("tobool", 1..=1, |it| convert(&it[0], &Type::Bool)),
    arranges("tolist", 1..=1, |it| convert(&it[0], &Type::List(Arc::new(Type::Any)))),
    arranges("tomap", 1..=1, |it| convert(&it[0], &Type::Map(Arc::new(Type::Any)))),
    arranges("tonumber", 1..=1, |it| convert(&it[0], &Type::Number)),
    arranges("toset", 1..=1, |it| convert(&it[0], &Type::Set(Arc::new(Type::Any)))),
    arranges("tostring", 1..=1, |it| convert(&it[0], &Type::Text)),
];

/// The elements after conversion to a list, with their type.
fn list_items(value: &Traced, element: &Type) -> Outcome<(Type, Vec<Traced>)> {
    match value.list_kind() {
        Some(ListKind::List(own) | ListKind::Set(own)) if *element == Type::Any => Ok((own.clone(), value.to_items()?)),
        _ => convert_all(value.to_items()?.iter(), element),
    }
}

/// The elements of a list or a tuple. The functions that go by position refuse a set.
fn ordered_items(value: &Traced) -> Outcome<(ListKind, Vec<Traced>)> {
    match value.list_kind() {
        Some(ListKind::Set(_)) | None => Err(value.mismatch("a list or a tuple")),
        Some(kind) => Ok((kind.clone(), value.to_items()?)),
    }
}

/// The same list with fewer elements or in another order, which still counts as written where the list is.
fn edit_list(list: &Traced, element: Type, edit: impl FnOnce(&mut Vec<Traced>)) -> Outcome<Traced> {
    let (element, mut items) = list_items(list.require_known()?, &element)?;
    edit(&mut items);
    Ok(list.with_data(Data::list(ListKind::List(element), items)).sensitive_if(list.has_sensitive()))
}

fn has_flag(list: &Traced, wanted: bool) -> Outcome<bool> {
    let (_, items) = list_items(list, &Type::Bool)?;
    let is_wanted =
        |item: &Traced| if item.is_null() { !wanted } else { item.to_bool().is_ok_and(|flag| flag == wanted) };
    if items.iter().any(is_wanted) { Ok(true) } else { list.require_known().map(|_| false) }
}

fn chunklist(arguments: &[Traced]) -> Outcome<Traced> {
    let (element, items) = list_items(&arguments[0], &Type::Any)?;
    let size = match to_size(&arguments[1])? {
        0 => items.len().max(1),
        size => size,
    };
    let chunks = items.chunks(size).map(|chunk| Data::list(ListKind::List(element.clone()), chunk.to_vec()).bare());
    Ok(Data::list(ListKind::List(Type::List(Arc::new(element.clone()))), chunks.collect()).bare())
}

fn coalesce(arguments: &[Traced]) -> Outcome<Traced> {
    let (mut vacancies, mut is_sensitive) = (Vec::new(), false);
    for argument in arguments {
        is_sensitive |= argument.is_sensitive;
        if argument.is_null() || argument.text() == Some("") {
            vacancies.append(&mut argument.vacancies_for_itself(Cause::Fallback));
            continue;
        }
        let types: Vec<Type> = arguments.iter().map(Type::of).collect();
        let value = match Type::unify(&types.iter().collect::<Vec<_>>()) {
            _ if arguments.iter().any(Traced::has_stored_collection) => argument.clone(),
            Some(common) => convert(argument, &common)?,
            None => return Err(Stop::error("all arguments of coalesce() must have the same type")),
        };
        return Ok(value.standing_in(vacancies).sensitive_if(is_sensitive));
    }
    Err(Stop::error("every argument of coalesce() is null or empty"))
}

fn coalescelist(arguments: &[Traced]) -> Outcome<Traced> {
    let mut vacancies = Vec::new();
    for argument in arguments {
        if !argument.is_null() && !ordered_items(argument)?.1.is_empty() {
            return Ok(argument.clone().standing_in(vacancies));
        }
        vacancies.append(&mut argument.vacancies_for_itself(Cause::Fallback));
    }
    Err(Stop::error("every argument of coalescelist() is empty"))
}

fn concat(arguments: &[Traced]) -> Outcome<Traced> {
    let (mut items, mut elements) = (Vec::new(), Vec::new());
    for argument in arguments {
        items.append(&mut ordered_items(argument)?.1);
        if let Some(ListKind::List(element)) = argument.list_kind() {
            elements.push(element);
        }
    }
    let has = |kind: ListKind| arguments.iter().any(|argument| argument.list_kind() == Some(&kind));
    let data = match Type::unify(&elements) {
        Some(element) if elements.len() == arguments.len() => {
            let (element, items) = convert_all(items.iter(), &element)?;
            Data::list(ListKind::List(element), items)
        }
        _ if has(ListKind::Stored) && !has(ListKind::Tuple) => Data::list(ListKind::Stored, items),
        _ => Data::list(ListKind::Tuple, items),
    };
    Ok(data.bare())
}

fn contains(arguments: &[Traced]) -> Outcome<Data> {
    let Data::List(list) = &arguments[0].data else { return Err(arguments[0].mismatch("a list")) };
    if arguments[1].is_null() {
        return Err(Stop::unsupported("contains() with a null, on which versions of the tools disagree"));
    }
    let mut verdict = Ok(Data::Bool(false));
    for item in &list.items {
        match equal(item, &arguments[1]) {
            Ok(true) => return Ok(Data::Bool(true)),
            Ok(false) => {}
            Err(stop) => verdict = Err(stop),
        }
    }
    verdict
}

fn distinct(arguments: &[Traced]) -> Outcome<Traced> {
    let mut seen = FxHashSet::default();
    edit_list(&arguments[0], Type::Any, |items| items.retain(|item| seen.insert(set_key(item))))
}

fn element(arguments: &[Traced]) -> Outcome<Traced> {
    let (list, index) = (&arguments[0], arguments[1].to_integer()?);
    if matches!(list.list_kind(), None | Some(ListKind::Set(_))) {
        return Err(list.mismatch("a list or a tuple"));
    }
    let item = index.checked_rem_euclid(list.width() as i64).and_then(|at| list.item(at as usize));
    Ok(item.ok_or_else(|| Stop::error("element() is given an empty list"))?.sensitive_if(arguments[1].is_sensitive))
}

fn flatten(arguments: &[Traced]) -> Outcome<Traced> {
    fn add(list: &Traced, flat: &mut Vec<Traced>, is_sensitive: &mut bool) -> Outcome<()> {
        *is_sensitive |= list.is_sensitive;
        for item in list.to_items()? {
            match &item.data {
                Data::List(_) => add(&item, flat, is_sensitive)?,
                // An unknown might be a list, unless it is a resource's ID.
                Data::Unknown(unknown) if !is_unknown_id(&item) => return Err(unknown.into()),
                _ => flat.push(item),
            }
        }
        Ok(())
    }
    let (mut flat, mut is_sensitive) = (Vec::new(), false);
    add(&arguments[0], &mut flat, &mut is_sensitive)?;
    Ok(Data::list(ListKind::Tuple, flat).bare().sensitive_if(is_sensitive))
}

fn is_unknown_id(value: &Traced) -> bool {
    value.awaited_attribute().is_some_and(|(_, attribute)| attribute == "id")
}

fn index(arguments: &[Traced]) -> Outcome<Data> {
    for (at, item) in ordered_items(&arguments[0])?.1.iter().enumerate() {
        if equal(item, &arguments[1])? {
            return Ok(Data::Number(at.into()));
        }
    }
    Err(Stop::error("index() does not find the value"))
}

fn length(arguments: &[Traced]) -> Outcome<Traced> {
    let length = match &arguments[0].data {
        Data::Text(text) => text.graphemes(true).count(),
        Data::List(list) => list.items.len(),
        _ => arguments[0].to_map()?.members.len(),
    };
    Ok(Data::Number(length.into()).bare())
}

fn matchkeys(arguments: &[Traced]) -> Outcome<Traced> {
    let (element, values) = list_items(&arguments[0], &Type::Any)?;
    let (keys, wanted) = (arguments[1].require_known()?.to_items()?, arguments[2].require_known()?.to_items()?);
    if keys.len() != values.len() {
        return Err(Stop::error("matchkeys() needs as many keys as values"));
    }
    let (_, all) = convert_all(keys.iter().chain(&wanted), &Type::Any)?;
    let wanted: FxHashSet<String> = all[keys.len()..].iter().map(set_key).collect();
    let found = values.into_iter().zip(&all).filter(|(_, key)| wanted.contains(&set_key(key))).map(|(value, _)| value);
    Ok(Data::list(ListKind::List(element), found.collect()).bare().sensitive_if(all.iter().any(Traced::has_sensitive)))
}

fn one(arguments: &[Traced]) -> Outcome<Traced> {
    match arguments[0].to_items()?.as_slice() {
        [] => Ok(Data::NULL.bare()),
        [only] => Ok(only.clone()),
        _ => Err(Stop::error("one() is given more than one element")),
    }
}

fn reverse(arguments: &[Traced]) -> Outcome<Traced> {
    let kind = match arguments[0].list_kind() {
        Some(ListKind::Set(element)) => ListKind::List(element.clone()),
        kind => kind.cloned().unwrap_or(ListKind::Tuple),
    };
    Ok(Data::list(kind, arguments[0].to_items()?.into_iter().rev().collect()).bare())
}

/// With `keeps_shared`, the elements of the first set that are, or are not, in the others. Without it, the union.
fn combine_sets(arguments: &[Traced], keeps_shared: Option<bool>) -> Outcome<Traced> {
    let sets: Vec<_> =
        arguments.iter().map(|it| list_items(it.require_known()?, &Type::Any)).collect::<Outcome<_>>()?;
    let element = Type::unify(&sets.iter().map(|(element, _)| element).collect::<Vec<_>>());
    let element = element.ok_or_else(|| Stop::error("the sets have different types of element"))?;
    let mut result = Vec::new();
    for (at, (_, items)) in sets.iter().enumerate() {
        let (_, mut items) = convert_all(items.iter(), &element)?;
        match keeps_shared {
            Some(keeps_shared) if at > 0 => {
                let keys: FxHashSet<String> = items.iter().map(set_key).collect();
                result.retain(|item| keys.contains(&set_key(item)) == keeps_shared);
            }
            _ => result.append(&mut items),
        }
    }
    Ok(set_of(element, result)?.bare().sensitive_if(arguments.iter().any(Traced::has_sensitive)))
}

fn setproduct(arguments: &[Traced]) -> Outcome<Traced> {
    let factors: Vec<_> = arguments.iter().map(|it| list_items(it, &Type::Any)).collect::<Outcome<_>>()?;
    if factors.iter().fold(factors.len(), |size, (_, items)| size.saturating_mul(items.len().max(1)))
        > MAX_VALUE_SIZE / 4
    {
        return Err(Limit::Size.into());
    }
    let mut rows = vec![Vec::new()];
    for (_, items) in &factors {
        rows = rows
            .iter()
            .flat_map(|row| items.iter().map(move |item| [row, std::slice::from_ref(item)].concat()))
            .collect();
    }
    let rows = rows.into_iter().map(|row| Data::list(ListKind::Tuple, row).bare()).collect();
    let element = Type::Tuple(factors.into_iter().map(|(element, _)| element).collect());
    let mut kinds = arguments.iter().filter_map(Traced::list_kind);
    let data = if kinds.clone().any(|kind| matches!(kind, ListKind::Set(_))) {
        set_of(element, rows)?
    } else if kinds.any(|kind| *kind == ListKind::Stored) {
        return Err(Reason::Unsupported("setproduct() of a list or set from the state").into());
    } else {
        Data::list(ListKind::List(element), rows)
    };
    Ok(data.bare())
}

fn slice(arguments: &[Traced]) -> Outcome<Traced> {
    let (kind, items) = ordered_items(&arguments[0])?;
    let part = items.get(to_size(&arguments[1])?..to_size(&arguments[2])?);
    Ok(Data::list(kind, part.ok_or_else(|| Stop::error("the slice is out of range"))?.to_vec()).bare())
}

fn sort(arguments: &[Traced]) -> Outcome<Traced> {
    if arguments[0].to_items()?.iter().any(Traced::is_null) {
        return Err(Stop::error("sort() is given a null"));
    }
    edit_list(&arguments[0], Type::Text, |items| items.sort_by(|left, right| left.text().cmp(&right.text())))
}
