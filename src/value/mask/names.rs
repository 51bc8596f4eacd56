//! Which names, wherever they appear, hold secrets.

use crate::value::{Map, Value};

const SECRET_ENDINGS: &[&str] = &[
    "accesskey",
    "apikey",
    "authorization",
    "bcrypthash",
    "connectionstring",
    "cookie",
    "credential",
    "credentials",
    "passcode",
    "passphrase",
    "passwd",
    "password",
    "passwordhash",
    "passwords",
    "passwordwo",
    "privatekey",
    "privatekeypem",
    "pwd",
    "recoveryanswer",
    "secret",
    "secrethash",
    "secretkey",
    "secrets",
    "secretstring",
    "secretvalue",
    "secretwo",
    "sharedkey",
    "token",
];

/// Names that end like a secret's, but hold a setting.
const SETTING_ENDINGS: &[&str] = &["discoverablecredentials"];

/// Whether text under this name is a secret, in any spelling: `client_secret`, `clientSecret`, `X-Api-Key`.
pub fn is_secret_name(name: &str) -> bool {
    let letters = || name.bytes().filter(u8::is_ascii_alphabetic).map(|letter| letter.to_ascii_lowercase());
    let ends_with = |ending: &&str| letters().rev().take(ending.len()).eq(ending.bytes().rev());
    SECRET_ENDINGS.iter().any(ends_with) && !SETTING_ENDINGS.iter().any(ends_with)
        || letters().take(9).eq(*b"encrypted")
}

/// Some providers store booleans as text. Such a flag is no secret, whatever its name.
pub(super) fn is_flag(text: &str) -> bool {
    text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false")
}

/// Whether the names in a value's path make it a secret.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Naming {
    Plain,
    /// Text here is secret. An object here, such as `credentials`, may also hold settings that are not.
    Secret,
    /// Everything below is secret.
    Vault,
}

impl Naming {
    pub fn is_secret(self) -> bool {
        self != Self::Plain
    }

    pub fn below(self, name: &str, siblings: Option<&Map<String, Value>>) -> Self {
        let is_value = matches!(name, "value" | "values");
        let labelled_secret = || {
            let label = |key| siblings?.get(key)?.as_str();
            ["key", "name"].into_iter().filter_map(label).any(is_secret_name)
        };
        if self == Self::Vault || matches!(name, "secrets" | "passwords") {
            Self::Vault
        } else if is_secret_name(name) || is_value && (self == Self::Secret || labelled_secret()) {
            Self::Secret
        } else {
            Self::Plain
        }
    }
}
