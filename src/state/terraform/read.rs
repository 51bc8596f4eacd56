//! Reads a state in one pass, leaving attributes unparsed. Also recognises the files that people mistake for a state.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::read_ahead::{self, ReadEntry};
use super::{StateFile, TerraformAddress, dynamic, provider, quote};
use crate::state::resource::{Parsed, Stored, would_parse};
use crate::state::{FormatDetails, Output, Provider, ReadError, Resource, Role, State};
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
    pub entries: Vec<ResourceSpan>,
}

/// One entry of the `resources` array.
#[derive(Debug)]
pub struct ResourceSpan {
    pub name: Arc<ResourceName>,
    pub text: Range<usize>,
    /// The positions of its instances in [`State::objects`].
    pub objects: Range<usize>,
}

/// Identifies an entry of the `resources` array, and sorts as Terraform sorts them.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ResourceName {
    pub module: String,
    pub mode: &'static str,
    pub type_name: String,
    pub name: String,
}

impl ResourceName {
    pub fn of(address: &TerraformAddress) -> Self {
        let TerraformAddress { type_name, name, .. } = address.clone();
        Self { module: address.module_text(), mode: address.mode(), type_name, name }
    }
}

impl Spans {
    /// The length of the value that starts at this offset, if it is one of those.
    pub fn length_at(&self, offset: usize) -> Option<usize> {
        let entry = self.entries.binary_search_by_key(&offset, |entry| entry.text.start);
        match entry {
            Ok(at) => Some(self.entries[at].text.len()),
            Err(_) if self.resources.start == offset => Some(self.resources.len()),
            Err(_) => None,
        }
    }
}

/// How many entries of the earlier state are compared with each new one. Past a longer run of changes, the rest is
/// simply parsed.
const ENTRIES_TRIED: usize = 16;

struct Scanner<'t> {
    text: &'t Arc<String>,
    earlier: Option<&'t State>,
    next_earlier: usize,
    /// In the order of their offsets.
    read_ahead: VecDeque<ReadEntry<StoredResource<'t>>>,
    providers: HashMap<String, Arc<Provider>>,
    objects: Vec<Resource>,
    spans: Spans,
    unparsable: Option<String>,
}

/// Entries that are byte for byte those of `earlier` are taken from it.
pub fn parse(text: Arc<String>, earlier: Option<&State>) -> Result<State, ReadError> {
    let (providers, objects, spans) = Default::default();
    let read_ahead = if earlier.is_none() { read_ahead::entries(&text) } else { VecDeque::new() };
    let mut scanner =
        Scanner { text: &text, earlier, next_earlier: 0, read_ahead, providers, objects, spans, unparsable: None };
    let rest = scanner
        .document()
        .map(|()| [&text[..scanner.spans.resources.start], "[]", &text[scanner.spans.resources.end..]].concat());
    let Some(file) = rest.as_deref().and_then(|rest| serde_json::from_str::<File>(rest).ok()) else {
        return Err(diagnose(&text));
    };
    if let Some(refusal) = file.refusal().or(scanner.unparsable.map(|address| ReadError::Unparsable { address })) {
        return Err(refusal);
    }
    let outputs = file.outputs.unwrap_or_default().into_iter();
    let Scanner { objects, spans, read_ahead, .. } = scanner;
    drop(read_ahead);
    Ok(State {
        serial: Some(file.serial.unwrap_or(0)),
        lineage: file.lineage.filter(|lineage| !lineage.is_empty()),
        outputs: outputs.map(|(name, StoredOutput { value, sensitive })| Output { name, value, sensitive }).collect(),
        objects,
        details: FormatDetails::Terraform(StateFile { spans, provider_usage: OnceLock::new() }),
        indexes: Default::default(),
        text,
    })
}

/// Says why a file is not a usable state. It is parsed again as a whole, so that the error has the right line number.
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

impl<'t> Scanner<'t> {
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
        let (name, length) = self.reuse(rest).or_else(|| {
            let offset = self.text.len() - rest.len();
            let ready = self.read_ahead.pop_front_if(|entry| entry.offset == offset).map(|it| (it.value, it.length));
            let (resource, length) = ready.or_else(|| outline::leading(rest))?;
            self.add(&resource);
            let StoredResource { module, mode, type_name, name, .. } = resource;
            let mode = if mode == Mode::Data { "data" } else { "managed" };
            Some((Arc::new(ResourceName { module: module.unwrap_or_default(), mode, type_name, name }), length))
        })?;
        let (text, objects) = (span(self.text, &rest[..length]), first..self.objects.len());
        self.spans.entries.push(ResourceSpan { name, text, objects });
        Some(length)
    }

    /// Copies the next entry from the earlier state if its text is unchanged, and returns its name and length.
    fn reuse(&mut self, rest: &str) -> Option<(Arc<ResourceName>, usize)> {
        let earlier = self.earlier?;
        let FormatDetails::Terraform(StateFile { spans, .. }) = &earlier.details else { return None };
        let mut tried = spans.entries.iter().enumerate().skip(self.next_earlier).take(ENTRIES_TRIED);
        let (at, ResourceSpan { name, text: old, objects }) =
            tried.find(|(_, entry)| rest.starts_with(&earlier.text[entry.text.clone()]))?;
        self.next_earlier = at + 1;
        let (start, resource_at) = (self.text.len() - rest.len(), self.spans.entries.len());
        let shift = |part: &Range<usize>| {
            if part.is_empty() { 0..0 } else { part.start - old.start + start..part.end - old.start + start }
        };
        self.objects.extend(earlier.objects[objects.clone()].iter().map(|object| {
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
        Some((Arc::clone(name), old.len()))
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

/// One path of `sensitive_attributes`. It stops before a step into a set, so that the whole set is marked.
pub(super) fn mark(steps: &Value) -> Path {
    let step = |step: &Value| match step["value"].get("value").unwrap_or(&step["value"]) {
        Value::String(name) => Some(Step::Name(name.clone())),
        other => Some(Step::Index(usize::try_from(other.as_u64()?).ok()?)),
    };
    steps.as_array().into_iter().flatten().map_while(step).collect()
}
