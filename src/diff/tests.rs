use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::value::testing::{any_value, seeded};
use crate::value::{MASK, SECRET_SIGNATURE, SIGNATURE_KEY, Step, encode_embedded};

fn attributes() -> Attributes {
    Attributes::from_toml(
        r#"
        name = "string"
        on = { type = "bool", default = true }
        rooted = { type = "bool", false_is_set = true }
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
        hosts = { type = "set", attributes = { os = { default = "ANY" }, pin = { unread = "secret" } } }
        tiers = { type = "list", attributes = { name = "string", zone = { assigned = true } } }
        lockout = { type = "object", attributes = { on = { type = "bool", default = true } } }
        limits = { type = "map", of = "number" }
        rule = { type = "list", key = "id", subset = true, attributes = { id = "string", priority = { type = "number", rank = true } } }
        [table]
        type = "list"
        attributes.pin = { unread = "secret" }
        attributes.fields = { type = "set", key = "name", subset = true, attributes = { name = "string", value = { assigned = true } } }
        [group]
        type = "set"
        key = "id"
        attributes = { id = "string", priority = { type = "number", rank = true }, profile = { type = "json", subset = true } }
        "#,
    )
}

fn against_live(stored: &Value, live: &Value) -> Comparison {
    compare(Sides::STATE_LIVE, Some(&attributes()), stored, live)
}

/// Each change as `kind path`, after checking that taking the live side leaves no drift.
fn changes(stored: Value, live: Value) -> Vec<String> {
    let found = against_live(&stored, &live);
    let taken = take_right(&stored, found.to_take(Change::is_drift).into_iter()).unwrap();
    assert!(!against_live(&taken, &live).has_drift(), "{taken} still drifts from {live}");
    assert!(found.changes.iter().all(|change| change.is_drift() == change.reason.is_none()));
    found.changes.iter().map(|change| format!("{:?} {}", change.kind, change.path).to_lowercase()).collect()
}

fn groups(entries: &[(&str, i64)]) -> Value {
    json!({"group": entries.iter().map(|(id, priority)| json!({"id": id, "priority": priority, "profile": "{}"})).collect::<Value>()})
}

#[test]
fn false_differs_from_no_value_where_it_is_a_setting() {
    assert_eq!(changes(json!({"rooted": false}), json!({"rooted": null})), ["drift rooted"]);
    assert_eq!(changes(json!({"rooted": null}), json!({"rooted": false})), ["drift rooted"]);
    assert!(changes(json!({"rooted": false}), json!({"rooted": false})).is_empty());
    assert!(changes(json!({"rooted": null}), json!({"rooted": null})).is_empty());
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
    assert_eq!(changes(json!({"lockout": {"on": false}}), json!({"lockout": null})), ["drift lockout"]);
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
    let found = against_live(&stored, &live);
    let unchecked: Vec<String> = found.unchecked.iter().map(Path::to_string).collect();
    assert_eq!(unchecked, ["password", "novel", "mode", "name", "rows[0].pin", "rows[1].pin"]);
    assert_eq!(take_right(&stored, found.changes.iter()).unwrap()["rows"][1], json!({"cell": "c", "pin": "2"}));
}

#[test]
fn json_with_a_hidden_part_is_never_taken_as_a_matter_of_layout() {
    let settings = |key: &str| json!({"settings": encode_embedded(json!({"key": key, "region": "EU"}))});
    let found = against_live(&settings("stored-secret"), &settings(MASK));
    assert!(found.changes.is_empty() && found.unchecked == ["settings.key".parse().unwrap()]);
}

#[test]
fn between_two_stored_values_secrets_and_extra_members_count() {
    let found = compare(
        Sides::PLAN_STATE,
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
        let mut found = against_live(&groups(&[("a", 5)]), &groups(&[("a", 7)])).changes;
        IgnoreRule::apply_all(std::slice::from_ref(&rule), today, address, &mut found);
        found[0].kind
    };
    assert_eq!(kind_on(until, "module.m[0].thing.a[\"k\"]"), ChangeKind::Ignored);
    assert_eq!(kind_on(until, "module.m.thing.ab"), ChangeKind::Drift);
    assert_eq!(kind_on(until.tomorrow().unwrap(), "module.m.thing.a"), ChangeKind::Drift);
}

#[test]
fn a_priority_is_excused_only_as_a_whole_number_in_its_old_order() {
    let with = |a: Value, b: Value| json!({"group": [{"id": "a", "priority": a}, {"id": "b", "priority": b}]});
    let huge: Value = serde_json::from_str("99999999999999999999").unwrap();
    for (stored, live) in [
        (with(json!(1), json!("2")), with(json!(1), json!(0))),
        (with(json!(1), huge), with(json!(1), json!(0))),
        (with(json!(1), json!(2)), with(json!(1), json!(null))),
        (with(json!(1), json!(2)), with(json!(1), json!(1))),
        (with(json!(i64::MIN), json!(2)), with(json!(i64::MIN), json!(i64::MAX))),
    ] {
        assert_eq!(changes(stored, live), ["drift group[1].priority"]);
    }
}

#[test]
fn a_block_of_defaults_or_secrets_is_no_phantom_and_a_key_set_to_zero_is_a_key() {
    let none = json!({"hosts": []});
    assert_eq!(changes(json!({"hosts": [{"os": "ANY", "pin": ""}]}), none.clone()), ["drift hosts[0]"]);
    assert_eq!(changes(json!({"hosts": [{"os": "", "pin": "1"}]}), none.clone()), ["drift hosts[0]"]);
    assert_eq!(changes(json!({"hosts": [{"os": "", "pin": ""}]}), none), ["noise hosts[0]"]);
    assert_eq!(changes(json!({"limits": {"tries": 0}}), json!({"limits": null})), ["drift limits.tries"]);
}

#[test]
fn text_that_only_looks_masked_is_still_compared() {
    let name = |text: &str| json!({"name": text});
    assert_eq!(changes(name("Apollo"), name("Apollo (secret)")), ["drift name"]);
    assert_eq!(changes(name("Apollo (secret)"), name("Gemini")), ["drift name"]);
    assert_eq!(changes(name("a=hunter22&b=1"), name("a=(secret)&b=2")), ["drift name"]);
    let hidden = against_live(&name("a=hunter22&b=1"), &name("a=(secret)&b=1"));
    assert_eq!((hidden.changes, hidden.unchecked), (vec![], vec![Path::name("name")]));
}

#[test]
fn a_new_order_can_be_taken_with_repeated_keys_and_with_changes_inside() {
    let step = |name: &str, value: &str| json!({"name": name, "value": value});
    let (one, two, unnamed) = (step("a", "1"), step("a", "2"), step("", "3"));
    assert_eq!(changes(json!({"steps": [one, two, unnamed]}), json!({"steps": [two, unnamed, one]})), ["drift steps"]);
    let tier = |name: &str, zone: &str| json!({"name": name, "zone": zone});
    assert_eq!(
        changes(json!({"tiers": [tier("a", "x"), tier("b", "x")]}), json!({"tiers": [tier("b", "y"), tier("a", "x")]})),
        ["drift tiers", "drift tiers[1].zone"]
    );
}

#[test]
fn a_member_that_the_tenant_repeats_is_added_once() {
    assert_eq!(changes(json!({"tags": []}), json!({"tags": ["a", "a"]})), ["drift tags[0]", "noise tags[1]"]);
}

#[test]
fn a_new_block_is_taken_with_the_priorities_that_it_shifted() {
    let found = changes(groups(&[("a", 5), ("b", 9)]), groups(&[("a", 0), ("b", 1), ("x", 2)]));
    assert_eq!(found, ["noise group[0].priority", "noise group[1].priority", "drift group[2]"]);
}

fn found(sides: Sides, left: Value, right: Value) -> Vec<String> {
    let comparison = compare(sides, Some(&attributes()), &left, &right);
    let change = |change: &Change| format!("{}: {}", change.path, change.reason.as_deref().unwrap_or("drift"));
    let unchecked = comparison.unchecked.iter().map(|path| format!("{path}: unchecked"));
    comparison.changes.iter().map(change).chain(unchecked).collect()
}

#[test]
fn code_is_compared_only_where_it_sets_a_value() {
    let live = json!({"name": "a", "mode": "LAX", "tags": ["x", "y"], "tiers": [{"name": "t", "zone": "z"}]});
    let code = json!({"name": null, "tags": ["y", "x"], "password": "p", "tiers": [{"name": "t", "zone": ""}]});
    assert_eq!(
        found(Sides::CODE_LIVE, code, live.clone()),
        ["tiers[0].zone: not set in the code, so the service chose it", "password: unchecked"]
    );
    assert_eq!(found(Sides::CODE_LIVE, json!({"mode": "STRICT"}), live), ["mode: drift"]);
}

#[test]
fn two_states_differ_in_the_same_places_either_way_round() {
    let sealed = json!({SIGNATURE_KEY: SECRET_SIGNATURE, "ciphertext": "x"});
    let one = json!({"password": "p", "tiers": [{"name": "t", "zone": ""}]});
    let other = json!({"password": sealed, "tiers": [{"name": "t", "zone": "z"}], "name": "only here"});
    let expected = ["tiers[0].zone: drift", "name: drift", "password: unchecked"];
    assert_eq!(found(Sides::STATE_OTHER, one.clone(), other.clone()), expected);
    assert_eq!(found(Sides::STATE_OTHER, other, one), expected);
}

#[test]
fn against_a_snapshot_every_member_counts_and_what_either_side_lacks_is_unchecked() {
    let (live, snapshot) = (json!({"users": ["a"], "name": "n"}), json!({"users": ["a", "b"], "mode": "LAX"}));
    assert_eq!(
        found(Sides::LIVE_SNAPSHOT, live, snapshot.clone()),
        ["users[1]: drift", "name: unchecked", "mode: unchecked"]
    );
    assert!(found(Sides::STATE_SNAPSHOT, json!({"users": ["a"]}), snapshot)[0].contains("only in the snapshot"));
}

/// A plugin's table as the state declares it. Every third row also declares a field that the server fills in anyway.
fn declared_table(users: &[usize]) -> Value {
    let row = |user: &usize| {
        let mut fields = vec![json!({"name": "User", "value": format!("u{user}")})];
        fields.extend(user.is_multiple_of(3).then(|| json!({"name": "Locked", "value": "no"})));
        json!({"fields": fields, "pin": format!("secret{user}")})
    };
    json!({"table": users.iter().map(row).collect::<Value>()})
}

fn live_table(users: &[usize]) -> Value {
    let row = |user: &usize| json!({"fields": [{"name": "User", "value": format!("u{user}")}, {"name": "Locked", "value": "no"}, {"name": "Serial", "value": format!("s{user}")}]});
    json!({"table": users.iter().map(row).collect::<Value>()})
}

fn table_drift(stored: &[usize], live: &[usize]) -> Vec<String> {
    let mut found = changes(declared_table(stored), live_table(live));
    found.retain(|change| change.starts_with("drift"));
    found
}

#[test]
fn a_row_inserted_or_removed_anywhere_is_one_change() {
    let users: Vec<usize> = (0..200).collect();
    for at in [0, 1, 99, 200] {
        let inserted = [&users[..at], &[1000], &users[at..]].concat();
        assert_eq!(table_drift(&users, &inserted), [format!("drift table[{at}]")]);
        assert_eq!(table_drift(&inserted, &users), [format!("drift table[{at}]")]);
    }
    let shifted = [&[1000], &users[..199]].concat();
    assert_eq!(table_drift(&users, &shifted), ["drift table[0]", "drift table[199]"]);
}

#[test]
fn a_moved_row_is_reported_by_position_and_keeps_its_secret() {
    let users: Vec<usize> = (0..200).map(|user| user * 3).collect();
    let (stored, live) = (declared_table(&users), live_table(&[&users[1..], &users[..1]].concat()));
    let comparison = against_live(&stored, &live);
    let [moved] = comparison.to_take(Change::is_drift)[..] else { panic!("{:?}", comparison.changes) };
    assert_eq!((&moved.left, &moved.right), (&json!("moved from [0]"), &json!("moved to [199]")));
    assert_eq!(take_right(&stored, [moved].into_iter()).unwrap()["table"][199]["pin"], "secret0");
}

#[test]
fn aligning_never_makes_drift_out_of_noise() {
    let tiers = |zones: [&str; 3]| json!({"tiers": zones.map(|zone| json!({"name": "t", "zone": zone}))});
    assert_eq!(changes(tiers(["", "", "x"]), tiers(["x", "y", "x"])), ["noise tiers[0].zone", "noise tiers[1].zone"]);
    assert_eq!(changes(tiers(["", "x", ""]), tiers(["x", "x", "y"])), ["noise tiers[0].zone", "noise tiers[2].zone"]);
}

#[test]
fn a_taken_scalar_keeps_its_stored_type() {
    let stored = json!({"on": "false", "name": 5});
    let comparison = against_live(&stored, &json!({"on": true, "name": "6"}));
    assert_eq!(take_right(&stored, comparison.changes.iter()).unwrap(), json!({"on": "true", "name": 6}));
}

fn any_resource() -> impl Strategy<Value = Value> {
    let words = || prop::collection::vec("[a-e]", 0..5);
    let pairs = || prop::collection::btree_map("[a-e]", "[x-z]", 0..4).prop_map(Vec::from_iter).prop_shuffle();
    let steps = prop::collection::vec(("[a-c]?", "[x-z]"), 0..5);
    (words(), words(), steps, pairs(), words(), any_value()).prop_map(|(tags, uris, steps, labels, rows, settings)| {
        json!({
            "tags": tags, "uris": uris, "labels": labels.into_iter().collect::<Value>(),
            "steps": steps.iter().map(|(name, value)| json!({"name": name, "value": value})).collect::<Value>(),
            "rows": rows.iter().map(|cell| json!({"cell": cell})).collect::<Value>(),
            "settings": encode_embedded(json!({"v": settings})),
        })
    })
}

/// Ranked blocks, as a set that is owned whole and as a list that tracks only what it names.
fn any_ranked() -> impl Strategy<Value = Value> {
    let blocks = || {
        let entries = prop::collection::btree_map("[a-e]", 0..5, 0..5).prop_map(Vec::from_iter).prop_shuffle();
        entries.prop_map(|all| all.iter().map(|(id, rank)| json!({"id": id, "priority": rank})).collect::<Value>())
    };
    (blocks(), blocks()).prop_map(|(group, rule)| json!({"group": group, "rule": rule}))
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
        prop_assert!(against_live( &stored, &stored).changes.is_empty());
        let mut noisy = stored.clone();
        noisy["tags"].as_array_mut().unwrap().reverse();
        let settings: Value = serde_json::from_str(stored["settings"].as_str().unwrap()).unwrap();
        noisy["settings"] = format!("{:#}", json!({"absent": null, "v": settings["v"]})).into();
        prop_assert!(!against_live( &stored, &noisy).has_drift());
    }

    #[test]
    fn one_changed_leaf_is_always_found(stored in any_resource(), pick: prop::sample::Index) {
        let mut places = leaves(&stored, &Path::default());
        places.extend(leaves(&serde_json::from_str(stored["settings"].as_str().unwrap()).unwrap(), &Path::name("settings")));
        let mut live = stored.clone();
        pick.get(&places).set(&mut live, json!("changed")).unwrap();
        prop_assert!(against_live( &stored, &live).has_drift());
    }

    #[test]
    fn taking_the_live_side_ends_all_drift(stored in any_resource(), live in any_resource()) {
        changes(stored, live);
    }

    #[test]
    fn taking_the_live_side_of_ranked_blocks_ends_all_drift(stored in any_ranked(), live in any_ranked()) {
        changes(stored, live);
    }
}
