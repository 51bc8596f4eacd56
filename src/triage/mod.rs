//! What to look at first: each finding in a few words, the order of findings, and which of them are one matter.

mod cheap_plan;
mod headline;
mod outline;
mod revert;

pub use cheap_plan::{MAX_TARGETS, plan_targets};
pub use headline::{Happening, kind_of, name_of, several};
pub use outline::{Entry, Topic, likeness, outline, topics_of};
pub use revert::{Applier, why_no_revert};
