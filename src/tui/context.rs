//! The data that all components share, and their way to start jobs, open dialogs and write to the status line.

use std::collections::BTreeMap;
use std::path::PathBuf;

use ratatui::style::Style;

use super::component::Component;
use super::dialogs::DialogStack;
use super::hints::Place;
use super::items::{Item, ItemKey, Items};
use super::jobs::{Job, Query, SessionView, Slot};
use super::keys::{Class, GlobalAction};
use super::main_screen::MainAction;
use super::message::{Command, RateLimit};
use super::text::{self, BAD, CAUTION, NEW, PLAIN};
use crate::hint::Notice;
use crate::inspect::{Finding, ProjectId};
use crate::repair::{Operation, Progress, StateIssue};
use crate::session::{BrokenState, ExplainedPlan, Overview, Request, Unsearched, Variables};
use crate::triage::Applier;
use crate::value::text::printable_lines;

pub struct Context {
    pub session: SessionView,
    pub overview: Overview,
    pub rate_limit: RateLimit,
    pub items: Items,
    /// One for each project, once the code has been evaluated.
    pub variables: Vec<Variables>,
    /// Rises each time that the code has been evaluated. It is 0 before the first time.
    pub code_revision: u64,
    /// One for each project, once the code has been evaluated.
    pub appliers: Vec<Applier>,
    /// What is wrong with the Terraform states themselves.
    pub broken: BrokenState,
    pub plan: Option<ExplainedPlan>,
    pub is_plan_older_than_write: bool,
    /// Another program changed a state or a file after it was loaded.
    pub is_outdated: bool,
    pub search: UnmanagedSearch,
    /// The summaries of the repairs written in this run.
    pub written: Vec<String>,
    /// Where reports and other files are saved.
    pub folder: PathBuf,
    /// Shown until the next key.
    pub status: Option<(String, Style)>,
    /// The open dialogs, on which the wording of a hint depends.
    pub place: Place,
    running: BTreeMap<Slot, Activity>,
    commands: Vec<Command>,
    effects: Vec<Effect>,
}

/// How far the search for unmanaged objects goes, and what it left out.
#[derive(Default)]
pub struct UnmanagedSearch {
    pub all_children: bool,
    /// Unmanaged objects whose children were asked for.
    pub parents: Vec<Finding>,
    pub unsearched: Vec<Unsearched>,
    pub child_lists_left: usize,
    /// How many items there were when the operator asked for the search that is running.
    pub count_before: Option<usize>,
}

/// A running job, as the status line shows it.
pub struct Activity {
    /// `None` for background work that the operator is not waiting for.
    pub label: Option<&'static str>,
    pub progress: Option<Progress>,
}

type DialogUpdate = Box<dyn FnOnce(&mut DialogStack, &mut Context)>;

/// A request from one component to another. The model carries it out after the current action.
pub enum Effect {
    Open(Box<dyn Component>),
    UpdateDialog(DialogUpdate),
    Jump(ItemKey),
    /// Lists one project, or all.
    Scope(Option<ProjectId>),
    Perform(MainAction),
    Global(GlobalAction),
}

impl Context {
    pub fn new(session: SessionView, folder: PathBuf) -> Self {
        Self {
            items: Items::new(&session),
            place: Place { dialogs: Vec::new(), is_read_only: session.is_read_only() },
            session,
            overview: Overview::default(),
            rate_limit: RateLimit::default(),
            variables: Vec::new(),
            code_revision: 0,
            appliers: Vec::new(),
            broken: BrokenState::default(),
            plan: None,
            is_plan_older_than_write: false,
            is_outdated: false,
            search: UnmanagedSearch::default(),
            written: Vec::new(),
            folder,
            status: None,
            running: BTreeMap::new(),
            commands: Vec::new(),
            effects: Vec::new(),
        }
    }

    /// What rules out actions of this class for the whole run.
    pub fn why_never(&self, class: Class) -> Option<&'static str> {
        match class {
            Class::Save | Class::Change if self.session.is_read_only() => {
                Some("Nothing can be changed under --read-only.")
            }
            Class::State | Class::Change if self.session.project_count() == 0 => {
                Some("No state is open. Start statemend in a project folder, or with --state.")
            }
            Class::View | Class::Leave | Class::State | Class::Staged | Class::Save | Class::Change => None,
        }
    }

    /// What rules out actions of this class now.
    pub fn why_not(&self, class: Class) -> Option<&'static str> {
        let must_wait = class.depends_on_staged() && self.is_running(Slot::Write);
        self.why_never(class).or(must_wait.then_some("A write is under way."))
    }

    pub fn lacks_credentials(&self) -> bool {
        !self.session.is_offline() && !self.overview.unconnected.is_empty() && !self.overview.is_any_connected
    }

    /// Whether the project's tool may be run against the tenant.
    pub fn is_live(&self) -> bool {
        !self.session.is_offline() && self.overview.snapshot_taken.is_none() && !self.lacks_credentials()
    }

    pub fn issues(&self) -> impl Iterator<Item = &StateIssue> {
        self.overview.issues.iter().chain(&self.broken.issues)
    }

    pub fn list_issues(&mut self) {
        self.items.set_state_issues(self.overview.issues.iter().chain(&self.broken.issues));
    }

    /// For each project that has some, the command that reverts the marked items, and those items.
    pub fn revert_commands(&self) -> Vec<(String, Vec<&Item>)> {
        let marked = self.items.reverts();
        let with_command = |items: &[_]| {
            let items: Vec<&Item> = items.to_vec();
            let applier = items.first()?.finding.project()?.within(&self.appliers)?;
            Some((applier.command(items.iter().filter_map(|item| item.finding.address())), items))
        };
        marked
            .chunk_by(|one, other| one.finding.project() == other.finding.project())
            .filter_map(with_command)
            .collect()
    }

    pub fn run(&mut self, job: Job) {
        if job.slot() == Slot::Write {
            // The watcher would take this write for another program's, and a running tool may hold the lock.
            self.cancel(Slot::Watch);
            self.cancel(Slot::Tool);
        }
        self.running.insert(job.slot(), Activity { label: job.label(), progress: None });
        self.command(Command::Run(job));
    }

    pub fn query(&mut self, query: Query) {
        self.run(Job::Query(query));
    }

    pub fn stage(&mut self, project: ProjectId, operation: impl Operation + 'static) {
        self.run(Job::Stage(vec![Request::one(project, operation)]));
    }

    /// Starts comparing the current session with the tenant. The code findings and the search follow in turn.
    pub fn check(&mut self) {
        for slot in [Slot::CheckFirst, Slot::CodeFindings, Slot::Search] {
            self.cancel(slot);
        }
        self.run(Job::Check);
        self.run(Job::Evaluate);
    }

    /// Drops all that was known of the workspace before, and what is still being read of it.
    pub fn forget_workspace(&mut self) {
        self.cancel(Slot::Plan);
        self.cancel(Slot::Query);
        self.cancel(Slot::Log);
        (self.items, self.search, self.plan) = Default::default();
        (self.variables, self.appliers, self.code_revision) = Default::default();
        (self.is_outdated, self.is_plan_older_than_write) = (false, false);
        self.overview.issues.clear();
        self.run(Job::Watch);
        self.run(Job::WatchRateLimit);
    }

    /// Reads the log only if there are findings that it has not been asked about.
    pub fn ask_log(&mut self) {
        if self.is_live() && !self.is_running(Slot::Log) && !self.is_running(Slot::Check) {
            let findings = self.items.take_unasked();
            if !findings.is_empty() {
                self.run(Job::LastChanges(findings));
            }
        }
    }

    pub fn search_unmanaged(&mut self) {
        self.items.begin_search();
        self.run(Job::Search { all_children: self.search.all_children, parents: self.search.parents.clone() });
    }

    pub fn export_report(&mut self) {
        let findings = |items: Vec<&Item>| items.iter().map(|item| Finding::clone(&item.finding)).collect();
        let reverts = self.revert_commands().into_iter().map(|(command, items)| (command, findings(items))).collect();
        self.query(Query::Report {
            reverts,
            findings: self.items.findings().cloned().collect(),
            unsearched: self.search.unsearched.clone(),
            code: self.items.code_findings().cloned().collect(),
            written: self.written.clone(),
            unread: self.items.counts.unread,
            folder: self.folder.clone(),
        });
    }

    /// Returns whether a job was running.
    pub fn cancel(&mut self, slot: Slot) -> bool {
        self.command(Command::Cancel(slot));
        self.running.remove(&slot).is_some()
    }

    pub fn mark_finished(&mut self, slot: Slot) {
        self.running.remove(&slot);
    }

    pub fn set_progress(&mut self, slot: Slot, progress: Progress) {
        if let Some(activity) = self.running.get_mut(&slot) {
            activity.progress = Some(progress);
        }
    }

    pub fn is_running(&self, slot: Slot) -> bool {
        self.running.contains_key(&slot)
    }

    /// The job that the operator is waiting for.
    pub fn foreground_activity(&self) -> Option<&Activity> {
        self.running.values().find(|activity| activity.label.is_some())
    }

    pub fn say(&mut self, message: impl Into<String>) {
        self.status = Some((message.into(), PLAIN));
    }

    pub fn say_done(&mut self, message: impl Into<String>) {
        self.status = Some((message.into(), NEW));
    }

    pub fn warn(&mut self, message: impl Into<String>) {
        self.status = Some((message.into(), CAUTION));
    }

    pub fn complain(&mut self, message: &str) {
        self.status = Some((text::sentence(message), BAD));
    }

    /// The notice as sentences, with the keys that work just now.
    pub fn word(&self, notice: &Notice) -> String {
        self.place.word(notice)
    }

    pub fn copy(&mut self, text: &str, what: &str) {
        self.command(Command::Copy(printable_lines(text)));
        self.say(format!("Sent {what} to the terminal's clipboard."));
    }

    pub fn open(&mut self, dialog: impl Component) {
        self.request(Effect::Open(Box::new(dialog)));
    }

    /// Changes the topmost dialog of this type, if one is open. A prompt hands its result back this way.
    pub fn update_dialog<D: Component>(&mut self, update: impl FnOnce(&mut D, &mut Self) + 'static) {
        self.request(Effect::UpdateDialog(Box::new(|dialogs, cx| {
            if let Some(dialog) = dialogs.find::<D>() {
                update(dialog, cx);
            }
        })));
    }

    pub fn request(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub fn command(&mut self, command: Command) {
        self.commands.push(command);
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    pub fn take_commands(&mut self) -> Vec<Command> {
        std::mem::take(&mut self.commands)
    }
}
