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

/// What a summary counts of one finding.
#[derive(Clone, Copy)]
pub struct Counted {
    status: Status,
    is_tainted: bool,
    is_one_off: bool,
    /// It is in sync, with noise.
    pub is_noisy: bool,
}

impl Counted {
    pub fn of(finding: &Finding) -> Self {
        let is_noisy = finding.status == Status::InSync && finding.count(ChangeKind::Noise) > 0;
        Self { status: finding.status, is_tainted: finding.tainted, is_one_off: finding.is_one_off(), is_noisy }
    }
}

impl Summary {
    pub fn of<'f>(findings: impl IntoIterator<Item = &'f Finding>) -> Self {
        findings.into_iter().map(Counted::of).collect()
    }
}

impl FromIterator<Counted> for Summary {
    fn from_iter<I: IntoIterator<Item = Counted>>(findings: I) -> Self {
        let (mut summary, mut counts) = (Self::default(), [0; Status::ALL.len()]);
        for finding in findings {
            counts[finding.status as usize] += 1;
            summary.tainted += usize::from(finding.is_tainted);
            summary.one_off += usize::from(finding.is_one_off);
            summary.with_noise += usize::from(finding.is_noisy);
        }
        Self { by_status: Status::ALL.map(|status| (status, counts[status as usize])).into(), ..summary }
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
