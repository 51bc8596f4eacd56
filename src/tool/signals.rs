//! Delays SIGINT, SIGTERM and SIGHUP until obeying them can do no harm.
//!
//! With nothing in progress, a signal ends the process at once. Otherwise it cancels the child processes that only
//! read, lets a write that has begun run to its end, and gives the front a moment to report the result.

use std::io::{self, Write};
use std::sync::{Condvar, Mutex, MutexGuard, Once, PoisonError};
use std::thread;
use std::time::Duration;

use tokio::sync::oneshot;

use super::{ToolError, platform};

/// How long the front has to report, after the delayed work has ended.
const TIME_TO_REPORT: Duration = Duration::from_secs(2);

/// The same number on every platform.
const SIGINT: i32 = 2;

static STATUS: Mutex<Status> =
    Mutex::new(Status { delays: 0, writes: 0, is_stopping: false, signal: None, listeners: Vec::new() });
static DELAY_ENDED: Condvar = Condvar::new();

struct Status {
    /// Every live [`ExitDelay`], writes included.
    delays: usize,
    writes: usize,
    is_stopping: bool,
    /// The signal that the process still has to die of.
    signal: Option<i32>,
    listeners: Vec<oneshot::Sender<Stop>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    /// Ctrl-C, which reaches every process that shares the terminal.
    Interrupt,
    Terminate,
}

/// While one of these exists, no signal ends the process.
#[must_use]
pub struct ExitDelay {
    is_write: bool,
}

/// For work that has to clean up after itself. It must end soon once [`should_stop`] is true.
pub fn delay_exit() -> ExitDelay {
    install_handlers();
    status().delays += 1;
    ExitDelay { is_write: false }
}

/// For work that must run to its end, along with its child processes. Fails if the process is already stopping.
pub fn begin_write() -> Result<ExitDelay, ToolError> {
    install_handlers();
    let mut status = status();
    if status.is_stopping {
        return Err(ToolError::Cancelled);
    }
    status.delays += 1;
    status.writes += 1;
    Ok(ExitDelay { is_write: true })
}

pub fn should_stop() -> bool {
    let status = status();
    status.is_stopping && status.writes == 0
}

/// Ready at the next signal. While this future exists, acting on that signal is left to its owner.
pub fn stop_requested() -> io::Result<impl Future<Output = Stop>> {
    install_handlers();
    let (sender, receiver) = oneshot::channel();
    status().listeners.push(sender);
    Ok(async move { receiver.await.unwrap_or(Stop::Terminate) })
}

/// The last call in `main`. It waits for work on other threads, and then obeys a delayed signal.
pub fn finish() {
    let mut status = status();
    status.is_stopping = true;
    if let Some(signal) = wait_for_delays(status).signal {
        platform::die_of(signal);
    }
}

impl Drop for ExitDelay {
    fn drop(&mut self) {
        let mut status = status();
        status.delays -= 1;
        status.writes -= usize::from(self.is_write);
        DELAY_ENDED.notify_all();
    }
}

fn status() -> MutexGuard<'static, Status> {
    STATUS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn wait_for_delays(status: MutexGuard<'static, Status>) -> MutexGuard<'static, Status> {
    DELAY_ENDED.wait_while(status, |status| status.delays > 0).unwrap_or_else(PoisonError::into_inner)
}

fn install_handlers() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        if let Err(error) = platform::watch_signals(on_signal) {
            tracing::debug!(%error, "cannot watch for signals");
        }
    });
}

fn on_signal(signal: i32) {
    let mut current = status();
    let stop = if signal == SIGINT { Stop::Interrupt } else { Stop::Terminate };
    let listening = current.listeners.drain(..).filter_map(|listener| listener.send(stop).ok()).count();
    tracing::debug!(signal, listening, writes = current.writes, "received a signal");
    if listening > 0 {
        return;
    }
    current.is_stopping = true;
    current.signal = Some(signal);
    if current.delays > 0 {
        let is_writing = current.writes > 0;
        drop(current);
        if is_writing {
            let _ = writeln!(io::stderr(), "Finishing the write before stopping...");
        }
        drop(wait_for_delays(status()));
        thread::sleep(TIME_TO_REPORT);
        current = wait_for_delays(status());
    }
    // The status stays locked, so that no write can begin now.
    let _locked = current;
    platform::die_of(signal);
}
