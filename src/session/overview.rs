//! What a session compares with what, for headers and reports.

use indexmap::IndexSet;

use super::Session;
use crate::hint::{Hint, Notice};
use crate::inspect::ProjectId;
use crate::repair::{StateIssue, toolchain_of};
use crate::report::Unopened;
use crate::tenant::{Service, Tenant};
use crate::value::text::listed;
use crate::value::{Mask, Maskable, Masked};

#[derive(Clone, Default)]
pub struct Overview {
    /// The host of each tenant in use, or that it is not connected.
    pub tenants: Vec<String>,
    pub is_any_connected: bool,
    /// For each tenant that cannot be read, the reason.
    pub unconnected: Vec<Notice>,
    /// What the reader of any result must know about where it comes from.
    pub cautions: Vec<Notice>,
    pub unopened: Vec<Unopened>,
    /// The rules of its format that a state breaks, and the operations that a stack has pending.
    pub state_problems: Vec<Notice>,
    /// Those of the problems that stop the tool from working.
    pub issues: Vec<StateIssue>,
    /// Files beside a state that hold what it lacks. Each is among the cautions too.
    pub copies: Vec<super::CopyHint>,
    pub snapshot_taken: Option<jiff::Timestamp>,
    /// A state is encrypted, and a write would be refused for want of consent to a clear backup.
    pub needs_consent: bool,
}

impl Maskable for Overview {
    fn hide_secrets(&mut self, mask: &Mask) {
        let Self {
            tenants,
            unconnected,
            cautions,
            state_problems,
            issues,
            copies,
            unopened,
            is_any_connected: _,
            snapshot_taken: _,
            needs_consent: _,
        } = self;
        tenants.hide_secrets(mask);
        issues.hide_secrets(mask);
        copies.hide_secrets(mask);
        unopened.iter_mut().for_each(|root| root.reason.hide_secrets(mask));
        [unconnected, cautions, state_problems].into_iter().for_each(|notices| notices.hide_secrets(mask));
    }
}

impl Session {
    /// Its folder's or file's name, or its path where that does not tell it from the others.
    pub fn state_name(&self, project: ProjectId) -> String {
        let name = &self.location(project).name;
        let namesakes = self.projects.iter().filter(|other| other.store.location().name == *name).count();
        if namesakes > 1 || self.roots.were_found { self.root(project).display().to_string() } else { name.clone() }
    }

    /// `prod · default · serial 41`.
    pub fn state_title(&self, project: ProjectId) -> String {
        let (location, stored) = (self.location(project), &self.projects[project].loaded.state);
        // An exported stack's file has no workspace, but its URNs name the stack.
        let own_name = if location.backend == "local" { stored.workspace() } else { None };
        let serial = stored.serial().map(|serial| format!("serial {serial}"));
        let serial = match self.damage(project) {
            Some(_) if self.projects[project].is_new => Some("new".to_owned()),
            damage => damage.map(|damage| damage.to_string()).or(serial),
        };
        let name = self.state_name(project);
        let parts = [Some(name.as_str()), own_name.or(Some(&location.workspace)), serial.as_deref()];
        parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
    }

    /// The name by which an operator confirms a tenant.
    pub fn tenant_host(&self, tenant: &Tenant) -> Result<String, super::SessionError> {
        Ok(self.live.connection(tenant)?.host)
    }

    /// This parses every resource. It sends nothing.
    pub fn overview(&self) -> Masked<Overview> {
        let mut overview = Overview { snapshot_taken: self.live.snapshot_taken(), ..Overview::default() };
        if self.projects.iter().any(|project| matches!(project.store.interrupted(), Ok(Some(_)))) {
            overview.cautions.push(Notice::new("An earlier write was interrupted.", Hint::Recover));
        }
        overview.unopened.clone_from(&self.roots.unopened);
        if !self.roots.stateless.is_empty() {
            overview.cautions.push(format!("Left out, for lack of a state: {}.", listed(&self.roots.stateless)).into());
        }
        if let Some(taken) = overview.snapshot_taken {
            let text = format!("This is a snapshot of {}, not the live tenant.", taken.strftime("%F %R UTC"));
            overview.cautions.push(text.into());
        }
        let started = self.project_ids().into_iter().filter(|project| !self.projects[*project].is_new);
        for damage in started.filter_map(|project| self.damage(project)) {
            let text = format!("The stored state is {damage}, and must be restored before any other repair.");
            overview.cautions.push(Notice::new(text, Hint::CompareCopy));
        }
        overview.copies = self.copy_hints();
        overview.cautions.extend(overview.copies.iter().map(|copy| copy.notice.clone()).chain(self.twin_notices()));
        let (used, mut hosts) = (self.tenants(), IndexSet::new());
        let is_browsing_nothing = used.is_empty() && self.projects.is_empty();
        for tenant in if is_browsing_nothing { Service::ALL.map(Tenant::from).to_vec() } else { used } {
            match self.live.connection(&tenant) {
                Ok(connection) => {
                    overview.is_any_connected = true;
                    overview.cautions.extend(connection.warnings.into_iter().map(Notice::from));
                    hosts.insert(connection.host);
                }
                Err(failure) => {
                    overview.unconnected.push(Notice { text: format!("{tenant}: {failure}"), hint: failure.hint });
                    hosts.extend((!is_browsing_nothing).then(|| format!("{tenant} not connected")));
                }
            }
        }
        overview.tenants = hosts.into_iter().collect();
        for (project, state) in ProjectId::each(self.states()) {
            let mut issues = toolchain_of(state).issues(project, state);
            issues.extend(self.stale_credentials(project));
            overview.state_problems.extend(issues.iter().map(|issue| issue.notice.clone()));
            overview.state_problems.extend(toolchain_of(state).cautions(state));
            overview.issues.extend(issues);
        }
        overview.cautions.extend(overview.state_problems.clone());
        overview.needs_consent = !self.options.read_only && self.projects.iter().any(|it| it.store.needs_consent());
        self.secrets().mask(overview)
    }

    /// The tenants that the states use or, where they use none, those for which there are credentials.
    pub(super) fn tenants(&self) -> Vec<Tenant> {
        let used = self.inventory().tenants();
        let configured =
            Service::ALL.into_iter().map(Tenant::from).filter(|tenant| self.live.connection(tenant).is_ok());
        if used.is_empty() { configured.collect() } else { used }
    }
}
