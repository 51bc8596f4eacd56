//! Everything that the screen shows, and how each message changes it. Nothing here waits, reads or writes.

mod actions;
mod allowed;
mod dialog;
mod entry;
mod filter;
mod ignore;
mod import;
mod list;
mod menus;
mod pages;
mod pane;
mod prompt;
mod prose;
mod rebind;
mod results;
mod review;
mod stock;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::PathBuf;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseEvent, MouseEventKind};
pub use dialog::{Dialog, Page, Picker};
pub use entry::{Entry, Key, Origin};
pub use list::{List, Row};
pub use pane::{Pane, Shown, Toggles, Unchanged, count_changed, shown_rows};
pub use prompt::Prompt;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use tui_input::backend::crossterm::to_input_request;
use tui_input::{Input, InputRequest};

use super::keys::{self, Action, Motion, Scope};
use super::message::{Command, Facts, Job, Message, Pace, Slot};
use super::text::{self, BAD, PLAIN};
use crate::inspect::Finding;
use crate::session::{ExplainedPlan, Session, Unsearched};
use crate::value::text::counted;

/// How far one notch of the wheel scrolls a page.
const WHEEL_LINES: usize = 3;

pub struct Start {
    pub plan: Option<PathBuf>,
    /// Where reports and other files are saved.
    pub folder: PathBuf,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Focus {
    List,
    Filter,
    Diff,
}

pub struct Model {
    pub session: Session,
    pub facts: Facts,
    pub pace: Pace,
    pub list: List,
    pub pane: Pane,
    pub focus: Focus,
    /// The last is on top.
    pub dialogs: Vec<Dialog>,
    /// Stays until the next key.
    pub notice: Option<(String, Style)>,
    pub plan: Option<ExplainedPlan>,
    pub is_plan_older_than_write: bool,
    pub has_changed_underneath: bool,
    pub search: Search,
    /// Where the list and the diff were last drawn, for the mouse.
    pub areas: Cell<[Rect; 2]>,
    folder: PathBuf,
    running: BTreeMap<Slot, Option<&'static str>>,
    /// Keys that came while a repair was being staged, and that depend on it.
    typed_ahead: Vec<KeyEvent>,
    jumps: Vec<Key>,
    /// The summaries of what was written in this run.
    written: Vec<String>,
    /// The line that says how to undo each of those writes.
    receipts: Vec<String>,
    has_had_input: bool,
    has_mouse: bool,
    commands: Vec<Command>,
}

/// How far the search for unmanaged objects goes, and what it left out.
#[derive(Default)]
pub struct Search {
    pub unsearched: Vec<Unsearched>,
    pub child_lists_left: usize,
    all_children: bool,
    parents: Vec<Finding>,
}

impl Model {
    pub fn new(session: Session, start: Start) -> Self {
        let mut model = Self {
            list: List::new(&session),
            session,
            facts: Facts::default(),
            pace: Pace::default(),
            pane: Pane::default(),
            focus: Focus::List,
            dialogs: Vec::new(),
            notice: None,
            plan: None,
            is_plan_older_than_write: false,
            has_changed_underneath: false,
            search: Search::default(),
            areas: Cell::default(),
            folder: start.folder,
            running: BTreeMap::new(),
            typed_ahead: Vec::new(),
            jumps: Vec::new(),
            written: Vec::new(),
            receipts: Vec::new(),
            has_had_input: false,
            has_mouse: true,
            commands: Vec::new(),
        };
        [Job::Check, Job::Watch, Job::Pace]
            .into_iter()
            .chain(start.plan.map(Job::ReadPlan))
            .for_each(|job| model.run(job));
        model
    }

    pub fn update(&mut self, message: Message) -> Vec<Command> {
        match message {
            Message::Input(event) => self.input(event),
            result => self.take_result(result),
        }
        std::mem::take(&mut self.commands)
    }

    /// Catches up on the messages since the last frame. Call it before drawing.
    pub fn prepare(&mut self) -> Vec<Command> {
        self.catch_up();
        std::mem::take(&mut self.commands)
    }

    pub fn is_running(&self, slot: Slot) -> bool {
        self.running.contains_key(&slot)
    }

    /// What the operator is waiting for.
    pub fn activity(&self) -> Option<&'static str> {
        self.running.values().find_map(|words| *words)
    }

    /// Whose keys work now.
    pub fn scopes(&self) -> &'static [Scope] {
        match self.dialogs.last() {
            Some(dialog) => dialog.scopes(),
            None if self.focus == Focus::Filter => &[Scope::Typing],
            None => Scope::MAIN,
        }
    }

    pub fn staged_count(&self) -> usize {
        self.session.staged_repairs().filter(|(_, staged)| staged.is_change).count()
    }

    pub fn last_words(&self) -> Vec<String> {
        let dropped = self.staged_count();
        let dropped = (dropped > 0).then(|| format!("Not written: {}.", counted(dropped, "staged repair")));
        self.receipts.iter().cloned().chain(dropped).collect()
    }

    fn catch_up(&mut self) {
        self.list.arrange();
        let selected = self.list.selected();
        let hurried = selected.filter(|entry| entry.origin == Origin::Unread).and_then(Entry::target);
        if selected.is_none() && self.focus == Focus::Diff {
            self.focus = Focus::List;
        }
        if let Some(job) = self.pane.follow(selected) {
            [job].into_iter().chain(hurried.map(Job::Hurry)).for_each(|job| self.run(job));
        }
    }

    fn run(&mut self, job: Job) {
        let (slot, words) = job.slot();
        self.running.insert(slot, words);
        self.commands.push(Command::Run(job));
    }

    fn cancel(&mut self, slot: Slot) -> bool {
        self.commands.push(Command::Cancel(slot));
        self.running.remove(&slot).is_some()
    }

    fn say(&mut self, words: impl Into<String>) {
        self.notice = Some((words.into(), PLAIN));
    }

    fn complain(&mut self, words: &str) {
        self.notice = Some((text::sentence(words), BAD));
    }

    fn input(&mut self, event: Event) {
        match event {
            // Over a slow line, Esc and the next key arrive together and read as Alt with that key.
            Event::Key(key) if key.modifiers.contains(KeyModifiers::ALT) && self.text_input().is_none() => {
                let plain = KeyEvent { modifiers: key.modifiers - KeyModifiers::ALT, ..key };
                [KeyEvent::new_with_kind(KeyCode::Esc, KeyModifiers::NONE, key.kind), plain]
                    .into_iter()
                    .for_each(|key| self.input(Event::Key(key)));
            }
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                self.notice = None;
                self.key(key);
            }
            Event::Paste(text) => self.paste(&text),
            Event::Mouse(mouse) => self.mouse(mouse),
            _ => {}
        }
    }

    /// From the first input on, the cursor stays with its row rather than at the worst finding.
    fn attend(&mut self) {
        self.has_had_input = true;
        self.list.is_pinned = true;
        self.catch_up();
    }

    fn key(&mut self, key: KeyEvent) {
        self.attend();
        let action = keys::find(self.scopes(), key).map(|binding| binding.action);
        let must_wait = !self.typed_ahead.is_empty()
            || action.map_or(!self.dialogs.is_empty(), |action| self.depends_on_staging(action));
        if self.is_running(Slot::Stage) && must_wait && !matches!(action, Some(Action::Back | Action::Quit)) {
            return self.typed_ahead.push(key);
        }
        match action {
            Some(action) => self.perform(action, Some(key)),
            None => self.edit_text(to_input_request(&Event::Key(key))),
        }
    }

    fn paste(&mut self, pasted: &str) {
        self.attend();
        if self.text_input().is_none() {
            match self.scopes().first() {
                Some(Scope::Rebind) => self.perform(Action::Edit, None),
                Some(Scope::Repair) => {
                    self.list.filter.input.reset();
                    self.perform(Action::Filter, None);
                }
                _ => return,
            }
        }
        // A pasted line break stays text: it never acts as Enter.
        self.edit_text(
            pasted
                .trim_end_matches(['\r', '\n'])
                .replace("\r\n", "\n")
                .replace('\r', "\n")
                .chars()
                .map(InputRequest::InsertChar),
        );
    }

    fn text_input(&mut self) -> Option<&mut Input> {
        match self.dialogs.last_mut() {
            Some(Dialog::Prompt(prompt)) => Some(&mut prompt.input),
            Some(Dialog::Picker(picker)) => picker.input.as_mut(),
            Some(_) => None,
            None => (self.focus == Focus::Filter).then_some(&mut self.list.filter.input),
        }
    }

    fn edit_text(&mut self, edits: impl IntoIterator<Item = InputRequest>) {
        let Some(input) = self.text_input() else { return };
        let changes = edits.into_iter().filter_map(|edit| input.handle(edit)).filter(|changed| changed.value);
        if changes.count() > 0 {
            match self.dialogs.last() {
                Some(Dialog::Prompt(_)) => self.check_prompt(),
                Some(_) => self.refresh_picker(),
                None => self.refilter(),
            }
        }
    }

    fn refilter(&mut self) {
        match self.list.refilter() {
            Some(id) => self.run(Job::Find(id)),
            None => drop(self.cancel(Slot::Find)),
        }
    }

    fn mouse(&mut self, mouse: MouseEvent) {
        let motion = match mouse.kind {
            MouseEventKind::ScrollDown => Some(Motion::Down),
            MouseEventKind::ScrollUp => Some(Motion::Up),
            MouseEventKind::Down(_) => None,
            _ => return,
        };
        self.attend();
        let ([list, diff], at) = (self.areas.get(), Position::new(mouse.column, mouse.row));
        match (self.dialogs.last(), motion) {
            (Some(Dialog::Picker(_)), Some(motion)) => self.perform(Action::Move(motion), None),
            (Some(_), Some(motion)) => (0..WHEEL_LINES).for_each(|_| self.perform(Action::Move(motion), None)),
            (Some(_), None) => {}
            (None, _) if diff.contains(at) && self.list.selected().is_some() => {
                self.focus = Focus::Diff;
                motion.into_iter().for_each(|motion| self.pane.move_cursor(motion));
            }
            (None, Some(motion)) => self.list.move_cursor(motion),
            (None, None) if list.contains(at) => {
                self.focus = Focus::List;
                self.list.select_row(self.list.top.get() + usize::from(at.y - list.y));
            }
            (None, None) => {}
        }
    }
}
