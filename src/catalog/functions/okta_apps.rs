//! Named functions for Okta's apps.

use roxmltree::{Document, Node};

use super::okta_directory::{items, members_where, stored_json};
use super::{Equivalence, Input, Table, Via};
use crate::value::{Value, is_empty};

pub const VIA: Table<Via> = &[
    ("okta_filled_members", |input| Ok(Some(filled_members(input.value)))),
    ("okta_direct_app_users", |input| Ok(Some(direct_app_users(input.value)))),
    ("okta_system_rule_id", |input| Ok(system_rule_id(input.value))),
    ("okta_catch_all", |input| Ok(catch_all(input))),
    ("okta_sp_certificate", |input| Ok(Some(sp_certificate(input)))),
    ("okta_oauth_app_settings", |input| Ok(Some(oauth_app_settings(input)))),
    ("okta_client_network", |input| Ok(Some(client_network(input)))),
    ("okta_acs_urls", |input| Ok(Some(acs_urls(input)))),
    ("okta_acs_indices", |input| Ok(Some(acs_indices(input.value)))),
    ("okta_saml_metadata", |input| Ok(saml_metadata(input))),
];
pub const SAME: Table<Equivalence> =
    &[("okta_same_redirect_uris", same_redirect_uris), ("okta_same_certificate", same_certificate)];

/// What the provider keeps of an OAuth app's `settings` from 6.6 on.
const OUTER_OAUTH_SETTINGS: [&str; 2] = ["app", "manualProvisioning"];

fn filled_members(object: &Value) -> Value {
    members_where(object, |_, value| value != "")
}

fn direct_app_users(users: &Value) -> Value {
    items(users).filter(|user| user["scope"] == "USER").cloned().collect()
}

fn system_rule_id(rules: &Value) -> Option<Value> {
    items(rules).find(|rule| rule["system"] == true).map(|rule| rule["id"].clone())
}

/// Whether the catch-all rule allows access. A denial says nothing against a stored `true`: the provider stores that on
/// every import, and a rule resource may manage the catch-all rule.
fn catch_all(input: &Input) -> Option<Value> {
    let rule = items(input.value).find(|rule| rule["system"] == true)?;
    match rule["actions"]["appSignOn"]["access"].as_str()? {
        "ALLOW" => Some(true.into()),
        "DENY" if input.stored("catch_all") == false => Some(false.into()),
        _ => None,
    }
}

/// The service provider's certificate serves single logout and signed requests. With both off, Okta may still return
/// an old one, which counts only if the state has one too.
fn sp_certificate(input: &Input) -> Value {
    let sign_on = input.value;
    let is_in_use = sign_on["slo"]["enabled"] == true || sign_on["samlSignedRequestEnabled"] == true;
    if is_in_use || !is_empty(input.stored(input.name)) {
        sign_on["spCertificate"]["x5c"][0].clone()
    } else {
        Value::Null
    }
}

/// Providers before 6.6 store only the members of `settings.app`. Later ones store other parts of `settings` too.
fn oauth_app_settings(input: &Input) -> Value {
    let stored = stored_json(input, "app_settings_json");
    if stored.is_object() && OUTER_OAUTH_SETTINGS.iter().all(|name| stored.get(name).is_none()) {
        return filled_members(&input.value["app"]);
    }
    members_where(input.value, |name, _| OUTER_OAUTH_SETTINGS.contains(&name) || stored.get(name).is_some())
}

/// Okta reports "no restriction" either as `ANYWHERE` or by omission, so this keeps whichever form the state has.
fn client_network(input: &Input) -> Value {
    let is_open = |network: &Value| network.is_null() || network["connection"] == "ANYWHERE";
    let stored = input.stored("network");
    let stored_block = stored.get(0).unwrap_or(stored);
    match stored {
        _ if !is_open(input.value) => input.value.clone(),
        Value::Array(blocks) if blocks.is_empty() => Value::Null,
        _ if stored_block["connection"] == "ANYWHERE" => serde_json::json!({ "connection": "ANYWHERE" }),
        _ => input.value.clone(),
    }
}

fn is_sequential(endpoints: &Value) -> bool {
    items(endpoints).enumerate().all(|(position, endpoint)| endpoint["index"] == position)
}

/// Endpoints numbered 0, 1, 2 and so on are stored as URLs alone.
fn acs_urls(input: &Input) -> Value {
    let mut urls: Vec<&str> = items(input.value).filter_map(|endpoint| endpoint["url"].as_str()).collect();
    let stored = input.stored("acs_endpoints");
    // Providers that lack `acs_endpoints_indices` keep every endpoint here, as a set, which a state holds sorted.
    let is_stored_as_set = input.stored("acs_endpoints_indices").is_null()
        && !is_empty(stored)
        && items(stored).map(Value::as_str).is_sorted();
    if is_stored_as_set {
        urls.sort_unstable();
    } else if !is_sequential(input.value) {
        urls.clear();
    }
    urls.into()
}

fn acs_indices(endpoints: &Value) -> Value {
    if is_sequential(endpoints) { Value::Null } else { endpoints.clone() }
}

/// The part of an app's SAML metadata that the attribute is named after.
fn saml_metadata(input: &Input) -> Option<Value> {
    let metadata = Document::parse(input.value.as_str()?).ok()?;
    let elements = |name| metadata.descendants().filter(move |node| node.tag_name().name() == name);
    let location = |binding| {
        let has_binding = |service: &Node| service.attribute("Binding").is_some_and(|name| name.ends_with(binding));
        elements("SingleSignOnService").find(has_binding)?.attribute("Location")
    };
    let entity = metadata.root_element().attribute("entityID")?;
    Some(match input.name {
        "certificate" => elements("X509Certificate").next()?.text()?.into(),
        "http_post_binding" => location(":HTTP-POST")?.into(),
        "http_redirect_binding" => location(":HTTP-Redirect")?.into(),
        "entity_url" => entity.into(),
        "entity_key" => {
            let issuer = input.body["settings"]["signOn"]["idpIssuer"].as_str().unwrap_or_default();
            entity.replace(&issuer.replace("${org.externalKey}", ""), "").into()
        }
        _ => return None,
    })
}

/// The order of redirect URIs matters only if one of them has a wildcard.
fn same_redirect_uris(stored: &Value, live: &Value) -> Option<&'static str> {
    fn sorted_if_exact(uris: &Value) -> Option<Vec<&str>> {
        let exact = uris.as_array()?.iter().map(|uri| uri.as_str().filter(|uri| !uri.contains('*')));
        let mut exact: Vec<&str> = exact.collect::<Option<_>>()?;
        exact.sort_unstable();
        Some(exact)
    }
    (sorted_if_exact(stored)? == sorted_if_exact(live)?)
        .then_some("the same URIs in another order, none with a wildcard")
}

fn same_certificate(stored: &Value, live: &Value) -> Option<&'static str> {
    let encoded = |certificate: &Value| {
        let bare =
            certificate.as_str()?.replace("-----BEGIN CERTIFICATE-----", "").replace("-----END CERTIFICATE-----", "");
        Some(bare.split_whitespace().collect::<String>())
    };
    (encoded(stored)? == encoded(live)?).then_some("the same certificate, wrapped differently")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn given(function: fn(&Input) -> Value, value: &Value, attributes: Value) -> Value {
        function(&Input { attributes: &attributes, ..Input::of(value) })
    }

    #[test]
    fn blank_settings_go_and_false_ones_stay() {
        assert_eq!(filled_members(&json!({ "a": "", "b": null, "c": false })), json!({ "c": false }));
    }

    #[test]
    fn lists_are_narrowed_to_what_the_attribute_holds() {
        assert_eq!(direct_app_users(&json!([{ "scope": "GROUP" }, { "scope": "USER" }])), json!([{ "scope": "USER" }]));
        assert_eq!(system_rule_id(&json!([{ "id": "a" }, { "id": "b", "system": true }])), Some(json!("b")));
        assert_eq!(system_rule_id(&json!([])), None);
    }

    #[test]
    fn oauth_settings_take_the_shape_of_the_state() {
        let live =
            json!({ "app": { "region": "eu" }, "manualProvisioning": true, "emOptInStatus": "NONE", "notes": {} });
        let shaped = |stored: Value| given(oauth_app_settings, &live, json!({ "app_settings_json": stored }));
        assert_eq!(shaped("{}".into()), json!({ "region": "eu" }));
        assert_eq!(shaped(Value::Null), json!({ "app": { "region": "eu" }, "manualProvisioning": true }));
        assert_eq!(shaped(r#"{"app":{},"emOptInStatus":"ENABLED"}"#.into())["emOptInStatus"], "NONE");
    }

    #[test]
    fn no_network_limit_has_two_spellings() {
        let (open, zone) = (json!({ "connection": "ANYWHERE" }), json!({ "connection": "ZONE", "include": ["nzo1"] }));
        assert_eq!(given(client_network, &open, json!({ "network": [] })), Value::Null);
        assert_eq!(given(client_network, &Value::Null, json!({ "network": [open] })), open);
        assert_eq!(given(client_network, &zone, json!({ "network": [open] })), zone);
        assert_eq!(given(client_network, &Value::Null, json!({ "network": [zone] })), Value::Null);
    }

    #[test]
    fn endpoints_go_to_the_attribute_that_can_hold_them() {
        let in_turn = json!([{ "index": 0, "url": "b" }, { "index": 1, "url": "a" }]);
        let with_gaps = json!([{ "index": 2, "url": "b" }, { "index": 5, "url": "a" }]);
        let current = || json!({ "acs_endpoints": ["a", "b"], "acs_endpoints_indices": [] });
        assert_eq!(given(acs_urls, &in_turn, current()), json!(["b", "a"]));
        assert_eq!(acs_indices(&in_turn), Value::Null);
        assert_eq!(given(acs_urls, &with_gaps, current()), json!([]));
        assert_eq!(acs_indices(&with_gaps), with_gaps);
        assert_eq!(given(acs_urls, &with_gaps, json!({ "acs_endpoints": ["a", "b"] })), json!(["a", "b"]));
    }

    #[test]
    fn metadata_is_read_through_its_namespaces() {
        let xml = json!(
            r#"<md:EntityDescriptor xmlns:md="urn:md" xmlns:ds="urn:ds" entityID="http://www.okta.com/exk1">
                 <ds:X509Certificate>Y2VydA==</ds:X509Certificate>
                 <md:SingleSignOnService Binding="urn:bindings:HTTP-POST" Location="https://example.com/sso"/>
               </md:EntityDescriptor>"#
        );
        let body = json!({ "settings": { "signOn": { "idpIssuer": "http://www.okta.com/${org.externalKey}" } } });
        let part = |name| saml_metadata(&Input { name, body: &body, ..Input::of(&xml) });
        assert_eq!(part("certificate"), Some(json!("Y2VydA==")));
        assert_eq!(part("entity_key"), Some(json!("exk1")));
        assert_eq!(part("http_post_binding"), Some(json!("https://example.com/sso")));
        assert_eq!(part("http_redirect_binding"), None);
        assert_eq!(saml_metadata(&Input { name: "entity_url", ..Input::of(&json!("<cut")) }), None);
    }

    #[test]
    fn the_order_of_redirect_uris_matters_with_a_wildcard() {
        assert!(same_redirect_uris(&json!(["a", "b"]), &json!(["b", "a"])).is_some());
        assert!(same_redirect_uris(&json!(["a", "*"]), &json!(["*", "a"])).is_none());
        assert!(same_redirect_uris(&json!(["a"]), &json!(["a", "b"])).is_none());
        assert!(same_redirect_uris(&json!("a"), &json!("b")).is_none());
    }

    #[test]
    fn a_certificate_is_the_same_in_any_wrapping() {
        let pem = json!("-----BEGIN CERTIFICATE-----\r\nY2Vy\r\ndA==\r\n-----END CERTIFICATE-----\r\n");
        assert!(same_certificate(&pem, &json!("Y2VydA==")).is_some());
        assert!(same_certificate(&pem, &json!("b3RoZXI=")).is_none());
        assert!(same_certificate(&pem, &Value::Null).is_none());
    }
}
