//! A change to one file, and its preview.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag};

use super::secrets::hide_secrets;
use crate::value::sequence;
use crate::value::text::printable;

/// Past this, the diff is still right, but may be longer than it need be.
const DIFF_TIME: Duration = Duration::from_secs(1);
const CONTEXT_LINES: usize = 2;

#[derive(Clone, PartialEq, Eq)]
pub struct FileEdit {
    /// Relative to the project folder.
    pub path: PathBuf,
    /// `None` for a new file.
    pub before: Option<String>,
    pub after: String,
    /// 1, unless `before` and `after` hold only one block of the file.
    pub first_line: usize,
}

impl FileEdit {
    /// A unified diff for people. The caller masks what the state knows to be secret. Values under a secret's name are
    /// hidden here, because a file may hold secrets that no state does.
    pub fn diff(&self) -> String {
        let path = self.path.to_string_lossy();
        let mut text = match self.before {
            Some(_) => format!("--- {0}\n+++ {0}\n", printable(&path)),
            None => format!("--- /dev/null\n+++ {}\n", printable(&path)),
        };
        let shown = |text: &str| hide_secrets(&self.path, &with_plain_line_endings(text));
        // Nothing in a variable or data file says which values are sensitive, so no more of it is shown than changes.
        let is_module = self.path.extension().is_some_and(|extension| extension == "tf" || extension == "tofu");
        let context = if is_module { CONTEXT_LINES } else { 0 };
        let (before, after) = (shown(self.before.as_deref().unwrap_or_default()), shown(&self.after));
        let (before, after): (Vec<&str>, Vec<&str>) = (before.lines().collect(), after.lines().collect());
        for hunk in similar::group_diff_ops(diff_lines(&before, &after), context) {
            let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { continue };
            let old = self.hunk_range(first.old_range().start..last.old_range().end);
            let new = self.hunk_range(first.new_range().start..last.new_range().end);
            text.push_str(&format!("@@ -{old} +{new} @@\n"));
            for change in hunk.iter().flat_map(|operation| operation.iter_changes(&before, &after)) {
                text.push_str(&format!("{}{}\n", change.tag(), printable(&change.value().replace('\t', "    "))));
            }
        }
        text
    }

    fn hunk_range(&self, lines: Range<usize>) -> String {
        let start = lines.start + self.first_line;
        match lines.len() {
            0 => format!("{},0", start - 1),
            1 => start.to_string(),
            count => format!("{start},{count}"),
        }
    }
}

fn with_plain_line_endings(text: &str) -> String {
    text.trim_start_matches('\u{feff}').lines().flat_map(|line| [line, "\n"]).collect()
}

/// Myers' algorithm is quadratic in the number of changes, so it runs only on the short stretches between anchors.
fn diff_lines(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let deadline = Some(Instant::now() + DIFF_TIME);
    let (mut operations, mut old_from, mut new_from) = (Vec::new(), 0, 0);
    let mut push = |operation: DiffOp| match (operations.last_mut(), operation) {
        (Some(DiffOp::Equal { len, .. }), DiffOp::Equal { len: more, .. }) => *len += more,
        _ => operations.push(operation),
    };
    for (old_at, new_at) in anchors(old, new).into_iter().chain([(old.len(), new.len())]) {
        let (old_gap, new_gap) = (old_from..old_at, new_from..new_at);
        if old[old_gap.clone()] != new[new_gap.clone()] {
            let found = sequence::edits(Algorithm::Myers, &old[old_gap], &new[new_gap], deadline);
            found.into_iter().for_each(|operation| push(shifted(operation, old_from, new_from)));
        } else if !old_gap.is_empty() {
            push(DiffOp::Equal { old_index: old_from, new_index: new_from, len: old_gap.len() });
        }
        if old_at < old.len() {
            push(DiffOp::Equal { old_index: old_at, new_index: new_at, len: 1 });
        }
        (old_from, new_from) = (old_at + 1, new_at + 1);
    }
    operations
}

fn shifted(mut operation: DiffOp, old_by: usize, new_by: usize) -> DiffOp {
    let (DiffOp::Equal { old_index, new_index, .. }
    | DiffOp::Delete { old_index, new_index, .. }
    | DiffOp::Insert { old_index, new_index, .. }
    | DiffOp::Replace { old_index, new_index, .. }) = &mut operation;
    *old_index += old_by;
    *new_index += new_by;
    operation
}

/// The positions of lines that occur once on each side and keep their order.
fn anchors(old: &[&str], new: &[&str]) -> Vec<(usize, usize)> {
    let mut counts: HashMap<&str, [usize; 2]> = HashMap::new();
    for (side, lines) in [old, new].into_iter().enumerate() {
        for line in lines {
            counts.entry(line).or_default()[side] += 1;
        }
    }
    let unique =
        |lines: &[&str]| -> Vec<usize> { (0..lines.len()).filter(|at| counts[lines[*at]] == [1, 1]).collect() };
    let (old_at, new_at) = (unique(old), unique(new));
    let old_lines: Vec<&str> = old_at.iter().map(|at| old[*at]).collect();
    let new_lines: Vec<&str> = new_at.iter().map(|at| new[*at]).collect();
    let operations = sequence::edits(Algorithm::Hunt, &old_lines, &new_lines, None);
    let equal = operations.iter().filter(|operation| operation.tag() == DiffTag::Equal);
    equal.flat_map(|run| run.old_range().zip(run.new_range())).map(|(old, new)| (old_at[old], new_at[new])).collect()
}

/// Leaves the text out, so that no secret reaches a panic message.
impl fmt::Debug for FileEdit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "FileEdit({})", self.path.display())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_data_file_shows_only_the_changed_lines_without_their_secrets() {
        let diff = |path: &str, text: &str| {
            FileEdit { path: path.into(), before: Some(text.into()), after: text.replace("Old", "New"), first_line: 1 }
                .diff()
        };
        let rows = "--- a.csv\n+++ a.csv\n@@ -3 +3 @@\n-Old,(secret)\n+New,(secret)\n";
        assert_eq!(diff("a.csv", "title,password\nOther,one\nOld,hunter2\n"), rows);
        assert!(
            diff("a.yaml", "a: {title: Old, api_token: hunter2}\n")
                .ends_with("+a: {title: New, api_token: (secret)}\n")
        );
    }

    proptest! {
        #![proptest_config(crate::value::testing::seeded(300))]

        #[test]
        fn a_diff_holds_both_sides_in_order(old in "[a-l]{0,14}", new in "[a-l]{0,14}") {
            let [old, new] = [&old, &new].map(|text| text.split_inclusive(|_| true).collect::<Vec<_>>());
            let operations = diff_lines(&old, &new);
            let changes: Vec<_> = operations.iter().flat_map(|it| it.iter_changes(&old, &new)).collect();
            let without = |tag| changes.iter().filter(|it| it.tag() != tag).map(|it| it.value()).collect::<Vec<_>>();
            prop_assert_eq!((without(similar::ChangeTag::Insert), without(similar::ChangeTag::Delete)), (old, new));
        }
    }
}
