//! Reads the outline of a state in one pass, and tells it from the files that people mistake for one.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::{dynamic, provider, quote};
use crate::state::resource::{Parsed, Stored, would_parse};
use crate::state::{Dialect, Output, Provider, ReadError, Resource, Role, State};
use crate::value::splice::span;
use crate::value::{Path, Step, Value};

#[derive(Deserialize)]
struct File<'t> {
    version: Option<u64>,
    serial: Option<u64>,
    lineage: Option<String>,
    outputs: Option<IndexMap<String, StoredOutput>>,
    #[serde(borrow)]
    resources: Option<Vec<StoredResource<'t>>>,
    backend: Option<IgnoredAny>,
    encrypted_data: Option<IgnoredAny>,
    format_version: Option<IgnoredAny>,
    planned_values: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct StoredOutput {
    #[serde(default)]
    value: Value,
    #[serde(default)]
    sensitive: bool,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Managed,
    Data,
}

#[derive(Deserialize)]
struct StoredResource<'t> {
    module: Option<String>,
    mode: Mode,
    #[serde(rename = "type")]
    type_name: String,
    name: String,
    provider: Option<String>,
    #[serde(borrow)]
    instances: Option<Vec<StoredInstance<'t>>>,
}

#[derive(Deserialize)]
struct StoredInstance<'t> {
    index_key: Option<Value>,
    status: Option<Cow<'t, str>>,
    deposed: Option<String>,
    provider: Option<String>,
    #[serde(default)]
    schema_version: u64,
    #[serde(borrow)]
    attributes: Option<&'t RawValue>,
    attributes_flat: Option<&'t RawValue>,
    sensitive_attributes: Option<&'t RawValue>,
    dependencies: Option<&'t RawValue>,
}

pub fn parse(text: Arc<String>) -> Result<State, ReadError> {
    let file: File = serde_json::from_str(&text).map_err(|error| {
        let is_event_stream = text.lines().next().is_some_and(|line| line.contains("\"@level\""));
        if is_event_stream { ReadError::Plan } else { error.into() }
    })?;
    let stored = match file {
        File { encrypted_data: Some(_), .. } => return Err(ReadError::Encrypted),
        File { planned_values: Some(_), .. } => return Err(ReadError::Plan),
        File { format_version: Some(_), .. } => return Err(ReadError::ShowOutput),
        File { version: None, .. } => return Err(ReadError::NotAState("it has no `version`")),
        File { backend: Some(_), resources: None, .. } => return Err(ReadError::BackendSettings),
        File { version: Some(old @ ..=3), .. } => return Err(ReadError::OldFormat(old)),
        File { version: Some(new @ 5..), .. } => return Err(ReadError::NewFormat(new)),
        File { resources: None, .. } => return Err(ReadError::NotAState("it has no `resources`")),
        File { resources: Some(ref stored), .. } => stored,
    };
    let resources = resources(&text, stored)?;
    let outputs = file.outputs.unwrap_or_default().into_iter();
    let outputs = outputs.map(|(name, StoredOutput { value, sensitive })| Output { name, value, sensitive }).collect();
    let (serial, lineage) = (Some(file.serial.unwrap_or(0)), file.lineage.filter(|lineage| !lineage.is_empty()));
    Ok(State {
        text,
        dialect: Dialect::Terraform,
        serial,
        lineage,
        resources,
        outputs,
        stack: None,
        by_address: OnceLock::new(),
    })
}

fn resources(text: &Arc<String>, stored: &[StoredResource]) -> Result<Vec<Resource>, ReadError> {
    let place = |raw: Option<&RawValue>| raw.map_or(0..0, |raw| span(text, raw.get()));
    let mut providers: HashMap<&str, Arc<Provider>> = HashMap::new();
    let mut resources = Vec::with_capacity(stored.iter().flat_map(|resource| &resource.instances).map(Vec::len).sum());
    for (resource_at, resource) in stored.iter().enumerate() {
        let type_name: Arc<str> = resource.type_name.as_str().into();
        let module = resource.module.as_deref().filter(|module| !module.is_empty());
        let data = (resource.mode == Mode::Data).then_some("data");
        let prefix = module.into_iter().chain(data).chain([&*type_name, &resource.name]).collect::<Vec<_>>().join(".");
        for (instance_at, instance) in resource.instances.iter().flatten().enumerate() {
            let address = match &instance.index_key {
                None => prefix.clone(),
                Some(Value::String(key)) => format!("{prefix}[{}]", quote(key)),
                Some(other) => format!("{prefix}[{other}]"),
            };
            let attributes = instance.attributes.or(instance.attributes_flat);
            if [attributes, instance.sensitive_attributes].into_iter().flatten().any(|raw| !would_parse(raw.get())) {
                return Err(ReadError::Unparsable { address });
            }
            let reference = instance.provider.as_deref().or(resource.provider.as_deref()).unwrap_or_default();
            resources.push(Resource {
                address,
                type_name: Arc::clone(&type_name),
                role: if resource.mode == Mode::Data { Role::Data } else { Role::Managed },
                provider: Arc::clone(
                    providers.entry(reference).or_insert_with(|| Arc::new(provider::parse(reference))),
                ),
                schema_version: instance.schema_version,
                tainted: instance.status.as_deref() == Some("tainted"),
                deposed: instance.deposed.clone().filter(|key| !key.is_empty()),
                flat: instance.attributes.is_none() && instance.attributes_flat.is_some(),
                place: (resource_at, instance_at),
                stored: Stored {
                    text: Arc::clone(text),
                    attributes: place(attributes),
                    marks: place(instance.sensitive_attributes),
                    dependencies: place(instance.dependencies),
                    parse: parse_stored,
                    parsed: OnceLock::new(),
                },
            });
        }
    }
    Ok(resources)
}

fn parse_stored(stored: &Stored) -> Parsed {
    let mut attributes: Value = serde_json::from_str(&stored.text[stored.attributes.clone()]).unwrap_or_default();
    attributes.as_object_mut().into_iter().flat_map(|members| members.values_mut()).for_each(dynamic::unwrap);
    let marks: Vec<Value> = serde_json::from_str(&stored.text[stored.marks.clone()]).unwrap_or_default();
    Parsed { attributes, marks: marks.iter().map(mark).collect(), dependencies: dependencies(stored) }
}

pub fn dependencies(stored: &Stored) -> Vec<String> {
    serde_json::from_str(&stored.text[stored.dependencies.clone()]).unwrap_or_default()
}

/// A step that is not a name or a position, such as a set's member, marks all of what holds it.
fn mark(steps: &Value) -> Path {
    let step = |step: &Value| match step["value"].get("value").unwrap_or(&step["value"]) {
        Value::String(name) => Some(Step::Name(name.clone())),
        other => Some(Step::Index(usize::try_from(other.as_u64()?).ok()?)),
    };
    steps.as_array().into_iter().flatten().map_while(step).collect()
}
