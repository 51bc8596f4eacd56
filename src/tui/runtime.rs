//! The event loop: handle what is waiting, run the commands, draw once, and sleep until something happens.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::pin::Pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossterm::event::{Event, EventStream, MouseEvent, MouseEventKind};
use futures_util::StreamExt;
use tokio::runtime::Runtime;
use tokio::sync::Notify;

use super::editor::EditRequest;
use super::jobs::{SessionView, Slot};
use super::message::{Command, Message};
use super::model::{Model, Start};
use super::terminal::Screen;
use super::workers::Workers;
use crate::session::Session;
use crate::tool::signals::{Stop, stop_requested};

/// Results of jobs are drawn at most this often. A key is drawn at once.
const FRAME_INTERVAL: Duration = Duration::from_millis(25);

type Signal = Pin<Box<dyn Future<Output = Stop>>>;

pub struct Exit {
    /// False after a signal, a panic or the loss of the terminal.
    pub by_operator: bool,
    /// What was written and what was dropped, to be printed.
    pub messages: Vec<String>,
}

/// Runs the UI until the operator quits or a signal arrives. A write that has begun is always finished.
pub fn run(runtime: Runtime, session: Session, start: Start) -> io::Result<Exit> {
    let session = SessionView::new(session);
    let has_colour = session.variable("NO_COLOR").is_none();
    let mut model = Model::new(session, start);
    let mut workers = Workers::new(runtime.handle().clone());
    let by_operator = runtime.block_on(event_loop(&mut model, &mut workers, has_colour));
    if model.cx.is_running(Slot::Write) {
        // This fails if the terminal is gone, which must not stop the write.
        writeln!(io::stderr(), "Finishing the write before stopping…").ok();
    }
    let mut failures = Vec::new();
    for message in runtime.block_on(workers.shut_down()) {
        if let Message::Failed(error) = &message {
            failures.push(format!("The write failed: {}", error.text));
        }
        model.update(message);
    }
    runtime.shutdown_background();
    Ok(Exit { by_operator: by_operator?, messages: [failures, model.exit_messages()].concat() })
}

/// Returns whether the operator quit. The terminal is restored when it returns.
async fn event_loop(model: &mut Model, workers: &mut Workers, has_colour: bool) -> io::Result<bool> {
    let mut signal: Signal = Box::pin(stop_requested()?);
    let panicked = Arc::new(Notify::new());
    let on_panic = Arc::clone(&panicked);
    let mut screen = Screen::enter(move || on_panic.notify_one())?;
    let mut events = EventStream::new();
    let (mut next_frame, mut last_frame) = (Some(Instant::now()), Instant::now());
    loop {
        let message = tokio::select! {
            biased;
            () = panicked.notified() => return Ok(false),
            _ = &mut signal => return Ok(false),
            event = events.next() => match event.transpose()? {
                Some(Event::Mouse(MouseEvent { kind: MouseEventKind::Moved | MouseEventKind::Drag(_), .. })) => continue,
                Some(event) => Some(Message::Input(event)),
                None => return Ok(false),
            },
            () = sleep_until(next_frame) => None,
            message = workers.next() => Some(message),
        };
        let commands = match message {
            Some(message) => {
                let due =
                    if matches!(message, Message::Input(_)) { Instant::now() } else { last_frame + FRAME_INTERVAL };
                next_frame = Some(next_frame.map_or(due, |earlier| earlier.min(due)));
                model.update(message)
            }
            None => {
                let commands = model.prepare();
                screen.draw(|frame| model.draw(frame, has_colour))?;
                model.after_frame();
                (next_frame, last_frame) = (None, Instant::now());
                commands
            }
        };
        let mut commands = VecDeque::from(commands);
        while let Some(command) = commands.pop_front() {
            match command {
                Command::Run(job) => workers.start(job, model.cx.session.clone()),
                Command::Cancel(slot) => workers.cancel(slot),
                Command::Copy(text) => screen.copy(&text)?,
                Command::Edit(request) => {
                    // The stream's thread would take the keys that are meant for the editor.
                    drop(events);
                    screen.suspend();
                    let Some(outcome) = run_editor(request, &mut signal).await? else { return Ok(false) };
                    screen.resume()?;
                    (events, next_frame) = (EventStream::new(), Some(Instant::now()));
                    commands.extend(model.update(Message::EditorClosed(outcome)));
                }
                Command::CaptureMouse(is_on) => screen.capture_mouse(is_on)?,
                Command::Quit => return Ok(true),
            }
        }
    }
}

/// Waits for the editor even after a signal, and then returns `None`. Ctrl-C is meant for the editor, and is ignored.
async fn run_editor(request: EditRequest, signal: &mut Signal) -> io::Result<Option<Result<(), String>>> {
    let (mut editor, mut must_stop) = (tokio::task::spawn_blocking(move || request.run()), false);
    loop {
        tokio::select! {
            biased;
            stop = &mut *signal => {
                must_stop |= stop != Stop::Interrupt;
                *signal = Box::pin(stop_requested()?);
            }
            outcome = &mut editor => {
                // A Ctrl-C that ended the editor may be reported a moment after its exit.
                if let Ok(stop) = tokio::time::timeout(FRAME_INTERVAL, &mut *signal).await {
                    must_stop |= stop != Stop::Interrupt;
                    *signal = Box::pin(stop_requested()?);
                }
                return Ok(if must_stop { None } else { Some(outcome?) });
            }
        }
    }
}

/// With `None`, it never wakes.
async fn sleep_until(time: Option<Instant>) {
    match time {
        Some(time) if time > Instant::now() => tokio::time::sleep_until(time.into()).await,
        Some(_) => {}
        None => std::future::pending().await,
    }
}
