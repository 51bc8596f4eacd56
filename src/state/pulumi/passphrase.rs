//! Opens a secret of a stack that is encrypted with a passphrase. It serves only to tell whether two are equal.

use std::num::NonZeroU32;

use aws_lc_rs::{aead, pbkdf2};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

const ROUNDS: NonZeroU32 = NonZeroU32::new(1_000_000).expect("it is not zero");

pub struct PassphraseKey(aead::LessSafeKey);

impl PassphraseKey {
    /// `salt` is `v1:SALT:` and a ciphertext of the word `pulumi`. `None` if the passphrase does not open that. This is
    /// slow by design.
    pub fn derive(passphrase: &str, salt: &str) -> Option<Self> {
        let (salt, check) = salt.strip_prefix("v1:")?.split_once(':')?;
        let (salt, mut bytes) = (BASE64_STANDARD.decode(salt).ok()?, [0; 32]);
        pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, ROUNDS, &salt, passphrase.as_bytes(), &mut bytes);
        let key = Self(aead::LessSafeKey::new(aead::UnboundKey::new(&aead::AES_256_GCM, &bytes).ok()?));
        (key.open(check)? == "pulumi").then_some(key)
    }

    /// `ciphertext` is `v1:NONCE:DATA`.
    pub fn open(&self, ciphertext: &str) -> Option<String> {
        let (nonce, data) = ciphertext.strip_prefix("v1:")?.split_once(':')?;
        let nonce = aead::Nonce::try_assume_unique_for_key(&BASE64_STANDARD.decode(nonce).ok()?).ok()?;
        let mut data = BASE64_STANDARD.decode(data).ok()?;
        String::from_utf8(self.0.open_in_place(nonce, aead::Aad::empty(), &mut data).ok()?.to_vec()).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Pulumi 3.125 wrote these.
    #[test]
    fn it_opens_what_pulumi_encrypted() {
        let key =
            PassphraseKey::derive("words", "v1:GXeWAFxQ1hw=:v1:ex+oD3FFLFb1PaFZ:Yf69yKoGBkUR7t5Bs4H4ZZquZSPhFw==")
                .unwrap();
        let configured = key.open("v1:q1ChnZlsFfHmlqG1:+ldX4slwRMMpt9atBIaR0uOXMEKyaS2QhDWTeUdC+bay");
        assert_eq!(configured.as_deref(), Some("first-token-value"));
        assert_eq!(key.open("v1:q1ChnZlsFfHmlqG1:+ldX4slwRMMpt9atBIaR0uOXMEKyaS2QhDWTeUdC+baz"), None);
    }
}
