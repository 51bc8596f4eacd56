//! Asks a service's audit log who changed one object, or what changed lately.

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

const MAX_EVENTS: usize = 20;
pub const MAX_RECENT_EVENTS: usize = 1_000;
/// A whole tenant's log is read no further than this, even where only its end would give the answer.
const MAX_READ_EVENTS: usize = 10_000;

#[derive(Debug, Clone, Copy)]
pub enum LogQuestion<'q> {
    /// The latest changes to the object with this ID.
    About(&'q str),
    /// The latest changes to anything.
    Latest,
    LatestWithin(SignedDuration),
    AllWithin(SignedDuration),
}

impl<'q> LogQuestion<'q> {
    pub(super) fn id(self) -> Option<&'q str> {
        if let Self::About(id) = self { Some(id) } else { None }
    }

    pub fn period(self) -> Option<SignedDuration> {
        if let Self::LatestWithin(period) | Self::AllWithin(period) = self { Some(period) } else { None }
    }

    pub(super) fn most_events(self) -> usize {
        match self {
            Self::About(_) => MAX_EVENTS,
            Self::Latest | Self::LatestWithin(_) => MAX_RECENT_EVENTS,
            Self::AllWithin(_) => MAX_READ_EVENTS,
        }
    }

    /// Its start and end in a log that keeps so many days, in the time format that both services take.
    pub(super) fn bounds(self, days: i64) -> [String; 2] {
        let (now, kept) = (Timestamp::now(), SignedDuration::from_hours(24 * days));
        [now - self.period().map_or(kept, |period| period.min(kept)), now].map(|time| format!("{time:.3}"))
    }
}

/// Its texts are masked and safe to print. A text is empty where the log lacks that field.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AuditEvent {
    pub at: Timestamp,
    pub actor: String,
    /// The event's type, then its description.
    pub what: String,
    pub outcome: String,
    /// The program or token through which the actor worked.
    pub client: String,
    pub targets: Vec<LogTarget>,
}

impl AuditEvent {
    pub fn event_type(&self) -> &str {
        self.what.split(' ').next().unwrap_or_default()
    }
}

/// An object that an event names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LogTarget {
    pub id: String,
    /// What the log calls this sort of object.
    pub kind: String,
    pub name: String,
}

pub struct RecentChanges {
    /// Newest first.
    pub events: Vec<AuditEvent>,
    /// How far back the log can be asked.
    pub days: i64,
    pub coverage: Coverage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    All,
    Newest,
    /// The log was too long, and gives its events in no known order.
    Some,
}

pub struct AuditQuery {
    pub path: String,
    pub envelope: Option<&'static str>,
    /// Whether the first page is known to hold the latest events.
    pub is_newest_first: bool,
    pub days: i64,
    /// How the types of events begin that record a use and no change, where the query cannot leave those out.
    pub uses: &'static [&'static str],
    pub fields: Fields,
}

/// JSON pointers into an event. Of several, the first two that hold text are shown: `one (other)`.
pub struct Fields {
    pub at: &'static str,
    pub actor: &'static [&'static str],
    pub what: &'static [&'static str],
    pub outcome: &'static [&'static str],
    pub client: &'static [&'static str],
    /// The list of the objects that it names, and within each of those the name.
    pub targets: &'static str,
    pub target_name: &'static str,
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
    Ok(read_log(tenants, tenant, LogQuestion::About(id), environment).await?.events)
}

pub async fn read_log(
    tenants: &Tenants,
    tenant: &Tenant,
    question: LogQuestion<'_>,
    environment: Option<&str>,
) -> Result<RecentChanges, Failure> {
    let client = tenants.client(tenant);
    let home = client.as_ref().ok().and_then(|client| client.connection.home_environment.as_deref());
    let query = adapter::of(tenant.service).audit(question, environment.or(home))?;
    let client = client?;
    let priority = Priority::new(Urgency::First);
    let _slot = client.queue(&query.path, &priority).await;
    let most = question.most_events();
    let most_read = match question.id() {
        _ if query.is_newest_first => most,
        Some(_) => usize::MAX,
        None => MAX_READ_EVENTS,
    };
    let mut pages = Pages::default();
    loop {
        let page = read_page(&client, &query.path, query.envelope, pages.next.clone(), &priority).await;
        page.and_then(|page| pages.add(page, &client, &query.path)).map_err(|error| match error {
            ReadError::Gone => client.unavailable(&query.path, "there is no such log; check the environment"),
            ReadError::Failed(failure) | ReadError::KindForbidden(failure) => failure,
        })?;
        if pages.is_complete() || pages.listing.items().len() >= most_read {
            break;
        }
    }
    let secrets = &tenants.vault.0;
    let events: Option<Vec<_>> = pages.listing.values().map(|item| query.fields.event(&item, secrets)).collect();
    let mut events =
        events.ok_or_else(|| client.unavailable(&query.path, "an event has no time; see the admin console"))?;
    events.retain(|event| !query.uses.iter().any(|start| event.what.starts_with(start)));
    events.sort_by_key(|event| Reverse(event.at));
    let coverage = match pages.is_complete() {
        true if events.len() <= most => Coverage::All,
        false if !query.is_newest_first => Coverage::Some,
        _ => Coverage::Newest,
    };
    events.truncate(most);
    Ok(RecentChanges { events, days: query.days, coverage })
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
        let target = |target: &Value| {
            let [id, kind, name] =
                ["/id", "/type", self.target_name].map(|at| secrets.mask(text_at(target, at).to_owned()));
            let [id, kind, name] = [id, kind, name].map(|text| printable(&text).into_owned());
            LogTarget { id, kind, name }
        };
        Some(AuditEvent {
            targets: item.pointer(self.targets).and_then(Value::as_array).into_iter().flatten().map(target).collect(),
            at: text_at(item, self.at).parse().ok()?,
            actor: shown(self.actor),
            what: shown(self.what),
            outcome: shown(self.outcome),
            client: shown(self.client),
        })
    }
}

pub fn escaped(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}
