//! A plain list to choose one row from, with details of the selected row below it.

use ratatui::Frame;
use ratatui::layout::Rect;

use crate::tui::component::{Component, Flow, Keys};
use crate::tui::context::Context;
use crate::tui::keys::{MenuAction, Motion};
use crate::tui::text::Line;
use crate::tui::widgets::{Picker, TextView};

type OnChoose<T> = Box<dyn Fn(&T, &mut Context)>;

pub struct Menu<T> {
    picker: Picker,
    rows: Vec<MenuRow<T>>,
    on_choose: OnChoose<T>,
}

pub struct MenuRow<T> {
    pub label: Line,
    pub details: Vec<Line>,
    pub value: T,
}

impl<T> Menu<T> {
    pub fn new(title: &str, rows: Vec<MenuRow<T>>, on_choose: impl Fn(&T, &mut Context) + 'static) -> Self {
        let mut menu = Self { picker: Picker::new(title), rows, on_choose: Box::new(on_choose) };
        menu.picker.preview_lines = menu.rows.iter().map(|row| row.details.len()).max();
        menu.show_details();
        menu
    }

    fn show_details(&mut self) {
        let details = self.rows.get(self.picker.cursor).map(|row| row.details.clone());
        self.picker.preview = TextView::new(details.unwrap_or_default());
    }
}

impl<T> Keys for Menu<T> {
    type Action = MenuAction;

    fn perform(&mut self, MenuAction::Choose: MenuAction, cx: &mut Context) -> Flow {
        if let Some(row) = self.rows.get(self.picker.cursor) {
            (self.on_choose)(&row.value, cx);
        }
        Flow::Close
    }
}

impl<T: 'static> Component for Menu<T> {
    fn draw(&mut self, frame: &mut Frame, area: Rect, _cx: &Context) {
        self.picker.draw(frame, area, self.rows.len(), |at| self.rows[at].label.clone(), &[]);
    }

    fn move_cursor(&mut self, motion: Motion, _cx: &mut Context) {
        if self.picker.move_cursor(motion, self.rows.len()) {
            self.show_details();
        }
    }
}
