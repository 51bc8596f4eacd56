//! Reads the outline of an export or a checkpoint.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::entry::or_default;
use super::properties::{self, MISSING_ID, REFERENCE_SIGNATURE};
use super::providers::ProviderNames;
use super::{Pending, Stack, StackEntry, Wrapper, integrity};
use crate::state::resource::{Parsed, Stored, would_parse};
use crate::state::{FormatDetails, Output, ReadError, Resource, State};
use crate::value::splice::span;
use crate::value::{Path, Value, is_sealed};

const KNOWN_FEATURES: [&str; 8] = [
    "byteString",
    "extensionParameterization",
    "hooks",
    "refreshBeforeUpdate",
    "replaceWith",
    "snippets-prototype",
    "taint",
    "views",
];

#[derive(Deserialize)]
struct File<'t> {
    #[serde(default)]
    version: u64,
    #[serde(default, deserialize_with = "or_default")]
    features: Vec<String>,
    #[serde(borrow, default, deserialize_with = "even_if_null")]
    deployment: Option<Option<Deployment<'t>>>,
    #[serde(borrow, default, deserialize_with = "even_if_null")]
    checkpoint: Option<Option<Checkpoint<'t>>>,
    /// The first checkpoints had no wrapper.
    latest: Option<IgnoredAny>,
}

/// `pulumi stack import` writes these names with a capital, and the next update in small letters.
#[derive(Default, Deserialize)]
struct Checkpoint<'t> {
    #[serde(alias = "Stack")]
    stack: Option<String>,
    #[serde(borrow, alias = "Latest")]
    latest: Option<Deployment<'t>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Deployment<'t> {
    manifest: Manifest,
    #[serde(borrow, deserialize_with = "or_default")]
    resources: Vec<&'t RawValue>,
    #[serde(deserialize_with = "or_default")]
    pending_operations: Vec<Operation<'t>>,
    #[serde(deserialize_with = "or_default")]
    snippets: Vec<Snippet>,
    secrets_providers: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    magic: String,
    version: String,
}

#[derive(Deserialize)]
struct Operation<'t> {
    #[serde(rename = "type")]
    kind: String,
    #[serde(borrow)]
    resource: &'t RawValue,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Snippet {
    uuid: String,
}

/// The few properties that are needed before anyone asks for a resource's attributes.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Versions {
    inputs: Option<PackageVersion>,
    outputs: Option<Meta>,
}

#[derive(Deserialize)]
struct PackageVersion {
    version: Option<Value>,
}

#[derive(Deserialize)]
struct Meta {
    #[serde(rename = "__meta")]
    meta: Option<Value>,
}

fn even_if_null<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

/// `None` if the JSON is not Pulumi's.
pub fn parse(text: &Arc<String>) -> Result<Option<State>, ReadError> {
    let file: File = serde_json::from_str(text)?;
    let (wrapper, name, deployment) = match (file.deployment, file.checkpoint.map(Option::unwrap_or_default)) {
        (Some(deployment), _) => (Wrapper::Export, None, deployment),
        (None, Some(Checkpoint { stack, latest })) => (Wrapper::Checkpoint, stack, latest),
        (None, None) if file.latest.is_some() => return Err(ReadError::OldStack(file.version)),
        (None, None) => return Ok(None),
    };
    match file.version {
        // A stack that was never updated may say 0.
        ..=2 if deployment.is_some() => return Err(ReadError::OldStack(file.version)),
        5.. => return Err(ReadError::NewStack(file.version)),
        _ => {}
    }
    let Deployment { manifest, resources: raw, pending_operations, snippets, secrets_providers } =
        deployment.unwrap_or_default();
    let mut entries = raw.iter().map(|raw| outline(text, raw)).collect::<Result<Vec<_>, _>>()?;
    for at in integrity::copies(entries.iter().enumerate(), |at| part(text, raw[at]))? {
        entries[at].is_copy = true;
    }
    let mut providers = ProviderNames::of(&entries);
    let (resources, versions) = resources(text, &raw, &entries, &mut providers)?;
    let pending = |operation: Operation| {
        let entry = outline(text, operation.resource)?;
        let mut inputs = serde_json::from_str::<Value>(operation.resource.get())?["inputs"].clone();
        properties::drop_bookkeeping(&mut inputs);
        Ok(Pending { operation: operation.kind, provider: providers.get(&entry.provider), entry, inputs })
    };
    let pending = pending_operations.into_iter().map(pending).collect::<Result<_, ReadError>>()?;
    let root = entries.iter().zip(&resources).find(|(entry, _)| entry.is_root());
    let outputs = root.and_then(|(_, root)| root.attributes().as_object()).into_iter().flatten();
    let outputs = outputs
        .map(|(name, value)| Output { name: name.clone(), value: value.clone(), sensitive: is_sealed(value) })
        .collect();
    let stack = Stack {
        wrapper,
        name,
        cli_version: manifest.version,
        magic: manifest.magic,
        unknown_features: file.features.into_iter().filter(|name| !KNOWN_FEATURES.contains(&&**name)).collect(),
        snippets: snippets.into_iter().map(|snippet| snippet.uuid).collect(),
        salt: secrets_providers["state"]["salt"].as_str().map(str::to_owned),
        entries,
        pending,
        versions,
        is_edited: false,
        preferred_providers: OnceLock::new(),
        children: OnceLock::new(),
        breaches: OnceLock::new(),
    };
    Ok(Some(State {
        text: Arc::clone(text),
        serial: None,
        lineage: None,
        objects: resources,
        outputs,
        details: FormatDetails::Pulumi(stack),
        indexes: Default::default(),
    }))
}

/// Parses part of the text. An error gives the line and column in the whole file.
fn part<'t, T: Deserialize<'t>>(text: &str, raw: &'t RawValue) -> Result<T, ReadError> {
    serde_json::from_str(raw.get()).map_err(|error| {
        let before = &text[..span(text, raw.get()).start];
        let indent = if error.line() == 1 { before.rsplit('\n').next().map_or(0, str::len) } else { 0 };
        ReadError::Misshapen { line: before.matches('\n').count() + error.line(), column: indent + error.column() }
    })
}

fn outline(text: &str, raw: &RawValue) -> Result<StackEntry, ReadError> {
    let entry: StackEntry = part(text, raw)?;
    if !would_parse(raw.get()) {
        return Err(ReadError::Unparsable { address: entry.urn });
    }
    Ok(StackEntry { holds_references: raw.get().contains(REFERENCE_SIGNATURE), ..entry })
}

fn resources(
    text: &Arc<String>,
    raw: &[&RawValue],
    entries: &[StackEntry],
    providers: &mut ProviderNames,
) -> Result<(Vec<Resource>, HashMap<String, String>), ReadError> {
    let (mut resources, mut versions) = (Vec::with_capacity(entries.len()), HashMap::new());
    let mut awaiting_deletion: HashMap<&str, usize> = HashMap::new();
    for (at, (raw, entry)) in raw.iter().zip(entries).enumerate() {
        let Versions { inputs, outputs } = part(text, raw)?;
        if entry.provided_package().is_some()
            && let Some(Value::String(version)) = inputs.and_then(|inputs| inputs.version)
        {
            versions.insert(entry.reference(), version);
        }
        let mut deposed = None;
        if entry.delete {
            let count = awaiting_deletion.entry(&entry.urn).or_default();
            *count += 1;
            deposed = Some(format!("delete-{count}"));
        }
        resources.push(Resource {
            address: entry.urn.clone().into(),
            type_name: entry.type_token.as_str().into(),
            role: entry.role(),
            provider: providers.get(&entry.provider),
            schema_version: outputs.and_then(|outputs| properties::schema_version(&outputs.meta?)).unwrap_or(0),
            tainted: entry.taint,
            deposed,
            flat: false,
            place: (at, 0),
            stored: Stored {
                text: Arc::clone(text),
                attributes: span(text, raw.get()),
                marks: 0..0,
                dependencies: 0..0,
                parse: parse_stored,
                parsed: OnceLock::new(),
            },
        });
    }
    Ok((resources, versions))
}

/// The attributes are the outputs, because a preview compares the program with those and not with the old inputs.
fn parse_stored(stored: &Stored) -> Parsed {
    let mut json: Value = serde_json::from_str(&stored.text[stored.attributes.clone()]).unwrap_or_default();
    let entry = StackEntry::deserialize(&json).unwrap_or_default();
    let mut outputs = json.get_mut("outputs").and_then(Value::as_object_mut).map(std::mem::take).unwrap_or_default();
    if !entry.id.is_empty() && entry.id != MISSING_ID && !outputs.get("id").is_some_and(Value::is_string) {
        outputs.insert("id".to_owned(), entry.id.into());
    }
    let mut attributes = Value::Object(outputs);
    properties::drop_bookkeeping(&mut attributes);
    let sealed_inputs = json["inputs"].as_object().into_iter().flatten().filter(|(_, input)| is_sealed(input));
    let marks = entry.additional_secret_outputs.iter().chain(sealed_inputs.map(|(name, _)| name));
    Parsed { attributes, marks: marks.map(Path::name).collect(), dependencies: entry.dependencies }
}
