//! The loop: handle everything that waits, run the commands, draw once, and sleep until something happens.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossterm::event::{Event, EventStream, MouseEvent, MouseEventKind};
use futures_util::StreamExt;
use tokio::runtime::{Handle, Runtime};
use tokio::sync::{Notify, mpsc, oneshot};
use tokio::task::JoinHandle;

use super::message::{Command, Job, Message, Slot};
use super::model::{Model, Start};
use super::terminal::Screen;
use super::{jobs, view};
use crate::session::Session;
use crate::tool::Cancel;
use crate::tool::platform::stop_requested;

/// Results are drawn no more often than this. A key is drawn at once.
const FRAME_PAUSE: Duration = Duration::from_millis(25);

pub struct Ending {
    /// The operator quit, and no signal or fault ended it.
    pub was_asked_for: bool,
    /// What was written and what was dropped, to be left on the terminal.
    pub words: Vec<String>,
}

/// The jobs under way, and their results in the order in which they came.
pub struct Workers {
    handle: Handle,
    sender: mpsc::UnboundedSender<(Slot, u64, Message)>,
    results: mpsc::UnboundedReceiver<(Slot, u64, Message)>,
    current: HashMap<Slot, Worker>,
    started: u64,
    /// Those that write, or run a program whose scratch space must be cleared, so that the process waits for them.
    awaited: Vec<JoinHandle<()>>,
}

struct Worker {
    number: u64,
    cancel: Cancel,
    /// Dropping it ends the job at its next wait.
    _alive: oneshot::Sender<()>,
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}

impl Workers {
    pub fn new(handle: Handle) -> Self {
        let (sender, results) = mpsc::unbounded_channel();
        Self { handle, sender, results, current: HashMap::new(), started: 0, awaited: Vec::new() }
    }

    pub fn start(&mut self, job: Job, session: Session) {
        self.started += 1;
        let ((slot, _), number, cancel) = (job.slot(), self.started, Cancel::default());
        let (alive, ended) = oneshot::channel();
        self.current.insert(slot, Worker { number, cancel: cancel.clone(), _alive: alive });
        let (handle, sender) = (self.handle.clone(), self.sender.clone());
        let task = self.handle.spawn_blocking(move || {
            let tell = |message| drop(sender.send((slot, number, message)));
            handle.block_on(async {
                tokio::select! {
                    biased;
                    _ = ended, if slot != Slot::Write => {}
                    () = jobs::run(job, &session, &cancel, &tell) => tell(Message::Finished(slot)),
                }
            });
        });
        self.awaited.retain(|task| !task.is_finished());
        if matches!(slot, Slot::Write | Slot::Stage | Slot::Tool | Slot::Ask | Slot::Plan) {
            self.awaited.push(task);
        }
    }

    pub fn cancel(&mut self, slot: Slot) {
        self.current.remove(&slot);
    }

    pub async fn next(&mut self) -> Message {
        loop {
            let Some((slot, number, message)) = self.results.recv().await else { return std::future::pending().await };
            if self.current.get(&slot).is_some_and(|worker| worker.number == number) {
                return message;
            }
        }
    }

    /// Cancels all but a write, and gives what that had left to say.
    async fn finish(mut self) -> Vec<Message> {
        self.current.clear();
        futures_util::future::join_all(self.awaited).await;
        let waiting = std::iter::from_fn(|| self.results.try_recv().ok());
        waiting.filter(|(slot, ..)| *slot == Slot::Write).map(|(.., message)| message).collect()
    }
}

/// Runs the UI until the operator quits or a signal arrives.
pub fn run(runtime: Runtime, session: Session, start: Start) -> io::Result<Ending> {
    let has_colour = session.options().variables.get("NO_COLOR").is_none_or(String::is_empty);
    let mut model = Model::new(session, start);
    let mut workers = Workers::new(runtime.handle().clone());
    let outcome = runtime.block_on(serve(&mut model, &mut workers, has_colour));
    for message in runtime.block_on(workers.finish()) {
        model.update(message);
    }
    runtime.shutdown_background();
    Ok(Ending { was_asked_for: outcome?, words: model.last_words() })
}

async fn serve(model: &mut Model, workers: &mut Workers, has_colour: bool) -> io::Result<bool> {
    let signal = stop_requested()?;
    tokio::pin!(signal);
    let panicked = Arc::new(Notify::new());
    let alarm = Arc::clone(&panicked);
    let mut screen = Screen::enter(move || alarm.notify_one())?;
    let mut events = EventStream::new();
    let (mut due, mut drawn) = (Some(Instant::now()), Instant::now());
    loop {
        let message = tokio::select! {
            biased;
            () = panicked.notified() => return Ok(false),
            () = &mut signal => return Ok(false),
            event = events.next() => match event.transpose()? {
                Some(Event::Mouse(MouseEvent { kind: MouseEventKind::Moved | MouseEventKind::Drag(_), .. })) => continue,
                Some(event) => Some(Message::Input(event)),
                None => return Ok(false),
            },
            () = until(due) => None,
            message = workers.next() => Some(message),
        };
        let commands = match message {
            Some(message) => {
                let soonest = if matches!(message, Message::Input(_)) { Instant::now() } else { drawn + FRAME_PAUSE };
                due = Some(due.map_or(soonest, |due| due.min(soonest)));
                model.update(message)
            }
            None => {
                let commands = model.prepare();
                screen.draw(|frame| view::draw(frame, model, has_colour))?;
                (due, drawn) = (None, Instant::now());
                commands
            }
        };
        for command in commands {
            match command {
                Command::Run(job) => workers.start(job, model.session.clone()),
                Command::Cancel(slot) => workers.cancel(slot),
                Command::Copy(text) => screen.copy(&text)?,
                Command::CaptureMouse(is_on) => screen.capture_mouse(is_on)?,
                Command::Quit => return Ok(true),
            }
        }
    }
}

async fn until(due: Option<Instant>) {
    match due {
        Some(due) if due > Instant::now() => tokio::time::sleep_until(due.into()).await,
        Some(_) => {}
        None => std::future::pending().await,
    }
}
