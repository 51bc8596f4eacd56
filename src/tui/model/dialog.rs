//! What can lie over the main screen, and the keys that all such dialogs share.

use std::cell::{Cell, RefCell};

use tui_input::Input;

use super::Model;
use super::ignore::Ignoring;
use super::import::Importing;
use super::menus::Choice;
use super::prompt::{Prompt, Purpose};
use super::rebind::Rebinding;
use super::review::Review;
use crate::diff::IgnoreRule;
use crate::session::AttributeTable;
use crate::tui::keys::{Action, Motion, Scope};
use crate::tui::message::{Command, Job, Slot};
use crate::tui::text::{FAINT, Line, line};

pub enum Dialog {
    Page(Page),
    Question(Page, Intent),
    Prompt(Prompt),
    Picker(Picker),
    Review(Review),
}

/// What `y` does.
pub enum Intent {
    Quit,
    Run(Box<Job>),
}

/// Text that scrolls.
#[derive(Default)]
pub struct Page {
    pub title: String,
    /// Drawn above the lines.
    pub table: Option<AttributeTable>,
    pub lines: Vec<Line>,
    /// What a copy takes.
    pub text: Option<String>,
    /// The name to offer, if the text can be saved.
    pub file_name: Option<&'static str>,
    pub scroll: Cell<usize>,
    pub height: Cell<usize>,
    /// The content as last drawn, with the width that it was wrapped for.
    pub wrapped: RefCell<Option<(usize, Vec<Line>)>>,
}

/// A list to choose from, above a preview of the choice.
pub struct Picker {
    pub title: String,
    pub input: Option<Input>,
    pub items: Vec<Line>,
    /// Under the items.
    pub footer: Vec<Line>,
    pub cursor: usize,
    pub top: Cell<usize>,
    pub below: Box<Page>,
    pub(super) kind: Kind,
}

pub(super) enum Kind {
    Rebind(Rebinding),
    Import(Importing),
    Ignore(Ignoring),
    Rules(Vec<(usize, IgnoreRule)>),
    Menu(Vec<(Choice, Vec<Line>)>),
    Palette(Vec<Action>),
}

impl Page {
    pub fn new(title: impl Into<String>, lines: Vec<Line>) -> Self {
        Self { title: title.into(), lines, ..Self::default() }
    }

    pub fn copying(self, text: String) -> Self {
        Self { text: Some(text), ..self }
    }

    /// Drawing keeps the position within the text.
    fn scroll(&self, motion: Motion) {
        self.scroll.set(motion.apply(self.scroll.get(), usize::MAX, self.height.get()));
    }
}

impl Picker {
    pub(super) fn new(title: impl Into<String>, kind: Kind) -> Self {
        let (items, footer) = (Vec::new(), Vec::new());
        Self {
            title: title.into(),
            input: None,
            items,
            footer,
            cursor: 0,
            top: Cell::new(0),
            below: Box::default(),
            kind,
        }
    }

    pub fn has_preview(&self) -> bool {
        !matches!(self.kind, Kind::Palette(_))
    }
}

impl Dialog {
    pub fn scopes(&self) -> &'static [Scope] {
        match self {
            Self::Page(_) => &[Scope::Page, Scope::Everywhere],
            Self::Question(..) => &[Scope::Question, Scope::Everywhere],
            Self::Prompt(_) => &[Scope::Typing],
            Self::Review(_) => &[Scope::Review, Scope::Everywhere],
            Self::Picker(picker) => match picker.kind {
                Kind::Rebind(_) => &[Scope::Rebind, Scope::Everywhere],
                Kind::Import(_) => &[Scope::Import, Scope::Everywhere],
                Kind::Ignore(_) => &[Scope::Ignore, Scope::Everywhere],
                Kind::Rules(_) => &[Scope::Rules, Scope::Everywhere],
                Kind::Menu(_) => &[Scope::Menu, Scope::Everywhere],
                Kind::Palette(_) => &[Scope::Typing],
            },
        }
    }
}

impl Model {
    pub(super) fn ask(&mut self, title: &str, words: Vec<Line>, intent: Intent) {
        self.dialogs.push(Dialog::Question(Page::new(title, words), intent));
    }

    pub(super) fn open_picker(&mut self, picker: Picker) {
        self.dialogs.push(Dialog::Picker(picker));
        self.refresh_picker();
    }

    /// The topmost picker, which may lie under a prompt.
    pub(super) fn picker(&mut self) -> Option<&mut Picker> {
        self.dialogs
            .iter_mut()
            .rev()
            .find_map(|dialog| if let Dialog::Picker(picker) = dialog { Some(picker) } else { None })
    }

    pub(super) fn close_dialog(&mut self) {
        if matches!(self.dialogs.pop(), Some(Dialog::Picker(_))) {
            self.cancel(Slot::Preview);
        }
    }

    pub(super) fn show_below(&mut self, change: impl FnOnce(&mut Page)) {
        if let Some(picker) = self.picker() {
            change(&mut picker.below);
            picker.below.wrapped.take();
        }
    }

    /// Brings the items up to date, and starts on the preview of the selected one.
    pub(super) fn refresh_picker(&mut self) {
        let Some(Dialog::Picker(mut picker)) = self.dialogs.pop_if(|dialog| matches!(dialog, Dialog::Picker(_))) else {
            return;
        };
        *picker.below = Page::default();
        let preview = match &picker.kind {
            Kind::Rebind(rebinding) => {
                (picker.items, picker.footer) = rebinding.lines();
                rebinding.preview(picker.cursor)
            }
            Kind::Import(importing) => {
                (picker.items, picker.footer) = importing.lines();
                importing.preview(picker.cursor)
            }
            Kind::Ignore(ignoring) => {
                (picker.items, picker.footer) = ignoring.lines();
                ignoring.request(picker.cursor).map(|request| Job::Preview { request, candidate: None })
            }
            Kind::Rules(rules) => {
                picker.below.lines = rules
                    .get(picker.cursor)
                    .map(|(project, rule)| self.rule_details(*project, rule))
                    .unwrap_or_default();
                None
            }
            Kind::Menu(choices) => {
                picker.below.lines = choices.get(picker.cursor).map(|(_, details)| details.clone()).unwrap_or_default();
                None
            }
            Kind::Palette(_) => {
                self.fill_palette(&mut picker);
                None
            }
        };
        match preview {
            Some(job) => {
                picker.below.lines = vec![line("Working out what this does…", FAINT)];
                self.run(job);
            }
            None => drop(self.cancel(Slot::Preview)),
        }
        self.dialogs.push(Dialog::Picker(picker));
    }

    pub(super) fn perform_in_dialog(&mut self, action: Action) {
        let Some(dialog) = self.dialogs.last_mut() else { return };
        match (action, dialog) {
            (Action::Back, Dialog::Review(_)) if self.running.contains_key(&Slot::Tool) => {
                self.cancel(Slot::Tool);
                self.say("Cancelled.");
            }
            (Action::Back | Action::Quit, _) => self.close_dialog(),
            (
                Action::Move(motion),
                Dialog::Page(page) | Dialog::Question(page, _) | Dialog::Review(Review { page, .. }),
            ) => {
                page.scroll(motion);
            }
            (Action::Move(motion @ (Motion::PageUp | Motion::PageDown)), Dialog::Picker(picker)) => {
                picker.below.scroll(motion)
            }
            (Action::Move(motion), Dialog::Picker(picker)) => {
                let moved = motion.apply(picker.cursor, picker.items.len(), 0);
                if std::mem::replace(&mut picker.cursor, moved) != moved && picker.has_preview() {
                    self.refresh_picker();
                }
            }
            (Action::Copy, Dialog::Page(Page { text: Some(text), .. })) => {
                let text = text.clone();
                self.copy(&text, "the text");
            }
            (Action::SaveRepairs, Dialog::Page(Page { text: Some(text), file_name: Some(name), .. })) => {
                let (purpose, name) = (Purpose::SaveText(text.clone()), *name);
                self.prompt(purpose, name);
            }
            (Action::Yes, Dialog::Question(..)) => match self.dialogs.pop() {
                Some(Dialog::Question(_, Intent::Run(job))) => {
                    if job.slot().0 == Slot::Write {
                        self.cancel(Slot::Watch);
                    }
                    self.run(*job);
                }
                _ => self.commands.push(Command::Quit),
            },
            (Action::Choose, Dialog::Prompt(_)) => self.finish_prompt(),
            (_, Dialog::Review(_)) => self.perform_in_review(action),
            (_, Dialog::Picker(picker)) => match picker.kind {
                Kind::Rebind(_) => self.perform_in_rebind(action),
                Kind::Import(_) => self.perform_in_import(action),
                Kind::Ignore(_) => self.perform_in_ignore(action),
                Kind::Rules(_) | Kind::Menu(_) | Kind::Palette(_) => self.choose_from_menu(),
            },
            _ => {}
        }
    }
}
