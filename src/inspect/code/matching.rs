//! The live object of an address that the code declares and the state lacks.

use super::configured::known_arguments;
use super::differences::drift;
use super::finding::place_of;
use super::{CodeFinding, CodeInspector, CodeKind};
use crate::catalog::{self, ResourceType};
use crate::code::eval::Instance;
use crate::diff::Sides;
use crate::inspect::LiveObject;
use crate::inspect::candidates::{Match, PossibleId, Wanted};
use crate::state::Provider;
use crate::tenant::{Halt, Tenant};
use crate::value::{Path, Step};

/// Longer than any chain of parents.
pub(super) const MAX_PARENT_DEPTH: usize = 8;

impl<'a> CodeInspector<'a> {
    pub(super) fn not_in_state(&self, instance: &Instance) -> Result<CodeFinding, Halt> {
        let (mut object, mut import_id) = (None, None);
        let note = match (self.type_and_tenant(instance), self.matches(instance, MAX_PARENT_DEPTH)) {
            (_, Err(Halt::Unreadable(failure))) => {
                Some(format!("the tenant was not searched for it: {}", failure.message))
            }
            (_, Err(pending)) => return Err(pending),
            (Some((resource_type, tenant)), Ok(found)) => match found.as_slice() {
                [] => None,
                [only] if only.certain => {
                    let locator = only.object.locator.clone();
                    import_id = resource_type.import_id(&locator).or_else(|| resource_type.state_id(&locator));
                    object = Some(LiveObject { resource_type, tenant, locator });
                    None
                }
                _ => Some("the tenant has objects like it, but no certain match".to_owned()),
            },
            (None, _) => None,
        };
        let kind = CodeKind::NotInState { import_id, note };
        Ok(CodeFinding {
            object,
            ..self.finding(Some(instance.address.clone()), Some(place_of(&instance.block)), kind)
        })
    }

    pub(super) fn type_and_tenant(&self, instance: &Instance) -> Option<(&'static ResourceType, Tenant)> {
        let type_name = &instance.address.terraform().ok()?.type_name;
        let (resource_type, used) = (catalog::find(type_name)?, instance.provider.as_deref()?);
        let package = type_name.split('_').next()?.to_owned();
        let provider =
            Provider { package, module: used.module.clone(), alias: used.alias.clone(), ..Provider::default() };
        // The state knows the provider's source, and another one of the same name may store this type differently.
        let mut stored = self.state().providers().iter().filter(|stored| stored.package == provider.package);
        if stored.any(|stored| catalog::type_under(type_name, stored).is_err()) {
            return None;
        }
        Some((resource_type, self.inspector.inventory.tenant_of(self.project, resource_type.service, &provider)))
    }

    /// The free objects that have an instance's key, or are at its place.
    pub(super) fn candidates(&self, instance: &Instance, depth: usize) -> Result<Vec<Match>, Halt> {
        let Some((resource_type, tenant)) = self.type_and_tenant(instance) else { return Ok(Vec::new()) };
        let reader = self.inspector.reader(resource_type, &tenant);
        let attributes = known_arguments(&instance.arguments, &resource_type.attributes);
        let (mut unknown, mut reference_ids) = (Vec::new(), Vec::new());
        for path in resource_type.locating.iter().map(Path::name).chain(resource_type.keys.concat()) {
            let Some(argument) = instance.arguments.member(path.attribute()) else { continue };
            if argument.is_known() || unknown.contains(&path) {
                continue;
            }
            let value = path.steps()[1..].iter().try_fold(argument, |outer, step| match step {
                Step::Name(name) => outer.item(0).unwrap_or(outer).member(name),
                Step::Index(at) => outer.item(*at),
            });
            if let Some((parent, "id")) = value.as_ref().and_then(|value| value.awaited_attribute())
                && let Some(parent) = self.evaluation.instance(parent)
                && let Some((parent_type, parent_tenant)) = self.type_and_tenant(parent)
                && depth > 0
            {
                let parent_reader = self.inspector.reader(parent_type, &parent_tenant);
                let ids = PossibleId::of_matches(&parent_reader, &self.matches(parent, depth - 1)?);
                if !ids.is_empty() {
                    reference_ids.push((path.clone(), ids));
                }
            }
            if value.is_none_or(|value| !value.is_known()) {
                unknown.push(path);
            }
        }
        // Left out, a locating attribute might take its default, and so point at another parent.
        let is_supplied = |path: &Path| reference_ids.iter().any(|(supplied, _)| supplied == path);
        if resource_type.locating.iter().map(Path::name).any(|path| unknown.contains(&path) && !is_supplied(&path)) {
            return Ok(Vec::new());
        }
        let wanted = Wanted { reader, attributes: &attributes, unknown: &unknown, reference_ids: &reference_ids };
        self.inspector.matches_of(&wanted)
    }

    fn matches(&self, instance: &Instance, depth: usize) -> Result<Vec<Match>, Halt> {
        let found = self.candidates(instance, depth)?;
        let unlisted = self.type_and_tenant(instance).filter(|(resource_type, _)| !resource_type.is_listable());
        let Some((resource_type, tenant)) = unlisted else { return Ok(found) };
        let reader = self.inspector.reader(resource_type, &tenant);
        let attributes = known_arguments(&instance.arguments, &resource_type.attributes);
        // Settings and lists of members always exist, so only their content shows that they were ever applied.
        let mut applied = Vec::new();
        for candidate in found {
            let live = reader.project(&candidate.object, &attributes)?;
            if drift(Sides::CODE_LIVE, &resource_type.attributes, &attributes, &live, instance).is_empty() {
                applied.push(candidate);
            }
        }
        Ok(applied)
    }
}
