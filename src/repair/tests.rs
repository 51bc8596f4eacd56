use std::sync::Arc;

use proptest::prelude::*;
use serde_json::json;

use super::testing::carried_out;
use super::*;
use crate::diff::IgnoreRule;
use crate::hint::Hint;
use crate::inspect::testing::okta::{self, id};
use crate::inspect::testing::{World, state_of};
use crate::inspect::{Status, secrets_in};
use crate::state::State;
use crate::value::testing::{awkward_text, seeded};
use crate::value::{Path, Pattern, Secrets, Value};

type Asked = Box<dyn Operation>;
type Tenant<'t> = &'t [(String, Value)];

fn world(state: &Arc<State>, tenant: Tenant) -> World {
    World::new(vec![Arc::clone(state)], tenant.iter().cloned().collect())
}

/// The repair and the validated state after it, or the refusal's text.
fn repaired(state: &Arc<State>, tenant: Tenant, operation: Asked) -> Result<(Repair, Arc<State>), String> {
    carried_out(&world(state, tenant), &*operation).map_err(|refusal| refusal.0.text)
}

fn refusal(state: &Arc<State>, tenant: Tenant, operation: Asked) -> String {
    repaired(state, tenant, operation).err().expect("a refusal")
}

fn rebind(address: &str, id: Option<&str>) -> Asked {
    Box::new(Rebind::one(address.into(), id.map_or(NewId::Certain, |id| NewId::Typed(id.to_owned()))))
}

fn set(address: &str, path: &str, value: &str) -> Asked {
    Box::new(Set {
        addresses: vec![address.into()],
        path: path.parse().unwrap(),
        value: value.into(),
        is_secret: false,
    })
}

fn import(address: &str, import_id: &str) -> Asked {
    Box::new(Import::of(vec![ImportItem::typed(address.into(), import_id.into())]))
}

fn accept(address: &str, paths: &[&str]) -> Asked {
    Box::new(Accept {
        addresses: vec![address.into()],
        paths: paths.iter().map(|path| path.parse().unwrap()).collect(),
    })
}

fn forget(address: &str) -> Asked {
    Box::new(Forget { addresses: vec![address.into()] })
}

fn apply(file: &RepairFile) -> Asked {
    Box::new(Apply { file: file.clone(), derives_code: false })
}

fn every_address(state: &State) -> Vec<crate::state::Address> {
    state.managed().map(|resource| resource.address.clone()).collect()
}

fn stored<'s>(state: &'s State, address: &str) -> &'s Value {
    state.get(address).unwrap().attributes()
}

#[test]
fn a_rebind_rewrites_references_only_where_the_tenant_agrees() {
    let mut bystander = okta::group(5, "Bystander");
    bystander["description"] = json!(id("00g", 1));
    let state = state_of(&[
        ("okta_group.ops", okta::group(1, "Ops")),
        ("okta_group.other", bystander.clone()),
        ("okta_group_rule.r", okta::rule(1, 1, 1)),
    ]);
    let tenant = [okta::live_group(2, "Ops"), okta::live_rule(1, 2, 1)];
    let (repair, after) = repaired(&state, &tenant, rebind("okta_group.ops", None)).unwrap();
    assert_eq!(stored(&after, "okta_group.ops"), &okta::group(2, "Ops"));
    assert_eq!(stored(&after, "okta_group_rule.r"), &okta::rule(1, 2, 1));
    assert_eq!(stored(&after, "okta_group.other"), &bystander);
    assert!(
        repair.notes.iter().any(|note| note.notice().text.contains("expression_value: the tenant still holds it")),
        "{:?}",
        repair.notes
    );
    let (_, after) =
        repaired(&state, &[okta::live_group(2, "Ops"), okta::live_rule(1, 2, 2)], rebind("okta_group.ops", None))
            .unwrap();
    assert_eq!(stored(&after, "okta_group_rule.r"), &okta::rule(1, 2, 2));
}

#[test]
fn a_rebind_takes_children_composite_ids_and_outputs_along() {
    let members = |group| json!({"id": id("00g", group), "group_id": id("00g", group), "users": []});
    let resources = [
        ("okta_auth_server.api", okta::server(1, "api")),
        ("okta_auth_server_scope.read", okta::scope(1, 1, "read")),
        ("okta_auth_server_scope.lost", okta::scope(1, 2, "lost")),
        ("okta_group.ops", okta::group(1, "Ops")),
        ("okta_group_memberships.ops", members(1)),
    ];
    let outputs = format!("\"outputs\": {}", json!({"server": {"value": [id("aus", 1)], "type": ["list", "string"]}}));
    let state = Arc::new(State::parse(state_of(&resources).text().replace("\"outputs\": {}", &outputs)).unwrap());
    let tenant = [okta::live_server(2, "api"), okta::live_scope(2, 9, "read"), okta::live_group(2, "Ops")];
    let (_, after) = repaired(&state, &tenant, rebind("okta_auth_server.api", None)).unwrap();
    assert_eq!(stored(&after, "okta_auth_server_scope.read"), &okta::scope(2, 9, "read"));
    assert_eq!(stored(&after, "okta_auth_server_scope.lost"), &okta::scope(1, 2, "lost"));
    assert_eq!(after.outputs()[0].value, json!([id("aus", 2)]));
    let old_list = (format!("/groups/{}/users", id("00g", 1)), Value::Null);
    let (_, after) = repaired(&state, &[okta::live_group(2, "Ops"), old_list], rebind("okta_group.ops", None)).unwrap();
    assert_eq!(stored(&after, "okta_group_memberships.ops"), &members(2));
}

#[test]
fn a_rebind_changes_twins_and_flags_kept_secrets() {
    let app = json!({"id": id("0oa", 1), "client_id": id("0oa", 1), "label": "Portal", "client_secret": "old-secret"});
    let live = json!({"id": id("0oa", 2), "label": "Portal", "signOnMode": "OPENID_CONNECT", "credentials": {"oauthClient": {"client_id": id("0oa", 2)}}});
    let tenant = [(format!("/apps/{}", id("0oa", 2)), live)];
    let (repair, after) =
        repaired(&state_of(&[("okta_app_oauth.a", app)]), &tenant, rebind("okta_app_oauth.a", Some(&id("0oa", 2))))
            .unwrap();
    assert_eq!(stored(&after, "okta_app_oauth.a")["client_id"], id("0oa", 2));
    assert!(
        repair.notes.iter().any(|note| note.notice().text.contains("client_secret, which may be stale")),
        "{:?}",
        repair.notes
    );
}

#[test]
fn a_rebind_never_guesses_or_binds_twice() {
    let state = state_of(&[("okta_group.a", okta::group(1, "Ops")), ("okta_group.b", okta::group(4, "Sales"))]);
    let tenant = [okta::live_group(2, "Ops"), okta::live_group(3, "Ops"), okta::live_group(4, "Sales")];
    let listed = refusal(&state, &tenant, rebind("okta_group.a", None));
    assert!(listed.contains(&id("00g", 2)) && listed.contains(&id("00g", 3)), "{listed}");
    assert!(
        refusal(&state, &tenant, rebind("okta_group.a", Some(&id("00g", 4)))).contains("already bound to okta_group.b")
    );
    assert!(refusal(&state, &tenant, rebind("okta_group.a", Some(&id("00g", 9)))).contains("has no okta_group"));
    assert!(refusal(&state, &tenant, rebind("okta_group.aa", None)).contains("Did you mean okta_group.a?"));
    assert!(refusal(&state, &tenant, set("okta_group.a", "id", &id("00g", 4))).contains("same object as okta_group.b"));
}

#[test]
fn a_rebind_gives_a_contested_child_to_neither_claimant() {
    let state = state_of(&[
        ("okta_auth_server.api", okta::server(1, "api")),
        ("okta_auth_server_scope.a", okta::scope(1, 1, "read")),
        ("okta_auth_server_scope.b", okta::scope(1, 2, "READ")),
    ]);
    let tenant = [okta::live_server(2, "api"), okta::live_scope(2, 9, "read")];
    let (_, after) = repaired(&state, &tenant, rebind("okta_auth_server.api", None)).unwrap();
    assert_eq!(stored(&after, "okta_auth_server_scope.a"), &okta::scope(2, 1, "read"));
    assert_eq!(stored(&after, "okta_auth_server_scope.b"), &okta::scope(2, 2, "READ"));
}

#[test]
fn a_resource_may_be_called_data_and_its_text_may_look_masked() {
    let state = state_of(&[("okta_group.a", okta::group(1, "Ops"))]);
    let tenant = [okta::live_group(1, "Ops (secret)"), okta::live_group(2, "Apollo (secret)")];
    for address in ["okta_group.b", "okta_group.data", "module.data.okta_group.b"] {
        let (_, after) = repaired(&state, &tenant, import(address, &id("00g", 2))).unwrap();
        assert_eq!(stored(&after, address)["name"], "Apollo (secret)");
    }
    assert!(refusal(&state, &tenant, import("data.okta_group.b", &id("00g", 2))).contains("cannot import"));
    let accept = accept("okta_group.a", &[]);
    assert_eq!(stored(&repaired(&state, &tenant, accept).unwrap().1, "okta_group.a")["name"], "Ops (secret)");
}

#[test]
fn an_import_takes_a_siblings_names_and_depends_on_its_parent() {
    let state = state_of(&[
        ("okta_auth_server.api", okta::server(1, "api")),
        ("okta_auth_server_scope.read", okta::scope(1, 1, "read")),
    ]);
    let tenant = [okta::live_server(1, "api"), okta::live_scope(1, 1, "read"), okta::live_scope(1, 2, "write")];
    let import_id = |scope| format!("{}/{}", id("aus", 1), id("scp", scope));
    let (_, after) = repaired(&state, &tenant, import("okta_auth_server_scope.write", &import_id(2))).unwrap();
    assert_eq!(stored(&after, "okta_auth_server_scope.write"), &okta::scope(1, 2, "write"));
    assert_eq!(after.get("okta_auth_server_scope.write").unwrap().dependencies(), ["okta_auth_server.api"]);
    assert!(refusal(&state, &tenant, import("okta_auth_server_scope.x", &import_id(1))).contains("already bound"));
    assert!(
        refusal(&state, &tenant, import("okta_auth_server_scope.read", &import_id(2))).contains("already in the state")
    );
    assert!(refusal(&state, &tenant, import("okta_auth_server_scope.x", "scp2")).contains("AUTH_SERVER_ID/ID"));
    assert!(refusal(&state, &tenant, import("okta_auth_server_scope.a b", &import_id(2))).contains("not an address"));
}

#[test]
fn accept_takes_all_drift_or_just_what_is_named() {
    let state = state_of(&[("okta_group_rule.r", okta::rule(1, 1, 1))]);
    let tenant = [okta::live_rule(1, 2, 2)];
    let accept = |paths: &[&str]| accept("okta_group_rule.r", paths);
    let (_, after) = repaired(&state, &tenant, accept(&[])).unwrap();
    assert_eq!(world(&after, &tenant).finding("okta_group_rule.r").status, Status::InSync);
    let (_, after) = repaired(&state, &tenant, accept(&["group_assignments"])).unwrap();
    assert_eq!(stored(&after, "okta_group_rule.r"), &okta::rule(1, 2, 1));
    assert!(refusal(&state, &tenant, accept(&["typo"])).contains("nothing is stored"));
    assert!(refusal(&state, &[], accept(&[])).contains("is gone"));
}

#[test]
fn set_keeps_to_the_stored_names_and_types() {
    let state = state_of(&[
        ("okta_auth_server_policy.p", okta::policy(1, 1, "p", 1)),
        ("other_thing.t", json!({"id": "1", "size": 2, "unset": null})),
    ]);
    let value_after = |address, path, value| {
        stored(&repaired(&state, &[], set(address, path, value)).unwrap().1, address)[path].clone()
    };
    assert_eq!(value_after("okta_auth_server_policy.p", "name", "7"), json!("7"));
    assert_eq!(value_after("okta_auth_server_policy.p", "priority", "7"), json!(7));
    assert_eq!(value_after("okta_auth_server_policy.p", "description", "filled in"), json!("filled in"));
    assert_eq!(value_after("other_thing.t", "size", "12345678901234567890123").to_string(), "12345678901234567890123");
    for (address, path, value, cause) in [
        ("okta_auth_server_policy.p", "priority", "two", "takes a number"),
        ("okta_auth_server_policy.p", "novelty", "x", "a new name would break"),
        ("okta_auth_server_policy.p", "id", "", "nothing for `id`"),
        ("other_thing.t", "size", "\"2\"", "takes a number"),
        ("other_thing.t", "unset", "1", "type is unknown"),
    ] {
        let said = refusal(&state, &[], set(address, path, value));
        assert!(said.contains(cause), "{said}");
    }
}

#[test]
fn set_refuses_a_write_only_attribute() {
    let app = json!({"id": id("0oa", 1), "label": "Portal", "client_basic_secret_wo": null});
    let state = state_of(&[("okta_app_oauth.a", app)]);
    assert!(refusal(&state, &[], set("okta_app_oauth.a", "client_basic_secret_wo", "x")).contains("write-only"));
}

#[test]
fn no_repair_changes_the_kind_of_a_stored_value() {
    let state = state_of(&[("other_thing.t", json!({"id": "1", "links": [{"manager": "jwt"}]}))]);
    let reshaped = set("other_thing.t", "links", r#"[{"manager": {"id": "jwt"}}]"#);
    assert!(refusal(&state, &[], reshaped).contains("another kind of value in `links`"));
}

#[test]
fn a_batch_of_rebinds_edits_a_shared_dependent_once_and_names_what_it_left_out() {
    let state = state_of(&[
        ("okta_group.a", okta::group(1, "A")),
        ("okta_group.b", okta::group(2, "B")),
        ("okta_group.gone", okta::group(3, "Gone")),
        ("okta_group.kept", okta::group(4, "Kept")),
        ("okta_group_rule.r", okta::rule(1, 1, 2)),
        ("other_thing.t", json!({"id": "1"})),
    ]);
    let tenant =
        [okta::live_group(11, "A"), okta::live_group(12, "B"), okta::live_group(4, "Kept"), okta::live_rule(1, 11, 12)];
    let (repair, after) = repaired(&state, &tenant, Box::new(Rebind::to_certain(every_address(&state)))).unwrap();
    assert_eq!(repair.summary, "rebind 2 resources");
    assert_eq!(stored(&after, "okta_group_rule.r"), &okta::rule(1, 11, 12));
    let left_out: Vec<_> =
        repair.notes.iter().filter(|note| matches!(note, Note::LeftOut(_))).map(Note::notice).collect();
    assert_eq!(left_out[0], &crate::hint::Notice::new("no free object matches okta_group.gone", Hint::RebindOrForget));
    assert!(left_out.len() == 2 && left_out[1].text.contains("other_thing.t"), "{left_out:?}");
    // With nothing else to do, what it cannot do is an error and not a quiet success.
    assert!(refusal(&after, &tenant, Box::new(Rebind::to_certain(every_address(&state)))).contains("okta_group.gone"));
}

#[test]
fn a_batch_that_names_a_lost_parent_and_its_child_equals_a_rebind_of_the_parent() {
    let state = state_of(&[
        ("okta_auth_server_scope.read", okta::scope(1, 1, "read")),
        ("okta_auth_server.api", okta::server(1, "api")),
    ]);
    let tenant = [okta::live_server(2, "api"), okta::live_scope(2, 9, "read")];
    let (_, batched) = repaired(&state, &tenant, Box::new(Rebind::to_certain(every_address(&state)))).unwrap();
    assert_eq!(batched.text(), repaired(&state, &tenant, rebind("okta_auth_server.api", None)).unwrap().1.text());
}

#[test]
fn one_unreadable_resource_stops_a_batch() {
    let state = state_of(&[("okta_group.a", okta::group(1, "A")), ("okta_group.b", okta::group(2, "B"))]);
    let tenant = [okta::live_group(1, "Renamed"), (format!("/groups/{}", id("00g", 2)), json!(403))];
    assert_eq!(
        refusal(&state, &tenant, Box::new(Accept { addresses: every_address(&state), paths: Vec::new() })),
        "okta_group.b: refused"
    );
}

#[test]
fn an_import_depends_on_an_earlier_one_of_its_batch_and_binds_no_object_twice() {
    let state = state_of(&[("okta_group.a", okta::group(1, "A"))]);
    let tenant = [okta::live_server(1, "api"), okta::live_scope(1, 2, "write")];
    let batch = |items: &[(&str, String)]| {
        Box::new(Import::of(
            items.iter().map(|(address, id)| ImportItem::typed((*address).into(), id.clone())).collect(),
        ))
    };
    let (server, scope) = (id("aus", 1), format!("{}/{}", id("aus", 1), id("scp", 2)));
    let (_, after) = repaired(
        &state,
        &tenant,
        batch(&[("okta_auth_server.api", server.clone()), ("okta_auth_server_scope.w", scope)]),
    )
    .unwrap();
    assert_eq!(after.get("okta_auth_server_scope.w").unwrap().dependencies(), ["okta_auth_server.api"]);
    let twice = batch(&[("okta_auth_server.api", server.clone()), ("okta_auth_server.again", server)]);
    assert!(refusal(&state, &tenant, twice).contains("bound to the same object"));
}

fn rule(address: &str, path: &str) -> IgnoreRule {
    IgnoreRule { address: address.into(), path: path.parse().unwrap(), reason: None, until: None }
}

#[test]
fn a_rule_that_could_never_match_is_refused() {
    let state = state_of(&[("okta_group.a", okta::group(1, "Ops"))]);
    let ignore = |address, path| Box::new(Ignore { rule: rule(address, path), in_config: false });
    assert!(repaired(&state, &[], ignore("okta_group.*", "description")).is_ok());
    assert!(refusal(&state, &[], ignore("okta_user.*", "description")).contains("has no okta_user.*"));
    assert!(refusal(&state, &[], ignore("okta_group.*", "descriptoin")).contains("attribute `descriptoin`"));
}

#[test]
fn settings_keep_comments_and_line_endings_through_an_edit() {
    let saved = "\u{feff}# ours\r\nversion = 1\r\n\r\n[[ignore]]\r\naddress = \"a.b\" # why\r\npath = \"c\"\r\nuntil = 2031-02-03\r\n";
    let added = [RuleEdit::Add(rule("x.*", "group[*].priority"))];
    let edited = Settings::edit(saved.as_bytes(), &added).unwrap();
    let expected = format!("{}\r\n[[ignore]]\r\naddress = \"x.*\"\r\npath = \"group[*].priority\"\r\n", &saved[3..]);
    assert_eq!(String::from_utf8_lossy(&edited), expected);
    assert_eq!(Settings::read(&edited).unwrap().rules[0].until, Some(jiff::civil::date(2031, 2, 3)));
    assert_eq!(Settings::edit(&edited, &added).unwrap(), edited);
    let removed = Settings::edit(&edited, &[RuleEdit::Remove(rule("x.*", "group[*].priority"))]).unwrap();
    assert_eq!(removed, &saved.as_bytes()[3..]);
}

#[test]
fn faulty_settings_are_refused_with_their_cause() {
    for (text, cause) in [
        ("version = 2", "version 2"),
        ("\n[[ignore]]\naddress = \"a\"\npath = \"b[\"", "line 4"),
        ("[[ignore]]\naddress = \"a\"\npath = \"b\"\nuntill = 1", "untill"),
        ("[aliases]\n\"okta.eu\" = \"https://eu.example.com\"", "okta.eu"),
    ] {
        let said = Settings::read(text.as_bytes()).unwrap_err().to_string();
        assert!(said.contains(cause), "{said}");
    }
}

/// A repair file of these operations, read back from its text, and the state after them.
fn recorded(state: &Arc<State>, tenant: Tenant, operations: Vec<Asked>) -> Result<(RepairFile, Arc<State>), Refusal> {
    let (mut file, mut state) = (RepairFile::new(state), Arc::clone(state));
    for operation in operations {
        let (repair, after) = repaired(&state, tenant, operation).unwrap();
        let secrets = Secrets::new(secrets_in(&state));
        let shown = (&secrets.mask(repair.summary.clone()), &secrets.mask(Vec::from_iter(repair.notes.clone())));
        file.record(&state, &repair, shown, &secrets)?;
        state = after;
    }
    Ok((RepairFile::read(&file.to_bytes())?, state))
}

#[test]
fn a_repair_file_applies_whole_and_once() {
    let resources = [("okta_group.a", okta::group(1, "Ops")), ("okta_group.b", okta::group(7, "Old"))];
    let (state, tenant) = (state_of(&resources), [okta::live_group(2, "Ops"), okta::live_group(3, "New")]);
    let operations = vec![
        rebind("okta_group.a", None),
        set("okta_group.a", "description", "one"),
        set("okta_group.a", "description", "two"),
        forget("okta_group.b"),
        Box::new(Move::one("okta_group.a".into(), "okta_group.b".into())),
        import("okta_group.a", &id("00g", 3)),
    ];
    let (file, expected) = recorded(&state, &tenant, operations).unwrap();
    let apply = || apply(&file);
    let (_, after) = repaired(&state, &[], apply()).unwrap();
    assert_eq!(after.text(), expected.text());
    assert!(repaired(&after, &[], apply()).unwrap().0.edits.is_empty());

    let (_, edited) = repaired(&state, &[], set("okta_group.a", "description", "meanwhile")).unwrap();
    assert!(refusal(&edited, &[], apply()).contains("`description` of okta_group.a no longer has the value"));
    let stranger = Arc::new(State::parse(state.text().replace("\"lineage\": \"l\"", "\"lineage\": \"m\"")).unwrap());
    assert!(refusal(&stranger, &[], apply()).contains("lineage"));
}

#[test]
fn a_repair_file_holds_no_secret_even_beside_a_change() {
    let state = state_of(&[("other_thing.t", json!({"id": "1", "auth": {"user": "a", "password": "hunter22"}}))]);
    let (file, _) = recorded(&state, &[], vec![set("other_thing.t", "auth.user", "b")]).unwrap();
    assert!(!String::from_utf8_lossy(&file.to_bytes()).contains("hunter22"));
    assert!(
        recorded(&state, &[], vec![set("other_thing.t", "auth.password", "new")])
            .is_err_and(|refusal| refusal.0.text.contains("is a secret"))
    );
    assert!(
        RepairFile::read(b"{\"format_version\": 2, \"novel\": 1}")
            .is_err_and(|refusal| refusal.0.text.contains("version 2"))
    );
}

#[test]
fn a_repair_file_holds_no_secret_as_an_id_or_a_key() {
    let attributes = json!({"id": "hunter22", "password": "hunter22", "tags": {"hunter22": "a"}});
    let state = state_of(&[("other_thing.t", attributes)]);
    let (file, after) = recorded(&state, &[], vec![forget("other_thing.t")]).unwrap();
    assert!(!String::from_utf8_lossy(&file.to_bytes()).contains("hunter22"));
    assert_eq!(repaired(&state, &[], apply(&file)).unwrap().1.text(), after.text());
    assert!(recorded(&state, &[], vec![set("other_thing.t", "tags.hunter22", "b")]).is_err());
}

#[test]
fn a_repair_file_that_imports_what_it_forgot_is_not_taken_for_done() {
    let (state, tenant) = (state_of(&[("okta_group.a", okta::group(1, "Ops"))]), [okta::live_group(1, "Renamed")]);
    let operations = vec![forget("okta_group.a"), import("okta_group.a", &id("00g", 1))];
    let (file, _) = recorded(&state, &tenant, operations).unwrap();
    let (_, after) = repaired(&state, &[], apply(&file)).unwrap();
    assert_eq!(stored(&after, "okta_group.a")["name"], "Renamed");
    assert!(repaired(&after, &[], apply(&file)).unwrap().0.edits.is_empty());
}

/// Work that grew with the square of the size would not end.
#[test]
fn thousands_of_changed_blocks_are_accepted_recorded_and_applied() {
    let blocks = |shift: u32| (0..5000).map(move |at| json!({"id": id("00g", at), "priority": at * 2 + shift}));
    let attributes = json!({"id": id("0oa", 1), "app_id": id("0oa", 1), "group": blocks(1).collect::<Value>()});
    let state = state_of(&[("okta_app_group_assignments.all", attributes)]);
    let tenant = [(format!("/apps/{}/groups", id("0oa", 1)), blocks(2).collect())];
    let accept = accept("okta_app_group_assignments.all", &[]);
    let (file, after) = recorded(&state, &tenant, vec![accept]).unwrap();
    assert_eq!(stored(&after, "okta_app_group_assignments.all")["group"], tenant[0].1);
    assert_eq!(repaired(&state, &[], apply(&file)).unwrap().1.text(), after.text());
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn accepting_each_sibling_settles_priorities_across_resources(stored: [u8; 3], live in Just([1, 2, 3, 5]).prop_shuffle()) {
        let names = ["a", "b", "c", "by_hand"];
        let addresses = names.map(|name| format!("okta_auth_server_policy.{name}"));
        let policy = |at: usize| (addresses[at].as_str(), okta::policy(1, at as u32, names[at], i64::from(stored[at] % 5)));
        let mut state = state_of(&[0, 1, 2].map(policy));
        let tenant = [0, 1, 2, 3].map(|at| okta::live_policy(1, at as u32, names[at], live[at]));
        for address in &addresses[..3] {
            state = repaired(&state, &tenant, accept(address, &[])).unwrap().1;
        }
        for address in &addresses[..3] {
            prop_assert_eq!(world(&state, &tenant).finding(address).status, Status::InSync);
        }
    }

    #[test]
    fn any_rule_survives_the_settings_file(address in awkward_text(), key in awkward_text(), reason in awkward_text()) {
        let path = Pattern::from(&Path::name(key));
        let rule = IgnoreRule { address, path, reason: Some(reason), until: None };
        for before in ["", "version = 1\r\n"] {
            let saved = Settings::edit(before.as_bytes(), &[RuleEdit::Add(rule.clone())]).unwrap();
            prop_assert_eq!(&Settings::read(&saved).unwrap().rules, std::slice::from_ref(&rule));
        }
    }
}
