//! Findings and repairs as JSON and Markdown, and the wording that both fronts share.

pub mod commands;
mod json;
pub mod markdown;
mod summary;
mod types;

pub use json::check_json;
pub use summary::{Summary, named_value};
pub use types::types_page;

use crate::hint::Notice;
use crate::inspect::{Finding, WrongTenant};

/// The outcome of a check.
#[derive(Default)]
pub struct Report {
    /// What was compared with what, such as `prod · default · serial 41`.
    pub heading: Vec<String>,
    pub findings: Vec<Finding>,
    pub wrong_tenants: Vec<WrongTenant>,
    /// Each type whose unmanaged objects could not be listed, with the reason.
    pub unsearched: Vec<(String, Notice)>,
    /// Anything else that the reader must know, such as a snapshot's age.
    pub warnings: Vec<Notice>,
    /// A state has a flaw that stops its tool, whatever the tenant holds.
    pub has_broken_state: bool,
}

/// Empty for an unmanaged object.
pub fn address_of(finding: &Finding) -> &str {
    finding.address().map_or("", |address| address.as_str())
}

/// Why a resource was not compared.
pub fn reason_of(finding: &Finding) -> Option<String> {
    let failure = finding.failure.as_ref().map(|failure| failure.notice().worded(commands::word));
    failure.or_else(|| finding.why_unsupported.clone())
}

impl Report {
    /// The findings, worst first.
    pub fn by_severity(&self) -> Vec<&Finding> {
        let mut findings: Vec<&Finding> = self.findings.iter().collect();
        findings.sort_by_key(|finding| finding.severity());
        findings
    }

    pub fn all_warnings(&self) -> impl Iterator<Item = String> {
        self.wrong_tenants
            .iter()
            .map(WrongTenant::to_string)
            .chain(self.warnings.iter().map(|it| it.worded(commands::word)))
    }
}
