//! Findings and repairs as JSON and Markdown, and the wording that both fronts share.

mod json;
pub mod markdown;
mod summary;
mod types;

pub use json::check_json;
pub use summary::{Summary, command_for, named_value, shell_word};
pub use types::types_page;

use crate::inspect::{Finding, WrongTenant};

/// The outcome of a check.
#[derive(Default)]
pub struct Report {
    /// What was compared with what, such as `prod · default · serial 41`.
    pub heading: Vec<String>,
    pub findings: Vec<Finding>,
    pub wrong_tenants: Vec<WrongTenant>,
    /// Each type whose unmanaged objects could not be listed, with the reason.
    pub unsearched: Vec<(String, String)>,
    /// Anything else that the reader must know, such as a snapshot's age.
    pub warnings: Vec<String>,
}

impl Report {
    /// The findings, worst first.
    pub fn by_severity(&self) -> Vec<&Finding> {
        let mut findings: Vec<&Finding> = self.findings.iter().collect();
        findings.sort_by_key(|finding| finding.severity());
        findings
    }

    pub fn all_warnings(&self) -> impl Iterator<Item = String> {
        self.wrong_tenants.iter().map(WrongTenant::to_string).chain(self.warnings.iter().cloned())
    }
}
