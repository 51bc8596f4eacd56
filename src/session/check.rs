//! Reads the tenant for findings and for unmanaged objects, handing each over as soon as it is known.

use std::collections::HashSet;

use wildmatch::WildMatchPattern;

use super::Session;
use crate::catalog;
use crate::inspect::{Finding, Managed, Search, WrongTenant};
use crate::live::Urgency;
use crate::state::Dialect;
use crate::tenant::{Failure, Tenant};

/// Enough IDs to tell one tenant from another, at the cost of a few requests.
const PROBED: usize = 10;

/// A managed resource in one of the open states.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Target {
    pub project: usize,
    pub address: String,
}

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
    pub failure: Failure,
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

impl Session {
    pub fn targets(&self, filter: &Filter) -> Vec<Target> {
        let in_project = |(project, state): (usize, &std::sync::Arc<crate::state::State>)| {
            let chosen = state.managed().filter(|resource| filter.matches(&resource.address));
            chosen.map(|resource| Target { project, address: resource.address.to_string() }).collect::<Vec<_>>()
        };
        self.states().iter().enumerate().flat_map(in_project).collect()
    }

    /// `done` gets each target's position with its finding, in the order in which the answers arrive.
    pub async fn check(&self, targets: &[Target], urgency: Urgency, mut done: impl FnMut(usize, Finding) + Send) {
        let held = |(at, target): (usize, &Target)| Some((at, self.inventory().get(target.project, &target.address)?));
        let questions: Vec<(usize, Managed)> = targets.iter().enumerate().filter_map(held).collect();
        let report = |(at, held), outcome: Result<Finding, Failure>| {
            let finding = outcome.unwrap_or_else(|failure| {
                let inspector = self.inspector(self.live.answers());
                let mut finding = inspector.unread_finding(held);
                inspector.mark_unreadable(&mut finding, failure);
                finding
            });
            done(at, finding);
        };
        self.live
            .resolve(questions, urgency, |(_, held), answers| self.inspector(answers).finding(*held), report)
            .await;
    }

    /// Objects that none of the open states holds, list by list.
    pub async fn unmanaged(&self, depth: Depth, mut found: impl FnMut(Vec<Finding>) + Send) -> Vec<Unsearched> {
        let dialect = self.states().first().map_or(Dialect::Terraform, |state| state.dialect());
        let mut searches = Vec::new();
        for tenant in self.tenants() {
            searches.extend(self.inventory().searches(&tenant, dialect));
            searches.extend(self.searches_in_containers(&tenant, dialect).await);
        }
        searches.retain(|search| depth == Depth::WithChildren || search.is_top_level());
        self.search(searches, Urgency::Normal, &mut found).await
    }

    /// Runs these searches. An object that two types both list is given once.
    pub async fn search(
        &self,
        searches: Vec<Search>,
        urgency: Urgency,
        mut found: impl FnMut(Vec<Finding>) + Send,
    ) -> Vec<Unsearched> {
        let (mut seen, mut unsearched) = (HashSet::new(), Vec::<Unsearched>::new());
        let report = |search: Search, outcome: Result<Vec<_>, Failure>| match outcome {
            Ok(objects) => {
                found(objects.into_iter().filter_map(|(key, finding)| seen.insert(key).then_some(finding)).collect())
            }
            Err(failure) if unsearched.iter().all(|known| known.type_name != search.resource_type.name) => {
                unsearched.push(Unsearched { type_name: &search.resource_type.name, failure });
            }
            Err(_) => {}
        };
        self.live.resolve(searches, urgency, |search, answers| self.inspector(answers).unmanaged(search), report).await;
        unsearched.sort_by_key(|skipped| skipped.type_name);
        unsearched
    }

    /// Where no state names one of the service's environments, every one that the credentials can see is searched.
    async fn searches_in_containers(&self, tenant: &Tenant, dialect: Dialect) -> Vec<Search> {
        let container = catalog::types(tenant.service, dialect).iter().find(|found| found.is_container());
        let Some(container) = container.filter(|_| !self.inventory().tenants().contains(tenant)) else {
            return Vec::new();
        };
        let objects =
            self.ask(|inspector| inspector.reader(container, tenant).objects_under(&catalog::Locator::default())).await;
        let objects = objects.ok().flatten().unwrap_or_default();
        objects
            .iter()
            .flat_map(|object| self.inventory().searches_under(tenant, dialect, container, &object.locator))
            .collect()
    }

    /// Looks up a few IDs from across the states, to see whether the credentials are for another tenant.
    pub async fn probe_tenants(&self) -> Vec<WrongTenant> {
        let mut verdicts = Vec::new();
        for tenant in self.inventory().tenants() {
            let is_evidence = |held: &Managed| {
                held.known().is_some_and(|(_, own)| *own == tenant)
                    && held.own_id().is_some_and(|id| catalog::looks_like_id(tenant.service, id))
            };
            let all: Vec<Managed> = self.inventory().managed().filter(is_evidence).collect();
            let sample = all.iter().step_by(all.len().div_ceil(PROBED).max(1)).copied().collect();
            let (mut found, mut lost) = (0, 0);
            let count = |_, is_gone: Result<bool, Failure>| match is_gone {
                Ok(true) => lost += 1,
                Ok(false) => found += 1,
                Err(_) => {}
            };
            self.live
                .resolve(
                    sample,
                    Urgency::First,
                    |held: &Managed, answers| self.inspector(answers).is_gone(*held),
                    count,
                )
                .await;
            verdicts.extend(WrongTenant::judge(&tenant, found, lost));
        }
        verdicts
    }
}
