//! The changes that were explained for one state, so that one which comes back after an apply is recognised.
//!
//! A difference is kept only as a hash, and one that holds a secret is not kept at all.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Difference, DifferenceKind, Explanation, Plan};
use crate::state::State;
use crate::value::MASK;

const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Memory {
    format_version: u32,
    /// For each address, each pending difference with the serial at which it was first seen.
    changes: BTreeMap<String, BTreeMap<String, u64>>,
}

/// The differences that were pending before something other than statemend wrote the state.
#[derive(Debug, Default)]
pub struct Recollection(HashMap<String, u64>);

impl Default for Memory {
    fn default() -> Self {
        Self { format_version: FORMAT_VERSION, changes: BTreeMap::new() }
    }
}

impl Memory {
    /// A damaged file is an empty memory. `None` for a newer format, which must be left alone.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let document: serde_json::Value = serde_json::from_slice(bytes).unwrap_or_default();
        let is_newer = document["format_version"].as_u64().is_some_and(|version| version > FORMAT_VERSION.into());
        (!is_newer).then(|| serde_json::from_value(document).unwrap_or_default())
    }

    /// `own_writes` has the serials before and after each of statemend's own writes, none of which is an apply.
    pub fn recall(&self, serial: u64, own_writes: &[(u64, u64)]) -> Recollection {
        let is_applied_since = |seen: u64| {
            let since = own_writes.iter().filter(|(before, after)| *before >= seen && *after <= serial);
            serial.saturating_sub(seen) > since.map(|(before, after)| after.saturating_sub(*before)).sum()
        };
        let differences = self.changes.values().flatten().filter(|(_, seen)| is_applied_since(**seen));
        Recollection(differences.map(|(print, seen)| (print.clone(), *seen)).collect())
    }

    /// What this plan no longer changes is forgotten, since it has stuck. What the plan does not mention is kept.
    pub fn updated(&self, state: &State, serial: u64, plan: &Plan, explanation: &Explanation) -> Self {
        let mut changes = self.changes.clone();
        changes.retain(|address, _| plan.change(address).is_none() && state.get(address).is_some());
        for change in explanation.changes.iter().filter(|change| state.get(&change.address).is_some()) {
            let earlier = self.changes.get(change.address.as_str());
            for print in change.differences.iter().filter_map(|difference| fingerprint(&change.address, difference)) {
                let seen = earlier.and_then(|earlier| earlier.get(&print)).map_or(serial, |seen| serial.min(*seen));
                changes.entry(change.address.to_string()).or_default().insert(print, seen);
            }
        }
        Self { format_version: FORMAT_VERSION, changes }
    }
}

impl Recollection {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The serial at which this masked difference was first seen.
    pub(super) fn first_seen(&self, address: &str, difference: &Difference) -> Option<u64> {
        self.0.get(&fingerprint(address, difference)?).copied()
    }
}

/// A hash of a short secret could be guessed, so the values must be masked.
fn fingerprint(address: &str, difference: &Difference) -> Option<String> {
    let text = json!([address, difference.path, difference.live, difference.planned]).to_string();
    let is_real = matches!(difference.kind, DifferenceKind::Change | DifferenceKind::Revert);
    (is_real && !text.contains(MASK)).then(|| Memory::hash(&text))
}

impl Memory {
    /// Also gives a lineage, which may be any text, a safe file name.
    pub fn hash(text: &str) -> String {
        Sha256::digest(text).iter().take(16).map(|byte| format!("{byte:02x}")).collect()
    }
}
