//! Names the place where a backend keeps a state, from the settings that select it and no others.
//!
//! Credentials are left out, so a state keeps its history when they are rotated.

use std::path::Path;

use reqwest::Url;

use crate::tool::ToolError;
use crate::tool::terraform::RootModule;
use crate::value::Value;

/// Stands for the backend's type where a wrapper hides it.
pub const HIDDEN_BACKEND: &str = "terragrunt";

/// For each backend, the settings that select a state, and the variables that stand in for settings.
const SELECTORS: [(&str, &[&str], &[&str]); 12] = [
    (
        "s3",
        &["bucket", "key", "workspace_key_prefix", "endpoint", "endpoints.s3"],
        &["AWS_ENDPOINT_URL_S3", "AWS_S3_ENDPOINT", "AWS_ENDPOINT_URL"],
    ),
    (
        "gcs",
        &["bucket", "prefix", "storage_custom_endpoint"],
        &["GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT"],
    ),
    ("azurerm", &["storage_account_name", "container_name", "key"], &[]),
    ("http", &["address"], &["TF_HTTP_ADDRESS"]),
    (
        "pg",
        &["conn_str", "schema_name", "table_name"],
        &["PG_CONN_STR", "PG_SCHEMA_NAME", "PG_TABLE_NAME", "PGHOST", "PGPORT", "PGDATABASE"],
    ),
    ("consul", &["address", "datacenter", "path"], &["CONSUL_HTTP_ADDR"]),
    (
        "kubernetes",
        &["host", "config_path", "config_context", "config_context_cluster", "namespace", "secret_suffix"],
        &["KUBE_HOST", "KUBE_CONFIG_PATH", "KUBE_CTX", "KUBE_CTX_CLUSTER", "KUBE_NAMESPACE"],
    ),
    ("cos", &["bucket", "prefix", "key"], &[]),
    ("oss", &["bucket", "prefix", "key"], &[]),
    ("oci", &["namespace", "bucket", "key", "workspace_key_prefix"], &[]),
    ("remote", &["hostname", "organization", "workspaces.name", "workspaces.prefix"], &[]),
    ("cloud", &["hostname", "organization", "workspaces.name"], &["TF_CLOUD_HOSTNAME", "TF_CLOUD_ORGANIZATION"]),
];

/// A URL parameter or connection setting whose name holds one of these is taken for a credential.
const CREDENTIAL_WORDS: [&str; 9] =
    ["token", "secret", "pass", "sig", "auth", "credential", "user", "apikey", "accesskey"];

pub fn of_root_module(module: &RootModule) -> Result<String, ToolError> {
    let folder = module.user_folder();
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    if module.is_backend_hidden() {
        return Ok(behind_wrapper(&folder, &module.workspace));
    }
    let backend = module.backend()?;
    if backend == "local" {
        let file = module.local_file();
        return Ok(super::files::real_path(&file).unwrap_or(file).display().to_string());
    }
    let described = describe(backend, module.backend_settings(), &module.workspace, |name| module.variable(name));
    Ok(described.unwrap_or_else(|| format!("{backend} {} in {}", module.workspace, folder.display())))
}

/// Earlier releases filed every unit's history under this key.
pub fn behind_wrapper(real_folder: &Path, workspace: &str) -> String {
    format!("{} {HIDDEN_BACKEND} {workspace}", real_folder.display())
}

/// `None` for an unknown backend, or where no setting says where the state is.
fn describe(
    backend: &str,
    settings: &Value,
    workspace: &str,
    variable: impl Fn(&str) -> Option<String>,
) -> Option<String> {
    let (_, names, variables) = SELECTORS.iter().find(|(name, ..)| *name == backend)?;
    let configured = names.iter().filter_map(|name| Some((*name, setting(settings, name)?.to_owned())));
    let inherited = variables.iter().filter_map(|name| Some((*name, variable(name)?)));
    let parts: Vec<String> =
        configured.chain(inherited).map(|(name, value)| format!("{name}={}", without_credentials(&value))).collect();
    if parts.is_empty() { None } else { Some(format!("{backend}\n{workspace}\n{}", parts.join("\n"))) }
}

/// A nested block is saved as an object, or as a list of one.
fn setting<'s>(settings: &'s Value, dotted: &str) -> Option<&'s str> {
    let value = dotted.split('.').fold(settings, |block, name| &block.get(0).unwrap_or(block)[name]);
    value.as_str().filter(|text| !text.is_empty())
}

/// Takes a URL, a PostgreSQL connection string, or a plain name.
pub fn without_credentials(value: &str) -> String {
    if let Ok(mut url) = Url::parse(value)
        && !url.cannot_be_a_base()
    {
        let _ = (url.set_password(None), url.set_username(""));
        let query: Vec<(String, String)> =
            url.query_pairs().into_owned().filter(|(name, _)| !is_credential(name)).collect();
        url.set_query(None);
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        return url.into();
    }
    let words = shlex::split(value).unwrap_or_default();
    let is_secret = |word: &String| word.split_once('=').is_some_and(|(name, _)| is_credential(name));
    if !words.iter().any(is_secret) {
        return value.to_owned();
    }
    words.into_iter().filter(|word| !is_secret(word)).collect::<Vec<_>>().join(" ")
}

fn is_credential(name: &str) -> bool {
    let name = name.to_lowercase().replace(['_', '-'], "");
    !name.contains('/') && CREDENTIAL_WORDS.iter().any(|word| name.contains(word))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn place(backend: &str, settings: Value) -> String {
        describe(backend, &settings, "default", |_| None).unwrap()
    }

    #[test]
    fn new_credentials_keep_the_place() {
        for (backend, settings) in [
            ("s3", r#"{"bucket": "b", "key": "k", "secret_key": "SECRET"}"#),
            (
                "http",
                r#"{"address": "https://ci:SECRET@host/state?env=prod&access_token=SECRET", "password": "SECRET"}"#,
            ),
            ("pg", r#"{"conn_str": "postgres://ci:SECRET@db/states?sslmode=disable&password=SECRET"}"#),
            ("pg", r#"{"conn_str": "host=db password='a SECRET' dbname=states"}"#),
        ] {
            let [old, new] =
                ["old", "new"].map(|secret| serde_json::from_str(&settings.replace("SECRET", secret)).unwrap());
            assert_eq!(place(backend, old), place(backend, new), "{settings}");
        }
    }

    #[test]
    fn each_selecting_setting_makes_another_place() {
        for (backend, settings) in [
            ("s3", r#"{"bucket": "b", "key": "ENV.tfstate"}"#),
            ("s3", r#"{"bucket": "b", "key": "k", "endpoints": {"s3": "http://ENV:9000"}}"#),
            ("http", r#"{"address": "https://host/state?env=ENV"}"#),
            ("pg", r#"{"conn_str": "host=db password=x dbname=ENV"}"#),
            ("cloud", r#"{"organization": "acme", "workspaces": {"name": "ENV"}}"#),
            ("remote", r#"{"organization": "acme", "workspaces": [{"prefix": "ENV-"}]}"#),
        ] {
            let [one, other] =
                ["prod", "test"].map(|name| serde_json::from_str(&settings.replace("ENV", name)).unwrap());
            assert_ne!(place(backend, one), place(backend, other), "{settings}");
        }
        let inherited = |url: &str| describe("http", &json!({}), "default", |_| Some(url.to_owned())).unwrap();
        assert_ne!(inherited("https://host/prod"), inherited("https://host/test"));
    }
}
