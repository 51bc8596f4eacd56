//! Copies entries between two versions of a stack.

use serde::Deserialize;
use serde_json::json;

use super::editor::{StackEditor, member_or};
use super::{Stack, StackEntry, Urn, Wrapper, properties};
use crate::state::restore::Layout;
use crate::state::{EditError, Provider, Restoration, StackForm, State, StoredEntry};
use crate::value::splice::{self, Node, ShapeError, Style};
use crate::value::{SECRET_SIGNATURE, Value, is_sealed};

const SECRETS_PROVIDER: &str = "secrets_providers";

impl StackEntry {
    /// The URNs that a stack must have before it can load this entry: its parent's and its provider's.
    pub fn supports(&self) -> impl Iterator<Item = &str> {
        let provider = self.provider.rsplit_once("::").map(|(urn, _)| urn);
        [Some(self.parent.as_str()), provider].into_iter().flatten().filter(|urn| !urn.is_empty())
    }

    /// Every URN that it names.
    pub fn links(&self) -> impl Iterator<Item = &str> {
        self.link_fields().map(|(_, urn)| urn)
    }
}

pub(in crate::state) fn layout<'s>(state: &'s State, stack: &Stack) -> Layout<'s> {
    Layout { style: Style::of(state.text(), false), depth: if stack.wrapper == Wrapper::Export { 3 } else { 4 } }
}

/// A stack that was removed and made again has a root of another age. An empty one may be of any lineage.
pub(in crate::state) fn have_same_root(one: &State, other: &State) -> bool {
    let created = |state: &State| {
        let root = state.stack()?.entries.iter().position(StackEntry::is_root)?;
        state.entry(&state.objects()[root]).ok()?.get("created").cloned()
    };
    created(one).zip(created(other)).is_none_or(|(one, other)| one == other)
}

/// How a stack's secrets are encrypted. `None` for one that was never updated, and for Terraform's state.
pub(in crate::state) fn secrets_provider(state: &State) -> Option<Value> {
    let (stack, mut root) = (state.stack()?, Node::Raw(state.text().trim()));
    let provider = super::editor::deployment(&mut root, stack).ok()?.member(SECRETS_PROVIDER).ok()?.value().ok()?;
    Some(provider).filter(|provider| !provider.is_null())
}

pub(in crate::state) fn check_secrets(text: &str, into: &Stack, has_other_key: bool) -> Result<(), EditError> {
    if !text.contains(SECRET_SIGNATURE) {
        return Ok(());
    }
    let entry = Node::Raw(text).value()?;
    let refusal = if has_other_key && holds_sealed(&entry, "ciphertext") {
        "the copy's secrets are encrypted under another key, so Pulumi could no longer load the stack; import it instead"
    } else if into.wrapper == Wrapper::Checkpoint && holds_sealed(&entry, "plaintext") {
        "the copy has its secrets in clear, and only Pulumi can encrypt them; open the project's folder, not its checkpoint"
    } else {
        return Ok(());
    };
    Err(EditError::Refused(refusal.to_owned()))
}

fn holds_sealed(value: &Value, form: &str) -> bool {
    match value {
        _ if is_sealed(value) => value.get(form).is_some(),
        Value::Array(items) => items.iter().any(|item| holds_sealed(item, form)),
        Value::Object(members) => members.values().any(|member| holds_sealed(member, form)),
        _ => false,
    }
}

/// A provider that was made again keeps its URN and has a new ID, and a reference must name both.
pub(in crate::state) fn with_present_provider(
    text: String,
    own: &Provider,
    into: &State,
) -> Result<String, ShapeError> {
    let present = Urn::of_provider(&own.reference).and_then(|urn| into.stack_entry(into.get(&urn.to_string())?));
    match present.map(StackEntry::reference).filter(|present| *present != own.reference) {
        None => Ok(text),
        Some(present) => splice::edit(&text, &Style::of(into.text(), false), |entry| {
            entry.member("provider")?.assign(&present.into())
        }),
    }
}

pub(in crate::state) fn emptied(state: &State, stack: &Stack, form: Option<&StackForm>) -> Result<String, ShapeError> {
    splice::edit(state.text(), &layout(state, stack).style, |root| {
        let deployment = super::editor::deployment(root, stack)?;
        *member_or(deployment, "resources", &json!([]))? = Node::Raw("[]");
        deployment.open()?.remove("pending_operations");
        let (old, new, content) = match (stack.wrapper, form) {
            (Wrapper::Export, Some(StackForm::Checkpoint(name))) => {
                ("deployment", "checkpoint", json!({"stack": name, "latest": deployment.value()?}))
            }
            (Wrapper::Checkpoint, Some(StackForm::Export)) => ("checkpoint", "deployment", deployment.value()?),
            _ => return Ok(()),
        };
        root.open()?.remove(old);
        root.open()?.insert(usize::MAX, Some(new), Node::from(&content));
        Ok(())
    })
}

impl<'t> StackEditor<'_, 't> {
    pub(super) fn restore(&mut self, part: &'t Restoration) -> Result<(), EditError> {
        match part {
            Restoration::Entry(entry) => self.restore_entry(entry),
            Restoration::SecretsProvider(provider) => {
                Ok(member_or(self.deployment, SECRETS_PROVIDER, provider).map(drop)?)
            }
            Restoration::Output { .. } => Err(EditError::Refused("a stack's outputs belong to its root".to_owned())),
        }
    }

    fn restore_entry(&mut self, stored: &'t StoredEntry) -> Result<(), EditError> {
        let json = stored.json()?;
        let entry = StackEntry::deserialize(&json).map_err(ShapeError::from)?;
        self.require_same_stack(Urn::parse(&entry.urn)?)?;
        let replaced = self.current(&entry.urn).ok().filter(|_| !entry.delete);
        let follower = replaced.or_else(|| self.current(stored.precedes.as_ref()?).ok());
        if let Some(at) = replaced {
            for other in self.unindex_urn(&entry.urn).into_iter().filter(|other| *other != at) {
                self.index_urn(other);
            }
            self.forgotten.insert(at, 0);
        }
        let list = member_or(self.deployment, "resources", &json!([]))?.open()?;
        list.insert(usize::MAX, None, Node::Raw(stored.text.trim()));
        let at = self.entries.len();
        self.register(StackEntry { holds_references: properties::holds_reference(&json), ..entry })?;
        if let Some(follower) = follower {
            self.ranks_issued += 1;
            self.ranks[at] = self.ranks[follower].directly_before(self.ranks_issued);
        }
        Ok(())
    }
}
