//! The live object that an adoption puts at a declared address.

use super::CodeInspector;
use super::matching::MAX_PARENT_DEPTH;
use crate::catalog::{Locator, Object, Reader};
use crate::code::eval::{Instance, Traced};
use crate::inspect::{LiveObject, object_of_type};
use crate::tenant::Halt;
use crate::value::Value;

pub enum Declared {
    /// The next apply creates it.
    Absent,
    Certain(LiveObject),
    Unsure(Vec<LiveObject>),
}

impl CodeInspector<'_> {
    /// Unlike a finding's match, a setting or a list of members matches whatever it holds: a second block for it would
    /// fight the declared one.
    pub fn declared_object(&self, instance: &Instance) -> Result<Declared, Halt> {
        let Some((resource_type, tenant)) = self.type_and_tenant(instance) else { return Ok(Declared::Absent) };
        let reader = self.inspector.reader(resource_type, &tenant);
        let object = |locator| LiveObject { resource_type, tenant: tenant.clone(), locator };
        let import_id = instance.import_id.as_ref().and_then(Traced::text);
        if let Some(locator) = import_id.and_then(|id| resource_type.parse_import_id(id, &Locator::default())) {
            return Ok(
                object_of_type(&reader, &locator)?.map_or(Declared::Absent, |it| Declared::Certain(object(it.locator)))
            );
        }
        let mut found = self.candidates(instance, MAX_PARENT_DEPTH)?;
        // An empty list shows that the block was never applied, and there is nothing to import.
        found.retain(|it| !it.object.body.as_array().is_some_and(Vec::is_empty));
        Ok(match &found[..] {
            [] => Declared::Absent,
            [only] if only.certain && !lists_fewer(instance, &reader, &only.object)? => {
                Declared::Certain(object(only.object.locator.clone()))
            }
            several => Declared::Unsure(several.iter().map(|it| object(it.object.locator.clone())).collect()),
        })
    }
}

/// Whether the block manages only some of a list's members. An import stores all, so its plan would remove the others.
fn lists_fewer(instance: &Instance, reader: &Reader, object: &Object) -> Result<bool, Halt> {
    let live = reader.project_some(object, &object.locator.to_attributes(), |_, attribute| attribute.subset)?;
    let has_fewer = |(name, members): (&String, &Value)| {
        let declared = instance.arguments.member(name).and_then(|it| Some(it.items()?.len()));
        declared.zip(members.as_array()).is_some_and(|(declared, live)| declared < live.len())
    };
    Ok(reader.resource_type.is_aggregate() && live.as_object().into_iter().flatten().any(has_fewer))
}
