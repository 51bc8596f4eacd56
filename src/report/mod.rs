//! Findings and repairs as JSON and Markdown, and the wording that both fronts share.

pub mod adoption;
pub mod commands;
pub mod comparison;
mod json;
pub mod markdown;
mod page;
mod summary;
mod types;

pub use json::check_json;
pub use summary::{Counted, Summary, named_value};
pub use types::types_page;

use crate::hint::Notice;
use crate::inspect::{CodeFinding, CodeKind, Finding, ProjectId, WrongTenant};
use crate::repair::StateIssue;
use crate::value::text::counted;

/// The outcome of a check.
#[derive(Default)]
pub struct Report {
    /// What was compared with what, such as `prod · default · serial 41`.
    pub heading: Vec<String>,
    /// Each project's path as it was given.
    pub roots: Vec<String>,
    /// Whether each finding says which root it is in.
    pub names_roots: bool,
    /// The options that a printed command repeats, each with its value.
    pub options: Vec<(&'static str, String)>,
    pub unopened: Vec<Unopened>,
    pub findings: Vec<Finding>,
    /// How many resources were not read, because no log names them.
    pub not_read: usize,
    /// For each project in which something differs, the command that plans only that.
    pub plans: Vec<(ProjectId, String)>,
    pub code: Vec<CodeFinding>,
    pub wrong_tenants: Vec<WrongTenant>,
    /// Each type whose unmanaged objects could not be listed, with the reason.
    pub unsearched: Vec<(String, Notice)>,
    /// Anything else that the reader must know, such as a snapshot's age.
    pub warnings: Vec<Notice>,
    /// The flaws of the states that stop their tools, whatever the tenant holds.
    pub issues: Vec<StateIssue>,
}

/// A root that was asked for, and of which nothing is known.
#[derive(Debug, Clone)]
pub struct Unopened {
    pub root: String,
    pub reason: Notice,
}

/// Empty for an unmanaged object.
pub fn address_of(finding: &Finding) -> &str {
    finding.address().map_or("", |address| address.as_str())
}

/// Why a resource was not compared.
pub fn reason_of(finding: &Finding) -> Option<String> {
    let failure = finding.failure.as_ref().map(|failure| failure.notice().worded(commands::word));
    failure.or_else(|| finding.why_unsupported.clone()).or_else(|| finding.why_exempt.clone())
}

/// What sets an unmanaged object apart from the rest.
pub fn remark_on_unmanaged(finding: &Finding) -> Option<String> {
    match &finding.why_exempt {
        Some(reason) => Some(format!("on purpose: {reason}")),
        None if finding.builtin => Some("built in".to_owned()),
        None if finding.is_unheld_admin_role() => Some("security: admin role".to_owned()),
        None => finding.is_security().then(|| "security".to_owned()),
    }
}

impl Report {
    /// Security first and then the worst, with each effect after its cause and equal changes together.
    pub fn by_severity(&self) -> Vec<&Finding> {
        let findings: Vec<&Finding> = self.findings.iter().collect();
        crate::triage::topics_of(&findings).iter().flat_map(|topic| topic.members()).map(|at| findings[*at]).collect()
    }

    pub fn root(&self, project: ProjectId) -> Option<&str> {
        project.within(&self.roots).map(String::as_str)
    }

    /// The root, where the reader needs to be told.
    pub fn named_root(&self, project: ProjectId) -> Option<&str> {
        self.root(project).filter(|_| self.names_roots)
    }

    /// ` in teams/red`, or nothing.
    pub fn in_root(&self, project: Option<ProjectId>) -> String {
        project.and_then(|project| self.named_root(project)).map(|root| format!(" in {root}")).unwrap_or_default()
    }

    pub fn summary(&self) -> Summary {
        Summary { not_read: self.not_read, ..Summary::of(&self.findings) }
    }

    /// The counts of both comparisons in one line, so that "in sync" never stands alone while the code disagrees.
    pub fn summary_line(&self) -> String {
        let count =
            |is_wanted: fn(&CodeKind) -> bool| self.code.iter().filter(|finding| is_wanted(&finding.kind)).count();
        let different = count(|kind| matches!(kind, CodeKind::Differs { .. }));
        let not_in_state = count(|kind| matches!(kind, CodeKind::NotInState { .. }));
        let not_in_code = count(|kind| matches!(kind, CodeKind::NotInCode));
        let unknown = count(|kind| matches!(kind, CodeKind::Unknown { .. }));
        let parts = [
            (different, counted(different, "different value")),
            (not_in_state, format!("{not_in_state} not in state")),
            (not_in_code, format!("{not_in_code} not in code")),
            (unknown, format!("{unknown} unknown")),
        ];
        let parts: Vec<String> = parts.into_iter().filter(|(count, _)| *count > 0).map(|(_, text)| text).collect();
        let mut summary = self.summary().to_string();
        if !self.unopened.is_empty() {
            summary = format!("{} not opened; {summary}", counted(self.unopened.len(), "root"));
        }
        if !self.issues.is_empty() {
            summary = format!("{} in the state; {summary}", counted(self.issues.len(), "flaw"));
        }
        if parts.is_empty() { summary } else { format!("{summary}; code: {}", parts.join(", ")) }
    }

    /// What a code finding is about. With several projects open, that includes which one.
    pub fn subject_of(&self, finding: &CodeFinding) -> String {
        match &finding.address {
            Some(address) => format!("{address}{}", self.in_root(Some(finding.project))),
            None => format!("the code in {}", self.root(finding.project).unwrap_or(".")),
        }
    }

    pub fn all_warnings(&self) -> impl Iterator<Item = String> {
        self.wrong_tenants
            .iter()
            .map(WrongTenant::to_string)
            .chain(self.warnings.iter().map(|it| it.worded(commands::word)))
    }
}
