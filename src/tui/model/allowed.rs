//! Which actions can be used now, and why the others cannot.

use super::{Dialog, Entry, Focus, Model, Origin};
use crate::inspect::Status;
use crate::state::Dialect;
use crate::tui::keys::{Action, Scope};
use crate::tui::message::Slot;

impl Model {
    /// Whether the action leads to a change of a state or a file.
    fn is_change(&self, action: Action) -> bool {
        use Action::*;
        let is_repair = Scope::Repair.bindings().iter().any(|binding| binding.action == action);
        is_repair || matches!(action, Write | SaveRepairs | Snapshot | Remove | InConfig)
    }

    pub(super) fn depends_on_staging(&self, action: Action) -> bool {
        self.is_change(action)
            || matches!(action, Action::Reload | Action::Rehearse | Action::Blocks | Action::Choose | Action::Yes)
    }

    /// What rules the action out for this whole run.
    pub(super) fn why_never(&self, action: Action) -> Option<&'static str> {
        if self.is_change(action) && self.session.options().read_only {
            return Some("Nothing can be changed under --read-only.");
        }
        let needs_state = self.is_change(action) && action != Action::Snapshot
            || matches!(action, Action::Plan | Action::ViaProvider | Action::Rules | Action::History);
        (needs_state && self.session.projects().is_empty())
            .then_some("No state is open. Run statemend in a project folder, or pass --state.")
    }

    pub fn why_not(&self, action: Action) -> Option<&'static str> {
        if let Some(reason) = self.why_never(action) {
            return Some(reason);
        }
        if self.depends_on_staging(action) && self.is_running(Slot::Write) {
            return Some("A write is under way.");
        }
        match self.dialogs.last() {
            None => self.why_not_on_main(action),
            Some(Dialog::Review(_)) => self.why_not_in_review(action),
            Some(Dialog::Page(page)) => match action {
                Action::SaveRepairs => {
                    (page.file_name.is_none()).then_some("Only exported blocks can be saved from here.")
                }
                Action::Copy => page.text.is_none().then_some("There is nothing to copy here."),
                _ => None,
            },
            Some(_) => None,
        }
    }

    /// Whether the key bar offers it: it must be usable, and likely to be wanted.
    pub fn is_offered(&self, action: Action) -> bool {
        let has = |status| self.list.chosen().iter().any(|entry| entry.finding.status == status);
        let is_wanted = match action {
            _ if matches!(self.dialogs.last(), Some(Dialog::Review(_))) => {
                action != Action::Reload || self.has_changed_underneath
            }
            _ if !self.dialogs.is_empty() => true,
            Action::Rebind => has(Status::IdChanged) || has(Status::Missing),
            Action::Forget => has(Status::Missing),
            Action::Accept | Action::Ignore if self.focus == Focus::List => has(Status::Drifted),
            Action::NextChange | Action::Follow => self.focus == Focus::Diff,
            Action::Mark | Action::Filter => self.focus == Focus::List,
            _ => true,
        };
        is_wanted && self.why_not(action).is_none()
    }

    fn why_not_in_review(&self, action: Action) -> Option<&'static str> {
        let is_about_staged = matches!(
            action,
            Action::Write | Action::Rehearse | Action::SaveRepairs | Action::Blocks | Action::Undo | Action::InConfig
        );
        match action {
            _ if is_about_staged && self.session.staged().is_empty() => Some("Nothing is staged."),
            Action::Write if self.has_changed_underneath => {
                Some("The state changed after it was loaded. Ctrl-r replays the repairs on it.")
            }
            _ => None,
        }
    }

    fn why_not_on_main(&self, action: Action) -> Option<&'static str> {
        let (selected, row) = (self.list.selected(), self.pane.row().filter(|_| self.focus == Focus::Diff));
        let any = |holds: fn(&Entry) -> bool| self.list.chosen().into_iter().any(holds);
        let is = |holds: fn(&Entry) -> bool| selected.is_some_and(holds);
        let is_known = |entry: &Entry| entry.finding.tenant.is_some();
        let (is_possible, reason) = match action {
            Action::Rebind | Action::Forget => (any(Entry::is_stored), "Select a resource of the state first."),
            Action::Rename | Action::Protect | Action::RawState => {
                (is(Entry::is_stored), "Select a resource of the state first.")
            }
            Action::Unprotect => (
                is(|it| it.is_stored() && it.finding.dialect == Dialect::Pulumi),
                "Select a resource of a Pulumi stack first.",
            ),
            Action::Untaint => (any(|it| it.finding.tainted), "It is not tainted."),
            Action::Import => (any(Entry::is_unmanaged), "Select or mark unmanaged objects first; + imports by ID."),
            Action::Accept | Action::Ignore if let Some(row) = row => {
                let differs = row.holds.drift
                    || row.holds.noise
                    || row.holds.ignored
                    || action == Action::Ignore && row.holds.planned;
                match is(|it| it.finding.status == Status::IdChanged) {
                    true => (false, "This is a candidate, not its own object; rebind it first."),
                    false => (differs && is(Entry::is_stored), "This value does not differ."),
                }
            }
            Action::Accept => (any(|it| it.finding.status == Status::Drifted), "It has no drift to accept."),
            Action::Ignore => (is(|it| !it.finding.changes.is_empty()), "It has no difference to ignore."),
            Action::Set => (
                is(Entry::is_stored) && row.is_some_and(|row| row.stored.is_some()),
                "Select a stored value in the diff first; Tab goes there.",
            ),
            Action::Mend => (
                is(|it| matches!(it.origin, Origin::Issue { mend: Some(_), .. })),
                "Select a stack problem that has a safe mend first.",
            ),
            Action::Remedy => {
                (is(|it| it.stageable_remedies().next().is_some()), "No plan offers a remedy for it; p runs a plan.")
            }
            Action::Review | Action::Undo => (
                !self.session.staged().is_empty() || self.is_running(Slot::Stage),
                "Nothing is staged. H lists past writes.",
            ),
            Action::SwitchPane | Action::Details | Action::NextChange | Action::PreviousChange | Action::Copy => {
                (selected.is_some(), "Select a resource first; Enter opens a group.")
            }
            Action::Uses | Action::Who | Action::RawResponse => {
                (selected.is_some_and(is_known), "Select an object that statemend can read first.")
            }
            Action::Follow => (
                row.is_some() && self.reference().is_some(),
                "Select an ID that refers to something in the diff first.",
            ),
            Action::Reveal => {
                (row.is_some_and(|row| row.is_secret()), "Select a masked value in the diff first; Tab goes there.")
            }
            Action::Return => (!self.jumps.is_empty(), "No jump was made."),
            Action::Snapshot | Action::ViaProvider => {
                (!self.is_running(Slot::Check), "The tenant is still being read.")
            }
            _ => return None,
        };
        (!is_possible).then_some(reason)
    }
}
