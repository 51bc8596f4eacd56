//! Runs one child process, in a process group of its own so that Ctrl-C reaches it only through statemend.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use super::{ToolError, platform, signals};
use crate::state::MAX_BYTES;
use crate::value::text;

const POLL: Duration = Duration::from_millis(10);
/// How long a cancelled program gets to stop its providers.
const GRACE: Duration = Duration::from_secs(3);
const MOST_LINES_SHOWN: usize = 30;

/// Lets one thread cancel the work of another.
#[derive(Debug, Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// A program's exit status and output, which may hold secrets.
pub struct Finished {
    /// The program and its subcommand, without the other arguments.
    pub command: String,
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

/// The result of having a program store a state. Releasing the lock can fail whether or not the state was stored.
pub struct Upload {
    pub result: Result<(), ToolError>,
    /// Says that the backend is still locked, and how to unlock it.
    pub lock_warning: Option<String>,
}

impl Finished {
    /// The standard output, if the program succeeded.
    pub fn output(self) -> Result<Vec<u8>, ToolError> {
        if self.status.success() { Ok(self.stdout) } else { Err(self.failure()) }
    }

    pub fn failure(&self) -> ToolError {
        let lines = self.stderr.lines().filter(|line| !line.trim().is_empty());
        let mut lines: Vec<String> = lines.map(|line| format!("  {}", text::printable(line))).collect();
        // The tool starts with its error, but a wrapper prints its own progress first.
        if lines.len() > MOST_LINES_SHOWN {
            lines.splice(MOST_LINES_SHOWN / 2..lines.len() - MOST_LINES_SHOWN / 2, ["  ...".to_owned()]);
        }
        let said = if lines.is_empty() { format!("  {}", self.status) } else { lines.join("\n") };
        ToolError::Failed { command: self.command.clone(), said }
    }

    /// Standard error on one line, since the tools wrap their messages at any word.
    pub fn unwrapped_stderr(&self) -> String {
        self.stderr.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Whether standard error holds this phrase.
    pub fn says(&self, phrase: &str) -> bool {
        self.unwrapped_stderr().contains(phrase)
    }
}

/// Runs a program that takes no lock. `cancel` or a signal stops it.
pub fn run(command: &mut Command, input: &[u8], cancel: &Cancel) -> Result<Finished, ToolError> {
    let _delay = signals::delay_exit();
    let should_stop = || cancel.is_cancelled() || signals::should_stop();
    if should_stop() {
        return Err(ToolError::Cancelled);
    }
    execute(command.stdout(Stdio::piped()).stderr(Stdio::piped()), input, should_stop)
}

/// Runs a program that may hold a backend's lock, so nothing stops it.
///
/// Its errors go to the file `log`, and its other output is dropped. With a pipe it would die of SIGPIPE if statemend
/// were killed, and leave the backend locked. It also inherits a lock on that file, which tells a later run that it
/// is still working.
pub fn run_to_end(command: &mut Command, input: &[u8], log: &Path) -> Result<Finished, ToolError> {
    let _delay = signals::delay_exit();
    let file = platform::create_private_file(log).and_then(|file| file.lock().map(|()| file));
    command.stdout(Stdio::null()).stderr(file.map_err(ToolError::io(log))?);
    let outcome = execute(command, input, || false);
    // This closes our end of the log.
    command.stderr(Stdio::null());
    let stderr = drain(File::open(log).ok());
    if let Err(error) = fs::remove_file(log) {
        tracing::debug!(%error, "could not remove a tool's log");
    }
    let mut finished = outcome?;
    finished.stderr = String::from_utf8_lossy(&stderr.map_err(ToolError::io(log))?).into_owned();
    Ok(finished)
}

/// A bare name stays as it is, to be looked up. A path becomes absolute, since the child starts in another folder.
pub fn locate(program: &Path) -> PathBuf {
    if program.components().count() > 1 {
        std::path::absolute(program).unwrap_or_else(|_| program.to_owned())
    } else {
        program.to_owned()
    }
}

/// A thread's result. Its panic becomes the caller's.
pub fn joined<T>(thread: thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn execute(command: &mut Command, input: &[u8], should_stop: impl Fn() -> bool) -> Result<Finished, ToolError> {
    let (description, start) = (describe(command), Instant::now());
    let program = command.get_program().to_string_lossy().into_owned();
    let not_run = |cause: io::Error| {
        tracing::debug!(command = description, %cause, "could not run a tool");
        ToolError::NotRun { program: program.clone(), cause }
    };
    platform::use_own_process_group(command);
    let mut child = command.stdin(Stdio::piped()).spawn().map_err(not_run)?;
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (status, stdout, stderr) = thread::scope(|scope| {
        // A program that fails early closes its input, and its own message is better than the broken pipe.
        scope.spawn(move || stdin.map(|mut pipe| pipe.write_all(input)));
        let (stdout, stderr) = (scope.spawn(|| drain(stdout)), scope.spawn(|| drain(stderr)));
        (wait(&mut child, should_stop), joined(stdout), joined(stderr))
    });
    let status = status.map_err(not_run)?;
    let exit = status.map_or_else(|| "cancelled".to_owned(), |status| status.to_string());
    tracing::debug!(command = description, exit, duration = ?start.elapsed(), "ran a tool");
    let status = status.ok_or(ToolError::Cancelled)?;
    let (stdout, stderr) = (stdout.map_err(not_run)?, stderr.map_err(not_run)?);
    Ok(Finished { command: description, status, stdout, stderr: String::from_utf8_lossy(&stderr).into_owned() })
}

fn drain(pipe: Option<impl Read>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    }
    if bytes.len() > MAX_BYTES { Err(io::Error::other("it printed more than 1 GiB")) } else { Ok(bytes) }
}

/// `None` if the child had to be stopped.
fn wait(child: &mut Child, should_stop: impl Fn() -> bool) -> io::Result<Option<ExitStatus>> {
    while !should_stop() {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        thread::sleep(POLL);
    }
    platform::interrupt(child);
    let deadline = Instant::now() + GRACE;
    while child.try_wait()?.is_none() && Instant::now() < deadline {
        thread::sleep(POLL);
    }
    platform::kill(child);
    child.wait().map(|_| None)
}

fn describe(command: &Command) -> String {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default();
    let words = command.get_args().take_while(|word| !word.as_encoded_bytes().starts_with(b"-"));
    [program].into_iter().chain(words).map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn shell(script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        command
    }

    #[test]
    fn input_larger_than_a_pipe_comes_back_whole() {
        let input = vec![b'x'; 1 << 20];
        assert_eq!(run(&mut shell("cat"), &input, &Cancel::default()).unwrap().output().unwrap(), input);
    }

    #[test]
    fn a_failure_shows_what_was_said_but_no_argument_or_escape() {
        let finished = run(&mut shell(r"printf 'no\033[2J\n' >&2; exit 1 # token"), b"", &Cancel::default()).unwrap();
        assert_eq!(finished.failure().to_string(), "`sh` failed:\n  no\\u001b[2J");
    }

    #[test]
    fn a_long_failure_keeps_its_start_and_its_end() {
        let finished = run(&mut shell("seq 100 >&2; exit 1"), b"", &Cancel::default()).unwrap();
        let said = finished.failure().to_string();
        assert!(said.contains(":\n  1\n") && said.ends_with("  100") && !said.contains("50"), "{said}");
    }

    #[test]
    fn cancelling_stops_the_program_and_its_children() {
        let folder = tempfile::tempdir().unwrap();
        let cancel = Cancel::default();
        let result = thread::scope(|scope| {
            scope.spawn(|| {
                while !folder.path().join("started").exists() {
                    thread::sleep(POLL);
                }
                cancel.cancel();
            });
            run(shell("sleep 600 & touch started; wait").current_dir(folder.path()), b"", &cancel)
        });
        assert!(matches!(result, Err(ToolError::Cancelled)));
    }
}
