//! The code of single imports, held to what the real providers need for an empty first plan.

use serde_json::json;

use super::NewBlock;
use crate::catalog::{self, Route};
use crate::inspect::mask_for;
use crate::inspect::testing::World;
use crate::value::{Path, Secrets, Value};

struct Importable {
    attributes: Value,
    assumed: Vec<String>,
}

/// Imports the object at `path`, whose last step is its import ID.
fn import(type_name: &str, path: &str, body: Value) -> Result<Importable, String> {
    import_from(type_name, path.rsplit('/').next().unwrap(), json!({ path: body }))
}

fn import_from(type_name: &str, import_id: &str, tenant: Value) -> Result<Importable, String> {
    let (known, world) = (catalog::find(type_name).unwrap(), World::new(Vec::new(), tenant));
    let found = world.ask(|inspector| inspector.importable(known, &known.service.into(), import_id, &Value::Null));
    let found = found.unwrap().map_err(|absence| absence.to_string())?;
    Ok(Importable { attributes: found.attributes, assumed: found.assumed })
}

fn block(type_name: &str, found: &Importable, is_export: bool) -> NewBlock {
    let (known, secrets) = (catalog::find(type_name).unwrap(), Secrets::default());
    let route = if is_export { Route::ImportBlock { assumed: &found.assumed } } else { Route::State };
    let mut declaration = known.declaration(&found.attributes, route);
    let mask = mask_for(&secrets, type_name, None, &[&found.attributes]);
    declaration.arguments = mask.hide(&Path::name("arguments"), &declaration.arguments);
    NewBlock::new(&format!("{type_name}.it").parse().unwrap(), &known.attributes, declaration, None, &|_, _| None)
        .unwrap()
}

fn code(type_name: &str, path: &str, body: Value) -> NewBlock {
    block(type_name, &import(type_name, path, body).unwrap(), false)
}

/// Compares without regard to layout.
#[track_caller]
fn assert_says(block: &NewBlock, present: &[&str], absent: &[&str]) {
    let text = block.text().split_whitespace().collect::<Vec<_>>().join(" ");
    for piece in present {
        assert!(text.contains(piece), "`{piece}` is missing from {text}");
    }
    for piece in absent.iter().chain(&["= null", "(secret)"]) {
        assert!(!text.contains(piece), "`{piece}` is in {text}");
    }
}

fn oidc_app(name: &str, credentials: Value, settings: Value) -> Value {
    json!({"id": "0oa1", "name": name, "label": "Portal", "status": "ACTIVE", "signOnMode": "OPENID_CONNECT",
        "credentials": credentials, "settings": settings})
}

fn custom_oidc_app() -> Value {
    let client = json!({"application_type": "web", "grant_types": ["authorization_code"], "consent_method": "TRUSTED",
        "issuer_mode": "ORG_URL", "wildcard_redirect": "DISABLED", "idp_initiated_login": {"mode": "DISABLED"}});
    oidc_app(
        "oidc_client",
        json!({"oauthClient": {"client_id": "0oa1"}, "userNameTemplate": {}}),
        json!({"oauthClient": client}),
    )
}

#[test]
fn a_ban_on_jailbroken_devices_is_stated() {
    for (type_name, platform) in
        [("okta_policy_device_assurance_ios", "IOS"), ("okta_policy_device_assurance_android", "ANDROID")]
    {
        let body = json!({"id": "dae1", "name": "Phones", "platform": platform, "jailbreak": false});
        assert_says(&code(type_name, "/device-assurances/dae1", body), &["jailbreak = false"], &[]);
    }
}

#[test]
fn a_hook_gets_a_variable_for_each_secret() {
    let config = json!({"uri": "https://hooks.example", "authScheme": {"type": "HEADER", "key": "Authorization"},
        "headers": [{"key": "X-Team-Key", "value": "header-secret"}]});
    let body = json!({"id": "who1", "name": "Audit", "events": {"items": ["a"]}, "channel": {"type": "HTTP", "config": config}});
    let hook = code("okta_event_hook", "/eventHooks/who1", body);
    let variable = "variable \"event_hook_it_auth\" { description = \"The auth.value of okta_event_hook.it\" \
        type = string sensitive = true }";
    assert_says(
        &hook,
        &[variable, "value = var.event_hook_it_auth", "value = var.event_hook_it_x_team_key"],
        &["header-secret"],
    );
    assert!(hook.caveats[0].contains("first apply sends"));
}

#[test]
fn an_oauth_hook_keeps_its_whole_channel() {
    let config = json!({"uri": "https://hooks.example", "authType": "client_secret_post", "clientId": "portal",
        "tokenUrl": "https://id.example/token", "headers": [{"key": "Team", "value": "header-secret"}]});
    let body = json!({"id": "cal1", "name": "Tokens", "type": "t", "version": "1", "channel": {"type": "OAUTH", "version": "1", "config": config}});
    let present =
        ["channel_json = jsonencode(", "clientId = \"portal\"", "clientSecret = var.inline_hook_it_clientsecret"];
    assert_says(&code("okta_inline_hook", "/inlineHooks/cal1", body), &present, &["header-secret", "channel = "]);
}

#[test]
fn an_identity_provider_hides_its_secret_and_not_its_client_id() {
    for (type_name, kind) in [("okta_idp_oidc", "OIDC"), ("okta_idp_social", "GOOGLE")] {
        let client = json!({"client_id": "portal-id", "client_secret": "in-the-clear"});
        let body =
            json!({"id": "0oa1", "name": "Partner", "type": kind, "protocol": {"credentials": {"client": client}}});
        let present = ["client_id = \"portal-id\"", "client_secret = var."];
        assert_says(&code(type_name, "/idps/0oa1", body), &present, &["in-the-clear"]);
    }
}

#[test]
fn an_unknown_value_that_would_replace_the_object_is_ignored() {
    let body =
        json!({"id": "0oa1", "name": "Logs", "type": "splunk_cloud_logstreaming", "settings": {"host": "s.example"}});
    let stream = code("okta_log_stream", "/logStreams/0oa1", body);
    assert_says(&stream, &["ignore_changes = [settings.token]"], &[]);
    let account =
        code("pingfederate_administrative_account", "/administrativeAccounts/ann", json!({"username": "ann"}));
    assert_says(&account, &["password = var.", "ignore_changes = [password]", "roles = []"], &[]);
    assert!(!account.compares_variables && !account.caveats.iter().any(|caveat| caveat.contains("sends")));
    let certificate = code(
        "pingfederate_certificates_revocation_ocsp_certificate",
        "/certificates/revocation/ocspCertificates/ca",
        json!({"id": "ca"}),
    );
    assert_says(&certificate, &["file_data = var.", "ignore_changes = [file_data]"], &["sensitive"]);
}

#[test]
fn what_okta_generated_is_not_pinned() {
    assert_says(
        &code("okta_app_oauth", "/apps/0oa1", custom_oidc_app()),
        &["type = \"web\""],
        &["client_id", "lifecycle"],
    );
    let saml = |name: &str, sign_on: Value, is_shown: bool| {
        let body = json!({"id": "0oa1", "name": name, "label": "Wiki", "signOnMode": "SAML_2_0",
            "visibility": {"appLinks": {"acme_wiki_1_link": is_shown}}, "settings": {"signOn": sign_on}});
        code("okta_app_saml", "/apps/0oa1", body)
    };
    assert_says(&saml("acme_wiki_1", json!({"ssoAcsUrl": "https://wiki.example"}), true), &[], &["acme_wiki_1"]);
    assert_says(&saml("slack", json!({}), false), &["preconfigured_app = \"slack\"", "acme_wiki_1_link = false"], &[]);
}

#[test]
fn a_catalog_oidc_app_has_a_type_that_cannot_replace_it() {
    let found = import("okta_app_oauth", "/apps/0oa1", oidc_app("strongdm", json!({}), json!({}))).unwrap();
    assert!(found.assumed.contains(&"type".to_owned()) && found.attributes["grant_types"] == json!([]));
    assert_says(&block("okta_app_oauth", &found, false), &["type = \"web\"", "ignore_changes = [type]"], &["var."]);
}

#[test]
fn an_authenticator_states_what_the_provider_demands() {
    let authenticator = |body| code("okta_authenticator", "/authenticators/aut1", body);
    let radius = json!({"id": "aut1", "key": "onprem_mfa", "name": "RADIUS",
        "provider": {"configuration": {"hostName": "localhost", "authPort": 1812}}});
    assert_says(&authenticator(radius), &["provider_hostname = \"localhost\"", "provider_shared_secret = var."], &[]);
    let custom = json!({"id": "aut1", "key": "custom_app", "name": "Ours", "settings": {}});
    assert_says(&authenticator(custom), &["legacy_ignore_name = false", "settings = jsonencode({})"], &["provider_"]);
    let verify = json!({"id": "aut1", "key": "okta_verify", "name": "Verify", "settings": {"appInstanceId": "", "userVerification": "PREFERRED"}});
    assert_says(&authenticator(verify), &["userVerification"], &["appInstanceId", "legacy_ignore_name"]);
}

#[test]
fn empty_is_stated_where_the_provider_tells_it_from_null() {
    let page = json!({"contentSecurityPolicySetting": {"mode": "enforced", "reportUri": ""},
        "widgetCustomizations": {"widgetGeneration": "G2", "showUserIdentifier": false}});
    let found =
        import_from("okta_customized_signin_page", "bnd1", json!({"/brands/bnd1/pages/sign-in/customized": page}));
    let page = block("okta_customized_signin_page", &found.unwrap(), false);
    assert_says(&page, &["report_uri = \"\"", "show_user_identifier = false"], &["help_url"]);

    let rule = json!({"id": "rul1", "type": "POST_AUTH_SESSION", "conditions": {"people": {"users": {"exclude": []}}}});
    let found =
        import_from("okta_post_auth_session_policy_rule", "rst1/rul1", json!({"/policies/rst1/rules/rul1": rule}));
    assert_eq!(found.unwrap().attributes["users_excluded"], Value::Null);

    let sso = json!({"protocol": "SAML20", "encryptionPolicy": {"encryptAssertion": false}, "signResponseAsRequired": false,
        "ssoServiceEndpoints": [{"url": "/acs", "index": 0}], "assertionLifetime": {"minutesBefore": 5, "minutesAfter": 5}, "attributeContract": {}});
    let body = json!({"id": "crm", "name": "CRM", "entityId": "crm", "contactInfo": {}, "spBrowserSso": sso});
    let present = ["contact_info = {}", "encryption_policy = {}", "index = 0", "sign_response_as_required = false"];
    assert_says(&code("pingfederate_idp_sp_connection", "/idp/spConnections/crm", body), &present, &["var."]);
}

#[test]
fn pingfederate_secrets_get_variables_and_never_ciphertext() {
    let user = |name| json!({"fields": [{"name": "Username", "value": name}, {"name": "Password", "encryptedValue": "cipher"}]});
    let tables = json!([{"name": "Users", "rows": [user("ann"), user("bo")]}, {"name": "Unused", "rows": []}]);
    let body = json!({"id": "simple", "name": "Simple", "pluginDescriptorRef": {"id": "d"}, "attributeContract": {}, "configuration": {"tables": tables}});
    let found =
        import("pingfederate_password_credential_validator", "/passwordCredentialValidators/simple", body).unwrap();
    assert_eq!(found.attributes["configuration"]["tables"][1]["rows"], Value::Null);
    let names = [
        "var.password_credential_validator_it_users_password ",
        "var.password_credential_validator_it_users_password_2",
    ];
    assert_says(&block("pingfederate_password_credential_validator", &found, false), &names, &["cipher", "rows = []"]);

    let store = |user: Value| {
        let body =
            json!({"id": "dir", "type": "LDAP", "ldapType": "GENERIC", "userDN": user, "encryptedPassword": "cipher"});
        code("pingfederate_data_store", "/dataStores/dir", body)
    };
    assert_says(&store("cn=admin".into()), &["password = var.data_store_it_password"], &["cipher"]);
    assert_says(&store(Value::Null), &[], &["password"]);

    let client = |kind: &str| {
        let body = json!({"clientId": "web", "name": "Web", "grantTypes": ["IMPLICIT"], "clientAuth": {"type": kind}});
        code("pingfederate_oauth_client", "/oauth/clients/web", body)
    };
    assert_says(&client("SECRET"), &["secret = var.oauth_client_it_secret"], &[]);
    assert_says(&client("NONE"), &[], &["var."]);
}

#[test]
fn an_object_that_the_provider_cannot_manage_is_refused_with_the_reason() {
    let catalog_app =
        json!({"/environments/e/applications/a": {"id": "a", "type": "TEMPLATE_APP", "protocol": "SAML"}});
    for (type_name, import_id, tenant, reason) in [
        ("pingone_application", "e/a", catalog_app, "from the catalog"),
        (
            "pingfederate_kerberos_realm_settings",
            "id",
            json!({"/kerberos/realms/settings": {"forceTcp": false}}),
            "no Kerberos settings",
        ),
        (
            "pingfederate_oauth_token_exchange_processor_settings",
            "id",
            json!({"/oauth/tokenExchange/processor/settings": {}}),
            "no default policy",
        ),
    ] {
        let refusal = import_from(type_name, import_id, tenant).err().unwrap();
        assert!(refusal.contains(reason), "{refusal}");
    }
}

#[test]
fn an_export_avoids_the_importers_gaps_or_names_them() {
    let app = block("okta_app_oauth", &import("okta_app_oauth", "/apps/0oa1", custom_oidc_app()).unwrap(), true);
    assert_says(&app, &["ignore_changes = [", "omit_secret", "refresh_token_rotation"], &[]);
    assert_eq!(app.caveats, Vec::<String>::new());

    let body = json!({"id": "cst1", "type": "SMS_VERIFY_CODE", "template": "Your code"});
    let found = import("okta_template_sms", "/templates/sms/cst1", body).unwrap();
    assert!(block("okta_template_sms", &found, false).caveats.is_empty());
    let template = block("okta_template_sms", &found, true);
    assert_says(&template, &[], &["lifecycle"]);
    assert!(template.caveats[0].ends_with("leaves out `type` and `template`"), "{:?}", template.caveats);

    for type_name in ["okta_trusted_server", "okta_feature", "okta_app_oauth_redirect_uri"] {
        assert!(catalog::find(type_name).unwrap().import_block_refusal(&json!({})).is_some(), "{type_name}");
    }
}
