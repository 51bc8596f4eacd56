//! Copies instances and outputs between two versions of a state.

use super::StateFile;
use super::editor::ResourceEditor;
use crate::state::restore::Layout;
use crate::state::{EditError, Frame, Resource, Restoration, State};
use crate::value::outline;
use crate::value::splice::{self, Node, ShapeError, Style};

/// Within `resources`, a resource, and its `instances`.
const INSTANCE_DEPTH: usize = 4;
const OUTPUT_DEPTH: usize = 2;

pub(in crate::state) fn layout(state: &State) -> Layout<'_> {
    Layout { style: Style::of(state.text(), true), depth: INSTANCE_DEPTH }
}

/// The text of each object's instance.
pub(in crate::state) fn entry_texts<'s>(state: &'s State, file: &StateFile) -> Vec<&'s str> {
    let mut texts = Vec::with_capacity(state.objects().len());
    for entry in &file.spans.entries {
        outline::walk(&state.text()[entry.text.clone()], |name, rest| {
            if name.as_deref() != Some("instances") || !rest.starts_with('[') {
                return outline::skip(rest);
            }
            outline::walk(rest, |_, rest| outline::skip(rest).inspect(|length| texts.push(&rest[..*length])))
        });
        texts.resize(entry.objects.end, "");
    }
    texts
}

pub(in crate::state) fn output_text(name: &str, from: &State, into: &State) -> Result<String, ShapeError> {
    let [source, target] = [from, into].map(|state| Layout { depth: OUTPUT_DEPTH, ..layout(state) });
    match Node::Raw(from.text().trim()).member("outputs")?.member(name)? {
        Node::Raw(text) => source.convert(text, &target),
        opened => Ok(target.style.render(&opened.value()?, target.depth)),
    }
}

/// The instances of a resource share its provider, unless OpenTofu gives each its own.
pub(in crate::state) fn check_provider(resource: &Resource, into: &State) -> Result<(), EditError> {
    let whole = resource.address.terraform()?.resource().to_string();
    let sibling = into.get(&resource.address).or_else(|| into.get(&whole));
    let sibling = sibling.or_else(|| into.with_prefix(&format!("{whole}[")).next());
    let is_per_instance = |it: &Resource| it.provider.alias.as_ref().is_some_and(|alias| alias.ends_with(']'));
    match sibling.filter(|it| it.provider != resource.provider && !(is_per_instance(it) && is_per_instance(resource))) {
        None => Ok(()),
        Some(sibling) => Err(EditError::Refused(format!(
            "{whole} uses {} here and {} in the copy; to go back to that, forget the resource first",
            sibling.provider.reference, resource.provider.reference
        ))),
    }
}

pub(in crate::state) fn emptied(state: &State, frame: &Frame) -> Result<String, ShapeError> {
    splice::edit(state.text(), &layout(state).style, |root| {
        let members = root.open()?;
        for (name, empty) in [("outputs", "{}"), ("resources", "[]")] {
            members.get(name).into_iter().for_each(|node| *node = Node::Raw(empty));
        }
        members.set("serial", &frame.serial.max(state.serial()).unwrap_or(0).into())?;
        frame.lineage.as_deref().map_or(Ok(()), |lineage| members.set("lineage", &lineage.into()))
    })
}

pub(super) fn restore<'s>(editor: &mut ResourceEditor<'_, 's>, part: &'s Restoration) -> Result<(), EditError> {
    match part {
        Restoration::Entry(entry) => {
            let dependencies = serde_json::from_value(entry.json()?["dependencies"].take()).unwrap_or_default();
            let instance = Node::Raw(entry.text.trim());
            if !entry.is_deposed
                && let Ok(present) = editor.instance(&entry.address)
            {
                *present = instance;
                return Ok(());
            }
            editor.insert_beside(&entry.address, &entry.provider, instance, dependencies)
        }
        Restoration::Output { name, text } => {
            serde_json::from_str::<serde::de::IgnoredAny>(text).map_err(ShapeError::from)?;
            let outputs = editor.outputs()?.open()?;
            outputs.set(name, &().into())?;
            outputs.get(name).into_iter().for_each(|output| *output = Node::Raw(text.trim()));
            Ok(())
        }
        Restoration::SecretsProvider(_) => Err(EditError::Refused("only a Pulumi stack can take that".to_owned())),
    }
}
