use std::sync::Arc;

use proptest::prelude::*;
use serde_json::json;

use super::{Key, ModuleStep, TerraformAddress, provider};
use crate::state::{Edit, NewResource, Resource, State};
use crate::value::Value;
use crate::value::splice::Style;
use crate::value::testing::{any_value, awkward_text, seeded};

const PROVIDER: &str = "provider[\"registry.terraform.io/acme/thing\"]";
const INDENTED: Style = Style { indent: Some("  "), ..Style::GO_COMPACT };

fn resource(name: &str, instances: Value) -> Value {
    json!({"mode": "managed", "type": "thing", "name": name, "provider": PROVIDER, "instances": instances})
}

fn instance(id: &str) -> Value {
    json!({"schema_version": 0, "attributes": {"id": id}, "sensitive_attributes": []})
}

fn with(mut fields: Value, more: Value) -> Value {
    fields.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    fields
}

fn text(style: Style, resources: Value) -> String {
    style.render(
        &json!({"version": 4, "serial": 7, "lineage": "l", "outputs": {}, "resources": resources, "novel": 1}),
        0,
    ) + "\n"
}

fn state(resources: Value) -> State {
    State::parse(text(INDENTED, resources)).unwrap()
}

fn set(address: &str, attribute: &str, value: Value) -> Edit {
    Edit::Set { address: address.into(), attribute: attribute.into(), value }
}

fn relocate(from: &str, to: &str) -> Edit {
    Edit::Move { from: from.into(), to: to.into() }
}

fn key() -> impl Strategy<Value = Option<Key>> {
    prop::option::of(prop_oneof![(0..20u64).prop_map(Key::Number), awkward_text().prop_map(Key::Text)])
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn an_address_survives_printing_and_parsing(module_keys in prop::collection::vec(key(), 0..3), key in key(), is_data: bool) {
        let module = module_keys.into_iter().map(|key| ModuleStep { name: "m-é".into(), key }).collect();
        let address = TerraformAddress { module, is_data, type_name: "thing".into(), name: "module".into(), key };
        prop_assert_eq!(address.to_string().parse::<TerraformAddress>().unwrap(), address);
    }

    #[test]
    fn a_revised_state_equals_a_fresh_parse(
        old in prop::collection::vec(0..6u8, 0..24),
        new in prop::collection::vec(0..9u8, 0..24),
    ) {
        let entry = |number: &u8| {
            let marked = json!({"dependencies": [format!("thing.d{number}")], "index_key": number});
            resource(&format!("r{number}"), json!([instance(&"x".repeat(usize::from(*number))), with(instance("y"), marked)]))
        };
        let facts = |state: State| -> Vec<_> {
            let of = |it: &Resource| (it.address.clone(), it.place, it.attributes().clone(), it.dependencies().to_vec(), state.entry(it).unwrap());
            state.objects().iter().map(of).collect()
        };
        let (earlier, text) = (state(old.iter().map(entry).collect()), text(INDENTED, new.iter().map(entry).collect()));
        prop_assert_eq!(facts(earlier.revised(text.clone()).unwrap()), facts(State::parse(text).unwrap()));
    }

    #[test]
    fn text_with_one_byte_changed_is_a_state_only_if_it_is_json(at: prop::sample::Index, byte in "[ ,:{}\\[\\]\"x1]?") {
        let mut text = text(Style::GO_COMPACT, json!([resource("a", json!([instance("1")])), resource("b", json!([]))]));
        let at = at.index(text.len());
        text.replace_range(at..=at, &byte);
        prop_assert!(State::parse(text.clone()).is_err() || serde_json::from_str::<Value>(&text).is_ok(), "{}", text);
    }

    #[test]
    fn an_edit_and_its_reverse_restore_every_byte(old in any_value(), new in any_value(), indented: bool) {
        let style = if indented { INDENTED } else { Style::GO_COMPACT };
        let before = text(style, json!([resource("a", json!([{"attributes": {"id": "1", "v": old}}]))]));
        let parsed = State::parse(before.clone()).unwrap();
        prop_assert_eq!(parsed.apply(&[]).unwrap().text().to_owned(), before.as_str());
        let edited = parsed.apply(&[set("thing.a", "v", new)]).unwrap();
        prop_assert_eq!(edited.apply(&[set("thing.a", "v", old)]).unwrap().text().to_owned(), before);
    }
}

#[test]
fn files_that_are_no_state_are_refused_by_name() {
    let refusal = |content: &[u8]| State::read(content).unwrap_err().to_string();
    for (content, cause) in [
        (&b" \n"[..], "empty"),
        (b"{\"version\": 4,\n\"resources\": [", "cut off at line 2"),
        (b"{\"version\": 4} x", "not valid JSON"),
        (b"{\"version\": 3, \"modules\": []}", "format 3"),
        (b"{\"version\": 3, \"backend\": {}}", "backend settings"),
        (b"{\"version\": 5}", "format 5"),
        (b"{\"version\": 4}", "no `resources`"),
        (b"{\"format_version\": \"1.0\", \"values\": {}}", "show -json"),
        (b"{\"format_version\": \"1.2\", \"planned_values\": {}}", "a plan"),
        (b"PK\x03\x04\xff", "a plan"),
        (b"{\"@level\": \"info\"}\n{\"@level\": \"info\"}", "a plan"),
        (b"{\"serial\": 1, \"encrypted_data\": \"x\"}", "encrypted"),
        (b"{\"version\": \"\xff\"}", "UTF-8"),
    ] {
        assert!(refusal(content).contains(cause), "{cause}: {}", refusal(content));
    }
    assert!(!refusal(b"{\"version\": \"hunter2\"}").contains("hunter2"));
    let deep = text(INDENTED, json!([resource("a", json!([instance("x")]))]))
        .replace("\"x\"", &("[".repeat(200) + &"]".repeat(200)));
    assert!(refusal(deep.as_bytes()).contains("128 levels"));
}

#[test]
fn byte_order_marks_read_like_a_clean_file() {
    let clean = text(INDENTED, json!([resource("é", json!([instance("1")]))]));
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [utf16, format!("\u{feff}{clean}").into_bytes()] {
        assert_eq!(State::read(&saved).unwrap().text(), clean);
    }
}

#[test]
fn forgetting_takes_deposed_objects_and_the_emptied_resource() {
    let kept = resource("b", json!([instance("3")]));
    let before = state(json!([
        resource("a", json!([instance("1"), with(json!({"deposed": "00000001"}), instance("2"))])),
        kept
    ]));
    assert_eq!(before.resources().count(), 2);
    assert_eq!(
        before.apply(&[Edit::Forget { address: "thing.a".into() }]).unwrap().text(),
        text(INDENTED, json!([kept]))
    );
}

#[test]
fn a_move_keeps_the_order_of_the_file_and_of_destruction() {
    let user = |on: &str| resource("user", json!([with(instance("2"), json!({"dependencies": [on]}))]));
    let before = state(json!([resource("a", json!([instance("1")])), user("thing.a")]));
    let after = before.apply(&[relocate("thing.a", "module.m[\"x\"].thing.z[\"k\"]")]).unwrap();
    let moved = resource("z", json!([with(json!({"index_key": "k"}), instance("1"))]));
    let expected = json!([user("module.m.thing.z"), with(json!({"module": "module.m[\"x\"]"}), moved)]);
    assert_eq!(after.text(), text(INDENTED, expected));
    assert_eq!(after.apply(&[relocate("module.m[\"x\"].thing.z[\"k\"]", "thing.a")]).unwrap().text(), before.text());
    assert!(before.apply(&[relocate("thing.a", "thing.user")]).unwrap_err().to_string().contains("already"));
    assert!(before.apply(&[relocate("thing.a", "data.thing.a")]).unwrap_err().to_string().contains("data source"));
}

#[test]
fn whole_resources_and_modules_move_instance_by_instance() {
    let keyed = json!([with(json!({"index_key": 0}), instance("1")), with(json!({"index_key": 1}), instance("2"))]);
    let before = state(json!([with(json!({"module": "module.m"}), resource("a", keyed))]));
    let targets = |from, to| before.moves(from, to).unwrap().into_iter().map(|(_, to)| to).collect::<Vec<_>>();
    assert_eq!(targets("module.m.thing.a", "thing.b"), ["thing.b[0]", "thing.b[1]"]);
    assert_eq!(targets("module.m", "module.n[2]"), ["module.n[2].thing.a[0]", "module.n[2].thing.a[1]"]);
    assert!(before.moves("module.x", "module.n").is_err());
}

#[test]
fn an_insert_under_provider_for_each_names_the_provider_on_the_instance() {
    let reference = format!("{PROVIDER}.by_region[\"eu\"]");
    let new = NewResource {
        address: "thing.a[\"eu\"]".into(),
        provider: Arc::new(provider::parse(&reference)),
        schema_version: 0,
        attributes: json!({"id": "1"}),
        configured: vec![],
        secret_paths: vec![],
        read_only_paths: Vec::new(),
        references: vec![],
    };
    let after = state(json!([])).apply(&[Edit::Insert(Box::new(new))]).unwrap();
    let stored = with(json!({"index_key": "eu", "provider": reference}), instance("1"));
    assert_eq!(
        after.text(),
        text(INDENTED, json!([{"mode": "managed", "type": "thing", "name": "a", "instances": [stored]}]))
    );
    assert_eq!(after.objects()[0].provider.alias.as_deref(), Some("by_region[\"eu\"]"));
}

#[test]
fn a_dynamic_value_keeps_its_type_in_step() {
    let stored = |value| json!([resource("a", json!([{"attributes": {"input": value}}]))]);
    let before = state(stored(json!({"value": {"n": ["x"]}, "type": ["object", {"n": ["list", "string"]}]})));
    assert_eq!(before.objects()[0].attributes(), &json!({"input": {"n": ["x"]}}));
    let after = before.apply(&[set("thing.a", "input", json!({"n": ["x", "y"], "o": 1}))]).unwrap();
    let wrapped =
        json!({"value": {"n": ["x", "y"], "o": 1}, "type": ["object", {"n": ["list", "string"], "o": "number"}]});
    assert_eq!(after.text(), text(INDENTED, stored(wrapped)));
}

#[test]
fn a_new_id_never_leaves_a_stale_identity() {
    let identity_after = |identity: Value| {
        let before = state(json!([resource("a", json!([with(instance("old"), json!({"identity": identity}))]))]));
        let after = before.apply(&[set("thing.a", "id", json!("new"))]).unwrap();
        after.entry(&after.objects()[0]).unwrap().get("identity").cloned()
    };
    assert_eq!(identity_after(json!({"id": "old"})), Some(json!({"id": "new"})));
    assert_eq!(identity_after(json!({"name": "old", "kind": "k"})), None);
}

#[test]
fn validation_is_stricter_than_the_loader() {
    let on = |id, block: &str| json!([with(instance(id), json!({"dependencies": [block]}))]);
    let broken = state(json!([
        resource("a", on("1", "thing.b")),
        resource("b", on("2", "thing.a")),
        resource("c", on("3", "thing.d[0]")),
        resource("d", json!([instance("4"), instance("5")])),
        resource("has space", json!([instance("6")])),
        resource("e", json!([{"attributes": null}])),
        with(resource("f", json!([instance("7")])), json!({"provider": "nonsense"})),
    ]));
    let found: Vec<String> =
        broken.problems().iter().map(|it| format!("{} {}", it.address.as_ref().unwrap(), it.message)).collect();
    for expected in [
        "thing.a depends on a cycle",
        "thing.c has the malformed dependency",
        "thing.d is in the state twice",
        "thing.has space has a name",
        "thing.e has no attributes",
        "thing.f names no usable provider",
    ] {
        assert!(found.iter().any(|problem| problem.starts_with(expected)), "{expected} in {found:?}");
    }
}
