//! Detects credentials that belong to another tenant than the state does.

use std::collections::BTreeMap;
use std::fmt;

use super::{Finding, Inspector, Managed, ProjectId, Status, mentions};
use crate::catalog;
use crate::tenant::{Halt, Tenant, gather};

/// Enough IDs to tell one tenant from another, at the cost of a few requests.
const PROBED: usize = 10;
const FEWEST_LOST: usize = 3;
/// "Hardly any" means that at most one ID in this many exists.
const HARDLY_ANY: usize = 10;

/// Hardly any stored ID exists in a tenant. Staging has the same names, so its objects look like perfect candidates.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WrongTenant {
    pub tenant: Tenant,
    pub found: usize,
    pub lost: usize,
}

/// Which stored IDs to look up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sample {
    Any,
    /// Leaves out children of managed parents. One deleted parent takes all of them along, in the right tenant too.
    Unrelated,
}

impl WrongTenant {
    fn judge(tenant: &Tenant, found: usize, lost: usize) -> Option<Self> {
        let is_wrong = lost >= FEWEST_LOST && found * HARDLY_ANY <= found + lost;
        is_wrong.then(|| Self { tenant: tenant.clone(), found, lost })
    }

    /// Only IDs that the service chose count. Settings, and IDs that are names, exist in every tenant.
    pub fn among<'f>(findings: impl IntoIterator<Item = &'f Finding>) -> Vec<Self> {
        // Each project is judged by itself, or a right one would hide a wrong one.
        let mut counts: BTreeMap<(Option<ProjectId>, &Tenant), (usize, usize)> = BTreeMap::new();
        for finding in findings {
            if let (Some(tenant), Some(id)) = (&finding.tenant, &finding.id)
                && catalog::looks_like_id(tenant.service, id)
            {
                let (found, lost) = counts.entry((finding.project(), tenant)).or_default();
                *found += usize::from(matches!(finding.status, Status::InSync | Status::Drifted));
                *lost += usize::from(matches!(finding.status, Status::IdChanged | Status::Missing));
            }
        }
        counts.into_iter().filter_map(|((_, tenant), (found, lost))| Self::judge(tenant, found, lost)).collect()
    }
}

impl<'a> Inspector<'a> {
    /// Looks up a few IDs from across a project's state. One that cannot be read counts for neither side.
    pub fn probe(&self, project: ProjectId, tenant: &Tenant, sample: Sample) -> Result<Option<WrongTenant>, Halt> {
        let is_evidence = |managed: &Managed| {
            managed.project() == project
                && managed.known().is_some_and(|(_, own)| own == tenant)
                && managed.own_id().is_some_and(|id| catalog::looks_like_id(tenant.service, id))
                && (sample == Sample::Any || !has_managed_parent(*managed))
        };
        let all: Vec<Managed> = self.inventory.managed().filter(is_evidence).collect();
        let chosen = all.iter().step_by(all.len().div_ceil(PROBED).max(1));
        let are_gone = gather(chosen.map(|managed| match self.is_gone(*managed) {
            Err(Halt::Unreadable(_)) => Ok(None),
            other => other.map(Some),
        }))?;
        let count = |is_gone| are_gone.iter().filter(|it| **it == Some(is_gone)).count();
        Ok(WrongTenant::judge(tenant, count(false), count(true)))
    }
}

fn has_managed_parent(managed: Managed) -> bool {
    let (Some((resource_type, tenant)), Some(locator)) = (managed.known(), managed.locator()) else { return false };
    mentions(resource_type, &locator.to_attributes()).iter().any(|mention| {
        managed.inventory.target(tenant, mention.targets, &mention.id).is_some_and(|parent| !parent.is(managed))
    })
}

impl fmt::Display for WrongTenant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Probably the WRONG TENANT: of {} stored {} IDs that were read, {} exist there. Check the credentials before any repair.",
            self.found + self.lost,
            self.tenant.service,
            self.found
        )
    }
}
