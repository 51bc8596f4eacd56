//! Explains a plan, asks the tenant about it, and turns its remedies into repairs.

mod memory;
mod request;
mod trial;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::provider::with_address;
use super::{Session, SessionError, ViaProvider};
use crate::inspect::ProjectId;
use crate::plan::{self, Explainer, Explanation, Knowledge, Plan, PlanError, Readings, Recollection};
use crate::tool::terraform::{PlanOptions, RootModule};
use crate::tool::{Cancel, Terraform};
use crate::value::text::listed;
use crate::value::{Masked, Secrets};

#[derive(Clone, Copy)]
pub struct Plans<'s> {
    pub(super) session: &'s Session,
}

/// A plan and what is said about it. Cheap to clone.
#[derive(Clone)]
pub struct ExplainedPlan {
    pub explanation: Arc<Masked<Explanation>>,
    /// The open project that the plan is for.
    pub project: ProjectId,
    /// What limits the explanation, in whole sentences.
    pub cautions: Masked<Vec<String>>,
    plan: Arc<Plan>,
    /// What the plan alone shows.
    offline: Arc<Masked<Explanation>>,
    recollection: Arc<Recollection>,
    secrets: Arc<Secrets>,
}

impl<'s> Plans<'s> {
    /// Reads the output of `show -json`, or a saved plan through the project's tool. Blocks.
    pub fn read(self, path: &Path, cancel: &Cancel) -> Result<ExplainedPlan, SessionError> {
        if fs::metadata(path).map_err(SessionError::file(path))?.len() > plan::MAX_BYTES as u64 {
            return Err(SessionError::unusable(path)(PlanError::TooLarge));
        }
        let mut bytes = fs::read(path).map_err(SessionError::file(path))?;
        if plan::is_binary(&bytes) {
            bytes = self.tool_for(path)?.show_plan(path, cancel).map_err(SessionError::unusable(path))?;
        }
        Ok(self.explain(Plan::read(&bytes).map_err(SessionError::unusable(path))?, cancel))
    }

    /// Plans what is stored, with the project's own tool and without its lock. Staged repairs play no part. Blocks.
    pub fn make(self, project: ProjectId, cancel: &Cancel) -> Result<ExplainedPlan, SessionError> {
        let provider = ViaProvider::new(self.session, project, cancel)?;
        let run = provider.run_plan(&self.session.projects[project].loaded.state, &PlanOptions::default())?;
        Ok(self.explain(run.plan, cancel).with_cautions(run.errors.iter().map(with_address)))
    }

    /// Blocks while the provider's schema is fetched, the first time that a project needs it.
    pub fn explain(self, plan: Plan, cancel: &Cancel) -> ExplainedPlan {
        let secrets = Arc::clone(&self.session.options.secrets);
        secrets.add(plan.secret_texts());
        let best = ProjectId::each(self.session.states())
            .rev()
            .max_by_key(|(_, state)| plan.changes.iter().filter(|change| state.get(&change.address).is_some()).count());
        let project = best.map_or(ProjectId::FIRST, |(project, _)| project);
        let plan = match project.within(&self.session.projects) {
            Some(open) => plan.with_unchanged(&open.loaded.state),
            None => plan,
        };
        // Without schemas an ignored path is only wider, and says so.
        if let Some(open) = project.within(&self.session.projects).filter(|_| has_comparisons(&plan)) {
            open.schemas(cancel).ok();
        }
        let recollection = Arc::new(self.recall(project));
        let offline = Arc::new(secrets.mask(Explainer::explain(&plan, self.knowledge(project, &plan, &recollection))));
        self.remember(project, &plan, &offline);
        let cautions = secrets.mask(self.cautions_about(&plan, project));
        let (explanation, plan) = (Arc::clone(&offline), Arc::new(plan));
        ExplainedPlan { explanation, project, cautions, plan, offline, recollection, secrets }
    }

    /// The same plan, with what the tenant adds and with only the fixes that can be written. Blocks to try those.
    pub async fn confirm(self, explained: &ExplainedPlan) -> ExplainedPlan {
        let (explanation, explained) = match self.with_evidence(explained).await {
            Ok(explanation) => (explanation, explained.clone()),
            Err(failure) => (
                Explanation::clone(&explained.offline),
                explained.clone().with_cautions([format!("The tenant could not be read: {failure}")]),
            ),
        };
        let explanation = self.with_workable_remedies(&explained, explanation).await;
        ExplainedPlan { explanation: Arc::new(explained.secrets.mask(explanation)), ..explained }
    }

    /// Without credentials, this adds only what the state shows.
    async fn with_evidence(self, explained: &ExplainedPlan) -> Result<Explanation, crate::tenant::Failure> {
        let ExplainedPlan { project, plan, offline, recollection, .. } = explained;
        let readings = self.session.ask(|inspector| Readings::take(inspector, *project, plan, offline)).await?;
        let informed = match readings.is_empty() {
            true => Explanation::clone(offline),
            false => Explainer::explain(
                plan,
                Knowledge { readings: Some(&readings), ..self.knowledge(*project, plan, recollection) },
            ),
        };
        self.session.ask(|inspector| plan::confirm(inspector, *project, plan, &informed)).await
    }

    fn knowledge<'k>(self, project: ProjectId, plan: &Plan, recollection: &'k Recollection) -> Knowledge<'k>
    where
        's: 'k,
    {
        let open = project.within(&self.session.projects);
        Knowledge {
            schemas: open.and_then(|open| open.loaded_schemas()),
            state: open.map(|open| &*open.loaded.state),
            evaluation: has_comparisons(plan).then(|| self.session.evaluation(project)).flatten().map(|it| &**it),
            recollection: Some(recollection),
            ..Knowledge::none(self.session.secrets())
        }
    }

    fn cautions_about(self, plan: &Plan, project: ProjectId) -> Vec<String> {
        let mut cautions = Vec::new();
        if plan.errored {
            cautions
                .push("Planning stopped at an error, so this plan cannot be applied and may lack changes.".to_owned());
        }
        cautions.extend(plan.errors.iter().cloned());
        let Some(open) = project.within(&self.session.projects) else { return cautions };
        let is_foreign = |change: &&plan::ResourceChange| {
            let stored = open.loaded.state.get(change.previous_address.as_ref().unwrap_or(&change.address));
            let before = plan.drift_of(&change.address).map_or(&change.before, |drift| &drift.before);
            stored.is_none_or(|stored| stored.id() != before["id"].as_str())
        };
        let existing = plan.pending().filter(|it| !it.before.is_null() && !it.is_import && it.deposed.is_none());
        let foreign = listed(existing.filter(is_foreign).map(|change| &change.address));
        if !foreign.is_empty() {
            cautions.push(format!("The plan was made from another state, or an older one: they differ in {foreign}."));
        }
        cautions
    }

    /// A saved plan can be read only where its providers are installed.
    fn tool_for(self, plan: &Path) -> Result<Terraform, SessionError> {
        let open = self.session.projects.iter().filter(|open| open.loaded.state.dialect().conventions().uses_terraform);
        if let Some(tool) = open.filter_map(|open| open.store.terraform().ok()).next() {
            return Ok(tool);
        }
        let options = &self.session.options.store;
        let absolute = |path: &Path| std::path::absolute(path).ok();
        let folders = [absolute(Path::new(".")), absolute(plan).and_then(|plan| plan.parent().map(PathBuf::from))];
        let projects =
            folders.into_iter().flatten().filter_map(|it| RootModule::read(&it, options.workspace.as_deref()).ok());
        let project = projects.into_iter().find(RootModule::has_configuration);
        let project = project.ok_or_else(|| SessionError::unusable(plan)(PlanError::Binary))?;
        Ok(Terraform::new(project, options.program.as_deref(), &options.home, &options.plan_arguments))
    }
}

/// Whether anything is updated or replaced. Only that needs the schemas and the code, which are slow to read.
fn has_comparisons(plan: &Plan) -> bool {
    plan.pending().any(|change| !change.before.is_null() && !change.after.is_null())
}

impl ExplainedPlan {
    fn with_cautions(self, more: impl IntoIterator<Item = String>) -> Self {
        Self { cautions: self.secrets.mask(self.cautions.iter().cloned().chain(more).collect()), ..self }
    }

    /// Keeps only what is said about these addresses.
    pub fn retain_changes(&mut self, keep: impl Fn(&str) -> bool) {
        let mut explanation = Explanation::clone(&self.explanation);
        explanation.changes.retain(|change| keep(&change.address));
        self.explanation = Arc::new(self.secrets.mask(explanation));
    }
}
