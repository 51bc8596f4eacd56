//! What the main screen and every dialog implement: [`Keys`] for their actions, and [`Component`] for the rest.

use std::any::Any;

use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use tui_input::InputRequest;

use super::context::Context;
use super::keys::{Action, Binding, Listed, Motion};
use super::widgets::TextView;

/// Whether a dialog stays open after an action.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Stay,
    Close,
}

/// The dialogs that hints and the key bar must tell apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DialogKind {
    Review,
    Import,
    Adopt,
    Question,
    Variables,
    Compare,
    Other,
}

#[derive(Debug, Clone, Copy)]
pub enum Mouse {
    Wheel(Motion, Position),
    Click(Position),
}

pub trait Keys {
    type Action: Action;

    /// The actions whose keys are bound now.
    fn actions(&self) -> Vec<Self::Action> {
        Self::Action::all()
    }

    /// Only called if neither this component nor the context has a reason against it.
    fn perform(&mut self, action: Self::Action, cx: &mut Context) -> Flow;

    /// Why the action cannot be used now, as a sentence.
    fn why_not(&self, _action: Self::Action, _cx: &Context) -> Option<String> {
        None
    }

    /// Whether a usable action is likely enough to be wanted to take up room in the key bar.
    fn is_suggested(&self, _action: Self::Action, _cx: &Context) -> bool {
        true
    }

    fn refusal(&self, action: Self::Action, cx: &Context) -> Option<String> {
        cx.why_not(action.binding().class).map(str::to_owned).or_else(|| self.why_not(action, cx))
    }

    /// Performs the action, or says why it cannot.
    fn attempt(&mut self, action: Self::Action, cx: &mut Context) -> Flow {
        match self.refusal(action, cx) {
            Some(reason) => {
                cx.warn(reason);
                Flow::Stay
            }
            None => self.perform(action, cx),
        }
    }
}

/// [`Keys`] without the action type, so that different dialogs can share one stack.
pub trait AnyKeys {
    fn bindings(&self) -> Vec<&'static Binding>;

    fn bindings_for_bar(&self, cx: &Context) -> Vec<&'static Binding>;

    /// `None` if the key is not bound here.
    fn press(&mut self, key: &str, cx: &mut Context) -> Option<Flow>;
}

impl<K: Keys> AnyKeys for K {
    fn bindings(&self) -> Vec<&'static Binding> {
        self.actions().into_iter().map(Action::binding).collect()
    }

    fn bindings_for_bar(&self, cx: &Context) -> Vec<&'static Binding> {
        let is_offered = |action: &K::Action| {
            action.binding().listed == Listed::Bar
                && self.is_suggested(*action, cx)
                && self.refusal(*action, cx).is_none()
        };
        self.actions().into_iter().filter(is_offered).map(Action::binding).collect()
    }

    fn press(&mut self, key: &str, cx: &mut Context) -> Option<Flow> {
        let action = self.actions().into_iter().find(|action| action.binding().matches(key))?;
        Some(self.attempt(action.for_key(key), cx))
    }
}

pub trait Component: AnyKeys + Any {
    /// Mutable, because scroll positions depend on the size of the screen.
    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &Context);

    fn move_cursor(&mut self, motion: Motion, cx: &mut Context);

    fn kind(&self) -> DialogKind {
        DialogKind::Other
    }

    /// Whether what lies below stays visible around it.
    fn is_floating(&self) -> bool {
        false
    }

    /// Handles Esc.
    fn back(&mut self, _cx: &mut Context) -> Flow {
        Flow::Close
    }

    fn mouse(&mut self, mouse: Mouse, cx: &mut Context) {
        if let Mouse::Wheel(motion, _) = mouse {
            self.move_cursor(motion, cx);
        }
    }

    /// Whether unbound keys are text. The keys for moving, help and quitting are then not bound.
    fn is_typing(&self) -> bool {
        false
    }

    fn edit_text(&mut self, _edits: &[InputRequest], _cx: &mut Context) {}

    /// Called on a paste while nothing is being typed, to open a text field that takes it.
    fn prepare_paste(&mut self, _cx: &mut Context) {}

    /// Where the results of its preview job go.
    fn preview(&mut self) -> Option<&mut TextView> {
        None
    }
}
