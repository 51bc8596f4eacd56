//! Repair files: staged repairs with every value that they expect to find, for review and for pipelines.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::replay::Model;
use super::{Refusal, Repair, RuleEdit};
use crate::diff::IgnoreRule;
use crate::inspect::mask_for;
use crate::state::pulumi::StackEdit;
use crate::state::{Edit, NewResource, Provider, State};
use crate::value::text::{self, counted};
use crate::value::{Mask, Path, Secrets, Step as PathStep, Value};

const VERSION: u64 = 1;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RepairFile {
    format_version: u64,
    lineage: Option<String>,
    repairs: Vec<Recorded>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Recorded {
    summary: String,
    #[serde(default)]
    notes: Vec<String>,
    steps: Vec<Step>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Step {
    /// `id` is the resource's when the step runs. One that is a secret is masked, and then stands for any.
    Set {
        address: String,
        id: Option<String>,
        path: Path,
        expect: Value,
        value: Value,
    },
    SetOutput {
        name: String,
        expect: Value,
        value: Value,
    },
    Import(Imported),
    Forget {
        address: String,
        id: Option<String>,
    },
    Move {
        from: String,
        to: String,
        id: Option<String>,
    },
    Untaint {
        address: String,
        id: Option<String>,
    },
    MendStack,
    Unprotect {
        address: String,
        id: Option<String>,
    },
    Settle {
        address: String,
    },
    Adopt(Imported),
    Ignore(IgnoreRule),
    Unignore(IgnoreRule),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Imported {
    pub address: String,
    pub provider: Arc<Provider>,
    pub schema_version: u64,
    pub attributes: Value,
    pub configured: Vec<String>,
    pub secret_paths: Vec<Path>,
    pub references: Vec<(String, crate::state::Address)>,
}

impl RepairFile {
    pub fn new(state: &State) -> Self {
        Self { format_version: VERSION, lineage: state.lineage().map(str::to_owned), repairs: Vec::new() }
    }

    pub fn read(bytes: &[u8]) -> Result<Self, Refusal> {
        let text = text::decode(bytes).map_err(|error| Refusal(error.to_string()))?;
        let malformed = |error: serde_json::Error| {
            Refusal(format!(
                "line {}, column {} is not what a repair file holds; make it again with --out",
                error.line(),
                error.column()
            ))
        };
        match serde_json::from_str::<Value>(&text).map_err(malformed)?.get("format_version").and_then(Value::as_u64) {
            Some(newer) if newer > VERSION => Err(Refusal(format!(
                "it has version {newer}, and this statemend knows version {VERSION}; upgrade statemend"
            ))),
            _ => serde_json::from_str(&text).map_err(malformed),
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let json = serde_json::to_string_pretty(self).unwrap_or_default();
        format!("{}\n", text::printable_json(&json)).into_bytes()
    }

    pub fn is_for(&self, state: &State) -> bool {
        self.lineage.is_none() || self.lineage.as_deref() == state.lineage()
    }

    /// Adds the repairs of another file, which were recorded after this one's.
    pub fn append(&mut self, later: &Self) {
        self.repairs.extend(later.repairs.iter().cloned());
    }

    /// Adds a repair that was planned on `before`.
    pub fn record<'s>(
        &mut self,
        before: &State,
        repair: &Repair,
        secrets: impl Fn() -> &'s Secrets,
    ) -> Result<(), Refusal> {
        let mut model = Model::of(before);
        let mut recorded = Recorded { summary: repair.summary.clone(), notes: repair.notes.clone(), steps: Vec::new() };
        for edit in &repair.edits {
            for step in steps_for(edit, &mut model, &secrets, &mut recorded.notes)? {
                let step = model.with_current_id(step);
                model.forward(&step)?;
                recorded.steps.push(step);
            }
        }
        recorded.steps.extend(repair.rules.iter().map(|edit| match edit {
            RuleEdit::Add(rule) => Step::Ignore(rule.clone()),
            RuleEdit::Remove(rule) => Step::Unignore(rule.clone()),
        }));
        self.repairs.extend((!recorded.steps.is_empty()).then_some(recorded));
        Ok(())
    }

    /// All of the file as one repair, or one with no edits if the state already has it.
    pub(super) fn plan(&self, state: &State) -> Result<Repair, Refusal> {
        if !self.is_for(state) {
            return Err(Refusal(
                "the repair file was made for another state: its lineage differs. Check the project and the workspace"
                    .to_owned(),
            ));
        }
        let steps = || self.repairs.iter().flat_map(|recorded| &recorded.steps);
        let rule = |step: &Step| match step {
            Step::Ignore(rule) => Some(RuleEdit::Add(rule.clone())),
            Step::Unignore(rule) => Some(RuleEdit::Remove(rule.clone())),
            _ => None,
        };
        let summaries: Vec<&str> = self.repairs.iter().map(|recorded| recorded.summary.as_str()).collect();
        let summary = format!("apply {}: {}", counted(summaries.len(), "repair"), summaries.join("; "));
        let mut repair = Repair { rules: steps().filter_map(rule).collect(), ..Repair::new(summary) };
        let mut undone = Model::of(state);
        if !steps().rev().all(|step| undone.backward(step)) {
            repair.edits = Model::of(state).edits_of(steps())?;
            repair.notes = self.repairs.iter().flat_map(|recorded| recorded.notes.clone()).collect();
        }
        Ok(repair)
    }
}

fn steps_for<'s>(
    edit: &Edit,
    model: &mut Model,
    secrets: &impl Fn() -> &'s Secrets,
    notes: &mut Vec<String>,
) -> Result<Vec<Step>, Refusal> {
    let holds_secret = |what: String| {
        Refusal(format!("{what} is a secret, and a repair file never holds one; write that change directly"))
    };
    Ok(vec![match edit {
        Edit::Set { address, attribute, value } => {
            let (stored, new) = (model.attributes(address).clone(), serde_json::json!({attribute: value}));
            let resource = model.state.get(address);
            let mask =
                mask_for(secrets(), resource.map_or("", |resource| &resource.type_name), resource, &[&stored, &new]);
            let step = |(path, expect, value): (Path, &Value, &Value)| match mask.holds_secret(&path, expect)
                || mask.holds_secret(&path, value)
            {
                true => Err(holds_secret(format!("`{path}` of {address}"))),
                false => Ok(Step::Set {
                    address: address.to_string(),
                    id: None,
                    path,
                    expect: expect.clone(),
                    value: value.clone(),
                }),
            };
            return smallest_differences(Path::name(attribute), &stored[attribute], value)
                .into_iter()
                .map(step)
                .collect();
        }
        Edit::SetOutput { name, value } => {
            let mask = Mask::new(secrets(), Vec::new(), &[]);
            let expect = model.output(name);
            let is_sensitive = model.state.outputs().iter().any(|output| output.name == *name && output.sensitive);
            if is_sensitive || [&expect, value].iter().any(|value| mask.holds_secret(&Path::name(name), value)) {
                return Err(holds_secret(format!("the output {name}")));
            }
            Step::SetOutput { name: name.clone(), expect, value: value.clone() }
        }
        Edit::Insert(new) => Step::Import(without_secrets(new, secrets(), notes)?),
        Edit::Forget { address } => Step::Forget { address: address.to_string(), id: None },
        Edit::Move { from, to } => Step::Move { from: from.to_string(), to: to.to_string(), id: None },
        Edit::Untaint { address } => Step::Untaint { address: address.to_string(), id: None },
        Edit::Stack(StackEdit::Mend) => Step::MendStack,
        Edit::Stack(StackEdit::Unprotect { address }) => Step::Unprotect { address: address.to_string(), id: None },
        Edit::Stack(StackEdit::Settle { address }) => Step::Settle { address: address.to_string() },
        Edit::Stack(StackEdit::Adopt(new)) => Step::Adopt(without_secrets(new, secrets(), notes)?),
    }])
}

fn without_secrets(new: &NewResource, secrets: &Secrets, notes: &mut Vec<String>) -> Result<Imported, Refusal> {
    let NewResource { address, provider, schema_version, mut attributes, configured, secret_paths, references } =
        new.clone();
    let hidden = Mask::new(secrets, secret_paths.clone(), &[&new.attributes]).hide(&Path::default(), &new.attributes);
    for (path, ..) in smallest_differences(Path::default(), &new.attributes, &hidden) {
        if path.steps().is_empty() || path == Path::name("id") {
            return Err(Refusal(format!(
                "the ID of {address} is a secret, and a repair file never holds one; write that import directly"
            )));
        }
        path.set(&mut attributes, Value::Null)?;
        notes.push(format!("`{path}` of {address} holds a secret, so the repair file leaves it empty."));
    }
    Ok(Imported {
        address: address.to_string(),
        provider,
        schema_version,
        attributes,
        configured,
        secret_paths,
        references,
    })
}

/// The deepest places at which two values differ, so that a secret beside a change stays out of it.
fn smallest_differences<'v>(at: Path, old: &'v Value, new: &'v Value) -> Vec<(Path, &'v Value, &'v Value)> {
    match (old, new) {
        _ if old == new => Vec::new(),
        (Value::Object(old), Value::Object(new))
            if old.len() == new.len() && old.keys().all(|name| new.contains_key(name)) =>
        {
            old.iter()
                .flat_map(|(name, old)| smallest_differences(at.join(PathStep::Name(name.clone())), old, &new[name]))
                .collect()
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => old
            .iter()
            .zip(new)
            .enumerate()
            .flat_map(|(index, (old, new))| smallest_differences(at.join(PathStep::Index(index)), old, new))
            .collect(),
        _ => vec![(at, old, new)],
    }
}
