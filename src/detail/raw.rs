//! An object as the state file and the tenant's API spell it.

use super::sides::live_sides;
use crate::catalog::{Attribute, Object, Reader};
use crate::inspect::{Finding, Inspector, Managed, mask_for};
use crate::state::EditError;
use crate::tenant::Halt;
use crate::value::text::printable_json;
use crate::value::{MASK, Masked, Path, Value};

/// A nested block can contain itself, so the search for secret fields stops at this depth.
const DEEPEST_SECRET: usize = 8;

/// The resource's entry in the state file.
pub fn raw_state<'a>(inspector: Inspector<'a>, managed: Managed<'a>) -> Result<Masked<String>, EditError> {
    let mut entry = inspector.inventory.states()[managed.project()].entry(managed.resource())?;
    let mask = inspector.mask(managed, &live_sides(inspector, managed).each_ref());
    for (name, member) in entry.as_object_mut().into_iter().flatten() {
        // The provider's private data is encoded, so no secret in it could be found.
        *member = if name == "private" { MASK.into() } else { mask.hide(&Path::default(), member) };
    }
    Ok(mask.apply(pretty(&entry)))
}

/// The tenant's response, or `None` if the object is gone.
pub fn raw_response(inspector: Inspector, finding: &Finding) -> Result<Option<Masked<String>>, Halt> {
    let Some((reader, object)) = inspector.object_of(finding)? else { return Ok(None) };
    let stored = inspector.managed(finding).map(Managed::resource);
    let live = match stored {
        Some(resource) => reader.project(&object, resource.attributes())?,
        None => reader.project_new(&object, &Value::Null)?,
    };
    let sides = [&live, &secret_attributes(&reader, &object), &*object.body];
    let mask = mask_for(inspector.secrets, &finding.type_name, stored, &sides);
    Ok(Some(mask.apply(pretty(&mask.hide(&Path::default(), &object.body)))))
}

/// The stored and the live value at one path, NOT masked, from the answers so far.
pub fn reveal(inspector: Inspector, finding: &Finding, path: &Path) -> [Option<Value>; 2] {
    let at = |side: &Value| path.get(side).map(|value| value.into_owned());
    let Some(managed) = inspector.managed(finding) else {
        let object = inspector.object_of(finding).ok().flatten();
        let live = object.and_then(|(reader, object)| reader.project_new(&object, &Value::Null).ok());
        return [None, live.as_ref().and_then(at)];
    };
    let stored = at(managed.resource().attributes());
    let Ok(Some(examined)) = inspector.examine(managed) else { return [stored, None] };
    let is_unchecked = examined.comparison.unchecked.iter().any(|skipped| path.starts_with(skipped));
    // A list's elements may be in another order in the tenant, so only the comparison can pair them.
    let live = match examined.comparison.changes.iter().find(|change| path.starts_with(&change.path)) {
        Some(change) => {
            let rest: Path = path.steps()[change.path.steps().len()..].iter().cloned().collect();
            rest.get(&change.right).map(|value| value.into_owned())
        }
        None if path.steps().len() == 1 => at(&examined.live),
        None if is_unchecked => None,
        None => stored.clone(),
    };
    [stored, live]
}

/// The live attributes that are or hold a secret, as far as they have been read.
pub fn secret_attributes(reader: &Reader, object: &Object) -> Value {
    let located = object.locator.to_attributes();
    let secret =
        reader.resource_type.attributes.iter().filter(|(_, attribute)| holds_secret(attribute, DEEPEST_SECRET));
    let project = |name: &String| reader.project_some(object, &located, |wanted, _| wanted == name).ok();
    secret.filter_map(|(name, _)| Some((name, project(name)?.get(name)?.clone()))).collect()
}

fn holds_secret(attribute: &Attribute, depth: usize) -> bool {
    let is_within = |inner: &Attribute| depth > 0 && holds_secret(inner, depth - 1);
    attribute.is_secret()
        || match (attribute.element(), attribute.fields()) {
            (Some(element), _) => is_within(element),
            (None, Some(fields)) => fields.iter().any(|(_, field)| is_within(field)),
            (None, None) => false,
        }
}

fn pretty(value: &Value) -> String {
    printable_json(&format!("{value:#}")).into_owned()
}
