//! The real binary in a pseudo-terminal, on the demo's tenant. Each test ends by checking what was written.

#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod incidents;
mod manners;
mod safety;
#[path = "../support/mod.rs"]
pub mod support;
pub mod terminal;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use portable_pty::CommandBuilder;
use support::{BINARY, Demo, PLAN, STACK};
use terminal::Terminal;

/// Both of the demo's states, and its plan.
const EVERYTHING: &[&str] = &["-s", ".", "-s", STACK, "--plan", PLAN];

fn command(demo: &Demo, arguments: &[&str]) -> CommandBuilder {
    let mut command = CommandBuilder::new(BINARY);
    command.env_clear();
    demo.variables().iter().for_each(|(name, value)| command.env(name, value));
    command.cwd(demo.folder());
    command.args(arguments);
    command
}

/// Opens the UI, and waits until everything has been read.
fn open(demo: &Demo, arguments: &[&str]) -> Terminal {
    let mut terminal = Terminal::start(command(demo, arguments), 200, 50);
    terminal.wait_for_reading();
    terminal
}

impl Terminal {
    #[track_caller]
    fn wait_for_reading(&mut self) -> &mut Self {
        let is_busy = |screen: &str| screen.contains("Reading the") || screen.contains("Looking for");
        self.wait_until("the end of the reading", |screen| {
            screen.contains('▸') && screen.contains("q quit") && !is_busy(screen)
        })
    }

    /// Pastes a filter, and waits until the diff is that of this row.
    #[track_caller]
    fn select(&mut self, filter: &str, title: &str) -> &mut Self {
        self.press(&format!("\x1b[200~{filter}\x1b[201~\r")).wait_for(&format!("┌ {title}"))
    }

    fn signal(&mut self, signal: Signal) -> &mut Self {
        kill(Pid::from_raw(self.child.process_id().unwrap().cast_signed()), signal).unwrap();
        self
    }

    #[track_caller]
    fn write_and_quit(&mut self) {
        self.press("w").wait_for("y write").press("y").wait_for("Written").press("q");
        assert!(self.wait_for_exit().success());
        assert!(self.screen().contents().contains("statemend rollback 1"));
    }
}
