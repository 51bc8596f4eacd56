//! `check --format json`. Scripts rely on every field here: add to them, and never change one.

use serde::Serialize;

use super::{Report, Summary, commands, reason_of};
use crate::diff::ChangeKind;
use crate::inspect::{Candidate, Finding, ProjectId, Status, Warning};
use crate::value::text::printable_json;
use crate::value::{Path, Value};

#[derive(Serialize)]
struct Document<'r> {
    format_version: u8,
    summary: Summary,
    wrong_tenant: bool,
    warnings: Vec<String>,
    unsearched: Vec<Unsearched<'r>>,
    resources: Vec<Resource<'r>>,
}

#[derive(Serialize)]
struct Resource<'r> {
    address: Option<&'r str>,
    r#type: &'r str,
    id: Option<&'r str>,
    import_id: Option<&'r str>,
    status: Status,
    tainted: bool,
    changes: Vec<Change<'r>>,
    unchecked: &'r [Path],
    candidates: &'r [Candidate],
    name: Option<&'r str>,
    builtin: bool,
    reason: Option<String>,
    warnings: &'r [Warning],
    /// The position of its `--state`.
    state: Option<ProjectId>,
}

#[derive(Serialize)]
struct Change<'r> {
    path: &'r Path,
    kind: ChangeKind,
    state: &'r Value,
    live: &'r Value,
    reason: Option<&'r str>,
}

#[derive(Serialize)]
struct Unsearched<'r> {
    r#type: &'r str,
    reason: String,
}

pub fn check_json(report: &Report) -> String {
    let document = Document {
        format_version: 1,
        resources: report.findings.iter().map(entry).collect(),
        summary: Summary::of(&report.findings),
        wrong_tenant: !report.wrong_tenants.is_empty(),
        warnings: report.all_warnings().collect(),
        unsearched: report
            .unsearched
            .iter()
            .map(|(name, reason)| Unsearched { r#type: name, reason: reason.worded(commands::word) })
            .collect(),
    };
    printable_json(&serde_json::to_string_pretty(&document).unwrap_or_default()).into_owned()
}

fn entry(finding: &Finding) -> Resource<'_> {
    let changes = finding.changes.iter().map(|change| Change {
        path: &change.path,
        kind: change.kind,
        state: &change.left,
        live: &change.right,
        reason: change.reason.as_deref(),
    });
    Resource {
        address: finding.address().map(|address| address.as_str()),
        r#type: &finding.type_name,
        id: finding.id.as_deref(),
        import_id: finding.import_id.as_deref(),
        status: finding.status,
        tainted: finding.tainted,
        changes: changes.collect(),
        unchecked: &finding.unchecked,
        candidates: &finding.candidates,
        name: finding.label.as_deref(),
        builtin: finding.builtin,
        reason: reason_of(finding),
        warnings: &finding.warnings,
        state: finding.project(),
    }
}
