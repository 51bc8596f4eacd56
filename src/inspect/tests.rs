use std::sync::Arc;

use serde_json::json;

use super::testing::okta::{self, id};
use super::testing::{World, state_of};
use super::*;
use crate::diff::ChangeKind;
use crate::state::{Dialect, State};
use crate::tenant::Service;
use crate::value::{MASK, Value};

fn world(resources: &[(&str, Value)], tenant: &[(String, Value)]) -> World {
    World::new(vec![state_of(resources)], tenant.iter().cloned().collect())
}

fn offered(finding: &Finding) -> Vec<(&str, bool)> {
    finding.candidates.iter().map(|candidate| (candidate.id.as_str(), candidate.certain)).collect()
}

fn warnings(finding: &Finding) -> Vec<WarningKind> {
    finding.warnings.iter().map(|warning| warning.kind).collect()
}

fn unmanaged(world: &World, type_name: &str) -> Vec<Finding> {
    let searches = world.inventory.searches(&Service::Okta.into(), Dialect::Terraform);
    let of_type = searches.iter().filter(|search| search.resource_type.name == type_name);
    of_type
        .flat_map(|search| world.ask(|inspector| inspector.unmanaged(search)).unwrap().unmanaged)
        .map(|(_, finding)| finding)
        .collect()
}

#[test]
fn a_rule_that_nothing_manages_is_drift_in_the_resource_for_its_policys_rules() {
    let rule = |id: &str| json!({"id": id, "name": id, "type": "ACCESS_POLICY", "system": id == "catch-all"});
    let tenant =
        [("/policies/p1/rules".to_owned(), ["ours", "single", "other", "by-hand", "catch-all"].map(rule).into())];
    let rules = |id| json!({"id": "p1", "policy_id": "p1", "rule": [{"id": id, "name": id}]});
    let resources = [
        ("okta_app_signon_policy_rules.a", rules("ours")),
        ("okta_app_signon_policy_rules.b", rules("other")),
        ("okta_app_signon_policy_rule.c", json!({"id": "single", "policy_id": "p1", "name": "single"})),
    ];
    let found = world(&resources, &tenant).finding("okta_app_signon_policy_rules.a");
    let drift = found.changes.iter().filter(|change| change.is_drift());
    let drift: Vec<_> = drift.map(|change| (change.path.to_string(), change.right.clone())).collect();
    assert_eq!(drift, [("rule[1]".to_owned(), json!({"id": "by-hand", "name": "by-hand"}))]);
}

#[test]
fn an_email_domain_that_okta_marks_as_deleted_is_missing() {
    let live = json!({"id": "d1", "domain": "example.com", "validationStatus": "DELETED"});
    let stored = json!({"id": "d1", "domain": "example.com", "validation_status": "VERIFIED"});
    let world = world(&[("okta_email_domain.a", stored)], &[("/email-domains/d1".to_owned(), live)]);
    assert_eq!(world.finding("okta_email_domain.a").status, Status::Missing);
}

#[test]
fn catalog_apps_are_imported_only_where_the_provider_reads_them() {
    let is_importable = |type_name, path: &str, id, body| {
        let (world, found) = (world(&[], &[(path.to_owned(), body)]), crate::catalog::find(type_name).unwrap());
        world.ask(|inspector| inspector.importable(found, &found.service.into(), id, &Value::Null)).unwrap().is_ok()
    };
    let swa = |mode: Value| is_importable("okta_app_swa", "/apps/a1", "a1", json!({"id": "a1", "signOnMode": mode}));
    assert!(swa(Value::Null) && !swa("SAML_2_0".into()));
    let template = |protocol| {
        let body = json!({"id": "a1", "type": "TEMPLATE_APP", "protocol": protocol});
        is_importable("pingone_application", "/environments/e1/applications/a1", "e1/a1", body)
    };
    assert!(template("WS_FED") && !template("SAML"));
}

#[test]
fn oktas_own_authentication_policies_are_built_in() {
    let tenant = Service::Okta.into();
    let is_builtin = |name: &str| {
        let (found, body) =
            (crate::catalog::find("okta_app_signon_policy").unwrap(), json!({"name": name, "system": false}));
        world(&[], &[]).ask(|inspector| Ok(inspector.reader(found, &tenant).is_builtin(&body))).unwrap()
    };
    assert!(is_builtin("Okta Admin Console") && !is_builtin("Depot apps"));
}

#[test]
fn a_lost_object_is_found_by_name_unless_another_address_holds_it() {
    let resources = [
        ("okta_group.lost", okta::group(1, "Ops")),
        ("okta_group.taken", okta::group(2, "Sales")),
        ("okta_group.owner", okta::group(4, "Sales")),
    ];
    let world = world(
        &resources,
        &[okta::live_group(3, "Ops"), okta::live_group(4, "Sales"), okta::live_group(5, "Ops Europe")],
    );
    let lost = world.finding("okta_group.lost");
    assert_eq!((lost.status, offered(&lost)), (Status::IdChanged, vec![(id("00g", 3).as_str(), true)]));
    assert_eq!(world.finding("okta_group.taken").status, Status::Missing);
}

#[test]
fn nothing_is_certain_with_two_candidates_or_two_claimants() {
    let two_candidates =
        world(&[("okta_group.a", okta::group(1, "Ops"))], &[okta::live_group(2, "OPS"), okta::live_group(3, "Ops")]);
    assert_eq!(
        offered(&two_candidates.finding("okta_group.a")),
        [(id("00g", 3).as_str(), false), (id("00g", 2).as_str(), false)]
    );
    let two_claimants = world(
        &[("okta_group.a", okta::group(1, "Ops")), ("okta_group.b", okta::group(2, "Ops"))],
        &[okta::live_group(3, "Ops")],
    );
    assert_eq!(offered(&two_claimants.finding("okta_group.a")), [(id("00g", 3).as_str(), false)]);
}

#[test]
fn a_candidates_reason_names_only_the_keys_that_have_a_value() {
    let role = json!({"id": id("gra", 1), "group_id": id("00g", 1), "role_type": "READ_ONLY_ADMIN", "role_id": ""});
    let live = json!({"id": id("gra", 2), "type": "READ_ONLY_ADMIN"});
    let tenant = [okta::live_group(1, "Ops"), (format!("/groups/{}/roles/{}", id("00g", 1), id("gra", 2)), live)];
    let finding = world(&[("okta_group_role.r", role)], &tenant).finding("okta_group_role.r");
    assert_eq!(finding.candidates[0].why, "same role_type");
}

#[test]
fn missing_needs_proof() {
    let refused =
        |path: String| world(&[("okta_group.a", okta::group(1, "Ops"))], &[(path, json!(403))]).finding("okta_group.a");
    for finding in [refused(format!("/groups/{}", id("00g", 1))), refused("/groups".to_owned())] {
        assert_eq!(finding.status, Status::Unreadable);
        assert!(finding.unchecked.iter().any(|path| path.attribute() == "name"));
    }
    let no_id = world(
        &[("okta_group.a", json!({"id": "", "name": "Ops"})), ("okta_group.b", json!({"id": "..", "name": "Ops"}))],
        &[],
    );
    assert_eq!([no_id.finding("okta_group.a").status, no_id.finding("okta_group.b").status], [Status::Unreadable; 2]);
}

#[test]
fn an_unknown_type_or_attribute_is_never_called_checked() {
    let mut group = okta::group(1, "Ops");
    group["novel"] = json!("x");
    let world =
        world(&[("okta_novelty.a", json!({"id": "1"})), ("okta_group.b", group)], &[okta::live_group(1, "Ops")]);
    assert_eq!(world.finding("okta_novelty.a").status, Status::Unsupported);
    assert_eq!(world.finding("okta_group.b").unchecked, [crate::value::Path::name("novel")]);
}

#[test]
fn a_child_is_sought_under_its_parents_successor_only() {
    let resources =
        [("okta_auth_server.api", okta::server(1, "api")), ("okta_auth_server_scope.read", okta::scope(1, 1, "read"))];
    let tenant = [
        okta::live_server(2, "other"),
        okta::live_scope(2, 7, "read"),
        okta::live_server(3, "api"),
        okta::live_scope(3, 8, "read"),
    ];
    assert_eq!(
        offered(&world(&resources, &tenant).finding("okta_auth_server_scope.read")),
        [(id("scp", 8).as_str(), true)]
    );
}

#[test]
fn priorities_across_resources_are_noise_only_while_their_order_holds() {
    let resources = [
        ("okta_auth_server_policy.a", okta::policy(1, 1, "a", 1)),
        ("okta_auth_server_policy.b", okta::policy(1, 2, "b", 2)),
    ];
    let kind_with = |a: i64, b: i64, by_hand: i64| {
        let tenant = [
            okta::live_policy(1, 1, "a", a),
            okta::live_policy(1, 2, "b", b),
            okta::live_policy(1, 3, "by hand", by_hand),
        ];
        world(&resources, &tenant).finding("okta_auth_server_policy.b").changes[0].kind
    };
    assert_eq!(kind_with(2, 3, 1), ChangeKind::Noise);
    assert_eq!(kind_with(2, 1, 3), ChangeKind::Drift);
}

#[test]
fn one_object_under_two_addresses_and_one_list_under_two_owners_are_warnings() {
    let members = |track_all: bool| json!({"id": id("00g", 1), "group_id": id("00g", 1), "users": [], "track_all_users": track_all});
    let assignment = json!({"id": id("00g", 1), "app_id": id("0oa", 1), "group_id": id("00g", 1)});
    let assignments = json!({"id": id("0oa", 1), "app_id": id("0oa", 1), "group": []});
    let mut resources = vec![
        ("okta_group.a", okta::group(1, "Ops")),
        ("okta_group.b", okta::group(1, "Ops")),
        ("okta_group_memberships.a", members(false)),
        ("okta_group_memberships.b", members(false)),
        ("okta_app_group_assignment.one", assignment),
        ("okta_app_group_assignments.all", assignments),
    ];
    let sharing = world(&resources, &[okta::live_group(1, "Ops")]);
    assert_eq!(warnings(&sharing.finding("okta_group.a")), [WarningKind::BoundTwice]);
    assert_eq!(warnings(&sharing.finding("okta_group_memberships.a")), []);
    assert_eq!(warnings(&sharing.finding("okta_app_group_assignments.all")), [WarningKind::SharedList]);
    resources[3].1 = members(true);
    assert_eq!(warnings(&world(&resources, &[]).finding("okta_group_memberships.a")), [WarningKind::SharedList]);
}

#[test]
fn dead_references_and_dead_entries_that_fail_every_plan_are_warnings() {
    let resources = [
        ("okta_group_rule.r", okta::rule(1, 1, 2)),
        ("okta_app_oauth.gone", json!({"id": id("0oa", 1), "label": "Gone"})),
    ];
    let world = world(&resources, &[okta::live_rule(1, 1, 2), okta::live_group(1, "Ops")]);
    let rule = world.finding("okta_group_rule.r");
    assert_eq!((rule.status, warnings(&rule)), (Status::InSync, vec![WarningKind::DeadReference]));
    assert!(rule.warnings[0].message.contains(&id("00g", 2)));
    assert_eq!(warnings(&world.finding("okta_app_oauth.gone")), [WarningKind::PlanFails]);
    assert!(super::FindingView { status: Status::Drifted, ..(*rule).clone() }.advice().contains("Mend that first"));
}

#[test]
fn ids_in_a_change_get_their_names() {
    let resources = [("okta_group_rule.r", okta::rule(1, 1, 1)), ("okta_group.ops", okta::group(1, "Ops"))];
    let finding =
        world(&resources, &[okta::live_rule(1, 2, 1), okta::live_group(1, "Ops"), okta::live_group(2, "By hand")])
            .finding("okta_group_rule.r");
    assert_eq!(finding.names, [(id("00g", 1), "Ops".to_owned()), (id("00g", 2), "By hand".to_owned())].into());
}

#[test]
fn unmanaged_means_in_none_of_the_states_and_includes_children() {
    let states = vec![
        state_of(&[("okta_group.a", okta::group(1, "A"))]),
        state_of(&[("okta_group.b", okta::group(2, "B")), ("okta_auth_server.api", okta::server(1, "api"))]),
    ];
    let (path, mut everyone) = okta::live_group(4, "Everyone");
    everyone["type"] = json!("BUILT_IN");
    let tenant = [
        okta::live_group(1, "A"),
        okta::live_group(2, "B"),
        okta::live_group(3, "C"),
        (path, everyone),
        okta::live_scope(1, 5, "by.hand"),
    ];
    let world = World::new(states, tenant.into_iter().collect());
    let groups: Vec<_> = unmanaged(&world, "okta_group")
        .into_iter()
        .map(|found| (found.label.clone().unwrap(), found.builtin))
        .collect();
    assert_eq!(groups, [("C".to_owned(), false), ("Everyone".to_owned(), true)]);
    assert_eq!(
        unmanaged(&world, "okta_auth_server_scope")[0].import_id,
        Some(format!("{}/{}", id("aus", 1), id("scp", 5)))
    );
}

#[test]
fn a_secret_in_one_resource_is_hidden_in_the_changes_of_another() {
    let resources = [
        ("random_password.p", json!({"id": "none", "password": "correct horse"})),
        ("okta_group.a", okta::group(1, "Ops")),
    ];
    let finding = world(&resources, &[okta::live_group(1, "say correct horse")]).finding("okta_group.a");
    assert_eq!(finding.changes[0].right, format!("say {MASK}"));
}

#[test]
fn a_secret_is_hidden_in_paths_and_in_the_ids_of_candidates_and_unmanaged_objects() {
    let mut group = okta::group(1, "Ops");
    group["custom_profile_attributes"] = json!("{}");
    let resources = [
        ("random_password.p", json!({"id": "none", "password": "correct horse", "token": id("00g", 3)})),
        ("okta_group.a", group),
        ("okta_group.lost", okta::group(2, "Lost")),
    ];
    let (path, mut live) = okta::live_group(1, "Ops");
    live["profile"]["correct horse"] = json!("battery");
    let world = world(&resources, &[(path, live), okta::live_group(3, "Lost")]);
    let drifted = world.finding("okta_group.a");
    assert_eq!(drifted.changes[0].path.to_string(), "custom_profile_attributes[\"(secret)\"]");
    assert_eq!(offered(&world.finding("okta_group.lost")), [(MASK, true)]);
    let loose = unmanaged(&world, "okta_group").remove(0);
    assert_eq!([loose.id.clone().unwrap(), loose.import_id.clone().unwrap()], [MASK; 2]);
}

#[test]
fn a_secret_that_only_the_response_holds_is_hidden_in_its_copies() {
    let (path, mut live) = okta::live_group(1, "Ops live-only-secret");
    live["source"] = json!({"clientSecret": "live-only-secret"});
    let finding = world(&[("okta_group.a", okta::group(1, "Ops"))], &[(path, live)]).finding("okta_group.a");
    assert_eq!(finding.changes[0].right, format!("Ops {MASK}"));
}

#[test]
fn attributes_that_are_no_object_are_unreadable() {
    let tenant = [("/threats/configuration".to_owned(), json!({"action": "block"}))];
    for attributes in [json!(null), json!([]), json!(""), json!(7)] {
        let world = world(&[("okta_threat_insight_settings.it", attributes)], &tenant);
        assert_eq!(world.finding("okta_threat_insight_settings.it").status, Status::Unreadable);
    }
}

#[test]
fn two_lost_resources_contest_a_candidate_through_any_key() {
    let origin = |number, name| json!({"id": id("tos", number), "name": name, "origin": "https://example.com"});
    let resources = [("okta_trusted_origin.a", origin(1, "One")), ("okta_trusted_origin.b", origin(2, "Other"))];
    let world = world(&resources, &[(format!("/trustedOrigins/{}", id("tos", 3)), origin(3, "Third"))]);
    assert_eq!(offered(&world.finding("okta_trusted_origin.a")), [(id("tos", 3).as_str(), false)]);
}

#[test]
fn hardly_any_stored_id_means_the_wrong_tenant() {
    let names = ["okta_group.a", "okta_group.b", "okta_group.c", "okta_group.d"];
    let resources: Vec<(&str, Value)> =
        names.iter().zip(1..).map(|(address, number)| (*address, okta::group(number, address))).collect();
    let verdict = |first_live: u32| {
        let tenant: Vec<_> =
            names.iter().zip(first_live..).map(|(name, number)| okta::live_group(number, name)).collect();
        let world = world(&resources, &tenant);
        WrongTenant::among(&names.map(|address| world.finding(address))).len()
    };
    assert_eq!((verdict(50), verdict(3)), (1, 0));
}

#[test]
fn each_provider_alias_is_a_tenant_of_its_own() {
    let tenants = |providers: [&str; 2]| {
        let text =
            state_of(&[("okta_group.a", okta::group(1, "A")), ("okta_group.b", okta::group(2, "B"))]).text().to_owned();
        let usual = r#"provider[\"registry.terraform.io/okta/okta\"]"#;
        let text = providers
            .iter()
            .fold(text, |text, form| text.replacen(usual, &form.replace("P", r#"provider[\"x/okta/okta\"]"#), 1));
        Inventory::new(vec![Arc::new(State::parse(text).unwrap())])
            .tenants()
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
    };
    assert_eq!(tenants(["P", "P.eu"]), ["okta", "okta.eu"]);
    assert_eq!(tenants(["P", "module.m.P"]), ["okta", "okta.module.m"]);
    assert_eq!(tenants(["module.m.P", "module.m.P"]), ["okta"]);
}

#[test]
fn a_new_order_is_drift_unless_the_locked_release_stores_a_set() {
    let name = "pingfederate_oauth_access_token_mapping";
    let samples = super::samples::samples_of(crate::catalog::find(name).unwrap());
    let swapped = samples.iter().find(|sample| sample.drift.contains("attribute_sources")).unwrap();
    let address = format!("{name}.it");
    for (version, status) in [("1.7.1", Status::InSync), ("1.8.0", Status::Drifted), ("", Status::Drifted)] {
        let mut world = World::new(vec![state_of(&[(&address, swapped.attributes.clone())])], swapped.tenant.clone());
        let release = crate::catalog::pulumi::Release::parse(version);
        let locked = release.map(|release| (crate::tenant::Service::PingFederate, release)).into_iter().collect();
        world.inventory = world.inventory.with_locked_releases(vec![locked]);
        let found = world.finding(&address);
        assert_eq!((found.status, found.changes.len()), (status, 1), "{version}");
    }
}
