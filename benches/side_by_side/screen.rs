//! Times the real binary in a pseudo-terminal, from a key going in to its effect being on the screen.

use std::io::{Read, Write};
use std::process::Command;
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, PtyPair, PtySize, native_pty_system};

use crate::Outcome;

const SIZE: PtySize = PtySize { rows: 50, cols: 200, pixel_width: 0, pixel_height: 0 };
const PATIENCE: Duration = Duration::from_secs(60);
const QUIET: Duration = Duration::from_millis(500);
/// Opening the largest group, movement, each grouping, marking all, and a filter that starts by matching every address.
const KEYS: &str = "j\rjjGgooo**/user_5n0051\x7f\x7f\x7f\x1b";

pub struct Timings {
    pub first_frame: Duration,
    pub slowest_key: Duration,
}

struct Terminal {
    screen: vt100::Parser,
    output: Receiver<Vec<u8>>,
    keys: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    started: Instant,
    _pty: PtyPair,
}

/// The median first frame, and the key whose median is the slowest.
pub fn time(runs: usize, count: usize, command: impl Fn() -> Command) -> Outcome<Timings> {
    let runs = (0..runs).map(|_| time_once(&command(), count)).collect::<Outcome<Vec<_>>>()?;
    let median = |step: usize| {
        let mut times: Vec<Duration> = runs.iter().map(|run| run[step]).collect();
        times.sort();
        times[times.len() / 2]
    };
    Ok(Timings { first_frame: median(0), slowest_key: (1..=KEYS.len()).map(median).max().unwrap_or_default() })
}

fn time_once(command: &Command, count: usize) -> Outcome<Vec<Duration>> {
    let mut terminal = Terminal::start(command)?;
    terminal.press_and_wait("", "okta_user")?;
    let mut times = vec![terminal.started.elapsed()];
    terminal.press_and_wait("", &format!("{count}/{count}"))?;
    for key in KEYS.bytes() {
        terminal.wait_until_quiet();
        let (before, pressed) = (terminal.screen.screen().contents_formatted(), Instant::now());
        terminal.keys.write_all(&[key])?;
        terminal.wait_for(|screen| screen.contents_formatted() != before)?;
        times.push(pressed.elapsed());
    }
    Ok(times)
}

/// What `look` gives at the moment when the text first shows.
pub fn when_shown<T>(command: &Command, text: &str, look: impl FnOnce() -> T) -> Outcome<T> {
    let mut terminal = Terminal::start(command)?;
    terminal.press_and_wait("", text)?;
    Ok(look())
}

/// Imports all `count` unmanaged groups. The time runs from marking them to the end of the write.
pub fn time_import(command: &Command, count: usize) -> Outcome<Duration> {
    let mut terminal = Terminal::start(command)?;
    terminal.press_and_wait("", "okta_group")?;
    terminal.press_and_wait("/type:okta_group status:unmanaged\r", &format!("{count} of "))?;
    terminal.wait_until_quiet();
    let marked = Instant::now();
    terminal.press_and_wait("*i", &format!("{count} of {count} objects"))?;
    terminal.press_and_wait("\r", &format!("{count} staged"))?;
    terminal.press_and_wait("w", "y write")?;
    terminal.press_and_wait("y", "Written")?;
    Ok(marked.elapsed())
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

impl Terminal {
    fn start(command: &Command) -> Outcome<Self> {
        let mut builder = CommandBuilder::new(command.get_program());
        builder.env_clear();
        builder.env("TERM", "xterm-256color");
        command.get_envs().for_each(|(name, value)| builder.env(name, value.unwrap_or_default()));
        builder.cwd(command.get_current_dir().ok_or("the command has no folder")?);
        let pty = native_pty_system().openpty(SIZE)?;
        let (mut reader, keys) = (pty.master.try_clone_reader()?, pty.master.take_writer()?);
        let (sender, output) = channel();
        thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while reader.read(&mut buffer).is_ok_and(|count| count > 0 && sender.send(buffer[..count].to_vec()).is_ok())
            {
            }
        });
        let screen = vt100::Parser::new(SIZE.rows.try_into()?, SIZE.cols.try_into()?, 0);
        let started = Instant::now();
        Ok(Self { screen, output, keys, child: pty.slave.spawn_command(builder)?, started, _pty: pty })
    }

    fn press_and_wait(&mut self, keys: &str, text: &str) -> Outcome<()> {
        self.keys.write_all(keys.as_bytes())?;
        self.wait_for(|screen| screen.contents().contains(text))
    }

    fn wait_for(&mut self, is_shown: impl Fn(&vt100::Screen) -> bool) -> Outcome<()> {
        while !is_shown(self.screen.screen()) {
            let output = self
                .output
                .recv_timeout(PATIENCE)
                .map_err(|_| format!("the screen stayed at:\n{}", self.screen.screen().contents()))?;
            self.screen.process(&output);
        }
        Ok(())
    }

    /// Waits until nothing more is drawn, so that the next change is the key's.
    fn wait_until_quiet(&mut self) {
        while let Ok(output) = self.output.recv_timeout(QUIET) {
            self.screen.process(&output);
        }
    }
}
