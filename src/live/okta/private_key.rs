//! Signs in as an Okta service app with a private-key JWT, and with DPoP where the app demands it.

use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use jsonwebtoken::{Algorithm, EncodingKey, Header};
use reqwest::header::HeaderMap;
use serde_json::json;

use super::Okta;
use super::dpop::ProofSigner;
use crate::live::adapter::{Adapter, text_at};
use crate::live::settings::{Variables, comma_separated};
use crate::live::sign_in::{Credential, Grant, Method, Token, TokenRequest, Vault, authorization};
use crate::live::transport::{Reply, SafeUrl};
use crate::live::{locked, not_connected};
use crate::tenant::Failure;
use crate::tenant::service::okta::PRIVATE_KEY as KEY;
use crate::value::text::decode;

pub const CLIENT_ID: &str = "OKTA_API_CLIENT_ID";
pub const SCOPES: &str = "OKTA_API_SCOPES";
const KEY_ID: &str = "OKTA_API_PRIVATE_KEY_ID";

/// Okta refuses more than an hour. Half of that tolerates a clock that is wrong either way.
const ASSERTION_SECONDS: i64 = 30 * 60;

pub fn credential(key: &str, variables: &Variables, origin: &SafeUrl) -> Result<Credential, Failure> {
    let setting = |variable, argument| variables.get(variable).or(variables.literal(argument));
    let needed = |variable, argument| setting(variable, argument).ok_or_else(|| variables.lacking(variable, KEY));
    let url = origin.at("/oauth2/v1/token");
    let (key, algorithm) = signing_key(key).map_err(|why| not_connected(format!("{} {why}", variables.name(KEY))))?;
    let grant = PrivateKey {
        client_id: needed(CLIENT_ID, "client_id")?.to_owned(),
        scopes: comma_separated(needed(SCOPES, "scopes")?).collect::<Vec<_>>().join(" "),
        header: Header { kid: setting(KEY_ID, "private_key_id").map(str::to_owned), ..Header::new(algorithm) },
        key,
        url: url.clone(),
        signer: OnceLock::new(),
        nonce: Mutex::default(),
    };
    let source = [CLIENT_ID, KEY, KEY_ID, SCOPES].map(|name| variables.name(name)).join(", ");
    Ok(Credential { source, method: Method::Granted { url, grant: Box::new(grant) } })
}

/// The setting is PEM text or a file's path. Errors never quote it, since a damaged key would be taken for a path.
fn signing_key(setting: &str) -> Result<(EncodingKey, Algorithm), String> {
    let pem = if setting.contains("-----BEGIN") {
        setting.replace("\\n", "\n")
    } else {
        let bytes = std::fs::read(setting)
            .map_err(|error| format!("is neither PEM text nor a readable file ({}); set it to one", error.kind()))?;
        decode(&bytes).map_err(|error| format!("names a file, but {error}"))?.into_owned()
    };
    let rsa = EncodingKey::from_rsa_pem(pem.as_bytes()).map(|key| (key, Algorithm::RS256));
    let key = rsa.or_else(|_| EncodingKey::from_ec_pem(pem.as_bytes()).map(|key| (key, Algorithm::ES256)));
    // Public keys and other curves parse too, and fail only when they sign.
    key.ok()
        .filter(|(key, algorithm)| jsonwebtoken::encode(&Header::new(*algorithm), &json!({}), key).is_ok())
        .ok_or_else(|| {
            "is not a usable private key; give an unencrypted PEM of RSA (2048 bits or more) or of P-256 in PKCS#8"
                .to_owned()
        })
}

struct PrivateKey {
    client_id: String,
    scopes: String,
    header: Header,
    key: EncodingKey,
    url: SafeUrl,
    /// Set once the app turns out to demand DPoP.
    signer: OnceLock<Result<ProofSigner, Failure>>,
    nonce: Mutex<Option<String>>,
}

impl PrivateKey {
    fn add_proof(
        &self,
        headers: &mut HeaderMap,
        method: &str,
        url: &SafeUrl,
        token: Option<&str>,
    ) -> Result<(), Failure> {
        if let Some(signer) = self.signer.get() {
            let nonce = locked(&self.nonce).clone();
            headers.insert("dpop", signer.as_ref().map_err(Failure::clone)?.proof(method, url, nonce, token)?);
        }
        Ok(())
    }

    fn learn_nonce(&self, refusal: &Reply) -> bool {
        let Some(nonce) = refusal.header("dpop-nonce") else { return false };
        *locked(&self.nonce) = Some(nonce.to_owned());
        true
    }
}

impl Grant for PrivateKey {
    fn request(&self, vault: &Vault) -> Result<TokenRequest, Failure> {
        let now = jiff::Timestamp::now().as_second();
        let claims = json!({
            "iss": self.client_id,
            "sub": self.client_id,
            "aud": self.url.url().as_str(),
            "iat": now,
            "exp": now + ASSERTION_SECONDS,
            "jti": uuid::Uuid::new_v4().to_string(),
        });
        let assertion = jsonwebtoken::encode(&self.header, &claims, &self.key)
            .map_err(|error| not_connected(format!("the key cannot sign ({error}); check {KEY}")))?;
        vault.keep(&assertion);
        let mut headers = HeaderMap::new();
        self.add_proof(&mut headers, "POST", &self.url, None)?;
        let form = vec![
            ("scope", self.scopes.clone()),
            ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer".to_owned()),
            ("client_assertion", assertion),
        ];
        Ok(TokenRequest { form, headers })
    }

    fn adapt(&self, refusal: &Reply) -> bool {
        match text_at(&refusal.json(), "/error") {
            "invalid_dpop_proof" => self.signer.get().is_none() && self.signer.set(ProofSigner::new()).is_ok(),
            "use_dpop_nonce" => self.learn_nonce(refusal),
            _ => false,
        }
    }

    fn adapt_to_api(&self, refusal: &Reply) -> bool {
        refusal.header("www-authenticate").is_some_and(|challenge| challenge.contains("use_dpop_nonce"))
            && self.learn_nonce(refusal)
    }

    fn rate_limit_wait(&self, refusal: &Reply) -> Option<Duration> {
        Okta.quota(refusal).map(|quota| quota.ends_in)
    }

    fn present(&self, token: &Token, url: &SafeUrl) -> Result<HeaderMap, Failure> {
        if !token.kind.eq_ignore_ascii_case("DPoP") {
            return authorization("Bearer", &token.value);
        }
        let mut headers = authorization("DPoP", &token.value)?;
        self.add_proof(&mut headers, "GET", url, Some(&token.value))?;
        Ok(headers)
    }
}
