//! The JSON form of a schema's blocks and types.

use indexmap::IndexMap;
use serde::Deserialize;

use super::{Block, Field, Type};
use crate::value::Value;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct BlockJson {
    attributes: IndexMap<String, AttributeJson>,
    block_types: IndexMap<String, NestedBlockJson>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AttributeJson {
    #[serde(rename = "type")]
    kind: Value,
    nested_type: Option<NestedTypeJson>,
    required: bool,
    optional: bool,
    computed: bool,
    sensitive: bool,
    write_only: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NestedTypeJson {
    nesting_mode: String,
    attributes: IndexMap<String, AttributeJson>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NestedBlockJson {
    nesting_mode: String,
    block: Block,
}

impl From<BlockJson> for Block {
    fn from(json: BlockJson) -> Self {
        let attributes = json.attributes.into_iter().map(|(name, attribute)| (name, attribute.into()));
        let blocks = json.block_types.into_iter().map(|(name, it)| (name, nested(&it.nesting_mode, it.block).into()));
        Self(attributes.chain(blocks).collect())
    }
}

impl From<AttributeJson> for Field {
    fn from(json: AttributeJson) -> Self {
        let kind = match json.nested_type {
            Some(NestedTypeJson { nesting_mode, attributes }) => {
                nested(&nesting_mode, BlockJson { attributes, ..BlockJson::default() }.into())
            }
            None => parse_type(&json.kind),
        };
        Self {
            kind,
            is_required: json.required,
            is_read_only: json.computed && !json.optional,
            is_sensitive: json.sensitive,
            is_write_only: json.write_only,
        }
    }
}

impl From<Type> for Field {
    fn from(kind: Type) -> Self {
        Self { kind, ..Self::default() }
    }
}

/// The modes `single` and `group` hold one object.
fn nested(nesting_mode: &str, block: Block) -> Type {
    let object = Type::Object(block);
    match nesting_mode {
        "list" => Type::List(Box::new(object)),
        "set" => Type::Set(Box::new(object)),
        "map" => Type::Map(Box::new(object)),
        _ => object,
    }
}

/// A type is a name, or a pair of a name and its argument: `"string"`, `["list", "string"]`.
fn parse_type(json: &Value) -> Type {
    match (json.as_str().or(json[0].as_str()), &json[1]) {
        (Some("string"), _) => Type::String,
        (Some("number"), _) => Type::Number,
        (Some("bool"), _) => Type::Bool,
        (Some("list"), element) => Type::List(Box::new(parse_type(element))),
        (Some("set"), element) => Type::Set(Box::new(parse_type(element))),
        (Some("map"), element) => Type::Map(Box::new(parse_type(element))),
        (Some("tuple"), Value::Array(elements)) => Type::Tuple(elements.iter().map(parse_type).collect()),
        (Some("object"), Value::Object(members)) => {
            Type::Object(Block(members.iter().map(|(name, kind)| (name.clone(), parse_type(kind).into())).collect()))
        }
        _ => Type::Dynamic,
    }
}
