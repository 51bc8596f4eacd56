//! Applies the results of jobs to the model.

use std::sync::Arc;

use super::component::DialogKind;
use super::dialogs::{self, ImportDialog, Page, Review};
use super::jobs::{Job, SessionView, Slot};
use super::keys::{Action, ProjectAction, RepairAction};
use super::main_screen::MainScreen;
use super::message::{Message, Reply, SessionChange, WriteOutcome};
use super::model::Model;
use super::text::{self, BAD, Line, STRONG};
use super::widgets::{self, TextView};
use crate::hint::Notice;
use crate::inspect::{ProjectId, Target};
use crate::session::{ExplainedPlan, Overview, Stage};
use crate::store::Recovered;
use crate::value::text::{counted, listed};

/// An error longer than this gets a page instead of the status line.
const MAX_STATUS_LENGTH: usize = 200;

impl Model {
    pub(super) fn receive(&mut self, message: Message) {
        let cx = &mut self.cx;
        match message {
            Message::Input(event) => self.input(event),
            Message::Overview(overview) => self.take_overview(overview),
            Message::RateLimit(rate_limit) => cx.rate_limit = rate_limit,
            Message::Progress(slot, progress) => cx.set_progress(slot, progress),
            Message::Found(findings) => cx.items.record(findings),
            Message::ReadByProvider(findings) => {
                cx.say(format!("The provider's reading of {} is in the list.", counted(findings.len(), "resource")));
                cx.items.record_from_provider(findings);
            }
            Message::Searched { unsearched, child_lists_left } => {
                (cx.search.unsearched, cx.search.child_lists_left) = (unsearched, child_lists_left);
                cx.items.end_search();
                if let Some(before) = cx.search.count_before.take() {
                    let found = counted(cx.items.all().len().saturating_sub(before), "more unmanaged object");
                    cx.say(format!("Found {found}."));
                }
            }
            Message::IdHolders(targets) => self.main.list.set_id_holders(targets),
            Message::Attributes(table, code) => self.main.pane.show(table.into_inner(), code),
            Message::Variables(variables) => {
                cx.variables = variables;
                cx.code_revision += 1;
            }
            Message::LastChanges(events) => cx.items.add_last_changes(events),
            Message::Appliers(appliers) => cx.appliers = appliers,
            Message::Broken(broken) => {
                cx.broken = broken;
                cx.list_issues();
            }
            Message::CodeFindings(findings) => cx.items.set_code_findings(findings),
            Message::EditorClosed(outcome) => {
                // An editor that failed may still have saved the file.
                cx.run(Job::ReloadFiles);
                if let Err(error) = outcome {
                    cx.complain(&error);
                }
            }
            Message::Comparison(table) => self.update_preview(|preview| preview.set_comparison(table.into_inner())),
            Message::Preview(result) => {
                let lines = match result {
                    Ok(stage) => widgets::stage_lines([&*stage], &cx.place),
                    Err(error) => text::lines(&cx.word(&error), BAD),
                };
                self.update_preview(|preview| preview.set_lines(lines));
            }
            Message::SessionChanged(session, change) => self.take_session(session, change),
            Message::WrongTenant(doubt) => {
                self.typed_ahead.clear();
                cx.open(dialogs::confirm_tenant(doubt));
            }
            Message::Outdated => cx.is_outdated = true,
            Message::Recovered(recovered) => self.announce_recovery(&recovered),
            Message::Plan(plan) => self.take_plan(plan),
            Message::Rehearsed(rehearsals) => {
                cx.update_dialog(move |review: &mut Review, _| review.show_rehearsals(&rehearsals));
            }
            Message::Reply(reply) => self.take_reply(reply),
            Message::Deliver(delivery) => delivery(cx),
            Message::Status(message) => cx.say(message),
            Message::Failed(error) => self.take_failure(error),
            Message::Finished(slot) => self.finish(slot),
        }
    }

    fn update_preview(&mut self, update: impl FnOnce(&mut TextView)) {
        if let Some(preview) = self.dialogs.preview() {
            update(preview);
        }
    }

    fn take_overview(&mut self, overview: Overview) {
        let cx = &mut self.cx;
        let is_first = cx.overview.tenants.is_empty() && cx.overview.unconnected.is_empty();
        cx.overview = overview;
        cx.list_issues();
        if is_first && !self.has_had_input && cx.lacks_credentials() {
            cx.open(dialogs::notices(cx));
        }
    }

    fn take_plan(&mut self, plan: ExplainedPlan) {
        let cx = &mut self.cx;
        // A plan that was asked for, as opposed to one given at the start. It comes twice.
        if cx.foreground_activity().is_some() && !plan.explanation.changes.is_empty() {
            self.main.show_new_findings(cx);
        }
        cx.items.set_plan(&plan);
        let changes = plan.explanation.changes.len();
        if self.has_had_input && cx.status.is_none() || changes == 0 {
            let drifted = crate::value::text::listed(plan.explanation.drift.iter().map(|it| &it.address));
            let drift = if drifted.is_empty() { drifted } else { format!(" Its refresh found drift in {drifted}.") };
            cx.say(format!("The plan has {}.{drift}", counted(changes, "change")));
        }
        (cx.plan, cx.is_plan_older_than_write) = (Some(plan), false);
    }

    fn take_reply(&mut self, reply: Reply) {
        let cx = &mut self.cx;
        match reply {
            Reply::Text { title, text } => cx.open(Page::of_text(title, text)),
            Reply::Blocks { exported, file_name } => cx.open(dialogs::blocks(exported, file_name)),
            Reply::Secret { path, stored, live } => cx.open(dialogs::secret(&path, stored.as_ref(), live.as_ref())),
            Reply::Log(events) => dialogs::open_log(&events, cx),
            Reply::History { interrupted, writes } => dialogs::open_history(&interrupted, &writes, cx),
            Reply::Rollback(rollback) => dialogs::confirm_rollback(rollback, cx),
            Reply::Related(findings, relation) => {
                cx.update_dialog(move |import: &mut ImportDialog, cx| import.add_related(findings, relation, cx));
            }
        }
    }

    fn take_failure(&mut self, error: Notice) {
        self.typed_ahead.clear();
        // The operator must see why a write failed.
        self.quits_after_write = false;
        let cx = &mut self.cx;
        let message = cx.word(&error);
        if self.dialogs.top_as::<Review>().is_some() {
            cx.update_dialog(move |review: &mut Review, cx| review.show_failure(&message, cx));
        } else if message.len() > MAX_STATUS_LENGTH || message.contains('\n') {
            cx.open(Page::of_text("That did not work", cx.place.inside(DialogKind::Other).word(&error)));
        } else {
            cx.complain(&message);
        }
    }

    fn finish(&mut self, slot: Slot) {
        self.cx.mark_finished(slot);
        if matches!(slot, Slot::Check | Slot::Search | Slot::Log) {
            self.cx.ask_log();
        }
        if slot == Slot::Check {
            self.cx.run(Job::CodeFindings);
        } else if slot == Slot::CodeFindings && !self.cx.session.is_offline() {
            // Only now, so that no object can be imported before its declared address is known.
            self.cx.search_unmanaged();
        } else if slot == Slot::Write {
            self.cx.run(Job::Watch);
            if std::mem::take(&mut self.quits_after_write) {
                self.quit();
            }
        } else if slot == Slot::Stage {
            for key in std::mem::take(&mut self.typed_ahead) {
                self.key(key);
            }
        }
    }

    fn take_session(&mut self, session: SessionView, change: SessionChange) {
        let old = std::mem::replace(&mut self.cx.session, session);
        let keeps_findings =
            !matches!(change, SessionChange::Reloaded | SessionChange::RolledBack(..) | SessionChange::Switched);
        let cx = &mut self.cx;
        match change {
            SessionChange::Staged(stages) => {
                // The import dialog stays open until now, so that a refusal loses no edited address.
                self.dialogs.close_all::<ImportDialog>();
                self.apply_effects();
                self.announce_staged(&stages);
            }
            SessionChange::Undone => {
                // The review binds the same key as the main screen.
                let redo = RepairAction::Redo.key();
                cx.say(format!("Undone: {}. {redo} stages it again.", old.last_staged_summary()));
            }
            SessionChange::Redone => cx.say(format!("Staged again: {}.", cx.session.last_staged_summary())),
            SessionChange::Restaged => {}
            SessionChange::Switched => {
                cx.forget_workspace();
                self.main = MainScreen::after_switch(&self.main, cx);
                cx.say(format!("Opened {}.", cx.session.state_title(self.main.project(cx))));
            }
            SessionChange::CodeReloaded => {
                cx.is_outdated = false;
                if cx.status.is_none() {
                    cx.say("The code was read again.");
                }
                cx.run(Job::Watch);
            }
            SessionChange::Reloaded => {
                cx.is_outdated = false;
                cx.say(match cx.session.staged_count() {
                    0 => "Loaded the state again; reading the tenant.".to_owned(),
                    count => format!("Loaded the state again, and replayed {} on it.", counted(count, "repair")),
                });
                cx.run(Job::Watch);
            }
            SessionChange::Written(outcome) => {
                self.drop_repaired_from_plan(&old, outcome.project);
                self.announce_write(outcome);
            }
            SessionChange::RolledBack(outcome) => {
                cx.is_plan_older_than_write = cx.plan.is_some();
                self.announce_write(outcome);
            }
        }
        let cx = &mut self.cx;
        cx.items.load(&cx.session, keeps_findings);
        // Their repairs were worked out for the old state, so they are gone until it is examined again.
        cx.broken.issues.clear();
        cx.list_issues();
        if let Some(plan) = &cx.plan {
            cx.items.set_plan(plan);
        }
        cx.cancel(Slot::Tool);
        cx.cancel(Slot::Preview);
        cx.check();
        cx.update_dialog(|review: &mut Review, cx| *review = Review::new(cx));
    }

    fn announce_staged(&mut self, stages: &[Arc<Stage>]) {
        let repairs = stages.iter().flat_map(|stage| &stage.repairs);
        let changes: Vec<_> = repairs.filter(|staged| staged.is_change).collect();
        let count: usize = changes.iter().map(|staged| staged.count()).sum();
        let mut message = match changes[..] {
            [] => {
                // The page gives the reason, or code that the operator must add by hand.
                let place = self.cx.place.inside(DialogKind::Other);
                let lines = widgets::stage_lines(stages.iter().map(Arc::as_ref), &place);
                self.typed_ahead.clear();
                return self.cx.open(Page::new("Nothing was staged", lines));
            }
            [only] => format!("Staged: {}.", only.summary),
            _ => format!("Staged: {}.", counted(count, "repair")),
        };
        let skipped = self.main.list.mark_count().saturating_sub(count);
        if skipped > 0 {
            message += &format!(" It did not apply to {}.", counted(skipped, "marked row"));
        }
        self.main.list.clear_marks();
        self.cx.say_done(message);
    }

    fn announce_write(&mut self, WriteOutcome { project, entry, cautions }: WriteOutcome) {
        if self.cx.session.staged_count() == 0 {
            self.dialogs.close_all::<Review>();
            self.apply_effects();
        }
        let cx = &mut self.cx;
        let files = entry.files.iter().map(|file| cx.session.relative_path(project, file));
        let title = listed(entry.changes_state.then(|| cx.session.state_title(project)).into_iter().chain(files));
        self.receipts.push(format!("Written: {title}. `statemend rollback {}` undoes it.", entry.number));
        cx.written.extend(entry.summary);
        if cautions.is_empty() {
            cx.say_done(format!("Written: {title}. {}", cx.place.on_main(ProjectAction::History, "can roll it back")));
        } else {
            self.show_cautions(&format!("Written: {title}."), &cautions);
        }
    }

    fn announce_recovery(&mut self, recovered: &Recovered) {
        let summary = recovered.summary();
        self.receipts.push(format!("The interrupted write: {summary}"));
        if recovered.is_complete() && recovered.cautions.is_empty() {
            self.cx.open(Page::of_text("The interrupted write", summary));
        } else {
            self.show_cautions(&summary, &recovered.cautions);
        }
        self.cx.run(Job::Reload);
    }

    /// These need action outside statemend, so they get a page, and are printed again on exit.
    fn show_cautions(&mut self, outcome: &str, cautions: &[Notice]) {
        let place = self.cx.place.inside(DialogKind::Other);
        let mut lines = text::lines(outcome, STRONG);
        for caution in cautions {
            self.receipts.extend(caution.text.lines().map(str::to_owned));
            lines.push(Line::default());
            lines.extend(text::lines(&place.word(caution), BAD));
        }
        self.cx.open(Page::copyable("This needs your attention", lines));
    }

    /// What the plan says about a resource is no longer true once that is repaired.
    fn drop_repaired_from_plan(&mut self, before_write: &SessionView, project: ProjectId) {
        let Some(plan) = self.cx.plan.as_mut().filter(|plan| plan.project == project) else { return };
        let repaired = before_write.staged_targets();
        plan.retain_changes(|address| !repaired.contains(&Target { project, address: address.into() }));
        self.cx.is_plan_older_than_write = true;
        self.cx.cancel(Slot::Plan);
    }
}
