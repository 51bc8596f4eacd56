//! statemend's own read of the objects that a plan changes, to set beside what the provider read.

use std::collections::HashMap;

use super::losses::lost_members;
use super::{Cause, Explained, Explanation, Plan, ResourceChange, unknown};
use crate::catalog::{self, Reader};
use crate::diff::{self, Sides};
use crate::inspect::{Inspector, ProjectId};
use crate::state::{Address, Provider};
use crate::tenant::{Failure, FailureKind, Halt, Tenant, gather};
use crate::value::{Path, Value, is_empty};

/// Each name can cost a request, and a warning shows no more than this many.
pub(super) const MAX_NAMED: usize = 20;

/// Nothing in it is masked.
#[derive(Default)]
pub struct Readings {
    pub(super) objects: HashMap<Address, Result<Reading, Failure>>,
    /// The names of the members that the plan removes, by ID.
    pub(super) names: HashMap<String, String>,
    /// The priorities that the service only renumbered, which takes the object's siblings to see.
    pub(super) renumbered: HashMap<Address, diff::Change>,
}

/// A projection follows the attributes that it is made for, so the object is projected for both sides of the change.
pub(super) struct Reading {
    pub as_planned: Value,
    pub as_stored: Value,
    /// The planned values that the tenant does not reveal.
    pub unrevealed: Vec<Path>,
}

impl Readings {
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    /// Reads the object of each change whose cause the tenant may correct. The only error is [`Halt::Pending`].
    pub fn take(inspector: Inspector, project: ProjectId, plan: &Plan, offline: &Explanation) -> Result<Self, Halt> {
        let is_open = |explained: &&Explained| {
            let is_settled = |cause| matches!(cause, Cause::Noise | Cause::UnknownValue);
            explained.cause != Cause::Tainted && !explained.differences.iter().all(|it| is_settled(it.origin.cause()))
        };
        let read = |explained: &Explained| {
            let mut one = Self::default();
            let Some(change) = plan.change(&explained.address) else { return Ok(one) };
            let (Some(known), Some(tenant)) = (change.resource_type, tenant_of(inspector, project, plan, change))
            else {
                return Ok(one);
            };
            match reading(&inspector.reader(known, &tenant), change) {
                Ok(None) => return Ok(one),
                // Reports say once, not for each change, that there are no credentials.
                Err(Halt::Unreadable(failure)) if failure.kind == FailureKind::NotConnected => return Ok(one),
                Ok(Some(reading)) => one.objects.insert(change.address.clone(), Ok(reading)),
                Err(Halt::Unreadable(failure)) => one.objects.insert(change.address.clone(), Err(failure)),
                Err(pending) => return Err(pending),
            };
            one.names = names(inspector, project, change, explained)?;
            one.renumbered.extend(renumbering(inspector, project, change)?.map(|it| (change.address.clone(), it)));
            Ok(one)
        };
        let mut all = Self::default();
        for one in gather(offline.changes.iter().filter(is_open).map(read))? {
            all.objects.extend(one.objects);
            all.names.extend(one.names);
            all.renumbered.extend(one.renumbered);
        }
        Ok(all)
    }
}

fn reading(reader: &Reader, change: &ResourceChange) -> Result<Option<Reading>, Halt> {
    let (known, planned) = (reader.resource_type, unknown::filled_from(change, &change.before));
    // An import may have left out an attribute that locates the object.
    let mut locating = change.before.clone();
    if known.locate(&locating).is_err()
        && let Some(members) = locating.as_object_mut()
    {
        for name in known.locating.iter().filter(|name| is_empty(&change.before[name])) {
            members.insert(name.clone(), planned[name].clone());
        }
    }
    let Ok(locator) = known.locate(&locating) else { return Ok(None) };
    let Some(object) = reader.object(&locator)? else { return Ok(None) };
    let (as_planned, as_stored) = (reader.project(&object, &planned)?, reader.project(&object, &change.before)?);
    let unrevealed = diff::compare(Sides::PLAN_LIVE, Some(&known.attributes), &planned, &as_planned).unchecked;
    Ok(Some(Reading { as_planned, as_stored, unrevealed }))
}

fn renumbering(
    inspector: Inspector,
    project: ProjectId,
    change: &ResourceChange,
) -> Result<Option<diff::Change>, Halt> {
    let mut attributes = change.catalog_attributes().into_iter().flat_map(|all| all.iter());
    let rank = attributes.find(|(name, attribute)| attribute.rank && change.before[*name] != change.after[*name]);
    let (Some((name, _)), Some(managed)) = (rank, inspector.inventory.get(project, &change.address)) else {
        return Ok(None);
    };
    let changes = match inspector.examine(managed) {
        Ok(examined) => examined.map(|it| it.comparison.changes).unwrap_or_default(),
        Err(Halt::Unreadable(_)) => Vec::new(),
        Err(pending) => return Err(pending),
    };
    Ok(changes.into_iter().find(|it| it.kind == diff::ChangeKind::Noise && it.path == Path::name(name.as_str())))
}

fn names(
    inspector: Inspector,
    project: ProjectId,
    change: &ResourceChange,
    explained: &Explained,
) -> Result<HashMap<String, String>, Halt> {
    let Some(managed) = inspector.inventory.get(project, &change.address) else { return Ok(HashMap::new()) };
    let losses = lost_members(change, &explained.differences);
    let members = losses.iter().flat_map(|loss| loss.ids.iter().take(MAX_NAMED).map(|id| (id, loss.targets)));
    let named = gather(members.map(|(id, targets)| {
        Ok(inspector.look_up(managed, targets, id)?.name().map(|name| (id.clone(), name.to_owned())))
    }))?;
    Ok(named.into_iter().flatten().collect())
}

/// The tenant in which a change happens. `None` for a type that the catalog does not know.
pub(super) fn tenant_of(
    inspector: Inspector,
    project: ProjectId,
    plan: &Plan,
    change: &ResourceChange,
) -> Option<Tenant> {
    let (service, alias) = (change.resource_type?.service, plan.provider_alias(&change.address).map(str::to_owned));
    let Some(state) = project.within(inspector.inventory.states()) else { return Some(Tenant { service, alias }) };
    let package = service.provider();
    let provider = match state.get(&change.address) {
        Some(stored) => Provider::clone(&stored.provider),
        None if alias.is_some() => Provider { package: package.to_owned(), alias, ..Provider::default() },
        None => {
            let usual = state.provider_for(&change.address, package, &catalog::provider_source(service)).ok()?;
            if change.address.starts_with("module.") {
                Provider::clone(&usual)
            } else {
                Provider { package: package.to_owned(), ..Provider::default() }
            }
        }
    };
    Some(inspector.inventory.tenant_of(project, service, &provider))
}
