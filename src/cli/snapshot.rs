//! `statemend snapshot`.

use std::path::PathBuf;

use super::args::Global;
use super::{CliError, Outcome, output, runtime};
use crate::report::commands;
use crate::session::{Session, SessionError};
use crate::store::StoreError;
use crate::value::text::{counted, listed, printable, shell_word};

#[derive(clap::Args)]
pub struct Arguments {
    /// A new file, which only you can read
    file: PathBuf,
    /// Leave out what costs a request for each user, group or app, such as members and roles
    #[arg(long)]
    top_level: bool,
}

pub fn run(global: &Global, arguments: &Arguments) -> Result<Outcome, CliError> {
    let session = open_tenant(global)?;
    session.require_new(&arguments.file)?;
    let taken = with_spinner(&session, session.inspection().take_snapshot(!arguments.top_level, &[]))??;
    session.save_new(&arguments.file, &taken.bytes)?;
    for unread in taken.unread.iter() {
        output::warn(&format!("Not saved: {}: {}", listed(&unread.subjects), unread.why.worded(commands::word)));
    }
    let (count, file) = (counted(taken.object_count, "object"), arguments.file.to_string_lossy());
    let command = format!("statemend compare {}", shell_word(&file));
    output::tell(format_args!("Saved {count} in {}, masked. `{command}` shows what changes.", printable(&file)));
    Ok(if taken.is_incomplete { Outcome::Incomplete } else { Outcome::Done })
}

/// A state adds addresses and the settings of its providers. Unless one was asked for, the work goes on without.
pub fn open_tenant(global: &Global) -> Result<Session, CliError> {
    let options = global.options()?;
    match Session::open(&global.paths(), options.clone()) {
        Err(SessionError::Store(error)) if global.state.is_empty() => {
            if !matches!(error, StoreError::NoState(_)) {
                let cause = SessionError::Store(error).notice(&options.secrets);
                output::warn(&format!("Going on without this folder's state: {}", cause.text));
            }
            Ok(Session::open(&[], options)?)
        }
        opened => Ok(opened?),
    }
}

/// Shows on a terminal that a long read is going on, and how the rate limit stands.
pub fn with_spinner<T>(session: &Session, work: impl Future<Output = T>) -> Result<T, CliError> {
    Ok(runtime()?.block_on(async {
        let spinner = indicatif::ProgressBar::new_spinner();
        let (pace, shown) = (session.inspection().pace(), spinner.clone());
        tokio::spawn(async move {
            while !shown.is_finished() {
                shown.set_message(format!("reading the tenant  {}", super::progress::pace(&pace.borrow())));
                tokio::time::sleep(std::time::Duration::from_millis(250)).await;
            }
        });
        let result = work.await;
        spinner.finish_and_clear();
        result
    }))
}
