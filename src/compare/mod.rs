//! A state beside another version of it, and a tenant beside a snapshot. Both give one [`Report`].

mod bindings;
mod choice;
mod report;
mod verdict;
mod versions;

pub use bindings::Holder;
pub use choice::Choice;
pub use report::{Against, Difference, Presence, Report, Subject, Unread, ValueDifference, Verdict};
pub use verdict::{Judgement, Reading};
pub use versions::{OtherState, Pair, Versions};

#[cfg(test)]
mod tests;
