//! Explains a plan, asks the tenant about it, and turns its remedies into repairs.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::provider::with_address;
use super::{Request, Session, SessionError, ViaProvider};
use crate::inspect::ProjectId;
use crate::plan::{self, Explained, Explainer, Explanation, Fix, Plan, PlanError};
use crate::repair::{CodeChange, Configure, Import, ImportItem, Move, NewId, Operation, Protect, Rebind, Untaint};
use crate::state::Address;
use crate::tool::terraform::{PlanOptions, RootModule};
use crate::tool::{Cancel, Terraform};
use crate::value::text::listed;
use crate::value::{self, Masked, Secrets, Value};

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
    secrets: Arc<Secrets>,
}

impl Plans<'_> {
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
        let has_comparisons = plan.pending().any(|change| !change.before.is_null() && !change.after.is_null());
        // Without schemas an ignored path is only wider, and says so.
        let schemas = match project.within(&self.session.projects) {
            Some(open) if has_comparisons => open.schemas(cancel).ok().flatten(),
            _ => None,
        };
        let offline =
            Arc::new(secrets.mask(Explainer::explain(&plan, &secrets, schemas.unwrap_or(&Default::default()))));
        let cautions = secrets.mask(self.cautions_about(&plan, project));
        ExplainedPlan { explanation: Arc::clone(&offline), project, cautions, plan: Arc::new(plan), offline, secrets }
    }

    /// The same plan, with what the tenant adds. Without credentials, that is only what the state adds.
    pub async fn confirm(self, explained: &ExplainedPlan) -> ExplainedPlan {
        let ExplainedPlan { project, plan, offline, secrets, .. } = explained;
        match self.session.ask(|inspector| plan::confirm(inspector, *project, plan, offline)).await {
            Ok(explanation) => ExplainedPlan { explanation: Arc::new(secrets.mask(explanation)), ..explained.clone() },
            Err(failure) => explained.clone().with_cautions([format!("The tenant could not be read: {failure}")]),
        }
    }

    fn cautions_about(self, plan: &Plan, project: ProjectId) -> Vec<String> {
        let mut cautions = Vec::new();
        if plan.errored {
            cautions
                .push("Planning stopped at an error, so this plan cannot be applied and may lack changes.".to_owned());
        }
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

    /// What stages these remedies together. Give it to [`Session::stage`].
    pub fn request<'f>(&self, fixes: impl IntoIterator<Item = (&'f Explained, &'f Fix)>) -> Request {
        let mut batches = Batches::default();
        let mut seen = HashSet::new();
        for (change, fix) in fixes {
            // Both halves of a rename offer the same move.
            let is_move = matches!(fix, Fix::Move { .. } | Fix::MovedBlock { .. });
            if seen.insert((if is_move { "" } else { change.address.as_str() }, fix)) {
                self.add(&mut batches, change.address.clone(), fix);
            }
        }
        Request::new(self.project, batches.operations())
    }

    fn add(&self, batches: &mut Batches, address: Address, fix: &Fix) {
        let mut configure = |address, change| batches.configure.push((address, change));
        match fix.clone() {
            Fix::MovedBlock { from, to } => configure(to.into(), CodeChange::MovedFrom(from.into())),
            Fix::IgnoreChanges { paths } => {
                configure(address, CodeChange::IgnoreChanges(paths.into_iter().map(|path| path.hcl).collect()));
            }
            Fix::KeepLive { attributes } => {
                let [planned, live] = self.sides(&address, &attributes).unwrap_or_default();
                configure(address, CodeChange::KeepLive { planned, live });
            }
            Fix::Move { from, to } => batches.moves.push((from, to)),
            Fix::Untaint => batches.untaint.push(address),
            Fix::PreventDestroy => batches.protect.push(address),
            Fix::Rebind { id } => batches.rebind.push((address, NewId::Picked(id))),
            Fix::Import { import_id } => {
                let alias = self.plan.provider_alias(&address).map(str::to_owned);
                batches.import.push(ImportItem::found(address, import_id, alias));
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

/// Remedies of one kind become one operation, which costs far less than one for each.
#[derive(Default)]
struct Batches {
    rebind: Vec<(Address, NewId)>,
    import: Vec<ImportItem>,
    untaint: Vec<Address>,
    protect: Vec<Address>,
    configure: Vec<(Address, CodeChange)>,
    moves: Vec<(String, String)>,
}

impl Batches {
    /// Moves come last, since the other remedies name addresses as they are now.
    fn operations(self) -> Vec<Arc<dyn Operation>> {
        let mut operations: Vec<Arc<dyn Operation>> = Vec::new();
        if !self.rebind.is_empty() {
            operations.push(Arc::new(Rebind { bindings: self.rebind, via_provider: false }));
        }
        if !self.import.is_empty() {
            operations.push(Arc::new(Import::of(self.import)));
        }
        if !self.untaint.is_empty() {
            operations.push(Arc::new(Untaint { addresses: self.untaint }));
        }
        if !self.configure.is_empty() {
            operations.push(Arc::new(Configure { changes: self.configure }));
        }
        if !self.protect.is_empty() {
            operations.push(Arc::new(Protect { addresses: self.protect }));
        }
        if !self.moves.is_empty() {
            operations.push(Arc::new(Move { pairs: self.moves }));
        }
        operations
    }
}
