//! Walks a tenant for the objects that no open state holds: each type, and then what lies below each object found.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Inspection;
use crate::catalog::{self, Locator, NotSearched, ObjectKey, ResourceType};
use crate::hint::{Hint, Notice};
use crate::inspect::{Exemption, Finding, Handle, Search, Searched};
use crate::live::Urgency;
use crate::state::Dialect;
use crate::tenant::{Failure, FailureKind, Tenant};
use crate::value::Masked;

/// A check looks for one type below at most this many unmanaged parents. A tenant may have a million users.
const MOST_UNMANAGED_PARENTS: usize = 200;

/// What nobody asked for is looked for below at most this many managed parents of a type.
const MOST_UNASKED_PARENTS: usize = 500;

/// How far to look for unmanaged objects.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// One list for each type.
    TopLevel,
    /// As `WithChildren`, but not below very many managed parents either.
    Unasked,
    /// Also below every managed parent, and below the unmanaged ones unless they are very many.
    WithChildren,
    /// Below every object, whatever that costs.
    Everything,
}

/// A type whose unmanaged objects are not all known. Where that is no fault, the failure's kind is `Forbidden`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unsearched {
    pub type_name: &'static str,
    pub failure: Masked<Failure>,
}

/// What a walk gives besides the unmanaged objects.
#[derive(Default)]
pub(in crate::session) struct Walked {
    pub unsearched: Vec<Unsearched>,
    /// How many objects of each type were left out, for each reason.
    pub left_out: BTreeMap<(&'static str, &'static str), usize>,
}

#[derive(Default)]
struct Walk {
    walked: Walked,
    searched: HashSet<(&'static str, Tenant, Locator)>,
    seen: HashSet<ObjectKey>,
    /// For each object with an ID of its own, whether it was found under a parent's alias.
    aliased: HashMap<(Tenant, &'static str, String), bool>,
    /// The searches below what the last round found.
    below: Vec<Search>,
}

impl Walk {
    /// Whether the object is new. Another type, or its parent's other name, may have led to it before.
    fn is_new(&mut self, search: &Search, key: ObjectKey) -> bool {
        if let Some(id) = key.path.last().filter(|id| catalog::looks_like_id(key.tenant.service, id)) {
            let earlier = self.aliased.insert((key.tenant.clone(), key.object, id.clone()), search.has_alias());
            if earlier.is_some_and(|was_aliased| was_aliased != search.has_alias()) {
                return false;
            }
        }
        self.seen.insert(key)
    }

    fn record(&mut self, search: &Search, searched: Searched) -> Vec<Finding> {
        let Search { resource_type, dialect, tenant, .. } = search;
        let under = |locator: &Locator| Search::under(tenant, *dialect, resource_type, locator);
        for (locator, why) in searched.left_out {
            *self.walked.left_out.entry((&resource_type.name, why)).or_default() += 1;
            self.below.extend(under(&locator).into_iter().filter(|it| it.resource_type.adoption().below_owned));
        }
        let mut found = Vec::new();
        for (key, finding) in searched.unmanaged {
            if !self.is_new(search, key) {
                continue;
            }
            if let Handle::Unmanaged(object) = &finding.handle
                && !(finding.builtin && resource_type.adoption().owns_children)
            {
                self.below.extend(under(&object.locator));
            }
            found.push(finding);
        }
        found
    }

    /// A type is reported once, and a fault in preference to a refusal.
    fn skip(&mut self, type_name: &'static str, failure: Masked<Failure>) {
        match self.walked.unsearched.iter_mut().find(|known| known.type_name == type_name) {
            Some(known) if failure.kind != FailureKind::Forbidden => known.failure = failure,
            Some(_) => {}
            None => self.walked.unsearched.push(Unsearched { type_name, failure }),
        }
    }

    fn is_unasked(&self, search: &Search) -> bool {
        !self.searched.contains(&(&search.resource_type.name, search.tenant.clone(), search.parent.clone()))
    }
}

impl Inspection<'_> {
    /// Objects that none of the open states holds, list by list.
    pub async fn unmanaged(self, depth: Depth, found: impl FnMut(Vec<Finding>) + Send) -> Vec<Unsearched> {
        self.walk(&self.session.tenants(), depth, |_| true, found).await.unsearched
    }

    /// The unmanaged objects directly below these.
    pub async fn children_of(self, parents: &[Finding]) -> (Vec<Finding>, Vec<Unsearched>) {
        let searches = parents.iter().flat_map(|parent| self.inspector().searches_below(parent)).collect();
        let (mut walk, mut children) = (Walk::default(), Vec::new());
        self.search(&mut walk, searches, Urgency::First, |found| children.extend(found)).await;
        (children, walk.walked.unsearched)
    }

    /// How many lists a search below every managed parent reads.
    pub fn child_search_count(self) -> usize {
        self.searches().iter().filter(|search| !search.is_top_level()).count()
    }

    /// The types that are never searched, each with the reason. Those whose objects are found as another type are
    /// listed only on request.
    pub fn never_searched(self, with_other_forms: bool) -> Vec<(String, Notice)> {
        self.never_searched_in(&self.session.tenants(), with_other_forms)
    }

    pub(in crate::session) fn never_searched_in(
        self,
        tenants: &[Tenant],
        with_other_forms: bool,
    ) -> Vec<(String, Notice)> {
        let mut services: Vec<_> = tenants.iter().map(|tenant| tenant.service).collect();
        services.dedup();
        let types = services.into_iter().flat_map(|service| catalog::types(service, self.dialect()));
        let reasons = types.filter_map(|found| Some((found, found.why_not_searched()?)));
        let wanted = reasons.filter(|(_, why)| with_other_forms || !matches!(why, NotSearched::Instead(_)));
        wanted.map(|(found, why)| (found.name.clone(), why.to_string().into())).collect()
    }

    /// Unmanaged objects are given the type names of the first state's format.
    fn dialect(self) -> Dialect {
        self.session.states().first().map_or(Dialect::Terraform, |state| state.dialect())
    }

    pub(super) fn searches(self) -> Vec<Search> {
        self.searches_in(&self.session.tenants())
    }

    fn searches_in(self, tenants: &[Tenant]) -> Vec<Search> {
        tenants.iter().flat_map(|tenant| self.session.inventory().searches(tenant, self.dialect())).collect()
    }

    /// Only the types that are `wanted` are looked for.
    pub(in crate::session) async fn walk(
        self,
        tenants: &[Tenant],
        depth: Depth,
        wanted: impl Fn(&'static ResourceType) -> bool + Send,
        mut found: impl FnMut(Vec<Finding>) + Send,
    ) -> Walked {
        let (mut walk, mut searches) = (Walk::default(), self.searches_in(tenants));
        if depth == Depth::Unasked {
            self.drop_numerous(&mut walk, &mut searches);
        }
        while !searches.is_empty() {
            searches.retain(|it| wanted(it.resource_type) && (depth != Depth::TopLevel || it.is_top_level()));
            self.search(&mut walk, searches, Urgency::Normal, &mut found).await;
            searches = std::mem::take(&mut walk.below);
            searches.retain(|search| walk.is_unasked(search));
            if depth != Depth::Everything {
                self.drop_costly(&mut walk, &mut searches, depth);
            }
        }
        walk.walked.unsearched.sort_by_key(|skipped| skipped.type_name);
        walk.walked
    }

    /// A type that the service can list without its parents loses nothing by this, and is not reported.
    fn drop_numerous(self, walk: &mut Walk, searches: &mut Vec<Search>) {
        let has_parent = |search: &Search| search.parent.iter().next().is_some();
        let mut counts: HashMap<&'static str, (usize, bool)> = HashMap::new();
        for search in searches.iter() {
            let (parents, is_listed) = counts.entry(&search.resource_type.name).or_default();
            if has_parent(search) { *parents += 1 } else { *is_listed = true }
        }
        counts.retain(|_, (parents, _)| *parents > MOST_UNASKED_PARENTS);
        searches.retain(|search| !has_parent(search) || !counts.contains_key(search.resource_type.name.as_str()));
        for (type_name, (parents, _)) in counts.into_iter().filter(|(_, (_, is_listed))| !is_listed) {
            let why = format!("it was not looked for below {parents} managed parents");
            walk.skip(type_name, self.session.secrets().mask(Failure::new(FailureKind::Forbidden, why)));
        }
    }

    /// Drops the searches below unmanaged parents that would make a check slow, and reports their types.
    fn drop_costly(self, walk: &mut Walk, searches: &mut Vec<Search>, depth: Depth) {
        let mut skip = |type_name, why: String| {
            let failure = Failure::new(FailureKind::Forbidden, why).with_hint(Hint::Adopt);
            walk.skip(type_name, self.session.secrets().mask(failure));
        };
        // Where a state names one of the service's environments, the others are somebody else's.
        let used = self.session.inventory().tenants();
        for search in searches.extract_if(.., |search| search.is_top_level() && used.contains(&search.tenant)) {
            if let Some(container) = catalog::types(search.tenant.service, search.dialect).find(|it| it.is_container())
            {
                skip(&container.name, "what an unmanaged one holds was not searched".to_owned());
            }
        }
        let mut counts: HashMap<&'static str, usize> = HashMap::new();
        for search in searches.iter().filter(|search| depth != Depth::TopLevel && !search.is_top_level()) {
            *counts.entry(&search.resource_type.name).or_default() += 1;
        }
        counts.retain(|_, count| *count > MOST_UNMANAGED_PARENTS);
        searches.retain(|search| !counts.contains_key(search.resource_type.name.as_str()));
        for (type_name, count) in counts {
            skip(type_name, format!("it was not looked for below {count} unmanaged parents"));
        }
    }

    async fn search(
        self,
        walk: &mut Walk,
        mut searches: Vec<Search>,
        urgency: Urgency,
        mut found: impl FnMut(Vec<Finding>) + Send,
    ) {
        let session = self.session;
        searches.retain(|it| walk.searched.insert((&it.resource_type.name, it.tenant.clone(), it.parent.clone())));
        for search in searches.extract_if(.., |search| self.only.is_some_and(|logged| !logged.admits(search))) {
            let failure = Failure::new(FailureKind::Forbidden, "it was looked for only below what the log names");
            walk.skip(&search.resource_type.name, session.secrets().mask(failure));
        }
        let exemptions: Vec<&Exemption> = session.projects.iter().flat_map(|it| &it.settings.exemptions).collect();
        let report = |search: Search, outcome: Result<Searched, Failure>| match outcome {
            Ok(searched) => {
                let mut findings = walk.record(&search, searched);
                for finding in &mut findings {
                    Exemption::apply_all(&exemptions, session.today(), session.secrets(), finding);
                }
                found(findings);
            }
            Err(mut failure) => {
                if failure.kind == FailureKind::Unavailable && search.resource_type.is_optional() {
                    failure.kind = FailureKind::Forbidden;
                }
                walk.skip(&search.resource_type.name, session.secrets().mask(failure));
            }
        };
        session
            .live
            .resolve(searches, urgency, |search, answers| session.inspector(answers).unmanaged(search), report)
            .await;
    }
}
