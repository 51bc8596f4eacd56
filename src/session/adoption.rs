//! Surveys a tenant for an adoption: what it would take, under which addresses, and what it leaves out.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Depth, Filter, Options, Project, Request, Session, SessionError, Stage, Work};
use crate::catalog::{self, ObjectKey, ProviderRules, ResourceType};
use crate::code::hcl::Configuration;
use crate::hint::{Hint, Notice};
use crate::inspect::{Adoptee, Finding, Handle, LiveObject, Naming, ProjectId, WarningKind, place, resources_of};
use crate::live::Urgency;
use crate::repair::Adopt;
use crate::report::adoption::{AdoptionReport, Omission};
use crate::state::{Dialect, State};
use crate::store::{self, Damage, Store, StoreError};
use crate::tenant::{Answers, Failure, FailureKind, Service, Tenant};
use crate::value::{Masked, Value};

const LOST_OBJECT: &str = "it may be, or belong to, the lost object of a stored resource, which is to be rebound";

/// Which objects to adopt.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Scope {
    /// Matches the new address, the type or the name.
    pub filter: Option<String>,
    pub only_declared: bool,
    pub without_people: bool,
}

/// What an adoption would take. The first of the open states gets the objects.
#[derive(Clone, Default)]
pub struct Survey {
    adopt: Adopt,
    /// Without its counts of what is taken, which only a stage knows.
    report: AdoptionReport,
}

impl Scope {
    /// Whether objects in scope may go unseen if this type is not searched. Unless the filter is a type's name, it may
    /// match the name of any object.
    fn depends_on(&self, type_name: &str) -> bool {
        let Some((filter, wanted)) = self.filter.as_deref().and_then(|it| Some((it, catalog::find(it)?))) else {
            return true;
        };
        let Some(other) = catalog::find(type_name) else { return true };
        let dialect = if type_name.contains(':') { Dialect::Pulumi } else { Dialect::Terraform };
        let filter = Filter::new(Some(filter));
        let types = catalog::types(wanted.service, dialect);
        let matches: Vec<&ResourceType> = types.filter(|it| filter.matches(&it.name)).collect();
        matches.is_empty() || matches.iter().any(|it| it.is_or_descends_from(other))
    }
}

impl Survey {
    pub fn request(&self, as_blocks: bool) -> Request {
        Request::one(ProjectId::FIRST, Adopt { as_blocks, ..self.adopt.clone() })
    }

    pub fn is_incomplete(&self) -> bool {
        self.report.is_incomplete
    }

    fn leave_out(&mut self, type_name: &str, count: usize, why: impl Into<Notice>) {
        let why = why.into();
        match self.report.left_out.iter_mut().find(|known| known.type_name == type_name && known.why == why) {
            Some(known) => known.count += count,
            None => self.report.left_out.push(Omission { type_name: type_name.to_owned(), count, why }),
        }
    }

    fn note_failure(&mut self, failure: &Failure) {
        self.report.is_incomplete |= failure.kind != FailureKind::Forbidden;
    }
}

impl Session {
    /// As [`Session::open`], but the first project need not have a state yet.
    pub fn open_or_start(paths: &[PathBuf], options: Options) -> Result<Self, SessionError> {
        // Some backends answer with an empty state that has no lineage, and so cannot be written.
        let is_blank = |state: &Arc<State>| state.serial() == Some(0) && state.lineage().is_none();
        let refusal = match Self::open(paths, options.clone()) {
            Ok(session) if session.states().first().is_some_and(is_blank) => {
                return Self::open_for_rescue(paths, options);
            }
            Err(refusal) if is_absence(&refusal) && paths.first().is_some_and(|first| first.is_dir()) => refusal,
            opened => return opened,
        };
        let session = Self::open_for_rescue(paths, options)?;
        let are_others_whole = session.project_ids().into_iter().skip(1).all(|it| session.damage(it).is_none());
        if are_others_whole { Ok(session) } else { Err(refusal) }
    }

    /// The same session, but if it has no project then with the one in this folder, which has no state yet. Blocks.
    pub fn starting(&self, folder: &Path) -> Result<Self, SessionError> {
        if !self.projects.is_empty() {
            return Ok(self.clone());
        }
        Ok(Self { projects: vec![self.unstarted(folder)?], ..self.clone() }.with_fresh_view())
    }

    pub(super) fn unstarted(&self, folder: &Path) -> Result<Project, SessionError> {
        let store = Store::open(folder, &store::Options { allows_lost: true, ..self.options.store.clone() })?;
        let mut project = Project::load(Arc::new(store), folder, self.secrets())?;
        project.is_new = true;
        Ok(project)
    }

    /// Reads the whole tenant. It may block, on the code.
    pub async fn survey(&self, scope: &Scope, work: Work<'_>) -> Result<Survey, SessionError> {
        let project = self.require_open(ProjectId::FIRST)?;
        if self.roots.were_found {
            let text = "several roots may be open, and an adoption needs to know which gets the objects";
            return Err(SessionError::refused(Notice::new(text, Hint::OpenOneState)));
        }
        let (state, mut survey) = (&self.states()[project], Survey::default());
        let code = self.code_of(project);
        code.iter()
            .try_for_each(|code| code.require_readable())
            .map_err(|error| SessionError::Refused(error.into()))?;
        let tenants = self.connected_tenants()?;

        let declared = self.inspection().declared_objects(project).await;
        survey.report.doubts = declared.doubts;
        let mut objects: Vec<(Adoptee, Option<String>)> = declared.here.iter().map(|it| (it.clone(), None)).collect();
        if !scope.only_declared {
            for Adoptee { object, .. } in &declared.by_import_blocks {
                survey.leave_out(&object.resource_type.name, 1, "an `import` block has it, for the next apply");
            }
            // With those in its state, the search leaves out whatever they cover, in any form.
            let held = Adopt { objects: [declared.here, declared.by_import_blocks].concat(), ..Adopt::default() };
            let request = Request { with_code: false, tenant_confirmed: true, ..Request::one(project, held) };
            let (searching, _) = self.preview(request, work).await?;
            let mut found = searching.find_unmanaged(&tenants, scope, &mut survey).await;
            found.retain(|finding| key_of(finding).is_some_and(|key| !declared.keys.contains(&key)));
            let named = self.name_all(&found, &mut survey).await;
            let stored = resources_of(state);
            let is_taken = |type_name: &str, name: &str| {
                stored.contains(state.new_address(type_name, name).as_str())
                    || code.as_ref().is_some_and(|code| !code.is_free_name(type_name, name))
            };
            let labels: HashMap<_, _> = found.iter().filter_map(|it| Some((key_of(it)?, it.label.clone()?))).collect();
            let with_label = |it: Adoptee| {
                let label = labels.get(&it.object.object_key()).cloned();
                (it, label)
            };
            objects.extend(place(named, state, is_taken).into_iter().map(with_label));
        }

        let filter = Filter::new(scope.filter.as_deref());
        for (adoptee, label) in objects {
            let own = adoptee.object.resource_type;
            if ![adoptee.address.as_str(), &own.name].into_iter().chain(label.as_deref()).any(|it| filter.matches(it)) {
                continue;
            }
            survey.report.people += usize::from(own.adoption().person);
            if !(scope.without_people && own.concerns_people()) {
                survey.adopt.objects.push(adoptee);
            }
        }
        survey.report.are_people_left_out = scope.without_people;
        survey.report.left_out.retain(|omission| filter.matches(&omission.type_name));
        for tenant in tenants.iter().filter(|tenant| tenant.alias.is_none()) {
            survey.adopt.providers.push((tenant.service, self.provider_arguments(tenant).await));
        }
        Ok(survey)
    }

    /// What a staged adoption takes and leaves out. `self` is the session with that stage.
    pub fn adoption_report(&self, survey: &Survey, stage: &Stage) -> Masked<AdoptionReport> {
        let taken: HashSet<_> = stage.repairs.iter().flat_map(|staged| staged.addresses()).collect();
        let (mut report, mut counts) = (survey.report.clone(), BTreeMap::new());
        for Adoptee { object, file, .. } in survey.adopt.objects.iter().filter(|it| taken.contains(&it.address)) {
            *counts.entry(object.resource_type.name.clone()).or_default() += 1;
            report.declared += usize::from(file.is_none());
        }
        report.taken = counts.into_iter().collect();
        let folder = &self.location(stage.project()).code;
        let paths = self.staged_paths(stage.project());
        report.files =
            paths.iter().map(|path| path.strip_prefix(folder).unwrap_or(path).display().to_string()).collect();
        self.secrets().mask(report)
    }

    /// With the staged edits. `None` for a Pulumi program.
    fn code_of(&self, project: ProjectId) -> Option<Configuration> {
        let staged = self.stages_of(project).next_back().and_then(|stage| stage.configuration.clone());
        let is_hcl = self.states()[project].dialect().conventions().uses_terraform;
        is_hcl.then(|| staged.unwrap_or_else(|| self.projects[project].configuration(&self.options)))
    }

    fn connected_tenants(&self) -> Result<Vec<Tenant>, SessionError> {
        let tenants = self.tenants();
        if !tenants.is_empty() {
            return Ok(tenants);
        }
        let mut reasons: Vec<Failure> =
            Service::ALL.into_iter().filter_map(|it| self.live.connection(&it.into()).err()).collect();
        reasons.dedup();
        let lines: String = reasons.iter().map(|failure| format!("\n  {failure}")).collect();
        let hint = reasons.first().and_then(|failure| failure.hint);
        Err(SessionError::refused(Notice { text: format!("there is no tenant to adopt:{lines}"), hint }))
    }

    /// The unmanaged objects that are for an adoption to take.
    async fn find_unmanaged(&self, tenants: &[Tenant], scope: &Scope, survey: &mut Survey) -> Vec<Finding> {
        // The people themselves are still listed, so that they can be counted.
        let is_wanted = |it: &ResourceType| !scope.without_people || it.adoption().person || !it.concerns_people();
        let (inspection, mut found) = (self.inspection(), Vec::new());
        let walked = inspection.walk(tenants, Depth::Everything, is_wanted, |more| found.extend(more)).await;
        for skipped in walked.unsearched.into_iter().filter(|skipped| scope.depends_on(skipped.type_name)) {
            survey.note_failure(&skipped.failure);
            survey.report.unread.push((skipped.type_name.to_owned(), skipped.failure.notice()));
        }
        survey.report.never_searched = inspection.never_searched_in(tenants, false);
        survey.report.never_searched.retain(|(type_name, _)| scope.depends_on(type_name));
        for ((type_name, why), count) in walked.left_out {
            survey.leave_out(type_name, count, why);
        }

        let is_claimed = |finding: &&Finding| finding.warnings.iter().any(|it| it.kind == WarningKind::Claimed);
        let claimed: HashSet<String> =
            found.iter().filter(is_claimed).filter_map(|it| key_of(it)?.path.pop()).collect();
        found.retain(|finding| {
            let Some(object) = live_object(finding) else { return false };
            if object.object_key().path.iter().any(|id| claimed.contains(id)) {
                survey.leave_out(&finding.type_name, 1, Notice::new(LOST_OBJECT, Hint::Rebind));
                return false;
            }
            if let Some(reason) = &finding.why_exempt {
                survey.leave_out(&finding.type_name, 1, format!("it is unmanaged on purpose: {reason}"));
                return false;
            }
            let is_built_in = finding.builtin && !object.resource_type.is_setting();
            survey.report.built_in += usize::from(is_built_in);
            !is_built_in
        });
        found
    }

    /// Also reads what importing each will need, so that one failure leaves out only its own object.
    async fn name_all(&self, found: &[Finding], survey: &mut Survey) -> Vec<(LiveObject, Naming)> {
        let question = |object: &&LiveObject, answers: &Answers| {
            let inspector = self.inspector(answers);
            let reader = inspector.reader(object.resource_type, &object.tenant);
            if let Some(found) = reader.object(&object.locator)? {
                reader.project_new(&found, &Value::Null)?;
            }
            inspector.naming(object)
        };
        let mut named = Vec::new();
        let done = |object: &LiveObject, outcome: Result<Option<Naming>, Failure>| match outcome {
            Ok(naming) => named.extend(naming.map(|naming| (object.clone(), naming))),
            Err(failure) => {
                survey.report.is_incomplete = true;
                survey.leave_out(&object.resource_type.name, 1, failure.notice());
            }
        };
        self.live.resolve(found.iter().filter_map(live_object).collect(), Urgency::Normal, question, done).await;
        named
    }

    /// The settings that name the tenant, and never a credential.
    async fn provider_arguments(&self, tenant: &Tenant) -> Vec<(&'static str, String)> {
        let (rules, mut arguments) = (ProviderRules::of(tenant.service), Vec::new());
        for setting in tenant.service.info().tenant_settings {
            let (argument, variable) = setting.names[0];
            let given = self.options.variables.get(variable).map(|value| value.trim()).filter(|it| !it.is_empty());
            let is_plain = |value: &&str| !value.contains('@') && *self.secrets().mask(value.to_string()) == *value;
            if let Some(value) = given.or(setting.default).filter(is_plain)
                && rules.arguments.iter().any(|name| name == argument)
            {
                arguments.push((argument, value.to_owned()));
            }
        }
        // A default alone would overrule the variables of an operator who names the tenant in another way.
        let named = tenant.service.info().tenant_settings.first().map(|setting| setting.names[0].0);
        if arguments.first().map(|(argument, _)| *argument) != named {
            arguments.clear();
        }
        arguments.extend(self.live.ask(|answers| rules.ask(tenant, answers)).await.unwrap_or_default());
        arguments
    }
}

fn is_absence(error: &SessionError) -> bool {
    match error {
        SessionError::Store(StoreError::NoState(_) | StoreError::Lost { damage: Damage::Missing, .. }) => true,
        SessionError::Store(StoreError::Io { cause, .. }) => cause.kind() == std::io::ErrorKind::NotFound,
        _ => false,
    }
}

fn live_object(finding: &Finding) -> Option<&LiveObject> {
    if let Handle::Unmanaged(object) = &finding.handle { Some(object) } else { None }
}

fn key_of(finding: &Finding) -> Option<ObjectKey> {
    live_object(finding).map(LiveObject::object_key)
}

#[cfg(test)]
mod tests {
    use super::Scope;

    #[test]
    fn a_type_depends_on_its_parents_and_a_name_on_every_type() {
        let depends = |filter: &str| {
            let scope = Scope { filter: Some(filter.to_owned()), ..Scope::default() };
            ["okta_app_group_assignment", "okta_app_saml", "okta_network_zone"].map(|name| scope.depends_on(name))
        };
        assert_eq!(depends("okta_app_group_assignment"), [true, true, false]);
        assert_eq!(depends("jira"), [true; 3]);
    }
}
