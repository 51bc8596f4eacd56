//! When and by whom each finding's object was last changed, from one reading of each tenant's log.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::Inspection;
use crate::detail;
use crate::inspect::{Finding, Handle};
use crate::live::{AuditEvent, LogQuestion};
use crate::tenant::Tenant;
use crate::value::Masked;

impl Inspection<'_> {
    /// The latest event that fits each finding. This only adds to findings, so a log that cannot be read adds nothing.
    pub async fn last_changes(self, findings: &[Arc<Finding>]) -> Vec<(Handle, Masked<AuditEvent>)> {
        let inspector = self.inspector();
        let mut by_log: IndexMap<(&Tenant, Option<&str>), Vec<&Finding>> = IndexMap::new();
        for finding in findings {
            if let Some(subject) = detail::log_subject(inspector, finding) {
                by_log.entry((subject.tenant, subject.environment)).or_default().push(finding);
            }
        }
        let mut found = Vec::new();
        for ((tenant, environment), findings) in by_log {
            let Ok(log) = self.session.live.read_log(tenant, environment, LogQuestion::Latest).await else { continue };
            let mut by_target: HashMap<&str, Vec<&AuditEvent>> = HashMap::new();
            for event in log.events.iter().filter(|event| event.outcome.starts_with("SUCCESS")) {
                event.targets.iter().for_each(|target| by_target.entry(&target.id).or_default().push(event));
            }
            for finding in findings {
                let Some(trace) = inspector.log_trace(finding) else { continue };
                let fits = |event: &&&AuditEvent| {
                    let targets: Vec<&str> = event.targets.iter().map(|target| target.id.as_str()).collect();
                    trace.fits(event.event_type(), &targets)
                };
                let events = trace.ids.iter().filter_map(|id| by_target.get(id.as_str())?.iter().find(fits));
                let latest = events.max_by_key(|event| event.at).map(|event| AuditEvent::clone(event));
                found.extend(latest.map(|event| (finding.handle.clone(), self.session.secrets().mask(event))));
            }
        }
        found
    }
}
