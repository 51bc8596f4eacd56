//! The terminal UI: event -> action -> model -> view.
//!
//! `keys` turns a key into an action. `model` takes actions and results, changes nothing but itself, and returns
//! commands. `runtime` runs those as `jobs` on clones of the session, and `view` draws the model.

mod jobs;
mod keys;
mod message;
mod model;
mod runtime;
mod terminal;
#[cfg(test)]
mod tests;
mod text;
mod view;

pub use model::Start;
pub use runtime::run;
