//! The debug log: one masked line for each of statemend's own `tracing` events.

use std::fmt::{self, Write as _};
use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use percent_encoding::percent_decode_str;
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::CliError;
use crate::value::Secrets;
use crate::value::text::printable;

/// The first line. A file that starts otherwise is somebody's data, and is never written to.
const HEADING: &str = "statemend debug log\n";

/// Starts appending to the log. Each line is masked with what `secrets` holds when the line is written.
pub fn start(path: &Path, secrets: Arc<Secrets>) -> Result<(), CliError> {
    let refuse = |why: &dyn fmt::Display| CliError::Message(format!("cannot log to {}: {why}", path.display()));
    let file = open(path).map_err(|error| refuse(&error))?;
    // The HTTP libraries have events too, and those can hold headers.
    let own_events = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::DEBUG);
    let subscriber =
        tracing_subscriber::registry().with(own_events).with(MaskedLog { file: Mutex::new(file), secrets });
    tracing::subscriber::set_global_default(subscriber).map_err(|error| refuse(&error))?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), os = std::env::consts::OS, "started");
    Ok(())
}

fn open(path: &Path) -> io::Result<File> {
    // A terminal or a pipe has no content to protect, and its mode is not ours to change.
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return OpenOptions::new().append(true).open(path);
    }
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.read(true).append(true).create(true).open(path)?;
    let mut start = Vec::new();
    Read::by_ref(&mut file).take(HEADING.len() as u64).read_to_end(&mut start)?;
    if !start.is_empty() && start != HEADING.as_bytes() {
        return Err(io::Error::other("the file exists and is not a statemend log; name a new file"));
    }
    #[cfg(unix)]
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    if start.is_empty() {
        file.write_all(HEADING.as_bytes())?;
    }
    Ok(file)
}

struct MaskedLog {
    file: Mutex<File>,
    secrets: Arc<Secrets>,
}

impl<S: Subscriber> Layer<S> for MaskedLog {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut text = EventText::default();
        event.record(&mut text);
        // A request's path can hold a secret percent-encoded. Escaping comes last, since it would disguise one too.
        let masked = self.secrets.mask(text.0);
        let decoded = percent_decode_str(&masked).decode_utf8_lossy();
        let masked = self.secrets.mask(decoded.into_owned());
        let (level, source) = (event.metadata().level(), event.metadata().target());
        let line = format!("{:.3} {level:5} {source}:{}\n", jiff::Timestamp::now(), printable(&masked));
        // A full disk must not fail the work that is being logged.
        self.file.lock().unwrap_or_else(PoisonError::into_inner).write_all(line.as_bytes()).ok();
    }
}

/// An event's message and fields. Text is not quoted or escaped, so that the mask can recognise it.
#[derive(Default)]
struct EventText(String);

impl Visit for EventText {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        match field.name() {
            "message" => write!(self.0, " {value:?}").ok(),
            name => write!(self.0, " {name}={value:?}").ok(),
        };
    }
}
