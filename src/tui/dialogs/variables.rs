//! Chooses the `.tfvars` files with which the code is evaluated.

use std::path::PathBuf;

use ratatui::Frame;
use ratatui::layout::Rect;

use crate::inspect::ProjectId;
use crate::session::Variables;
use crate::tui::component::{Component, DialogKind, Flow, Keys};
use crate::tui::context::Context;
use crate::tui::jobs::Job;
use crate::tui::keys::{Action, Motion, VariablesAction};
use crate::tui::text::{CAUTION, FAINT, Line, PLAIN, STRONG, line, span};
use crate::tui::widgets::{Picker, TextView};

pub struct VariablesDialog {
    picker: Picker,
    project: ProjectId,
    /// One more row follows these, for using none of them.
    files: Vec<PathBuf>,
    /// Positions in `files`, in the order in which they were ticked.
    ticked: Vec<usize>,
}

impl VariablesDialog {
    pub fn new(project: ProjectId, variables: &Variables, cx: &Context) -> Self {
        let mut picker = Picker::new(format!("Variables for {}", cx.session.state_title(project)));
        picker.preview = TextView::new(explanation(variables, cx));

        let mut files: Vec<PathBuf> = variables.chosen.iter().chain(&variables.offered).cloned().collect();
        files.sort();
        files.dedup();
        Self { picker, project, files, ticked: Vec::new() }
    }

    fn row(&self, at: usize) -> Line {
        let Some(file) = self.files.get(at) else { return line("    None of these: the defaults are right", PLAIN) };
        let tick = span(if self.ticked.contains(&at) { "[x] " } else { "[ ] " }, PLAIN);
        vec![tick, span(file.display().to_string(), STRONG)].into()
    }

    fn choice(&self) -> Vec<PathBuf> {
        let cursor = self.picker.cursor;
        if self.ticked.is_empty() || cursor == self.files.len() {
            return self.files.get(cursor).cloned().into_iter().collect();
        }
        self.ticked.iter().map(|at| self.files[*at].clone()).collect()
    }
}

fn explanation(variables: &Variables, cx: &Context) -> Vec<Line> {
    let mut lines = Vec::new();
    if variables.missing.is_empty() {
        lines.push(line("Every variable that the resources need has a value.", PLAIN));
    } else {
        lines.push(line(format!("No certain value: {}.", variables.missing.join(", ")), CAUTION));
        lines.push(line("What depends on these is neither compared nor edited.", PLAIN));
    }
    let in_use: Vec<String> = variables.in_use.iter().map(|file| file.display().to_string()).collect();
    if !in_use.is_empty() {
        lines.push(line(format!("In use now: {}.", in_use.join(", ")), PLAIN));
    }
    lines.push(Line::default());
    lines.push(line("Choose what you would give to `plan` as -var-file for this state.", PLAIN));
    let memory = if cx.session.is_read_only() {
        "Under --read-only the choice lasts only for this run."
    } else {
        "The choice is saved in statemend.toml at once, for this workspace."
    };
    lines.push(line(memory, PLAIN));
    lines.push(line("For other files or single values, start statemend with --var-file or --var.", FAINT));
    lines
}

impl Keys for VariablesDialog {
    type Action = VariablesAction;

    fn why_not(&self, action: VariablesAction, _cx: &Context) -> Option<String> {
        let is_on_file = self.picker.cursor < self.files.len();
        if action == VariablesAction::Tick && !is_on_file {
            Some("Only a file can be ticked.".to_owned())
        } else {
            None
        }
    }

    fn perform(&mut self, action: VariablesAction, cx: &mut Context) -> Flow {
        match action {
            VariablesAction::Use => {
                cx.run(Job::UseVariableFiles(self.project, self.choice()));
                Flow::Close
            }
            VariablesAction::Tick => {
                match self.ticked.iter().position(|at| *at == self.picker.cursor) {
                    Some(position) => drop(self.ticked.remove(position)),
                    None => self.ticked.push(self.picker.cursor),
                }
                Flow::Stay
            }
        }
    }
}

impl Component for VariablesDialog {
    fn draw(&mut self, frame: &mut Frame, area: Rect, _cx: &Context) {
        let mut remark = Vec::new();
        if self.files.len() > 1 {
            let key = VariablesAction::Tick.key();
            remark.push(line(format!("To use several, tick them with {key}. A later one wins."), FAINT));
        }
        let rows: Vec<Line> = (0..=self.files.len()).map(|at| self.row(at)).collect();
        self.picker.draw(frame, area, rows.len(), |at| rows[at].clone(), &remark);
    }

    fn kind(&self) -> DialogKind {
        DialogKind::Variables
    }

    fn move_cursor(&mut self, motion: Motion, _cx: &mut Context) {
        self.picker.move_cursor(motion, self.files.len() + 1);
    }
}
