//! The help: first what applies to the selected row, then how to move, and then the other keys in force.

use ratatui::Frame;
use ratatui::layout::Rect;

use crate::tui::component::{Component, Flow, Keys, Mouse};
use crate::tui::context::Context;
use crate::tui::keys::{Action, Binding, GlobalAction, Motion, ProjectAction};
use crate::tui::text::{KEY, Line, PLAIN, STRONG, line, span};
use crate::tui::widgets::TextView;

const SIGNS: [&str; 2] = [
    "  List: ! guards access, ▸ opens, * marked.",
    "  Diff: ~ changed, + only live, - only in the state, = noise, x ignored, ? not compared, p planned, c the code differs.",
];

pub struct Help(TextView);

impl Help {
    /// `suggested` are those of the bindings in force that fit the selected row.
    pub fn new(suggested: &[&Binding], in_force: &[&Binding]) -> Self {
        let shared = [Motion::bindings(), GlobalAction::bindings()].concat();
        let others = in_force.iter().filter(|it| !suggested.contains(it) && !shared.contains(it));
        let (by_name, by_key): (Vec<&Binding>, Vec<&Binding>) = others.partition(|it| it.keys.is_empty());

        let mut lines = Vec::new();
        let mut add = |title: &str, body: Vec<Line>| {
            if !body.is_empty() {
                lines.extend([line(title, STRONG)].into_iter().chain(body).chain([Line::default()]));
            }
        };
        add("Now", suggested.iter().map(|binding| row(binding)).collect());
        add("Moving", [Motion::bindings(), GlobalAction::bindings()].iter().map(|it| in_one_line(it)).collect());
        add("Other keys", by_key.into_iter().map(row).collect());
        if !by_name.is_empty() {
            let names: Vec<&str> = by_name.iter().map(|binding| binding.name).collect();
            let title = format!("By name, after {}", ProjectAction::Palette.key());
            add(&title, vec![line(format!("  {}", names.join(", ")), PLAIN)]);
        }
        add("Signs", SIGNS.iter().map(|text| line(text, PLAIN)).collect());
        lines.pop();
        Self(TextView::new(lines))
    }
}

fn row(binding: &Binding) -> Line {
    vec![span(format!("  {:<10}", binding.key()), KEY), span(binding.help, PLAIN)].into()
}

fn in_one_line(bindings: &[&Binding]) -> Line {
    bindings
        .iter()
        .flat_map(|it| [span(format!("  {}", it.key()), KEY), span(format!(" {}", it.name), PLAIN)])
        .collect()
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
