//! Reads the pages of the tenant's browser.

use super::{Session, SessionError};
use crate::browse::{self, Event, LoggedChange, LoggedTarget, Origin, Page, View};
use crate::live::{AuditEvent, Coverage, RecentChanges};
use crate::tenant::{Halt, Service, Tenant};
use crate::value::Masked;
use crate::value::text::counted;

impl Session {
    /// Where only one tenant or environment has a topic, this goes straight to its page.
    pub async fn browse(&self, view: &View) -> Result<Masked<Page>, SessionError> {
        let page = self.page(view).await?;
        match (view, &page.rows[..]) {
            (View::Scopes(_), [only]) if page.gaps.is_empty() => self.page(only.opens.as_ref().unwrap_or(view)).await,
            _ => Ok(page),
        }
    }

    async fn page(&self, view: &View) -> Result<Masked<Page>, SessionError> {
        if let View::Timeline(scope) = view {
            let recent = self.live.read_log(scope.tenant(), scope.id(), crate::live::LogQuestion::Latest).await?;
            return Ok(self.timeline(scope, recent));
        }
        let tenants = self.browsable_tenants()?;
        let page = self.ask(|inspector| match browse::page(inspector, &tenants, view) {
            (page, needs) if needs.is_empty() => Ok(page),
            (_, needs) => Err(Halt::Pending(needs)),
        });
        Ok(page.await?)
    }

    fn browsable_tenants(&self) -> Result<Vec<Tenant>, SessionError> {
        let tenants = self.tenants();
        if !tenants.is_empty() {
            return Ok(tenants);
        }
        let reason = |service| Some(format!("\n  {service}: {}", self.live.connection(&Tenant::from(service)).err()?));
        let reasons: String = Service::ALL.into_iter().filter_map(reason).collect();
        Err(SessionError::refused(format!("no tenant is connected:{reasons}")))
    }

    fn timeline(&self, scope: &Origin, RecentChanges { events, days, coverage }: RecentChanges) -> Masked<Page> {
        let changes = counted(events.len(), "change");
        let remark = match coverage {
            Coverage::All => format!("{changes} in the last {days} days, newest first, in UTC."),
            Coverage::Newest => format!("The newest {changes} of the last {days} days, in UTC. The log has more."),
            Coverage::Some => format!("{changes} of the last {days} days, in UTC. The log has more, newer ones too."),
        };
        let change = |AuditEvent { at, actor, what, outcome, client, targets }| LoggedChange {
            event: Event { at, actor, what, outcome, client },
            targets: targets.into_iter().map(|it| LoggedTarget { id: it.id, kind: it.kind, name: it.name }).collect(),
        };
        browse::timeline(self.inspector(self.live.answers()), scope, events.into_iter().map(change).collect(), remark)
    }
}
