//! The review: totals, a list of the changes beside the diff of each, and the only key that writes a repair.

mod rows;
mod totals;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use rows::Row;

use super::save::save_repairs;
use crate::session::Rehearsal;
use crate::tui::component::{Component, DialogKind, Flow, Keys, Mouse};
use crate::tui::context::Context;
use crate::tui::jobs::{Job, Query, Slot};
use crate::tui::keys::{Action, Motion, ReviewAction};
use crate::tui::text::{self, BAD, Line, NEW, PLAIN, line, wrap_all};
use crate::tui::widgets::{Picker, TextView, draw_border, draw_lines};
use crate::value::text::counted;

/// From this width on, the diff is beside the list.
const SIDE_BY_SIDE_WIDTH: u16 = 120;

pub struct Review {
    picker: Picker,
    rows: Vec<Row>,
    totals: Vec<Line>,
    /// The revision of the items that the totals count. The check goes on after a repair is staged.
    counted_for: u64,
}

impl Review {
    pub fn new(cx: &Context) -> Self {
        let (rows, totals) = (rows::rows(cx), totals::totals(cx));
        let mut review = Self { picker: Picker::default(), rows, totals, counted_for: cx.items.revision() };
        review.show_details();
        review
    }

    pub fn show_rehearsals(&mut self, rehearsals: &[Rehearsal]) {
        let objections: Vec<String> = rehearsals.iter().flat_map(Rehearsal::objections).collect();
        let title = match objections.len() {
            0 => line("Rehearsal: the plan is clean for what this touches", NEW),
            count => line(format!("Rehearsal: {}", counted(count, "objection")), BAD),
        };
        let mut lines: Vec<Line> = objections.iter().flat_map(|objection| text::lines(objection, BAD)).collect();
        lines.extend(rehearsals.iter().flat_map(Rehearsal::lines).map(|text| line(text, PLAIN)));
        self.show_outcome(title, lines);
    }

    pub fn show_failure(&mut self, message: &str, cx: &Context) {
        let kept = if cx.session.staged_count() > 0 { "; the repairs are still staged" } else { "" };
        self.show_outcome(line(format!("That did not work{kept}"), BAD), text::lines(message, BAD));
    }

    fn show_outcome(&mut self, title: Line, lines: Vec<Line>) {
        self.rows.retain(|row| !matches!(row, Row::Outcome { .. }));
        self.rows.insert(0, Row::Outcome { title, lines });
        self.picker.cursor = 0;
        self.show_details();
    }

    fn show_details(&mut self) {
        let nothing = || {
            vec![line(format!("Nothing is staged. {} stages again what was undone.", ReviewAction::Redo.key()), PLAIN)]
        };
        self.picker.preview = TextView::new(self.rows.get(self.picker.cursor).map_or_else(nothing, Row::details));
    }
}

impl Keys for Review {
    type Action = ReviewAction;

    fn why_not(&self, action: ReviewAction, cx: &Context) -> Option<String> {
        if action == ReviewAction::CopyCommand {
            return (cx.items.counts.reverted == 0).then(|| "Nothing is marked to revert.".to_owned());
        }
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
            ReviewAction::CopyCommand => {
                let commands: Vec<String> = cx.revert_commands().into_iter().map(|(command, _)| command).collect();
                cx.copy(&commands.join("\n"), "the command");
            }
        }
        Flow::Stay
    }
}

impl Component for Review {
    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &Context) {
        if std::mem::replace(&mut self.counted_for, cx.items.revision()) != cx.items.revision() {
            self.totals = totals::totals(cx);
        }
        let totals = wrap_all(&self.totals, usize::from(area.width).saturating_sub(2));
        let totals_height = (totals.len() as u16 + 2).min(area.height / 2);
        let [top, rest] = Layout::vertical([Constraint::Length(totals_height), Constraint::Fill(1)]).areas(area);
        let title = format!("Review {}", counted(cx.session.staged_count(), "repair"));
        let inner = draw_border(frame, top, &title, "", false);
        draw_lines(frame, inner, totals);

        let (count, label) = (self.rows.len(), |at: usize| self.rows[at].label());
        if area.width >= SIDE_BY_SIDE_WIDTH {
            self.picker.draw_side_by_side(frame, rest, count, label);
        } else if count > 1 {
            self.picker.draw(frame, rest, count, label, &[]);
        } else {
            self.picker.preview.draw(frame, rest, "", false);
        }
    }

    fn move_cursor(&mut self, motion: Motion, _cx: &mut Context) {
        if self.rows.len() <= 1 {
            self.picker.preview.scroll(motion);
        } else if self.picker.move_cursor(motion, self.rows.len()) {
            self.show_details();
        }
    }

    fn mouse(&mut self, mouse: Mouse, _cx: &mut Context) {
        if self.picker.mouse(mouse, self.rows.len()) {
            self.show_details();
        }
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
