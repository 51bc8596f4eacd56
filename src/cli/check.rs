//! `statemend check`.

use jiff::{SignedDuration, Span, SpanRelativeTo};

use super::args::{Format, Global};
use super::{CliError, Outcome, check_text, output, progress, runtime, verify};
use crate::hint::Notice;
use crate::inspect::{CodeFinding, Finding, Handle, ProjectId, Status, Target};
use crate::live::Urgency;
use crate::report::{self, Report, markdown};
use crate::session::{Depth, Filter, Inspection, Session, Unsearched};
use crate::tenant::FailureKind;
use crate::tool::Cancel;
use crate::triage;
use crate::value::text::{counted, printable};

/// A terminal is told of this many findings while the rest is still being read.
const MAX_EARLY_FINDINGS: usize = 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only addresses that contain this text, or that match it if it has a `*`
    filter: Option<String>,
    /// Check every root module, Terragrunt unit and Pulumi project below the folder
    #[arg(long)]
    recursive: bool,
    /// Read only what the tenant's log names in this last period, such as 24h or 7d, and what shared lists give
    #[arg(long, value_name = "DURATION", value_parser = period, conflicts_with = "via_provider")]
    since: Option<SignedDuration>,
    /// Also list the objects that no state holds
    #[arg(long)]
    unmanaged: bool,
    /// Also read through the project's own provider, which runs a plan
    #[arg(long)]
    via_provider: bool,
    /// In text, also show noise, ignored changes and what is unchecked; in Markdown, do not cut it to one comment
    #[arg(long)]
    all: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Exit with status 2 only for these kinds of finding; `unmanaged` implies --unmanaged, and `security` looks
    /// for admin roles that no state holds
    #[arg(long, value_enum, value_delimiter = ',', value_name = "KINDS")]
    fail_on: Vec<FailOn>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum FailOn {
    Drift,
    Id,
    Missing,
    Taint,
    Code,
    Unmanaged,
    Security,
}

fn period(text: &str) -> Result<SignedDuration, &'static str> {
    let period = text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    period.ok().filter(SignedDuration::is_positive).ok_or("write it in minutes, hours or days, such as 90m, 24h or 7d")
}

impl FailOn {
    /// `excused` are unmanaged admin roles that do not count.
    fn is_in(self, report: &Report, excused: &[Handle]) -> bool {
        let has = |status| report.findings.iter().any(|finding| finding.status == status && !finding.is_expected());
        match self {
            Self::Drift => has(Status::Drifted),
            Self::Id => has(Status::IdChanged),
            Self::Missing => has(Status::Missing),
            Self::Taint => report.findings.iter().any(|finding| finding.tainted),
            Self::Code => report.code.iter().any(|finding| finding.is_finding()),
            Self::Unmanaged => has(Status::Unmanaged),
            Self::Security => {
                report.findings.iter().any(|it| it.is_security() && !excused.contains(&it.handle))
                    || report.code.iter().any(|it| it.is_security())
            }
        }
    }
}

impl Arguments {
    fn lists_unmanaged(&self) -> bool {
        self.unmanaged || self.fail_on.contains(&FailOn::Unmanaged)
    }

    fn fails_on(&self, report: &Report, excused: &[Handle]) -> bool {
        if !self.fail_on.is_empty() {
            return self.fail_on.iter().any(|kind| kind.is_in(report, excused));
        }
        // Code that is ahead of the state is normal in a pull request. A declared object that the state lost is not.
        let has_lost_entry = report.code.iter().any(|finding| finding.object.is_some());
        report.findings.iter().any(|finding| finding.needs_repair()) || !report.issues.is_empty() || has_lost_entry
    }
}

pub fn open(global: &Global, arguments: &Arguments) -> Result<Session, CliError> {
    let open = if arguments.recursive { Session::open_below } else { Session::open_each };
    Ok(open(&global.paths(), global.options()?)?)
}

pub fn run(session: &Session, arguments: &Arguments) -> Result<Outcome, CliError> {
    let filter = Filter::new(arguments.filter.as_deref());
    let inspection = session.inspection();
    let targets = inspection.targets(&filter);
    // The code is evaluated first, so that its sensitive values are masked in every finding.
    let is_declared = inspection.declares_any(&filter);
    if let Some(text) = &arguments.filter
        && targets.is_empty()
        && !is_declared
        && !arguments.lists_unmanaged()
    {
        session.states()[ProjectId::FIRST].find(text).map_err(crate::session::SessionError::from)?;
        return Err(CliError::Message(format!("{text} is not a managed resource, so it is never compared")));
    }
    let runtime = runtime()?;
    let recent = arguments.since.map(|period| runtime.block_on(inspection.recent(&targets, period)));
    let inspection = recent.as_ref().map_or(inspection, |recent| inspection.only(recent));
    let Reading { mut findings, code, unmanaged, unsearched } =
        runtime.block_on(read(session, inspection, &targets, &filter, arguments));
    let not_read = targets.len() - findings.len();
    if arguments.via_provider {
        verify::read_via_provider(session, &mut findings)?;
    }
    // Every tenant has a first administrator who was made by hand. A project that leaves that sort of role alone would
    // never pass, so there such roles are listed, and count only if unmanaged objects were asked for.
    let excused = unmanaged.iter().filter(|role| !arguments.lists_unmanaged() && !inspection.manages_roles_like(role));
    let excused: Vec<Handle> = excused.map(|role| role.handle.clone()).collect();
    findings.extend(unmanaged);

    let mut report = Report { code, not_read, ..inspection.report(findings, &unsearched) };
    let gaps = recent.as_ref().map_or(&[][..], |recent| &recent.gaps);
    let broken = inspection.broken_state(&filter, &Cancel::default()).into_inner();
    report.issues.extend(broken.issues);
    report.warnings.extend([gaps, &broken.cautions, &own_warnings(&report, &excused)].concat());
    report.plans = cheap_plans(session, &report);
    if arguments.lists_unmanaged() {
        report.unsearched.extend(inspection.never_searched(arguments.all || arguments.format == Format::Json));
    }
    print(session, &report, arguments)?;

    // A flaw of the state needs no tenant, so what was not read by choice does not hide it.
    let is_broken_offline = session.options().offline && !report.issues.is_empty() && arguments.fail_on.is_empty();
    // A tenant refuses the lists of features that it lacks, which is no failure of the check.
    let has_failed_search = unsearched.iter().any(|skipped| skipped.failure.kind != FailureKind::Forbidden);
    Ok(if !report.unopened.is_empty() || !gaps.is_empty() {
        Outcome::Incomplete
    } else if is_broken_offline {
        Outcome::Findings
    } else if has_failed_search || report.findings.iter().any(|finding| finding.status == Status::Unreadable) {
        Outcome::Incomplete
    } else if arguments.fails_on(&report, &excused) {
        Outcome::Findings
    } else {
        Outcome::Done
    })
}

struct Reading {
    findings: Vec<Finding>,
    code: Vec<CodeFinding>,
    unmanaged: Vec<Finding>,
    unsearched: Vec<Unsearched>,
}

async fn read(
    session: &Session,
    inspection: Inspection<'_>,
    targets: &[Target],
    filter: &Filter,
    arguments: &Arguments,
) -> Reading {
    let (mut findings, mut unmanaged) = (vec![None; targets.len()], Vec::new());
    let (bar, mut told) = (progress::bar(session, targets.len()), 0);
    let checked = inspection.check(targets, Urgency::Normal, |at, finding| {
        if finding.needs_repair() && told < MAX_EARLY_FINDINGS && progress::is_slow(session) {
            bar.println(format!("found: {} {}", finding.status_words(), printable(report::address_of(&finding))));
            told += 1;
        }
        findings[at] = Some(finding);
        bar.inc(1);
    });
    checked.await;
    let code = inspection.code_findings(filter, Urgency::Normal).await;
    let unsearched = if arguments.lists_unmanaged() {
        inspection.unmanaged(Depth::WithChildren, |found| unmanaged.extend(found)).await
    } else if arguments.fail_on.contains(&FailOn::Security) && !session.options().offline {
        let unheld = |roles: Vec<Finding>| unmanaged.extend(roles.into_iter().filter(|it| it.is_unheld_admin_role()));
        inspection.admin_roles(Depth::WithChildren, unheld).await
    } else {
        Vec::new()
    };
    bar.finish_and_clear();
    unmanaged.retain(|found| {
        [Some(&found.type_name), found.label.as_ref()].into_iter().flatten().any(|text| filter.matches(text))
    });
    unmanaged.sort_by(|one, other| {
        (&one.type_name, &one.label, &one.import_id).cmp(&(&other.type_name, &other.label, &other.import_id))
    });
    #[expect(clippy::filter_map_identity, reason = "unlike `flatten`, it reuses the memory of a large list")]
    let findings = findings.into_iter().filter_map(|finding| finding).collect();
    Reading { findings, code, unmanaged, unsearched }
}

fn own_warnings(report: &Report, excused: &[Handle]) -> Vec<Notice> {
    let mut warnings = Vec::new();
    let has_free_object = || report.findings.iter().any(|it| it.address().is_none() || !it.candidates.is_empty());
    if !report.unopened.is_empty() && (has_free_object() || report.code.iter().any(|it| it.object.is_some())) {
        warnings.push("A root that was not opened may hold objects that look free here.".into());
    }
    if !excused.is_empty() {
        let roles = counted(excused.len(), "unmanaged admin role");
        warnings.push(
            format!("Not counted: {roles}, of a sort that no open state manages. --unmanaged counts them.").into(),
        );
    }
    warnings
}

fn print(session: &Session, report: &Report, arguments: &Arguments) -> std::io::Result<()> {
    report.all_warnings().for_each(|warning| output::warn(&warning));
    // Text names them itself, and any other format usually goes to a file.
    for unopened in report.unopened.iter().filter(|_| arguments.format != Format::Text) {
        output::warn(&format!("{} was not opened: {}", unopened.root, unopened.reason.text));
    }
    match arguments.format {
        Format::Text => output::print(|out| check_text::write_text(out, session, report, arguments.all)),
        Format::Json => output::print_plain(&report::check_json(report)),
        Format::Markdown if arguments.all => output::print_plain(&markdown::findings(report)),
        Format::Markdown => output::print_plain(&markdown::comment(report)),
    }
}

fn cheap_plans(session: &Session, report: &Report) -> Vec<(ProjectId, String)> {
    let targets = triage::plan_targets(report.findings.iter(), report.code.iter(), &report.wrong_tenants).into_iter();
    targets.map(|(project, addresses)| (project, session.applier(project).plan_command(addresses))).collect()
}
