//! Importing an app's schema property, for which Okta returns no `permissions`, `master`, `union` or `userType`.

use serde_json::{Value, json};

use crate::world::{PROVIDER, ROOT, World, export, resource, urn};

const APP: &str = "okta:app/bookmark:Bookmark";
const PROPERTY: &str = "okta:index/appUserSchemaProperty:AppUserSchemaProperty";
const APP_ID: &str = "0oa1wiki0000000000a1";
const IMPORT_ID: &str = "0oa1wiki0000000000a1/shirt";

fn world(stack: &Value) -> World {
    let shirt = json!({ "title": "Shirt size", "type": "string", "scope": "NONE", "enum": ["S", "L"] });
    let tenant = json!({
        format!("/apps/{APP_ID}"): {
            "id": APP_ID, "label": "Wiki", "status": "ACTIVE", "signOnMode": "BOOKMARK",
            "settings": { "app": { "url": "https://wiki.example.com" } },
        },
        format!("/meta/schemas/apps/{APP_ID}/default"): { "definitions": { "custom": { "properties": { "shirt": shirt } } } },
    });
    World::new(stack, tenant)
}

fn with_app() -> Value {
    export(&[resource(APP, "wiki", json!({ "id": APP_ID, "label": "Wiki", "url": "https://wiki.example.com" }))])
}

fn outputs() -> Value {
    json!({
        "__meta": "{\"schema_version\":\"2\"}", "appId": APP_ID, "arrayOneOfs": [], "enums": ["S", "L"], "id": IMPORT_ID,
        "index": "shirt", "master": "PROFILE_MASTER", "oneOfs": [], "permissions": "READ_ONLY", "scope": "NONE",
        "title": "Shirt size", "type": "string", "union": false, "userType": "default",
    })
}

#[test]
fn the_import_fills_in_the_defaults_and_gives_the_code() {
    let (world, shirt) = (world(&with_app()), urn(PROPERTY, "shirt"));
    world.put("Pulumi.yaml", "name: shop\nruntime:\n  name: python\n");
    let before = world.text("stack.json");
    let shown = ["Assumed", "permissions = \"READ_ONLY\"", "okta.AppUserSchemaProperty(", "app_id=", "DELETE"];
    assert!(!world.says(0, &["import", &shirt, IMPORT_ID], &shown).contains("TypeScript"));
    assert_eq!(world.text("stack.json"), before);

    world.says(0, &["import", &shirt, IMPORT_ID, "--write"], &[]);
    let entry = world.entry(&shirt);
    assert_eq!(entry["outputs"], outputs());
    let inputs = json!({
        "__defaults": [], "appId": APP_ID, "enums": ["S", "L"], "index": "shirt", "title": "Shirt size", "type": "string",
    });
    assert_eq!((&entry["inputs"], &entry["provider"]), (&inputs, &json!(format!("{PROVIDER}::p1"))));
    assert_eq!(entry["propertyDependencies"], json!({ "appId": [urn(APP, "wiki")] }));
    world.says(0, &["check", "shirt"], &["1 in sync"]);
    world.says(0, &["rollback", "--write"], &[]);
    assert_eq!(world.text("stack.json"), before);
}

#[test]
fn an_assumed_value_can_be_changed_during_the_import_or_after_it() {
    let (world, shirt) = (world(&with_app()), urn(PROPERTY, "shirt"));
    let code = ["permissions: \"READ_WRITE\""];
    world.says(0, &["import", &shirt, IMPORT_ID, "--set", "permissions=READ_WRITE", "--write"], &code);
    world.says(0, &["set", &shirt, "master", "OKTA", "--write"], &[]);
    let entry = world.entry(&shirt);
    assert_eq!([&entry["inputs"]["permissions"], &entry["outputs"]["master"]], ["READ_WRITE", "OKTA"]);
}

#[test]
fn a_default_that_pulumis_own_import_left_out_can_be_set() {
    let outputs = json!({ "id": IMPORT_ID, "appId": APP_ID, "index": "shirt" });
    let (world, shirt) = (world(&export(&[resource(PROPERTY, "shirt", outputs)])), urn(PROPERTY, "shirt"));
    world.says(0, &["set", &shirt, "union", "false", "--out", "repair.json"], &[]);
    world.says(0, &["apply", "repair.json", "--write"], &[]);
    assert_eq!(world.entry(&shirt)["outputs"]["union"], false);
    world.says(1, &["set", &shirt, "onion", "false"], &["nothing is stored"]);
}

#[test]
fn a_pipeline_applies_it_to_an_empty_stack_without_credentials() {
    let (world, shirt) = (world(&json!({ "version": 3, "deployment": null })), urn(PROPERTY, "shirt"));
    world.says(0, &["import", &shirt, IMPORT_ID, "--out", "repair.json"], &["TypeScript", "Python", "YAML"]);
    world.says(0, &["apply", "repair.json", "--write", "--offline"], &["new okta.AppUserSchemaProperty("]);
    let listed = world.streams(0, &["list"]).0;
    assert_eq!(listed.lines().collect::<Vec<_>>(), [ROOT, &urn("pulumi:providers:okta", "default"), &shirt]);
    assert_eq!(world.entry(&shirt)["outputs"], outputs());
    world.says(0, &["check"], &["1 in sync"]);
    world.says(0, &["apply", "repair.json", "--write"], &["Nothing to do"]);
}

#[test]
fn it_is_also_a_document_for_pulumi_import() {
    let world = world(&with_app());
    let (document, warning) = world.streams(0, &["import", &urn(PROPERTY, "shirt"), IMPORT_ID, "--export"]);
    let entry = &serde_json::from_str::<Value>(&document).unwrap()["resources"][0];
    assert_eq!(
        [&entry["type"], &entry["name"], &entry["id"], &entry["version"]],
        [PROPERTY, "shirt", IMPORT_ID, "4.12.0"]
    );
    assert_eq!(entry["outputs"], outputs());
    assert!(warning.contains("3.254"));
    world.says(1, &["forget", &urn(APP, "wiki"), "--export"], &["imports alone"]);
}
