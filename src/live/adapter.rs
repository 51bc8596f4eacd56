//! What differs between services: variables, paths, rate rules, errors and audit logs.

use reqwest::header::HeaderMap;

use super::audit::{AuditQuery, LogQuestion};
use super::body::BodyFormat;
use super::budget::{Pace, Quota};
use super::okta::Okta;
use super::pingfederate::PingFederate;
use super::pingone::PingOne;
use super::settings::Variables;
use super::sign_in::Credential;
use super::transport::{Network, Reply, SafeUrl};
use crate::tenant::{Failure, FailureKind, Service};
use crate::value::Value;

pub fn of(service: Service) -> &'static dyn Adapter {
    match service {
        Service::Okta => &Okta,
        Service::PingOne => &PingOne,
        Service::PingFederate => &PingFederate,
    }
}

/// Every `path` here is the part after the API's root, with its query.
pub trait Adapter: Sync {
    fn endpoint(&self, variables: &Variables) -> Result<Endpoint, Failure>;

    fn pace(&self) -> Pace;

    /// Interprets an error reply that is not worth retrying.
    fn judge(&self, path: &str, reply: &Reply) -> Verdict;

    /// How to ask its log.
    fn audit(&self, question: LogQuestion, environment: Option<&str>) -> Result<AuditQuery, Failure>;

    /// Whether the list is nearly always one page, and draws on the same rate bucket as a read of one of its members.
    fn is_short_list(&self, _path: &str) -> bool {
        false
    }

    /// Whether the path is relative to the API's root. If not, it is relative to the origin.
    fn is_under_root(&self, _path: &str) -> bool {
        true
    }

    fn body_format(&self, _path: &str) -> BodyFormat {
        BodyFormat::Json
    }

    /// Whether a valid credential can get this rejection too, from a path that does not take its kind.
    fn may_reject_valid_credential(&self, _rejection: &Reply) -> bool {
        false
    }

    /// Whether the path refuses every OAuth token, so that it is not worth asking with one.
    fn refuses_oauth(&self, _path: &str) -> bool {
        false
    }

    fn add_headers(&self, _headers: &mut HeaderMap) {}

    /// The rate bucket that the path probably draws on. The replies' headers correct a wrong guess.
    fn bucket(&self, _path: &str) -> &'static str {
        ""
    }

    /// What the reply says about its bucket.
    fn quota(&self, _reply: &Reply) -> Option<Quota> {
        None
    }

    /// The object that contains this path. Once it is deleted, the service refuses reads inside it instead of answering
    /// 404.
    fn container(&self, _path: &str) -> Option<String> {
        None
    }

    /// A read that must succeed before a 404 is believed, since under a wrong root every path is a 404.
    fn root_check(&self) -> Option<RootCheck> {
        None
    }
}

pub struct Endpoint {
    pub origin: SafeUrl,
    /// Other origins of the tenant, which links to next pages may name. Requests still go only to `origin`.
    pub link_origins: Vec<SafeUrl>,
    pub root: String,
    pub network: Network,
    pub credential: Credential,
    pub warnings: Vec<String>,
    pub home_environment: Option<String>,
}

pub struct RootCheck {
    pub path: &'static str,
    pub member: &'static str,
    /// What to check when it is not there.
    pub advice: &'static str,
}

pub enum Verdict {
    /// The service's proof that the object, or a parent, does not exist.
    Gone,
    /// The credential is wrong or has expired. Holds the service's message.
    Rejected(String),
    /// This read was refused.
    Refused(FailureKind, String),
    /// Every read of this kind of object will be refused.
    KindForbidden(String),
}

/// The text at a JSON pointer, or nothing.
pub fn text_at<'v>(value: &'v Value, pointer: &str) -> &'v str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

/// The status, and whichever of the members at `pointers` the error's body has: `403 E0000006 Not allowed`.
pub fn quote(reply: &Reply, body: &Value, pointers: &[&str]) -> String {
    let said: Vec<_> = pointers.iter().map(|pointer| text_at(body, pointer)).filter(|text| !text.is_empty()).collect();
    if said.is_empty() { reply.status.to_string() } else { format!("{} {}", reply.status.as_u16(), said.join(" ")) }
}

pub fn without_query(path: &str) -> &str {
    path.split_once('?').map_or(path, |(path, _)| path)
}

pub fn segments(path: &str) -> impl Iterator<Item = &str> {
    without_query(path).split('/').skip(1)
}
