//! Counts and values, in the words that every format uses.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use crate::catalog;
use crate::diff::ChangeKind;
use crate::inspect::{Finding, Status};
use crate::value::text::{counted, printable, printable_json};
use crate::value::{MASK, Value};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Summary {
    #[serde(flatten)]
    pub by_status: BTreeMap<Status, usize>,
    pub tainted: usize,
    /// Of those in sync, how many have noise.
    pub with_noise: usize,
    /// Of the unsupported, how many are one-off actions.
    pub one_off: usize,
    /// These have no status.
    pub not_read: usize,
}

impl Summary {
    pub fn of<'f>(findings: impl IntoIterator<Item = &'f Finding>) -> Self {
        let mut summary =
            Self { by_status: Status::ALL.into_iter().map(|status| (status, 0)).collect(), ..Self::default() };
        for finding in findings {
            *summary.by_status.entry(finding.status).or_default() += 1;
            summary.tainted += usize::from(finding.tainted);
            summary.one_off += usize::from(finding.is_one_off());
            summary.with_noise += usize::from(finding.status == Status::InSync && finding.count(ChangeKind::Noise) > 0);
        }
        summary
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = |(status, count): (&Status, &usize)| match status {
            Status::InSync if self.with_noise > 0 => format!("{count} in sync ({} with noise)", self.with_noise),
            Status::Unsupported if self.one_off > 0 => {
                match (count - self.one_off, counted(self.one_off, "one-off action")) {
                    (0, actions) => actions,
                    (others, actions) => format!("{others} unsupported, {actions}"),
                }
            }
            _ => format!("{count} {}", status.words()),
        };
        let mut parts: Vec<String> = self.by_status.iter().filter(|(_, count)| **count > 0).map(part).collect();
        parts.extend((self.tainted > 0).then(|| format!("{} tainted", self.tainted)));
        parts.extend((self.not_read > 0).then(|| format!("{} not read", self.not_read)));
        if parts.is_empty() { f.write_str("no managed resources") } else { f.write_str(&parts.join(", ")) }
    }
}

/// A masked value on one line, with the name of each ID in it that has one.
pub fn named_value(value: &Value, names: &BTreeMap<String, String>) -> String {
    let text = if value == MASK { MASK.to_owned() } else { value.to_string() };
    let named: Vec<&str> = catalog::words(&text).filter_map(|word| names.get(word)).map(String::as_str).collect();
    let text = printable_json(&text);
    if named.is_empty() { text.into_owned() } else { format!("{text} ({})", printable(&named.join(", "))) }
}
