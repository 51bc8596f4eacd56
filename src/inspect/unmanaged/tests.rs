use serde_json::json;

use super::*;
use crate::inspect::testing::okta::{group, id, live_group, live_rule};
use crate::inspect::testing::{World, state_of};

/// The import IDs of what a type's searches find, with a `*` after what is built in, and the reasons for the rest.
fn search(type_name: &str, stored: &[(&str, Value)], tenant: &[(String, Value)]) -> (Vec<String>, Vec<&'static str>) {
    let world = World::new(vec![state_of(stored)], tenant.iter().cloned().collect());
    let searches = world.inventory.searches(&catalog::find(type_name).unwrap().service.into(), Dialect::Terraform);
    let (mut found, mut reasons) = (Vec::new(), Vec::new());
    for search in searches.iter().filter(|search| search.resource_type.name == type_name) {
        let searched = world.ask(|inspector| inspector.unmanaged(search)).unwrap();
        let shown = |it: &Finding| it.import_id.clone().unwrap() + if it.builtin { "*" } else { "" };
        found.extend(searched.unmanaged.iter().map(|(_, finding)| shown(finding)));
        reasons.extend(searched.left_out.iter().map(|(_, why)| *why));
    }
    (found, reasons)
}

fn at(path: &str, body: Value) -> (String, Value) {
    (path.to_owned(), body)
}

#[test]
fn members_are_found_unless_there_are_none_or_a_rule_or_another_form_has_them() {
    let addresses = ["okta_group.a", "okta_group.b", "okta_group.c", "okta_group.d"];
    let mut stored: Vec<_> = addresses.into_iter().zip(1..).map(|(address, at)| (address, group(at, "g"))).collect();
    stored.push(("okta_user_group_memberships.ann", json!({"id": "u", "user_id": "u", "groups": [id("00g", 4)]})));
    let mut tenant: Vec<_> = (1..=4).map(|number| live_group(number, "g")).collect();
    tenant.extend([1, 3, 4].map(|number| at(&format!("/groups/{}/users", id("00g", number)), json!([{"id": "u"}]))));
    tenant.push(live_rule(1, 3, 1));
    let expected = (vec![id("00g", 1)], vec!["a group rule fills the group"]);
    assert_eq!(search("okta_group_memberships", &stored, &tenant), expected);
}

#[test]
fn a_users_own_admin_roles_are_found_without_reading_every_user() {
    let role = |how: &str| json!([{"id": "ra1", "type": "SUPER_ADMIN", "assignmentType": how}]);
    let tenant = [
        at("/iam/assignees/users", json!([{"id": "own"}, {"id": "inherited"}])),
        at("/users/own/roles", role("USER")),
        at("/users/inherited/roles", role("GROUP")),
        at("/users", 403.into()),
    ];
    assert_eq!(search("okta_user_admin_roles", &[], &tenant).0, ["own"]);
    assert_eq!(search("okta_admin_role_targets", &[], &tenant).0, [""; 0]);
}

#[test]
fn what_a_directory_or_an_hr_source_owns_is_left_out() {
    let user = |id: &str, provider: &str| json!({"id": id, "credentials": {"provider": {"type": provider}}});
    let tenant = [
        at("/users", json!([user("ann", "OKTA"), user("bob", "ACTIVE_DIRECTORY"), user("cy", "OKTA")])),
        at("/apps", json!([{"id": "hr", "features": ["PROFILE_MASTERING"]}, {"id": "wiki", "features": []}])),
        at("/apps/hr/users", json!([{"id": "cy"}])),
        at("/apps/wiki/users", json!([{"id": "ann"}])),
        at("/groups", json!([{"id": "ad", "type": "APP_GROUP"}])),
    ];
    let (found, reasons) = search("okta_user", &[], &tenant);
    assert_eq!((found, reasons.len()), (vec!["ann".to_owned()], 2));
    assert_eq!(search("okta_group", &[], &tenant), (Vec::new(), vec!["a directory or an app owns them"]));
}

#[test]
fn settings_are_found_if_the_tenant_has_them_and_the_policy_tree_is_not_built_in() {
    let tenant = [
        at("/virtualHostNames", json!({"virtualHostNames": ["sso.example.com"]})),
        at("/extendedProperties", json!({"items": []})),
        at("/authenticationPolicies/default", json!({"authnSelectionTrees": [{"id": "t", "name": "Staff"}]})),
    ];
    let found = |type_name: &str| search(&format!("pingfederate_{type_name}"), &[], &tenant).0;
    assert_eq!(found("virtual_host_names"), ["id*"]);
    assert_eq!(found("authentication_policies"), ["id"]);
    assert!(found("extended_properties").is_empty() && found("session_settings").is_empty());
}

#[test]
fn a_list_is_not_read_below_a_parent_that_cannot_have_it() {
    let app = |number, mode: &str| at(&format!("/apps/{}", id("0oa", number)), json!({"signOnMode": mode}));
    let grants = |number, body| at(&format!("/apps/{}/grants", id("0oa", number)), body);
    let tenant = [
        app(1, "OPENID_CONNECT"),
        grants(1, json!([{"scopeId": "okta.users.read"}])),
        app(2, "BOOKMARK"),
        grants(2, 403.into()),
    ];
    let stored =
        [("okta_app_oauth.a", json!({"id": id("0oa", 1)})), ("okta_app_bookmark.b", json!({"id": id("0oa", 2)}))];
    assert_eq!(search("okta_app_oauth_api_scope", &stored, &tenant).0, [id("0oa", 1)]);
}
