//! Entries on their way from one version of a state into another.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Address, EditError, FormatDetails, Provider, Resource, State, pulumi, terraform};
use crate::value::splice::{Node, ShapeError, Style};
use crate::value::{Path, Value};

/// A part of another version, which takes the place of whatever the state has there.
#[derive(Debug, Clone, PartialEq)]
pub enum Restoration {
    Entry(Box<StoredEntry>),
    /// One of Terraform's outputs, as JSON text. A stack keeps its outputs in an entry.
    Output {
        name: String,
        text: String,
    },
    /// How a stack's secrets are encrypted.
    SecretsProvider(Value),
}

/// Repair files store this as it is, so its fields are part of their format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredEntry {
    pub address: Address,
    pub is_deposed: bool,
    pub provider: Arc<Provider>,
    /// What `text` holds, as [`Resource::attributes`] gives it.
    pub attributes: Value,
    pub marks: Vec<Path>,
    /// The whole entry, with its private data, marks and dependencies.
    pub text: String,
    /// In a stack, the entry that it stood in front of.
    pub precedes: Option<Address>,
}

/// What the stand-in for a lost state must be, whichever copy it is modelled on.
#[derive(Debug, Clone, Default)]
pub struct Frame {
    pub lineage: Option<String>,
    /// The highest serial that the lost state is known to have reached.
    pub serial: Option<u64>,
    pub stack_form: Option<StackForm>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StackForm {
    Export,
    /// Holds the name that the backend gives the stack.
    Checkpoint(String),
}

/// Copies entries out of `from`, ready for `into`. Making one takes a pass over both.
pub struct Copier<'s> {
    from: &'s State,
    into: &'s State,
    /// By position among the objects.
    from_texts: Vec<&'s str>,
    into_texts: Vec<&'s str>,
    successors: Vec<Option<&'s Address>>,
    from_key: Option<Value>,
    into_key: Option<Value>,
}

/// How a document lays out its entries.
#[derive(PartialEq)]
pub(super) struct Layout<'s> {
    pub style: Style<'s>,
    pub depth: usize,
}

impl Layout<'_> {
    /// The same bytes where the layouts agree. Otherwise only white space and escapes change.
    pub fn convert(&self, text: &str, target: &Self) -> Result<String, ShapeError> {
        let is_same = self.style == target.style && (self.depth == target.depth || self.style.indent.is_none());
        if is_same { Ok(text.to_owned()) } else { Ok(target.style.render(&Node::Raw(text).value()?, target.depth)) }
    }
}

impl Restoration {
    pub fn address(&self) -> Option<&Address> {
        if let Self::Entry(entry) = self { Some(&entry.address) } else { None }
    }
}

impl StoredEntry {
    /// Fails unless the text is one JSON object, since a repair file may have been edited.
    pub fn json(&self) -> Result<Value, EditError> {
        let json = serde_json::from_str(&self.text).ok().filter(Value::is_object);
        json.ok_or_else(|| EditError::Refused(format!("the entry for {} is damaged; restore it anew", self.address)))
    }
}

impl<'s> Copier<'s> {
    pub fn new(from: &'s State, into: &'s State) -> Self {
        let mut successors = Vec::new();
        if from.stack().is_some() {
            let mut next = None;
            for object in from.objects().iter().rev() {
                successors.push(next);
                if object.deposed.is_none() && into.get(&object.address).is_some() {
                    next = Some(&object.address);
                }
            }
            successors.reverse();
        }
        let [from_key, into_key] = [from, into].map(pulumi::restore::secrets_provider);
        let (from_texts, into_texts) = (from.entry_texts(), into.entry_texts());
        Self { from, into, from_texts, into_texts, successors, from_key, into_key }
    }

    /// Whether two entries hold the same, down to their private data.
    pub fn is_unchanged(&self, from: &Resource, into: &Resource) -> bool {
        let (one, other) = (self.from_texts[self.from.position(from)], self.into_texts[self.into.position(into)]);
        one == other || Node::Raw(one).value().is_ok_and(|one| Node::Raw(other).value().is_ok_and(|it| it == one))
    }

    /// Fails if the entry would be of no use in the other state, or would harm it.
    pub fn check(&self, resource: &Resource) -> Result<(), EditError> {
        let Some(into) = self.into.stack() else { return terraform::restore::check_provider(resource, self.into) };
        let has_other_key = self.into_key.is_some() && self.into_key != self.from_key;
        pulumi::restore::check_secrets(self.from_texts[self.from.position(resource)], into, has_other_key)
    }

    pub fn entry(&self, resource: &Resource) -> Result<StoredEntry, EditError> {
        let at = self.from.position(resource);
        let mut text = self.from.layout().convert(self.from_texts[at], &self.into.layout())?;
        if self.into.stack().is_some() {
            text = pulumi::restore::with_present_provider(text, &resource.provider, self.into)?;
        }
        Ok(StoredEntry {
            address: resource.address.clone(),
            is_deposed: resource.deposed.is_some(),
            provider: Arc::clone(&resource.provider),
            attributes: resource.attributes().clone(),
            marks: resource.marks().to_vec(),
            text,
            precedes: self.successors.get(at).copied().flatten().cloned(),
        })
    }

    /// `None` for a stack.
    pub fn output(&self, name: &str) -> Option<Result<Restoration, EditError>> {
        let text = self.from.stack().is_none().then(|| terraform::restore::output_text(name, self.from, self.into))?;
        Some(text.map(|text| Restoration::Output { name: name.to_owned(), text }).map_err(EditError::from))
    }

    /// What a stack that was never updated lacks to read the copied secrets.
    pub fn secrets_provider(&self) -> Option<Restoration> {
        self.from_key.clone().filter(|_| self.into_key.is_none()).map(Restoration::SecretsProvider)
    }
}

impl State {
    /// The same state without resources or outputs, to stand in for one that is lost.
    pub fn emptied(&self, frame: &Frame) -> Result<Self, EditError> {
        let text = match &self.details {
            FormatDetails::Terraform(_) => terraform::restore::emptied(self, frame)?,
            FormatDetails::Pulumi(stack) => pulumi::restore::emptied(self, stack, frame.stack_form.as_ref())?,
        };
        Ok(Self::parse(text)?)
    }

    /// Whether the two are known to be versions of one state. A stack has no lineage, so its root stands for one.
    pub fn is_same_lineage(&self, other: &Self) -> bool {
        match (self.stack(), other.stack()) {
            (Some(one), Some(two)) => one.names() == two.names() && pulumi::restore::have_same_root(self, other),
            (None, None) => self.lineage().is_some() && self.lineage() == other.lineage(),
            _ => false,
        }
    }

    fn entry_texts(&self) -> Vec<&str> {
        match &self.details {
            FormatDetails::Terraform(file) => terraform::restore::entry_texts(self, file),
            FormatDetails::Pulumi(_) => {
                self.objects.iter().map(|it| &self.text[it.stored.attributes.clone()]).collect()
            }
        }
    }

    fn layout(&self) -> Layout<'_> {
        match &self.details {
            FormatDetails::Terraform(_) => terraform::restore::layout(self),
            FormatDetails::Pulumi(stack) => pulumi::restore::layout(self, stack),
        }
    }

    fn position(&self, resource: &Resource) -> usize {
        self.objects.partition_point(|object| object.place < resource.place)
    }
}
