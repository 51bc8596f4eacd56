//! Ignore rules: drift that the operator has chosen to live with.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatchPattern;

use super::{Change, ChangeKind};
use crate::state::terraform::TerraformAddress;
use crate::value::Pattern;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IgnoreRule {
    /// An address in which `*` stands for any text. One with no key also covers the resource's instances.
    pub address: String,
    pub path: Pattern,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The last day on which the rule holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Date>,
}

impl IgnoreRule {
    pub fn covers_address(&self, address: &str) -> bool {
        // `?` may be part of a key, so it is no wildcard.
        let glob = WildMatchPattern::<'*', '\0'>::new(&self.address);
        glob.matches(address)
            || address.parse().is_ok_and(|instance: TerraformAddress| glob.matches(&instance.resource().to_string()))
    }

    pub fn has_expired(&self, today: Date) -> bool {
        self.until.is_some_and(|until| until < today)
    }

    /// Marks the drift that a rule in force covers as ignored.
    pub fn apply_all(rules: &[Self], today: Date, address: &str, changes: &mut [Change]) {
        let mut drift = changes.iter_mut().filter(|change| change.is_drift()).peekable();
        if drift.peek().is_none() {
            return;
        }
        let rules: Vec<&Self> =
            rules.iter().filter(|rule| !rule.has_expired(today) && rule.covers_address(address)).collect();
        for change in drift {
            if let Some(rule) = rules.iter().find(|rule| rule.path.covers(&change.path)) {
                let until = rule.until.map(|until| format!(" (until {until})")).unwrap_or_default();
                change.kind = ChangeKind::Ignored;
                let reason = rule.reason.as_deref().unwrap_or("ignored in statemend.toml");
                change.reason = Some(format!("{reason}{until}").into());
            }
        }
    }
}
