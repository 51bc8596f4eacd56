//! PingOne: its variables, regions, errors and audit activities.

use super::adapter::{Adapter, Endpoint, Verdict, quote, segments, text_at};
use super::audit::{AuditQuery, Fields, LogQuestion, escaped};
use super::budget::Pace;
use super::not_connected;
use super::settings::Variables;
use super::sign_in::{ClientSecret, Credential, Method};
use super::transport::{Network, Reply, SafeUrl};
use crate::tenant::service::pingone::{
    ACCESS_TOKEN, API_HOSTNAME, API_URL, AUTH_HOSTNAME, CLIENT_SECRET, ENVIRONMENT_ID, REGION, REGIONS, domain_of,
};
use crate::tenant::{Failure, FailureKind, TenantSetting};

const CLIENT_ID: &str = "PINGONE_CLIENT_ID";
const AUTH_URL: &str = "STATEMEND_PINGONE_AUTH_URL";

/// How the activities begin that record a sign-on or a read, statemend's own reads of secrets included.
const USES: &[&str] =
    &["FLOW.", "SESSION.", "USER.ACCESS_", "PASSWORD.CHECK_", "OTP.", "ASSERTION.", "RISK_EVALUATION.", "SECRET.READ"];

pub struct PingOne;

impl Adapter for PingOne {
    fn endpoint(&self, variables: &Variables) -> Result<Endpoint, Failure> {
        let home = variables.tenant_setting(&ENVIRONMENT_ID)?;
        Ok(Endpoint {
            credential: credential(variables, home)?,
            origin: origin(variables, API_URL, &API_HOSTNAME, "api")?,
            // Where a URL stands in for the API, the region need not be set.
            link_origins: service_origin(variables, &API_HOSTNAME, "api").into_iter().collect(),
            root: "/v1".to_owned(),
            network: Network::with_proxy_argument(variables, Some("http_proxy"))?,
            warnings: Vec::new(),
            home_environment: home.map(str::to_owned),
        })
    }

    /// A licence allows 600 configuration requests a minute, of which one IP address may use 35%.
    fn pace(&self) -> Pace {
        Pace { at_once: 8, per_minute: Some(210) }
    }

    fn container(&self, path: &str) -> Option<String> {
        match segments(path).collect::<Vec<_>>()[..] {
            ["environments", id, _, ..] => Some(format!("/environments/{id}")),
            _ => None,
        }
    }

    fn judge(&self, path: &str, reply: &Reply) -> Verdict {
        let body = reply.json();
        let said = quote(reply, &body, &["/code", "/message", "/details/0/code", "/details/0/message"]);
        let refused = |kind, advice: &str| Verdict::Refused(kind, format!("it answered \"{said}\"; {advice}"));
        let lacks_role = text_at(&body, "/details/0/code") == "INSUFFICIENT_PERMISSIONS";
        match reply.status.as_u16() {
            404 if text_at(&body, "/code") == "NOT_FOUND" => Verdict::Gone,
            404 => refused(FailureKind::Unavailable, "that is not PingOne's own answer, so check the address"),
            401 if !lacks_role => Verdict::Rejected(said),
            401 | 403 => {
                refused(FailureKind::Forbidden, &format!("give the worker {} in this environment", roles_for(path)))
            }
            _ => refused(FailureKind::Unavailable, "check the ID, and that the environment has this service"),
        }
    }

    fn audit(&self, question: LogQuestion, environment: Option<&str>) -> Result<AuditQuery, Failure> {
        let environment = environment.ok_or_else(|| {
            not_connected(format!("each environment has its own audit log; set {}", ENVIRONMENT_ID.variable()))
        })?;
        // Older events are not answered at once.
        let days = 14;
        let [since, until] = question.bounds(days);
        let subject = question.id().map(|id| format!(" and resources.id eq \"{id}\"")).unwrap_or_default();
        let filter = format!("recordedat gt \"{since}\" and recordedat lt \"{until}\"{subject}");
        Ok(AuditQuery {
            path: format!("/environments/{}/activities?filter={}", escaped(environment), escaped(&filter)),
            envelope: Some("_embedded.activities"),
            is_newest_first: false,
            days,
            uses: USES,
            fields: Fields {
                at: "/recordedAt",
                actor: &["/actors/user/name", "/actors/client/name"],
                what: &["/action/type", "/action/description"],
                outcome: &["/result/status"],
                client: &["/actors/client/name"],
                targets: "/resources",
                target_name: "/name",
            },
        })
    }
}

fn roles_for(path: &str) -> &'static str {
    match segments(path).skip(2).collect::<Vec<_>>()[..] {
        [.., "secret"] => "a role that may read secrets, such as Client Application Developer,",
        ["flows" | "variables" | "connectorInstances" | "davinciApplications", ..] => {
            "the role DaVinci Admin Read Only"
        }
        _ => "the roles Configuration Read Only and Identity Data Read Only",
    }
}

fn credential(variables: &Variables, home: Option<&str>) -> Result<Credential, Failure> {
    variables.at_most_one(&[ACCESS_TOKEN, CLIENT_ID])?;
    if let Some(token) = variables.get(ACCESS_TOKEN) {
        return Credential::fixed("Bearer", token, variables.name(ACCESS_TOKEN));
    }
    let [id, secret, environment, token, region] =
        [CLIENT_ID, CLIENT_SECRET, ENVIRONMENT_ID.variable(), ACCESS_TOKEN, REGION.variable()]
            .map(|name| variables.name(name));
    let client_id = variables.get(CLIENT_ID).or(variables.literal("client_id"));
    let (Some(client_id), Some(client_secret), Some(home)) = (client_id, variables.get(CLIENT_SECRET), home) else {
        return Err(not_connected(format!(
            "there are no complete PingOne credentials; set {id}, {secret} and {environment}, or {token}, with {region}"
        )));
    };
    let url = origin(variables, AUTH_URL, &AUTH_HOSTNAME, "auth")?.at(&format!("/{}/as/token", escaped(home)));
    let grant = Box::new(ClientSecret::new(client_id, client_secret, None));
    Ok(Credential {
        source: format!("{id}, {secret}, {environment} and {region}"),
        method: Method::Granted { url, grant },
    })
}

/// Where requests for the API or the token service go: to statemend's own variable, or else to the service.
fn origin(variables: &Variables, url: &str, hostname: &TenantSetting, subdomain: &str) -> Result<SafeUrl, Failure> {
    match variables.get(url) {
        Some(text) => SafeUrl::parse(text, &variables.name(url)),
        None => service_origin(variables, hostname, subdomain),
    }
}

/// The configured host name, or else the region's.
fn service_origin(variables: &Variables, hostname: &TenantSetting, subdomain: &str) -> Result<SafeUrl, Failure> {
    if let Some(host) = variables.tenant_setting(hostname)? {
        return SafeUrl::of_host(host, &variables.name(hostname.variable()));
    }
    let source = variables.name(REGION.variable());
    match variables.tenant_setting(&REGION)?.and_then(domain_of) {
        Some(domain) => SafeUrl::of_host(&format!("{subdomain}.pingone.{domain}"), &source),
        None => Err(not_connected(format!(
            "the PingOne region is missing or unknown; set {source} to one of {}",
            REGIONS.map(|(code, ..)| code).join(", ")
        ))),
    }
}
