//! Which names, wherever they appear, hold secrets.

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

/// Names that end like a secret's, but hold a choice.
const SETTING_ENDINGS: &[&str] = &["discoverablecredentials"];

/// Whether text under this name is a secret, in any spelling: `client_secret`, `clientSecret`, `X-Api-Key`.
pub fn is_secret_name(name: &str) -> bool {
    let letters = || name.bytes().filter(u8::is_ascii_alphabetic).map(|letter| letter.to_ascii_lowercase());
    let ends_with = |ending: &&str| letters().rev().take(ending.len()).eq(ending.bytes().rev());
    SECRET_ENDINGS.iter().any(ends_with) && !SETTING_ENDINGS.iter().any(ends_with)
        || letters().take(9).eq(*b"encrypted")
}
