//! Explains a plan, asks the tenant about it, and turns its remedies into repairs.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::rehearsal::with_address;
use super::{Request, Session, SessionError};
use crate::inspect::{Inspector, secrets_of};
use crate::plan::{self, Explained, Explainer, Explanation, Fix, Plan, PlanError, listed};
use crate::repair::{CodeChange, Import, Operation};

use crate::tool::terraform::{PlanOptions, RootModule};
use crate::tool::{Cancel, Terraform};
use crate::value::{self, Secrets, Value};

const NO_PROJECT: &str = "no project is open to plan; run statemend in its folder, or pass --state";

/// A plan and what is said about it. Cheap to clone.
#[derive(Clone)]
pub struct ExplainedPlan {
    /// Masked.
    pub explanation: Arc<Explanation>,
    /// The open project that the plan is for.
    pub project: usize,
    /// What limits the explanation, in whole sentences.
    pub cautions: Vec<String>,
    plan: Arc<Plan>,
    /// From the plan alone.
    offline: Arc<Explanation>,
    secrets: Arc<Secrets>,
}

impl Session {
    /// Reads the output of `show -json`, or a saved plan through the project's tool. Blocks.
    pub fn read_plan(&self, path: &Path, cancel: &Cancel) -> Result<ExplainedPlan, SessionError> {
        if fs::metadata(path).map_err(SessionError::file(path))?.len() > plan::MAX_BYTES as u64 {
            return Err(SessionError::file(path)(PlanError::TooLarge));
        }
        let mut bytes = fs::read(path).map_err(SessionError::file(path))?;
        if plan::is_binary(&bytes) {
            let shown = self.tool_for_plan(path)?.show_plan(path, cancel);
            bytes = shown
                .map_err(|error| SessionError::file(path)(self.secrets().scrub(&error.to_string()).into_owned()))?;
        }
        Ok(self.explain(Plan::read(&bytes).map_err(SessionError::file(path))?))
    }

    /// Plans what is stored, with the project's own tool and without its lock. Staged repairs play no part. Blocks.
    pub fn make_plan(&self, project: usize, cancel: &Cancel) -> Result<ExplainedPlan, SessionError> {
        let stored = &self.projects.get(project).ok_or_else(|| SessionError::refused(NO_PROJECT))?.loaded.state;
        let run = self.run_plan(&self.planner(project)?, stored, &PlanOptions::default(), cancel)?;
        let mut explained = self.explain(run.plan);
        explained.cautions.extend(run.errors.iter().map(with_address));
        Ok(explained)
    }

    /// Blocks while the provider's schema is fetched, the first time that a project needs it.
    pub fn explain(&self, plan: Plan) -> ExplainedPlan {
        let held = |project: &usize| {
            plan.changes.iter().filter(|change| self.states()[*project].get(&change.address).is_some()).count()
        };
        let project = (0..self.projects.len()).rev().max_by_key(held).unwrap_or(0);
        let secrets = secrets_of(self.states(), self.live.secrets().into_iter().chain(plan.secret_texts()).collect());
        let has_comparisons = plan.pending().any(|change| !change.before.is_null() && !change.after.is_null());
        // Without schemas an ignored path is only wider, and says so.
        let schemas = if has_comparisons { self.schemas(project).and_then(Result::ok) } else { None };
        let schemas = schemas.unwrap_or_default();
        let offline = Arc::new(Explainer::explain(&plan, &secrets, &schemas));
        let cautions = self.cautions_about(&plan, project);
        let (plan, secrets) = (Arc::new(plan), Arc::new(secrets));
        ExplainedPlan { explanation: Arc::clone(&offline), project, cautions, plan, offline, secrets }
    }

    /// The same plan, with what the tenant adds. Without credentials, that is only what the state adds.
    pub async fn confirm_plan(&self, explained: &ExplainedPlan) -> ExplainedPlan {
        let ExplainedPlan { project, plan, offline, secrets, .. } = explained;
        let asked =
            self.ask(|inspector| plan::confirm(Inspector { secrets, ..inspector }, *project, plan, offline)).await;
        match asked {
            Ok(explanation) => ExplainedPlan { explanation: Arc::new(explanation), ..explained.clone() },
            Err(failure) => {
                let caution = format!("The tenant could not be read: {}", secrets.scrub(&failure.message));
                ExplainedPlan { cautions: [&explained.cautions[..], &[caution]].concat(), ..explained.clone() }
            }
        }
    }

    fn cautions_about(&self, plan: &Plan, project: usize) -> Vec<String> {
        let mut cautions = Vec::new();
        if plan.errored {
            cautions
                .push("Planning stopped at an error, so this plan cannot be applied and may lack changes.".to_owned());
        }
        if let Some(stored) = self.projects.get(project).map(|open| &open.loaded.state) {
            let is_foreign = |change: &&plan::ResourceChange| {
                let held = stored.get(change.previous_address.as_ref().unwrap_or(&change.address));
                let before = plan.drift_of(&change.address).map_or(&change.before, |drift| &drift.before);
                held.is_none_or(|held| held.id() != before["id"].as_str())
            };
            let existing = plan.pending().filter(|it| !it.before.is_null() && !it.is_import && it.deposed.is_none());
            let foreign = listed(existing.filter(is_foreign).map(|change| &change.address));
            if !foreign.is_empty() {
                cautions
                    .push(format!("The plan was made from another state, or an older one: they differ in {foreign}."));
            }
        }
        cautions
    }

    /// A saved plan can be read only where its providers are installed.
    fn tool_for_plan(&self, plan: &Path) -> Result<Terraform, SessionError> {
        let open = self.projects.iter().filter(|open| open.loaded.state.dialect().conventions().uses_terraform);
        if let Some(tool) = open.filter_map(|open| open.store.terraform().ok()).next() {
            return Ok(tool);
        }
        let options = &self.options.store;
        let absolute = |path: &Path| std::path::absolute(path).ok();
        let folders = [absolute(Path::new(".")), absolute(plan).and_then(|plan| plan.parent().map(PathBuf::from))];
        let projects =
            folders.into_iter().flatten().filter_map(|it| RootModule::read(&it, options.workspace.as_deref()).ok());
        let project = projects.into_iter().find(RootModule::has_configuration);
        let project = project.ok_or_else(|| SessionError::file(plan)(PlanError::Binary))?;
        Ok(Terraform::new(project, options.program.as_deref(), &options.home, &[]))
    }
}

impl ExplainedPlan {
    /// What stages these remedies together. Give it to [`Session::stage`].
    pub fn request<'f>(&self, fixes: impl IntoIterator<Item = (&'f Explained, &'f Fix)>) -> Request {
        let (mut operations, mut seen) = (Vec::new(), HashSet::new());
        for (change, fix) in fixes {
            // Both halves of a rename offer the same move.
            let is_move = matches!(fix, Fix::Move { .. } | Fix::MovedBlock { .. });
            if seen.insert((if is_move { "" } else { change.address.as_str() }, fix)) {
                operations.push(self.operation(&change.address, fix));
            }
        }
        Request::new(self.project, operations)
    }

    fn operation(&self, address: &str, fix: &Fix) -> Operation {
        let configure =
            |summary, address: &str, change| Operation::Configure { summary, address: address.to_owned(), change };
        match fix.clone() {
            Fix::Untaint => Operation::Untaint { address: address.to_owned() },
            Fix::PreventDestroy => Operation::PreventDestroy { address: address.to_owned() },
            Fix::Rebind { id } => Operation::Rebind { address: address.to_owned(), id: Some(id) },
            Fix::Move { from, to } => Operation::Move { from, to },
            Fix::Import { import_id } => {
                let alias = self.plan.provider_alias(address).map(str::to_owned);
                Operation::Import(Import { address: address.to_owned(), import_id, alias, values: Vec::new() })
            }
            Fix::MovedBlock { from, to } => {
                configure(format!("declare that {from} moved to {to}"), &to, CodeChange::MovedFrom(from))
            }
            Fix::IgnoreChanges { paths } => {
                let paths: Vec<String> = paths.into_iter().map(|path| path.hcl).collect();
                configure(
                    format!("ignore changes to {} in {address}", listed(&paths)),
                    address,
                    CodeChange::IgnoreChanges(paths),
                )
            }
            Fix::KeepLive { attributes } => {
                let [planned, live] = self.sides(address, &attributes).unwrap_or_default();
                let summary = format!("configure {} in {address} as it is live", listed(&attributes));
                configure(summary, address, CodeChange::KeepLive { planned, live })
            }
        }
    }

    /// These attributes as planned and as the provider read them, masked.
    fn sides(&self, address: &str, attributes: &[String]) -> Option<[Value; 2]> {
        let change = self.plan.change(address)?;
        let mask = self.plan.mask(&self.secrets, change);
        let pick = |side: &Value| {
            attributes.iter().map(|name| (name, mask.hide(&value::Path::name(name), &side[name]))).collect()
        };
        Some([&plan::pinnable(change), &change.before].map(pick))
    }
}
