//! Gathers what is secret in states, so that copies of it are hidden too.

use crate::catalog;
use crate::state::{Resource, State};
use crate::value::{Mask, Path, Secrets, Value, collect_named_secrets, collect_texts};

/// Every secret that a state holds. This parses all of its resources.
pub fn secrets_in(state: &State) -> Vec<String> {
    let mut found = Vec::new();
    for output in state.outputs() {
        if output.sensitive {
            collect_texts(&output.value, &mut found);
        }
        collect_named_secrets(&output.value, &mut found);
    }
    state.objects().iter().for_each(|object| collect_secrets(&object.passing_copy(), &mut found));
    found
}

pub fn collect_secrets(resource: &Resource, found: &mut Vec<String>) {
    let attributes = resource.attributes();
    collect_named_secrets(attributes, found);
    let marked = marks(&resource.type_name, resource.marks(), &[attributes]);
    marked.iter().filter_map(|mark| mark.get(attributes)).for_each(|value| collect_texts(&value, found));
}

/// The mask for a resource of this type, whose stored, live or planned attributes are `sides`.
pub fn mask_for<'s>(secrets: &'s Secrets, type_name: &str, stored: Option<&Resource>, sides: &[&Value]) -> Mask<'s> {
    let sides: Vec<&Value> = stored.map(Resource::attributes).into_iter().chain(sides.iter().copied()).collect();
    Mask::new(secrets, marks(type_name, stored.map_or(&[], Resource::marks), &sides), &sides)
}

fn marks(type_name: &str, own: &[Path], sides: &[&Value]) -> Vec<Path> {
    let declared = catalog::find(type_name)
        .into_iter()
        .flat_map(|known| sides.iter().flat_map(|side| known.attributes.secret_paths(side)));
    own.iter().cloned().chain(declared).collect()
}
