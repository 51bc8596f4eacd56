//! Takes in what the jobs send back.

use std::sync::Arc;

use super::dialog::Intent;
use super::stock::staged_targets;
use super::{Dialog, Model, Page};
use crate::session::{Request, Session, Stage, Target};
use crate::store::HistoryEntry;
use crate::tui::message::{Answer, Change, Job, Message, Slot};
use crate::tui::text::{self, BAD, NEW, PLAIN, line};
use crate::value::text::counted;

/// A longer error gets a page of its own.
const LONGEST_NOTICE: usize = 200;

impl Model {
    pub(super) fn take_result(&mut self, result: Message) {
        match result {
            Message::Input(_) => {}
            Message::Facts(facts) => {
                let is_first = self.facts.tenants.is_empty() && self.facts.unconnected.is_empty();
                self.list.set_issues(&facts.issues);
                self.facts = facts;
                if is_first && !self.has_had_input && self.lacks_credentials() {
                    self.show_notices();
                }
            }
            Message::Pace(pace) => self.pace = pace,
            Message::Found(findings) => findings.into_iter().for_each(|finding| self.list.record(finding, false)),
            Message::ReadByProvider(findings) => {
                self.say(format!("The provider's reading of {} is in the list.", counted(findings.len(), "resource")));
                findings.into_iter().for_each(|finding| self.list.record(finding, true));
            }
            Message::Searched { unsearched, child_lists_left } => {
                (self.search.unsearched, self.search.child_lists_left) = (unsearched, child_lists_left);
                self.list.end_search();
            }
            Message::Holding(targets) => self.list.set_holders(targets),
            Message::AttributeTable(sheet) => self.pane.show(sheet),
            Message::Comparison(sheet) => self.show_below(|page| page.table = Some(sheet)),
            Message::Preview(staged) => self.show_below(|page| {
                page.lines = staged.map_or_else(
                    |error| text::lines(&text::sentence(&error), BAD),
                    |it| super::review::stage_lines(&it),
                );
            }),
            Message::Changed(session, change) => self.take_session(session, change),
            Message::WrongTenant(words, requests) => {
                self.typed_ahead.clear();
                let confirmed =
                    requests.into_iter().map(|request| Request { tenant_confirmed: true, ..request }).collect();
                let question = format!("Is {} the right tenant for this state?", self.facts.tenants.join(", "));
                let words = vec![line(words, BAD), line("", PLAIN), line(question, PLAIN)];
                self.ask("Wrong tenant?", words, Intent::Run(Box::new(Job::Stage(confirmed))));
            }
            Message::ChangedUnderneath => {
                self.has_changed_underneath = true;
                self.refresh_review(|_| {});
            }
            Message::Plan(plan) => {
                self.list.set_plan(&plan);
                if self.has_had_input && self.notice.is_none() || plan.explanation.changes.is_empty() {
                    self.say(format!("The plan has {}.", counted(plan.explanation.changes.len(), "change")));
                }
                (self.plan, self.is_plan_older_than_write) = (Some(plan), false);
            }
            Message::Rehearsed(rehearsals) => self.refresh_review(|review| review.rehearsals = rehearsals),
            Message::Answer(answer) => self.take_answer(answer),
            Message::Said(words) => self.say(words),
            Message::Failed(error) => self.take_failure(&error),
            Message::Finished(slot) => self.finish(slot),
        }
    }

    pub fn lacks_credentials(&self) -> bool {
        let facts = &self.facts;
        !self.session.options().offline && !facts.unconnected.is_empty() && !facts.is_any_connected
    }

    fn finish(&mut self, slot: Slot) {
        self.running.remove(&slot);
        match slot {
            Slot::Check if !self.session.options().offline => self.search_unmanaged(),
            Slot::Write => self.run(Job::Watch),
            Slot::Stage => std::mem::take(&mut self.typed_ahead).into_iter().for_each(|key| self.key(key)),
            _ => {}
        }
    }

    fn take_failure(&mut self, error: &str) {
        self.typed_ahead.clear();
        let error = text::sentence(error);
        match self.dialogs.last() {
            Some(Dialog::Review(_)) => self.refresh_review(|review| review.failure = Some(error)),
            _ if error.len() > LONGEST_NOTICE || error.contains('\n') => {
                self.dialogs
                    .push(Dialog::Page(Page::new("That did not work", text::lines(&error, PLAIN)).copying(error)));
            }
            _ => self.complain(&error),
        }
    }

    fn take_session(&mut self, session: Session, change: Change) {
        let old = std::mem::replace(&mut self.session, session);
        let is_fresh = matches!(change, Change::Reloaded | Change::RolledBack(..));
        match change {
            Change::Staged(stages) => {
                self.end_import();
                self.announce(&stages);
            }
            Change::Undone => self.say(format!("Undone: {}. U stages it again.", last_summary(&old))),
            Change::Redone => self.say(format!("Staged again: {}.", last_summary(&self.session))),
            Change::Restaged => {}
            Change::Reloaded => {
                self.has_changed_underneath = false;
                self.say(match self.staged_count() {
                    0 => "Loaded the state again; reading the tenant.".to_owned(),
                    count => format!("Loaded the state again, and replayed {} on it.", counted(count, "repair")),
                });
                self.run(Job::Watch);
            }
            Change::Written(project, entry) => {
                self.forget_plan_for(&old, project);
                self.record_write(project, entry);
            }
            Change::RolledBack(project, entry) => {
                self.is_plan_older_than_write = self.plan.is_some();
                self.record_write(project, entry);
            }
        }
        self.list.restock(&self.session, is_fresh);
        self.list.set_issues(&self.facts.issues);
        self.plan.iter().for_each(|plan| self.list.set_plan(plan));
        for slot in [Slot::Hurry, Slot::Search, Slot::Tool, Slot::Preview] {
            self.cancel(slot);
        }
        self.run(Job::Check);
        self.refresh_review(|review| (review.rehearsals, review.failure) = (Vec::new(), None));
    }

    fn announce(&mut self, stages: &[Arc<Stage>]) {
        let repairs = || stages.iter().flat_map(|stage| &stage.repairs);
        let changes: Vec<&str> = repairs().filter(|it| it.is_change).map(|it| it.repair.summary.as_str()).collect();
        let what = match changes[..] {
            [] => {
                // It may still have code for the operator to add by hand, or a reason.
                let lines = stages.iter().flat_map(|stage| super::review::stage_lines(stage)).collect();
                self.typed_ahead.clear();
                return self.dialogs.push(Dialog::Page(Page::new("Nothing was staged", lines)));
            }
            [only] => only.to_owned(),
            _ => counted(changes.len(), "repair"),
        };
        let left = self.list.marks.len().saturating_sub(changes.len());
        let left =
            if left > 0 { format!(" It did not apply to {}.", counted(left, "marked row")) } else { String::new() };
        self.list.marks.clear();
        self.notice = Some((format!("Staged: {what}.{left}"), NEW));
    }

    fn record_write(&mut self, project: usize, entry: HistoryEntry) {
        let title = self.session.state_title(project);
        self.receipts.push(format!("Written: {title}. `statemend rollback {}` undoes it.", entry.number));
        self.notice = Some((format!("Written: {title}. H can roll it back."), NEW));
        self.written.extend(entry.summary);
        if self.session.staged().is_empty() {
            self.dialogs.retain(|dialog| !matches!(dialog, Dialog::Review(_)));
        }
    }

    /// The plan no longer speaks for a resource that was just repaired.
    fn forget_plan_for(&mut self, before: &Session, written: usize) {
        let Some(plan) = self.plan.as_mut().filter(|plan| plan.project == written) else { return };
        let repaired = staged_targets(before);
        let is_repaired = |address: &str| repaired.contains(&Target { project: written, address: address.to_owned() });
        Arc::make_mut(&mut plan.explanation).changes.retain(|change| !is_repaired(&change.address));
        self.is_plan_older_than_write = true;
        self.cancel(Slot::Plan);
    }

    fn take_answer(&mut self, answer: Answer) {
        match answer {
            Answer::Text { title, text } => {
                self.dialogs.push(Dialog::Page(Page::new(title, text::lines(&text, PLAIN)).copying(text)))
            }
            Answer::Blocks(text) => self.show_blocks(text),
            Answer::Revealed(path, sides) => self.show_secret(&path, sides),
            Answer::Log(events) => self.show_log(&events),
            Answer::Uses(uses) => self.show_uses(uses),
            Answer::History(entries) => self.show_history(entries),
            Answer::Rollback(rollback) => self.confirm_rollback(rollback),
            Answer::Related(findings, relation) => self.add_to_import(findings, relation),
        }
    }
}

fn last_summary(session: &Session) -> String {
    match session.staged().last().map_or(&[][..], |stage| &stage.repairs) {
        [only] => only.repair.summary.clone(),
        several => counted(several.len(), "repair"),
    }
}
