//! Compares a stack's outputs, in which an absent property may be null or may be one that the package never had.

mod credentials;

pub use credentials::{CredentialSources, StaleCredential};
use indexmap::IndexMap;

use super::Managed;
use crate::catalog::pulumi::{Release, for_functions};
use crate::catalog::{Attribute, Attributes, Object, Reader, ResourceType};
use crate::diff::{self, Change, ChangeKind, Comparison, Effect};
use crate::tenant::Halt;
use crate::value::{Path, Step, Value, is_sealed};

/// The live values, and how the outputs differ from them.
pub(super) fn compare(managed: Managed, reader: &Reader, object: &Object) -> Result<(Value, Comparison), Halt> {
    let (resource, resource_type) = (managed.resource(), reader.resource_type);
    let mut filler = Filler { resource_type, release: managed.release(), doubtful: Vec::new() };
    let mut completed = resource.attributes().clone();
    filler.fields(&resource_type.attributes, &mut completed, &mut Path::default());
    let live = reader.project(object, &for_functions(resource_type, &completed))?;
    let Comparison { sides, changes, mut unchecked } =
        diff::compare(diff::Sides::STATE_LIVE, Some(&resource_type.attributes), &completed, &live);
    let absent_start = |path: &Path| {
        let starts = (1..=path.steps().len()).map(|length| path.steps()[..length].iter().cloned().collect::<Path>());
        let first_absent = starts.into_iter().find(|start| start.get(resource.attributes()).is_none());
        first_absent.filter(|start| start.get(&completed).is_some())
    };
    unchecked.retain(|path| absent_start(path).is_none());
    unchecked.extend(filler.doubtful);
    Ok((live, Comparison { sides, changes: whole_properties(changes, absent_start), unchecked }))
}

/// Merges the changes inside an absent property into one change that adds the property, and drops its noise.
fn whole_properties(changes: Vec<Change>, absent_start: impl Fn(&Path) -> Option<Path>) -> Vec<Change> {
    let (mut kept, mut within) = (Vec::new(), IndexMap::<Path, (usize, Vec<Change>)>::new());
    for change in changes {
        match absent_start(&change.path) {
            None => kept.push(change),
            Some(start) if change.is_drift() => {
                let below = change.path.steps()[start.steps().len()..].iter().cloned();
                let path = [Step::Index(0)].into_iter().chain(below).collect();
                within.entry(start).or_insert((kept.len(), Vec::new())).1.push(Change { path, ..change });
            }
            Some(_) => {}
        }
    }
    for (path, (at, parts)) in within.into_iter().rev() {
        let live = diff::take_right(&vec![Value::Null].into(), parts.iter()).unwrap_or_default()[0].clone();
        let (kind, effect) = (ChangeKind::Drift, Effect::Replace);
        kept.insert(at, Change { path, kind, effect, left: Value::Null, right: live, reason: None });
    }
    kept
}

/// Puts null where the package has a property and the outputs do not.
struct Filler {
    resource_type: &'static ResourceType,
    release: Option<Release>,
    /// Absent properties that only some releases have, where the stack does not say which release wrote it.
    doubtful: Vec<Path>,
}

impl Filler {
    fn fields(&mut self, fields: &Attributes, stored: &mut Value, at: &mut Path) {
        let Some(members) = stored.as_object_mut() else { return };
        let present: Vec<&str> = members.keys().filter_map(|name| Some(fields.get(name)?.name.as_str())).collect();
        for (name, attribute) in fields.iter() {
            at.push(Step::Name(name.clone()));
            if let Some(member) = members.get_mut(name) {
                self.value(attribute.suiting(member), member, at);
            } else if !present.contains(&attribute.name.as_str()) && self.could_drift(at, attribute) {
                match self.resource_type.release_has(self.release, name, attribute) {
                    Some(true) => drop(members.insert(name.clone(), Value::Null)),
                    None if !attribute.legacy => self.doubtful.push(at.clone()),
                    _ => {}
                }
            }
            at.pop();
        }
    }

    fn value(&mut self, attribute: &Attribute, stored: &mut Value, at: &mut Path) {
        let elements: Vec<(Step, &mut Value)> = match (attribute.fields(), stored) {
            (_, stored) if is_sealed(stored) => return,
            (Some(fields), stored @ Value::Object(_)) => return self.fields(fields, stored, at),
            (_, Value::Array(items)) => {
                items.iter_mut().enumerate().map(|(at, item)| (Step::Index(at), item)).collect()
            }
            (_, Value::Object(map)) => map.iter_mut().map(|(key, item)| (Step::Name(key.clone()), item)).collect(),
            _ => return,
        };
        for (step, item) in elements {
            if let Some(element) = attribute.below(&step) {
                at.push(step);
                self.value(element, item, at);
                at.pop();
            }
        }
    }

    /// Whether a live value for an absent property would be drift. Not for a secret, since statemend's imports omit those.
    fn could_drift(&self, at: &Path, attribute: &Attribute) -> bool {
        let mut locating = self.resource_type.locating.iter().flat_map(|name| self.resource_type.spellings(name));
        let is_chosen = !attribute.computed && !attribute.assigned && attribute.noise.is_none();
        is_chosen
            && attribute.unread.is_none()
            && !attribute.is_secret()
            && !locating.any(|name| name == at.attribute())
    }
}

#[cfg(test)]
mod tests;
