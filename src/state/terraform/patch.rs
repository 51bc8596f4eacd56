//! Applies edits to the text of a state.

use std::collections::BTreeSet;

use serde_json::json;

use super::editor::ResourceEditor;
use super::read::{Spans, mark};
use super::{dynamic, marks};
use crate::state::{ApplyError, Edit, EditError, EntryChange, NewResource, Resource, State};
use crate::value::splice::{self, Node, ShapeError, Style};
use crate::value::{Path, Step, Value};

/// Edits the document, which is opened down to its resources without scanning them.
fn splice_state<'s, E: From<ShapeError>>(
    state: &'s State,
    spans: &Spans,
    change: impl FnOnce(&mut Node<'s>) -> Result<(), E>,
) -> Result<String, E> {
    splice::edit(state.text(), &Style::of(state.text(), true), |root| {
        let length_at = |rest: &str| spans.length_at(splice::span(state.text(), rest).start);
        root.open_knowing(length_at)?;
        root.member("resources")?.open_knowing(length_at)?;
        change(root)
    })
}

pub fn patch(state: &State, spans: &Spans, edits: &[Edit]) -> Result<String, ApplyError> {
    splice_state(state, spans, |root| {
        let has_moves = edits.iter().any(|edit| matches!(edit, Edit::Move { .. }));
        let mut editor = ResourceEditor::new(state, spans, root, has_moves);
        for (index, edit) in edits.iter().enumerate() {
            apply(&mut editor, edit).map_err(|cause| ApplyError { index: Some(index), cause })?;
        }
        Ok(editor.finish()?)
    })
}

fn apply<'s>(editor: &mut ResourceEditor<'_, 's>, edit: &'s Edit) -> Result<(), EditError> {
    match edit {
        Edit::SetOutput { name, value } => set_output(editor.outputs()?.member(name)?, value),
        Edit::Set { address, attribute, value } => set(editor.instance(address)?, address, attribute, value),
        Edit::Untaint { address } => {
            editor.instance(address)?.open()?.remove("status");
            Ok(())
        }
        Edit::Forget { address } => editor.forget(address),
        Edit::Move { from, to } => editor.relocate(from, to),
        Edit::Insert(new) => insert(editor, new),
        Edit::Entry { address, change } => match change {
            EntryChange::Add(attribute) => add(editor.instance(address)?, address, attribute),
            EntryChange::Unset(attribute) => unset(editor.instance(address)?, address, attribute),
            EntryChange::Provider(provider) => editor.set_provider(address, provider),
            EntryChange::SchemaVersion(version) => {
                Ok(editor.instance(address)?.open()?.set("schema_version", &(*version).into())?)
            }
            EntryChange::DropDeposed(key) => editor.drop_deposed(address, key),
        },
        Edit::Restore(part) => super::restore::restore(editor, part),
        Edit::Stack(_) => Err(EditError::Refused("only a Pulumi stack can take that repair".to_owned())),
    }
}

pub fn with_serial(state: &State, spans: &Spans, serial: u64) -> Result<String, EditError> {
    splice_state(state, spans, |root| Ok(root.open()?.set("serial", &serial.into())?))
}

pub fn entry(state: &State, spans: &Spans, resource: &Resource) -> Result<Value, EditError> {
    let (resource_at, instance_at) = resource.place;
    let text = spans.entries.get(resource_at).map_or("", |entry| &state.text()[entry.text.clone()]);
    Ok(Node::Raw(text).member("instances")?.element(instance_at)?.value()?)
}

fn set_output(output: &mut Node, value: &Value) -> Result<(), EditError> {
    let kind = dynamic::retype(&output.member("type")?.value()?, value);
    output.member("type")?.assign(&kind)?;
    Ok(output.member("value")?.assign(value)?)
}

fn attributes_of<'n, 't>(instance: &'n mut Node<'t>, address: &str) -> Result<&'n mut Node<'t>, EditError> {
    instance.open()?.get("attributes").ok_or_else(|| {
        EditError::Refused(format!(
            "{address} is still in the flat form of Terraform 0.11; run `terraform apply -refresh-only` to upgrade it"
        ))
    })
}

fn add(instance: &mut Node, address: &str, attribute: &str) -> Result<(), EditError> {
    let attributes = attributes_of(instance, address)?.open()?;
    if attributes.position(attribute).is_none() {
        attributes.set(attribute, &Value::Null)?;
    }
    Ok(())
}

fn unset(instance: &mut Node, address: &str, attribute: &str) -> Result<(), EditError> {
    attributes_of(instance, address)?.open()?.remove(attribute);
    if let Some(node) = instance.open()?.get("sensitive_attributes")
        && let Value::Array(marks) = node.value()?
    {
        let kept: Vec<usize> = (0..marks.len()).filter(|at| mark(&marks[*at]).attribute() != attribute).collect();
        if kept.len() < marks.len() {
            node.open()?.rearrange(&kept);
        }
    }
    Ok(())
}

fn set(instance: &mut Node, address: &str, attribute: &str, value: &Value) -> Result<(), EditError> {
    let attributes = attributes_of(instance, address)?;
    let unknown = || EditError::NoSuchAttribute { address: address.to_owned(), attribute: attribute.to_owned() };
    let node = attributes.open()?.get(attribute).ok_or_else(unknown)?;
    let old = node.value()?;
    node.assign(&dynamic::rewrap(&old, value))?;
    if let Some(node) = instance.open()?.get("sensitive_attributes")
        && let Some(spread) = marks::spread(&node.value()?, attribute, &old, value)
    {
        node.assign(&spread)?;
    }
    if old != *value { follow_in_identity(instance, attribute, &old, value) } else { Ok(()) }
}

/// A stale `identity` makes the next refresh fail, while a missing one is filled in again. So it is updated if it holds
/// the old value under the same name, and otherwise removed when the ID changes.
fn follow_in_identity(instance: &mut Node, attribute: &str, old: &Value, new: &Value) -> Result<(), EditError> {
    let instance = instance.open()?;
    let Some(node) = instance.get("identity") else { return Ok(()) };
    let identity = node.value()?;
    if identity.get(attribute) == Some(old) {
        node.open()?.set(attribute, new)?;
    } else if attribute == "id" && !identity.is_null() {
        instance.remove("identity");
    }
    Ok(())
}

fn insert(editor: &mut ResourceEditor, new: &NewResource) -> Result<(), EditError> {
    let mut attributes = new.attributes.clone();
    attributes.sort_all_objects();
    let mut instance = json!({
        "schema_version": new.schema_version,
        "attributes": attributes,
        "sensitive_attributes": new.secret_paths.iter().map(sensitive_path).collect::<Value>(),
    });
    // Terraform stores dependencies transitively.
    let mut dependencies = BTreeSet::new();
    for target in new.references.iter().map(|(_, target)| target).collect::<BTreeSet<_>>() {
        dependencies.insert(target.terraform()?.block().to_string());
        dependencies.extend(editor.dependencies_of(target));
    }
    dependencies.remove(&new.address.terraform()?.block().to_string());
    if !dependencies.is_empty() {
        instance["dependencies"] = json!(dependencies);
    }
    editor.insert(&new.address, &new.provider, Node::from(&instance), dependencies)
}

fn sensitive_path(path: &Path) -> Value {
    let step = |step: &Step| match step {
        Step::Name(name) => json!({"type": "get_attr", "value": name}),
        Step::Index(index) => json!({"type": "index", "value": {"value": index, "type": "number"}}),
    };
    path.steps().iter().map(step).collect()
}
