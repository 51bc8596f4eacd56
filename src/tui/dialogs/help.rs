//! The help: the sections of the key table that were in force when it was opened.

use ratatui::Frame;
use ratatui::layout::Rect;

use crate::tui::component::{Component, Flow, Keys, Mouse};
use crate::tui::context::Context;
use crate::tui::keys::{self, Binding, GlobalAction, Motion};
use crate::tui::text::{KEY, Line, PLAIN, STRONG, line, span};
use crate::tui::widgets::TextView;

const SIGNS: &str = "In the diff: ~ changed, + only live, - only in the state, = noise, x ignored, ? not compared, p planned, c the code differs.";

pub struct Help(TextView);

impl Help {
    pub fn new(in_force: &[&Binding]) -> Self {
        let mut lines = Vec::new();
        for (title, bindings) in keys::sections() {
            if !in_force.iter().any(|binding| binding.section == title) {
                continue;
            }
            lines.push(line(title, STRONG));
            for binding in bindings.into_iter().filter(|binding| !binding.keys.is_empty()) {
                let keys = span(format!("  {:<14}", binding.keys.join(" ")), KEY);
                lines.push(vec![keys, span(binding.help, PLAIN)].into());
            }
            lines.push(Line::default());
        }
        lines.push(line(SIGNS, PLAIN));
        Self(TextView::new(lines))
    }
}

/// The key that opens the help also closes it.
impl Keys for Help {
    type Action = GlobalAction;

    fn actions(&self) -> Vec<GlobalAction> {
        vec![GlobalAction::Help]
    }

    fn perform(&mut self, _action: GlobalAction, _cx: &mut Context) -> Flow {
        Flow::Close
    }
}

impl Component for Help {
    fn draw(&mut self, frame: &mut Frame, area: Rect, _cx: &Context) {
        self.0.draw(frame, area, "Keys", true);
    }

    fn move_cursor(&mut self, motion: Motion, _cx: &mut Context) {
        self.0.scroll(motion);
    }

    fn mouse(&mut self, mouse: Mouse, _cx: &mut Context) {
        self.0.mouse(mouse);
    }
}
