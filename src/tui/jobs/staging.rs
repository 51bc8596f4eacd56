//! Jobs that preview, stage and write repairs.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Job, Task};
use crate::hint::Hint;
use crate::inspect::{Finding, ProjectId};
use crate::repair::{Import, ImportItem, Refusal};
use crate::session::{Request, Session, SessionError, Stage, Work, Written};
use crate::store::Recovery;
use crate::tui::message::{Message, SessionChange, TenantDoubt, WriteOutcome};

impl Task<'_> {
    pub(super) async fn preview(&self, request: Request, candidate: Option<(Arc<Finding>, String)>) {
        let compare = async {
            if let Some((finding, id)) = &candidate {
                let show = |table| self.send(Message::Comparison(table));
                self.session.inspection().attribute_table(finding, Some(id), &[], show).await;
            }
        };
        let preview = async {
            let staged = self.session.preview(request, Work::silent(self.work.cancel)).await;
            self.send(Message::Preview(staged.map(|(_, stage)| stage).map_err(|error| self.notice(&error))));
        };
        tokio::join!(compare, preview);
    }

    /// Stages all of the requests or none.
    pub(super) async fn stage(&self, requests: Vec<Request>) -> Result<(), SessionError> {
        let (mut next, mut stages) = (self.session.clone(), Vec::new());
        for (at, request) in requests.iter().enumerate() {
            let retry = |confirmed| {
                let mut requests = requests.clone();
                requests[at] = confirmed;
                Job::Stage(requests)
            };
            let Some((staged, stage)) = self.stage_or_ask(&next, request, retry).await? else { return Ok(()) };
            next = staged;
            stages.push(stage);
        }
        self.changed(next, SessionChange::Staged(stages));
        Ok(())
    }

    /// Returns `None` if the tenant must be confirmed first. `retry` makes the job to run after that.
    pub(super) async fn stage_or_ask(
        &self,
        session: &Session,
        request: &Request,
        retry: impl FnOnce(Request) -> Job,
    ) -> Result<Option<(Session, Arc<Stage>)>, SessionError> {
        match session.stage(request.clone(), self.work).await {
            Err(SessionError::WrongTenant(wrong)) => {
                self.send(Message::WrongTenant(TenantDoubt {
                    reason: wrong.to_string(),
                    tenant_name: session.tenant_host(&wrong.tenant)?,
                    confirmed: Box::new(retry(Request { tenant_confirmed: true, ..request.clone() })),
                }));
                Ok(None)
            }
            staged => staged.map(Some),
        }
    }

    /// Falls back on the project's provider where statemend cannot import the type itself.
    pub(super) async fn import_by_id(&self, project: ProjectId, item: ImportItem) -> Result<(), SessionError> {
        let request = |via_provider| vec![Request::one(project, Import { items: vec![item.clone()], via_provider })];
        match self.stage(request(false)).await {
            Err(SessionError::Refused(Refusal(notice))) if notice.hint == Some(Hint::ImportViaProvider) => {
                self.stage(request(true)).await
            }
            staged => staged,
        }
    }

    /// Staged edits to the code depend on the variables, so they are planned again.
    pub(super) async fn use_variable_files(&self, project: ProjectId, files: Vec<PathBuf>) -> Result<(), SessionError> {
        let mut next = self.session.with_variable_files(project, files)?;
        if !next.staged().is_empty() {
            next = next.replayed(self.work).await?;
        }
        self.changed(next, SessionChange::CodeReloaded);
        Ok(())
    }

    /// Reports each project as it is written, since a later one may fail.
    pub(super) fn write(&self) -> Result<(), SessionError> {
        let mut next = self.session.clone();
        for project in self.session.changed_projects() {
            let written = next.write(project)?;
            next = written.session.clone();
            self.report_write(project, written, SessionChange::Written);
        }
        Ok(())
    }

    pub(super) fn report_write(&self, project: ProjectId, written: Written, change: fn(WriteOutcome) -> SessionChange) {
        let Written { session, entry, cautions } = written;
        self.changed(session, change(WriteOutcome { project, entry, cautions: cautions.into_inner() }));
    }

    pub(super) fn recover(&self, project: ProjectId, how: Recovery) -> Result<(), SessionError> {
        self.send(Message::Recovered(self.session.journal(project).recover(how)?));
        Ok(())
    }
}
