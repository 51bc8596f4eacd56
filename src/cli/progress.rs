//! Progress on standard error while a tenant is read.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::live::Progress;
use crate::session::Session;

/// It draws only on a terminal. Must be called on the runtime.
pub fn bar(session: &Session, total: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("reading {bar:24} {pos}/{len} {wide_msg}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    with_pace(session, ProgressBar::new(total as u64).with_style(style.progress_chars("=> ")))
}

/// The same for reading whose length is not known.
pub fn spinner(session: &Session) -> ProgressBar {
    let style = ProgressStyle::with_template("searching the tenant {spinner} {wide_msg}");
    with_pace(
        session,
        ProgressBar::new_spinner().with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner())),
    )
}

/// Whether the rate limit holds the reading up.
pub fn is_slow(session: &Session) -> bool {
    let progress = *session.inspection().pace().borrow();
    progress.waiting_until.is_some() || progress.estimate.is_some_and(|left| left > Duration::from_secs(10))
}

fn with_pace(session: &Session, bar: ProgressBar) -> ProgressBar {
    let (progress, shown) = (session.inspection().pace(), bar.clone());
    tokio::spawn(async move {
        while !shown.is_finished() {
            shown.set_message(pace(&progress.borrow()));
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    });
    bar
}

pub(super) fn pace(progress: &Progress) -> String {
    let wait =
        progress.waiting_until.map(|until| until.saturating_duration_since(std::time::Instant::now()).as_secs() + 1);
    let parts = [
        progress.api_used_percent.map(|used| format!("API {used}%")),
        wait.map(|seconds| format!("waiting {seconds} s for the rate limit")),
        progress.estimate.map(|left| format!("about {} s left", left.as_secs() + 1)),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
