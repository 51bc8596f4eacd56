//! One line of typed text, checked while it is typed.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use tui_input::{Input, InputRequest};

use crate::tui::component::{Component, Flow, Keys};
use crate::tui::context::Context;
use crate::tui::keys::{Action, Motion, TypingAction};
use crate::tui::text::{BAD, FAINT, Line, line, sentence, wrap, wrap_all};
use crate::tui::widgets::{
    apply_edits, clear_floating, draw_border, draw_input, draw_lines, floating_text_width, with_margin,
};

type Parse<T> = Box<dyn Fn(&str, &Context) -> Result<T, String>>;
type Submit<T> = Box<dyn FnOnce(T, &mut Context)>;

pub struct Prompt<T> {
    title: String,
    /// Shown above the text field.
    introduction: Vec<Line>,
    help: String,
    input: Input,
    /// Why the text cannot be taken.
    problem: Option<String>,
    parse: Parse<T>,
    submit: Option<Submit<T>>,
    /// Returns the text to show, with the same number of characters.
    mask: fn(&str) -> String,
}

/// The text without surrounding spaces, unless that leaves nothing.
pub fn required(text: &str) -> Result<&str, String> {
    match text.trim() {
        "" => Err(format!("type something, or leave with {}", TypingAction::Cancel.key())),
        trimmed => Ok(trimmed),
    }
}

impl<T> Prompt<T> {
    pub fn new(
        title: impl Into<String>,
        help: impl Into<String>,
        parse: impl Fn(&str, &Context) -> Result<T, String> + 'static,
        submit: impl FnOnce(T, &mut Context) + 'static,
    ) -> Self {
        Self {
            title: title.into(),
            introduction: Vec::new(),
            help: help.into(),
            input: Input::default(),
            problem: None,
            parse: Box::new(parse),
            submit: Some(Box::new(submit)),
            mask: str::to_owned,
        }
    }

    pub fn with_text(self, text: impl Into<String>) -> Self {
        Self { input: Input::new(text.into()), ..self }
    }

    pub fn with_introduction(self, introduction: Vec<Line>) -> Self {
        Self { introduction, ..self }
    }

    pub fn with_mask(self, mask: fn(&str) -> String) -> Self {
        Self { mask, ..self }
    }
}

impl Prompt<String> {
    /// A prompt that takes any text that is not blank.
    pub fn for_text(title: &str, help: &str, submit: impl FnOnce(String, &mut Context) + 'static) -> Self {
        Self::new(title, help, |text, _| required(text).map(str::to_owned), submit)
    }
}

impl<T> Keys for Prompt<T> {
    type Action = TypingAction;

    fn perform(&mut self, action: TypingAction, cx: &mut Context) -> Flow {
        match action {
            TypingAction::Submit => match (self.parse)(self.input.value(), cx) {
                Ok(value) => {
                    if let Some(submit) = self.submit.take() {
                        submit(value, cx);
                    }
                    Flow::Close
                }
                Err(problem) => {
                    self.problem = Some(problem);
                    Flow::Stay
                }
            },
            TypingAction::Cancel => Flow::Close,
            TypingAction::Down | TypingAction::Up => Flow::Stay,
        }
    }
}

impl<T: 'static> Component for Prompt<T> {
    fn draw(&mut self, frame: &mut Frame, area: Rect, _cx: &Context) {
        let width = floating_text_width(area);
        let introduction = wrap_all(&self.introduction, width);
        let remark = match &self.problem {
            Some(problem) => wrap(&line(sentence(problem), BAD), width),
            None => wrap(&line(&self.help, FAINT), width),
        };
        let remark_height = remark.len().max(2);
        let area = clear_floating(frame, area, introduction.len() + 1 + remark_height);
        let inner = with_margin(draw_border(frame, area, &self.title, "", true));
        let heights = [Constraint::Fill(1), Constraint::Length(1), Constraint::Max(remark_height as u16)];
        let [introduction_area, input_area, remark_area] = Layout::vertical(heights).areas(inner);
        draw_lines(frame, introduction_area, introduction);
        draw_input(frame, input_area, "> ", &(self.mask)(self.input.value()), Some(self.input.cursor()));
        draw_lines(frame, remark_area, remark);
    }

    fn move_cursor(&mut self, _motion: Motion, _cx: &mut Context) {}

    fn is_floating(&self) -> bool {
        true
    }

    fn is_typing(&self) -> bool {
        true
    }

    fn edit_text(&mut self, edits: &[InputRequest], cx: &mut Context) {
        if apply_edits(&mut self.input, edits) {
            self.problem = (self.parse)(self.input.value(), cx).err();
        }
    }
}
