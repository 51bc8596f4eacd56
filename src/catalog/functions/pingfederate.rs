//! PingFederate's plugin fields, times and certificates.

use std::collections::HashSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;

use super::{Equivalence, Input, Table, Via};
use crate::tenant::Halt;
use crate::value::{Value, is_empty};

pub const VIA: Table<Via> = &[
    ("pingfederate_adapter_sources", adapter_sources),
    ("pingfederate_base64_text", base64_text),
    ("pingfederate_plain_fields", plain_fields),
    ("pingfederate_secret_fields", secret_fields),
    ("pingfederate_shortest_time", shortest_time),
    ("pingfederate_whole_seconds", whole_seconds),
];
pub const SAME: Table<Equivalence> = &[("pingfederate_same_certificate", same_certificate)];

/// The top-level attributes under which a plugin's configuration can sit.
const PLUGIN_HOLDERS: [&str; 4] = ["configuration", "custom_data_store", "idp_browser_sso", "sp_browser_sso"];

fn plain_fields(input: &Input) -> Result<Option<Value>, Halt> {
    Ok(Some(fields_for(input, "fields", |field| is_empty(&field["encryptedValue"]))))
}

fn secret_fields(input: &Input) -> Result<Option<Value>, Halt> {
    Ok(Some(fields_for(input, "sensitive_fields", |field| !is_empty(&field["encryptedValue"]))))
}

/// The API has one list of fields and state has two. Like the provider, this leaves a field in the list that declares
/// it, even the wrong one, and sorts the others by whether they are encrypted.
fn fields_for(input: &Input, list: &'static str, belongs: fn(&Value) -> bool) -> Value {
    let declared = input.cached_names(list, || {
        let mut names = HashSet::new();
        for holder in PLUGIN_HOLDERS {
            collect_declared(input.stored(holder), list, &mut names);
        }
        names.into_iter().map(str::to_owned).collect()
    });
    let is_declared = |field: &Value| field["name"].as_str().is_some_and(|name| declared.contains(name));
    input.value.as_array().into_iter().flatten().filter(|field| belongs(field) || is_declared(field)).cloned().collect()
}

fn collect_declared<'a>(stored: &'a Value, list: &str, names: &mut HashSet<&'a str>) {
    match stored {
        Value::Array(items) => items.iter().for_each(|item| collect_declared(item, list, names)),
        Value::Object(members) => {
            for (name, member) in members {
                if name == list {
                    names.extend(member.as_array().into_iter().flatten().filter_map(|field| field["name"].as_str()));
                } else if !name.ends_with("_all") {
                    collect_declared(member, list, names);
                }
            }
        }
        _ => {}
    }
}

/// The attribute sources of an IdP connection's adapter mapping. Since 1.5 the provider has no `id` for these, so one
/// is read only where the state has it.
fn adapter_sources(input: &Input) -> Result<Option<Value>, Halt> {
    fn items(array: &Value) -> impl Iterator<Item = &Value> {
        array.as_array().into_iter().flatten()
    }
    let stored_ids = input.cached_names("adapter_source_ids", || {
        let mappings = items(&input.stored("idp_browser_sso")["adapter_mappings"]);
        let sources = mappings.flat_map(|mapping| items(&mapping["attribute_sources"])).filter_map(Value::as_object);
        sources.flat_map(|kinds| kinds.values()).filter_map(|it| it["id"].as_str()).map(str::to_owned).collect()
    });
    let mut sources = input.value.clone();
    if stored_ids.is_empty() {
        for source in sources.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
            source.remove("id");
        }
    }
    Ok(Some(sources))
}

/// Go's `time.RFC3339`, which drops the server's milliseconds.
fn whole_seconds(input: &Input) -> Result<Option<Value>, Halt> {
    Ok(Some(respell_time(input.value, |time| format!("{time:.0}"))))
}

/// Go's `time.RFC3339Nano`, which drops trailing zeros.
fn shortest_time(input: &Input) -> Result<Option<Value>, Halt> {
    Ok(Some(respell_time(input.value, |time| time.to_string())))
}

fn respell_time(value: &Value, spell: fn(Timestamp) -> String) -> Value {
    value.as_str().and_then(|text| text.parse().ok()).map_or_else(|| value.clone(), |time| spell(time).into())
}

fn base64_text(input: &Input) -> Result<Option<Value>, Halt> {
    Ok(input.value.as_str().map(|text| STANDARD.encode(text).into()))
}

fn same_certificate(stored: &Value, live: &Value) -> Option<&'static str> {
    let same = certificate_body(stored.as_str()?) == certificate_body(live.as_str()?);
    same.then_some("the same certificate, encoded differently")
}

/// The provider takes PEM, PEM without its armour, or a whole PEM file in base 64.
fn certificate_body(text: &str) -> String {
    let bare = |pem: &str| -> String {
        let body = pem.replace("-----BEGIN CERTIFICATE-----", "").replace("-----END CERTIFICATE-----", "");
        body.split_whitespace().collect()
    };
    let decoded = STANDARD.decode(text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    bare(decoded.as_deref().filter(|file| file.contains("-----BEGIN")).unwrap_or(text))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const PEM: &str = "-----BEGIN CERTIFICATE-----\r\nMIIB\r\nszCC\r\n-----END CERTIFICATE-----\r\n";

    fn run(function: Via, input: &Input) -> Value {
        function(input).ok().flatten().unwrap_or_else(|| "unchecked".into())
    }

    fn names(function: Via, attributes: &Value) -> Value {
        let live = json!([
            { "name": "Host", "value": "a.example.com" },
            { "name": "Password", "encryptedValue": "cipher" },
            { "name": "Unset", "encryptedValue": "" },
        ]);
        let fields = run(function, &Input { attributes, ..Input::of(&live) });
        fields.as_array().into_iter().flatten().map(|field| field["name"].clone()).collect()
    }

    #[test]
    fn undeclared_fields_are_sorted_by_their_ciphertext() {
        let copies =
            json!({ "configuration": { "tables_all": [{ "rows": [{ "fields": [{ "name": "Password" }] }] }] } });
        for stored in [Value::Null, copies] {
            assert_eq!(names(plain_fields, &stored), json!(["Host", "Unset"]));
            assert_eq!(names(secret_fields, &stored), json!(["Password"]));
        }
    }

    #[test]
    fn a_declared_field_stays_in_the_list_that_declares_it() {
        let row = json!({ "fields": [{ "name": "Password" }], "sensitive_fields": [{ "name": "Host" }] });
        let stored = json!({ "custom_data_store": { "configuration": { "tables": [{ "rows": [row] }] } } });
        assert_eq!(names(plain_fields, &stored), json!(["Host", "Password", "Unset"]));
        assert_eq!(names(secret_fields, &stored), json!(["Host", "Password"]));
    }

    #[test]
    fn an_adapter_mappings_source_has_an_id_only_where_the_state_does() {
        let live = json!([{ "id": "people", "type": "LDAP" }]);
        assert_eq!(run(adapter_sources, &Input::of(&live)), json!([{ "type": "LDAP" }]));
        let mapping = json!({ "attribute_sources": [{ "ldap_attribute_source": { "id": "staff" } }] });
        let attributes = &json!({ "idp_browser_sso": { "adapter_mappings": [mapping] } });
        assert_eq!(run(adapter_sources, &Input { attributes, ..Input::of(&live) }), live);
    }

    #[test]
    fn times_are_spelt_as_go_spells_them() {
        for (live, whole, shortest) in [
            (json!("2031-03-04T05:06:07.890Z"), json!("2031-03-04T05:06:07Z"), json!("2031-03-04T05:06:07.89Z")),
            (json!("2031-03-04T05:06:00.000Z"), json!("2031-03-04T05:06:00Z"), json!("2031-03-04T05:06:00Z")),
            (json!("never"), json!("never"), json!("never")),
            (Value::Null, Value::Null, Value::Null),
        ] {
            assert_eq!(run(whole_seconds, &Input::of(&live)), whole);
            assert_eq!(run(shortest_time, &Input::of(&live)), shortest);
        }
    }

    #[test]
    fn only_a_file_that_was_read_is_encoded() {
        assert_eq!(run(base64_text, &Input::of(&json!("pem\n"))), "cGVtCg==");
        assert_eq!(run(base64_text, &Input::of(&Value::Null)), "unchecked");
    }

    #[test]
    fn a_certificate_is_the_same_in_each_encoding() {
        for stored in ["MIIBszCC".to_owned(), PEM.replace("\r\n", "\n"), STANDARD.encode(PEM)] {
            assert!(same_certificate(&json!(stored), &json!(PEM)).is_some(), "{stored}");
            assert!(same_certificate(&json!(stored), &json!(PEM.replace("szCC", "szCD"))).is_none(), "{stored}");
        }
        assert!(same_certificate(&Value::Null, &json!(PEM)).is_none());
    }
}
