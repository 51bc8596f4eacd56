//! Named functions for PingOne.

mod conditions;
mod davinci;
mod risk;
mod same;

use jiff::Timestamp;
use serde_json::{Map, json};

use super::{Equivalence, Input, Table, Via};
use crate::catalog::reader::encode_step;
use crate::tenant::{Failure, FailureKind, Halt};
use crate::value::{Value, is_empty};

pub const VIA: Table<Via> = &[
    ("pingone_action_conditions", action_conditions),
    ("pingone_api_resource", |input| builtin_resource(input, "PINGONE_API")),
    ("pingone_by_name", |input| Ok(by_member(input.value, "name"))),
    ("pingone_client_id", |input| Ok(Some(client_id(input.body, input.stored("oidc_options"))))),
    ("pingone_connector_properties", |input| {
        Ok(Some(davinci::connector_properties(input.value, input.stored("properties"))))
    }),
    ("pingone_default_population", default_population),
    ("pingone_device_policy_applications", |input| Ok(policy_applications(input.value, is_ping_id(input)))),
    ("pingone_device_policy_type", |input| Ok(Some(json!(if is_ping_id(input) { PING_ID } else { PING_ONE_MFA })))),
    ("pingone_field_key", |input| Ok(field_key(input.value))),
    ("pingone_flat_password_policy", |input| {
        Ok(flat_password_policy(input.value, input.stored("password_policy_id"), input.stored("password_policy")))
    }),
    ("pingone_flow_elements", |input| Ok(davinci::by_element_id(input.value))),
    ("pingone_language_id", language_id),
    ("pingone_openid_resource", |input| builtin_resource(input, "OPENID_CONNECT")),
    ("pingone_predictor_name", |input| Ok(Some(risk::predictor_name(input.value)))),
    ("pingone_risk_fallback", |input| Ok(Some(risk::fallback(input.value)))),
    ("pingone_risk_map", |input| Ok(Some(risk::custom_map(input.value)))),
    ("pingone_risk_mitigations", |input| Ok(Some(risk::mitigations(input.value)))),
    ("pingone_risk_overrides", |input| Ok(Some(risk::overrides(input.value)))),
    ("pingone_risk_scores", |input| Ok(Some(risk::scores(input.value)))),
    ("pingone_risk_weights", |input| Ok(Some(risk::weights(input.value)))),
    ("pingone_scope_names", scope_names),
    ("pingone_selected_numbers", |input| {
        Ok(Some(elements(input.value).filter(|number| number["selected"] == true).cloned().collect()))
    }),
    ("pingone_timestamp", |input| Ok(Some(whole_seconds(input.value)))),
    ("pingone_user_schema", user_schema),
    ("pingone_variable_value", |input| Ok(Some(davinci::variable_value(input.body, input.stored("value"))))),
    ("pingone_while_default", while_default),
    ("pingone_whole_number", |input| Ok(Some(whole_number(input.value)))),
];

pub const SAME: Table<Equivalence> = &[
    ("pingone_domain_progress", same::domain_progress),
    ("pingone_only_further_keys", same::only_further_keys),
    ("pingone_region", same_region),
    ("pingone_same_float32", same::float::<f32>),
    ("pingone_same_float64", same::float::<f64>),
    ("pingone_same_time", same::time),
];

const PING_ID: &str = "PING_ONE_ID";
const PING_ONE_MFA: &str = "PING_ONE_MFA";

/// Each region's name in provider 0.x, and its code.
const REGIONS: [(&str, &str); 6] = [
    ("NorthAmerica", "NA"),
    ("Europe", "EU"),
    ("AsiaPacific", "AP"),
    ("Australia-AsiaPacific", "AU"),
    ("Canada", "CA"),
    ("Singapore", "SG"),
];

fn same_region(stored: &Value, live: &Value) -> Option<&'static str> {
    REGIONS.iter().any(|(name, code)| stored == name && live == code).then_some("provider 0.x spells the region out")
}

/// A condition that the block cannot hold is not what the state has, and there is no value that could be accepted.
fn action_conditions(input: &Input) -> Result<Option<Value>, Halt> {
    let Some(block) = conditions::flatten(input.value) else {
        let message = "the action has a condition that the provider's `conditions` block cannot hold, such as `and`, \
                       so it differs from any state; change the condition in PingOne";
        return Err(Halt::Unreadable(Failure::new(FailureKind::Unavailable, message)));
    };
    Ok(Some(block))
}

/// The provider manages whichever object is the default, so comparing with a former default would prove nothing.
fn while_default(input: &Input) -> Result<Option<Value>, Halt> {
    if input.body["default"] == false {
        let message = "another object has become the environment's default, and the provider will manage that one \
                       instead; make this one the default again in PingOne, or rebind the resource to the other";
        return Err(Halt::Unreadable(Failure::new(FailureKind::Unavailable, message)));
    }
    Ok(Some(input.value.clone()))
}

/// A migrated application has a client ID of its own. Only the provider's beta releases store that; the others store
/// the application's ID.
fn client_id(application: &Value, stored_options: &Value) -> Value {
    let stored = &stored_options.get(0).unwrap_or(stored_options)["client_id"];
    let stores_its_own = !is_empty(stored) && *stored != application["id"];
    let member = if stores_its_own && application["clientId"].is_string() { "clientId" } else { "id" };
    application[member].clone()
}

/// The API gives milliseconds, and the provider stores whole seconds.
fn whole_seconds(time: &Value) -> Value {
    match time.as_str().and_then(|text| text.parse::<Timestamp>().ok()) {
        Some(instant) => json!(format!("{instant:.0}")),
        None => time.clone(),
    }
}

fn whole_number(number: &Value) -> Value {
    number.as_f64().map_or_else(|| number.clone(), |float| json!(float as i64))
}

fn elements(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

/// An array as a map keyed by one member, or `None` if a key is missing or repeated.
fn by_member(array: &Value, member: &str) -> Option<Value> {
    let keyed = elements(array).map(|item| Some((item[member].as_str()?.to_owned(), item.clone())));
    let map: Map<String, Value> = keyed.collect::<Option<_>>()?;
    if map.len() != elements(array).count() {
        return None;
    }
    Some(if map.is_empty() { Value::Null } else { Value::Object(map) })
}

/// The provider fills `password_policy_id` only if it is already set. If neither form is set, the state may predate the
/// other form, so an attached policy leaves this attribute unchecked.
fn flat_password_policy(live: &Value, stored_id: &Value, stored_object: &Value) -> Option<Value> {
    if !is_empty(stored_id) {
        Some(live.clone())
    } else {
        (live.is_null() || !is_empty(stored_object)).then_some(Value::Null)
    }
}

/// The provider stored the key of a form's submit button only before 1.19, so that one is left unchecked.
fn field_key(field: &Value) -> Option<Value> {
    (field["type"] != "SUBMIT_BUTTON").then(|| field["key"].clone())
}

fn is_ping_id(input: &Input) -> bool {
    is_ping_id_policy(input.stored("policy_type"), input.body)
}

/// The provider keeps a stored type, and works one out only on import.
fn is_ping_id_policy(stored_type: &Value, policy: &Value) -> bool {
    match stored_type.as_str() {
        Some(stored) => stored == PING_ID,
        None => !policy["desktop"].is_null() || !policy["yubikey"].is_null(),
    }
}

/// A device policy's applications by ID, without the settings that the provider drops for this type of policy.
fn policy_applications(applications: &Value, is_ping_id: bool) -> Option<Value> {
    let dropped: &[&str] = if is_ping_id {
        &["autoEnrollment", "deviceAuthorization", "pushTimeout"]
    } else {
        &["biometricsEnabled", "ipPairingConfiguration", "newRequestDurationConfiguration", "type"]
    };
    let mut by_id = by_member(applications, "id")?;
    for settings in by_id.as_object_mut().into_iter().flat_map(Map::values_mut).filter_map(Value::as_object_mut) {
        settings.retain(|name, _| !dropped.contains(&name.as_str()));
    }
    Some(by_id)
}

/// A path below the environment that the resource is in.
fn in_environment(input: &Input, rest: &str) -> String {
    format!("/environments/{}/{rest}", step(input.stored("environment_id")))
}

fn step(id: &Value) -> String {
    encode_step(id.as_str().unwrap_or_default())
}

fn id_where(items: &Value, member: &str, wanted: &str) -> Option<Value> {
    elements(items).find(|item| item[member] == wanted).map(|item| item["id"].clone())
}

fn builtin_resource(input: &Input, kind: &str) -> Result<Option<Value>, Halt> {
    let resources = input.list(&in_environment(input, "resources"), Some("_embedded.resources"))?;
    Ok(resources.and_then(|resources| id_where(&resources, "type", kind)))
}

fn language_id(input: &Input) -> Result<Option<Value>, Halt> {
    let languages = input.list(&in_environment(input, "languages"), Some("_embedded.languages"))?;
    Ok(languages.and_then(|languages| id_where(&languages, "locale", input.value.as_str()?)))
}

/// The stored schema, or the environment's only one when its attributes are being searched.
fn user_schema(input: &Input) -> Result<Option<Value>, Halt> {
    if let Some(id) = stored_id(input, "schema_id") {
        return Ok(Some(id));
    }
    let schemas = input.list(&in_environment(input, "schemas"), Some("_embedded.schemas"))?;
    Ok(schemas.and_then(|schemas| id_where(&schemas, "name", "User")))
}

fn stored_id(input: &Input, name: &str) -> Option<Value> {
    Some(input.stored(name)).filter(|id| !is_empty(id)).cloned()
}

/// The population that provider 0.x manages as a part of its environment.
fn default_population(input: &Input) -> Result<Option<Value>, Halt> {
    let Some(id) = stored_id(input, "default_population_id") else { return Ok(Some(Value::Null)) };
    let path = format!("/environments/{}/populations/{}", step(&input.body["id"]), step(&id));
    Ok(Some(input.get(&path)?.unwrap_or(Value::Null)))
}

/// The names of a grant's scopes, which only their resource knows.
fn scope_names(input: &Input) -> Result<Option<Value>, Halt> {
    let path = in_environment(input, &format!("resources/{}/scopes", step(&input.body["resource"]["id"])));
    Ok(input.list(&path, Some("_embedded.scopes"))?.and_then(|scopes| names_of(input.value, &scopes)))
}

fn names_of(ids: &Value, items: &Value) -> Option<Value> {
    let by_id = by_member(items, "id")?;
    elements(ids).map(|id| by_id[id.as_str()?].get("name").cloned()).collect()
}

#[cfg(test)]
mod tests;
