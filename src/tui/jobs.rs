//! Carries out the model's jobs on a session. Each runs on a thread of its own, so it may block.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::message::{Answer, Change, Facts, Job, Message, Pace, Question};
use crate::inspect::{Finding, Status};
use crate::live::Urgency;
use crate::session::{AttributeTable, Depth, ExplainedPlan, Filter, Request, Session, SessionError};
use crate::tool::Cancel;
use crate::value::text::counted;

/// Up to this many lists, the children of managed parents are searched without being asked for.
const FEW_CHILD_LISTS: usize = 40;
const WATCH_PAUSE: Duration = Duration::from_secs(2);
const PACE_PAUSE: Duration = Duration::from_millis(250);

type Tell<'t> = &'t (dyn Fn(Message) + Send + Sync);

pub async fn run(job: Job, session: &Session, cancel: &Cancel, tell: Tell<'_>) {
    if let Err(error) = attempt(job, session, cancel, tell).await {
        if error.is_outdated() {
            tell(Message::ChangedUnderneath);
        }
        tell(Message::Failed(masked(session, &error)));
    }
}

fn masked(session: &Session, error: &SessionError) -> String {
    let message = match error {
        _ if error.is_outdated() => {
            "the state or a file changed after it was loaded, so nothing was written".to_owned()
        }
        SessionError::WrongTenant(wrong) => wrong.to_string(),
        other => other.to_string(),
    };
    session.secrets().scrub(&message).into_owned()
}

async fn attempt(job: Job, session: &Session, cancel: &Cancel, tell: Tell<'_>) -> Result<(), SessionError> {
    let found = |_, finding| tell(Message::Found(vec![finding]));
    match job {
        Job::Check => {
            tell(Message::Facts(facts(session)));
            session.check(&session.targets(&Filter::new(None)), Urgency::Normal, found).await;
        }
        Job::Hurry(target) => session.check(&[target], Urgency::First, found).await,
        Job::Search { all_children, parents } => search(session, all_children, &parents, tell).await,
        Job::Watch => watch(session, tell).await,
        Job::Pace => pace(session, tell).await,
        Job::Find(text) => tell(Message::Holding(session.holding(&text))),
        Job::AttributeTable { finding, planned } => {
            let differences = planned.as_ref().map_or(&[][..], |planned| &planned.differences);
            let candidate = finding.candidates.first().map(|candidate| candidate.id.as_str());
            session
                .sheet(&finding, candidate, |sheet: AttributeTable| {
                    tell(Message::AttributeTable(sheet.with_plan(differences)))
                })
                .await;
        }
        Job::Preview { request, candidate } => {
            let compare = async {
                if let Some((finding, id)) = &candidate {
                    session.sheet(finding, Some(id), |sheet| tell(Message::Comparison(sheet))).await;
                }
            };
            let preview = async {
                let staged = session.stage(request).await;
                tell(Message::Preview(staged.map(|(_, stage)| stage).map_err(|error| masked(session, &error))));
            };
            tokio::join!(compare, preview);
        }
        Job::Stage(requests) => stage(session, requests, tell).await?,
        Job::StageByProvider(project, operation) => {
            let prepared = session.through_provider(project, operation, false, cancel)?;
            stage(session, vec![Request::new(project, vec![prepared])], tell).await?;
        }
        Job::Restage { with_code } => {
            let mut next = session.clone();
            while let Some(earlier) = next.undo() {
                next = earlier?;
            }
            for stage in session.staged() {
                next = next.stage(Request { with_code, ..stage.request.clone() }).await?.0;
            }
            tell(Message::Changed(next, Change::Restaged));
        }
        Job::Undo => tell(Message::Changed(
            session.undo().ok_or_else(|| SessionError::refused("nothing is staged"))??,
            Change::Undone,
        )),
        Job::Redo => tell(Message::Changed(
            session.redo().ok_or_else(|| SessionError::refused("nothing was undone"))??,
            Change::Redone,
        )),
        Job::Reload => tell(Message::Changed(session.refreshed().replayed().await?, Change::Reloaded)),
        Job::Write => {
            let mut next = session.clone();
            for project in session.changed_projects() {
                let entry;
                (next, entry) = next.write(project)?;
                tell(Message::Changed(next.clone(), Change::Written(project, entry)));
            }
        }
        Job::RollBack(rollback) => {
            let (next, entry, _cautions) = session.roll_back(&rollback)?;
            tell(Message::Changed(next, Change::RolledBack(rollback.project, entry)));
        }
        Job::Rehearse => {
            let rehearsals = session.changed_projects().into_iter().map(|project| session.rehearse(project, cancel));
            tell(Message::Rehearsed(rehearsals.collect::<Result<_, _>>()?));
        }
        Job::ViaProvider(mut findings) => {
            session.read_via_provider(&mut findings, cancel)?;
            tell(Message::ReadByProvider(findings));
        }
        Job::ReadPlan(path) => explain(session, session.read_plan(&path, cancel)?, tell).await,
        Job::MakePlan(project) => explain(session, session.make_plan(project, cancel)?, tell).await,
        Job::Ask(question) => tell(answer(session, question, tell).await?),
    }
    Ok(())
}

fn facts(session: &Session) -> Facts {
    let failure = |tenant| Some(format!("{tenant}: {}", session.live().connection(&tenant).err()?.message));
    let used = session.tenants();
    let wanted = if used.is_empty() && session.projects().is_empty() {
        crate::tenant::Service::ALL.map(Into::into).to_vec()
    } else {
        used
    };
    let age = |taken| match jiff::Timestamp::now().duration_since(taken).as_mins().max(0) as usize {
        minutes @ ..120 => counted(minutes, "minute"),
        minutes @ ..2880 => counted(minutes / 60, "hour"),
        minutes => counted(minutes / 1440, "day"),
    };
    let needs_consent = !session.options().read_only && session.projects().iter().any(|it| it.store.needs_consent());
    let consent = needs_consent.then(|| {
        "The state is encrypted and its backup would not be; to write it, start again with --clear-backups.".to_owned()
    });
    Facts {
        tenants: session.tenant_titles().into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect(),
        is_any_connected: wanted.iter().any(|tenant| session.live().connection(tenant).is_ok()),
        unconnected: wanted.into_iter().filter_map(failure).collect(),
        cautions: session.cautions().into_iter().chain(consent).collect(),
        issues: session.stack_issues(),
        snapshot_age: session.live().snapshot_taken().map(age),
    }
}

async fn search(session: &Session, all_children: bool, parents: &[Finding], tell: Tell<'_>) {
    let lists = session.child_search_count();
    let is_deep = all_children || lists <= FEW_CHILD_LISTS;
    let depth = if is_deep && lists > 0 { Depth::WithChildren } else { Depth::TopLevel };
    let found = |findings: Vec<Finding>| {
        if !findings.is_empty() {
            tell(Message::Found(findings));
        }
    };
    let (children, mut unsearched) = session.children_of(parents).await;
    found(children);
    unsearched.extend(session.unmanaged(depth, found).await);
    for skipped in &mut unsearched {
        skipped.failure.message = session.secrets().scrub(&skipped.failure.message).into_owned();
    }
    tell(Message::Searched { unsearched, child_lists_left: if is_deep { 0 } else { lists } });
}

/// A remote state is not polled, since each look would run a program. Its write makes its own check.
async fn watch(session: &Session, tell: Tell<'_>) {
    let polled = || session.projects().iter().filter(|project| project.store.is_cheap_to_poll());
    while polled().next().is_some() {
        tokio::time::sleep(WATCH_PAUSE).await;
        if polled().any(|project| matches!(project.store.has_changed(&project.loaded), Ok(true))) {
            return tell(Message::ChangedUnderneath);
        }
    }
}

async fn pace(session: &Session, tell: Tell<'_>) {
    let (mut progress, mut shown) = (session.live().progress(), Pace::default());
    loop {
        let now = *progress.borrow_and_update();
        let wait = now.waiting_until.and_then(|until| until.checked_duration_since(Instant::now()));
        let seconds = |time: Option<Duration>| time.map(|time| time.as_secs()).filter(|seconds| *seconds > 0);
        let pace = Pace {
            api_used_percent: now.api_used_percent,
            wait_seconds: seconds(wait),
            seconds_left: seconds(now.estimate).filter(|_| now.requests_queued > 0),
        };
        if std::mem::replace(&mut shown, pace) != pace {
            tell(Message::Pace(pace));
        }
        if wait.is_none() && progress.changed().await.is_err() {
            return;
        }
        tokio::time::sleep(PACE_PAUSE).await;
    }
}

async fn stage(session: &Session, requests: Vec<Request>, tell: Tell<'_>) -> Result<(), SessionError> {
    let (mut next, mut stages) = (session.clone(), Vec::new());
    for request in &requests {
        next.read_ahead(request).await;
        match next.stage(request.clone()).await {
            Ok((staged, stage)) => {
                next = staged;
                stages.push(stage);
            }
            Err(SessionError::WrongTenant(wrong)) => {
                tell(Message::WrongTenant(wrong.to_string(), requests));
                return Ok(());
            }
            Err(other) => return Err(other),
        }
    }
    tell(Message::Changed(next, Change::Staged(stages)));
    Ok(())
}

async fn explain(session: &Session, plan: ExplainedPlan, tell: Tell<'_>) {
    tell(Message::Plan(plan.clone()));
    tell(Message::Plan(session.confirm_plan(&plan).await));
}

/// The session with these staged too, and the one project that they, or else the staged repairs, change.
async fn with_staged(session: &Session, requests: Vec<Request>) -> Result<(Session, usize), SessionError> {
    let (mut next, asked) = (session.clone(), requests.first().map(|request| request.project));
    for request in requests {
        next.read_ahead(&request).await;
        next = next.stage(request).await?.0;
    }
    match (asked, &next.changed_projects()[..]) {
        (Some(only), _) | (None, &[only]) => Ok((next, only)),
        _ => Err(SessionError::refused("one file holds the repairs of one state; stage them for one state at a time")),
    }
}

async fn answer(session: &Session, question: Question, tell: Tell<'_>) -> Result<Message, SessionError> {
    let text = |title: &str, text: String| Answer::Text { title: title.to_owned(), text };
    let saved = |path: &Path, next: &str| Message::Said(format!("Saved {}{next}.", path.display()));
    Ok(Message::Answer(match question {
        Question::RawState(finding) => text("Raw state, masked", session.raw_state(&finding)?),
        Question::RawResponse(finding) => text("Raw response, masked", session.raw_response(&finding).await?),
        Question::Reveal(finding, path) => Answer::Revealed(path.clone(), session.reveal(&finding, &path)),
        Question::Who(finding) => Answer::Log(session.who_changed(&finding).await?),
        Question::Uses(finding) => Answer::Uses(session.uses(&finding)),
        Question::History => {
            let mut entries = Vec::new();
            for project in 0..session.projects().len() {
                entries.extend(session.history(project)?.into_iter().rev().map(|entry| (project, entry)));
            }
            Answer::History(entries)
        }
        Question::Rollback(project, number) => {
            Answer::Rollback(Arc::new(session.plan_rollback(project, Some(number))?))
        }
        Question::Children(parents) => {
            let (children, unsearched) = session.children_of(&parents).await;
            if let Some(skipped) = unsearched.into_iter().next() {
                let reason = session.secrets().scrub(&skipped.failure.message).into_owned();
                tell(Message::Answer(Answer::Related(children, "child")));
                return Ok(Message::Failed(format!("{} was not searched: {reason}", skipped.type_name)));
            }
            Answer::Related(children, "child")
        }
        Question::Referred(objects) => Answer::Related(session.referred_by(&objects).await?, "referred to"),
        Question::Blocks(requests) => {
            let (staged, project) = with_staged(session, requests).await?;
            Answer::Blocks(staged.export(project)?)
        }
        Question::SaveRepairs(requests, path) => {
            let (staged, project) = with_staged(session, requests).await?;
            if crate::session::read_repair_file(&path)?.is_some() {
                return Err(SessionError::refused(format!(
                    "{} already holds repairs; give another name",
                    path.display()
                )));
            }
            staged.save_repair_file(&staged.repair_file(project)?, &path)?;
            return Ok(saved(&path, " for `statemend apply`; it holds no edits to the configuration"));
        }
        Question::SaveText(text, path) => {
            session.save_new(&path, text.as_bytes())?;
            return Ok(saved(&path, ""));
        }
        Question::Report { findings, unsearched, written, unread, folder } => {
            let mut report = session.incident_report(findings, &unsearched, &written);
            if unread > 0 {
                report += &format!("\n> **Not read yet, and left out: {}.**\n", counted(unread, "resource"));
            }
            tell(Message::Answer(text("Report, masked", report.clone())));
            if session.options().read_only {
                return Ok(Message::Said("Not saved, because of --read-only.".to_owned()));
            }
            let path =
                folder.join(format!("statemend-report-{}.md", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ")));
            session.save_new(&path, report.as_bytes())?;
            return Ok(saved(&path, ""));
        }
        Question::Snapshot(mut findings, path) => {
            findings.retain(|finding| finding.status == Status::Unmanaged);
            session.save_new(&path, &session.snapshot(&findings))?;
            return Ok(saved(&path, "; open it with --snapshot"));
        }
    }))
}
