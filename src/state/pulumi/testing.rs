//! Stacks for tests.

use serde_json::json;

use crate::state::State;
use crate::value::{SECRET_SIGNATURE, SIGNATURE_KEY, Value};

pub const ROOT: &str = "urn:pulumi:dev::shop::pulumi:pulumi:Stack::shop-dev";
pub const PROVIDER: &str = "urn:pulumi:dev::shop::pulumi:providers:okta::default";

pub fn urn(types: &str, name: &str) -> String {
    format!("urn:pulumi:dev::shop::{types}::{name}")
}

pub fn sealed(ciphertext: &str) -> Value {
    json!({ SIGNATURE_KEY: SECRET_SIGNATURE, "ciphertext": ciphertext })
}

/// A custom resource under the root, with `more` laid over its fields.
pub fn resource(token: &str, name: &str, outputs: Value, more: Value) -> Value {
    let id = outputs["id"].as_str().unwrap_or("missing ID");
    let mut entry = json!({
        "urn": urn(token, name), "custom": true, "id": id, "type": token.rsplit('$').next(), "outputs": outputs,
        "parent": ROOT, "provider": format!("{PROVIDER}::p1"),
    });
    entry.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    entry
}

/// An export of the root, a provider and these entries.
pub fn export(entries: &[Value]) -> Value {
    let root = json!({ "urn": ROOT, "custom": false, "type": "pulumi:pulumi:Stack" });
    let provider = json!({ "urn": PROVIDER, "custom": true, "id": "p1", "type": "pulumi:providers:okta" });
    let resources: Value = [root, provider].iter().chain(entries).cloned().collect();
    let manifest = json!({ "time": "2030-01-01T00:00:00Z", "magic": "", "version": "" });
    json!({ "version": 3, "deployment": { "manifest": manifest, "resources": resources } })
}

pub fn state_of(document: &Value) -> State {
    State::parse(format!("{document:#}")).unwrap()
}
