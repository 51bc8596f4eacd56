//! Resources that fight over one object or one list.

use super::inventory::Family;
use super::{Managed, Warning, WarningKind};
use crate::catalog::{self, ResourceType};
use crate::state::Resource;
use crate::value::is_unset;

/// A warning lists at most this many other resources.
const MOST_NAMED: usize = 3;

pub fn of(managed: Managed) -> Vec<Warning> {
    let Some((resource_type, _)) = managed.known() else { return Vec::new() };
    // Hundreds of resources may share a group's members, so each looks only at those that claim the whole list.
    let others: Box<dyn Iterator<Item = Managed>> = match managed.key() {
        Some(key) if claims_all(resource_type, managed.resource()) => Box::new(managed.inventory.holders(&key)),
        Some(key) => Box::new(managed.inventory.owners(&key)),
        None => Box::new(std::iter::empty()),
    };
    // Two versions of one state get one notice for the whole, and not a warning for each resource.
    let is_twin = |other: &Managed| {
        let states = managed.inventory.states();
        let (own, theirs) = (&states[managed.project()], &states[other.project()]);
        other.project() != managed.project()
            && own.get(&other.resource().address).is_some()
            && own.is_same_lineage(theirs)
    };
    let rivals = others.filter(|other| !other.is(managed) && other.resource().deposed.is_none() && !is_twin(other));
    let twice = named(managed, rivals).map(|others| match resource_type.is_aggregate() {
        true => Warning {
            kind: WarningKind::SharedList,
            message: format!("{others} owns the same list, so each apply undoes the other's."),
        },
        false => Warning {
            kind: WarningKind::BoundTwice,
            message: format!(
                "{others} is bound to the same object, so destroying either deletes it. Forget one of them."
            ),
        },
    });
    let family = if owns_whole_list(resource_type) { covered_family(managed) } else { None };
    let members = family.map(|family| managed.inventory.family(&family));
    let shared = named(managed, members.into_iter().flatten().filter(|other| !is_twin(other))).map(|others| Warning {
        kind: WarningKind::SharedList,
        message: format!(
            "{others} manages a member of the list that this resource owns, so each apply undoes the other's."
        ),
    });
    twice.into_iter().chain(shared).collect()
}

pub(super) fn claims_all(resource_type: &ResourceType, resource: &Resource) -> bool {
    resource_type.shared_unless.as_ref().is_none_or(|name| !is_unset(&resource.attributes()[name]))
}

fn named<'e>(managed: Managed, others: impl Iterator<Item = Managed<'e>>) -> Option<String> {
    let name = |other: Managed| {
        let place = if other.project() == managed.project() { "" } else { " in another state" };
        format!("{}{place}", other.resource().address)
    };
    Some(others.take(MOST_NAMED).map(name).collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty())
}

/// The type that manages one member of the list that a resource manages.
pub(super) fn covered_type(managed: Managed) -> Option<&'static ResourceType> {
    let (resource_type, tenant) = managed.known()?;
    let covered = std::slice::from_ref(resource_type.covers.as_ref()?);
    catalog::types(tenant.service, managed.dialect()).find(|found| found.is_one_of(covered))
}

/// The objects that a resource manages as a list.
pub(super) fn covered_family(managed: Managed) -> Option<Family> {
    let ((_, tenant), member) = (managed.known()?, covered_type(managed)?);
    Some((tenant.clone(), &member.name, member.locate_siblings(&managed.locator()?.to_attributes()).ok()?))
}

pub(super) fn owns_whole_list(resource_type: &ResourceType) -> bool {
    !resource_type.attributes.iter().any(|(_, attribute)| attribute.subset)
}
