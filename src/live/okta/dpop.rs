//! Proofs of possession (RFC 9449), signed by a key that lives only in memory.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use reqwest::header::HeaderValue;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::live::transport::SafeUrl;
use crate::live::unavailable;
use crate::tenant::Failure;

pub struct ProofSigner {
    key: EncodingKey,
    header: Header,
}

impl ProofSigner {
    /// RSA 2048, as the provider uses.
    pub fn new() -> Result<Self, Failure> {
        let der = KeyPair::generate(KeySize::Rsa2048).and_then(|pair| pair.as_der()).map_err(cannot_prove)?;
        // The JWT library reads PKCS#8 only as PEM.
        let pem =
            format!("-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----\n", STANDARD.encode(der.as_ref()));
        let key = EncodingKey::from_rsa_pem(pem.as_bytes()).map_err(cannot_prove)?;
        let jwk = Jwk::from_encoding_key(&key, Algorithm::RS256).map_err(cannot_prove)?;
        let header = Header { typ: Some("dpop+jwt".to_owned()), jwk: Some(jwk), ..Header::new(Algorithm::RS256) };
        Ok(Self { key, header })
    }

    /// Good for one request only.
    pub fn proof(
        &self,
        method: &str,
        url: &SafeUrl,
        nonce: Option<String>,
        token: Option<&str>,
    ) -> Result<HeaderValue, Failure> {
        let mut claims = json!({
            "htm": method,
            "htu": url.at(url.url().path()).url().as_str(),
            "iat": jiff::Timestamp::now().as_second(),
            "jti": uuid::Uuid::new_v4().to_string(),
        });
        if let Some(nonce) = nonce {
            claims["nonce"] = nonce.into();
        }
        if let Some(token) = token {
            claims["ath"] = URL_SAFE_NO_PAD.encode(Sha256::digest(token)).into();
        }
        let proof = jsonwebtoken::encode(&self.header, &claims, &self.key).map_err(cannot_prove)?;
        HeaderValue::try_from(proof).map_err(cannot_prove)
    }
}

fn cannot_prove(error: impl std::fmt::Display) -> Failure {
    unavailable(format!("a DPoP proof cannot be made ({error}); sign in with an API token instead"))
}
