//! Every managed object of the open states, indexed by what it is bound to.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::candidates::{KeyIndex, Match};
use super::unmanaged::Covered;
use super::{ProjectId, Target};
use crate::catalog::pulumi::Release;
use crate::catalog::{self, Locator, ObjectKey, OwnedIds, ResourceType};
use crate::diff::Ranking;
use crate::state::{Address, Dialect, Provider, Resource, Role, State};
use crate::tenant::{Answers, Halt, Service, Tenant};

/// Objects of one type under one parent.
pub(super) type Family = (Tenant, &'static str, Locator);

/// Indexes the managed resources of all open states. It also caches results that depend on a tenant's answers, which
/// [`Inventory::follow`] drops when those are replaced.
pub struct Inventory {
    states: Vec<Arc<State>>,
    /// For each project, the providers that its resources use.
    providers: Vec<Vec<Arc<Provider>>>,
    /// For each project, the release of each service's provider that its lock file names.
    locked: Vec<HashMap<Service, Release>>,
    entries: Vec<Binding>,
    /// For each project.
    by_address: Vec<HashMap<Address, usize>>,
    answers_generation: AtomicU64,
    by_key: HashMap<ObjectKey, Vec<usize>>,
    /// Those of `by_key` that claim the whole object, and not only their own members of it.
    owners: HashMap<ObjectKey, Vec<usize>>,
    by_id: HashMap<String, Vec<usize>>,
    /// For an ID that several resources have, the first of each type and tenant. Thousands of memberships may have
    /// their group's ID.
    kinds_by_id: HashMap<String, Vec<usize>>,
    by_family: HashMap<Family, Vec<usize>>,
    by_block: OnceLock<HashMap<String, Vec<usize>>>,
    pub(super) matches: Memo<usize, Arc<Vec<Match>>>,
    pub(super) key_indexes: Memo<Family, Option<Arc<KeyIndex>>>,
    pub(super) rivals: Memo<Family, Arc<HashMap<super::NaturalKey, Vec<usize>>>>,
    pub(super) rankings: Memo<Family, Ranking>,
    pub(super) covered: OnceLock<Covered>,
    /// By the path of the owner's list, and the reason that it gives.
    pub(super) owned: Memo<(Tenant, String, &'static str), Arc<OwnedIds>>,
}

struct Binding {
    project: ProjectId,
    object: usize,
    known: Option<(&'static ResourceType, Tenant)>,
    locator: Option<Locator>,
    has_deposed: bool,
}

/// A managed object in one of the states.
#[derive(Clone, Copy)]
pub struct Managed<'e> {
    pub inventory: &'e Inventory,
    pub(super) at: usize,
    copy: Option<&'e Resource>,
}

/// Caches a result that many resources need.
pub(super) struct Memo<K, V>(Mutex<HashMap<K, V>>);

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn clear(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }

    pub fn get_or(&self, key: K, work: impl FnOnce() -> Result<V, Halt>) -> Result<V, Halt> {
        if let Some(known) = self.0.lock().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return Ok(known.clone());
        }
        let value = work()?;
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(key, value.clone());
        Ok(value)
    }
}

impl Inventory {
    pub fn new(states: Vec<Arc<State>>) -> Self {
        let mut inventory = Self {
            states: Vec::new(),
            locked: Vec::new(),
            entries: Vec::new(),
            providers: states.iter().map(|state| providers_of(state)).collect(),
            by_address: vec![HashMap::new(); states.len()],
            answers_generation: AtomicU64::new(0),
            by_key: HashMap::new(),
            owners: HashMap::new(),
            by_id: HashMap::new(),
            kinds_by_id: HashMap::new(),
            by_family: HashMap::new(),
            by_block: OnceLock::new(),
            matches: Memo::new(),
            key_indexes: Memo::new(),
            rivals: Memo::new(),
            rankings: Memo::new(),
            covered: OnceLock::new(),
            owned: Memo::new(),
        };
        for (project, state) in ProjectId::each(&states) {
            let deposed: HashSet<&str> =
                state.objects().iter().filter(|it| it.deposed.is_some()).map(|it| it.address.as_str()).collect();
            for (object, resource) in state.objects().iter().enumerate().filter(|(_, it)| it.role == Role::Managed) {
                let resource = &resource.passing_copy();
                let resource_type = catalog::type_of(resource).ok();
                let known =
                    resource_type.map(|found| (found, inventory.tenant_of(project, found.service, &resource.provider)));
                let locator = resource_type.and_then(|found| found.locate(resource.attributes()).ok());
                let has_deposed = deposed.contains(resource.address.as_str());
                inventory.add(resource, Binding { project, object, known, locator, has_deposed });
            }
        }
        Self { states, kinds_by_id: inventory.first_of_each_kind(), ..inventory }
    }

    fn first_of_each_kind(&self) -> HashMap<String, Vec<usize>> {
        let firsts = |positions: &[usize]| {
            let mut seen = HashSet::new();
            let kind = |at: usize| self.at(at).known().map(|(found, tenant)| (&found.name, tenant));
            positions.iter().copied().filter(|at| seen.insert(kind(*at))).collect()
        };
        let shared = self.by_id.iter().filter(|(_, positions)| positions.len() > 1);
        shared.map(|(id, positions)| (id.clone(), firsts(positions))).collect()
    }

    pub fn with_locked_releases(self, locked: Vec<HashMap<Service, Release>>) -> Self {
        Self { locked, ..self }
    }

    fn add(&mut self, resource: &Resource, entry: Binding) {
        let at = self.entries.len();
        if let (Some((resource_type, tenant)), Some(locator)) = (&entry.known, &entry.locator) {
            let key = resource_type.key_of(tenant, locator);
            if resource_type.shared_unless.is_some() && super::conflicts::claims_all(resource_type, resource) {
                self.owners.entry(key.clone()).or_default().push(at);
            }
            self.by_key.entry(key).or_default().push(at);
            if resource.deposed.is_none() {
                let id = locator.get(&resource_type.identity.attribute);
                id.into_iter().for_each(|id| self.by_id.entry(id.to_owned()).or_default().push(at));
                if let Ok(parent) = resource_type.locate_siblings(&locator.to_attributes()) {
                    self.by_family.entry((tenant.clone(), &resource_type.name, parent)).or_default().push(at);
                }
            }
        }
        if resource.deposed.is_none() {
            self.by_address[entry.project].insert(resource.address.clone(), at);
        }
        self.entries.push(entry);
    }

    /// Drops the cached candidates and rankings if the tenant has been read afresh since they were found.
    pub fn follow(&self, answers: &Answers) {
        let generation = answers.generation();
        if self.answers_generation.swap(generation, Ordering::Relaxed) != generation {
            self.matches.clear();
            self.key_indexes.clear();
            self.rankings.clear();
            self.owned.clear();
        }
    }

    /// The inventory as it would be with another state in one project.
    pub fn with_state(&self, project: ProjectId, state: Arc<State>) -> Self {
        let mut states = self.states.clone();
        states[project] = state;
        Self::new(states)
    }

    pub fn states(&self) -> &[Arc<State>] {
        &self.states
    }

    /// The current object at each address.
    pub fn managed(&self) -> impl Iterator<Item = Managed<'_>> {
        (0..self.entries.len()).map(|at| self.at(at)).filter(|managed| managed.resource().deposed.is_none())
    }

    pub fn get(&self, project: ProjectId, address: &str) -> Option<Managed<'_>> {
        project.within(&self.by_address)?.get(address).map(|at| self.at(*at))
    }

    pub(super) fn at(&self, at: usize) -> Managed<'_> {
        Managed { inventory: self, at, copy: None }
    }

    /// The tenant that a resource of this state would use with this provider.
    pub fn tenant_of(&self, project: ProjectId, service: Service, provider: &Provider) -> Tenant {
        tenant_among(&self.providers[project], service, provider)
    }

    /// The same for any provider, or `None` if it is not one of the services'.
    pub fn tenant_using(&self, project: ProjectId, provider: &Provider) -> Option<Tenant> {
        Some(self.tenant_of(project, Service::of_provider(&provider.package)?, provider))
    }

    /// The tenants that the states use.
    pub fn tenants(&self) -> Vec<Tenant> {
        let used: std::collections::BTreeSet<&Tenant> =
            self.entries.iter().filter_map(|entry| Some(&entry.known.as_ref()?.1)).collect();
        used.into_iter().cloned().collect()
    }

    /// Whatever is bound to an object, deposed objects included.
    pub fn holders(&self, key: &ObjectKey) -> impl Iterator<Item = Managed<'_>> + use<'_> {
        self.several(self.by_key.get(key))
    }

    /// For a type whose resources may share an object, those that claim all of it.
    pub(super) fn owners(&self, key: &ObjectKey) -> impl Iterator<Item = Managed<'_>> + use<'_> {
        self.several(self.owners.get(key))
    }

    /// The resource with this ID, if it is of one of the `targets` types.
    pub fn target(&self, tenant: &Tenant, targets: &[String], id: &str) -> Option<Managed<'_>> {
        self.several(self.kinds_by_id.get(id).or_else(|| self.by_id.get(id)))
            .find(|managed| managed.known().is_some_and(|(found, own)| own == tenant && found.is_one_of(targets)))
    }

    pub fn with_id(&self, id: &str) -> impl Iterator<Item = Managed<'_>> + use<'_> {
        self.several(self.by_id.get(id))
    }

    pub(super) fn family(&self, family: &Family) -> impl Iterator<Item = Managed<'_>> + use<'_> {
        self.several(self.by_family.get(family))
    }

    /// The instances of what a `dependencies` entry names.
    pub(super) fn in_block(&self, block: &str) -> impl Iterator<Item = Managed<'_>> + use<'_> {
        let by_block = self.by_block.get_or_init(|| {
            let mut by_block: HashMap<String, Vec<usize>> = HashMap::new();
            for managed in self.managed() {
                let address = &managed.resource().address;
                let block =
                    address.terraform().map_or_else(|_| address.to_string(), |parsed| parsed.block().to_string());
                by_block.entry(block).or_default().push(managed.at);
            }
            by_block
        });
        self.several(by_block.get(block))
    }

    fn several<'e>(&'e self, positions: Option<&'e Vec<usize>>) -> impl Iterator<Item = Managed<'e>> + use<'e> {
        positions.into_iter().flatten().map(|at| self.at(*at))
    }
}

/// The tenant of one of a state's providers. One that is configured inside a module may be for another organisation,
/// unless the state has no other.
pub fn tenant_among(providers: &[Arc<Provider>], service: Service, provider: &Provider) -> Tenant {
    let is_rival = |other: &Arc<Provider>| other.package == provider.package && other.module != provider.module;
    let mut parts: Vec<&str> = Vec::new();
    if providers.iter().any(is_rival) {
        parts.extend(provider.module.as_deref());
    }
    parts.extend(provider.alias.as_deref());
    Tenant { service, alias: if parts.is_empty() { None } else { Some(parts.join(".")) } }
}

pub fn providers_of(state: &State) -> Vec<Arc<Provider>> {
    let managed = state.objects().iter().filter(|object| object.role == Role::Managed);
    let mut providers: Vec<&Arc<Provider>> = managed.map(|object| &object.provider).collect();
    providers.dedup_by(|one, other| Arc::ptr_eq(one, other));
    providers.into_iter().collect::<HashSet<_>>().into_iter().cloned().collect()
}

impl<'e> Managed<'e> {
    pub fn project(self) -> ProjectId {
        self.entry().project
    }

    pub fn target(self) -> Target {
        Target { project: self.project(), address: self.resource().address.clone() }
    }

    pub fn dialect(self) -> Dialect {
        self.inventory.states[self.project()].dialect()
    }

    pub fn resource(self) -> &'e Resource {
        self.copy.unwrap_or_else(|| &self.inventory.states[self.project()].objects()[self.entry().object])
    }

    /// Does the work on a [`Resource::passing_copy`].
    pub fn in_passing<T>(self, work: impl FnOnce(Managed) -> T) -> T {
        work(Managed { copy: Some(&self.resource().passing_copy()), ..self })
    }

    /// Its type and tenant, if the catalog knows the type.
    pub fn known(self) -> Option<(&'static ResourceType, &'e Tenant)> {
        self.entry().known.as_ref().map(|(resource_type, tenant)| (*resource_type, tenant))
    }

    /// Why it cannot be read although the catalog has a type of that name.
    pub fn why_unsupported(self) -> Option<String> {
        if self.known().is_none()
            && let Some(action) = catalog::one_off_of(self.resource())
        {
            return Some(format!("it is a one-off action: it {}, and leaves nothing to read", action.does));
        }
        catalog::find(&self.resource().type_name)?;
        self.known().is_none().then(|| catalog::type_of(self.resource()).err())?.map(|why| why.to_string())
    }

    /// Its provider's release, where the stack, the entry or the project's lock file says.
    pub fn release(self) -> Option<Release> {
        match self.inventory.states[self.project()].stack() {
            Some(stack) => Release::parse(stack.version_of(&self.resource().provider)?),
            // Only releases before 1.0 gave an `id` to a type that has none.
            None if !self.known()?.0.has_id() && self.resource().id().is_some() => Release::parse("0.0.0"),
            None => self.project().within(&self.inventory.locked)?.get(&self.known()?.0.service).copied(),
        }
    }

    pub fn locator(self) -> Option<&'e Locator> {
        self.entry().locator.as_ref()
    }

    /// The service's own ID for the object.
    pub fn own_id(self) -> Option<&'e str> {
        self.locator()?.get(&self.known()?.0.identity.attribute)
    }

    pub fn key(self) -> Option<ObjectKey> {
        let (resource_type, tenant) = self.known()?;
        Some(resource_type.key_of(tenant, self.locator()?))
    }

    pub fn is(self, other: Managed) -> bool {
        self.at == other.at
    }

    pub(super) fn family(self) -> Option<Family> {
        let (resource_type, tenant) = self.known()?;
        Some((
            tenant.clone(),
            &resource_type.name,
            resource_type.locate_siblings(&self.locator()?.to_attributes()).ok()?,
        ))
    }

    pub(super) fn has_deposed(self) -> bool {
        self.entry().has_deposed
    }

    fn entry(self) -> &'e Binding {
        &self.inventory.entries[self.at]
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn among_resources_that_share_an_id_each_type_and_tenant_is_found() {
        let entry = |type_name: &str, name: &str, alias: &str| {
            let instances = json!([{"schema_version": 0, "attributes": {"id": "00g1", "group_id": "00g1"}}]);
            let provider = format!("provider[\"registry.terraform.io/okta/okta\"]{alias}");
            json!({"mode": "managed", "type": type_name, "name": name, "provider": provider, "instances": instances})
        };
        let members = ["a", "b"].map(|name| entry("okta_group_memberships", name, ""));
        let groups = [entry("okta_group", "eu", ".eu"), entry("okta_group", "main", "")];
        let state = json!({"version": 4, "resources": ([members, groups].concat())});
        let inventory = Inventory::new(vec![Arc::new(State::parse(state.to_string()).unwrap())]);
        let found = |type_name: &str, alias: Option<&str>| {
            let tenant = Tenant { service: Service::Okta, alias: alias.map(str::to_owned) };
            inventory.target(&tenant, &[type_name.to_owned()], "00g1").map(|it| it.resource().address.as_str())
        };
        assert_eq!(found("okta_group", None), Some("okta_group.main"));
        assert_eq!(found("okta_group", Some("eu")), Some("okta_group.eu"));
        assert_eq!(found("okta_group_memberships", None), Some("okta_group_memberships.a"));
        assert_eq!(found("okta_user", None), None);
    }
}
