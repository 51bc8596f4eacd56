//! Reading and editing stacks.

use proptest::prelude::*;
use serde_json::json;

use super::testing::{PROVIDER, ROOT, export, resource, sealed, state_of, urn};
use super::{StackEdit, properties};
use crate::state::{Edit, NewResource, Role, State};
use crate::value::testing::seeded;
use crate::value::{Path, SIGNATURE_KEY, Value};

const GROUP: &str = "okta:group/group:Group";

fn group(name: &str, more: Value) -> Value {
    resource(GROUP, name, json!({ "id": format!("id-{name}"), "name": name }), more)
}

fn set(name: &str, attribute: &str, value: Value) -> Edit {
    Edit::Set { address: urn(GROUP, name).into(), attribute: attribute.to_owned(), value }
}

fn entries(state: &State) -> Vec<Value> {
    state.objects().iter().map(|object| state.entry(object).unwrap()).collect()
}

fn after(before: &[Value], edits: &[Edit]) -> Vec<Value> {
    entries(&state_of(&export(before)).apply(edits).unwrap()).split_off(2)
}

fn refusal(before: &[Value], edits: &[Edit]) -> String {
    state_of(&export(before)).apply(edits).unwrap_err().to_string()
}

fn insert(state: &State, address: &str) -> Result<State, String> {
    let new = NewResource {
        address: address.into(),
        provider: state.provider_for(address, "okta", "").map_err(|error| error.to_string())?,
        schema_version: 2,
        attributes: json!({ "id": "g1", "name": "Ops", "description": null, "apiKey": "hunter2-hunter2" }),
        configured: vec!["name".to_owned(), "apiKey".to_owned()],
        secret_paths: vec![Path::name("apiKey")],
        read_only_paths: Vec::new(),
        references: Vec::new(),
    };
    state.apply(&[Edit::Insert(Box::new(new))]).map_err(|error| error.to_string())
}

#[test]
fn attributes_are_outputs_without_the_bridges_records() {
    let outputs = json!({ "name": "Ops", "__meta": "{\"schema_version\":\"2\"}", "__pulumi_raw_state_delta": {}, "a": [{ "__defaults": [] }] });
    let more =
        json!({ "id": "g1", "inputs": { "name": sealed("c") }, "additionalSecretOutputs": ["pin"], "taint": true });
    let state =
        state_of(&export(&[resource(GROUP, "a::b", outputs, more), group("read", json!({ "external": true }))]));
    let found = state.find(&urn(GROUP, "a::b")).unwrap();
    assert_eq!(found.attributes(), &json!({ "name": "Ops", "a": [{}], "id": "g1" }));
    assert_eq!((found.schema_version, found.tainted, found.marks()), (2, true, &["pin", "name"].map(Path::name)[..]));
    let roles: Vec<Role> = state.resources().map(|resource| resource.role).collect();
    assert_eq!(roles, [Role::Structure, Role::Structure, Role::Managed, Role::Data]);
}

#[test]
fn other_versions_are_refused_by_name() {
    for (document, words) in [
        (json!({ "version": 1, "checkpoint": { "latest": {} } }), "Pulumi state of version 1"),
        (json!({ "stack": "dev", "latest": {} }), "Pulumi state of version 0"),
        (json!({ "version": 5, "deployment": {} }), "Pulumi state of version 5"),
        (json!({ "version": 3, "modules": [] }), "Terraform 0.11"),
        (json!({ "version": 3, "deployment": { "resources": [{ "urn": 7 }] } }), "line 6"),
    ] {
        let said = State::parse(format!("{document:#}")).unwrap_err().to_string();
        assert!(said.contains(words), "{said}");
    }
}

#[test]
fn an_unknown_feature_is_shown_but_never_written() {
    let mut document = export(&[group("a", json!({}))]);
    (document["version"], document["features"]) = (4.into(), json!(["taint", "teleport"]));
    let state = state_of(&document);
    assert_eq!(state.managed().count(), 1);
    assert!(state.apply(&[set("a", "name", "b".into())]).unwrap_err().to_string().contains("(teleport)"));
    assert!(state_of(&export(&[])).succeeding(&state).is_err());
}

#[test]
fn an_edit_leaves_every_other_byte() {
    let text = format!("{:#}\n", export(&[group("a", json!({ "future": 1 })), group("b", json!({}))]));
    let text = text.replace("\"future\": 1", "\"future\" : 1.10e3, \"x\":\"\\u003c\"").replace('\n', "\r\n");
    let edited = State::parse(text.clone()).unwrap().apply(&[set("a", "name", "<a>".into())]).unwrap();
    assert_eq!(edited.text(), text.replace("\"name\": \"a\"", "\"name\": \"<a>\""));
}

#[test]
fn a_new_id_reaches_the_entry_and_references_and_ends_the_delta() {
    let outputs = json!({ "__meta": "{}", "__pulumi_raw_state_delta": { "obj": {} }, "id": "old" });
    let reference = json!({ SIGNATURE_KEY: properties::REFERENCE_SIGNATURE, "urn": urn(GROUP, "a"), "id": "old" });
    let before = [
        resource(GROUP, "a", outputs, json!({ "importID": "old" })),
        group("b", json!({ "inputs": { "of": reference } })),
    ];
    let [a, b] = &after(&before, &[set("a", "id", "new".into())])[..] else { panic!() };
    assert_eq!(
        (&a["id"], &a["outputs"], &a["importID"]),
        (&json!("new"), &json!({ "__meta": "{}", "id": "new" }), &json!("old"))
    );
    assert_eq!(b["inputs"]["of"]["id"], "new");
}

#[test]
fn a_stack_output_called_id_is_no_id_of_the_root() {
    let mut document = export(&[]);
    document["deployment"]["resources"][0]["outputs"] = json!({ "id": "old" });
    let state = state_of(&document).apply(&[Edit::SetOutput { name: "id".to_owned(), value: "new".into() }]).unwrap();
    assert_eq!((&state.outputs()[0].value, state.problems()), (&json!("new"), Vec::new()));
}

#[test]
fn inputs_follow_outputs_only_where_they_agreed() {
    let block = |id: &str, priority: u8| json!({ "id": id, "priority": priority });
    for (input, old, new, expected) in [
        (json!("a"), json!("a"), json!("b"), json!("b")),
        (json!("ACTIVE"), json!("PROVISIONED"), json!("SUSPENDED"), json!("ACTIVE")),
        (json!("a"), json!("a"), Value::Null, Value::Null),
        (json!(["b", "a"]), json!(["a", "b"]), json!(["c", "b"]), json!(["b", "c"])),
        (json!(["b", "a"]), json!(["a", "b"]), json!(["b", "c", "d"]), json!(["b", "c", "d"])),
        (json!(["a", "b"]), json!(["a", "b"]), json!(["b", "a"]), json!(["b", "a"])),
        (json!(["a"]), json!(["a", "x"]), json!(["a", "x", "y"]), json!(["a"])),
        (
            json!([{ "__defaults": [], "id": "b" }, { "id": "a" }]),
            json!([block("a", 1), block("b", 2)]),
            json!([block("a", 1), block("c", 2)]),
            json!([{ "__defaults": [], "id": "c" }, { "id": "a" }]),
        ),
    ] {
        let before = resource(GROUP, "a", json!({ "id": "g", "it": old }), json!({ "inputs": { "it": input } }));
        let entry = after(&[before], &[set("a", "it", new.clone())]).remove(0);
        assert_eq!((&entry["outputs"]["it"], &entry["inputs"]["it"]), (&new, &expected), "{input} {old}");
    }
}

#[test]
fn a_secret_is_never_replaced_or_stored_plain() {
    let header = |key: &str, value: Value| json!({ "key": key, "value": value });
    let outputs =
        json!({ "id": "g", "uris": sealed("c1"), "headers": [header("a", "x".into()), header("b", sealed("c2"))] });
    let before = [resource(
        GROUP,
        "a",
        outputs,
        json!({ "additionalSecretOutputs": ["pin"], "inputs": { "note": sealed("c3") } }),
    )];
    for (name, value) in [
        ("uris", json!(["https://example.com"])),
        ("uris", Value::Null),
        ("pin", json!("1234")),
        ("note", json!("text")),
        ("clientSecret", json!("text")),
        ("headers", json!([header("a", "x".into()), header("b", "plain".into())])),
    ] {
        assert!(refusal(&before, &[set("a", name, value)]).contains("never stores as plain"), "{name}");
    }
    let kept = json!([header("b", sealed("c2"))]);
    assert_eq!(after(&before, &[set("a", "headers", kept.clone())])[0]["outputs"]["headers"], kept);
}

#[test]
fn an_insert_begins_any_form_of_empty_stack() {
    for empty in [
        json!({ "version": 3, "deployment": null }),
        json!({ "version": 3, "deployment": { "manifest": { "magic": "", "version": "" }, "resources": null } }),
        json!({ "version": 3, "checkpoint": { "stack": "organization/shop/dev" } }),
        json!({ "version": 0, "checkpoint": null }),
    ] {
        let state = insert(&state_of(&empty), &urn(GROUP, "ops")).unwrap();
        let [root, provider, new] = &entries(&state)[..] else { panic!("{empty}") };
        assert_eq!((&root["urn"], &provider["urn"], &new["parent"]), (&json!(ROOT), &json!(PROVIDER), &json!(ROOT)));
        assert_eq!(new["outputs"], json!({ "__meta": "{\"schema_version\":\"2\"}", "id": "g1", "name": "Ops" }));
        assert_eq!((&new["inputs"], &new["protect"]), (&json!({ "__defaults": [], "name": "Ops" }), &json!(true)));
        assert_eq!(state.problems(), []);
        assert!(state.text().contains("\"version\": 3"));
    }
}

#[test]
fn an_insert_stays_within_its_stack_and_finds_its_parent() {
    let state =
        state_of(&export(&[json!({ "urn": urn("my:team:Team", "t"), "type": "my:team:Team", "parent": ROOT })]));
    assert!(insert(&state, &urn(GROUP, "a").replace(":dev:", ":prod:")).unwrap_err().contains("another stack"));
    assert!(insert(&state, &urn(&format!("my:other:Other${GROUP}"), "a")).unwrap_err().contains("needs a parent"));
    let child = insert(&state, &urn(&format!("my:team:Team${GROUP}"), "a")).unwrap();
    assert_eq!(entries(&child)[3]["parent"], urn("my:team:Team", "t"));
}

#[test]
fn only_a_rival_makes_a_named_provider_another_tenant() {
    let named = urn("pulumi:providers:okta", "partner");
    let provider = json!({ "urn": named, "custom": true, "id": "p2", "type": "pulumi:providers:okta" });
    let mut document = export(&[provider, group("a", json!({ "provider": format!("{named}::p2") }))]);
    let alias = |document: &Value| state_of(document).managed().next().unwrap().provider.alias.clone();
    assert_eq!(alias(&document).as_deref(), Some("partner"));
    document["deployment"]["resources"].as_array_mut().unwrap().remove(1);
    assert_eq!(alias(&document), None);
}

#[test]
fn a_move_rewrites_the_urn_wherever_it_is_one() {
    let old = urn(GROUP, "a");
    let links = json!({
        "dependencies": [old], "propertyDependencies": { "x": [old], "y": null }, "deletedWith": old, "replaceWith": [old],
        "inputs": { "of": { SIGNATURE_KEY: properties::REFERENCE_SIGNATURE, "urn": old } },
    });
    let child = resource(&format!("{GROUP}${GROUP}"), "child", json!({}), json!({ "parent": old }));
    let mut document =
        export(&[group("a", json!({})), group("a", json!({ "delete": true })), group("b", links.clone()), child]);
    document["deployment"]["pending_operations"] = json!([{ "type": "creating", "resource": group("c", links) }]);
    let state = state_of(&document);
    let moved = state.apply(&[Edit::Move { from: old.clone().into(), to: urn(GROUP, "z").into() }]).unwrap();
    assert_eq!(moved.text(), state.text().replace(&format!("{old}\""), &format!("{}\"", urn(GROUP, "z"))));
    let renamed = PROVIDER.replace("default", "main");
    let moved = state.apply(&[Edit::Move { from: PROVIDER.into(), to: renamed.clone().into() }]).unwrap();
    assert_eq!(moved.text(), state.text().replace(PROVIDER, &renamed));
    assert!(
        state
            .apply(&[Edit::Move { from: old.into(), to: urn(GROUP, "b").into() }])
            .unwrap_err()
            .to_string()
            .contains("already")
    );
}

#[test]
fn a_move_under_a_later_parent_takes_its_descendants_along() {
    let child = resource(&format!("{GROUP}${GROUP}"), "child", json!({}), json!({ "parent": urn(GROUP, "a") }));
    let team = json!({ "urn": urn("my:team:Team", "t"), "type": "my:team:Team", "parent": ROOT });
    let to = urn(&format!("my:team:Team${GROUP}"), "a");
    let moved = after(
        &[group("a", json!({})), child, team],
        &[Edit::Move { from: urn(GROUP, "a").into(), to: to.clone().into() }],
    );
    let urns: Vec<&str> = moved.iter().map(|entry| entry["urn"].as_str().unwrap()).collect();
    assert_eq!(urns, [&urn("my:team:Team", "t"), &to, &urn(&format!("my:team:Team${GROUP}${GROUP}"), "child")]);
    assert_eq!(state_of(&export(&moved)).problems(), []);
}

#[test]
fn forgetting_respects_protection_and_dependents() {
    let forget = |name| Edit::Forget { address: urn(GROUP, name).into() };
    let before = [
        group("a", json!({})),
        group("b", json!({ "protect": true, "propertyDependencies": { "x": [urn(GROUP, "a")] } })),
    ];
    assert!(refusal(&before, &[forget("a")]).contains(&format!("depend on it: {}", urn(GROUP, "b"))));
    assert!(refusal(&before, &[forget("b")]).contains("is protected"));
    assert!(refusal(&before, &[Edit::Forget { address: PROVIDER.into() }]).contains("depend on it"));
    let unprotect = Edit::Stack(StackEdit::Unprotect { address: urn(GROUP, "b").into() });
    assert!(after(&before, &[forget("a"), unprotect, forget("b")]).is_empty());
}

#[test]
fn each_broken_rule_is_named_and_mended_only_where_that_is_safe() {
    let (a, b) = (urn(GROUP, "a"), urn(GROUP, "b"));
    let nested = resource(&format!("{GROUP}${GROUP}"), "a", json!({}), json!({ "parent": b }));
    let provider = |name| resource("pulumi:providers:okta", name, json!({ "id": "p2" }), json!({ "provider": "" }));
    let lost = |name| json!({ "provider": format!("{}::p0", urn("pulumi:providers:okta", name)) });
    for (resources, words, is_mendable) in [
        (vec![group("a", json!({ "parent": b })), group("b", json!({}))], "comes before its parent", true),
        (vec![group("a", json!({ "dependencies": [b], "deletedWith": b }))], "names the dependency", true),
        (vec![group("a", json!({ "parent": ROOT.replace("shop-dev", "old") }))], "names the parent", true),
        (vec![nested], "names the parent", false),
        (vec![group("a", json!({ "provider": format!("{PROVIDER}::other") }))], "`default` in its place", true),
        (vec![group("a", lost("default_4_9_0")), provider("eu")], "`default` in its place", true),
        (vec![group("a", lost("default_4_9_0")), provider("default_5_0_0")], "names the provider", false),
        (vec![group("a", lost("eu"))], "names the provider", false),
        (vec![group("a", json!({ "provider": "okta" }))], "not a provider's URN", false),
        (vec![group("a", json!({})), group("a", json!({ "modified": "later" }))], "the same content", true),
        (vec![group("a", json!({})), group("a", json!({ "protect": true }))], "neither is marked", false),
        (vec![group("a", json!({ "custom": false }))], "not `custom`", false),
        (vec![group("a", json!({ "type": "" }))], "lacks a `urn` or a `type`", false),
        (vec![group("a", json!({ "dependencies": [b] })), group("b", json!({ "dependencies": [a] }))], "cycle", false),
    ] {
        let state = state_of(&export(&resources));
        let breaches = state.stack().unwrap().breaches();
        assert!(
            breaches.iter().any(|it| it.to_string().contains(words) && it.is_mendable == is_mendable),
            "{breaches:?}"
        );
        let mended = state.apply(&[Edit::Stack(StackEdit::Mend)]).unwrap();
        assert_eq!(mended.succeeding(&state).is_ok(), is_mendable, "{words}");
        assert!(state.succeeding(&mended).is_ok(), "a rollback restores even a broken stack");
    }
}

#[test]
fn a_copy_that_was_changed_since_is_not_dropped() {
    let state = state_of(&export(&[group("a", json!({})), group("a", json!({}))]));
    let set = Edit::Set { address: urn(GROUP, "a").into(), attribute: "note".to_owned(), value: "kept".into() };
    let edited = state.apply(&[set, Edit::Stack(StackEdit::Mend)]).unwrap();
    assert_eq!(edited.objects().len(), state.objects().len());
}

#[test]
fn a_move_follows_into_a_snippets_references() {
    let mut document = export(&[group("a", json!({}))]);
    document["deployment"]["snippets"] =
        json!([{ "uuid": "1" }, { "uuid": "2", "references": { "x": urn(GROUP, "a") } }]);
    let moved = state_of(&document).apply(&[Edit::Move { from: urn(GROUP, "a").into(), to: urn(GROUP, "b").into() }]);
    assert_eq!(moved.unwrap().text().matches(&urn(GROUP, "b")).count(), 2);
}

#[test]
fn magic_is_the_hash_of_the_version() {
    let mut document = export(&[]);
    document["deployment"]["manifest"]["version"] = "abc".into();
    let broken = state_of(&document);
    assert!(broken.problems()[0].message.contains("magic"));
    let mended = broken.apply(&[Edit::Stack(StackEdit::Mend)]).unwrap();
    assert!(mended.text().contains("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"));
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn mending_sorts_any_shuffled_stack_and_changes_no_entry(
        needs in prop::collection::vec(any::<prop::sample::Index>(), 9),
        order in Just((0..12).collect::<Vec<usize>>()).prop_shuffle(),
    ) {
        let dependent = |(at, on): (usize, &prop::sample::Index)| {
            group(&format!("{}", at + 1), json!({ "dependencies": [urn(GROUP, &on.index(at + 1).to_string())] }))
        };
        let groups: Vec<Value> = [group("0", json!({}))].into_iter().chain(needs.iter().enumerate().map(dependent)).collect();
        let mut document = export(&groups);
        let sound = entries(&state_of(&document));
        document["deployment"]["resources"] = order.iter().map(|at| sound[*at].clone()).collect();
        let mended = state_of(&document).apply(&[Edit::Stack(StackEdit::Mend)]).unwrap();
        prop_assert_eq!(mended.problems(), []);
        let kept = entries(&mended);
        prop_assert!(kept.len() == sound.len() && sound.iter().all(|entry| kept.contains(entry)));
    }
}
