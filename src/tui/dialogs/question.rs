//! A question to answer with yes or no. Enter does not answer it.

use ratatui::Frame;
use ratatui::layout::Rect;

use crate::tui::component::{Component, DialogKind, Flow, Keys, Mouse};
use crate::tui::context::Context;
use crate::tui::jobs::Job;
use crate::tui::keys::{Action, Motion, QuestionAction, RepairAction};
use crate::tui::message::Command;
use crate::tui::text::{Line, PLAIN, line};
use crate::tui::widgets::{TextView, clear_floating, floating_text_width};
use crate::value::text::counted;

pub struct Question {
    title: &'static str,
    view: TextView,
    on_yes: OnYes,
}

enum OnYes {
    Run(Box<Job>),
    Quit,
}

impl Question {
    pub fn new(title: &'static str, lines: Vec<Line>, on_yes: Job) -> Self {
        Self { title, view: TextView::new(lines), on_yes: OnYes::Run(Box::new(on_yes)) }
    }

    pub fn quit(staged: usize) -> Self {
        let (repairs, review) = (counted(staged, "staged repair"), RepairAction::Review.key());
        let text = format!("Quit, and drop {repairs}? Nothing of it was written; {review} reviews it.");
        Self { title: "Quit", view: TextView::new(vec![line(text, PLAIN)]), on_yes: OnYes::Quit }
    }

    pub fn is_about_quitting(&self) -> bool {
        matches!(self.on_yes, OnYes::Quit)
    }
}

impl Keys for Question {
    type Action = QuestionAction;

    fn perform(&mut self, action: QuestionAction, cx: &mut Context) -> Flow {
        match (action, &self.on_yes) {
            (QuestionAction::Yes, OnYes::Run(job)) => cx.run(Job::clone(job)),
            (QuestionAction::Yes, OnYes::Quit) => cx.command(Command::Quit),
            (QuestionAction::No, _) => {}
        }
        Flow::Close
    }
}

impl Component for Question {
    fn draw(&mut self, frame: &mut Frame, area: Rect, _cx: &Context) {
        let area = clear_floating(frame, area, self.view.row_count(floating_text_width(area)));
        self.view.draw(frame, area, self.title, true);
    }

    fn move_cursor(&mut self, motion: Motion, _cx: &mut Context) {
        self.view.scroll(motion);
    }

    fn mouse(&mut self, mouse: Mouse, _cx: &mut Context) {
        self.view.mouse(mouse);
    }

    fn kind(&self) -> DialogKind {
        DialogKind::Question
    }

    fn is_floating(&self) -> bool {
        true
    }
}
