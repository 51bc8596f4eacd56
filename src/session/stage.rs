//! Stages repairs: plan, apply in memory, validate, preview. Nothing here writes.

use std::sync::Arc;

use super::{CodeEdits, Session, SessionError};
use crate::repair::{self, Operation, Preview, Refusal, Repair, RepairFile, Settings};
use crate::state::State;
use crate::store::FileEdit;
use crate::value::Secrets;

/// Operations on one project, staged and undone together.
#[derive(Clone)]
pub struct Request {
    pub project: usize,
    pub operations: Vec<Operation>,
    /// Whether to edit the configuration to match, where that can be done.
    pub with_code: bool,
    /// The operator has said that this is the right tenant, although hardly any stored ID exists in it.
    pub tenant_confirmed: bool,
}

pub struct Stage {
    pub project: usize,
    pub request: Request,
    pub repairs: Vec<StagedRepair>,
    /// The project's state after this stage.
    pub(super) state: Arc<State>,
    pub(super) files: Vec<FileEdit>,
}

pub struct StagedRepair {
    /// Show its summary and notes. Its edits are not masked: `previews` shows them.
    pub repair: Repair,
    pub previews: Vec<Preview>,
    pub code: CodeEdits,
    /// Whether it changes the state or any file.
    pub is_change: bool,
    pub(super) recorded: Result<RepairFile, Refusal>,
}

impl Request {
    pub fn new(project: usize, operations: Vec<Operation>) -> Self {
        Self { project, operations, with_code: true, tenant_confirmed: false }
    }
}

impl Stage {
    pub fn is_change(&self) -> bool {
        self.repairs.iter().any(|staged| staged.is_change)
    }

    pub fn repair_file(&self) -> Result<RepairFile, SessionError> {
        let mut file = RepairFile::new(&self.state);
        for staged in &self.repairs {
            file.append(staged.recorded.as_ref().map_err(Clone::clone)?);
        }
        Ok(file)
    }
}

impl Session {
    /// Oldest first.
    pub fn staged(&self) -> &[Arc<Stage>] {
        &self.staged
    }

    /// Each staged repair with its project.
    pub fn staged_repairs(&self) -> impl Iterator<Item = (usize, &StagedRepair)> {
        self.staged.iter().flat_map(|stage| stage.repairs.iter().map(|staged| (stage.project, staged)))
    }

    /// The project that an operation from the command line means.
    pub fn project_for(&self, operation: &Operation) -> Result<usize, SessionError> {
        match (operation, operation.address()) {
            (Operation::Ignore { rule, .. } | Operation::Unignore { rule }, _) => {
                self.only_project(|state| state.managed().any(|resource| rule.covers_address(&resource.address)))
            }
            (Operation::Apply(file), _) => self.only_project(|state| file.is_for(state)),
            (_, Some(address)) => self.project_holding(address),
            (_, None) => self.only_project(|_| true),
        }
    }

    pub fn project_holding(&self, address: &str) -> Result<usize, SessionError> {
        self.only_project(|state| state.find(address).is_ok())
    }

    fn only_project(&self, is_meant: impl Fn(&State) -> bool) -> Result<usize, SessionError> {
        match self.states().iter().enumerate().filter(|(_, state)| is_meant(state)).collect::<Vec<_>>()[..] {
            [(only, _)] => Ok(only),
            // Trying the first says why nothing matches.
            [] => Ok(0),
            _ => Err(SessionError::refused(
                "more than one of the states could be meant; pass just that one with --state",
            )),
        }
    }

    /// Plans the operations in turn, each on the result of the last, and stages all of them or none. The stage is
    /// given for its preview; one that changes nothing is not kept in the session.
    pub async fn stage(&self, request: Request) -> Result<(Self, Arc<Stage>), SessionError> {
        if self.options.read_only {
            return Err(SessionError::ReadOnly);
        }
        if request.project >= self.projects.len() {
            return Err(SessionError::refused("no state is open; run statemend in a project folder, or pass --state"));
        }
        let doubt = self.doubt_about_tenant(&request).await?;
        let (project, mut working) = (request.project, self.clone());
        let (mut repairs, mut files) = (Vec::new(), Vec::new());
        for operation in &request.operations {
            let mut repair = working.plan(project, operation).await?;
            repair.notes.splice(0..0, doubt.clone());
            let (staged, state, edited) = working.carry_out(&request, operation, repair)?;
            files.extend(edited);
            repairs.push(staged);
            let so_far = Stage { project, request: request.clone(), repairs: Vec::new(), state, files: files.clone() };
            working = self.with_stage(Arc::new(so_far))?;
        }
        let stage = Arc::new(Stage { project, request, repairs, state: Arc::clone(&working.states()[project]), files });
        Ok((if stage.is_change() { self.with_stage(Arc::clone(&stage))? } else { self.clone() }, stage))
    }

    /// `None` if nothing is staged.
    pub fn undo(&self) -> Option<Result<Self, SessionError>> {
        let mut next = self.clone();
        let last = next.staged.pop()?;
        next.undone.push(last);
        Some(next.with_fresh_view())
    }

    /// `None` if nothing was undone since the last repair was staged.
    pub fn redo(&self) -> Option<Result<Self, SessionError>> {
        let mut next = self.clone();
        let last = next.undone.pop()?;
        next.staged.push(last);
        Some(next.with_fresh_view())
    }

    /// Loads what is stored now and plans every staged operation again on it. If one fails, this session still has
    /// them all.
    pub async fn replayed(&self) -> Result<Self, SessionError> {
        let mut replayed = self.reloaded()?;
        for stage in &self.staged {
            if stage.request.operations.iter().any(|operation| matches!(operation, Operation::Prepared(_))) {
                return Err(SessionError::refused(
                    "a staged repair was worked out for the older state; undo it, replay, and make it again",
                ));
            }
            replayed = replayed.stage(stage.request.clone()).await?.0;
        }
        Ok(replayed)
    }

    fn with_stage(&self, stage: Arc<Stage>) -> Result<Self, SessionError> {
        let staged = self.staged.iter().cloned().chain([stage]).collect();
        Self { staged, undone: Vec::new(), ..self.clone() }.with_fresh_view()
    }

    /// A rebind that the operator did not spell out, or several at once, is refused in what looks like another tenant.
    async fn doubt_about_tenant(&self, request: &Request) -> Result<Option<String>, SessionError> {
        let is_rebind = |operation: &Operation| matches!(operation, Operation::Rebind { .. });
        let is_bulk = request.operations.len() > 1
            && request.operations.iter().any(|it| it.reads_tenant() || matches!(it, Operation::Forget { .. }));
        if request.tenant_confirmed || !is_bulk && !request.operations.iter().any(is_rebind) {
            return Ok(None);
        }
        match self.probe_tenants().await.into_iter().next() {
            Some(wrong) if is_bulk || matches!(request.operations[..], [Operation::Rebind { id: None, .. }]) => {
                Err(SessionError::WrongTenant(wrong))
            }
            wrong => Ok(wrong.map(|wrong| wrong.to_string())),
        }
    }

    async fn plan(&self, project: usize, operation: &Operation) -> Result<Repair, SessionError> {
        if !operation.reads_tenant() {
            return Ok(repair::plan_offline(&self.states()[project], operation)?);
        }
        let mut repair = self.ask(|inspector| repair::plan(&inspector, project, operation)).await??;
        if let Some(taken) = self.live.snapshot_taken() {
            repair.summary += &format!(" (from a snapshot of {})", taken.strftime("%F %R UTC"));
            repair.notes.push("This rests on a snapshot. The tenant may have changed since.".to_owned());
        }
        for text in repair.notes.iter_mut().chain([&mut repair.summary]) {
            *text = self.secrets().scrub(text).into_owned();
        }
        Ok(repair)
    }

    fn carry_out(
        &self,
        request: &Request,
        operation: &Operation,
        mut repair: Repair,
    ) -> Result<(StagedRepair, Arc<State>, Vec<FileEdit>), SessionError> {
        let before = &self.states()[request.project];
        self.fit_to_schema(request.project, &mut repair);
        let after = if repair.edits.is_empty() {
            Arc::clone(before)
        } else {
            Arc::new(before.apply(&repair.edits).map_err(crate::state::EditError::from)?)
        };
        if !repair.edits.is_empty() {
            repair::validate(before, &after, &repair.edits)?;
            self.validate_against_schema(request.project, &after, &mut repair)?;
        }
        let code = self.code_for(request, operation, &mut repair, &after)?;
        let files: Vec<FileEdit> =
            self.rule_edit(request.project, &repair)?.into_iter().chain(code.files.iter().cloned()).collect();
        let with_typed = (!repair.secrets.is_empty())
            .then(|| crate::inspect::secrets_of(self.states(), [self.live.secrets(), repair.secrets.clone()].concat()));
        let secrets = || -> &Secrets { with_typed.as_ref().unwrap_or_else(|| self.secrets()) };
        let mut recorded = RepairFile::new(before);
        let recorded = recorded.record(before, &repair, secrets).map(|()| recorded);
        let previews = repair::preview(before, &repair.edits, secrets);
        let is_change = !repair.edits.is_empty() || !files.is_empty();
        Ok((StagedRepair { repair, previews, code, is_change, recorded }, after, files))
    }

    fn rule_edit(&self, project: usize, repair: &Repair) -> Result<Option<FileEdit>, SessionError> {
        if repair.rules.is_empty() {
            return Ok(None);
        }
        let path = self.settings_path(project);
        let before = self.file(&path)?;
        let old = before.as_deref().unwrap_or_default();
        let after = Settings::edit(old, &repair.rules).map_err(SessionError::file(&path))?;
        Ok((after != old).then_some(FileEdit { path, before, after: Some(after) }))
    }
}
