//! Stages repairs: plan, apply in memory, validate, edit the code, preview. Nothing here writes.

use std::sync::Arc;

use super::error::read_if_present;
use super::{Project, Request, Session, SessionError, Stage, StagedRepair, ViaProvider};
use crate::code::eval;
use crate::code::hcl::Configuration;
use crate::hint::{Hint, Notice};
use crate::inspect::{Inspector, ProjectId, WrongTenant};
use crate::repair::{
    self, Cancelled, CodeChanges, CodeContext, Note, Operation, Planner, Progress, ProjectCode, Refusal, Repair,
    RuleEdit, Source, Step, Stop, toolchain_of,
};
use crate::state::State;
use crate::state::terraform::schema::ProviderSchemas;
use crate::tenant::Answers;
use crate::tool::pulumi::PROJECT_FILES;
use crate::tool::{Cancel, ToolError};
use crate::value::{Secrets, text};

/// How long work reports its progress and learns that it should stop.
#[derive(Clone, Copy)]
pub struct Work<'w> {
    pub cancel: &'w Cancel,
    pub report: &'w (dyn Fn(Progress) + Sync),
}

impl<'w> Work<'w> {
    pub fn silent(cancel: &'w Cancel) -> Self {
        Self { cancel, report: &|_| {} }
    }

    fn advance(&self, progress: Progress) -> Result<(), Cancelled> {
        (self.report)(progress);
        self.check()
    }

    fn check(&self) -> Result<(), Cancelled> {
        if self.cancel.is_cancelled() { Err(Cancelled) } else { Ok(()) }
    }
}

impl Session {
    /// Oldest first.
    pub fn staged(&self) -> &[Arc<Stage>] {
        &self.staged
    }

    pub(super) fn stages_of(&self, project: ProjectId) -> impl DoubleEndedIterator<Item = &Arc<Stage>> {
        self.staged.iter().filter(move |stage| stage.project() == project)
    }

    /// A project's staged repairs that change something, oldest first.
    pub fn staged_repairs(&self, project: ProjectId) -> impl Iterator<Item = &StagedRepair> {
        let repairs = self.stages_of(project).flat_map(|stage| &stage.repairs);
        repairs.map(|staged| &**staged).filter(|staged| staged.is_change)
    }

    /// Stages all of a request or none of it. The stage is returned for showing, even if it changes nothing and so is
    /// not kept. It may block, on the provider or on a large state.
    pub async fn stage(&self, request: Request, work: Work<'_>) -> Result<(Self, Arc<Stage>), SessionError> {
        let (next, stage) = self.preview(request, work).await?;
        match &stage.doubt {
            Some(wrong) => Err(SessionError::WrongTenant(wrong.clone())),
            None => Ok((next, stage)),
        }
    }

    /// As [`Session::stage`], but a doubt about the tenant is only a note. The session then refuses to write.
    pub async fn preview(&self, request: Request, work: Work<'_>) -> Result<(Self, Arc<Stage>), SessionError> {
        self.require_writable()?;
        let project = self.require_open(request.project)?;
        let last = self.stages_of(project).next_back();
        let mut stage = Stage {
            request: request.clone(),
            repairs: Vec::new(),
            doubt: None,
            state: Arc::clone(&self.states()[project]),
            settings: last.map_or(&self.projects[project].settings, |stage| &stage.settings).clone(),
            configuration: last.and_then(|stage| stage.configuration.clone()),
        };
        let mut working = self.clone();
        for operation in &request.operations {
            let source = operation.source(&stage.state);
            let planned = working.plan(project, &**operation, &source, work).await;
            work.check()?;
            let doubt = self.doubt_about_tenant(&request, &source, planned.as_ref().ok()).await?;
            let repair = match (planned, &doubt) {
                // In the wrong tenant, that is the real reason for a refusal.
                (Err(SessionError::Refused(_)), Some(wrong)) => return Err(SessionError::WrongTenant(wrong.clone())),
                (planned, _) => planned?,
            };
            let carried_out = working.carry_out(&mut stage, operation, repair, doubt, work);
            work.check()?;
            carried_out?;
            working = self.with_stage(Arc::new(stage.clone()));
        }
        Ok((if stage.is_change() { working } else { self.clone() }, Arc::new(stage)))
    }

    /// `None` if nothing is staged.
    pub fn undo(&self) -> Option<Self> {
        let mut next = self.clone();
        next.undone.push(next.staged.pop()?);
        Some(next.with_fresh_view())
    }

    /// `None` if nothing was undone since the last repair was staged.
    pub fn redo(&self) -> Option<Self> {
        let mut next = self.clone();
        next.staged.push(next.undone.pop()?);
        Some(next.with_fresh_view())
    }

    /// Loads what is stored now and plans every staged request again on it. If one fails, this session still has them.
    pub async fn replayed(&self, work: Work<'_>) -> Result<Self, SessionError> {
        self.reloaded()?.stage_all(self.staged.iter().map(|stage| stage.request.clone()).collect(), work).await
    }

    /// Plans every staged request again, with or without its edits to the code.
    pub async fn restaged(&self, with_code: bool, work: Work<'_>) -> Result<Self, SessionError> {
        let unstaged = Self { staged: Vec::new(), undone: Vec::new(), ..self.clone() }.with_fresh_view();
        let requests = self.staged.iter().map(|stage| Request { with_code, ..stage.request.clone() });
        unstaged.stage_all(requests.collect(), work).await
    }

    async fn stage_all(mut self, requests: Vec<Request>, work: Work<'_>) -> Result<Self, SessionError> {
        for request in requests {
            self = self.stage(request, work).await?.0;
        }
        Ok(self)
    }

    fn with_stage(&self, stage: Arc<Stage>) -> Self {
        let staged = self.staged.iter().cloned().chain([stage]).collect();
        Self { staged, undone: Vec::new(), ..self.clone() }.with_fresh_view()
    }

    pub(super) fn rule_edits(&self, project: ProjectId) -> Vec<RuleEdit> {
        self.staged_repairs(project).flat_map(|staged| staged.repair.rules.clone()).collect()
    }

    fn with_planner<T>(&self, project: ProjectId, work: Work, plan: impl FnOnce(Planner) -> T) -> T {
        plan(Planner { project, state: &self.states()[project], inspecting: self, report: &|it| work.advance(it) })
    }

    async fn plan(
        &self,
        project: ProjectId,
        operation: &dyn Operation,
        source: &Source,
        work: Work<'_>,
    ) -> Result<Repair, SessionError> {
        if let Source::Provider(job) = source {
            return ViaProvider::new(self, project, work.cancel)?.work_out(job);
        }
        let question = |_: &Answers| match self.with_planner(project, work, |it| operation.plan(&it)) {
            Ok(repair) => Ok(Ok(repair)),
            Err(Stop::Refused(refusal)) => Ok(Err(SessionError::Refused(refusal))),
            Err(Stop::Cancelled) => Ok(Err(SessionError::Cancelled)),
            Err(Stop::Halt(halt)) => Err(halt),
        };
        let mut repair = self.live.ask(question).await??;
        if let (Source::Tenant | Source::TypedId, Some(taken)) = (source, self.live.snapshot_taken()) {
            let origin = format!(" (from a snapshot of {})", taken.strftime("%F %R UTC"));
            repair.details.iter_mut().chain([&mut repair.summary]).for_each(|line| *line += &origin);
            repair.notes.insert(Note::Doubt("This rests on a snapshot. The tenant may have changed since.".into()));
        }
        Ok(repair)
    }

    /// Adds a planned repair to the stage. `self` is the session just before it.
    fn carry_out(
        &self,
        stage: &mut Stage,
        operation: &Arc<dyn Operation>,
        mut repair: Repair,
        doubt: Option<WrongTenant>,
        work: Work,
    ) -> Result<(), SessionError> {
        let (id, before) = (stage.project(), Arc::clone(&stage.state));
        let project = &self.projects[id];
        self.secrets().add(std::mem::take(&mut repair.secrets));
        if !repair.edits.is_empty() {
            work.advance(Progress { step: Step::EditingState, done: 0, total: repair.edits.len() })?;
            stage.state = Arc::new(self.edited_state(project, &before, &mut repair, work.cancel)?);
            work.check()?;
        }
        let mut is_change = !repair.edits.is_empty();
        if !repair.rules.is_empty() {
            let earlier = self.rule_edits(id);
            let (old, _) = project.edit_settings(&earlier)?;
            (stage.settings, _) = project.edit_settings(&[earlier, repair.rules.clone()].concat())?;
            is_change |= stage.settings != old;
        }
        let mut code = CodeChanges::default();
        // A repair that found nothing to do has no subjects, and needs nothing of the code.
        if !repair.edits.is_empty() || !repair.subjects.is_empty() {
            let files = Files { session: self, project, staged: stage.configuration.as_ref(), cancel: work.cancel };
            code = self.with_planner(id, work, |planner| {
                let (after, secrets, writes_code) = (&stage.state, self.secrets(), stage.request.with_code);
                let context = CodeContext { planner, after, files: &files, secrets, writes_code };
                toolchain_of(&before).code_for(&**operation, &repair, &context)
            })?;
        }
        if let Some(configuration) = code.configuration.take() {
            project.code_edits(&configuration).iter().try_for_each(|edit| project.store.check_editable(&edit.path))?;
            (stage.configuration, is_change) = (Some(configuration), true);
            if !code.moves.is_empty() {
                stage.state = Arc::new(repair::apply_checked(&stage.state, &mut code.moves, None)?.0);
                repair.edits.append(&mut code.moves);
            }
        }
        if let Some(wrong) = doubt.filter(|wrong| is_change && stage.doubt.as_ref() != Some(wrong)) {
            repair.notes.insert(Note::Doubt(Notice::new(wrong.to_string(), Hint::ConfirmTenant)));
            stage.doubt = Some(wrong);
        }
        stage.repairs.push(Arc::new(self.masked(operation, repair, code, before, is_change)));
        Ok(())
    }

    fn edited_state(
        &self,
        project: &Project,
        before: &State,
        repair: &mut Repair,
        cancel: &Cancel,
    ) -> Result<State, SessionError> {
        let schemas = match repair.sets_values().then(|| project.schemas(cancel)) {
            None => None,
            Some(Ok(schemas)) => schemas,
            Some(Err(ToolError::Cancelled)) => return Err(SessionError::Cancelled),
            Some(Err(error)) => {
                let cause = error.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
                repair.notes.insert(Note::Doubt(
                    format!("This was not checked against the provider's schema, since {cause}").into(),
                ));
                None
            }
        };
        let (after, found) = repair::apply_checked(before, &mut repair.edits, schemas)?;
        self.secrets().add(found);
        Ok(after)
    }

    fn masked(
        &self,
        operation: &Arc<dyn Operation>,
        repair: Repair,
        code: CodeChanges,
        before: Arc<State>,
        is_change: bool,
    ) -> StagedRepair {
        // Collecting the state's secrets parses all of it, which would double the time of a `forget`.
        let none = Secrets::default();
        let secrets = if repair.shows_only_addresses && code.notes.is_empty() { &none } else { self.secrets() };
        let mut notes = repair.notes.clone();
        if let Some(forecast) = code.forecast {
            notes.retain(|note| !matches!(note, Note::Forecast(_)));
            notes.insert(forecast);
        }
        notes.extend(code.notes);
        notes.retain(|note| is_change || !matches!(note, Note::Forecast(_)));
        notes.sort_by_key(Note::rank);
        StagedRepair {
            summary: secrets.mask(code.summary.unwrap_or_else(|| repair.summary.clone())),
            details: secrets.mask(repair.details.clone()),
            notes: secrets.mask(Vec::from_iter(notes)),
            previews: repair::preview(&before, &repair.edits, self.secrets()),
            listings: self.secrets().mask(code.listings),
            is_change,
            operation: Arc::clone(operation),
            repair,
            before,
            new_blocks: code.new_blocks,
        }
    }
}

impl repair::Inspecting for Session {
    fn inspect(&self) -> Inspector<'_> {
        self.inspector(self.live.answers())
    }
}

/// What a repair's code half may read.
struct Files<'f> {
    session: &'f Session,
    project: &'f Project,
    staged: Option<&'f Configuration>,
    cancel: &'f Cancel,
}

impl ProjectCode for Files<'_> {
    fn configuration(&self) -> Configuration {
        self.staged.cloned().unwrap_or_else(|| self.project.configuration(&self.session.options))
    }

    fn evaluation_settings(&self) -> eval::Settings {
        self.project.evaluation_settings(&self.session.options)
    }

    fn schemas(&self) -> Option<&ProviderSchemas> {
        self.project.schemas(self.cancel).inspect_err(|error| tracing::debug!(%error, "no provider schemas")).ok()?
    }

    fn pulumi_project(&self) -> Result<Option<String>, Refusal> {
        let read = || {
            for name in PROJECT_FILES {
                let path = self.project.store.location().project.join(name);
                if let Some(content) = read_if_present(&path)? {
                    return Ok(Some(text::decode(&content).map_err(SessionError::file(&path))?.into_owned()));
                }
            }
            Ok(None)
        };
        read().map_err(|error: SessionError| Refusal(self.session.notice(&error).into_inner()))
    }
}
