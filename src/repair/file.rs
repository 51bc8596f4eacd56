//! Repair files: staged repairs with every value that they expect to find, for review and for pipelines.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Refusal, Repair, RuleEdit};
use crate::diff::IgnoreRule;
use crate::inspect::mask_for;
use crate::state::pulumi::StackEdit;
use crate::state::{Edit, NewResource, Provider, Resource, State};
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
enum Step {
    /// `id` is the resource's when the step runs.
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
struct Imported {
    address: String,
    provider: Arc<Provider>,
    schema_version: u64,
    attributes: Value,
    configured: Vec<String>,
    secret_paths: Vec<Path>,
    references: Vec<(String, String)>,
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
            for step in steps_for(edit, &model, &secrets, &mut recorded.notes)? {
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
            let mut model = Model::of(state);
            repair.edits = steps().filter_map(|step| model.forward(step).transpose()).collect::<Result<_, _>>()?;
            repair.notes = self.repairs.iter().flat_map(|recorded| recorded.notes.clone()).collect();
        }
        Ok(repair)
    }
}

fn steps_for<'s>(
    edit: &Edit,
    model: &Model,
    secrets: &impl Fn() -> &'s Secrets,
    notes: &mut Vec<String>,
) -> Result<Vec<Step>, Refusal> {
    let holds_secret = |what: String| {
        Refusal(format!("{what} is a secret, and a repair file never holds one; write that change directly"))
    };
    Ok(vec![match edit {
        Edit::Set { address, attribute, value } => {
            let (stored, new) =
                (model.entry(address).unwrap_or_default().attributes, serde_json::json!({attribute: value}));
            let resource = model.state.get(address);
            let mask =
                mask_for(secrets(), resource.map_or("", |resource| &resource.type_name), resource, &[&stored, &new]);
            let step = |(path, expect, value): (Path, &Value, &Value)| match mask.holds_secret(&path, expect)
                || mask.holds_secret(&path, value)
            {
                true => Err(holds_secret(format!("`{path}` of {address}"))),
                false => Ok(Step::Set {
                    address: address.clone(),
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
        Edit::Forget { address } => Step::Forget { address: address.clone(), id: None },
        Edit::Move { from, to } => Step::Move { from: from.clone(), to: to.clone(), id: None },
        Edit::Untaint { address } => Step::Untaint { address: address.clone(), id: None },
        Edit::Stack(StackEdit::Mend) => Step::MendStack,
        Edit::Stack(StackEdit::Unprotect { address }) => Step::Unprotect { address: address.clone(), id: None },
        Edit::Stack(StackEdit::Settle { address }) => Step::Settle { address: address.clone() },
        Edit::Stack(StackEdit::Adopt(new)) => Step::Adopt(without_secrets(new, secrets(), notes)?),
    }])
}

fn without_secrets(new: &NewResource, secrets: &Secrets, notes: &mut Vec<String>) -> Result<Imported, Refusal> {
    let NewResource { address, provider, schema_version, mut attributes, configured, secret_paths, references } =
        new.clone();
    let hidden = Mask::new(secrets, secret_paths.clone(), &[&new.attributes]).hide(&Path::default(), &new.attributes);
    for (path, ..) in smallest_differences(Path::default(), &new.attributes, &hidden) {
        path.set(&mut attributes, Value::Null)?;
        notes.push(format!("`{path}` of {address} holds a secret, so the repair file leaves it empty."));
    }
    Ok(Imported { address, provider, schema_version, attributes, configured, secret_paths, references })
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

/// A state as it is after some steps, without patching its text for each.
struct Model<'s> {
    state: &'s State,
    entries: HashMap<String, Option<Entry>>,
    outputs: HashMap<String, Value>,
}

#[derive(Clone, Default)]
struct Entry {
    attributes: Value,
    tainted: bool,
    /// It was forgotten, and is back only because that step was undone, so nothing more is known of it.
    is_unknown: bool,
}

impl Entry {
    fn id(&self) -> Option<String> {
        self.attributes["id"].as_str().map(str::to_owned)
    }
}

impl<'s> Model<'s> {
    fn of(state: &'s State) -> Self {
        Self { state, entries: HashMap::new(), outputs: HashMap::new() }
    }

    fn entry(&self, address: &str) -> Option<Entry> {
        let stored = |resource: &Resource| Entry {
            attributes: resource.attributes().clone(),
            tainted: resource.tainted,
            is_unknown: false,
        };
        self.entries.get(address).cloned().unwrap_or_else(|| self.state.get(address).map(stored))
    }

    fn output(&self, name: &str) -> Value {
        let stored = || self.state.outputs().iter().find(|output| output.name == name).map(|output| &output.value);
        self.outputs.get(name).or_else(stored).cloned().unwrap_or_default()
    }

    fn with_current_id(&self, mut step: Step) -> Step {
        if let Step::Set { address, id, .. }
        | Step::Forget { address, id }
        | Step::Move { from: address, id, .. }
        | Step::Unprotect { address, id }
        | Step::Untaint { address, id } = &mut step
        {
            *id = self.entry(address).and_then(|entry| entry.id());
        }
        step
    }

    /// Takes out the entry that a step expects.
    fn take(&mut self, address: &str, id: &Option<String>) -> Result<Entry, Refusal> {
        let entry = self.entry(address).ok_or_else(|| stale(format!("{address} is no longer in the state")))?;
        self.entries.insert(address.to_owned(), None);
        if entry.is_unknown || entry.id() == *id {
            Ok(entry)
        } else {
            Err(stale(format!("{address} is now bound to another ID")))
        }
    }

    fn put(&mut self, address: &str, entry: Entry) -> Result<(), Refusal> {
        if self.entry(address).is_some() {
            return Err(stale(format!("{address} is now taken")));
        }
        self.entries.insert(address.to_owned(), Some(entry));
        Ok(())
    }

    fn swap(
        &mut self,
        address: &str,
        id: &Option<String>,
        path: &Path,
        from: &Value,
        to: &Value,
    ) -> Result<Value, Refusal> {
        let mut entry = self.take(address, id)?;
        if !entry.is_unknown {
            // A stack leaves null properties out.
            let omitted = self.state.stack().map(|_| &Value::Null);
            if path.get(&entry.attributes).as_deref().or(omitted) != Some(from) {
                return Err(stale(format!("`{path}` of {address} no longer has the value that it expects")));
            }
            path.set(&mut entry.attributes, to.clone())?;
        }
        let value = entry.attributes[path.attribute()].clone();
        self.put(address, entry).map(|()| value)
    }

    fn swap_output(&mut self, name: &str, from: &Value, to: &Value) -> Result<(), Refusal> {
        if self.output(name) != *from {
            return Err(stale(format!("the output {name} no longer has the value that it expects")));
        }
        self.outputs.insert(name.to_owned(), to.clone());
        Ok(())
    }

    fn insert(&mut self, imported: Imported) -> Result<Box<NewResource>, Refusal> {
        let Imported { address, provider, schema_version, attributes, configured, secret_paths, references } = imported;
        self.put(&address, Entry { attributes: attributes.clone(), ..Entry::default() })?;
        Ok(Box::new(NewResource {
            address,
            provider,
            schema_version,
            attributes,
            configured,
            secret_paths,
            references,
        }))
    }

    fn forward(&mut self, step: &Step) -> Result<Option<Edit>, Refusal> {
        Ok(Some(match step.clone() {
            Step::Set { address, id, path, expect, value } => Edit::Set {
                value: self.swap(&address, &id, &path, &expect, &value)?,
                attribute: path.attribute().to_owned(),
                address,
            },
            Step::SetOutput { name, expect, value } => {
                self.swap_output(&name, &expect, &value).map(|()| Edit::SetOutput { name, value })?
            }
            Step::Import(new) => Edit::Insert(self.insert(new)?),
            Step::Forget { address, id } => self.take(&address, &id).map(|_| Edit::Forget { address })?,
            Step::Move { from, to, id } => {
                self.take(&from, &id).and_then(|entry| self.put(&to, entry)).map(|()| Edit::Move { from, to })?
            }
            Step::Untaint { address, id } => {
                let entry = self.take(&address, &id)?;
                self.put(&address, Entry { tainted: false, ..entry }).map(|()| Edit::Untaint { address })?
            }
            Step::MendStack => Edit::Stack(StackEdit::Mend),
            Step::Unprotect { address, id } => {
                self.take(&address, &id).and_then(|entry| self.put(&address, entry))?;
                Edit::Stack(StackEdit::Unprotect { address })
            }
            Step::Settle { address } => Edit::Stack(StackEdit::Settle { address }),
            Step::Adopt(new) => Edit::Stack(StackEdit::Adopt(self.insert(new)?)),
            Step::Ignore(_) | Step::Unignore(_) => return Ok(None),
        }))
    }

    /// Undoes a step, and says whether the state showed its result.
    fn backward(&mut self, step: &Step) -> bool {
        match step {
            Step::Set { address, id, path, expect, value } => {
                let id_after = if *path == Path::name("id") { &value.as_str().map(str::to_owned) } else { id };
                self.swap(address, id_after, path, value, expect).is_ok()
            }
            Step::SetOutput { name, expect, value } => self.swap_output(name, value, expect).is_ok(),
            Step::Import(new) | Step::Adopt(new) => {
                self.take(&new.address, &new.attributes["id"].as_str().map(str::to_owned)).is_ok()
            }
            Step::Forget { address, .. } => self.put(address, Entry { is_unknown: true, ..Entry::default() }).is_ok(),
            Step::Move { from, to, id } => self.take(to, id).and_then(|entry| self.put(from, entry)).is_ok(),
            Step::Untaint { address, id } => {
                self.take(address, id).is_ok_and(|entry| !entry.tainted && self.put(address, entry).is_ok())
            }
            Step::MendStack => self.state.stack().is_some_and(|it| !it.breaches().iter().any(|it| it.is_mendable)),
            Step::Unprotect { address, .. } => {
                self.state.get(address).and_then(|it| self.state.stack_entry(it)).is_none_or(|entry| !entry.protect)
            }
            Step::Settle { address } => {
                self.state.stack().is_some_and(|stack| stack.pending().iter().all(|it| it.entry.urn != *address))
            }
            Step::Ignore(_) | Step::Unignore(_) => true,
        }
    }
}

fn stale(what: String) -> Refusal {
    Refusal(format!(
        "the state has changed since the repair file was made: {what}. Nothing was applied; make the file again"
    ))
}
