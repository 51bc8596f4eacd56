//! Repair files: staged repairs with every value that they expect to find, for review and for pipelines.

mod replay;
mod restored;

use replay::Model;
use serde::{Deserialize, Serialize};

use super::{Note, Refusal, Repair, RuleEdit};
use crate::diff::IgnoreRule;
use crate::hint::{Hint, Hinted};
use crate::inspect::mask_for;
use crate::state::pulumi::StackEdit;
use crate::state::{Address, Edit, EntryChange, NewResource, State};
use crate::value::text::{self, NotText, counted};
use crate::value::{Mask, Masked, Path, Secrets, Step as PathStep, Value};

const VERSION: u64 = 1;
/// The summary of an applied file names this many of its repairs. The history has all of them.
const MOST_SUMMARISED: usize = 5;

#[derive(Debug, thiserror::Error)]
enum FileRefusal {
    #[error(transparent)]
    NotText(#[from] NotText),
    #[error("line {line}, column {column} is not what a repair file holds; make the file again")]
    Malformed { line: usize, column: usize },
    #[error("it has version {0}, and this statemend knows version {VERSION}; upgrade statemend")]
    Newer(u64),
    #[error("the repair file was made for another state: its lineage differs. Check the project and the workspace")]
    OtherLineage,
    #[error("the state has changed since the repair file was made: {0}. Nothing was applied; make the file again")]
    Stale(String),
    #[error("{0} is a secret, and a repair file never holds one; write that change directly")]
    Secret(String),
}

impl Hinted for FileRefusal {
    fn hint(&self) -> Option<Hint> {
        None
    }
}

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
    /// `id` is the ID that the resource must have when the step runs. A masked one matches any.
    Set {
        address: Address,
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
    Import(NewResource),
    Forget {
        address: Address,
        id: Option<String>,
    },
    Move {
        from: Address,
        to: Address,
        id: Option<String>,
    },
    Untaint {
        address: Address,
        id: Option<String>,
    },
    Entry {
        address: Address,
        id: Option<String>,
        change: EntryChange,
    },
    /// `expect` is the attributes of the entry that it replaces.
    Restore {
        entry: crate::state::StoredEntry,
        expect: Option<Value>,
    },
    RestoreOutput {
        name: String,
        expect: Value,
        text: String,
    },
    MendStack,
    Unprotect {
        address: Address,
        id: Option<String>,
    },
    Settle {
        address: Address,
    },
    Adopt(NewResource),
    Ignore(IgnoreRule),
    Unignore(IgnoreRule),
}

impl RepairFile {
    pub fn new(state: &State) -> Self {
        Self { format_version: VERSION, lineage: state.lineage().map(str::to_owned), repairs: Vec::new() }
    }

    pub fn read(bytes: &[u8]) -> Result<Self, Refusal> {
        let text = text::decode(bytes).map_err(FileRefusal::from)?;
        let malformed =
            |error: serde_json::Error| FileRefusal::Malformed { line: error.line(), column: error.column() };
        match serde_json::from_str::<Value>(&text).map_err(malformed)?.get("format_version").and_then(Value::as_u64) {
            Some(newer) if newer > VERSION => Err(FileRefusal::Newer(newer).into()),
            _ => Ok(serde_json::from_str(&text).map_err(malformed)?),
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

    /// Adds the edits of a repair that was planned on `before`, under a masked summary and masked notes.
    pub fn record(
        &mut self,
        before: &State,
        repair: &Repair,
        (summary, notes): (&Masked<String>, &Masked<Vec<Note>>),
        secrets: &Secrets,
    ) -> Result<(), Refusal> {
        let mut model = Model::of(before);
        let notes = notes.iter().map(|note| note.worded(|_| "")).collect();
        let mut recorded = Recorded { summary: summary.to_string(), notes, steps: Vec::new() };
        for edit in &repair.edits {
            for step in steps_for(edit, &mut model, secrets, &mut recorded.notes)? {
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

    /// All of the file as one repair, which has no edits if the state already has it.
    pub fn replay_on(&self, state: &State) -> Result<Repair, Refusal> {
        if !self.is_for(state) {
            return Err(FileRefusal::OtherLineage.into());
        }
        let steps = || self.repairs.iter().flat_map(|recorded| &recorded.steps);
        let rule = |step: &Step| match step {
            Step::Ignore(rule) => Some(RuleEdit::Add(rule.clone())),
            Step::Unignore(rule) => Some(RuleEdit::Remove(rule.clone())),
            _ => None,
        };
        let mut summaries: Vec<String> = self.repairs.iter().map(|recorded| recorded.summary.clone()).collect();
        let mut summary = format!("apply {}", counted(summaries.len(), "repair"));
        if summaries.len() <= MOST_SUMMARISED {
            summary += &format!(": {}", std::mem::take(&mut summaries).join("; "));
        }
        let mut repair =
            Repair { details: summaries, rules: steps().filter_map(rule).collect(), ..Repair::new(summary) };
        let mut undone = Model::of(state);
        if !steps().rev().all(|step| undone.backward(step)) {
            repair.edits = Model::of(state).edits_of(steps())?;
            repair.notes = self
                .repairs
                .iter()
                .flat_map(|recorded| &recorded.notes)
                .map(|note| Note::remark(note.clone()))
                .collect();
        }
        Ok(repair)
    }
}

fn steps_for(edit: &Edit, model: &mut Model, secrets: &Secrets, notes: &mut Vec<String>) -> Result<Vec<Step>, Refusal> {
    let holds_secret = |what: String| Refusal::from(FileRefusal::Secret(what));
    Ok(vec![match edit {
        Edit::Set { address, attribute, value } => {
            let (stored, new) = (model.attributes(address).clone(), serde_json::json!({attribute: value}));
            let resource = model.state.get(address);
            let mask =
                mask_for(secrets, resource.map_or("", |resource| &resource.type_name), resource, &[&stored, &new]);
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
            let mask = Mask::new(secrets, Vec::new(), &[]);
            let expect = model.output(name);
            let is_sensitive = model.state.outputs().iter().any(|output| output.name == *name && output.sensitive);
            if is_sensitive || [&expect, value].iter().any(|value| mask.holds_secret(&Path::name(name), value)) {
                return Err(holds_secret(format!("the output {name}")));
            }
            Step::SetOutput { name: name.clone(), expect, value: value.clone() }
        }
        Edit::Restore(part) => {
            let present = part.address().map(|address| model.attributes(address).clone()).unwrap_or_default();
            restored::step_for(part, model.state, &present, secrets)?
        }
        Edit::Insert(new) => Step::Import(without_secrets(new, secrets, notes)?),
        Edit::Forget { address } => Step::Forget { address: address.clone(), id: None },
        Edit::Move { from, to } => Step::Move { from: from.clone(), to: to.clone(), id: None },
        Edit::Untaint { address } => Step::Untaint { address: address.clone(), id: None },
        Edit::Entry { address, change } => Step::Entry { address: address.clone(), id: None, change: change.clone() },
        Edit::Stack(StackEdit::Mend) => Step::MendStack,
        Edit::Stack(StackEdit::Unprotect { address }) => Step::Unprotect { address: address.clone(), id: None },
        Edit::Stack(StackEdit::DropPending { address }) => Step::Settle { address: address.clone() },
        Edit::Stack(StackEdit::Adopt(new)) => Step::Adopt(without_secrets(new, secrets, notes)?),
    }])
}

fn without_secrets(new: &NewResource, secrets: &Secrets, notes: &mut Vec<String>) -> Result<NewResource, Refusal> {
    let (mut recorded, address) = (new.clone(), &new.address);
    let hidden =
        Mask::new(secrets, new.secret_paths.clone(), &[&new.attributes]).hide(&Path::default(), &new.attributes);
    for (path, ..) in smallest_differences(Path::default(), &new.attributes, &hidden) {
        if path.steps().is_empty() || path == Path::name("id") {
            return Err(FileRefusal::Secret(format!("the ID of {address}")).into());
        }
        path.set(&mut recorded.attributes, Value::Null)?;
        notes.push(format!("`{path}` of {address} holds a secret, so the repair file leaves it empty."));
    }
    Ok(recorded)
}

/// The deepest paths at which two values differ. Recording only these keeps a neighbouring secret out of the file.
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
