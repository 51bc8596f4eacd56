//! `statemend check`'s text.

use std::io::{self, Write};

use super::check_code;
use super::output::{BAD, CAUTION, FAINT, NEW, STRONG};
use crate::diff::{Change, ChangeKind, Effect};
use crate::inspect::{Finding, Status};
use crate::repair::{Prescription, StateIssue};
use crate::report::{self, Report, Unopened, commands, named_value};
use crate::session::Session;
use crate::triage;
use crate::value::text::{counted, printable};

pub fn write_text(out: &mut dyn Write, session: &Session, report: &Report, all: bool) -> io::Result<()> {
    writeln!(out, "{FAINT}{}{FAINT:#}", printable(&report.heading.join(" · ")))?;
    for Unopened { root, reason } in &report.unopened {
        writeln!(out, "\n{BAD}not opened{BAD:#}  {STRONG}{}{STRONG:#}", printable(root))?;
        reason.worded(commands::word).lines().try_for_each(|line| writeln!(out, "  {}", printable(line)))?;
    }
    write_issues(out, report)?;
    let findings = report.by_severity();
    let has_more = |finding: &Finding| {
        all && finding.status == Status::InSync && (!finding.changes.is_empty() || !finding.unchecked.is_empty())
    };
    let mut appliers = std::collections::HashMap::new();
    let managed = findings.iter().filter(|it| it.address().is_some());
    for finding in managed.filter(|it| it.needs_repair() || !it.warnings.is_empty() || has_more(it)) {
        write_finding(out, report, finding, all)?;
        // In the wrong tenant every repair would do harm, so none is suggested.
        let is_doubted = report.wrong_tenants.iter().any(|wrong| finding.tenant.as_ref() == Some(&wrong.tenant));
        let repairs = [commands::command_for(report, finding), commands::restoring_command_for(report, finding)];
        for command in repairs.into_iter().flatten().filter(|_| !is_doubted) {
            writeln!(out, "  {FAINT}$ {command}{FAINT:#}")?;
            if let Some(target) = finding.target().filter(|_| triage::why_no_revert(finding).is_none()) {
                let applier = appliers.entry(target.project).or_insert_with(|| session.applier(target.project));
                writeln!(out, "  {FAINT}or revert it: {}{FAINT:#}", applier.command([&target.address]))?;
            }
        }
    }
    let mut unreadable: indexmap::IndexMap<String, Vec<String>> = indexmap::IndexMap::new();
    for finding in findings.iter().filter(|finding| finding.status == Status::Unreadable) {
        let subject = format!("{}{}", report::address_of(finding), report.in_root(finding.project()));
        unreadable.entry(report::reason_of(finding).unwrap_or_default()).or_default().push(subject);
    }
    for (reason, addresses) in unreadable {
        writeln!(out, "\n{BAD}unreadable{BAD:#}  {}", printable(&reason))?;
        let shown = if all { addresses.len() } else { addresses.len().min(5) };
        addresses[..shown].iter().try_for_each(|address| writeln!(out, "  {}", printable(address)))?;
        if shown < addresses.len() {
            writeln!(out, "  and {} more; --all lists them", addresses.len() - shown)?;
        }
    }
    check_code::write_text(out, session, report, all)?;
    write_unmanaged(out, report)?;
    write_one_offs(out, report)?;
    let unread = findings.iter().filter(|it| it.status == Status::Unsupported && !it.is_one_off());
    let unsupported: std::collections::BTreeSet<&str> = unread.clone().map(|it| it.type_name.as_str()).collect();
    if !unsupported.is_empty() {
        let names = unsupported.into_iter().collect::<Vec<_>>().join(", ");
        writeln!(
            out,
            "\n{STRONG}unsupported{STRONG:#}  {}\n  Not compared. --via-provider reads them through the provider.",
            printable(&names)
        )?;
        for (name, why) in unread
            .filter_map(|it| Some((&it.type_name, it.why_unsupported.as_ref()?)))
            .collect::<std::collections::BTreeSet<_>>()
        {
            writeln!(out, "  {}: {}", printable(name), printable(why))?;
        }
    }
    if !report.plans.is_empty() {
        writeln!(out, "\n{STRONG}to plan only what differs{STRONG:#}  A whole plan reads every resource again.")?;
    }
    report.plans.iter().try_for_each(|(_, command)| writeln!(out, "  {FAINT}{command}{FAINT:#}"))?;
    writeln!(out, "\n{STRONG}{}{STRONG:#}", report.summary_line())
}

fn write_one_offs(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let actions = report.findings.iter().filter(|finding| finding.is_one_off());
    let actions: std::collections::BTreeMap<_, _> =
        actions.filter_map(|finding| Some((&finding.type_name, &finding.one_off?.does))).collect();
    if !actions.is_empty() {
        writeln!(out, "\n{STRONG}one-off actions{STRONG:#}  They leave nothing to read, so nothing is compared.")?;
    }
    actions.iter().try_for_each(|(name, does)| writeln!(out, "  {} {does}", printable(name)))
}

fn write_issues(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    for issue in &report.issues {
        let command = commands::command_for_issue(report, issue);
        let text = if command.is_some() { issue.notice.text.clone() } else { issue.notice.worded(commands::word) };
        let root = report.in_root(Some(issue.project));
        writeln!(out, "\n{BAD}broken state{}{BAD:#}  {}", printable(&root), printable(&text))?;
        command.iter().try_for_each(|command| writeln!(out, "  {FAINT}$ {command}{FAINT:#}"))?;
    }
    let is_for_mend = |issue: &&StateIssue| {
        issue.prescription.as_ref().is_some_and(|it| !matches!(it, Prescription::MendStack | Prescription::Settle(_)))
    };
    let mut projects: Vec<_> = report.issues.iter().filter(is_for_mend).map(|issue| issue.project).collect();
    projects.sort();
    for project in projects.chunk_by(PartialEq::eq).filter(|same| same.len() > 1).map(|same| same[0]) {
        let (command, root) = (commands::command_in(report, project, "mend"), report.in_root(Some(project)));
        writeln!(out, "\n`{command}` mends all of these{} in one write.", printable(&root))?;
    }
    Ok(())
}

fn write_finding(out: &mut dyn Write, report: &Report, finding: &Finding, all: bool) -> io::Result<()> {
    let status = finding.verdict();
    let style = match finding.status {
        Status::IdChanged | Status::Missing => BAD,
        Status::InSync if !finding.tainted => NEW,
        _ => CAUTION,
    };
    write!(out, "\n{style}{status}{style:#}  {STRONG}{}{STRONG:#}", printable(report::address_of(finding)))?;
    write!(out, "{}", printable(&report.in_root(finding.project())))?;
    if finding.is_security() {
        write!(out, "  {BAD}(security){BAD:#}")?;
    }
    writeln!(out, "\n  {}", printable(&finding.advice()))?;
    if let Some(cause) = &finding.follows_from {
        writeln!(out, "  This follows from the loss of {}.", printable(&cause.address))?;
    }
    for change in finding.changes.iter().filter(|change| all || change.is_drift()) {
        write_change(out, finding, change)?;
    }
    for candidate in finding.candidates.iter().filter(|candidate| !candidate.certain) {
        writeln!(out, "  ? {}  {}", printable(&candidate.id), printable(&candidate.why))?;
    }
    finding
        .warnings
        .iter()
        .try_for_each(|warning| writeln!(out, "  {CAUTION}!{CAUTION:#} {}", printable(&warning.message)))?;
    if all && matches!(finding.status, Status::InSync | Status::Drifted) && !finding.unchecked.is_empty() {
        let paths: Vec<String> = finding.unchecked.iter().map(ToString::to_string).collect();
        writeln!(out, "  {FAINT}unchecked: {}{FAINT:#}", paths.join(", "))?;
    }
    Ok(())
}

fn write_change(out: &mut dyn Write, finding: &Finding, change: &Change) -> io::Result<()> {
    let (path, stored, live) =
        (&change.path, named_value(&change.left, &finding.names), named_value(&change.right, &finding.names));
    match (change.kind, &change.effect) {
        (ChangeKind::Drift, Effect::Add) => writeln!(out, "  + {path}: {CAUTION}{live}{CAUTION:#}"),
        (ChangeKind::Drift, Effect::Remove) => writeln!(out, "  - {path}: {CAUTION}{stored}{CAUTION:#}"),
        (ChangeKind::Drift, _) => writeln!(out, "  ~ {path}: {stored} -> {CAUTION}{live}{CAUTION:#}"),
        (kind, _) => {
            let word = if kind == ChangeKind::Noise { "noise" } else { "ignored" };
            writeln!(
                out,
                "  {FAINT}= {path}: {stored} -> {live}  ({word}: {}){FAINT:#}",
                printable(change.reason.as_deref().unwrap_or_default())
            )
        }
    }
}

fn write_unmanaged(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let unmanaged: Vec<&Finding> =
        report.findings.iter().filter(|finding| finding.status == Status::Unmanaged).collect();
    if !unmanaged.is_empty() {
        writeln!(out, "\n{STRONG}unmanaged{STRONG:#}  type, import ID, name")?;
    }
    for finding in unmanaged {
        let id = printable(finding.import_id.as_deref().or(finding.id.as_deref()).unwrap_or_default());
        let remark =
            report::remark_on_unmanaged(finding).map(|it| format!("  ({})", printable(&it))).unwrap_or_default();
        writeln!(
            out,
            "  {}  {id}  {}{FAINT}{remark}{FAINT:#}",
            finding.type_name,
            printable(finding.child_name.as_ref().or(finding.label.as_ref()).map_or("", String::as_str))
        )?;
        finding
            .warnings
            .iter()
            .try_for_each(|it| writeln!(out, "    {CAUTION}!{CAUTION:#} {}", printable(&it.message)))?;
    }
    if !report.unsearched.is_empty() {
        writeln!(out, "\n{CAUTION}not searched{CAUTION:#}  {}", counted(report.unsearched.len(), "type"))?;
    }
    report
        .unsearched
        .iter()
        .try_for_each(|(name, reason)| writeln!(out, "  {name}: {}", printable(&reason.worded(commands::word))))
}
