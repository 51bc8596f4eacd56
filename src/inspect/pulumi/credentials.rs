//! Credentials that a provider's entry still holds although they were replaced or have run out.
//!
//! `pulumi refresh` and `pulumi destroy` do not run the program. They configure each provider from its entry, and so
//! sign in with whatever the last update stored there.

use std::collections::HashMap;
use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::Timestamp;

use crate::state::pulumi::Urn;
use crate::state::{Address, State};
use crate::tenant::Service;
use crate::value::{Value, is_sealed, is_secret_name};

/// Where the current credentials are.
pub struct CredentialSources<'s> {
    pub variables: &'s HashMap<String, String>,
    /// What `Pulumi.yaml` and the stack's own file hold, if both are at hand.
    pub settings: Option<[&'s Value; 2]>,
    /// Opens a ciphertext, if the stack's passphrase is known.
    pub decrypt: &'s dyn Fn(&str) -> Option<String>,
    pub now: Timestamp,
}

/// It holds no secret.
#[derive(Debug, Clone, PartialEq)]
pub struct StaleCredential {
    pub provider: Address,
    pub property: String,
    evidence: Evidence,
    /// The variable that the provider falls back on, if that is known.
    variable: Option<&'static str>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Evidence {
    Expired(Timestamp),
    OtherInConfiguration,
    NoLongerConfigured,
    OtherInEnvironment,
}

impl CredentialSources<'_> {
    pub fn stale_in(&self, state: &State) -> Vec<StaleCredential> {
        let mut stale = Vec::new();
        for resource in state.resources() {
            let Some(package) = state.stack_entry(resource).and_then(|entry| entry.provided_package()) else {
                continue;
            };
            let is_default = Urn::parse(&resource.address).is_ok_and(Urn::is_default_provider);
            let is_tenants_own = is_default || state.of_type(&resource.type_name).len() == 1;
            let entry = state.entry(resource).unwrap_or_default();
            let inputs = entry["inputs"].as_object().into_iter().flatten();
            for (property, stored) in inputs.filter(|(name, value)| is_secret_name(name) && is_credential(value)) {
                let variable = variable_for(package, property);
                let current = variable.filter(|_| is_tenants_own).and_then(|name| self.variables.get(name));
                let key = is_default.then(|| format!("{package}:{property}"));
                let evidence = self.judge(stored, key.as_deref(), current.filter(|text| !text.is_empty()));
                let (provider, property) = (resource.address.clone(), property.clone());
                stale.extend(evidence.map(|evidence| StaleCredential { provider, property, evidence, variable }));
            }
        }
        stale
    }

    /// `key` is the setting that the provider takes it from. One that the program creates has none.
    fn judge(&self, stored: &Value, key: Option<&str>, in_environment: Option<&String>) -> Option<Evidence> {
        let text = self.stored_text(stored);
        if let Some(end) = text.as_deref().and_then(expiry).filter(|end| *end < self.now) {
            return Some(Evidence::Expired(end));
        }
        let is_other_in_environment = in_environment.is_some_and(|current| text.as_ref() != Some(current));
        let Some([project, stack]) = self.settings else {
            // statemend may have been given a token of its own, so a difference is too weak against an encrypted one.
            let is_plain = stored.is_string() || stored["plaintext"].is_string();
            return (is_plain && is_other_in_environment).then_some(Evidence::OtherInEnvironment);
        };
        match [stack, project].into_iter().find_map(|file| file["config"].get(key?)) {
            Some(configured) => (self.configured_text(configured)? != text?).then_some(Evidence::OtherInConfiguration),
            // An environment of Pulumi Cloud may supply it.
            None if key.is_none() || !stack["environment"].is_null() => None,
            None => is_other_in_environment.then_some(Evidence::NoLongerConfigured),
        }
    }

    fn stored_text(&self, stored: &Value) -> Option<String> {
        let opened = || (self.decrypt)(stored["ciphertext"].as_str()?);
        let sealed = || serde_json::from_str(&stored["plaintext"].as_str().map(str::to_owned).or_else(opened)?).ok();
        stored.as_str().map(str::to_owned).or_else(sealed)
    }

    fn configured_text(&self, configured: &Value) -> Option<String> {
        let plain = configured.as_str().or(configured["value"].as_str());
        plain.map(str::to_owned).or_else(|| (self.decrypt)(configured["secure"].as_str()?))
    }
}

/// A provider's settings are all text, also a flag such as `skipToken`.
fn is_credential(value: &Value) -> bool {
    is_sealed(value) || value.as_str().is_some_and(|text| !["", "true", "false"].contains(&text))
}

/// `OKTA_API_TOKEN` for `apiToken`.
fn variable_for(package: &str, property: &str) -> Option<&'static str> {
    let ending = property.to_ascii_uppercase();
    let variables = Service::of_provider(package)?.info().secret_variables;
    variables.iter().copied().find(|name| name.replace('_', "").ends_with(&ending))
}

/// When a token runs out, if it is a JWT.
fn expiry(token: &str) -> Option<Timestamp> {
    let [_, claims, _] = token.split('.').collect::<Vec<_>>()[..] else { return None };
    let claims: Value = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(claims).ok()?).ok()?;
    Timestamp::from_second(claims["exp"].as_i64()?).ok()
}

impl fmt::Display for StaleCredential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { provider, property, evidence, variable } = self;
        let variable = variable.unwrap_or("the provider's own variable");
        write!(f, "The stored `{property}` of {provider} ")?;
        match evidence {
            Evidence::Expired(end) => write!(f, "ran out on {}", end.strftime("%F %R UTC")),
            Evidence::OtherInConfiguration => write!(f, "is not the one in the stack's configuration"),
            Evidence::NoLongerConfigured => write!(f, "is no longer in the stack's configuration"),
            Evidence::OtherInEnvironment => write!(f, "is not the one in {variable}"),
        }?;
        write!(f, ", yet `pulumi refresh` and `pulumi destroy` sign in with it. Without it they use {variable}.")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::state::pulumi::testing::{export, resource, sealed, state_of};

    /// A ciphertext that starts with `open:` can be opened.
    fn evidence(name: &str, stored: Value, in_environment: &str, stack: Option<Value>) -> Option<Evidence> {
        let inputs = json!({ "inputs": { "apiToken": stored, "orgName": sealed("other"), "skipToken": "true" } });
        let state = state_of(&export(&[resource("pulumi:providers:okta", name, json!({}), inputs)]));
        let sources = CredentialSources {
            variables: &[("OKTA_API_TOKEN".to_owned(), in_environment.to_owned())].into(),
            settings: stack.as_ref().map(|stack| [&Value::Null, stack]),
            decrypt: &|ciphertext| ciphertext.strip_prefix("open:").map(str::to_owned),
            now: "2030-01-01T00:00:00Z".parse().unwrap(),
        };
        let stale = sources.stale_in(&state);
        assert!(stale.iter().all(|it| it.property == "apiToken" && it.variable == Some("OKTA_API_TOKEN")));
        stale.first().map(|it| it.evidence)
    }

    fn configured(ciphertext: &str) -> Option<Value> {
        Some(json!({ "config": { "okta:apiToken": { "secure": ciphertext } } }))
    }

    #[test]
    fn the_stacks_configuration_decides_where_it_is_at_hand() {
        let judged = |stored, stack| evidence("default_4_12_0", sealed(stored), "read-only", stack);
        assert_eq!(judged(r#"open:"old""#, configured("open:new")), Some(Evidence::OtherInConfiguration));
        assert_eq!(judged(r#"open:"same""#, configured("open:same")), None);
        assert_eq!(judged("closed", configured("closed too")), None);
        assert_eq!(judged("closed", Some(json!({}))), Some(Evidence::NoLongerConfigured));
        assert_eq!(judged(r#"open:"read-only""#, Some(json!({}))), None);
        assert_eq!(judged("closed", Some(json!({ "environment": ["okta"] }))), None);
        assert_eq!(evidence("default_4_12_0", sealed("closed"), "", Some(json!({}))), None);
    }

    #[test]
    fn without_it_only_a_plain_one_is_compared_with_the_environment() {
        assert_eq!(evidence("default_4_12_0", json!("old"), "new", None), Some(Evidence::OtherInEnvironment));
        assert_eq!(evidence("default_4_12_0", json!("same"), "same", None), None);
        assert_eq!(evidence("default_4_12_0", sealed(r#"open:"old""#), "new", None), None);
        assert_eq!(evidence("eu", json!("another tenant's"), "new", None), None);
    }

    #[test]
    fn a_token_that_has_run_out_is_stale_in_any_provider() {
        let token =
            |end: i64| json!(format!("e30.{}.c2ln", BASE64_URL_SAFE_NO_PAD.encode(json!({ "exp": end }).to_string())));
        assert!(matches!(evidence("eu", token(1_800_000_000), "", None), Some(Evidence::Expired(_))));
        assert_eq!(evidence("eu", token(2_000_000_000), "", None), None);
    }
}
