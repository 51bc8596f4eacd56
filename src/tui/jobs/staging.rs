//! Jobs that preview, stage and write repairs.

use std::sync::Arc;

use super::{Job, Task};
use crate::inspect::Finding;
use crate::session::{Request, SessionError};
use crate::tui::message::{Message, Progress, SessionChange, TenantDoubt};

impl Task<'_> {
    pub(super) async fn preview(&self, request: Request, candidate: Option<(Arc<Finding>, String)>) {
        let compare = async {
            if let Some((finding, id)) = &candidate {
                self.session.sheet(finding, Some(id), |table| self.send(Message::Comparison(table))).await;
            }
        };
        let preview = async {
            let staged = self.session.stage(request).await;
            self.send(Message::Preview(staged.map(|(_, stage)| stage).map_err(|error| self.notice(&error))));
        };
        tokio::join!(compare, preview);
    }

    pub(super) async fn stage(&self, requests: Vec<Request>) -> Result<(), SessionError> {
        let (mut next, mut stages) = (self.session.clone(), Vec::new());
        for request in &requests {
            if requests.len() > 1 {
                self.send(Message::Progress(self.slot, Progress { done: stages.len(), total: requests.len() }));
            }
            next.read_ahead(request).await;
            match next.stage(request.clone()).await {
                Ok((staged, stage)) => {
                    next = staged;
                    stages.push(stage);
                }
                Err(SessionError::WrongTenant(wrong)) => {
                    let connection = self.session.live().connection(&wrong.tenant)?;
                    let confirmed = requests.iter().map(|it| Request { tenant_confirmed: true, ..it.clone() });
                    self.send(Message::WrongTenant(TenantDoubt {
                        reason: wrong.to_string(),
                        tenant_name: connection.host,
                        confirmed: Box::new(Job::Stage(confirmed.collect())),
                    }));
                    return Ok(());
                }
                Err(other) => return Err(other),
            }
        }
        self.changed(next, SessionChange::Staged(stages));
        Ok(())
    }

    /// Stages everything again, with or without edits to the configuration.
    pub(super) async fn restage(&self, with_code: bool) -> Result<(), SessionError> {
        let mut next = self.session.clone();
        while let Some(earlier) = next.undo() {
            next = earlier?;
        }
        for stage in self.session.staged() {
            next = next.stage(Request { with_code, ..stage.request.clone() }).await?.0;
        }
        self.changed(next, SessionChange::Restaged);
        Ok(())
    }

    /// Reports each project as it is written, since a later one may fail.
    pub(super) fn write(&self) -> Result<(), SessionError> {
        let mut next = self.session.clone();
        for project in self.session.changed_projects() {
            let write;
            (next, write) = next.write(project)?;
            self.changed(next.clone(), SessionChange::Written(project, write));
        }
        Ok(())
    }
}
