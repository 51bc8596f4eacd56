//! Reads the outline of a state in one pass, and tells it from the files that people mistake for one.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::{dynamic, provider, quote};
use crate::state::resource::{Parsed, Stored, would_parse};
use crate::state::{Dialect, Output, Provider, ReadError, Resource, Role, State};
use crate::value::splice::span;
use crate::value::{Path, Step, Value, outline};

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

/// Where the `resources` array and each of its entries lie, so that an edit need not scan or parse the others.
#[derive(Debug, Default)]
pub struct Spans {
    resources: Range<usize>,
    /// Each entry's text, and the positions of its objects in the state.
    entries: Vec<(Range<usize>, Range<usize>)>,
}

impl Spans {
    /// The length of the value that starts at this offset, if it is one of those.
    pub fn length_at(&self, offset: usize) -> Option<usize> {
        let entry =
            self.entries.binary_search_by_key(&offset, |(text, _)| text.start).ok().map(|at| &self.entries[at].0);
        entry.or((self.resources.start == offset).then_some(&self.resources)).map(Range::len)
    }
}

/// An edit changes few entries in a row, so an unchanged one is sought among this many of the earlier state's.
const ENTRIES_TRIED: usize = 16;

struct Reading<'t> {
    text: &'t Arc<String>,
    earlier: Option<&'t State>,
    next_earlier: usize,
    providers: HashMap<String, Arc<Provider>>,
    objects: Vec<Resource>,
    spans: Spans,
    unparsable: Option<String>,
}

/// Entries that are byte for byte those of `earlier` are taken from it.
pub fn parse(text: Arc<String>, earlier: Option<&State>) -> Result<State, ReadError> {
    let (providers, objects, spans) = Default::default();
    let mut reading = Reading { text: &text, earlier, next_earlier: 0, providers, objects, spans, unparsable: None };
    let rest = reading
        .document()
        .map(|()| [&text[..reading.spans.resources.start], "[]", &text[reading.spans.resources.end..]].concat());
    let Some(file) = rest.as_deref().and_then(|rest| serde_json::from_str::<File>(rest).ok()) else {
        return Err(diagnose(&text));
    };
    if let Some(refusal) = file.refusal().or(reading.unparsable.map(|address| ReadError::Unparsable { address })) {
        return Err(refusal);
    }
    let outputs = file.outputs.unwrap_or_default().into_iter();
    let Reading { objects: resources, spans, .. } = reading;
    Ok(State {
        dialect: Dialect::Terraform,
        serial: Some(file.serial.unwrap_or(0)),
        lineage: file.lineage.filter(|lineage| !lineage.is_empty()),
        outputs: outputs.map(|(name, StoredOutput { value, sensitive })| Output { name, value, sensitive }).collect(),
        resources,
        spans,
        stack: None,
        by_address: OnceLock::new(),
        text,
    })
}

/// Reads a file that is no usable state as a whole, so that an error has its true line.
fn diagnose(text: &str) -> ReadError {
    match serde_json::from_str::<File>(text) {
        Ok(file) => file.refusal().unwrap_or(ReadError::NotAState("it is not an object")),
        Err(_) if text.lines().next().is_some_and(|line| line.contains("\"@level\"")) => ReadError::Plan,
        Err(error) => error.into(),
    }
}

impl File<'_> {
    fn refusal(&self) -> Option<ReadError> {
        Some(match self {
            File { encrypted_data: Some(_), .. } => ReadError::Encrypted,
            File { planned_values: Some(_), .. } => ReadError::Plan,
            File { format_version: Some(_), .. } => ReadError::ShowOutput,
            File { version: None, .. } => ReadError::NotAState("it has no `version`"),
            File { backend: Some(_), resources: None, .. } => ReadError::BackendSettings,
            File { version: Some(old @ ..=3), .. } => ReadError::OldFormat(*old),
            File { version: Some(new @ 5..), .. } => ReadError::NewFormat(*new),
            File { resources: None, .. } => ReadError::NotAState("it has no `resources`"),
            _ => return None,
        })
    }
}

impl<'t> Reading<'t> {
    /// `None` unless the document is an object with well-formed resources.
    fn document(&mut self) -> Option<()> {
        outline::walk(outline::after_space(self.text), |name, rest| {
            if name.as_deref() != Some("resources") || !rest.starts_with('[') {
                return outline::skip(rest);
            }
            let length = outline::walk(rest, |_, rest| self.entry(rest))?;
            self.spans.resources = span(self.text, &rest[..length]);
            Some(length)
        })?;
        (!self.spans.resources.is_empty()).then_some(())
    }

    fn entry(&mut self, rest: &'t str) -> Option<usize> {
        let first = self.objects.len();
        let length = self.reuse(rest).or_else(|| {
            let (resource, length) = outline::leading(rest)?;
            self.add(&resource);
            Some(length)
        })?;
        self.spans.entries.push((span(self.text, &rest[..length]), first..self.objects.len()));
        Some(length)
    }

    fn reuse(&mut self, rest: &str) -> Option<usize> {
        let earlier = self.earlier?;
        let mut tried = earlier.spans.entries.iter().enumerate().skip(self.next_earlier).take(ENTRIES_TRIED);
        let (at, (old, objects)) = tried.find(|(_, (old, _))| rest.starts_with(&earlier.text[old.clone()]))?;
        self.next_earlier = at + 1;
        let (start, resource_at) = (self.text.len() - rest.len(), self.spans.entries.len());
        let shift = |part: &Range<usize>| {
            if part.is_empty() { 0..0 } else { part.start - old.start + start..part.end - old.start + start }
        };
        self.objects.extend(earlier.resources[objects.clone()].iter().map(|object| {
            let Stored { attributes, marks, dependencies, parse, parsed, .. } = &object.stored;
            let (attributes, marks, dependencies) = (shift(attributes), shift(marks), shift(dependencies));
            Resource {
                address: object.address.clone(),
                type_name: Arc::clone(&object.type_name),
                provider: Arc::clone(&object.provider),
                deposed: object.deposed.clone(),
                place: (resource_at, object.place.1),
                stored: Stored {
                    text: Arc::clone(self.text),
                    attributes,
                    marks,
                    dependencies,
                    parse: *parse,
                    parsed: parsed.clone(),
                },
                ..*object
            }
        }));
        Some(old.len())
    }

    fn add(&mut self, resource: &StoredResource) {
        let text = self.text;
        let place = |raw: Option<&RawValue>| raw.map_or(0..0, |raw| span(text, raw.get()));
        let type_name: Arc<str> = resource.type_name.as_str().into();
        let module = resource.module.as_deref().filter(|module| !module.is_empty());
        let data = (resource.mode == Mode::Data).then_some("data");
        let prefix = module.into_iter().chain(data).chain([&*type_name, &resource.name]).collect::<Vec<_>>().join(".");
        let shared = self.provider(resource.provider.as_deref().unwrap_or_default());
        for (instance_at, instance) in resource.instances.iter().flatten().enumerate() {
            let address = match &instance.index_key {
                None => prefix.clone(),
                Some(Value::String(key)) => [&prefix, "[", &quote(key), "]"].concat(),
                Some(other) => format!("{prefix}[{other}]"),
            };
            let attributes = instance.attributes.or(instance.attributes_flat);
            if [attributes, instance.sensitive_attributes].into_iter().flatten().any(|raw| !would_parse(raw.get())) {
                self.unparsable.get_or_insert_with(|| address.clone());
            }
            let provider = instance.provider.as_deref().map_or_else(|| Arc::clone(&shared), |own| self.provider(own));
            self.objects.push(Resource {
                address: address.into(),
                type_name: Arc::clone(&type_name),
                role: if resource.mode == Mode::Data { Role::Data } else { Role::Managed },
                provider,
                schema_version: instance.schema_version,
                tainted: instance.status.as_deref() == Some("tainted"),
                deposed: instance.deposed.clone().filter(|key| !key.is_empty()),
                flat: instance.attributes.is_none() && instance.attributes_flat.is_some(),
                place: (self.spans.entries.len(), instance_at),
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

    fn provider(&mut self, reference: &str) -> Arc<Provider> {
        Arc::clone(self.providers.entry(reference.to_owned()).or_insert_with(|| Arc::new(provider::parse(reference))))
    }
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
pub(super) fn mark(steps: &Value) -> Path {
    let step = |step: &Value| match step["value"].get("value").unwrap_or(&step["value"]) {
        Value::String(name) => Some(Step::Name(name.clone())),
        other => Some(Step::Index(usize::try_from(other.as_u64()?).ok()?)),
    };
    steps.as_array().into_iter().flatten().map_while(step).collect()
}
