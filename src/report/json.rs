//! `check --format json`. Scripts rely on every field here: add to them, and never change one.

use serde::Serialize;

use super::{Report, Summary, commands, reason_of};
use crate::diff::ChangeKind;
use crate::inspect::{Candidate, CodeFinding, CodeKind, Finding, ProjectId, Status, Warning};
use crate::repair::StateIssue;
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
    code: Vec<Code<'r>>,
    broken: Vec<Broken<'r>>,
    unopened: Vec<Unopened<'r>>,
    plans: Vec<Plan<'r>>,
}

#[derive(Serialize)]
struct Unopened<'r> {
    root: &'r str,
    reason: String,
}

#[derive(Serialize)]
struct Plan<'r> {
    root: Option<&'r str>,
    command: &'r str,
}

#[derive(Serialize)]
struct Broken<'r> {
    address: Option<&'r str>,
    root: Option<&'r str>,
    reason: &'r str,
    command: Option<String>,
}

#[derive(Default, Serialize)]
struct Code<'r> {
    address: Option<&'r str>,
    kind: &'static str,
    root: Option<&'r str>,
    path: Option<&'r Path>,
    code: Option<&'r Value>,
    state: Option<&'r Value>,
    live: Option<&'r Value>,
    file: Option<String>,
    line: Option<usize>,
    r#match: Option<&'r str>,
    reason: Option<&'r str>,
    security: bool,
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
    on_purpose: bool,
    one_off: bool,
    reason: Option<String>,
    warnings: &'r [Warning],
    /// The position of its `--state`.
    state: Option<ProjectId>,
    security: bool,
    root: Option<&'r str>,
}

#[derive(Serialize)]
struct Change<'r> {
    path: &'r Path,
    kind: ChangeKind,
    state: &'r Value,
    live: &'r Value,
    reason: Option<&'r str>,
    unrefreshed: bool,
}

#[derive(Serialize)]
struct Unsearched<'r> {
    r#type: &'r str,
    reason: String,
}

pub fn check_json(report: &Report) -> String {
    let document = Document {
        format_version: 1,
        resources: report.findings.iter().map(|finding| resource_entry(report, finding)).collect(),
        code: report.code.iter().map(|finding| code_entry(report, finding)).collect(),
        broken: report.issues.iter().map(|issue| broken_entry(report, issue)).collect(),
        unopened: report
            .unopened
            .iter()
            .map(|it| Unopened { root: &it.root, reason: it.reason.worded(commands::word) })
            .collect(),
        plans: report.plans.iter().map(|(project, command)| Plan { root: report.root(*project), command }).collect(),
        summary: report.summary(),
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

fn broken_entry<'r>(report: &'r Report, issue: &'r StateIssue) -> Broken<'r> {
    let root = report.root(issue.project);
    let command = commands::command_for_issue(report, issue);
    Broken { address: issue.address.as_deref(), root, reason: &issue.notice.text, command }
}

fn code_entry<'r>(report: &'r Report, finding: &'r CodeFinding) -> Code<'r> {
    let place = finding.place.as_ref();
    let common = Code {
        address: finding.address.as_deref(),
        root: report.root(finding.project),
        file: place.map(|place| place.file.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")),
        line: place.map(|place| place.line),
        security: finding.is_security(),
        ..Code::default()
    };
    match &finding.kind {
        CodeKind::Differs { path, code, state, live } => {
            Code { kind: "differs", path: Some(path), code: Some(code), state: Some(state), live: Some(live), ..common }
        }
        CodeKind::NotInState { import_id, note } => {
            Code { kind: "not_in_state", r#match: import_id.as_deref(), reason: note.as_deref(), ..common }
        }
        CodeKind::NotInCode => Code { kind: "not_in_code", ..common },
        CodeKind::Unknown { reason } => Code { kind: "unknown", reason: Some(reason), ..common },
    }
}

fn resource_entry<'r>(report: &'r Report, finding: &'r Finding) -> Resource<'r> {
    let changes = finding.changes.iter().map(|change| Change {
        path: &change.path,
        kind: change.kind,
        state: &change.left,
        live: &change.right,
        reason: change.reason.as_deref(),
        unrefreshed: finding.is_unrefreshed(change),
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
        on_purpose: finding.why_exempt.is_some(),
        one_off: finding.is_one_off(),
        reason: reason_of(finding),
        warnings: &finding.warnings,
        state: finding.project(),
        security: finding.is_security(),
        root: finding.project().and_then(|project| report.root(project)),
    }
}
