//! The questions that come before `changed_value`, and the plan's own facts.

use super::*;
use crate::inspect::testing::state_of;

const MEMBERS: &str = "okta_group_memberships.ops";

fn members(users: &[&str]) -> Value {
    json!({"id": OPS, "group_id": OPS, "users": users, "track_all_users": false})
}

fn live_members(users: &[&str]) -> Value {
    json!({format!("/groups/{OPS}/users"): users.iter().map(|id| json!({"id": id})).collect::<Value>()})
}

/// The cause of an update, and what filling it in would store.
fn judged(address: &str, before: Value, after: Value, tenant: Value) -> (Cause, Option<Value>) {
    let built = TestPlan::new().update(address, before.clone(), after);
    let change = built.explain_with(&[(address, before)], tenant).changes.remove(0);
    let filled = fixes(&change).into_iter().find_map(|fix| match fix {
        Fix::Fill { paths } => Some(with_planned_at(&built.plan().changes[0], paths, true)),
        _ => None,
    });
    (change.cause, filled)
}

#[test]
fn only_the_members_that_are_live_are_filled_in() {
    let judge = |before, after, live| judged(MEMBERS, members(before), members(after), live_members(live));
    assert_eq!(judge(&[], &["a", "b"], &["a", "b", "c"]), (Cause::StateGap, Some(members(&["a", "b"]))));
    assert_eq!(judge(&["a"], &["a", "b"], &["a", "b"]), (Cause::StateGap, Some(members(&["a", "b"]))));
    assert_eq!(judge(&[], &["a", "b"], &["b"]), (Cause::ChangedValue, Some(members(&["b"]))));
    assert_eq!(judge(&[], &["a"], &[]), (Cause::ChangedValue, None));
    assert_eq!(judge(&["a", "b"], &["a"], &["a", "b"]), (Cause::ChangedValue, None), "an untracked member is no proof");
}

#[test]
fn a_value_that_the_tenant_has_is_a_gap_where_none_is_stored_and_otherwise_misread() {
    let group = |description: Value| json!({"id": OPS, "name": "Ops", "description": description});
    let tenant = || json!({format!("/groups/{OPS}"): live_group(OPS, "Ops")});
    let cause = |before, after: &str, tenant| judged("okta_group.ops", group(before), group(after.into()), tenant).0;
    assert_eq!(cause(Value::Null, "live", tenant()), Cause::StateGap);
    assert_eq!(cause(json!("li"), "live", tenant()), Cause::Misread);
    assert_eq!(cause(json!("live"), "new", tenant()), Cause::ChangedValue);
    assert_eq!(cause(Value::Null, "new", tenant()), Cause::ChangedValue);
    assert_eq!(cause(json!("li"), "live", json!({format!("/groups/{OPS}"): 403})), Cause::ChangedValue);
}

#[test]
fn a_default_a_locator_and_an_unread_value_are_gaps_without_the_tenant() {
    let cause = |address: &str, name: &str, id: &str, planned: Value, code: Value| {
        let (before, after) = (json!({"id": id, name: null}), json!({"id": LATER, name: planned}));
        only(TestPlan::new().replace(address, name, before, after).configured(address, code)).cause
    };
    assert_eq!(cause("a_b.c", "mode", "1", json!("fast"), json!({})), Cause::StateGap);
    assert_eq!(cause("a_b.c", "mode", "1", json!("fast"), json!({"mode": "fast"})), Cause::ChangedValue);
    assert_eq!(cause("a_b.c", "realm", "eu/1", json!("eu"), json!({"realm": "eu"})), Cause::StateGap);
    let property =
        |index: &str| cause("okta_group_schema_property.c", "index", "desk", json!(index), json!({"index": index}));
    assert_eq!(property("desk"), Cause::StateGap);
    assert_eq!(
        cause("okta_user.c", "password", "00u1", json!("hunter22"), json!({"password": "hunter22"})),
        Cause::StateGap
    );
}

#[test]
fn a_path_that_the_code_leaves_out_is_not_its_change() {
    let block = |twin: Value| json!({"options": [{"own": "x", "twin": twin}]});
    let outline = |options: Value| json!({"resources": [{"address": "a_b.c", "expressions": {"options": options}}]});
    let explain = |after, options| {
        only(TestPlan::new().update("a_b.c", block(json!("x")), block(after)).configuration(outline(options)))
    };
    let mirrored = explain(json!(""), json!([{"own": {"constant_value": "x"}}]));
    assert_eq!((mirrored.cause, ignored(&mirrored)), (Cause::NotConfigured, vec!["options"]));
    assert_eq!(explain(json!(""), json!([{"twin": {"constant_value": ""}}])).cause, Cause::ChangedValue);
    assert_eq!(explain(json!("y"), json!({"references": ["local.options"]})).cause, Cause::ChangedValue);
    let rules = |port: u8| json!({"rule": [{"port": port}]});
    let dynamic = TestPlan::new().update("a_b.c", rules(1), rules(2)).configured("a_b.c", json!({}));
    assert_eq!(only(dynamic).cause, Cause::ChangedValue, "a plan does not show dynamic blocks");
}

#[test]
fn a_mirrored_value_that_forces_a_replacement_is_ignored_alone() {
    let app = |twin: Value| json!({"id": "1", "oidc_options": [{"bundle_id": twin}]});
    let built = TestPlan::new().replace("pingone_application.a", "", app(json!("com.example")), app(Value::Null));
    let change = only(built.with("/change/replace_paths", json!([["oidc_options", 0, "bundle_id"]])));
    assert_eq!((change.cause, ignored(&change)), (Cause::NotConfigured, vec!["oidc_options[0].bundle_id"]));
}

#[test]
fn a_lookup_is_blamed_only_if_its_answer_accounts_for_both_sides() {
    let rule = |id: &str| json!({"id": "1", "expression": format!("isMemberOf(\"{id}\")")});
    let explain = |planned: &str, asked: &str| {
        let data = json!({"address": "data.okta_group.found", "expressions": {"name": {"constant_value": asked}}});
        let built = TestPlan::new()
            .update("a_b.c", rule("00g-first"), rule(planned))
            .answered("data.okta_group.found", json!({"id": "00g-second", "name": "Ops alumni"}))
            .configuration(json!({"resources": [block("a_b.c", "expression", &["local.rule"]), data]}));
        built
            .explain_with(&[("okta_group.found", json!({"id": "00g-first", "name": "Ops"}))], json!({}))
            .changes
            .remove(0)
    };
    let followed = explain("00g-second", "Ops");
    let [Lookup { address, before, now, .. }] = &followed.lookups[..] else { panic!("{followed:?}") };
    assert_eq!(followed.cause, Cause::ChangedLookup);
    assert_eq!(json!([address, before, now]), json!(["data.okta_group.found", "00g-first", "00g-second"]));
    assert_eq!(explain("00g-third", "Ops").cause, Cause::ChangedValue);
    assert_eq!(explain("00g-second", "Ops alumni").cause, Cause::ChangedValue, "the code asks another question");
}

#[test]
fn a_change_recurs_only_after_a_write_that_was_not_statemends_own() {
    let side = |note: &str, token: &str| json!({"id": "1", "note": note, "api_token": token});
    let built = TestPlan::new().update("a_b.c", side("a", "first-token"), side("b", "second-token"));
    let (plan, state) = (built.plan(), state_of(&[("a_b.c", side("a", "first-token"))]));
    let memory = Memory::default().updated(&state, 4, &plan, &built.explain());
    let origins = |memory: &Memory, serial, own_writes: &[(u64, u64)], state| {
        let (secrets, recollection) = (plan.secrets(), memory.recall(serial, own_writes));
        let knowledge =
            Knowledge { state: Some(state), recollection: Some(&recollection), ..Knowledge::none(&secrets) };
        Explainer::explain(&plan, knowledge)
            .changes
            .remove(0)
            .differences
            .into_iter()
            .map(|it| it.origin)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        origins(&memory, 5, &[], &state),
        [Origin::Recurring { since: 4 }, Origin::Code],
        "no secret is remembered"
    );
    assert_eq!(origins(&memory, 4, &[], &state)[0], Origin::Code);
    assert_eq!(origins(&memory, 6, &[(4, 6)], &state)[0], Origin::Code);
    let applied = state_of(&[("a_b.c", side("b", "second-token"))]);
    assert_eq!(origins(&memory, 5, &[], &applied)[0], Origin::Code, "it is only the old plan again");
    let clean = TestPlan::new().change("a_b.c", &["no-op"], side("b", ""), side("b", ""));
    assert_eq!(memory.updated(&state, 5, &clean.plan(), &clean.explain()), Memory::default());
    assert_eq!(Memory::read(br#"{"format_version": 2}"#), None);
    assert_eq!(Memory::read(b"{\"cut"), Some(Memory::default()));
}

#[test]
fn members_that_the_service_adds_are_noise_only_beside_their_cause() {
    let role = |permissions: &[&str]| json!({"id": "cr1", "permissions": permissions});
    let live = role(&["okta.workflows.read", "okta.workflows.flows.read"]);
    let cause = |planned| only(TestPlan::new().update("okta_admin_role_custom.r", live.clone(), role(planned))).cause;
    assert_eq!(cause(&["okta.workflows.read"]), Cause::Noise);
    assert_eq!(cause(&["okta.users.read"]), Cause::ChangedValue);
}

#[test]
fn blocks_pair_by_name_and_an_unknown_value_is_never_borrowed() {
    let slot = |name: &str, size: u8, batch: &str| json!({"name": name, "size": size, "batch": batch});
    let before = json!({"slot": [slot("a", 1, "old-a"), slot("b", 2, "old-b")]});
    let after = json!({"slot": [slot("c", 2, LATER), slot("a", 3, LATER)]});
    let change = only(TestPlan::new().update("a_b.c", before, after));
    let told: Vec<Value> = change.differences.iter().map(|it| json!([it.path, it.live, it.planned])).collect();
    let new = json!({"name": "c", "size": 2, "batch": UNKNOWN});
    assert_eq!(
        told,
        [json!(["slot[0]", null, new]), json!(["slot[1].size", 1, 3]), json!(["slot[2]", slot("b", 2, "old-b"), null])]
    );
}

#[test]
fn a_computed_value_that_is_all_that_changes_is_named() {
    let change = only(TestPlan::new().update("a_b.c", json!({"sso": {"url": null}}), json!({"sso": {"url": LATER}})));
    assert!(
        change.cause == Cause::Noise && change.why.contains("`sso.url`") && fixes(&change).is_empty(),
        "{change:?}"
    );
}

#[test]
fn drift_with_no_change_is_told_and_an_entry_needs_no_address() {
    let side = |colour: &str| json!({"colour": colour, "password": format!("{colour}-secret")});
    let mut built =
        TestPlan::new().drift("a_b.c", side("red"), side("blue")).drift("a_b.gone", side("red"), Value::Null);
    let entry = built.0["resource_drift"][0].as_object_mut().unwrap();
    entry.remove("address");
    entry.extend(
        [("module_address", "module.m[0]"), ("name", "c"), ("index", "x")].map(|(name, it)| (name.into(), it.into())),
    );
    let drift = built.explain().drift;
    assert_eq!((drift[0].address.as_str(), drift[1].is_deleted), ("module.m[0].a_b.c[\"x\"]", true));
    let told = json!(drift).to_string();
    assert!(told.contains(r#""state":"red","live":"blue""#) && !told.contains("-secret"), "{told}");
}

#[test]
fn a_failed_plan_gives_its_own_error() {
    let stream = r#"{"@level":"info"}
{"@level":"error","diagnostic":{"severity":"error","summary":"Denied","detail":"by\nthe API"}}"#;
    assert!(Plan::read(stream.as_bytes()).unwrap_err().to_string().ends_with("Denied: by the API"));
    let mut built = TestPlan::new();
    let failed = json!({"address": {"to_display": "a_b.c"}, "problems": [{"message": "too big"}]});
    (built.0["errored"], built.0["checks"]) =
        (json!(true), json!([{"address": {"kind": "resource"}, "instances": [failed]}]));
    assert_eq!(built.plan().errors, ["a_b.c: too big"]);
}

#[test]
fn a_renamed_type_is_moved_and_gets_no_moved_block() {
    let explanation = TestPlan::new()
        .delete("okta_user_schema.a", json!({"id": "desk", "index": "desk", "title": "Old", "user_type": "default"}))
        .create(
            "okta_user_schema_property.a",
            json!({"id": LATER, "index": "desk", "title": "New", "user_type": "default"}),
        )
        .explain();
    let moved = Fix::Move { from: "okta_user_schema.a".into(), to: "okta_user_schema_property.a".into() };
    assert!(explanation.changes.iter().all(|change| change.cause == Cause::Renamed && fixes(change) == [&moved]));
}
