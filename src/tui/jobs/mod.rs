//! The only part of the UI that calls the session.
//!
//! A [`Job`] runs on a thread of its own, so it may block. [`SessionView`] answers what is cheap enough for the UI's
//! thread.

mod background;
mod errand;
mod query;
mod staging;
mod view;

use std::path::PathBuf;
use std::sync::Arc;

pub use errand::{Delivery, Errand};
pub use query::Query;
pub use view::SessionView;

use super::message::{Message, SessionChange};
use crate::hint::{Hint, Notice};
use crate::inspect::{Finding, ProjectId, Target};
use crate::live::Urgency;
use crate::plan::Explained;
use crate::repair::ImportItem;
use crate::session::{ExplainedPlan, Filter, Request, Rollback, Session, SessionError, ViaProvider, Work};
use crate::store::Recovery;
use crate::tool::Cancel;

#[derive(Clone)]
pub enum Job {
    /// Compares every resource with the tenant.
    Check,
    /// Compares the selected resource ahead of the rest.
    CheckFirst(Target),
    /// Evaluates the code, which needs no tenant.
    Evaluate,
    /// Compares the code with the state and the tenant.
    CodeFindings,
    /// Looks for unmanaged objects.
    Search {
        all_children: bool,
        parents: Vec<Finding>,
    },
    /// Asks the log who last changed these.
    LastChanges(Vec<Arc<Finding>>),
    /// Waits for another program to change a state.
    Watch,
    WatchRateLimit,
    FindId(String),
    Attributes {
        finding: Arc<Finding>,
        planned: Option<Arc<Explained>>,
        /// False until the code has been evaluated, so that the table never waits for that.
        with_code: bool,
    },
    /// Works out a repair without staging it. A rebind also compares its candidate, given by ID.
    Preview {
        request: Request,
        candidate: Option<(Arc<Finding>, String)>,
    },
    Stage(Vec<Request>),
    /// Where no state is open, the project starts in this folder.
    Adopt(PathBuf, Request),
    ImportById(ProjectId, ImportItem),
    Restage {
        with_code: bool,
    },
    Undo,
    Redo,
    Reload,
    /// Like `Reload`, but keeps what was read of the tenant.
    ReloadFiles,
    UseVariableFiles(ProjectId, Vec<PathBuf>),
    /// Opens another workspace of a project.
    Switch(ProjectId, String),
    Write,
    RollBack(Arc<Rollback>),
    /// Ends an interrupted write.
    Recover(ProjectId, Recovery),
    Rehearse,
    ReadViaProvider(Vec<Finding>),
    ReadPlan(PathBuf),
    MakePlan(ProjectId),
    Query(Query),
    Errand(Errand),
}

/// Each slot runs one job. A new job cancels the old one and drops its results, so fast keys build no backlog.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Slot {
    /// Never cancelled.
    Write,
    Stage,
    Tool,
    Query,
    Plan,
    Search,
    Check,
    CheckFirst,
    Evaluate,
    CodeFindings,
    Log,
    Watch,
    RateLimit,
    FindId,
    Attributes,
    Preview,
}

/// What a running job works with.
struct Task<'t> {
    session: &'t Session,
    work: Work<'t>,
    sender: &'t (dyn Fn(Message) + Send + Sync),
}

impl Job {
    pub fn slot(&self) -> Slot {
        match self {
            Self::Check => Slot::Check,
            Self::CheckFirst(_) => Slot::CheckFirst,
            Self::Evaluate => Slot::Evaluate,
            Self::CodeFindings => Slot::CodeFindings,
            Self::Search { .. } => Slot::Search,
            Self::LastChanges(_) => Slot::Log,
            Self::Watch => Slot::Watch,
            Self::WatchRateLimit => Slot::RateLimit,
            Self::FindId(_) => Slot::FindId,
            Self::Attributes { .. } => Slot::Attributes,
            Self::Preview { .. } => Slot::Preview,
            Self::Stage(_) | Self::ImportById(..) | Self::Restage { .. } => Slot::Stage,
            Self::Adopt(..) => Slot::Stage,
            Self::Undo | Self::Redo | Self::Reload | Self::ReloadFiles | Self::UseVariableFiles(..) => Slot::Stage,
            Self::Switch(..) => Slot::Stage,
            Self::Write | Self::RollBack(_) | Self::Recover(..) => Slot::Write,
            Self::Rehearse | Self::ReadViaProvider(_) => Slot::Tool,
            Self::ReadPlan(_) | Self::MakePlan(_) => Slot::Plan,
            Self::Query(_) | Self::Errand(_) => Slot::Query,
        }
    }

    /// What the status line says while it runs. Background work has no label.
    pub fn label(&self) -> Option<&'static str> {
        match self {
            Self::Stage(_) | Self::Restage { .. } | Self::Undo | Self::Redo => Some("Staging"),
            Self::Adopt(..) => Some("Staging"),
            Self::ImportById(..) => Some("Importing, if need be through the provider"),
            Self::Reload | Self::Switch(..) => Some("Loading the state"),
            Self::Write | Self::RollBack(_) | Self::Recover(..) => Some("Writing"),
            Self::Rehearse => Some("Rehearsing with the project's tool"),
            Self::ReadViaProvider(_) => Some("Reading through the provider"),
            Self::MakePlan(_) => Some("Planning with the project's tool"),
            Self::ReloadFiles | Self::UseVariableFiles(..) => Some("Reading the code"),
            Self::Query(_) => Some("Working"),
            Self::Errand(errand) => Some(errand.label),
            Self::Evaluate | Self::CodeFindings | Self::LastChanges(_) => None,
            Self::Check | Self::CheckFirst(_) | Self::Search { .. } | Self::Watch | Self::WatchRateLimit => None,
            Self::FindId(_) | Self::Attributes { .. } | Self::Preview { .. } | Self::ReadPlan(_) => None,
        }
    }

    pub async fn run(self, view: &SessionView, cancel: &Cancel, sender: &(dyn Fn(Message) + Send + Sync)) {
        let slot = self.slot();
        let report = |progress| sender(Message::Progress(slot, progress));
        let task = Task { session: &view.session, work: Work { cancel, report: &report }, sender };
        if let Err(error) = task.run(self).await {
            if error.is_outdated() {
                task.send(Message::Outdated);
            }
            task.send(Message::Failed(task.notice(&error)));
        }
    }
}

impl Task<'_> {
    async fn run(&self, job: Job) -> Result<(), SessionError> {
        let (session, cancel) = (self.session, self.work.cancel);
        let inspection = session.inspection();
        let found = |_, finding| self.send(Message::Found(vec![finding]));
        match job {
            Job::Check => {
                self.send(Message::Overview(session.overview().into_inner()));
                inspection.check(&inspection.targets(&Filter::new(None)), Urgency::Normal, found).await;
            }
            Job::CheckFirst(target) => inspection.check(&[target], Urgency::First, found).await,
            Job::Evaluate => {
                let variables = session.project_ids().into_iter().map(|project| inspection.variables(project));
                self.send(Message::Variables(variables.collect()));
                let appliers = session.project_ids().into_iter().map(|project| session.applier(project).into_inner());
                self.send(Message::Appliers(appliers.collect()));
                self.send(Message::Broken(inspection.broken_state(&Filter::new(None), cancel).into_inner()));
            }
            Job::CodeFindings => {
                self.send(Message::CodeFindings(inspection.code_findings(&Filter::new(None), Urgency::Normal).await));
            }
            Job::Search { all_children, parents } => self.search(all_children, &parents).await,
            Job::LastChanges(findings) => {
                let found = inspection.last_changes(&findings).await.into_iter();
                self.send(Message::LastChanges(found.map(|(handle, event)| (handle, event.into_inner())).collect()));
            }
            Job::Watch => self.watch().await,
            Job::WatchRateLimit => self.watch_rate_limit().await,
            Job::FindId(id) => self.find_id(&id).await,
            Job::Attributes { finding, planned, with_code } => {
                self.attributes(&finding, planned.as_deref(), with_code).await
            }
            Job::Preview { request, candidate } => self.preview(request, candidate).await,
            Job::Stage(requests) => self.stage(requests).await?,
            Job::Adopt(folder, request) => {
                Task { session: &session.starting(&folder)?, ..*self }.stage(vec![request]).await?
            }
            Job::ImportById(project, item) => self.import_by_id(project, item).await?,
            Job::Restage { with_code } => {
                self.changed(session.restaged(with_code, self.work).await?, SessionChange::Restaged);
            }
            Job::Undo => {
                let next = session.undo().ok_or_else(|| SessionError::refused("nothing is staged"))?;
                self.changed(next, SessionChange::Undone);
            }
            Job::Redo => {
                let next = session.redo().ok_or_else(|| SessionError::refused("nothing was undone"))?;
                self.changed(next, SessionChange::Redone);
            }
            Job::Reload => {
                inspection.refresh();
                self.changed(session.replayed(self.work).await?, SessionChange::Reloaded);
            }
            Job::ReloadFiles => self.changed(session.replayed(self.work).await?, SessionChange::CodeReloaded),
            Job::UseVariableFiles(project, files) => self.use_variable_files(project, files).await?,
            Job::Switch(project, name) => self.changed(session.in_workspace(project, &name)?, SessionChange::Switched),
            Job::Write => self.write()?,
            Job::RollBack(rollback) => {
                self.report_write(rollback.project, session.roll_back(&rollback)?, SessionChange::RolledBack);
            }
            Job::Recover(project, how) => self.recover(project, how)?,
            Job::Rehearse => {
                let mut rehearsals = Vec::new();
                for project in session.changed_projects() {
                    rehearsals.push(ViaProvider::new(session, project, cancel)?.rehearse()?.into_inner());
                }
                self.send(Message::Rehearsed(rehearsals));
            }
            Job::ReadViaProvider(mut findings) => {
                ViaProvider::read(session, &mut findings, cancel)?;
                self.send(Message::ReadByProvider(findings));
            }
            Job::ReadPlan(path) => self.explain(session.plans().read(&path, cancel)?).await,
            Job::MakePlan(project) => self.explain(session.plans().make(project, cancel)?).await,
            Job::Query(query) => self.answer(query).await?,
            Job::Errand(errand) => self.send(Message::Deliver(errand.run(session, self.work).await?)),
        }
        Ok(())
    }

    fn send(&self, message: Message) {
        (self.sender)(message);
    }

    fn changed(&self, session: Session, change: SessionChange) {
        self.send(Message::SessionChanged(SessionView::new(session), change));
    }

    fn notice(&self, error: &SessionError) -> Notice {
        if error.is_outdated() {
            return Notice::new(
                "the state or a file changed after it was loaded, so nothing was written",
                Hint::Reload,
            );
        }
        self.session.notice(error).into_inner()
    }

    /// Shows the plan at once, and again after checking it against the tenant.
    async fn explain(&self, plan: ExplainedPlan) {
        self.send(Message::Plan(plan.clone()));
        self.send(Message::Plan(self.session.plans().confirm(&plan).await));
    }
}
