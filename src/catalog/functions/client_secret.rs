//! Checks a stored client secret against the list of its app's secrets, since the app itself never shows one.

use super::{Input, Table, Via};
use crate::catalog::reader::encode_step;
use crate::tenant::Halt;
use crate::value::Value;

pub const VIA: Table<Via> = &[("okta_listed_secret", listed_secret)];

/// The list is read only for an app whose state has a secret in clear. Not every token may read it.
fn listed_secret(input: &Input) -> Result<Option<Value>, Halt> {
    let stored = input.stored(input.name).as_str().filter(|secret| !secret.is_empty());
    let (Some(stored), Some(app)) = (stored, input.body["id"].as_str()) else { return Ok(None) };
    match input.list(&format!("/apps/{}/credentials/secrets", encode_step(app)), None) {
        Ok(secrets) => Ok(secrets.and_then(|secrets| working_secret(stored, secrets.as_array()?))),
        Err(Halt::Unreadable(_)) => Ok(None),
        Err(pending) => Err(pending),
    }
}

/// The stored secret while it is active, and otherwise the newest that is. `None` unless the list shows them in full.
fn working_secret(stored: &str, secrets: &[Value]) -> Option<Value> {
    let active: Vec<&Value> = secrets.iter().filter(|secret| secret["status"] == "ACTIVE").collect();
    if active.iter().any(|secret| secret["client_secret"] == stored) {
        return Some(stored.into());
    }
    let is_whole = |text: &str| !text.is_empty() && !text.contains("**") && !text.contains("...");
    if !active.iter().all(|secret| secret["client_secret"].as_str().is_some_and(is_whole)) {
        return None;
    }
    Some(active.into_iter().max_by_key(|secret| secret["created"].as_str())?["client_secret"].clone())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_is_stale_only_if_the_list_proves_it() {
        let secret =
            |text: &str, status: &str, day: &str| json!({"client_secret": text, "status": status, "created": day});
        let [old, new] = [secret("old", "ACTIVE", "01"), secret("new", "ACTIVE", "02")];
        assert_eq!(working_secret("old", &[old.clone(), new.clone()]), Some(json!("old")));
        assert_eq!(working_secret("other", &[new.clone(), old]), Some(json!("new")));
        assert_eq!(working_secret("old", &[secret("old", "INACTIVE", "01"), new]), Some(json!("new")));
        assert_eq!(working_secret("old", &[secret("****d", "ACTIVE", "01")]), None);
        assert_eq!(working_secret("old", &[]), None);
    }
}
