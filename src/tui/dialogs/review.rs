//! The review: every staged change to state and code, its checks, and the only key that writes a repair.

use std::collections::HashSet;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::save::save_repairs;
use crate::session::Rehearsal;
use crate::tui::component::{Component, DialogKind, Flow, Keys, Mouse};
use crate::tui::context::Context;
use crate::tui::hints::Place;
use crate::tui::jobs::{Job, Query, Slot};
use crate::tui::keys::{Action, Motion, ReviewAction};
use crate::tui::text::{self, BAD, CAUTION, FAINT, Line, NEW, PLAIN, STRONG, line, span};
use crate::tui::widgets::{TextView, repair_lines};
use crate::value::text::counted;

#[derive(Default)]
pub struct Review {
    view: TextView,
    rehearsals: Vec<Rehearsal>,
    /// Why the last write, rehearsal or export failed.
    failure: Option<String>,
}

impl Review {
    pub fn new(cx: &Context) -> Self {
        let mut review = Self::default();
        review.rebuild(cx);
        review
    }

    pub fn show_rehearsals(&mut self, rehearsals: Vec<Rehearsal>, cx: &Context) {
        (self.rehearsals, self.failure) = (rehearsals, None);
        self.rebuild(cx);
    }

    pub fn show_failure(&mut self, message: String, cx: &Context) {
        self.failure = Some(message);
        self.rebuild(cx);
    }

    fn rebuild(&mut self, cx: &Context) {
        let mut lines = text::lines(self.failure.as_deref().unwrap_or_default(), BAD);
        if cx.session.staged_count() == 0 {
            let redo = ReviewAction::Redo.key();
            lines.push(line(format!("Nothing is staged. {redo} stages again what was undone."), PLAIN));
        } else {
            if self.failure.is_some() {
                lines.push(line("The repairs are still staged.", PLAIN));
            }
            lines.extend(destination_lines(cx));
            lines.extend(self.rehearsal_lines());
            let (mut notes_shown, place) = (HashSet::new(), Place::default().inside(DialogKind::Review));
            for staged in cx.session.stages().flat_map(|stage| &stage.repairs).filter(|staged| staged.is_change) {
                lines.push(Line::default());
                lines.extend(repair_lines(staged, &mut notes_shown, &place));
            }
        }
        self.view = TextView::new(lines);
    }

    fn rehearsal_lines(&self) -> Vec<Line> {
        let objections: Vec<String> = self.rehearsals.iter().flat_map(Rehearsal::objections).collect();
        let mut lines = vec![if self.rehearsals.is_empty() {
            let key = ReviewAction::Rehearse.key();
            field("Rehearsal", format!("not run; {key} plans with the project's own tool"), PLAIN)
        } else if objections.is_empty() {
            field("Rehearsal", "the plan is clean for what this touches", NEW)
        } else {
            field("Rehearsal", counted(objections.len(), "objection"), BAD)
        }];
        lines.extend(objections.iter().flat_map(|objection| text::lines(objection, BAD)));
        lines.extend(self.rehearsals.iter().flat_map(Rehearsal::lines).map(|text| line(format!("  {text}"), PLAIN)));
        lines
    }
}

/// What the write changes, and what it leaves alone.
fn destination_lines(cx: &Context) -> Vec<Line> {
    let mut lines = Vec::new();
    for write in cx.session.pending_writes() {
        let outcome = if write.changes_state { "backed up, then written" } else { "left as it is" };
        lines.push(field("State", format!("{}: {outcome}", write.state_title), STRONG));
        if !write.files.is_empty() {
            lines.push(field("Files", write.files.join(", "), PLAIN));
        }
        if write.changes_state {
            lines.push(match write.broken_rule {
                Some(broken) => field("Checks", broken, BAD),
                None => field("Checks", "passed: types, names, addresses and dependencies", NEW),
            });
        }
    }
    if !cx.overview.tenants.is_empty() {
        lines.push(field("Tenant", format!("{}: never changed", cx.overview.tenants.join(", ")), PLAIN));
    }
    if !cx.session.edits_code() {
        lines.push(field("Code", format!("left alone; {} edits it again", ReviewAction::ToggleCode.key()), CAUTION));
    }
    lines
}

fn field(name: &str, text: impl AsRef<str>, style: Style) -> Line {
    vec![span(format!("{name:<10}"), FAINT), span(text, style)].into()
}

impl Keys for Review {
    type Action = ReviewAction;

    fn why_not(&self, action: ReviewAction, cx: &Context) -> Option<String> {
        let works_when_empty = matches!(action, ReviewAction::Replay | ReviewAction::Redo | ReviewAction::Report);
        if !works_when_empty && cx.session.staged_count() == 0 {
            return Some("Nothing is staged.".to_owned());
        }
        if action == ReviewAction::Write && cx.is_outdated {
            let replay = ReviewAction::Replay.key();
            return Some(format!("The state changed after it was loaded. {replay} replays the repairs on it."));
        }
        None
    }

    fn is_suggested(&self, action: ReviewAction, cx: &Context) -> bool {
        action != ReviewAction::Replay || cx.is_outdated
    }

    fn perform(&mut self, action: ReviewAction, cx: &mut Context) -> Flow {
        match action {
            ReviewAction::Write => cx.run(Job::Write),
            ReviewAction::Replay => cx.run(Job::Reload),
            ReviewAction::Rehearse => cx.run(Job::Rehearse),
            ReviewAction::SaveRepairs => cx.open(save_repairs(None)),
            ReviewAction::Blocks => cx.query(Query::Blocks(None)),
            ReviewAction::Undo => cx.run(Job::Undo),
            ReviewAction::Redo => cx.run(Job::Redo),
            ReviewAction::ToggleCode => cx.run(Job::Restage { with_code: !cx.session.edits_code() }),
            ReviewAction::Report => cx.export_report(),
        }
        Flow::Stay
    }
}

impl Component for Review {
    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &Context) {
        self.view.draw(frame, area, &format!("Review {}", counted(cx.session.staged_count(), "repair")), true);
    }

    fn move_cursor(&mut self, motion: Motion, _cx: &mut Context) {
        self.view.scroll(motion);
    }

    fn mouse(&mut self, mouse: Mouse, _cx: &mut Context) {
        self.view.mouse(mouse);
    }

    fn kind(&self) -> DialogKind {
        DialogKind::Review
    }

    fn back(&mut self, cx: &mut Context) -> Flow {
        if cx.cancel(Slot::Tool) {
            cx.say("Cancelled.");
            return Flow::Stay;
        }
        Flow::Close
    }
}
