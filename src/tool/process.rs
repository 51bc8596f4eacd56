//! Runs one child process to its end, or until it is cancelled.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use super::{ToolError, platform};
use crate::state::MAX_BYTES;
use crate::value::text;

const POLL: Duration = Duration::from_millis(10);
/// How long a cancelled program gets to stop its providers.
const GRACE: Duration = Duration::from_secs(3);
const MOST_LINES_SHOWN: usize = 30;

/// A switch shared with the thread that does the work.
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

/// What a program left behind. Its output may hold secrets.
pub struct Finished {
    /// The program and its subcommand, without the arguments, which may hold secrets too.
    pub command: String,
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Finished {
    /// The output of a run that succeeded.
    pub fn output(self) -> Result<Vec<u8>, ToolError> {
        if self.status.success() { Ok(self.stdout) } else { Err(self.failure()) }
    }

    pub fn failure(&self) -> ToolError {
        let lines = self.stderr.lines().filter(|line| !line.trim().is_empty()).take(MOST_LINES_SHOWN);
        let lines: Vec<String> = lines.map(|line| format!("  {}", text::printable(line))).collect();
        let said = if lines.is_empty() { format!("  {}", self.status) } else { lines.join("\n") };
        ToolError::Failed { command: self.command.clone(), said }
    }
}

/// Feeds `input` to the program and gathers what it prints.
pub fn run(command: &mut Command, input: &[u8], cancel: &Cancel) -> Result<Finished, ToolError> {
    if cancel.is_cancelled() {
        return Err(ToolError::Cancelled);
    }
    let program = command.get_program().to_string_lossy().into_owned();
    let not_run = |cause| ToolError::NotRun { program: program.clone(), cause };
    platform::isolate(command);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(not_run)?;
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (status, stdout, stderr) = thread::scope(|scope| {
        // A program that fails early closes its input, and its own message is the better one.
        scope.spawn(move || stdin.map(|mut pipe| pipe.write_all(input)));
        let (stdout, stderr) = (scope.spawn(|| drain(stdout)), scope.spawn(|| drain(stderr)));
        (wait(&mut child, cancel), joined(stdout), joined(stderr))
    });
    let status = status.map_err(not_run)?.ok_or(ToolError::Cancelled)?;
    let stderr = String::from_utf8_lossy(&stderr.map_err(not_run)?).into_owned();
    Ok(Finished { command: describe(command), status, stdout: stdout.map_err(not_run)?, stderr })
}

/// A thread's result. Its panic becomes the caller's.
pub fn joined<T>(thread: thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn drain(pipe: Option<impl Read>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    }
    if bytes.len() > MAX_BYTES { Err(io::Error::other("it printed more than 1 GiB")) } else { Ok(bytes) }
}

/// `None` if the child was cancelled.
fn wait(child: &mut Child, cancel: &Cancel) -> io::Result<Option<ExitStatus>> {
    while !cancel.is_cancelled() {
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
