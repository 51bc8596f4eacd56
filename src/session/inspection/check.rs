//! Reads the tenant for findings and for unmanaged objects, handing each over as soon as it is known.

use std::collections::HashSet;

use wildmatch::WildMatchPattern;

use super::Inspection;
use crate::catalog::{self, Locator};
use crate::inspect::{Finding, Managed, ProjectId, Search, Target};
use crate::live::Urgency;
use crate::state::Dialect;
use crate::tenant::{Failure, Tenant};
use crate::value::Masked;

/// Picks addresses: by a pattern where the text has a `*`, and otherwise those that contain it.
pub struct Filter(WildMatchPattern<'*', '\0'>);

/// How far to look for unmanaged objects.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// One list for each type.
    TopLevel,
    /// Also one list for each child type of each managed parent, which can be many.
    WithChildren,
}

/// A type whose unmanaged objects are not known.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unsearched {
    pub type_name: &'static str,
    pub failure: Masked<Failure>,
}

impl Filter {
    pub fn new(text: Option<&str>) -> Self {
        let text = text.unwrap_or_default();
        Self(WildMatchPattern::new(&if text.contains('*') { text.to_owned() } else { format!("*{text}*") }))
    }

    pub fn matches(&self, address: &str) -> bool {
        self.0.matches(address)
    }
}

impl Inspection<'_> {
    pub fn targets(self, filter: &Filter) -> Vec<Target> {
        let mut targets = Vec::new();
        for (project, state) in ProjectId::each(self.session.states()) {
            let chosen = state.managed().filter(|resource| filter.matches(&resource.address));
            targets.extend(chosen.map(|resource| Target { project, address: resource.address.clone() }));
        }
        targets
    }

    /// `done` gets each target's position with its finding, in the order in which the answers arrive.
    pub async fn check(self, targets: &[Target], urgency: Urgency, mut done: impl FnMut(usize, Finding) + Send) {
        let session = self.session;
        let managed =
            |(at, target): (usize, &Target)| Some((at, session.inventory().get(target.project, &target.address)?));
        let questions: Vec<(usize, Managed)> = targets.iter().enumerate().filter_map(managed).collect();
        let report = |(at, managed), outcome: Result<Finding, Failure>| {
            done(at, outcome.unwrap_or_else(|failure| self.inspector().unreadable_finding(managed, failure)));
        };
        session
            .live
            .resolve(questions, urgency, |(_, it), answers| session.inspector(answers).finding(*it), report)
            .await;
    }

    /// Objects that none of the open states holds, list by list.
    pub async fn unmanaged(self, depth: Depth, found: impl FnMut(Vec<Finding>) + Send) -> Vec<Unsearched> {
        let mut searches = self.searches();
        for tenant in self.session.tenants() {
            searches.extend(self.searches_in_containers(&tenant).await);
        }
        searches.retain(|search| depth == Depth::WithChildren || search.is_top_level());
        self.search(searches, Urgency::Normal, found).await
    }

    /// The unmanaged objects directly below these.
    pub async fn children_of(self, parents: &[Finding]) -> (Vec<Finding>, Vec<Unsearched>) {
        let searches = parents.iter().flat_map(|parent| self.inspector().searches_below(parent)).collect();
        let mut children = Vec::new();
        let unsearched = self.search(searches, Urgency::First, |found| children.extend(found)).await;
        (children, unsearched)
    }

    /// How many lists a search below every managed parent reads.
    pub fn child_search_count(self) -> usize {
        self.searches().iter().filter(|search| !search.is_top_level()).count()
    }

    /// Unmanaged objects are given the type names of the first state's format.
    fn dialect(self) -> Dialect {
        self.session.states().first().map_or(Dialect::Terraform, |state| state.dialect())
    }

    pub(super) fn searches(self) -> Vec<Search> {
        self.session
            .tenants()
            .iter()
            .flat_map(|tenant| self.session.inventory().searches(tenant, self.dialect()))
            .collect()
    }

    /// An object that two types both list is given once.
    async fn search(
        self,
        searches: Vec<Search>,
        urgency: Urgency,
        mut found: impl FnMut(Vec<Finding>) + Send,
    ) -> Vec<Unsearched> {
        let (session, mut seen, mut unsearched) = (self.session, HashSet::new(), Vec::<Unsearched>::new());
        let report = |search: Search, outcome: Result<Vec<_>, Failure>| match outcome {
            Ok(objects) => {
                found(objects.into_iter().filter_map(|(key, finding)| seen.insert(key).then_some(finding)).collect())
            }
            Err(failure) if unsearched.iter().all(|known| known.type_name != search.resource_type.name) => {
                unsearched.push(Unsearched {
                    type_name: &search.resource_type.name,
                    failure: session.secrets().mask(failure),
                });
            }
            Err(_) => {}
        };
        session
            .live
            .resolve(searches, urgency, |search, answers| session.inspector(answers).unmanaged(search), report)
            .await;
        unsearched.sort_by_key(|skipped| skipped.type_name);
        unsearched
    }

    /// Where no state names one of the service's environments, every one that the credentials can see is searched.
    async fn searches_in_containers(self, tenant: &Tenant) -> Vec<Search> {
        let (inventory, dialect) = (self.session.inventory(), self.dialect());
        let container = catalog::types(tenant.service, dialect).iter().find(|found| found.is_container());
        let (Some(container), false) = (container, inventory.tenants().contains(tenant)) else { return Vec::new() };
        // The search of the container's own list reports a failure, so it need not be reported here.
        let objects = self.session.ask(|it| it.reader(container, tenant).objects_under(&Locator::default())).await;
        let objects = objects.ok().flatten().unwrap_or_default();
        objects
            .iter()
            .flat_map(|object| inventory.searches_under(tenant, dialect, container, &object.locator))
            .collect()
    }
}
