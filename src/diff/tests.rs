use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::value::testing::{any_value, seeded};
use crate::value::{MASK, SECRET_SIGNATURE, SIGNATURE_KEY, encode_embedded};

fn attributes() -> Attributes {
    Attributes::from_toml(
        r#"
        name = "string"
        on = { type = "bool", default = true }
        mode = { default = "STRICT" }
        seen = { noise = "a timestamp" }
        password = { unread = "secret" }
        track_all = { type = "bool", unread = "config" }
        tags = "set"
        uris = "list"
        labels = "map"
        settings = "json"
        users = { type = "set", subset = true, full_if = "track_all" }
        icon = { type = "single", attributes = { href = "string", shown = "bool" } }
        done = { type = "object", when = { type = "DONE" }, attributes = { context = "string" } }
        steps = { type = "list", key = "name", attributes = { name = "string", value = "string" } }
        rows = { type = "list", attributes = { cell = "string", pin = { unread = "secret" } } }
        [group]
        type = "set"
        key = "id"
        attributes = { id = "string", priority = { type = "number", rank = true }, profile = { type = "json", subset = true } }
        "#,
    )
}

/// Each change as `kind path`, after checking that taking the live side leaves no drift.
fn changes(stored: Value, live: Value) -> Vec<String> {
    let attributes = attributes();
    let found = compare(&attributes, &stored, &live);
    let taken = take_live(&stored, found.changes.iter().filter(|change| change.is_drift())).unwrap();
    assert!(!compare(&attributes, &taken, &live).has_drift(), "{taken} still drifts from {live}");
    assert!(found.changes.iter().all(|change| change.is_drift() == change.reason.is_none()));
    found.changes.iter().map(|change| format!("{:?} {}", change.kind, change.path).to_lowercase()).collect()
}

fn groups(entries: &[(&str, i64)]) -> Value {
    json!({"group": entries.iter().map(|(id, priority)| json!({"id": id, "priority": priority, "profile": "{}"})).collect::<Value>()})
}

#[test]
fn null_empty_and_default_are_noise_but_a_cleared_or_chosen_value_is_drift() {
    assert_eq!(
        changes(json!({"name": null, "tags": null}), json!({"name": "", "tags": []})),
        ["noise name", "noise tags"]
    );
    assert_eq!(
        changes(json!({"on": null, "mode": ""}), json!({"on": true, "mode": "STRICT"})),
        ["noise on", "noise mode"]
    );
    assert!(changes(json!({"on": false, "name": ""}), json!({"on": null, "name": null})).is_empty());
    assert_eq!(changes(json!({"on": null}), json!({"on": false})), ["drift on"]);
    assert_eq!(
        changes(json!({"on": true, "mode": "STRICT"}), json!({"on": null, "mode": null})),
        ["drift on", "drift mode"]
    );
    assert_eq!(changes(json!({"seen": "monday"}), json!({"seen": "friday"})), ["noise seen"]);
}

#[test]
fn order_matters_in_a_list_and_not_in_a_set() {
    assert_eq!(changes(json!({"tags": ["a", "b"]}), json!({"tags": ["b", "a"]})), ["noise tags"]);
    assert_eq!(changes(json!({"uris": ["a", "b"]}), json!({"uris": ["b", "a"]})), ["drift uris"]);
    assert_eq!(changes(json!({"uris": ["a", "b"]}), json!({"uris": ["x", "a", "b"]})), ["drift uris[0]"]);
    assert_eq!(changes(json!({"tags": ["a", "b"]}), json!({"tags": ["b", "c"]})), ["drift tags[0]", "drift tags[2]"]);
}

#[test]
fn keyed_blocks_pair_up_and_keep_their_order_where_it_matters() {
    let steps = |entries: &[(&str, &str)]| json!({"steps": entries.iter().map(|(name, value)| json!({"name": name, "value": value})).collect::<Value>()});
    assert_eq!(changes(steps(&[("a", "1"), ("b", "2")]), steps(&[("a", "1"), ("b", "3")])), ["drift steps[1].value"]);
    assert_eq!(
        changes(steps(&[("a", "1"), ("b", "2")]), steps(&[("b", "3"), ("a", "1")])),
        ["drift steps", "drift steps[1].value"]
    );
    assert_eq!(
        changes(steps(&[("a", "1"), ("b", "2")]), steps(&[("x", "0"), ("a", "1"), ("b", "2")])),
        ["drift steps[0]"]
    );
}

#[test]
fn renumbered_priorities_are_noise_and_a_reordering_is_drift() {
    let stored = groups(&[("a", 5), ("b", 9)]);
    assert_eq!(
        changes(stored.clone(), groups(&[("a", 0), ("b", 1)])),
        ["noise group[0].priority", "noise group[1].priority"]
    );
    assert_eq!(
        changes(stored.clone(), groups(&[("a", 1), ("b", 0)])),
        ["drift group[0].priority", "drift group[1].priority"]
    );
    assert_eq!(changes(stored, groups(&[("a", 5), ("b", 10)])), ["drift group[1].priority"]);
    assert_eq!(changes(groups(&[("a", 0), ("b", 0)]), groups(&[("a", 1), ("b", 0)])), ["noise group[0].priority"]);
    let inserted = changes(groups(&[("a", 0), ("b", 1)]), groups(&[("a", 0), ("x", 1), ("b", 2)]));
    assert_eq!(inserted, ["noise group[1].priority", "drift group[2]"]);
    assert_eq!(changes(groups(&[("a", 0), ("", 0)]), groups(&[("a", 0)])), ["noise group[1]"]);
}

#[test]
fn json_text_is_compared_by_meaning() {
    let settings = |text: &str| json!({"settings": text});
    assert_eq!(changes(settings("{\"a\": 1, \"b\": 2}"), settings("{\"b\":2,\"a\":1}")), ["noise settings"]);
    assert_eq!(changes(settings("{\"a\":1}"), settings("{\"a\":1,\"b\":null}")), ["noise settings.b"]);
    assert_eq!(changes(settings("{\"a\":{\"b\":1}}"), settings("{\"a\":{\"b\":\"1\"}}")), ["drift settings.a.b"]);
    assert_eq!(changes(settings("{}"), settings("{\"limit\":0}")), ["drift settings.limit"]);
    assert_eq!(
        changes(settings("{\"n\":9007199254740993}"), settings("{\"n\":9007199254740992}")),
        ["drift settings.n"]
    );
}

#[test]
fn members_that_a_resource_does_not_track_are_noise() {
    let live = json!({"users": ["a", "b"]});
    assert_eq!(changes(json!({"users": ["a"], "track_all": false}), live.clone()), ["noise users"]);
    assert_eq!(changes(json!({"users": ["a"], "track_all": true}), live.clone()), ["drift users[1]"]);
    assert_eq!(changes(json!({"users": ["c"], "track_all": false}), live), ["drift users[0]", "noise users"]);
}

#[test]
fn a_block_is_one_object_in_either_shape_and_an_arm_counts_even_when_empty() {
    let live = json!({"icon": [{"href": "b", "shown": false}]});
    assert_eq!(changes(json!({"icon": [{"href": "a"}]}), live.clone()), ["drift icon[0].href"]);
    assert_eq!(changes(json!({"icon": {"href": "a"}}), live.clone()), ["drift icon.href"]);
    assert_eq!(changes(json!({"icon": []}), live), ["drift icon"]);
    assert_eq!(changes(json!({"icon": []}), json!({"icon": [{"href": null, "shown": false}]})), ["noise icon"]);
    assert_eq!(changes(json!({"done": {"context": null}}), json!({"done": null})), ["drift done"]);
    assert_eq!(changes(json!({"done": null}), json!({"done": {"context": null}})), ["drift done"]);
}

#[test]
fn what_cannot_be_compared_is_listed_and_kept() {
    let sealed = json!({SIGNATURE_KEY: SECRET_SIGNATURE, "ciphertext": "x"});
    let stored = json!({"id": "1", "password": "p", "novel": 1, "mode": sealed, "name": "a", "rows": [{"cell": "a", "pin": "1"}, {"cell": "b", "pin": "2"}]});
    let live = json!({"mode": "LAX", "name": MASK, "rows": [{"cell": "a"}, {"cell": "c"}]});
    let found = compare(&attributes(), &stored, &live);
    let unchecked: Vec<String> = found.unchecked.iter().map(Path::to_string).collect();
    assert_eq!(unchecked, ["password", "novel", "mode", "name", "rows[0].pin", "rows[1].pin"]);
    assert_eq!(take_live(&stored, found.changes.iter()).unwrap()["rows"][1], json!({"cell": "c", "pin": "2"}));
}

#[test]
fn between_two_stored_values_secrets_and_extra_members_count() {
    let found = compare_stored(
        Some(&attributes()),
        &json!({"password": "a", "users": ["a"]}),
        &json!({"password": "b", "users": ["a", "b"]}),
    );
    assert_eq!(found.changes.iter().filter(|change| change.is_drift()).count(), 2);
}

#[test]
fn a_rule_covers_instances_and_ends_on_its_date() {
    let until = jiff::civil::date(2030, 1, 31);
    let rule = IgnoreRule {
        address: "module.*.thing.a".into(),
        path: "group[*].priority".parse().unwrap(),
        reason: None,
        until: Some(until),
    };
    let kind_on = |today, address| {
        let mut found = compare(&attributes(), &groups(&[("a", 5)]), &groups(&[("a", 7)])).changes;
        IgnoreRule::apply_all(std::slice::from_ref(&rule), today, address, &mut found);
        found[0].kind
    };
    assert_eq!(kind_on(until, "module.m[0].thing.a[\"k\"]"), ChangeKind::Ignored);
    assert_eq!(kind_on(until, "module.m.thing.ab"), ChangeKind::Drift);
    assert_eq!(kind_on(until.tomorrow().unwrap(), "module.m.thing.a"), ChangeKind::Drift);
}

fn any_resource() -> impl Strategy<Value = Value> {
    let words = || prop::collection::vec("[a-e]", 0..5);
    let pairs = || prop::collection::btree_map("[a-e]", "[x-z]", 0..4).prop_map(Vec::from_iter).prop_shuffle();
    (words(), words(), pairs(), pairs(), words(), any_value()).prop_map(
        |(tags, uris, steps, labels, rows, settings)| {
            json!({
                "tags": tags, "uris": uris, "labels": labels.into_iter().collect::<Value>(),
                "steps": steps.iter().map(|(name, value)| json!({"name": name, "value": value})).collect::<Value>(),
                "rows": rows.iter().map(|cell| json!({"cell": cell})).collect::<Value>(),
                "settings": encode_embedded(json!({"v": settings})),
            })
        },
    )
}

fn leaves(value: &Value, at: &Path) -> Vec<Path> {
    match value {
        Value::Array(items) => {
            items.iter().enumerate().flat_map(|(index, item)| leaves(item, &at.join(Step::Index(index)))).collect()
        }
        Value::Object(members) => {
            members.iter().flat_map(|(name, item)| leaves(item, &at.join(Step::Name(name.clone())))).collect()
        }
        _ => vec![at.clone()],
    }
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn a_value_has_no_drift_from_itself_or_a_noisy_copy(stored in any_resource()) {
        prop_assert!(compare(&attributes(), &stored, &stored).changes.is_empty());
        let mut noisy = stored.clone();
        noisy["tags"].as_array_mut().unwrap().reverse();
        let settings: Value = serde_json::from_str(stored["settings"].as_str().unwrap()).unwrap();
        noisy["settings"] = format!("{:#}", json!({"absent": null, "v": settings["v"]})).into();
        prop_assert!(!compare(&attributes(), &stored, &noisy).has_drift());
    }

    #[test]
    fn one_changed_leaf_is_always_found(stored in any_resource(), pick: prop::sample::Index) {
        let mut places = leaves(&stored, &Path::default());
        places.extend(leaves(&serde_json::from_str(stored["settings"].as_str().unwrap()).unwrap(), &Path::name("settings")));
        let mut live = stored.clone();
        pick.get(&places).set(&mut live, json!("changed")).unwrap();
        prop_assert!(compare(&attributes(), &stored, &live).has_drift());
    }

    #[test]
    fn taking_the_live_side_ends_all_drift(stored in any_resource(), live in any_resource()) {
        changes(stored, live);
    }
}
