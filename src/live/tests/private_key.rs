//! Okta's private-key sign-in, against a server that verifies every signature and claim.

use std::collections::HashSet;
use std::sync::Mutex;

use axum::response::Response;
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Validation};
use rcgen::KeyPair;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::server::{Seen, groups, reply, text, with};
use super::*;
use crate::tenant::FailureKind::{NotConnected, Unauthorized};

#[derive(Clone, Copy)]
struct App {
    demands_dpop: bool,
    expires_in: u32,
    /// After so many API calls the token is revoked.
    calls_per_token: usize,
}

const PLAIN: App = App { demands_dpop: false, expires_in: 3600, calls_per_token: usize::MAX };

#[tokio::test]
async fn a_429_at_the_token_endpoint_is_timed_by_oktas_own_header() {
    let server = Server::start(|_| {
        let limited = with(with(text(429, ""), "x-rate-limit-limit", 100), "x-rate-limit-remaining", 0);
        with(limited, "x-rate-limit-reset", jiff::Timestamp::now().as_second() + 3600)
    })
    .await;
    let live = live(&[
        ("STATEMEND_OKTA_URL", &server.url),
        ("OKTA_API_PRIVATE_KEY", &p256_key().serialize_pem()),
        ("OKTA_API_CLIENT_ID", "service-app"),
        ("OKTA_API_SCOPES", "okta.groups.read"),
    ]);
    // An hour is past the limit on waiting, so there is no second try.
    assert_fails(get(&live, Service::Okta, "/groups/g0").await, FailureKind::Unavailable, "429");
    assert_eq!(server.count(), 1);
}

struct Org {
    app: App,
    public_key: DecodingKey,
    algorithm: Algorithm,
    used_ids: HashSet<String>,
    tokens_issued: usize,
    calls: usize,
    bound_key: Option<Jwk>,
}

impl Org {
    async fn serve(app: App, key: &KeyPair) -> Server {
        let pem = key.public_key_pem();
        let (public_key, algorithm) = match DecodingKey::from_ec_pem(pem.as_bytes()) {
            Ok(key) => (key, Algorithm::ES256),
            Err(_) => (DecodingKey::from_rsa_pem(pem.as_bytes()).unwrap(), Algorithm::RS256),
        };
        let org =
            Self { app, public_key, algorithm, used_ids: HashSet::new(), tokens_issued: 0, calls: 0, bound_key: None };
        let org = Mutex::new(org);
        Server::start(move |seen| {
            let mut org = org.lock().unwrap();
            if seen.method == "POST" { org.token(seen) } else { org.api(seen) }
        })
        .await
    }

    fn is_fresh(&mut self, claims: &Value) -> bool {
        let age = jiff::Timestamp::now().as_second() - claims["iat"].as_i64().unwrap();
        (0..300).contains(&age) && self.used_ids.insert(claims["jti"].as_str().unwrap().to_owned())
    }

    fn assertion(&mut self, seen: &Seen) -> Option<()> {
        let mut rules = Validation::new(self.algorithm);
        rules.set_audience(&[format!("{}/oauth2/v1/token", seen.origin())]);
        let jwt = jsonwebtoken::decode::<Value>(seen.parameter("client_assertion"), &self.public_key, &rules).ok()?;
        let claims = &jwt.claims;
        let is_valid = claims["iss"] == "service-app"
            && claims["sub"] == "service-app"
            && claims["exp"].as_i64()? - claims["iat"].as_i64()? <= 3600
            && jwt.header.kid? == "key-1"
            && seen.path == "/oauth2/v1/token"
            && seen.parameter("grant_type") == "client_credentials"
            && seen.parameter("scope") == "okta.groups.read okta.logs.read"
            && seen.parameter("client_assertion_type") == "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
        (is_valid && self.is_fresh(claims)).then_some(())
    }

    fn proof(&mut self, seen: &Seen) -> Option<(Jwk, Value)> {
        let header = jsonwebtoken::decode_header(seen.header("dpop")).ok()?;
        let mut rules = Validation::new(header.alg);
        rules.required_spec_claims.clear();
        let key = header.jwk?;
        let claims: Value =
            jsonwebtoken::decode(seen.header("dpop"), &DecodingKey::from_jwk(&key).ok()?, &rules).ok()?.claims;
        let is_valid = header.typ? == "dpop+jwt"
            && claims["htm"] == seen.method.as_str()
            && claims["htu"] == format!("{}{}", seen.origin(), seen.path);
        (is_valid && self.is_fresh(&claims)).then_some((key, claims))
    }

    fn current_token(&self) -> String {
        format!("{TOKEN}-{}", self.tokens_issued)
    }

    fn token(&mut self, seen: &Seen) -> Response {
        if self.assertion(seen).is_none() {
            return reply(
                401,
                json!({"error": "invalid_client", "error_description": seen.parameter("client_assertion")}),
            );
        }
        if self.app.demands_dpop {
            let Some((key, claims)) = self.proof(seen) else {
                return reply(400, json!({"error": "invalid_dpop_proof"}));
            };
            let nonce = format!("nonce-{}", self.tokens_issued);
            if claims["nonce"] != nonce {
                return with(reply(400, json!({"error": "use_dpop_nonce"})), "dpop-nonce", nonce);
            }
            self.bound_key = Some(key);
        }
        (self.tokens_issued, self.calls) = (self.tokens_issued + 1, 0);
        let kind = if self.app.demands_dpop { "DPoP" } else { "Bearer" };
        reply(200, json!({"access_token": self.current_token(), "token_type": kind, "expires_in": self.app.expires_in}))
    }

    fn api(&mut self, seen: &Seen) -> Response {
        let scheme = if self.app.demands_dpop { "DPoP" } else { "Bearer" };
        self.calls += 1;
        if seen.header("authorization") != format!("{scheme} {}", self.current_token())
            || self.calls > self.app.calls_per_token
        {
            return with(text(401, ""), "www-authenticate", r#"Bearer error="invalid_token""#);
        }
        if self.app.demands_dpop {
            let hash = URL_SAFE_NO_PAD.encode(Sha256::digest(self.current_token()));
            match self.proof(seen) {
                Some((key, claims)) if Some(&key) != self.bound_key.as_ref() || claims["ath"] != hash => {
                    return text(400, "");
                }
                Some((_, claims)) if claims["nonce"] != "api-nonce" => {
                    let refusal = with(text(401, ""), "www-authenticate", r#"DPoP error="use_dpop_nonce""#);
                    return with(refusal, "dpop-nonce", "api-nonce");
                }
                // A retry must bring a new proof.
                Some(_) if self.calls == 3 => return text(503, ""),
                Some(_) => {}
                None => return text(400, ""),
            }
        }
        groups(1000, seen)
    }
}

fn p256_key() -> KeyPair {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap()
}

fn signed_in(server: &Server, key: &str) -> Live {
    live(&[
        ("STATEMEND_OKTA_URL", &server.url),
        ("OKTA_API_PRIVATE_KEY", key),
        ("OKTA_API_PRIVATE_KEY_ID", "key-1"),
        ("OKTA_API_CLIENT_ID", "service-app"),
        ("OKTA_API_SCOPES", "okta.groups.read, okta.logs.read"),
    ])
}

fn token_requests(server: &Server) -> usize {
    server.seen().iter().filter(|seen| seen.method == "POST").count()
}

#[tokio::test]
async fn every_form_of_key_signs_in() {
    let folder = tempfile::tempdir().unwrap();
    for key in [p256_key(), KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap()] {
        let pem = key.serialize_pem();
        let file = folder.path().join("clé privée.pem");
        std::fs::write(&file, format!("\u{feff}{}", pem.replace('\n', "\r\n"))).unwrap();
        let pkcs1 = EncodingKey::from_rsa_pem(pem.as_bytes()).ok().map(|key| {
            format!(
                "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
                STANDARD.encode(key.as_bytes())
            )
        });
        for form in [pem.replace('\n', "\\n"), file.to_str().unwrap().to_owned(), pem].into_iter().chain(pkcs1) {
            let server = Org::serve(PLAIN, &key).await;
            let live = signed_in(&server, &form);
            let paths = (0..20).map(|number| format!("/groups/g{number}")).chain(["/zones".to_owned()]);
            assert_eq!(tally(&read_each(&live, Service::Okta, paths).await), [21, 0, 0]);
            assert_eq!(token_requests(&server), 1);
            assert!(live.hides(&format!("{TOKEN}-1")));
        }
    }
}

#[tokio::test]
async fn dpop_is_discovered_and_survives_retries_new_nonces_and_a_revoked_token() {
    let key = p256_key();
    let server = Org::serve(App { demands_dpop: true, calls_per_token: 5, ..PLAIN }, &key).await;
    let live = signed_in(&server, &key.serialize_pem());
    assert_eq!(list(&live, Service::Okta, "/groups?limit=200", None).await.unwrap().len(), 1000);
    assert_eq!(token_requests(&server), 3 + 2);
}

#[tokio::test]
async fn a_token_is_renewed_before_it_expires() {
    let key = p256_key();
    let server = Org::serve(App { expires_in: 0, ..PLAIN }, &key).await;
    assert_eq!(tally(&read_groups(&signed_in(&server, &key.serialize_pem()), 0..1000).await), [1000, 0, 0]);
    assert_eq!((token_requests(&server), server.count()), (5, 10));
}

#[tokio::test]
async fn the_wrong_key_is_tried_once() {
    let server = Org::serve(PLAIN, &p256_key()).await;
    for read in read_groups(&signed_in(&server, &p256_key().serialize_pem()), 0..100).await {
        assert_fails(read, Unauthorized, "401 invalid_client (secret)\"; check OKTA_API_CLIENT_ID");
    }
    assert_eq!(server.count(), 1);
}

#[tokio::test]
async fn an_unusable_key_is_named_but_not_shown() {
    let key = p256_key();
    let server = Org::serve(PLAIN, &key).await;
    let other_curve = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P384_SHA384).unwrap().serialize_pem();
    for (setting, words) in [(TOKEN, "readable file"), (&key.public_key_pem(), "not a usable"), (&other_curve, "P-256")]
    {
        assert_fails(signed_in(&server, setting).connection(&Service::Okta.into()), NotConnected, words);
    }
    let alone = live(&[("STATEMEND_OKTA_URL", &server.url), ("OKTA_API_PRIVATE_KEY", &key.serialize_pem())]);
    assert_fails(alone.connection(&Service::Okta.into()), NotConnected, "set OKTA_API_CLIENT_ID too");
}
