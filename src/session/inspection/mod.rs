//! Reads the tenant on behalf of a front. Everything that leaves here is masked, unless its name says otherwise.

mod admin_roles;
mod broken;
mod check;
mod code;
mod declared;
mod last_changes;
mod recent;
mod snapshot;
mod unmanaged;
mod versions;

pub use broken::BrokenState;
pub use check::Filter;
pub use code::Variables;
use tokio::sync::watch;
pub use unmanaged::{Depth, Unsearched};

use super::{Session, SessionError};
use crate::detail::{self, AttributeTable, Use};
use crate::inspect::{CodeFinding, Finding, Inspector, Logged, ProjectId, Target, WrongTenant, mask_for};
use crate::live::{self, AuditEvent};
use crate::plan::Difference;
use crate::report::{Report, markdown};
use crate::tenant::{Halt, gather};
use crate::value::{Mask, Maskable, Masked, Path, Value};

/// A heading counts the states if there are more than this.
const MAX_TITLES: usize = 3;

#[derive(Clone, Copy)]
pub struct Inspection<'s> {
    pub(super) session: &'s Session,
    /// If set, nothing is read but what this names and what the shared lists give.
    pub(super) only: Option<&'s Logged>,
}

impl<'s> Inspection<'s> {
    /// With the answers so far.
    fn inspector(self) -> Inspector<'s> {
        self.session.inspector(self.session.live.answers())
    }

    /// How many requests wait, and how much of the rate limit is in use.
    pub fn pace(self) -> watch::Receiver<live::Progress> {
        self.session.live.progress()
    }

    /// Forgets every answer, so that what is asked next is read afresh.
    pub fn refresh(self) {
        self.session.live.refresh();
    }

    /// A resource's stored attributes. This sends nothing.
    pub fn stored(self, project: ProjectId, address: &str) -> Result<Masked<Value>, SessionError> {
        let resource = self.session.states()[project].find(address)?;
        let mask = mask_for(self.session.secrets(), &resource.type_name, Some(resource), &[]);
        Ok(mask.apply(resource.attributes().clone()))
    }

    /// Gives the table at once from what is known, and again each time that the tenant adds to it. `candidate` is the
    /// ID of an object to compare with in place of the resource's own.
    pub async fn attribute_table(
        self,
        finding: &Finding,
        candidate: Option<&str>,
        planned: &[Difference],
        show: impl Fn(Masked<AttributeTable>) + Send + Sync,
    ) {
        let step = |inspector: Inspector| {
            let (table, needs) = detail::attribute_table(inspector, finding, candidate, planned);
            show(table);
            if needs.is_empty() { Ok(()) } else { Err(Halt::Pending(needs)) }
        };
        // Each failure is already in the table's note.
        self.session.ask(step).await.ok();
    }

    pub fn raw_state(self, finding: &Finding) -> Result<Masked<String>, SessionError> {
        let managed = self
            .inspector()
            .managed(finding)
            .ok_or_else(|| SessionError::refused("no open state holds this object"))?;
        Ok(detail::raw_state(self.inspector(), managed)?)
    }

    pub async fn raw_response(self, finding: &Finding) -> Result<Masked<String>, SessionError> {
        let response = self.session.ask(|inspector| detail::raw_response(inspector, finding)).await?;
        response.ok_or_else(|| SessionError::refused("the tenant no longer has this object"))
    }

    /// The stored and the live value at one path, NOT masked. This sends nothing.
    pub fn reveal(self, finding: &Finding, path: &Path) -> [Option<Value>; 2] {
        detail::reveal(self.inspector(), finding, path)
    }

    pub fn uses(self, finding: &Finding) -> Masked<Vec<Use>> {
        self.session.secrets().mask(detail::uses(self.inspector(), finding))
    }

    /// The resources that show this text anywhere in their attributes.
    pub fn holding(self, text: &str) -> Vec<Target> {
        detail::holding(self.inspector(), text)
    }

    /// The unmanaged objects that these refer to, their parents included.
    pub async fn referred_by(self, objects: &[Finding]) -> Result<Vec<Finding>, SessionError> {
        let found = self.session.ask(|inspector| gather(objects.iter().map(|it| inspector.referred_by(it)))).await?;
        Ok(found.into_iter().flatten().collect())
    }

    /// The latest changes to the object, newest first.
    pub async fn who_changed(self, finding: &Finding) -> Result<Masked<Vec<AuditEvent>>, SessionError> {
        let subject = detail::log_subject(self.inspector(), finding)
            .ok_or_else(|| SessionError::refused("this has no ID to look up; search the log in the admin console"))?;
        let events = self.session.live.who_changed(subject.tenant, subject.id, subject.environment).await?;
        Ok(self.session.secrets().mask(events))
    }

    pub fn report(self, findings: Vec<Finding>, unsearched: &[Unsearched]) -> Report {
        let (session, overview) = (self.session, self.session.overview());
        let titles = match session.project_ids() {
            many if many.len() > MAX_TITLES => vec![format!("{} roots", many.len())],
            few => few.into_iter().map(|project| session.state_title(project)).collect(),
        };
        let reason = |skipped: &Unsearched| (skipped.type_name.to_owned(), skipped.failure.notice());
        Report {
            heading: [titles, overview.tenants.clone()].concat(),
            wrong_tenants: WrongTenant::among(findings.iter().filter(|finding| !self.is_logged(finding))),
            names_roots: session.names_roots(),
            options: session.repeated_options(),
            unopened: overview.unopened.clone(),
            not_read: 0,
            plans: Vec::new(),
            findings,
            code: Vec::new(),
            roots: session.project_ids().into_iter().map(|it| session.root(it).display().to_string()).collect(),
            unsearched: unsearched.iter().map(reason).collect(),
            warnings: overview.cautions.clone(),
            issues: overview.issues.clone(),
        }
    }

    /// Markdown of these findings, the staged repairs, and the summaries of what was `written` earlier.
    pub fn incident_report(
        self,
        findings: Vec<Finding>,
        code: Vec<CodeFinding>,
        unsearched: &[Unsearched],
        written: &[String],
    ) -> String {
        let mut page = markdown::findings(&Report { code, ..self.report(findings, unsearched) });
        if !written.is_empty() {
            page += "\n## Written\n\n";
            page.extend(written.iter().map(|summary| format!("- {}\n", markdown::text(summary))));
        }
        if !self.session.staged.is_empty() {
            page += "\n## Staged, not yet written\n";
            let repairs = self.session.staged.iter().flat_map(|stage| &stage.repairs).filter(|staged| staged.is_change);
            page.extend(repairs.map(|staged| markdown::repair(&staged.summary, &staged.notes, &staged.previews)));
        }
        page
    }
}

impl Maskable for AuditEvent {
    fn hide_secrets(&mut self, mask: &Mask) {
        [&mut self.actor, &mut self.what, &mut self.client].into_iter().for_each(|text| text.hide_secrets(mask));
        self.targets.iter_mut().for_each(|target| target.name.hide_secrets(mask));
    }
}
