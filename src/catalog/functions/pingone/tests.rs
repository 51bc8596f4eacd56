//! Tests of the PingOne functions. The catalog's samples cover their further reads.

use super::*;

#[test]
fn a_spelt_out_region_equals_only_its_own_code() {
    assert!(same_region(&json!("Europe"), &json!("EU")).is_some());
    assert!(same_region(&json!("AsiaPacific"), &json!("AU")).is_none());
    assert!(same_region(&json!("NA"), &json!("EU")).is_none());
}

#[test]
fn a_condition_that_no_state_can_hold_is_never_in_sync() {
    let both = json!({ "and": [{ "geoVelocity": "${flow.request.http.remoteIp}" }] });
    let outcome = action_conditions(&Input::of(&both));
    assert!(matches!(outcome, Err(Halt::Unreadable(failure)) if failure.message.contains("cannot hold")));
}

#[test]
fn a_former_default_is_never_in_sync() {
    let read = |body| while_default(&Input { body: &body, ..Input::of(&json!("Staff")) });
    assert_eq!(read(json!({ "default": true })).ok(), Some(Some(json!("Staff"))));
    assert!(matches!(read(json!({ "default": false })), Err(Halt::Unreadable(_))));
}

#[test]
fn a_migrated_client_id_is_read_only_where_the_state_has_one() {
    let migrated = json!({ "id": "app1", "clientId": "orders" });
    assert_eq!(client_id(&migrated, &json!({ "client_id": "billing" })), "orders");
    assert_eq!(client_id(&migrated, &json!([{ "client_id": "app1" }])), "app1");
    assert_eq!(client_id(&migrated, &Value::Null), "app1");
    assert_eq!(client_id(&json!({ "id": "app1" }), &json!({ "client_id": "orders" })), "app1");
}

#[test]
fn a_time_loses_its_fraction_without_rounding() {
    assert_eq!(whole_seconds(&json!("2026-12-31T23:59:59.999Z")), "2026-12-31T23:59:59Z");
    assert_eq!(whole_seconds(&json!("soon")), "soon");
    assert_eq!(whole_seconds(&Value::Null), Value::Null);
}

#[test]
fn an_array_becomes_a_map_only_if_nothing_is_lost() {
    assert_eq!(by_member(&json!([{ "name": "a" }]), "name"), Some(json!({ "a": { "name": "a" } })));
    assert_eq!(by_member(&Value::Null, "name"), Some(Value::Null));
    assert_eq!(by_member(&json!([{ "name": "a" }, { "name": "a" }]), "name"), None);
    assert_eq!(by_member(&json!([{ "id": "a" }]), "name"), None);
}

#[test]
fn the_flat_password_policy_is_filled_only_where_it_is_in_use() {
    let (live, null) = (json!("pwd2"), Value::Null);
    assert_eq!(flat_password_policy(&live, &json!("pwd1"), &null), Some(live.clone()));
    assert_eq!(flat_password_policy(&live, &null, &json!({ "id": "pwd1" })), Some(Value::Null));
    assert_eq!(flat_password_policy(&null, &null, &null), Some(Value::Null));
    assert_eq!(flat_password_policy(&live, &null, &null), None);
}

#[test]
fn a_stored_policy_type_outranks_the_methods() {
    let with_desktop = json!({ "desktop": { "enabled": false } });
    assert!(is_ping_id_policy(&Value::Null, &with_desktop));
    assert!(!is_ping_id_policy(&Value::Null, &json!({ "sms": {} })));
    assert!(!is_ping_id_policy(&json!(PING_ONE_MFA), &with_desktop));
}

#[test]
fn applications_keep_the_settings_of_their_policy_type() {
    let listed = json!([{ "id": "app1", "biometricsEnabled": true, "pushTimeout": 40 }]);
    assert_eq!(
        policy_applications(&listed, true),
        Some(json!({ "app1": { "id": "app1", "biometricsEnabled": true } }))
    );
    assert_eq!(policy_applications(&listed, false), Some(json!({ "app1": { "id": "app1", "pushTimeout": 40 } })));
}

#[test]
fn a_builtin_object_is_picked_by_one_member() {
    let resources = json!([{ "id": "res1", "type": "CUSTOM" }, { "id": "res2", "type": "OPENID_CONNECT" }]);
    assert_eq!(id_where(&resources, "type", "OPENID_CONNECT"), Some(json!("res2")));
    assert_eq!(id_where(&resources, "type", "PINGONE_API"), None);
}

#[test]
fn an_environment_that_manages_no_population_has_none() {
    assert_eq!(default_population(&Input::of(&Value::Null)).ok(), Some(Some(Value::Null)));
}

#[test]
fn scopes_are_named_only_if_all_are_known() {
    let scopes = json!([{ "id": "scp1", "name": "email" }, { "id": "scp2", "name": "phone" }]);
    assert_eq!(names_of(&json!(["scp2"]), &scopes), Some(json!(["phone"])));
    assert_eq!(names_of(&json!(["scp2", "scp3"]), &scopes), None);
}

#[test]
fn a_stored_schema_is_not_looked_up() {
    let input = Input { attributes: &json!({ "schema_id": "sch1" }), ..Input::of(&Value::Null) };
    assert_eq!(user_schema(&input).ok(), Some(Some(json!("sch1"))));
}
