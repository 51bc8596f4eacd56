//! Asks a service's audit log who changed one object.

use std::cmp::Reverse;

use jiff::{SignedDuration, Timestamp};
use percent_encoding::utf8_percent_encode;

use super::adapter::{self, text_at};
use super::budget::Priority;
use super::client::ReadError;
use super::paging::{Pages, read_page};
use super::sign_in::RESERVED;
use super::tenants::Tenants;
use super::{Urgency, not_connected};
use crate::tenant::{Failure, Tenant};
use crate::value::text::printable;
use crate::value::{Secrets, Value};

pub const MAX_EVENTS: usize = 20;

/// Its texts are masked and safe to print. A text is empty where the log lacks that field.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AuditEvent {
    pub at: Timestamp,
    pub actor: String,
    pub what: String,
    pub outcome: String,
    /// The program or token through which the actor worked.
    pub client: String,
}

pub struct AuditQuery {
    pub path: String,
    pub envelope: Option<&'static str>,
    /// Whether the first page is known to hold the latest events.
    pub is_newest_first: bool,
    pub fields: Fields,
}

/// JSON pointers into an event. Of several, the first two that hold text are shown: `one (other)`.
pub struct Fields {
    pub at: &'static str,
    pub actor: &'static [&'static str],
    pub what: &'static [&'static str],
    pub outcome: &'static [&'static str],
    pub client: &'static [&'static str],
}

pub async fn who_changed(
    tenants: &Tenants,
    tenant: &Tenant,
    id: &str,
    environment: Option<&str>,
) -> Result<Vec<AuditEvent>, Failure> {
    // The services escape filter text differently, and no real ID has these characters, so they are refused.
    if id.is_empty() || id.contains(|c: char| matches!(c, '"' | '\\') || c.is_control()) {
        return Err(not_connected("the audit log cannot be searched for this ID; search it in the admin console"));
    }
    let client = tenants.client(tenant);
    let home = client.as_ref().ok().and_then(|client| client.connection.home_environment.as_deref());
    let query = adapter::of(tenant.service).audit(id, environment.or(home))?;
    let client = client?;
    let priority = Priority::new(Urgency::First);
    let _slot = client.queue(&query.path, &priority).await;
    let mut pages = Pages::default();
    loop {
        let page = read_page(&client, &query.path, query.envelope, pages.next.clone(), &priority).await;
        page.and_then(|page| pages.add(page, &client, &query.path)).map_err(|error| match error {
            ReadError::Gone => client.unavailable(&query.path, "there is no such log; check the environment"),
            ReadError::Failed(failure) | ReadError::KindForbidden(failure) => failure,
        })?;
        if pages.is_complete() || query.is_newest_first && pages.items.len() >= MAX_EVENTS {
            break;
        }
    }
    let secrets = &tenants.vault.0;
    let events: Option<Vec<_>> = pages.items.iter().map(|item| query.fields.event(item, secrets)).collect();
    let mut events =
        events.ok_or_else(|| client.unavailable(&query.path, "an event has no time; see the admin console"))?;
    events.sort_by_key(|event| Reverse(event.at));
    events.truncate(MAX_EVENTS);
    Ok(events)
}

impl Fields {
    fn event(&self, item: &Value, secrets: &Secrets) -> Option<AuditEvent> {
        let shown = |pointers: &[&str]| {
            let mut texts = pointers.iter().map(|pointer| text_at(item, pointer)).filter(|text| !text.is_empty());
            let text = match (texts.next().unwrap_or_default(), texts.next()) {
                (one, Some(other)) if one != other => format!("{one} ({other})"),
                (one, _) => one.to_owned(),
            };
            printable(&secrets.mask(text)).into_owned()
        };
        Some(AuditEvent {
            at: text_at(item, self.at).parse().ok()?,
            actor: shown(self.actor),
            what: shown(self.what),
            outcome: shown(self.outcome),
            client: shown(self.client),
        })
    }
}

/// The start and end of the last `days` days, in the time format that both services take.
pub fn last_days(days: i64) -> [String; 2] {
    let now = Timestamp::now();
    [now - SignedDuration::from_hours(24 * days), now].map(|time| format!("{time:.3}"))
}

pub fn escaped(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}
