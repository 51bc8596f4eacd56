//! What each action does on the main screen.

use std::collections::BTreeMap;
use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent};

use super::dialog::Intent;
use super::prompt::Purpose;
use super::{Dialog, Entry, Focus, Key, Model, Origin, Unchanged};
use crate::inspect::{Finding, Reference, Status};
use crate::repair::{Operation, StackOperation};
use crate::session::{Request, Target};
use crate::tui::keys::Action;
use crate::tui::message::{Command, Job, Question, Slot};
use crate::tui::text::{CAUTION, PLAIN, line};
use crate::value::text::counted;
use crate::value::{Pattern, Value};

impl Model {
    pub(super) fn perform(&mut self, action: Action, key: Option<KeyEvent>) {
        if let Some(reason) = self.why_not(action) {
            self.notice = Some((reason.to_owned(), CAUTION));
            return;
        }
        match action {
            Action::Back if [Slot::Stage, Slot::Ask].iter().any(|slot| self.is_running(*slot)) => {
                self.cancel(Slot::Stage);
                self.cancel(Slot::Ask);
                self.typed_ahead.clear();
                self.say("Cancelled.");
            }
            Action::Help => self.show_help(),
            Action::Quit if self.dialogs.is_empty() || key.is_none_or(|key| key.code != KeyCode::Char('q')) => {
                self.quit()
            }
            _ if !self.dialogs.is_empty() => self.perform_in_dialog(action),
            _ if self.focus == Focus::Filter => self.perform_in_filter(action),
            Action::Remedy => {
                let digit = key.and_then(|key| key.code.as_char()?.to_digit(10)).unwrap_or(1);
                self.stage_remedy(digit as usize);
            }
            _ => self.navigate(action),
        }
    }

    fn perform_in_filter(&mut self, action: Action) {
        match action {
            Action::Move(motion) => return self.list.move_cursor(motion),
            Action::Back => self.clear_filter(),
            _ => {}
        }
        self.focus = Focus::List;
    }

    fn clear_filter(&mut self) {
        self.list.filter.input.reset();
        self.refilter();
    }

    fn navigate(&mut self, action: Action) {
        let is_in_diff = self.focus == Focus::Diff;
        match action {
            Action::Move(motion) if is_in_diff => self.pane.move_cursor(motion),
            Action::Move(motion) => self.list.move_cursor(motion),
            Action::Open if is_in_diff => {
                if !self.pane.open() {
                    self.show_value();
                }
            }
            Action::Open if let Some(group) = self.list.selected_group() => self.list.fold(!group.is_open),
            Action::Close if is_in_diff && self.pane.close() => {}
            Action::Close | Action::Back | Action::SwitchPane if is_in_diff => self.focus = Focus::List,
            Action::Close => self.list.fold(false),
            Action::Open | Action::SwitchPane => {
                self.focus = Focus::Diff;
                // Where the plan is the whole trouble, its explanation comes first, and a cursor below would scroll it away.
                if !self.list.selected().is_some_and(Entry::is_only_planned) {
                    self.pane.enter();
                }
            }
            Action::Back if self.list.filter.is_set() => self.clear_filter(),
            Action::Back if !self.list.marks.is_empty() => self.list.marks.clear(),
            Action::Back => {
                if self.activity().is_some() && (self.cancel(Slot::Tool) || self.cancel(Slot::Plan)) {
                    self.say("Cancelled.");
                }
            }
            Action::Filter => self.focus = Focus::Filter,
            Action::Mark => self.list.mark(),
            Action::MarkAll => self.list.mark_all(),
            Action::Group => self.list.regroup(),
            Action::NextChange | Action::PreviousChange => {
                self.focus = Focus::Diff;
                if !self.pane.move_to_change(action == Action::NextChange) {
                    self.say("No further change is shown here.");
                }
            }
            Action::ToggleNoise => self.pane.toggle(|it| it.shows_noise = !it.shows_noise),
            Action::ToggleIgnored => self.pane.toggle(|it| it.hides_ignored = !it.hides_ignored),
            Action::ToggleUnchanged => self.cycle_unchanged(),
            Action::Details => self.show_prose(),
            Action::Follow => self.follow(),
            Action::Return => {
                if self.jumps.pop().is_some_and(|key| !self.list.jump_to(&key)) {
                    self.say("That is no longer in the list.");
                }
            }
            Action::Mouse => {
                self.has_mouse = !self.has_mouse;
                self.commands.push(Command::CaptureMouse(self.has_mouse));
                self.say(if self.has_mouse {
                    "The mouse is on."
                } else {
                    "The mouse is off, so text can be selected."
                });
            }
            other => self.look(other),
        }
    }

    fn cycle_unchanged(&mut self) {
        let (next, words) = match self.pane.toggles.unchanged {
            Unchanged::Some => (Unchanged::All, "Showing every attribute, empty ones too."),
            Unchanged::All => (Unchanged::None, "Showing only changes."),
            Unchanged::None => (Unchanged::Some, "Showing changes, then the attributes that have a value."),
        };
        self.pane.toggle(|it| it.unchanged = next);
        self.say(words);
    }

    /// The actions that only ask or show something.
    fn look(&mut self, action: Action) {
        let finding = self.list.selected().map(|entry| Arc::clone(&entry.finding));
        match (action, finding) {
            (Action::RawState, Some(finding)) => self.run(Job::Ask(Question::RawState(finding))),
            (Action::RawResponse, Some(finding)) => self.run(Job::Ask(Question::RawResponse(finding))),
            (Action::Who, Some(finding)) => self.run(Job::Ask(Question::Who(finding))),
            (Action::Uses, Some(finding)) => self.run(Job::Ask(Question::Uses(finding))),
            (Action::Reveal, Some(finding)) if let Some(path) = self.pane.row().map(|row| row.path.clone()) => {
                let words =
                    vec![line(format!("Show {path} in clear? Anyone who sees this screen will see it."), PLAIN)];
                self.ask("Reveal a secret", words, Intent::Run(Box::new(Job::Ask(Question::Reveal(finding, path)))));
            }
            (Action::Copy, Some(finding)) => self.copy_from(&finding),
            (Action::Children, finding) => {
                match finding.filter(|finding| finding.status == Status::Unmanaged) {
                    Some(parent) => self.search.parents.push(Finding::clone(&parent)),
                    None => self.search.all_children = true,
                }
                self.say("Looking for unmanaged children; they join the list as they are found.");
                self.search_unmanaged();
            }
            (Action::ViaProvider, _) => {
                let stored = self.list.findings().filter(|finding| finding.address.is_some());
                self.run(Job::ViaProvider(stored.cloned().collect()));
            }
            (Action::Plan, _) => self.run(Job::MakePlan(self.project())),
            (Action::Rules, _) => self.show_rules(),
            (Action::History, _) => self.run(Job::Ask(Question::History)),
            (Action::Report, _) => self.export_report(),
            (Action::Snapshot, _) => self.prompt(Purpose::Snapshot, "tenant.snapshot.json"),
            (Action::Reload, _) => self.run(Job::Reload),
            (Action::Notices, _) => self.show_notices(),
            (Action::Palette, _) => self.show_palette(),
            (other, _) => self.repair(other),
        }
    }

    fn repair(&mut self, action: Action) {
        let target = self.list.selected().and_then(Entry::target);
        let row = self.pane.row().filter(|_| self.focus == Focus::Diff).cloned();
        match (action, target) {
            (Action::Rebind, _) => self.rebind(),
            (Action::Import, _) => self.begin_import(),
            (Action::ImportById, _) => self.prompt(Purpose::ImportById, ""),
            (Action::Ignore, Some(target)) => {
                self.begin_ignore(target, row.map(|row| row.change.map_or(row.path, |it| it.path)))
            }
            (Action::Accept, Some(Target { project, address })) if let Some(row) = &row => {
                let paths = vec![Pattern::from(row.change.as_ref().map_or(&row.path, |change| &change.path))];
                self.stage(project, Operation::Accept { address, paths });
            }
            (Action::Accept, _) => self.stage_each(|entry, address| {
                (entry.finding.status == Status::Drifted).then_some(Operation::Accept { address, paths: Vec::new() })
            }),
            (Action::Untaint, _) => {
                self.stage_each(|entry, address| entry.finding.tainted.then_some(Operation::Untaint { address }))
            }
            (Action::Forget, _) => self.stage_each(|_, address| Some(Operation::Forget { address })),
            (Action::Protect, _) => self.stage_each(|_, address| Some(Operation::PreventDestroy { address })),
            (Action::Unprotect, _) => {
                self.stage_each(|_, address| Some(Operation::Stack(StackOperation::Unprotect { address })))
            }
            (Action::Set, Some(target)) if let Some(row) = row => {
                let is_secret = row.is_secret() || crate::value::is_secret_name(&row.label);
                let typed = row.stored.as_ref().filter(|_| !is_secret).map(as_typed).unwrap_or_default();
                self.prompt(Purpose::Set { target, path: row.path, is_secret }, &typed);
            }
            (Action::Rename, Some(target)) => self.prompt(Purpose::Move(target.clone()), &target.address),
            (Action::Mend, _)
                if let Some(Origin::Issue { mend: Some(mend), .. }) = self.list.selected().map(|it| &it.origin) =>
            {
                self.stage(self.project(), Operation::clone(mend));
            }
            (Action::Undo, _) => self.run(Job::Undo),
            (Action::Redo, _) => self.run(Job::Redo),
            (Action::Review, _) => self.begin_review(),
            _ => {}
        }
    }

    /// The project of the selected row, or else the first.
    pub(super) fn project(&self) -> usize {
        self.list.selected().map_or(0, |entry| entry.finding.state)
    }

    pub(super) fn stage(&mut self, project: usize, operation: Operation) {
        self.run(Job::Stage(vec![Request::new(project, vec![operation])]));
    }

    /// Stages one operation for each chosen resource that has one.
    pub(super) fn stage_each(&mut self, operation: impl Fn(&Entry, String) -> Option<Operation>) {
        let mut by_project: BTreeMap<usize, Vec<Operation>> = BTreeMap::new();
        for entry in self.list.chosen() {
            if let Some((project, operation)) =
                entry.target().and_then(|it| Some((it.project, operation(entry, it.address)?)))
            {
                by_project.entry(project).or_default().push(operation);
            }
        }
        if by_project.is_empty() {
            return self.complain("That applies to none of the marked rows.");
        }
        self.run(Job::Stage(
            by_project.into_iter().map(|(project, operations)| Request::new(project, operations)).collect(),
        ));
    }

    fn stage_remedy(&mut self, number: usize) {
        let request = self.list.selected().zip(self.plan.as_ref()).and_then(|(entry, plan)| {
            let fix = entry.stageable_remedies().nth(number.checked_sub(1)?)?.fix.as_ref()?;
            Some(plan.request([(&**entry.planned.as_ref()?, fix)]))
        });
        match request {
            Some(request) => self.run(Job::Stage(vec![request])),
            None => self.complain(&format!("It has no remedy {number}.")),
        }
    }

    pub(super) fn search_unmanaged(&mut self) {
        self.list.begin_search();
        self.run(Job::Search { all_children: self.search.all_children, parents: self.search.parents.clone() });
    }

    pub(super) fn export_report(&mut self) {
        self.run(Job::Ask(Question::Report {
            findings: self.list.findings().cloned().collect(),
            unsearched: self.search.unsearched.clone(),
            written: self.written.clone(),
            unread: self.list.counts.unread,
            folder: self.folder.clone(),
        }));
    }

    fn copy_from(&mut self, finding: &Finding) {
        let row = self.pane.row().filter(|_| self.focus == Focus::Diff);
        let (text, what) = match row.and_then(|row| row.live.as_ref().or(row.stored.as_ref())) {
            Some(value) => (Some(as_typed(value)), "the value"),
            None if finding.address.is_some() => (finding.address.clone(), "the address"),
            None => (finding.import_id.clone().or(finding.id.clone()), "the import ID"),
        };
        self.copy(&text.unwrap_or_default(), what);
    }

    pub(super) fn copy(&mut self, text: &str, what: &str) {
        self.commands.push(Command::Copy(crate::value::text::printable_lines(text)));
        self.say(format!("Sent {what} to the terminal's clipboard."));
    }

    /// What the ID under the cursor names.
    pub(super) fn reference(&self) -> Option<&Reference> {
        let row = self.pane.row()?;
        let sides = [&row.live, &row.stored].into_iter().flatten();
        sides.flat_map(|value| self.pane.sheet.references_in(value)).find(|reference| !reference.is_dead())
    }

    fn follow(&mut self) {
        let Some((from, reference)) =
            self.list.selected().map(|it| Arc::clone(&it.finding)).zip(self.reference().cloned())
        else {
            return;
        };
        let key = match reference {
            Reference::Managed { state, address, .. } => Key::Address(Target { project: state, address }),
            Reference::Live { type_name, import_id, name } => {
                let loose = Finding::new(from.dialect, type_name, Status::Unmanaged);
                let finding = Finding { tenant: from.tenant.clone(), import_id, label: name, ..loose };
                let key = Key::of(&finding);
                if !self.list.entries.contains_key(&key) {
                    self.list.record(finding, false);
                }
                key
            }
            Reference::Dead | Reference::Unknown => return,
        };
        self.jump(&key);
    }

    pub(super) fn jump(&mut self, key: &Key) {
        let from = self.list.selected_key().cloned();
        if self.list.jump_to(key) {
            self.jumps.extend(from);
            self.focus = Focus::List;
            self.say("b jumps back.");
        }
    }

    fn quit(&mut self) {
        let is_asking = matches!(self.dialogs.last(), Some(Dialog::Question(_, Intent::Quit)));
        match self.staged_count() {
            count if count == 0 || is_asking => self.commands.push(Command::Quit),
            count => {
                let words = format!(
                    "Quit, and drop {}? Nothing of it was written; w reviews it.",
                    counted(count, "staged repair")
                );
                self.ask("Quit", vec![line(words, PLAIN)], Intent::Quit);
            }
        }
    }
}

/// A value as `set` takes it: text as it is, and anything else as JSON.
fn as_typed(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
