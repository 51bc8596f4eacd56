//! What updates take away, IDs that two entries hold, and the ways round.

use super::*;

fn kinds(change: &Explained) -> Vec<WarningKind> {
    change.warnings.iter().map(|warning| warning.kind).collect()
}

#[test]
fn members_that_leave_are_counted_and_named_and_can_be_trimmed_instead() {
    let [ann, bob, cy] = [1, 2, 3].map(|number| okta::id("00u", number));
    let side =
        |users: &[&String], all: bool| json!({"id": OPS, "group_id": OPS, "users": users, "track_all_users": all});
    let (address, before) = ("okta_group_memberships.ops", side(&[&ann, &bob], true));
    let built = TestPlan::new().update(address, before.clone(), side(&[&ann, &cy], false));
    let tenant = json!({format!("/groups/{OPS}/users"): [{"id": ann}, {"id": bob}],
        format!("/users/{bob}"): {"id": bob, "status": "ACTIVE", "profile": {"login": "bob@example.com"}}});
    let change = built.explain_with(&[(address, before.clone())], tenant).changes.remove(0);
    assert!(
        change.warnings[0].message.contains(&format!("1 member out of `users`: bob@example.com ({bob})")),
        "{change:?}"
    );
    let Fix::Trim { paths } = fixes(&change)[0] else { panic!("{change:?}") };
    assert_eq!(
        with_planned_at(&built.plan().changes[0], paths, false),
        side(&[&ann], false),
        "the new member is still to add"
    );
    let tracked = only(TestPlan::new().update(address, before, side(&[&ann], true)));
    assert!(!fixes(&tracked).iter().any(|fix| matches!(fix, Fix::Trim { .. })), "the next refresh would undo it");
}

#[test]
fn a_group_that_loses_an_app_is_a_danger_and_one_that_gains_it_is_not() {
    let side =
        |ids: &[&str]| json!({"app_id": "0oa1", "group": ids.iter().map(|id| json!({"id": id})).collect::<Value>()});
    let explain =
        |before, after| only(TestPlan::new().update("okta_app_group_assignments.a", side(before), side(after)));
    let losing = explain(&["g1", "g2"], &["g1"]);
    assert!(
        losing.warnings[0].message.contains("g2") && losing.remedies[0].text.contains("`okta_app_group_assignment`")
    );
    assert_eq!(kinds(&explain(&["g1"], &["g1", "g2"])), []);
}

#[test]
fn any_update_of_an_app_that_owns_its_groups_undoes_a_single_assignment() {
    let assignment = json!({"id": "g1", "app_id": "0oa1", "group_id": "g1"});
    let warnings = |skips: bool| {
        let app = |label: &str| json!({"id": "0oa1", "label": label, "groups": [], "skip_groups": skips});
        let built = TestPlan::new().update("okta_app_saml.a", app("a"), app("b"));
        kinds(&only(built.change("okta_app_group_assignment.g", &["no-op"], assignment.clone(), assignment.clone())))
    };
    assert_eq!((warnings(false), warnings(true)), (vec![WarningKind::RemovesMembers], vec![]));
}

#[test]
fn a_secret_or_a_nested_id_that_becomes_unknown_is_a_danger() {
    let warnings = |address, before, after| kinds(&only(TestPlan::new().update(address, before, after)));
    let secret = |name: &str, old: Value| warnings("a_b.c", json!({"n": 1, name: old}), json!({"n": 2, name: LATER}));
    assert_eq!(secret("client_secret", json!("old-secret")), [WarningKind::NewCredentials]);
    assert_eq!(
        [secret("client_secret", Value::Null), secret("encrypted_value", json!("xyz")), secret("etag", json!("1"))],
        [[]; 3]
    );
    let kind = |name: &str, id: &str| json!({"name": name, "id": id});
    let blocks =
        |after: Value| warnings("a_b.c", json!({"n": 1, "kind": [kind("a", "1")]}), json!({"n": 2, "kind": after}));
    assert_eq!(blocks(json!([kind("b", LATER), kind("a", LATER)])), [WarningKind::NewId]);
    assert_eq!(blocks(json!([kind("b", LATER), kind("a", "1")])), []);
}

#[test]
fn deleting_an_id_that_another_entry_holds_is_a_danger_for_any_provider() {
    let object = |zone: &str| json!({"id": "7", "zone_id": zone});
    let explain = |other: &str, values: Value, importing: Value| {
        let kept =
            TestPlan::new().change(other, &["no-op"], values.clone(), values).with("/change/importing", importing);
        only(kept.delete("a_b.old", object("z1")))
    };
    let shared = explain("a_b.new", object("z1"), Value::Null);
    assert_eq!((kinds(&shared), fixes(&shared)), (vec![WarningKind::SharedId], vec![&Fix::Forget]));
    assert_eq!(kinds(&explain("a_successor.new", object("z1"), json!({"id": "7"}))), [WarningKind::SharedId]);
    assert_eq!(kinds(&explain("a_b_v2.new", object("z1"), Value::Null)), [WarningKind::SharedId]);
    assert_eq!(kinds(&explain("a_b.new", object("z2"), Value::Null)), []);
    assert_eq!(kinds(&explain("a_b_settings.new", object("z1"), Value::Null)), []);
    let idless = json!({"id": "none"});
    let passwords = TestPlan::new().change("a_b.kept", &["no-op"], idless.clone(), idless.clone());
    assert_eq!(kinds(&only(passwords.delete("a_b.old", idless))), []);
    let assigned = |app: &str| json!({"id": "g1", "app_id": app, "group_id": "g1"});
    let other_app = TestPlan::new().change("okta_app_group_assignment.b", &["no-op"], assigned("b"), assigned("b"));
    assert!(
        !kinds(&only(other_app.delete("okta_app_group_assignment.a", assigned("a")))).contains(&WarningKind::SharedId)
    );
}

#[test]
fn an_import_that_is_then_replaced_is_a_danger_with_a_way_round() {
    let built =
        TestPlan::new().replace("a_b.c", "size", json!({"id": "1", "size": 1}), json!({"id": LATER, "size": 2}));
    let change = only(built.with("/change/importing", json!({"id": "1"})));
    assert_eq!((kinds(&change), ignored(&change)), (vec![WarningKind::ImportDestroyed], vec!["size"]));
}

#[test]
fn the_console_is_offered_unless_the_value_is_immutable_or_locates_the_object() {
    let offers_console = |name: &str| {
        let before = json!({"id": "desk", "index": "desk", "type": "string", "unique": "NOT_UNIQUE"});
        let mut after = before.clone();
        after[name] = json!("other");
        let change = only(TestPlan::new().replace("okta_user_schema_property.a", name, before, after));
        assert_eq!(fixes(&change).last(), Some(&&Fix::PreventDestroy));
        change.remedies.iter().any(|remedy| remedy.kind == RemedyKind::ConsoleChange)
    };
    assert_eq!(["unique", "type", "index"].map(offers_console), [true, false, false]);
}
