//! Causes, remedies and refusals. `tests/real_tools/explain.rs` checks the same against plans that the tools made.

use serde_json::json;

use super::testing::{LATER, TestPlan, block};
use super::*;

use crate::inspect::testing::okta;

mod agreement;
mod causes;
mod dangers;

fn verdicts(explanation: &Explanation) -> Vec<(&str, Cause, Option<&str>)> {
    explanation.changes.iter().map(|change| (change.address.as_str(), change.cause, change.root.as_deref())).collect()
}

impl Explanation {
    fn get(&self, address: &str) -> Option<&Explained> {
        self.changes.iter().find(|change| change.address == address)
    }
}

fn only(built: TestPlan) -> Explained {
    let [change] = <[Explained; 1]>::try_from(built.explain().changes).unwrap();
    change
}

fn fixes(change: &Explained) -> Vec<&Fix> {
    change.remedies.iter().filter_map(|remedy| remedy.fix.as_ref()).collect()
}

fn ignored(change: &Explained) -> Vec<&str> {
    let paths = fixes(change)
        .into_iter()
        .filter_map(|fix| if let Fix::IgnoreChanges { paths } = fix { Some(paths) } else { None });
    paths.flatten().map(|path| path.hcl.as_str()).collect()
}

#[test]
fn what_is_no_plan_is_named() {
    let refusal = |bytes: &[u8]| Plan::read(bytes).unwrap_err().to_string();
    for (text, expected) in [
        ("", "empty"),
        ("PK\u{3}\u{4}", "binary plan"),
        ("{\"@level\":\"info\"}\n{\"@level\":\"info\"}\n", "event stream"),
        ("{\"version\":4,\"lineage\":\"l\"}", "a state, not a plan"),
        ("{\"format_version\":\"1.0\",\"values\":{}}", "given no plan file"),
        ("{\"format_version\":\"2.0\",\"errored\":false}", "format is 2.0"),
        ("Terraform will perform", "printed for people"),
        ("{\"format_version\":\"1.2\",\"resource_changes\":[", "cut short"),
    ] {
        assert!(refusal(text.as_bytes()).contains(expected), "{}", refusal(text.as_bytes()));
    }
    assert!(!refusal(br#"{"format_version":"1.2","errored":"hunter2"}"#).contains("hunter2"));
    let deep = format!(
        r#"{{"format_version":"1.2","errored":false,"variables":{{"a":{{"value":{}{}}}}}}}"#,
        "[".repeat(200),
        "]".repeat(200)
    );
    assert!(refusal(deep.as_bytes()).contains("128 levels"));
}

#[test]
fn a_plan_redirected_by_powershell_reads_the_same() {
    let text = format!("\u{feff}{:#}", TestPlan::new().create("a_b.c", json!({})).0).replace('\n', "\r\n");
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        assert_eq!(Plan::read(bytes).unwrap().pending().count(), 1);
    }
}

#[test]
fn order_and_layout_are_noise_but_a_changed_value_is_not() {
    let cause = |before: Value, after: Value| {
        only(TestPlan::new().update("a_b.c", json!({"x": before, "out": 1}), json!({"x": after, "out": LATER}))).cause
    };
    assert_eq!(cause(json!(["a", "b"]), json!(["b", "a"])), Cause::Noise);
    assert_eq!(cause(json!(r#"{"a":1,"b":2}"#), json!(r#"{ "b": 2, "a": 1 }"#)), Cause::Noise);
    assert_eq!(cause(json!([]), json!(null)), Cause::Noise);
    assert_eq!(cause(json!(["a", "b", "b"]), json!(["b", "a", "a"])), Cause::ChangedValue);
    assert_eq!(cause(json!(r#"{"a":"x y"}"#), json!(r#"{"a":"xy"}"#)), Cause::ChangedValue);
    assert_eq!(cause(json!("a"), json!(null)), Cause::NotConfigured);
    assert_eq!(cause(json!(true), json!(false)), Cause::ChangedValue);
    assert_eq!(cause(json!(false), json!(null)), Cause::Noise);
    assert_eq!(cause(json!(null), json!(false)), Cause::ChangedValue);
    assert_eq!(cause(json!("{}"), json!(r#"{"a":false}"#)), Cause::ChangedValue);
    assert_eq!(cause(json!(r#"{"a":false}"#), json!("{}")), Cause::NotConfigured);
}

#[test]
fn assigned_priorities_and_a_phantom_block_are_noise_but_a_lost_group_is_not() {
    let group = |id: &str, priority: Value| json!({"id": id, "priority": priority, "profile": "{}"});
    let before = json!({"app_id": "0oa", "group": [group("a", json!(1)), group("b", json!(0))]});
    let plan = |groups: Value| {
        TestPlan::new().update(
            "okta_app_group_assignments.c",
            before.clone(),
            json!({"app_id": "0oa", "group": groups}),
        )
    };
    let looping = plan(json!([group("", json!(1)), group("a", json!(null)), group("b", json!(null))]));
    assert_eq!(pinnable(&looping.plan().changes[0])["group"].as_array().unwrap().len(), 2);
    let looping = only(looping);
    assert_eq!((looping.cause, ignored(&looping)), (Cause::Noise, vec!["group"]));
    assert!(looping.remedies.iter().any(|remedy| remedy.kind == RemedyKind::ProviderUpgrade));
    assert_eq!(only(plan(json!([group("", json!(0)), group("a", json!(null))]))).cause, Cause::ChangedValue);
    // An unknown ID is no phantom, and sorts last whichever block it stands for.
    let waiting = only(plan(json!([group("b", json!(0)), group(LATER, json!(1))])));
    assert!(waiting.differences.iter().all(|it| it.kind != DifferenceKind::Change), "{:?}", waiting.differences);
}

#[test]
fn drift_is_the_cause_only_where_the_configuration_agrees_with_the_state() {
    let (stored, live) = (json!({"name": "old", "size": 1}), json!({"name": "console", "size": 1}));
    let explain = |planned| {
        only(TestPlan::new().update("a_b.c", live.clone(), planned).drift("a_b.c", stored.clone(), live.clone()))
    };
    let reverting = explain(stored.clone());
    let [difference] = &reverting.differences[..] else { panic!() };
    assert_eq!([&difference.state, &difference.live, &difference.planned], ["old", "console", "old"]);
    assert_eq!(
        (reverting.cause, fixes(&reverting)[0]),
        (Cause::Drift, &Fix::KeepLive { attributes: vec!["name".into()], paths: vec![Path::name("name")] })
    );
    assert_eq!(explain(json!({"name": "new", "size": 1})).cause, Cause::ChangedValue);
    let both = explain(json!({"name": "old", "size": 2}));
    assert!(both.cause == Cause::ChangedValue && both.why.contains("also undo a change to `name`"), "{}", both.why);
    assert_eq!(
        only(TestPlan::new().create("a_b.c", stored.clone()).drift("a_b.c", stored, json!(null))).cause,
        Cause::Drift
    );
}

/// An update in place, and a replacement that `keepers.id` forces.
fn with_follower() -> TestPlan {
    TestPlan::new().update("a_b.root", json!({"note": "a", "out": 1}), json!({"note": "b", "out": LATER})).replace(
        "a_b.follower",
        "keepers",
        json!({"id": "1", "keepers": {"id": "x", "role": "r"}}),
        json!({"id": LATER, "keepers": {"id": LATER, "role": "r"}}),
    )
}

#[test]
fn an_unknown_value_is_traced_through_a_module_and_its_depends_on() {
    let built = with_follower()
        .update("a_b.unrelated", json!({"n": 1}), json!({"n": 2}))
        .read("module.find.data.a_b.it", "dependency_pending", json!({"id": LATER}))
        .configuration(json!({
            "resources": [block("a_b.follower", "keepers", &["module.find.id", "module.find"])],
            "module_calls": {"find": {"depends_on": ["a_b.root"], "module": {
                "outputs": {"id": {"expression": {"references": ["data.a_b.it.id", "data.a_b.it"]}}}}}}}));
    let explanation = built.explain();
    let follower = explanation.get("a_b.follower").unwrap();
    assert_eq!((follower.cause, follower.root.as_deref()), (Cause::UnknownValue, Some("a_b.root")));
    assert_eq!(follower.chain[0].through, ["module.find.id"]);
    assert_eq!(
        follower.chain[1].to_string(),
        "a_b.root is updated in place for `note` (through depends_on of module.find)"
    );
    assert!(follower.remedies[0].text.contains("-target='a_b.root'"));
    assert_eq!((ignored(follower), fixes(follower)[1]), (vec!["keepers"], &Fix::PreventDestroy));
    assert!(follower.differences.iter().any(|it| it.path.to_string() == "keepers.id" && it.planned == UNKNOWN));
}

#[test]
fn past_a_local_the_link_is_inferred_and_said_to_be() {
    let built = with_follower()
        .update("a_b.waited_for", json!({"n": 1, "out": 1}), json!({"n": 2, "out": LATER}))
        .depends_on("a_b.follower", &["a_b.root", "a_b.waited_for"])
        .relevant("a_b.root", "out")
        .configuration(json!({"resources": [block("a_b.follower", "keepers", &["local.id"])]}));
    let explanation = built.explain();
    let [link] = &explanation.get("a_b.follower").unwrap().chain[..] else { panic!() };
    assert_eq!(link.to_string(), "a_b.root is updated in place for `note` (through local.id; inferred)");
}

#[test]
fn each_instance_follows_its_own_key_to_the_start_of_the_chain() {
    let mut built = TestPlan::new().configuration(json!({"resources": [
        block("a_b.middle", "x", &["a_b.first", "each.key"]), block("a_b.last", "x", &["a_b.middle", "each.key"])]}));
    for key in ["[\"a\"]", "[\"b\"]"] {
        built =
            built.replace(&format!("a_b.first{key}"), "x", json!({"id": "1", "x": 1}), json!({"id": LATER, "x": 2}));
        for name in ["middle", "last"] {
            built = built.replace(
                &format!("a_b.{name}{key}"),
                "x",
                json!({"id": "2", "x": "1"}),
                json!({"id": LATER, "x": LATER}),
            );
        }
    }
    let explanation = built.explain();
    let last = explanation.get("a_b.last[\"b\"]").unwrap();
    assert_eq!((last.root.as_deref(), last.chain.len()), (Some("a_b.first[\"b\"]"), 2));
    assert_eq!(fixes(last), [&Fix::PreventDestroy], "the value really changes, so ignoring it would be wrong");
}

#[test]
fn an_inferred_link_prefers_the_instance_with_the_same_key() {
    let roots = (0..30).fold(TestPlan::new(), |built, key| {
        built.update(&format!("module.m[{key}].a_b.root"), json!({"n": 1, "out": 1}), json!({"n": 2, "out": LATER}))
    });
    let explanation = roots
        .replace("a_b.c[25]", "x", json!({"x": 1}), json!({"x": LATER}))
        .depends_on("a_b.c[25]", &["module.m.a_b.root"])
        .configuration(json!({"resources": [block("a_b.c", "x", &["local.outs", "count.index"])]}))
        .explain();
    assert_eq!(explanation.get("a_b.c[25]").unwrap().root.as_deref(), Some("module.m[25].a_b.root"));
}

#[test]
fn a_known_change_makes_a_replacement_real_whatever_is_unknown() {
    let (before, after) =
        (json!({"keepers": {"id": "x", "role": "a"}}), json!({"keepers": {"id": LATER, "role": "b"}}));
    assert_eq!(only(TestPlan::new().replace("a_b.c", "keepers", before, after)).cause, Cause::ChangedValue);
    let (before, after) = (json!({"parent": "x", "note": "a"}), json!({"parent": LATER, "note": "b"}));
    let unexplained = only(TestPlan::new().replace("a_b.c", "parent", before, after));
    assert_eq!((unexplained.cause, unexplained.root), (Cause::UnknownValue, None));
}

#[test]
fn renames_pair_by_value_then_by_key_and_never_by_guess() {
    let (old, new) = (
        |name: &str| json!({"id": "1", "name": name, "note": ""}),
        |name: &str| json!({"id": LATER, "name": name, "note": null}),
    );
    let explanation = TestPlan::new()
        .delete("a_b.old", old("ops"))
        .create("a_b.new", new("ops"))
        .delete("a_b.gone", old("retired"))
        .create("a_b.fresh", new("finance"))
        .delete("a_b.x[0]", old("same"))
        .delete("a_b.x[1]", old("same"))
        .create("a_b.y[1]", new("same"))
        .delete("a_b.p", old("twin"))
        .delete("a_b.q", old("twin"))
        .create("a_b.r", new("twin"))
        .delete("okta_group.old", json!({"name": "Ops", "description": "a"}))
        .create("okta_group.new", json!({"name": "Ops", "description": "b"}))
        .explain();
    let mut renamed: Vec<_> =
        verdicts(&explanation).into_iter().filter_map(|(address, _, root)| Some((address, root?))).collect();
    renamed.retain(|(address, _)| explanation.get(address).unwrap().action == Action::Delete);
    renamed.sort_unstable();
    assert_eq!(renamed, [("a_b.old", "a_b.new"), ("a_b.x[1]", "a_b.y[1]"), ("okta_group.old", "okta_group.new")]);
}

#[test]
fn the_child_of_a_new_parent_is_no_rename() {
    let explanation = TestPlan::new()
        .delete("a_role.old", json!({"parent": "1", "kind": "admin"}))
        .create("a_role.new", json!({"parent": LATER, "kind": "admin"}))
        .create("a_b.parent", json!({"id": LATER}))
        .configuration(json!({"resources": [block("a_role.new", "parent", &["a_b.parent.id"])]}))
        .explain();
    assert_eq!(verdicts(&explanation)[..2], [("a_role.old", Cause::Removed, None), ("a_role.new", Cause::Added, None)]);
}

#[test]
fn warnings_come_first_and_name_what_goes_with_a_parent() {
    let child = json!({"id": "scp1", "auth_server_id": "aus1", "name": "read"});
    let explanation = TestPlan::new()
        .update("okta_group.calm", json!({"name": "a"}), json!({"name": "b"}))
        .change("okta_auth_server_scope.read", &["no-op"], child.clone(), child)
        .replace("okta_auth_server.api", "name", json!({"id": "aus1", "name": "a"}), json!({"id": LATER, "name": "b"}))
        .change("okta_auth_server.kept", &["forget"], json!({"id": "aus2"}), json!(null))
        .explain();
    let [first, calm, forgotten] = &explanation.changes[..] else { panic!() };
    let last = first.warnings.last().unwrap();
    assert!(last.message.contains("okta_auth_server_scope.read, which this plan does not make again"), "{last:?}");
    assert!(calm.warnings.is_empty() && forgotten.warnings.is_empty());
}

#[test]
fn another_providers_type_of_the_same_name_gets_none_of_the_catalogs_warnings() {
    let warnings = |source: &str| {
        let plan = TestPlan::new().delete("okta_app_oauth.a", json!({"id": "0oa1"}));
        only(plan.with("/provider_name", source.into())).warnings.len()
    };
    assert!(warnings("registry.terraform.io/okta/okta") > 0);
    assert_eq!(warnings("registry.terraform.io/someone/okta"), 0);
}

#[test]
fn no_secret_survives_by_mark_name_variable_or_key() {
    let side = |n: u8| json!({"marked": format!(r#"{{"inner-key-{n}":{n}}}"#), "api_token": format!("named-{n}"), "copy": format!("is from-variable {n}")});
    let mut built =
        TestPlan::new().update("a_b.c", side(1), side(2)).with("/change/after_sensitive", json!({"marked": true}));
    built.0["variables"] = json!({"plain": {"value": "from-variable"}});
    let change = only(built.configuration(json!({"variables": {"plain": {"sensitive": true}}})));
    let shown = serde_json::to_string(&change).unwrap();
    assert_eq!(change.cause, Cause::ChangedValue);
    assert!(!["inner-key", "named-", "from-variable"].iter().any(|secret| shown.contains(secret)), "{shown}");
}

#[test]
fn an_ignored_path_goes_only_as_deep_as_it_would_work() {
    let inner = json!({"attributes": {"x": {"type": "string", "optional": true}}});
    let schema = json!({
        "attributes": {"map": {"type": ["map", "string"]}, "object": {"type": ["object", {"x": "string"}]}, "any": {"type": "dynamic"},
            "list": {"type": ["list", "string"]}, "json": {"type": "string"}, "made": {"type": "string", "computed": true}},
        "block_types": {"blocks": {"nesting_mode": "list", "block": inner}, "set": {"nesting_mode": "set", "block": inner}}});
    let one = json!({"map": {}, "object": {"x": "a"}, "any": {"x": 1}, "list": ["a", "b"], "json": "{\"x\":1}", "blocks": [{"x": "a"}], "set": [{"x": "a"}]});
    let mut other = one.clone();
    other["list"] = json!(["a"]);
    let nearest = |types: AttributeTypes, pattern: &str| {
        let paths = types.ignorable(&pattern.parse().unwrap(), &[&one, &other], |_| false)?;
        Ok::<_, String>(
            paths
                .iter()
                .map(|it| format!("{}{}", it.hcl, if it.also_hides.is_some() { "+" } else { "" }))
                .collect::<Vec<_>>()
                .join(" "),
        )
    };
    let schema = serde_json::from_value(json!({"block": schema})).unwrap();
    let known = AttributeTypes::of(None, Some(&schema));
    for (pattern, expected) in [
        ("map.key", "map[\"key\"]"),
        ("map[\"${a}\"]", "map[\"$${a}\"]"),
        ("object[\"x\"]", "object.x"),
        ("any.x", "any+"),
        ("list[0]", "list[0]"),
        ("list[1]", "list+"),
        ("json.x", "json+"),
        ("blocks[0].x", "blocks[0].x"),
        ("blocks[*].x", "blocks+"),
        ("set[0].x", "set+"),
        ("*[*].x", "blocks+ set+"),
    ] {
        assert_eq!(nearest(known, pattern).as_deref(), Ok(expected), "{pattern}");
    }
    assert!(nearest(known, "made").unwrap_err().contains("would do nothing"));
    assert!(nearest(known, "typo").unwrap_err().contains("no attribute"));
    assert_eq!(nearest(AttributeTypes::default(), "map.key").as_deref(), Ok("map+"));
    let rule = AttributeTypes::of(crate::catalog::find("okta_app_group_assignments"), None);
    let paths = rule.ignorable(&"group[0].priority".parse().unwrap(), &[&json!({"group": [{}]})], |_| true).unwrap();
    assert!(paths[0].also_hides.as_ref().unwrap().contains("needs the provider's schema"));
}

const OPS: &str = "00g1aaaaaaaaaaaaaaaa";

fn live_group(id: &str, name: &str) -> Value {
    json!({"id": id, "type": "OKTA_GROUP", "profile": {"name": name, "description": "live"}})
}

#[test]
fn the_tenant_says_whether_a_tainted_object_is_as_planned() {
    let before = json!({"id": OPS, "name": "Ops", "description": "live"});
    let verdict = |description: &str, tenant: Value| {
        let built = TestPlan::new().tainted(
            "okta_group.ops",
            before.clone(),
            json!({"id": LATER, "name": "Ops", "description": description}),
        );
        let change = built.explain_with(&[("okta_group.ops", before.clone())], tenant).changes.remove(0);
        change.evidence.as_ref().map(|it| (it.verdict, it.from_tenant, fixes(&change).len())).unwrap()
    };
    let tenant = json!({format!("/groups/{OPS}"): live_group(OPS, "Ops")});
    assert_eq!(verdict("live", tenant.clone()), (Verdict::Needless, true, 1));
    assert_eq!(verdict("other", tenant), (Verdict::Needed, true, 2));
    assert_eq!(verdict("live", json!({})), (Verdict::Needed, true, 0));
    assert_eq!(verdict("live", json!({format!("/groups/{OPS}"): 403})), (Verdict::Needless, false, 1));
}

#[test]
fn a_create_whose_object_exists_is_imported_or_rebound() {
    let built = TestPlan::new().create("okta_group.ops", json!({"id": LATER, "name": "ops"}));
    let tenant = json!({format!("/groups/{OPS}"): live_group(OPS, "Ops")});
    let explain = |stored: &[(&str, Value)]| built.explain_with(stored, tenant.clone()).changes.remove(0);
    let orphan = explain(&[]);
    assert_eq!((fixes(&orphan), orphan.warnings.len()), (vec![&Fix::Import { import_id: OPS.into() }], 1));
    assert_eq!(fixes(&explain(&[("okta_group.ops", json!({"id": "00gold"}))])), [&Fix::Rebind { id: OPS.into() }]);
    assert_eq!(explain(&[("okta_group.owner", json!({"id": OPS}))]).evidence, None);
}

#[test]
fn the_only_object_of_its_kind_is_found_without_a_name() {
    let built = TestPlan::new().create("okta_theme.it", json!({"id": LATER, "brand_id": "bnd1"}));
    let tenant = json!({"/brands/bnd1/themes/thd2": {"id": "thd2"}});
    let explain = |stored: &[(&str, Value)]| built.explain_with(stored, tenant.clone()).changes.remove(0);
    assert_eq!(fixes(&explain(&[])), [&Fix::Import { import_id: "bnd1/thd2".into() }]);
    let lost = explain(&[("okta_theme.it", json!({"id": "thd1", "brand_id": "bnd1"}))]);
    assert_eq!((fixes(&lost), lost.warnings.len()), (vec![&Fix::Rebind { id: "thd2".into() }], 0));
}

#[test]
fn a_lost_child_is_found_under_what_replaced_its_parent() {
    let stored =
        [("okta_auth_server.api", okta::server(1, "api")), ("okta_auth_server_scope.s", okta::scope(1, 1, "read"))];
    let built = TestPlan::new()
        .create("okta_auth_server_scope.s", json!({"id": LATER, "auth_server_id": LATER, "name": "read"}))
        .drift("okta_auth_server_scope.s", stored[1].1.clone(), Value::Null);
    let tenant = [okta::live_server(2, "api"), okta::live_scope(2, 2, "read")].into_iter().collect();
    let child = built.explain_with(&stored, tenant).changes.remove(0);
    assert_eq!(fixes(&child), [&Fix::Rebind { id: okta::id("scp", 2) }]);
    assert!(child.warnings.is_empty(), "under a parent that is created too, the create would succeed");
}

#[test]
fn a_rename_goes_by_the_same_natural_key_as_a_lost_object() {
    let explanation = TestPlan::new()
        .delete("okta_group.old", json!({"name": "Ops", "description": "a"}))
        .create("okta_group.new", json!({"name": "OPS", "description": "b"}))
        .delete("okta_theme.old", json!({"brand_id": "b1", "primary_color_hex": "#000"}))
        .create("okta_theme.new", json!({"brand_id": "b1", "primary_color_hex": "#fff"}))
        .create("okta_theme.other", json!({"brand_id": "b2", "primary_color_hex": "#fff"}))
        .explain();
    let root = |address| explanation.get(address).unwrap().root.as_deref();
    let roots = ["okta_group.old", "okta_theme.old", "okta_theme.other"].map(root);
    assert_eq!(roots, [Some("okta_group.new"), Some("okta_theme.new"), None]);
}

#[test]
fn the_tenant_says_whether_a_deferred_lookup_will_find_the_same_id() {
    let role = json!({"id": "gra1", "group_id": OPS, "role_type": "READ_ONLY_ADMIN"});
    let built = TestPlan::new()
        .update("a_b.root", json!({"note": "a"}), json!({"note": "b"}))
        .read("data.okta_group.found", "dependency_pending", json!({"id": LATER, "name": "Ops"}))
        .replace(
            "okta_group_role.r",
            "group_id",
            role.clone(),
            json!({"id": LATER, "group_id": LATER, "role_type": "READ_ONLY_ADMIN"}),
        )
        .configuration(json!({"resources": [block("okta_group_role.r", "group_id", &["data.okta_group.found.id"]),
            {"address": "data.okta_group.found", "depends_on": ["a_b.root"]}]}));
    let stored = [("okta_group_role.r", role), ("okta_group.found", json!({"id": OPS, "name": "Ops"}))];
    let explain = |named_ops: &str| {
        let tenant = json!({format!("/groups/{named_ops}"): live_group(named_ops, "Ops"),
            format!("/groups/{OPS}/roles/gra1"): {"id": "gra1", "type": "READ_ONLY_ADMIN"}});
        let change = built.explain_with(&stored, tenant).get("okta_group_role.r").unwrap().clone();
        (change.evidence.as_ref().map(|it| (it.verdict, it.from_tenant)), ignored(&change).len())
    };
    assert_eq!(explain(OPS), (Some((Verdict::Needless, true)), 1));
    assert_eq!(explain("00g2bbbbbbbbbbbbbbbb"), (Some((Verdict::Needed, true)), 0));
}
