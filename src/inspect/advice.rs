//! Findings in plain sentences, and the sign that they come from the wrong tenant.

use std::collections::BTreeMap;
use std::fmt;

use super::{Finding, Status, WarningKind};
use crate::catalog;
use crate::diff::ChangeKind;
use crate::tenant::Tenant;
use crate::value::text::counted;

impl Finding {
    /// What happened, and what the next plan will do about it.
    pub fn advice(&self) -> String {
        let plan = self.dialect.plan_word();
        let taint =
            if self.tainted { format!(" It is tainted, so the next {plan} would replace it.") } else { String::new() };
        let sentence = match (self.status, self.candidates.as_slice()) {
            (Status::IdChanged, [only]) => {
                format!(
                    "Its ID is gone, but {} matches ({}). The next {plan} would try to create it again.",
                    only.id, only.why
                )
            }
            (Status::IdChanged, several) => {
                format!(
                    "Its ID is gone, and {} objects could be it. The next {plan} would try to create it again.",
                    several.len()
                )
            }
            (Status::Missing, _) => {
                format!("It was deleted, and nothing like it is free. The next {plan} would create it again.")
            }
            (Status::Drifted, _) if self.warnings.iter().any(|it| it.kind == WarningKind::DeadReference) => format!(
                "{} changed in the tenant, and it names an object that is gone. Mend that first: it may be the cause.",
                counted(self.count(ChangeKind::Drift), "value")
            ),
            (Status::Drifted, _) => format!(
                "{} changed in the tenant. The next {plan} would change it back, unless the configuration changes too.",
                counted(self.count(ChangeKind::Drift), "value")
            ),
            (Status::Unreadable, _) => {
                format!("It could not be read: {}", self.failure.as_ref().map_or("", |failure| &failure.message))
            }
            (Status::Unsupported, _) => {
                "statemend cannot read this resource itself, so nothing was compared.".to_owned()
            }
            (Status::Unmanaged, _) if self.builtin => {
                "The service made this object, and no open state manages it.".to_owned()
            }
            (Status::Unmanaged, _) => format!("No open state manages it, so no {plan} will touch it."),
            (Status::InSync, _) => self.agreement(),
        };
        sentence + &taint
    }

    fn agreement(&self) -> String {
        let mut sentence = "It equals the tenant".to_owned();
        let set_aside = [
            (self.count(ChangeKind::Noise), "harmless difference"),
            (self.count(ChangeKind::Ignored), "ignored change"),
        ];
        let set_aside: Vec<String> =
            set_aside.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(*count, noun)).collect();
        if !set_aside.is_empty() {
            sentence += &format!(", apart from {}", set_aside.join(" and "));
        }
        if !self.unchecked.is_empty() {
            sentence += &format!("; {} could not be compared", counted(self.unchecked.len(), "value"));
        }
        sentence + "."
    }
}

/// Hardly any stored ID exists in a tenant. Staging has the same names, so its objects look like perfect candidates.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WrongTenant {
    pub tenant: Tenant,
    pub found: usize,
    pub lost: usize,
}

impl WrongTenant {
    const FEWEST_LOST: usize = 3;
    /// At most one ID in this many exists.
    const HARDLY_ANY: usize = 10;

    pub fn judge(tenant: &Tenant, found: usize, lost: usize) -> Option<Self> {
        (lost >= Self::FEWEST_LOST && found * Self::HARDLY_ANY <= found + lost).then(|| Self {
            tenant: tenant.clone(),
            found,
            lost,
        })
    }

    /// Only IDs that the service chose count: settings, and IDs that are names, exist in every tenant.
    pub fn among<'f>(findings: impl IntoIterator<Item = &'f Finding>) -> Vec<Self> {
        let mut counts: BTreeMap<&Tenant, (usize, usize)> = BTreeMap::new();
        for finding in findings {
            let is_evidence =
                |tenant: &&Tenant| finding.id.as_ref().is_some_and(|id| catalog::looks_like_id(tenant.service, id));
            let Some(tenant) = finding.tenant.as_ref().filter(is_evidence) else { continue };
            let (found, lost) = counts.entry(tenant).or_default();
            *found += usize::from(matches!(finding.status, Status::InSync | Status::Drifted));
            *lost += usize::from(matches!(finding.status, Status::IdChanged | Status::Missing));
        }
        counts.into_iter().filter_map(|(tenant, (found, lost))| Self::judge(tenant, found, lost)).collect()
    }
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
