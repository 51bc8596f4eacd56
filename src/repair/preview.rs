//! What edits do to a state, value by value, with secrets hidden.

use indexmap::{IndexMap, IndexSet};

use crate::diff;
use crate::inspect::mask_for;
use crate::state::pulumi::{Stack, StackEdit};
use crate::state::{Edit, Resource, State};
use crate::value::{MASK, Mask, Path, Secrets, Value, is_empty};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PreviewKind {
    Added,
    Removed,
    Changed,
    MovedTo(String),
    Untainted,
    Output,
    /// A change to a stack's own records, in words that follow the subject.
    Stack(&'static str),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Preview {
    /// An address, or an output's name.
    pub subject: String,
    pub kind: PreviewKind,
    pub values: Vec<ValueChange>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ValueChange {
    pub path: Path,
    pub before: Value,
    pub after: Value,
}

/// `secrets` is called only where values are shown, since gathering them reads the whole state.
pub fn preview<'s>(before: &State, edits: &[Edit], secrets: impl Fn() -> &'s Secrets) -> Vec<Preview> {
    let bare = |subject: &str, kind| Preview { subject: subject.to_owned(), kind, values: Vec::new() };
    let mut previews = Vec::new();
    let mut changed: IndexMap<&str, Value> = IndexMap::new();
    for edit in edits {
        match edit {
            Edit::Set { address, attribute, value } => changed.entry(address).or_default()[attribute] = value.clone(),
            Edit::Forget { address } => previews.push(bare(address, PreviewKind::Removed)),
            Edit::Move { from, to } => previews.push(bare(from, PreviewKind::MovedTo(to.to_string()))),
            Edit::Untaint { address } => previews.push(bare(address, PreviewKind::Untainted)),
            Edit::Stack(StackEdit::Mend) => {
                let breaches = before.stack().map(Stack::breaches).unwrap_or_default();
                let subjects: IndexSet<_> = breaches.into_iter().filter(|it| it.is_mendable).map(|it| it.urn).collect();
                let mended = |urn: &Option<String>| {
                    bare(urn.as_deref().unwrap_or("the manifest"), PreviewKind::Stack("is mended"))
                };
                previews.extend(subjects.iter().map(mended));
            }
            Edit::Stack(StackEdit::Unprotect { address }) => {
                previews.push(bare(address, PreviewKind::Stack("is no longer protected")));
            }
            Edit::Stack(StackEdit::Settle { address }) => {
                previews.push(bare(address, PreviewKind::Stack("no longer has a pending operation")));
            }
            Edit::Insert(new) | Edit::Stack(StackEdit::Adopt(new)) => {
                let mask = Mask::new(secrets(), new.secret_paths.clone(), &[&new.attributes]);
                let stated = new.attributes.as_object().into_iter().flatten().filter(|(_, value)| !is_empty(value));
                let values = stated.map(|(name, value)| masked(&mask, Path::name(name), &Value::Null, value)).collect();
                previews.push(Preview { values, ..bare(&new.address, PreviewKind::Added) });
            }
            Edit::SetOutput { name, value } => {
                let old = before.outputs().iter().find(|output| output.name == *name);
                let mask = Mask::new(secrets(), Vec::new(), &[]);
                let values = match old.filter(|old| !old.sensitive) {
                    Some(old) => differences(
                        &mask,
                        &serde_json::json!({"value": old.value}),
                        &serde_json::json!({"value": value}),
                    ),
                    None => vec![ValueChange { path: Path::name("value"), before: MASK.into(), after: MASK.into() }],
                };
                previews.push(Preview { values, ..bare(name, PreviewKind::Output) });
            }
        }
    }
    let changed = changed.into_iter().map(|(address, new)| {
        let resource = before.get(address);
        let stored = resource.map_or(&Value::Null, Resource::attributes);
        let old: Value = new.as_object().into_iter().flatten().map(|(name, _)| (name, stored[name].clone())).collect();
        let mask = mask_for(secrets(), resource.map_or("", |resource| &resource.type_name), resource, &[&new]);
        Preview { values: differences(&mask, &old, &new), ..bare(address, PreviewKind::Changed) }
    });
    changed.chain(previews).collect()
}

fn differences(mask: &Mask, old: &Value, new: &Value) -> Vec<ValueChange> {
    diff::compare(diff::Sides::STATE_STAGED, None, old, new)
        .changes
        .into_iter()
        .map(|change| masked(mask, change.path, &change.left, &change.right))
        .collect()
}

fn masked(mask: &Mask, path: Path, before: &Value, after: &Value) -> ValueChange {
    ValueChange { before: mask.hide(&path, before), after: mask.hide(&path, after), path: mask.hide_path(&path) }
}
