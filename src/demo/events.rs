//! A service's audit log. Its events are dated from now, so that they never age out.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::{DemoError, read_json};
use crate::tenant::Service;
use crate::value::Value;

pub struct Events(Vec<Value>);

#[derive(Deserialize)]
struct LogEvent {
    ago: SignedDuration,
    event: Value,
}

impl Events {
    /// `time` names the member that dates an event.
    pub fn load(service: Service, time: &str) -> Result<Self, DemoError> {
        let mut entries: Vec<LogEvent> = read_json(&format!("tenant/{}-events.json", service.provider()))?;
        entries.sort_by_key(|entry| entry.ago);
        let now = Timestamp::now();
        let dated = |LogEvent { ago, mut event }| {
            event[time] = format!("{:.3}", now - ago).into();
            event
        };
        Ok(Self(entries.into_iter().map(dated).collect()))
    }

    /// Newest first. The only filter clause that it understands is `TARGETS.id eq "ID"`.
    pub fn matching(&self, targets: &str, filter: &str) -> Vec<Value> {
        let wanted = filter.split_once(&format!("{targets}.id eq \"")).and_then(|(_, rest)| rest.split('"').next());
        let names = |event: &Value, id: &str| {
            event[targets].as_array().is_some_and(|named| named.iter().any(|target| target["id"] == id))
        };
        self.0.iter().filter(|event| wanted.is_none_or(|id| names(event, id))).cloned().collect()
    }
}
