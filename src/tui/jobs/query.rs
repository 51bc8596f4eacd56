//! Jobs that look something up or save a new file, and leave the session as it is.

use std::path::{Path as FilePath, PathBuf};
use std::sync::Arc;

use super::{Job, Task};
use crate::hint::Notice;
use crate::inspect::{CodeFinding, Finding, ProjectId};
use crate::report::markdown;
use crate::session::{Request, Session, SessionError, Unsearched};
use crate::tui::message::{Message, Relation, Reply};
use crate::value::Path;
use crate::value::text::counted;

/// Requests in a query are staged on a copy of the session, which is then dropped.
#[derive(Clone)]
pub enum Query {
    RawState(Arc<Finding>),
    RawResponse(Arc<Finding>),
    Reveal(Arc<Finding>, Path),
    WhoChanged(Arc<Finding>),
    History,
    Rollback {
        project: ProjectId,
        number: u32,
    },
    Related(Vec<Finding>, Relation),
    Blocks(Option<Request>),
    SaveRepairs(Option<Request>, PathBuf),
    SaveText(String, PathBuf),
    Report {
        findings: Vec<Finding>,
        code: Vec<CodeFinding>,
        unsearched: Vec<Unsearched>,
        written: Vec<String>,
        /// Each command, with the findings that it reverts.
        reverts: Vec<(String, Vec<Finding>)>,
        unread: usize,
        folder: PathBuf,
    },
}

impl Task<'_> {
    pub(super) async fn answer(&self, query: Query) -> Result<(), SessionError> {
        let (session, inspection) = (self.session, self.session.inspection());
        let reply = |reply| self.send(Message::Reply(reply));
        match query {
            Query::RawState(finding) => {
                reply(Reply::Text { title: "Raw state, masked", text: inspection.raw_state(&finding)?.into_inner() });
            }
            Query::RawResponse(finding) => {
                reply(Reply::Text {
                    title: "Raw response, masked",
                    text: inspection.raw_response(&finding).await?.into_inner(),
                });
            }
            Query::Reveal(finding, path) => {
                let [stored, live] = inspection.reveal(&finding, &path);
                reply(Reply::Secret { path, stored, live });
            }
            Query::WhoChanged(finding) => reply(Reply::Log(inspection.who_changed(&finding).await?.into_inner())),
            Query::History => {
                let (mut interrupted, mut writes) = (Vec::new(), Vec::new());
                for project in session.project_ids() {
                    let journal = session.journal(project);
                    interrupted.extend(journal.interrupted()?.map(|write| (project, write)));
                    writes.extend(journal.entries()?.into_iter().rev().map(|write| (project, write)));
                }
                reply(Reply::History { interrupted, writes });
            }
            Query::Rollback { project, number } => {
                reply(Reply::Rollback(Arc::new(session.plan_rollback(project, Some(number))?)));
            }
            Query::Related(parents, Relation::Child) => {
                let (children, unsearched) = inspection.children_of(&parents).await;
                reply(Reply::Related(children, Relation::Child));
                if let Some(Unsearched { type_name, failure }) = unsearched.first() {
                    let text = format!("{type_name} was not searched: {}", failure.message);
                    return Err(SessionError::refused(Notice { text, hint: failure.hint }));
                }
            }
            Query::Related(objects, Relation::Referred) => {
                reply(Reply::Related(inspection.referred_by(&objects).await?, Relation::Referred));
            }
            Query::Blocks(request) => {
                if let Some((staged, project)) = self.with_staged(request, Query::Blocks).await? {
                    let is_hcl = staged.states()[project].dialect().conventions().uses_terraform;
                    let file_name = if is_hcl { "repairs.tf" } else { "import.json" };
                    reply(Reply::Blocks { exported: staged.export(project)?.into_inner(), file_name });
                }
            }
            Query::SaveRepairs(request, path) => {
                let retry = |request| Query::SaveRepairs(request, path.clone());
                if let Some((staged, project)) = self.with_staged(request, retry).await? {
                    staged.save_repair_file(project, &path)?;
                    self.saved(&path, " for `statemend apply`; it holds no edits to the configuration");
                }
            }
            Query::SaveText(text, path) => {
                session.save_new(&path, text.as_bytes())?;
                self.saved(&path, "");
            }
            Query::Report { findings, code, unsearched, written, reverts, unread, folder } => {
                let mut report = inspection.incident_report(findings, code, &unsearched, &written);
                report += &markdown::reverts(&reverts);
                if unread > 0 {
                    report += &format!("\n> **Not read yet, and left out: {}.**\n", counted(unread, "resource"));
                }
                reply(Reply::Text { title: "Report, masked", text: report.clone() });
                if session.options().read_only {
                    self.send(Message::Status("Not saved, because of --read-only.".to_owned()));
                } else {
                    let time = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ");
                    let path = folder.join(format!("statemend-report-{time}.md"));
                    session.save_new(&path, report.as_bytes())?;
                    self.saved(&path, "");
                }
            }
        }
        Ok(())
    }

    fn saved(&self, path: &FilePath, remark: &str) {
        self.send(Message::Status(format!("Saved {}{remark}.", path.display())));
    }

    /// The session with the request staged too, and the one project to export from it. `None` if the tenant must be
    /// confirmed first.
    async fn with_staged(
        &self,
        request: Option<Request>,
        retry: impl FnOnce(Option<Request>) -> Query,
    ) -> Result<Option<(Session, ProjectId)>, SessionError> {
        if let Some(request) = request {
            let staged = self.stage_or_ask(self.session, &request, |it| Job::Query(retry(Some(it)))).await?;
            return Ok(staged.map(|(session, _)| (session, request.project)));
        }
        match self.session.changed_projects()[..] {
            [only] => Ok(Some((self.session.clone(), only))),
            _ => Err(SessionError::refused(
                "one file holds the repairs of one state; stage them for one state at a time",
            )),
        }
    }
}
