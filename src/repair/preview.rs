//! What edits do to a state, value by value, in the words that both fronts show.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use crate::diff;
use crate::inspect::mask_for;
use crate::state::pulumi::{Stack, StackEdit};
use crate::state::{Address, Edit, EntryChange, NewResource, Output, Resource, Restoration, State};
use crate::value::{MASK, Mask, Maskable, Masked, Path, Secrets, Value, is_empty};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PreviewSign {
    Added,
    Removed,
    Changed,
    Moved,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Preview {
    pub sign: PreviewSign,
    /// An address or an output, and what happens to it where no value shows that.
    pub heading: String,
    pub values: Vec<ValueChange>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ValueChange {
    pub path: Path,
    pub before: Value,
    pub after: Value,
}

impl PreviewSign {
    pub fn symbol(self) -> char {
        match self {
            Self::Added => '+',
            Self::Removed => '-',
            Self::Changed => '~',
            Self::Moved => '>',
        }
    }
}

impl Maskable for Preview {
    fn hide_secrets(&mut self, mask: &Mask) {
        for ValueChange { path, before, after } in &mut self.values {
            (*before, *after) = (mask.hide(path, before), mask.hide(path, after));
            path.hide_secrets(mask);
        }
    }
}

pub fn preview(before: &State, edits: &[Edit], secrets: &Secrets) -> Vec<Masked<Preview>> {
    let plain = |sign, heading: String| secrets.mask(Preview { sign, heading, values: Vec::new() });
    let changed = |heading| plain(PreviewSign::Changed, heading);
    let outputs: HashMap<&str, &Output> =
        before.outputs().iter().map(|output| (output.name.as_str(), output)).collect();
    let (mut set, mut others) = (IndexMap::<&Address, Value>::new(), Vec::new());
    for edit in edits {
        match edit {
            Edit::Set { address, attribute, value } => set.entry(address).or_default()[attribute] = value.clone(),
            Edit::Insert(new) | Edit::Stack(StackEdit::Adopt(new)) => others.push(added(new, secrets)),
            Edit::Restore(part) => others.extend(restored(before, part, secrets)),
            Edit::Forget { address } => others.push(plain(PreviewSign::Removed, address.to_string())),
            Edit::Move { from, to } => others.push(plain(PreviewSign::Moved, format!("{from} -> {to}"))),
            Edit::Untaint { address } => others.push(changed(format!("{address} is no longer tainted"))),
            Edit::Entry { address, change } => others.extend(entry_change(before, address, change, secrets)),
            Edit::SetOutput { name, value } => {
                others.push(secrets.mask(output(name, outputs.get(name.as_str()).copied(), value)));
            }
            Edit::Stack(StackEdit::Mend) => {
                let breaches = before.stack().map(Stack::breaches).unwrap_or_default();
                let urns: IndexSet<_> = breaches.into_iter().filter(|it| it.is_mendable).map(|it| it.urn).collect();
                others.extend(
                    urns.iter().map(|urn| changed(format!("{} is mended", urn.as_deref().unwrap_or("the manifest")))),
                );
            }
            Edit::Stack(StackEdit::Unprotect { address }) => {
                others.push(changed(format!("{address} is no longer protected")))
            }
            Edit::Stack(StackEdit::DropPending { address }) => {
                others.push(changed(format!("{address} no longer has a pending operation")));
            }
        }
    }
    set.into_iter().map(|(address, new)| updated(address, before.get(address), &new, secrets)).chain(others).collect()
}

/// `None` for an added attribute, whose value the next edit shows.
fn entry_change(before: &State, address: &Address, change: &EntryChange, secrets: &Secrets) -> Option<Masked<Preview>> {
    let (sign, heading) = match change {
        EntryChange::Add(_) => return None,
        EntryChange::Unset(name) => {
            let (resource, heading) = (before.get(address)?, format!("{address} loses `{name}`"));
            let values =
                differences(&serde_json::json!({name: resource.attributes()[name]}), &serde_json::json!({name: null}));
            let mask = mask_for(secrets, &resource.type_name, Some(resource), &[]);
            return Some(mask.apply(Preview { sign: PreviewSign::Changed, heading, values }));
        }
        EntryChange::Provider(provider) => (PreviewSign::Changed, format!("{address} uses {}", provider.reference)),
        EntryChange::SchemaVersion(version) => {
            (PreviewSign::Changed, format!("{address} has schema version {version}"))
        }
        EntryChange::DropDeposed(key) => (PreviewSign::Removed, format!("{address} (deposed object {key})")),
    };
    Some(secrets.mask(Preview { sign, heading, values: Vec::new() }))
}

/// A new entry shows no values: nothing in it is worked out, and a whole module's would bury the notes.
fn restored(before: &State, part: &Restoration, secrets: &Secrets) -> Option<Masked<Preview>> {
    let plain = |sign, heading| Some(secrets.mask(Preview { sign, heading, values: Vec::new() }));
    match part {
        Restoration::Entry(entry) if entry.is_deposed => {
            plain(PreviewSign::Added, format!("{} (deposed)", entry.address))
        }
        Restoration::Entry(entry) => {
            let Some(old) = before.get(&entry.address) else {
                return plain(PreviewSign::Added, entry.address.to_string());
            };
            let known = crate::catalog::type_of(old).ok().map(|known| &known.attributes);
            let changes = diff::compare(diff::Sides::STATE_OTHER, known, old.attributes(), &entry.attributes).changes;
            let value = |it: diff::Change| ValueChange { path: it.path, before: it.left, after: it.right };
            let (heading, values) = (entry.address.to_string(), changes.into_iter().map(value).collect());
            let preview = Mask::new(secrets, entry.marks.clone(), &[]).apply(Preview {
                sign: PreviewSign::Changed,
                heading,
                values,
            });
            Some(mask_for(secrets, &old.type_name, Some(old), &[&entry.attributes]).apply(preview.into_inner()))
        }
        Restoration::Output { name, .. } => {
            let is_new = before.outputs().iter().all(|output| output.name != *name);
            plain(if is_new { PreviewSign::Added } else { PreviewSign::Changed }, format!("output {name}"))
        }
        Restoration::SecretsProvider(_) => None,
    }
}

fn added(new: &NewResource, secrets: &Secrets) -> Masked<Preview> {
    let stated = new.attributes.as_object().into_iter().flatten().filter(|(_, value)| !is_empty(value));
    let values =
        stated.map(|(name, value)| ValueChange { path: Path::name(name), before: Value::Null, after: value.clone() });
    let preview = Preview { sign: PreviewSign::Added, heading: new.address.to_string(), values: values.collect() };
    Mask::new(secrets, new.secret_paths.clone(), &[&new.attributes]).apply(preview)
}

/// `new` has only the attributes that change.
fn updated(address: &Address, resource: Option<&Resource>, new: &Value, secrets: &Secrets) -> Masked<Preview> {
    let stored = resource.map_or(&Value::Null, Resource::attributes);
    let old: Value = new.as_object().into_iter().flatten().map(|(name, _)| (name, stored[name].clone())).collect();
    let preview = Preview { sign: PreviewSign::Changed, heading: address.to_string(), values: differences(&old, new) };
    mask_for(secrets, resource.map_or("", |resource| &resource.type_name), resource, &[new]).apply(preview)
}

fn output(name: &str, old: Option<&Output>, value: &Value) -> Preview {
    let values = match old {
        Some(old) if !old.sensitive => {
            differences(&serde_json::json!({"value": old.value}), &serde_json::json!({"value": value}))
        }
        _ => vec![ValueChange { path: Path::name("value"), before: MASK.into(), after: MASK.into() }],
    };
    Preview { sign: PreviewSign::Changed, heading: format!("output {name}"), values }
}

fn differences(old: &Value, new: &Value) -> Vec<ValueChange> {
    let changes = diff::compare(diff::Sides::STATE_STAGED, None, old, new).changes.into_iter();
    changes.map(|change| ValueChange { path: change.path, before: change.left, after: change.right }).collect()
}
