//! Takes over the terminal, and gives it back after a quit, a panic or a signal.

use std::io::{self, BufWriter, Stdout};
use std::mem::ManuallyDrop;

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture};
use crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};
use crossterm::{cursor, execute};
use ratatui::backend::CrosstermBackend;
use ratatui::{Frame, Terminal};

/// ratatui's `Terminal` is never dropped, because its `Drop` panics if the real terminal has gone. `restore` cleans up.
pub struct Screen {
    terminal: ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    captures_mouse: bool,
}

impl Screen {
    /// `on_panic` is called from whichever thread panics, after the terminal is restored.
    pub fn enter(on_panic: impl Fn() + Send + Sync + 'static) -> io::Result<Self> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            on_panic();
        }));
        let terminal = Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout())))?;
        let mut screen = Self { terminal: ManuallyDrop::new(terminal), captures_mouse: true };
        screen.take_over()?;
        Ok(screen)
    }

    fn take_over(&mut self) -> io::Result<()> {
        enable_raw_mode()?;
        execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste)?;
        self.capture_mouse(self.captures_mouse)
    }

    /// Gives the terminal back, so that another program can use it.
    pub fn suspend(&mut self) {
        restore();
    }

    pub fn resume(&mut self) -> io::Result<()> {
        self.take_over()?;
        // The next frame must be drawn in full. Resizing ensures that without asking the terminal for its cursor.
        let size = self.terminal.size()?;
        self.terminal.resize(size.into())
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> io::Result<()> {
        self.terminal.draw(draw).map(drop)
    }

    /// Uses OSC 52, which reaches the operator's own clipboard through SSH.
    pub fn copy(&mut self, text: &str) -> io::Result<()> {
        execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))
    }

    pub fn capture_mouse(&mut self, is_on: bool) -> io::Result<()> {
        self.captures_mouse = is_on;
        if is_on { execute!(io::stdout(), EnableMouseCapture) } else { execute!(io::stdout(), DisableMouseCapture) }
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // Leaving the alternate screen twice would put the cursor back over the panic's message.
        if crossterm::terminal::is_raw_mode_enabled().unwrap_or(true) {
            restore();
        }
    }
}

/// If the terminal has gone, there is nothing to restore.
fn restore() {
    execute!(io::stdout(), DisableMouseCapture, DisableBracketedPaste, LeaveAlternateScreen, cursor::Show).ok();
    disable_raw_mode().ok();
}

#[cfg(all(test, unix))]
mod tests {
    use portable_pty::{CommandBuilder, PtySize, native_pty_system};

    use super::Screen;

    const IS_CHILD: &str = "STATEMEND_TEST_PANICS";

    /// The test runs itself again in a pseudo-terminal, and panics there.
    #[test]
    fn a_panic_on_any_thread_restores_the_terminal_before_its_message() {
        if std::env::var_os(IS_CHILD).is_some() {
            let screen = Screen::enter(|| {}).unwrap();
            std::thread::spawn(|| panic!("on purpose")).join().unwrap_err();
            return std::mem::forget(screen);
        }
        let pair = native_pty_system().openpty(PtySize::default()).unwrap();
        let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
        command.args(["--nocapture", "a_panic_on_any_thread_restores_the_terminal"]);
        command.env(IS_CHILD, "1");
        let mut child = pair.slave.spawn_command(command).unwrap();
        drop(pair.slave);
        let output = std::io::read_to_string(pair.master.try_clone_reader().unwrap()).unwrap();
        assert!(child.wait().unwrap().success(), "{output}");
        let [entered, left, message] =
            ["\x1b[?1049h", "\x1b[?1049l", "on purpose"].map(|text| output.find(text).unwrap());
        assert!(entered < left && left < message, "{output:?}");
        assert!(format!("{:?}", pair.master.get_termios().unwrap().local_flags).contains("ICANON"));
    }
}
