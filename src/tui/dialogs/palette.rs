//! The command palette: every action of the main screen, found by name.

use std::cmp::Reverse;

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use tui_input::{Input, InputRequest};

use crate::tui::component::{Component, Flow, Keys};
use crate::tui::context::{Context, Effect};
use crate::tui::keys::{Action, Motion, TypingAction};
use crate::tui::main_screen::MainAction;
use crate::tui::text::{FAINT, KEY, Line, PLAIN, STRONG, span};
use crate::tui::widgets::{Picker, apply_edits, draw_input};

pub struct Palette {
    picker: Picker,
    input: Input,
    /// Each action, with the reason if it cannot be used.
    actions: Vec<(MainAction, Option<String>)>,
    /// Positions in `actions`, best first.
    matches: Vec<usize>,
}

impl Palette {
    pub fn new(actions: Vec<(MainAction, Option<String>)>) -> Self {
        let mut palette =
            Self { picker: Picker::new("Commands"), input: Input::default(), actions, matches: Vec::new() };
        palette.find_matches();
        palette
    }

    fn find_matches(&mut self) {
        let (typed, matcher) = (self.input.value().trim().to_lowercase(), SkimMatcherV2::default());
        let mut ranked = Vec::new();
        for (at, (action, why_not)) in self.actions.iter().enumerate() {
            let binding = action.binding();
            let score = matcher.fuzzy_match(binding.name, &typed);
            if score.is_some() || binding.help.to_lowercase().contains(&typed) {
                let name = binding.name.to_lowercase();
                ranked.push((Reverse((name == typed, name.starts_with(&typed), score)), why_not.is_some(), at));
            }
        }
        ranked.sort();
        self.matches = ranked.into_iter().map(|(.., at)| at).collect();
        self.picker.cursor = 0;
    }
}

fn row((action, why_not): &(MainAction, Option<String>)) -> Line {
    let binding = action.binding();
    let style = |if_usable| if why_not.is_some() { FAINT } else { if_usable };
    let help = why_not.as_ref().map_or_else(|| binding.help.to_owned(), |reason| format!("({reason})"));
    Line::from(vec![
        span(format!("{:<10}", binding.keys.first().unwrap_or(&"")), style(KEY)),
        span(format!("{:<17}", binding.name), style(STRONG)),
        span(help, style(PLAIN)),
    ])
}

impl Keys for Palette {
    type Action = TypingAction;

    fn perform(&mut self, action: TypingAction, cx: &mut Context) -> Flow {
        match action {
            TypingAction::Submit => {
                if let Some(at) = self.matches.get(self.picker.cursor) {
                    cx.request(Effect::Perform(self.actions[*at].0));
                }
                return Flow::Close;
            }
            TypingAction::Cancel => return Flow::Close,
            TypingAction::Down => self.move_cursor(Motion::Down, cx),
            TypingAction::Up => self.move_cursor(Motion::Up, cx),
        }
        Flow::Stay
    }
}

impl Component for Palette {
    fn draw(&mut self, frame: &mut Frame, area: Rect, _cx: &Context) {
        let inner = self.picker.draw_border(frame, area, self.matches.len(), 1);
        let [input_area, rows_area] = Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(inner);
        draw_input(frame, input_area, ": ", self.input.value(), Some(self.input.cursor()));
        self.picker.draw_rows(frame, rows_area, self.matches.len(), |at| row(&self.actions[self.matches[at]]));
    }

    fn move_cursor(&mut self, motion: Motion, _cx: &mut Context) {
        self.picker.move_cursor(motion, self.matches.len());
    }

    fn is_typing(&self) -> bool {
        true
    }

    fn edit_text(&mut self, edits: &[InputRequest], _cx: &mut Context) {
        if apply_edits(&mut self.input, edits) {
            self.find_matches();
        }
    }
}
