//! The names. `inspect::pulumi` runs every sample through them.

use serde_json::json;

use super::*;
use crate::catalog::tests::{assert_none, every_attribute};
use crate::catalog::{self, Kind};
use crate::state::Dialect;

#[test]
fn tokens_follow_the_table_or_the_bridges_rule() {
    for (token, name) in [
        ("okta:app/oAuth:OAuth", "okta_app_oauth"),
        ("okta:index/behaviour:Behaviour", "okta_behavior"),
        ("okta:index/appUserSchemaProperty:AppUserSchemaProperty", "okta_app_user_schema_property"),
        ("okta:auth/serverPolicyClaim:ServerPolicyClaim", "okta_auth_server_policy_rule"),
        ("pingone:index/mfaFido2Policy:MfaFido2Policy", "pingone_mfa_fido2_policy"),
        ("pingfederate:index/oauthClient:OauthClient", "pingfederate_oauth_client"),
    ] {
        assert_eq!(catalog::find(token).map(ResourceType::provider_name), Some(name), "{token}");
    }
    assert!(catalog::find("okta:index/appOauth:AppOauth").is_none());
    assert!(catalog::find("my_company:okta_group:Team").is_none());
}

#[test]
fn every_type_has_a_token_of_its_own() {
    for service in Service::ALL {
        let renamed = catalog::types(service, Dialect::Pulumi);
        assert_eq!(renamed.len(), catalog::types(service, Dialect::Terraform).len());
        assert!(renamed.clone().all(|found| std::ptr::eq(catalog::find(&found.name).unwrap(), found)));
    }
}

#[test]
fn properties_are_camel_case_and_lists_plural() {
    for (token, property, name) in [
        ("okta:index/userSchemaProperty:UserSchemaProperty", "oneOfs", "one_of"),
        ("okta:index/userSchemaProperty:UserSchemaProperty", "masterOverridePriorities", "master_override_priority"),
        ("okta:index/orgConfiguration:OrgConfiguration", "address1", "address_1"),
        ("okta:idp/samlKey:SamlKey", "x5cs", "x5c"),
        ("okta:policy/signon:Signon", "groupsIncludeds", "groups_included"),
        ("okta:policy/signon:Signon", "groupsIncluded", "groups_included"),
        ("okta:index/trustedServer:TrustedServer", "trusted", "trusted"),
        ("okta:app/connection:Connection", "idProperty", "id"),
    ] {
        assert_eq!(catalog::find(token).unwrap().attributes.get(property).map(|it| &*it.name), Some(name));
    }
    let claim = catalog::find("okta:app/oAuth:OAuth").unwrap().attributes.get("groupsClaim").unwrap();
    assert_eq!(claim.kind, Kind::Object);
}

#[test]
fn the_table_names_only_what_the_catalog_has() {
    let types = OKTA.tokens.keys().chain(OKTA.former_tokens.keys()).chain(&OKTA.id_property);
    let is_action = |name: &str| catalog::one_offs(Service::Okta).any(|action| action.name == name);
    let mut problems: Vec<String> =
        types.filter(|name| catalog::find(name).is_none() && !is_action(name)).cloned().collect();
    for (name, attributes) in OKTA
        .since
        .values()
        .chain(PING_SINCE.values())
        .chain(OKTA.until.values())
        .chain(OKTA.computed_since.values())
        .flatten()
    {
        let all = every_attribute(&catalog::find(name).unwrap().attributes);
        let unknown = attributes.iter().filter(|wanted| !all.iter().any(|(_, it)| it.name == **wanted));
        problems.extend(unknown.map(|attribute| format!("{name}.{attribute}")));
    }
    assert_none(&problems);
}

#[test]
fn a_ping_release_has_only_the_attributes_of_its_time() {
    let population = catalog::find("pingone:index/population:Population").unwrap();
    let has =
        |version, name| population.release_has(Release::parse(version), name, population.attributes.get(name).unwrap());
    assert_eq!(
        ["1.0.0", "1.8.0", ""].map(|version| has(version, "preferredLanguage")),
        [Some(false), Some(true), None]
    );
    assert_eq!(has("1.0.0", "description"), Some(true));
}

#[test]
fn an_import_takes_the_names_and_shapes_of_its_release() {
    let outputs = |token: &str, version: &str| catalog::find(token).unwrap().outputs_in(Release::parse(version));
    let has = |token, version, name: &str| outputs(token, version).get(name).is_some();
    let (policy, origin) = ("okta:policy/signon:Signon", "okta:trustedorigin/origin:Origin");
    assert!(has(policy, "", "groupsIncludeds") && !has(policy, "", "groupsIncluded"));
    assert!(has(policy, "7.0.0-alpha.1", "groupsIncluded") && !has(policy, "v7.1.0", "groupsIncludeds"));
    assert!(has(origin, "6.2.0", "active") && !has(origin, "7.0.0", "active") && has(origin, "7.0.0", "status"));
    assert_eq!(outputs(origin, "7.0.0")["scopes"], json!([{ "type": null, "allowedOktaApps": null }]));
    assert!(!has("okta:app/oAuth:OAuth", "4.12.0", "network") && has("okta:app/oAuth:OAuth", "6.5.0", "network"));
}
