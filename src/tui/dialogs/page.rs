//! A page of text, which may be copied or saved.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::save::save_text;
use crate::tui::component::{Component, Flow, Keys, Mouse};
use crate::tui::context::Context;
use crate::tui::keys::{Motion, PageAction};
use crate::tui::text::{self, Line, PLAIN};
use crate::tui::widgets::TextView;

pub struct Page {
    pub title: String,
    view: TextView,
    /// What copying or saving takes.
    text: Option<String>,
    /// The name to offer, if the text can be saved.
    file_name: Option<&'static str>,
}

impl Page {
    pub fn new(title: impl Into<String>, lines: Vec<Line>) -> Self {
        Self { title: title.into(), view: TextView::new(lines), text: None, file_name: None }
    }

    pub fn of_text(title: impl Into<String>, text: String) -> Self {
        Self::new(title, text::lines(&text, PLAIN)).copying(text)
    }

    /// A page whose lines can be copied as plain text.
    pub fn copyable(title: impl Into<String>, lines: Vec<Line>) -> Self {
        let text = lines.iter().map(Line::to_string).collect::<Vec<_>>().join("\n");
        Self::new(title, lines).copying(text)
    }

    pub fn copying(self, text: String) -> Self {
        Self { text: Some(text), ..self }
    }

    pub fn savable_as(self, file_name: &'static str) -> Self {
        Self { file_name: Some(file_name), ..self }
    }
}

impl Keys for Page {
    type Action = PageAction;

    fn why_not(&self, action: PageAction, _cx: &Context) -> Option<String> {
        let (is_possible, reason) = match action {
            PageAction::Copy => (self.text.is_some(), "There is nothing to copy here."),
            PageAction::Save => (self.file_name.is_some(), "Only exported blocks can be saved from here."),
        };
        if is_possible { None } else { Some(reason.to_owned()) }
    }

    fn perform(&mut self, action: PageAction, cx: &mut Context) -> Flow {
        let text = self.text.clone().unwrap_or_default();
        match action {
            PageAction::Copy => cx.copy(&text, "the text"),
            PageAction::Save => cx.open(save_text(text, self.file_name.unwrap_or_default())),
        }
        Flow::Stay
    }
}

impl Component for Page {
    fn draw(&mut self, frame: &mut Frame, area: Rect, _cx: &Context) {
        self.view.draw(frame, area, &self.title, true);
    }

    fn move_cursor(&mut self, motion: Motion, _cx: &mut Context) {
        self.view.scroll(motion);
    }

    fn mouse(&mut self, mouse: Mouse, _cx: &mut Context) {
        self.view.mouse(mouse);
    }
}
