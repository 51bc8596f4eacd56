//! Reads the JSON of a plan, and says what a file is when it is something else.

use std::collections::HashMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::change::{path_of, true_paths};
use super::references::Module;
use super::{Action, Plan, Prior, ResourceChange};
use crate::catalog;
use crate::hint::{Hint, Hinted};
use crate::state::terraform::{Key, OPENTOFU_HOST};
use crate::state::{Address, Dialect};
use crate::value::{Path, Value, collect_texts, is_secret_name, text};

/// A plan holds the state about four times over.
pub const MAX_BYTES: usize = 1 << 30;

const HOW: &str = "run `terraform plan -out=tfplan`, then `terraform show -json tfplan > plan.json`";

#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error("it is larger than 1 GiB; plan a part of the configuration with -target")]
    TooLarge,
    #[error(transparent)]
    NotText(#[from] text::NotText),
    #[error("it is empty; {HOW}")]
    Empty,
    #[error("it is a binary plan; turn it into JSON with `terraform show -json PLANFILE` in its project folder")]
    Binary,
    #[error("it is the event stream of `plan -json`, which holds no values; {HOW}")]
    EventStream,
    #[error("it is the event stream of a plan that failed:\n{}", .0.join("\n"))]
    Failed(Vec<String>),
    #[error("it is a state, not a plan. For a plan, {HOW}")]
    State,
    #[error("it is what `show -json` prints for the state when it is given no plan file; {HOW}")]
    ShownState,
    #[error("it is Pulumi's saved plan or its event stream; run `pulumi preview --json > preview.json` instead")]
    OtherPulumiOutput,
    #[error("it is not JSON, and a plan as printed for people cannot be read; {HOW}")]
    NotJson,
    #[error("it is JSON, but not a plan; {HOW}")]
    NotAPlan,
    #[error("its format is {0}, and this statemend reads format 1; upgrade statemend")]
    Newer(String),
    #[error("it nests more than 128 levels deep")]
    TooDeep,
    #[error("it is {problem} at line {line}, column {column}; {HOW}")]
    Malformed { problem: &'static str, line: usize, column: usize },
}

impl Hinted for PlanError {
    fn hint(&self) -> Option<Hint> {
        matches!(self, Self::State).then_some(Hint::OpenAsState)
    }
}

/// A saved plan is a zip archive, or OpenTofu's encrypted envelope around one. Only its tool can read either.
pub fn is_binary(bytes: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Envelope {
        encrypted_data: Option<IgnoredAny>,
    }
    let is_encrypted = || {
        memchr::memmem::find(bytes, b"\"encrypted_data\"").is_some()
            && serde_json::from_slice::<Envelope>(bytes).is_ok_and(|envelope| envelope.encrypted_data.is_some())
    };
    bytes.starts_with(b"PK\x03\x04") || is_encrypted()
}

impl Plan {
    pub fn read(bytes: &[u8]) -> Result<Self, PlanError> {
        if bytes.len() > MAX_BYTES {
            return Err(PlanError::TooLarge);
        }
        if is_binary(bytes) {
            return Err(PlanError::Binary);
        }
        let text = text::decode(bytes)?;
        match recognise(&text)? {
            Dialect::Terraform => Ok(serde_json::from_str::<PlanJson>(&text).map_err(malformed)?.into()),
            Dialect::Pulumi => super::preview::read(&text),
        }
    }
}

/// Fails unless the text is a plan. Only the first JSON value is looked at, so that a stream of them is recognised too.
fn recognise(text: &str) -> Result<Dialect, PlanError> {
    if !text.trim_start().starts_with('{') {
        return Err(if text.trim().is_empty() { PlanError::Empty } else { PlanError::NotJson });
    }
    let mut values =
        serde_json::Deserializer::from_str(text).into_iter::<HashMap<String, &serde_json::value::RawValue>>();
    let top = values.next().ok_or(PlanError::Empty)?.map_err(malformed)?;
    let has = |name: &str| top.contains_key(name);
    let is_plan = ["resource_changes", "planned_values", "configuration", "errored"].into_iter().any(has);
    match top.get("format_version").and_then(|version| serde_json::from_str::<String>(version.get()).ok()) {
        Some(_) if !is_plan && has("provider_schemas") => Err(PlanError::NotAPlan),
        Some(_) if !is_plan => Err(PlanError::ShownState),
        Some(version) if matches!(version.split('.').next(), Some("0" | "1")) => Ok(Dialect::Terraform),
        Some(version) => Err(PlanError::Newer(text::printable(&version).into_owned())),
        None if has("@level") => Err(event_stream(text)),
        None if has("lineage") || has("deployment") || has("checkpoint") => Err(PlanError::State),
        None if has("steps") || has("changeSummary") || has("diagnostics") && !has("valid") => Ok(Dialect::Pulumi),
        None if has("resourcePlans") || has("sequence") => Err(PlanError::OtherPulumiOutput),
        None => Err(PlanError::NotAPlan),
    }
}

/// If the stream ends in errors, there is no plan to ask for instead, and they are the answer.
fn event_stream(stream: &str) -> PlanError {
    let error = |event: Value| {
        let diagnostic = Some(&event["diagnostic"]).filter(|diagnostic| diagnostic["severity"] == "error")?;
        let parts = ["address", "summary", "detail"].into_iter().filter_map(|part| diagnostic[part].as_str());
        Some(on_one_line(&parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")))
    };
    let errors: Vec<String> = stream.lines().filter_map(|line| error(serde_json::from_str(line).ok()?)).collect();
    if errors.is_empty() { PlanError::EventStream } else { PlanError::Failed(errors) }
}

pub(super) fn on_one_line(message: &str) -> String {
    text::printable(&message.split_whitespace().collect::<Vec<_>>().join(" ")).into_owned()
}

/// Drops the parser's own message, which could quote a secret. `serde_json` has no category for its depth limit.
pub(super) fn malformed(error: serde_json::Error) -> PlanError {
    if error.to_string().starts_with("recursion limit") {
        return PlanError::TooDeep;
    }
    let problem = match error.classify() {
        serde_json::error::Category::Eof => "cut short",
        serde_json::error::Category::Data => "not shaped like a plan",
        _ => "not valid JSON",
    };
    PlanError::Malformed { problem, line: error.line(), column: error.column() }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PlanJson {
    errored: bool,
    variables: HashMap<String, VariableJson>,
    resource_changes: Option<Vec<ResourceChangeJson>>,
    resource_drift: Option<Vec<ResourceChangeJson>>,
    output_changes: HashMap<String, ChangeJson>,
    prior_state: Option<PriorState>,
    configuration: Configuration,
    relevant_attributes: Option<Vec<RelevantAttribute>>,
    checks: Option<Vec<Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct VariableJson {
    value: Value,
}

#[derive(Deserialize)]
struct ResourceChangeJson {
    /// Terraform 1.0.0 left it out of `resource_drift`.
    address: Option<Address>,
    module_address: Option<String>,
    #[serde(default)]
    name: String,
    #[serde(default)]
    index: Value,
    previous_address: Option<Address>,
    deposed: Option<String>,
    mode: String,
    #[serde(rename = "type")]
    type_name: String,
    #[serde(default)]
    provider_name: String,
    change: ChangeJson,
    action_reason: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ChangeJson {
    actions: Vec<String>,
    before: Value,
    after: Value,
    after_unknown: Value,
    before_sensitive: Value,
    after_sensitive: Value,
    replace_paths: Option<Vec<Vec<Value>>>,
    importing: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PriorState {
    values: PriorValues,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PriorValues {
    root_module: PriorModule,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PriorModule {
    resources: Vec<PriorResource>,
    child_modules: Vec<PriorModule>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PriorResource {
    address: String,
    deposed_key: Option<String>,
    values: Value,
    sensitive_values: Value,
    depends_on: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Configuration {
    provider_config: HashMap<String, ProviderConfig>,
    root_module: Module,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ProviderConfig {
    full_name: String,
    expressions: HashMap<String, Value>,
}

#[derive(Deserialize)]
struct RelevantAttribute {
    resource: String,
    attribute: Option<Vec<Value>>,
}

impl ResourceChangeJson {
    fn address_from_parts(&self) -> Address {
        let module = self.module_address.as_ref().filter(|it| !it.is_empty()).map(|module| format!("{module}."));
        let mode = if self.mode == "data" { "data." } else { "" };
        let key = self.index.as_u64().map(Key::Number).or_else(|| Some(Key::Text(self.index.as_str()?.to_owned())));
        let key = key.map(|key| key.to_string()).unwrap_or_default();
        format!("{}{mode}{}.{}{key}", module.unwrap_or_default(), self.type_name, self.name).into()
    }
}

impl From<ResourceChangeJson> for ResourceChange {
    fn from(mut entry: ResourceChangeJson) -> Self {
        let address = entry.address.take().filter(|it| !it.is_empty()).unwrap_or_else(|| entry.address_from_parts());
        let change = entry.change;
        let action = Action::from_verbs(&change.actions);
        let values = if change.before.is_null() { &change.after } else { &change.before };
        Self {
            resource_type: catalog::type_in_plan(&entry.type_name, &entry.provider_name, values).ok(),
            previous_address: entry.previous_address.filter(|previous| *previous != address),
            deposed: entry.deposed,
            is_data: entry.mode != "managed",
            provider: entry.provider_name,
            destroys: change.actions.iter().any(|verb| verb == "delete"),
            reason: entry.action_reason,
            is_import: change.importing.is_some(),
            unknown: true_paths(&change.after_unknown),
            before_marks: true_paths(&change.before_sensitive),
            after_marks: true_paths(&change.after_sensitive),
            replace_paths: change.replace_paths.iter().flatten().map(|steps| path_of(steps)).collect(),
            before: change.before,
            after: change.after,
            ..Self::new(address, entry.type_name, action)
        }
    }
}

impl From<PlanJson> for Plan {
    fn from(document: PlanJson) -> Self {
        let (other_secrets, errors) = (document.other_secrets(), document.failed_conditions());
        let entries = |entries: Option<Vec<ResourceChangeJson>>| -> Vec<ResourceChange> {
            entries.into_iter().flatten().map(ResourceChange::from).collect()
        };
        let (changes, drift) = (entries(document.resource_changes), entries(document.resource_drift));
        let mut relevant: HashMap<String, Vec<Path>> = HashMap::new();
        for entry in document.relevant_attributes.into_iter().flatten() {
            relevant.entry(entry.resource).or_default().push(path_of(&entry.attribute.unwrap_or_default()));
        }
        let mut providers = document.configuration.provider_config.values();
        let is_opentofu =
            providers.any(|provider| provider.full_name.split_once('/').is_some_and(|(host, _)| host == OPENTOFU_HOST));
        Self {
            program: if is_opentofu { "tofu" } else { "terraform" },
            errored: document.errored,
            prior: flatten(document.prior_state.unwrap_or_default().values.root_module),
            errors,
            root_module: document.configuration.root_module,
            relevant,
            other_secrets,
            ..Self::of(Dialect::Terraform, changes, drift)
        }
    }
}

fn flatten(root: PriorModule) -> HashMap<String, Prior> {
    let (mut prior, mut modules) = (HashMap::new(), vec![root]);
    while let Some(module) = modules.pop() {
        modules.extend(module.child_modules);
        for resource in module.resources.into_iter().filter(|resource| resource.deposed_key.is_none()) {
            let marks = true_paths(&resource.sensitive_values);
            prior.insert(resource.address, Prior { values: resource.values, marks, depends_on: resource.depends_on });
        }
    }
    prior
}

impl PlanJson {
    /// The only errors that a saved plan keeps. A failed `check` block is a mere warning.
    fn failed_conditions(&self) -> Vec<String> {
        let mut errors = Vec::new();
        let checks = self.checks.iter().flatten().filter(|check| self.errored && check["address"]["kind"] != "check");
        for instance in checks.filter_map(|check| check["instances"].as_array()).flatten() {
            let address = instance["address"]["to_display"].as_str().unwrap_or("A condition");
            let messages =
                instance["problems"].as_array().into_iter().flatten().filter_map(|it| it["message"].as_str());
            errors.extend(messages.map(|message| on_one_line(&format!("{address}: {message}"))));
        }
        errors
    }

    fn other_secrets(&self) -> Vec<String> {
        let mut found = Vec::new();
        let root = &self.configuration.root_module;
        for (name, variable) in &self.variables {
            if is_secret_name(name) || root.variables.get(name).is_some_and(|declared| declared.sensitive) {
                collect_texts(&variable.value, &mut found);
            }
        }
        let mut modules = vec![root];
        while let Some(module) = modules.pop() {
            let sensitive = module.variables.values().filter(|variable| variable.sensitive);
            sensitive.for_each(|variable| collect_texts(&variable.default, &mut found));
            for call in module.module_calls.values() {
                modules.push(&call.module);
                let is_sensitive = |name| call.module.variables.get(name).is_some_and(|variable| variable.sensitive);
                let inputs = call.expressions.iter().filter(|(name, _)| is_sensitive(*name));
                inputs.for_each(|(_, input)| collect_texts(&input["constant_value"], &mut found));
            }
        }
        let arguments = self.configuration.provider_config.values().flat_map(|provider| &provider.expressions);
        for (_, argument) in arguments.filter(|(name, _)| is_secret_name(name)) {
            collect_texts(&argument["constant_value"], &mut found);
        }
        for output in self.output_changes.values() {
            for (side, mask) in [(&output.before, &output.before_sensitive), (&output.after, &output.after_sensitive)] {
                let marked = true_paths(mask);
                marked.iter().filter_map(|mark| mark.get(side)).for_each(|value| collect_texts(&value, &mut found));
            }
        }
        found
    }
}
