//! Every object of a tenant or a snapshot that the catalog's searches find, and each search that failed.

use std::collections::{HashMap, HashSet};

use crate::catalog::{self, Locator, Object, ObjectKey, Reader, ResourceType};
use crate::inspect::{Inventory, Search};
use crate::state::Dialect;
use crate::tenant::{Answers, Failure, FailureKind, Halt, Tenant, gather};
use crate::value::{Value, collect_named_secrets, collect_texts};

/// It grows in rounds: [`Survey::record`] takes the results of some searches, and gives those that follow from them.
#[derive(Default)]
pub struct Survey {
    /// Each comes after its parent.
    pub(super) objects: Vec<Surveyed>,
    pub(super) failed: HashMap<SearchKey, Failure>,
    /// For each type that was searched, whether any search of it succeeded.
    was_read: HashMap<(Tenant, &'static str), bool>,
    asked: HashSet<(&'static str, Tenant, Locator)>,
    seen: HashSet<ObjectKey>,
    /// The kinds and IDs of the objects that were found under their parents' real IDs.
    unaliased: HashSet<(&'static str, String)>,
}

/// A type, in a tenant, below one of the survey's objects or at the top.
pub(super) type SearchKey = (Tenant, &'static str, Option<usize>);

/// One search, and the object that led to it.
pub struct Step {
    search: Search,
    parent: Option<usize>,
}

/// Nothing in it is masked.
pub struct Surveyed {
    pub(super) resource_type: &'static ResourceType,
    pub(super) tenant: Tenant,
    pub(super) locator: Locator,
    pub(super) parent: Option<usize>,
    /// Only those that name it, if it has a `failure`.
    pub(super) attributes: Value,
    pub(super) failure: Option<Failure>,
    secrets: Vec<String>,
}

impl Step {
    pub fn at_top(tenants: &[Tenant]) -> Vec<Self> {
        let nothing_managed = Inventory::new(Vec::new());
        let searches = tenants.iter().flat_map(|tenant| nothing_managed.searches(tenant, Dialect::Terraform));
        searches.map(|search| Self { search, parent: None }).collect()
    }

    /// Whether it costs one read for the tenant or environment, and not one for each parent.
    pub fn is_top_level(&self) -> bool {
        self.search.is_top_level()
    }

    pub fn run(&self, answers: &Answers) -> Result<Vec<Surveyed>, Halt> {
        let Search { resource_type, tenant, parent, .. } = &self.search;
        let reader = Reader { resource_type, tenant, answers };
        gather(reader.search(parent)?.into_iter().map(|listed| self.describe(&reader, listed)))
    }

    fn describe(&self, reader: &Reader, listed: Object) -> Result<Surveyed, Halt> {
        let read = reader.object(&listed.locator).and_then(|whole| {
            let whole = whole.unwrap_or_else(|| listed.clone());
            Ok((reader.project_new(&whole, &Value::Null)?, whole))
        });
        let (attributes, object, failure) = match read {
            Ok((attributes, whole)) => (attributes, whole, None),
            Err(Halt::Unreadable(failure)) => (reader.project_names(&listed)?, listed, Some(failure)),
            Err(pending) => return Err(pending),
        };
        let (mut secrets, resource_type) = (Vec::new(), reader.resource_type);
        collect_named_secrets(&object.body, &mut secrets);
        // A whole projection can fail where that of a single secret does not, and a snapshot holds the body anyway.
        let secret = crate::detail::secret_attributes(reader, &object);
        let marked = resource_type.attributes.secret_paths(&secret);
        marked.iter().filter_map(|path| path.get(&secret)).for_each(|value| collect_texts(&value, &mut secrets));
        let (tenant, parent) = (reader.tenant.clone(), self.parent);
        Ok(Surveyed { resource_type, tenant, locator: object.locator, parent, attributes, failure, secrets })
    }

    fn key(&self) -> SearchKey {
        (self.search.tenant.clone(), &self.search.resource_type.name, self.parent)
    }
}

impl Surveyed {
    pub(super) fn key(&self) -> ObjectKey {
        self.resource_type.key_of(&self.tenant, &self.locator)
    }

    /// The ID that the service gave to this object itself. An assignment has only the ID of what is assigned.
    pub(super) fn own_id(&self) -> Option<&str> {
        let name = &self.resource_type.identity.attribute;
        self.locator.get(name).filter(|_| self.resource_type.targets_of(name).is_empty())
    }

    /// The same, if no other tenant can have it too.
    pub(super) fn opaque_id(&self) -> Option<&str> {
        let service = self.tenant.service;
        self.own_id().filter(|id| service.has_opaque_ids() && catalog::looks_like_id(service, id))
    }
}

impl Survey {
    /// `results` must be in the order of the steps, so that two surveys give an object the same type.
    pub fn record(&mut self, results: Vec<(Step, Result<Vec<Surveyed>, Failure>)>) -> Vec<Step> {
        let first_new = self.objects.len();
        for (step, result) in results {
            let Search { resource_type, tenant, .. } = &step.search;
            *self.was_read.entry((tenant.clone(), &resource_type.name)).or_default() |= result.is_ok();
            match result {
                Ok(found) => found.into_iter().for_each(|object| self.add(object, step.search.has_alias())),
                Err(mut failure) => {
                    if failure.kind == FailureKind::Unavailable && resource_type.is_optional() {
                        failure.kind = FailureKind::Forbidden;
                    }
                    self.failed.insert(step.key(), failure);
                }
            }
        }
        let mut steps = Vec::new();
        for (at, Surveyed { tenant, resource_type, locator, .. }) in self.objects.iter().enumerate().skip(first_new) {
            let below = Search::under(tenant, Dialect::Terraform, resource_type, locator);
            steps.extend(below.into_iter().map(|search| Step { search, parent: Some(at) }));
        }
        steps
    }

    /// Takes out the steps that were taken before. One under an alias, such as Okta's `default` server, is put off
    /// to the end: its parent's real ID may lead to the same objects.
    pub fn next_round(&mut self, waiting: &mut Vec<Step>) -> Vec<Step> {
        let is_aliased = |step: &Step| step.search.has_alias() && step.search.tenant.service.has_opaque_ids();
        let has_others = !waiting.iter().all(is_aliased);
        let mut round: Vec<Step> = waiting.extract_if(.., |step| !has_others || !is_aliased(step)).collect();
        round.retain(|Step { search, .. }| {
            self.asked.insert((&search.resource_type.name, search.tenant.clone(), search.parent.clone()))
        });
        round
    }

    fn add(&mut self, object: Surveyed, is_aliased: bool) {
        let identity = object.opaque_id().map(|id| (object.resource_type.object.as_str(), id.to_owned()));
        let is_repeat = match identity {
            Some(identity) if is_aliased => self.unaliased.contains(&identity),
            Some(identity) => {
                self.unaliased.insert(identity);
                false
            }
            None => false,
        };
        if !is_repeat && self.seen.insert(object.key()) {
            self.objects.push(object);
        }
    }

    /// Whether every search of this step's type failed here, so that reading it elsewhere would be in vain.
    pub fn lacks(&self, step: &Step) -> bool {
        self.was_read.get(&(step.search.tenant.clone(), &step.search.resource_type.name)) == Some(&false)
    }

    pub fn object_count(&self) -> usize {
        self.objects.len()
    }

    /// Whether any search succeeded.
    pub fn is_read(&self) -> bool {
        self.was_read.values().any(|was_read| *was_read)
    }

    /// Every failure with its type, in a fixed order.
    pub fn failures(&self) -> Vec<(&'static str, &Failure)> {
        let of_objects =
            self.objects.iter().filter_map(|it| Some((it.resource_type.name.as_str(), it.failure.as_ref()?)));
        let mut failures: Vec<_> =
            self.failed.iter().map(|((_, name, _), why)| (*name, why)).chain(of_objects).collect();
        failures.sort_by_key(|(name, failure)| (*name, &failure.message));
        failures
    }

    pub fn take_secrets(&mut self) -> Vec<String> {
        self.objects.iter_mut().flat_map(|object| std::mem::take(&mut object.secrets)).collect()
    }
}
