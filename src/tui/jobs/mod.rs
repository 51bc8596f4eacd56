//! The only part of the UI that calls the session.
//!
//! A [`Job`] runs on a thread of its own, so it may block. [`SessionView`] answers what is cheap enough for the UI's
//! thread.

mod background;
mod query;
mod staging;
mod view;

use std::path::PathBuf;
use std::sync::Arc;

pub use background::Overview;
pub use query::Query;
pub use view::SessionView;

use super::message::{Message, SessionChange};
use crate::hint::{Hint, Hinted, Notice};
use crate::inspect::Finding;
use crate::live::Urgency;
use crate::plan::Explained;
use crate::repair::Operation;
use crate::session::{AttributeTable, ExplainedPlan, Filter, Request, Rollback, Session, SessionError, Target};
use crate::tool::Cancel;

#[derive(Clone)]
pub enum Job {
    /// Compares every resource with the tenant.
    Check,
    /// Compares the selected resource ahead of the rest.
    CheckFirst(Target),
    /// Looks for unmanaged objects.
    Search {
        all_children: bool,
        parents: Vec<Finding>,
    },
    /// Waits for another program to change a state.
    Watch,
    WatchRateLimit,
    FindId(String),
    Attributes {
        finding: Arc<Finding>,
        planned: Option<Arc<Explained>>,
    },
    /// Works out a repair without staging it. A rebind also compares its candidate, given by ID.
    Preview {
        request: Request,
        candidate: Option<(Arc<Finding>, String)>,
    },
    Stage(Vec<Request>),
    /// For a type that only the provider can read.
    StageViaProvider(usize, Operation),
    Restage {
        with_code: bool,
    },
    Undo,
    Redo,
    Reload,
    Write,
    RollBack(Arc<Rollback>),
    Rehearse,
    ReadViaProvider(Vec<Finding>),
    ReadPlan(PathBuf),
    MakePlan(usize),
    Query(Query),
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
    Watch,
    RateLimit,
    FindId,
    Attributes,
    Preview,
}

/// What a running job works with.
struct Task<'t> {
    session: &'t Session,
    slot: Slot,
    cancel: &'t Cancel,
    sender: &'t (dyn Fn(Message) + Send + Sync),
}

impl Job {
    pub fn slot(&self) -> Slot {
        match self {
            Self::Check => Slot::Check,
            Self::CheckFirst(_) => Slot::CheckFirst,
            Self::Search { .. } => Slot::Search,
            Self::Watch => Slot::Watch,
            Self::WatchRateLimit => Slot::RateLimit,
            Self::FindId(_) => Slot::FindId,
            Self::Attributes { .. } => Slot::Attributes,
            Self::Preview { .. } => Slot::Preview,
            Self::Stage(_) | Self::StageViaProvider(..) | Self::Restage { .. } => Slot::Stage,
            Self::Undo | Self::Redo | Self::Reload => Slot::Stage,
            Self::Write | Self::RollBack(_) => Slot::Write,
            Self::Rehearse | Self::ReadViaProvider(_) => Slot::Tool,
            Self::ReadPlan(_) | Self::MakePlan(_) => Slot::Plan,
            Self::Query(_) => Slot::Query,
        }
    }

    /// What the status line says while it runs. Background work has no label.
    pub fn label(&self) -> Option<&'static str> {
        match self {
            Self::Stage(_) | Self::Restage { .. } | Self::Undo | Self::Redo => Some("Staging"),
            Self::StageViaProvider(..) => Some("Importing, if need be through the provider"),
            Self::Reload => Some("Loading the state"),
            Self::Write | Self::RollBack(_) => Some("Writing"),
            Self::Rehearse => Some("Rehearsing with the project's tool"),
            Self::ReadViaProvider(_) => Some("Reading through the provider"),
            Self::MakePlan(_) => Some("Planning with the project's tool"),
            Self::Query(_) => Some("Working"),
            Self::Check | Self::CheckFirst(_) | Self::Search { .. } | Self::Watch | Self::WatchRateLimit => None,
            Self::FindId(_) | Self::Attributes { .. } | Self::Preview { .. } | Self::ReadPlan(_) => None,
        }
    }

    pub async fn run(self, view: &SessionView, cancel: &Cancel, sender: &(dyn Fn(Message) + Send + Sync)) {
        let task = Task { session: &view.session, slot: self.slot(), cancel, sender };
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
        let (session, cancel) = (self.session, self.cancel);
        let found = |_, finding| self.send(Message::Found(vec![finding]));
        match job {
            Job::Check => {
                self.send(Message::Overview(Overview::of(session)));
                session.check(&session.targets(&Filter::new(None)), Urgency::Normal, found).await;
            }
            Job::CheckFirst(target) => session.check(&[target], Urgency::First, found).await,
            Job::Search { all_children, parents } => self.search(all_children, &parents).await,
            Job::Watch => self.watch().await,
            Job::WatchRateLimit => self.watch_rate_limit().await,
            Job::FindId(id) => self.send(Message::IdHolders(session.holding(&id))),
            Job::Attributes { finding, planned } => {
                let differences = planned.as_ref().map_or(&[][..], |planned| &planned.differences);
                let candidate = finding.candidates.first().map(|candidate| candidate.id.as_str());
                let show = |table: AttributeTable| self.send(Message::Attributes(table.with_plan(differences)));
                session.sheet(&finding, candidate, show).await;
            }
            Job::Preview { request, candidate } => self.preview(request, candidate).await,
            Job::Stage(requests) => self.stage(requests).await?,
            Job::StageViaProvider(project, operation) => {
                let prepared = session.through_provider(project, operation, false, cancel)?;
                self.stage(vec![Request::new(project, vec![prepared])]).await?;
            }
            Job::Restage { with_code } => self.restage(with_code).await?,
            Job::Undo => {
                let next = session.undo().ok_or_else(|| SessionError::refused("nothing is staged"))??;
                self.changed(next, SessionChange::Undone);
            }
            Job::Redo => {
                let next = session.redo().ok_or_else(|| SessionError::refused("nothing was undone"))??;
                self.changed(next, SessionChange::Redone);
            }
            Job::Reload => self.changed(session.refreshed().replayed().await?, SessionChange::Reloaded),
            Job::Write => self.write()?,
            Job::RollBack(rollback) => {
                let (next, write, _cautions) = session.roll_back(&rollback)?;
                self.changed(next, SessionChange::RolledBack(rollback.project, write));
            }
            Job::Rehearse => {
                let projects = session.changed_projects().into_iter();
                let rehearsals = projects.map(|project| session.rehearse(project, cancel));
                self.send(Message::Rehearsed(rehearsals.collect::<Result<_, _>>()?));
            }
            Job::ReadViaProvider(mut findings) => {
                session.read_via_provider(&mut findings, cancel)?;
                self.send(Message::ReadByProvider(findings));
            }
            Job::ReadPlan(path) => self.explain(session.read_plan(&path, cancel)?).await,
            Job::MakePlan(project) => self.explain(session.make_plan(project, cancel)?).await,
            Job::Query(query) => self.answer(query).await?,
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
        let notice = match error {
            SessionError::WrongTenant(wrong) => Notice::new(wrong.to_string(), Hint::ConfirmTenant),
            other => other.notice(),
        };
        Notice { text: self.session.secrets().scrub(&notice.text).into_owned(), ..notice }
    }

    /// Shows the plan at once, and again after checking it against the tenant.
    async fn explain(&self, plan: ExplainedPlan) {
        self.send(Message::Plan(plan.clone()));
        self.send(Message::Plan(self.session.confirm_plan(&plan).await));
    }
}
