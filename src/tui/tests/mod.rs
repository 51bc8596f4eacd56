//! Drives the model with real jobs on the demo, and draws it without a terminal.

mod adoption;
mod behaviour;
mod browser;
mod code;
mod compare;
mod key_table;
mod random;
mod screens;
mod triage;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crossterm::event::Event;
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use tempfile::TempDir;
use tokio::runtime::Runtime;

use super::editor::EditRequest;
use super::jobs::{Job, SessionView, Slot};
use super::keys::event_of;
use super::message::{Command, Message};
use super::model::{Model, Start};
use super::workers::Workers;
use crate::demo::{DemoProject, Server};
use crate::session::{Options, Session};
use crate::store;

const SECRET: &str = "demo-portal-secret-not-real";

/// The demo's project in a scratch folder, and its tenant.
struct World {
    server: Server,
    runtime: Runtime,
    scratch: TempDir,
    project: DemoProject,
}

struct Driver<'w> {
    world: &'w World,
    model: Model,
    workers: Workers,
    started: Vec<Slot>,
    copied: Vec<String>,
    edits: Vec<EditRequest>,
    has_quit: bool,
}

impl World {
    fn new() -> Self {
        let (runtime, scratch) = (Runtime::new().unwrap(), TempDir::new().unwrap());
        let project = DemoProject::write(&scratch.path().join("example")).unwrap();
        Self { server: runtime.block_on(Server::start()).unwrap(), runtime, scratch, project }
    }

    fn path(&self, file: &str) -> PathBuf {
        self.scratch.path().join("example").join(file)
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    /// No tool is ever run, whatever is installed.
    fn options(&self) -> Options {
        let (home, program) = (self.scratch.path().join("home"), Some(self.scratch.path().join("no-such-tool")));
        let store = store::Options { home, program, ..store::Options::default() };
        Options {
            store,
            variables: self.server.variables().into_iter().collect(),
            api_share: 100,
            ..Options::default()
        }
    }

    fn open(&self) -> Driver<'_> {
        self.open_with(&self.project.states(), self.options(), Some(self.project.plan()))
    }

    /// Only the Terraform state, with no plan.
    fn open_state(&self) -> Driver<'_> {
        self.open_with(&[self.path("terraform.tfstate")], self.options(), None)
    }

    fn open_with(&self, states: &[PathBuf], options: Options, plan: Option<PathBuf>) -> Driver<'_> {
        let mut driver = self.start(states, options, plan);
        driver.run_jobs();
        driver
    }

    /// As at the first frame, with no job begun.
    fn start(&self, states: &[PathBuf], options: Options, plan: Option<PathBuf>) -> Driver<'_> {
        let model = Model::new(
            SessionView::new(Session::open(states, options).unwrap()),
            Start { plan, folder: self.path("") },
        );
        let workers = Workers::new(self.runtime.handle().clone());
        Driver {
            world: self,
            model,
            workers,
            started: Vec::new(),
            copied: Vec::new(),
            edits: Vec::new(),
            has_quit: false,
        }
    }

    /// Every file of the project and of its history.
    fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        fn below(path: &Path) -> Vec<(PathBuf, Vec<u8>)> {
            match fs::read_dir(path) {
                Ok(entries) => entries.flat_map(|entry| below(&entry.unwrap().path())).collect(),
                Err(_) => vec![(path.to_owned(), fs::read(path).unwrap())],
            }
        }
        below(self.scratch.path()).into_iter().collect()
    }
}

impl Driver<'_> {
    /// Keys by the table's names, with a space between. After each, every job runs to its end. `:raw_state` chooses
    /// that action in the palette.
    fn press(&mut self, keys: &str) -> &mut Self {
        for name in keys.split(' ') {
            if let Some(command) = name.strip_prefix(':').filter(|command| !command.is_empty()) {
                self.press(":").paste(&command.replace('_', " ")).press("Enter");
                continue;
            }
            self.send(Message::Input(key(name)));
            self.run_jobs();
        }
        self
    }

    fn paste(&mut self, text: &str) -> &mut Self {
        self.send(Message::Input(Event::Paste(text.to_owned())));
        self.run_jobs()
    }

    /// Selects the best match.
    fn find(&mut self, text: &str) -> &mut Self {
        self.paste(text).press("Enter")
    }

    fn send(&mut self, mut message: Message) {
        // The port differs from run to run.
        if let Message::Overview(overview) = &mut message {
            overview
                .tenants
                .iter_mut()
                .filter(|it| it.starts_with("127."))
                .for_each(|it| *it = "example.okta.com".to_owned());
        }
        // So does the folder.
        if let Message::Appliers(appliers) = &mut message {
            appliers.iter_mut().for_each(|applier| applier.words.retain(|word| !word.starts_with("-chdir=")));
        }
        let commands = self.model.update(message);
        self.obey(commands);
    }

    fn obey(&mut self, commands: Vec<Command>) {
        for command in commands {
            match command {
                // These two run on a timer, and never end.
                Command::Run(Job::Watch | Job::WatchRateLimit) | Command::CaptureMouse(_) => {}
                Command::Run(job) => {
                    self.started.push(job.slot());
                    self.workers.start(job, self.model.cx.session.clone());
                }
                Command::Cancel(slot) => self.workers.cancel(slot),
                Command::Edit(request) => self.edits.push(request),
                Command::Copy(text) => self.copied.push(text),
                Command::Quit => self.has_quit = true,
            }
        }
    }

    fn run_jobs(&mut self) -> &mut Self {
        let is_busy = |driver: &Self| driver.started.iter().any(|slot| driver.model.cx.is_running(*slot));
        loop {
            let commands = self.model.prepare();
            self.obey(commands);
            if !is_busy(self) {
                return self;
            }
            while is_busy(self) {
                let next =
                    async { tokio::time::timeout(std::time::Duration::from_secs(120), self.workers.next()).await };
                let message = self.world.runtime.block_on(next).expect("a job panicked or hangs");
                self.send(message);
            }
        }
    }

    fn buffer(&mut self, (width, height): (u16, u16), has_colour: bool) -> Buffer {
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        terminal.draw(|frame| self.model.draw(frame, has_colour)).unwrap().buffer.clone()
    }

    fn screen(&mut self, size: (u16, u16)) -> String {
        let buffer = self.buffer(size, true);
        let rows =
            buffer.content.chunks(size.0.into()).map(|row| row.iter().map(|cell| cell.symbol()).collect::<String>());
        rows.map(|row| row.trim_end().to_owned()).collect::<Vec<_>>().join("\n")
    }

    #[track_caller]
    fn shows(&mut self, text: &str) -> &mut Self {
        let screen = self.screen((320, 70));
        assert!(screen.contains(text), "{text:?} is not on:\n{screen}");
        self
    }

    #[track_caller]
    fn hides(&mut self, text: &str) -> &mut Self {
        let screen = self.screen((320, 70));
        assert!(!screen.contains(text), "{text:?} is on:\n{screen}");
        self
    }

    /// In the diff, moves to the attribute with this path.
    #[track_caller]
    fn go_to(&mut self, path: &str) -> &mut Self {
        self.press("Tab g");
        for _ in 0..self.model.main.pane.visible.len() {
            if self.press("j").model.main.pane.row().is_some_and(|row| row.path.to_string() == path) {
                return self;
            }
        }
        panic!("{path} is not on:\n{}", self.screen((240, 70)));
    }
}

fn key(name: &str) -> Event {
    Event::Key(event_of(name).unwrap())
}
