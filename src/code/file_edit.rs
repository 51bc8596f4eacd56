//! A change to one file, and its preview.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use similar::TextDiff;

use crate::value::text::printable;

/// Past this, the diff is still right, but may be longer than it need be.
const DIFF_TIME: Duration = Duration::from_secs(1);

#[derive(Clone, PartialEq, Eq)]
pub struct FileEdit {
    /// Relative to the project folder.
    pub path: PathBuf,
    /// `None` for a new file.
    pub before: Option<String>,
    pub after: String,
}

impl FileEdit {
    /// A unified diff for people. The caller masks what the state knows to be secret; what is assigned to a secret's
    /// name is hidden here, since a file may hold secrets that no state does.
    pub fn diff(&self) -> String {
        let path = self.path.to_string_lossy();
        let (before, after) = (self.before.as_deref().unwrap_or_default(), self.after.as_str());
        let (before, after) = (lines_of(before), lines_of(after));
        let (shown_before, shown_after) = (super::hcl::hide_secrets(&before), super::hcl::hide_secrets(&after));
        let mut text = match self.before {
            Some(_) => format!("--- {0}\n+++ {0}\n", printable(&path)),
            None => format!("--- /dev/null\n+++ {}\n", printable(&path)),
        };
        let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&shown_before, &shown_after);
        for hunk in diff.unified_diff().context_radius(2).iter_hunks() {
            text.push_str(&format!("{}\n", hunk.header()));
            for change in hunk.iter_changes() {
                let line = change.value().trim_end_matches('\n').replace('\t', "    ");
                text.push_str(&format!("{}{}\n", change.tag(), printable(&line)));
            }
        }
        text
    }
}

fn lines_of(text: &str) -> String {
    text.trim_start_matches('\u{feff}').lines().flat_map(|line| [line, "\n"]).collect()
}

/// Leaves the text out, so that no secret reaches a panic message.
impl fmt::Debug for FileEdit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "FileEdit({})", self.path.display())
    }
}
