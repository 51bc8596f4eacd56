//! Import IDs and aliases that only Okta has.

use serde_json::json;

use super::WarningKind;
use super::testing::okta::{id, live_scope, scope};
use super::testing::{World, state_of};
use crate::catalog;
use crate::tenant::Service;
use crate::value::Value;

fn import(type_name: &str, import_id: &str, tenant: &Value) -> Option<Value> {
    let (world, okta) = (World::new(Vec::new(), tenant.clone()), Service::Okta.into());
    let resource_type = catalog::find(type_name).unwrap();
    let found = world.ask(|inspector| inspector.importable(resource_type, &okta, import_id, &Value::Null));
    found.unwrap().ok().map(|imported| imported.attributes)
}

#[test]
fn an_import_id_can_ask_to_track_all_members() {
    let tenant = json!({"/groups/00g1/users": [{"id": "00u1"}], "/groups/00g1/yes/users": null});
    let imported = |import_id| import("okta_group_memberships", import_id, &tenant);
    let tracking = imported("00g1/true").unwrap();
    assert_eq!([&tracking["id"], &tracking["group_id"], &tracking["users"][0]], ["00g1", "00g1", "00u1"]);
    assert_eq!(tracking["track_all_users"], true);
    assert_eq!(imported("00g1").unwrap()["track_all_users"], false);
    assert_eq!(imported("00g1/yes"), None);
}

#[test]
fn a_default_claim_is_imported_by_its_name() {
    let tenant = json!({
        "/authorizationServers/aus1/claims/ocl1": {"id": "ocl1", "name": "sub", "system": false},
        "/authorizationServers/aus1/claims/ocl2": {"id": "ocl2", "name": "sub", "system": true},
    });
    let imported = |import_id| import("okta_auth_server_claim_default", import_id, &tenant);
    assert_eq!(imported("aus1/sub").unwrap()["id"], "ocl2");
    assert_eq!(imported("aus1/ocl2").unwrap()["id"], "ocl2");
    assert_eq!(imported("aus1/email"), None);
}

#[test]
fn a_scope_under_default_and_under_the_servers_id_is_one_object() {
    let (path, body) = live_scope(1, 2, "orders");
    let mut aliased = scope(1, 2, "orders");
    aliased["auth_server_id"] = "default".into();
    let tenant = Value::from_iter([(path.replace(&id("aus", 1), "default"), body.clone()), (path, body)]);
    let state = state_of(&[("okta_auth_server_scope.a", aliased), ("okta_auth_server_scope.b", scope(1, 2, "orders"))]);
    let finding = World::new(vec![state], tenant).finding("okta_auth_server_scope.a");
    assert!(finding.warnings.iter().any(|warning| warning.kind == WarningKind::BoundTwice));
}
