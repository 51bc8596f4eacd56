//! The model's inputs and outputs.

use std::sync::Arc;

use crossterm::event::Event;

use super::editor::EditRequest;
use super::jobs::{Delivery, Job, SessionView, Slot};
use crate::detail::AttributeTable;
use crate::hint::Notice;
use crate::inspect::{CodeColumn, CodeFinding, Finding, Handle, ProjectId, Target};
use crate::live::AuditEvent;
use crate::repair::{Exported, Progress};
use crate::session::{BrokenState, ExplainedPlan, Overview, Rehearsal, Rollback, Stage, Unsearched, Variables};
use crate::store::{HistoryEntry, Interrupted, Recovered};
use crate::triage::Applier;
use crate::value::{Masked, Path, Value};

/// A terminal event, or something that a job reports.
pub enum Message {
    Input(Event),
    Overview(Overview),
    RateLimit(RateLimit),
    Progress(Slot, Progress),
    Found(Vec<Finding>),
    ReadByProvider(Vec<Finding>),
    /// The search for unmanaged objects is complete.
    Searched {
        unsearched: Vec<Unsearched>,
        child_lists_left: usize,
    },
    /// The resources that hold the ID in the filter.
    IdHolders(Vec<Target>),
    /// The attributes of the selected row.
    Attributes(Masked<AttributeTable>, Option<Masked<CodeColumn>>),
    /// The code has been evaluated. There is an element for each project.
    Variables(Vec<Variables>),
    LastChanges(Vec<(Handle, AuditEvent)>),
    Appliers(Vec<Applier>),
    Broken(BrokenState),
    CodeFindings(Vec<CodeFinding>),
    EditorClosed(Result<(), String>),
    /// A rebind's candidate, compared with the state.
    Comparison(Masked<AttributeTable>),
    Preview(Result<Arc<Stage>, Notice>),
    SessionChanged(SessionView, SessionChange),
    /// The job was refused, because this looks like another state's tenant.
    WrongTenant(TenantDoubt),
    /// Another program changed a state or a file after it was loaded.
    Outdated,
    Recovered(Recovered),
    Plan(ExplainedPlan),
    Rehearsed(Vec<Rehearsal>),
    Reply(Reply),
    Deliver(Delivery),
    Status(String),
    Failed(Notice),
    Finished(Slot),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct RateLimit {
    pub api_used_percent: Option<u8>,
    pub wait_seconds: Option<u64>,
    pub seconds_left: Option<u64>,
}

pub struct WriteOutcome {
    pub project: ProjectId,
    pub entry: HistoryEntry,
    /// What went wrong afterwards, such as a lock that could not be released.
    pub cautions: Vec<Notice>,
}

pub struct TenantDoubt {
    pub reason: String,
    /// What the operator must type to confirm the tenant.
    pub tenant_name: String,
    /// The same job, with the tenant confirmed.
    pub confirmed: Box<Job>,
}

/// Why there is a new session.
pub enum SessionChange {
    Staged(Vec<Arc<Stage>>),
    Undone,
    Redone,
    Reloaded,
    /// The code or its variables were read again.
    CodeReloaded,
    Restaged,
    /// Another workspace was opened.
    Switched,
    Written(WriteOutcome),
    RolledBack(WriteOutcome),
}

/// The result of a query.
pub enum Reply {
    Text {
        title: &'static str,
        text: String,
    },
    Blocks {
        exported: Exported,
        file_name: &'static str,
    },
    Secret {
        path: Path,
        stored: Option<Value>,
        live: Option<Value>,
    },
    Log(Vec<AuditEvent>),
    /// Each write with its project, newest first.
    History {
        interrupted: Vec<(ProjectId, Interrupted)>,
        writes: Vec<(ProjectId, HistoryEntry)>,
    },
    Rollback(Arc<Rollback>),
    Related(Vec<Finding>, Relation),
}

/// How an object relates to those that were picked for an import.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    Child,
    Referred,
}

/// What the model asks the runtime to do.
pub enum Command {
    Run(Job),
    Cancel(Slot),
    Copy(String),
    /// Hands the terminal to the editor until that exits.
    Edit(EditRequest),
    CaptureMouse(bool),
    Quit,
}
