//! A program in a pseudo-terminal, and its screen as a person would see it.

use std::io::{Read, Write};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, ExitStatus, MasterPty, PtySize, native_pty_system};

/// Only a broken run waits this long.
const PATIENCE: Duration = Duration::from_secs(180);

pub struct Terminal {
    pub child: Box<dyn Child + Send + Sync>,
    pub master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    parser: vt100::Parser,
}

impl Terminal {
    pub fn start(command: CommandBuilder, columns: u16, rows: u16) -> Self {
        let size = PtySize { rows, cols: columns, ..PtySize::default() };
        let pair = native_pty_system().openpty(size).expect("a pseudo-terminal");
        let child = pair.slave.spawn_command(command).expect("the program starts");
        let (mut reader, (sender, output)) = (pair.master.try_clone_reader().expect("a reader"), mpsc::channel());
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 14];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                sender.send(buffer[..length].to_vec()).ok();
            }
        });
        let [rows, columns] = [rows, columns].map(|length| length.try_into().expect("a size above 0"));
        let keyboard = pair.master.take_writer().expect("a writer");
        Self { child, master: pair.master, keyboard, output, parser: vt100::Parser::new(rows, columns, 0) }
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).and_then(|()| self.keyboard.flush()).expect("the program reads keys");
        self
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> &mut Self {
        self.wait_until(text, |screen| screen.contains(text))
    }

    #[track_caller]
    pub fn wait_until(&mut self, what: &str, holds: impl Fn(&str) -> bool) -> &mut Self {
        let deadline = Instant::now() + PATIENCE;
        while !holds(&self.screen().contents()) {
            match self.output.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(bytes) => self.parser.process(&bytes),
                Err(cause) => panic!("waited for {what:?} ({cause}) on:\n{}", self.screen().contents()),
            }
        }
        self
    }

    /// For text that is printed past the UI, and that the next frame may cover.
    #[track_caller]
    pub fn wait_for_output(&mut self, text: &str) -> &mut Self {
        let mut output = Vec::new();
        while !String::from_utf8_lossy(&output).contains(text) {
            let bytes = self.output.recv_timeout(PATIENCE).expect(text);
            self.parser.process(&bytes);
            output.extend(bytes);
        }
        self
    }

    /// Reads until there has been no output for this long, and returns the number of bytes read.
    pub fn wait_for_quiet(&mut self, pause: Duration) -> usize {
        let mut length = 0;
        while let Ok(bytes) = self.output.recv_timeout(pause) {
            self.parser.process(&bytes);
            length += bytes.len();
        }
        length
    }

    /// Takes the last output of a program that is ending.
    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        self.wait_for_quiet(PATIENCE);
        self.child.wait().expect("an exit status")
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            self.child.kill().ok();
            self.child.wait().ok();
        }
    }
}
