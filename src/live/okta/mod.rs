//! Okta: its variables, rate buckets, errors and System Log.

mod dpop;
mod events;
mod private_key;

use std::time::{Duration, UNIX_EPOCH};

use percent_encoding::percent_decode_str;

use super::adapter::{Adapter, Endpoint, Verdict, quote, segments, text_at, without_query};
use super::audit::{AuditQuery, Fields, LogQuestion, MAX_RECENT_EVENTS, escaped};
use super::body::BodyFormat;
use super::budget::{Pace, Quota};
use super::not_connected;
use super::settings::Variables;
use super::sign_in::Credential;
use super::transport::{Network, Reply, SafeUrl};
use crate::tenant::service::okta::{ACCESS_TOKEN, API_TOKEN, BASE_URL, HTTP_PROXY, ORG_NAME, PRIVATE_KEY, URL};
use crate::tenant::{Failure, FailureKind, Service};

/// "Invalid session": the answer to a bad token, and to a good OAuth token on a path that takes only API tokens.
const INVALID_SESSION: &str = "E0000005";

/// The APIs that are beside `/api/v1`, not under it.
const OTHER_ROOTS: [&str; 5] = ["/oauth2/", "/.well-known/", "/governance/", "/integrations/", "/api/internal/"];

pub struct Okta;

impl Adapter for Okta {
    fn endpoint(&self, variables: &Variables) -> Result<Endpoint, Failure> {
        let org = org(variables)?;

        let stand_in = match variables.get(URL) {
            Some(url) => Some((URL, url)),
            None => variables.tenant_setting(&HTTP_PROXY)?.map(|url| (HTTP_PROXY.variable(), url)),
        };
        let mut warnings = Vec::new();
        let origin = match stand_in {
            Some((variable, url)) => {
                let (variable, url) = (variables.name(variable), SafeUrl::parse(url, &variables.name(variable))?);
                if let Some(org) = org.as_ref().filter(|org| !url.is_loopback() && !org.same_origin(url.url())) {
                    warnings.push(format!("{variable} sends reads to {}, but the org is {}", url.host(), org.host()));
                }
                url
            }
            None => org.clone().ok_or_else(|| {
                let [org_name, base_url] = [ORG_NAME, BASE_URL].map(|setting| variables.name(setting.variable()));
                let rest = if has_credential(variables) {
                    String::new()
                } else {
                    format!(", and {}", sign_in_options(variables))
                };
                not_connected(format!("no Okta org is named; set {org_name} and {base_url}{rest}"))
            })?,
        };
        Ok(Endpoint {
            credential: credential(variables, &origin)?,
            link_origins: org.iter().chain([&origin]).filter_map(admin_origin).chain(org.clone()).collect(),
            origin,
            root: "/api/v1".to_owned(),
            network: Network::of(variables)?,
            warnings,
            home_environment: None,
        })
    }

    /// About a third of the 35 concurrent requests that the smallest orgs allow.
    fn pace(&self) -> Pace {
        Pace { at_once: 12, per_minute: None }
    }

    fn is_under_root(&self, path: &str) -> bool {
        !OTHER_ROOTS.iter().any(|root| path.starts_with(root))
    }

    fn body_format(&self, path: &str) -> BodyFormat {
        if without_query(path).ends_with("/sso/saml/metadata") { BodyFormat::Xml } else { BodyFormat::Json }
    }

    fn may_reject_valid_credential(&self, rejection: &Reply) -> bool {
        text_at(&rejection.json(), "/errorCode") == INVALID_SESSION
    }

    fn refuses_oauth(&self, path: &str) -> bool {
        is_internal(path)
    }

    fn bucket(&self, path: &str) -> &'static str {
        match segments(path).collect::<Vec<_>>()[..] {
            ["apps", _] => "one app",
            ["apps", ..] => "apps",
            ["groups", id] if id != "rules" => "one group",
            ["groups", ..] => "groups",
            ["users", _] => "one user",
            ["users", ..] => "users",
            ["logs", ..] => "logs",
            ["oauth2", ..] => "clients",
            ["governance", ..] => "governance",
            ["api", "internal", ..] => "internal",
            _ => "the rest",
        }
    }

    fn quota(&self, reply: &Reply) -> Option<Quota> {
        let figure = |name: &str| reply.header(&format!("x-rate-limit-{name}"))?.parse::<u32>().ok();
        let reset = u64::from(figure("reset")?);
        Some(Quota {
            limit: figure("limit")? as usize,
            remaining: figure("remaining")? as usize,
            window: reset,
            // Both times are cut to whole seconds.
            ends_in: reply.time_until(UNIX_EPOCH + Duration::from_secs(reset)) + Duration::from_secs(1),
        })
    }

    fn judge(&self, path: &str, reply: &Reply) -> Verdict {
        let body = reply.json();
        let said = quote(reply, &body, &["/errorCode", "/errorSummary", "/errorCauses/0/errorSummary"]);
        let refused = |kind, advice: &str| Verdict::Refused(kind, format!("it answered \"{said}\"; {advice}"));
        if let Some(scope) = missing_scope(reply) {
            return Verdict::KindForbidden(format!(
                "the token lacks the scope {scope}; grant it to the app and add it to {}",
                private_key::SCOPES
            ));
        }
        // The internal API answers "not found" for some apps that exist, and accepts only API tokens.
        if is_internal(path) {
            return refused(FailureKind::Unavailable, "this internal API does not answer for every app or token");
        }
        match (reply.status.as_u16(), text_at(&body, "/errorCode")) {
            (404, "E0000007") if proves_gone(path, text_at(&body, "/errorSummary")) => Verdict::Gone,
            (404, "E0000163" | "E0000198") => Verdict::Gone,
            (404, _) => refused(FailureKind::Unavailable, "that does not prove a deletion, so see the admin console"),
            (401 | 403, "E0000015") => {
                Verdict::KindForbidden(format!("the org lacks this feature (\"{said}\"); ask Okta for it"))
            }
            (401, _) | (403, INVALID_SESSION) => Verdict::Rejected(said),
            (403, _) => refused(FailureKind::Forbidden, role_advice(path)),
            _ => refused(FailureKind::Unavailable, "check the ID, and that the org has this feature"),
        }
    }

    fn is_short_list(&self, path: &str) -> bool {
        matches!(super::adapter::segments(path).collect::<Vec<_>>()[..], ["apps", _, "groups"])
    }

    fn audit(&self, question: LogQuestion, _environment: Option<&str>) -> Result<AuditQuery, Failure> {
        let filter = escaped(&question.id().map_or_else(events::changes, events::changes_to));
        let (limit, days) = (question.most_events().min(MAX_RECENT_EVENTS), 90);
        let [since, until] = question.bounds(days).map(|time| escaped(&time));
        Ok(AuditQuery {
            path: format!("/logs?filter={filter}&since={since}&until={until}&sortOrder=DESCENDING&limit={limit}"),
            envelope: None,
            is_newest_first: true,
            days,
            uses: &[],
            fields: Fields {
                at: "/published",
                actor: &["/actor/displayName", "/actor/alternateId", "/actor/type"],
                what: &["/eventType", "/displayMessage"],
                outcome: &["/outcome/result", "/outcome/reason"],
                client: &["/client/userAgent/rawUserAgent", "/transaction/detail/requestApiTokenId"],
                targets: "/target",
                target_name: "/displayName",
            },
        })
    }
}

fn org(variables: &Variables) -> Result<Option<SafeUrl>, Failure> {
    let domain = variables.tenant_setting(&BASE_URL)?.unwrap_or_default();
    let source = format!("each of {} and {}", variables.name(ORG_NAME.variable()), variables.name(BASE_URL.variable()));
    variables.tenant_setting(&ORG_NAME)?.map(|name| SafeUrl::of_host(&format!("{name}.{domain}"), &source)).transpose()
}

/// `acme-admin.okta.com` for `acme.okta.com`. Okta builds some links on it, whichever host was asked.
fn admin_origin(org: &SafeUrl) -> Option<SafeUrl> {
    let (name, domain) = org.host().split_once('.')?;
    SafeUrl::of_host(&format!("{name}-admin.{domain}"), "the org's admin host").ok()
}

fn is_internal(path: &str) -> bool {
    path.starts_with("/internal/") || path.starts_with("/api/internal/")
}

fn has_credential(variables: &Variables) -> bool {
    Service::Okta.info().secret_variables.iter().any(|name| variables.get(name).is_some())
}

fn sign_in_options(variables: &Variables) -> String {
    let [api, access, key, client, scopes] =
        [API_TOKEN, ACCESS_TOKEN, PRIVATE_KEY, private_key::CLIENT_ID, private_key::SCOPES]
            .map(|name| variables.name(name));
    format!("{api}, or {access}, or {key} with {client} and {scopes}")
}

/// In the provider's order of precedence.
fn credential(variables: &Variables, origin: &SafeUrl) -> Result<Credential, Failure> {
    if let Some(token) = variables.get(ACCESS_TOKEN) {
        Credential::fixed("Bearer", token, variables.name(ACCESS_TOKEN))
    } else if let Some(token) = variables.get(API_TOKEN) {
        Credential::fixed("SSWS", token, variables.name(API_TOKEN))
    } else if let Some(key) = variables.get(PRIVATE_KEY) {
        private_key::credential(key, variables, origin)
    } else {
        Err(not_connected(format!("there are no Okta credentials; set {}", sign_in_options(variables))))
    }
}

/// Whether "Not found: Resource not found: ID (Kind)" names the object that was asked for, or a parent.
fn proves_gone(path: &str, summary: &str) -> bool {
    let named = summary.rsplit_once(" (").map_or(summary, |(named, _kind)| named);
    let named = named.rsplit_once("found: ").map_or("", |(_, id)| id);
    let in_query = path.split_once('?').into_iter().flat_map(|(_, query)| query.split('&'));
    let mut ids = segments(path).skip(1).chain(in_query.filter_map(|pair| Some(pair.split_once('=')?.1)));
    ids.any(|id| percent_decode_str(id).decode_utf8_lossy() == named)
}

fn missing_scope(reply: &Reply) -> Option<&str> {
    let challenge = reply.header("www-authenticate").filter(|challenge| challenge.contains("insufficient_scope"))?;
    let named = challenge.split_once("scope=\"").and_then(|(_, rest)| rest.split('"').next());
    Some(named.unwrap_or("for this kind of object"))
}

fn role_advice(path: &str) -> &'static str {
    if segments(path).any(|word| matches!(word, "roles" | "iam")) {
        "admin roles can be read only by a Super Administrator, or a custom role that may view them"
    } else if path.starts_with("/governance/") {
        "give the token's user or app a governance admin role, and check that the org has Identity Governance"
    } else {
        "give the token's user or app an admin role that covers this, such as Read-only Administrator"
    }
}
