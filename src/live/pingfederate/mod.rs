//! PingFederate: its variables and errors.

use reqwest::header::{HeaderMap, HeaderValue};

use super::adapter::{Adapter, Endpoint, RootCheck, Verdict, quote, segments, text_at};
use super::audit::{AuditQuery, LogQuestion};
use super::body::BodyFormat;
use super::budget::Pace;
use super::settings::{Variables, comma_separated};
use super::sign_in::{ClientSecret, Credential, Method, basic};
use super::transport::{Network, Reply, SafeUrl};
use super::{not_connected, unavailable};
use crate::tenant::service::pingfederate::{ACCESS_TOKEN, API_PATH, CLIENT_SECRET, HOST, PASSWORD};
use crate::tenant::{Failure, FailureKind};
const USERNAME: &str = "PINGFEDERATE_PROVIDER_USERNAME";
const CLIENT_ID: &str = "PINGFEDERATE_PROVIDER_OAUTH_CLIENT_ID";
const TOKEN_URL: &str = "PINGFEDERATE_PROVIDER_OAUTH_TOKEN_URL";
const SCOPES: &str = "PINGFEDERATE_PROVIDER_OAUTH_SCOPES";
const CA_FILES: &str = "PINGFEDERATE_PROVIDER_CA_CERTIFICATE_PEM_FILES";
const TRUST_ALL: &str = "PINGFEDERATE_PROVIDER_INSECURE_TRUST_ALL_TLS";

pub struct PingFederate;

impl Adapter for PingFederate {
    fn endpoint(&self, variables: &Variables) -> Result<Endpoint, Failure> {
        let host = variables.tenant_setting(&HOST)?.ok_or_else(|| {
            let (host, sign_in_options) = (variables.name(HOST.variable()), sign_in_options(variables));
            not_connected(format!("no PingFederate server is named; set {host}, and sign in with {sign_in_options}"))
        })?;
        let origin = SafeUrl::parse(host, &variables.name(HOST.variable()))?;
        let api_path = variables.tenant_setting(&API_PATH)?.unwrap_or_default();
        let words = origin.url().path().split('/').chain(api_path.split('/')).filter(|word| !word.is_empty());
        let mut network = Network::of(variables)?;
        let files = variables.get(CA_FILES).or(variables.literal("ca_certificate_pem_files"));
        network.trust_files(files.into_iter().flat_map(comma_separated), &variables.name(CA_FILES));
        // The spellings that Go reads as true.
        let switch = variables.literal("insecure_trust_all_tls").or(variables.get(TRUST_ALL));
        network.trust_all = matches!(switch, Some("1" | "t" | "T" | "true" | "TRUE" | "True"));
        let mut warnings = Vec::new();
        if network.trust_all {
            let (host, switch, files) = (origin.host(), variables.name(TRUST_ALL), variables.name(CA_FILES));
            warnings.push(format!(
                "the TLS certificate of {host} is not checked ({switch}); name its CA in {files} instead"
            ));
        }
        Ok(Endpoint {
            root: words.flat_map(|word| ["/", word]).collect(),
            origin,
            link_origins: Vec::new(),
            network,
            credential: credential(variables)?,
            warnings,
            home_environment: None,
        })
    }

    /// There is no rate limit, but every request goes to the one admin node.
    fn pace(&self) -> Pace {
        Pace { at_once: 4, per_minute: None }
    }

    fn body_format(&self, path: &str) -> BodyFormat {
        match segments(path).collect::<Vec<_>>()[..] {
            ["certificates", "ca", _, "file"] => BodyFormat::Pem,
            _ => BodyFormat::Json,
        }
    }

    fn add_headers(&self, headers: &mut HeaderMap) {
        headers.insert("x-xsrf-header", HeaderValue::from_static("PingFederate"));
    }

    /// Any server that has the admin API answers this.
    fn root_check(&self) -> Option<RootCheck> {
        let advice = "check PINGFEDERATE_PROVIDER_HTTPS_HOST and PINGFEDERATE_PROVIDER_ADMIN_API_PATH";
        Some(RootCheck { path: "/version", member: "version", advice })
    }

    fn judge(&self, _path: &str, reply: &Reply) -> Verdict {
        let body = reply.json();
        let said = quote(reply, &body, &["/resultId", "/message"]);
        let refused = |kind, advice: &str| Verdict::Refused(kind, format!("it answered \"{said}\"; {advice}"));
        match reply.status.as_u16() {
            // The API's own 404 is empty or JSON. A web page comes from something else.
            404 if reply.body.is_empty() || !text_at(&body, "/resultId").is_empty() => Verdict::Gone,
            404 => refused(
                FailureKind::Unavailable,
                &format!("that is not the API's own answer, so check {}", API_PATH.variable()),
            ),
            401 => Verdict::Rejected(said),
            403 => refused(FailureKind::Forbidden, "give the account the Auditor role, or turn this feature on"),
            _ => refused(FailureKind::Unavailable, "check the ID, and that this version has the feature"),
        }
    }

    fn audit(&self, _question: LogQuestion, _environment: Option<&str>) -> Result<AuditQuery, Failure> {
        Err(unavailable(
            "PingFederate has no audit API; on the admin node, search log/admin.log, log/admin-event-detail.log and \
             log/admin-api.log for the ID",
        ))
    }
}

fn sign_in_options(variables: &Variables) -> String {
    let [user, password, id, secret, url, token] =
        [USERNAME, PASSWORD, CLIENT_ID, CLIENT_SECRET, TOKEN_URL, ACCESS_TOKEN].map(|name| variables.name(name));
    format!("{user} and {password}, or {token}, or {id}, {secret} and {url}")
}

fn credential(variables: &Variables) -> Result<Credential, Failure> {
    variables.at_most_one(&[PASSWORD, CLIENT_SECRET, ACCESS_TOKEN])?;
    let needed = |variable, argument, by| {
        variables.get(variable).or(variables.literal(argument)).ok_or_else(|| variables.lacking(variable, by))
    };
    let both = |one, other| format!("{} and {}", variables.name(one), variables.name(other));
    if let Some(token) = variables.get(ACCESS_TOKEN) {
        Credential::fixed("Bearer", token, variables.name(ACCESS_TOKEN))
    } else if let Some(password) = variables.get(PASSWORD) {
        Credential::fixed("Basic", &basic(needed(USERNAME, "username", PASSWORD)?, password), both(USERNAME, PASSWORD))
    } else if let Some(secret) = variables.get(CLIENT_SECRET) {
        let url = SafeUrl::parse(needed(TOKEN_URL, "token_url", CLIENT_SECRET)?, &variables.name(TOKEN_URL))?;
        let scopes = variables
            .get(SCOPES)
            .or(variables.literal("scopes"))
            .map(|scopes| comma_separated(scopes).collect::<Vec<_>>().join(" "));
        let grant = Box::new(ClientSecret::new(needed(CLIENT_ID, "client_id", CLIENT_SECRET)?, secret, scopes));
        Ok(Credential { source: both(CLIENT_ID, CLIENT_SECRET), method: Method::Granted { url, grant } })
    } else {
        Err(not_connected(format!("there are no PingFederate credentials; set {}", sign_in_options(variables))))
    }
}
