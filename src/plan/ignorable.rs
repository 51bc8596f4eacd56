//! The nearest path that `ignore_changes` both accepts and obeys.
//!
//! The tools accept `map.key`, `object["name"]` and an index that one side lacks, and then ignore nothing. So a path
//! goes only as deep as the type of each step is known.

use serde::Serialize;

use crate::catalog::{Attribute, Attributes, Kind};
use crate::state::terraform::{is_identifier, quote};
use crate::value::{Path, Pattern, Segment, Step, Value, embedded_json};

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct IgnorePath {
    /// As it is written in the list.
    pub hcl: String,
    /// A sentence, where the path is wider than what was asked for.
    pub also_hides: Option<String>,
}

/// What is known of a resource type.
#[derive(Clone, Copy, Default)]
pub struct Shape<'a> {
    /// The `block` of the provider's own schema for it.
    pub schema: Option<&'a Value>,
    pub catalog: Option<&'a Attributes>,
}

#[derive(Clone, Copy)]
enum Node<'a> {
    /// A schema's `block` or `nested_type`, which has `attributes` and perhaps `block_types`.
    Fields(&'a Value),
    /// Several of those, and the `nesting_mode`.
    Nested(&'a str, &'a Value),
    Type(&'a Value),
    Catalog(&'a Attribute),
}

const WILDCARD: &str = "`ignore_changes` has no wildcards";
const SET: &str = "a set can only be ignored whole";
const TEXT: &str = "text can only be ignored whole";
const ONE_SIDED: &str = "a path does nothing unless both sides have what it leads through";
const DYNAMIC: &str = "its type is not fixed, and a path of the wrong form would do nothing";
const NO_SCHEMA: &str = "a narrower path needs the provider's schema, which an initialised project gives";

impl Shape<'_> {
    /// What to write so that all that `pattern` covers is ignored. `sides` are the attributes as they are and as they
    /// would be. `is_stated` says whether the configuration sets a top-level attribute.
    pub fn ignorable(
        &self,
        pattern: &Pattern,
        sides: &[&Value],
        is_stated: impl Fn(&str) -> bool,
    ) -> Result<Vec<IgnorePath>, String> {
        let exact = |segment: &Segment| if let Segment::Exact(step) = segment { Some(step.clone()) } else { None };
        let prefix: Path = pattern.segments().iter().map_while(exact).collect();
        if !prefix.steps().is_empty() {
            self.check(prefix.attribute(), sides, &is_stated)?;
            return Ok(vec![self.nearest(&prefix, pattern, sides)]);
        }
        let names = sides.first().and_then(|side| side.as_object()).into_iter().flat_map(|members| members.keys());
        let is_covered =
            |name: &&String| sides.iter().any(|side| covers_any(pattern, &mut Path::name(*name), &side[name]));
        let names = names.filter(is_covered).filter(|name| self.check(name, sides, &is_stated).is_ok());
        let paths: Vec<IgnorePath> = names.map(|name| self.nearest(&Path::name(name), pattern, sides)).collect();
        if paths.is_empty() { Err(format!("`{pattern}` matches nothing that can be configured")) } else { Ok(paths) }
    }

    fn check(&self, name: &str, sides: &[&Value], is_stated: impl Fn(&str) -> bool) -> Result<(), String> {
        let is_known = match self.schema {
            Some(schema) => field(schema, name).is_some(),
            None => sides.iter().any(|side| side.get(name).is_some()),
        };
        if !is_known || !is_identifier(name) {
            return Err(format!("the resource has no attribute `{name}`"));
        }
        let is_computed = match self.schema.map(|schema| &schema["attributes"][name]) {
            Some(attribute) => attribute["computed"] == true && attribute["optional"] != true,
            None => self.catalog.and_then(|fields| fields.get(name)).is_some_and(|attribute| attribute.computed),
        };
        if (is_computed || name == "id") && !is_stated(name) {
            return Err(format!("only the provider sets `{name}`, so `ignore_changes` would do nothing for it"));
        }
        Ok(())
    }

    fn nearest(&self, prefix: &Path, pattern: &Pattern, sides: &[&Value]) -> IgnorePath {
        let name = prefix.attribute();
        let mut hcl = name.to_owned();
        let mut values: Vec<&Value> = sides.iter().map(|side| &side[name]).collect();
        let mut node = match self.schema {
            Some(schema) => field(schema, name),
            None => self.catalog.and_then(|fields| fields.get(name)).map(Node::Catalog),
        };
        let mut obstacle = (prefix.steps().len() < pattern.segments().len()).then_some(WILDCARD);
        for step in prefix.steps().iter().skip(1) {
            match descend(node, step, &values) {
                Ok((text, below)) => {
                    hcl.push_str(&text);
                    node = below;
                    values = values.iter().map(|value| child(value, step).unwrap_or(&Value::Null)).collect();
                }
                Err(why) => {
                    obstacle = Some(why);
                    break;
                }
            }
        }
        let is_exact = values.iter().all(|value| !value.is_array() && !value.is_object()) && obstacle == Some(WILDCARD);
        let also_hides = obstacle
            .filter(|_| !is_exact || values.iter().any(|value| value.as_str().and_then(embedded_json).is_some()))
            .map(|why| format!("It hides every change to `{hcl}`, additions and removals too: {why}."));
        IgnorePath { hcl, also_hides }
    }
}

/// How to write one more step, and the type that it leads to.
fn descend<'a>(
    node: Option<Node<'a>>,
    step: &Step,
    values: &[&Value],
) -> Result<(String, Option<Node<'a>>), &'static str> {
    if values.iter().any(|value| value.is_string()) {
        return Err(TEXT);
    }
    let are_objects = values.iter().all(|value| value.is_object());
    let member = |name: &str, below| match below {
        Some(_) if are_objects && is_identifier(name) => Ok((format!(".{name}"), below)),
        _ => Err(ONE_SIDED),
    };
    let entry = |key: &str, below| {
        let is_map = values.iter().all(|value| value.is_object() || value.is_null());
        if is_map { Ok((format!("[{}]", quote(key)), below)) } else { Err(ONE_SIDED) }
    };
    let element = |index: &usize, below| {
        let is_shared = values.iter().all(|value| value.get(index).is_some());
        if is_shared { Ok((format!("[{index}]"), below)) } else { Err(ONE_SIDED) }
    };
    match (node.ok_or(NO_SCHEMA)?, step) {
        (Node::Fields(fields), Step::Name(name)) => member(name, field(fields, name)),
        (Node::Nested("map", fields), Step::Name(key)) => entry(key, Some(Node::Fields(fields))),
        (Node::Nested("list", fields), Step::Index(index)) => element(index, Some(Node::Fields(fields))),
        (Node::Nested("set", _), _) => Err(SET),
        (Node::Type(kind), _) => match (kind[0].as_str(), step) {
            (Some("object"), Step::Name(name)) => member(name, kind[1].get(name).map(Node::Type)),
            (Some("map"), Step::Name(key)) => entry(key, Some(Node::Type(&kind[1]))),
            (Some("list"), Step::Index(index)) => element(index, Some(Node::Type(&kind[1]))),
            (Some("set"), _) => Err(SET),
            _ => Err(DYNAMIC),
        },
        // The catalog says whether order matters, not whether the provider declares a list or a set.
        (Node::Catalog(attribute), Step::Name(name)) => match attribute.kind {
            Kind::Map => entry(name, attribute.below(step).map(Node::Catalog)),
            Kind::Object | Kind::Single => member(name, attribute.below(step).map(Node::Catalog)),
            _ => Err(NO_SCHEMA),
        },
        (Node::Catalog(_), Step::Index(_)) => Err(NO_SCHEMA),
        _ => Err(ONE_SIDED),
    }
}

fn field<'a>(fields: &'a Value, name: &str) -> Option<Node<'a>> {
    let nested = |mode: &'a Value, inner| match mode.as_str() {
        Some(mode @ ("list" | "set" | "map")) => Node::Nested(mode, inner),
        _ => Node::Fields(inner),
    };
    if let Some(block) = fields["block_types"].get(name) {
        return Some(nested(&block["nesting_mode"], &block["block"]));
    }
    let attribute = fields["attributes"].get(name)?;
    Some(
        attribute
            .get("nested_type")
            .map_or(Node::Type(&attribute["type"]), |inner| nested(&inner["nesting_mode"], inner)),
    )
}

fn child<'v>(value: &'v Value, step: &Step) -> Option<&'v Value> {
    match step {
        Step::Name(name) => value.get(name),
        Step::Index(index) => value.get(index),
    }
}

fn covers_any(pattern: &Pattern, at: &mut Path, value: &Value) -> bool {
    if pattern.covers(at) {
        return true;
    }
    let mut below = |step: Step, inner: &Value| {
        at.push(step);
        let is_covered = covers_any(pattern, at, inner);
        at.pop();
        is_covered
    };
    match value {
        Value::Array(items) => items.iter().enumerate().any(|(index, item)| below(Step::Index(index), item)),
        Value::Object(members) => members.iter().any(|(name, member)| below(Step::Name(name.clone()), member)),
        Value::String(text) => embedded_json(text).is_some_and(|json| covers_any(pattern, at, &json)),
        _ => false,
    }
}
