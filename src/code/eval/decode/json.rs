//! `jsondecode`.

use jsonc_parser::ast::{ObjectProp, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions};
use serde::de::IgnoredAny;

use super::Locator;
use crate::code::eval::number;
use crate::code::eval::origin::Form;
use crate::code::eval::traced::{Data, ListKind, MapKind, Member, Traced, composed};
use crate::code::eval::unknown::{Outcome, Stop};

/// The tree with its spans, or the line at which the text stops being JSON.
pub fn json_tree(text: &str) -> Result<Value<'_>, usize> {
    // The parser that gives spans also takes comments and other extensions, which the tools refuse.
    serde_json::from_str::<IgnoredAny>(text).map_err(|error| error.line())?;
    let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &ParseOptions::default());
    parsed.map_err(|error| error.line_display())?.value.ok_or(1)
}

pub(super) fn decode(text: &str, locator: &Locator) -> Outcome<Traced> {
    match json_tree(text) {
        Ok(tree) => Ok(json_value(&tree, locator)),
        Err(_) if serde_json::from_str::<IgnoredAny>(text).is_ok() => {
            Err(Stop::unsupported("JSON that nests this deeply, or has a broken surrogate pair"))
        }
        Err(line) => {
            let offset = text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
            Err(locator.error(offset, "it is not JSON"))
        }
    }
}

pub fn json_value(value: &Value, locator: &Locator) -> Traced {
    let data = match value {
        Value::NullKeyword(_) => Data::NULL,
        Value::BooleanLit(flag) => Data::Bool(flag.value),
        Value::StringLit(text) => Data::text(&text.value),
        Value::NumberLit(digits) => {
            number::parse(digits.value).map_or_else(|stop| Data::Unknown(stop.into_unknown()), Data::Number)
        }
        Value::Array(array) => {
            Data::list(ListKind::Tuple, array.elements.iter().map(|item| json_value(item, locator)).collect())
        }
        Value::Object(object) => {
            let member = |property: &ObjectProp| Member {
                name: composed(property.name.as_str()),
                name_origin: locator.origin(property.name.start()..property.name.end(), Form::Key),
                value: json_value(&property.value, locator),
            };
            Data::map(MapKind::Object, object.properties.iter().map(member).collect())
        }
    };
    data.traced(locator.origin(value.start()..value.end(), Form::Literal))
}
