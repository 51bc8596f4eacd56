//! The review: every staged change to state and code, its checks, and the only key that writes.

use std::collections::{BTreeMap, HashSet};

use super::prompt::Purpose;
use super::{Dialog, Model, Page};
use crate::repair::{Preview, PreviewKind};
use crate::report::named_value;
use crate::session::{Rehearsal, Stage, StagedRepair};
use crate::tui::keys::Action;
use crate::tui::message::{Job, Question, Slot};
use crate::tui::text::{self, BAD, CAUTION, FAINT, Line, NEW, OLD, PLAIN, STRONG, line, span};
use crate::value::text::counted;

pub(super) const REPAIR_FILE: &str = "repairs.statemend.json";

#[derive(Default)]
pub struct Review {
    pub page: Page,
    pub(super) rehearsals: Vec<Rehearsal>,
    pub(super) failure: Option<String>,
}

impl Model {
    pub(super) fn begin_review(&mut self) {
        self.dialogs.push(Dialog::Review(Review::default()));
        self.refresh_review(|_| {});
    }

    pub(super) fn refresh_review(&mut self, change: impl FnOnce(&mut Review)) {
        let Some(at) = self.dialogs.iter().position(|dialog| matches!(dialog, Dialog::Review(_))) else { return };
        let Dialog::Review(mut review) = self.dialogs.remove(at) else { return };
        change(&mut review);
        review.page =
            Page::new(format!("Review {}", counted(self.staged_count(), "repair")), self.review_lines(&review));
        self.dialogs.insert(at, Dialog::Review(review));
    }

    pub(super) fn perform_in_review(&mut self, action: Action) {
        match action {
            Action::Write => {
                self.cancel(Slot::Watch);
                self.cancel(Slot::Tool);
                self.run(Job::Write);
            }
            Action::Rehearse => self.run(Job::Rehearse),
            Action::Reload => self.run(Job::Reload),
            Action::Undo => self.run(Job::Undo),
            Action::Redo => self.run(Job::Redo),
            Action::InConfig => self.run(Job::Restage { with_code: !self.edits_code() }),
            Action::SaveRepairs => self.prompt(Purpose::SaveRepairs(Vec::new()), REPAIR_FILE),
            Action::Blocks => self.run(Job::Ask(Question::Blocks(Vec::new()))),
            Action::Report => self.export_report(),
            _ => {}
        }
    }

    fn edits_code(&self) -> bool {
        self.session.staged().iter().any(|stage| stage.request.with_code)
    }

    fn review_lines(&self, review: &Review) -> Vec<Line> {
        let session = &self.session;
        let mut lines = text::lines(review.failure.as_deref().unwrap_or_default(), BAD);
        if session.staged().is_empty() {
            lines.push(line("Nothing is staged. U stages again what was undone.", PLAIN));
            return lines;
        }
        lines.extend(review.failure.as_ref().map(|_| line("The repairs are still staged.", PLAIN)));
        let field =
            |name: &str, text: String, style| Line::from(vec![span(format!("{name:<10}"), FAINT), span(text, style)]);
        for project in session.changed_projects() {
            let state = &session.states()[project];
            let is_changed = !std::sync::Arc::ptr_eq(state, &session.projects()[project].loaded.state);
            let fate = if is_changed { "backed up, then written" } else { "left as it is" };
            lines.push(field("State", format!("{}: {fate}", session.state_title(project)), STRONG));
            let files: Vec<String> =
                session.staged_files(project).iter().map(|edit| self.relative(project, &edit.path)).collect();
            lines.extend((!files.is_empty()).then(|| field("Files", files.join(", "), PLAIN)));
            lines.extend(is_changed.then(|| match state.stack().map(|stack| stack.require_valid()) {
                Some(Err(broken)) => field("Checks", broken.to_string(), BAD),
                _ => field("Checks", "passed: types, names, addresses and dependencies".to_owned(), NEW),
            }));
        }
        let tenants = &self.facts.tenants;
        lines.extend(
            (!tenants.is_empty()).then(|| field("Tenant", format!("{}: never changed", tenants.join(", ")), PLAIN)),
        );
        lines.extend((!self.edits_code()).then(|| field("Code", "left alone; c edits it again".to_owned(), CAUTION)));
        let objections: Vec<String> = review.rehearsals.iter().flat_map(Rehearsal::objections).collect();
        lines.push(match objections.len() {
            _ if review.rehearsals.is_empty() => {
                field("Rehearsal", "not run; v plans with the project's own tool".to_owned(), PLAIN)
            }
            0 => field("Rehearsal", "the plan is clean for what this touches".to_owned(), NEW),
            count => field("Rehearsal", counted(count, "objection"), BAD),
        });
        lines.extend(objections.iter().flat_map(|objection| text::lines(objection, BAD)));
        lines
            .extend(review.rehearsals.iter().flat_map(Rehearsal::lines).map(|words| line(format!("  {words}"), PLAIN)));
        let mut said = HashSet::new();
        for (_, staged) in session.staged_repairs().filter(|(_, staged)| staged.is_change) {
            lines.push(Line::default());
            lines.extend(repair_lines(staged, &mut said));
        }
        lines
    }
}

pub(super) fn stage_lines(stage: &Stage) -> Vec<Line> {
    let mut said = HashSet::new();
    stage.repairs.iter().flat_map(|staged| repair_lines(staged, &mut said)).collect()
}

/// A note that was `said` for an earlier repair is not said again.
fn repair_lines<'s>(staged: &'s StagedRepair, said: &mut HashSet<&'s str>) -> Vec<Line> {
    let mut lines = vec![line(&staged.repair.summary, STRONG)];
    let notes = staged.repair.notes.iter().filter(|note| said.insert(note));
    lines.extend(notes.map(|note| Line::from(vec![span("  ! ", CAUTION), span(note, PLAIN)])));
    lines.extend(staged.previews.iter().flat_map(preview_lines));
    lines.extend(staged.code.listings.iter().flat_map(|listing| text::listing(listing)));
    lines
}

fn preview_lines(preview: &Preview) -> Vec<Line> {
    let subject = &preview.subject;
    let mut lines = vec![match &preview.kind {
        PreviewKind::Added => line(format!("  + {subject}"), NEW),
        PreviewKind::Removed => line(format!("  - {subject}"), OLD),
        PreviewKind::Changed => line(format!("  ~ {subject}"), PLAIN),
        PreviewKind::MovedTo(to) => line(format!("  > {subject} -> {to}"), PLAIN),
        PreviewKind::Untainted => line(format!("  ~ {subject} is no longer tainted"), PLAIN),
        PreviewKind::Stack(words) => line(format!("  ~ {subject} {words}"), PLAIN),
        PreviewKind::Output => line(format!("  ~ output {subject}"), PLAIN),
    }];
    lines.extend(preview.values.iter().map(|change| {
        let [before, after] = [&change.before, &change.after].map(|value| named_value(value, &BTreeMap::new()));
        match preview.kind {
            PreviewKind::Added => line(format!("      {} = {after}", change.path), PLAIN),
            _ => vec![
                span(format!("      {}: ", change.path), PLAIN),
                span(before, OLD),
                span(" -> ", PLAIN),
                span(after, NEW),
            ]
            .into(),
        }
    }));
    lines
}
