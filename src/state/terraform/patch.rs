//! Applies edits to the text of a state.

use serde_json::json;

use super::placement::Layout;
use super::{TerraformAddress, dynamic, marks};
use crate::state::{Edit, EditError, NewResource, Resource, State};
use crate::value::splice::{self, Node, Style};
use crate::value::{Path, Step, Value};

/// Opens the document down to its resources, without scanning them.
fn open(root: &mut Node, state: &State) -> Result<(), EditError> {
    let length_at = |rest: &str| state.spans.length_at(splice::span(state.text(), rest).start);
    root.open_knowing(length_at)?;
    root.member("resources")?.open_knowing(length_at)?;
    Ok(())
}

fn edit<'s>(
    state: &'s State,
    change: impl FnOnce(&mut Node<'s>) -> Result<(), EditError>,
) -> Result<String, EditError> {
    splice::edit(state.text(), &Style::of(state.text(), true), |root| open(root, state).and_then(|()| change(root)))
}

pub fn patch(state: &State, edits: &[Edit]) -> Result<String, EditError> {
    edit(state, |root| {
        let mut layout = Layout::of(state);
        for edit in edits {
            match edit {
                Edit::SetOutput { name, value } => set_output(root.member("outputs")?.member(name)?, value)?,
                Edit::Set { address, attribute, value } => {
                    set(layout.current(root, address)?, address, attribute, value)?;
                }
                Edit::Stack(_) => {
                    return Err(EditError::Refused("only a Pulumi stack can take that repair".to_owned()));
                }
                Edit::Untaint { address } => layout.current(root, address)?.open()?.remove("status"),
                Edit::Forget { address } => drop(layout.take(root, address)?),
                Edit::Move { from, to } => layout.relocate(root, from, to)?,
                Edit::Insert(new) => {
                    layout.add(root, &new.address, &new.provider, Node::from(&instance(state, new)?))?
                }
            }
        }
        Ok(())
    })
}

pub fn with_serial(state: &State, serial: u64) -> Result<String, EditError> {
    edit(state, |root| Ok(root.open()?.set("serial", &serial.into())?))
}

pub fn entry(state: &State, resource: &Resource) -> Result<Value, EditError> {
    let (resource_at, instance_at) = resource.place;
    let mut root = Node::Raw(state.text().trim());
    open(&mut root, state)?;
    Ok(root.member("resources")?.element(resource_at)?.member("instances")?.element(instance_at)?.value()?)
}

fn set_output(output: &mut Node, value: &Value) -> Result<(), EditError> {
    let kind = dynamic::retype(&output.member("type")?.value()?, value);
    output.member("type")?.assign(&kind)?;
    Ok(output.member("value")?.assign(value)?)
}

fn set(instance: &mut Node, address: &str, attribute: &str, value: &Value) -> Result<(), EditError> {
    let Some(attributes) = instance.open()?.get("attributes") else {
        return Err(EditError::Refused(format!(
            "{address} is still in the flat form of Terraform 0.11; run `terraform apply -refresh-only` to upgrade it"
        )));
    };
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

/// A stale `identity` fails the next refresh, and a missing one is refilled by it. So it follows the attribute where
/// that is certain, and goes where it is not.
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

fn instance(state: &State, new: &NewResource) -> Result<Value, EditError> {
    let mut attributes = new.attributes.clone();
    attributes.sort_all_objects();
    let mut instance = json!({
        "schema_version": new.schema_version,
        "attributes": attributes,
        "sensitive_attributes": new.secret_paths.iter().map(sensitive_path).collect::<Value>(),
    });
    let mut dependencies = Vec::new();
    for (_, address) in &new.references {
        dependencies.push(address.parse::<TerraformAddress>()?.block().to_string());
        dependencies.extend(state.get(address).iter().flat_map(|target| target.dependencies()).cloned());
    }
    let own_block = new.address.parse::<TerraformAddress>()?.block().to_string();
    dependencies.retain(|block| *block != own_block);
    dependencies.sort();
    dependencies.dedup();
    if !dependencies.is_empty() {
        instance["dependencies"] = dependencies.into();
    }
    Ok(instance)
}

fn sensitive_path(path: &Path) -> Value {
    let step = |step: &Step| match step {
        Step::Name(name) => json!({"type": "get_attr", "value": name}),
        Step::Index(index) => json!({"type": "index", "value": {"value": index, "type": "number"}}),
    };
    path.steps().iter().map(step).collect()
}
