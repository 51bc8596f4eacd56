//! The whole UI as data. It routes input to the topmost component, and never blocks or does I/O.

use std::ops::Range;
use std::path::PathBuf;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseEvent, MouseEventKind};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Position};
use ratatui::style::Color;
use tui_input::InputRequest;
use tui_input::backend::crossterm::to_input_request;

use super::bars;
use super::component::{Component, DialogKind, Flow, Keys, Mouse};
use super::context::{Context, Effect};
use super::dialogs::{DialogStack, Help, Question};
use super::jobs::{Job, SessionView, Slot};
use super::keys::{self, Action, Binding, Class, GlobalAction, Motion};
use super::main_screen::{MainAction, MainScreen};
use super::message::{Command, Message};
use super::text::{PLAIN, line, wrap};
use super::widgets::draw_lines;
use crate::value::text::counted;

const MIN_WIDTH: u16 = 40;
const MIN_HEIGHT: u16 = 12;

pub struct Start {
    pub plan: Option<PathBuf>,
    /// Where reports and other files are saved.
    pub folder: PathBuf,
}

pub struct Model {
    pub cx: Context,
    pub main: MainScreen,
    pub dialogs: DialogStack,
    /// Keys that arrived while a repair was being staged, and that depend on its result.
    pub(super) typed_ahead: Vec<KeyEvent>,
    /// For each write of this run, how to undo it.
    pub(super) receipts: Vec<String>,
    pub(super) has_had_input: bool,
    /// The operator asked to quit during a write.
    pub(super) quits_after_write: bool,
    /// The key bar's row and its entries' columns, as last drawn.
    bar: (u16, Vec<(Range<usize>, &'static Binding)>),
    /// The latest click on the key bar, until the next key.
    bar_click: Option<(Position, &'static Binding)>,
}

impl Model {
    pub fn new(session: SessionView, start: Start) -> Self {
        let mut cx = Context::new(session, start.folder);
        cx.check();
        for job in [Job::Watch, Job::WatchRateLimit].into_iter().chain(start.plan.map(Job::ReadPlan)) {
            cx.run(job);
        }
        Self {
            main: MainScreen::new(&cx),
            cx,
            dialogs: DialogStack::default(),
            typed_ahead: Vec::new(),
            receipts: Vec::new(),
            has_had_input: false,
            quits_after_write: false,
            bar: Default::default(),
            bar_click: None,
        }
    }

    pub fn update(&mut self, message: Message) -> Vec<Command> {
        self.receive(message);
        self.apply_effects();
        self.cx.take_commands()
    }

    /// Sorts in the results that arrived since the last frame. Call it before drawing.
    pub fn prepare(&mut self) -> Vec<Command> {
        self.main.refresh(&mut self.cx);
        self.cx.take_commands()
    }

    /// Work that can wait until the frame is on the screen. While findings stream in, it would be wasted.
    pub fn after_frame(&self) {
        if !self.cx.is_running(Slot::Check) {
            self.cx.items.make_indexes();
        }
    }

    pub fn draw(&mut self, frame: &mut Frame, has_colour: bool) {
        let area = frame.area();
        let width = usize::from(area.width);
        if area.width < MIN_WIDTH || area.height < MIN_HEIGHT {
            let message = line(format!("statemend needs {MIN_WIDTH}x{MIN_HEIGHT} or more."), PLAIN);
            return draw_lines(frame, area, wrap(&message, width));
        }
        let (top, mut bottom, bar) = (bars::top(self, width), bars::status(self, width), bars::key_bar(self, width));
        bottom.push(bar.line);
        self.bar = (area.bottom() - 1, bar.places);
        let heights =
            [Constraint::Length(top.len() as u16), Constraint::Fill(1), Constraint::Length(bottom.len() as u16)];
        let [top_area, body, bottom_area] = Layout::vertical(heights).areas(area);
        draw_lines(frame, top_area, top);
        draw_lines(frame, bottom_area, bottom);
        if !self.dialogs.covers_screen() {
            self.main.draw(frame, body, &self.cx);
        }
        self.dialogs.draw(frame, body, &self.cx);
        if !has_colour {
            for cell in &mut frame.buffer_mut().content {
                (cell.fg, cell.bg) = (Color::Reset, Color::Reset);
            }
        }
    }

    /// What was written and what was dropped, to be printed after the screen has closed.
    pub fn exit_messages(&self) -> Vec<String> {
        let mut messages = self.receipts.clone();
        let dropped = self.cx.session.staged_count();
        if dropped > 0 {
            messages.push(format!("Not written: {}.", counted(dropped, "staged repair")));
        }
        for (command, items) in self.cx.revert_commands() {
            messages.extend([format!("To revert {}:", counted(items.len(), "marked finding")), command]);
        }
        messages
    }

    /// The component that gets the keys.
    pub fn top(&self) -> &dyn Component {
        self.dialogs.top().unwrap_or(&self.main)
    }

    /// Every binding that is in force, in the order in which a key is looked up.
    pub fn bindings(&self) -> Vec<&'static Binding> {
        let mut bindings = self.top().bindings();
        if !self.top().is_typing() {
            bindings.extend(Motion::bindings().into_iter().chain(GlobalAction::bindings()));
        }
        bindings
    }

    fn with_top<T>(&mut self, action: impl FnOnce(&mut dyn Component, &mut Context) -> T) -> T {
        action(self.dialogs.top_mut().unwrap_or(&mut self.main), &mut self.cx)
    }

    pub(super) fn apply_effects(&mut self) {
        loop {
            self.cx.place.dialogs = self.dialogs.kinds();
            if self.main.is_typing() {
                // The filter takes the keys as a dialog does, and Esc leaves it too.
                self.cx.place.dialogs.insert(0, DialogKind::Other);
            }
            let effects = self.cx.take_effects();
            if effects.is_empty() {
                return;
            }
            for effect in effects {
                match effect {
                    Effect::Open(dialog) => self.dialogs.push(dialog),
                    Effect::UpdateDialog(update) => update(&mut self.dialogs, &mut self.cx),
                    Effect::Global(action) => drop(self.perform_global(action)),
                    Effect::Scope(scope) => self.main.list.set_scope(scope),
                    Effect::Jump(key) => self.main.jump(&key, &mut self.cx),
                    Effect::Perform(action) => {
                        self.cx.place.dialogs = self.dialogs.kinds();
                        self.main.attempt(action, &mut self.cx);
                    }
                }
            }
        }
    }

    pub(super) fn input(&mut self, event: Event) {
        match event {
            Event::Key(key) if key.kind == KeyEventKind::Release => {}
            // Over a slow connection, Esc and the next key arrive together and are read as Alt with that key.
            Event::Key(key) if key.modifiers.contains(KeyModifiers::ALT) && !self.top().is_typing() => {
                self.input(Event::Key(KeyCode::Esc.into()));
                self.input(Event::Key(KeyEvent { modifiers: key.modifiers - KeyModifiers::ALT, ..key }));
            }
            Event::Key(key) => {
                (self.cx.status, self.bar_click) = (None, None);
                self.key(key);
            }
            Event::Paste(text) => self.paste(&text),
            Event::Mouse(mouse) => self.mouse(mouse),
            Event::FocusGained | Event::FocusLost | Event::Resize(..) => {}
        }
    }

    fn before_input(&mut self) {
        self.has_had_input = true;
        self.main.list.pin_cursor();
        self.main.refresh(&mut self.cx);
    }

    pub(super) fn key(&mut self, event: KeyEvent) {
        self.before_input();
        let key = keys::name_of(event);
        if GlobalAction::Back.binding().matches(&key) && (self.cx.cancel(Slot::Stage) | self.cx.cancel(Slot::Query)) {
            self.typed_ahead.clear();
            return self.cx.say("Cancelled.");
        }
        if self.must_wait_for_staging(&key) {
            return self.typed_ahead.push(event);
        }
        let flow = match self.with_top(|top, cx| top.press(&key, cx)) {
            Some(flow) => flow,
            None => self.shared_key(&key, event),
        };
        if flow == Flow::Close {
            self.dialogs.close_top(&mut self.cx);
        }
        self.apply_effects();
    }

    fn must_wait_for_staging(&self, key: &str) -> bool {
        if !self.cx.is_running(Slot::Stage) {
            return false;
        }
        let is_queued = !self.typed_ahead.is_empty();
        match self.bindings().into_iter().find(|binding| binding.matches(key)) {
            Some(binding) if binding.class == Class::Leave => false,
            Some(binding) => is_queued || binding.class.depends_on_staged(),
            None => is_queued || !self.dialogs.is_empty(),
        }
    }

    /// Handles a key that the topmost component does not bind itself.
    fn shared_key(&mut self, key: &str, event: KeyEvent) -> Flow {
        if self.top().is_typing() {
            let edit = to_input_request(&Event::Key(event));
            self.with_top(|top, cx| top.edit_text(edit.as_slice(), cx));
        } else if let Some(motion) = Motion::find(key) {
            self.with_top(|top, cx| top.move_cursor(motion, cx));
        } else if let Some(action) = GlobalAction::find(key) {
            // In a dialog, `q` closes only that. Ctrl-c always quits.
            if action == GlobalAction::Quit && key == action.key() && !self.dialogs.is_empty() {
                return Flow::Close;
            }
            return self.perform_global(action);
        }
        Flow::Stay
    }

    fn perform_global(&mut self, action: GlobalAction) -> Flow {
        match action {
            GlobalAction::Back => return self.with_top(|top, cx| top.back(cx)),
            GlobalAction::Help => self.cx.open(Help::new(&self.top().bindings_for_bar(&self.cx), &self.bindings())),
            GlobalAction::Quit => self.quit(),
        }
        Flow::Stay
    }

    fn paste(&mut self, pasted: &str) {
        self.before_input();
        if !self.top().is_typing() {
            self.with_top(|top, cx| top.prepare_paste(cx));
            self.apply_effects();
        }
        // A pasted line break stays text: it never acts as Enter.
        let text = pasted.trim_end_matches(['\r', '\n']).replace("\r\n", "\n").replace('\r', "\n");
        let edits: Vec<InputRequest> = text.chars().map(InputRequest::InsertChar).collect();
        self.with_top(|top, cx| top.edit_text(&edits, cx));
    }

    fn mouse(&mut self, event: MouseEvent) {
        let position = Position::new(event.column, event.row);
        let mouse = match event.kind {
            MouseEventKind::ScrollDown => Mouse::Wheel(Motion::Down, position),
            MouseEventKind::ScrollUp => Mouse::Wheel(Motion::Up, position),
            MouseEventKind::Down(_) if position.y == self.bar.0 => return self.click_bar(position),
            MouseEventKind::Down(_) => Mouse::Click(position),
            _ => return,
        };
        self.before_input();
        self.with_top(|top, cx| top.mouse(mouse, cx));
    }

    fn click_bar(&mut self, position: Position) {
        let clicked = self.bar.1.iter().find(|(columns, _)| columns.contains(&position.x.into()));
        // The bar may be from before the last input.
        let Some(binding) = clicked.map(|(_, binding)| *binding).filter(|it| self.bindings().contains(it)) else {
            return;
        };
        // The second half of a double click must not press what has come to stand there, which may be the write.
        let earlier = self.bar_click.replace((position, binding));
        if earlier.is_some_and(|(at, earlier)| at == position && earlier != binding) {
            return;
        }
        self.cx.status = None;
        match binding.keys.first().and_then(|name| keys::event_of(name)) {
            Some(event) => self.key(event),
            None if self.cx.is_running(Slot::Stage) => {}
            None => {
                let action = MainAction::all().into_iter().find(|action| action.binding() == binding);
                action.into_iter().for_each(|action| self.cx.request(Effect::Perform(action)));
            }
        }
    }

    pub(super) fn quit(&mut self) {
        let staged = self.cx.session.staged_count();
        if self.cx.is_running(Slot::Write) {
            self.quits_after_write = true;
            self.cx.warn("Finishing the write before quitting…");
        } else if staged == 0 || self.dialogs.top_as::<Question>().is_some_and(Question::is_about_quitting) {
            self.cx.command(Command::Quit);
        } else {
            // Otherwise the answer would wait for the repair that is being staged.
            self.cx.cancel(Slot::Stage);
            self.typed_ahead.clear();
            self.cx.open(Question::quit(staged));
        }
    }
}
