use serde_json::json;

use super::*;
use crate::state::State;

fn schema_json() -> Value {
    let owner = json!({"pin": {"type": "string", "sensitive": true}, "key_wo": {"type": "string", "write_only": true}});
    let rule = json!({"attributes": {"name": {"type": "string", "required": true}, "on": {"type": "bool"}}});
    json!({"version": 1, "block": {
        "attributes": {
            "name": {"type": "string", "required": true},
            "limit": {"type": "number"},
            "tags": {"type": ["set", "string"]},
            "pair": {"type": ["tuple", ["string", "number"]]},
            "extra": {"type": "dynamic"},
            "owners": {"nested_type": {"nesting_mode": "list", "attributes": owner}},
        },
        "block_types": {"rule": {"nesting_mode": "list", "block": rule}, "timeouts": {"nesting_mode": "single", "block": {}}},
    }})
}

fn schema() -> ResourceSchema {
    serde_json::from_value(schema_json()).unwrap()
}

fn stored(schema_version: u64, attributes: Value) -> State {
    let instances = json!([{"schema_version": schema_version, "attributes": attributes}]);
    let resources = json!([{"mode": "managed", "type": "thing", "name": "a", "instances": instances}]);
    State::parse(json!({"version": 4, "resources": resources}).to_string()).unwrap()
}

fn flaws(new: &State, old: Option<&State>) -> String {
    let flaws = schema().flaws(&new.objects()[0], old.map(|old| &old.objects()[0]));
    flaws.iter().map(ToString::to_string).collect()
}

#[test]
fn a_changed_value_must_fit_its_type() {
    let old = stored(1, json!({"name": "a", "limit": 1}));
    for (name, value, expected) in [
        ("limit", json!("7"), "`limit` takes a number, not text"),
        ("name", json!(null), "`name` is required"),
        ("colour", json!("red"), "the provider has no `colour`"),
        ("tags", json!(["a", "a"]), "the set `tags` has one member twice"),
        ("pair", json!(["a", "b"]), "`pair[1]` takes a number, not text"),
        ("rule", json!([{"on": true}, {"on": 1}]), "`rule[1].on` takes a boolean, not a number"),
        ("timeouts", json!([]), "`timeouts` takes an object, not a list"),
        (
            "owners",
            json!([{"key_wo": "k"}]),
            "`owners[0].key_wo` is write-only, so the state cannot hold a value for it",
        ),
        ("limit", json!(null), ""),
        ("extra", json!([1, "a"]), ""),
        ("rule", json!([null]), ""),
    ] {
        assert_eq!(flaws(&stored(1, json!({name: value})), Some(&old)), expected);
    }
}

#[test]
fn old_flaws_and_other_versions_are_not_judged() {
    let flawed = json!({"limit": "7"});
    assert_eq!(flaws(&stored(1, flawed.clone()), Some(&stored(1, flawed.clone()))), "");
    assert_eq!(flaws(&stored(0, flawed), None), "");
    assert_eq!(flaws(&stored(2, json!({})), None), "the installed provider is older than this import needs");
}

#[test]
fn an_import_may_lack_required_values_but_that_hides_no_other_flaw() {
    assert_eq!(flaws(&stored(1, json!({"name": null, "rule": [{"name": null}]})), None), "");
    let flawed = stored(1, json!({"rule": [{"name": null, "on": 1}]}));
    assert_eq!(flaws(&flawed, None), "`rule[0].on` takes a boolean, not a number");
}

#[test]
fn an_import_takes_exactly_the_installed_providers_names() {
    let mut new = NewResource {
        address: "thing.a".into(),
        provider: Default::default(),
        schema_version: 1,
        attributes: json!({"name": "a", "newer": "x", "owners": [{"key_wo": "k", "pin": "p"}]}),
        configured: vec!["newer".into(), "name".into()],
        secret_paths: ["newer", "owners[0].key_wo", "owners[0].pin"].map(|path| path.parse().unwrap()).into(),
        read_only_paths: Vec::new(),
        references: Vec::new(),
    };
    schema().fit(&mut new);
    let expected = json!({"name": "a", "owners": [{"key_wo": null, "pin": "p"}], "limit": null, "tags": null, "pair": null,
        "extra": null, "rule": null, "timeouts": null});
    assert_eq!(new.attributes, expected);
    assert_eq!((new.configured, new.secret_paths), (vec!["name".to_owned()], vec!["owners[0].pin".parse().unwrap()]));
}

#[test]
fn nested_secrets_are_found() {
    let mut found = Vec::new();
    schema().collect_secrets(&json!({"name": "public-name", "owners": [{"pin": "hidden-pin"}]}), &mut found);
    assert_eq!(found, ["hidden-pin"]);
}

#[test]
fn a_type_is_found_under_its_provider_or_under_the_only_one_that_has_it() {
    let version = |version: u8| json!({"version": version, "block": {}});
    let json = json!({"provider_schemas": {
        "host/a/thing": {"resource_schemas": {"shared": version(1), "own": version(3)}},
        "host/b/thing": {"resource_schemas": {"shared": version(2)}},
    }});
    let schemas: ProviderSchemas = serde_json::from_str(&json.to_string()).unwrap();
    let found = |provider, type_name| schemas.resource(provider, type_name).map(|schema| schema.version);
    assert_eq!(found("module.m[\"k\"].provider[\"host/b/thing\"].eu", "shared"), Some(2));
    assert_eq!(found("host/a/thing", "shared"), Some(1));
    assert_eq!((found("other/a/thing", "own"), found("other/a/thing", "shared")), (Some(3), None));
}
