//! Standard output for results and standard error for the rest, coloured only where a terminal wants it.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use anstyle::{AnsiColor, Style};

use crate::hint::Notice;
use crate::report::commands;

pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const CAUTION: Style = AnsiColor::Yellow.on_default().bold();
pub const OLD: Style = AnsiColor::Red.on_default();
pub const NEW: Style = AnsiColor::Green.on_default();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

/// Writes a command's result. The styles are stripped unless standard output is a terminal that shows them.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, anstream::stdout().lock());
    write(&mut out)?;
    out.flush()
}

/// Writes a result that has no styles.
pub fn print_plain(text: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes())?;
    out.write_all(if text.is_empty() || text.ends_with('\n') { b"" } else { b"\n" })?;
    out.flush()
}

/// A line on standard error. If that is closed, there is nobody left to tell.
pub fn tell(line: impl Display) {
    writeln!(anstream::stderr(), "{line}").ok();
}

pub fn warn_of(notice: &Notice) {
    warn(&notice.worded(commands::word));
}

pub fn warn(message: &str) {
    tell(format_args!("{CAUTION}warning:{CAUTION:#} {}", crate::value::text::printable_lines(message)));
}
