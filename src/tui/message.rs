//! What the model is told, and what it asks for in return.

use std::path::PathBuf;
use std::sync::Arc;

use crossterm::event::Event;

use crate::inspect::Finding;
use crate::live::AuditEvent;
use crate::plan::Explained;
use crate::repair::Operation;
use crate::session::{
    AttributeTable, ExplainedPlan, Rehearsal, Request, Rollback, Session, StackIssue, Stage, Target, Unsearched, Use,
};
use crate::store::HistoryEntry;
use crate::value::{Path, Value};

pub enum Message {
    Input(Event),
    Facts(Facts),
    Pace(Pace),
    Found(Vec<Finding>),
    /// The same findings, completed by the provider.
    ReadByProvider(Vec<Finding>),
    /// Every unmanaged object that the search will find has been given.
    Searched {
        unsearched: Vec<Unsearched>,
        child_lists_left: usize,
    },
    Holding(Vec<Target>),
    AttributeTable(AttributeTable),
    Comparison(AttributeTable),
    Preview(Result<Arc<Stage>, String>),
    Changed(Session, Change),
    /// Bulk repairs were refused, because this looks like another tenant.
    WrongTenant(String, Vec<Request>),
    ChangedUnderneath,
    Plan(ExplainedPlan),
    Rehearsed(Vec<Rehearsal>),
    Answer(Answer),
    Said(String),
    Failed(String),
    Finished(Slot),
}

/// What takes every resource parsed to know.
#[derive(Clone, Default)]
pub struct Facts {
    pub tenants: Vec<String>,
    pub is_any_connected: bool,
    /// Why each tenant that cannot be read cannot be.
    pub unconnected: Vec<String>,
    pub cautions: Vec<String>,
    pub issues: Vec<StackIssue>,
    pub snapshot_age: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Pace {
    pub api_used_percent: Option<u8>,
    pub wait_seconds: Option<u64>,
    pub seconds_left: Option<u64>,
}

/// How a new session came about.
pub enum Change {
    Staged(Vec<Arc<Stage>>),
    Undone,
    Redone,
    Reloaded,
    Restaged,
    Written(usize, HistoryEntry),
    RolledBack(usize, HistoryEntry),
}

pub enum Answer {
    Text { title: String, text: String },
    Blocks(String),
    Revealed(Path, [Option<Value>; 2]),
    Log(Vec<AuditEvent>),
    Uses(Vec<Use>),
    History(Vec<(usize, HistoryEntry)>),
    Rollback(Arc<Rollback>),
    Related(Vec<Finding>, &'static str),
}

pub enum Command {
    Run(Job),
    Cancel(Slot),
    Copy(String),
    CaptureMouse(bool),
    Quit,
}

#[derive(Clone)]
pub enum Job {
    Check,
    /// The selected row, ahead of the rest.
    Hurry(Target),
    Search {
        all_children: bool,
        parents: Vec<Finding>,
    },
    Watch,
    Pace,
    Find(String),
    AttributeTable {
        finding: Arc<Finding>,
        planned: Option<Arc<Explained>>,
    },
    Preview {
        request: Request,
        candidate: Option<(Arc<Finding>, String)>,
    },
    Stage(Vec<Request>),
    /// For a type that only the provider can read.
    StageByProvider(usize, Operation),
    Restage {
        with_code: bool,
    },
    Undo,
    Redo,
    Reload,
    Write,
    RollBack(Arc<Rollback>),
    Rehearse,
    ViaProvider(Vec<Finding>),
    ReadPlan(PathBuf),
    MakePlan(usize),
    Ask(Question),
}

/// Where `Vec<Request>` is given, they are staged first on a session that is then dropped.
#[derive(Clone)]
pub enum Question {
    RawState(Arc<Finding>),
    RawResponse(Arc<Finding>),
    Reveal(Arc<Finding>, Path),
    Who(Arc<Finding>),
    Uses(Arc<Finding>),
    History,
    Rollback(usize, u32),
    Children(Vec<Finding>),
    Referred(Vec<Finding>),
    Blocks(Vec<Request>),
    SaveRepairs(Vec<Request>, PathBuf),
    SaveText(String, PathBuf),
    Report { findings: Vec<Finding>, unsearched: Vec<Unsearched>, written: Vec<String>, unread: usize, folder: PathBuf },
    Snapshot(Vec<Finding>, PathBuf),
}

/// One job runs in each slot. A new one ends the old, whose results are dropped, so fast keys build no backlog.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Slot {
    /// It changes what is stored, so it is never cancelled.
    Write,
    Stage,
    Tool,
    Ask,
    Plan,
    Search,
    Check,
    Hurry,
    Watch,
    Pace,
    Find,
    AttributeTable,
    Preview,
}

impl Job {
    /// Its slot, and what the status line says while it runs.
    pub fn slot(&self) -> (Slot, Option<&'static str>) {
        match self {
            Self::Check => (Slot::Check, None),
            Self::Hurry(_) => (Slot::Hurry, None),
            Self::Search { .. } => (Slot::Search, None),
            Self::Watch => (Slot::Watch, None),
            Self::Pace => (Slot::Pace, None),
            Self::Find(_) => (Slot::Find, None),
            Self::AttributeTable { .. } => (Slot::AttributeTable, None),
            Self::Preview { .. } => (Slot::Preview, None),
            Self::Stage(_) | Self::Restage { .. } | Self::Undo | Self::Redo => {
                (Slot::Stage, Some("Staging… Esc cancels"))
            }
            Self::StageByProvider(..) => (Slot::Stage, Some("Importing, if need be through the provider… Esc cancels")),
            Self::Reload => (Slot::Stage, Some("Loading the state… Esc cancels")),
            Self::Write | Self::RollBack(_) => (Slot::Write, Some("Writing…")),
            Self::Rehearse => (Slot::Tool, Some("Rehearsing with the project's tool… Esc cancels")),
            Self::ViaProvider(_) => (Slot::Tool, Some("Reading through the provider… Esc cancels")),
            Self::MakePlan(_) => (Slot::Plan, Some("Planning with the project's tool… Esc cancels")),
            Self::ReadPlan(_) => (Slot::Plan, None),
            Self::Ask(_) => (Slot::Ask, Some("Working… Esc cancels")),
        }
    }
}
