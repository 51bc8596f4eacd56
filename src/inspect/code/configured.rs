//! An instance's arguments in the form that the diff and the matcher take, and where each part is written.

use super::finding::place_of;
use crate::catalog::{Attribute, Attributes, Kind};
use crate::code::eval::{Data, Form, Instance, Traced};
use crate::code::hcl::Place;
use crate::value::{Path, Step, Value};

/// An object of the arguments that are set and known, and that the catalog describes. Nothing in it is masked.
pub fn known_arguments(block: &Traced, attributes: &Attributes) -> Value {
    let known = |member: crate::code::eval::Member| {
        Some((member.name.to_string(), known_value(&member.value, attributes.get(&member.name)?)?))
    };
    Value::Object(block.members().unwrap_or_default().into_iter().filter_map(known).collect())
}

fn known_value(value: &Traced, attribute: &Attribute) -> Option<Value> {
    let fields = attribute.fields().filter(|_| matches!(attribute.kind, Kind::Object | Kind::Single));
    match (&value.data, fields) {
        (Data::Null(_), _) => None,
        // A dynamic block that gives nothing is the same as no block, which the provider may fill in.
        (Data::List(_), _) if matches!(value.origin.form(), Form::Blocks { .. }) && value.item(0).is_none() => None,
        (Data::Map(_), Some(fields)) => Some(known_arguments(value, fields)),
        (Data::List(_), Some(_)) => value.items()?.iter().map(|item| known_value(item, attribute)).collect(),
        // Elements are paired by their content, so one unknown part hides them all.
        _ if !value.is_known() => None,
        (Data::List(_) | Data::Map(_), None) if matches!(attribute.kind, Kind::List | Kind::Set) => {
            // In a JSON file, one block needs no list around it.
            let items = value.items().unwrap_or_else(|| vec![value.clone()]);
            let element =
                |item: &Traced| attribute.element().and_then(|it| known_value(item, it)).or_else(|| item.to_json());
            items.iter().map(element).collect()
        }
        _ => value.to_json(),
    }
}

/// A configured value on the way to a path.
pub struct Reached {
    pub value: Traced,
    /// How many of the path's steps lead to it.
    pub depth: usize,
    /// Where it is written, or else the nearest thing around it that is.
    pub place: Place,
}

/// Follows a path as far as the code has it. It stops at a sensitive value, whose keys are secret too.
pub fn reach(instance: &Instance, path: &Path) -> Reached {
    let mut reached = Reached { value: instance.arguments.clone(), depth: 0, place: place_of(&instance.block) };
    for step in path.steps() {
        let container = reached.value.encoded().unwrap_or_else(|| reached.value.clone());
        let next = match (step, &container.data) {
            _ if container.is_sensitive => None,
            (Step::Name(name), _) => container.member(name),
            (Step::Index(0), Data::Map(_)) => Some(container.clone()),
            (Step::Index(at), _) => container.item(*at),
        };
        let Some(next) = next else { break };
        let name_span = || match step {
            Step::Name(name) => container.name_origin(name)?.span(),
            Step::Index(_) => None,
        };
        if let Some(span) = next.origin.span().or_else(name_span) {
            reached.place = place_of(span);
        }
        (reached.value, reached.depth) = (next, reached.depth + 1);
    }
    reached
}
