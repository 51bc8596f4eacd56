//! The dialogs, one to a file, and the stack that holds the open ones.

mod adopt;
mod browser;
mod browser_page;
mod compare;
mod confirm_tenant;
mod help;
mod history;
mod ignore;
mod import;
mod lookups;
mod menu;
mod notices;
mod page;
mod palette;
mod prompt;
mod question;
mod rebind;
mod review;
mod rules;
mod save;
mod switch;
mod variables;

use std::any::Any;

pub use adopt::open_adoption;
#[cfg(test)]
pub use browser::Browser;
pub use browser::open_browser;
pub use compare::open_compare;
pub use confirm_tenant::confirm_tenant;
pub use help::Help;
pub use history::{confirm_rollback, open_history};
pub use ignore::IgnoreDialog;
pub use import::{ImportDialog, open_import};
pub use lookups::{blocks, open_log, open_used_by, secret, whole_value};
pub use notices::{notices, warnings};
pub use page::Page;
pub use palette::Palette;
pub use prompt::{Prompt, required};
pub use question::Question;
use ratatui::Frame;
use ratatui::layout::Rect;
pub use rebind::RebindDialog;
pub use review::Review;
pub use rules::open_rules;
pub use save::save_snapshot;
pub use switch::open_switch;
pub use variables::VariablesDialog;

use super::component::{Component, DialogKind};
use super::context::Context;
use super::jobs::Slot;
use super::widgets::TextView;

/// The last dialog is on top, and gets the keys.
#[derive(Default)]
pub struct DialogStack(Vec<Box<dyn Component>>);

impl DialogStack {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn kinds(&self) -> Vec<DialogKind> {
        self.0.iter().map(|dialog| dialog.kind()).collect()
    }

    pub fn top(&self) -> Option<&dyn Component> {
        self.0.last().map(Box::as_ref)
    }

    pub fn top_mut(&mut self) -> Option<&mut dyn Component> {
        self.0.last_mut().map(Box::as_mut)
    }

    pub fn top_as<D: Component>(&self) -> Option<&D> {
        (self.top()? as &dyn Any).downcast_ref()
    }

    /// The topmost dialog of this type.
    pub fn find<D: Component>(&mut self) -> Option<&mut D> {
        self.0.iter_mut().rev().find_map(|dialog| (dialog.as_mut() as &mut dyn Any).downcast_mut())
    }

    /// The topmost preview, which may lie under a prompt.
    pub fn preview(&mut self) -> Option<&mut TextView> {
        self.0.iter_mut().rev().find_map(|dialog| dialog.preview())
    }

    pub fn push(&mut self, dialog: Box<dyn Component>) {
        self.0.push(dialog);
    }

    pub fn close_top(&mut self, cx: &mut Context) {
        if self.0.pop().is_some_and(|mut dialog| dialog.preview().is_some()) {
            cx.cancel(Slot::Preview);
        }
    }

    pub fn close_all<D: Component>(&mut self) {
        self.0.retain(|dialog| !(dialog.as_ref() as &dyn Any).is::<D>());
    }

    pub fn covers_screen(&self) -> bool {
        self.0.iter().any(|dialog| !dialog.is_floating())
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &Context) {
        let lowest_visible = self.0.iter().rposition(|dialog| !dialog.is_floating()).unwrap_or(0);
        for dialog in &mut self.0[lowest_visible..] {
            dialog.draw(frame, area, cx);
        }
    }
}
