//! The terminal UI.
//!
//! `runtime` passes terminal events and job results to the `Model`, and carries out the commands that it returns.
//! The model holds the `main_screen` and a stack of `dialogs`. Each of those is a `component` with its own state,
//! keys and drawing, and they share one `context`. Only a job calls the session.

mod bars;
mod component;
mod context;
mod dialogs;
mod editor;
mod hints;
mod items;
mod jobs;
mod keys;
mod main_screen;
mod message;
mod model;
mod results;
mod runtime;
mod terminal;
#[cfg(test)]
mod tests;
mod text;
mod widgets;
mod workers;

pub use model::Start;
pub use runtime::run;
