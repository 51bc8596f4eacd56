//! Named functions for Okta's zones, hooks, authenticators and other org-wide objects.

use percent_encoding::percent_decode_str;
use serde_json::json;

use super::{Equivalence, Input, Table, Via};
use crate::catalog::reader::encode_step;
use crate::tenant::Halt;
use crate::value::{Value, embedded_json, is_empty};

pub const VIA: Table<Via> = &[
    ("entries", entries),
    ("okta_authenticator_provider", authenticator_provider),
    ("okta_authenticator_settings", authenticator_settings),
    ("okta_claim_id", claim_id),
    ("okta_encoded_links", encoded_links),
    ("okta_hook_channel", hook_channel),
    ("okta_sending_brand", sending_brand),
    ("okta_zone_addresses", zone_addresses),
    ("okta_zone_locations", zone_locations),
];
pub const SAME: Table<Equivalence> = &[("okta_range_of_one", range_of_one), ("okta_same_link", same_link)];

/// The provider decodes these objects into fixed types, so it stores no other members.
const CHANNEL_MEMBERS: [&str; 8] =
    ["authScheme", "authType", "clientId", "headers", "method", "scope", "tokenUrl", "uri"];
const AUTHENTICATOR_SETTINGS: [&str; 8] = [
    "allowedFor",
    "appInstanceId",
    "channelBinding",
    "compliance",
    "enrollmentSecurityLevel",
    "tokenLifetimeInMinutes",
    "userVerification",
    "userVerificationMethods",
];

/// A map as a list of `{key, value}`.
fn entries(input: &Input) -> Result<Option<Value>, Halt> {
    let members = input.value.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    Ok(Some(members.map(|(key, value)| json!({ "key": key, "value": value })).collect()))
}

fn zone_addresses(input: &Input) -> Result<Option<Value>, Halt> {
    let addresses = input.value.as_array().into_iter().flatten().filter_map(|address| address["value"].as_str());
    Ok(Some(addresses.map(shortest_range).collect()))
}

fn shortest_range(range: &str) -> &str {
    range.split_once('-').filter(|(first, last)| first == last).map_or(range, |(only, _)| only)
}

fn range_of_one(stored: &Value, live: &Value) -> Option<&'static str> {
    (shortest_range(stored.as_str()?) == shortest_range(live.as_str()?))
        .then_some("Okta writes one address as a range from itself to itself")
}

/// A location is its region's code, which starts with the country's, or else the country's code.
fn zone_locations(input: &Input) -> Result<Option<Value>, Halt> {
    let codes = input.value.as_array().into_iter().flatten().filter_map(|location| {
        location["region"].as_str().filter(|region| region.contains('-')).or(location["country"].as_str())
    });
    Ok(Some(codes.collect()))
}

/// The provider's importer takes a default claim's name in place of its ID.
fn claim_id(input: &Input) -> Result<Option<Value>, Halt> {
    let given = input.stored("id");
    let (Some(name), Some(server)) = (given.as_str(), input.stored("auth_server_id").as_str()) else { return Ok(None) };
    if !name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_') {
        return Ok(Some(given.clone()));
    }
    let claims =
        input.list(&format!("/authorizationServers/{}/claims", encode_step(server)), None)?.unwrap_or_default();
    let named = claims.as_array().into_iter().flatten().find(|claim| claim["name"] == name && claim["system"] == true);
    Ok(Some(named.map_or(given, |claim| &claim["id"]).clone()))
}

fn hook_channel(input: &Input) -> Result<Option<Value>, Halt> {
    let live = input.value;
    let config = known_members(&live["config"], &CHANNEL_MEMBERS);
    let mut channel = json!({ "type": live["type"], "version": live["version"], "config": config });
    keep_secrets(&mut channel, input, &[("/config", "clientSecret"), ("/config/authScheme", "value")]);
    Ok(Some(channel))
}

fn authenticator_settings(input: &Input) -> Result<Option<Value>, Halt> {
    Ok(if input.value.is_object() { Some(known_members(input.value, &AUTHENTICATOR_SETTINGS)) } else { None })
}

fn authenticator_provider(input: &Input) -> Result<Option<Value>, Halt> {
    let mut provider = input.value.clone();
    let secrets = ["sharedSecret", "secretKey", "integrationKey"].map(|name| ("/configuration", name));
    keep_secrets(&mut provider, input, &secrets);
    // Okta adds the ID of the app that it makes for the authenticator, and the provider never reads this JSON back.
    let stored = input.stored(input.name).as_str().and_then(embedded_json).unwrap_or_default();
    if stored["configuration"]["instanceId"].is_null()
        && let Some(Value::Object(configuration)) = provider.get_mut("configuration")
    {
        configuration.retain(|name, _| name != "instanceId");
    }
    Ok(provider.is_object().then_some(provider))
}

/// The members that the provider's client keeps. It drops empty texts and lists.
fn known_members(object: &Value, known: &[&str]) -> Value {
    let members = object.as_object().into_iter().flatten();
    members
        .filter(|(name, value)| known.contains(&name.as_str()) && (value.is_object() || !is_empty(value)))
        .map(|(name, value)| (name.as_str(), value.clone()))
        .collect()
}

/// Okta never returns these secrets. Copying them from the stored JSON keeps them from showing as drift or being lost
/// in an accept.
fn keep_secrets(live: &mut Value, input: &Input, secrets: &[(&str, &str)]) {
    let Some(stored) = input.stored(input.name).as_str().and_then(embedded_json) else { return };
    for (parent, name) in secrets {
        if let Some(secret) = stored.pointer(parent).and_then(|holder| holder.get(name))
            && let Some(Value::Object(holder)) = live.pointer_mut(parent)
            && holder.get(*name).is_none_or(Value::is_null)
        {
            holder.insert((*name).to_owned(), secret.clone());
        }
    }
}

/// The provider sorts each link's query and encodes it again, and a plan compares the text.
fn encoded_links(input: &Input) -> Result<Option<Value>, Halt> {
    let respelt =
        |part: &str| encode_step(&percent_decode_str(&part.replace('+', " ")).decode_utf8_lossy()).replace("%20", "+");
    let encoded = |link: &Value| {
        let Some((path, query)) = link.as_str().and_then(|link| link.split_once('?')) else { return link.clone() };
        let mut pairs: Vec<_> = query.split('&').map(|pair| pair.split_once('=').unwrap_or((pair, ""))).collect();
        pairs.sort_by_key(|(name, _)| *name);
        let pairs: Vec<String> =
            pairs.iter().map(|(name, value)| format!("{}={}", respelt(name), respelt(value))).collect();
        Value::from(format!("{path}?{}", pairs.join("&")))
    };
    Ok(Some(input.value.as_array().map_or(Value::Null, |links| links.iter().map(encoded).collect())))
}

/// Okta builds a link from the host that it was asked at, and the provider encodes the query again.
fn same_link(stored: &Value, live: &Value) -> Option<&'static str> {
    let target = |link: &Value| {
        let (_host, target) = link.as_str()?.strip_prefix("https://")?.split_once('/')?;
        Some(percent_decode_str(&target.replace('+', " ")).collect::<Vec<u8>>())
    };
    (target(stored)? == target(live)?)
        .then_some("the same link, encoded differently or at another of the org's domains")
}

/// An email domain does not refer to its brand, so this finds the brand that refers to the domain.
fn sending_brand(input: &Input) -> Result<Option<Value>, Halt> {
    let brands = input.value.as_array().into_iter().flatten();
    let senders = brands.filter(|brand| brand["emailDomainId"] == input.body["id"]).map(|brand| &brand["id"]);
    Ok(senders.min_by_key(|id| *id != input.stored(input.name)).cloned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(function: Via, name: &str, value: &Value, stored: &Value) -> Option<Value> {
        function(&Input { name, attributes: stored, ..Input::of(value) }).expect("no further read")
    }

    #[test]
    fn a_map_becomes_entries_without_its_nulls() {
        let listed = run(entries, "", &json!({ "de": "Hallo", "fr": null }), &Value::Null);
        assert_eq!(listed, Some(json!([{ "key": "de", "value": "Hallo" }])));
    }

    #[test]
    fn a_range_of_one_is_its_address() {
        let live = json!([{ "value": "192.0.2.1-192.0.2.1" }, { "value": "192.0.2.4-192.0.2.9" }]);
        assert_eq!(run(zone_addresses, "", &live, &Value::Null), Some(json!(["192.0.2.1", "192.0.2.4-192.0.2.9"])));
        assert!(range_of_one(&json!("192.0.2.1-192.0.2.1"), &json!("192.0.2.1")).is_some());
        assert!(range_of_one(&json!("192.0.2.1-192.0.2.2"), &json!("192.0.2.1")).is_none());
    }

    #[test]
    fn a_location_is_its_region_or_its_country() {
        let live = json!([{ "country": "CA", "region": "CA-QC" }, { "country": "NZ", "region": null }]);
        assert_eq!(run(zone_locations, "", &live, &Value::Null), Some(json!(["CA-QC", "NZ"])));
    }

    #[test]
    fn a_channel_keeps_its_secret_unless_the_scheme_is_gone() {
        let stored = json!({ "channel_json": r#"{"config":{"authScheme":{"key":"Old","value":"kept"}}}"# });
        let config = |live: Value| {
            run(hook_channel, "channel_json", &json!({ "config": live }), &stored)
                .map(|channel| channel["config"].clone())
        };
        let renamed = config(json!({ "authScheme": { "key": "New" }, "unknown": 1 }));
        assert_eq!(renamed, Some(json!({ "authScheme": { "key": "New", "value": "kept" } })));
        assert_eq!(config(json!({ "authScheme": null })), Some(json!({})));
    }

    #[test]
    fn a_returned_secret_beats_the_stored_one() {
        let stored = json!({ "provider_json": r#"{"configuration":{"secretKey":"old","sharedSecret":"kept"}}"# });
        let live = json!({ "configuration": { "secretKey": "new" } });
        let expected = json!({ "configuration": { "secretKey": "new", "sharedSecret": "kept" } });
        assert_eq!(run(authenticator_provider, "provider_json", &live, &stored), Some(expected));
        assert_eq!(run(authenticator_provider, "provider_json", &Value::Null, &stored), None);
    }

    #[test]
    fn the_instance_that_okta_adds_counts_only_if_stored() {
        let live = json!({ "configuration": { "authPort": 1812, "instanceId": "0oa1" } });
        let given =
            |stored: &str| run(authenticator_provider, "provider_json", &live, &json!({ "provider_json": stored }));
        assert_eq!(
            given(r#"{"configuration":{"authPort":1}}"#),
            Some(json!({ "configuration": { "authPort": 1812 } }))
        );
        assert_eq!(given(r#"{"configuration":{"instanceId":"0oa2"}}"#), Some(live.clone()));
    }

    #[test]
    fn settings_that_the_provider_cannot_store_are_left_out() {
        let live = json!({ "allowedFor": "any", "oauthClientId": "0oa1" });
        assert_eq!(run(authenticator_settings, "", &live, &Value::Null), Some(json!({ "allowedFor": "any" })));
        assert_eq!(run(authenticator_settings, "", &Value::Null, &Value::Null), None);
    }

    #[test]
    fn a_query_is_spelt_as_the_provider_spells_it() {
        let live = json!(["https://o.example/apps?filter=name+eq%20\"chat\"", "https://o.example/users"]);
        let stored = json!(["https://o.example/apps?filter=name+eq+%22chat%22", "https://o.example/users"]);
        assert_eq!(run(encoded_links, "", &live, &Value::Null), Some(stored));
    }

    #[test]
    fn links_match_across_hosts_and_encodings() {
        let stored = json!("https://example.okta.com/api/v1/apps?filter=name+eq+%22chat%22");
        assert!(
            same_link(&stored, &json!("https://login.example.com/api/v1/apps?filter=name%20eq%20\"chat\"")).is_some()
        );
        assert!(same_link(&stored, &json!("https://example.okta.com/api/v1/apps")).is_none());
    }

    #[test]
    fn the_stored_brand_is_preferred_among_the_senders() {
        let brands = json!([{ "id": "a" }, { "id": "b", "emailDomainId": "d" }, { "id": "c", "emailDomainId": "d" }]);
        let sender = |stored: &str| {
            let (body, attributes) = (json!({ "id": "d" }), json!({ "brand_id": stored }));
            sending_brand(&Input { name: "brand_id", body: &body, attributes: &attributes, ..Input::of(&brands) })
                .expect("no further read")
        };
        assert_eq!(sender("c"), Some(json!("c")));
        assert_eq!(sender("a"), Some(json!("b")));
    }
}
