//! The providers' own schemas, cached by the lock file's content, and a stricter check than any provider makes.

use std::collections::{HashMap, HashSet};
use std::fs;

use serde::Deserialize;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::Terraform;
use super::project::LOCK_FILE;
use super::sandbox::Sandbox;
use crate::tool::scratch::write_private;
use crate::tool::{Cancel, ToolError, process};
use crate::value::{Path, Step, Value, collect_texts, kind_name};

/// A large provider's schemas run to many megabytes, so each is parsed only when asked for.
#[derive(Deserialize)]
pub struct Schemas {
    provider_schemas: HashMap<String, ProviderSchemas>,
}

#[derive(Deserialize)]
struct ProviderSchemas {
    #[serde(default)]
    resource_schemas: HashMap<String, Box<RawValue>>,
}

impl Terraform {
    /// Whether the project has locked providers and has installed them.
    pub fn has_providers(&self) -> bool {
        self.project.folder.join(LOCK_FILE).is_file() && self.project.data.join("providers").is_dir()
    }

    /// Needs no credentials, and does not reach the backend.
    pub fn schemas(&self, cancel: &Cancel) -> Result<Schemas, ToolError> {
        let cache = fs::read(self.project.folder.join(LOCK_FILE)).ok().map(|locked| {
            let digest: String = Sha256::digest(locked).iter().take(16).map(|byte| format!("{byte:02x}")).collect();
            self.home.join("schemas").join(format!("{digest}.json"))
        });
        if let Some(cached) = cache.as_ref().and_then(|path| serde_json::from_slice(&fs::read(path).ok()?).ok()) {
            return Ok(cached);
        }
        let sandbox = Sandbox::new(self, None)?;
        let mut command = sandbox.command(&["providers", "schema"]);
        let finished = process::run(command.args(self.key_variables()).arg("-json"), b"", cancel)?;
        let command = finished.command.clone();
        let json = finished.output()?;
        let schemas = serde_json::from_slice(&json).map_err(|_| ToolError::Unreadable { command })?;
        // A cache that is missing or cut short only costs the next run a second.
        let _ = cache.map(|path| write_private(&path, &json));
        Ok(schemas)
    }
}

impl Schemas {
    /// A type's `version` and `block`. `provider` is a reference as the state spells it.
    pub fn resource(&self, provider: &str, type_name: &str) -> Option<Value> {
        let offering = || self.provider_schemas.iter().filter(|(_, it)| it.resource_schemas.contains_key(type_name));
        let named = offering().find(|(source, _)| provider.contains(&format!("\"{source}\"")));
        let (_, schemas) = named.or_else(|| offering().next().filter(|_| offering().count() == 1))?;
        serde_json::from_str(schemas.resource_schemas.get(type_name)?.get()).ok()
    }
}

/// The `block` of a resource's schema, or one nested in it.
#[derive(Clone, Copy)]
pub struct Block<'s>(pub &'s Value);

impl<'s> Block<'s> {
    /// Its attributes and its nested blocks.
    pub fn names(self) -> impl Iterator<Item = &'s String> {
        ["attributes", "block_types"].into_iter().filter_map(|part| self.0[part].as_object()).flat_map(|it| it.keys())
    }

    /// What is wrong with the value of one of its members, if anything. The text holds no value.
    pub fn flaw(self, at: &Path, name: &str, value: &Value) -> Option<String> {
        let (at, member) = (at.join(Step::Name(name.to_owned())), self.member(name));
        if member.is_null() {
            return Some(format!("the provider has no `{at}`"));
        }
        if value.is_null() {
            let is_required = member["required"] == true && member["write_only"] != true;
            return is_required.then(|| format!("`{at}` is required"));
        }
        let Some((mode, inner)) = nesting(member) else { return type_flaw(&at, &member["type"], value) };
        let block_flaw = |at: &Path, block: &Value| match block {
            Value::Object(members) => members.iter().find_map(|(name, value)| inner.flaw(at, name, value)),
            // `[null]` is how older providers store a block with nothing in it.
            Value::Null => None,
            other => Some(mismatch(at, "an object", other)),
        };
        match mode {
            "list" | "set" | "map" => collection_flaw(&at, mode, value, block_flaw),
            _ => block_flaw(&at, value),
        }
    }

    /// Gathers the texts that the schema marks as sensitive, which the state itself does not always.
    pub fn collect_secrets(self, value: &Value, found: &mut Vec<String>) {
        for (name, value) in value.as_object().into_iter().flatten() {
            match nesting(self.member(name)) {
                _ if self.member(name)["sensitive"] == true => collect_texts(value, found),
                Some(("list" | "set" | "map", inner)) => {
                    elements(value).for_each(|(_, block)| inner.collect_secrets(block, found));
                }
                Some((_, inner)) => inner.collect_secrets(value, found),
                None => {}
            }
        }
    }

    fn member(self, name: &str) -> &'s Value {
        self.0["attributes"].get(name).unwrap_or(&self.0["block_types"][name])
    }
}

/// How a nested block or nested attribute repeats, and what each holds.
fn nesting(member: &Value) -> Option<(&str, Block<'_>)> {
    let holder = member.get("nested_type").unwrap_or(member);
    Some((holder["nesting_mode"].as_str()?, Block(holder.get("block").unwrap_or(holder))))
}

fn type_flaw(at: &Path, kind: &Value, value: &Value) -> Option<String> {
    let expect = |fits: bool, wanted| (!fits).then(|| mismatch(at, wanted, value));
    match kind.as_str().or(kind[0].as_str())? {
        _ if value.is_null() => None,
        "string" => expect(value.is_string(), "text"),
        "number" => expect(value.is_number(), "a number"),
        "bool" => expect(value.is_boolean(), "a boolean"),
        mode @ ("list" | "set" | "map") => collection_flaw(at, mode, value, |at, item| type_flaw(at, &kind[1], item)),
        "object" => expect(value.is_object(), "an object").or_else(|| {
            value.as_object()?.iter().find_map(|(name, item)| {
                let at = at.join(Step::Name(name.clone()));
                match kind[1].get(name) {
                    Some(kind) => type_flaw(&at, kind, item),
                    None => Some(format!("the provider has no `{at}`")),
                }
            })
        }),
        "tuple" => expect(value.as_array().map(Vec::len) == kind[1].as_array().map(Vec::len), "a list of fixed length"),
        _ => None,
    }
}

fn collection_flaw(
    at: &Path,
    mode: &str,
    value: &Value,
    element_flaw: impl Fn(&Path, &Value) -> Option<String>,
) -> Option<String> {
    match (mode, value) {
        ("set", Value::Array(items)) if items.iter().collect::<HashSet<_>>().len() < items.len() => {
            Some(format!("the set `{at}` has one member twice"))
        }
        ("map", Value::Object(_)) | ("list" | "set", Value::Array(_)) => {
            elements(value).find_map(|(step, item)| element_flaw(&at.join(step), item))
        }
        _ => Some(mismatch(at, if mode == "map" { "an object" } else { "a list" }, value)),
    }
}

fn elements(collection: &Value) -> impl Iterator<Item = (Step, &Value)> {
    let items = collection.as_array().into_iter().flatten().enumerate().map(|(at, item)| (Step::Index(at), item));
    items.chain(collection.as_object().into_iter().flatten().map(|(key, item)| (Step::Name(key.clone()), item)))
}

fn mismatch(at: &Path, wanted: &str, found: &Value) -> String {
    format!("`{at}` takes {wanted}, not {}", kind_name(found))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn block() -> Value {
        json!({
            "attributes": {
                "name": {"type": "string", "required": true},
                "limit": {"type": "number"},
                "tags": {"type": ["set", "string"]},
                "extra": {"type": "dynamic"},
                "owner": {"nested_type": {"nesting_mode": "single", "attributes": {"pin": {"type": "string", "sensitive": true}}}},
            },
            "block_types": {"rule": {"nesting_mode": "list", "block": {"attributes": {"on": {"type": "bool"}}}}},
        })
    }

    #[test]
    fn what_providers_let_through_is_refused() {
        let flaw = |name, value| Block(&block()).flaw(&Path::default(), name, &value).unwrap_or_default();
        assert_eq!(flaw("limit", json!("7")), "`limit` takes a number, not text");
        assert_eq!(flaw("name", json!(null)), "`name` is required");
        assert_eq!(flaw("colour", json!("red")), "the provider has no `colour`");
        assert_eq!(flaw("tags", json!(["a", "a"])), "the set `tags` has one member twice");
        assert_eq!(flaw("rule", json!([{"on": true}, {"on": 1}])), "`rule[1].on` takes a boolean, not a number");
        assert_eq!(flaw("owner", json!([])), "`owner` takes an object, not a list");
        for (name, sound) in [("limit", json!(null)), ("extra", json!([1, "a"])), ("rule", json!([null]))] {
            assert_eq!(flaw(name, sound), "");
        }
    }

    #[test]
    fn nested_secrets_are_found() {
        let mut found = Vec::new();
        Block(&block()).collect_secrets(&json!({"name": "public-name", "owner": {"pin": "hidden-pin"}}), &mut found);
        assert_eq!(found, ["hidden-pin"]);
    }
}
