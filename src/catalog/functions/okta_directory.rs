//! Named functions for Okta's users, groups and admin roles, and for forms that many Okta types share.

use heck::ToSnakeCase;
use jiff::Timestamp;

use super::{Equivalence, Input, Table, Via};
use crate::catalog::reader::encode_step;
use crate::tenant::{Halt, gather};
use crate::value::{Value, is_empty};

pub const VIA: Table<Via> = &[
    ("okta_link_id", |input| Ok(Some(link_id(input.value)))),
    ("okta_rfc3339", |input| Ok(Some(time_as(input.value, "%Y-%m-%dT%H:%M:%SZ")))),
    ("okta_utc_milliseconds", |input| Ok(Some(time_as(input.value, "%Y-%m-%dT%H:%M:%S%.3fZ")))),
    ("okta_time_or_zero", |input| Ok(Some(time_or_zero(input.value)))),
    ("okta_go_time", |input| Ok(Some(time_as(input.value, "%Y-%m-%d %H:%M:%S%.f +0000 UTC")))),
    ("okta_custom_user_profile", |input| Ok(Some(custom_user_profile(input)))),
    ("okta_custom_group_profile", |input| Ok(Some(custom_group_profile(input.value)))),
    ("okta_own_group_ids", |input| Ok(Some(own_group_ids(input.value)))),
    ("okta_direct_role_types", |input| Ok(Some(direct_role_types(input.value)))),
    ("okta_app_targets", app_targets),
    ("okta_user_schema_id", user_schema_id),
    ("okta_associated_name", associated_name),
];
pub const SAME: Table<Equivalence> = &[
    ("okta_same_user_status", same_user_status),
    ("okta_left_out_by_import", left_out_by_import),
    ("okta_import_went_on", import_went_on),
];

/// The members of a user's profile that have an attribute of their own.
const BASE_USER_PROFILE: &[&str] = &[
    "city",
    "costCenter",
    "countryCode",
    "department",
    "displayName",
    "division",
    "email",
    "employeeNumber",
    "firstName",
    "honorificPrefix",
    "honorificSuffix",
    "lastName",
    "locale",
    "login",
    "manager",
    "managerId",
    "middleName",
    "mobilePhone",
    "nickName",
    "organization",
    "postalAddress",
    "preferredLanguage",
    "primaryPhone",
    "profileUrl",
    "secondEmail",
    "state",
    "streetAddress",
    "timezone",
    "title",
    "userType",
    "zipCode",
];

/// The elements of an array; anything else has none.
pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The members of an object that are not null and that `keep` accepts.
pub(super) fn members_where(object: &Value, keep: impl Fn(&str, &Value) -> bool) -> Value {
    let members = object.as_object().into_iter().flatten();
    members
        .filter(|(name, value)| !value.is_null() && keep(name, value))
        .map(|(name, value)| (name, value.clone()))
        .collect()
}

/// The JSON inside a stored attribute, or null.
pub(super) fn stored_json(input: &Input, name: &str) -> Value {
    input.stored(name).as_str().and_then(crate::value::embedded_json).unwrap_or_default()
}

/// The ID that ends a link, or each of several links.
fn link_id(href: &Value) -> Value {
    match href {
        Value::String(href) => href.rsplit('/').next().into(),
        Value::Array(hrefs) => hrefs.iter().map(link_id).collect(),
        other => other.clone(),
    }
}

fn time_as(time: &Value, layout: &str) -> Value {
    let parsed = time.as_str().and_then(|text| text.parse::<Timestamp>().ok());
    parsed.map_or_else(|| time.clone(), |parsed| parsed.strftime(layout).to_string().into())
}

/// The provider stores Go's zero time for one that has not come yet.
fn time_or_zero(time: &Value) -> Value {
    if time.is_null() { "0001-01-01T00:00:00Z".into() } else { time_as(time, "%Y-%m-%dT%H:%M:%SZ") }
}

/// An apply leaves ignored properties out of the state and a refresh puts them back. So they are compared only if the
/// state has them.
fn custom_user_profile(input: &Input) -> Value {
    let stored = stored_json(input, "custom_profile_attributes");
    let is_ignored = |name: &str| {
        let mut ignored = items(input.stored("custom_profile_attributes_to_ignore"));
        stored.get(name).is_none() && ignored.any(|ignored| ignored == name || *ignored == name.to_snake_case())
    };
    members_where(input.value, |name, _| !BASE_USER_PROFILE.contains(&name) && !is_ignored(name))
}

fn custom_group_profile(profile: &Value) -> Value {
    members_where(profile, |name, _| !matches!(name, "name" | "description"))
}

/// Leaves out built-in and imported groups, whose members cannot be managed.
fn own_group_ids(groups: &Value) -> Value {
    items(groups).filter(|group| group["type"] == "OKTA_GROUP").map(|group| group["id"].clone()).collect()
}

fn direct_role_types(roles: &Value) -> Value {
    let direct = items(roles).filter(|role| role["assignmentType"] == "USER" && role["type"] != "CUSTOM");
    direct.map(|role| role["type"].clone()).collect()
}

/// `NAME` for every app of a kind and `NAME.ID` for one app. Okta lists the latter by label, so the app is read.
fn app_targets(input: &Input) -> Result<Option<Value>, Halt> {
    let spell = |target: &Value| {
        let Some(id) = target["id"].as_str() else { return Ok(Some(target["name"].clone())) };
        let app = input.get(&format!("/apps/{}", encode_step(id)))?.unwrap_or_default();
        Ok(app["name"].as_str().map(|name| format!("{name}.{id}").into()))
    };
    Ok(gather(items(input.value).map(spell))?.into_iter().collect())
}

fn user_schema_id(input: &Input) -> Result<Option<Value>, Halt> {
    match input.stored("user_type").as_str() {
        None | Some("default") => Ok(Some("default".into())),
        Some(id) => {
            let user_type = input.get(&format!("/meta/types/user/{}", encode_step(id)))?;
            Ok(user_type.map(|user_type| link_id(&user_type["_links"]["schema"]["href"])))
        }
    }
}

/// Okta lists a primary user's links under the name of the associated side of the link.
fn associated_name(input: &Input) -> Result<Option<Value>, Halt> {
    let Some(primary) = input.stored("primary_name").as_str() else { return Ok(None) };
    let definition = input.get(&format!("/meta/schemas/user/linkedObjects/{}", encode_step(primary)))?;
    Ok(definition.map(|definition| definition["associated"]["name"].clone()))
}

fn same_user_status(stored: &Value, live: &Value) -> Option<&'static str> {
    let is_active = |status: &Value| matches!(status.as_str(), Some("ACTIVE" | "PROVISIONED" | "PASSWORD_EXPIRED"));
    (is_active(stored) && is_active(live))
        .then_some("the provider counts an invited user or an expired password as active")
}

/// For an attribute that only an apply stores.
fn left_out_by_import(stored: &Value, _live: &Value) -> Option<&'static str> {
    is_empty(stored).then_some("the provider's own import leaves this empty")
}

fn import_went_on(stored: &Value, live: &Value) -> Option<&'static str> {
    let stage =
        |status: &Value| ["CREATED", "TRIGGERED", "IN_PROGRESS", "COMPLETED"].iter().position(|it| status == it);
    (stage(stored)? < stage(live)?).then_some("the import has gone on since")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn via(name: &str, value: Value, attributes: Value) -> Option<Value> {
        let (_, function) = VIA.iter().find(|(known, _)| *known == name).unwrap();
        function(&Input { attributes: &attributes, ..Input::of(&value) }).unwrap()
    }

    #[test]
    fn links_end_in_their_ids() {
        let href = "https://example.okta.com/api/v1/users/00u1";
        assert_eq!(link_id(&json!(href)), "00u1");
        assert_eq!(link_id(&json!([href])), json!(["00u1"]));
        assert_eq!(link_id(&Value::Null), Value::Null);
    }

    #[test]
    fn times_take_the_layouts_that_go_writes() {
        let time = |name, text: &str| via(name, text.into(), Value::Null).unwrap();
        assert_eq!(time("okta_rfc3339", "2025-03-04T05:06:07.250Z"), "2025-03-04T05:06:07Z");
        assert_eq!(time("okta_go_time", "2025-03-04T05:06:07.000Z"), "2025-03-04 05:06:07 +0000 UTC");
        assert_eq!(time("okta_go_time", "2025-03-04T05:06:07.250Z"), "2025-03-04 05:06:07.25 +0000 UTC");
        assert_eq!(time("okta_go_time", "soon"), "soon");
        assert_eq!(time("okta_utc_milliseconds", "2025-03-04T05:06:07-07:00"), "2025-03-04T12:06:07.000Z");
        assert_eq!(time_or_zero(&Value::Null), "0001-01-01T00:00:00Z");
    }

    #[test]
    fn an_import_that_goes_on_is_no_drift_and_one_that_fails_is() {
        assert!(import_went_on(&json!("TRIGGERED"), &json!("COMPLETED")).is_some());
        assert!(import_went_on(&json!("TRIGGERED"), &json!("ERROR")).is_none());
        assert!(import_went_on(&json!("COMPLETED"), &json!("CREATED")).is_none());
    }

    #[test]
    fn an_ignored_property_counts_only_while_the_state_holds_it() {
        let profile =
            json!({ "login": "a@example.com", "vanNumber": 7, "badge": "B", "depot": "north", "floor": null });
        let stored = json!({
            "custom_profile_attributes": r#"{"badge":"A"}"#,
            "custom_profile_attributes_to_ignore": ["van_number", "badge"],
        });
        assert_eq!(via("okta_custom_user_profile", profile, stored), Some(json!({ "badge": "B", "depot": "north" })));
    }

    #[test]
    fn a_groups_custom_profile_is_the_rest() {
        let profile = json!({ "name": "Dispatch", "description": "Routes", "depot": "north", "floor": null });
        assert_eq!(custom_group_profile(&profile), json!({ "depot": "north" }));
    }

    #[test]
    fn only_what_was_given_to_the_user_counts() {
        let groups = json!([{ "id": "a", "type": "APP_GROUP" }, { "id": "b", "type": "OKTA_GROUP" }]);
        assert_eq!(own_group_ids(&groups), json!(["b"]));
        let roles = json!([
            { "type": "APP_ADMIN", "assignmentType": "USER" },
            { "type": "CUSTOM", "assignmentType": "USER" },
            { "type": "ORG_ADMIN", "assignmentType": "GROUP" },
        ]);
        assert_eq!(direct_role_types(&roles), json!(["APP_ADMIN"]));
    }

    #[test]
    fn targets_are_unchecked_if_a_listed_app_cannot_be_found() {
        assert_eq!(via("okta_app_targets", json!([{ "name": "box" }]), Value::Null), Some(json!(["box"])));
        assert_eq!(via("okta_app_targets", json!([{ "name": "Box", "id": "0oa1" }]), Value::Null), None);
    }

    #[test]
    fn a_path_variable_is_gone_with_what_defines_it() {
        assert_eq!(via("okta_user_schema_id", Value::Null, json!({ "user_type": "default" })), Some(json!("default")));
        assert_eq!(via("okta_user_schema_id", Value::Null, json!({ "user_type": "oty1" })), None);
        assert_eq!(via("okta_associated_name", Value::Null, json!({ "primary_name": "mentor" })), None);
    }

    #[test]
    fn an_invited_user_is_active_and_a_locked_one_is_not() {
        assert!(same_user_status(&json!("PROVISIONED"), &json!("ACTIVE")).is_some());
        assert!(same_user_status(&json!("ACTIVE"), &json!("LOCKED_OUT")).is_none());
        assert!(same_user_status(&json!("STAGED"), &json!("ACTIVE")).is_none());
    }
}
