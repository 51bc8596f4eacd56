//! Jobs that look something up or save a new file, and leave the session as it is.

use std::path::{Path as FilePath, PathBuf};
use std::sync::Arc;

use super::Task;
use crate::inspect::{Finding, Status};
use crate::session::{Request, Session, SessionError, Unsearched, read_repair_file};
use crate::state::Dialect;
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
    UsedBy(Arc<Finding>),
    History,
    Rollback { project: usize, number: u32 },
    Related(Vec<Finding>, Relation),
    Blocks(Option<Request>),
    SaveRepairs(Option<Request>, PathBuf),
    SaveText(String, PathBuf),
    Report { findings: Vec<Finding>, unsearched: Vec<Unsearched>, written: Vec<String>, unread: usize, folder: PathBuf },
    Snapshot(Vec<Finding>, PathBuf),
}

impl Task<'_> {
    pub(super) async fn answer(&self, query: Query) -> Result<(), SessionError> {
        let session = self.session;
        let reply = |reply| self.send(Message::Reply(reply));
        match query {
            Query::RawState(finding) => {
                reply(Reply::Text { title: "Raw state, masked", text: session.raw_state(&finding)? });
            }
            Query::RawResponse(finding) => {
                reply(Reply::Text { title: "Raw response, masked", text: session.raw_response(&finding).await? });
            }
            Query::Reveal(finding, path) => {
                let [stored, live] = session.reveal(&finding, &path);
                reply(Reply::Secret { path, stored, live });
            }
            Query::WhoChanged(finding) => reply(Reply::Log(session.who_changed(&finding).await?)),
            Query::UsedBy(finding) => reply(Reply::UsedBy(session.uses(&finding))),
            Query::History => {
                let mut writes = Vec::new();
                for project in 0..session.projects().len() {
                    writes.extend(session.history(project)?.into_iter().rev().map(|write| (project, write)));
                }
                reply(Reply::History(writes));
            }
            Query::Rollback { project, number } => {
                reply(Reply::Rollback(Arc::new(session.plan_rollback(project, Some(number))?)));
            }
            Query::Related(parents, Relation::Child) => {
                let (children, unsearched) = session.children_of(&parents).await;
                reply(Reply::Related(children, Relation::Child));
                if let Some(Unsearched { type_name, failure }) = unsearched.first() {
                    return Err(SessionError::refused(format!("{type_name} was not searched: {}", failure.message)));
                }
            }
            Query::Related(objects, Relation::Referred) => {
                reply(Reply::Related(session.referred_by(&objects).await?, Relation::Referred));
            }
            Query::Blocks(request) => {
                let (staged, project) = self.with_staged(request).await?;
                let file_name = match staged.states()[project].dialect() {
                    Dialect::Terraform => "repairs.tf",
                    Dialect::Pulumi => "import.json",
                };
                reply(Reply::Blocks { text: staged.export(project)?, file_name });
            }
            Query::SaveRepairs(request, path) => {
                let (staged, project) = self.with_staged(request).await?;
                if read_repair_file(&path)?.is_some() {
                    let message = format!("{} already holds repairs; give another name", path.display());
                    return Err(SessionError::refused(message));
                }
                staged.save_repair_file(&staged.repair_file(project)?, &path)?;
                self.saved(&path, " for `statemend apply`; it holds no edits to the configuration");
            }
            Query::SaveText(text, path) => {
                session.save_new(&path, text.as_bytes())?;
                self.saved(&path, "");
            }
            Query::Report { findings, unsearched, written, unread, folder } => {
                let mut report = session.incident_report(findings, &unsearched, &written);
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
            Query::Snapshot(mut findings, path) => {
                findings.retain(|finding| finding.status == Status::Unmanaged);
                session.save_new(&path, &session.snapshot(&findings))?;
                self.saved(&path, "; open it with --snapshot");
            }
        }
        Ok(())
    }

    fn saved(&self, path: &FilePath, remark: &str) {
        self.send(Message::Status(format!("Saved {}{remark}.", path.display())));
    }

    /// The session with the request staged too, and the one project to export from it.
    async fn with_staged(&self, request: Option<Request>) -> Result<(Session, usize), SessionError> {
        if let Some(request) = request {
            let project = request.project;
            self.session.read_ahead(&request).await;
            return Ok((self.session.stage(request).await?.0, project));
        }
        match self.session.changed_projects()[..] {
            [only] => Ok((self.session.clone(), only)),
            _ => Err(SessionError::refused(
                "one file holds the repairs of one state; stage them for one state at a time",
            )),
        }
    }
}
