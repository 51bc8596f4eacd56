//! Types that do something once, when they are created, and leave nothing in the tenant to read.

use serde::Deserialize;

/// The key that makes a catalog file describe an action.
pub(super) const KEY: &str = "one_off";

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OneOff {
    #[serde(skip)]
    pub name: String,
    /// What creating the resource does, as the words that follow "it": `sends a test email`.
    #[serde(rename = "one_off")]
    pub does: String,
}
