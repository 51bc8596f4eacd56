//! The code beside the state and the tenant. The first question evaluates it, which blocks.

use std::path::PathBuf;
use std::sync::{Arc, PoisonError};

use super::{Filter, Inspection};
use crate::code::eval::{Evaluation, Files, Instance, VariableArgument, evaluate};
use crate::inspect::{CodeColumn, CodeFinding, CodeInspector, Finding, Managed, ProjectId, Status, Target};
use crate::live::Urgency;
use crate::session::Session;
use crate::session::files::DiskFiles;
use crate::tenant::{Answers, Halt};
use crate::value::{Mask, Masked, Path};

/// What a project's variables lack, and the files that might supply it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Variables {
    pub missing: Vec<String>,
    pub in_use: Vec<PathBuf>,
    /// Those of the files in use that were asked for, and are not loaded automatically.
    pub chosen: Vec<PathBuf>,
    /// The variable files in or near the project's folder that are not in use.
    pub offered: Vec<PathBuf>,
}

impl Session {
    /// A project's code with everything that is staged. `None` if its format has no such code.
    pub(in crate::session) fn evaluation(&self, id: ProjectId) -> Option<&Arc<Evaluation>> {
        let (project, state) = (id.within(&self.projects)?, &self.states()[id]);
        if !state.dialect().conventions().uses_terraform {
            return None;
        }
        Some(self.view.evaluations[id].get_or_init(|| {
            let latest = || project.latest_evaluation.lock().unwrap_or_else(PoisonError::into_inner);
            let (settings, earlier) = (project.evaluation_settings(&self.options), latest().clone());
            let on_disk = DiskFiles::new(&project.store.location().code);
            let files: &dyn Files = match self.stages_of(id).next_back().and_then(|stage| stage.configuration.as_ref())
            {
                Some(staged) => staged,
                None => &on_disk,
            };
            let evaluation = Arc::new(evaluate(files, &settings, state, earlier.as_deref()));
            self.secrets().add(evaluation.secret_texts().iter().cloned());
            *latest() = Some(Arc::clone(&evaluation));
            evaluation
        }))
    }

    /// Only drift or a taint leaves anything for the code to foresee, so no other finding waits for its evaluation.
    pub(super) fn finding_with_forecast<'a>(
        &'a self,
        managed: Managed<'a>,
        answers: &'a Answers,
    ) -> Result<Finding, Halt> {
        let finding = self.inspector(answers).finding(managed)?;
        let is_open = finding.status == Status::Drifted || finding.tainted;
        match is_open.then(|| self.code_inspector(managed.project(), answers)).flatten() {
            Some(code) => code.foresee(managed, finding),
            None => Ok(finding),
        }
    }

    pub(super) fn code_inspector<'a>(&'a self, project: ProjectId, answers: &'a Answers) -> Option<CodeInspector<'a>> {
        Some(CodeInspector { evaluation: self.evaluation(project)?, inspector: self.inspector(answers), project })
    }
}

impl<'s> Inspection<'s> {
    /// Each declared instance whose address, in the code or in the state, passes the filter.
    pub(super) fn declared(self, filter: &Filter) -> Vec<(ProjectId, &'s Instance)> {
        let mut declared = Vec::new();
        for project in self.session.project_ids() {
            let instances = self.session.evaluation(project).into_iter().flat_map(|evaluation| evaluation.instances());
            let is_chosen = |instance: &&Instance| {
                instance.stored_at.iter().chain([&instance.address]).any(|it| filter.matches(it))
            };
            declared.extend(instances.filter(is_chosen).map(|instance| (project, instance)));
        }
        declared
    }

    pub fn declares_any(self, filter: &Filter) -> bool {
        !self.declared(filter).is_empty()
    }

    /// Sorted by project and address. After [`Inspection::check`], it reads little more than what the state lacks.
    pub async fn code_findings(self, filter: &Filter, urgency: Urgency) -> Vec<CodeFinding> {
        let (session, mut findings) = (self.session, Vec::new());
        for project in session.project_ids() {
            let inspector = session.code_inspector(project, session.live.answers());
            findings.extend(inspector.iter().flat_map(CodeInspector::structural_findings));
        }
        findings.retain(|finding| finding.address.as_ref().is_none_or(|address| filter.matches(address)));
        let questions = self.declared(filter);
        let question = |(project, instance): &(ProjectId, &Instance), answers: &Answers| {
            let stored = instance.stored_at.as_ref().and_then(|address| session.inventory().get(*project, address));
            if stored.map_or(Ok(false), |managed| self.passes_over(managed, answers))? {
                return Ok(Vec::new());
            }
            session.code_inspector(*project, answers).map_or(Ok(Vec::new()), |it| it.findings_of(instance))
        };
        session
            .live
            .resolve(questions, urgency, question, |_, found| findings.extend(found.into_iter().flatten()))
            .await;
        CodeFinding::drop_contested_matches(&mut findings, &Mask::new(session.secrets(), Vec::new(), &[]));
        findings.sort_by(|one, other| (one.project, &one.address).cmp(&(other.project, &other.address)));
        findings
    }

    /// The code's value for each of these paths into a stored resource. This sends nothing.
    pub fn code_column(self, target: &Target, paths: &[Path]) -> Option<Masked<CodeColumn>> {
        self.session.code_inspector(target.project, self.session.live.answers())?.column(&target.address, paths)
    }

    pub fn variables(self, project: ProjectId) -> Variables {
        let mut chosen = Vec::new();
        for argument in self.session.projects[project].evaluation_settings(&self.session.options).arguments {
            if let VariableArgument::File(file) = argument {
                chosen.push(file);
            }
        }
        self.session.evaluation(project).map_or_else(Variables::default, |evaluation| Variables {
            chosen,
            missing: evaluation.missing_variables().to_vec(),
            in_use: evaluation.variable_files().to_vec(),
            offered: evaluation.other_variable_files().to_vec(),
        })
    }
}
